"""The scales from which stops, contacts and friction take their default hardness, at the default parameters."""

from collections.abc import Callable
from functools import lru_cache

import casadi as ca
import networkx as nx
import numpy as np

from topology import GROUND, Array, Model, column, subspace

_STANDARD_GRAVITY = 9.81  # m/s²: a weightless model has no time scale of its own


def pace(model: Model) -> float:
    """A typical rate [1/s]: that of a pendulum as long as the mechanism."""
    return float(np.sqrt((model.falling() or _STANDARD_GRAVITY) / model.size))


@lru_cache(maxsize=1)
def joint_inertia(model: Model, joint: str) -> float:
    """The inertia along a joint's rate [kg or kg m²] if all that it moves were rigid and stretched out.

    It errs on the high side, which makes a default too hard and too well damped, but never too soft.
    """
    part, moves = model.joints[joint], model.moves[joint]
    twist = model.value(subspace(moves, column(*(column(1, 0, 0, 0)[: move.nq] for move in moves)))[:, 0])
    turn, slide = twist[:3], float(np.linalg.norm(twist[3:]))
    beyond, sides = _sides(model), []
    for body, other, frame in zip(
        (part.parent, part.child), (part.child, part.parent), model.frames[joint], strict=True
    ):
        if body != GROUND:
            sides.append(beyond(joint, body, other, model.value(frame.p), model.value(frame.R) @ turn))
    loose = [side for side in sides if not side[0]]
    inertia = max(rotary + mass * slide**2 for _, mass, rotary in loose or sides)
    return inertia or model.mass * float(turn @ turn * model.size**2 + slide**2)


@lru_cache(maxsize=1)  # all the joints of one model are asked about in a row
def _sides(model: Model) -> Callable[[str, str, str, Array, Array], tuple[bool, float, float]]:
    bodies = {name: [model.value(ca.SX(entry)) for entry in body] for name, body in model.bodies.items()}
    places: dict[str, dict[str, Array]] = {name: {} for name in bodies}  # of each joint, as drawn on each body
    for name, part in model.joints.items():
        for body, frame in zip((part.parent, part.child), model.frames[name], strict=True):
            places[body][name] = model.value(frame.p)
    # Joints and centres of mass, linked by their distances within each body. These hold in every pose.
    spans: nx.MultiGraph[tuple[str, str]] = nx.MultiGraph()
    for body, own in places.items():
        if body != GROUND:
            for name, place in own.items():
                spans.add_edge(("body", body), ("joint", name), weight=np.linalg.norm(place - bodies[body][1]))

    def beyond(joint: str, body: str, other: str, at: Array, axis: Array) -> tuple[bool, float, float]:
        """For the side of a joint that starts at `body`: whether it reaches the ground, its mass, and its inertia."""
        view = nx.restricted_view(spans, [("joint", joint), ("body", other)], [])
        reached = nx.single_source_dijkstra_path_length(view, ("body", body))
        grounded = any(("joint", name) in reached for name in places[GROUND])
        (mass,), center, inertia = bodies[body]
        arm = np.cross(axis, center - at)
        rotary, first = axis @ inertia @ axis + mass * arm @ arm, np.linalg.norm(center - at)
        for (section, name), distance in reached.items():
            if section == "body" and name != body:
                (own,), _, inertia = bodies[name]
                mass, rotary = (
                    mass + own,
                    rotary + axis @ axis * (np.trace(inertia) / 2 + own * (first + distance) ** 2),
                )
        return grounded, float(mass), float(rotary)

    return beyond
