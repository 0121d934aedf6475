"""Whole states from some joints' coordinates over time, as another simulator or an optimiser gives them.

The given values are used as they are, so that their drift shows. Only what is missing is solved for.
"""

from collections.abc import Mapping
from typing import Any

import casadi as ca
import numpy as np

from topology import Array, ModelError, Motion, Numeric, column, listing

from ..equations import Equations
from ..named import Named
from .jets import splined

_STRIDE = 0.05  # radians, or sizes: the longest step over which the missing coordinates are followed
_MOST_STRIDES = 200  # between two samples
_ITERATIONS = 4
_BLOCK = 256


class Tracker:
    """Works in the named coordinates of a tree that holds all the `given` joints."""

    def __init__(self, equations: Equations, given: list[str]) -> None:
        self.equations, self.named = equations, Named(equations.kinematics)
        named, rows = self.named, equations.rows
        self.places = {entry.joint: entry for entry in named.entries}
        self._missing = [entry for entry in named.entries if entry.joint not in given]
        self._open_q, self._open_v = ([k for entry in self._missing for k in getattr(entry, key)] for key in "qv")
        self._symbols = [equations.t, named.q, named.v, equations.p]
        self._q_units, self._units = named.chart.scales(equations.model.size)
        weights = ca.diag(ca.DM(1 / rows.scales)) if len(rows) else ca.SX(0, 0)
        self._g, self._g_dot, G = named.express(weights @ rows.g, weights @ rows.g_dot, rows.jacobian @ named.turn.T)
        self._spread = ca.sparsify(ca.DM(np.diag(self._units)[:, self._open_v]))  # dimensionless changes, as a v
        self._G = weights @ G @ self._spread
        self._G_holonomic = self._G[np.flatnonzero(rows.holonomic).tolist(), :]

    def _correction(self, G: ca.SX, residual: ca.SX) -> ca.SX:
        """The change in v that least squares asks for. It is damped, so it leaves alone what a singular pose frees."""
        normal = G.T @ G + 1e-12 * ca.SX.eye(G.size2())
        return -self._spread @ ca.ldl_solve(ca.densify(G.T @ residual), *ca.ldl(normal, True))

    def follow(self, t: Array, q: Array, near: Array, p: Array) -> tuple[Array, Array]:
        """q with the missing columns filled, and the cut joints' coordinates: both continuously from the first row."""
        if not self._missing and not len(near):
            return q, np.empty((len(t), 0))
        strides = (
            np.ceil(abs(np.diff(q, axis=0) / self._q_units).max(axis=1) / _STRIDE).clip(1, _MOST_STRIDES).astype(int)
        )
        samples = np.concatenate([[0], strides.cumsum()])
        path = np.column_stack([t, q])
        before = np.repeat(np.arange(len(strides)), strides)
        shares = (np.arange(samples[-1]) - samples[before]) / strides[before]
        path = np.vstack([path[before] + shares[:, None] * np.diff(path, axis=0)[before], path[-1:]])
        steps = np.diff(path[:, 0], prepend=path[0, 0])
        ratios = np.divide(steps[1:], steps[:-1], out=np.zeros(len(steps) - 1), where=steps[:-1] > 0).clip(0, 3)
        path = np.column_stack([np.concatenate([[0.0], ratios]), path])
        path = np.pad(path, [(0, -len(path) % _BLOCK), (0, 0)], mode="edge")
        carried = np.concatenate([q[0, self._open_q], q[0, self._open_q], near])
        run, found = Numeric(self._step().mapaccum(_BLOCK)), []
        for block in path.reshape(-1, _BLOCK, path.shape[1]):
            found.append(run(carried, block, np.tile(p, _BLOCK))[0].reshape(_BLOCK, -1))
            carried = found[-1][-1]
        solved, q, count = np.vstack(found)[samples], q.copy(), len(self._open_q)
        q[:, self._open_q] = solved[:, :count]
        return q, solved[:, 2 * count :]

    def _step(self) -> ca.Function:
        """From the last two poses to the next. Extrapolating first carries a linkage through a singular pose."""
        equations, named, model = self.equations, self.named, self.equations.model
        last, before = (ca.SX.sym("q", len(self._open_q)) for _ in range(2))
        ratio, given = ca.SX.sym("ratio"), ca.SX.sym("given", named.q.numel())
        q = ca.SX(given)
        if self._missing:
            q[self._open_q] = last + ratio * (last - before)
            change = self._correction(self._G_holonomic, self._g[np.flatnonzero(equations.rows.holonomic).tolist(), 0])
            change = change / ca.fmax(1, ca.norm_inf(change / ca.DM(self._units)) / (6 * _STRIDE))
            moved = named.q + ca.substitute(named.q_dot, named.v, ca.densify(change))
            for own in named.quaternions:
                moved[own] = moved[own] / ca.norm_2(moved[own])
            newton = ca.Function("newton", [equations.t, named.q, equations.p], [moved])
            for _ in range(_ITERATIONS):
                q = newton(equations.t, q, equations.p)
        near = ca.substitute(named.express(self._cut_coordinates())[0], named.q, q)
        carried = column(last, before, equations.kinematics.near)
        return ca.Function(
            "step", [carried, column(ratio, equations.t, given), model.p], [column(q[self._open_q, 0], last, near)]
        )

    def _cut_coordinates(self) -> ca.SX:
        kinematics = self.equations.kinematics
        motion = Motion(kinematics, relative=True)
        return motion.resolve(column(*map(motion.own_coordinates, kinematics.tree.cuts)))[0]

    def velocities(self, t: Array, q: Array, rates: Mapping[str, Array], p: Array) -> Array:
        """The given rates; for other given joints, their coordinates' slopes; for the rest, what fits the loops."""
        slopes = splined(t, q)[:, 1] if len(t) > 1 else np.zeros_like(q)
        v = self.from_slopes(q, slopes, p)
        for name, values in rates.items():
            v[:, self.places[name].v] = values
        if not self._missing:
            return v
        fitted = self.named.v + self._correction(self._G, self._g_dot)
        return Numeric.of(self._symbols, [fitted]).over(len(t), t[:, None], q, v, p)[0]

    def from_slopes(self, q: Array, slopes: Array, p: Array) -> Array:
        """v from q̇."""
        q_dot = ca.SX.sym("q_dot", q.shape[1])
        evaluate = Numeric.of([self.named.q, q_dot, self.equations.p], [self.named.velocities(q_dot)])
        return evaluate.over(len(q), q, slopes, p)[0]

    def between(self, t: Array, q: Array, v: Array, p: Array, times: Array) -> tuple[Array, Array]:
        """q and v at other times, on cubics that meet both at each sample."""
        from scipy.interpolate import CubicHermiteSpline

        slopes = Numeric.of(self._symbols, [self.named.q_dot]).over(len(t), t[:, None], q, v, p)[0]
        curve = CubicHermiteSpline(t, q, slopes)
        return curve(times), self.from_slopes(curve(times), curve(times, nu=1), p)

    def states(self, q: Array, v: Array, p: Array) -> Array:
        """x. The forces' own states are not known, and are NaN."""
        equations, named = self.equations, self.named
        tree = Numeric.of([named.q, named.v, equations.p], named.express(column(equations.q, equations.v)))
        return np.hstack([tree.over(len(q), q, v, p)[0], np.full((len(q), equations.s.numel()), np.nan)])

    def require_determined(self, t: Array, q: Array, p: Array) -> None:
        """Raises ModelError if missing joints could move some mass while the given ones stand still."""
        if not self._missing:
            return
        equations, named = self.equations, self.named
        M = self._spread.T @ ca.hessian(named.express(equations.kinetic_energy)[0], named.v)[0] @ self._spread
        chosen, count = np.unique(np.linspace(0, len(t) - 1, 5).astype(int)), len(self._open_v)
        Gs, Ms = Numeric.of(self._symbols, [self._G_holonomic.T @ self._G_holonomic, M]).over(
            len(chosen), t[chosen, None], q[chosen], np.zeros(named.v.numel()), p
        )
        values, vectors = np.linalg.eigh(np.nan_to_num(Gs).reshape(-1, count, count))
        best = int((values < 1e-12).sum(axis=1).argmin())
        free, M_best = vectors[best][:, values[best] < 1e-12], Ms[best].reshape(count, count)
        energies, motions = np.linalg.eigh(free.T @ M_best @ free)
        heavy = free @ motions[:, energies > 1e-9 * equations.model.mass * equations.model.size**2]
        if heavy.size:
            owners: list[Any] = [entry.joint for entry in self._missing for _ in entry.v]
            loose = [owners[k] for k in np.flatnonzero(abs(heavy).max(axis=1) > 1e-3)]
            raise ModelError(
                f"The coordinates given leave {listing(loose)} free to move. Give one or more of these as well."
            )
