"""An optimal-control problem as a nonlinear program, in stages.

Each stage has a node, which is the state followed by whatever unknowns hold for all times, and its controls, which are
the input and the method's own unknowns. Constraints reach no further than the next node, as fatrop requires. Every
unknown and every constraint is dimensionless.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from topology import Array, Numeric, column, split

from .export import Export
from .guessing import Guess
from .intervals import METHODS
from .nonlinear import MOTION, Bound, Iterate, Program, Stages


class Range(NamedTuple):
    """Of an unknown that holds for all times."""

    low: float
    guess: float
    high: float


class Task(NamedTuple):
    """Expressions of the export's symbols and the `settings`. Those at the end may use `origin`, the first state.

    Without `first` conditions, the first state is given to each solve.
    """

    duration: Range
    design: Mapping[int, Range]
    settings: ca.SX
    origin: ca.SX
    running: ca.SX
    final: ca.SX
    limits: Sequence[Bound]
    first: Sequence[Bound] | None
    last: Sequence[Bound]


class Outcome(NamedTuple):
    """A solver's last iterate. `u` has a row for each interval, and the other series one for each node."""

    iterate: Iterate
    t: Array
    x: Array
    u: Array
    p: Array
    work: Array


class Transcription:
    """`known` values are those of p, the settings, the first time and the first state, in that order."""

    def __init__(
        self,
        export: Export,
        task: Task,
        intervals: int,
        method: str,
        points: int,
        solver: str,
        options: Mapping[str, Any],
    ) -> None:
        self.export, self.task, self.count, self._solver, self._options = export, task, intervals, solver, options
        self.program: Program | None = None
        x, _, u, p, t = export.symbols
        names = export.names.p
        self._ranges = {f"the range of {names[k]!r}": own for k, own in task.design.items()}
        if task.duration.low < task.duration.high:
            self._ranges["the range of the duration"] = task.duration
        self._sizes = np.array([abs(own.guess) or _size(own.low, own.high) or 1.0 for own in self._ranges.values()])
        self._cyclic = ca.depends_on(column(*(bound.expression for bound in task.last)), task.origin)
        lengths = [x.numel(), len(self._ranges), x.numel() * self._cyclic]
        self._node, number = ca.SX.sym("node", sum(lengths)), ca.SX.sym("k")
        own, constants, origin = split(self._node, lengths)
        t0, x0, values = ca.SX.sym("t0"), ca.SX.sym("x0", x.numel()), constants * ca.DM(self._sizes)
        self._known = column(p, task.settings, t0, x0)
        self._p = column(*(values[list(task.design).index(k)] if k in task.design else p[k] for k in range(p.numel())))
        duration = values[-1] if len(self._ranges) > len(task.design) else ca.SX(task.duration.low)
        scales, control, h = ca.DM(export.scales.x), ca.SX.sym("u", u.numel()), duration / intervals
        self._u, state = control * ca.DM(export.scales.u), own * scales
        self.interval = interval = METHODS[method].build(export, state, self._u, self._p, t0 + number * h, h, points)
        self._controls = column(control, interval.unknowns)

        def at(expression: ca.SX, state: ca.SX, time: ca.SX) -> ca.SX:
            first = origin * scales if self._cyclic else task.origin
            return ca.substitute([expression], [x, u, p, t, task.origin], [state, self._u, self._p, time, first])[0]

        def inside(expression: ca.SX) -> list[ca.SX]:
            pairs = zip(interval.states, interval.shares.tolist(), strict=True)
            return [at(expression, state, t0 + (number + share) * h) for state, share in pairs]

        def integral(expression: ca.SX) -> ca.SX:
            return h * ca.dot(ca.DM(interval.weights), column(*inside(expression)))

        within, first = [Bound(MOTION, interval.defects)], []
        for bound in task.limits:
            steered, now = ca.depends_on(bound.expression, u), at(bound.expression, state, t0 + number * h)
            timed = ca.depends_on(bound.expression, column(x, t))
            places = inside(bound.expression)[int(interval.shares[0] == 0) :] if timed else []
            within += [bound._replace(expression=one) for one in [now] * steered + places]
            if not steered and (task.first is not None or not timed):  # a given state is past changing
                first.append(bound._replace(expression=at(bound.expression, state, t0)))
        if task.first is None:
            first.append(Bound("the start", own - x0 / scales))
        first += [bound._replace(expression=at(bound.expression, state, t0)) for bound in task.first or ()]
        first += [Bound("the cycle", origin - own)] if self._cyclic else []
        for k, (label, (low, _, high)) in enumerate(self._ranges.items()):
            first.append(Bound(label, constants[k], low / self._sizes[k], high / self._sizes[k]))
        last = [bound._replace(expression=at(bound.expression, state, t0 + duration)) for bound in task.last]

        stage, ends = [self._node, self._controls, number, self._known], [self._node, self._known]
        following, final = column(interval.end / scales, constants, origin), at(task.final, state, t0 + duration)
        cost = integral(task.running)
        self._stages = Stages(
            self._node, self._controls, number, self._known, following, cost, final, first, within, last
        )
        power = export.explicit(ca.substitute(export.equations.power, export.equations.lam, export.form.lam))[0]
        self._work = Numeric.of(stage, [integral(power)])
        self._inside = Numeric.of(stage, [column(*interval.states)])
        self._constants = Numeric.of(ends, [self._p, duration])

    @property
    def shares(self) -> Array:
        """The times at which a guess is needed, as shares of the duration."""
        inner = self.interval.shares if self.interval.unknowns.numel() else np.ones(1)
        return np.append(0, (np.arange(self.count)[:, None] + inner) / self.count)

    def packed(self, guess: Guess, t0: float) -> Array:
        """A guess as the program's unknowns."""
        export, (shares, x, u, duration, p) = self.export, guess.at(self.shares)
        scaled, each = x / export.scales.x, (len(x) - 1) // self.count
        low, _, high = np.reshape(list(self._ranges.values()), (-1, 3)).T
        constants = np.clip([*p[list(self.task.design)], duration][: len(low)], low, high) / self._sizes
        shared = np.concatenate([constants, scaled[0] if self._cyclic else []])
        nodes = np.hstack([scaled[::each], np.tile(shared, (self.count + 1, 1))])
        u = u[1:].reshape(self.count, each, u.shape[1]).mean(axis=1)
        columns = [nodes[:-1], u / export.scales.u]
        if self.interval.unknowns.numel():
            t = t0 + duration * shares[1:, None]
            z = self._solved.over(len(t), x[1:], u.repeat(each, axis=0), p, t)[1]
            columns.append(np.hstack([scaled[1:], np.nan_to_num(z) / export.scales.z]).reshape(self.count, -1))
        return np.append(np.hstack(columns), nodes[-1])

    @cached_property
    def _solved(self) -> Numeric:
        symbols = self.export.solved.sx_in()
        return Numeric.of(symbols, self.export.solved.call(symbols))

    def unpacked(self, outcome: Outcome, known: Array) -> Guess:
        """A solution as a guess for another transcription."""
        size, inner = self._node.numel(), self.interval.shares
        stages = outcome.iterate.unknowns[:-size].reshape(self.count, -1)
        x = self._inside.over(
            self.count, stages[:, :size], stages[:, size:], np.arange(self.count + 0.0)[:, None], known
        )[0]
        x = x.reshape(self.count, len(inner), -1)[:, inner > 0]
        inner = inner[inner > 0]
        x = np.concatenate([outcome.x[:-1, None], x], axis=1).reshape(-1, x.shape[2])
        shares = (np.arange(self.count)[:, None] + np.append(1e-9, inner)).ravel() / self.count
        return Guess(shares, x, outcome.u.repeat(len(inner) + 1, axis=0), outcome.t[-1] - outcome.t[0], outcome.p)

    def resume(self, earlier: Outcome, known: Array) -> Outcome:
        """From an earlier solution, moved on to the new start."""
        size, nx, t = self._node.numel(), earlier.x.shape[1], earlier.t
        passed = round((known[-nx - 1] - t[0]) / (t[1] - t[0]))
        stages = earlier.iterate.unknowns[:-size].reshape(self.count, -1)
        stages = stages[np.clip(np.arange(self.count) + passed, 0, self.count - 1)]
        return self._solve(np.append(stages, earlier.iterate.unknowns[-size:]), known)

    def solve(self, guess: Guess, known: Array) -> Outcome:
        """From a guess."""
        unknowns = self.packed(guess, known[-guess.x.shape[1] - 1])
        if self.program is None:
            self.program = Program(self._stages, self.count, self._solver, self._options, unknowns, known)
        return self._solve(unknowns, known)

    def _solve(self, guess: Array, known: Array) -> Outcome:
        assert self.program is not None
        iterate, size, scales = self.program.solve(guess, known), self._node.numel(), self.export.scales
        stages = iterate.unknowns[:-size].reshape(self.count, -1)
        nodes, numbers = np.vstack([stages[:, :size], iterate.unknowns[-size:]]), np.arange(self.count + 1.0)
        p, duration = self._constants(nodes[0], known)
        (work,) = self._work.over(self.count, nodes[:-1], stages[:, size:], numbers[:-1, None], known)
        t = known[-len(scales.x) - 1] + duration * numbers / self.count
        x, u = nodes[:, : len(scales.x)] * scales.x, stages[:, size : size + len(scales.u)] * scales.u
        return Outcome(iterate, t, x, u, p, np.append(0, work.cumsum()))

    def diagnosis(self, outcome: Outcome, missed: Mapping[str, float]) -> str:
        """What a failed solve violates, with what it `missed` at the ends, and which limits are in its way."""
        assert self.program is not None
        worst: dict[str, tuple[float, int]] = {}
        pressed: dict[str, None] = {}
        for (label, node, low, high), violation in zip(
            self.program.rows, outcome.iterate.violations.tolist(), strict=True
        ):
            if violation > 1e-6 and label not in missed:
                worst[label] = max(worst.get(label, (0.0, 0)), (violation, node))
            if low < high and violation > -1e-3:
                pressed[label] = None
        said = [f"{label} by {size:.2g} of its scale" for label, size in missed.items()]
        for label, (size, node) in sorted(worst.items(), key=lambda pair: pair[1], reverse=True)[:4]:
            said.append(f"{label} by {size:.2g} of its scale near t = {outcome.t[node]:.4g} s")
        stopped = f"{self._solver} stopped with the status {outcome.iterate.status}"
        if not said:
            return f"All conditions hold, but {stopped}. Check that the cost has a least value, or add limits."
        return (
            f"When {stopped}, the motion violated {', and '.join(said)}. "
            + (f"In its way: {', '.join(pressed)}. " if pressed else "")
            + "Loosen a limit, allow more time or more intervals, or give a better guess."
        )


def _size(*limits: float) -> float:
    return max((abs(limit) for limit in limits if np.isfinite(limit)), default=0.0)
