"""The part of a system that hands its equations to optimisers."""

from collections.abc import Collection

from constraints import Given
from dae import EXPORTABLE
from topology import ModelError

from . import options, starts
from .exported import Dae
from .results import State
from .simulating import Simulating
from .starts import Parameters


class Exporting(Simulating):
    """The part of a system that hands its equations to optimisers."""

    def dae(
        self,
        formulation: str = "baumgarte",
        *,
        start: State | Given | None = None,
        parameters: Parameters | None = None,
        keep: Collection[str] = (),
        pole: float | None = None,
        damping: float = 1.0,
    ) -> Dae:
        """The equations as CasADi functions, with independent constraints and a consistent start.

        The `formulation` is "baumgarte", "index1", "ggl", "index2", "index3" or "minimal". The joints in `keep` have
        their coordinates in x even if they close a loop. `pole` [1/s] and `damping` are as in `simulate`.
        """
        options.choice(formulation, EXPORTABLE, "formulation")
        if (pole is not None or damping != 1.0) and formulation != "baumgarte":
            raise ModelError(f"The formulation {formulation!r} has no gains. Use 'baumgarte', or leave them out.")
        pole = None if pole is None else options.number(pole, "pole", 0)
        return Dae(self.begun_at(start, parameters), formulation, keep, pole, options.number(damping, "damping", 0))

    def begun_at(self, start: State | Given | None, parameters: Parameters | None) -> State:
        """The state that `simulate` would begin from."""
        if start is None or isinstance(start, dict):
            return self.assemble(start, parameters=parameters)
        if not isinstance(start, State):
            return starts.at(self.engine, self._begin(start, parameters, 0.0))
        inputs = {name: start.input(name) for name in self.engine.model.inputs if name in start.engine.model.inputs}
        state = starts.at(self.engine, self._begin(start, parameters, start.t), inputs)
        state.held = start.held
        return state
