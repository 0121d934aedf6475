"""The index-1 equations with λ eliminated and Baumgarte's terms, softened so that they survive any loss of rank.

As a pivot d of the constraint rows falls below a small ε, its row still bears the loads, but no longer steers the
motion. So at a singular pose the mechanism coasts through on its smooth branch, however slowly. All settings are inputs
of the equations, so changing them compiles nothing.
"""

import math
from functools import cached_property

import casadi as ca
import numpy as np

from constraints import Sparse, independent_rows
from topology import Array, ModelError, Numeric, column, listing

from .dynamics import Dynamics
from .equations import Equations
from .gains import Gains, Tuning, gain_values
from .reactions import Reactions
from .surroundings import Surroundings

_SAMPLES = 5
_SHAKY = 2e-3
_ROUNDING = 1e-13  # of a nominal pivot


def leading_rows(matrix: Array, count: int) -> list[int]:
    """The `count` rows that are furthest from depending on one another, even where drift has raised the rank."""
    if not count:
        return []
    return independent_rows(np.linalg.svd(matrix, full_matrices=False)[0][:, :count])


class Stabilised:
    """`v_dot` and `lam` in terms of the equations' symbols and the symbols `gains`."""

    def __init__(self, equations: Equations, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.equations, self.live = equations, equations.rows.live
        count, rows = len(self.live), equations.rows
        gains = Gains.symbols(count)
        self.gains, self.milder, self.faint = column(*gains), gains.milder(), column(gains.growth, gains.keen)
        carriers = sorted(set().union(*(block.carriers for block in rows.blocks)))
        links = equations.kinematics.links
        turning = [(links[i].v, move.slides) for i in carriers if (move := links[i].move)]
        rates = column(*(v[k] for v, slides in turning for k, slide in enumerate(slides) if not slide))
        # The pole keeps pace with the motion, which may become much quicker than it starts.
        self.pole = ca.sqrt(gains.floor + gains.growth * (1 / max(rates.numel(), 1)) * ca.sumsqr(rates))

        self.nominal = gains.nominal

        def soften(k: int, pivot: ca.SX) -> ca.SX:
            inverse = 1 / (pivot + _ROUNDING * self.nominal[k])
            return (pivot > gains.cutoff[k]) * inverse * (2 - pivot * inverse)  # Newton's step takes the bias out

        self.dynamics = Dynamics(equations, self.live, soften)
        self._heed, pole = None, self.pole
        self.strayed = self.risk = ca.SX(0)
        if count:
            pivots = self.dynamics.row_pivots
            used = pivots > gains.cutoff
            softened = pivots + gains.softness
            self._heed = 1 - (gains.softness / softened) ** 3
            least = ca.mmin(softened / gains.nominal + (1 - used))  # about 1; 0 where singular
            pole = ca.sqrt(pole**2 + gains.keen / (least + 1e-4))
            # Off the constraints by a part of the smallest pivot, a path turns the corner onto another branch.
            allowed = ca.fmin(least * (0.005 + 100 * least), 1)
            self.strayed = ca.sumsqr(rows.g[self.live, 0] * ca.DM(1 / rows.scales[self.live])) > allowed**2
            self.risk = ca.logic_or(ca.logic_or(self.strayed, least < gains.wary), ca.sum1(used) != gains.rank)
        self.v_dot, self.lam = self.dynamics.accelerations(pole, gains.damping, self._heed)
        self._nominals: dict[bytes, Array] = {}

    @property
    def symbols(self) -> list[ca.SX]:
        """t, x, u, p and the gains."""
        equations = self.equations
        return [equations.t, equations.x, equations.u, equations.p, self.gains]

    @cached_property
    def evaluate(self) -> Numeric:
        """v̇, λ, the row pivots and the joint pivots, from `symbols`."""
        return Numeric.of(self.symbols, [self.v_dot, self.lam, self.dynamics.row_pivots, self.dynamics.joint_pivots])

    def tune(self, t: float, x: Array, u: Array, p: Array) -> Tuning:
        """Reads the scales and the rank off a start, and raises ModelError if some freedom has no inertia."""
        equations, model = self.equations, self.equations.model
        size = model.size if p is model.defaults else model.size_at(p)
        tuning = self.with_rows(Tuning(size, 0.0, np.ones(0), np.ones(0)), np.ones(len(self.live)), p)
        v_dot, _, pivots, joint_pivots = self.evaluate(t, x, u, p, gain_values(tuning, 0.0, 0.0))
        self._require_inertia(joint_pivots)
        if (pivots < 1e-2 * tuning.nominal).any():
            tuning = self.with_rows(tuning, self.independent(t, x, p), p)
            v_dot, _, pivots, _ = self.evaluate(t, x, u, p, gain_values(tuning, 0.0, 0.0))
        tuning = self._by_start(tuning, pivots, t, x, p)
        nq, units = equations.q.numel(), equations.kinematics.chart.scales(size)[1]
        rates, accelerations = x[nq : nq + len(units)] / units, np.nan_to_num(v_dot / units, posinf=0, neginf=0)
        falling = model.falling(p) / size
        quickest = math.sqrt(max(falling, abs(accelerations).max(initial=0)))
        return tuning._replace(pace=max(float(abs(rates).max(initial=0)), quickest))

    def _by_start(self, tuning: Tuning, pivots: Array, t: float, x: Array, p: Array) -> Tuning:
        """Lowers the nominal pivots that are small here through unequal inertias, and not through the geometry."""
        low = (pivots < 0.1 * tuning.nominal) & (tuning.active > 0)
        if not low.any():
            return tuning
        firmness = abs(np.linalg.qr(self.jacobian(t, x, p)[tuning.active > 0].T, mode="r").diagonal()).min() ** 2
        own = np.minimum(tuning.nominal, pivots / min(10 * firmness, 1))
        return tuning._replace(nominal=np.where(low & (own > 0), own, tuning.nominal))

    def independent(self, t: float, x: Array, p: Array, rank: int | None = None) -> Array:
        """1 for each live row in a well-conditioned set that spans them all at this pose, and 0 for the rest."""
        active = np.zeros(len(self.live))
        G = self.jacobian(t, x, p)
        tolerance = 10 * self.surroundings.closure.tolerance
        active[independent_rows(G, tolerance) if rank is None else leading_rows(G, rank)] = 1
        return active

    def jacobian(self, t: float, x: Array, p: Array) -> Array:
        """The live rows of G, dimensionless."""
        evaluate, rows, columns = self._jacobian
        scales, units = self.equations.rows.scales[self.live], self.equations.v_units
        values = np.nan_to_num(evaluate(t, x, p)[0]) * units[columns] / scales[rows]
        return Sparse(rows, columns, values, (len(scales), len(units))).dense()

    @cached_property
    def _jacobian(self) -> tuple[Numeric, np.typing.NDArray[np.intp], np.typing.NDArray[np.intp]]:
        equations = self.equations
        G = equations.rows.jacobian[self.live, :]
        rows, columns = (np.array(indices, np.intp) for indices in G.sparsity().get_triplet())
        return Numeric(ca.Function("G", [equations.t, equations.x, equations.p], [G])), rows, columns

    def with_rows(self, tuning: Tuning, active: Array, p: Array) -> Tuning:
        """The tuning for another choice of rows."""
        if np.array_equal(active, tuning.active) and len(active):
            return tuning
        key = active.tobytes() + p.tobytes()
        if (nominal := self._nominals.get(key)) is None:
            if len(self._nominals) > 64:
                self._nominals.clear()
            nominal = self._nominals[key] = self._nominal(tuning.size, active, p) if len(active) else active
        return tuning._replace(active=active, nominal=nominal)

    def with_ordinary_rows(self, tuning: Tuning, t: float, x: Array, near: Array, p: Array) -> Tuning:
        """The tuning with the rows that are needed near x, where x itself may be a singular pose."""
        if not tuning.active.all():
            for then in (t, t + 0.3 / tuning.pace):  # a driver holds the mechanism at the singular pose until later
                nearby, rank = self.surroundings.ordinary(then, x, near, p)
                if rank > tuning.active.sum():
                    return self.with_rows(tuning, self.independent(then, nearby, p, rank), p)
        return tuning

    @cached_property
    def violations(self) -> Numeric:
        """g and ġ of the live rows over their scales, from t, x and p."""
        equations, rows = self.equations, self.equations.rows
        scaled = [values[self.live, 0] * ca.DM(1 / rows.scales[self.live]) for values in (rows.g, rows.g_dot)]
        return Numeric.of([equations.t, equations.x, equations.p], scaled)

    def with_changing_rows(self, tuning: Tuning, p: Array, cutoff: float) -> Tuning:
        """For redundant rows of which no one choice stays independent all the way."""
        every = self.with_rows(tuning, np.ones(len(self.live)), p)
        nominal = np.maximum(every.nominal, tuning.nominal)
        return every._replace(nominal=nominal, rank=int(tuning.active.sum()), cutoff=cutoff)

    def _nominal(self, size: float, active: Array, p: Array) -> Array:
        """The pivots at scattered poses, which are neither singular nor redundant by accident."""
        equations, chart, rows = self.equations, self.equations.kinematics.chart, self.equations.rows
        squares = rows.scales[self.live] ** 2
        floor = 1e-2 * squares / (equations.model.mass * size**2)
        x = np.zeros((_SAMPLES, equations.x.numel()))
        x[:, : len(chart.drawn)] = chart.samples(chart.drawn, size, 0.5, _SAMPLES)
        gains = gain_values(Tuning(size, 0.0, active, floor), 0.0, 0.0)
        pivots = self.evaluate.over(_SAMPLES, np.zeros(1), x, np.zeros(equations.u.numel()), p, gains)[2]
        typical = np.median(np.nan_to_num(pivots, posinf=0, neginf=0), axis=0) / squares
        blocks = np.searchsorted([own.stop for own in rows.ranges], self.live, side="right")
        strongest = np.zeros(len(rows.blocks))
        np.maximum.at(strongest, blocks, typical)
        return np.maximum(np.maximum(typical, 1e-4 * strongest[blocks]) * squares, floor)

    def _require_inertia(self, pivots: Array) -> None:
        equations, model = self.equations, self.equations.model
        weak = ~(pivots * equations.v_units**2 > self.dynamics.least_inertias)
        if weak.any():  # a zero pivot spoils those inboard of it, so the last is the cause
            owners = [link.branch for link in equations.kinematics.links for _ in range(link.v.numel())]
            branch = owners[np.flatnonzero(weak)[-1]]
            assert branch is not None
            if branch.joint is None:
                joints = [
                    name for name, joint in model.joints.items() if branch.outboard in (joint.parent, joint.child)
                ]
                subject = f"Body {branch.outboard!r} (on {listing(joints)})"
            else:
                joint = model.joints[branch.joint]
                subject = f"Joint {branch.joint!r}, between {joint.parent!r} and {joint.child!r},"
            raise ModelError(
                f"{subject} has a freedom with no inertia, so its motion is not determined. "
                "Give a mass or an inertia to a body that this freedom moves, or take the freedom away."
            )

    def weakest(self, t: float, x: Array, p: Array, tuning: Tuning) -> tuple[float, int]:
        """The least singular value of the rows in use, and the row that has most to do with it."""
        left, values, _ = np.linalg.svd(self.jacobian(t, x, p), full_matrices=False)
        last = max(min(int(tuning.rank or tuning.active.sum()), len(values)) - 1, 0)
        return float(values[last]), self.live[int(abs(left[:, last]).argmax())]

    def require_firm(self, t: float, x: Array, p: Array, tuning: Tuning) -> None:
        """Raises ModelError for a structure that would be a mechanism but for a small error in its drawing."""
        value, row = self.weakest(t, x, p, tuning)
        if value < _SHAKY:
            raise ModelError(
                f"Only an error of about {value:.0e} in the drawing locks {self.equations.rows.describe(row)}. "
                "If it should move, give its points and axes to more digits. If it should not, use fixed joints."
            )

    def corrected(self, dynamics: Dynamics, *, positions: bool) -> ca.SX:
        """x after one Newton step towards the position constraints, or else onto the velocity constraints."""
        equations, rows = self.equations, self.equations.rows
        heed = self._heed if dynamics is self.dynamics else None
        change, _ = dynamics.solve({}, -(rows.g if positions else rows.g_dot)[self.live, 0], heed)
        if not positions:
            return column(equations.q, equations.v + change, equations.s)
        return column(
            equations.q + ca.substitute(equations.kinematics.q_dot, equations.v, change), equations.v, equations.s
        )

    def projected(self, t: float, x: Array, p: Array, tuning: Tuning) -> Array:
        """The nearest state on the constraints, in the metric of the kinetic energy. x must be close already."""
        gains = gain_values(tuning, 0.0, 0.0)
        for index in (0, 0, 0, 1) if self.live else ():
            x = self._corrections(t, x, p, gains)[index]
        return x

    @cached_property
    def _corrections(self) -> Numeric:
        steps = [self.corrected(self.dynamics, positions=positions) for positions in (True, False)]
        return Numeric.of([self.equations.t, self.equations.x, self.equations.p, self.gains], steps)

    def with_own_states(self, t: float, x: Array, u: Array, p: Array, tuning: Tuning) -> Array:
        """x with the forces' own states at their start values, which may depend on the loads that they cause."""
        x, count = x.copy(), self.equations.s.numel()
        gains = gain_values(tuning, 0.0, 0.0)
        for _ in range(100 if count else 0):
            before, x[-count:] = x[-count:].copy(), self._own_starts(t, x, u, p, gains)[0]
            if np.allclose(before, x[-count:], rtol=1e-13, atol=0):
                break
        return x

    @cached_property
    def _own_starts(self) -> Numeric:
        equations = self.equations
        starts = Reactions(equations).own_starts()
        return Numeric.of(self.symbols, self.solved(starts))

    def solved(self, *expressions: ca.SX) -> list[ca.SX]:
        """Expressions of the equations' v̇ and λ, with their solution put in."""
        return ca.substitute(list(expressions), [self.equations.v_dot, self.equations.lam], [self.v_dot, self.lam])
