"""States from another simulator or an optimiser, as a trajectory of the mechanism."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dae import Inputs, Record, Signals, Start, Tracker, finite
from topology import Array, Ball, Mechanism, Model, ModelError, blame, look_up, quaternions, title, unflipped

from . import options, starts
from .engine import Engine
from .results import Trajectory
from .simulating import Simulating

_GAUSS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


def from_states(
    mechanism: Mechanism | Simulating,
    times: Any,
    coordinates: Mapping[str, Any],
    rates: Mapping[str, Any] | None = None,
    *,
    inputs: Inputs | None = None,
    parameters: starts.Parameters | None = None,
) -> Trajectory:
    """A trajectory from joint `coordinates` by name, each with a row for each of the `times`, as results give them.

    They are not corrected, so their drift shows. Joints that close loops may be left out, and so may any others whose
    motion follows from the rest. Missing `rates` come from a spline through the coordinates. `inputs` are as in
    `simulate`, and count towards the work. Accelerations and reactions are the mechanism's own at these states.
    """
    model = Model(mechanism.mechanism if isinstance(mechanism, Simulating) else mechanism)
    t, p = (
        options.outputs(np.atleast_1d(finite(times, "The times")), 0.0, 1).times.copy(),
        model.parameter_values(parameters),
    )
    coordinates = _checked(model, "coordinate", coordinates, len(t))
    rates = _checked(model, "rate", {} if rates is None else rates, len(t))
    if alone := rates.keys() - coordinates.keys():
        raise ModelError(f"The joint {min(alone)!r} has rates but no coordinates. Give both, or neither.")

    engine = Engine(model, absolute=False, compile=False, keep=coordinates)
    tracker = Tracker(engine.equations, list(coordinates))
    Q = _first_pose(engine, {name: values[0] for name, values in coordinates.items()}, p, float(t[0]))
    first = [Q[engine.space.coordinates[str(name)]] for name in tracker.places]
    q = np.tile(np.concatenate([np.empty(0), *first]), (len(t), 1))
    for name, values in coordinates.items():
        q[:, tracker.places[name].q] = _own(model, name, values)
    q, near = tracker.follow(t, q, engine.to_tree(Q, np.zeros(engine.space.V.numel()), p)[2], p)
    tracker.require_determined(t, q, p)
    v = tracker.velocities(t, q, rates, p)
    signals, x = Signals(engine.kinematics, inputs, t), tracker.states(q, v, p)
    gains = engine.simulator.at(Start(float(t[0]), np.nan_to_num(x[0]), near[0], p, fresh=False), signals).gains

    def record(t: Array, x: Array, near: Array) -> Record:
        u = engine.simulator.inputs(signals, t, x, near, p)
        return Record(t, x, near, np.zeros(len(t)), u, p, gains)

    found = record(t, x, near)
    if len(t) > 1 and not engine.equations.power.is_zero():  # nodes inside the steps never meet a held input's jump
        nodes = (t[:-1, None] + np.diff(t)[:, None] * _GAUSS).ravel()
        inner = record(nodes, tracker.states(*tracker.between(t, q, v, p, nodes), p), near[:-1].repeat(2, axis=0))
        power = Trajectory(engine, inner).evaluate(lambda _: engine.equations.power)
        found.work[1:] = np.cumsum(power.reshape(-1, 2).mean(axis=1) * np.diff(t))
    return Trajectory(engine, found)


def _checked(model: Model, key: str, given: Mapping[str, Any], count: int) -> dict[str, Array]:
    if not hasattr(given, "items"):
        raise ModelError(f"Give the {key}s as a dict from joint names to arrays, not {type(given).__name__}.")
    checked = {}
    for name, series in given.items():
        joint = look_up(model.joints, name, "joint")
        with blame(title("joints", name)):
            values = finite(series, f"its {key}s")
            if values.ndim > 2 or (count > 1 and values.shape[:1] != (count,)):
                raise ModelError(f"its {key}s need a row for each of the {count} times, not the shape {values.shape}.")
            values = values.reshape(count, values.size // count)
            joint.check_values(key, values[0])
        if values.size:
            checked[name] = values
    return checked


def _own(model: Model, name: str, values: Array) -> Array:
    """The coordinates of a joint's moves. Quaternions get unit length, and signs that change smoothly."""
    moves = model.moves[name]
    if not isinstance(moves[-1], Ball):
        return values
    first = sum(move.nq for move in moves[:-1])
    turn = quaternions(values[:, first:]) if values.shape[1] == first + 3 else values[:, first:]
    lengths = np.linalg.norm(turn, axis=1)
    with blame(title("joints", name)):
        model.joints[name].read(values[abs(lengths - 1).argmax()])
    return np.hstack([values[:, :first], unflipped(turn) / lengths[:, None]])


def _first_pose(engine: Engine, coordinates: Mapping[str, Array], p: Array, t: float) -> Array:
    """All joints' coordinates on the mechanism's own branch, as near as the loops allow to those given."""
    if all(name in coordinates for name, moves in engine.model.moves.items() if moves) or not len(
        engine.equations.rows
    ):
        return engine.assembly.put_coordinates(engine.space.chart.drawn, coordinates)[0]
    assembly, manifold = engine.assembly, engine.manifold(p, t)
    drawn = assembly.pose(manifold, assembly.written("coordinate", p), engine.space.chart.drawn)
    try:
        return assembly.pose(manifold, coordinates, drawn.Q).Q
    except ModelError:  # they have drifted, which is for an assertion to say
        target, held = assembly.put_coordinates(drawn.Q, coordinates)
        reached = assembly.put_coordinates(manifold.walk(drawn, target, held).Q, coordinates)[0]
        return manifold.close(manifold.at(reached), ~held).Q
