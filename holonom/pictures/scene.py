"""What there is to draw of a mechanism, and where it is at each time. No drawing library is used here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import casadi as ca
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from topology import GROUND, Array, ModelError, Part, column, require_names

from ..options import choice
from .figures import COLORS, INK
from .meshes import Triangles, equivalent_box, mesh, ring

if TYPE_CHECKING:
    from ..results import Trajectory

type Role = Literal["link", "plate", "rod", "spring", "guide", "solid", "support", "joint", "point", "mass"]

MARKERS = ("support", "mass", "joint", "point")
_GROUND_COLOR = "#94a3b8"
_PLANES = {"xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}
_MOST_PATHS = 6  # unless they are asked for by name
_MOST_PATH_POINTS = 5000


class Item(NamedTuple):
    """A line, marker or surface. `places` has the shape (times, corners, 3), or (1, corners, 3) if it stays still."""

    role: Role
    name: str
    color: str
    places: Array
    triangles: Triangles | None = None

    def at(self, index: int) -> Array:
        """Its corners at one of the scene's times."""
        return self.places[index % len(self.places)]  # type: ignore[no-any-return]


class View(NamedTuple):
    """The directions that are drawn to the right and up or, in 3-D, those of the three axes."""

    basis: Array
    labels: tuple[str, ...]

    @property
    def flat(self) -> bool:
        """Whether this is a plane."""
        return len(self.labels) == 2


def at_even_times(run: Trajectory, count: int) -> Trajectory:
    """The samples of a run that are nearest to even times."""
    if not len(run):
        raise ModelError("This trajectory has no times, so there is nothing to draw.")
    rows = np.interp(np.linspace(run.t[0], run.t[-1], count), run.t, np.arange(len(run)))
    return type(run)(run.engine, run.record.rows(np.rint(rows).astype(int).tolist()))


def paths(run: Trajectory, names: Sequence[str] | None) -> dict[str, Array]:
    """The positions of the named points over a run or, without names, of the few that move furthest."""
    run = run if len(run) <= _MOST_PATH_POINTS else at_even_times(run, _MOST_PATH_POINTS)
    if names is not None:
        return {name: run.position(name) for name in require_names(names, "points")}
    found = {name: run.position(name) for name in run.engine.model.points}
    reach = {name: np.ptp(path, axis=0).max() for name, path in found.items()}
    furthest = sorted(reach, key=reach.__getitem__, reverse=True)[:_MOST_PATHS]
    return {
        name: path for name, path in found.items() if name in furthest and reach[name] > 1e-6 * run.engine.model.size
    }


