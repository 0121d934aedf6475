"""Minimal coordinates for bodies that hang on rods: each rod becomes a massless link with a joint at either end.

The mechanism is then a tree, which needs no multipliers. Its states go back into the user's own coordinates, so the
results, with the rods' forces, know nothing of the links.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import casadi as ca
import networkx as nx
import numpy as np

from constraints import Closure, Distance
from dae import (
    Equations,
    Inputs,
    Outputs,
    Progress,
    Record,
    Settings,
    Signals,
    SimulationError,
    Simulator,
    Start,
    Surroundings,
    equations_of_motion,
)
from topology import (
    Body,
    Floating,
    JointSpace,
    Model,
    Motion,
    Numeric,
    Planar,
    Pose,
    Revolute,
    Spherical,
    column,
    spatial,
)

from .engine import Engine
from .results import Trajectory

_ALONG = column(1, 0, 0)  # a link's direction, in the axes of its joints
_HALF_TURN = ca.diag(column(-1, -1, 1))


class _Hinge(Revolute, abstract=True):
    may_idle = True  # a particle turns on it with no inertia


class _Link(NamedTuple):
    """The points that a rod joins, and the axes of its joints as drawn."""

    ends: tuple[str, str]
    axes: ca.SX
    hinged: bool


class Slings:
    """Runs the rewritten mechanism, whose joints are those of `origin` followed by the links'."""

    def __init__(self, origin: Engine, own: Equations, links: list[_Link]) -> None:
        self.origin, self.equations = origin, own
        surroundings = Surroundings(own, Closure(JointSpace(own.model, own.kinematics), own.rows))
        self._simulator = Simulator(own, surroundings, origin.compile)
        Q, V = (column(*parts) for parts in zip(*map(self._joint_state, links), strict=True))
        self._of_links = Numeric.of([origin.equations.x, origin.equations.p], [Q, V])
        self._to_tree, self._from_tree = surroundings.to_tree, surroundings.from_tree
        self._gaps = Numeric.of([own.q, own.p], [own.rows.g])

    @classmethod
    def of(cls, origin: Engine) -> Slings | None:
        """None unless the mechanism has rods, and is a tree once they are links."""
        model = origin.model
        if not model.constraints or not all(type(part) is Distance for part in model.constraints.values()):
            return None
        for kind in (Floating, Planar):
            loose = {name: joint for name, joint in model.mechanism.joints.items() if isinstance(joint, kind)}
            if _rods_close_no_loop(model, loose):
                linked, links = _linked(model, getattr(next(iter(loose.values())), "axis", None))
                own = equations_of_motion(linked)
                return None if own.rows.live else cls(origin, own, links)
        return None

    def run(
        self, begun: Start, outputs: Outputs, inputs: Inputs | None, settings: Settings, progress: Progress | None
    ) -> Trajectory | None:
        """From a start of `origin`. None if a rod leaves the plane of its hinges."""
        if (start := self._start(begun)) is None:
            return None
        signals = Signals(self.equations.kinematics, inputs, outputs.times)
        try:
            record = self._simulator.run(start, outputs, signals, settings, progress)
        except (SimulationError, KeyboardInterrupt) as error:
            if (partial := getattr(error, "partial", None)) is not None:
                vars(error)["partial"] = self._restored(partial, begun)
            raise
        return self._restored(record, begun)

    def _start(self, begun: Start) -> Start | None:
        x, p = begun.x, begun.p
        Q, V = map(np.concatenate, zip(self.origin.from_tree(x, begun.near, p), self._of_links(x, p), strict=True))
        q, v, near = self._to_tree(Q, V, p)
        if abs(self._gaps(q, p)[0]).max(initial=0) > 1e-10 * self.origin.model.reach:
            return None
        return Start(begun.t, np.concatenate([q, v, x[len(x) - self.equations.s.numel() :]]), near, p, begun.fresh)

    def _restored(self, record: Record, begun: Start) -> Trajectory:
        origin, count, p = self.origin, len(record.t), record.p
        Q, V = self._from_tree.over(count, record.x, record.near, p)
        q, v, near = origin.to_tree.over(count, Q[:, : origin.space.Q.numel()], V[:, : origin.space.V.numel()], p)
        x = np.hstack([q, v, record.x[:, record.x.shape[1] - origin.equations.s.numel() :]])
        gains = origin.simulator.at(begun, Signals(origin.kinematics, None)).gains
        return Trajectory(origin, record._replace(x=x, near=near, gains=gains))

    def _joint_state(self, link: _Link) -> list[ca.SX]:
        """The coordinates and the rates of a link's two joints. The link does not spin about itself."""
        motion = Motion(self.origin.kinematics)
        R_WA, R_WB = (motion.orientation(end) @ link.axes for end in link.ends)
        w_WA, w_WB = map(motion.angular_velocity, link.ends)
        span = motion.position(link.ends[1]) - motion.position(link.ends[0])
        w_WL = ca.cross(span, motion.derivative(span)) / ca.sumsqr(span)
        R_WL = R_WA @ _pointing(R_WA.T @ spatial.unit(span))
        turns, spins = (R_WA.T @ R_WL, R_WL.T @ R_WB), (R_WA.T @ (w_WL - w_WA), R_WL.T @ (w_WB - w_WL))
        if link.hinged:
            return motion.resolve(column(*(ca.atan2(R[1, 0], R[0, 0]) for R in turns)), column(*(w[2] for w in spins)))
        return motion.resolve(column(*map(spatial.quaternion, turns)), column(*spins))


