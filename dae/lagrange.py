"""A system given by its energies, as a mechanism: a joint for each coordinate, and forces that hold T and V."""

import reprlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import casadi as ca
import numpy as np

from topology import (
    GROUND,
    Array,
    Body,
    Mechanism,
    ModelError,
    Numeric,
    column,
    fields,
    listing,
    look_up,
    require_number,
    require_table,
)

from .lagrange_parts import (
    Coordinate,
    Formula,
    LagrangianConstraint,
    LagrangianEnergy,
    LagrangianForces,
    LagrangianInput,
)

type Symbols = Any  # an SX column of symbols, or a list of them

_LARGEST = 1e44  # that a body's inertia may be


def lagrangian(
    coordinates: Symbols,
    rates: Symbols,
    kinetic: Any,
    potential: Any = 0.0,
    *,
    forces: Any = None,
    constraints: Any = None,
    parameters: Mapping[Any, Any] | None = None,
    inputs: Symbols = (),
    time: ca.SX | None = None,
    start: Any = None,
    start_rates: Any = None,
    name: str = "lagrangian",
) -> Mechanism:
    """The mechanism with d/dt ∂L/∂q̇ − ∂L/∂q = forces − Gᵀλ, where L = kinetic − potential, in CasADi SX symbols.

    Results, inputs and parameters go by the names of their symbols. `parameters` maps symbols to values. `forces`,
    `start` and `start_rates` have an entry for each coordinate, or are dicts by coordinate. `constraints` maps names to
    expressions that are held at zero; one that involves rates restricts velocities only, and must be linear in them.
    """
    parameters = require_table(parameters, "parameters", "symbols")
    t = _symbols(ca.SX.sym("t") if time is None else time, "time")
    q, q_dot = _symbols(coordinates, "coordinates"), _symbols(rates, "rates")
    p, u = _symbols(list(parameters), "parameters"), _symbols(inputs, "inputs")
    if not q.numel() or q.numel() != q_dot.numel() or t.numel() != 1:
        raise ModelError(
            "Give one or more coordinates, a rate for each, and at most one time. "
            f"There are {q.numel()}, {q_dot.numel()} and {t.numel()}."
        )
    symbols, joints = [t, q, q_dot, p, u], _names(q)
    _require_distinct(symbols)
    values = _parameter_values(parameters)
    mechanism = Mechanism(name, parameters=values)

    T, V = _expression(kinetic, "kinetic energy", symbols, 1), _expression(potential, "potential energy", symbols, 1)
    if ca.depends_on(V, q_dot):
        raise ModelError("The potential energy involves rates. Subtract that part from the kinetic energy instead.")
    if not ca.depends_on(T, q_dot):
        raise ModelError("The kinetic energy involves no rates. Write it in the symbols given as `rates`.")
    given = _by_coordinate(forces, joints, "forces")
    Q = column(*(_expression(given.get(joint, 0), f"force on {joint!r}", symbols, 1, inputs=True) for joint in joints))
    held = {key: _expression(g, f"constraint {key!r}", symbols) for key, g in _by_name(constraints).items()}
    starts, speeds = _by_coordinate(start, joints, "start"), _by_coordinate(start_rates, joints, "start rates")

    for joint in joints:  # added now for their checks on the start values
        mechanism.add(
            joint, Coordinate(GROUND, joint + " carrier", coordinate=starts.get(joint), rate=speeds.get(joint))
        )
    written = [mechanism.joints[joint].coordinate for joint in joints]
    q0 = np.array([fields.evaluate(value or 0.0, values).item() for value in written])
    angles, size, mass = _scales(symbols, T, column(T, V, Q, *held.values()), q0, np.array(list(values.values())))
    for joint, angle in zip(joints, angles, strict=True):
        # A mass on a hinge's axis, or a rotary inertia on a slide, takes no energy. It tells the solver the scale.
        carrier = Body(mass) if angle else Body(0.0, inertia=[min(mass * size**2 / 3, _LARGEST)] * 3)
        part = mechanism.joints.pop(joint)
        mechanism.add(part.child, carrier)
        mechanism.add(joint, Coordinate(GROUND, part.child, angle=angle, coordinate=part.coordinate, rate=part.rate))

    shared: dict[str, Any] = {"joints": joints, "constants": list(values) or None}
    passive = [t, q, q_dot, p, column()]
    for key in _names(u):
        mechanism.add(key, LagrangianInput())
    mechanism.add("energies", LagrangianEnergy(Formula(passive, column(T, V)), size=size, **shared))
    if not Q.is_zero():
        mechanism.add("forces", LagrangianForces(Formula(symbols, Q), inputs=_names(u), **shared))
    for key, g in held.items():
        on_rates = {ca.depends_on(row, q_dot) for row in ca.vertsplit(g)}
        if len(on_rates) > 1:
            raise ModelError(f"The constraint {key!r} has rows with rates and rows without. Give them separate names.")
        mechanism.add(key, LagrangianConstraint(Formula(passive, g), holonomic=True not in on_rates, **shared))
    return mechanism


def _symbols(given: Symbols, what: str) -> ca.SX:
    entries = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(entry, ca.SX) and entry.is_symbolic() for entry in entries):
        raise ModelError(f"The {what} must be plain symbols from casadi.SX.sym, not {reprlib.repr(given)}.")
    return column(*entries)


