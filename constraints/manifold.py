"""The poses that satisfy the constraints, and ways to move among them without changing branch."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from topology import Array, JointSpace, Numeric, listing

from .linear import RANK_TOLERANCE, Nearest, Sparse, independent_rows
from .rows import Rows

type Mask = NDArray[np.bool_]
type Pursuit = Callable[[Local], tuple[Array, Array]]  # how far some quantities must change, and their gradients

_STRIDE = 0.3  # radians, or sizes: short enough for the linearised constraints to hold roughly
_STRAIGHT = 1e-4  # the error of a stride's prediction, below which the next may be longer
_MOST_STRIDES = 5000
_MANY_TURNS = 4
_ROUGHEST = 1e-4  # the gap that geometry of six digits can leave
_TRIES = 16  # to leave a singular pose, where few of the directions that seem open lead anywhere


class Local(NamedTuple):
    """The constraints at a pose Q, with rows and rates made dimensionless."""

    Q: Array
    g: Array
    G: Sparse
    g_t: Array

    @property
    def gap(self) -> float:
        """The worst violation; infinite where the equations have no value."""
        worst = float(abs(self.g).max(initial=0))
        return worst if np.isfinite(worst + abs(self.G.values).max(initial=0)) else np.inf


class Closure:
    """g, G and gₜ in joint space, where every joint has its coordinates."""

    def __init__(self, space: JointSpace, rows: Rows | None = None) -> None:
        """`rows` are used if they belong to the space's own tree."""
        self.space, self._rows = space, rows

    @cached_property
    def rows(self) -> Rows:
        """Built on demand, since a tree in minimal coordinates runs without them."""
        given, kinematics = self._rows, self.space.kinematics
        return given if given is not None and given.kinematics is kinematics else Rows(kinematics)

    @cached_property
    def expressions(self) -> list[ca.SX]:
        """g, ġ and gₜ in terms of Q and V."""
        return self.space.express(self.rows.g, self.rows.g_dot, self.rows.g_t)

    @cached_property
    def evaluate(self) -> Numeric:
        """g, the nonzeros of G, and gₜ from Q, p and t."""
        (g, _, g_t), model = self.expressions, self.space.model
        return Numeric(ca.Function("constraints", [self.space.Q, model.p, model.t], [g, self._jacobian, g_t]))

    @cached_property
    def pattern(self) -> list[NDArray[np.intp]]:
        """The rows and the columns of the nonzeros of G."""
        return [np.array(indices, np.intp) for indices in self._jacobian.sparsity().get_triplet()]

    @cached_property
    def _jacobian(self) -> ca.SX:
        return ca.jacobian(self.expressions[1], self.space.V)

    @cached_property
    def tolerance(self) -> float:
        """The gap at which a loop counts as closed.

        It is wider where rounding in the drawing has spoilt a redundancy, since such a loop opens a little as it moves.
        """
        strict = Manifold(self, self.space.model.defaults, 0.0, RANK_TOLERANCE)
        if not (local := strict.close(strict.at(self.space.chart.drawn))).gap < _ROUGHEST:
            return RANK_TOLERANCE
        G = local.G.masked(self.rows.holonomic)
        motion = Nearest(G, softness=1e-9)(np.random.default_rng(0).standard_normal(G.shape[1]), passes=6)
        opening = abs(G.times(motion)).max(initial=0) / max(abs(motion).max(initial=0), 1e-3)
        return float(np.clip(1000 * max(opening, local.gap), RANK_TOLERANCE, _ROUGHEST))

    @cached_property
    def inboard(self) -> dict[str, tuple[str, str]]:
        """The joint that carries each body in the tree, and the body at that joint's other end."""
        branches = (branch for branch in self.space.kinematics.tree.branches if isinstance(branch.outboard, str))
        return {str(branch.outboard): (str(branch.joint), str(branch.inboard)) for branch in branches}


