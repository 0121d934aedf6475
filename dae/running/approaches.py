"""One way of integrating: what it counts as a fault, and what to change after one."""

import operator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from topology import Array

from ..gains import CARE, Tuning, gain_values
from .integration import SUNDIALS, Method
from .schemes import Scheme, Settings

_TIGHTEST = 1e-11
_LOOSEST_WITH_CARE = 1e-5
_CUTOFFS = (1e-2, 3e-4)  # for changing rows; the second suits a linkage that comes near a singular pose
_SMALL_MOTION = 1e-3  # radians, or sizes


class Fault(Enum):
    """Why a run ended early."""

    STALLED = auto()
    RISK = auto()
    DRIFT = auto()
    INTERRUPTED = auto()


@dataclass(frozen=True, eq=False)
class Approach:
    """All that a run needs but its start, times and inputs. With more `care` it is slower, and safer near a
    singular pose."""

    scheme: Scheme
    p: Array
    settings: Settings
    method: Method
    tuning: Tuning
    care: int = 0
    fixed: Tuning | None = None  # the one choice of rows to go back to, while the rows may change
    stalls: int = 0  # of the careful approaches before it
    slack: float = 0.0  # how far rows may stray that are redundant but for rounding in the drawing
    _next: dict[Fault | str, Approach | None] = field(default_factory=dict, init=False, repr=False)

    def more_careful(
        self, fault: Fault | str, t: float, x: Array, near: Array, frozen: Array | None
    ) -> Approach | None:
        """What may help after a run from x at time t has failed, perhaps `frozen` by an alarm."""
        if fault not in self._next:
            self._next[fault] = self._after(fault, t, x, near, frozen)
        return self._next[fault]

    def _after(self, fault: Fault | str, t: float, x: Array, near: Array, frozen: Array | None) -> Approach | None:
        stalled = fault is Fault.STALLED
        if isinstance(fault, str) or fault is Fault.INTERRUPTED or self.scheme.chooses or self.stalls + stalled > 1:
            return None
        method = self.method
        if self._multistep and stalled:
            method = method._replace(stiff=True, gentle=True)
        if not len(self.tuning.active) or self.care == len(CARE) - 1:
            return replace(self, method=method) if method != self.method else None
        own, tuning = self.scheme.stabilised, self.fixed or self.tuning
        slack = min(30 * own.surroundings.closure.tolerance, 1e-3)
        if self.fixed and self.tuning.cutoff > _CUTOFFS[-1]:
            return replace(self, tuning=self.tuning._replace(cutoff=_CUTOFFS[-1]))
        if self.fixed and frozen is not None:  # of the redundant rows, keep those that are firmest at the singular pose
            tuning = own.with_rows(tuning, own.independent(t, frozen, self.p, self.tuning.rank), self.p)
        if not self.care and not self.fixed:
            tuning = own.with_ordinary_rows(tuning, t, x, near, self.p)
            if tuning is self.tuning and not tuning.active.all() and not stalled:
                if fault is Fault.DRIFT and not self.slack:
                    return replace(self, slack=slack)
                return replace(self, tuning=own.with_changing_rows(tuning, self.p, _CUTOFFS[0]), fixed=tuning)
        settings, stalls = self.settings, self.stalls
        if self.care and stalled and settings.tolerance < _TIGHTEST:  # by rounding, so a tighter one cannot help
            settings = settings._replace(tolerance=10 * settings.tolerance)
        elif self.care:
            stalls += stalled
        return Approach(self.scheme, self.p, settings, method, tuning, self.care + 1, None, stalls, slack)

    @property
    def soft(self) -> bool:
        """Whether it allows for a drawing that is not exact."""
        return bool(CARE[self.care].softness)

    def moves_far(self, change: Array) -> bool:
        """Whether some coordinate changes by enough for the tolerance to be small beside it."""
        return any(map(operator.gt, map(abs, change.tolist()), self._far, strict=False))

    def for_small_motion(self, states: Array) -> Approach | None:
        """With the tolerance cut to suit these states' excursions, unless it suits them already or is at rounding."""
        q = states[:, : len(self._far)] / self._far
        share = float(np.ptp(q, axis=0).max(initial=0))
        rounding = 1e-13 if len(self.tuning.active) else 1e-17 + 1e-14 * _SMALL_MOTION * abs(q).max(initial=0)
        tolerance = max(0.1 * share * self.settings.tolerance, rounding)
        if not 100 * rounding < share * _SMALL_MOTION < _SMALL_MOTION or tolerance > 0.1 * self.settings.tolerance:
            return None
        return replace(self, settings=self.settings._replace(tolerance=tolerance))

    @cached_property
    def _far(self) -> list[float]:
        far: list[float] = (_SMALL_MOTION * self.scheme.equations.kinematics.chart.scales(self.tuning.size)[0]).tolist()
        return far

    @cached_property
    def _tolerance(self) -> float:
        asked = self.settings.tolerance
        if self.care or self.fixed:
            asked = min(asked, _LOOSEST_WITH_CARE, (self.tuning.cutoff or 1) ** 3)
        return max(asked / CARE[self.care].tighter, min(asked, _TIGHTEST))

    @cached_property
    def scales(self) -> Array:
        """The error allowed in each of the integrator's states, which is also its unit."""
        program = self.scheme.program
        smooth = program.scales(self.tuning, self.p, self._step_tolerance)
        return np.concatenate([smooth, np.ones(program.size - program.smooth)])

    @cached_property
    def gains(self) -> Array:
        """For the stabilised equations, which also give the results their accelerations."""
        settings = self.settings
        pole = 0.0 if self.scheme.chooses else settings.pole
        drift = self._tolerance / (1 if self._multistep or not self.care else 10)
        return gain_values(self.tuning, drift, pole, settings.damping, self.care)

    @cached_property
    def P(self) -> Array:
        """The program's parameters, with the segment left open."""
        return self.parameters(self.gains)

    def parameters(self, gains: Array) -> Array:
        """`P` for a scheme's own gains."""
        program = self.scheme.program
        return program.parameters(self.p, gains, self.scales[: program.smooth], self._step_tolerance)

    def trusted(self, t: Array, states: Array) -> int:
        """How many of a run's states bear out what the approach assumed."""
        kept = len(t)
        if self._leaves_out:
            kept = self.scheme.held(t, states, self.p, self.tuning, max(self._tolerance, self.slack))
        if self.care and self.settings.pole is None:
            share = min(0.1 * self.settings.tolerance**0.5, 1e-3) * min(self.care, 2) ** 2
            share = max(share, CARE[self.care].imbalance)
            kept = min(kept, self.scheme.balanced(t, states, self.p, self.tuning, share))
        return kept

    @cached_property
    def _leaves_out(self) -> bool:
        return not self.scheme.chooses and not self.tuning.active.all()

    @cached_property
    def _step_tolerance(self) -> float:
        """A Runge-Kutta step is better than its error estimate and a multistep one is not, so that is held tighter."""
        tolerance = max(self._tolerance * self.scheme.strictness, min(self._tolerance, 1e-13))
        return max(tolerance / 30, min(tolerance, 3e-14)) if self._multistep else tolerance

    @property
    def _multistep(self) -> bool:
        return self.method.integrator in SUNDIALS
