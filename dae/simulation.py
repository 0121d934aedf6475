"""A whole run: from a start and inputs to states at the output times, checked, and repeated more carefully if need be."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topology import Array, JointSpace, Numeric, column

from .equations import Equations
from .errors import SimulationError
from .integration import Grid, Method
from .schemes import SCHEMES, Scheme
from .signals import Signals
from .stabilised import Stabilised, Tuning
from .switches import Switches

_TIGHTEST = 1e-13
_SAME_TIME = 1e-9  # of a run's length: IDAS cannot tell times apart that are closer


class Settings(NamedTuple):
    """The user's choices for a run. Without a `pole` [1/s], Baumgarte's gains follow the motion."""

    tolerance: float
    integrator: str
    formulation: str
    pole: float | None = None
    damping: float = 1.0


@dataclass(frozen=True, eq=False)
class Start:
    """A state to run from. `fresh` says that the forces' own states are still to be set."""

    t: float
    x: Array
    near: Array
    p: Array
    fresh: bool = True
    tuned: dict[bytes, tuple[Array, Tuning]] = field(default_factory=dict, repr=False)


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
        return Record(*(values[chosen] for values in self[:5]), self.p, self.gains)  # type: ignore[call-arg, arg-type]


class Outputs:
    """Increasing output times, of which the first is the start."""

    def __init__(self, times: Array) -> None:
        self.times, self.start, self.end = times, float(times[0]), float(times[-1])
        self.grid = Grid.of((times[1:] - self.start) / (self.end - self.start)) if len(times) > 1 else None


class Attempt(NamedTuple):
    """The recorded states up to the first output that cannot be trusted, and why it cannot."""

    states: Array
    gains: Array
    fault: str | None = None  # "stalled", "risk", "drift", or else the name of a joint past its bounds


