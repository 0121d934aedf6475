"""The results that come in groups: reactions, energies and drift."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from topology import Array

if TYPE_CHECKING:
    from .results import Results


@dataclass(frozen=True)
class Reaction:
    """The `force` [N] and `torque` [N m] of the parent on the child, in world axes, about the joint.

    Where the mechanism is overconstrained these are the least-norm values, and `undetermined` names the components,
    such as "force.z", that rigid bodies leave open.
    """

    force: Array
    torque: Array
    _undetermined: Callable[[], tuple[str, ...]]

    @cached_property
    def undetermined(self) -> tuple[str, ...]:
        """The components that a self-stress could change, at any of the times."""
        return self._undetermined()

    def __repr__(self) -> str:
        return f"Reaction(force={self.force!r}, torque={self.torque!r}, undetermined={self.undetermined})"


class Energy:
    """Energies [J]. Gravity's potential is zero at the world's origin."""

    def __init__(self, results: Results) -> None:
        self._results = results

    @property
    def kinetic(self) -> Any:
        """Of all bodies."""
        return self._results._named("kinetic")

    @property
    def potential(self) -> Any:
        """Of gravity, springs and other potentials."""
        return self._results._named("potential")

    @property
    def total(self) -> Any:
        """Kinetic plus potential."""
        return self.kinetic + self.potential

    @property
    def work(self) -> Any:
        """Done since the start by forces with no potential, and by drivers."""
        work = self._results.record.work + self._results._table("driven")[:, 0]
        return self._results._shaped(work - work[0])

    @property
    def balance(self) -> Any:
        """The change in the total less the work, which is zero but for the run's error."""
        total = self.total
        return total - np.ravel(total)[0] - self.work


class Drift:
    """How far the integrator's own state is off the constraints."""

    def __init__(self, results: Results) -> None:
        self._results = results

    @property
    def position(self) -> Any:
        """The worst violation of a position constraint [m or rad]."""
        return self._worst("position_violations")

    @property
    def velocity(self) -> Any:
        """The worst violation of a velocity constraint, or rate of one on positions [m/s or rad/s]."""
        return self._worst("velocity_violations")

    def _worst(self, key: str) -> Any:
        return self._results._shaped(abs(self._results._table(key)).max(axis=1, initial=0))
