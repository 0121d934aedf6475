"""A first guess at a motion: states that satisfy the constraints, and the inputs that come closest to causing it."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from topology import Array, Numeric

from .boundary import Boundary


class Guess(NamedTuple):
    """Whole states and inputs at `shares` of the `duration`, from 0 to 1; and the parameters."""

    shares: Array
    x: Array
    u: Array
    duration: float
    p: Array

    def at(self, shares: Array) -> Guess:
        """By linear interpolation."""
        x, u = (_between(shares, self.shares, rows) for rows in (self.x, self.u))
        return self._replace(shares=shares, x=x, u=u)


def along(boundary: Boundary, first: Array, path: Array, t: Array, *, steady: bool = False) -> Guess:
    """A motion from the `first` state along a `path`: at a `steady` speed, or else setting off and arriving gently."""
    equations, export = boundary.equations, boundary.export
    nq, nv, shares = equations.q.numel(), equations.v.numel(), (t - t[0]) / (t[-1] - t[0])
    lengths = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1])[:, :nq] / boundary.scales[:nq], axis=1).cumsum()
    progress = shares if steady else shares**2 * (3 - 2 * shares)
    changes = np.diff(_between(progress * lengths[-1], lengths, path), axis=0)
    changes[:, nq:] = 0
    x, known = boundary.marched(first, t, changes), (export.u0, export.p0, t[:, None])
    x[-1] = path[-1]
    symbols = [equations.x, equations.u, equations.p, equations.t]
    (rates,) = Numeric.of(symbols, [ca.jacobian(equations.kinematics.q_dot, equations.v)]).over(len(t), x, *known)
    x[:, nq : nq + nv] = _fitted(rates.reshape(-1, nq, nv), np.gradient(x[:, :nq], t, axis=0))
    x = np.array([boundary.projected(state, time) for state, time in zip(x, t, strict=True)])

    units = boundary.scales[nq : nq + nv]
    v_dot = export.solution[:nv, 0] / ca.DM(units)
    effect = ca.jacobian(v_dot, equations.u) @ ca.diag(ca.DM(export.scales.u))
    idle, effects = map(np.nan_to_num, Numeric.of(symbols, [v_dot, effect]).over(len(t), x, *known))
    wanted = np.gradient(x[:, nq : nq + nv], t, axis=0) / units - idle
    if not steady:
        x[0] = first
    u = export.u0 + export.scales.u * _fitted(effects.reshape(len(t), *effect.shape), wanted)
    return Guess(shares, x, u, float(t[-1] - t[0]), export.p0)


def _fitted(matrices: Array, wanted: Array) -> Array:
    return (np.linalg.pinv(matrices, rcond=1e-6) @ wanted[:, :, None])[:, :, 0]


def _between(at: Array, grid: Array, rows: Array) -> Array:
    return np.array([np.interp(at, grid, values) for values in rows.T]).reshape(-1, len(at)).T
