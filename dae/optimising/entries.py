"""The name and the nominal size of each entry of the exported vectors."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from topology import Array, Ball, Kinematics, Numeric

from ..equations import Equations
from ..gains import Tuning


class Names(NamedTuple):
    """Of the entries of each vector, in the user's own words."""

    x: tuple[str, ...]
    z: tuple[str, ...]
    u: tuple[str, ...]
    p: tuple[str, ...]
    alg: tuple[str, ...]


class Scales(NamedTuple):
    """Typical magnitudes of the entries of each vector, and a typical time [s]."""

    x: Array
    z: Array
    u: Array
    p: Array
    alg: Array
    t: float


def state_names(kinematics: Kinematics) -> tuple[list[str], list[str], list[str]]:
    """Of q, v and v̇. In absolute coordinates a body's name stands in place of a joint's."""
    q, v, v_dot = [], [], []
    for index, link in enumerate(kinematics.links):
        if link.branch is None:
            continue
        owner = link.branch.joint or str(link.branch.outboard)
        if isinstance(link.move, Ball):
            q += [f"{owner}.q{axis}" for axis in "wxyz"]
            v += [f"{owner}.w{axis}" for axis in "xyz"]
            v_dot += [f"{owner}.w{axis}.rate" for axis in "xyz"]
        else:
            q += (own := [owner + suffix for suffix in _suffixes(kinematics, link.branch.joint, index)])
            v += [f"{name}.rate" for name in own]
            v_dot += [f"{name}.acceleration" for name in own]
    return q, v, v_dot


def _suffixes(kinematics: Kinematics, joint: str | None, index: int) -> list[str]:
    if joint is None:
        return [".x", ".y", ".z"]
    links = kinematics.joint_links[joint]
    counts, place = [kinematics.links[link].q.numel() for link in links], links.index(index)
    if sum(counts) == 1:
        return [""]
    labels = kinematics.model.joints[joint].labels or range(sum(counts))
    return [f".{label}" for label in labels[sum(counts[:place]) : sum(counts[: place + 1])]]


def typical_energy(equations: Equations, tuning: Tuning) -> float:
    """Of the mechanism's motion [J]. An effort's typical size is this over that of its coordinate."""
    return equations.model.mass * (tuning.size * tuning.pace) ** 2


def input_scales(equations: Equations, tuning: Tuning, t: float, x: Array, u: Array, p: Array) -> Array:
    """The inputs that give efforts of the typical size; 1 for one that gives none at the start."""
    effect = ca.jacobian(equations.generalised(equations.free_efforts), equations.u)
    (values,) = Numeric.of([equations.t, equations.x, equations.u, equations.p], [effect])(t, x, u, p)
    units = equations.kinematics.chart.scales(tuning.size)[1]
    strength = np.linalg.norm(values.reshape(effect.shape) * units[:, None], axis=0)
    return np.divide(typical_energy(equations, tuning), strength, out=np.ones(len(u)), where=strength > 0)