class Manifold:
    """The constraints at fixed parameters and time."""

    def __init__(self, closure: Closure, p: Array, t: float, tolerance: float | None = None) -> None:
        self._tolerance = tolerance
        self.closure, self.rows, self.chart, self.p, self.t = closure, closure.rows, closure.space.chart, p, t
        model = closure.space.model
        self.size = model.size if p is model.defaults else model.size_at(p)
        self.units = self.chart.scales(self.size)[1]
        self.rounding = 1e-15 * model.reach / model.size
        rows, columns = closure.pattern
        self._factors = self.units[columns] / self.rows.scales[rows]
        self._idle: Mask | None = None  # rows that are switched off

    @property
    def tolerance(self) -> float:
        """The gap at which a loop counts as closed. Rows that are weaker than this restrict nothing."""
        return self._tolerance or self.closure.tolerance

    @property
    def exact(self) -> bool:
        """Whether the loops can be closed to rounding."""
        return self.tolerance <= RANK_TOLERANCE

    @property
    def floor(self) -> float:
        """The gap that closing may leave."""
        return 100 * self.rounding if self.exact else self.tolerance

    def at(self, Q: Array) -> Local:
        """Evaluates the constraints."""
        g, values, g_t = self.closure.evaluate(Q, self.p, self.t)
        rows, columns = self.closure.pattern
        G = Sparse(rows, columns, values * self._factors, (len(g), len(self.units)))
        if self._idle is not None:
            g, G = g * ~self._idle, G.masked(~self._idle)
        return Local(Q, g / self.rows.scales, G, g_t / self.rows.scales)

    def moved(self, Q: Array, change: Array) -> Local:
        """After a dimensionless change."""
        return self.at(self.chart.moved(Q, change * self.units))

    def difference(self, target: Array, Q: Array) -> Array:
        """The dimensionless change from Q to `target`."""
        return self.chart.difference(target, Q) / self.units

    def moving(self, change: Array) -> str:
        """The joints that a dimensionless change moves most, for a message."""
        sizes = {name: abs(change[own]).max(initial=0) for name, own in self.closure.space.rates.items()}
        return listing(name for name, size in sizes.items() if size >= 0.1 * abs(change).max())

    def nearest(self, G: Sparse, W: Sparse | None = None) -> Nearest:
        """A solver to which rows weaker than the tolerance mean nothing."""
        return Nearest(G, W, 100 * self.tolerance**2)

    def tangents(self, local: Local, free: Mask | None = None) -> Nearest:
        """Projects changes of the free coordinates onto those that keep the loops closed."""
        return self.nearest(local.G.masked(self.rows.holonomic, free))

    def close(self, local: Local, free: Mask | None = None, tries: int = 100) -> Local:
        """Levenberg-Marquardt on g = 0 by least changes of the free coordinates. Returns the best pose found."""
        damping = 1e-2
        for _ in range(tries):
            if not self.rounding < (gap := local.gap) < np.inf:
                break
            softness = max(damping * gap**2, self.tolerance**2)
            change = Nearest(local.G.masked(self.rows.holonomic, free), softness=softness)(b=-local.g, passes=1)
            length = float(abs(change).max())
            trial = self.moved(local.Q, change * min(1.0, 2 * _STRIDE / max(length, 1e-300)))
            ratio = np.linalg.norm(trial.g) / np.linalg.norm(local.g) if trial.gap < np.inf else np.inf
            if ratio > 0.9 and gap < self.tolerance:  # chasing what is left would only move the mechanism
                break
            if ratio < 1:
                local, damping = trial, max(damping / 4, 1e-4)
            else:
                damping *= 10
            if length < 1e-10 * gap:
                break
        return local

    def close_anyhow(self, Q: Array, free: Mask | None = None) -> Local:
        """Like `close`, but nudges the pose if it is stuck: parts drawn in a row or upside down have no slope."""
        best = self.close(self.at(Q), free)
        for spread in (0.01, 0.1, 0.5, 1.0, 2.0, 3.0):
            if best.gap < self.tolerance:
                break
            nudge = np.random.default_rng(int(100 * spread)).uniform(-spread, spread, len(self.units))
            trial = self.close(self.moved(Q, nudge if free is None else nudge * free), free)
            best = trial if trial.gap < 0.99 * best.gap else best
        return best

    def driven(self, Q: Array) -> Array:
        """Q moved continuously, loops closed, to where the drivers are at this time, or as near as it gets."""
        if not (timed := self.rows.timed & self.rows.holonomic).any():
            return Q
        released = copy(self)
        released._idle = timed
        if (closed := released.close(released.at(Q))).gap >= self.tolerance:
            return Q

        def pursuit(local: Local) -> tuple[Array, Array]:
            _, g, G, _ = self.at(local.Q)
            return -g[timed], G.dense()[timed].T

        return released.pursue(closed, pursuit).Q

    def walk(self, local: Local, target: Array, held: Mask) -> Local:
        """Moves continuously, loops closed, until the held coordinates are at `target` or can come no closer."""
        picks = np.zeros((len(held), np.count_nonzero(held)))
        picks[held] = np.eye(picks.shape[1])
        return self.pursue(local, lambda at: (self.difference(target, at.Q)[held], picks))

    def pursue(self, local: Local, pursuit: Pursuit) -> Local:
        """Moves continuously, loops closed, until the miss is zero or least."""
        reached = self._descend(self._wound(local, pursuit), pursuit)
        if abs(pursuit(reached)[0]).max(initial=0) > 1e-9 and abs(self.difference(reached.Q, local.Q)).max() < 1e-3:
            for nearby in self.neighbours(local, 0.02, _TRIES):  # a dead centre, or a singular pose
                found = self._descend(nearby, pursuit)
                reached = min(reached, found, key=lambda at: float(np.linalg.norm(pursuit(at)[0])))
                if abs(self.difference(found.Q, local.Q)).max() > 1e-2:
                    break
        return reached

    def _wound(self, local: Local, pursuit: Pursuit) -> Local:
        """Skips whole turns of a crank that has many to make, if one turn brings the linkage back to its pose."""
        miss, slopes = pursuit(local)
        steepest = abs(slopes).max(axis=0, initial=0)
        for index in np.flatnonzero((abs(miss) > _MANY_TURNS * math.tau * steepest) & (steepest > RANK_TOLERANCE)):
            crank = np.arange(len(self.units)) == abs(slopes[:, index]).argmax()
            if not crank[self.chart.plain_v].any() or self.chart.slides[crank].any():
                continue
            turned = self.walk(local, self.chart.moved(local.Q, math.tau * crank), crank)
            lap, gain = self.difference(turned.Q, local.Q), miss[index] - pursuit(turned)[0][index]
            whole = math.tau * np.round(lap / math.tau) * ~self.chart.slides
            if not whole.any() or abs(lap - whole).max() > 1e-3 or abs(gain) < steepest[index]:
                continue
            if (wound := self.moved(local.Q, int(miss[index] / gain) * whole)).gap < self.tolerance:
                local, miss = wound, pursuit(wound)[0]
        return local

    def _descend(self, local: Local, pursuit: Pursuit) -> Local:
        stride, (miss, slopes), effort = _STRIDE, pursuit(local), 0.0
        response = self.tangents(local)(slopes)
        while abs(miss).max(initial=0) >= 1e-9 and stride >= 1e-7 and effort < _MOST_STRIDES:
            effort += 0.05 if stride >= _STRIDE else 1.0  # a long way is no crawl
            gains = slopes.T @ response  # damped while the miss is large, so as to slide along a limit in the way
            damping = 1e-14 + gains.diagonal().max() * (1e-10 + 1e-2 * min(float(miss @ miss), 1.0))
            change = response @ np.linalg.solve(gains + damping * np.eye(len(miss)), miss)
            if (length := float(abs(change).max())) < 1e-12:
                break
            change *= min(1.0, stride / length)
            trial = self.close(predicted := self.moved(local.Q, change), tries=12)
            trial_miss, trial_slopes = pursuit(trial)
            # Gears and screws go straight, so their strides may grow.
            straight = max(predicted.gap, abs(miss - change @ slopes - trial_miss).max()) < _STRAIGHT
            closer = trial.gap < self.tolerance and np.linalg.norm(trial_miss) < np.linalg.norm(miss)
            if closer and (straight or abs(change).max() < 1.01 * _STRIDE):
                projected = self.tangents(trial)(np.column_stack([trial_slopes, change]))
                if np.linalg.norm(projected[:, -1]) > 0.98 * np.linalg.norm(change):  # else it may be another branch
                    local, miss, slopes, response = trial, trial_miss, trial_slopes, projected[:, :-1]
                    stride = 1.5 * min(stride, max(length, _STRIDE)) if straight else min(1.5 * stride, _STRIDE)
                    continue
            stride = 0.45 * min(stride, length)
        return local

    def settle(self, local: Local, target: Array, free: Mask) -> Local:
        """Uses what freedom is left to come as near to `target` as the constraints allow."""
        miss, gain = self.difference(target, local.Q) * free, 1.0
        for _ in range(60):
            change = gain * self.tangents(local, free)(miss)
            if (length := float(abs(change).max(initial=0))) < 1e-9:
                break
            trial = self.close(self.moved(local.Q, change * min(1.0, _STRIDE / length)), free, tries=12)
            trial_miss = self.difference(target, trial.Q) * free
            if trial.gap <= max(10 * local.gap, self.floor) and trial_miss @ trial_miss < miss @ miss:
                local, miss = trial, trial_miss
            elif (gain := gain / 4) < 1e-3:
                break
        return local

    def ordinary(self, local: Local) -> tuple[Local, list[int]]:
        """This pose or, if it is singular, an ordinary one near it; and the rows that are independent there."""
        found = local, self._independent(local)
        if len(found[1]) < len(np.unique(local.G.rows)):
            for nearby in self.neighbours(local, 0.05, _TRIES):
                if nearby.gap < 1e4 * self.rounding:
                    return max(found, (nearby, self._independent(nearby)), key=lambda pair: len(pair[1]))
        return found

    def _independent(self, local: Local) -> list[int]:
        return independent_rows(local.G.dense(), 10 * self.tolerance)

    def generic_rank(self, local: Local) -> int:
        """The rank at ordinary poses near this one, which may itself be singular."""
        return len(self.ordinary(local)[1])

    def neighbours(self, local: Local, distance: float, count: int) -> Iterator[Local]:
        """Up to `count` closed poses at about that distance, in opposite pairs, and the same ones every time."""
        project, random = self.tangents(local), np.random.default_rng(0)
        change = np.zeros(len(self.units))
        for index in range(count):
            change = -change if index % 2 else project(random.standard_normal(len(change)))
            if (length := float(abs(change).max(initial=0))) < 1e-3:
                return
            free = np.arange(len(change)) != abs(change).argmax()  # or else a singular pose would draw it back
            if (nearby := self.close(self.moved(local.Q, change * distance / length), free)).gap < self.tolerance:
                yield nearby
