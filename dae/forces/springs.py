"""Springs and dampers beyond the linear ones."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Annotated, Any, get_args, override

import casadi as ca
import numpy as np

from topology import Array, ModelError, Motion, Pose, column, spatial, traced
from topology.fields import (
    ANY_LENGTH,
    Direction,
    JointName,
    Names,
    NotNegative,
    Number,
    Numbers,
    Position,
    Series,
    TwoPoints,
)

from .kinds import Force, Load, Span, check_ends
from .touching import TINY


def _increasing(table: Array) -> str | None:
    return None if len(table) > 1 and (np.diff(table[:, 0]) > 0).all() else "needs two or more rows, with x increasing"


_NOT_NEGATIVE = get_args(NotNegative)[1].rule
Table = Annotated[Any, Numbers("a list of pairs [x, force]", ((ANY_LENGTH, 2),), _increasing)]
PerAxis = Annotated[Any, Numbers("a number, or three for the x, y and z axes", ((), (3,)), _NOT_NEGATIVE)]


@dataclass(frozen=True)
class Characteristic(Force, abstract=True):
    """Acts `between` two points or in a `joint`, by a curve: a polynomial, a `table` or a `law`."""

    between: TwoPoints = None
    _: KW_ONLY
    joint: JointName | None = None
    coefficients: Series = None
    table: Table = None
    law: Callable[..., Any] | None = None
    relative = True
    portable = True

    @override
    def check(self) -> None:
        if (self.between is None) == (self.joint is None):
            raise ModelError("it acts either 'between' two points or in a 'joint'. Give one of these.")
        if sum(curve is not None for curve in (self.coefficients, self.table, self.law)) != 1:
            raise ModelError("its curve is either 'coefficients', a 'table' or a 'law'. Give one of these.")
        if self.between is not None:
            check_ends(self.between)

    def _ramps(self) -> tuple[ca.SX, ca.SX, list[tuple[ca.SX, ca.SX]]]:
        """The table as the intercept and slope of its first line, and each later corner with its change of slope."""
        rows = [ca.horzsplit(row) for row in ca.vertsplit(ca.SX(self.table))]
        slopes = [(f1 - f0) / (x1 - x0) for (x0, f0), (x1, f1) in pairwise(rows)]
        corners = [(x, after - before) for (x, _), (before, after) in zip(rows[1:-1], pairwise(slopes), strict=True)]
        return rows[0][1] - slopes[0] * rows[0][0], slopes[0], corners


@dataclass(frozen=True, kw_only=True)
class NonlinearSpring(Characteristic):
    """A spring whose tension is a function of its stretch x beyond `rest` (absent: as drawn).

    `coefficients` give k₁x + k₂x² + …, a `table` of [x, tension] gives straight lines that go on past its ends, and a
    `law` is f(x). A law has no known potential, so its energy counts as work.
    """

    rest: Number = None

    def _stretch(self, motion: Motion) -> Any:
        if self.joint is not None:
            return motion.sole_coordinate(self.joint) - (0 if self.rest is None else self.rest)
        span = Span(motion, self.between)
        return span.length - (span.drawn if self.rest is None else self.rest)

    @override
    def potential(self, motion: Motion) -> Any:
        x = self._stretch(motion)
        if self.coefficients is not None:
            return sum(k * x**power / power for power, k in enumerate(ca.vertsplit(self.coefficients), 2))
        if self.table is None:
            return 0.0
        intercept, slope, corners = self._ramps()
        bends = (change * (ca.fmax(x - at, 0) ** 2 - ca.fmax(-at, 0) ** 2) / 2 for at, change in corners)
        return intercept * x + slope / 2 * x**2 + sum(bends)

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        x = self._stretch(motion)
        return [] if self.law is None else [(motion.derivative(x), -traced(self.law, 1, x=x))]


@dataclass(frozen=True, kw_only=True)
class NonlinearDamper(Characteristic):
    """A damper whose resistance is a function of its rate of stretch v.

    `coefficients` give (c₁ + c₂|v| + c₃|v|² + …) v, a `table` of [v, resistance] gives straight lines that go on past
    its ends, and a `law` is f(v).
    """

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        if self.joint is None:
            span = Span(motion, self.between)
            if self.coefficients is not None:
                return [span.damped(self._per_speed)]
            rate = motion.derivative(span.length)
        else:
            rate = motion.derivative(motion.sole_coordinate(self.joint))
        return [(rate, -self._resistance(rate))]

    def _per_speed(self, velocity: ca.SX) -> Any:
        speed = ca.sqrt(ca.sumsqr(velocity) + TINY**2)
        return sum(c * speed**power for power, c in enumerate(ca.vertsplit(self.coefficients)))

    def _resistance(self, v: ca.SX) -> Any:
        if self.law is not None:
            return traced(self.law, 1, v=v)
        if self.table is None:
            return self._per_speed(v) * v
        intercept, slope, corners = self._ramps()
        return intercept + slope * v + sum(change * ca.fmax(v - at, 0) for at, change in corners)


@dataclass(frozen=True)
class Bushing(Force):
    """A six-axis spring and damper `between` two bodies, slack as drawn, centred `at`.

    Its axes are `x_axis`, the nearest to `y_axis` that is square to it, and their cross product; they turn with the
    first body. It resists the shift [m] and the rotation vector [rad] of the second body, up to half a turn.
    """

    between: Annotated[Any, Names("bodies", 2)]
    _: KW_ONLY
    at: Position
    stiffness: PerAxis = 0.0
    damping: PerAxis = 0.0
    angular_stiffness: PerAxis = 0.0
    angular_damping: PerAxis = 0.0
    x_axis: Direction = (1.0, 0.0, 0.0)
    y_axis: Direction = (0.0, 1.0, 0.0)
    relative = True

    @override
    def check(self) -> None:
        check_ends(self.between)
        self.check_across("x_axis", "y_axis")

    def _pose(self, motion: Motion) -> Pose:
        """Of the bushing on the second body, in the bushing on the first."""
        drawn = Pose(spatial.axes_along(ca.cross(column(self.x_axis), self.y_axis), self.x_axis), self.at)
        first, second = (motion.frame(body, drawn, body) for body in self.between)
        return Pose(first.R.T @ second.R, first.R.T @ (second.p - first.p))

    @override
    def potential(self, motion: Motion) -> Any:
        R, shift = self._pose(motion)
        turn = spatial.rotation_vector(spatial.quaternion(R, column(1, 0, 0, 0)))
        return (ca.dot(shift, self.stiffness * shift) + ca.dot(turn, self.angular_stiffness * turn)) / 2

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        R, shift = self._pose(motion)
        velocity = motion.derivative(shift)
        spin = spatial.axial(ca.reshape(motion.derivative(ca.vec(R)), 3, 3) @ R.T) / 2
        return [(velocity, -self.damping * velocity), (spin, -self.angular_damping * spin)]
