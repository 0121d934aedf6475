"""One formulation as CasADi functions with independent equations, for other solvers."""

import os
from collections.abc import Callable
from functools import cached_property

import casadi as ca
import numpy as np

from topology import Array, Ball, Numeric, column, replacing, suffix

from ..dynamics import Dynamics
from ..formulations import SEMI_EXPLICIT, semi_explicit
from ..gains import Tuning
from ..running.simulation import Record
from ..stabilised import Stabilised
from .choosing import free_entries, lasting_rows
from .entries import Names, Scales, input_scales, state_names, typical_energy
from .mixing import lapses, mixed_solution, mixture

EXPORTABLE = (*SEMI_EXPLICIT, "minimal")


class Export:
    """ẋ = ode(x, z, u, p, t) and 0 = alg(x, z, u, p, t), about the state in `start`.

    The "minimal" formulation moves the `dependent` entries of the whole state, `equations.x`, to the head of z.
    `tour` gives whole states along two paths from the start.
    """

    def __init__(
        self,
        stabilised: Stabilised,
        formulation: str,
        start: Record,
        tuning: Tuning,
        tour: Callable[[], Array],
        pole: float,
        damping: float,
    ) -> None:
        self.equations = equations = stabilised.equations
        self.formulation, self.tuning, self._stabilised, self._tour = formulation, tuning, stabilised, tour
        self.pole, self._damping = 0.0 if formulation == "index1" else pole, damping
        self.t0, self.whole0, self.u0, self.p0 = float(start.t[0]), start.x[0].copy(), start.u[0].copy(), start.p.copy()
        self.whole_scales = equations.scales(tuning.size, tuning.pace, start.p)
        self.rows, self._mixture = self._independent_rows()
        self.positions = [row for row in self.rows if equations.rows.holonomic[row]]
        self.balls = [link.q for link in equations.kinematics.links if isinstance(link.move, Ball)]
        plain = "baumgarte" if formulation == "minimal" else formulation
        self.form = semi_explicit(equations, plain, self.rows, self.pole, damping, self._mixture)
        self.solved_for, self.dependent = self._partition() if formulation == "minimal" else ([], [])
        self.independent = sorted(set(range(equations.x.numel())) - set(self.dependent))
        self.x, self.z = equations.x[self.independent, 0], column(equations.x[self.dependent, 0], self.form.z)
        self.ode, self.alg = (
            self.form.ode[self.independent, 0],
            column(self.invariants[self.solved_for, 0], self.form.alg),
        )
        self.symbols = [self.x, self.z, equations.u, equations.p, equations.t]
        self.x0 = self.whole0[self.independent]

    @cached_property
    def _toured(self) -> Array:
        return self._tour()

    def _independent_rows(self) -> tuple[list[int], ca.SX | None]:
        """And the mixture that stands for them, if they do not last."""
        own = self._stabilised
        if not own.live or own.independent(self.t0, self.whole0, self.p0).all():
            return own.live, None
        jacobians = np.array([[own.jacobian(self.t0, x, self.p0) for x in path] for path in self._toured])
        holonomic = self.equations.rows.holonomic[own.live]
        chosen = lasting_rows(jacobians, holonomic)
        rows, positions = (
            [own.live[k] for k in chosen],
            np.flatnonzero(np.isin(np.flatnonzero(holonomic), chosen)).tolist(),
        )
        on_poses = jacobians[..., holonomic, :]
        return rows, mixture(self.equations, rows, on_poses) if lapses(on_poses, positions) else None

    @cached_property
    def invariants(self) -> ca.SX:
        """What every state holds at zero, dimensionless and independent: g, the quaternions' lengths less 1, and ġ."""
        rows = self.equations.rows
        weights = (rows.selection(self.rows) if self._mixture is None else self._mixture) @ ca.diag(
            ca.DM(1 / rows.scales[self.rows])
        )
        g = (weights.T @ rows.g)[np.flatnonzero(rows.holonomic[self.rows]).tolist(), 0]
        return column(g, *((ca.sumsqr(q) - 1) / 2 for q in self.balls), weights.T @ rows.g_dot / self.tuning.pace)

    def _partition(self) -> tuple[list[int], list[int]]:
        """The invariants to solve, and the entries to solve them for. A quaternion outside all loops stays whole."""
        equations, count = self.equations, len(self.positions)
        if not self.rows:
            return [], []
        looped = [count + k for k, q in enumerate(self.balls) if ca.depends_on(self.invariants[:count, 0], q)]
        levels = [*range(count), *looped], list(range(count + len(self.balls), self.invariants.numel()))
        nq, dependent = equations.q.numel(), list[int]()
        for rows, first, symbols in zip(levels, (0, nq), (equations.q, equations.v), strict=True):
            if rows:
                jacobian = ca.jacobian(self.invariants[rows, 0], symbols)
                states = self._toured.reshape(-1, len(self.whole0))
                evaluate = Numeric.of([equations.x, equations.p, equations.t], [jacobian])
                values = evaluate.over(len(states), states, self.p0, np.array([self.t0]))[0]
                values = values.reshape(2, -1, *jacobian.shape) * self.whole_scales[first : first + symbols.numel()]
                dependent += [first + k for k in sorted(set(range(symbols.numel())) - set(free_entries(values)))]
        return levels[0] + levels[1], dependent

    @cached_property
    def solution(self) -> ca.SX:
        """v̇ and the multipliers in terms of the whole state, u, p and t."""
        equations, pulls = self.equations, np.zeros(len(self.form.positions))
        if self._mixture is None:
            v_dot, lam = Dynamics(equations, self.rows).accelerations(self.pole, self._damping)
            return column(v_dot, lam[self.rows, 0], pulls)
        form = semi_explicit(equations, "baumgarte", self.rows, self.pole, self._damping, self._mixture)
        return column(mixed_solution(equations, self.rows, form), pulls)

    def explicit(self, *expressions: ca.SX) -> list[ca.SX]:
        """Expressions with v̇ and the multipliers solved for."""
        if not ca.depends_on(column(*expressions), self.form.z):
            return list(expressions)
        return ca.substitute(list(expressions), [self.form.z], [self.solution])

    @cached_property
    def z0(self) -> Array:
        """At the start."""
        equations = self.equations
        solve = Numeric.of([equations.x, equations.u, equations.p, equations.t], [self.solution])
        return np.concatenate([self.whole0[self.dependent], solve(self.whole0, self.u0, self.p0, self.t0)[0]])

    @cached_property
    def function(self) -> ca.Function:
        """(x, z, u, p, t) → (ode, alg)."""
        return ca.Function("holonom_dae", self.symbols, [self.ode, self.alg], [*"xzupt"], ["ode", "alg"], {"cse": True})

    @cached_property
    def implicit(self) -> ca.Function:
        """(x_dot, x, z, u, p, t) → residual."""
        x_dot = ca.SX.sym("x_dot", self.x.numel())
        residual = column(x_dot - self.ode, self.alg)
        return ca.Function("holonom_implicit", [x_dot, *self.symbols], [residual], ["x_dot", *"xzupt"], ["residual"])

    @cached_property
    def solved(self) -> ca.Function:
        """(x, u, p, t) → (ode, z). Dependent entries come by Newton's method from their values at the start."""
        x, _, u, p, t = self.symbols
        outputs = self.explicit(self.ode, self.z)
        if self.dependent:
            unknown = self.equations.x[self.dependent, 0]
            closure = ca.Function("closure", [unknown, x, p, t], [self.invariants[self.solved_for, 0]])
            found = ca.rootfinder("closed", "fast_newton", closure)(self.whole0[self.dependent], x, p, t)
            outputs = ca.substitute(outputs, [unknown], [found])
        return ca.Function("solved", [x, u, p, t], outputs, [*"xupt"], ["ode", "z"], {"cse": True})

    @cached_property
    def names(self) -> Names:
        """Of every entry."""
        equations, model = self.equations, self.equations.model
        q, v, v_dot = state_names(equations.kinematics)
        whole = [*q, *v, *equations.evolutions]

        def of(rows: list[int], what: str) -> list[str]:
            return [f"{equations.rows.names[row]}.{what}" for row in rows]

        balls = [q[first].removesuffix("qw") + "length" for first in equations.kinematics.chart.ball_q[:, 0]]
        invariants = [*of(self.positions, "position"), *balls, *of(self.rows, "velocity")]
        z = [
            *(whole[k] for k in self.dependent),
            *v_dot,
            *of(self.rows, "multiplier"),
            *of(self.form.positions, "pull"),
        ]
        alg = [*(invariants[k] for k in self.solved_for), *(f"{name}.balance" for name in v), *of(self.rows, "held")]
        alg += of(self.form.positions, "position")
        x = tuple(whole[k] for k in self.independent)
        return Names(x, tuple(z), tuple(model.input_names), tuple(model.parameters), tuple(alg))

    @cached_property
    def scales(self) -> Scales:
        """Of every entry."""
        equations, pace, energy = self.equations, self.tuning.pace, typical_energy(self.equations, self.tuning)
        units = equations.kinematics.chart.scales(self.tuning.size)[1]
        rows, positions = equations.rows.scales[self.rows], equations.rows.scales[self.form.positions]
        orders = {"ggl": 1, "index2": 1, "index3": ~equations.rows.holonomic[self.rows] * 1}
        z = [self.whole_scales[self.dependent], pace**2 * units, energy / rows, pace / positions]
        alg = [np.ones(len(self.solved_for)), energy / units, rows * pace ** orders.get(self.formulation, 2), positions]
        u = input_scales(equations, self.tuning, self.t0, self.whole0, self.u0, self.p0)
        p = np.where(self.p0, abs(self.p0), 1.0)
        return Scales(self.whole_scales[self.independent], np.concatenate(z), u, p, np.concatenate(alg), 1 / pace)

    @cached_property
    def explicit_ode(self) -> ca.Function:
        """(x, u, p, t) → ode."""
        return self.solved.factory("holonom_ode", [*"xupt"], ["ode"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes standalone C (.c) or the serialised `function` (.casadi)."""
        as_c = suffix(path, (".c", ".casadi")) == ".c"
        with replacing(path) as scratch:
            if as_c:
                scratch.write_text(self._c_source(), encoding="utf-8")
            else:  # what CasADi's own `save` writes, which passes over a failed write in silence
                serializer = ca.StringSerializer()
                serializer.pack(self.function)
                scratch.write_text(serializer.encode(), encoding="ascii")

    def _c_source(self) -> str:
        generator = ca.CodeGenerator("holonom")
        start = [ca.SX(ca.DM(values)) for values in (self.x0, self.z0, self.u0, self.p0)]
        generator.add(ca.Function("holonom_start", [], start, [], [*"xzup"]))
        for function in (self.function, self.explicit_ode):
            generator.add(function)
            generator.add(_jacobian(function))
        return generator.dump()


def _jacobian(function: ca.Function) -> ca.Function:
    """All outputs by all inputs, as one dense matrix."""
    inputs = function.sx_in()
    matrix = ca.densify(ca.jacobian(column(*function.call(inputs)), column(*inputs)))
    return ca.Function(f"{function.name()}_jacobian", inputs, [matrix], function.name_in(), ["jacobian"])
