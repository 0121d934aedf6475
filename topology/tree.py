"""The spanning tree, which has the coordinates, and the cuts, which become constraints."""

import heapq
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx

from .errors import ModelError, listing
from .model import Model
from .moves import Ball, Move, Slide
from .parts import GROUND
from .spatial import Pose


class Phantom(NamedTuple):
    """A massless copy of a joint's child, welded to it, so that a joint in a loop can keep its coordinates."""

    joint: str


type Node = str | Phantom


@dataclass(frozen=True)
class Branch:
    """An edge of the tree, leading away from the ground. `sign` is −1 where it runs from child to parent."""

    joint: str | None  # None for the freedom that absolute coordinates give to a body
    inboard: Node
    outboard: Node
    sign: int
    moves: list[Move]  # in the joint's own order
    frames: tuple[Pose, Pose]  # as drawn on the inboard and the outboard body


@dataclass(frozen=True)
class Tree:
    """Branches in depth-first order; the joints that are cut; and those closed by welding their phantoms."""

    branches: list[Branch]
    cuts: list[str]
    welded: list[str]


def spanning_tree(model: Model, keep: Collection[str] = (), *, absolute: bool = False) -> Tree:
    """Joint coordinates on the cheapest tree or, if `absolute`, six freedoms for each body.

    The joints in `keep` have coordinates of their own even where they close a loop.
    """
    graph = model.mechanism.graph
    if adrift := graph.nodes - nx.node_connected_component(graph, GROUND):
        raise ModelError(
            f"No chain of joints connects {listing(name for name in graph if name in adrift)} to the ground. "
            "Add the missing joint, or a floating joint if the part is meant to be loose."
        )
    kept = {name for name, joint in model.joints.items() if name in keep or joint.closure(Pose()) is None}
    edges = _grow(model, graph, kept)
    below: dict[Node, list[Branch]] = defaultdict(list)
    if absolute:
        order = nx.dfs_preorder_nodes(nx.DiGraph([(a, b) for _, a, b in edges]), GROUND)
        for body in list(order)[1:]:
            frame = Pose(p=model.bodies[body].center)
            below[GROUND].append(Branch(None, GROUND, body, 1, [Slide((0, 1, 2)), Ball()], (frame, frame)))
        edges = []
    for name, inboard, outboard in edges:
        sign = 1 if inboard == model.joints[name].parent else -1
        F, M = model.frames[name]
        below[inboard].append(Branch(name, inboard, outboard, sign, model.moves[name], (F, M) if sign > 0 else (M, F)))
    in_tree = {name for name, _, _ in edges}
    closing = [name for name in model.joints if name not in in_tree]
    welded = [name for name in closing if name in kept and model.moves[name]]
    for name in welded:
        parent = model.joints[name].parent
        below[parent].append(Branch(name, parent, Phantom(name), 1, model.moves[name], model.frames[name]))
    branches, stack = [], below[GROUND][::-1]
    while stack:
        branches.append(stack.pop())
        stack += below[branches[-1].outboard][::-1]
    return Tree(branches, [name for name in closing if name not in kept or not model.moves[name]], welded)


def _grow(model: Model, graph: nx.MultiGraph[str], kept: Collection[str]) -> list[tuple[str, str, str]]:
    """Prim's algorithm: welds and kept joints first, then those with few freedoms, then the shallowest.

    Massless bodies are drawn into the tree by both their joints, because as leaves they need extra terms.
    """

    def cost(name: str) -> tuple[bool, int, bool]:
        joint = model.joints[name]
        freedoms = sum(len(move.slides) for move in model.moves[name])
        massive = all(model.masses[body] or body == GROUND for body in (joint.parent, joint.child))
        return bool(freedoms) and name not in kept, freedoms, massive

    edges, reached = [], set()
    queue = [((False, 0, False), 0, 0, "", GROUND, GROUND)]
    while queue:
        _, depth, _, name, inboard, body = heapq.heappop(queue)
        if body in reached:
            continue
        reached.add(body)
        if body != GROUND:
            edges.append((name, inboard, body))
        for _, other, data in graph.edges(body, data=True):
            if other not in reached:
                heapq.heappush(queue, (cost(data["name"]), depth + 1, data["order"], data["name"], body, other))
    return edges
