"""The part of a system that runs many cases in one call."""

import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from dae import SUNDIALS, expecting
from topology import ModelError

from . import options, sharing
from .results import Trajectory
from .simulating import Simulating
from .stacked import Sweep
from .starts import start_time

type Case = dict[str, Any]

_TRIALS = 3  # cases that the caller runs alone: they build, compile and show what a case costs
_SMALL = 50  # states, up to which reading a clock costs about as much as the equations
_LONG = 3.0  # seconds of work that repay starting processes, even where threads gain something


class Sweeping(Simulating):
    """The part of a system that runs many cases in one call."""

    def sweep(
        self,
        times: Any,
        start: Any = None,
        inputs: Any = None,
        parameters: Any = None,
        tolerance: float = 1e-8,
        integrator: str = "idas",
        formulation: str = "baumgarte",
        *,
        pole: float | None = None,
        damping: float = 1.0,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> Sweep:
        """`simulate` for many cases, on all cores or on an `executor`, with the results stacked.

        Each of `start`, `inputs` and `parameters` is one value for all cases, as in `simulate`, or a list with one for
        each. `parameters` may also map names to lists. A case that fails is warned of and loses no other; if all do,
        the first error is raised. A `progress` bar shows on a terminal unless it is False.
        """
        from tqdm import tqdm

        options.settings(tolerance, integrator, formulation, pole, damping)
        if executor is not None and not isinstance(executor, Executor):
            raise ModelError("The executor must be a concurrent.futures.Executor. For Dask, use its get_executor().")
        cases = _cases(start=start, inputs=inputs, parameters=_by_case(parameters))
        first = cases[0]["start"]
        states = len(self._default._begun.x)
        times = options.outputs(times, start_time(first), states * len(cases)).times
        settings = {"tolerance": tolerance, "integrator": integrator, "formulation": formulation}
        run = partial(_run, self, {"times": times, "pole": pole, "damping": damping, **settings})
        jobs = list(enumerate(cases))
        clocked = integrator in SUNDIALS and states <= _SMALL
        done = _on_cores(run, jobs, clocked) if executor is None else sharing.on_executor(run, jobs, executor)
        hidden = None if progress is None else not progress
        outcomes: dict[int, Trajectory | Exception] = {}
        try:
            for index, outcome in tqdm(done, total=len(jobs), unit="run", disable=hidden, leave=bool(progress)):
                outcomes[index] = outcome
        except KeyboardInterrupt as interrupt:
            unfinished = [outcomes.get(index, InterruptedError("Stopped by Ctrl-C.")) for index in range(len(jobs))]
            any_done = any(isinstance(outcome, Trajectory) for outcome in unfinished)
            vars(interrupt)["partial"] = Sweep(unfinished) if any_done else None
            raise
        return _reported([outcomes[index] for index in range(len(jobs))])


def _on_cores(
    run: Callable[[Case], Trajectory], jobs: list[tuple[int, Case]], clocked: bool
) -> sharing.Done[Trajectory]:
    """Threads start at once and build nothing twice, but only the integrators release Python's lock.

    Threads also queue for the process's clock, which CasADi reads at each call from SUNDIALS: such runs are `clocked`.
    """
    if len(jobs) <= 4 * _TRIALS:
        yield from sharing.on_cores(run, jobs, np.inf, threads=True)
        return
    for job in jobs[:_TRIALS]:
        began = time.perf_counter()
        with expecting(len(jobs)) as spent:
            done = list(sharing.here(run, [job]))
        each = time.perf_counter() - began
        yield from done
    threads = spent.seconds > 0.85 * each and not (clocked and each * len(jobs) > _LONG)
    yield from sharing.on_cores(run, jobs[_TRIALS:], each, threads=threads)


def _run(system: Simulating, shared: Case, case: Case) -> Trajectory:
    return system.simulate(**shared, **case)


def _by_case(parameters: Any) -> Any:
    """A dict of lists as a list of dicts."""
    if isinstance(parameters, Mapping) and any(map(_is_list, parameters.values())):
        return _cases(**parameters)
    return parameters


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range | Trajectory) or getattr(value, "ndim", 0) == 1


def _cases(**given: Any) -> list[Case]:
    lists = {name: list(value) for name, value in given.items() if _is_list(value)}
    lengths = {name: len(values) for name, values in lists.items()}
    if not any(lengths.values()):
        raise ModelError("A sweep needs cases. Give a list for `start`, `inputs` or `parameters`, with one for each.")
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name!r} has {length}" for name, length in lengths.items())
        raise ModelError(f"The lists of a sweep need one entry for each case, but {counts}. Make them equally long.")
    return [given | dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]


def _reported(outcomes: list[Trajectory | Exception]) -> Sweep:
    failures = [(index, outcome) for index, outcome in enumerate(outcomes) if isinstance(outcome, Exception)]
    if len(failures) == len(outcomes):
        failures[0][1].add_note(f"All {len(outcomes)} cases of the sweep failed. This is the first one's error.")
        raise failures[0][1]
    if failures:
        index, error = failures[0]
        warnings.warn(
            f"{len(failures)} of {len(outcomes)} cases failed, and read NaN; see the sweep's `failures`. "
            f"Case {index}: {error}",
            stacklevel=3,
        )
    return Sweep(outcomes)
