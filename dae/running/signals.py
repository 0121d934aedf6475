"""Inputs over time: constants, samples, functions of time and feedback laws."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from topology import Array, Kinematics, ModelError, Motion, blame, look_up, require_table, traced

type Inputs = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Samples:
    """An input's `values` at increasing `times` [s]. Each holds until the next or, with `interpolate`, ramps to it.

    The first value also holds before the first time, and the last after the last.
    """

    times: Any
    values: Any
    interpolate: bool = False

    def __post_init__(self) -> None:
        times, values = finite(self.times, "The sample times"), finite(self.values, "The sample values")
        if times.ndim != 1 or not len(times) or values.ndim not in (1, 2) or len(values) != len(times):
            raise ModelError(
                f"Give one value, or one row, for each time: the shapes are {times.shape}, {values.shape}."
            )
        require_increasing(times, "sample times")
        vars(self).update(times=times, values=values)

    def pieces(self, t: Array, early: float) -> tuple[Array, Array]:
        """The values at t and the slopes just after. A sample up to `early` ahead counts as reached."""
        values = self.values.reshape(len(self.times), -1)
        slopes = np.zeros((len(values) + 1, values.shape[1]))
        if self.interpolate:
            slopes[1:-1] = np.diff(values, axis=0) / np.diff(self.times)[:, None]
        passed = np.searchsorted(self.times, t + early, side="right")
        last = np.maximum(passed - 1, 0)
        return values[last] + slopes[passed] * (t - self.times[last])[:, None], slopes[passed]


def finite(value: Any, subject: str) -> Array:
    """A copy as an array of finite numbers."""
    try:
        if np.asarray(value).dtype.kind in "cmM":  # complex numbers, durations and dates would be cast in silence
            raise TypeError
        array = np.array(value, float)
    except TypeError, ValueError, OverflowError:
        raise ModelError(f"{subject} must be numbers, not {reprlib.repr(value)}.") from None
    if not np.isfinite(array).all():
        raise ModelError(f"{subject} must be finite numbers, not {reprlib.repr(value)}.")
    return array


def require_increasing(times: Array, what: str) -> None:
    """Raises ModelError at the first time that does not come after the one before."""
    if (stalled := np.flatnonzero(np.diff(times) <= 0)).size:
        k = stalled[0]
        raise ModelError(
            f"The {what} must increase, but {times[k + 1]:g} follows {times[k]:g}. Sort them, without repeats."
        )


class Signals:
    """The vector u for one run: a part that is linear between `breaks`, plus a symbolic `law`."""

    def __init__(self, kinematics: Kinematics, inputs: Inputs | None, times: Array | None = None) -> None:
        model = kinematics.model
        places = model.input_places
        self.constant: Array = np.zeros(sum(place.stop - place.start for place in places.values()))
        self.sampled: list[tuple[slice, Samples]] = []
        self.law: ca.SX | None = None
        for name, given in require_table(inputs, "inputs").items():
            place = look_up(places, name, "input")
            if isinstance(given, float) and place.stop - place.start == 1 and math.isfinite(given):
                self.constant[place.start] = given  # a controller's every step comes this way
                continue
            with blame(f"Input {name!r}:"):
                self._add(kinematics, place, given, times)

    @property
    def steady(self) -> bool:
        """Whether every input is constant."""
        return self.law is None and not self.sampled

    def _add(self, kinematics: Kinematics, place: slice, given: Any, times: Array | None) -> None:
        size = place.stop - place.start
        if callable(given):
            self.law = ca.SX.zeros(len(self.constant), 1) if self.law is None else self.law
            motion = Motion(kinematics)
            (self.law[place, 0],) = motion.resolve(traced(given, size, t=motion.time, motion=motion))
            return
        if isinstance(given, tuple) and len(given) == 2 and np.ndim(given[0]) == 1:
            given = Samples(*given)
        if not isinstance(given, Samples):
            values = finite(given, "its values")
            if values.size == size:
                self.constant[place] = values.ravel()
                return
            if times is None or values.shape[:1] != times.shape:
                raise ModelError(
                    f"give {size} number(s), a value for each output time, Samples, or a function. "
                    f"The shape {values.shape} is none of these."
                )
            given = Samples(times, values)
        if given.values.size != size * len(given.times):
            raise ModelError(f"each sample needs {size} number(s), but the values have the shape {given.values.shape}.")
        self.sampled.append((place, given))

    @property
    def breaks(self) -> Array:
        """The times at which the samples jump or bend."""
        found = [np.zeros(0)]
        for _, samples in self.sampled:
            changed = np.diff(samples.values.reshape(len(samples.times), -1), axis=0).any(axis=1)
            found.append(samples.times if samples.interpolate else samples.times[1:][changed])
        return np.concatenate(found) if self.sampled else found[0]

    def pieces(self, t: Array, early: float = 0.0) -> tuple[Array, Array]:
        """The values at t, without the law, and the slopes just after: one row for each time."""
        values, slopes = np.tile(self.constant, (len(t), 1)), np.zeros((len(t), len(self.constant)))
        for place, samples in self.sampled:
            values[:, place], slopes[:, place] = samples.pieces(t, early)
        return values, slopes
