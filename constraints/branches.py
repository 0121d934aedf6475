"""Rates at a singular pose, where G allows more than the branches that meet there do."""

import numpy as np

from topology import Array, ModelError

from .linear import null_space
from .manifold import Local, Manifold, Mask

_STEP = 1e-5  # radians, or sizes


def on_branch(manifold: Manifold, local: Local, V: Array, free: Mask) -> Array:
    """Dimensionless rates that satisfy G, with the `free` ones changed until some acceleration holds g̈ at zero."""
    speed = float(max(abs(V).max(initial=0), abs(local.g_t).max()))
    h = _STEP / speed
    later, earlier = (Manifold(manifold.closure, manifold.p, manifold.t + sign * h) for sign in (1, -1))

    def bias(V: Array) -> Array:
        """g̈ at steady rates, over the speed squared."""
        after, before = later.moved(local.Q, h * V), earlier.moved(local.Q, -h * V)
        return (after.G.times(V) + after.g_t - before.G.times(V) - before.g_t) / (2 * h * speed**2)

    needed = bias(V)
    left = abs(local.G.times(manifold.nearest(local.G)(b=needed)) - needed).max()
    if not left > 1e-2 + 1e-6 * abs(needed).max():
        return V
    G, random = local.G.dense(), np.random.default_rng(0)
    stresses = null_space(G.T, 10 * manifold.tolerance).T
    ways = speed * np.eye(len(V))[:, free] @ null_space(G[:, free], 10 * manifold.tolerance)
    for spread in (0.0, 0.1, 1.0, 1.0, 1.0, 3.0, 3.0, 3.0) if ways.size else ():
        trial = V + spread * ways @ random.standard_normal(ways.shape[1])
        for _ in range(50):  # Newton's method. The bias is quadratic, so a wide difference gives its slope exactly.
            slopes = np.transpose([stresses @ (bias(trial + way) - bias(trial - way)) / 2 for way in ways.T])
            change = np.linalg.lstsq(slopes, stresses @ bias(trial), 1e-6)[0]
            trial = trial - ways @ change / max(1.0, abs(change).max() / 10)
            if abs(change).max() < 1e-9:
                break
        if abs(stresses @ bias(trial)).max() < 100 * manifold.tolerance:
            return trial
    raise ModelError(
        f"This pose is singular, and the rates of {manifold.moving(V)} lead along none of the branches that meet "
        "here. Give fewer rates, or start a little to one side."
    )
