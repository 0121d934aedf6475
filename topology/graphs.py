"""Mechanisms to and from networkx graphs."""

from typing import TYPE_CHECKING, Any

import networkx as nx

from .errors import ModelError
from .joints import Joint
from .parts import GROUND, SECTIONS

if TYPE_CHECKING:
    from .mechanism import Mechanism

_ON_THE_GRAPH = ("name", "gravity", "parameters", *(key for key in SECTIONS if key not in ("bodies", "joints")))
_FOR_DRAWING = ("pos", "color", "label", "weight")  # networkx's own conventions, which say nothing physical


def to_graph(mechanism: Mechanism) -> nx.MultiGraph[str]:
    """Bodies as nodes, joints as edges, and all else among the graph's own attributes."""
    snapshot = mechanism.copy()
    graph: nx.MultiGraph[str] = nx.MultiGraph()
    graph.graph.update({key: getattr(snapshot, key) for key in _ON_THE_GRAPH})
    graph.add_node(GROUND)
    for name, body in snapshot.bodies.items():
        graph.add_node(name, body=body)
    for order, (name, joint) in enumerate(snapshot.joints.items()):
        graph.add_edge(joint.parent, joint.child, key=name, name=name, joint=joint, order=order)
    nx.freeze(graph)
    return graph


def to_table(graph: nx.Graph[Any]) -> dict[str, Any]:
    """The dict that `Mechanism.from_dict` reads.

    An edge that names no parent runs in its own direction or, in an undirected graph, away from the ground.
    """
    if not isinstance(graph, nx.Graph):
        raise ModelError(f"Give a networkx graph, not {type(graph).__name__}.")
    table = {key: graph.graph[key] for key in _ON_THE_GRAPH if key in graph.graph}
    table["bodies"] = {
        str(node): data.get("body") or _physical(data) for node, data in graph.nodes(data=True) if node != GROUND
    }
    depth = nx.single_source_shortest_path_length(graph, GROUND) if GROUND in graph else {}
    edges: list[tuple[Any, Any, Any, dict[str, Any]]]
    if isinstance(graph, nx.MultiGraph):
        edges = list(graph.edges(keys=True, data=True))
    else:
        edges = [(a, b, 0, data) for a, b, data in graph.edges(data=True)]
    joints = table["joints"] = {}
    for a, b, key, data in sorted(edges, key=lambda edge: edge[3].get("order", len(edges))):
        backwards = not graph.is_directed() and depth.get(a, 0) > depth.get(b, 0)
        keys = data["joint"] if isinstance(data.get("joint"), dict) else data
        if "parent" in keys or "child" in keys:
            backwards = keys.get("parent") == b or keys.get("child") == a
        parent, child = (str(b), str(a)) if backwards else (str(a), str(b))
        name = data.get("name", key if isinstance(key, str) else f"{parent}-{child}" + (f"-{key}" if key else ""))
        if name in joints:
            raise ModelError(f"Two edges are named {name!r}. Give each its own 'name'.")
        joint = data.get("joint") or _physical(data)
        if not isinstance(joint, Joint | dict):
            raise ModelError(f"The 'joint' on the edge {(a, b)} is a {type(joint).__name__}. Give a joint, or a dict.")
        joint = joints[name] = {"parent": parent, "child": child} | joint if isinstance(joint, dict) else joint
        ends = (joint["parent"], joint["child"]) if isinstance(joint, dict) else (joint.parent, joint.child)
        if set(ends) != {parent, child}:
            raise ModelError(f"Joint {name!r} joins {ends} but lies on the edge {(a, b)}. Make the two agree.")
    return table


def _physical(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key not in ("name", "order", *_FOR_DRAWING)}
