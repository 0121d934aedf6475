"""The part of a system that hands its equations to optimisers."""

from collections.abc import Callable, Collection
from typing import Any

import casadi as ca
import numpy as np

from constraints import Given
from dae import EXPORTABLE, Assembled, Inputs
from topology import Ball, ModelError

from .. import options, starts
from ..results import State
from ..simulating import Simulating
from ..starts import Parameters
from .derivatives import Derivatives
from .exported import Exported
from .expressions import Expressions, keeping_joints
from .interface import Dae


class Exporting(Simulating):
    """The part of a system that hands its equations to optimisers."""

    def dae(
        self,
        formulation: str = "baumgarte",
        *,
        start: State | Given | None = None,
        parameters: Parameters | None = None,
        keep: Collection[str] = (),
        pole: float | None = None,
        damping: float = 1.0,
    ) -> Dae:
        """The equations as CasADi functions, with independent constraints and a consistent start.

        The `formulation` is "baumgarte", "index1", "ggl", "index2", "index3" or "minimal". The joints in `keep` have
        their coordinates in x even if they close a loop. `pole` [1/s] and `damping` are as in `simulate`.
        """
        options.choice(formulation, EXPORTABLE, "formulation")
        pole, damping = options.gains(formulation, pole, damping)
        return Dae(Exported(self._begun_at(start, parameters), formulation, keep, pole, damping))

    def derivatives(
        self,
        times: Any,
        result: Callable[[Expressions], Any],
        start: State | Given | None = None,
        inputs: Inputs | None = None,
        parameters: Parameters | None = None,
        tolerance: float = 1e-10,
    ) -> Derivatives:
        """A `result` of what `simulate` gives, such as `lambda now: now.position("tip")`, with its derivatives."""
        run = self.simulate(times, start, inputs, parameters, tolerance)
        if len(run) < 2:
            raise ModelError("Derivatives need a duration, or two or more times.")
        first, pace = run[0], 1 / float(run.t[-1] - run.t[0])
        origin = self._origin(start, first)
        return keeping_joints(
            lambda keep: Derivatives(
                Exported(first, keep=keep, least_pace=pace), run, result, inputs, origin, tolerance
            )
        )

    def _origin(self, start: State | Given | None, first: State) -> tuple[Assembled, list[str], list[str]]:
        """How `simulate` assembles this start, and from the coordinates and rates of which joints."""
        model, space, p = self.engine.model, self.engine.space, first.record.p
        Q, V = (rows[0] for rows in first._joint_space)
        moved, sped = changes = ca.SX.zeros(len(V), 1), ca.SX.zeros(len(V), 1)
        if isinstance(start, State):
            (Q_aim,), (V_aim,) = start._joint_space
            coordinates, rates = map(list, start._held or ({}, {}))
            return Assembled(first.t, p, Q, V, Q_aim, V_aim, moved, sped, start._begun is not None), coordinates, rates
        Q_aim, held = space.chart.drawn, [list(start or ()), []]
        if start and self.engine.assembly.written("coordinate", p).keys() - start.keys():
            Q_aim = self.assemble(parameters=first.parameters, t=first.t)._joint_space[0][0]
        for name, joint in model.joints.items():
            for k, written in enumerate((None if start else joint.coordinate, joint.rate)):
                if written is None or (k and not np.allclose(first.rate(name), model.value(written, p))):
                    continue
                held[k].append(name)
                if not written.is_constant():
                    if not k and any(isinstance(move, Ball) for move in model.moves[name]):
                        raise ModelError(f"The start of {name!r} has parameters and a quaternion. Give it as `start`.")
                    changes[k][space.rates[name]] = written - ca.DM(model.value(written, p))
        return Assembled(first.t, p, Q, V, Q_aim, 0 * V, moved, sped, True), held[0], held[1]

    def _begun_at(self, start: State | Given | None, parameters: Parameters | None) -> State:
        """The state that `simulate` would begin from."""
        if start is None or isinstance(start, dict):
            return self.assemble(start, parameters=parameters)
        if not isinstance(start, State):
            return starts.at(self.engine, self._begin(start, parameters, 0.0))
        state = starts.at(self.engine, self._begin(start, parameters, start.t), starts.inputs_of(start, self.engine))
        state._held = start._held
        return state
