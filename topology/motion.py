"""The motion of a mechanism as a constraint, a force or a control law sees it: by name.

Each thing asked for is a port: fresh symbols for a position and a velocity, which know the link they ride on. An
element is differentiated in these few symbols alone, and only then put in terms of the tree's coordinates. So the work
for an element does not grow with the mechanism, and its forces land on the right bodies.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import casadi as ca

from .errors import ModelError, look_up
from .kinematics import Kinematics
from .moves import Move
from .spatial import IDENTITY, ZERO, Pose, column, snap, solve_positive
from .tree import Node


class Slot(NamedTuple):
    """A block of unknowns in the equations: a link's acceleration, a link's v̇, or a constraint's multipliers."""

    kind: Literal["link", "rate", "rows"]
    number: int


class Wrench(NamedTuple):
    """A force [N] and a torque [N m], in world axes."""

    force: ca.SX
    torque: ca.SX


@dataclass(frozen=True)
class Port:
    """Symbols for a `place` and a `speed`, and what they stand for."""

    body: Node | None  # None on a joint
    slot: Slot
    place: ca.SX
    speed: ca.SX
    place_rate: ca.SX  # in these symbols
    place_value: ca.SX
    speed_value: ca.SX
    jacobian: ca.SX  # of the speed by the slot's twist or velocities
    bias: Callable[[], ca.SX]  # the speed's rate while v̇ = 0


