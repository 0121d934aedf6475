"""Inverse dynamics: the inputs and multipliers that make a given motion."""

from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from constraints import RANK_TOLERANCE
from topology import Array, Model, Numeric, column

from ..equations import Equations
from ..native.batched import Batched, softened
from ..reactions import Reactions

_SOFTNESS = (1e-8,) * 8 + (1e-10, 1e-10, 1e-12, 1e-12)  # at first well above what seven-digit geometry leaves in G
_WEIGHTED = 5  # passes. Later ones treat all motors alike, which matters only where none is spare.
_SETTLED, _ALLOWED = 1e-11, 1e-5  # of the largest effort
_NEWTON = 8


def motor_joints(model: Model) -> dict[str, str]:
    """The joint of each input that acts in one."""
    return {name: joint for name in model.inputs for joint in model.forces[name].named("joints")}


class Moving(NamedTuple):
    """States x and their v̇, with a row for each time."""

    t: Array
    x: Array
    v_dot: Array

    def rows(self, chosen: NDArray[np.intp]) -> Moving:
        """Some of the times."""
        return Moving(self.t[chosen], self.x[chosen], self.v_dot[chosen])


class Efforts(NamedTuple):
    """A row for each time. `unborne` is the dimensionless effort along each velocity that nothing supplies."""

    u: Array
    lam: Array
    unborne: Array
    power: Array

    @property
    def fits(self) -> NDArray[np.bool_]:
        """Whether the motors make the motion."""
        return abs(self.unborne).max(axis=1, initial=0) < _ALLOWED


