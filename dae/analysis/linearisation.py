"""ż = A z + B u about an equilibrium or a steady motion, in minimal coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from constraints import Manifold, Spin, null_space
from topology import Array, ModelError, look_up

from .actuation import motor_joints
from .modes import Linearization
from .tangent import Operating, Tangent, accelerations

_STEADY = 1e-7


@dataclass(frozen=True)
class _Full:
    """The linearisation in all of (ξ, δV, δs), which must satisfy `on_poses` ξ = 0 and `on_rates` (ξ, δV) = 0."""

    A: Array
    B: Array
    on_poses: Array
    on_rates: Array
    turn: Array  # from the joints' own axes to those of ξ
    accelerating: float


def linearise(
    tangent: Tangent, manifold: Manifold, point: Operating, spins: list[Spin], joints: Sequence[str]
) -> Linearization:
    """The coordinates of `joints` are the first choice for the states."""
    space, model, n = tangent.space, tangent.model, len(point.V)
    full, steady = _steadiest(tangent, manifold, point)
    pace = _pace(tangent, point, full.A) or 1.0
    scales = np.concatenate([np.ones(n), np.full(n, pace), _own_scales(tangent, point)])
    A, B = full.A * scales / scales[:, None] / pace, full.B / scales[:, None]
    idle = np.array([rates for spin in spins if _aloof(A, B, rates := full.turn @ spin.rates)])
    idle = idle.reshape(len(idle), n)
    poses, rates = null_space(np.vstack([full.on_poses, idle])), null_space(np.vstack([full.on_rates[:, n:], idle]))
    order, named = _preference(tangent, joints)
    picks = [_independent(basis, order, named) for basis in (poses, rates)]
    for name in joints:
        if not set(range(n)[space.rates[name]]) & set(picks[0]):
            raise ModelError(f"The joint {name!r} cannot move, or follows from those before it. Leave it out.")
    poses, rates = (basis @ np.linalg.inv(basis[own]) for basis, own in zip((poses, rates), picks, strict=True))
    conditions = np.vstack([full.on_rates[:, n:], idle])
    carried = -np.linalg.pinv(conditions, 1e-6)[:, : len(full.on_rates)] @ full.on_rates[:, :n] @ poses / pace
    chosen = np.array([*picks[0], *(n + k for k in picks[1]), *range(2 * n, len(A))], int)
    basis, a, b = np.eye(len(A))[:, chosen], len(picks[0]), len(picks[0]) + len(picks[1])
    basis[:n, :a], basis[n : 2 * n, :a], basis[n : 2 * n, a:b] = poses, carried - rates @ carried[picks[1]], rates
    select = np.eye(len(A))
    select[:n, :n] = select[n : 2 * n, n : 2 * n] = np.eye(n) - np.linalg.pinv(idle) @ idle
    A, B = select[chosen] @ A @ basis, select[chosen] @ B
    A[abs(A) < 1e-14 * abs(A).max(initial=0)] = 0.0  # rounding would split a multiple zero eigenvalue by its root
    units = (scales * np.concatenate([tangent.units, tangent.units, np.ones(len(point.s))]))[chosen]
    shapes = full.turn.T @ basis[:n] * tangent.units[:, None] / units
    names = [*_labels(tangent, rates=False), *_labels(tangent, rates=True), *tangent.equations.evolutions]
    return Linearization(
        pace * A * units[:, None] / units,
        B * units[:, None],
        tuple(names[k] for k in chosen),
        tuple(model.input_names),
        steady,
        {name: shapes[own] for name, own in space.rates.items() if own.stop > own.start},
    )


def _pace(tangent: Tangent, point: Operating, A: Array) -> float:
    """The quickest rate in the dynamics [1/s]. Gravity counts even where it cancels, as its rounding remains."""
    model, n = tangent.model, len(point.V)
    falling = model.falling(point.p) / model.size
    stiffness, damping = (abs(A[n : 2 * n, first : first + n]).max(initial=0) for first in (0, n))
    return float(max(np.sqrt(max(stiffness, falling)), damping))


def _own_scales(tangent: Tangent, point: Operating) -> Array:
    return tangent.equations.scales(1.0, 1.0, point.p)[len(point.Q) + len(point.V) :]


def _aloof(A: Array, B: Array, spin: Array) -> bool:
    """Whether a spin neither acts on anything nor is acted on by an input, so that it needs no state."""
    n = len(spin)
    moved = np.column_stack([A[:, :n] @ spin, A[:, n : 2 * n] @ spin])
    moved[:n, 1] -= spin
    driven = abs(spin @ B[n : 2 * n]) > (1 - 1e-9) * np.linalg.norm(spin) * np.linalg.norm(B[n : 2 * n], axis=0)
    return bool(abs(moved).max() < 1e-9 and not driven.any())


def _steadiest(tangent: Tangent, manifold: Manifold, point: Operating) -> tuple[_Full, bool]:
    """A ball joint's departure is measured in its parent's axes or in its child's, whichever keeps A constant.

    The first suits a wheel or a top, which is round, and the second a body that carries its loads round with it.
    """
    n, speed = len(point.V), float(abs(point.V / tangent.units).max(initial=0))
    now = _full(tangent, point)
    pace = max(_pace(tangent, point, now[0].A), speed)
    if now[0].accelerating > _STEADY * pace**2:
        return now[0], False
    if not speed:
        return now[0], True
    time = 1e-2 / speed
    local = manifold.at(manifold.chart.moved(point.Q, point.V * time))
    later = _full(tangent, point._replace(t=point.t + time, Q=local.Q))
    for first, second in zip(now, later, strict=True):
        if abs(_response(first, n, pace) - _response(second, n, pace)).max() < _STEADY:
            return first, True
    return now[0], False


def _response(full: _Full, n: int, pace: float) -> Array:
    """The accelerations' response to the departures that the constraints allow, dimensionless."""
    allowed = null_space(
        np.vstack([np.hstack([full.on_poses, 0 * full.on_poses]), full.on_rates / np.repeat([pace, 1], n)])
    )
    return full.A[n : 2 * n, : 2 * n] / np.repeat([pace**2, pace], n) @ allowed @ allowed.T  # type: ignore[no-any-return]