class Simulator:
    """Runs one set of equations in any formulation. It may be called from several threads."""

    def __init__(self, equations: Equations, space: JointSpace, compile: bool | None) -> None:
        self.equations, self.space, self.compile = equations, space, compile
        self.stabilised = Stabilised(equations)
        self._schemes: dict[str, Scheme] = {}
        self._stiff = any(one.force.stiff for one in equations.loadings.values())

    def scheme(self, formulation: str) -> Scheme:
        """Built on first use."""
        if formulation not in self._schemes:
            scheme = SCHEMES[formulation](self.stabilised, self.space, self.compile)
            self._schemes.setdefault(formulation, scheme)
        return self._schemes[formulation]

    @cached_property
    def _switches(self) -> Switches:
        efforts = column(*(effort for _, effort in self.equations.applied()))
        return Switches(efforts, self.equations.t, self.equations.p)

    @cached_property
    def _timed(self) -> bool:
        return self._switches.timed or not self.equations.rows.g_t.is_zero()

    def law(self, signals: Signals) -> Numeric | None:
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
        u = self._inputs(signals, t, start.x[None], start.near[None], start.p)
        x, tuning = self.tuned(start, u[0])
        gains = self.stabilised.gain_values(tuning, 1e-16, 0.0)
        return Record(t, x[None], start.near[None], np.zeros(1), u, start.p, gains)

    def _inputs(self, signals: Signals, t: Array, x: Array, near: Array, p: Array) -> Array:
        u = signals.pieces(t, _SAME_TIME * (t[-1] - t[0]))[0]
        return u if (law := self.law(signals)) is None else u + law.over(len(t), t[:, None], x, near, p)[0]

    def run(self, start: Start, outputs: Outputs, signals: Signals, settings: Settings) -> Record:
        """Raises SimulationError, with a Record for its `partial`, if the run cannot be trusted to its end."""
        if outputs.grid is None:
            return self.at(start, signals)
        scheme, plain = self.scheme(settings.formulation), signals.law is None and not signals.sampled
        x, tuning = self.tuned(start, signals.constant if plain else self.at(start, signals).u[0])
        tuning = tuning._replace(pace=max(tuning.pace, 1 / (outputs.end - outputs.start)))
        method = Method(settings.integrator, self._stiff or scheme.stiff(settings), self._timed)
        breaks = [] if plain and not self._timed else [signals.breaks]
        if breaks:
            breaks.append(self._switches.between(outputs.start, outputs.end, start.p))
        if (law := self.law(signals)) is not None and signals.law is not None:
            key = hashlib.sha256(law.function.serialize().encode()).hexdigest()
            scheme.integration.register(signals.law, key)
            switches = Switches(signals.law, self.equations.t, self.equations.p)
            method = Method(settings.integrator, stiff=True, timed=self._timed or switches.timed, law=key)
            breaks.append(switches.between(outputs.start, outputs.end, start.p))
        run = _Run(scheme, signals, np.concatenate(breaks) if breaks else None, start.p, settings, method, tuning)
        begun = np.concatenate([x, start.near, [0.0] * scheme.program.works])
        attempt = run.attempt(begun, outputs)
        while attempt.fault and run.more_carefully(attempt.fault):
            attempt = run.attempt(begun, outputs)
        record = self._record(scheme, outputs.times, attempt, signals, start.p)
        if attempt.fault:
            raise self._failure(run, attempt, outputs, record)
        return record

    def _record(self, scheme: Scheme, times: Array, attempt: Attempt, signals: Signals, p: Array) -> Record:
        states, nx = attempt.states, scheme.program.nx
        t, x = times[: len(states)].copy(), states[:, :nx]
        near, work = (states[:, nx:-1], states[:, -1]) if scheme.program.works else (states[:, nx:], np.zeros(len(t)))
        u = self._inputs(signals, t, x, near, p) if len(signals.constant) else np.empty((len(t), 0))
        return Record(t, x, near, work, u, p, attempt.gains)

    def _failure(self, run: _Run, attempt: Attempt, outputs: Outputs, record: Record) -> SimulationError:
        """Narrows down the time, and looks at the last good state for the cause."""
        times, last = outputs.times, attempt
        for _ in range(2):
            count = len(last.states)
            finer = np.linspace(times[count - 1], times[count], 101)
            if not (closer := run.attempt(last.states[-1], Outputs(finer))).fault:
                break
            times, last = finer, closer
        final = self._record(run.scheme, times, last, run.signals, run.p).rows(slice(-1, None))
        t, fault = float(final.t[0]), attempt.fault
        if fault in self.equations.model.joints and fault in run.scheme.program.bounded:
            cause = f"The joint {fault!r} has reached the end of its range. Make it longer, or add a joint stop."
        else:
            cause = run.scheme.diagnose(t, final.x[0], final.u[0], run.p, run.tuning, run.settings.integrator)
        return SimulationError(f"The run stopped at t = {t:.6g} s. {cause}", t, record)


