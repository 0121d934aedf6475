"""Bodies whose mass, centre and inertia follow from their shapes."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, override

import casadi as ca
import numpy as np

from .errors import ModelError
from .fields import Direction, Edges, Masses, NotNegative, Position, Positions, Positive, Rotation
from .parts import Distribution, Shape, Solid
from .spatial import IDENTITY, axes_along, column, rotation, unit

_THINNEST = 0.04  # of its length: how thick a rod with no radius is drawn


def _round(mass: ca.SX, center: ca.SX, axis: ca.SX, radius: ca.SX, length: ca.SX) -> Distribution:
    """A solid cylinder."""
    along = unit(axis) @ unit(axis).T
    return Distribution(
        mass, center, mass * (radius**2 / 2 * along + (3 * radius**2 + length**2) / 12 * (IDENTITY - along))
    )


def _cylinder(body: str, center: Any, axis: Any, width: float, length: float) -> Shape:
    axes = ca.evalf(axes_along(column(axis))).full()
    return Shape(body, "cylinder", size=[width, width, length], at=center, orientation=axes).cleaned()


@dataclass(frozen=True)
class Uniform(Solid, abstract=True):
    """A shape filled evenly with a `mass` [kg], or else at a `density` [kg/m³]."""

    mass: NotNegative = None
    _: KW_ONLY
    density: NotNegative = None

    def volume(self) -> Any:
        """[m³]"""
        raise NotImplementedError

    def total(self) -> Any:
        """The mass [kg]."""
        return self.density * self.volume() if self.mass is None else self.mass

    @override
    def check(self) -> None:
        if (self.mass is None) == (self.density is None):
            raise ModelError("give either its 'mass' or its 'density'.")
        if self.mass is None and not float(self.volume()):
            raise ModelError("it has no volume for its 'density' to fill. Give it a thickness, or give its 'mass'.")


@dataclass(frozen=True, kw_only=True)
class Rod(Uniform):
    """A uniform rod from `start` to `end` [m]. Without a `radius` [m] it has no inertia about its own line."""

    start: Position
    end: Position
    radius: NotNegative = 0.0

    @override
    def check(self) -> None:
        if np.array_equal(self.start, self.end):
            raise ModelError("its 'start' and 'end' are the same point. Move one, or use a plain body.")
        super().check()

    @override
    def volume(self) -> Any:
        return math.pi * self.radius**2 * ca.norm_2(column(self.end - self.start))

    @override
    def distribution(self) -> Distribution:
        span = self.end - self.start
        return _round(self.total(), (self.start + self.end) / 2, span, self.radius, ca.norm_2(span))

    @override
    def shapes(self, name: str) -> list[Shape]:
        length = float(np.linalg.norm(span := self.end - self.start))
        return [_cylinder(name, (self.start + self.end) / 2, span, 2 * self.radius or _THINNEST * length, length)]


@dataclass(frozen=True, kw_only=True)
class Box(Uniform):
    """A solid box with edges of `size` [m] about its `center`, along the world's axes or those of `orientation`."""

    size: Edges
    center: Position = (0.0, 0.0, 0.0)
    orientation: Rotation = None

    @override
    def volume(self) -> Any:
        return self.size[0] * self.size[1] * self.size[2]

    @override
    def distribution(self) -> Distribution:
        R = IDENTITY if self.orientation is None else rotation(self.orientation)
        a, b, c = ca.vertsplit(self.size**2)
        return Distribution(
            self.total(), self.center, self.total() / 12 * R @ ca.diag(column(b + c, a + c, a + b)) @ R.T
        )

    @override
    def shapes(self, name: str) -> list[Shape]:
        return [Shape(name, "box", size=self.size, at=self.center, orientation=self.orientation).cleaned()]


@dataclass(frozen=True, kw_only=True)
class Cylinder(Uniform):
    """A solid cylinder of `radius` and `length` [m] along `axis`, about its `center`. With no length it is a disc."""

    radius: Positive
    axis: Direction
    length: NotNegative = 0.0
    center: Position = (0.0, 0.0, 0.0)

    @override
    def volume(self) -> Any:
        return math.pi * self.radius**2 * self.length

    @override
    def distribution(self) -> Distribution:
        return _round(self.total(), self.center, self.axis, self.radius, self.length)

    @override
    def shapes(self, name: str) -> list[Shape]:
        return [_cylinder(name, self.center, self.axis, 2 * self.radius, self.length or 2 * _THINNEST * self.radius)]


@dataclass(frozen=True, kw_only=True)
class Sphere(Uniform):
    """A solid ball of `radius` [m] about its `center`."""

    radius: Positive
    center: Position = (0.0, 0.0, 0.0)

    @override
    def volume(self) -> Any:
        return 4 / 3 * math.pi * self.radius**3

    @override
    def distribution(self) -> Distribution:
        return Distribution(self.total(), self.center, 2 / 5 * self.total() * self.radius**2 * IDENTITY)

    @override
    def shapes(self, name: str) -> list[Shape]:
        return [Shape(name, "sphere", size=[2 * self.radius] * 3, at=self.center).cleaned()]


@dataclass(frozen=True)
class PointMasses(Solid):
    """Particles of the given `masses` [kg], drawn `at` one point each [m], and joined rigidly."""

    masses: Masses
    at: Positions

    @override
    def check(self) -> None:
        if len(self.masses) != len(self.at):
            raise ModelError(f"it has {len(self.masses)} 'masses' but {len(self.at)} points 'at'. Give one for each.")
        if not self.masses.any():
            raise ModelError("its 'masses' are all zero, so it has no centre. For a massless body use a plain one.")

    @override
    def distribution(self) -> Distribution:
        mass = ca.sum1(column(self.masses))
        center = self.at.T @ self.masses / mass
        arms = self.at - ca.repmat(center.T, self.masses.numel(), 1)
        second = arms.T @ ca.diag(self.masses) @ arms
        return Distribution(mass, center, ca.trace(second) * IDENTITY - second)

    @override
    def shapes(self, name: str) -> list[Shape]:
        spread = np.linalg.norm(self.at - self.at.mean(axis=0), axis=1).max()
        widths = 0.3 * spread * np.cbrt(self.masses / self.masses.max())
        balls = zip(self.at, widths, strict=True)
        return [Shape(name, "sphere", size=[width] * 3, at=at).cleaned() for at, width in balls if width]
