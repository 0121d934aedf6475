"""The error for a run that cannot go on."""

from typing import Any


class SimulationError(RuntimeError):
    """A run failed at `time` [s]. `partial` is the trajectory up to there, or None if the run never began."""

    def __init__(self, message: str, time: float | None = None, partial: Any = None) -> None:
        super().__init__(message)
        self.time, self.partial = time, partial
