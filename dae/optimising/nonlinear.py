"""A nonlinear program in equal stages, on CasADi's Opti.

Each stage has a node and controls, which together give the next node. The derivatives are those of one stage, mapped
over all: CasADi's own take ten times as long, whether to set up for one flat expression or to evaluate for a map.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from topology import Array, ModelError, Numeric, column

_SETTINGS: dict[str, Any] = {"print_level": 0, "tol": 1e-8, "max_iter": 500, "mu_init": 1e-3}
_OWN_SETTINGS: dict[str, dict[str, Any]] = {
    "ipopt": {
        "sb": "yes",
        "mumps_scaling": 0,  # the program is scaled already, and scaled again MUMPS miscounts negative eigenvalues
        "mumps_permuting_scaling": 0,
        "theta_max_fact": 5.0,  # long steps away from the dynamics seldom find their way back
    },
    "fatrop": {"tiny_step_tol": 0.0},  # after a step that it takes for tiny, it never mends the multipliers
}
SOLVERS = tuple(_OWN_SETTINGS)
MOTION = "the equations of motion"


class Bound(NamedTuple):
    """low ≤ expression ≤ high, for each row; and what to call that in a message."""

    label: str
    expression: ca.SX
    low: Array | float = 0.0
    high: Array | float = 0.0


class Row(NamedTuple):
    """One constraint, in the stage with that number."""

    label: str
    stage: int
    low: float
    high: float


class Stages(NamedTuple):
    """The symbols of one stage, and expressions of them. `first`, `last` and `final` depend on a node alone."""

    node: ca.SX
    controls: ca.SX
    number: ca.SX
    known: ca.SX
    following: ca.SX
    cost: ca.SX
    final: ca.SX
    first: Sequence[Bound]
    within: Sequence[Bound]
    last: Sequence[Bound]


class Iterate(NamedTuple):
    """Where a solver stopped. `violations` has an entry for each row, which is negative inside its limits."""

    success: bool
    status: str
    iterations: int
    cost: float
    unknowns: Array
    violations: Array


class _Piece:
    """Constraints and a cost in a few `unknowns`, with their derivatives. Equations come before inequalities."""

    def __init__(self, stages: Stages, unknowns: ca.SX, bounds: Sequence[Bound], cost: ca.SX) -> None:
        rows = [
            (label, low, high)
            for label, expression, *sides in bounds
            for low, high in zip(*(np.broadcast_to(one, expression.numel()).tolist() for one in sides), strict=True)
        ]
        order = sorted(range(len(rows)), key=lambda k: rows[k][1] < rows[k][2])
        self.rows = [rows[k] for k in order]
        both = ca.cse(column(cost, column(*(bound.expression for bound in bounds))[order, 0]))
        cost, g, weights = both[0], both[1:, 0], ca.SX.sym("lam", both.numel())
        symbols = [unknowns, stages.number, stages.known]
        self.values = ca.Function("values", symbols, [cost, g])
        self.gradient = ca.Function("gradient", symbols, [cost, ca.densify(ca.gradient(cost, unknowns))])
        self.jacobian = ca.Function("slopes", symbols, [g, ca.jacobian(g, unknowns)])
        hessian = ca.hessian(ca.dot(weights, both), unknowns)[0]
        self.hessian = ca.Function("curvature", [*symbols, weights], [hessian])


class Program:
    """The unknowns are each stage's node and controls in turn, and the last node."""

    def __init__(
        self, stages: Stages, count: int, solver: str, options: Mapping[str, Any], guess: Array, known: Array
    ) -> None:
        """The cost is scaled by how it varies about the `guess`."""
        self.opti = opti = ca.Opti()
        self._x, self._known = opti.variable(len(guess)), opti.parameter(len(known))
        self._count, self._size = count, stages.node.numel()
        self._pieces = first, within, last = (
            _Piece(stages, stages.node, stages.first, ca.SX(0)),
            _Piece(
                stages,
                column(stages.node, stages.controls),
                [Bound(MOTION, -stages.following), *stages.within],
                stages.cost,
            ),
            _Piece(stages, stages.node, stages.last, stages.final),
        )
        rows = [Row(label, 0, *sides) for label, *sides in first.rows]
        rows += [Row(label, k, *sides) for k in range(count) for label, *sides in within.rows]
        rows += [Row(label, count, *sides) for label, *sides in last.rows]
        lead, each = len(first.rows), len(within.rows)  # fatrop wants each stage to begin with its step to the next
        self._order = [*range(lead, lead + each), *range(lead), *range(lead + each, len(rows))]
        self.rows = [rows[k] for k in self._order]
        self._low, self._high = np.array([row[2:] for row in self.rows]).T
        stage, entry = np.divmod(np.arange(count * self._size), self._size)
        places = lead + stage * each + entry, (stage + 1) * (self._size + stages.controls.numel()) + entry
        self._links = ca.DM(ca.Sparsity.triplet(len(rows), len(guess), *(one.tolist() for one in places)), 1.0)

        costs, constraints = zip(*self._called("values"), strict=True)
        cost, g = ca.sum2(ca.horzcat(*costs)), self._stacked(constraints)
        self._evaluate = Numeric(ca.Function("program", [self._x, self._known], [cost, g]))
        scatter = np.random.default_rng(0).choice([-0.3, 0.3], (4, len(guess)))
        changes = abs(self._evaluate.over(4, guess + scatter, known)[0] - self._evaluate(guess, known)[0])
        weight = 1 / (float(np.nan_to_num(changes, posinf=0).max()) or 1.0)
        opti.minimize(weight * cost)
        self._declare(g)
        derivatives = self._derivatives(weight, solver)
        self._require_finite(derivatives["nlp_hess_l"], guess, known)
        common: dict[str, Any] = {
            "print_time": False,
            "show_eval_warnings": False,
            "calc_lam_p": False,
            "cache": derivatives,
        }
        layout = self._layout(stages.controls.numel()) if solver == "fatrop" else {}
        opti.solver(solver, common | layout, _SETTINGS | _OWN_SETTINGS[solver] | dict(options))

    def _declare(self, g: ca.MX) -> None:
        equal = self._low == self._high
        if (excess := np.count_nonzero(equal) - self._x.numel()) > 0:
            raise ModelError(
                f"The conditions outnumber the choices by {excess}. "
                "Add motors, intervals or `design` parameters, or ask less of the start and the end."
            )
        edges = [0, *(np.flatnonzero(np.diff(equal)) + 1).tolist(), len(equal)]
        for (first, last), rows in zip(pairwise(edges), ca.vertsplit(g, edges), strict=True):
            low, high = ca.DM(self._low[first:last]), ca.DM(self._high[first:last])
            self.opti.subject_to(rows == low if equal[first] else self.opti.bounded(low, rows, high))

    def _layout(self, controls: int) -> dict[str, Any]:
        """The sizes of the stages, for fatrop."""
        (first, within, last), count = (len(piece.rows) for piece in self._pieces), self._count
        inner = within - self._size
        sizes = {"nx": [self._size] * (count + 1), "nu": [controls] * count + [0]}
        return {
            "structure_detection": "manual",
            "N": count,
            "ng": [first + inner, *[inner] * (count - 1), last],
        } | sizes

    def _require_finite(self, hessian: ca.Function, guess: Array, known: Array) -> None:
        """IPOPT gives up on a NaN without saying where it is, and fatrop never returns."""
        cost, g = self._evaluate(guess, known)
        broken = [row.label for row, value in zip(self.rows, g.tolist(), strict=True) if not np.isfinite(value)]
        if broken or not np.isfinite([*cost, *hessian.call([guess, known, 1, 1])[-1].nonzeros()]).all():
            raise ModelError(
                f"At the first guess {broken[0] if broken else 'the cost or a limit'} has no value or no slope. "
                "Square a norm or a root that can be zero, or give another `guess`."
            )

    def _called(self, name: str, *further: Sequence[ca.MX]) -> list[list[ca.MX]]:
        """One function of the first piece, of all stages side by side, and of the last piece."""
        x, size, count = self._x, self._size, self._count
        first, within, last = (getattr(piece, name) for piece in self._pieces)
        unknowns = x[:size], ca.reshape(x[:-size], -1, count), x[-size:]
        numbers = 0, ca.DM(range(count)).T, count
        calls = zip((first, within.map(count), last), unknowns, numbers, *further, strict=True)
        return [function.call([own, number, self._known, *more]) for function, own, number, *more in calls]

    def _stacked(self, constraints: Sequence[ca.MX]) -> ca.MX:
        return (ca.veccat(*constraints) + self._links @ self._x)[self._order]

    def _derivatives(self, weight: float, solver: str) -> dict[str, ca.Function]:
        """Under the names by which CasADi's solvers look for them."""
        size, given = self._size, [self._x, self._known]
        rest = self._x.numel() - size

        def diagonal(stages: ca.MX, last: ca.MX) -> ca.MX:
            return ca.diagcat(*ca.horzsplit_n(stages, self._count), last)

        costs, (_, *slopes) = zip(*self._called("gradient"), strict=True)
        gradient = [weight * ca.sum2(ca.horzcat(*costs)), weight * ca.veccat(*slopes)]
        constraints, (first, *others) = zip(*self._called("jacobian"), strict=True)
        jacobian = ca.vertcat(ca.horzcat(first, ca.MX(first.size1(), rest)), diagonal(*others)) + self._links
        sigma, lam = ca.MX.sym("sigma"), ca.MX.sym("lam", len(self.rows))
        edges = np.cumsum([0, *(one.numel() for one in constraints)]).tolist()
        weights = [
            ca.vertcat(ca.repmat(weight * sigma, 1, like.size2()), ca.reshape(own, *like.shape))
            for own, like in zip(ca.vertsplit(lam[np.argsort(self._order).tolist()], edges), constraints, strict=True)
        ]
        (first,), (stages,), (last,) = self._called("hessian", weights)
        hessian = ca.diagcat(first, ca.MX(rest, rest)) + diagonal(stages, last)
        jacobian = jacobian[self._order, :]
        if solver == "ipopt":
            outputs = gradient, [ca.triu(hessian)]
        else:
            outputs = gradient[1:], [sigma * gradient[1] + jacobian.T @ lam, hessian]
        functions = [
            ca.Function("nlp_grad_f", given, outputs[0]),
            ca.Function("nlp_jac_g", given, [self._stacked(constraints), jacobian]),
            ca.Function("nlp_hess_l", [*given, sigma, lam], outputs[1]),
        ]
        return {function.name(): function for function in functions}

    def solve(self, guess: Array, known: Array) -> Iterate:
        """A failure is for the caller to report."""
        opti = self.opti
        opti.set_value(self._known, known)
        opti.set_initial(self._x, guess)
        try:
            opti.solve()
        except RuntimeError as error:
            if "option" in (said := str(error).splitlines()[-1].split(": ", 1)[-1]):
                raise ModelError(f"{said}. Correct the solver's `options`.") from None
            if "return_status" not in str(error):
                raise
        stats, unknowns = opti.stats(), np.ravel(opti.debug.value(self._x))
        if stats["return_status"] == "NonIpopt_Exception_Thrown":
            raise KeyboardInterrupt
        (cost,), g = self._evaluate(unknowns, known)
        violations = np.nan_to_num(np.maximum(self._low - g, g - self._high), nan=np.inf)
        status = str(stats["return_status"])
        return Iterate(bool(stats["success"]), status, int(stats["iter_count"]), float(cost), unknowns, violations)
