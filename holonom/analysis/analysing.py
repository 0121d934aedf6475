"""The part of a system that answers questions of mobility, statics and stability."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from constraints import Given, Mobility, Spins, mobility
from dae import Inputs, Linearization, Operating, Signals, Tangent, equilibrium, linearise
from topology import ModelError, require_names

from .. import starts
from ..results import State
from ..starts import Parameters, start_time
from .prescribing import Prescribing


class Equilibrium(State):
    """A state at rest in which the loads balance."""

    stable: bool  # whether no small disturbance grows exponentially


class Analysing(Prescribing):
    """The part of a system that answers questions of mobility, statics and stability."""

    def mobility(self, state: State | Given | None = None) -> Mobility:
        """The freedoms, loops, redundant equations and idle spins, and how near `state` is to a singular pose."""
        point = self._operating(state, None, None)
        manifold = self.engine.manifold(point.p, point.t)
        local = manifold.at(point.Q)
        return mobility(manifold, local, self._spins.at(manifold, local))

    def equilibrium(
        self, start: State | Given | None = None, *, inputs: Inputs | None = None, parameters: Parameters | None = None
    ) -> Equilibrium:
        """The static pose near `start`, with its reactions, and whether it is `stable`.

        A balance within about half a radian is found whether it is stable or not. Otherwise the mechanism settles the
        way its loads push it. The `inputs`, by default those of `start`, may be feedback laws `f(t, motion)`.
        """
        inputs = self._inputs(start, inputs)
        point, tangent = self._operating(start, inputs, parameters), self._tangent_with(inputs)
        point = equilibrium(tangent, self.engine.manifold(point.p, point.t), point)
        state = starts.at(self.engine, self.engine.start(point.t, point.Q, point.V, point.p, point.s), inputs)
        found = Equilibrium(self.engine, state.record)
        found._begun, found.stable = state._begun, self._linearised(tangent, point, []).stable
        return found

    def linearize(
        self,
        state: State | Given | None = None,
        *,
        joints: Sequence[str] | None = None,
        inputs: Inputs | None = None,
        parameters: Parameters | None = None,
    ) -> Linearization:
        """ż = A z + B u in minimal coordinates, about an equilibrium or a steady motion.

        The coordinates of `joints` are the first choice for z. The `inputs` are by default the values in `state`. A
        feedback law among them is linearised too, so that A is that of the closed loop.
        """
        inputs = self._inputs(state, inputs)
        point = self._operating(state, inputs, parameters)
        manifold = self.engine.manifold(point.p, point.t)
        if mobility(manifold, manifold.at(point.Q), []).singular:
            raise ModelError(
                f"This pose of {self.engine.model.mechanism.name!r} is singular: branches of its motion meet here, "
                "so it has no minimal coordinates. Linearise a little to one side, on the branch that you mean."
            )
        named = [] if joints is None else require_names(joints, "joints")
        return self._linearised(self._tangent_with(inputs), point, named)

    def _linearised(self, tangent: Tangent, point: Operating, joints: list[str]) -> Linearization:
        manifold = self.engine.manifold(point.p, point.t)
        return linearise(tangent, manifold, point, self._spins.at(manifold, manifold.at(point.Q)), joints)

    def _operating(
        self, state: State | Given | None, inputs: Inputs | None, parameters: Parameters | None
    ) -> Operating:
        """A state in joint space. Its u leaves out the functions among the `inputs`."""
        engine = self.engine
        start = self._begin(state, parameters, start_time(state))
        own = starts.at(engine, start, inputs).record.x[0, len(start.x) - engine.equations.s.numel() :]
        Q, V = engine.from_tree(start.x, start.near, start.p)
        u = Signals(engine.kinematics, inputs).pieces(np.array([start.t]))[0][0]
        return Operating(start.t, Q, V, own, u, start.p)

    def _inputs(self, state: State | Given | None, inputs: Inputs | None) -> Inputs | None:
        return starts.inputs_of(state, self.engine) if inputs is None and isinstance(state, State) else inputs

    def _tangent_with(self, inputs: Inputs | None) -> Tangent:
        plain = Signals(self.engine.kinematics, inputs).law is None
        return self._tangent if plain else Tangent(self._tangent.equations, self.engine.closure.tolerance, inputs)

    @cached_property
    def _tangent(self) -> Tangent:
        return Tangent(self.engine.equations, self.engine.closure.tolerance)

    @cached_property
    def _spins(self) -> Spins:
        return Spins(self.engine.space)

    def __repr__(self) -> str:
        return f"<System of {self.engine.model.mechanism.name!r} in {self.coordinates} coordinates, dof={self.dof}>"

    def __str__(self) -> str:
        return str(self.mobility())
