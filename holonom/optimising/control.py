"""Optimal control: the inputs, and perhaps the parameters and the duration, that make a cost least."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

import casadi as ca
import numpy as np

from constraints import Given
from dae import METHODS, SOLVERS, Checker, Guess, Outcome, Samples, SimulationError, Transcription, finite
from topology import Array, ModelError, look_up, require_table

from ..options import choice, number
from ..results import State, Trajectory
from ..starts import Parameters
from .exported import Exported
from .exporting import Exporting
from .expressions import Expressions, keeping_joints
from .goals import AnyState, Cycle, Wanted
from .interface import Dae
from .posing import Posed, Statement, duration_range


class Plan(Trajectory):
    """An optimal motion at the ends of its intervals, with its `cost` and the solver's `iterations`."""

    cost: float
    iterations: int
    _solution: tuple[Transcription, Outcome] | None = None

    @override
    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_solution": None}

    @property
    def duration(self) -> float:
        """[s]."""
        return float(self.t[-1] - self.t[0])

    @property
    def inputs(self) -> dict[str, Samples]:
        """As `simulate` takes them. Each value holds over its interval."""
        return {name: Samples(self.t, self.input(name)) for name in self.engine.model.inputs}


class OptimalControl:
    """Finds the inputs, constant over each of the `intervals`, that make ∫ `cost` dt + `final_cost` least.

    Costs are functions of the results at one instant, such as `lambda now: now.input("motor") ** 2`. The `duration`
    [s] is a number or, if it is free, (low, high) or (low, guess, high). `start` and `end` are each a state,
    coordinates or `AnyState`, and the end may also be a `Cycle` or left open. `limits` maps an input's name to
    (low, high), or a label of your own to (low, function, high). `design` maps each unknown parameter to (low, high).
    `values` names numbers that can change between solves; functions read them with `now.value(name)`.

    `method` is "collocation" or "shooting", with so many `points` or steps in each interval. By default there are as
    many as keep the error of the whole motion below `tolerance`. `solver` is "ipopt" or "fatrop", with its `options`.
    """

    def __init__(
        self,
        system: Exporting,
        duration: float | Sequence[float],
        *,
        start: Wanted | None = None,
        end: Wanted | Cycle | None = None,
        cost: Callable[[Expressions], Any] | None = None,
        final_cost: Callable[[Expressions], Any] | None = None,
        limits: Mapping[str, Sequence[Any]] | None = None,
        design: Mapping[str, Sequence[float]] | None = None,
        parameters: Parameters | None = None,
        values: Given | None = None,
        intervals: int = 20,
        method: str = "collocation",
        points: int | None = None,
        tolerance: float = 1e-5,
        solver: str = "ipopt",
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(system, Exporting):
            raise ModelError(f"Give a System, such as holonom.System(mechanism), not {type(system).__name__}.")
        choice(method, tuple(METHODS), "method")
        choice(solver, SOLVERS, "solver")
        self._method, self._solver, self._options = method, solver, require_table(options, "options")
        self._intervals, self._tolerance = (
            _count(intervals, "intervals", 10_000),
            number(tolerance, "tolerance", 1e-12, 1),
        )
        self._levels = (
            list(METHODS[method].levels) if points is None else [_count(points, "points", METHODS[method].levels[-1])]
        )
        self._system = system
        span = duration_range(duration)
        start = AnyState() if start is None and isinstance(end, Cycle) else start
        named = {name: _value(name, value) for name, value in require_table(values, "values").items()}
        limits, design = require_table(limits, "limits"), require_table(design, "design")
        statement = Statement(span, start, end, cost, final_cost, limits, design, named)
        state = system._begun_at(None if isinstance(start, AnyState) else start, parameters)
        pole, pace = 0.5 * self._intervals / span.guess, 3 / span.guess
        self._posed = keeping_joints(
            lambda keep: Posed(Exported(state, keep=keep, pole=pole, least_pace=pace), statement)
        )
        self._dae = self._posed.dae
        self.dae = Dae(self._dae)
        while len(self._levels) > 1 and self._levels[0] < 2 * span.guess / self._intervals / self._dae.export.scales.t:
            del self._levels[0]  # too coarse even to find the way
        self._checker = Checker(self._dae.export, self._tolerance) if points is None else None
        self._program = self._transcribed()

    def _transcribed(self) -> Transcription:
        posed = self._posed
        return Transcription(
            self._dae.export, posed.task, self._intervals, self._method, self._levels[0], self._solver, self._options
        )

    @property
    def opti(self) -> ca.Opti:
        """The nonlinear program of the last solve, with dimensionless unknowns and constraints."""
        if self._program.program is None:
            raise ModelError("The program is declared by the first `solve`. Call that first.")
        return self._program.program.opti

    def solve(
        self,
        start: State | Given | None = None,
        *,
        guess: Trajectory | None = None,
        values: Given | None = None,
        parameters: Parameters | None = None,
    ) -> Plan:
        """The optimum, perhaps from another `start` or with other `values`, none of which needs a rebuild.

        A `guess` is any trajectory. An earlier plan of this problem is moved on to the start's time, as MPC needs.
        If there is no solution, the SimulationError says what is violated, and has the last try as `partial`.
        """
        posed, dae = self._posed, self._dae
        if start is not None and not posed.given:
            raise ModelError(
                "This problem chooses its own start. Leave `start` out, or state the problem with a fixed one."
            )
        t = start.t if isinstance(start, State) else dae.t0
        x = posed.first if start is None else dae.whole(start, t)
        named, p = self._values(values), self._parameters(parameters)
        settings = np.concatenate([[], *named.values()])
        known = np.concatenate([p, settings, [t], x])
        if isinstance(guess, Plan) and guess._solution is not None and guess._solution[0] is self._program:
            outcome = self._program.resume(guess._solution[1], known)
            if outcome.iterate.success and not posed.missed(outcome, settings):
                return self._plan(outcome)
        times = t + posed.statement.duration.guess * self._program.shares
        if guess is None and not len(dae.u0) and posed.statement.end is None:  # nothing steers, so it runs its course
            guess = self._system.simulate(times, State(dae.engine, dae.record(times[:1], x[None], dae.u0[None], p)))
        first = posed.guess(x, times, named) if guess is None else self._followed(guess)
        return self._settled(first, known, settings)

    def _settled(self, guess: Guess, known: Array, settings: Array) -> Plan:
        """Solves again until the ends are met in full and the motion is accurate."""
        iterations, tries = 0, 0
        while True:
            posed, program = self._posed, self._program
            outcome = program.solve(guess, known)
            iterations += outcome.iterate.iterations
            missed = posed.missed(outcome, settings)
            if not outcome.iterate.success or (missed and tries == 2):
                raise self._failure(program.diagnosis(outcome, missed), outcome)
            if missed:
                self._posed, tries = posed.again(outcome), tries + 1
            elif self._accurate(outcome):
                return self._plan(outcome._replace(iterate=outcome.iterate._replace(iterations=iterations)))
            else:
                del self._levels[0]
            guess = guess if missed and posed.pruned else program.unpacked(outcome, known)
            self._program = self._transcribed()

    def _accurate(self, outcome: Outcome) -> bool:
        """An unstable motion magnifies small errors, so it gets more points for as long as there are any."""
        own, replayed = self._checker.errors(outcome) if self._checker else (0.0, 0.0)
        if len(self._levels) > 1:
            return own <= self._tolerance and replayed <= 10 * self._tolerance
        if not own <= self._tolerance:
            raise self._failure(
                f"The motion has an error of {own:.2g} of its scale, above the tolerance. "
                "Use more intervals, smoother forces or a wider `tolerance`.",
                outcome,
            )
        return True

    def _values(self, changes: Given | None) -> Mapping[str, Array]:
        values = self._posed.statement.values
        for name, given in require_table(changes, "values").items():
            count, value = len(look_up(values, name, "value")), _value(name, given)
            if len(value) != count:
                raise ModelError(f"The value {name!r} has {count} number(s), not {len(value)}.")
            values = {**values, name: value}
        return values

    def _parameters(self, changes: Parameters | None) -> Array:
        dae = self._dae
        p = dae.engine.model.parameter_values(changes, dae.p0)
        for k in np.flatnonzero(p != dae.p0).tolist():
            if ca.depends_on(dae.export.invariants, dae.p[k]):
                raise ModelError(f"{dae.export.names.p[k]!r} changes the constraints. Give it to a new OptimalControl.")
        return p

    def _followed(self, run: Trajectory) -> Guess:
        if not isinstance(run, Trajectory) or len(run) < 2:
            raise ModelError(f"The guess must be a trajectory of two or more times, not {run!r}.")
        run = run[:: max(1, len(run) // (20 * self._intervals))]
        u = np.hstack([np.empty((len(run), 0)), *(run._table("input", name) for name in self._dae.engine.model.inputs)])
        duration = float(run.t[-1] - run.t[0])
        return Guess((run.t - run.t[0]) / duration, self._dae.vector(run), u, duration, self._dae.p0)

    def _plan(self, outcome: Outcome) -> Plan:
        u = np.vstack([outcome.u, outcome.u[-1:]])
        plan = Plan(self._dae.engine, self._dae.record(outcome.t, outcome.x, u, outcome.p, outcome.work))
        plan.cost, plan.iterations, plan._solution = (
            outcome.iterate.cost,
            outcome.iterate.iterations,
            (self._program, outcome),
        )
        return plan

    def _failure(self, reason: str, outcome: Outcome) -> SimulationError:
        return SimulationError(f"No optimum was found. {reason}", partial=self._plan(outcome))


def _count(value: int, what: str, most: int) -> int:
    if number(value, f"number of {what}", 1, most) % 1:
        raise ModelError(f"The number of {what} must be whole, not {value!r}.")
    return int(value)


def _value(name: str, value: Any) -> Array:
    return np.ravel(finite(value, f"The numbers in the value {name!r}"))
