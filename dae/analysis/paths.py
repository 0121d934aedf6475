"""Prescribed values over time, in any of the forms that users give them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from constraints import Aim
from topology import Array, Model, ModelError, Numeric, blame, column, spatial, traced, unflipped

from ..running.signals import Samples, finite
from .jets import Jets, between, splined


@dataclass(frozen=True, eq=False)
class Profile:
    """A prescribed motion's `values`, `rates` and `accelerations`: each a constant, or one for each time."""

    values: Any
    rates: Any = 0.0
    accelerations: Any = 0.0


def paths(model: Model, given: Mapping[Aim, Any], times: Array) -> Jets:
    """The targets of all aims, side by side. Each is a constant, values at `times`, Samples, a Profile or f(t)."""
    functions, sampled, end = [], [], 0
    for aim, path in given.items():
        own = slice(end, end := end + aim.size(model))
        with blame(f"The {aim.kind} of {aim.name!r}:"):
            functions.append(_traced(model, aim, path) if callable(path) else ca.SX.zeros(aim.size(model), 1))
            if not callable(path):
                sampled.append((own, *_sampled(model, aim, path, times)))
    jet = [column(*functions)]
    for _ in range(2):
        jet.append(ca.densify(ca.jacobian(jet[-1], model.t)))
    evaluate = Numeric.of([model.t], [column(*jet)])
    groups: dict[bytes, tuple[Array, list[int], list[Array]]] = {}
    for own, nodes, jets in sampled:
        _, columns, parts = groups.setdefault(nodes.tobytes(), (nodes, [], []))
        columns += range(own.start, own.stop)
        parts.append(jets)
    tables = [(nodes, np.array(columns, int), np.concatenate(parts, 2)) for nodes, columns, parts in groups.values()]

    def targets(t: Array) -> Array:
        found = evaluate.over(len(t), t[:, None])[0].reshape(len(t), 3, end)
        for nodes, columns, jets in tables:
            if t is nodes:
                found[:, :, columns] = jets
            elif len(t) == 1:  # only the nodes about that time
                first = max(min(int(nodes.searchsorted(t[0])), len(nodes) - 1) - 1, 0)
                found[:, :, columns] = between(nodes[first : first + 2], jets[first : first + 2], t)
            else:
                found[:, :, columns] = between(nodes, jets, t)
        if not np.isfinite(found).all():
            k, entry = np.argwhere(~np.isfinite(found).all(axis=1))[0]
            aim = [aim for aim in given for _ in range(aim.size(model))][entry]
            raise ModelError(f"The function for {aim} has no value, or no slope, at t = {t[k]:.6g} s. Make it smooth.")
        return found

    return targets


def _target(model: Model, aim: Aim, value: ca.SX) -> ca.SX:
    """With a rotation vector, or a matrix given row by row, as a quaternion."""
    lengths, turns = aim.layout(model)
    plain, turn = ca.vertsplit(value, [0, len(lengths), value.numel()])
    if not turns or turn.numel() == 4:
        return value
    if turn.numel() == 9:
        return spatial.quaternion(ca.reshape(turn, 3, 3).T)
    square = ca.sumsqr(turn)
    half, small = ca.sqrt(ca.fmax(square, 1e-7)) / 2, square < 1e-6
    cosine = ca.if_else(small, 1 - square / 8 + square**2 / 384, ca.cos(half))
    return column(plain, cosine, turn / 2 * ca.if_else(small, 1 - square / 24 + square**2 / 1920, ca.sin(half) / half))


def _shapes(model: Model, aim: Aim) -> list[tuple[int, ...]]:
    """Those that one value may have."""
    if aim.kind == "orientation":
        return [(3, 3), (4,)]
    count = len(model.joints[aim.name].units) if aim.kind == "coordinate" else aim.size(model)
    return [(), (1,)] if count == 1 else [(count,)]


def _traced(model: Model, aim: Aim, function: Callable[..., Any]) -> ca.SX:
    def by_rows(t: ca.SX) -> Any:
        value = function(t)
        return value.T if isinstance(value, ca.SX | ca.DM | np.ndarray) else value

    value = traced(by_rows, t=model.t)
    if value.numel() not in (sizes := dict.fromkeys(int(np.prod(shape)) for shape in _shapes(model, aim))):
        raise ModelError(f"its function must return {' or '.join(map(str, sizes))} number(s), not {value.numel()}.")
    return _target(model, aim, value)


def _rows(given: Any, shapes: list[tuple[int, ...]], count: int) -> Array:
    """One row for a constant, or else one for each of `count` times."""
    values = finite(given, "its values")
    if values.shape in shapes:
        return values.reshape(1, -1)
    if values.shape in [(count, *shape) for shape in shapes]:
        return values.reshape(count, -1)
    raise ModelError(
        f"give a value of the shape {shapes[0]}, or one for each of the {count} time(s). "
        f"The shape {values.shape} is neither."
    )


def _sampled(model: Model, aim: Aim, path: Any, times: Array) -> tuple[Array, Array]:
    """Times and the jets at them."""
    shapes, turns = _shapes(model, aim), aim.layout(model)[1]
    if isinstance(path, Profile):
        if turns:
            raise ModelError("a Profile cannot hold a free rotation. Give its values alone, or a function of time.")
        parts = [path.values, path.rates, path.accelerations]
        rows = [_rows(part, [*shapes, ()], len(times)) for part in parts]
        return times, np.stack([np.broadcast_to(part, (len(times), aim.size(model))) for part in rows], axis=1)
    if isinstance(path, Samples):
        if times[0] < path.times[0] or times[-1] > path.times[-1]:
            raise ModelError(f"its samples run from {path.times[0]:g} to {path.times[-1]:g} s. Ask for times between.")
        times, path = path.times, path.values
    values = _rows(path, shapes, len(times))
    if turns:
        values = _continuous(model, aim, values)
    if len(values) == 1:
        return times[:1], values[:, None] * np.array([1.0, 0.0, 0.0])[:, None]
    return times, splined(times, values)


def _continuous(model: Model, aim: Aim, values: Array) -> Array:
    """Targets whose quaternions never flip their sign."""
    symbol = ca.SX.sym("value", values.shape[1])
    (targets,) = Numeric.of([symbol], [_target(model, aim, symbol)]).over(len(values), values)
    turns = targets[:, -4:]
    flaws = abs(np.linalg.norm(turns, axis=1) - 1)
    if values.shape[1] == 9:
        matrices = values.reshape(-1, 3, 3)
        flaws = abs(matrices @ matrices.mT - np.eye(3)).max(axis=(1, 2)) + (np.linalg.det(matrices) < 0)
    if flaws.max() > 1e-2:
        raise ModelError("that is no rotation. Give a unit quaternion (w, x, y, z) or, for a body, a rotation matrix.")
    turns[:] = unflipped(turns)
    return targets
