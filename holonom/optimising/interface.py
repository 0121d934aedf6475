"""A system's equations as other solvers take them."""

import os
from functools import cached_property
from numbers import Real
from typing import Any

import casadi as ca
import numpy as np

from constraints import Given
from dae import Names, Scales, along
from topology import Array, ModelError, column

from .. import options
from ..results import State, Trajectory
from .exported import Exported
from .expressions import Expressions
from .goals import Goals, Wanted


class Dae(Expressions):
    """ẋ = ode and 0 = alg, with no redundant equations. `x0`, `z0`, `u0`, `p0` and `t0` are a consistent start.

    `x`, `z`, `u`, `p` and `t` are its own SX symbols, and results such as `position("tip")` are expressions of them.
    """

    def __init__(self, exported: Exported) -> None:
        super().__init__(exported.translator)
        self._exported, self._export = exported, (export := exported.export)
        self.start, self.formulation, self.pole = exported.start, export.formulation, export.pole
        self.x0, self.z0, self.u0, self.p0, self.t0 = export.x0, export.z0, export.u0, export.p0, export.t0

    @property
    def function(self) -> ca.Function:
        """(x, z, u, p, t) → (ode, alg). It takes SX, MX and numbers."""
        return self._export.function

    @property
    def implicit(self) -> ca.Function:
        """(x_dot, x, z, u, p, t) → the column (x_dot − ode, alg), which is the form that acados wants."""
        return self._export.implicit

    @property
    def ode(self) -> ca.Function:
        """(x, u, p, t) → ẋ, with z solved for."""
        return self._export.explicit_ode

    @property
    def algebraic(self) -> ca.Function:
        """(x, u, p, t) → the z that goes with them."""
        return self._export.solved.factory("holonom_algebraic", [*"xupt"], ["z"])

    @property
    def problem(self) -> dict[str, ca.SX]:
        """The dict for `casadi.integrator`."""
        return dict(zip("xzupt", self._export.symbols, strict=True)) | {
            "ode": self._export.ode,
            "alg": self._export.alg,
        }

    def options(self, tolerance: float = 1e-8) -> dict[str, Any]:
        """The options with which IDAS starts this formulation from `x0` and `z0`."""
        # The default linear solver takes the small inertias of a small mechanism for zeros.
        options = {"suppress_algebraic": True, "reltol": tolerance, "abstol": tolerance, "linear_solver": "csparse"}
        x, z = self.scales[:2]
        if self.formulation in ("ggl", "index2"):
            rates = self.function.call([self.x0, self.z0, self.u0, self.p0, self.t0])[0].nonzeros()
            return options | {"calc_ic": False, "init_xdot": rates, "abstolv": [*(tolerance * x), *z]}
        if 1e-13 * z.max(initial=0) > tolerance:  # only where it must, as CasADi then gives no forward derivatives
            return options | {"abstolv": [*(tolerance * x), *(tolerance * z)]}
        return options

    @property
    def names(self) -> Names:
        """Of each entry of `x`, `z`, `u`, `p` and `alg`."""
        return self._export.names

    @property
    def scales(self) -> Scales:
        """The typical size of each entry of `x`, `z`, `u`, `p` and `alg`, and a typical time `t`."""
        return self._export.scales

    def at(self, x: Any, z: Any = None, u: Any = None, p: Any = None, t: Any = None) -> Expressions:
        """The results at your own symbols or numbers. Without z it is solved for; the rest default to the start's."""
        given = zip((u, p, t), (self.u0, self.p0, self.t0), strict=True)
        arguments: list[Any] = [x, z, *(own if value is None else value for value, own in given)]
        for name, value, own in zip("xzupt", arguments, self._export.symbols, strict=True):
            size = value.numel() if isinstance(value, ca.SX | ca.MX | ca.DM) else np.size(value)
            if value is not None and size != own.numel():
                raise ModelError(f"{name} must have {own.numel()} entries, not {size}. `names` lists them.")
        return Expressions(self._translator, arguments)

    def reach(self, x: Any, state: Wanted, *, p: Any = None, t: Any = None) -> Any:
        """Just enough independent conditions, to hold at zero, to say that a consistent x is this `state`.

        That is a state, coordinates to assemble one from, or `AnyState` for a part of one.
        """
        when = float(t) if isinstance(t, Real) else state.t if isinstance(state, State) else self.t0
        conditions, path = self._goals.toward(state, self._export.whole0, when)
        rows = self._goals.boundary.independent(conditions, path[-1], when)
        return self.at(x, p=p, t=when if t is None else t)._put(column(*(row.residual for row in rows)))

    def consistent(self, x: Any, *, p: Any = None, t: Any = None) -> Any:
        """Independent conditions that put x on the constraints. Use them only at a free start."""
        unsolved = sorted(set(range(self._export.invariants.numel())) - set(self._export.solved_for))
        return self.at(x, p=p, t=t)._put(self._export.invariants[unsolved, 0])

    def periodic(self, first: Any, last: Any, turns: Given | None = None, *, p: Any = None) -> Any:
        """Independent conditions for a cycle near the start, in which some joints make `turns`.

        They include that `first` is `consistent`.
        """
        export, goals, origin = self._export, self._goals, ca.SX.sym("origin", len(self._export.whole0))
        (cycle,), path = goals.cycle(origin, turns, export.whole0, self.t0)
        rows = goals.closing(cycle, origin, (export.whole0, path[-1]), self.t0).residual
        ends = (self.at(x, p=p)._put(export.equations.x) for x in (last, first))
        closed = ca.Function("cycle", [export.equations.x, origin, self.p], [rows])(*ends, self.at(first, p=p).p)
        return ca.vertcat(self.consistent(first, p=p), closed)

    def guess(self, times: Any, state: Wanted) -> Trajectory:
        """A smooth motion on the constraints from the start to `state`, with inputs that nearly cause it."""
        t = options.outputs(times, self.t0, len(self.x0)).times
        path = self._goals.toward(state, self._export.whole0, float(t[-1])).path
        guess = along(self._goals.boundary, self._export.whole0, path, t)
        return Trajectory(self._exported.engine, self._exported.record(t, guess.x, guess.u, self.p0))

    def vector(self, results: State | Trajectory) -> Array:
        """The x of a state, or of a trajectory with a row for each time."""
        return self._exported.vector([results])[0] if isinstance(results, State) else self._exported.vector(results)

    @cached_property
    def _goals(self) -> Goals:
        return Goals(self._exported)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes standalone C for the dynamics and their Jacobians (.c), or `function` for CasADi to load (.casadi)."""
        self._export.save(path)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(getattr(self.names, name))}" for name in "xzup")
        return f"<Dae {self.formulation!r} of {self._exported.engine.model.mechanism.name!r} ({sizes})>"
