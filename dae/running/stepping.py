"""A run that goes on a step at a time, with the inputs for each step given only when it is due."""

from dataclasses import replace

import numpy as np

from .approaches import Approach, Fault
from .runs import Outputs, Run
from .schemes import Settings
from .signals import Signals
from .simulation import Record, Simulator, Start
from .switches import STEP_CELLS

_STEPS = 1000  # a motion with no pace of its own is taken to last about so many


class Stepping:
    """Keeps the approach from step to step, and with it any care that a singular pose has called for."""

    def __init__(self, simulator: Simulator, start: Start, settings: Settings) -> None:
        self._simulator, self._start, self._settings = simulator, start, settings
        self._approach: Approach | None = None
        self._state = np.zeros(0)
        self.t, self._lost = start.t, 0.0

    def step(self, dt: float, signals: Signals) -> Record:
        """The record of the step's two ends. A step that fails changes nothing."""
        simulator, added = self._simulator, dt + self._lost
        outputs = Outputs(np.array([self.t, self.t + added]))
        if self._approach is None or signals.law is not None or self._approach.method.law is not None:
            run = simulator.planned(self._here(), outputs, signals, self._settings, _STEPS * dt)
        else:
            x = self._state[: len(self._start.x)]
            breaks = simulator.breaks(outputs, signals, x, self._approach.p, self._approach.tuning, STEP_CELLS)
            run = Run(self._approach, self._state, outputs, signals, breaks)
        attempt = run.attempt()
        if attempt.fault in (Fault.RISK, Fault.DRIFT):  # the past cannot be run again, so its drift is taken out
            run, attempt = self._projected(run).completed()
        elif attempt.fault is Fault.STALLED:
            run, attempt = run.completed()
        record = simulator.outcome(run, attempt)
        self._lost = added - (outputs.end - self.t)  # Kahan's sum: a thousand steps of 0.001 end at 1
        self._approach, self._state, self.t = run.approach, attempt.states[-1], outputs.end
        return record

    def _here(self) -> Start:
        start = self._start
        if self._approach is None:
            return start
        x, near, _ = np.split(self._state, np.cumsum([len(start.x), len(start.near)]))
        return Start(self.t, x, near, start.p, fresh=False)

    def _projected(self, run: Run) -> Run:
        approach, state, nx = run.approach, run.state.copy(), len(self._start.x)
        state[:nx] = self._simulator.stabilised.projected(self.t, state[:nx], approach.p, approach.tuning)
        return replace(run, state=state)
