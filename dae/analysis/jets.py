"""Interpolation of jets: values with their first two derivatives, as arrays of the shape (times, 3, size)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from topology import Array

type Jets = Callable[[Array], Array]  # from T times to the shape (T, 3, size)

_QUINTIC = np.array(  # the powers of s in the shares of the jets at s = 0 and s = 1
    [
        [1, 0, 0, -10, 15, -6],
        [0, 1, 0, -6, 8, -3],
        [0, 0, 0.5, -1.5, 1.5, -0.5],
        [0, 0, 0, 10, -15, 6],
        [0, 0, 0, -4, 7, -3],
        [0, 0, 0, 0.5, -1, 0.5],
    ]
)[1:]  # the first value's share is implied, as the second's is taken of their difference
_DERIVE = np.diag(np.arange(1.0, 6), -1)
_SHARES = np.vstack([_QUINTIC, _QUINTIC @ _DERIVE, _QUINTIC @ _DERIVE @ _DERIVE]).T
_ORDERS = np.array([1, 2, 0, 1, 2]) - np.arange(3)[:, None]


def between(times: Array, jets: Array, t: Array) -> Array:
    """Jets on the quintics that meet those at increasing `times`. The outer ones go on past the ends."""
    if len(times) == 1:
        (value, rate, acceleration), h = jets[0], (t - times[0])[:, None]
        return np.stack([value + h * (rate + h / 2 * acceleration), rate + h * acceleration, acceleration + 0 * h], 1)
    k = np.searchsorted(times[1:-1], t, side="right")
    h, ends = times[k + 1] - times[k], np.concatenate([jets[:-1, 1:], jets[1:]], axis=1)
    ends[:, 2] -= jets[:-1, 0]
    shares = (np.vander((t - times[k]) / h, 6, increasing=True) @ _SHARES).reshape(-1, 3, 5)
    found: Array = shares * np.vander(h, 5)[:, 2 - _ORDERS] / (h * h)[:, None, None] @ ends[k]
    found[:, 0] += jets[k, 0]
    return found


def rates_between(times: Array, jets: Array, t: Array) -> Array:
    """The two derivatives at t, from those in the jets alone: for values that are less exact than their rates."""
    own = np.arange(len(times))
    first = (own - 1).clip(0, len(times) - 3)
    others = np.column_stack([first + (first == own), first + 2 - (first + 2 == own)])
    gaps = times[others] - times[:, None]
    unit = abs(gaps).max(axis=1)[:, None, None]
    s, powers, (rate, bend) = gaps[:, :, None] / unit, np.arange(2, 6), (jets[:, 1:2], jets[:, 2:])
    matrix = np.concatenate([s**powers, powers * s ** (powers - 1)], axis=1)
    right = np.concatenate([jets[others, 1] - rate - s * unit * bend, (jets[others, 2] - bend) * unit], axis=1)
    jerks = 2 * np.linalg.solve(matrix, right)[:, :1] / unit**2
    return between(times, np.concatenate([rate, bend, jerks], axis=1), t)[:, :2]


def smoothed(times: Array, values: Array, units: Array) -> Jets | None:
    """For values with slight noise, a path through few of them that keeps as close as the noise allows."""
    if len(times) < 100 or np.median(abs(np.diff(values / units, 6, axis=0)).max(axis=1, initial=0)) < 1e-8:
        return None
    errors, found = [], None
    for power in range(1, int(np.log2(len(times) / 6))):
        kept = np.linspace(0, len(times) - 1, len(times) >> power).astype(int)
        guide = partial(between, times[kept], splined(times[kept], values[kept]))
        errors.append(abs((guide(times)[:, 0] - values) / units).max())
        if errors[-1] > min(4 * errors[0], 0.02):  # the error of a smooth path grows 64-fold each time
            break
        found = guide if power > 1 else None
    return found


def splined(times: Array, values: Array) -> Array:
    """The jets of the quintic spline through the values."""
    from scipy.interpolate import make_interp_spline

    spline = make_interp_spline(times, values - values[0], k=min(5, len(times) - 1))
    return np.stack([values, spline(times, nu=1), spline(times, nu=2)], axis=1)
