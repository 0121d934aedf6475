"""An approach carried out from a start: in one call of the integrator, or in segments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topology import Array

from .approaches import Approach, Fault
from .integration import END, Grid, Use
from .program import SMALL
from .signals import Signals

type Progress = Callable[[float], object]

SAME_TIME = 1e-9  # of a run's length: IDAS cannot tell times apart that are closer
_REPORTS = 50
_CHAINS = (128, 16)  # segments a call


class Outputs:
    """Increasing output times, of which the first is the start."""

    def __init__(self, times: Array) -> None:
        self.times, self.start, self.end = times, float(times[0]), float(times[-1])
        self.grid: Grid | None = END if len(times) == 2 else None
        if len(times) > 2:
            self.grid = Grid.of((times[1:] - self.start) / (self.end - self.start))


class Attempt(NamedTuple):
    """The states up to the first output that cannot be trusted. A text for a fault says what left its range."""

    states: Array
    gains: Array
    fault: Fault | str | None = None
    frozen: Array | None = None  # x where an alarm stopped the motion


@dataclass(eq=False)
class Run:
    """Integrates from `state`, restarting at the `breaks`."""

    approach: Approach
    state: Array
    outputs: Outputs
    signals: Signals
    breaks: Array
    use: Use = Use.WHOLE

    def completed(self, progress: Progress | None = None) -> tuple[Run, Attempt]:
        """The way that worked or else the one that got furthest, and how it went."""
        run, attempt = self, self.attempt(progress)
        best = run, attempt
        while attempt.fault:
            now, stalled = run.approach, attempt.fault is Fault.STALLED
            approach: Approach | None
            if stalled and not now.method.patient and not run.closer(attempt)[1].fault:  # it only ran out of steps
                approach = replace(now, method=now.method._replace(patient=True))
            elif (approach := now.more_careful(attempt.fault, *self._start, attempt.frozen)) is None:
                break
            run = replace(run, approach=approach)
            attempt = run.attempt(progress)
            # A soft approach blurs the moment of a lock-up, so it counts only if it gets further.
            if len(attempt.states) >= len(best[1].states) + approach.soft or attempt.fault is Fault.INTERRUPTED:
                best = run, attempt
        return best

    @property
    def _start(self) -> tuple[float, Array, Array]:
        """t, x and near."""
        nx, equations = self.approach.scheme.program.nx, self.approach.scheme.equations
        return self.outputs.start, self.state[:nx], self.state[nx : nx + equations.kinematics.near.numel()]

    def nudged(self) -> Run | None:
        """From a hair along a branch, if it starts at a singular pose, where rest shows no way to go."""
        t, x, near = self._start
        nearby = self.approach.scheme.stabilised.surroundings.ordinary(t, x, near, self.approach.p)[0]
        if self.approach.scheme.chooses or abs(nearby - x).max() < 1e-9 * abs(x).max(initial=1):
            return None
        return replace(self, state=np.concatenate([x + 1e-4 * (nearby - x), self.state[len(x) :]]))

    def refined(self, attempt: Attempt, progress: Progress | None) -> tuple[Run, Attempt]:
        """A motion far smaller than the mechanism is run again with a tolerance to match, if it can be."""
        approach, states = self.approach, attempt.states
        if attempt.fault or approach.moves_far(states[-1] - states[0]):
            return self, attempt
        finer = approach.for_small_motion(states)
        if finer is None or (approach.scheme.program.quickest(*self._whole) < 1 and not approach.method.sudden):
            return self, attempt  # it is at rest, or the run is merely short
        run = replace(self, approach=finer)
        if (again := run.attempt(progress)).fault in (None, Fault.INTERRUPTED):
            return run, again
        return self, attempt

    def closer(self, attempt: Attempt) -> tuple[Run, Attempt]:
        """The interval in which an attempt failed, run again in a hundred parts."""
        start, end = self.outputs.times[len(attempt.states) - 1 :][:2]
        finer = Outputs(np.linspace(start, end + 0.01 * (end - start), 102))  # an alarm may show an instant early
        run = replace(self, state=attempt.states[-1], outputs=finer, use=Use.ONCE)
        if (found := run.attempt()).fault is Fault.INTERRUPTED:
            raise KeyboardInterrupt
        return run, found

    def eased(self) -> Run:
        """Without the whole Jacobian, if the springs are so soft that it would cost more than the steps it saves."""
        approach, program = self.approach, self.approach.scheme.program
        if program.nx > SMALL and program.quickest(*self._whole) < 30 * program.nx:
            return replace(self, approach=replace(approach, method=approach.method._replace(stiff=False)))
        return self

    @cached_property
    def _whole(self) -> tuple[Array, Array]:
        """y0 and P, for the run as one call of the integrator."""
        approach, P = self.approach, self.approach.P.copy()
        approach.scheme.program.set_segment(P, self.outputs.start, self.outputs.end, self.signals.constant, 0.0)
        y0 = np.zeros(len(approach.scales))
        y0[: len(self.state)] = self.state
        y0 /= approach.scales
        return y0, P

    def attempt(self, progress: Progress | None = None) -> Attempt:
        """Integrates once."""
        approach, scheme, times, grid = self.approach, self.approach.scheme, self.outputs.times, self.outputs.grid
        y0, P = self._whole
        if not len(y0):  # all is welded
            return Attempt(np.empty((len(times), 0)), approach.gains)
        rows, count = np.empty((len(times), len(y0))), len(times)
        fault: Fault | str | None = None
        frozen = None
        try:
            if grid is None or len(self.breaks) or self.signals.sampled or scheme.chooses or progress:
                self._in_segments(rows, progress)
            else:
                out = rows[1:]
                out[0, 0] = np.nan
                scheme.integration.run(approach.method, grid, y0, y0[:0], P, out, self.use)
        except KeyboardInterrupt:
            fault = Fault.INTERRUPTED
        rows[0] = y0
        if fault or not self._sound(rows[-1]):
            count = self._sound_rows(rows)
            fault = fault or self._fault(rows[count])
            if fault is Fault.RISK:
                frozen = (rows[count] * approach.scales)[: scheme.program.nx]
            rows = rows[:count]
        rows *= approach.scales
        states = rows[:, : scheme.program.recorded]
        states[0] = self.state
        if (kept := approach.trusted(times[:count], states)) < count:
            states, fault = states[: max(kept, 1)], fault if fault is Fault.INTERRUPTED else Fault.DRIFT
        return Attempt(states, approach.gains, fault, frozen)

    def _sound(self, y: Array) -> bool:
        """Alarms never return to zero and failures never to numbers, so the last row speaks for all."""
        values = y.tolist()
        return sum(values) * 0 == 0 and not any(values[self.approach.scheme.program.smooth :])

    def _sound_rows(self, rows: Array) -> int:
        broken = ~np.isfinite(rows).all(axis=1) | rows[:, self.approach.scheme.program.smooth :].any(axis=1)
        return int(broken.argmax()) if broken.any() else len(rows)

    def _fault(self, y: Array) -> Fault | str:
        program = self.approach.scheme.program
        if not np.isfinite(y).all():
            return Fault.STALLED
        outside = zip(program.breaches, y[len(y) - len(program.breaches) :], strict=True)
        return next((message for message, alarm in outside if alarm), Fault.RISK)

    def _in_segments(self, rows: Array, progress: Progress | None) -> None:
        """Restarts the integrator wherever an input jumps or bends, and wherever the scheme must choose anew."""
        outputs, times = self.outputs, self.outputs.times
        same = SAME_TIME * (outputs.end - outputs.start)
        reports = times[:: max(len(times) // _REPORTS, 1)] if progress else times[:0]
        edges = _edges(times, np.concatenate([self.breaks, reports]), same)
        rows.fill(np.nan)
        y, reach = self._whole[0], 10 / self.approach.tuning.pace if self.approach.scheme.chooses else np.inf
        if len(edges) - len(reports) > max(len(times) / 4, 2 * _CHAINS[-1]) and not self.approach.scheme.chooses:
            y, edges = self._chained(rows, np.union1d(edges, times), progress)
        values, slopes = self.signals.pieces(edges[:-1], same)
        filled = int(np.searchsorted(times, edges[0], side="right"))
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
                    hopeless = not self.approach.scheme.chooses or isinstance(self._fault(out[good]), str)
                    if hopeless or (stops[0] - start) * self.approach.tuning.pace < 1e-5:
                        rows[filled] = out[good]
                        return
                reach = 2 * reach if good == len(stops) else (stops[good] - start) * (1 if good else 0.25)
                if good:
                    y, start = out[good - 1], float(stops[good - 1])
                if progress:
                    progress((start - outputs.start) / (outputs.end - outputs.start))

    def _chained(self, rows: Array, edges: Array, progress: Progress | None) -> tuple[Array, Array]:
        """Runs many short segments in a few calls, as far as that goes well. Returns y there, and the edges left."""
        approach, outputs, y = self.approach, self.outputs, self._whole[0]
        for count in (count for count in _CHAINS if count <= len(edges) / 8 or count == _CHAINS[-1]):
            while len(edges) > count:
                starts, ends = edges[:count], edges[1 : count + 1]
                values, slopes = self.signals.pieces(starts, SAME_TIME * (outputs.end - outputs.start))
                method = approach.method.over((ends - starts).max() / (outputs.end - outputs.start))
                Ps, out = np.tile(approach.P, (count, 1)), np.empty((count, len(y)))
                approach.scheme.program.set_segment(Ps.T, starts, ends, values.T, slopes.T)
                approach.scheme.integration.chain(method, y, Ps, out)
                if not self._sound(out[-1]):
                    return y, edges
                places = np.searchsorted(outputs.times, ends)
                wanted = outputs.times[places] == ends
                rows[places[wanted]], y, edges = out[wanted], out[-1], edges[count:]
                if progress:
                    progress((edges[0] - outputs.start) / (outputs.end - outputs.start))
        return y, edges

    def _segment(self, start: float, stops: Array, y: Array, u: Array, slope: Array, *, alone: bool) -> Array:
        """A row for each of the stops."""
        approach, scheme = self.approach, self.approach.scheme
        program, P, scales = scheme.program, approach.P, approach.scales
        out, z, end, nx = np.full((len(stops), len(y)), np.nan), y[:0], float(stops[-1]), program.nx
        if scheme.chooses:
            restart = scheme.restart(start, y[:nx] * scales[:nx], u, approach.p, approach.tuning, approach.settings)
            if restart is None:
                return out
            y, z = np.concatenate([restart.x / scales[:nx], y[nx:]]), restart.z
            P = approach.parameters(restart.gains)
        program.set_segment(P := P.copy(), start, end, u, slope)
        use = self.use if alone and not scheme.chooses else Use.SEGMENTS if len(stops) == 1 else Use.ONCE
        grid = END if len(stops) == 1 else Grid.of((stops - start) / (end - start))
        method = approach.method.over((end - start) / (self.outputs.end - self.outputs.start))
        scheme.integration.run(method, grid, y, z, P, out, use)
        if scheme.chooses and restart is not None:
            out[:, :nx] = scheme.reported(stops, out[:, :nx] * scales[:nx], approach.p, restart.gains) / scales[:nx]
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
