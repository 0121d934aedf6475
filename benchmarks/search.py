"""Finds, for each of our integrators, the loosest tolerance that meets an error."""

import math
from collections import defaultdict
from typing import NamedTuple

import holonom as hn
from dae import INTEGRATORS

from .measuring import best, once, time_limit
from .problems import Problem

RUNGS = 4  # tolerances tried in a decade
LOOSEST, TIGHTEST = 1 * RUNGS, 14 * RUNGS
HOPELESS = 2.0  # times slower than another integrator
LONGEST = 12.0  # seconds for one run
SMALL = 15  # bodies; beyond this, a dense Jacobian pays only if the problem is stiff


class Timing(NamedTuple):
    """Of one simulator at one setting. `setup` is all the time spent before the first run."""

    method: str
    knob: float
    seconds: float
    error: float
    setup: float


class Search:
    """All runs of one problem. Make it with an empty cache, so that its set-up times are those from cold."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.trials: dict[str, dict[int, Timing]] = defaultdict(dict)
        built, self.system = once(lambda: problem.system(compile=True))
        # IDAS needs just the equations and the points compiled, as every integrator does.
        self._setups = {"idas": built + self._warm_up("idas")}

    def _warm_up(self, integrator: str) -> float:
        brief = self.problem._replace(times=self.problem.times / 1000)
        first, second = (once(lambda: brief.paths(self.system, integrator=integrator, tolerance=1e-4))[0] for _ in "12")
        return first - second

    def fastest(self, error: float, patience: float, *, always: tuple[str, ...] = ()) -> dict[str, Timing]:
        """Each integrator's best, unless it is hopeless and not wanted `always`, or takes over `patience` seconds."""
        found: dict[str, Timing] = {}
        patience = min(max(patience, 0.5), LONGEST)
        for integrator in sorted(INTEGRATORS, key=lambda name: (name != "erk", name == "rosenbrock")):
            leader = min(found.values(), key=lambda timing: timing.seconds, default=None)
            if integrator == "rosenbrock" and len(self.problem.spec["bodies"]) > SMALL and leader:
                continue
            limit = patience if leader is None or integrator in always else HOPELESS * leader.seconds
            if timing := self._loosest(integrator, error, limit):
                found[integrator] = timing
        return found

    def _loosest(self, integrator: str, wanted: float, limit: float) -> Timing | None:
        trials = self.trials[integrator]
        known = [(rung, trial) for rung, trial in trials.items() if trial.error < 0.1]
        rung = round(-RUNGS * math.log10(wanted)) + RUNGS
        if known:
            rung, trial = min(known, key=lambda pair: abs(_rungs(pair[1].error, wanted)))
            if trial.error > wanted and trial.seconds > limit:
                return None
            rung += _rungs(trial.error, wanted)
        rung = min(max(rung, LOOSEST), TIGHTEST)
        while (trial := self._trial(integrator, rung, limit)).error > wanted:
            if trial.seconds > limit or rung == TIGHTEST:
                break
            rung = min(rung + max(1, min(_rungs(trial.error, wanted), 2 * RUNGS)), TIGHTEST)
        # The error is not monotone, so look past a few misses while runs are cheap.
        misses = 0
        while trial.seconds < 3 * limit and misses < (1 if trial.seconds > 0.05 else 4) and rung > LOOSEST:
            rung = max(rung - max(1, min(-_rungs(trial.error, wanted) - 1, 2 * RUNGS)), LOOSEST)
            trial = self._trial(integrator, rung, limit)
            misses = misses + 1 if trial.error > wanted else 0
        passing = [trial for trial in trials.values() if trial.error <= wanted]
        if not passing:
            return None
        chosen = min(passing, key=lambda trial: trial.seconds)
        if chosen.seconds > 1:
            return chosen
        seconds, _ = best(lambda: self.problem.paths(self.system, integrator=integrator, tolerance=chosen.knob))
        return chosen._replace(seconds=seconds)

    def _trial(self, integrator: str, rung: int, limit: float) -> Timing:
        if integrator not in self._setups:
            self._setups[integrator] = self._setups["idas"] + self._warm_up(integrator)
        if rung not in self.trials[integrator]:
            tolerance = 10 ** (-rung / RUNGS)
            timing = Timing(integrator, tolerance, math.inf, math.inf, self._setups[integrator])

            def run() -> dict:
                return self.problem.paths(self.system, integrator=integrator, tolerance=tolerance)

            try:
                with time_limit(min(2 * limit + 0.1, LONGEST)):
                    seconds, paths = once(run)
            except TimeoutError:
                return timing
            except hn.SimulationError:
                timing = timing._replace(seconds=0.0)
            else:
                seconds = min(seconds, *(once(run)[0] for _ in range(2))) if seconds < 0.01 else seconds
                timing = timing._replace(seconds=seconds, error=self.problem.error(paths))
            self.trials[integrator][rung] = timing
        return self.trials[integrator][rung]


def _rungs(error: float, wanted: float) -> int:
    """How far to tighten, if the error went with the tolerance."""
    return math.ceil(RUNGS * math.log10(min(max(error, 1e-16), 1) / wanted))
