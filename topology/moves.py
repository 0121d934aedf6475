"""The elementary motions that joints are made of.

`Path` covers any motion, by differentiating its pose. The others exist because their motion subspaces are constant,
which differentiation cannot see (it leaves cos² + sin² standing), and that makes the equations several times shorter.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, override

import casadi as ca

from .spatial import IDENTITY, ZERO, Pose, axial, column, quaternion_rate, rotation, rotation_z, snap

_NO_TWIST = ca.SX.zeros(6, 1)
_ABOUT_Z = column(0, 0, 1, 0, 0, 0)
_ABOUT_ALL = ca.vertcat(IDENTITY, ca.SX.zeros(3, 3))


class Step(NamedTuple):
    """A move as it leads from one link of the tree to the next."""

    shift: ca.SX  # of the origin, in the inboard link's axes
    rotations: list[ca.SX]  # their product is the link's orientation in the inboard link
    axes: ca.SX  # the link's orientation in the joint's frame, past the move
    subspace: ca.SX  # S: the relative twist is S v, in the link's axes
    q_dot: ca.SX
    rates: ca.SX  # the joint's own rates, which do not depend on the tree
    subspace_rate: ca.SX = _NO_TWIST  # Ṡ v


class Move:
    """A motion with `nq` coordinates and one rate for each entry of `slides`, which says if it is a length."""

    @property
    def slides(self) -> tuple[bool, ...]:
        """Per rate, whether it is in m/s."""
        raise NotImplementedError

    @property
    def nq(self) -> int:
        """The number of coordinates."""
        return len(self.slides)

    def pose(self, q: ca.SX) -> Pose:
        """The moved frame in the joint's frame."""
        raise NotImplementedError

    def subspace(self, q: ca.SX) -> ca.SX:
        """The twist per rate, in the joint frame's axes, about the moved origin."""
        raise NotImplementedError

    def coordinate_rates(self, q: ca.SX, rates: ca.SX) -> ca.SX:
        """q̇ from the joint's own rates."""
        return rates

    def velocities(self, q: ca.SX, rates: ca.SX, sign: int) -> ca.SX:
        """The tree's velocities from the joint's own rates."""
        return rates

    def step(self, R: ca.SX, q: ca.SX, v: ca.SX, sign: int, toward: ca.SX | None) -> Step:
        """The move after the orientation `R`; backwards if `sign` is −1. Its x axis may point `toward` a vector."""
        raise NotImplementedError


@dataclass(frozen=True)
class Turn(Move):
    """A turn about the third column of `axes`."""

    axes: ca.SX = IDENTITY

    @property
    @override
    def slides(self) -> tuple[bool, ...]:
        return (False,)

    @override
    def pose(self, q: ca.SX) -> Pose:
        return Pose(R=self.axes @ rotation_z(q) @ self.axes.T)

    @override
    def subspace(self, q: ca.SX) -> ca.SX:
        return ca.vertcat(self.axes[:, 2], ZERO)

    @override
    def step(self, R: ca.SX, q: ca.SX, v: ca.SX, sign: int, toward: ca.SX | None) -> Step:
        axes, phase = self.axes, 0.0
        if toward is not None and (local := axes.T @ toward).is_constant():
            x, y, _ = ca.DM(local).nonzeros()
            axes = axes @ rotation_z(ca.SX(math.atan2(y, x)))
        R = R @ axes
        if R.is_constant():  # fold the constant part of the turn into its angle, as Denavit and Hartenberg do
            xx, xy, xz, _, _, yz, _, _, zz = ca.DM(R).nonzeros()
            phase = math.atan2(xz, yz) if math.hypot(xz, yz) > 1e-9 else math.atan2(xy * zz, xx)
            R = R @ rotation_z(ca.SX(-phase))
        return Step(ZERO, [snap(R), rotation_z(sign * q + phase)], axes, sign * _ABOUT_Z, v, v)


