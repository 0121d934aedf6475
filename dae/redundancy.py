"""The reactions of an overconstrained mechanism, which rigid bodies determine only up to a self-stress."""

import casadi as ca
import numpy as np

from topology import Array, Numeric

from .quantities import Quantities
from .stresses import relief


class Redundancy:
    """Chooses the λ that makes least the sum of squares of all reactions, torques counted over the mechanism's size.

    That sum runs over every joint, so the choice does not depend on which were cut. `rank` is always that of G at
    ordinary poses.
    """

    def __init__(self, quantities: Quantities) -> None:
        self.quantities, self.equations = quantities, quantities.equations
        self._stresses: dict[int, Numeric] = {}

    def shared(self, independent: list[int]) -> ca.SX:
        """The least-norm λ as an expression of any other, where the given rows span all the rest."""
        return self.quantities.reactions.shared(dependent=self._dependent(len(independent)))

    def least_norm(self, arguments: list[Array], rank: int) -> Array:
        """λ for each sample. `arguments` are the quantities' symbols, by sample or shared."""
        return arguments[-1] + self._stress(arguments, rank, 0.0)

    def any_stress(self, arguments: list[Array], rank: int) -> Array:
        """For each sample, a change of λ that moves nothing, and changes by about 1 N every reaction that one can."""
        return self._stress(arguments, rank, 1.0)

    def _stress(self, arguments: list[Array], rank: int, probing: float) -> Array:
        if rank not in self._stresses:
            flag, loads = ca.SX.sym("probing"), self.quantities.reactions.loads
            probe = ca.DM(np.random.default_rng(0).standard_normal(loads.numel()))
            change = relief(self.equations, loads, (1 - flag) * loads + flag * probe, dependent=self._dependent(rank))
            self._stresses[rank] = Numeric.of([*self.quantities.symbols, flag], [change])
        return self._stresses[rank].over(len(arguments[-1]), *arguments, np.array([probing]))[0]

    def _dependent(self, rank: int) -> bool:
        return rank < len(self.equations.rows.live)