def _names(symbols: ca.SX) -> list[str]:
    return [symbol.name() for symbol in ca.vertsplit(symbols)] if symbols.numel() else []


def _require_distinct(symbols: list[ca.SX]) -> None:
    everything = column(*symbols)
    counts = Counter(symbol.element_hash() for symbol in ca.vertsplit(everything))
    if twice := [symbol.name() for symbol in ca.vertsplit(everything) if counts[symbol.element_hash()] > 1]:
        raise ModelError(f"The symbol {listing(twice)} is given twice. Make a new symbol for each role.")
    for group in (symbols[1], *symbols[3:]):
        if twice := [name for name, count in Counter(_names(group)).items() if count > 1]:
            raise ModelError(f"Two symbols are called {listing(twice)}. Results go by name, so rename one.")


def _parameter_values(parameters: Mapping[Any, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for symbol, value in parameters.items():
        names, entries = _names(column(symbol)), np.ravel(value).tolist()
        if len(names) != len(entries):
            raise ModelError(f"The parameter {listing(names)} needs {len(names)} value(s), not {len(entries)}.")
        values.update(zip(names, entries, strict=True))
    return values


def _expression(given: Any, what: str, symbols: list[ca.SX], size: int | None = None, *, inputs: bool = False) -> ca.SX:
    try:
        expression = column(given)
    except NotImplementedError, RuntimeError, TypeError:
        raise ModelError(f"The {what} must be a CasADi SX expression, not {reprlib.repr(given)}.") from None
    if size is not None and expression.numel() != size:
        raise ModelError(f"The {what} must be one number, not {expression.numel()}.")
    require_number(expression, f"The {what}")
    known = {symbol.element_hash() for symbol in ca.vertsplit(column(*symbols))}
    if loose := [symbol.name() for symbol in ca.symvar(expression) if symbol.element_hash() not in known]:
        raise ModelError(f"The {what} uses {listing(loose)}. List it under `parameters` or `inputs`, or as `time`.")
    if not inputs and ca.depends_on(expression, symbols[-1]):
        raise ModelError(f"The {what} uses an input, as only the forces may. Use a parameter, or a function of `time`.")
    return expression


def _by_coordinate(given: Any, joints: list[str], what: str) -> dict[str, Any]:
    if given is None or isinstance(given, Mapping):
        named = {str(key): value for key, value in (given or {}).items()}
        for key in named:
            look_up(dict.fromkeys(joints), key, "coordinate")
        return named
    if isinstance(given, ca.SX):
        given = ca.vertsplit(column(given))
    entries = given if isinstance(given, list | tuple) else np.ravel(given).tolist()
    if len(entries) != len(joints):
        raise ModelError(f"Give the {what} for all of {listing(joints)}, or as a dict. There are {len(entries)}.")
    return dict(zip(joints, entries, strict=True))


def _by_name(constraints: Any) -> Mapping[str, Any]:
    if constraints is None or isinstance(constraints, Mapping):
        return constraints or {}
    rows = ca.vertsplit(column(constraints)) if isinstance(constraints, ca.SX) else constraints
    return {f"g{k}": row for k, row in enumerate(rows if isinstance(rows, list | tuple) else [rows])}


def _scales(symbols: list[ca.SX], T: ca.SX, written: ca.SX, q0: Array, p0: Array) -> tuple[list[bool], float, float]:
    """Which coordinates are angles, a typical size of the others, and a typical mass. Tolerances refer to these."""
    t, q, q_dot, p, _ = symbols
    diagonal = Numeric.of([t, q, q_dot, p], [ca.diag(ca.hessian(T, q_dot)[0])])
    inertias = abs(np.nan_to_num(diagonal(0.0, q0, np.zeros(len(q0)), p0)[0], posinf=0, neginf=0))
    angles = _under_sines(written, q)
    size = float(abs(q0[~angles]).max(initial=0))
    if size > 1 and (own := inertias[abs(q0 * ~angles).argmax()]):  # a cyclic angle beside a large radius
        angles |= np.isclose(inertias, own * size**2, rtol=0.9, atol=0) & (abs(q0) < size) & (inertias > 10 * own)
    turning, sliding = inertias[angles].max(initial=0), inertias[~angles].max(initial=0)
    size = max(size, np.sqrt(turning / sliding) if sliding else 0.0) or 1.0
    return angles.tolist(), float(size), float(max(sliding, turning / size**2) or 1.0) / len(q0)


def _under_sines(expression: ca.SX, q: ca.SX) -> np.typing.NDArray[np.bool_]:
    """The coordinates that enter some sine, cosine or tangent as a plain multiple."""
    function = ca.Function("written", ca.symvar(expression), [expression])
    nodes = ca.vertsplit(function.instructions_sx())
    phases = column(*(node.dep(0) for node in nodes if node.op() in (ca.OP_SIN, ca.OP_COS, ca.OP_TAN)))
    found, slopes = np.zeros(q.numel(), bool), ca.jacobian(phases, q)
    for row, index in zip(*slopes.sparsity().get_triplet(), strict=True):
        slope = slopes[row, index]
        found[index] |= slope.is_constant() and 0.1 <= abs(float(slope)) <= 10
    return found
