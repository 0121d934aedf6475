"""The kinds of joint. A joint joins frame F, fixed on its parent, to frame M, fixed on its child."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Self, override

import casadi as ca
import numpy as np

from . import fields
from .errors import ModelError
from .fields import Array, BodyName, Direction, Number, Position, Series
from .moves import Ball, Move, Path, Slide, Turn
from .parts import Part
from .spatial import (
    IDENTITY,
    Pose,
    angle_near,
    axes_along,
    axial,
    column,
    quaternion,
    rotation_vector,
    rotation_z,
    unit,
)

_QUATERNION = ("qw", "qx", "qy", "qz")
_TURNING = ("wx", "wy", "wz")


@dataclass(frozen=True)
class Joint(Part, abstract=True):
    """Lets `child` move on `parent` about the point drawn `at` [m]. A new kind needs only `pose`.

    Where the child is drawn elsewhere, `child_at` is the joint's place on it, and `child_orientation` turns the joint
    as drawn on the parent into the joint as drawn on the child. `coordinate` and `rate` are start values.
    """

    section = "joints"
    parent: BodyName
    child: BodyName
    _: KW_ONLY
    at: Position
    child_at: Position = None
    child_orientation: fields.Turn = None
    coordinate: Series = None
    rate: Series = None

    units: ClassVar[tuple[str, ...]] = ("rad",)  # of each coordinate: "rad", "m", or "" for a pure number
    labels: ClassVar[tuple[str, ...] | None] = None  # of each coordinate, where there are several
    world_rates: ClassVar[tuple[str, ...] | None] = None  # labels of rates that are vectors in world axes
    bounds: ClassVar[tuple[float, float] | None] = None  # past these the motion is not defined
    may_idle: ClassVar[bool] = False  # whether it commonly lets a particle or a thin rod spin with no inertia
    pinned: ClassVar[bool] = False  # whether, as a cut, it holds two points together besides its `closure`

    def pose(self, q: ca.SX) -> Pose:
        """X_FM at the coordinates q."""
        raise NotImplementedError

    def axes(self) -> ca.SX:
        """The orientation of F as drawn."""
        return IDENTITY

    def origin(self) -> ca.SX | None:
        """The origin of F as drawn. None stands for the child's centre of mass."""
        return self.at  # type: ignore[no-any-return]

    def moves(self) -> list[Move]:
        """The motion from F to M as a series of elementary ones."""
        return [Path(self.pose, tuple(unit == "m" for unit in self.units))]

    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX] | None:
        """Lengths and angles that vanish while X_FM is one of this joint's poses.

        A kind that gives these, and `measure`, closes a loop without coordinates of its own, which is quicker.
        """
        return None

    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        """The coordinates of the pose X_FM that lie closest to `near`."""
        raise NotImplementedError

    def report(self, q: ca.SX) -> ca.SX:
        """The coordinates as users see them."""
        return q

    def read(self, coordinate: Array) -> Array:
        """The inverse of `report`."""
        return coordinate

    @override
    def moved(self, X: Pose) -> Self:
        starts = {key: getattr(self, key) for key in ("coordinate", "rate") if self.world_rates}
        return super().moved(X).changed({key: turned(value, X.R) for key, value in starts.items() if value is not None})

    @override
    def check(self) -> None:
        if self.parent == self.child:
            raise ModelError(f"joins {self.parent!r} to itself. Name two different bodies.")
        for key, value in (("coordinate", self.coordinate), ("rate", self.rate)):
            if value is not None:
                self.check_values(key, np.ravel(value))

    def check_values(self, key: str, value: Array) -> None:
        """Raises ModelError unless `value` can be this joint's "coordinate" or "rate"."""
        count = len(self.world_rates if key == "rate" and self.world_rates else self.units)
        if len(value) != count:
            raise ModelError(f"the {key} of a {self.kind} joint has {count} number(s), not {len(value)}.")
        if key == "coordinate":
            self.read(value)
            if self.bounds and ((value < self.bounds[0]) | (value > self.bounds[1])).any():
                raise ModelError(f"the coordinate must lie from {self.bounds[0]:g} to {self.bounds[1]:g}.")


