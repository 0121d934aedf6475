"""The coordinates Q and rates V of all joints, in the user's order: a state that owes nothing to any tree."""

from functools import cached_property

import casadi as ca

from .chart import Chart
from .kinematics import Kinematics
from .model import Model
from .motion import Motion, split
from .moves import Ball
from .spatial import column, quaternion
from .tree import spanning_tree


class JointSpace:
    """Symbols `Q` and `V`, each joint's place in them, and conversions to and from a tree's coordinates."""

    def __init__(self, model: Model, kinematics: Kinematics | None = None) -> None:
        """`kinematics` is used if all joints have coordinates in it."""
        self.model = model
        self.chart = Chart([move for moves in model.moves.values() for move in moves])
        self.Q, self.V = ca.SX.sym("Q", len(self.chart.drawn)), ca.SX.sym("V", len(self.chart.slides))
        self.coordinates: dict[str, slice] = {}
        self.rates: dict[str, slice] = {}
        nq = nv = 0
        for name, moves in model.moves.items():
            self.coordinates[name] = slice(nq, nq := nq + sum(move.nq for move in moves))
            self.rates[name] = slice(nv, nv := nv + sum(len(move.slides) for move in moves))
        if kinematics and self.fits(kinematics):
            self.kinematics = kinematics

    @staticmethod
    def fits(kinematics: Kinematics) -> bool:
        """Whether all joints have coordinates in a tree, and nothing else has."""
        return not kinematics.tree.cuts and all(branch.joint for branch in kinematics.tree.branches)

    @cached_property
    def kinematics(self) -> Kinematics:
        """A tree in which every joint has its coordinates."""
        return Kinematics(self.model, spanning_tree(self.model, keep=self.model.joints))

    def express(self, *expressions: ca.SX) -> list[ca.SX]:
        """Expressions of `kinematics` in terms of Q and V."""
        q, v, _ = self._own
        return ca.substitute(list(expressions), [self.kinematics.q, self.kinematics.v], [q, v])

    @cached_property
    def _own(self) -> tuple[ca.SX, ca.SX, ca.SX]:
        return self.to_tree(self.kinematics)

    @cached_property
    def _by_move(self) -> dict[tuple[str, int], tuple[ca.SX, ca.SX]]:
        moves = {(name, i): move for name, moves in self.model.moves.items() for i, move in enumerate(moves)}
        Q = split(self.Q, [move.nq for move in moves.values()])
        V = split(self.V, [len(move.slides) for move in moves.values()])
        return dict(zip(moves, zip(Q, V, strict=True), strict=True))

    def to_tree(self, kinematics: Kinematics) -> tuple[ca.SX, ca.SX, ca.SX]:
        """A tree's q, v and near in terms of Q and V."""
        keys = {link: (name, i) for name, links in kinematics.joint_links.items() for i, link in enumerate(links)}
        qs, vs, free = [], [], []
        for index, link in enumerate(kinematics.links):
            if link.branch is None or link.move is None:
                continue
            if index in keys:
                q, rates = self._by_move[keys[index]]
                v = link.move.velocities(q, rates, link.branch.sign)
            else:  # absolute coordinates
                motion, body = Motion(self.kinematics), str(link.branch.outboard)
                center = self.model.bodies[body].center
                if isinstance(link.move, Ball):
                    R = motion.orientation(body)
                    q, v = motion.resolve(quaternion(R), R.T @ motion.angular_velocity(body))
                else:
                    q, v = motion.resolve(motion.position(body, center) - center, motion.velocity(body, center))
                free.append(body)
            qs.append(q)
            vs.append(v)
        q, v = self.express(column(*qs), column(*vs)) if free else (column(*qs), column(*vs))
        return q, v, column(*(self.Q[self.coordinates[name], 0] for name in kinematics.tree.cuts))

    def from_tree(self, kinematics: Kinematics) -> tuple[ca.SX, ca.SX]:
        """Q and V in terms of a tree's q, v and near."""
        Q, V = [], []
        for name in self.model.joints:
            motion = Motion(kinematics, relative=True)
            q, rates = motion.resolve(motion.own_coordinates(name), motion.own_rates(name))
            Q.append(q)
            V.append(rates)
        return column(*Q), column(*V)

    def coordinate_rates(self, name: str, q: ca.SX, rates: ca.SX) -> ca.SX:
        """q̇ of one joint."""
        moves = self.model.moves[name]
        pieces = split(q, [move.nq for move in moves]), split(rates, [len(move.slides) for move in moves])
        return column(*(move.coordinate_rates(a, b) for move, a, b in zip(moves, *pieces, strict=True)))
