"""The part of a system that works from a prescribed motion: kinematics and inverse dynamics."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from constraints import Aim, Aims, Given
from dae import Actuation, Corrector, Following, Inputs, Motor, Record, Stage, Start, paths
from topology import Array, ModelError, listing, require_table

from .. import options, starts
from ..results import Results, State, Trajectory
from ..simulating import Simulating
from ..starts import Parameters, start_time
from . import actuating
from .actuating import Motors
from .instants import Instant
from .uncaused import Kinematic

_MOST_KEPT = 16


class Prescribing(Simulating):
    """The part of a system that works from a prescribed motion: kinematics and inverse dynamics."""

    def reach(
        self,
        positions: Given | None = None,
        orientations: Given | None = None,
        coordinates: Given | None = None,
        *,
        start: State | Given | None = None,
        parameters: Parameters | None = None,
    ) -> State:
        """Inverse kinematics for one pose: the state at rest that is reached continuously from `start`.

        `positions` are by point, or by one axis of it such as "tip.x". `orientations` are by body, as a matrix or a
        quaternion that turns it from the drawing.
        """
        t = start_time(start)
        found = self.kinematics([t], coordinates, positions, orientations, start=start, parameters=parameters)
        Q, V = found._joint_space
        return starts.at(self.engine, self.engine.start(t, Q[0], V[0], found.record.p))

    def project(
        self,
        coordinates: Given | None = None,
        rates: Given | None = None,
        positions: Given | None = None,
        *,
        deviations: Mapping[str, float] | None = None,
        start: State | Given | None = None,
        parameters: Parameters | None = None,
    ) -> State:
        """The state on the constraints that is nearest, by least squares, to noisy measurements of joints and points.

        `deviations` are the measurements' standard deviations [rad or m] by name. What is not measured has no weight,
        and the linkage stays on the branch of `start`.
        """
        engine, given = self.engine, _aimed(coordinate=coordinates, position=positions)
        rates, names = engine.assembly.checked("rate", rates), dict.fromkeys(aim.name for aim in given)
        deviations = _deviations(deviations, names | rates)
        begun = self._begin(start, parameters, start_time(start))
        manifold, t = engine.manifold(begun.p, begun.t), np.array([begun.t])
        aims, y = self._stage(tuple(given)).corrector.aims, paths(engine.model, given, t)(t)[0, 0]
        local = manifold.at(engine.from_tree(begun.x, begun.near, begun.p)[0])
        local = manifold.pursue(local, aims.pursuit(manifold, y, deviations))
        begun = engine.start(begun.t, local.Q, engine.assembly.rates(manifold, local, {}), begun.p)
        if rates:
            v, x = Instant(starts.at(engine, begun)).nearest(rates, deviations), begun.x.copy()
            x[engine.equations.q.numel() :][: len(v)] = v
            begun = Start(begun.t, x, begun.near, begun.p)
        return starts.at(engine, begun)

    def kinematics(
        self,
        times: Any,
        coordinates: Given | None = None,
        positions: Given | None = None,
        orientations: Given | None = None,
        *,
        start: State | Given | None = None,
        parameters: Parameters | None = None,
    ) -> Trajectory:
        """The poses, velocities and accelerations that follow prescribed joints, points and bodies, and the drivers.

        Each path is a constant, a CasADi function `f(t)`, a `Profile`, or a value for each time or `Samples`, which a
        quintic spline joins. The motion stays on the branch of `start`. Where freedoms are left open, the motors'
        joints take the least squared rates, and passive parts the least kinetic energy.
        """
        engine = self.engine
        t = options.outputs(times, start_time(start), engine.equations.x.numel()).times
        given = _aimed(coordinate=coordinates, position=positions, orientation=orientations)
        stage, begun = self._stage(tuple(given)), self._begin(start, parameters, float(t[0]))
        following = Following(stage, paths(engine.model, given, t), t, begun.p)
        found = following.samples(*engine.from_tree(begun.x, begun.near, begun.p))
        x = np.hstack([found.jets[:, 0], found.v, np.zeros((len(t), engine.equations.s.numel()))])
        work, u = np.zeros(len(t)), np.zeros((len(t), engine.equations.u.numel()))
        record = Record(t.copy(), x, found.near, work, u, begun.p, self._default.record.gains)
        run = Kinematic(engine, record, (found.v_dot, np.full((len(t), len(engine.equations.rows)), np.nan)))
        _require_in_range(run)
        return run

    def inverse_dynamics(
        self,
        times: Any,
        coordinates: Given | None = None,
        positions: Given | None = None,
        orientations: Given | None = None,
        *,
        motors: Motors | None = None,
        inputs: Inputs | None = None,
        start: State | Given | None = None,
        parameters: Parameters | None = None,
    ) -> Trajectory:
        """The motion of `kinematics`, with the `input` and `effort` of each motor and all reactions.

        `motors` names the inputs to solve for, or joints to put a motor on. By default they are all inputs that are
        not given in `inputs` or, if the mechanism has none, the joints in `coordinates`. Spare motors share the load
        by the least sum of squares; a dict of `motors` gives each square a weight.
        """
        system, weights = self._motorised(motors, inputs, coordinates)
        run = system.kinematics(times, coordinates, positions, orientations, start=start, parameters=parameters)
        return Trajectory(system.engine, *system._actuated(run, run._solved[0], weights, inputs))

    def hold(
        self,
        pose: State | Given | None = None,
        *,
        motors: Motors | None = None,
        inputs: Inputs | None = None,
        parameters: Parameters | None = None,
    ) -> State:
        """The state at rest in `pose`, with the efforts that keep it there. `motors` are as in `inverse_dynamics`."""
        return self._instant(pose, None, motors, inputs, parameters)

    def accelerate(
        self,
        state: State | Given | None,
        accelerations: Given,
        *,
        motors: Motors | None = None,
        inputs: Inputs | None = None,
        parameters: Parameters | None = None,
    ) -> State:
        """Inverse dynamics at one instant: `state` with the efforts for `accelerations`, by joint or point."""
        return self._instant(state, require_table(accelerations, "accelerations"), motors, inputs, parameters)

    def _instant(
        self,
        state: State | Given | None,
        accelerations: Given | None,
        motors: Motors | None,
        inputs: Inputs | None,
        parameters: Parameters | None,
    ) -> State:
        posed = (state._held or [None])[0] if isinstance(state, State) else state
        moved = posed if accelerations is None else accelerations
        system, weights = self._motorised(motors, inputs, moved)
        engine = system.engine
        begun = system._begin(state, parameters, start_time(state))
        if accelerations is None:
            Q, V = engine.from_tree(begun.x, begun.near, begun.p)
            begun = engine.start(begun.t, Q, 0 * V, begun.p)
        found = starts.at(engine, begun)
        v_dot = 0 * engine.equations.v_units if accelerations is None else Instant(found).fitted(accelerations)
        return State(engine, *system._actuated(found, v_dot[None], weights, inputs))

    def jacobian(self, point: str, state: State | Given | None = None, joints: Sequence[str] | None = None) -> Array:
        """The velocity of a point per rate of `joints`, with the loops closed: 3 rows, and a column for each rate.

        The joints are by default those with motors or, if there are none, all of them.
        """
        begun = self._begin(state, None, start_time(state))
        return Instant(starts.at(self.engine, begun)).jacobian(point, joints)

    def _actuated(
        self, results: Results, v_dot: Array, weights: Mapping[str, float], inputs: Inputs | None
    ) -> tuple[Record, tuple[Array, Array]]:
        return actuating.actuated(self._actuation, results, v_dot, weights, inputs)

    def _motorised(
        self, motors: Motors | None, inputs: Inputs | None, moved: Given | None
    ) -> tuple[Self, dict[str, float]]:
        """This system or, if `motors` names joints, one with a motor of the same name on each; and the weights."""
        model = self.engine.model
        weights = actuating.weights(model, motors, inputs, moved)
        if not (added := tuple(name for name in weights if name not in model.inputs)):
            return self, weights
        if (system := self._kept.get(added)) is None:
            mechanism = self.mechanism
            for name in added:
                mechanism.add(name, Motor(name))
            system = self._keep(
                added, type(self)(mechanism, "absolute" if self.engine.absolute else "joint", self.compile)
            )
        return system, weights

    def _stage(self, aims: tuple[Aim, ...]) -> Stage:
        if (stage := self._kept.get(aims)) is None:
            engine = self.engine
            corrector = Corrector(engine.equations, Aims(engine.space, aims), engine.closure.tolerance, self.compile)
            stage = self._keep(aims, Stage(corrector, engine.assembly, engine.to_tree, engine.from_tree))
        return stage

    def _keep[T](self, key: tuple[object, ...], built: T) -> T:
        if len(self._kept) >= _MOST_KEPT:
            self._kept.clear()
        self._kept[key] = built
        return built

    @cached_property
    def _kept(self) -> dict[tuple[object, ...], Any]:
        return {}

    @cached_property
    def _actuation(self) -> Actuation:
        return Actuation(self.engine.equations, self.engine.closure.tolerance, self.compile)


def _require_in_range(run: Trajectory) -> None:
    for name, joint in run.engine.model.joints.items():
        if joint.bounds:
            coordinates, (lower, upper) = run._table("coordinate", name), joint.bounds
            if (past := (abs(coordinates.clip(lower, upper) - coordinates) > 1e-9).any(axis=1)).any():
                raise ModelError(
                    f"The joint {name!r} is past the end of its range at t = {run.t[past.argmax()]:.6g} s. "
                    f"Keep its coordinate from {lower:g} to {upper:g}."
                )


def _deviations(given: Mapping[str, float] | None, measured: Mapping[str, object]) -> dict[str, float]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or given.keys() != measured.keys():
        raise ModelError(f"Give the deviations as a dict with one for each of {listing(measured)}, and no others.")
    return {name: options.number(value, f"deviation of {name!r}", 1e-100) for name, value in given.items()}


def _aimed(**tables: Given | None) -> dict[Aim, Any]:
    given = {kind: require_table(table, f"{kind}s") for kind, table in tables.items()}
    return {Aim(kind, name): path for kind, table in given.items() for name, path in table.items()}  # type: ignore[arg-type]
