"""Cubic splines through values that may hold parameters, as CasADi expressions."""

from typing import Any, Literal, NamedTuple

import casadi as ca
import numpy as np

from .errors import ModelError
from .fields import Array
from .spatial import column

type Ends = Literal["natural", "not-a-knot", "periodic"]

_MOST_INLINE = 100  # pieces; more are looked up in a table, whose cost does not grow with their number
_SAMPLES = 16  # on each piece, where a curve's shape is judged


def fit(knots: Array, values: Array, ends: Ends) -> Any:
    """SciPy's spline through the rows of `values`."""
    from scipy.interpolate import CubicSpline

    return CubicSpline(knots, values, bc_type=ends)


class Piece(NamedTuple):
    """One cubic. `powers` has a column for each power of the distance from `start`, the highest first."""

    start: ca.SX
    powers: ca.SX

    def value(self, x: ca.SX) -> ca.SX:
        """At x."""
        (a, b, c, d), h = ca.horzsplit(self.powers), x - self.start
        return ((a * h + b) * h + c) * h + d

    def slope(self, x: ca.SX) -> ca.SX:
        """The first derivative."""
        (a, b, c, _), h = ca.horzsplit(self.powers), x - self.start
        return (3 * a * h + 2 * b) * h + c

    def bend(self, x: ca.SX) -> ca.SX:
        """The second derivative."""
        return 6 * self.powers[:, 0] * (x - self.start) + 2 * self.powers[:, 1]


class Spline:
    """Passes through the rows of `values` at the `knots`. Past its ends it runs straight on, or else repeats."""

    def __init__(self, knots: Array, values: ca.SX, ends: Ends) -> None:
        self.knots, self.periodic = knots, ends == "periodic"
        count, width = values.shape
        if self.periodic:
            values = ca.vertcat(values[:-1, :], values[0, :])
        # A spline is linear in its values: fit their constant part, and then each parameter's share.
        self._weights, shares = _terms(ca.vec(values.T))
        shares = shares.reshape(count, width, -1)
        spline = fit(knots, shares, ends)
        powers, starts = np.moveaxis(spline.c, 1, 0), knots[:-1]
        if not self.periodic:
            first, last = (np.stack([0 * shares[k], 0 * shares[k], spline(knots[k], 1), shares[k]]) for k in (0, -1))
            powers, starts = np.concatenate([[first], powers, [last]]), np.concatenate([knots[:1], knots])
        self._starts, self._powers = starts, powers

    def __call__(self, x: ca.SX) -> ca.SX:
        x = self.wrapped(x)
        return self.piece(x).value(x)

    def wrapped(self, x: ca.SX) -> ca.SX:
        """x less any whole periods."""
        first, span = float(self.knots[0]), float(self.knots[-1] - self.knots[0])
        return x - span * ca.floor((x - first) / span) if self.periodic else x

    def pieces(self) -> list[Piece]:
        """Those between the knots."""
        rows = self._rows() if self.periodic else self._rows()[1:-1]
        return [self._piece(ca.SX(ca.DM(row))) for row in rows]

    def piece(self, x: ca.SX) -> Piece:
        """The one that holds a wrapped x."""
        rows, edges = self._rows(), self._starts[1:]
        if len(rows) > _MOST_INLINE:
            return self._piece(_looked_up(rows, edges, x))
        passed = column(1, x >= ca.DM(edges) if len(edges) else [], 0)
        return self._piece(ca.densify(ca.sparsify(ca.DM(rows.T)) @ (passed[:-1] - passed[1:])))

    def _rows(self) -> Array:
        return np.column_stack([self._starts, self._powers.reshape(len(self._starts), -1)])

    def _piece(self, row: ca.SX) -> Piece:
        powers = ca.reshape(row[1:], self._weights.numel(), -1).T @ self._weights
        return Piece(row[0], ca.reshape(powers, -1, 4))


def frozen(x: ca.SX) -> ca.SX:
    """x, hidden from differentiation by a rounding that is too fine to change it."""
    return ca.floor(x * 2.0**300) * 2.0**-300


def _looked_up(rows: Array, edges: Array, x: ca.SX) -> ca.SX:
    """The row for the interval between `edges` that holds x. Interpolants search and read their tables in place."""
    used, numbers = np.flatnonzero(rows.any(axis=0)), np.arange(len(rows) + 1.0).tolist()
    number = ca.interpolant("number", "linear", [[edges[0] - 1, *edges.tolist(), edges[-1] + 1]], numbers)
    table = ca.interpolant("table", "linear", [numbers[:-1]], rows[:, used].ravel().tolist())
    row = ca.SX.zeros(rows.shape[1], 1)
    row[used.tolist(), 0] = frozen(table(ca.fmin(ca.fmax(ca.floor(number(x)), 0), len(edges))))
    return row


def _terms(values: ca.SX) -> tuple[ca.SX, Array]:
    """Weights w, of which the first is 1, and the constant matrix A for which the column `values` is A w."""
    weights = symbols = column(*ca.symvar(values))
    if not ca.jacobian(values, symbols).is_constant():  # as when a parameter turns them: each is then its own weight
        loose = [k for k, entry in enumerate(ca.vertsplit(values)) if not entry.is_constant()]
        weights, symbols, values = values[loose], ca.SX.sym("w", len(loose)), ca.SX(values)
        values[loose] = symbols
    constant = ca.substitute(values, symbols, ca.SX.zeros(*symbols.shape))
    return column(1, weights), ca.evalf(ca.horzcat(constant, ca.jacobian(values, symbols))).full()


def trace_curve(waypoints: Array, ends: Ends) -> tuple[Array, Array]:
    """Close points along the spline through equal steps, with unit tangents. A curve with a cusp is refused."""
    if len(waypoints) < 2:
        raise ModelError("it needs at least two 'waypoints'.")
    steps = np.linalg.norm(np.diff(waypoints, axis=0), axis=1)
    if steps.min() <= 1e-12 * steps.max():
        k = int(steps.argmin())
        raise ModelError(f"its waypoints {k + 1} and {k + 2} are the same point. Leave one out.")
    if ends == "periodic":
        waypoints = np.vstack([waypoints[:-1], waypoints[:1]])
    spline = fit(np.arange(len(waypoints), dtype=float), waypoints, ends)
    s = np.linspace(0, len(steps), _SAMPLES * len(steps) + 1)
    tangents = spline(s, 1)
    if (turned := np.flatnonzero((tangents[1:] * tangents[:-1]).sum(axis=1) <= 0)).size:
        raise ModelError(
            f"its curve doubles back near waypoint {round(s[turned[0]]) + 1}. Space the waypoints more evenly."
        )
    return spline(s), tangents / np.linalg.norm(tangents, axis=1, keepdims=True)
