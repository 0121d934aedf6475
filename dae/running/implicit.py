"""The formulations that go to the integrator as DAEs, with v̇ and the multipliers as algebraic variables."""

from typing import ClassVar, override

import casadi as ca
import numpy as np

from topology import Array, column

from ..formulations import semi_explicit
from ..gains import Tuning, gain_values
from .program import Form
from .schemes import Choosing, Restart, Settings


class Index1(Choosing):
    """The constraints hold for the accelerations only, so positions and velocities drift.

    All live rows have multipliers. That of a row left out as redundant is held at zero in place of its equation.
    """

    formulation: ClassVar[str] = "index1"
    strictness = 0.1  # nothing takes back a step's error, so it is integrated twice more

    @override
    def form(self) -> Form:
        own, nv = self.stabilised, self.equations.v.numel()
        pole = ca.SX.sym("pole")  # of the quaternions' lengths: one that followed the rates would fill the Jacobian
        dae = semi_explicit(self.equations, self.formulation, own.live, pole)
        self._positions = [own.live.index(row) for row in dae.positions]
        z, typical, weight, used = (ca.SX.sym(name, dae.z.numel()) for name in ("z", "typical", "weight", "used"))
        floors = ca.SX.sym("floor", len(own.live))
        ode, alg, lam = ca.substitute([dae.ode, dae.alg, dae.lam], [dae.z], [z * typical])
        alg = column(alg[:nv], used[nv:, 0] * alg[nv:, 0] + (1 - used[nv:, 0]) * z[nv:, 0]) * weight
        risk = ca.fmax(own.strayed, ca.mmax(own.dynamics.row_pivots < floors)) if own.live else ca.SX(0)
        return Form(column(own.gains, pole, typical, weight, used, floors), ode, lam, risk, z, alg)

    @override
    def stiff(self, settings: Settings) -> bool:
        return True

    @override
    def restart(self, t: float, x: Array, u: Array, p: Array, tuning: Tuning, settings: Settings) -> Restart | None:
        if (chosen := self.chosen(t, x, u, p, tuning)) is None:
            return None
        tuning, (v_dot, lam, pivots, _) = chosen
        equations, live, pace = self.equations, self.stabilised.live, tuning.pace
        units, scales = equations.v_units, equations.rows.scales[live]
        energy, positions = equations.model.mass * (tuning.size * pace) ** 2, scales[self._positions]
        # An error of a typical size is allowed in z, which keeps it from ruling IDAS's first tiny steps.
        typical = np.concatenate([pace**2 * units, energy / scales, pace / positions])
        order = pace if self.formulation == "ggl" else pace**2
        weight = 1 / np.concatenate([energy / units, order * scales, positions]) / settings.tolerance
        used = np.concatenate([np.ones(len(units)), tuning.active, tuning.active[self._positions]])
        floors = np.where(tuning.active, self.WEAKENED * pivots, -np.inf)
        z = np.concatenate([v_dot, lam[live], np.zeros(len(positions))]) / typical
        gains = np.append(gain_values(tuning, 0.0), pace)
        return Restart(self._consistent(t, x, p, tuning), z, np.concatenate([gains, typical, weight, used, floors]))

    def _consistent(self, t: float, x: Array, p: Array, tuning: Tuning) -> Array:
        return x


class GearGuptaLeimkuhler(Index1):
    """The constraints hold for positions and velocities, each with multipliers of its own."""

    formulation = "ggl"
    strictness = 1.0

    @override
    def _consistent(self, t: float, x: Array, p: Array, tuning: Tuning) -> Array:
        """IDAS starts only from a state that is on the constraints to well within its tolerance."""
        return self.stabilised.projected(t, x, p, tuning)
