"""The joints that move about or along an axis."""

import math
from dataclasses import dataclass
from typing import Self, override

import casadi as ca

from .fields import Direction, Number, Position
from .joints import Joint, unturned
from .moves import Move, Slide, Turn
from .spatial import (
    Pose,
    angle_near,
    axes_along,
    column,
    rotation_z,
    unit,
)


def _aligned(X: Pose) -> ca.SX:
    return X.R[:2, 2]


def _turn(X: Pose, near: ca.SX) -> ca.SX:
    return angle_near(X.R[1, 0], X.R[0, 0], near)


@dataclass(frozen=True, kw_only=True)
class AxialJoint(Joint, abstract=True):
    """A joint whose frame has its z along `axis`."""

    axis: Direction

    @override
    def axes(self) -> ca.SX:
        return axes_along(self.axis)


@dataclass(frozen=True, kw_only=True)
class Revolute(AxialJoint):
    """A hinge. Its coordinate is the angle [rad] about `axis`, right-handed and never wrapped."""

    pinned = True

    @override
    def moves(self) -> list[Move]:
        return [Turn()]

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        return column(), _aligned(X)

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return _turn(X, near)


@dataclass(frozen=True, kw_only=True)
class Prismatic(AxialJoint):
    """A slide. Its coordinate is the distance [m] along `axis`."""

    at: Position = None
    units = ("m",)

    @override
    def moves(self) -> list[Move]:
        return [Slide((2,))]

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        return X.p[:2], unturned(X)

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return X.p[2]


@dataclass(frozen=True, kw_only=True)
class Helical(AxialJoint):
    """A screw that advances `pitch` [m] along `axis` per right-handed turn. Its coordinate is the angle [rad]."""

    pitch: Number

    @override
    def pose(self, q: ca.SX) -> Pose:
        return Pose(rotation_z(q), column(0, 0, self.pitch * q / math.tau))


@dataclass(frozen=True, kw_only=True)
class Cylindrical(AxialJoint):
    """Turns about `axis` and slides along it. Its coordinates are the turn [rad] and the slide [m]."""

    units = ("rad", "m")
    labels = ("turn", "slide")

    @override
    def moves(self) -> list[Move]:
        return [Turn(), Slide((2,))]

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        return X.p[:2], _aligned(X)

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return ca.vertcat(_turn(X, near[0]), X.p[2])


@dataclass(frozen=True, kw_only=True)
class Universal(AxialJoint):
    """Turns about `axis`, fixed in the parent, and then about `axis2`, fixed in the child: two angles [rad]."""

    axis2: Direction
    units = ("rad", "rad")
    labels = ("turn1", "turn2")
    pinned = True

    @override
    def check(self) -> None:
        super().check()
        self.check_across("axis", "axis2")

    @override
    def axes(self) -> ca.SX:
        return axes_along(self.axis, self.axis2)

    def _second(self) -> ca.SX:
        """Axes in F whose z is `axis2`, which lies in F's x-z plane."""
        x, _, z = ca.vertsplit(self.axes().T @ unit(self.axis2))
        return ca.horzcat(column(z, 0, -x), column(0, 1, 0), column(x, 0, z))

    @override
    def moves(self) -> list[Move]:
        return [Turn(), Turn(self._second())]

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        second = self._second()[:, 2]
        return column(), X.R[2, :] @ second - second[2]

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        axes = self._second()
        second_F, first_M = X.R @ axes[:, 2], axes.T @ X.R[2, :].T
        return ca.vertcat(angle_near(second_F[1], second_F[0], near[0]), angle_near(first_M[1], -first_M[0], near[1]))


@dataclass(frozen=True, kw_only=True)
class Planar(AxialJoint):
    """Moves in the plane normal to `axis`: two slides [m] and a turn [rad].

    The first slide runs along `x_axis` or, without one, along the world axis least in line with the normal.
    """

    at: Position = None
    x_axis: Direction = None
    units = ("m", "m", "rad")
    labels = ("x", "y", "turn")
    may_idle = True

    @override
    def check(self) -> None:
        super().check()
        if self.x_axis is not None:
            self.check_across("axis", "x_axis")

    @override
    def axes(self) -> ca.SX:
        return axes_along(self.axis, self.x_axis)

    @override
    def moved(self, X: Pose) -> Self:
        return super().moved(X).changed({"x_axis": X.R @ self.axes()[:, 0]})

    @override
    def moves(self) -> list[Move]:
        return [Slide((0, 1)), Turn()]

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        return X.p[2], _aligned(X)

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return ca.vertcat(X.p[:2], _turn(X, near[2]))
