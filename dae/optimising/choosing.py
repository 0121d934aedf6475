"""Fixed choices of constraint rows and of coordinates that stay independent far from the start.

A set that is independent at one pose can become dependent at another where the mechanism itself is not singular. So
each choice is judged along paths through the mechanism's range.
"""

import numpy as np
from numpy.typing import NDArray

from constraints import Manifold, independent_rows
from topology import Array

_STRIDE = 0.2  # radians, or sizes
_STRIDES = 30


def tour(manifold: Manifold, Q: Array) -> Array:
    """Poses along two opposite paths from Q, on its branch; of the shape (2, poses, coordinates)."""
    poses = np.tile(Q, (2, _STRIDES + 1, 1))
    for path, sign in zip(poses, (1, -1), strict=True):
        local, heading = manifold.at(Q), sign * np.random.default_rng(0).standard_normal(len(manifold.units))
        for k in range(1, _STRIDES + 1):
            heading = manifold.tangents(local)(heading)
            if (length := float(abs(heading).max(initial=0))) < 1e-3:
                break
            heading /= length
            if (local := manifold.close(manifold.moved(local.Q, _STRIDE * heading))).gap > manifold.tolerance:
                break
            path[k:] = local.Q
    return poses


def free_entries(matrices: Array, allowed: NDArray[np.bool_] | None = None) -> list[int]:
    """The entries of y that best tell apart the solutions of A y = 0, for dimensionless matrices A along a `tour`."""
    count = matrices.shape[-1]
    rank = len(independent_rows(matrices[0, 0]))
    rest, chosen = np.linalg.svd(matrices)[2][..., rank:, :].mT, []
    for _ in range(count - rank):
        norms = np.linalg.norm(rest, axis=-1)
        lasting = np.minimum.accumulate(norms, axis=1).mean(axis=(0, 1))  # what follows a breakdown does not count
        chosen.append(best := int(np.argmax(lasting.round(9) * (True if allowed is None else allowed))))
        direction = rest[..., best, :, None] / np.maximum(norms[..., best, None, None], 1e-300)
        rest = rest - (rest @ direction) @ direction.mT
    return sorted(chosen)


def lasting_rows(jacobians: Array, holonomic: NDArray[np.bool_]) -> list[int]:
    """Independent rows of G along a `tour`. A row on positions is never given up for one on velocities."""
    kept = holonomic.copy()
    for group in (holonomic, ~holonomic):
        if group.any():
            rows = np.flatnonzero(kept := kept | group)
            kept[rows[free_entries(jacobians[..., rows, :].mT, group[rows])]] = False
    return np.flatnonzero(kept).tolist()