@dataclass
class _Run:
    """How a run is being tried."""

    scheme: Scheme
    signals: Signals
    breaks: Array | None
    p: Array
    settings: Settings
    method: Method
    tuning: Tuning
    retries: int = 0

    def more_carefully(self, fault: str) -> bool:
        """Changes the settings after a fault, unless nothing more can help."""
        if fault not in ("stalled", "risk", "drift") or not len(self.tuning.active):
            stiffer, self.method = fault == "stalled" and not self.method.stiff, self.method._replace(stiff=True)
            return stiffer and self.method.integrator in ("idas", "cvodes")
        self.method = self.method._replace(stiff=self.method.stiff or self.method.integrator == "idas")
        if self.scheme.takes_all_rows and not self.tuning.active.all():
            self.tuning = self.scheme.stabilised.with_rows(self.tuning, np.ones(len(self.tuning.active)), self.p)
            return True
        if self.retries == 3 or not self.scheme.takes_all_rows:
            return False
        tolerance = self.settings.tolerance
        # At the tightest tolerances it is rounding that stalls a run, and a tighter one cannot help.
        tolerance = tolerance * 10 if fault == "stalled" and tolerance < 1e-11 else max(tolerance / 30, _TIGHTEST)
        self.retries, self.settings = self.retries + 1, self.settings._replace(tolerance=min(tolerance, 1e-5))
        return True

    def attempt(self, state: Array, outputs: Outputs) -> Attempt:
        """Integrates once."""
        scheme, program, settings = self.scheme, self.scheme.program, self.settings
        scales = program.scales(self.tuning, self.p, settings.tolerance)
        gains = scheme.stabilised.gain_values(self.tuning, settings.tolerance, settings.pole, settings.damping)
        rows = np.zeros((len(outputs.times), program.size))
        rows[0, : len(state)] = state / scales[: len(state)]
        P = program.parameters(self.p, gains, scales, settings.tolerance)
        if self.breaks is None and scheme.plain and outputs.grid is not None:
            program.set_segment(P, outputs.start, outputs.end, self.signals.constant, 0.0)
            rows[1:] = scheme.integration.run(self.method, outputs.grid, rows[0], state[:0], P)
        else:
            self._in_segments(outputs, rows, scales, gains)
        states = rows[:, : program.recorded] * scales[: program.recorded]
        states[0] = state
        count, fault = len(rows), None
        if not np.isfinite(rows[-1].sum()) or rows[:, program.smooth :].any():
            count = int(np.argmax(~np.isfinite(rows.sum(axis=1)) | rows[:, program.smooth :].any(axis=1)))
            alarms = ["risk"][: program.size - program.smooth - len(program.bounded)] + program.bounded
            fault = (
                alarms[int(abs(rows[count, program.smooth :]).argmax())]
                if np.isfinite(rows[count].sum())
                else "stalled"
            )
        states = scheme.reported(outputs.times[:count], states[:count], self.p)
        if (kept := scheme.trusted(outputs.times[:count], states, self.p, self.tuning, settings)) < count:
            count, fault = kept, "drift"
        return Attempt(states[: max(count, 1)], gains, fault)

    def _in_segments(self, outputs: Outputs, rows: Array, scales: Array, gains: Array) -> None:
        """Restarts the integrator wherever an input jumps or bends, and wherever the scheme wants to choose anew."""
        scheme, program, times, tuning = self.scheme, self.scheme.program, outputs.times, self.tuning
        same = _SAME_TIME * (outputs.end - outputs.start)
        edges = _edges(times, np.zeros(0) if self.breaks is None else self.breaks, same)
        values, slopes = self.signals.pieces(edges[:-1], same)
        rows[1:], y, filled = np.nan, rows[0].copy(), 1
        for (begin, finish), value, slope in zip(pairwise(edges.tolist()), values, slopes, strict=True):
            start = begin
            while start < finish:
                u = value + slope * (start - begin)
                segment = scheme.segment(start, y, scales, u, self.p, tuning, self.settings, self.signals)
                end = (
                    finish if start + 1.5 * segment.length >= finish else _snapped(times, start, start + segment.length)
                )
                stop = int(np.searchsorted(times, end, side="right"))
                own = times[filled:stop]
                taus = (np.append(own, [] if len(own) and own[-1] == end else [end]) - start) / (end - start)
                P = program.parameters(self.p, segment.gains, scales, self.settings.tolerance)
                program.set_segment(P, start, end, u, slope)
                repeated = len(taus) == 1 or (len(edges) == 2 and end - start == finish - begin)
                out = scheme.integration.run(self.method, Grid.of(taus), segment.y, segment.z, P, repeated=repeated)
                rows[filled:stop], y, filled, start = out[: len(own)], out[-1], stop, end
                if not np.isfinite(y.sum()) or y[program.smooth :].any():
                    rows[filled : filled + 1] = y
                    return


def _snapped(times: Array, start: float, end: float) -> float:
    """The last output time up to `end`, if one lies well past `start`: segments between outputs share their grids."""
    last = float(times[np.searchsorted(times, end + 1e-3 * (end - start), side="right") - 1])
    return last if last > start + 0.3 * (end - start) else end


def _edges(times: Array, breaks: Array, same: float) -> Array:
    """The run's ends and the breaks between them. A break next to an output time is moved onto it."""
    breaks = np.unique(breaks[(breaks > times[0] + same) & (breaks < times[-1] - same)])
    nearest = times[np.searchsorted(times, breaks - same)]
    breaks = np.where(abs(nearest - breaks) <= same, nearest, breaks)
    return np.concatenate([times[:1], breaks[np.diff(breaks, prepend=-np.inf) > same], times[-1:]])
