"""The results of many runs, stacked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from topology import Array

from .bundles import Drift, Energy, Reaction
from .results import Trajectory

_NOT_RESULTS = ("plot", "strobe", "animate", "save", "to_")


class Stacked:
    """Answers as each of its members does, with a leading axis for them. One that is missing reads NaN."""

    def __init__(self, members: list[Any]) -> None:
        self._members = members

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", *_NOT_RESULTS)):
            raise AttributeError(f"A sweep has no {name!r}. For one of its runs, use sweep[k].")
        return _stack([None if member is None else getattr(member, name) for member in self._members])

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return _stack([None if member is None else member(*arguments, **options) for member in self._members])


def _stack(values: list[Any]) -> Any:
    sample = next(value for value in values if value is not None)
    if isinstance(sample, np.ndarray):
        return np.stack([np.full_like(sample, np.nan) if value is None else value for value in values])
    return Stacked(values) if callable(sample) or isinstance(sample, Energy | Drift | Reaction) else values


class Sweep(Stacked):
    """Runs at the same times `t`. It has a trajectory's results, with a leading axis for the cases.

    `sweep[k]` is one run. `failures` holds the error of each case that has none; its rows of the results are NaN.
    """

    def __init__(self, outcomes: list[Trajectory | Exception]) -> None:
        super().__init__([outcome if isinstance(outcome, Trajectory) else None for outcome in outcomes])
        self.failures = {k: outcome for k, outcome in enumerate(outcomes) if isinstance(outcome, Exception)}
        self.t: Array = next(run.t for run in self._members if run is not None)

    @property
    def ok(self) -> np.typing.NDArray[np.bool_]:
        """Which cases ran to the end."""
        return np.array([run is not None for run in self._members])

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: int) -> Trajectory:
        """Raises the case's own error if it failed."""
        if (index := range(len(self))[index]) in self.failures:
            raise self.failures[index]
        run: Trajectory = self._members[index]
        return run

    def __iter__(self) -> Iterator[Trajectory]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Sweep of {len(self)} cases, {len(self.failures)} failed: {len(self.t)} times each>"