class Scene:
    """A mechanism at `count` even times. Bodies that no shape spans are drawn from their joints and points."""

    def __init__(self, run: Trajectory, count: int) -> None:
        self._whole, self._run = run, at_even_times(run, count)
        self.t, self._model, self._p = self._run.t, run.engine.model, run.record.p
        self.name, self.size = self._model.mechanism.name, self._model.size_at(self._p)
        bodies = [name for name in self._model.bodies if name != GROUND]
        self._colors = {GROUND: _GROUND_COLOR} | {name: COLORS[k % len(COLORS)] for k, name in enumerate(bodies)}
        self._poses = _poses(self._run)

    @cached_property
    def items(self) -> list[Item]:
        """Everything to draw."""
        anchors: dict[str, list[Array]] = defaultdict(list)
        found = [*self._joints(anchors), *self._points(anchors), *self._connections(anchors), *self._shapes()]
        solids: dict[str, list[Array]] = defaultdict(list)
        for item in found:
            if item.role == "solid":
                solids[item.name].append(item.at(0))
        for body in self._model.mechanism.bodies:
            nodes = self._carried(body, np.array(anchors[body]))[0]
            if not any(_holds(corners, nodes) for corners in solids[body]):
                found += self._skeleton(body, anchors[body], shaped=bool(solids[body]))
        return found

    def view(self, name: str | None) -> View:
        """The named view or else, if the mechanism moves in a plane, that plane."""
        if name is not None:
            choice(name, (*_PLANES, "3d"), "view")
        normal = None if name else self._normal()
        if normal is not None and abs(normal).max() > 1 - 1e-9:
            name = "xyz".replace("xyz"[abs(normal).argmax()], "")
        if name in _PLANES:
            return View(np.eye(3)[list(_PLANES[name])], tuple(name))
        if normal is None:
            # The last axis is drawn upright, and a cyclic order keeps the picture from being a mirror image.
            order = np.roll(np.arange(3), 2 - abs(self.up).argmax())
            return View(np.eye(3)[order], tuple("xyz"[k] for k in order))
        up = self.up if abs(self.up @ normal) < 0.99 else np.eye(3)[abs(normal).argmin()]
        right = np.cross(up, normal) / np.linalg.norm(np.cross(up, normal))
        return View(np.array([right, np.cross(normal, right)]), ("across the plane", "up the plane"))

    @property
    def up(self) -> Array:
        """Against gravity, or else along z."""
        gravity = self._value(self._model.gravity)
        return -gravity / np.linalg.norm(gravity) if gravity.any() else np.eye(3)[2]

    def bounds(self, view: View, traced: dict[str, Array]) -> Array:
        """The lower and upper limits along the view's directions that hold everything, with a margin."""
        places = np.vstack([*(item.places.reshape(-1, 3) for item in self.items), *traced.values()]) @ view.basis.T
        low, high = places.min(axis=0), places.max(axis=0)
        longest = (high - low).max() or self.size
        half = np.maximum((high - low) / 2 + 0.06 * longest, 0.15 * longest)
        return (low + high) / 2 + np.array([-half, half])  # type: ignore[no-any-return]

    def _normal(self) -> Array | None:
        """The direction that no body moves along or turns, if there is one. Among several, the drawing's thinnest."""
        poses = _poses(at_even_times(self._whole, 24))
        changes, centers = [], []
        for body, (R, p) in poses.items():
            center = p + R @ self._value(self._model.bodies[body].center)
            changes += [(R @ R[0].T - np.eye(3)).reshape(-1, 3), (center - center[0]) / self.size]
            centers.append(center[0])
        _, sizes, directions = np.linalg.svd(np.vstack(changes), full_matrices=False)
        still = directions[sizes <= 1e-4 * sizes[0] + 1e-9]
        if len(still) < 2:
            return still[0] if len(still) else None
        places = np.vstack([item.at(0) for item in self.items]) @ still.T
        _, sizes, directions = np.linalg.svd(np.vstack([places - places[0]] * 3), full_matrices=False)
        thin = directions[sizes <= 1e-6 * sizes[0] + 1e-9 * self.size] @ still
        if not len(thin):
            return None
        axis = np.eye(3)[::-1][(np.linalg.norm(thin, axis=0) - 0.1 * abs(self.up))[::-1].argmax()]
        normal = thin.T @ (thin @ axis)
        return normal / np.linalg.norm(normal)  # type: ignore[no-any-return]

    def _value(self, expression: ca.SX) -> Array:
        return self._model.value(expression, self._p)

    def _carried(self, body: str, drawn: Array) -> Array:
        R, p = (values[:1] if body == GROUND else values for values in self._poses[body])
        return p[:, None] + np.reshape(drawn, (-1, 3)) @ R.mT

    def _joints(self, anchors: dict[str, list[Array]]) -> Iterator[Item]:
        for name, joint in self._model.joints.items():
            moves, (F, M) = self._model.moves[name], self._model.frames[name]
            slides = [slide for move in moves for slide in move.slides]
            if sum(slides) >= 2 and len(slides) > 2:  # it lets a body loose, so it holds nothing at any one place
                continue
            on_parent, on_child = self._value(F.p), self._value(M.p)
            anchors[joint.parent].append(on_parent)
            anchors[joint.child].append(on_child)
            if not slides:
                continue
            places = self._carried(joint.child, on_child)
            R, p = self._poses[joint.parent]
            track = ((places - p[:, None]) @ R)[:, 0]  # of the child's end, as drawn on the parent
            sliding = np.linalg.norm(track - on_parent, axis=1).max() > 1e-4 * self.size
            if joint.bounds and len(moves) == len(slides) == 1:
                q = ca.SX.sym("q")
                course = ca.Function("course", [q, self._model.p], [(F @ moves[0].pose(q)).p])
                track = np.array(course(np.linspace(*joint.bounds, 100)[None], self._p)).T
            elif sliding:
                track = np.vstack([on_parent, track])
                along = track @ np.linalg.svd(track - on_parent, full_matrices=False)[2][0]
                track = track[np.argsort(along)[np.linspace(0, len(track) - 1, 12).astype(int)]]
            if sliding or joint.bounds:
                yield Item("guide", name, self._colors[joint.parent], self._carried(joint.parent, track))
            elif GROUND in (joint.parent, joint.child):
                yield Item("support", name, _GROUND_COLOR, places[:1])
            yield Item("joint", name, INK, places)

    def _points(self, anchors: dict[str, list[Array]]) -> Iterator[Item]:
        for name, point in self._model.points.items():
            anchors[point.body].append(at := self._value(point.at))
            yield Item("point", name, INK, self._carried(point.body, at))

    def _connections(self, anchors: dict[str, list[Array]]) -> Iterator[Item]:
        """Whatever runs through several points is a line, and whatever has a centre, axis and radius is a wheel."""
        roles: dict[Role, dict[str, Part]] = {"rod": self._model.constraints, "spring": self._model.forces}
        for role, parts in roles.items():
            for name, part in parts.items():
                points = part.named("points")
                if len(points) > 1:
                    yield Item(role, name, INK, np.stack([self._run.position(point) for point in points], axis=1))
                body, center, axis, radius = (vars(part).get(key) for key in ("body", "center", "axis", "radius"))
                if body is not None and center is not None and axis is not None and radius is not None:
                    across = np.linalg.svd(self._value(axis)[None])[2][[1, 2, 0]]
                    rim = self._value(center) + self._value(radius) * ring(36)[[*range(36), 0]] @ across
                    anchors[body] += [self._value(center), rim[0]]
                    yield Item("link", body, self._colors[body], self._carried(body, rim))

    def _shapes(self) -> Iterator[Item]:
        mechanism, parameters = self._model.mechanism, self._run.parameters
        shapes = list(mechanism.shapes.values())
        shapes += [
            shape for name, body in mechanism.bodies.items() for shape in body.evaluated(parameters).shapes(name)
        ]
        for shape in (shape.cleaned().evaluated(parameters) for shape in shapes):
            corners, triangles = mesh(shape.form, shape.size, shape.at, shape.orientation)
            yield Item("solid", shape.body, self._colors[shape.body], self._carried(shape.body, corners), triangles)

    def _skeleton(self, body: str, anchors: list[Array], *, shaped: bool) -> Iterator[Item]:
        color, (mass, center, inertia) = self._colors[body], map(self._value, self._model.bodies[body])
        nodes = np.reshape(anchors, (-1, 3))
        nodes = nodes[~np.tril(cdist(nodes, nodes) < 1e-4 * self.size, -1).any(axis=1)]
        beyond = not len(nodes) or cdist([center], nodes).max() > cdist(nodes, nodes).max() + 1e-4 * self.size
        if mass[0] and not shaped and (beyond or len(nodes) == 1):
            yield Item("mass", body, color, self._carried(body, center))
        if mass[0] and beyond:  # as in a pendulum
            nodes = np.vstack([nodes, center])
        if len(nodes) == 1 and mass[0] and inertia.any() and not shaped:  # a dot would not show it turning
            corners, triangles = equivalent_box(mass[0], center, inertia)
            yield Item("solid", body, color, self._carried(body, corners), triangles)
        elif len(nodes) == 3:
            yield Item("plate", body, color, self._carried(body, nodes), np.array([[0, 1, 2]]))
            yield Item("link", body, color, self._carried(body, nodes[[0, 1, 2, 0]]))
        elif len(nodes) > 1:
            for ends in zip(*minimum_spanning_tree(cdist(nodes, nodes) / self.size).nonzero(), strict=True):
                yield Item("link", body, color, self._carried(body, nodes[list(ends)]))


def _holds(corners: Array, nodes: Array) -> bool:
    """Whether the nodes lie in a solid's own bounding box, give or take a tenth of its length."""
    middle = corners.mean(axis=0)
    axes = np.linalg.svd(corners - middle, full_matrices=False)[2]
    half = abs((corners - middle) @ axes.T).max(axis=0)
    return bool((abs((nodes - middle) @ axes.T) <= half + 0.2 * half.max()).all())


def _poses(run: Trajectory) -> dict[str, tuple[Array, Array]]:
    """For each body and time, the R and p that take a point as drawn to p + R @ point."""
    bodies = list(run.engine.model.bodies)
    flat = run.evaluate(
        lambda motion: column(
            *(ca.vec(ca.horzcat(motion.orientation(b), motion.position(b, [0, 0, 0]))) for b in bodies)
        )
    )
    poses = flat.reshape(len(run), len(bodies), 4, 3)
    return {body: (poses[:, k, :3].mT, poses[:, k, 3]) for k, body in enumerate(bodies)}
