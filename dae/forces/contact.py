"""A sphere that meets a plane."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, override

import casadi as ca

from topology import GROUND, Model, ModelError, Motion, Pose, column, spatial
from topology.fields import BodyName, Direction, NotNegative, Position, Positive

from . import scales, touching
from .body_forces import site
from .kinds import Evolution, Force, Load

_BENDS = ("bend1", "bend2")


class _Meeting(NamedTuple):
    depth: ca.SX
    slip: ca.SX  # of the sphere's lowest point on the plane, along the plane's two axes


@dataclass(frozen=True)
class SphereContact(Force):
    """A sphere on `body`, of `radius` [m] about `center` (absent: the centre of mass), that presses on a plane.

    The plane is fixed `on` a body, passes through `origin`, and has its free side towards `normal`. It pushes like a
    `JointStop`, and grips with the coefficients of friction `static` and `kinetic` like a `JointFriction`.
    """

    body: BodyName
    _: KW_ONLY
    radius: NotNegative
    normal: Direction
    center: Position = None
    origin: Position = (0.0, 0.0, 0.0)
    on: BodyName = GROUND
    stiffness: Positive = None
    damping: NotNegative = None
    static: NotNegative = None
    kinetic: NotNegative = None
    relative = True

    @override
    def check(self) -> None:
        if self.body == self.on:
            raise ModelError(f"the sphere and the plane are both on {self.body!r}. Name two different bodies.")
        touching.check_levels(self.static, self.kinetic)

    def _meeting(self, motion: Motion) -> _Meeting:
        plane = motion.frame(self.on, Pose(spatial.axes_along(self.normal), self.origin), "plane")
        sphere = site(motion, self.body, self.center)
        center = plane.R.T @ (sphere.p - plane.p)
        spin = plane.R.T @ (motion.angular_velocity(self.body) - motion.angular_velocity(self.on))
        return _Meeting(
            self.radius - center[2], motion.derivative(center[:2]) + self.radius * column(-spin[1], spin[0])
        )

    def _scales(self, model: Model) -> touching.Scales:
        return model.mass, scales.pace(model), model.size  # a light foot may carry the whole mechanism

    def _forces(self, motion: Motion) -> tuple[list[Load], dict[str, Evolution]]:
        (depth, slip), (mass, pace, size) = self._meeting(motion), self._scales(motion.model)
        rate = motion.derivative(depth)
        spring, damper = touching.push(depth, rate, self.stiffness, self.damping, (mass, pace, size))
        if self.static is None and self.kinetic is None:
            return [(rate, -damper)], {}
        static, kinetic = (level * (spring + damper) for level in touching.levels(self.static, self.kinetic))
        bend, frequency = column(*map(motion.state, _BENDS)), touching.GRIP_PER_PACE * pace
        friction, bending = touching.grip(bend, slip, static, kinetic, mass * frequency**2, 2 * mass * frequency)
        states = {
            name: Evolution(bending[index], scale=touching.BEND_SCALE * size) for index, name in enumerate(_BENDS)
        }
        return [(rate, -damper), (slip, -friction)], states

    @override
    def potential(self, motion: Motion) -> Any:
        return touching.stored(self._meeting(motion).depth, self.stiffness, self._scales(motion.model))

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        return self._forces(motion)[0]

    @override
    def evolve(self, motion: Motion) -> Mapping[str, Evolution]:
        return self._forces(motion)[1]

    @override
    def gaps(self, motion: Motion) -> Iterable[Any]:
        return [touching.watched(self._meeting(motion).depth, motion.model.size)]
