"""Drag and lift in a wind."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, override

import casadi as ca

from topology import Motion, spatial, traced
from topology.fields import BodyName, Direction, NotNegative, Number, Position, Vector

from .body_forces import site
from .kinds import Force, Load
from .touching import TINY


@dataclass(frozen=True)
class Aerodynamic(Force, abstract=True):
    """Acts on an `area` [m²] at the point of a `body` drawn `at` (absent: its centre of mass).

    The fluid has a `density` [kg/m³], by default air's. It moves at `wind` [m/s] plus `gust`, f(t) or f(t, motion).
    """

    body: BodyName
    _: KW_ONLY
    area: NotNegative
    density: NotNegative = 1.225
    at: Position = None
    wind: Vector = (0.0, 0.0, 0.0)
    gust: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if callable(self.wind) and self.gust is None:
            vars(self).update(wind=(0.0, 0.0, 0.0), gust=self.wind)

    def _per_pressure(self, R: ca.SX, airspeed: ca.SX) -> ca.SX:
        """The force over ½ρA, at the body's orientation R and its velocity through the fluid."""
        raise NotImplementedError

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        gust = 0.0 if self.gust is None else traced(self.gust, 3, t=motion.time, motion=motion)
        R, p = site(motion, self.body, self.at)
        velocity = motion.derivative(p)
        return [(velocity, self.density * self.area / 2 * self._per_pressure(R, velocity - self.wind - gust))]


@dataclass(frozen=True, kw_only=True)
class Drag(Aerodynamic):
    """½ρ·`coefficient`·A·v², against the velocity v through the fluid."""

    coefficient: NotNegative

    @override
    def _per_pressure(self, R: ca.SX, airspeed: ca.SX) -> ca.SX:
        return -self.coefficient * ca.sqrt(ca.sumsqr(airspeed) + TINY**2) * airspeed  # type: ignore[no-any-return]


@dataclass(frozen=True, kw_only=True)
class Lift(Aerodynamic):
    """½ρv²·`slope`·A·(α − `zero_lift_angle`), square to the flow, on a wing drawn facing `forward` with its top `up`.

    v is the flow in the plane of those two directions, and α [rad] its angle of attack. The wing does not stall.
    """

    slope: Number
    forward: Direction
    up: Direction
    zero_lift_angle: Number = 0.0

    @override
    def check(self) -> None:
        self.check_across("forward", "up")

    @override
    def _per_pressure(self, R: ca.SX, airspeed: ca.SX) -> ca.SX:
        forward, up, _ = ca.horzsplit(
            R @ spatial.axes_along(ca.cross(spatial.column(self.forward), self.up), self.forward)
        )
        ahead, sinking = ca.dot(airspeed, forward) + TINY, -ca.dot(airspeed, up)
        angle = ca.atan2(sinking, ahead) - self.zero_lift_angle
        return self.slope * angle * ca.sqrt(ahead**2 + sinking**2) * (ahead * up + sinking * forward)  # type: ignore[no-any-return]
