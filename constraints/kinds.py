"""What a constraint is, and the two most common kinds."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, override

import casadi as ca
import numpy as np

from topology import Array, Model, ModelError, Motion, Part, column, spatial
from topology.fields import BodyName, Direction, Length, Position, TwoPoints


@dataclass(frozen=True)
class Constraint(Part, abstract=True):
    """Restricts the motion. A new kind gives `residual`, `slip` or both."""

    section = "constraints"
    unit: ClassVar[str | None] = None  # of every residual, if known: "m" or "rad"
    relative: ClassVar[bool] = False  # true if moving all its bodies as one changes nothing

    @property
    def smooth(self) -> bool:
        """True if its rate is known never to jump with time, which spares each run the search for such a jump."""
        return False

    def breaks(self, model: Model, p: Array, start: float, end: float) -> Array:
        """Times [s] at which a run from `start` to `end` should restart, so as not to step over a brief move."""
        return np.zeros(0)

    def residual(self, motion: Motion) -> ca.SX:
        """g(q, t), which is held at zero."""
        return column()

    def slip(self, motion: Motion) -> ca.SX:
        """Velocities that are held at zero, though no position is. They must be linear in the rates."""
        return column()

    def breakdown(self, motion: Motion) -> tuple[str, ca.SX] | None:
        """The end of a sentence about this constraint, and the condition under which a run stops with it."""
        return None

    def site(self, motion: Motion) -> tuple[str, ca.SX] | None:
        """The body on which the results give this constraint's force, and the point for its torque.

        None stands for the last point that the residual asked about.
        """
        return None


@dataclass(frozen=True)
class Distance(Constraint):
    """A massless rod of `length` [m] (absent: as drawn) `between` two points. Its multiplier is the tension [N]."""

    between: TwoPoints
    length: Length = None
    unit = "m"
    relative = True

    @override
    def residual(self, motion: Motion) -> ca.SX:
        start, end = (motion.model.points[name].at for name in self.between)
        length = ca.norm_2(end - start) if self.length is None else self.length
        if not motion.model.value(length)[0] > 0:
            raise ModelError("its points are drawn at one place. Give a 'length', or use a spherical joint.")
        start, end = (motion.position(name) for name in self.between)
        return column(ca.norm_2(end - start) - length)


@dataclass(frozen=True)
class Rolling(Constraint):
    """A thin disc on `body` rolls without slip on the ground: the plane with this `normal` through `ground_at`.

    Its multipliers are minus the ground's force on the disc [N]: along the normal, forwards and sideways.
    """

    body: BodyName
    _: KW_ONLY
    center: Position
    axis: Direction
    radius: Length
    normal: Direction
    ground_at: Position = (0.0, 0.0, 0.0)
    unit = "m"

    def _contact(self, motion: Motion) -> tuple[ca.SX, ca.SX]:
        """The arm from the centre to the contact, and the direction of rolling."""
        axle = motion.orientation(self.body) @ spatial.unit(self.axis)
        forward = spatial.unit(ca.cross(axle, spatial.unit(self.normal)))
        return self.radius * ca.cross(axle, forward), forward

    @override
    def residual(self, motion: Motion) -> ca.SX:
        return ca.dot(spatial.unit(self.normal), self.site(motion)[1] - self.ground_at)

    @override
    def slip(self, motion: Motion) -> ca.SX:
        arm, forward = self._contact(motion)
        velocity = motion.velocity(self.body, self.center) + ca.cross(motion.angular_velocity(self.body), arm)
        return ca.horzcat(forward, ca.cross(spatial.unit(self.normal), forward)).T @ velocity

    @override
    def breakdown(self, motion: Motion) -> tuple[str, ca.SX]:
        upright = ca.cross(motion.orientation(self.body) @ spatial.unit(self.axis), spatial.unit(self.normal))
        return "has fallen flat, and so has no point of contact. End the run sooner.", ca.sumsqr(upright) < 1e-6

    @override
    def site(self, motion: Motion) -> tuple[str, ca.SX]:
        return self.body, motion.position(self.body, self.center) + self._contact(motion)[0]
