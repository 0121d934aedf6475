"""The two laws of things that touch: they press, and they grip. Both are continuous, so any integrator can run them."""

from typing import Any

import casadi as ca

from topology import ModelError

_ONSET = 1e3  # a damper pushes at most this many times as hard as its spring, so the force starts from zero
_STOP_PER_PACE = 200.0  # the natural frequency of a default stop
_STOP_DAMPING_RATIO = 3.0
_HARDENING = 1e-2  # of the travel: the depth at which a default stop is twice as hard
_WATCHED = 1e-6  # of the travel: the distance to which an integrator resolves an approach
GRIP_PER_PACE = 1e3  # the natural frequency of a body that friction holds
BEND_SCALE = 1e-6  # of the travel: what the error in a bend is measured against
TINY = 1e-100

type Scales = tuple[float, float, float]  # an inertia, a pace, and the travel


def stored(depth: ca.SX, stiffness: Any, scales: Scales) -> ca.SX:
    """The energy in a spring that is pressed in by `depth`. Without a stiffness, it is hard for the `scales`."""
    stiffness, _, hardening = _hardness(stiffness, None, scales)
    square = ca.fmax(depth, 0) ** 2
    return stiffness * square * (1 / 2 + hardening / 4 * square)  # type: ignore[no-any-return]


def push(depth: ca.SX, rate: ca.SX, stiffness: Any, damping: Any, scales: Scales) -> tuple[ca.SX, ca.SX]:
    """The force of that spring, and that of a damper beside it. Together they never pull."""
    stiffness, damping, hardening = _hardness(stiffness, damping, scales)
    spring, harder = stiffness * ca.fmax(depth, 0), 1 + hardening * depth**2
    damper = ca.SX(0) if damping.is_zero() else ca.fmin(ca.fmax(damping * rate, -spring), _ONSET * spring)
    return harder * spring, harder * damper * (depth > 0)  # or, apart and at rest, the tied limits would have a slope


def _hardness(stiffness: Any, damping: Any, scales: Scales) -> tuple[ca.SX, ca.SX, float]:
    if stiffness is not None:
        return stiffness, ca.SX(0) if damping is None else damping, 0.0
    inertia, pace, travel = scales
    frequency = _STOP_PER_PACE * pace
    damping = 2 * _STOP_DAMPING_RATIO * inertia * frequency if damping is None else damping
    return ca.SX(inertia * frequency**2), ca.SX(damping), (_HARDENING * travel) ** -2


def watched(depth: ca.SX, travel: float) -> ca.SX:
    """A depth as one of `Force.gaps`."""
    return -depth / (_WATCHED * travel)


def grip(bend: ca.SX, slip: ca.SX, static: Any, kinetic: Any, stiffness: Any, damping: Any) -> tuple[ca.SX, ca.SX]:
    """The friction that resists a `slip` velocity, and the rate of the state `bend`.

    A spring and damper lie in series with a Coulomb slider (Xiong, Kikuuwe and Yamamoto, 2013). Below the static level
    the slider is locked, so nothing creeps; above it the friction is exactly a level, whatever the speed.
    """
    held = stiffness * bend + damping * slip  # what it would take to keep the slider locked
    size = ca.sqrt(ca.sumsqr(held) + TINY**2)
    # A load within the static level, even one that reverses at once, asks for at most three times that level.
    broken = ca.fmin(ca.fmax(size / ca.fmax(static, TINY) - 3, 0), 1)
    level = static + (kinetic - static) * broken**2 * (3 - 2 * broken)
    friction = held * (level / ca.fmax(size, level))
    return friction, (friction - stiffness * bend) / damping


def levels(static: Any, kinetic: Any) -> tuple[Any, Any]:
    """A static and a kinetic level, of which either may stand for both. Without any, they are zero."""
    static = kinetic if static is None else static
    return (0.0, 0.0) if static is None else (static, static if kinetic is None else kinetic)


def check_levels(static: Any, kinetic: Any, suffix: str = "") -> None:
    """Raises ModelError if sliding would take more than breaking loose."""
    static, kinetic = levels(static, kinetic)
    if kinetic > static:
        raise ModelError(f"'kinetic{suffix}' is {kinetic:g}, above 'static{suffix}', {static:g}. Swap them.")
