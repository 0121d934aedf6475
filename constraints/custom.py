"""The user's own constraints, each given by one Python function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, override

import casadi as ca

from topology import ModelError, Motion, arity, traced

from .kinds import Constraint


def _called(function: Callable[..., Any], motion: Motion) -> ca.SX:
    return traced(function, t=motion.time, motion=motion) if arity(function) == 2 else traced(function, motion=motion)


@dataclass(frozen=True)
class Holonomic(Constraint):
    """Holds at zero what `function(motion)` or `function(t, motion)` returns: CasADi expressions of positions."""

    function: Callable[..., Any]
    portable = True

    @override
    def residual(self, motion: Motion) -> ca.SX:
        return _called(self.function, motion)


@dataclass(frozen=True)
class Nonholonomic(Constraint):
    """Holds at zero what `function(motion)` or `function(t, motion)` returns, which must be linear in velocities."""

    function: Callable[..., Any]
    portable = True

    @override
    def slip(self, motion: Motion) -> ca.SX:
        slip = _called(self.function, motion)
        if not all(ca.depends_on(row, motion.speeds) for row in ca.vertsplit(slip)):
            raise ModelError("its function returns something with no velocity in it. Make that a holonomic constraint.")
        return slip
