"""The joints that allow any rotation, which they hold as a quaternion."""

from dataclasses import dataclass
from typing import ClassVar, override

import casadi as ca
import numpy as np

from .chart import quaternions
from .errors import ModelError
from .fields import Array, Position
from .joints import Joint
from .moves import Ball, Move, Slide
from .spatial import (
    Pose,
    column,
    quaternion,
    rotation_vector,
    unit,
)

_QUATERNION = ("qw", "qx", "qy", "qz")
_TURNING = ("wx", "wy", "wz")


def _unit_quaternion(value: Array) -> Array:
    length = float(np.linalg.norm(value))
    if abs(length - 1) > 1e-2:
        raise ModelError(f"the quaternion (w, x, y, z) = {value.tolist()} has length {length:.4g}. Scale it to 1.")
    return value / length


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
        return np.concatenate([coordinate[:3], quaternions(coordinate[3:])])
