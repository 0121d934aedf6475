"""What a user prescribes: the coordinates of joints, the positions of points and the orientations of bodies."""

from collections.abc import Mapping, Sequence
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

    def units(self, model: Model) -> Array:
        """Of each entry of `miss` [m or rad]."""
        lengths, turns = self.layout(model)
        return np.where([*lengths, *[False] * 3 * turns], model.size, 1.0)

    def _point(self, model: Model) -> tuple[str, list[int]]:
        known, name = model.points | model.bodies, self.name
        if name not in known and isinstance(name, str) and name[:-2] in known and name[-2:] in _AXES:
            return name[:-2], _AXES[name[-2:]]
        look_up(known, name, "point or body")
        return name, [0, 1, 2]

    def miss(self, motion: Motion, target: ca.SX) -> ca.SX:
        """How far the mechanism is past the target, in radians and sizes."""
        model = motion.model
        if self.kind == "position":
            point, axes = self._point(model)
            miss = motion.position(point)[axes] - target
        elif self.kind == "orientation":
            miss = _turn(target, motion.orientation(self.name))
        elif self.layout(model)[1]:
            q = motion.own_coordinates(self.name)
            miss = column((q - target)[:-4, 0], _turn(target[-4:], spatial.rotation(q[-4:])))
        else:
            miss = motion.own_coordinates(self.name) - target
        return miss / column(self.units(model))


def _turn(quaternion: ca.SX, R: ca.SX) -> ca.SX:
    return spatial.rotation_vector(spatial.quaternion(spatial.rotation(quaternion).T @ R))


class Aims:
    """Several aims, whose targets are the symbols `y`."""

    def __init__(self, space: JointSpace, aims: Sequence[Aim]) -> None:
        self.space, self.aims, self.sizes = space, aims, [aim.size(space.model) for aim in aims]
        self.y = ca.SX.sym("y", sum(self.sizes))
        layouts = (aim.layout(space.model) for aim in aims)
        lengths = [length for plain, turns in layouts for length in (*plain, *[False] * 4 * turns)]
        self.units: Array = np.where(lengths, space.model.size, 1.0)  # of y

    def misses(self, kinematics: Kinematics) -> list[ca.SX]:
        """Of each aim, in terms of a tree's coordinates."""
        found = []
        for aim, target in zip(self.aims, split(self.y, self.sizes), strict=True):
            motion = Motion(kinematics, relative=aim.kind == "coordinate")
            found += motion.resolve(aim.miss(motion, target))
        return found

    def pursuit(self, manifold: Manifold, y: Array, deviations: Mapping[str, float] | None = None) -> Pursuit:
        """The way to the targets y, for `Manifold.pursue`. Misses count in their `deviations`, by name, if given."""
        model, parts = self.space.model, [np.zeros(0)]
        for aim in self.aims:
            units = aim.units(model)
            parts.append(units / deviations[aim.name] if deviations and aim.name in deviations else units**0)
        weights = np.concatenate(parts)
        weights /= weights.max(initial=0) or 1.0

        def pursuit(local: Local) -> tuple[Array, Array]:
            past, slopes = self._evaluate(local.Q, y, manifold.p)
            return -past * weights, (slopes.reshape(len(past), len(manifold.units)) * manifold.units).T * weights

        return pursuit

    def shortfalls(self, manifold: Manifold, local: Local, y: Array) -> dict[Aim, float]:
        """How far each aim is from its target, in radians and sizes."""
        ends = np.cumsum([len(aim.units(self.space.model)) for aim in self.aims])
        misses = np.split(self._evaluate(local.Q, y, manifold.p)[0], ends)
        return {aim: float(np.linalg.norm(miss)) for aim, miss in zip(self.aims, misses, strict=False)}

    @cached_property
    def _evaluate(self) -> Numeric:
        space, kinematics = self.space, self.space.kinematics
        miss = column(*self.misses(kinematics))
        miss, rate = space.express(miss, ca.densify(ca.jtimes(miss, kinematics.q, kinematics.q_dot)))
        return Numeric.of([space.Q, self.y, space.model.p], [miss, ca.jacobian(rate, space.V)])
