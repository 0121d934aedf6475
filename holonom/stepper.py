"""A simulation that a controller advances a step at a time."""

from dae import Inputs, Settings, Signals, SimulationError, Start, Stepping
from topology import ModelError

from . import options, starts
from .engine import Engine
from .results import State, Trajectory


class Stepper:
    """Made by `System.stepper`. `state` is where it stands now. Each thread needs a stepper of its own."""

    def __init__(self, engine: Engine, start: Start, settings: Settings) -> None:
        self._engine, self._stepping = engine, Stepping(engine.simulator, start, settings)
        self.state = starts.at(engine, start)

    @property
    def t(self) -> float:
        """The time [s]."""
        return self._stepping.t

    def step(self, dt: float, inputs: Inputs | None = None) -> State:
        """Advances by `dt` [s], and returns the new state. The `inputs` are as in `simulate`, and zero unless given.

        After a SimulationError the stepper stands where it stood.
        """
        if type(dt) is not float or not 0 < dt < 1e300:
            dt = options.number(dt, "step", 0)
        if self.t + dt == self.t:
            raise ModelError(f"A step of {dt:g} s does not advance the time {self.t:g} s. Take a longer one.")
        try:
            record = self._stepping.step(dt, Signals(self._engine.kinematics, inputs))
        except (SimulationError, KeyboardInterrupt) as error:
            Trajectory._attach(error, self._engine)
            raise
        self.state = State(self._engine, record.rows(slice(1, None)))
        return self.state

    def __repr__(self) -> str:
        return f"<Stepper of {self._engine.model.mechanism.name!r} at t = {self.t:g} s>"
