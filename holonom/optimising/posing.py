"""From a user's statement of an optimal-control problem to checked expressions and independent end conditions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np

from dae import Bound, Condition, Guess, Outcome, Range, Task, along, finite, unsteerable
from topology import Array, ModelError, Numeric, column, look_up

from .exported import Exported
from .expressions import Expressions, traced
from .goals import THE_STATE, AnyState, Cycle, Goal, Goals, Wanted

_YIELDING = 0.02  # a solver that cannot meet everything gives up the end first, which is the telling way to fail
_MISSED = 1e-4  # of a condition's scale: beyond this, the solver has met its independent rows at some other state


@dataclass(frozen=True)
class Statement:
    """See `OptimalControl`."""

    duration: Range
    start: Wanted | None
    end: Wanted | Cycle | None
    cost: Callable[[Expressions], Any] | None
    final_cost: Callable[[Expressions], Any] | None
    limits: Mapping[str, Sequence[Any]]
    design: Mapping[str, Sequence[float]]
    values: Mapping[str, Array]


def duration_range(duration: Any) -> Range:
    """From a number, (low, high) or (low, guess, high)."""
    values = np.atleast_1d(finite(duration, "The duration's limits"))
    if values.ndim > 1 or not 1 <= len(values) <= 3 or values[0] <= 0 or (np.diff(values) < 0).any():
        raise ModelError(f"Give a duration above zero, (low, high) or (low, guess, high), not {duration!r}.")
    low, high = float(values[0]), float(values[-1])
    return Range(low, float(values[1]) if len(values) == 3 else (low + high) / 2, high)


class Posed:
    """The `task`, with end conditions that are independent near `first` and `last`, the ends of a guess."""

    def __init__(self, dae: Exported, statement: Statement, ends: tuple[Array, Array] | None = None) -> None:
        self.dae, self.statement = dae, statement
        design = self._design()
        self.goals = goals = Goals(dae, statement.values, list(design))
        self._origin = ca.SX.sym("origin", len(dae.x0))
        self.given = not (isinstance(statement.start, AnyState) or goals.reshapes)
        begin = (
            Goal([], dae.x0[None])
            if self.given
            else goals.toward(statement.start if isinstance(statement.start, AnyState) else dae.start, dae.x0, dae.t0)
        )
        self.first = begin.path[-1]
        end = self._end(goals, self.first, dae.t0)
        self._conditions, self._path = (begin.conditions, end.conditions), end.path
        self._ends = first, last = ends or (self.first, end.path[-1])
        final_time, cyclic = dae.t0 + statement.duration.guess, isinstance(statement.end, Cycle)
        fixed = None  # what the inputs cannot change is settled by the start: a condition on it would be dependent
        if end.conditions and ends is None and (self.given or cyclic):
            fixed = unsteerable(dae.export, goals.boundary.tangents(last, final_time), last, final_time)
        self.pruned = fixed is not None and len(fixed) > 0
        if cyclic:
            closing = [goals.closing(end.conditions[0], self._origin, self._ends, final_time, fixed)]
        else:
            closing = goals.boundary.independent(end.conditions, last, final_time, fixed)
        self.task = Task(
            statement.duration,
            design,
            goals.settings,
            self._origin,
            self._cost(statement.cost, "The `cost`"),
            self._cost(statement.final_cost, "The `final_cost`"),
            [self._limit(label, limit) for label, limit in statement.limits.items()],
            None if self.given else self._opening(begin.conditions, first),
            [Bound(label, _YIELDING * residual) for label, residual, _ in closing],
        )
        if ca.depends_on(self.task.final, dae.u):
            raise ModelError("The `final_cost` must depend on the state alone, not on inputs or forces.")
        if not dae.u.numel() and not design and self.given and statement.duration.low == statement.duration.high:
            raise ModelError("There is nothing to choose. Add a motor, a `design` parameter or a free start.")

    def _design(self) -> dict[int, Range]:
        numbers, found = {name: k for k, name in enumerate(self.dae.export.names.p)}, {}
        for name, limits in self.statement.design.items():
            k = look_up(numbers, name, "parameter")
            if not isinstance(limits, Sequence) or len(limits) != 2:
                raise ModelError(f"Give the range of {name!r} as (low, high), not {limits!r}.")
            low, high = (float(side[0]) for side in _sides(limits[0], limits[1], 1, f"the range of {name!r}"))
            found[k] = Range(low, min(max(float(self.dae.p0[k]), low), high), high)
        return found

    def _end(self, goals: Goals, x: Array, t: float) -> Goal:
        end = self.statement.end
        if end is None:
            return Goal([], x[None])
        if isinstance(end, Cycle):
            return goals.cycle(self._origin, end.turns, x, t)
        return goals.toward(end, x, t + self.statement.duration.guess, t)

    def _opening(self, conditions: list[Condition], x: Array) -> list[Bound]:
        """A free start lies on the constraints. What no condition could see, such as an idle spin, stays as it is."""
        dae, boundary = self.dae, self.goals.boundary
        seen = Condition("", boundary.gap(column(x), own_states=isinstance(self.statement.end, Cycle)))
        unseen = Condition("the start", (dae.x - ca.DM(x)) / ca.DM(boundary.scales))
        *own, _, rest = boundary.independent([*conditions, seen, unseen], x, dae.t0)
        return [Bound("the constraints", dae.export.invariants), *(Bound(*one[:2]) for one in (*own, rest))]

    def _explicit(self, function: Callable[[Expressions], Any], subject: str) -> ca.SX:
        return self.dae.export.explicit(traced(function, self.goals.now, subject))[0]

    def _cost(self, function: Callable[[Expressions], Any] | None, subject: str) -> ca.SX:
        cost = ca.SX(0) if function is None else self._explicit(function, subject)
        if cost.numel() != 1:
            raise ModelError(f"{subject} must be one number, not {cost.numel()}. Sum them, as with casadi.sumsqr.")
        return cost

    def _limit(self, name: str, limit: Sequence[Any]) -> Bound:
        label = f"the limit {name!r}"
        match limit:
            case (low, high):
                expression = self._named(name)
            case (low, function, high):
                expression = self._explicit(function, f"The limit {name!r}")
            case _:
                raise ModelError(f"Give {label} as (low, high) or (low, function, high), not {limit!r}.")
        low, high = _sides(low, high, expression.numel(), label)
        sizes = self._sizes(expression, low, high)
        return Bound(label, expression / ca.DM(sizes), low / sizes, high / sizes)

    def _named(self, name: str) -> ca.SX:
        model = self.dae.engine.model
        look_up(model.joints | model.inputs, name, "input or joint")
        return column(self.dae.input(name) if name in model.inputs else self.dae.coordinate(name))

    def _sizes(self, expression: ca.SX, low: Array, high: Array) -> Array:
        """The width of each limit or, if it has one side, how much its expression varies."""
        dae, boundary = self.dae, self.goals.boundary
        slopes = ca.jacobian(expression, column(dae.x, dae.u)) @ ca.diag(
            column(dae.export.scales.x, dae.export.scales.u)
        )
        squares = ca.substitute(ca.sum2(slopes**2), dae.u, column(dae.u0))
        varies = np.sqrt(np.fmax(*(boundary.value(squares, x, dae.t0) for x in self._ends)))
        sizes = np.where(np.isfinite(high - low) & (high > low), (high - low) / 2, varies)
        return np.where(np.isfinite(sizes) & (sizes > 0), sizes, 1.0)

    def guess(self, x: Array, t: Array, values: Mapping[str, Array]) -> Guess:
        """A motion on the constraints at these times, from x to an end that is wanted."""
        same = x is self.first and t[0] == self.dae.t0 and values is self.statement.values
        goals = self.goals if same else Goals(self.dae, values, self.goals.design)
        path = self._path if same else self._end(goals, x, float(t[0])).path
        return along(goals.boundary, x, path, t, steady=isinstance(self.statement.end, Cycle))

    def again(self, outcome: Outcome) -> Posed:
        """With all the conditions that were left out or, if there are none, made independent near a solution."""
        return Posed(self.dae, self.statement, self._ends if self.pruned else (outcome.x[0], outcome.x[-1]))

    def missed(self, outcome: Outcome, settings: Array) -> dict[str, float]:
        """The conditions at either end that a motion does not meet in full, and by what share of their scales."""
        found: dict[str, float] = {}
        known = np.concatenate([outcome.p, settings])
        for k, (labels, evaluate) in zip((0, -1), self._checks, strict=True):
            drift, *misses = (
                abs(one).max(initial=0) for one in evaluate(outcome.x[k], outcome.x[0], known, outcome.t[k])
            )
            found |= {
                label: float(miss) for label, miss in zip(labels, misses, strict=True) if miss > _MISSED + 10 * drift
            }
        return found

    @cached_property
    def _checks(self) -> list[tuple[list[str], Numeric]]:
        """For each end, the invariants and each condition over its size. A state may differ where the geometry does."""
        dae, boundary, found = self.dae, self.goals.boundary, []
        for conditions, x in zip(self._conditions, self._ends, strict=True):
            labels, misses = [], [dae.export.invariants]
            for one in conditions:
                if one.label != THE_STATE or not self.goals.reshapes:
                    begun = one._replace(residual=ca.substitute(one.residual, self._origin, column(self._ends[0])))
                    ((sizes, _),) = boundary.weights([begun], x, dae.t0)
                    labels.append(one.label)
                    misses.append(one.residual / (float(sizes.max(initial=0)) or 1.0))
            found.append((labels, Numeric.of([dae.x, self._origin, boundary.known, dae.t], misses)))
        return found


def _sides(low: Any, high: Any, count: int, label: str) -> tuple[Array, Array]:
    """`count` lower and upper limits. None is no limit."""
    try:
        given = (-np.inf if low is None else low), (np.inf if high is None else high)
        lows, highs = (np.broadcast_to(np.ravel(np.array(side, float)), count) for side in given)
    except TypeError, ValueError:
        raise ModelError(f"Each side of {label} must be None, or 1 or {count} numbers: {low!r}, {high!r}.") from None
    if not ((lows <= highs) & (lows < np.inf) & (highs > -np.inf)).all():
        raise ModelError(f"Nothing lies within {label}, from {low!r} to {high!r}. Put the lower limit first.")
    return lows, highs
