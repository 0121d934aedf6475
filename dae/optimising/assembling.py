"""Assembly as a function that can be differentiated: the conditions that a state meets, solved by Newton's method."""

from collections.abc import Collection
from typing import NamedTuple

import casadi as ca
import numpy as np

from constraints import Closure, independent_rows
from topology import Array, Motion, Numeric, column

from ..forces.loading import kinetic_energy


class Assembled(NamedTuple):
    """A state Q, V that has the `coordinates` and `rates` of some joints, and otherwise lies nearest to the aim.

    `moved` and `sped` are how these change with the parameters, for each rate in joint space.
    """

    t: float
    p: Array
    Q: Array
    V: Array
    Q_aim: Array
    V_aim: Array
    moved: ca.SX
    sped: ca.SX
    fresh: bool  # whether the forces' own states start anew


def assembly(closure: Closure, state: Assembled, coordinates: Collection[str], rates: Collection[str]) -> ca.Function:
    """(p, changes of the given coordinates, changes of the given rates) → (Q, V, what they violate).

    Conditions that follow from the others are left out of the solve. Breaking them shows in the last output.
    """
    space, model, chart = closure.space, closure.space.model, closure.space.chart
    units, count = ca.DM(chart.scales(model.size_at(state.p))[1]), len(chart.slides)
    held_q, held_v = ([k for name in names for k in range(count)[space.rates[name]]] for names in (coordinates, rates))
    shift, boost = ca.SX.sym("shift", len(held_q)), ca.SX.sym("boost", len(held_v))
    known, values = column(model.p, shift, boost), np.concatenate([state.p, np.zeros(len(held_q) + len(held_v))])
    g, g_dot = (
        ca.substitute(rows, model.t, ca.SX(state.t)) / ca.DM(closure.rows.scales) for rows in closure.expressions[:2]
    )

    step, pose, distance = ca.SX.sym("step", count), column(state.Q), ca.SX(0)
    plain_q, plain_v = chart.plain_q.tolist(), chart.plain_v.tolist()
    pose[plain_q, 0] += (step * units)[plain_v, 0]
    distance += ca.sumsqr((pose - ca.DM(state.Q_aim))[plain_q, 0] / units[plain_v, 0])
    for own_q, own_v in zip(chart.ball_q.tolist(), chart.ball_v.tolist(), strict=True):
        half, (w, *axis) = step[own_v] / 2, state.Q[own_q].tolist()
        turned = column(w - ca.dot(half, column(axis)), w * half + column(axis) + ca.cross(half, column(axis)))
        pose[own_q] = turned / ca.sqrt(1 + ca.sumsqr(half))
        distance += _angle_squared(1 - ca.dot(pose[own_q], column(state.Q_aim[own_q])) ** 2)
    placed = column(
        step[held_q, 0] - (shift + state.moved[held_q, 0]) / units[held_q, 0], ca.substitute(g, space.Q, pose)
    )
    found = _least(distance, placed, step, np.zeros(count), known, values)
    Q, placed = ca.substitute([pose, placed], [step], [found])

    speed, motion = ca.SX.sym("speed", count), Motion(space.kinematics)
    (energy,) = space.express(ca.substitute(kinetic_energy(space.kinematics), model.t, ca.SX(0)))
    energy = ca.substitute(energy, space.V, speed * units - ca.DM(state.V_aim)) / (model.mass * model.size**2)
    energy += 1e-12 * ca.sumsqr(speed - ca.DM(state.V) / units)  # a spin with no inertia stays as it is
    (given,) = space.express(*motion.resolve(column(*(motion.rate(name) for name in rates))))
    start = Numeric.of([space.Q, space.V, model.p], [given])(state.Q, state.V, state.p)[0]
    kept = (given - column(start) - boost - state.sped[held_v, 0]) / units[held_v, 0]
    moving = ca.substitute(column(kept, g_dot), space.V, speed * units)
    found = _least(
        energy, moving, speed, state.V / units.full().ravel(), column(known, space.Q), np.append(values, state.Q)
    )
    V, moving = ca.substitute(ca.substitute([speed * units, moving], [speed], [found]), [space.Q], [Q])
    return ca.Function("assembly", [model.p, shift, boost], [Q, V, column(placed, moving)])


def _least(cost: ca.SX, held: ca.SX, y: ca.SX, start: Array, known: ca.SX, values: Array) -> ca.SX:
    """The y near `start` that makes the cost least while it keeps `held` at zero, in terms of what is known."""
    (slopes,) = Numeric.of([y, known], [ca.jacobian(held, y)])(start, values)
    rows = held[independent_rows(slopes.reshape(held.numel(), y.numel())), 0]
    lam = ca.SX.sym("lam", rows.numel())
    stationary = ca.gradient(cost + ca.dot(lam, rows), column(y, lam))
    solve = ca.rootfinder("least", "newton", {"x": column(y, lam), "p": known, "g": stationary}, {"abstol": 1e-12})
    return solve(np.append(start, np.zeros(lam.numel())), known)[: y.numel()]


def _angle_squared(s: ca.SX) -> ca.SX:
    """Of a turn, from the square of the sine of half of it."""
    exact = ca.asin(ca.sqrt(ca.fmin(ca.fmax(s, 1e-4), 1 - 1e-12))) ** 2
    return 4 * ca.if_else(s < 1e-4, s * (1 + s / 3 + 8 / 45 * s**2), exact)