class Actuation:
    """Projects the equations of motion onto what the constraints allow, and solves them for the least inputs."""

    def __init__(self, equations: Equations, tolerance: float, compile: bool | None) -> None:
        self.equations, self._leeway, self._compile = equations, tolerance / RANK_TOLERANCE, compile

    def efforts(self, moving: Moving, u: Array, shares: Array, p: Array) -> Efforts:
        """Adds to u the least Σ(Δu/share)² that makes the motion. The forces' own states in x are filled in."""
        count, own = len(moving.t), self.equations.s.numel()
        found = self._bridged(moving, u, shares, p)
        for _ in range(50 if own else 0):  # friction depends on the loads, and they on it
            before, steps = found, np.diff(moving.t, prepend=moving.t[0])[:, None]
            rows = np.hstack([steps, moving.t[:, None], moving.x[:, :-own], moving.v_dot, found.u, found.lam])
            evolve = Numeric(self._evolve.mapaccum(count))
            moving.x[:, -own:] = evolve(np.zeros(own), rows, np.tile(p, count))[0].reshape(count, own)
            found = self._bridged(moving, u, shares, p)
            pairs = (found.u, before.u), (found.lam, before.lam)
            if all(abs(a - b).max(initial=0) <= 1e-9 * abs(a).max(initial=0) for a, b in pairs):
                break
        return found

    def _bridged(self, moving: Moving, u: Array, shares: Array, p: Array) -> Efforts:
        """At a singular pose λ may have a pole while the inputs are smooth. There they come from either side."""
        found = self._solved(moving, u, shares, p)
        if not len(wrong := np.flatnonzero(~found.fits)):
            return found
        (t, x, v_dot), equations = moving.rows(wrong), self.equations
        nq, units = equations.q.numel(), equations.v_units
        speeds = abs(x[:, nq : nq + len(units)] / units).max(axis=1, keepdims=True)
        time = 1e-3 / np.maximum(np.maximum(speeds, abs(v_dot / units).max(axis=1, keepdims=True) ** 0.5), 1e-100)
        sides = [
            self._solved(Moving(t + h[:, 0], self._carry.over(len(t), x, v_dot, h)[0], v_dot), u[wrong], shares, p)
            for h in (time, -time)
        ]
        (after, before), largest = sides, abs(found.u[found.fits]).max(axis=0, initial=0)
        smooth = abs(after.u - before.u) <= 0.05 * np.maximum(abs(after.u + before.u), largest)
        taken = after.fits & before.fits & smooth.all(axis=1)
        for kept, first, second in zip(found, after, before, strict=True):
            kept[wrong[taken]] = (first[taken] + second[taken]) / 2
        return found

    def _solved(self, moving: Moving, u: Array, shares: Array, p: Array) -> Efforts:
        chosen, lam = np.arange(len(u)), np.zeros((len(u), len(self.equations.rows)))
        found: list[Array] = []
        for count, softness in enumerate(_SOFTNESS):
            settings = np.array([softness, count >= _WEIGHTED])
            parts = self._pass(len(u), moving.t[:, None], moving.x, moving.v_dot, u, lam, p, shares, settings)
            for kept, new in zip(found, parts, strict=False):
                kept[chosen] = new
            found = found or parts
            if not (rough := np.flatnonzero(parts[-1][:, 0] > _SETTLED)).size:
                break
            chosen, moving, u, lam = chosen[rough], moving.rows(rough), parts[0][rough], parts[1][rough]
        return Efforts(*found[:4])

    @cached_property
    def _pass(self) -> Batched:
        """One Newton step in u and λ."""
        equations = self.equations
        rows, live, model = equations.rows, equations.rows.live, equations.model
        u, lam, units, scales = equations.u, equations.lam, column(equations.v_units), column(rows.scales[live])
        shares, softness, alike = ca.SX.sym("shares", u.numel()), ca.SX.sym("softness"), ca.SX.sym("alike")
        G = ca.diag(1 / scales) @ rows.jacobian[live, :] @ ca.diag(units)
        solve = softened(G, softness)
        free = units * ca.substitute(equations.balance, lam, ca.SX.zeros(lam.numel(), 1))
        borne = G.T @ (scales * lam[live, 0])
        new_u = u
        if u.numel():
            B = ca.jacobian(free, u)
            norms = ca.sqrt(ca.sum1(ca.densify(B) ** 2).T) + 1e-100
            columns = ca.if_else(alike, (shares > 0) / norms, shares / (ca.mmax(shares * norms) + 1e-100))
            B = B @ ca.diag(columns)
            C = B - G.T @ solve(G @ B) if live else B
            new_u = u - columns * _least(C, free + borne, 1e-2 * softness)
        (needed,) = ca.substitute([free], [u], [ca.densify(new_u)])
        change, new_lam = solve(G @ (needed + borne)), ca.SX.zeros(lam.numel(), 1)
        new_lam[live, 0] = lam[live, 0] - change / scales
        # Efforts may cancel, so the weight is a floor under the scale of their rounding.
        weight = 1e-3 * model.mass * model.size * ca.norm_2(model.gravity)
        nq, nv = equations.q.numel(), equations.v.numel()
        whirl = 1e-3 * model.mass * model.size**2 * ca.norm_inf(column(0, equations.x[nq : nq + nv, 0] / units)) ** 2
        largest = ca.norm_inf(column(free, needed, weight, whirl, 1e-100))
        unborne = (needed + borne - G.T @ change) / (self._leeway * largest)
        (power,) = ca.substitute([equations.power], [u, lam], [ca.densify(new_u), new_lam])
        inputs = [equations.t, equations.x, equations.v_dot, u, lam, equations.p, shares, column(softness, alike)]
        return Batched(inputs, [new_u, new_lam, unborne, power, ca.norm_inf(column(0, unborne))], self._compile)

    @cached_property
    def _carry(self) -> Numeric:
        """x a short time h later, at a steady v̇."""
        equations, h = self.equations, ca.SX.sym("h")
        q, v, v_dot, q_dot = equations.q, equations.v, equations.v_dot, equations.kinematics.q_dot
        bend = ca.jtimes(q_dot, column(q, v), column(q_dot, v_dot))
        return Numeric.of([equations.x, v_dot, h], [column(q + h * (q_dot + h / 2 * bend), v + h * v_dot, equations.s)])

    @cached_property
    def _evolve(self) -> ca.Function:
        """The forces' own states after a step of implicit Euler or, if the step is zero, at their start."""
        equations, reactions, h = self.equations, Reactions(self.equations), ca.SX.sym("h")
        s, last = equations.s, ca.SX.sym("last", equations.s.numel())
        rate, start = reactions.own_rates(), reactions.own_starts()
        residual = ca.if_else(h > 0, s - last - h * rate, s - start)
        slope = ca.jacobian(residual, s) + ca.SX(ca.Sparsity.diag(s.numel()), 0)
        newton, found = ca.densify(s - ca.qr_solve(residual, *ca.qr_sparse(slope, True), False)), last
        for _ in range(_NEWTON):
            (found,) = ca.substitute([newton], [s], [found])
        row = column(h, equations.t, equations.q, equations.v, equations.v_dot, equations.u, equations.lam)
        return ca.Function("evolve", [last, row, equations.p], [found])


def _least(C: ca.SX, b: ca.SX, softness: ca.SX) -> ca.SX:
    """The least z with C z nearest to b. The last factor of CᵀC takes out the rounding that the solves amplify."""
    H = C.T @ C
    factors, right = ca.ldl(H + softness * ca.SX.eye(H.size1()), True), ca.densify(C.T @ b)
    z = ca.SX.zeros(H.size1(), 1)
    for _ in range(3):
        z = z + H @ ca.ldl_solve(ca.ldl_solve(ca.densify(right - H @ z), *factors), *factors)
    return z
