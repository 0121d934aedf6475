"""Where the tree puts each body, and how fast, in linear time.

Each move of each tree joint leads to a link. Welded bodies share one, and link 0 is the ground. A link's vectors are
in its own axes, and its pose is in the base frame: a frame on the ground that lines up with the first hinge, so that a
flat mechanism has exact zeros in its equations however it is tilted.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np

from .chart import Chart
from .model import Model
from .moves import Move, Step, Turn
from .parts import GROUND
from .spatial import IDENTITY, ZERO, Pose, column, snap, symmetric
from .tree import Branch, Node, Phantom, Tree


@dataclass(frozen=True)
class Link:
    """A frame of the tree, with its coordinates `q` and velocities `v`."""

    parent: int
    branch: Branch | None = None
    move: Move | None = None
    q: ca.SX = field(default_factory=column)
    v: ca.SX = field(default_factory=column)
    step: Step = field(default_factory=lambda: Step(ZERO, [], IDENTITY, ca.SX(6, 0), column(), column()))
    pose: Pose = field(default_factory=Pose)
    carried: ca.SX = ZERO  # the parent's angular velocity
    omega: ca.SX = ZERO
    velocity: ca.SX = ZERO  # of the origin

    @cached_property
    def transforms(self) -> list[ca.SX]:
        """6x6 factors that, applied in turn, carry a twist from the parent's frame to this one."""
        shift = ca.blockcat(IDENTITY, ca.SX(3, 3), -ca.skew(self.step.shift), IDENTITY)
        factors = [] if self.step.shift.is_zero() else [shift]
        return [ca.sparsify(X) for X in factors + [ca.diagcat(R.T, R.T) for R in self.step.rotations]]

    def outward(self, twist: ca.SX) -> ca.SX:
        """A twist of the parent, about this origin and in these axes."""
        for X in self.transforms:
            twist = X @ twist
        return twist

    def inward(self, wrench: ca.SX) -> ca.SX:
        """Wrenches on this link, about the parent's origin and in its axes."""
        for X in reversed(self.transforms):
            wrench = X.T @ wrench
        return wrench


class Bias(NamedTuple):
    """A link's acceleration while v̇ = 0, with the ground rising against gravity."""

    alpha: ca.SX
    origin: ca.SX
    gradient: ca.SX  # a point r from the origin has the acceleration origin + gradient r


class Seat(NamedTuple):
    """How a body sits on its link: the drawn point `anchor` lies at `offset`, and `R` turns drawn axes."""

    link: int
    R: ca.SX
    anchor: ca.SX
    offset: ca.SX


