"""A system's equations as other solvers take them."""

import os
from collections.abc import Collection
from typing import Any

import casadi as ca
import numpy as np

from dae import Export, Names, Scales, tour
from topology import Array, ModelError, look_up

from . import starts
from .engine import Engine
from .expressions import Expressions, Translator
from .results import State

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
        self.engine = engine = _keeping(start.engine, keep)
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
        return Expressions(self._translator, [x, z, *(own if value is None else value for value, own in given)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes standalone C for the dynamics and their Jacobians (.c), or `function` for CasADi to load (.casadi)."""
        self.export.save(path)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(getattr(self.names, name))}" for name in "xzup")
        return f"<Dae {self.formulation!r} of {self.engine.model.mechanism.name!r} ({sizes})>"


def _keeping(engine: Engine, joints: Collection[str]) -> Engine:
    """An engine in which these joints have coordinates."""
    joints = [joints] if isinstance(joints, str) else joints
    for name in joints:
        look_up(engine.model.joints, name, "joint")
    if not set(joints) & set(engine.kinematics.nears):
        return engine
    return Engine(engine.model, absolute=engine.absolute, compile=engine.compile, keep=joints)
