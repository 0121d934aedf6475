"""A whole run: from a start and inputs to the states at the output times, or to the reason why it failed."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np

from constraints import Driver
from topology import Array, ModelError, Numeric, column

from ..equations import Equations
from ..errors import SimulationError
from ..gains import Tuning, gain_values
from ..stabilised import Stabilised
from ..surroundings import Surroundings
from .approaches import Approach, Fault
from .corners import Corners
from .implicit import GearGuptaLeimkuhler, Index1
from .integration import Method
from .partitioned import Partitioned
from .runs import SAME_TIME, Attempt, Outputs, Progress, Run
from .schemes import Scheme, Settings
from .signals import Signals
from .switches import CELLS, STEP_CELLS, Switches

_HALVINGS = 3
_WATCHFUL = 1024  # steps, at the least, in a run where a force may come out of nowhere
_SCHEMES = {"baumgarte": Scheme, "index1": Index1, "ggl": GearGuptaLeimkuhler, "minimal": Partitioned}


@dataclass(frozen=True, eq=False)
class Start:
    """A state to run from. `fresh` says that the forces' own states are still to be set."""

    t: float
    x: Array
    near: Array
    p: Array
    fresh: bool = True
    tuned: dict[bytes, tuple[Array, Tuning]] = field(default_factory=dict, repr=False)
    runs: dict[tuple[Outputs, Settings, bytes], Run] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[type[Start], tuple[object, ...]]:
        return Start, (self.t, self.x, self.near, self.p, self.fresh)


class Record(NamedTuple):
    """States with a row for each time. `gains` let the stabilised equations give their accelerations."""

    t: Array
    x: Array
    near: Array
    work: Array
    u: Array
    p: Array
    gains: Array

    def rows(self, chosen: slice | list[int]) -> Record:
        """Some of the times."""
        t, x, near, work, u, p, gains = self
        gains = gains if gains.ndim == 1 else gains[chosen]
        return Record(t[chosen], x[chosen], near[chosen], work[chosen], u[chosen], p, gains)

    def followed_by(self, later: Record) -> Record:
        """With a record that begins at this one's end. The gains then have a row for each time."""
        first, second = (
            one._replace(gains=np.broadcast_to(one.gains, (len(one.t), one.gains.shape[-1]))) for one in (self, later)
        )
        second = second._replace(work=second.work + first.work[-1]).rows(slice(1, None))
        joined = Record(*(np.concatenate(pair) for pair in zip(first, second, strict=True)))
        return joined._replace(p=self.p)


