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

SOLVERS = ("ipopt", "fatrop")
_EXPANDED = 120_000  # operations in all stages, up to which one flat expression is quick to differentiate


class Bound(NamedTuple):
    """low ≤ expression ≤ high, for each row; and what to call that in a message."""

    label: str
    expression: ca.SX
    low: Array | float = 0.0
    high: Array | float = 0.0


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

    success: bool
    status: str
    iterations: int
    cost: float
    t: Array
    x: Array
    u: Array
    p: Array
    work: Array
    unknowns: Array
    violations: Array  # of each constraint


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
        self._built = False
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

        within, first = [Bound("the equations of motion", interval.defects)], []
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
        first += [Bound("the cycle", origin - own)] * self._cyclic
        for k, (label, (low, _, high)) in enumerate(self._ranges.items()):
            first.append(Bound(label, constants[k], low / self._sizes[k], high / self._sizes[k]))
        last = [bound._replace(expression=at(bound.expression, state, t0 + duration)) for bound in task.last]
        self._bounds = first, within, last

        stage, ends = [self._node, self._controls, number, self._known], [self._node, self._known]
        following = column(interval.end / scales, constants, origin)
        self._stage = ca.Function("stage", stage, [following, _stacked(within), integral(task.running)], {"cse": True})
        self._first = ca.Function("first", ends, [_stacked(first)])
        self._last = ca.Function("last", ends, [_stacked(last), at(task.final, state, t0 + duration)])
        power = export.explicit(ca.substitute(export.equations.power, export.equations.lam, export.form.lam))[0]
        self._work = Numeric.of(stage, [integral(power)])
        self._inside = Numeric.of(stage, [column(*interval.states)])
        self._constants = Numeric.of(ends, [self._p, duration])

    def build(self, unknowns: Array, known: Array) -> None:
        """Declares the program to `opti`. The cost is scaled by how it varies about these values."""
        self.opti = opti = ca.Opti()
        solver, options, self._built = self._solver, self._options, True
        count, size = self.count, self._node.numel()
        stages, end = opti.variable(size + self._controls.numel(), count), opti.variable(size)
        self._given = given = opti.parameter(len(known))
        nodes, controls = ca.vertsplit(stages, [0, size, stages.size1()])
        following, within, costs = self._stage.map(count).call([nodes, controls, ca.DM(range(count)).T, given])
        last, final = self._last.call([end, given])
        self._rows: list[tuple[str, int, float, float]] = []
        gaps = zip(
            ca.horzsplit(ca.horzcat(nodes[:, 1:], end)), ca.horzsplit(following), ca.horzsplit(within), strict=True
        )
        for k, (node, reached, own) in enumerate(gaps):
            opti.subject_to(node - reached == 0)
            self._rows += [("the equations of motion", k, 0, 0)] * size
            self._require(self._bounds[1], own, k)
            if k == 0:
                self._require(self._bounds[0], self._first.call([nodes[:, 0], given])[0], 0)
        self._require(self._bounds[2], last, count)
        self._low, self._high = np.array([row[2:] for row in self._rows]).T
        cost, self._unknowns = ca.sum2(costs) + final, ca.vertcat(ca.vec(stages), end)
        self._evaluate = Numeric(
            ca.Function("program", [self._unknowns, given], [ca.densify(cost), ca.densify(opti.g)])
        )
        scatter = np.random.default_rng(0).choice([-0.3, 0.3], (4, len(unknowns)))
        changes = [
            abs(self._evaluate(unknowns + one, known)[0][0] - self._evaluate(unknowns, known)[0][0]) for one in scatter
        ]
        opti.minimize(cost / (max((one for one in changes if np.isfinite(one)), default=0.0) or 1.0))
        common = {
            "print_time": False,
            "show_eval_warnings": False,
            "expand": count * self._stage.n_instructions() < _EXPANDED,
        }
        own = {"print_level": 0, "tol": 1e-8, "max_iter": 500, "mu_init": 1e-3}
        if solver == "fatrop":
            first, rows, final = (sum(bound.expression.numel() for bound in bounds) for bounds in self._bounds)
            common |= {"structure_detection": "manual", "N": count, "nx": [size] * (count + 1)}
            common |= {"nu": [controls.size1()] * count + [0], "ng": [first + rows, *[rows] * (count - 1), final]}
        else:
            own |= {"sb": "yes"}
        opti.solver(solver, common, own | dict(options))

    def _require(self, bounds: Sequence[Bound], values: ca.MX, node: int) -> None:
        rows = [
            (label, node, low, high)
            for label, expression, *limits in bounds
            for low, high in zip(*(np.broadcast_to(one, expression.numel()).tolist() for one in limits), strict=True)
        ]
        equal, unequal = ([k for k, row in enumerate(rows) if (row[2] == row[3]) == flag] for flag in (True, False))
        if equal:
            self.opti.subject_to(values[equal] == ca.DM([rows[k][2] for k in equal]))
        if unequal:
            low, high = (ca.DM([rows[k][side] for k in unequal]) for side in (2, 3))
            self.opti.subject_to(self.opti.bounded(low, values[unequal], high))
        self._rows += [rows[k] for k in equal + unequal]

    @property
    def shares(self) -> Array:
        """The times at which a guess is needed, as shares of the duration."""
        inner = self.interval.shares if self.interval.unknowns.numel() else np.ones(1)
        return np.append(0, np.arange(self.count)[:, None] + inner) / self.count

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
        stages = outcome.unknowns[:-size].reshape(self.count, -1)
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
        stages = earlier.unknowns[:-size].reshape(self.count, -1)
        stages = stages[np.clip(np.arange(self.count) + passed, 0, self.count - 1)]
        return self._solve(np.append(stages, earlier.unknowns[-size:]), known)

    def solve(self, guess: Guess, known: Array) -> Outcome:
        """From a guess."""
        unknowns = self.packed(guess, known[-guess.x.shape[1] - 1])
        if not self._built:
            self.build(unknowns, known)
        return self._solve(unknowns, known)

    def _solve(self, unknowns: Array, known: Array) -> Outcome:
        opti, size, scales = self.opti, self._node.numel(), self.export.scales
        opti.set_value(self._given, known)
        opti.set_initial(self._unknowns, unknowns)
        try:
            opti.solve()
        except RuntimeError as error:
            if "return_status" not in str(error):
                raise
        stats, unknowns = opti.stats(), np.ravel(opti.debug.value(self._unknowns))
        if stats["return_status"] == "NonIpopt_Exception_Thrown":
            raise KeyboardInterrupt
        (cost,), g = self._evaluate(unknowns, known)
        stages = unknowns[:-size].reshape(self.count, -1)
        nodes, numbers = np.vstack([stages[:, :size], unknowns[-size:]]), np.arange(self.count + 1.0)
        p, duration = self._constants(nodes[0], known)
        (work,) = self._work.over(self.count, nodes[:-1], stages[:, size:], numbers[:-1, None], known)
        return Outcome(
            bool(stats["success"]),
            str(stats["return_status"]),
            int(stats["iter_count"]),
            float(cost),
            known[-len(scales.x) - 1] + duration * numbers / self.count,
            nodes[:, : len(scales.x)] * scales.x,
            stages[:, size : size + len(scales.u)] * scales.u,
            p,
            np.append(0, work.cumsum()),
            unknowns,
            np.nan_to_num(np.maximum(self._low - g, g - self._high), nan=np.inf),
        )

    def diagnosis(self, outcome: Outcome) -> str:
        """Which conditions a failed solve violates, and which limits stand in its way."""
        worst: dict[str, tuple[float, int]] = {}
        pressed: dict[str, None] = {}
        for (label, node, low, high), violation in zip(self._rows, outcome.violations.tolist(), strict=True):
            if violation > 1e-6:
                worst[label] = max(worst.get(label, (0.0, 0)), (violation, node))
            if low < high and violation > -1e-3:
                pressed[label] = None
        if not worst:
            return "All conditions hold, but the cost has not settled. Check that it has a least value, or add limits."
        ranked = sorted(worst.items(), key=lambda pair: pair[1], reverse=True)[:4]
        said = [f"{label}, by {size:.2g} of its scale at t = {outcome.t[node]:.4g} s" for label, (size, node) in ranked]
        ends = "; ".join(dict.fromkeys(bound.label for bound in self.task.last))
        return (
            f"It violates {'; and '.join(said)}. "
            + (f"It was to meet {ends}. " if ends else "")
            + (f"In its way: {'; '.join(pressed)}. " if pressed else "")
            + "Loosen a limit, allow more time or more intervals, or give a better guess."
        )


def _stacked(bounds: Sequence[Bound]) -> ca.SX:
    return column(*(bound.expression for bound in bounds))


def _size(*limits: float) -> float:
    return max((abs(limit) for limit in limits if np.isfinite(limit)), default=0.0)
