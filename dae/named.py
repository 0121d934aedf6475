"""A tree's coordinates and velocities as users know them: by name, in their order, and in the axes of the results."""

from typing import NamedTuple

import casadi as ca

from topology import Ball, Chart, Floating, Kinematics, Motion, column, split


class Entry(NamedTuple):
    """A joint of the tree or, in absolute coordinates, a body: its places in the named q and v."""

    joint: str | None
    q: range
    v: range


class Named:
    """Symbols `q` and `v`, and their `q_names` and `v_names`.

    A joint has its own coordinates, with a quaternion for any free rotation, and the rates of the results. A body has
    the position of its centre of mass and its quaternion, and their velocities in world axes.
    """

    def __init__(self, kinematics: Kinematics) -> None:
        self.kinematics, model = kinematics, kinematics.model
        self.entries: list[Entry] = []
        self.q_names: list[str] = []
        self.v_names: list[str] = []
        self._links: list[int] = []
        shifts, rates = [], []
        bodies = (branch.outboard for branch in kinematics.tree.branches if branch.joint is None)
        for body in sorted(map(str, bodies), key={name: k for k, name in enumerate(model.bodies)}.__getitem__):
            motion, last, center = Motion(kinematics), kinematics.seats[body].link, model.bodies[body].center
            self._add(None, body, [last - 1, last], Floating.labels, Floating.world_rates)
            shifts.append(column(center, 0, 0, 0, 0))
            rates += motion.resolve(motion.velocity(body, center), motion.angular_velocity(body))
        for name, joint in model.joints.items():
            if links := kinematics.joint_links.get(name):
                motion = Motion(kinematics)
                labels = joint.labels
                if len(joint.units) != (count := sum(move.nq for move in model.moves[name])):
                    labels = (*(labels or ())[:-3], "qw", "qx", "qy", "qz")
                self._add(name, name, links, labels, joint.world_rates or joint.labels)
                shifts.append(ca.SX.zeros(count, 1))
                rates += motion.resolve(motion.rate(name))
        own_q, own_v = (column(*(getattr(kinematics.links[k], key) for k in self._links)) for key in "qv")
        self.chart = Chart([move for k in self._links if (move := kinematics.links[k].move)])
        self.quaternions: list[list[int]] = self.chart.ball_q.tolist()
        self.q, self.v = symbols(self.q_names), symbols(self.derivative_names(1))
        self.q_of_tree, self.v_of_tree = own_q + column(*shifts), column(*rates)
        # Each block of this map is a rotation, so its transpose undoes it, and it carries efforts like velocities.
        self.turn = ca.jacobian(self.v_of_tree, kinematics.v)
        self._old, self._new = [own_q, own_v], [self.q - column(*shifts)]
        self._new += ca.substitute([ca.densify(ca.jacobian(self.v_of_tree, own_v).T @ self.v)], [own_q], self._new)

    def _add(
        self,
        joint: str | None,
        name: str,
        links: list[int],
        labels: tuple[str, ...] | None,
        rate_labels: tuple[str, ...] | None,
    ) -> None:
        first_q, first_v, nq, nv = len(self.q_names), len(self.v_names), 0, 0
        for link in (self.kinematics.links[index] for index in links):
            nq, nv = nq + link.q.numel(), nv + link.v.numel()
        self._links += links
        self.q_names += _labelled(name, labels, nq)
        self.v_names += _labelled(name, rate_labels, nv)
        self.entries.append(Entry(joint, range(first_q, first_q + nq), range(first_v, first_v + nv)))

    def derivative_names(self, order: int) -> list[str]:
        """Of v, or with `order` 2 of v̇. A rate that is no coordinate's derivative has a name of its own."""
        plain = set(self.q_names)
        return [name + ("", "_dot", "_ddot")[order - (name not in plain)] for name in self.v_names]

    def express(self, *expressions: ca.SX) -> list[ca.SX]:
        """Expressions of the tree's q and v, in terms of the named ones."""
        return ca.substitute(list(expressions), self._old, self._new)

    @property
    def q_dot(self) -> ca.SX:
        """In terms of the named q and v."""
        return self.express(column(*(self.kinematics.links[index].step.q_dot for index in self._links)))[0]

    def velocities(self, q_dot: ca.SX) -> ca.SX:
        """The named v that gives these rates of change of q."""
        links = [self.kinematics.links[index] for index in self._links]
        pieces = zip(links, split(q_dot, [link.q.numel() for link in links]), strict=True)
        weighted = column(*(4 * own / ca.sumsqr(k.q) if isinstance(k.move, Ball) else own for k, own in pieces))
        return ca.densify(ca.jacobian(self.q_dot, self.v).T @ self.express(weighted)[0])


def symbols(names: list[str]) -> ca.SX:
    """A column of new symbols."""
    return column(*map(ca.SX.sym, names))


def _labelled(name: str, labels: tuple[str, ...] | None, count: int) -> list[str]:
    if count == 1:
        return [name]
    return [f"{name}.{label}" for label in (labels if labels and len(labels) == count else range(count))]
