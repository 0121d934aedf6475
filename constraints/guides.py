"""Constraints that keep a point on a line, a plane or a curve, or stop it from slipping sideways."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, override

import casadi as ca
import numpy as np

from topology import GROUND, Array, ModelError, Motion, Spline, spatial, splines
from topology.fields import BodyName, Direction, PointName, Position, Positions

from .kinds import Constraint


@dataclass(frozen=True)
class Guide(Constraint, abstract=True):
    """Keeps a `point` on a figure that is drawn on another `body`, without friction."""

    point: PointName
    body: BodyName = GROUND
    unit = "m"
    relative = True

    def offset(self, motion: Motion, origin: ca.SX | None) -> ca.SX:
        """The point as the body sees it, from the drawn `origin` or else from where the point is drawn."""
        point = motion.model.points[self.point]
        if point.body == self.body:
            raise ModelError(f"its point {self.point!r} is fixed on {self.body!r} already. Name a different 'body'.")
        start = motion.position(self.body, point.at if origin is None else origin)
        return motion.orientation(self.body).T @ (motion.position(self.point) - start)


@dataclass(frozen=True, kw_only=True)
class PointOnLine(Guide):
    """Keeps a `point` on the line along `axis` through `at` (absent: the point as drawn), which is fixed in `body`."""

    axis: Direction
    at: Position = None

    @override
    def residual(self, motion: Motion) -> ca.SX:
        return spatial.axes_along(self.axis)[:, :2].T @ self.offset(motion, self.at)


@dataclass(frozen=True, kw_only=True)
class PointOnPlane(Guide):
    """Keeps a `point` on the plane with this `normal` through `at` (absent: the point as drawn), fixed in `body`."""

    normal: Direction
    at: Position = None

    @override
    def residual(self, motion: Motion) -> ca.SX:
        return ca.dot(spatial.unit(self.normal), self.offset(motion, self.at))


@dataclass(frozen=True, kw_only=True)
class PointOnCurve(Guide):
    """Keeps a `point` on the cubic spline through `waypoints` [m], which is fixed in `body`.

    If the last waypoint repeats the first, the curve is a smooth loop. Otherwise it runs straight on past its ends.
    """

    waypoints: Positions

    @override
    def check(self) -> None:
        from scipy.spatial import KDTree

        closed = (ends := _ends(self.waypoints)) == "periodic"
        points, _ = splines.trace_curve(self.waypoints, ends)
        steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
        a, b = KDTree(points[:-1]).query_pairs(steps.max(), output_type="ndarray").T
        apart = np.minimum(b - a, len(steps) - (b - a)) if closed else b - a
        touching = (apart > 8) & (np.linalg.norm(points[a] - points[b], axis=1) < (steps[a] + steps[b]) / 2)
        if touching.any():
            raise ModelError(
                f"its curve meets itself near {points[a[touching][0]].round(6).tolist()}, where the point could take "
                "either way. Use a rail joint, which knows how far along it is."
            )

    @override
    def residual(self, motion: Motion) -> ca.SX:
        drawn, origin = motion.model.value(self.waypoints), self.waypoints[0, :].T
        ends, count = _ends(drawn), len(drawn)
        spline = Spline(np.arange(count, dtype=float), self.waypoints - ca.repmat(origin.T, count, 1), ends)
        p = self.offset(motion, origin)
        # The residual is stationary at the nearest point. So the search for it can be hidden from differentiation,
        # and one Newton step in plain sight makes the first three derivatives exact.
        s = spline.wrapped(splines.frozen(_nearest(spline, p)))
        piece = spline.piece(s)
        s = _newton(piece, s, p)
        across = _never_along(splines.trace_curve(drawn, ends)[1])
        return spatial.axes_along(piece.slope(s), spatial.column(across))[:, :2].T @ (p - piece.value(s))


def _ends(waypoints: Array) -> Literal["periodic", "natural"]:
    gap = np.linalg.norm(waypoints[-1] - waypoints[0])
    return "periodic" if len(waypoints) > 3 and gap <= 1e-9 * np.ptp(waypoints, axis=0).max() else "natural"


def _newton(piece: splines.Piece, s: ca.SX, p: ca.SX) -> ca.SX:
    """One step towards the point of the curve nearest to p. Beyond the centre of curvature it still goes downhill."""
    miss, slope = p - piece.value(s), piece.slope(s)
    square = ca.sumsqr(slope)
    return s + ca.dot(miss, slope) / ca.fmax(square - ca.dot(miss, piece.bend(s)), square / 4)


def _nearest(spline: Spline, p: ca.SX) -> ca.SX:
    """The parameter of the point nearest to p: the best guess on any piece, then refined."""
    best, least = ca.SX(0), ca.SX(np.inf)
    for piece in spline.pieces():
        start, first = piece.start, piece.value(piece.start)
        chord = piece.value(start + 1) - first
        s = start + ca.fmin(ca.fmax(ca.dot(p - first, chord / ca.sumsqr(chord)), 0), 1)
        slope = piece.slope(s)
        s = ca.fmin(ca.fmax(s + ca.dot(p - piece.value(s), slope) / ca.sumsqr(slope), start), start + 1)
        distance = ca.sumsqr(p - piece.value(s))
        best, least = best + (distance < least) * (s - best), ca.fmin(distance, least)
    for _ in range(2):
        best = spline.wrapped(best)
        piece = spline.piece(best)
        best = _newton(piece, _newton(piece, best, p), p)
    return best


def _never_along(tangents: Array) -> Array:
    """The direction that stays farthest from all tangents, to set the residual's axes by: a flat curve's normal."""
    random = np.random.default_rng(0).standard_normal((200, 3))
    options = np.vstack([np.linalg.eigh(tangents.T @ tangents)[1].T, random / np.linalg.norm(random, axis=1)[:, None]])
    return options[abs(options @ tangents.T).max(axis=1).argmin()]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class KnifeEdge(Constraint):
    """A skate or castor-less wheel: `point` has no velocity over the ground along `normal`, which turns with its body.

    Its multiplier is minus the force [N] along the normal.
    """

    point: PointName
    _: KW_ONLY
    normal: Direction
    unit = "m"

    @override
    def slip(self, motion: Motion) -> ca.SX:
        if (body := motion.body_of(self.point)) == GROUND:
            raise ModelError(f"its point {self.point!r} is on the ground. Name a point of the body that slides.")
        return ca.dot(motion.orientation(body) @ spatial.unit(self.normal), motion.velocity(self.point))
