"""The state that a run or an analysis begins from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from constraints import Given
from dae import Inputs, Signals, Start
from topology import Array, ModelError

from .engine import Engine
from .results import State

type Parameters = Mapping[str, float]


def assembled(
    engine: Engine,
    coordinates: Given | None = None,
    rates: Given | None = None,
    *,
    p: Array,
    t: float = 0.0,
    guess: State | Given | None = None,
    inputs: Inputs | None = None,
    project: bool = True,
) -> State:
    """See `System.assemble`."""
    assembly, manifold = engine.assembly, engine.manifold(p, t)
    coordinates, rates = assembly.checked("coordinate", coordinates), assembly.checked("rate", rates)
    written, written_rates = assembly.written("coordinate", p), assembly.written("rate", p)
    Q, V = engine.space.chart.drawn, None
    if isinstance(guess, State):
        _require_same(engine, guess)
        Q, V = (rows[0] for rows in guess._joint_space)
        written, written_rates = {}, {}
    elif guess is not None:
        Q = assembly.put_coordinates(Q, written | assembly.checked("coordinate", guess))[0]
        written = {}
    if not project:
        Q = assembly.put_coordinates(Q, written | coordinates)[0]
        V = assembly.put_rates(np.zeros(len(manifold.units)) if V is None else V, written_rates | rates, Q, p)[0]
    else:
        if coordinates and written.keys() - coordinates.keys():  # the mechanism's own values give way if they must
            Q = assembly.pose(manifold, written, Q).Q
        local = assembly.pose(manifold, coordinates or written, Q)
        try:
            V = assembly.rates(manifold, local, written_rates | rates, V)
        except ModelError:
            if not (rates or coordinates) or written_rates.keys() <= rates.keys():
                raise
            V = assembly.rates(manifold, local, rates, V)
        Q = local.Q
    state = at(engine, engine.start(t, Q, V, p), inputs)
    state._held = (coordinates or written, rates) if project else None
    return state


def start_time(start: object) -> float:
    """That of a state, or else zero."""
    return float(start.t) if isinstance(start, State) else 0.0


def inputs_of(state: State, engine: Engine) -> dict[str, Any]:
    """A state's values for those of the engine's inputs that it has."""
    return {name: state.input(name) for name in engine.model.inputs if name in state.engine.model.inputs}


def at(engine: Engine, start: Start, inputs: Inputs | None = None) -> State:
    """The results at a start."""
    state = State(engine, engine.simulator.at(start, Signals(engine.kinematics, inputs)))
    state._begun = start
    return state


def resumed(engine: Engine, state: State, parameters: Parameters | None, t: float) -> Start:
    """A state as the start of a run at time t. It is assembled again if the constraints have changed under it."""
    _require_same(engine, state)
    record, model = state.record, engine.model
    inherited = record.p if state.engine.model is model else model.parameter_values(_shared(state, model.parameters))
    p = model.parameter_values(parameters, inherited)
    moved = t != record.t[0] and not engine.equations.rows.g_t.is_zero()
    if moved or not np.array_equal(p, record.p) or state.engine.model.mechanism != model.mechanism:
        coordinates, rates = state._held or ({}, {})
        return assembled(engine, coordinates, rates, p=p, t=t, guess=state)._begun  # type: ignore[no-any-return]
    if state.engine is engine and state._begun is not None and state._begun.t == t:
        return state._begun  # type: ignore[no-any-return]
    count = engine.equations.s.numel()
    own = record.x[0, len(record.x[0]) - count :] if state._begun is None else None
    if state.engine is engine:
        return Start(t, record.x[0].copy(), record.near[0].copy(), record.p, fresh=own is None)
    Q, V = state._joint_space
    return engine.start(t, Q[0], V[0], p, own)


def _shared(state: State, names: Mapping[str, Any]) -> dict[str, float]:
    return {name: value for name, value in state.parameters.items() if name in names}


def _require_same(engine: Engine, state: State) -> None:
    def layout(other: Engine) -> list[tuple[str, str]]:
        return [(name, joint.kind) for name, joint in other.model.joints.items()]

    if state.engine is not engine and layout(state.engine) != layout(engine):
        raise ModelError(
            f"That state belongs to another mechanism, {state.engine.model.mechanism.name!r}, with other joints. "
            "Make one with this system's `assemble`."
        )
