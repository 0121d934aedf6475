"""What a user prescribes: the coordinates of joints, the positions of points and the orientations of bodies."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import casadi as ca
import numpy as np

from topology import Array, Ball, JointSpace, Kinematics, Model, Motion, Numeric, column, look_up, spatial, split

from .manifold import Local, Manifold, Pursuit

_AXES = {".x": [0], ".y": [1], ".z": [2]}


class Aim(NamedTuple):
    """One prescribed thing. Its target is a column of plain numbers, of a quaternion, or of both in that order."""

    kind: Literal["coordinate", "position", "orientation"]
    name: str

    def __str__(self) -> str:
        return f"the {self.kind} of {self.name!r}"

    def layout(self, model: Model) -> tuple[list[bool], bool]:
        """Whether each of the plain numbers is a length, and whether a quaternion follows them."""
        if self.kind == "position":
            return [True] * len(self._point(model)[1]), False
        if self.kind == "orientation":
            look_up(model.bodies, self.name, "body")
            return [], True
        moves = look_up(model.moves, self.name, "joint")
        plain = [move for move in moves if not isinstance(move, Ball)]
        return [slide for move in plain for slide in move.slides], len(plain) < len(moves)

    def size(self, model: Model) -> int:
        """Of the target."""
        lengths, turns = self.layout(model)
        return len(lengths) + 4 * turns

    def _point(self, model: Model) -> tuple[str, list[int]]:
        known, name = model.points | model.bodies, self.name
        if name not in known and isinstance(name, str) and name[:-2] in known and name[-2:] in _AXES:
            return name[:-2], _AXES[name[-2:]]
        look_up(known, name, "point or body")
        return name, [0, 1, 2]

    def miss(self, motion: Motion, target: ca.SX) -> ca.SX:
        """How far the mechanism is past the target, in radians and sizes."""
        model = motion.model
        lengths, turns = self.layout(model)
        if self.kind == "position":
            point, axes = self._point(model)
            return (motion.position(point)[axes] - target) / model.size
        if self.kind == "orientation":
            return _turn(target, motion.orientation(self.name))
        q, plain = motion.own_coordinates(self.name), slice(len(lengths))
        misses = (q - target)[plain, 0] / column(np.where(lengths, model.size, 1.0))
        return column(misses, _turn(target[-4:], spatial.rotation(q[-4:]))) if turns else column(misses)


def _turn(quaternion: ca.SX, R: ca.SX) -> ca.SX:
    return spatial.rotation_vector(spatial.quaternion(spatial.rotation(quaternion).T @ R))


class Aims:
    """Several aims, whose targets are the symbols `y`."""

    def __init__(self, space: JointSpace, aims: Sequence[Aim]) -> None:
        self.space, self.aims, self.sizes = space, aims, [aim.size(space.model) for aim in aims]
        self.y = ca.SX.sym("y", sum(self.sizes))

    def misses(self, kinematics: Kinematics) -> list[ca.SX]:
        """Of each aim, in terms of a tree's coordinates."""
        found = []
        for aim, target in zip(self.aims, split(self.y, self.sizes), strict=True):
            motion = Motion(kinematics, relative=aim.kind == "coordinate")
            found += motion.resolve(aim.miss(motion, target))
        return found

    def pursuit(self, manifold: Manifold, y: Array) -> Pursuit:
        """The way to the targets y, for `Manifold.pursue`."""

        def pursuit(local: Local) -> tuple[Array, Array]:
            past, slopes = self._evaluate(local.Q, y, manifold.p)
            return -past, (slopes.reshape(len(past), len(manifold.units)) * manifold.units).T

        return pursuit

    def shortfalls(self, manifold: Manifold, local: Local, y: Array) -> dict[Aim, float]:
        """How far each aim is from its target, in radians and sizes."""
        rows = [len(lengths) + 3 * turns for lengths, turns in (aim.layout(self.space.model) for aim in self.aims)]
        misses = np.split(self._evaluate(local.Q, y, manifold.p)[0], np.cumsum(rows))
        return {aim: float(np.linalg.norm(miss)) for aim, miss in zip(self.aims, misses, strict=False)}

    @cached_property
    def _evaluate(self) -> Numeric:
        space, kinematics = self.space, self.space.kinematics
        miss = column(*self.misses(kinematics))
        miss, rate = space.express(miss, ca.densify(ca.jtimes(miss, kinematics.q, kinematics.q_dot)))
        return Numeric.of([space.Q, self.y, space.model.p], [miss, ca.jacobian(rate, space.V)])