def _full(tangent: Tangent, point: Operating) -> list[_Full]:
    """With ball joints in their parents' axes, and in their children's."""
    (balance, g_dot, g_ddot, s_dot), V_dot, free, inverse, _ = tangent.solve(point)
    chart, n, size = tangent.space.chart, len(point.V), 2 * len(point.V) + len(point.s)
    by_state = accelerations(balance.A, free, inverse, balance.state, g_ddot.state)
    lam = -inverse.T @ (balance.state + balance.A @ by_state)
    whole = np.vstack([np.eye(n, size + len(point.u), n), by_state, s_dot.state + s_dot.A @ by_state + s_dot.lam @ lam])
    spin, spin_rate, turn = np.zeros((n, n)), np.zeros((n, n)), np.eye(n)
    for own, (w, *vector) in zip(chart.ball_v, point.Q[chart.ball_q], strict=True):
        block, across = np.ix_(own, own), np.cross(np.eye(3), vector)
        spin[block], spin_rate[block] = np.cross(np.eye(3), point.V[own]), np.cross(np.eye(3), V_dot[own])
        turn[block] += 2 * (across @ across - w * across) / (w * w + np.dot(vector, vector))
    A, B = whole[:, :size], whole[:, size:]
    A[:n, :n] = spin  # the reference turns too, and carries the departure round
    on_poses, on_rates = g_dot.V[tangent.equations.rows.holonomic], np.hstack([g_dot.xi, g_dot.V])
    accelerating = float(abs(V_dot).max(initial=0))
    # In the child's axes, ξ' = Rᵀξ and δV' = Rᵀ(δV + V × ξ).
    T, T_dot = np.eye(size), np.zeros((size, size))
    T[:n, :n], T[n : 2 * n, :n], T[n : 2 * n, n : 2 * n] = turn, turn @ spin, turn
    T_dot[:n, :n] = T_dot[n : 2 * n, n : 2 * n] = -turn @ spin
    T_dot[n : 2 * n, :n] = turn @ (spin_rate - spin @ spin)
    back = np.linalg.inv(T)
    return [
        _Full(A, B, on_poses, on_rates, np.eye(n), accelerating),
        _Full((T @ A + T_dot) @ back, T @ B, on_poses @ turn.T, on_rates @ back[: 2 * n, : 2 * n], turn, accelerating),
    ]


def _preference(tangent: Tangent, joints: Sequence[str]) -> tuple[list[int], int]:
    """The rates in order of choice, and how many of them the user named. Joints with inputs or few rates go first."""
    model, rates = tangent.model, tangent.space.rates
    indices = range(len(tangent.units))
    named = [k for name in dict.fromkeys(joints) for k in indices[look_up(rates, name, "joint")]]
    driven = set(motor_joints(model).values())
    ranked = sorted(rates, key=lambda name: (name not in driven, len(indices[rates[name]])))
    return list(dict.fromkeys([*named, *(k for name in ranked for k in indices[rates[name]])])), len(named)


def _independent(basis: Array, order: list[int], named: int) -> list[int]:
    """Rows that determine a combination of the columns: the first in `order` that are not nearly dependent."""
    rest, chosen = basis[order], []
    for _ in range(basis.shape[1]):
        norms = np.linalg.norm(rest, axis=1)
        best = int(np.argmax(norms > np.where(np.arange(len(order)) < named, 1e-5, 0.05 * norms.max())))
        chosen.append(best)
        rest = rest - np.outer(rest @ rest[best], rest[best]) / norms[best] ** 2
    return sorted((order[k] for k in chosen), key=lambda k: min(order.index(k), named) * len(order) + k)


def _labels(tangent: Tangent, *, rates: bool) -> list[str]:
    names = []
    for name, joint in tangent.model.joints.items():
        count = len(tangent.units[tangent.space.rates[name]])
        if joint.world_rates:
            own = [label if rates else label.replace("v", "").replace("w", "r") for label in joint.world_rates]
            names += [f"{name}.{label}" for label in own]
        else:
            own = [name] if count == 1 else [f"{name}.{label}" for label in joint.labels or range(count)]
            names += [f"{label}.rate" if rates else label for label in own]
    return names