class Simulator:
    """Runs one set of equations in any formulation. It may be called from several threads."""

    def __init__(self, equations: Equations, surroundings: Surroundings, compile: bool | None) -> None:
        self.equations, self.space, self.compile = equations, surroundings.space, compile
        self.stabilised = Stabilised(equations, surroundings)
        self._schemes: dict[str, Scheme] = {}
        self.stiff = any(one.force.stiff for one in equations.loadings.values())
        touching = equations.s.numel() or any(one.gaps.numel() for one in equations.loadings.values())
        self._springy = self.stiff and not touching  # so the start shows how stiff the run is

    def scheme(self, formulation: str) -> Scheme:
        """Built on first use."""
        if formulation == "minimal" and not self.equations.rows.live:
            formulation = "baumgarte"  # a tree's joint coordinates are minimal already
        if formulation not in self._schemes:
            scheme = _SCHEMES[formulation](self.stabilised, self.space, self.compile)
            self._schemes.setdefault(formulation, scheme)
        return self._schemes[formulation]

    @cached_property
    def _switches(self) -> Switches:
        watched = (one for one in self.equations.loadings.values() if not one.force.smooth)
        efforts = column(*(effort for _, effort in self.equations.applied(watched)))
        return Switches(efforts, self.equations.t, self.equations.p)

    @cached_property
    def _corners(self) -> Corners:
        return Corners(self.equations)

    @cached_property
    def _timed(self) -> bool:
        rows = self.equations.rows
        return self._switches.timed or ca.depends_on(column(rows.g, rows.g_t, 0), self.equations.t)

    def _law(self, signals: Signals) -> Numeric | None:
        """A run's symbolic inputs, from t, x, near and p."""
        equations = self.equations
        symbols = [equations.t, equations.x, equations.kinematics.near, equations.p]
        return None if signals.law is None else Numeric.of(symbols, [signals.law])

    def tuned(self, start: Start, u: Array) -> tuple[Array, Tuning]:
        """The start's x, complete, and the tuning that it calls for."""
        if (found := start.tuned.get(key := u.tobytes())) is None:
            x, tuning = start.x, self.stabilised.tune(start.t, start.x, u, start.p)
            if start.fresh and self.equations.s.numel():
                x = self.stabilised.with_own_states(start.t, x, u, start.p, tuning)
            start.tuned.clear()
            found = start.tuned[key] = x, tuning
        return found

    def at(self, start: Start, signals: Signals) -> Record:
        """The record of a single state."""
        t = np.array([start.t])
        u = self.inputs(signals, t, start.x[None], start.near[None], start.p)
        if signals.law is not None:
            for name, place in self.equations.model.input_places.items():
                if not np.isfinite(u[0, place]).all():
                    raise ModelError(
                        f"Input {name!r} is {u[0, place]} at t = {start.t:g} s. Make its function finite there."
                    )
        x, tuning = self.tuned(start, u[0])
        gains = gain_values(tuning, 0.0, 0.0)
        return Record(t, x[None], start.near[None], np.zeros(1), u, start.p, gains)

    def inputs(self, signals: Signals, t: Array, x: Array, near: Array, p: Array) -> Array:
        """u, with a row for each time."""
        if signals.steady:
            return signals.constant[None].repeat(len(t), axis=0)
        u = signals.pieces(t, SAME_TIME * (t[-1] - t[0]))[0]
        return u if (law := self._law(signals)) is None else u + law.over(len(t), t[:, None], x, near, p)[0]

    def run(
        self, start: Start, outputs: Outputs, signals: Signals, settings: Settings, progress: Progress | None = None
    ) -> Record:
        """If the run cannot be trusted to its end, or Ctrl-C stops it, the exception has a Record as its `partial`."""
        if outputs.grid is None:
            return self.at(start, signals)
        planned = self.planned(start, outputs, signals, settings)
        run, attempt = planned.completed(progress)
        if attempt.fault in (Fault.RISK, Fault.DRIFT) and (nudged := planned.nudged()):
            run, attempt = nudged.completed(progress)
        lost = attempt.fault in (Fault.RISK, Fault.DRIFT) and planned.approach.tuning.redundant
        if lost and (record := self._in_halves(start, outputs.times, signals, settings, _HALVINGS)):
            return record
        return self.outcome(*run.refined(attempt, progress))

    def _in_halves(self, start: Start, times: Array, signals: Signals, settings: Settings, depth: int) -> Record | None:
        """For redundant rows of which no one choice serves all of a run's singular poses."""
        if len(times) < 3 or not depth:
            return None
        parts = []
        for own in (times[: len(times) // 2 + 1], times[len(times) // 2 :]):
            run, attempt = self.planned(start, Outputs(own), signals, settings).completed()
            if attempt.fault is Fault.INTERRUPTED:
                raise KeyboardInterrupt
            failed = attempt.fault or run.approach.soft  # what each soft part lets pass would add up
            part = self._in_halves(start, own, signals, settings, depth - 1) if failed else self._record(run, attempt)
            if part is None:
                return None
            parts.append(part)
            start = Start(float(own[-1]), part.x[-1], part.near[-1], start.p, fresh=False)
        return parts[0].followed_by(parts[1])

    def outcome(self, run: Run, attempt: Attempt) -> Record:
        """The record of an attempt, or the exception for its fault."""
        record = self._record(run, attempt)
        if attempt.fault is Fault.INTERRUPTED:
            interrupt = KeyboardInterrupt()
            interrupt.partial = record  # type: ignore[attr-defined]
            raise interrupt
        if attempt.fault:
            raise self._failure(run, attempt, record)
        return record

    def planned(
        self, start: Start, outputs: Outputs, signals: Signals, settings: Settings, span: float | None = None
    ) -> Run:
        """The first way to try a run. For constant inputs the start keeps it, as planning can outlast integrating.

        `span` [s] is the length of the whole motion, if the run is only part of it.
        """
        if not signals.steady or span is not None or len(outputs.times) > 10_000:
            return self._planned(start, outputs, signals, settings, span)
        if (run := start.runs.get(key := (outputs, settings, signals.constant.tobytes()))) is None:
            if len(start.runs) > 16:
                start.runs.clear()
            run = start.runs[key] = self._planned(start, outputs, signals, settings, span)
        return run

    def _planned(self, start: Start, outputs: Outputs, signals: Signals, settings: Settings, span: float | None) -> Run:
        equations, scheme, length = self.equations, self.scheme(settings.formulation), outputs.end - outputs.start
        x, tuning = self.tuned(start, signals.constant if signals.steady else self.at(start, signals).u[0])
        tuning = tuning._replace(pace=max(tuning.pace, 1 / (span or length)))
        if len(tuning.active) and tuning.active.sum() >= equations.v.numel() and not self._timed:
            self.stabilised.require_firm(start.t, x, start.p, tuning)
        cells = CELLS if span is None else STEP_CELLS
        breaks, watched = [self.breaks(outputs, signals, x, start.p, tuning, cells)], [self._switches]
        name, feedback = None, False
        if (law := self._law(signals)) is not None and signals.law is not None:
            name = hashlib.sha256(law.function.serialize().encode()).hexdigest()
            scheme.integration.register(signals.law, name)
            watched.append(Switches(signals.law, equations.t, equations.p))
            breaks.append(watched[-1].breaks(outputs.start, outputs.end, start.p, cells))
            feedback = ca.depends_on(signals.law, equations.x)
        sudden = self._timed or any(one.timed or one.local for one in watched)
        stiff = feedback or scheme.stiff(settings)
        method = Method(settings.integrator, stiff or self.stiff, sudden, _WATCHFUL if sudden and not span else 1, name)
        state = np.concatenate([x, start.near, [0.0] * scheme.program.works])
        run = Run(Approach(scheme, start.p, settings, method, tuning), state, outputs, signals, np.concatenate(breaks))
        return run.eased() if self._springy and not stiff and settings.integrator != "erk" else run

    def breaks(self, outputs: Outputs, signals: Signals, x: Array, p: Array, tuning: Tuning, cells: int) -> Array:
        """The times at which a run from x must restart. Raises ModelError if a prescribed motion jumps."""
        if not self._timed:
            return signals.breaks
        self._corners.refuse(outputs.start, outputs.end, x, p, tuning, cells)
        own = (find(outputs.start, outputs.end, p, cells) for find in (self._switches.breaks, self._corners.breaks))
        return np.concatenate([signals.breaks, *own])

    def _record(self, run: Run, attempt: Attempt) -> Record:
        scheme, signals, p = run.approach.scheme, run.signals, run.approach.p
        states, nx = attempt.states, scheme.program.nx
        t, x = run.outputs.times[: len(states)].copy(), states[:, :nx]
        near, work = (states[:, nx:-1], states[:, -1]) if scheme.program.works else (states[:, nx:], np.zeros(len(t)))
        return Record(t, x, near, work, self.inputs(signals, t, x, near, p), p, attempt.gains)

    def _failure(self, run: Run, attempt: Attempt, record: Record) -> SimulationError:
        """Narrows down the time, and looks at the last good state for the cause."""
        approach, fault = run.approach, attempt.fault
        interval = float(np.diff(run.outputs.times[len(attempt.states) - 1 :][:2])[0])
        for _ in range(2):
            if not (closer := run.closer(attempt))[1].fault:
                break
            run, attempt = closer
        final = self._record(run, attempt).rows(slice(-1, None))
        t = float(final.t[0])
        if isinstance(fault, str):
            cause = fault
        elif fault is Fault.STALLED and interval * approach.tuning.pace > 1e4:
            cause = (
                f"The next output is {interval:.3g} s away, too many steps for a motion that changes within "
                f"{1 / approach.tuning.pace:.2g} s. Check the units of the times, or ask for more of them."
            )
        elif approach.tuning.redundant and (opened := approach.scheme.opened(t, final.x[0], approach.p)):
            cause = opened
        else:
            x, u, integrator = final.x[0], final.u[0], approach.settings.integrator
            cause = approach.scheme.diagnose(t, x, u, approach.p, approach.tuning, integrator)
            cause += self._driven(final) if "singular pose in" in cause or "locks" in cause else ""
        return SimulationError(f"The run stopped at t = {t:.6g} s. {cause}", t, record)

    def _driven(self, final: Record) -> str:
        """Where each driven joint stands."""
        model, space = self.equations.model, self.space
        Q = self.stabilised.surroundings.from_tree(final.x[0], final.near[0], final.p)[0]
        joints = (name for one in model.constraints.values() if isinstance(one, Driver) for name in one.named("joints"))
        places = ((name, float(Q[space.coordinates[name]][0]), model.joints[name].units[0]) for name in joints)
        return "".join(
            f" The driven joint {name!r} stops at {q:.6g} {unit}"
            + (f" ({np.degrees(q):.4f}°)." if unit == "rad" else ".")
            for name, q, unit in places
        )
