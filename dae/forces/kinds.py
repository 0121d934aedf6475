"""What a force is, and the most common kinds."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, override

import casadi as ca

from topology import Model, ModelError, Motion, Part, column
from topology.fields import JointName, NotNegative, Number, Series, TwoPoints

_ROUNDING = 1e-12  # of the mechanism's reach
_COINCIDENT = 1e-5  # of its size: any closer, and a run's own error sets the direction between two points

type Load = tuple[Any, Any]


class Evolution(NamedTuple):
    """How one of a force's own states changes: its `rate`, its value at the `start`, and its typical size."""

    rate: Any
    start: Any = 0.0
    scale: Any = 1.0  # of the parameters alone


@dataclass(frozen=True)
class Force(Part, abstract=True):
    """Acts on the mechanism. A new kind gives a `potential`, `loads`, or both."""

    section = "forces"
    relative: ClassVar[bool] = False  # true if moving all its bodies as one changes nothing
    applied: ClassVar[bool] = False  # true for an actuator, whose share the open equations list apart
    smooth: ClassVar[bool] = False  # true if it acts everywhere and always, so that no step can pass it by
    stiff: ClassVar[bool] = True  # false if it cannot change quickly with the state

    def input_size(self, model: Model) -> int:
        """The size of this force's input, which takes its name and is `motion.input`."""
        return 0

    def potential(self, motion: Motion) -> Any:
        """Stored energy [J]."""
        return 0.0

    def loads(self, motion: Motion) -> Iterable[Load]:
        """Pairs of a velocity and the effort along it, whose product is the power that the force puts in.

        A force at a point is `(motion.velocity(point), force)`, a torque `(motion.angular_velocity(body), torque)`,
        and an effort in a joint `(motion.rate(joint), effort)`.
        """
        return ()

    def kinetic_energy(self, motion: Motion) -> Any:
        """Kinetic energy [J] beyond the bodies' own, in terms of joint coordinates and rates."""
        return 0.0

    def evolve(self, motion: Motion) -> Mapping[str, Evolution]:
        """The course of each `motion.state(name)` that this force keeps."""
        return {}

    def gaps(self, motion: Motion) -> Iterable[Any]:
        """Dimensionless distances from where the force switches on. The integrator slows down as one nears zero."""
        return ()


def joint_effort(motion: Motion, joint: str, effort: ca.SX) -> Load:
    """An effort along each rate of a joint, as a load."""
    rate = motion.rate(joint)
    if effort.numel() != rate.numel():
        raise ModelError(
            f"the joint {joint!r} has {rate.numel()} rates, but this force gives {effort.numel()} effort(s). "
            "Name a joint with one freedom, or build the joint from several such."
        )
    return rate, effort


class Span:
    """The line between two points, whose `length` stays smooth where they coincide."""

    def __init__(self, motion: Motion, between: tuple[str, str]) -> None:
        start, end = (motion.position(name) for name in between)
        self._motion, self._apart = motion, end - start
        self.length = ca.sqrt(ca.sumsqr(self._apart) + (_ROUNDING * motion.model.reach) ** 2)
        self.drawn = ca.norm_2(motion.model.points[between[1]].at - motion.model.points[between[0]].at)

    def damped(self, damping: Callable[[ca.SX], Any]) -> Load:
        """A damper's load, from its force per speed as a function of the velocity of parting.

        Points that coincide part along their relative velocity, so there the damper resists all of it.
        """
        velocity, square = self._motion.derivative(self._apart), ca.sumsqr(self._apart)
        blur = ca.fmax((_COINCIDENT * self._motion.model.size) ** 2 - square, 0)
        parting = (self._apart * ca.dot(self._apart, velocity) + blur * velocity) / (square + blur)
        return velocity, -damping(parting) * parting


def check_ends(between: tuple[str, str]) -> None:
    """Raises ModelError if a force's two ends are one."""
    if between[0] == between[1]:
        raise ModelError(f"'between' names {between[0]!r} twice. Name two different ones.")


def check_range(lower: Any, upper: Any) -> None:
    """Raises ModelError if two limits, of which either may be absent, are the wrong way round."""
    if lower is not None and upper is not None and lower > upper:
        raise ModelError(f"'lower' is {lower:g}, above 'upper', {upper:g}. Swap them.")


@dataclass(frozen=True)
class Spring(Force):
    """A linear spring [N/m] and damper [N s/m] `between` two points, slack at `rest_length` [m] (absent: as drawn)."""

    between: TwoPoints
    _: KW_ONLY
    stiffness: Number = 0.0
    damping: Number = 0.0
    rest_length: NotNegative = None
    relative = True
    smooth = True

    @override
    def check(self) -> None:
        check_ends(self.between)

    @override
    def potential(self, motion: Motion) -> Any:
        span = Span(motion, self.between)
        return self.stiffness / 2 * (span.length - (span.drawn if self.rest_length is None else self.rest_length)) ** 2

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        return [Span(motion, self.between).damped(lambda _: self.damping)]


@dataclass(frozen=True)
class JointSpring(Force):
    """A linear spring and damper on the coordinate of a `joint`, slack at `rest`."""

    joint: JointName
    _: KW_ONLY
    stiffness: Number = 0.0
    damping: Number = 0.0
    rest: Number = 0.0
    relative = True

    @override
    def potential(self, motion: Motion) -> Any:
        if self.stiffness.is_zero():
            return 0.0
        return self.stiffness / 2 * (motion.sole_coordinate(self.joint) - self.rest) ** 2

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        rate = motion.rate(self.joint)  # a damper alone suits any joint
        return [(rate, -self.damping * rate)]


@dataclass(frozen=True)
class Effort(Force):
    """A constant torque [N m] or force [N] along each rate of a `joint`, from the parent on the child."""

    joint: JointName
    value: Series
    applied = True
    stiff = False

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        return [joint_effort(motion, self.joint, column(self.value))]


@dataclass(frozen=True)
class Motor(Force):
    """An effort along each rate of a `joint`: `gear` times an input, which has this force's name.

    The input is zero unless given, and saturates at `lower` and `upper`.
    """

    joint: JointName
    _: KW_ONLY
    gear: Number = 1.0
    lower: Number = None
    upper: Number = None
    applied = True
    stiff = False

    @override
    def check(self) -> None:
        check_range(self.lower, self.upper)

    @override
    def input_size(self, model: Model) -> int:
        return max(1, sum(len(move.slides) for move in model.moves[self.joint]))

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        command = motion.input if self.lower is None else ca.fmax(motion.input, self.lower)
        command = command if self.upper is None else ca.fmin(command, self.upper)
        return [joint_effort(motion, self.joint, self.gear * command)]
