"""A system's equations as other solvers take them."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import casadi as ca
import numpy as np

from constraints import Given
from dae import Export, Names, Record, Scales, along, tour
from topology import Array, ModelError, column, look_up

from .. import options, starts
from ..engine import Engine
from ..results import State, Trajectory
from .expressions import Expressions, Translator
from .goals import Goals, Wanted

_POLE_PER_PACE = 3.0


class Dae(Expressions):
    """ẋ = ode and 0 = alg, with no redundant equations. `x0`, `z0`, `u0`, `p0` and `t0` are a consistent start.

    `x`, `z`, `u`, `p` and `t` are its own SX symbols, and results such as `position("tip")` are expressions of them.
    """

    def __init__(
        self,
        start: State,
        formulation: str = "baumgarte",
        keep: Collection[str] = (),
        pole: float | None = None,
        damping: float = 1.0,
        least_pace: float = 0.0,
    ) -> None:
        """`least_pace` [1/s] is that of the motion to come, where the start does not show it."""
        self.engine = engine = _keeping(start.engine, keep, absolute=start.engine.absolute and formulation != "minimal")
        self.start = start if engine is start.engine else self._adopted(start)
        record, stabilised = self.start.record, engine.simulator.stabilised
        t, x, p = float(record.t[0]), record.x[0], record.p
        tuning = stabilised.tune(t, x, record.u[0], p)
        tuning = tuning._replace(pace=max(tuning.pace, least_pace) or 1.0)
        pole = _POLE_PER_PACE * tuning.pace if pole is None else pole
        self.export = export = Export(stabilised, formulation, record, tuning, self._tour, pole, damping)
        if len(export.rows) < engine.rank(record):
            lost = next(row for row in stabilised.live if row not in export.rows)
            raise ModelError(
                f"The start is a singular pose of {engine.equations.rows.describe(lost)}, where no equations have "
                "full rank. Give a `start` at an ordinary pose."
            )
        super().__init__(Translator(engine, export, record.near[0]))
        self.formulation, self.pole = formulation, export.pole
        self.x0, self.z0, self.u0, self.p0, self.t0 = export.x0, export.z0, export.u0, export.p0, export.t0

    def _adopted(self, state: State) -> State:
        """The same state in this export's coordinates."""
        (Q, *_), (V, *_) = state.joint_space
        record, count = state.record, self.engine.equations.s.numel()
        begun = self.engine.start(state.t, Q, V, record.p, record.x[0, len(record.x[0]) - count :])
        adopted = starts.at(self.engine, begun, {name: state.input(name) for name in self.engine.model.inputs})
        adopted.held = state.held
        return adopted

    def _tour(self) -> Array:
        record, engine = self.start.record, self.engine
        poses = tour(engine.manifold(record.p, self.start.t), self.start.joint_space[0][0])
        flat = poses.reshape(-1, poses.shape[-1])
        q = engine.to_tree.over(len(flat), flat, np.zeros(engine.space.V.numel()), record.p)[0]
        return np.pad(q, [(0, 0), (0, len(record.x[0]) - q.shape[1])]).reshape(*poses.shape[:2], -1)

    @property
    def function(self) -> ca.Function:
        """(x, z, u, p, t) → (ode, alg). It takes SX, MX and numbers."""
        return self.export.function

    @property
    def implicit(self) -> ca.Function:
        """(x_dot, x, z, u, p, t) → the column (x_dot − ode, alg), which is the form that acados wants."""
        return self.export.implicit

    @property
    def ode(self) -> ca.Function:
        """(x, u, p, t) → ẋ, with z solved for."""
        return self.export.explicit_ode

    @property
    def algebraic(self) -> ca.Function:
        """(x, u, p, t) → the z that goes with them."""
        return self.export.solved.factory("holonom_algebraic", [*"xupt"], ["z"])

    @property
    def problem(self) -> dict[str, ca.SX]:
        """The dict for `casadi.integrator`."""
        return dict(zip("xzupt", self.export.symbols, strict=True)) | {"ode": self.export.ode, "alg": self.export.alg}

    def options(self, tolerance: float = 1e-8) -> dict[str, Any]:
        """The options with which IDAS starts this formulation from `x0` and `z0`."""
        common = {"suppress_algebraic": True, "reltol": tolerance, "abstol": tolerance}
        if self.formulation not in ("ggl", "index2"):
            return common
        rates = self.function.call([self.x0, self.z0, self.u0, self.p0, self.t0])[0].nonzeros()
        allowed = [*(tolerance * self.scales.x), *self.scales.z]
        return common | {"calc_ic": False, "init_xdot": rates, "abstolv": allowed}

    @property
    def names(self) -> Names:
        """Of each entry of `x`, `z`, `u`, `p` and `alg`."""
        return self.export.names

    @property
    def scales(self) -> Scales:
        """The typical size of each entry of `x`, `z`, `u`, `p` and `alg`, and a typical time `t`."""
        return self.export.scales

    def at(self, x: Any, z: Any = None, u: Any = None, p: Any = None, t: Any = None) -> Expressions:
        """The results at your own symbols or numbers. Without z it is solved for; the rest default to the start's."""
        given = zip((u, p, t), (self.u0, self.p0, self.t0), strict=True)
        arguments: list[Any] = [x, z, *(own if value is None else value for value, own in given)]
        for name, value, own in zip("xzupt", arguments, self.export.symbols, strict=True):
            size = value.numel() if isinstance(value, ca.SX | ca.MX | ca.DM) else np.size(value)
            if value is not None and size != own.numel():
                raise ModelError(f"{name} must have {own.numel()} entries, not {size}. `names` lists them.")
        return Expressions(self._translator, arguments)

    def reach(self, x: Any, state: Wanted, *, p: Any = None, t: Any = None) -> Any:
        """Just enough independent conditions, to hold at zero, to say that a consistent x is this `state`.

        That is a state, coordinates to assemble one from, or `AnyState` for a part of one.
        """
        when = float(t) if isinstance(t, Real) else state.t if isinstance(state, State) else self.t0
        conditions, path = self._goals.toward(state, self.export.whole0, when)
        rows = self._goals.boundary.independent(conditions, path[-1], when)
        return self.at(x, p=p, t=when if t is None else t)._put(column(*(row.residual for row in rows)))

    def consistent(self, x: Any, *, p: Any = None, t: Any = None) -> Any:
        """Independent conditions that put x on the constraints. Use them only at a free start."""
        unsolved = sorted(set(range(self.export.invariants.numel())) - set(self.export.solved_for))
        return self.at(x, p=p, t=t)._put(self.export.invariants[unsolved, 0])

    def periodic(self, first: Any, last: Any, turns: Given | None = None, *, p: Any = None) -> Any:
        """Independent conditions for a cycle near the start, in which some joints make `turns`.

        They include that `first` is `consistent`.
        """
        export, goals, origin = self.export, self._goals, ca.SX.sym("origin", len(self.export.whole0))
        (cycle,), path = goals.cycle(origin, turns, export.whole0, self.t0)
        rows = goals.closing(cycle, origin, (export.whole0, path[-1]), self.t0).residual
        ends = (self.at(x, p=p)._put(export.equations.x) for x in (last, first))
        closed = ca.Function("cycle", [export.equations.x, origin, self.p], [rows])(*ends, self.at(first, p=p).p)
        return ca.vertcat(self.consistent(first, p=p), closed)

    def guess(self, times: Any, state: Wanted) -> Trajectory:
        """A smooth motion on the constraints from the start to `state`, with inputs that nearly cause it."""
        t = options.outputs(times, self.t0, len(self.x0)).times
        path = self._goals.toward(state, self.export.whole0, float(t[-1])).path
        guess = along(self._goals.boundary, self.export.whole0, path, t)
        return Trajectory(self.engine, self.record(t, guess.x, guess.u, self.p0))

    def vector(self, results: State | Trajectory) -> Array:
        """The x of a state, or of a trajectory with a row for each time."""
        states = [results] if isinstance(results, State) else results
        rows = np.array([self._goals.whole(state, state.t)[self.export.independent] for state in states])
        return rows[0] if isinstance(results, State) else rows

    def record(self, t: Array, x: Array, u: Array, p: Array, work: Array | None = None) -> Record:
        """Whole states and inputs, with a row for each time, as results hold them."""
        near = np.tile(self.start.record.near, (len(t), 1))
        for k in range(len(t) if near.size else 0):  # whole turns of cut joints count from one time to the next
            near[k:] = self.engine.to_tree(*self.engine.from_tree(x[k], near[k], p), p)[2]
        return Record(t, x, near, np.zeros(len(t)) if work is None else work, u, p, self.start.record.gains)

    def expressed(self, expression: ca.SX) -> ca.SX:
        """An expression of the engine's symbols, in the export's."""
        return self._translator(expression, turns=True)

    def instant(self, values: Mapping[str, ca.SX]) -> Expressions:
        """The results in the export's own symbols, along with further named ones."""
        return Expressions(self._translator, values=values)

    @cached_property
    def _goals(self) -> Goals:
        return Goals(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes standalone C for the dynamics and their Jacobians (.c), or `function` for CasADi to load (.casadi)."""
        self.export.save(path)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(getattr(self.names, name))}" for name in "xzup")
        return f"<Dae {self.formulation!r} of {self.engine.model.mechanism.name!r} ({sizes})>"


def _keeping(engine: Engine, joints: Collection[str], *, absolute: bool) -> Engine:
    """An engine in which these joints have coordinates."""
    joints = [joints] if isinstance(joints, str) else joints
    for name in joints:
        look_up(engine.model.joints, name, "joint")
    if absolute == engine.absolute and not set(joints) & set(engine.kinematics.nears):
        return engine
    return Engine(engine.model, absolute=absolute, compile=engine.compile, keep=joints)
