"""Minimal coordinates for loops, by coordinate partitioning (Wehage and Haug).

The integrator advances the independent coordinates and velocities. The dependent ones follow from the constraints at
every evaluation; it carries them along only as first guesses for Newton's method.
"""

from typing import override

import casadi as ca
import numpy as np

from topology import Array, Numeric, column

from ..dynamics import Dynamics
from ..formulations import state_rates
from ..gains import Tuning, gain_values
from ..stabilised import leading_rows
from .program import Form
from .schemes import Choosing, Restart, Settings


class Partitioned(Choosing):
    """Positions and velocities are split separately, because rolling leaves more of the first free."""

    @override
    def form(self) -> Form:
        own, equations = self.stabilised, self.equations
        count, nv = len(own.live), equations.v.numel()
        rows = [ca.SX.sym("rows", count) for _ in range(2)]
        dependent = [ca.SX.sym("dependent", nv) for _ in range(2)]
        floors, choice = ca.SX.sym("floor", 2 * count), column(rows, dependent)

        def restricted(used: ca.SX, free: ca.SX) -> Dynamics:
            return Dynamics(equations, own.live, lambda k, d: used[k] / (d + (1 - used[k]) * own.nominal[k]), free)

        pose, speed = map(restricted, rows, dependent, strict=True)
        x, solved = equations.x, equations.x
        posed = own.corrected(pose, positions=True)
        for _ in range(2):
            solved = ca.substitute(posed, x, solved)
        solved, pivots = ca.substitute(
            [own.corrected(speed, positions=False), column(pose.row_pivots, speed.row_pivots)], [x], [solved]
        )
        self._solve = Numeric.of([equations.t, x, equations.p, own.gains, choice], [solved, pivots])
        self._split = own.gains.numel(), own.gains.numel() + choice.numel()
        rates, lam = ca.substitute([state_rates(equations, own.v_dot, own.lam, own.pole), own.lam], [x], [solved])
        return Form(column(own.gains, choice, floors), rates + own.pole * (solved - x), lam, ca.mmax(pivots < floors))

    @override
    def restart(self, t: float, x: Array, u: Array, p: Array, tuning: Tuning, settings: Settings) -> Restart | None:
        if (chosen := self.chosen(t, x, u, p, tuning)) is None:
            return None
        own, tuning = self.stabilised, chosen[0]
        G, gains = own.jacobian(t, x, p), gain_values(tuning, 0.0)
        rows = [tuning.active * self.equations.rows.holonomic[own.live], tuning.active]
        dependent = np.zeros((2, G.shape[1]))
        for used, mask in zip(rows, dependent, strict=True):
            mask[leading_rows(G[used > 0].T, int(used.sum()))] = 1
        choice = np.concatenate([*rows, *dependent])
        x, pivots = self._solve(t, x, p, gains, choice)
        floors = np.where(np.concatenate(rows), self.WEAKENED * pivots, -np.inf)
        return Restart(x, x[:0], np.concatenate([gains, choice, floors]))

    @override
    def reported(self, t: Array, x: Array, p: Array, gains: Array) -> Array:
        own, choice, _ = np.split(gains, self._split)
        return self._solve.over(len(t), t[:, None], x, p, own, choice)[0]