def turned(values: ca.SX, R: ca.SX) -> ca.SX:
    """Coordinates or rates that are vectors in world axes, perhaps with a quaternion at their end, turned by R."""
    if values.numel() % 3:
        return column(turned(values[:-4, 0], R), values[-4], R @ values[-3:])
    return ca.vec(R @ ca.reshape(values, 3, values.numel() // 3))


def _parallel(a: Array, b: Array) -> bool:
    return bool(np.linalg.norm(np.cross(a / np.linalg.norm(a), b / np.linalg.norm(b))) < 1e-6)


def _aligned(X: Pose) -> ca.SX:
    return X.R[:2, 2]


def _unturned(X: Pose) -> ca.SX:
    # Twice the sine of half the angle. The plain sine would also vanish upside down.
    return axial(X.R) / ca.sqrt(1 + ca.trace(X.R))


def _turn(X: Pose, near: ca.SX) -> ca.SX:
    return angle_near(X.R[1, 0], X.R[0, 0], near)


def _unit_quaternion(value: Array) -> Array:
    length = float(np.linalg.norm(value))
    if abs(length - 1) > 1e-2:
        raise ModelError(f"the quaternion (w, x, y, z) = {value.tolist()} has length {length:.4g}. Scale it to 1.")
    return value / length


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
        return X.p[:2], _unturned(X)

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
        if _parallel(self.axis, self.axis2):
            raise ModelError("'axis' and 'axis2' are parallel. Give two different directions, or use a revolute joint.")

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
class Spherical(Joint):
    """A ball joint: a quaternion (w, x, y, z). Its rate is the angular velocity on the parent, in world axes."""

    units = ("",) * 4
    labels = _QUATERNION
    world_rates = _TURNING
    may_idle = True
    pinned = True

    @override
    def moves(self) -> list[Move]:
        return [Ball()]

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        return column(), column()

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return quaternion(X.R, near)

    @override
    def report(self, q: ca.SX) -> ca.SX:
        return unit(q)

    @override
    def read(self, coordinate: Array) -> Array:
        return _unit_quaternion(coordinate)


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
        if self.x_axis is not None and _parallel(self.axis, self.x_axis):
            raise ModelError("'x_axis' is parallel to the normal, 'axis'. Give a direction in the plane.")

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


@dataclass(frozen=True, kw_only=True)
class Floating(Joint):
    """No restraint: a translation [m] and a quaternion (w, x, y, z).

    Its rate is the velocity of `at` and then the angular velocity, both relative to the parent, in world axes.
    """

    at: Position = None
    units: ClassVar[tuple[str, ...]] = ("m",) * 3 + ("",) * 4
    labels: ClassVar[tuple[str, ...] | None] = ("x", "y", "z", *_QUATERNION)
    world_rates = ("vx", "vy", "vz", *_TURNING)
    may_idle = True

    @override
    def moves(self) -> list[Move]:
        return [Slide((0, 1, 2)), Ball()]

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        return column(), column()

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return ca.vertcat(X.p, quaternion(X.R, near[3:]))

    @override
    def report(self, q: ca.SX) -> ca.SX:
        return ca.vertcat(q[:3], unit(q[3:]))

    @override
    def read(self, coordinate: Array) -> Array:
        return np.concatenate([coordinate[:3], _unit_quaternion(coordinate[3:])])


@dataclass(frozen=True, kw_only=True)
class Free(Floating):
    """A floating joint whose coordinates are a translation [m] and a rotation vector [rad], reported up to π long."""

    units = ("m",) * 3 + ("rad",) * 3
    labels = ("x", "y", "z", "rx", "ry", "rz")

    @override
    def report(self, q: ca.SX) -> ca.SX:
        return ca.vertcat(q[:3], rotation_vector(q[3:]))

    @override
    def read(self, coordinate: Array) -> Array:
        half = np.linalg.norm(coordinate[3:]) / 2
        return np.concatenate([coordinate[:3], [np.cos(half)], np.sinc(half / np.pi) * coordinate[3:] / 2])


@dataclass(frozen=True, kw_only=True)
class Fixed(Joint):
    """A weld. `at` is the point about which its reaction torque is taken."""

    at: Position = None
    units = ()
    pinned = True

    @override
    def moves(self) -> list[Move]:
        return []

    @override
    def closure(self, X: Pose) -> tuple[ca.SX, ca.SX]:
        return column(), _unturned(X)

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return column()