class Motion:
    """CasADi expressions for the named things of a mechanism, in world axes and SI units."""

    def __init__(self, kinematics: Kinematics, owner: str = "", *, relative: bool = False) -> None:
        """An element that is `relative` sees only how bodies move on one another, so it gets the cheapest axes."""
        self.kinematics, self.model, self.owner, self.relative = kinematics, kinematics.model, owner, relative
        self.time = self.model.t
        self.ports: dict[Hashable, Port] = {}
        self.states: dict[str, ca.SX] = {}
        self.loads: dict[str, ca.SX] = {}
        self._view = Pose() if relative else kinematics.base

    @property
    def input(self) -> ca.SX:
        """This force's own input."""
        return look_up(self.model.inputs, self.owner, "input")

    def parameter(self, name: str) -> ca.SX:
        """One of the mechanism's parameters."""
        return look_up(self.model.parameters, name, "parameter")

    def state(self, name: str) -> ca.SX:
        """One of this force's own scalar states, which its `evolve` describes."""
        return self.states.setdefault(name, ca.SX.sym("s"))

    def load(self, joint: str) -> Wrench:
        """The reaction in a joint, parent on child. Only `evolve` may use it, as it depends on all the forces."""
        look_up(self.model.joints, joint, "joint")
        return Wrench(*ca.vertsplit(self.loads.setdefault(joint, ca.SX.sym("load", 6)), 3))

    def body_of(self, name: str) -> str:
        """The body that carries a named point or, if there is no such point, the body of that name."""
        if isinstance(name, str) and name in self.model.points:
            return self.model.points[name].body
        if not isinstance(name, str) or name not in self.model.bodies:
            look_up(self.model.points | self.model.bodies, name, "point or body")
        return name

    def position(self, name: str, at: Any = None) -> ca.SX:
        """Of a named point; or of the point of a body that is drawn `at`, by default its centre of mass."""
        return self._named_point(name, at).place

    def velocity(self, name: str, at: Any = None) -> ca.SX:
        """Of the same point as `position`."""
        return self._named_point(name, at).speed

    def orientation(self, body: str) -> ca.SX:
        """The 3x3 rotation that takes a body's vectors, as drawn, to where they point now."""
        return ca.reshape(self._named_frame(body).place, 3, 3)

    def angular_velocity(self, body: str) -> ca.SX:
        """Of a body."""
        return self.orientation(body) @ self._named_frame(body).speed

    def coordinate(self, joint: str) -> ca.SX:
        """A joint's coordinates, as in the results."""
        return look_up(self.model.joints, joint, "joint").report(self.own_coordinates(joint))

    def sole_coordinate(self, joint: str) -> ca.SX:
        """The coordinate of a joint that must have just one."""
        if (count := len(look_up(self.model.joints, joint, "joint").units)) != 1:
            raise ModelError(
                f"it needs a joint with one coordinate, but {joint!r} has {count}. "
                "Name a revolute, prismatic, helical or rail joint, or build the joint from several such."
            )
        return self.coordinate(joint)

    def rate(self, joint: str) -> ca.SX:
        """A joint's rates, as in the results."""
        if not look_up(self.model.joints, joint, "joint").world_rates:
            return self.own_rates(joint)
        return ca.vec(self.joint_frame(joint, 0).R @ ca.reshape(self.own_rates(joint), 3, -1))

    def derivative(self, expression: ca.SX) -> ca.SX:
        """The time derivative of an expression, leaving out what accelerations contribute."""
        places = column(self.time, *(port.place for port in self.ports.values()))
        rates = column(1, *(port.place_rate for port in self.ports.values()))
        return ca.densify(ca.jtimes(expression, places, rates)) if expression.numel() else expression

    def resolve(self, *expressions: ca.SX) -> list[ca.SX]:
        """The expressions in terms of the tree's coordinates and velocities."""
        if not self.ports:
            return list(expressions)
        symbols = [symbol for port in self.ports.values() for symbol in (port.place, port.speed)]
        values = [value for port in self.ports.values() for value in (port.place_value, port.speed_value)]
        return ca.substitute(list(expressions), symbols, values)

    @property
    def speeds(self) -> ca.SX:
        """The velocity symbols of all ports."""
        return column(*(port.speed for port in self.ports.values()))

    @property
    def _symbols(self) -> ca.SX:
        """All that a user's function can have got from this motion."""
        own = [port.place for port in self.ports.values()], list(self.states.values()), list(self.loads.values())
        return column(self.time, self.model.p, self.model.u, self.kinematics.near, self.speeds, *own)

    def by_speeds(self, expression: ca.SX) -> ca.SX:
        """The Jacobian of an expression by `speeds`."""
        return ca.jacobian(expression, self.speeds) if self.ports else ca.SX(expression.numel(), 0)

    def by_port(self, matrix: ca.SX) -> list[tuple[Port, ca.SX]]:
        """Resolved columns, one for each entry of `speeds`, as columns for each port's slot. Zeros are left out."""
        blocks, first = [], 0
        for port in self.ports.values():
            block, first = matrix[:, first : first + port.speed.numel()], first + port.speed.numel()
            if not block.is_zero():
                blocks.append((port, ca.densify(block @ port.jacobian)))
        return blocks

    def frame(self, body: Node, drawn: Pose, key: Hashable) -> Pose:
        """Where a frame drawn on a body is now. `key` names it among this motion's ports."""
        point, axes = self._point(body, drawn.p, (key, "origin")), self._axes(body, drawn.R, (key, "axes"))
        return Pose(ca.reshape(axes.place, 3, 3), point.place)

    def joint_frame(self, joint: str, side: int) -> Pose:
        """Frame F (side 0) or M (side 1) of a joint."""
        part = self.model.joints[joint]
        return self.frame((part.parent, part.child)[side], self.model.frames[joint][side], (joint, side))

    def own_coordinates(self, joint: str) -> ca.SX:
        """The coordinates of a joint's moves, whether it is in the tree or cut."""
        if joint in self.kinematics.joint_links:
            return column(*(self._link(index).place for index in self.kinematics.joint_links[joint]))
        X_FM = self.joint_frame(joint, 0).inverse() @ self.joint_frame(joint, 1)
        return self.model.joints[joint].measure(X_FM, self.kinematics.nears[joint])

    def own_rates(self, joint: str, q: ca.SX | None = None) -> ca.SX:
        """The rates of a joint's moves. For a cut joint, `q` may offer its coordinates."""
        links = self.kinematics.links
        if joint in self.kinematics.joint_links:
            ports = [(links[index], self._link(index)) for index in self.kinematics.joint_links[joint]]
            return column(
                *(ca.substitute([k.step.rates], [k.q, k.v], [port.place, port.speed])[0] for k, port in ports)
            )
        if not self.model.moves[joint]:
            return column()
        F, M = self.joint_frame(joint, 0), self.joint_frame(joint, 1)
        (w_F, w_M), (v_F, v_M) = ([self.ports[(joint, i), k].speed for i in (0, 1)] for k in ("axes", "origin"))
        turn = (F.R.T @ M.R) @ w_M - w_F
        slide = F.R.T @ (v_M - v_F) - ca.cross(w_F, F.R.T @ (M.p - F.p))
        S = subspace(self.model.moves[joint], self.own_coordinates(joint) if q is None else q)
        return solve_positive(S.T @ S, S.T @ ca.vertcat(turn, slide))

    def _named_point(self, name: str, at: Any) -> Port:
        if at is not None:
            look_up(self.model.bodies, name, "body")
            drawn = column(at)
            if drawn.numel() != 3:
                raise ModelError(f"A point on {name!r} needs three numbers, not {at!r}.")
            return self._point(name, drawn, (name, *(entry.element_hash() for entry in ca.vertsplit(drawn))))
        body = self.body_of(name)
        point = self.model.points.get(name)
        return self._point(body, point.at if point else self.model.bodies[body].center, name)

    def _named_frame(self, name: str) -> Port:
        body = name if isinstance(name, str) and name in self.model.bodies else self.body_of(name)
        return self._axes(body, IDENTITY, (body, "drawn axes"))

    def _point(self, body: Node, at: ca.SX, key: Hashable) -> Port:
        if key not in self.ports:
            kinematics, view = self.kinematics, self._view
            index, r = kinematics.seats[body].link, kinematics.locate(body, at)
            link, R = kinematics.links[index], view.R @ kinematics.links[index].pose.R

            def bias() -> ca.SX:
                own, ground = kinematics.biases[index], kinematics.biases[0]
                return R @ (own.origin + own.gradient @ r) - view.R @ ground.origin if index else ZERO

            place, speed = ca.SX.sym("p", 3), ca.SX.sym("v", 3)
            position = view.p + view.R @ (link.pose.p + link.pose.R @ r)
            velocity = R @ (link.velocity + ca.cross(link.omega, r))
            jacobian = ca.horzcat(R @ ca.skew(-r), R)
            self.ports[key] = Port(body, Slot("link", index), place, speed, speed, position, velocity, jacobian, bias)
        return self.ports[key]

    def _axes(self, body: Node, drawn: ca.SX, key: Hashable) -> Port:
        """The speed is the angular velocity in the frame's own axes."""
        if key not in self.ports:
            kinematics, seat = self.kinematics, self.kinematics.seats[body]
            link, A = kinematics.links[seat.link], snap(seat.R @ drawn)
            place, speed = ca.SX.sym("R", 9), ca.SX.sym("w", 3)
            self.ports[key] = Port(
                body,
                Slot("link", seat.link),
                place,
                speed,
                ca.vec(ca.reshape(place, 3, 3) @ ca.skew(speed)),
                ca.vec(self._view.R @ (link.pose.R @ A)),
                A.T @ link.omega,
                ca.horzcat(A.T, ca.SX(3, 3)),
                lambda: A.T @ kinematics.biases[seat.link].alpha,
            )
        return self.ports[key]

    def _link(self, index: int) -> Port:
        slot, link = Slot("rate", index), self.kinematics.links[index]
        if slot not in self.ports:
            count = link.v.numel()
            place, speed = ca.SX.sym("q", link.q.numel()), ca.SX.sym("v", count)
            (rate,) = ca.substitute([link.step.q_dot], [link.q, link.v], [place, speed])
            self.ports[slot] = Port(
                None, slot, place, speed, rate, link.q, link.v, ca.SX.eye(count), lambda: ca.SX.zeros(count, 1)
            )
        return self.ports[slot]


def split(vector: ca.SX, sizes: Sequence[int]) -> list[ca.SX]:
    """A column in pieces of the given sizes."""
    offsets = [0]
    for size in sizes:
        offsets.append(offsets[-1] + size)
    return ca.vertsplit(vector, offsets) if sizes else []


def subspace(moves: list[Move], q: ca.SX) -> ca.SX:
    """A joint's relative twist per rate, in F's axes and about M's origin."""
    S, X = ca.SX.zeros(6, 0), Pose()
    for move, own in zip(moves, split(q, [move.nq for move in moves]), strict=True):
        moved = X @ move.pose(own)
        S = ca.vertcat(S[:3, :], S[3:, :] - ca.skew(moved.p - X.p) @ S[:3, :])
        S, X = ca.horzcat(S, ca.diagcat(X.R, X.R) @ move.subspace(own)), moved
    return ca.densify(S)
