"""Checks on what a run is asked to do."""

import numbers
from functools import lru_cache
from typing import Any

import numpy as np

from dae import INTEGRABLE, INTEGRATORS, Outputs, Settings, finite, require_increasing
from topology import ModelError, suggestion

DEFAULT_OUTPUTS = 1001
MOST_OUTPUTS = 10_000_000
MOST_VALUES = 500_000_000  # times by states
ABLE = {"index1": ("idas", "rosenbrock"), "ggl": ("idas",)}  # the integrators for the DAEs


def choice(value: object, known: tuple[str, ...], what: str) -> None:
    """Raises ModelError unless the value is a known one."""
    if value not in known:
        raise ModelError(f"There is no {what} {value!r}. {suggestion(value, known)}")


def number(value: object, what: str, low: float, high: float = np.inf) -> float:
    """The value, if it is a finite number in the range."""
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not low <= float(value) <= high
        or value == np.inf
    ):
        upper = f" to {high:g}" if high < np.inf else " up"
        raise ModelError(f"The {what} must be a number from {low:g}{upper}, not {value!r}.")
    return float(value)


def settings(tolerance: float, integrator: str, formulation: str, pole: float | None, damping: float) -> Settings:
    """The checked settings of a run."""
    choice(integrator, INTEGRATORS, "integrator")
    if formulation in ("index2", "index3"):
        raise ModelError(
            f"No integrator here runs {formulation!r}, which is for export. Simulate with one of {INTEGRABLE}."
        )
    choice(formulation, INTEGRABLE, "formulation")
    if integrator not in (able := ABLE.get(formulation, INTEGRATORS)):
        raise ModelError(
            f"The integrator {integrator!r} cannot run the DAE {formulation!r}. Use {' or '.join(map(repr, able))}."
        )
    if type(tolerance) is not float or not 1e-15 <= tolerance <= 1:
        tolerance = number(tolerance, "tolerance", 1e-15, 1)
    return Settings(tolerance, integrator, formulation, *gains(formulation, pole, damping))


def gains(formulation: str, pole: float | None, damping: float) -> tuple[float | None, float]:
    """Baumgarte's pole and damping, checked."""
    if pole is None and damping == 1.0:
        return None, 1.0
    if formulation != "baumgarte":
        raise ModelError(f"The formulation {formulation!r} has no gains. Use 'baumgarte', or leave them out.")
    return None if pole is None else number(pole, "pole", 0), number(damping, "damping", 0)


def outputs(times: Any, start: float, states: int) -> Outputs:
    """The checked output times: those given, or even ones over a duration from `start`."""
    if not isinstance(times, np.ndarray) or times.dtype != float or times.ndim != 1:
        if isinstance(times, range | list | tuple) and len(times) > MOST_OUTPUTS:
            _refuse(len(times), states)
        times = finite(times, "The times")
        if times.ndim == 0:
            if times <= 0:
                raise ModelError(f"The duration must be above zero, not {times}.")
            times = np.linspace(start, start + times, DEFAULT_OUTPUTS)
    if times.ndim != 1 or not len(times):
        raise ModelError(f"The times must be a duration or a flat list, not of the shape {times.shape}.")
    if len(times) > MOST_OUTPUTS or len(times) * states > MOST_VALUES:
        _refuse(len(times), states)
    return _checked(times.tobytes()) if len(times) <= 10_000 else _checked.__wrapped__(times.tobytes())


@lru_cache(maxsize=32)
def _checked(content: bytes) -> Outputs:
    times = finite(np.frombuffer(content), "The times")
    require_increasing(times, "times")
    if len(times) > 1 and not 1e-30 < times[-1] - times[0] < 1e30:
        raise ModelError(f"The times span {times[-1] - times[0]:g} s. Check their unit, which is the second.")
    return Outputs(times)


def _refuse(count: int, states: int) -> None:
    raise ModelError(
        f"{count} output times of {states} states are too many: the limits are {MOST_OUTPUTS} times and "
        f"{MOST_VALUES} values. Ask for fewer, or run in parts, each from the last one's end."
    )
