"""The static pose near a given one."""

import numpy as np

from constraints import Manifold
from topology import Array, ModelError

from .tangent import Operating, Solution, Tangent

_NEAR = 0.5  # radians, or sizes: a balance that Newton's method finds within this counts as nearby, stable or not
_TURN = 0.3
_MOST_STEPS = 400
_FARTHEST = 1e7


def equilibrium(tangent: Tangent, manifold: Manifold, point: Operating) -> Operating:
    """Newton's method along the constraints while a balance is near, and otherwise the way the loads push."""
    point = point._replace(V=np.zeros(len(point.V)))
    solution, radius, drift = tangent.solve(point, at_rest=True), _TURN, np.zeros(len(point.V))
    chart, n = manifold.chart, len(point.V)
    for count in range(_MOST_STEPS):
        step, newton = _step(solution, radius, descend=count > _MOST_STEPS // 4)
        longest = max(abs(step[:n]).max(initial=0) / radius, abs(step[:n][~chart.slides]).max(initial=0) / _TURN)
        step = step / max(1.0, longest)
        local = manifold.close(manifold.at(chart.moved(point.Q, step[:n] * tangent.units)))
        trial = point._replace(Q=local.Q, s=point.s + step[n:])
        if newton and abs(step[:n]).max(initial=0) < 1e-11 and np.allclose(trial.s, point.s, rtol=1e-9, atol=1e-15):
            return trial
        if local.gap < manifold.tolerance:
            found = tangent.solve(trial, at_rest=True)
            before, after = solution.expansion.balance.value, found.expansion.balance.value
            eased = np.linalg.norm(after) < np.linalg.norm(before) and count <= _MOST_STEPS // 4
            if eased or (before + after) @ step[:n] < 0 or (newton and (step[n:].any() or abs(step).max() < 1e-6)):
                point, solution, drift = trial, found, step[:n]
                radius = min(2 * radius, _FARTHEST) if longest > 0.99 else radius
                continue
        radius = 0.3 * min(radius, float(abs(step[:n]).max()))
        if radius < 1e-14:
            break
    names = manifold.moving(drift if drift.any() else solution.expansion.balance.value)
    raise ModelError(
        f"There is no static pose nearby: the loads go on moving {names}. "
        "Add a spring, a support or an input that balances them, or start nearer to the pose you mean."
    )


def _step(solution: Solution, radius: float, *, descend: bool) -> tuple[Array, bool]:
    """A change of the pose and of the forces' own states, and whether it is Newton's."""
    (balance, _, _, s_dot), Z = solution.expansion, solution.free
    settles = abs(s_dot.xi).any(axis=1) | (abs(s_dot.s.diagonal()) > 1e-9)
    carried = s_dot.V @ Z * ~settles[:, None]  # a state that stays put, as a friction's bend does, moves with the pose
    K, load = Z.T @ (balance.xi @ Z + balance.s @ carried), -Z.T @ balance.value
    stiffest = float(max(abs(balance.xi).max(initial=0), abs(K).max(initial=0)))
    noise = 1e-13 * max(stiffest, float(abs(balance.value).max(initial=0)), solution.load)
    slopes = np.hstack([s_dot.xi @ Z, s_dot.s])
    weights, settling = abs(slopes).max(axis=1, initial=0), np.flatnonzero(settles)
    rows = np.hstack([s_dot.xi @ Z, s_dot.s[:, settling]])[settling]
    weights = (stiffest or 1.0) / np.where(weights > 0, weights, 1.0)[settling]
    matrix = np.vstack([np.hstack([K, Z.T @ balance.s[:, settling]]), rows * weights[:, None]])
    right = np.concatenate([load, -s_dot.value[settling] * weights])
    left, sizes, directions = np.linalg.svd(matrix)
    parts, firm = left.T @ right, sizes > 10 * noise
    change = directions[firm].T @ (parts[firm] / sizes[firm])
    own = carried @ change[: len(load)]
    own[settling], step = change[len(load) :], Z @ change[: len(load)]
    solved = abs(parts[~firm]).max(initial=0) <= 100 * noise
    length = float(abs(step).max(initial=0))
    if solved and (length < 1e-6 or len(settling) or (length < _NEAR and not descend)):
        return np.concatenate([step, own]), True
    stiffness, modes = np.linalg.eigh((K + K.T) / 2)
    pushes = modes.T @ load
    pushes[abs(pushes) <= 100 * noise] = 0.0
    stiffness = np.maximum(abs(stiffness), abs(pushes) / radius)
    return np.vstack([Z, carried]) @ modes @ (pushes / np.where(stiffness > 0, stiffness, 1.0)), False
