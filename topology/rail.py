"""A joint that runs along a curve."""

from dataclasses import dataclass
from typing import override

import casadi as ca
import numpy as np

from .errors import ModelError
from .fields import Position, Positions
from .joints import Joint
from .spatial import Pose
from .splines import Spline, trace_curve


@dataclass(frozen=True, kw_only=True)
class Rail(Joint):
    """Carries the child, without turning, along the natural cubic spline through the `waypoints` [m].

    The coordinate s runs from 0 to 1, in equal steps from one waypoint to the next. The child is drawn at s = 0.
    """

    waypoints: Positions
    at: Position = None
    units = ("",)
    bounds = (0.0, 1.0)

    @override
    def check(self) -> None:
        super().check()
        if self.at is not None:
            raise ModelError("a rail starts at its first waypoint. Leave 'at' out, or give 'child_at'.")
        trace_curve(self.waypoints, "natural")

    @override
    def origin(self) -> ca.SX:
        return self.waypoints[0, :].T  # type: ignore[no-any-return]

    @override
    def pose(self, q: ca.SX) -> Pose:
        spline = Spline(np.linspace(0, 1, self.waypoints.size1()), self.waypoints, "natural")
        return Pose(p=spline(q) - self.origin())
