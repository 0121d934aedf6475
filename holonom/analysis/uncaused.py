"""The results of kinematics: a motion without its causes."""

from typing import Any, override

from topology import Array, ModelError

from ..results import Results, State, Trajectory


class _Uncaused(Results):
    @override
    def _table(self, *key: str, loads: bool = False) -> Array:
        if loads and self.engine.result(*key).dynamic:
            raise ModelError("Kinematics gives no reactions or efforts. Call `inverse_dynamics` with the same motion.")
        if key == ("driven",):  # whatever drives the motion does the work that changes its energy
            return self._table("kinetic") + self._table("potential")
        return super()._table(*key, loads=loads)


class KinematicState(_Uncaused, State):
    """One time of a motion without its causes."""


class Kinematic(_Uncaused, Trajectory):
    """A motion without its causes."""

    @override
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return (Kinematic if isinstance(index, slice) else KinematicState)(self.engine, part.record, part._solved)