class Kinematics:
    """The links of a tree, in terms of its coordinates `q` and velocities `v`, with q̇ = `q_dot`.

    `near` holds rough values of the cut joints' coordinates, which settle only their whole turns and signs.
    """

    def __init__(self, model: Model, tree: Tree) -> None:
        self.model, self.tree = model, tree
        first = tree.branches[0]
        hinges = (b for b in tree.branches if any(isinstance(move, Turn) for move in b.moves))
        self.base = Pose(next(hinges, first).frames[0].R, first.frames[0].p)
        self.links = [Link(parent=-1)]
        self.seats: dict[Node, Seat] = {GROUND: Seat(0, self.base.R.T, self.base.p, ZERO)}
        self.joint_links: dict[str, list[int]] = {}  # in the joint's own order
        self._onward: dict[Node, list[Branch]] = defaultdict(list)
        for branch in tree.branches:
            self._onward[branch.inboard].append(branch)
        for branch in tree.branches:
            self._extend(branch)
        self.q = column(*(link.q for link in self.links))
        self.v = column(*(link.v for link in self.links))
        self.q_dot = column(*(link.step.q_dot for link in self.links))
        self.nears = {name: ca.SX.sym("near", sum(move.nq for move in model.moves[name])) for name in tree.cuts}
        self.near = column(*self.nears.values())
        self.chart = Chart([link.move for link in self.links if link.move])

    def _extend(self, branch: Branch) -> None:
        inboard, outboard = branch.frames
        index, added = self.seats[branch.inboard].link, []
        R, r = self.seats[branch.inboard].R @ inboard.R, self.locate(branch.inboard, inboard.p)
        moves = branch.moves[:: branch.sign]
        for count, move in enumerate(moves, 1):
            q, v = ca.SX.sym("q", move.nq), ca.SX.sym("v", len(move.slides))
            toward = self._toward(branch) if count == len(moves) and isinstance(move, Turn) else None
            step = move.step(R, q, v, branch.sign, toward)
            step = step._replace(shift=r + step.shift, rotations=[R for R in step.rotations if not _is_identity(R)])
            self.links.append(_link(self.links[index], index, branch, move, q, v, step))
            index, R, r = len(self.links) - 1, step.axes.T, ZERO
            added.append(index)
        self.seats[branch.outboard] = Seat(index, R @ outboard.R.T, outboard.p, r)
        if branch.joint is not None:
            self.joint_links[branch.joint] = added[:: branch.sign]

    def _toward(self, branch: Branch) -> ca.SX | None:
        """Where a hinged link's x axis makes most zeros: square to the next hinge, or else towards it."""
        if isinstance(branch.outboard, Phantom):
            return None
        frame, onward = branch.frames[1], self._onward[branch.outboard]
        target = onward[0].frames[0] if onward else Pose(frame.R, self.model.bodies[branch.outboard].center)
        x, y, _ = self.model.value(frame.R.T @ target.R[:, 2])
        if np.hypot(x, y) > 1e-6:
            return column(-y, x, 0)
        return column(self.model.value(frame.R.T @ (target.p - frame.p)))

    def locate(self, body: Node, at: ca.SX) -> ca.SX:
        """A drawn point of a body, in its link's frame."""
        seat = self.seats[body]
        return snap(seat.R @ (at - seat.anchor) + seat.offset, self.model.reach)

    @cached_property
    def biases(self) -> list[Bias]:
        """Per link."""
        rising = -snap(self.base.R.T @ self.model.gravity, float(abs(self.model.value(self.model.gravity)).max()))
        biases = [Bias(ZERO, rising, ca.SX.zeros(3, 3))]
        for link in self.links[1:]:
            parent, step = biases[link.parent], link.step
            alpha, origin = ca.horzsplit(
                _into(step, ca.horzcat(parent.alpha, parent.origin + parent.gradient @ step.shift))
            )
            (turn, slide), (turn_rate, slide_rate) = _halves(step.subspace @ link.v), _halves(step.subspace_rate)
            alpha = alpha + ca.cross(link.carried, turn) + turn_rate
            if not slide.is_zero():
                origin = origin + ca.cross(2 * link.carried + turn, slide) + slide_rate
            spin = ca.skew(link.omega)
            biases.append(Bias(alpha, origin, symmetric(spin @ spin) + ca.skew(alpha)))
        return biases

    @cached_property
    def inertias(self) -> dict[str, ca.SX]:
        """Each body's 6x6 inertia about its link's origin."""
        inertias = {}
        for name, (mass, center, inertia) in self.model.bodies.items():
            R, arm = self.seats[name].R, ca.skew(self.locate(name, center))
            turned = snap(R @ inertia @ R.T, float(abs(self.model.value(inertia)).max()))
            moment = mass * arm
            inertias[name] = symmetric(ca.densify(ca.blockcat(turned - moment @ arm, moment, -moment, mass * IDENTITY)))
        return inertias

    @cached_property
    def kinetic_energy(self) -> ca.SX:
        """Of the bodies [J]."""
        twice = ca.SX(0)
        for name, inertia in self.inertias.items():
            link = self.links[self.seats[name].link]
            twist = ca.vertcat(link.omega, link.velocity)
            twice = twice + ca.dot(twist, inertia @ twist)
        return twice / 2

    def carriers(self, links: set[int], *, relative: bool) -> set[int]:
        """The links whose velocities move these links: on the ground or, if `relative`, on one another."""
        tips, found = set(links) if relative else links | {0}, set()
        while len(tips) > 1:
            tips.remove(last := max(tips))
            found.add(last)
            tips.add(self.links[last].parent)
        return found


def _halves(six: ca.SX) -> list[ca.SX]:
    return ca.vertsplit(six, 3)


def _is_identity(R: ca.SX) -> bool:
    return R.is_constant() and (R - IDENTITY).is_zero()


def _into(step: Step, vectors: ca.SX) -> ca.SX:
    for R in step.rotations:
        vectors = R.T @ vectors
    return vectors


def _link(parent: Link, index: int, branch: Branch, move: Move, q: ca.SX, v: ca.SX, step: Step) -> Link:
    R = parent.pose.R
    for factor in step.rotations:
        R = R @ factor
    pose = Pose(R, parent.pose.p + parent.pose.R @ step.shift)
    inherited = ca.horzcat(parent.omega, parent.velocity + ca.cross(parent.omega, step.shift))
    carried, velocity = ca.horzsplit(_into(step, inherited))
    turn, slide = _halves(step.subspace @ v)
    return Link(index, branch, move, q, v, step, pose, carried, carried + turn, velocity + slide)
