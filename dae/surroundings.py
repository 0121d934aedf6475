"""What assembly knows about the poses around a state of the tree."""

from functools import cached_property

import numpy as np

from constraints import Closure, Manifold
from topology import Array, Numeric

from .equations import Equations


class Surroundings:
    """Goes between the tree's state x, with the cut joints' rough coordinates `near`, and joint space."""

    def __init__(self, equations: Equations, closure: Closure) -> None:
        self._equations, self.closure, self.space = equations, closure, closure.space

    @cached_property
    def to_tree(self) -> Numeric:
        """q, v and near from Q, V and p."""
        space = self.space
        return Numeric.of([space.Q, space.V, space.model.p], space.to_tree(self._equations.kinematics))

    @cached_property
    def from_tree(self) -> Numeric:
        """Q and V from x, near and p."""
        equations, kinematics = self._equations, self._equations.kinematics
        return Numeric.of([equations.x, kinematics.near, equations.p], self.space.from_tree(kinematics))

    def ordinary(self, t: float, x: Array, near: Array, p: Array) -> tuple[Array, int]:
        """x or, if its pose is singular, x at an ordinary pose close by; and the rank of the tree's rows there."""
        manifold, (Q, V) = Manifold(self.closure, p, t), self.from_tree(x, near, p)
        local, rows = manifold.ordinary(manifold.close(manifold.at(manifold.driven(Q))))
        q = self.to_tree(local.Q, V, p)[0]
        return np.concatenate([q, x[len(q) :]]), self._equations.v.numel() - (len(manifold.units) - len(rows))
