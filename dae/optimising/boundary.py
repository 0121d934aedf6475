"""Conditions on a state that are independent of one another and of what the dynamics preserve anyway."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np

from constraints import RANK_TOLERANCE, null_space
from topology import Array, Ball, Numeric, column

from .export import Export

_STRIDE = 0.15  # radians, or sizes
_MOST_STRIDES = 3000


class Condition(NamedTuple):
    """A `residual` to hold at zero, in terms of the whole state, t and the known values.

    `design` lists the parameters that are unknowns and may help to meet it.
    """

    label: str
    residual: ca.SX
    design: Sequence[int] = ()


class Boundary:
    """The states that hold the invariants. `known` are p and any further symbols, with the given `values`."""

    def __init__(self, export: Export, known: ca.SX, values: Array) -> None:
        self.export, self.equations, self.known, self.values = export, export.equations, known, values
        self.scales, self._nq = export.whole_scales, export.equations.q.numel()
        self._symbols = [self.equations.x, known, self.equations.t]
        self._invariants = self._linearised(export.invariants)

    def _linearised(self, residual: ca.SX) -> Numeric:
        """The residual, and its Jacobian by the scaled state and parameters."""
        scales = ca.diag(ca.DM(np.concatenate([self.scales, self.export.scales.p])))
        return Numeric.of(
            self._symbols, [residual, ca.jacobian(residual, column(self.equations.x, self.equations.p)) @ scales]
        )

    def _at(self, linearised: Numeric, x: Array, t: float) -> tuple[Array, Array]:
        residual, jacobian = linearised(x, self.values, t)
        return residual, jacobian.reshape(len(residual), len(x) + len(self.export.p0))

    @cached_property
    def _parts(self) -> tuple[list[ca.SX], ca.SX, ca.SX]:
        """Quaternions, other places, and speeds that tell states apart, but take no notice of idle spins.

        Nothing can steer such a spin, so a condition on it would be dependent, or impossible.
        """
        equations, kinematics, size = self.equations, self.equations.kinematics, self.export.tuning.size
        idle, shown = set(), []
        for name, real in kinematics.inertias.items():
            stand_in = equations.model.value((equations.inertias[name] - real)[:3, :3])
            if (count := np.linalg.matrix_rank(stand_in, rtol=1e-6)) > 0:
                idle.add(index := kinematics.seats[name].link)
                shown += [kinematics.links[index].pose.R @ ca.DM(np.linalg.eigh(stand_in)[1][:, -1])] * int(count == 1)
        touched = {
            branch.outboard
            for branch in kinematics.tree.branches
            if {kinematics.seats[branch.inboard].link, kinematics.seats[branch.outboard].link} & idle
        }
        for name, body in equations.model.bodies.items():
            index = kinematics.seats[name].link
            R, p = kinematics.links[index].pose
            if name in touched or index in idle:
                shown += [(p + R @ kinematics.locate(name, body.center)) / size] * bool(
                    index not in idle or equations.model.masses[name]
                )
                shown += [R] * (index not in idle)
        links = [link for link in kinematics.links if link.branch and link.move and link.branch.outboard not in touched]
        units = [ca.DM(np.where(link.move.slides, size, 1.0)) for link in links if link.move]
        places = [link.q / unit for link, unit in zip(links, units, strict=True) if not isinstance(link.move, Ball)]
        speeds = [link.v / unit for link, unit in zip(links, units, strict=True)]
        if shown:
            speeds.append(ca.jtimes(column(*shown), equations.q, kinematics.q_dot))
        balls = [link.q for link in links if isinstance(link.move, Ball)]
        return balls, column(*places, *shown), column(*speeds) / self.export.tuning.pace

    @property
    def motion(self) -> ca.SX:
        """What is zero at rest."""
        return self._parts[2]

    def gap(self, other: ca.SX, *, own_states: bool = False) -> ca.SX:
        """The dimensionless difference of the state from another. A quaternion's sign does not count."""
        equations, (balls, places, speeds) = self.equations, self._parts
        own = equations.s / ca.DM(self.scales[len(self.scales) - equations.s.numel() :])
        plain = column(places, speeds, own if own_states else [])
        theirs, *their_balls = ca.substitute([plain, *balls], [equations.x], [other])
        return column(*map(turn_between, balls, their_balls, strict=True), plain - theirs)

    def value(self, expression: ca.SX, x: Array, t: float) -> Array:
        """Of an expression at a state."""
        return Numeric.of(self._symbols, [expression])(x, self.values, t)[0]

    def weights(
        self, conditions: Sequence[Condition], x: Array, t: float, fixed: Array | None = None
    ) -> list[tuple[Array, Array]]:
        """For each condition near the state x: the size of each row, and the matrix that makes independent rows.

        `fixed` are further rows, by the scaled state, that hold anyway.
        """
        held, found = self._at(self._invariants, x, t)[1], []
        if fixed is not None:
            held = np.vstack([held, np.pad(fixed, [(0, 0), (0, len(self.export.p0))])])
        for _, residual, design in conditions:
            jacobian, columns = (
                self._at(self._linearised(residual), x, t)[1],
                [*range(len(x)), *(len(x) + k for k in design)],
            )
            sizes = _sizes(jacobian[:, columns])
            left, values, _ = np.linalg.svd(
                jacobian[:, columns] / sizes[:, None] @ null_space(held[:, columns], RANK_TOLERANCE)
            )
            weights = left[:, : np.count_nonzero(values > 10 * RANK_TOLERANCE)].T / sizes
            held = np.vstack([held, weights @ jacobian])
            found.append((sizes, weights))
        return found

    def independent(
        self, conditions: Sequence[Condition], x: Array, t: float, fixed: Array | None = None
    ) -> list[Condition]:
        """The same conditions near the state x, in dimensionless rows of which none follows from the others."""
        pairs = zip(conditions, self.weights(conditions, x, t, fixed), strict=True)
        return [one._replace(residual=combined(weights, one.residual)) for one, (_, weights) in pairs]

    def tangents(self, x: Array, t: float) -> Array:
        """Columns that span the changes of a state that keep the invariants."""
        return self.scales[:, None] * null_space(self._at(self._invariants, x, t)[1][:, : len(x)], RANK_TOLERANCE)

    def projected(self, x: Array, t: float) -> Array:
        """A state nearby that holds the invariants. A wrong velocity does not move the pose."""
        velocity_rows = slice(self.export.invariants.numel() - len(self.export.rows), None)
        for _ in range(30):
            residual, jacobian = self._at(self._invariants, x, t)
            if not 1e-12 < abs(residual).max(initial=0) < np.inf:
                break
            jacobian[velocity_rows, : self._nq] = 0
            change = np.linalg.lstsq(jacobian[:, : len(x)], -residual, rcond=1e-9)[0]
            x = x + self.scales * change / max(1.0, abs(change[: self._nq]).max() / (3 * _STRIDE))
        return x

    def walk(self, residual: ca.SX, x: Array, t: float) -> tuple[Array, bool]:
        """States in a row from x towards one where the residual is zero, and whether they arrive."""
        linearised, path, stride, random = self._linearised(residual), [x], _STRIDE, np.random.default_rng(0)
        sizes, nudges = _sizes(self._at(linearised, x, t)[1][:, : len(x)], floor=1e-2), 0
        for _ in range(_MOST_STRIDES):
            miss, jacobian = self._at(linearised, path[-1], t)
            if (distance := np.linalg.norm(miss / sizes)) < 1e-10:
                break
            tangents = self.tangents(path[-1], t) / self.scales[:, None]
            change = (
                tangents
                @ np.linalg.lstsq(jacobian[:, : len(x)] / sizes[:, None] @ tangents, -miss / sizes, rcond=1e-7)[0]
            )
            if nudge := (stride < 1e-4 * min(1.0, float(distance)) or abs(change).max() < 1e-6 * distance):
                if len(path) > 1 + nudges or (nudges := nudges + 1) > 3 or distance < RANK_TOLERANCE:
                    break
                change, stride = tangents @ random.standard_normal(tangents.shape[1]), _STRIDE  # off a dead centre
            change /= max(1.0, abs(change[: self._nq]).max() / stride, abs(change).max() / (1e3 * stride))
            trial = self.projected(path[-1] + self.scales * change, t)
            closed = abs(self._at(self._invariants, trial, t)[0]).max(initial=0) < RANK_TOLERANCE
            if closed and (nudge or np.linalg.norm(self._at(linearised, trial, t)[0] / sizes) < (1 - 1e-7) * distance):
                path.append(trial)
                stride = min(2 * stride, _STRIDE)
            else:
                stride /= 3
        return np.array(path), bool(np.linalg.norm(self._at(linearised, path[-1], t)[0] / sizes) < RANK_TOLERANCE)

    def carried(self, x: Array, start: float, end: float) -> Array:
        """Where prescribed motions take a state between two times."""
        timed = ca.depends_on(self.export.invariants, self.equations.t)
        return self.marched(x, np.linspace(start, end, 100))[-1] if timed and start != end else x

    def marched(self, x: Array, times: Array, changes: Array | None = None) -> Array:
        """States at the times, each the last one with a change made and then projected."""
        states = [self.projected(x, times[0])]
        for k, t in enumerate(times[1:]):
            states.append(self.projected(states[-1] if changes is None else states[-1] + changes[k], t))
        return np.array(states)


def turn_between(a: ca.SX, b: ca.SX) -> ca.SX:
    """From one quaternion b to another: the axis, times twice the sine of half the angle."""
    return 2 * (b[0] * a[1:] - a[0] * b[1:] - ca.cross(b[1:], a[1:]))


def combined(weights: Array, residual: ca.SX) -> ca.SX:
    """weights · residual, without the terms that are only rounding."""
    kept = np.where(abs(weights) > 1e-12 * abs(weights).max(axis=1, keepdims=True, initial=0), weights, 0.0)
    return column(ca.sparsify(ca.DM(kept)) @ residual) if len(kept) else column()


def _sizes(jacobian: Array, floor: float = 1e-8) -> Array:
    norms = np.linalg.norm(jacobian, axis=1)
    return np.maximum(norms, floor * norms.max() if norms.max(initial=0) > 1e-14 else 1.0)
