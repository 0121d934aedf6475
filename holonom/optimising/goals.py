"""What a user asks of a state, as conditions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from constraints import Given
from dae import Boundary, Condition, combined, finite, turn_between
from topology import Array, ModelError, column, listing, require_residual, require_table

from ..results import State
from .exported import Exported
from .expressions import Expressions, traced


@dataclass(frozen=True, kw_only=True)
class AnyState:
    """Any state on the constraints that has these values, by the names of joints or points.

    `where` is a function of the results that is zero there. With nothing given, the state is free.
    """

    coordinates: Given = field(default_factory=dict)
    rates: Given = field(default_factory=dict)
    positions: Given = field(default_factory=dict)
    velocities: Given = field(default_factory=dict)
    at_rest: bool = False
    where: Callable[[Expressions], Any] | None = None


@dataclass(frozen=True)
class Cycle:
    """An end that repeats the start, after some joints have made so many `turns`."""

    turns: Given | None = None


type Wanted = State | AnyState | Given

THE_STATE = "the wanted state"
_RESULTS = {"coordinates": "coordinate", "positions": "position", "rates": "rate", "velocities": "velocity"}


class Goal(NamedTuple):
    """`conditions`, and a `path` of states that leads to one that meets them."""

    conditions: list[Condition]
    path: Array


class Goals:
    """Conditions on an export's whole state. They may use named `values`, and the unknown parameters in `design`."""

    def __init__(self, dae: Exported, values: Mapping[str, Array] | None = None, design: Sequence[int] = ()) -> None:
        self.dae, self.design, values = dae, design, values or {}
        symbols = {name: ca.SX.sym("value", len(value)) for name, value in values.items()}
        self.now, self.settings = dae.instant(symbols), column(*symbols.values())
        self.boundary = Boundary(dae.export, column(dae.p, self.settings), np.concatenate([dae.p0, *values.values()]))
        self.reshapes = bool(design) and ca.depends_on(dae.export.invariants, dae.p[list(design), 0])

    def toward(self, wanted: Wanted, x: Array, t: float, since: float | None = None) -> Goal:
        """The conditions for being in the wanted state at the time t, and a way there from x at the time `since`."""
        x = self.boundary.carried(x, self.dae.t0 if since is None else since, t)
        if isinstance(wanted, AnyState):
            conditions = self._of_part(wanted)
            return Goal(conditions, self._walked(conditions, x, t))
        target, conditions = self.dae.whole(wanted, t), []
        gap = self.boundary.gap(column(target))
        path = np.vstack([self.boundary.walk(gap, x, t)[0], target])
        if self.reshapes and (held := wanted._held if isinstance(wanted, State) else (wanted, {})):
            conditions = self._of_part(AnyState(coordinates=held[0], rates=held[1]))  # these outlast a new geometry
        export = self.dae.export
        gap = ca.substitute(gap, export.equations.x[export.dependent, 0], column(target[export.dependent]))
        return Goal([*conditions, Condition(THE_STATE, gap)], path)

    def _of_part(self, part: AnyState) -> list[Condition]:
        conditions = []
        for key, result in _RESULTS.items():
            for name, value in require_table(getattr(part, key), key).items():
                label = f"the {result} of {name!r}"
                conditions.append(Condition(label, self._miss(result, name, value, label), self.design))
        if part.at_rest:
            conditions.append(Condition("rest", self.boundary.motion))
        if part.where is not None:
            residual = traced(part.where, self.now, "The condition `where`")
            require_residual(residual, "The condition `where`")
            if ca.depends_on(residual, column(self.dae.export.form.z, self.dae.u)):
                raise ModelError("The condition `where` must depend on the state alone, not on inputs or forces.")
            conditions.append(Condition("the condition `where`", residual, self.design))
        return conditions

    def _miss(self, result: str, name: str, value: Any, label: str) -> ca.SX:
        """A quaternion's sign and length do not count."""
        actual: ca.SX = getattr(self.now, result)(name)
        wanted = self.now.value(value) if isinstance(value, str) else column(finite(value, f"The values for {label}"))
        if wanted.numel() != actual.numel():
            raise ModelError(f"Give {actual.numel()} number(s) for {label}, not {wanted.numel()}.")
        if result != "coordinate" or actual.numel() == self.now.rate(name).numel():
            return actual - wanted
        return column((actual - wanted)[:-4, 0], turn_between(actual[-4:], wanted[-4:]))

    def _walked(self, conditions: list[Condition], x: Array, t: float) -> Array:
        """States in a row from x to one that meets the conditions, unless only a change of design can."""
        boundary = self.boundary
        if not conditions:
            return x[None]
        path, arrived = boundary.walk(column(*(condition.residual for condition in conditions)), x, t)
        if not arrived and not self.design:
            sizes = boundary.weights(conditions, path[-1], t)
            misses = [boundary.value(condition.residual, path[-1], t) for condition in conditions]
            worst = int(np.argmax([abs(miss / size).max() for miss, (size, _) in zip(misses, sizes, strict=True)]))
            raise ModelError(
                f"No state within reach meets {conditions[worst].label}: it stays "
                f"{np.linalg.norm(misses[worst]):.4g} off. Keep within the mechanism's range, and ask for no more "
                "than it has freedoms."
            )
        return path

    def cycle(self, origin: ca.SX, turns: Given | None, x: Array, t: float) -> Goal:
        """The conditions for returning to `origin`, which lies near x, after `turns` of some joints."""
        boundary, engine = self.boundary, self.dae.engine
        counts = engine.assembly.checked("rate", require_table(turns, "turns", "joint names"))
        if wrong := [name for name in counts if engine.model.joints[name].units != ("rad",)]:
            raise ModelError(f"Only a joint with one angle can make turns, and not {listing(wrong)}.")
        ends = {name: boundary.value(self.now.coordinate(name), x, t) + 2 * np.pi * n for name, n in counts.items()}
        path = self._walked(self._of_part(AnyState(coordinates=ends)), x, t)
        chart, change, shift = engine.kinematics.chart, path[-1] - x, np.zeros(len(x))
        hinges = chart.plain_q[~chart.slides[chart.plain_v]]
        shift[hinges] = 2 * np.pi * np.round(change[hinges] / (2 * np.pi))
        closed = abs(boundary.value(self.dae.export.invariants, x + shift, t)).max(initial=0) < 1e-5
        if not closed or any(count % 1 for count in counts.values()):  # gears and racks do not come round whole
            shift[chart.plain_q] = change[chart.plain_q]
        return Goal([Condition("the cycle", boundary.gap(origin + ca.DM(shift), own_states=True))], path)

    def closing(
        self, cycle: Condition, origin: ca.SX, ends: tuple[Array, Array], t: float, fixed: Array | None = None
    ) -> Condition:
        """The independent rows of a cycle's condition, near the given ends."""
        begun = cycle._replace(residual=ca.substitute(cycle.residual, origin, column(ends[0])))
        ((_, weights),) = self.boundary.weights([begun], ends[1], t, fixed)
        return cycle._replace(residual=combined(weights, cycle.residual))