@dataclass(frozen=True)
class Slide(Move):
    """Slides along the numbered axes."""

    along: tuple[int, ...]

    @property
    @override
    def slides(self) -> tuple[bool, ...]:
        return (True,) * len(self.along)

    @override
    def pose(self, q: ca.SX) -> Pose:
        return Pose(p=IDENTITY[:, list(self.along)] @ q)

    @override
    def subspace(self, q: ca.SX) -> ca.SX:
        return ca.vertcat(ca.SX.zeros(3, self.nq), IDENTITY[:, list(self.along)])

    @override
    def step(self, R: ca.SX, q: ca.SX, v: ca.SX, sign: int, toward: ca.SX | None) -> Step:
        directions = sign * snap(R[:, list(self.along)])  # the link keeps the inboard axes, which costs nothing
        return Step(directions @ q, [], R.T, ca.vertcat(ca.SX.zeros(3, self.nq), directions), v, v)


class Ball(Move):
    """Any rotation, as a quaternion. Its own rates are the angular velocity in the joint frame's axes."""

    @property
    @override
    def slides(self) -> tuple[bool, ...]:
        return (False,) * 3

    @property
    @override
    def nq(self) -> int:
        return 4

    @override
    def pose(self, q: ca.SX) -> Pose:
        return Pose(R=rotation(q))

    @override
    def subspace(self, q: ca.SX) -> ca.SX:
        return _ABOUT_ALL

    @override
    def coordinate_rates(self, q: ca.SX, rates: ca.SX) -> ca.SX:
        return quaternion_rate(q, rates, in_child_axes=False)

    @override
    def velocities(self, q: ca.SX, rates: ca.SX, sign: int) -> ca.SX:
        return rotation(q).T @ rates if sign > 0 else -rates

    @override
    def step(self, R: ca.SX, q: ca.SX, v: ca.SX, sign: int, toward: ca.SX | None) -> Step:
        turned = rotation(q)  # v is in the outboard axes either way, so that S is constant
        if sign > 0:
            q_dot = quaternion_rate(q, v, in_child_axes=True)
            return Step(ZERO, [snap(R), turned], IDENTITY, _ABOUT_ALL, q_dot, turned @ v)
        return Step(ZERO, [snap(R), turned.T], IDENTITY, _ABOUT_ALL, self.coordinate_rates(q, -v), -v)


@dataclass(frozen=True)
class Path(Move):
    """Any motion, given by its pose as a function of the coordinates."""

    function: Callable[[ca.SX], Pose]
    lengths: tuple[bool, ...]

    @property
    @override
    def slides(self) -> tuple[bool, ...]:
        return self.lengths

    @override
    def pose(self, q: ca.SX) -> Pose:
        R, p = self.function(q)
        return Pose(ca.densify(ca.SX(R)), column(p))

    @override
    def subspace(self, q: ca.SX) -> ca.SX:
        symbol = ca.SX.sym("q", self.nq)
        return ca.substitute(_subspace(self.pose(symbol), symbol), symbol, q)

    @override
    def step(self, R: ca.SX, q: ca.SX, v: ca.SX, sign: int, toward: ca.SX | None) -> Step:
        X = self.pose(q) if sign > 0 else self.pose(q).inverse()
        S = ca.densify(ca.diagcat(X.R.T, X.R.T) @ _subspace(X, q))
        R = snap(R)
        return Step(R @ X.p, [R, X.R], IDENTITY, S, v, v, ca.densify(ca.jtimes(S @ v, q, v)))


def _subspace(X: Pose, q: ca.SX) -> ca.SX:
    turns = [ca.reshape(rate, 3, 3) @ X.R.T for rate in ca.horzsplit(ca.jacobian(ca.vec(X.R), q))]
    return ca.densify(ca.vertcat(ca.horzcat(*(axial(turn) / 2 for turn in turns)), ca.jacobian(X.p, q)))
