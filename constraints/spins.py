"""Idle spins: turns of one body that move nothing else, such as that of a rod between two ball joints."""

from functools import cached_property
from typing import NamedTuple

import casadi as ca
import networkx as nx
import numpy as np

from topology import GROUND, Array, JointSpace, Motion, Numeric, column, subspace

from .linear import null_space
from .manifold import Local, Manifold


class Spin(NamedTuple):
    """`body` turns about `axis`, as drawn, when the joints have the dimensionless `rates`."""

    body: str
    axis: Array
    rates: Array


class Spins:
    """A turn is idle if the body hangs between two others that both stay still, or if it takes no kinetic energy."""

    def __init__(self, space: JointSpace) -> None:
        self.space, self.model = space, space.model

    @cached_property
    def _groups(self) -> list[tuple[list[str], dict[str, int], bool]]:
        """Bodies welded together; their joints, +1 where they are the child; and whether they hang between others."""
        model, welds = self.model, nx.utils.UnionFind(self.model.bodies)
        for name, joint in model.joints.items():
            if not model.moves[name]:
                welds.union(joint.parent, joint.child)
        groups: dict[str, tuple[list[str], dict[str, int], set[str]]] = {}
        for body in model.bodies:
            groups.setdefault(welds[body], ([], {}, set()))[0].append(body)
        for name, joint in model.joints.items():
            own = self.space.rates[name]
            for body, other, sign in ((joint.child, joint.parent, 1), (joint.parent, joint.child, -1)):
                if welds[body] != welds[other]:
                    groups[welds[body]][1][name] = sign
                    groups[welds[body]][2].update([welds[other]] * (own.stop - own.start < 6))
        # A body that turns between plain hinges is a shaft, and its turn is what the designer wants.
        return [
            (bodies, joints, len(others) > 1)
            for bodies, joints, others in groups.values()
            if GROUND not in bodies and any(model.joints[name].may_idle for name in joints)
        ]

    @cached_property
    def _evaluate(self) -> Numeric:
        """For each group: its orientation, its joints' twists about its first centre, and its 6x6 inertia there."""
        model, outputs = self.model, []
        for bodies, joints, _ in self._groups:
            motion = Motion(self.space.kinematics)
            center, twists, inertia = motion.position(bodies[0], model.bodies[bodies[0]].center), [], ca.SX.zeros(6, 6)
            for name in joints:
                R, S = motion.joint_frame(name, 0).R, subspace(model.moves[name], motion.own_coordinates(name))
                turn, arm = R @ S[:3, :], motion.joint_frame(name, 1).p - center
                twists.append(ca.vertcat(turn, R @ S[3:, :] + ca.skew(arm) @ turn))
            for body in bodies:
                (mass, at, own), R = model.bodies[body], motion.orientation(body)
                carry = ca.horzcat(ca.skew(center - motion.position(body, at)), ca.SX.eye(3))
                inertia += mass * carry.T @ carry + ca.diagcat(R @ own @ R.T, ca.SX(3, 3))
            outputs += motion.resolve(motion.orientation(bodies[0]), ca.horzcat(*twists), inertia)
        return Numeric.of([self.space.Q, model.p], self.space.express(column(), *outputs)[1:])

    def at(self, manifold: Manifold, local: Local) -> list[Spin]:
        """The idle spins at a pose."""
        if not self._groups:
            return []
        values, G, found = iter(self._evaluate(local.Q, manifold.p)), local.G.dense(), []
        units, indices = np.repeat([1.0, manifold.size], 3), np.arange(len(manifold.units))
        for bodies, joints, between in self._groups:
            R, twists, inertia = next(values).reshape(3, 3), next(values).reshape(6, -1), next(values).reshape(6, 6)
            columns = [indices[self.space.rates[name]] for name in joints]
            own, owner = np.concatenate(columns), np.repeat(np.arange(len(joints)), [len(c) for c in columns])
            twists = twists * manifold.units[own] / units[:, None]
            by_joint = [sign * twists * (owner == k) for k, sign in enumerate(joints.values())]
            conditions = [G[:, own], *(twist - by_joint[0] for twist in by_joint[1:])]
            if not between:
                moments, axes = np.linalg.eigh(inertia * np.outer(units, units))
                conditions.append(axes[:, moments > 1e-14 * moments[-1]].T @ by_joint[0])
            free = null_space(np.vstack(conditions))
            axes, sizes, mixes = np.linalg.svd(by_joint[0][:3] @ free, full_matrices=False)
            for axis, mix in zip(axes.T[sizes > 1e-3], mixes[sizes > 1e-3], strict=True):
                rates = np.zeros(len(indices))
                rates[own] = free @ mix
                found.append(Spin(bodies[0], R.T @ axis, rates))
        return found
