"""Poses in plain numbers, as robot files give them."""

import math
from typing import NamedTuple

import numpy as np

from topology import Array


class Frame(NamedTuple):
    """Orientation `R` and origin `p` of one frame in another."""

    R: Array = np.eye(3)
    p: Array = np.zeros(3)

    def __matmul__(self, other: Frame) -> Frame:
        return Frame(self.R @ other.R, self.p + self.R @ other.p)

    def inverse(self) -> Frame:
        """X_BA from X_AB."""
        return Frame(self.R.T, -self.R.T @ self.p)


SAME = Frame()


def from_angles(xyz: Array, rpy: Array) -> Frame:
    """Roll, pitch and yaw [rad] about the fixed x, y and z axes, in that order."""
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, rpy), map(math.sin, rpy)
    rows = [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ]
    return Frame(np.array(rows), xyz)


def from_quaternion(xyz: Array, xyzw: Array) -> Frame:
    """A quaternion with its scalar last, of any length. One of length zero turns nothing."""
    x, y, z, w = xyzw / (np.linalg.norm(xyzw) or 1.0)
    K = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return Frame(np.eye(3) + 2 * w * K + 2 * K @ K, xyz)
