"""What a joint is, and the weld. A joint joins frame F, fixed on its parent, to frame M, fixed on its child."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Self, override

import casadi as ca
import numpy as np

from . import fields
from .errors import ModelError
from .fields import Array, BodyName, Position, Series
from .moves import Move, Path
from .parts import Part
from .spatial import (
    IDENTITY,
    Pose,
    axial,
    column,
)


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


def unturned(X: Pose) -> ca.SX:
    """Zero while X has no rotation: twice the sine of half its angle. The plain sine would also vanish upside down."""
    return axial(X.R) / ca.sqrt(1 + ca.trace(X.R))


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
        return column(), unturned(X)

    @override
    def measure(self, X: Pose, near: ca.SX) -> ca.SX:
        return column()
