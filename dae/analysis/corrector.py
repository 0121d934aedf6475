"""Puts rough jets of the coordinates onto the constraints and the prescribed motion, many samples at once."""

from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from constraints import Aims
from topology import Array, Numeric, column

from ..equations import Equations
from ..native.batched import Batched, softened

# Soft at first, so that at a singular pose the guess decides what the equations leave open.
_SOFTNESS = (1e-7, 1e-7, 1e-7, 1e-7, 1e-9, 1e-9, 1e-11, 1e-11, 1e-13, 1e-13)
_SETTLED = np.array([3e-10, 1e-6, 1e-5])  # residuals of the pose, rates and accelerations that one pass removes
_ALLOWED = np.array([1, 10, 1000])  # the same residuals, in tolerances


class Corrected(NamedTuple):
    """A row for each sample. `fits` says whether the equations hold, and `pace` is the quickest rate [1/s]."""

    jets: Array
    near: Array
    v: Array
    v_dot: Array
    pace: Array
    fits: NDArray[np.bool_]


class Corrector:
    """Newton's method by least changes, with one sparse factorisation for the pose, the rates and the accelerations."""

    def __init__(self, equations: Equations, aims: Aims, tolerance: float, compile: bool | None) -> None:
        self.tolerance = tolerance
        self.equations, self.aims, self._compile = equations, aims, compile
        kinematics, rows, live = equations.kinematics, equations.rows, equations.rows.live
        q, v, q_dot = equations.q, equations.v, kinematics.q_dot
        self.y = y, y_dot, y_ddot = aims.y, *(ca.SX.sym("y", aims.y.numel()) for _ in range(2))
        miss = column(*aims.misses(kinematics))
        rate = along(miss, [q, y], [q_dot, y_dot])
        bend = along(rate, [q, v, y, y_dot], [q_dot, equations.v_dot, y_dot, y_ddot])
        scales, self._units = column(rows.scales[live]), column(equations.v_units)
        self._residuals = [
            column(own[live, 0] / scales, other)
            for own, other in ((rows.g, miss), (rows.g_dot, rate), (equations.g_ddot, bend))
        ]
        self.J = ca.jacobian(self._residuals[1], v) @ ca.diag(self._units)
        self.pose = [equations.t, q, kinematics.near, y, equations.p]
        self.nonholonomic = not rows.holonomic[live].all()
        self.linear = self.J.is_constant() and not kinematics.near.numel() and q.numel() == v.numel()

    def __call__(
        self, t: Array, jets: Array, near: Array, targets: Array, p: Array, pace: float, weakness: float = 1.0
    ) -> Corrected:
        """`pace` [1/s] is the least rate that errors are measured against. A single sample is worth more care."""
        count, chosen = len(t), np.arange(len(t))
        times, guesses, targets = t[:, None], jets.reshape(count, -1), targets.reshape(count, -1)
        best: list[Array] = []
        least = np.zeros(0)
        for softness in _SOFTNESS:
            found = self._pass(
                len(chosen), times, guesses, near, targets, p, np.array([max(weakness * softness, 1e-15), pace])
            )
            guesses, near, *_, errors = found
            if not best:
                best, least = found, errors[:, 1].copy()
            else:
                better = errors[:, 1] < least[chosen]
                for kept, new in zip([*best, least], [*found, errors[:, 1]], strict=True):
                    kept[chosen[better]] = new[better]
            if not (rough := errors[:, 0] > (1e-3 if count == 1 else 1)).any():
                break
            chosen = chosen[rough]
            times, guesses, near, targets = (part[rough] for part in (times, guesses, near, targets))
        jets, near, v, v_dot, paces, errors = best
        return Corrected(jets.reshape(count, 3, -1), near, v, v_dot, paces[:, 0], errors[:, 1] < 1)

    @cached_property
    def _pass(self) -> Batched:
        equations, units, J = self.equations, self._units, self.J
        kinematics, q, v, v_dot = equations.kinematics, equations.q, equations.v, equations.v_dot
        q_dot, q_ddot = (ca.SX.sym("q", q.numel()) for _ in range(2))
        softness, floor = ca.SX.sym("softness"), ca.SX.sym("pace")
        solve, spread = softened(J, softness), ca.jacobian(kinematics.q_dot, v)
        gather = ca.diag(1 / ca.sum1(spread**2).T) @ spread.T
        residuals, changes = self._residuals[:1], [-J.T @ solve(self._residuals[0])]
        found: list[ca.SX] = []
        for residual, guess in zip(self._residuals[1:], (gather @ q_dot, gather @ q_ddot), strict=True):
            residuals += ca.substitute([residual], [v, v_dot][: len(found) + 1], [*found, ca.densify(guess)])
            changes.append(-J.T @ solve(residuals[-1]))
            found.append(ca.densify(guess + units * changes[-1]))
        moved = ca.densify(q + spread @ (units * changes[0]))
        for own in kinematics.chart.ball_q.tolist():
            moved[own] = moved[own] / ca.norm_2(moved[own])
        bend = along(kinematics.q_dot, [q, v], [kinematics.q_dot, v_dot])
        (slopes,) = ca.substitute([column(kinematics.q_dot, bend)], [v, v_dot], found)
        falling = 1e-6 * ca.norm_2(equations.model.gravity) / equations.model.size  # g̈ has the rounding of gravity
        pace = _largest(column(floor, found[0] / units, ca.sqrt(_largest(column(falling, found[1] / units)))))
        left, made = (column(*map(_largest, parts)) / column(1, pace, pace**2) for parts in (residuals, changes))
        # Geometry typed to a few digits leaves a residual in redundant rows that no change removes.
        rough = ca.mmax(ca.fmin(left, 100 * made) / column(_SETTLED))
        errors = column(rough, ca.mmax(left / column(_ALLOWED * self.tolerance)))
        errors[1] = ca.if_else(ca.sumsqr(column(moved, slopes)) < ca.inf, errors[1], ca.inf)
        inputs = [equations.t, column(q, q_dot, q_ddot), kinematics.near, column(*self.y), equations.p]
        outputs = [column(moved, slopes), self._cut_coordinates(), *found, pace, errors]
        return Batched([*inputs, column(softness, floor)], outputs, self._compile)

    def _cut_coordinates(self) -> ca.SX:
        space, kinematics = self.aims.space, self.equations.kinematics
        Q = space.from_tree(kinematics)[0]
        return column(*(Q[space.coordinates[name], 0] for name in kinematics.tree.cuts))

    def jacobian(self, t: float, q: Array, near: Array, y: Array, p: Array) -> Array:
        """Of the constraints and the aims, dimensionless."""
        return np.nan_to_num(self._jacobian(t, q, near, y, p)[0].reshape(self.J.shape))

    @cached_property
    def _jacobian(self) -> Numeric:
        return Numeric.of(self.pose, [self.J])


def along(expression: ca.SX, symbols: list[ca.SX], rates: list[ca.SX]) -> ca.SX:
    """The rate of an expression while its symbols change at the given rates."""
    return ca.densify(ca.jtimes(expression, column(*symbols), column(*rates))) if expression.numel() else expression


def _largest(vector: ca.SX) -> ca.SX:
    return ca.norm_inf(column(0, vector))
