"""Idle spins: a particle, or a thin rod between ball joints, turns with no inertia and with nothing acting on it.

Such a spin moves nothing else, but it leaves M singular. A stand-in inertia about its axis keeps it from accelerating
and changes no other result.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

import casadi as ca
import numpy as np

from constraints import Rows
from topology import GROUND, Array, Kinematics, Model, Move, Numeric, Slide, Slot, column, spanning_tree, spatial

from .forces.loading import Loading, inertial_joints, loading

_SAMPLES = 4


def idle_inertias(kinematics: Kinematics, rows: Rows, loadings: Collection[Loading]) -> dict[str, ca.SX]:
    """Each body's 6x6 inertia, with stand-ins added. They are found on the plain tree, so all coordinates agree."""
    model, inertias, plain = kinematics.model, dict(kinematics.inertias), kinematics
    if not _may_idle(model):
        return inertias
    if kinematics.tree.welded or any(branch.joint is None for branch in kinematics.tree.branches):
        plain = Kinematics(model, spanning_tree(model, inertial_joints(model)))
        rows, loadings = Rows(plain), [loading(plain, name, force) for name, force in model.forces.items()]
    for body, size, axes in _idle_axes(plain, rows, loadings):
        R = spatial.IDENTITY if plain is kinematics else kinematics.seats[body].R @ plain.seats[body].R.T
        inertias[body] += ca.diagcat(size * spatial.snap(R @ ca.DM(axes @ axes.T) @ R.T), ca.SX(3, 3))
    return inertias


def _may_idle(model: Model) -> bool:
    """Whether some body that lacks a moment of inertia hangs on a joint that lets it spin."""
    ends = {body for joint in model.joints.values() if joint.may_idle for body in (joint.parent, joint.child)}
    moments = (np.linalg.eigvalsh(model.value(model.bodies[name].inertia)) for name in ends - {GROUND})
    return any(least <= 1e-14 * (most + model.mass * model.size**2) for least, _, most in moments)


def _idle_axes(kinematics: Kinematics, rows: Rows, loadings: Collection[Loading]) -> Iterator[tuple[str, float, Array]]:
    """A body that idles, a fitting inertia, and its idle axes as columns, in its link's frame."""
    model = kinematics.model
    bodies: dict[int, list[str]] = defaultdict(list)
    for name in model.bodies.keys() - {GROUND}:
        bodies[kinematics.seats[name].link].append(name)
    resisting = _resisting(kinematics)
    touches = [(port.slot, K) for block in rows.blocks for port, K in block.jacobians]
    touches += [(port.slot, effort.T) for one in loadings for port, effort in one.efforts]
    for one in loadings:
        slots, matrix = one.inertia
        edges = np.cumsum([0, *(kinematics.links[slot.number].v.numel() for slot in slots)]).tolist()
        touches += zip(slots, ca.horzsplit(matrix, edges) if slots else [], strict=True)
    units = np.array([1, 1, 1, *[model.size] * 3])
    for slot, matrix in touches:
        for index, wrenches in _on_links(kinematics, slot, matrix):
            if index in resisting:
                resisting[index].append(wrenches)
    inertias = {index: sum((kinematics.inertias[name] for name in bodies[index]), ca.SX(6, 6)) for index in resisting}
    for index, link in reversed(list(enumerate(kinematics.links))):
        if link.branch and _telescopes(link.branch.moves):  # a piston can spin only with its cylinder
            if (carried := resisting.pop(index, None)) is None:
                resisting.pop(link.parent, None)
            elif link.parent in resisting:
                resisting[link.parent] += [link.inward(part.T).T for part in carried]
                inertias[link.parent] += link.inward(link.inward(inertias[index]).T)
    for index, matrices in resisting.items():
        if not bodies[index]:
            continue
        own = _samples(kinematics, inertias[index]).reshape(-1, 6, 6).sum(axis=0) * np.outer(units, units)
        values, vectors = np.linalg.eigh(own)
        weightless = vectors[:, values <= 1e-14 * values[-1]]
        if not weightless.size:
            continue
        acting = _samples(kinematics, ca.vertcat(ca.SX(0, 6), *matrices)).reshape(-1, 6) * units
        acting /= np.maximum(np.linalg.norm(acting, axis=1, keepdims=True), 1e-300)
        values, vectors = np.linalg.eigh((acting @ weightless).T @ (acting @ weightless))
        axes = (weightless @ vectors[:, values < 1e-14])[:3]
        if axes.size and (values[-1] > 1e-14 or own.any()):  # a body with no mass and no bond is the user's slip
            size = np.trace(own[:3, :3]) / _SAMPLES or model.mass * model.size**2
            yield min(bodies[index]), float(size), np.linalg.svd(axes, full_matrices=False)[0]


def _telescopes(moves: list[Move]) -> bool:
    return len(moves) == 1 and isinstance(moves[0], Slide)


def _on_links(kinematics: Kinematics, slot: Slot, rows: ca.SX) -> list[tuple[int, ca.SX]]:
    """Rows of efforts in a slot, as wrenches on links. An effort in a joint acts on both its sides."""
    if slot.kind == "link":
        return [(slot.number, rows)]
    link = kinematics.links[slot.number]
    wrenches = link.step.subspace @ rows.T
    return [(slot.number, wrenches.T), (link.parent, link.inward(wrenches).T)]


def _resisting(kinematics: Kinematics) -> dict[int, list[ca.SX]]:
    """For each link whose tree joints all allow idling, the wrenches that those joints can put on it, as rows."""
    model, seats = kinematics.model, kinematics.seats
    resisting: dict[int, list[ca.SX]] = {seat.link: [] for seat in seats.values() if seat.link}
    for branch in kinematics.tree.branches:
        if branch.joint is None or not branch.moves or _telescopes(branch.moves):
            continue
        for body, frame in zip((branch.inboard, branch.outboard), branch.frames, strict=True):
            if not model.joints[branch.joint].may_idle:
                resisting.pop(seats[body].link, None)
            elif seats[body].link in resisting:
                S = ca.horzcat(*(move.subspace(column(1, 0, 0, 0)[: move.nq]) for move in branch.moves))
                locked = np.flatnonzero(~model.value(S).reshape(6, -1).any(axis=1)).tolist()
                R, r = seats[body].R @ frame.R, kinematics.locate(body, frame.p)
                resisting[seats[body].link].append(ca.blockcat(R.T, ca.SX(3, 3), -R.T @ ca.skew(r), R.T)[locked, :])
    return resisting


def _samples(kinematics: Kinematics, matrix: ca.SX) -> Array:
    """A matrix at scattered values of whatever it depends on, parameters included."""
    model = kinematics.model
    if matrix.is_constant():
        return np.tile(model.value(ca.vec(matrix.T)), (_SAMPLES, 1))
    known = {symbol.element_hash(): index for index, symbol in enumerate(model.parameters.values())}
    symbols = ca.symvar(matrix)
    values = np.random.default_rng(0).uniform(0.5, 1, (_SAMPLES, len(symbols)))
    for place, symbol in enumerate(symbols):
        if symbol.element_hash() in known:
            values[:, place] *= model.defaults[known[symbol.element_hash()]] or model.size
    return np.nan_to_num(Numeric.of([column(*symbols)], [matrix]).over(_SAMPLES, values)[0])
