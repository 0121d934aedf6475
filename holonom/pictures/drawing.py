"""A scene on matplotlib axes: point paths and strobe pictures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection
from scipy.spatial import ConvexHull

from topology import GROUND, Array, ModelError

from ..options import number
from .figures import COLORS, INK, axes, legend, literal
from .scene import Item, Scene, View, paths

if TYPE_CHECKING:
    from ..results import Trajectory

_LINES: dict[str, dict[str, Any]] = {
    "guide": {"linewidths": 1.5, "zorder": 2.1},
    "spring": {"linewidths": 1.2, "zorder": 2.3},
    "rod": {"linewidths": 1.8, "zorder": 2.3},
    "link": {"linewidths": 4.0, "zorder": 2.4},
}
_MARKERS: dict[str, dict[str, Any]] = {
    "support": {"marker": "s", "s": 130, "zorder": 2.2},
    "mass": {"s": 120, "zorder": 2.5},
    "joint": {"s": 38, "facecolors": "white", "linewidths": 1.4, "zorder": 2.6},
    "point": {"s": 6, "zorder": 2.7},
}
_SURFACES = {"plate": 0.2, "solid": 0.6}  # their opacity
_MOST_EXPOSURES = 1000


def plot_paths(run: Trajectory, points: Sequence[str], ax: Axes | None, view: str | None) -> Axes:
    """See `Trajectory.plot_paths`."""
    traced = paths(run, points or None) or paths(run, [body for body in run.engine.model.bodies if body != GROUND])
    ax, seen = stage(Scene(run, 1), ax, view)
    trace(ax, seen, traced)
    if not seen.flat:
        places = np.vstack(list(traced.values())) @ seen.basis.T
        middle, half = (places.min(axis=0) + places.max(axis=0)) / 2, 0.55 * np.ptp(places, axis=0).max()
        frame(ax, middle + (half or run.engine.model.size) * np.array([[-1], [1]]))
    legend(ax)
    return ax


def strobe(run: Trajectory, count: int, points: Sequence[str] | None, ax: Axes | None, view: str | None) -> Axes:
    """See `Trajectory.strobe`."""
    count = int(number(count, "number of exposures", 1, _MOST_EXPOSURES))
    scene, traced = Scene(run, count), paths(run, points)
    ax, seen = stage(scene, ax, view)
    trace(ax, seen, traced)
    for index, opacity in enumerate([*np.linspace(0.1, 0.35, count - 1), 1.0]):
        expose(ax, seen, scene, index, opacity)
    frame(ax, scene.bounds(seen, traced))
    legend(ax)
    return ax


def stage(scene: Scene, target: Axes | Figure | None, view: str | None) -> tuple[Axes, View]:
    """Labelled axes, and the view that they show. Given axes decide between flat and 3-D."""
    seen = scene.view(view)
    ax = axes(target, None if seen.flat else "3d")
    if seen.flat == (ax.name == "3d"):
        if view is not None:
            raise ModelError(f"The view {view!r} does not fit these axes. Only '3d' goes with projection='3d'.")
        seen = scene.view("3d") if seen.flat else View(seen.basis[::2], seen.labels[::2])
    ax.set(**{f"{axis}label": f"{label} [m]" for axis, label in zip("xyz", seen.labels, strict=False)})
    if seen.flat:
        ax.set_aspect("equal")
    return ax, seen


def frame(ax: Any, bounds: Array) -> None:
    """Sets the limits, with one scale for all directions."""
    ax.set(**{f"{axis}lim": tuple(limits) for axis, limits in zip("xyz", bounds.T, strict=False)})
    if ax.name == "3d":
        ax.set_box_aspect(bounds[1] - bounds[0], zoom=0.88)
        ax.locator_params(nbins=4)


def trace(ax: Axes, view: View, traced: dict[str, Array]) -> None:
    """Draws the paths of points."""
    for index, (name, path) in enumerate(traced.items()):
        color = COLORS[(index + 3) % len(COLORS)]
        ax.plot(*(path @ view.basis.T).T, color=color, linewidth=1.2, label=literal(name))


def expose(ax: Any, view: View, scene: Scene, index: int, opacity: float = 1.0) -> list[Artist]:
    """Draws the mechanism at one of the scene's times, and returns what that added."""
    added: list[Artist] = []
    for role in (*_SURFACES, *_LINES, *_MARKERS):
        if not (items := [item for item in scene.items if item.role == role]):
            continue
        corners, colors = [item.at(index) @ view.basis.T for item in items], [item.color for item in items]
        if role in _MARKERS:
            style = {"facecolors": colors, "edgecolors": INK if role == "joint" else "none"} | _MARKERS[role]
            style |= {} if view.flat else {"depthshade": False}
            added.append(ax.scatter(*np.vstack(corners).T, alpha=opacity, **style))
            continue
        collection: Any
        if role in _SURFACES:
            collection = _surfaces(view, items, corners, opacity * _SURFACES[role])
        else:
            corners = [_coiled(line) for line in corners] if role == "spring" else corners
            kind = LineCollection if view.flat else Line3DCollection
            collection = kind(
                corners, colors=colors, alpha=opacity, capstyle="round", joinstyle="round", **_LINES[role]
            )
        (ax.add_collection if view.flat else ax.add_collection3d)(collection, autolim=False)
        added.append(collection)
    if not view.flat:
        ax.computed_zorder = False  # whole collections cannot be sorted by depth
    return added


def _surfaces(view: View, items: list[Item], corners: list[Array], opacity: float) -> Any:
    if view.flat:
        outlines = [flat if len(flat) == 3 else flat[ConvexHull(flat, qhull_options="QJ").vertices] for flat in corners]
        colors = [item.color for item in items]
        return PolyCollection(outlines, facecolors=colors, edgecolors=colors, alpha=opacity, zorder=2.05)
    faces = [places[item.triangles] for item, places in zip(items, corners, strict=True)]
    colors = [item.color for item, own in zip(items, faces, strict=True) for _ in own]
    return Poly3DCollection(np.vstack(faces), facecolors=colors, shade=True, alpha=opacity, linewidths=0, zorder=2.05)


def _coiled(line: Array) -> Array:
    """A zigzag between two ends. A line through more points is a cable, and stays straight."""
    if len(line) > 2:
        return line
    span = line[1] - line[0]
    across = np.linalg.svd(span[None])[2][1] * np.linalg.norm(span) if len(span) == 3 else span[::-1] * [-1, 1]
    along, aside = np.r_[0, np.linspace(0.2, 0.8, 14), 1], np.r_[0, 0, np.tile([0.03, -0.03], 6), 0, 0]
    return line[0] + np.outer(along, span) + np.outer(aside, across)  # type: ignore[no-any-return]