def _pointing(direction: ca.SX) -> ca.SX:
    """A rotation from x to a direction, about z if that lies in the xy plane."""

    def shortest(start: ca.SX) -> ca.SX:
        return spatial.rotation(column(1 + ca.dot(start, direction), ca.cross(start, direction)))

    return ca.if_else(direction[0] > 0, shortest(_ALONG), shortest(-_ALONG) @ _HALF_TURN)


def _rods_close_no_loop(model: Model, loose: Collection[str]) -> bool:
    """Whether each rod joins parts that no other rod joins, nor any joint but the `loose` ones."""
    groups: nx.utils.UnionFind[str] = nx.utils.UnionFind()
    for name, joint in model.joints.items():
        if name not in loose:
            groups.union(joint.parent, joint.child)
    for rod in model.constraints.values():
        first, second = (model.points[end].body for end in rod.between)
        if groups[first] == groups[second]:
            return False
        groups.union(first, second)
    return True


def _linked(model: Model, normal: Any) -> tuple[Model, list[_Link]]:
    """The model with links in place of its rods: hinged about the `normal` or, if that is None, on ball joints."""
    mechanism, seconds = model.mechanism.copy(), {}
    suffix = " " * max(len(name) for name in (*mechanism.bodies, *mechanism.joints))  # so that no name is taken
    kind, settings = (Spherical, {}) if normal is None else (_Hinge, {"axis": normal})
    for name, rod in model.constraints.items():
        start, end = (mechanism.points[point] for point in rod.between)
        link = mechanism.add(name + suffix, Body(0.0, center=start.at))
        mechanism.add(f"{link}start", kind(start.body, link, at=start.at, **settings))
        seconds[mechanism.add(f"{link}end", kind(link, end.body, at=end.at, **settings))] = rod
    mechanism.constraints.clear()
    linked, links = Model(mechanism), []
    for joint, rod in seconds.items():  # a length may be an expression of the parameters, which no field can hold
        first, last = (model.points[point].at for point in rod.between)
        length = ca.norm_2(last - first) if rod.length is None else rod.length
        first, length = ca.substitute([first, length], [model.p], [linked.p])
        F, M = linked.frames[joint]
        linked.frames[joint] = Pose(F.R, first + length * F.R[:, 0]), M
        links.append(_Link(rod.between, ca.substitute(F.R, linked.p, model.p), normal is not None))
    return linked, links
