"""Rotations and poses as CasADi expressions.

`R_AB` and `X_AB` are the orientation and pose of frame B in frame A. Quaternions are (w, x, y, z). Six-vectors hold
the angular part first.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

IDENTITY = ca.densify(ca.SX.eye(3))
ZERO = ca.SX.zeros(3, 1)
ROUNDING = 2e-14


class Pose(NamedTuple):
    """Orientation `R` (3x3) and origin `p` of one frame in another."""

    R: ca.SX = IDENTITY
    p: ca.SX = ZERO

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.R @ other.R, self.p + self.R @ other.p)

    def inverse(self) -> Pose:
        """X_BA from X_AB."""
        return Pose(self.R.T, -(self.R.T @ self.p))


def column(*entries: object) -> ca.SX:
    """A dense column from numbers, lists, arrays and expressions; empty without any."""
    parts = [column(*entry) if isinstance(entry, list | tuple) else _expression(entry) for entry in entries]
    return ca.densify(ca.vertcat(ca.SX(0, 1), *(ca.vec(part) for part in parts)))


def _expression(entry: object) -> ca.SX:
    return entry if isinstance(entry, ca.SX) else ca.SX(ca.DM(entry))  # type: ignore[call-overload]


def snap(value: ca.SX, scale: float | None = None) -> ca.SX:
    """Makes exact the constants that are zero but for rounding, so that CasADi drops the terms they multiply.

    Without a `scale` the value holds direction cosines, and ±1 becomes exact too.
    """
    if not value.is_constant():
        entries = [snap(entry, scale) if entry.is_constant() else entry for entry in ca.vertsplit(column(value))]
        return ca.reshape(ca.vertcat(*entries), *value.shape)
    array = np.array(ca.DM(ca.densify(value)).nonzeros())
    array[abs(array) <= ROUNDING * (1.0 if scale is None else scale)] = 0.0
    if scale is None:
        array = np.where(abs(abs(array) - 1) <= ROUNDING, np.sign(array), array)
    return ca.SX(ca.reshape(ca.DM(array.tolist()), *value.shape))


def unit(vector: ca.SX) -> ca.SX:
    """The vector scaled to length 1."""
    return vector / ca.norm_2(vector)


def axes_along(z: ca.SX, x: ca.SX | None = None) -> ca.SX:
    """A rotation whose third column points along `z`.

    Its first column is nearest to `x` or, without one, to the first of the world axes least in line with `z`.
    """
    z = unit(z)
    if x is None:
        a, b, c = ca.vertsplit(ca.fabs(z))
        first = a <= ca.fmin(b, c)
        second = (1 - first) * (b <= c)
        x = ca.vertcat(first, second, 1 - first - second)
    x = unit(x - ca.dot(x, z) * z)
    return ca.horzcat(x, ca.cross(z, x), z)


def rotation_z(angle: ca.SX) -> ca.SX:
    """A right-handed turn about z."""
    c, s = ca.cos(angle), ca.sin(angle)
    return ca.reshape(ca.vertcat(c, s, 0, -s, c, 0, 0, 0, 1), 3, 3)


def _quaternion_matrix() -> ca.Function:
    q = ca.SX.sym("q", 4)
    w, x, y, z = ca.vertsplit(q)
    k = 2 / ca.sumsqr(q)  # so the matrix is a rotation whatever the quaternion's length
    a, b, c = k * x, k * y, k * z
    xx, yy, zz, xy, xz, yz, wx, wy, wz = a * x, b * y, c * z, a * y, a * z, b * z, a * w, b * w, c * w
    rows = [[1 - (yy + zz), xy - wz, xz + wy], [xy + wz, 1 - (xx + zz), yz - wx], [xz - wy, yz + wx, 1 - (xx + yy)]]
    return ca.Function("rotation", [q], [ca.vertcat(*(ca.horzcat(*row) for row in rows))])


_QUATERNION_MATRIX = _quaternion_matrix()


def rotation(value: ca.SX) -> ca.SX:
    """The matrix of a quaternion of any length. A matrix is returned as it is."""
    return _QUATERNION_MATRIX.call([value])[0] if value.is_column() else value


def quaternion_rate(q: ca.SX, w: ca.SX, *, in_child_axes: bool) -> ca.SX:
    """q̇ for the angular velocity `w`, given in the turned frame's axes or else in the fixed frame's."""
    half, scalar, vector = w / 2, q[0], q[1:]
    twist = ca.cross(vector, half) if in_child_axes else ca.cross(half, vector)
    return ca.vertcat(-ca.dot(vector, half), scalar * half + twist)


def axial(R: ca.SX) -> ca.SX:
    """The vector of R − Rᵀ: twice the sine of the angle, along the axis."""
    return ca.vertcat(R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1])


def quaternion(R: ca.SX, near: ca.SX | None = None) -> ca.SX:
    """The unit quaternion of R, with the sign that brings it closest to `near`, or else with w ≥ 0."""
    trace, a = ca.trace(R), axial(R)
    outer = ca.blockcat(1 + trace, a.T, a, R + R.T + (1 - trace) * IDENTITY)  # 4 q qᵀ
    if near is not None:
        return unit(outer @ near)
    best = outer[:, 0]
    for other in ca.horzsplit(outer)[1:]:
        best = ca.if_else(ca.sumsqr(other) > ca.sumsqr(best), other, best)
    return unit(best) * (1 - 2 * (best[0] < 0))


def rotation_vector(q: ca.SX) -> ca.SX:
    """Axis times angle [rad] of a quaternion, for the shorter way round."""
    q = unit(q) * (1 - 2 * (q[0] < 0))
    square = ca.sumsqr(q[1:])
    sine = ca.sqrt(ca.fmax(square, 1e-12))
    return 2 * q[1:] * ca.if_else(square < 1e-10, 1 + square / 6, ca.atan2(sine, q[0]) / sine)


def angle_near(y: ca.SX, x: ca.SX, near: ca.SX) -> ca.SX:
    """atan2(y, x) plus the whole turns that bring it closest to `near`."""
    angle = ca.atan2(y, x)
    return angle + 2 * np.pi * ca.floor((near - angle) / (2 * np.pi) + 0.5)


def symmetric(matrix: ca.SX) -> ca.SX:
    """Mirrors the lower triangle, so that the expressions above it are never computed."""
    return ca.tril2symm(ca.tril(matrix))


def solve_positive(matrix: ca.SX, right: ca.SX) -> ca.SX:
    """Solves a small positive definite system."""
    return ca.ldl_solve(ca.densify(right), *ca.ldl(ca.densify(symmetric(matrix)), False))


def holds_nan(expression: ca.SX) -> bool:
    """Whether an expression has NaN in it, which is what `math.sin` and `float` make of a symbol."""
    function = ca.Function("f", ca.symvar(expression), [expression])
    constants = (k for k in range(function.n_instructions()) if function.instruction_id(k) == ca.OP_CONST)
    return any(np.isnan(function.instruction_constant(k)) for k in constants)


def placed(row: ca.SX) -> Pose:
    """The pose that turns about an axis through the origin and then shifts, from [x, y, z, axis, angle]."""
    shift, axis, angle = ca.vertsplit(row.T, [0, 3, 6, 7])
    K = ca.densify(ca.skew(unit(axis)))
    return Pose(snap(IDENTITY + ca.sin(angle) * K + (1 - ca.cos(angle)) * (K @ K)), shift)
