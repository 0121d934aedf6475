"""The part of a system that answers questions of kinematics, statics and stability."""

from functools import cached_property

from constraints import Given, Mobility, Spins, mobility

from .results import State
from .simulating import Simulating


class Analysing(Simulating):
    """The part of a system that answers questions of kinematics, statics and stability."""

    def mobility(self, state: State | Given | None = None) -> Mobility:
        """The freedoms, loops, redundant equations and idle spins, and how near `state` is to a singular pose."""
        start = self._begin(state, None, state.t if isinstance(state, State) else 0.0)
        manifold = self.engine.manifold(start.p, start.t)
        local = manifold.at(self.engine.from_tree(start.x, start.near, start.p)[0])
        return mobility(manifold, local, self._spins.at(manifold, local))

    @cached_property
    def _spins(self) -> Spins:
        return Spins(self.engine.space)

    def __repr__(self) -> str:
        return f"<System of {self.engine.model.mechanism.name!r} in {self.coordinates} coordinates, dof={self.dof}>"

    def __str__(self) -> str:
        return str(self.mobility())
