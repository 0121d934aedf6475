"""The motion over one interval with a constant input, as an optimiser's equations."""

from collections.abc import Callable
from typing import NamedTuple

import casadi as ca
import numpy as np

from topology import Array, column

from .export import Export


class Interval(NamedTuple):
    """The `end` state, in terms of the first and of dimensionless `unknowns` that make the `defects` zero.

    `states` lie at the `shares` of the interval, the last at its end, and the `weights` integrate over them.
    """

    end: ca.SX
    unknowns: ca.SX
    defects: ca.SX
    states: list[ca.SX]
    shares: Array
    weights: Array


def collocation(export: Export, x: ca.SX, u: ca.SX, p: ca.SX, t: ca.SX, h: ca.SX, count: int) -> Interval:
    """Radau's method with `count` points, of the order 2·count − 1. The unknowns are x and z at each point."""
    shares, scales = ca.collocation_points(count, "radau"), export.scales
    slopes, _, weights = ca.collocation_coeff(shares)
    unknowns = [(ca.SX.sym("x", len(scales.x)), ca.SX.sym("z", len(scales.z))) for _ in shares]
    states = [own * ca.DM(scales.x) for own, _ in unknowns]
    changes, defects = ca.horzcat(x, *states) @ slopes, []
    for k, (share, state, (_, z)) in enumerate(zip(shares, states, unknowns, strict=True)):
        ode, alg = export.function.call([state, z * ca.DM(scales.z), u, p, t + share * h])
        defects += [(changes[:, k] - h * ode) / ca.DM(scales.x), alg / ca.DM(scales.alg)]
    return Interval(states[-1], column(*unknowns), column(*defects), states, np.array(shares), weights.full().ravel())


def shooting(export: Export, x: ca.SX, u: ca.SX, p: ca.SX, t: ca.SX, h: ca.SX, count: int) -> Interval:
    """`count` steps of the classical Runge-Kutta method, with Simpson's rule over each."""

    def rates(state: ca.SX, share: float) -> ca.SX:
        return h / count * export.explicit_ode.call([state, u, p, t + share / count * h])[0]

    states = [x]
    for step in range(count):
        k1 = rates(x, step)
        k2 = rates(x + k1 / 2, step + 0.5)
        k3 = rates(x + k2 / 2, step + 0.5)
        k4 = rates(x + k3, step + 1)
        states += [x + (5 * k1 + 4 * (k2 + k3) - k4) / 24, x := x + (k1 + 2 * (k2 + k3) + k4) / 6]
    weights = np.array([1, *[4, 2] * (count - 1), 4, 1]) / (6 * count)
    return Interval(x, column(), column(), states, np.linspace(0, 1, len(states)), weights)


class Method(NamedTuple):
    """How to `build` an interval, and the counts to try in turn."""

    build: Callable[..., Interval]
    levels: tuple[int, ...]


METHODS = {"collocation": Method(collocation, (3, 5, 7, 9)), "shooting": Method(shooting, (2, 4, 8, 16, 32))}
