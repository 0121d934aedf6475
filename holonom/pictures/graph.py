"""A mechanism's graph, with its spanning tree and cuts."""

from collections import Counter
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from topology import GROUND, Array, Model, spanning_tree

from .figures import COLORS, INK, axes, legend, literal

if TYPE_CHECKING:
    from ..engine import Engine

_STYLES: dict[str, dict[str, Any]] = {
    "tree joint": {"color": INK, "linewidth": 2},
    "cut joint": {"color": COLORS[3], "linestyle": "--"},
    "constraint": {"color": COLORS[2], "linestyle": ":", "linewidth": 2},
}
_BENDS = (0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45)
_MOST_LABELLED = 150


def draw_graph(engine: Engine, target: Axes | Figure | None = None) -> Axes:
    """Bodies grow from the ground on the left. Cut joints and constraints arch between them."""
    model, ax = engine.model, axes(target)
    tree = spanning_tree(model) if engine.absolute else engine.kinematics.tree
    places = _layout(nx.DiGraph([(b.inboard, b.outboard) for b in tree.branches if b.outboard in model.bodies]))
    in_tree = set() if engine.absolute else {branch.joint for branch in tree.branches} - set(tree.welded)
    edges = [
        ("tree joint" if name in in_tree else "cut joint", name, joint.parent, joint.child)
        for name, joint in model.joints.items()
    ]
    edges += [("constraint", name, *ends) for name in model.constraints for ends in _ends(model, name)]
    nearby = KDTree(list(places.values()))
    labelled, bends = len(places) <= _MOST_LABELLED, Counter[frozenset[str]]()

    def label(at: Array, text: str, size: int, ink: str, **box: Any) -> None:
        if labelled:
            ax.text(*at, literal(text), ha="center", va="center", size=size, color=ink, bbox=box)  # type: ignore[call-arg]

    for kind, name, *ends in edges:
        a, b = (places[end] for end in sorted(ends))
        bends[pair := frozenset(ends)] += kind != "tree joint"
        aside = (b - a)[::-1] * [-1, 1]
        s = np.linspace(0, 1, 31)[:, None]
        curves = [a + s * (b - a) + 4 * s * (1 - s) * bend * aside for bend in _BENDS]
        if kind == "tree joint":
            curve = curves[0]
        else:  # the arch that keeps furthest from the other bodies, and that no other joint of this pair has taken
            room = [min(np.min(nearby.query(one[6:-6])[0]), 0.25) - 0.01 * k for k, one in enumerate(curves)]
            order = sorted(range(1, len(curves)), key=room.__getitem__, reverse=True)
            curve = curves[order[(bends[pair] - 1) % len(order)]]
        ax.plot(*curve.T, **_STYLES[kind])
        label(curve[15], name, 8, _STYLES[kind]["color"], boxstyle="round,pad=0.15", color="white")
    ax.scatter(nearby.data[:, 0], nearby.data[:, 1], s=12, color=COLORS[0], zorder=2.5)
    for body, at in places.items():
        label(at, body, 9, "white", boxstyle="round,pad=0.35", color=INK if body == GROUND else COLORS[0])
    legend(
        ax, [Line2D([], [], label=kind, **style) for kind, style in _STYLES.items() if any(e[0] == kind for e in edges)]
    )
    ax.margins(0.1)
    ax.set_axis_off()
    if not isinstance(target, Axes):
        columns, rows = np.ptp(list(places.values()), axis=0)
        longest = max(map(len, model.bodies)) + max(map(len, model.joints))
        size = 3 + columns * (0.5 + 0.075 * min(longest, 50)), 2 + 0.9 * rows
        ax.get_figure(root=True).set_size_inches(*np.minimum(size, 40))  # type: ignore[union-attr]
    return ax


def _layout(tree: nx.DiGraph[Any]) -> dict[str, Array]:
    """Across by depth. Each leaf has a row of its own, and every other body is level with its children's middle."""
    depths, leaves = nx.shortest_path_length(tree, GROUND), 0
    rows: dict[str, float] = {}
    for body in nx.dfs_postorder_nodes(tree, GROUND):
        below = [rows[child] for child in tree[body]]
        rows[body] = (min(below) + max(below)) / 2 if below else float(leaves := leaves - 1)
    return {body: np.array([depths[body], row]) for body, row in rows.items()}


def _ends(model: Model, constraint: str) -> list[tuple[str, str]]:
    """The pairs of bodies that a constraint ties. One that names a single body ties it to the ground."""
    bodies = []
    for _, section, name in model.constraints[constraint].references():
        if section in ("bodies", "points", "joints"):
            part = name if section == "bodies" else getattr(model, section)[name]
            bodies.append(getattr(part, "body", getattr(part, "child", name)))
    bodies = list(dict.fromkeys(bodies))
    return list(pairwise(bodies if len(bodies) != 1 or bodies == [GROUND] else [GROUND, *bodies]))
