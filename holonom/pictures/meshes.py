"""Shapes as triangles."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from topology import Array

type Triangles = NDArray[np.int_]


def ring(count: int) -> Array:
    """Even points on the unit circle about z."""
    angles = np.arange(count) * (2 * np.pi / count)
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(count)])


@cache
def _unit(form: str) -> tuple[Array, Triangles]:
    """A form that fills the unit cube about the origin. All forms are convex."""
    z = np.array([0.0, 0.0, 1.0])
    if form == "box":
        corners = 2.0 * np.array(list(np.ndindex(2, 2, 2))) - 1
    elif form == "cylinder":
        corners = np.vstack([ring(24) - z, ring(24) + z])
    else:
        latitudes = np.linspace(-np.pi / 2, np.pi / 2, 9)[1:-1]
        corners = np.vstack([-z, *(np.cos(angle) * ring(16) + np.sin(angle) * z for angle in latitudes), z])
    hull = ConvexHull(corners)
    a, b, c = corners[hull.simplices].transpose(1, 0, 2)
    outward = (np.cross(b - a, c - a) * a).sum(axis=1) > 0  # shading needs one sense of turning
    return corners / 2, np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1])


def mesh(form: str, size: Array, at: Array, orientation: Any = None) -> tuple[Array, Triangles]:
    """The corners and triangles of a `Shape`, from its fields' values."""
    corners, triangles = _unit(form)
    R = np.eye(3) if orientation is None else orientation
    R = Rotation.from_quat(R, scalar_first=True).as_matrix() if R.ndim == 1 else R
    return at + (corners * abs(size)) @ R.T, triangles


def equivalent_box(mass: float, center: Array, inertia: Array) -> tuple[Array, Triangles]:
    """The uniform box that has this mass and inertia."""
    moments, R = np.linalg.eigh(inertia)
    size = np.sqrt(6 * np.maximum(moments.sum() - 2 * moments, 0) / mass)
    return mesh("box", np.maximum(size, size.max() / 30), center, R * np.linalg.det(R))
