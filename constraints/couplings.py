"""Constraints on joint coordinates: couplings between two joints, and drivers of one."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, override

import casadi as ca
import numpy as np

from topology import Array, Model, ModelError, Motion, Spline, column, traced
from topology.fields import JointName, Number, Series, Times, Values

from .kinds import Constraint

_STEADY = 1e-4  # of the samples' largest change in speed
_LONG = 10  # samples


def _require_unit(motion: Motion, joint: str, unit: str) -> None:
    if (units := motion.model.joints[joint].units) != (unit,):
        wanted = {"rad": "a joint that only turns", "m": "a joint that only slides"}[unit]
        raise ModelError(
            f"{joint!r} must be {wanted}, but it is a {motion.model.joints[joint].kind} joint with "
            f"{len(units)} coordinate(s). Check the order of the joints, or use a coupling."
        )


@dataclass(frozen=True)
class Transmission(Constraint, abstract=True):
    """Makes the second joint that it names follow the first. Its efforts act along the two joints alone."""

    relative = True

    def law(self, motion: Motion, leader: ca.SX) -> Any:
        """The follower's coordinate."""
        raise NotImplementedError

    @override
    def check(self) -> None:
        leader, follower = self.named("joints")
        if leader == follower:
            raise ModelError(f"it couples {leader!r} to itself. Name two different joints.")

    @override
    def residual(self, motion: Motion) -> ca.SX:
        leader, follower = map(motion.sole_coordinate, self.named("joints"))
        return follower - column(self.law(motion, leader))


@dataclass(frozen=True)
class Coupling(Transmission):
    """The coordinate of `follower` is c₀ + c₁ q + c₂ q² + …, for the `coefficients` c and the `leader`'s q."""

    leader: JointName
    follower: JointName
    coefficients: Series = (0.0, 1.0)

    @override
    def law(self, motion: Motion, leader: ca.SX) -> Any:
        value = ca.SX(0)
        for coefficient in reversed(ca.vertsplit(self.coefficients)):
            value = value * leader + coefficient
        return value


@dataclass(frozen=True)
class Gear(Transmission):
    """`follower` turns by `ratio` times the `leader`'s angle, plus `offset` [rad].

    Two spur gears whose axes point the same way have minus the leader's teeth over the follower's as their ratio.
    """

    leader: JointName
    follower: JointName
    ratio: Number
    offset: Number = 0.0

    @override
    def law(self, motion: Motion, leader: ca.SX) -> Any:
        _require_unit(motion, self.leader, "rad")
        _require_unit(motion, self.follower, "rad")
        return self.ratio * leader + self.offset


@dataclass(frozen=True)
class Rack(Transmission):
    """`rack` slides by `radius` [m] times the `pinion`'s angle, plus `offset` [m]. A negative radius reverses it."""

    pinion: JointName
    rack: JointName
    radius: Number
    offset: Number = 0.0

    @override
    def law(self, motion: Motion, leader: ca.SX) -> Any:
        _require_unit(motion, self.pinion, "rad")
        _require_unit(motion, self.rack, "m")
        return self.radius * leader + self.offset


@dataclass(frozen=True)
class Driver(Constraint):
    """Makes a `joint` follow a constant `speed`, a CasADi `function` of time, or `coordinates` sampled at `times` [s].

    At a `speed`, the coordinate at t = 0 is the joint's own start `coordinate`, or else zero. Samples are joined by a
    cubic spline, which goes on at a steady speed past their ends or, if `periodic`, repeats.
    """

    joint: JointName
    _: KW_ONLY
    speed: Number = None
    function: Callable[..., Any] | None = None
    times: Times = None
    coordinates: Values = None
    periodic: bool = False
    relative = True
    portable = True

    @property
    @override
    def smooth(self) -> bool:
        return self.function is None

    @override
    def check(self) -> None:
        if (self.times is None) != (self.coordinates is None):
            raise ModelError("give both 'times' and 'coordinates', or neither.")
        if sum(source is not None for source in (self.speed, self.function, self.times)) != 1:
            raise ModelError("give just one of a 'speed', a 'function', or 'times' and 'coordinates'.")
        if self.times is None:
            if self.periodic:
                raise ModelError("only samples can be 'periodic'. Give 'times' and 'coordinates', or leave it out.")
        elif len(self.times) != len(self.coordinates):
            raise ModelError(
                f"it has {len(self.times)} 'times' but {len(self.coordinates)} 'coordinates'. Give one for each."
            )
        elif self.periodic and abs(self.coordinates[-1] - self.coordinates[0]) > 1e-6 * np.ptp(self.coordinates):
            raise ModelError("to be 'periodic', its last coordinate must repeat its first.")

    @override
    def residual(self, motion: Motion) -> ca.SX:
        return motion.sole_coordinate(self.joint) - self._target(motion)

    @override
    def breaks(self, model: Model, p: Array, start: float, end: float) -> Array:
        """Where the samples leave a long stretch of rest or steady speed, and where they settle into one."""
        if self.times is None:
            return np.zeros(0)
        times = model.value(self.times)
        bends = abs(np.diff(np.diff(model.value(self.coordinates, p)) / np.diff(times)))
        busy = np.flatnonzero(bends > _STEADY * bends.max(initial=0))
        first, last = np.diff(busy, prepend=-np.inf) > _LONG, np.diff(busy, append=np.inf) > _LONG
        edges: Array = times[np.concatenate([busy[first], busy[last] + 2])]
        if not self.periodic:
            return edges
        if len(bends) - len(busy) < _LONG:
            return np.zeros(0)
        period = times[-1] - times[0]
        laps = np.arange((start - times[0]) // period, (end - times[0]) / period)
        return np.ravel(period * laps[:, None] + edges)

    def _target(self, motion: Motion) -> ca.SX:
        if self.function is not None:
            return traced(self.function, 1, t=motion.time, motion=motion)
        if self.speed is not None:
            start = motion.model.joints[self.joint].coordinate
            return column(self.speed * motion.time + (0 if start is None else start))
        ends = "periodic" if self.periodic else "not-a-knot"
        return Spline(motion.model.value(self.times), self.coordinates, ends)(motion.time)  # type: ignore[arg-type]
