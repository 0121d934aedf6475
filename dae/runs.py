"""One way of trying a run: its segments, what it counts as a fault, and what to change after one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topology import Array

from .integration import Grid, Method
from .schemes import Scheme, Settings
from .signals import Signals
from .stabilised import Tuning

type Progress = Callable[[float], object]

SAME_TIME = 1e-9  # of a run's length: IDAS cannot tell times apart that are closer
_TIGHTEST = 1e-13
_LOOSEST_WITH_CARE = 1e-5
_MOST_CARE = 4
_REPORTS = 50


class Fault(Enum):
    """Why a run ended early."""

    STALLED = auto()
    RISK = auto()
    DRIFT = auto()
    INTERRUPTED = auto()


class Outputs:
    """Increasing output times, of which the first is the start."""

    def __init__(self, times: Array) -> None:
        self.times, self.start, self.end = times, float(times[0]), float(times[-1])
        self.grid = Grid.of((times[1:] - self.start) / (self.end - self.start)) if len(times) > 1 else None


class Attempt(NamedTuple):
    """The states up to the first output that cannot be trusted. A text for a fault is a joint out of bounds."""

    states: Array
    gains: Array
    fault: Fault | str | None = None


@dataclass(frozen=True, eq=False)
class Run:
    """Integrates from `state`, restarting at the `breaks`."""

    scheme: Scheme
    state: Array
    outputs: Outputs
    signals: Signals
    breaks: Array
    p: Array
    settings: Settings
    method: Method
    tuning: Tuning
    care: int = 0

    def completed(self, progress: Progress | None = None) -> tuple[Run, Attempt]:
        """The last way that was tried, and how it went."""
        run, attempt = self, self.attempt(progress)
        while attempt.fault and (careful := run.more_careful(attempt.fault)):
            run, attempt = careful, careful.attempt(progress)
        return run, attempt

    def more_careful(self, fault: Fault | str) -> Run | None:
        """The run to try after a fault, unless nothing can help."""
        if isinstance(fault, str) or fault is Fault.INTERRUPTED or self.scheme.chooses:
            return None
        method = self.method._replace(stiff=self.method.stiff or self._multistep)
        if not len(self.tuning.active) or self.care == _MOST_CARE:
            return replace(self, method=method) if method != self.method else None
        tuning = self.scheme.stabilised.with_rows(self.tuning, np.ones(len(self.tuning.active)), self.p)
        tolerance = self.settings.tolerance
        if self.care:  # at the tightest tolerances it is rounding that stalls a run, and a tighter one cannot help
            tolerance = (
                tolerance * 10 if fault is Fault.STALLED and tolerance < 1e-11 else max(tolerance / 30, _TIGHTEST)
            )
        settings = self.settings._replace(tolerance=min(tolerance, _LOOSEST_WITH_CARE))
        return replace(self, method=method, settings=settings, tuning=tuning, care=self.care + 1)

    @cached_property
    def scales(self) -> Array:
        """Of the integrator's states."""
        return self.scheme.program.scales(self.tuning, self.p, self._step_tolerance)

    @cached_property
    def _step_tolerance(self) -> float:
        """A Runge-Kutta step is better than its error estimate and a multistep one is not, so that is held tighter."""
        tolerance = self.settings.tolerance
        return max(tolerance / 10, min(tolerance, 3e-14)) if self._multistep else tolerance

    @cached_property
    def gains(self) -> Array:
        """For the stabilised equations, which also give the results their accelerations."""
        settings = self.settings
        pole = 0.0 if self.scheme.chooses else settings.pole
        drift = settings.tolerance / (1 if self._multistep or not self.care else 10)
        return self.scheme.stabilised.gain_values(self.tuning, drift, pole, settings.damping, self.care)

    @property
    def _multistep(self) -> bool:
        return self.method.integrator in ("idas", "cvodes")

    @cached_property
    def _whole(self) -> tuple[Array, Array, Array]:
        """y0, P and the scales of all of y, for the run as one call of the integrator."""
        program, alarms = self.scheme.program, self.scheme.program.size - len(self.scales)
        P = program.parameters(self.p, self.gains, self.scales, self._step_tolerance)
        program.set_segment(P, self.outputs.start, self.outputs.end, self.signals.constant, 0.0)
        scales = np.concatenate([self.scales, np.ones(alarms)])
        return np.concatenate([self.state, np.zeros(program.size - len(self.state))]) / scales, P, scales

    def attempt(self, progress: Progress | None = None) -> Attempt:
        """Integrates once."""
        scheme, program, times, grid = self.scheme, self.scheme.program, self.outputs.times, self.outputs.grid
        y0, P, scales = self._whole
        rows, count = np.empty((len(times), len(y0))), len(times)
        fault: Fault | str | None = None
        try:
            if grid is None or len(self.breaks) or self.signals.sampled or scheme.chooses or progress:
                self._in_segments(rows, progress)
            else:
                out = rows[1:]
                out[0, 0] = np.nan
                scheme.integration.run(self.method, grid, y0, y0[:0], P, out)
        except KeyboardInterrupt:
            fault = Fault.INTERRUPTED
        rows[0] = y0
        if fault or not self._sound(rows[-1]):
            count = self._sound_rows(rows)
            fault = fault or self._fault(rows[count])
        rows = rows[:count]
        rows *= scales
        states = rows[:, : program.recorded]
        states[0] = self.state
        if (
            self._leaves_out
            and (kept := scheme.trusted(times[:count], states, self.p, self.tuning, self.settings)) < count
        ):
            states, fault = states[: max(kept, 1)], fault if fault is Fault.INTERRUPTED else Fault.DRIFT
        return Attempt(states, self.gains, fault)

    @cached_property
    def _leaves_out(self) -> bool:
        return not self.scheme.chooses and not self.tuning.active.all()

    def _sound(self, y: Array) -> bool:
        """Alarms never return to zero and failures never to numbers, so the last row speaks for all."""
        values = y.tolist()
        return sum(values) * 0 == 0 and not any(values[self.scheme.program.smooth :])

    def _sound_rows(self, rows: Array) -> int:
        broken = ~np.isfinite(rows).all(axis=1) | rows[:, self.scheme.program.smooth :].any(axis=1)
        return int(broken.argmax()) if broken.any() else len(rows)

    def _fault(self, y: Array) -> Fault | str:
        program = self.scheme.program
        if not np.isfinite(y).all():
            return Fault.STALLED
        outside = zip(program.bounded, y[len(y) - len(program.bounded) :], strict=True)
        return next((name for name, alarm in outside if alarm), Fault.RISK)

    def _in_segments(self, rows: Array, progress: Progress | None) -> None:
        """Restarts the integrator wherever an input jumps or bends, and wherever the scheme must choose anew."""
        outputs, times = self.outputs, self.outputs.times
        same = SAME_TIME * (outputs.end - outputs.start)
        reports = times[:: max(len(times) // _REPORTS, 1)] if progress else times[:0]
        edges = _edges(times, np.concatenate([self.breaks, reports]), same)
        values, slopes = self.signals.pieces(edges[:-1], same)
        rows.fill(np.nan)
        y, filled, reach = self._whole[0], 1, 10 / self.tuning.pace if self.scheme.chooses else np.inf
        for (begin, finish), value, slope in zip(pairwise(edges.tolist()), values, slopes, strict=True):
            start = begin
            while start < finish:
                end = finish if start + 1.5 * reach >= finish else _snapped(times, start, start + reach)
                own = times[filled : np.searchsorted(times, end, side="right")]
                stops = own if len(own) and own[-1] == end else np.append(own, end)
                out = self._segment(start, stops, y, value + slope * (start - begin), slope, alone=len(edges) == 2)
                good = len(stops) if self._sound(out[-1]) else self._sound_rows(out)
                rows[filled : filled + min(good, len(own))] = out[: min(good, len(own))]
                filled += min(good, len(own))
                if good < len(stops):
                    hopeless = not self.scheme.chooses or isinstance(self._fault(out[good]), str)
                    if hopeless or (stops[0] - start) * self.tuning.pace < 1e-5:
                        rows[filled] = out[good]
                        return
                reach = 2 * reach if good == len(stops) else (stops[good] - start) * (1 if good else 0.25)
                if good:
                    y, start = out[good - 1], float(stops[good - 1])
                if progress:
                    progress((start - outputs.start) / (outputs.end - outputs.start))

    def _segment(self, start: float, stops: Array, y: Array, u: Array, slope: Array, *, alone: bool) -> Array:
        """A row for each of the stops."""
        scheme, program, (_, P, scales) = self.scheme, self.scheme.program, self._whole
        out, z, end, nx = np.full((len(stops), len(y)), np.nan), y[:0], float(stops[-1]), program.nx
        if scheme.chooses:
            restart = scheme.restart(start, y[:nx] * scales[:nx], u, self.p, self.tuning, self.settings)
            if restart is None:
                return out
            y, z = np.concatenate([restart.x / scales[:nx], y[nx:]]), restart.z
            P = program.parameters(self.p, restart.gains, self.scales, self._step_tolerance)
        program.set_segment(P := P.copy(), start, end, u, slope)
        grid, repeated = Grid.of((stops - start) / (end - start)), len(stops) == 1 or (alone and not scheme.chooses)
        scheme.integration.run(self.method, grid, y, z, P, out, repeated)
        if scheme.chooses and restart is not None:
            out[:, :nx] = scheme.reported(stops, out[:, :nx] * scales[:nx], self.p, restart.gains) / scales[:nx]
        return out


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
