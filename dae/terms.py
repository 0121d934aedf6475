"""The equations of motion term by term, for reading: M v̇ = C + G + Q + E − G_cᵀλ and g = 0."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import casadi as ca

from topology import Port, Slot

from .equations import Equations, total
from .named import Named, symbols


class Names(NamedTuple):
    """Of the entries of `q`, `v`, `g`, `s`, `u` and `p`. `v` names the terms' rows, and the columns of M and G_c."""

    q: list[str]
    v: list[str]
    g: list[str]
    s: list[str]
    u: list[str]
    p: list[str]


@dataclass(frozen=True, repr=False)
class Terms[T]:
    """q̇ = `q_dot`, M v̇ = C + G + Q + E − G_cᵀλ and g = 0, with ġ = G_c v + g_t and g̈ = G_c v̇ + g_bias."""

    names: Names
    t: T
    q: T
    v: T
    s: T  # the forces' own states
    u: T
    p: T
    v_dot: T
    lam: T
    q_dot: T
    M: T
    C: T  # centrifugal, Coriolis and gyroscopic terms
    G: T  # gravity or, for a Lagrangian, −∂V/∂q
    Q: T  # actuators
    E: T  # springs, dampers and all other forces
    g: T  # zero in a row that restricts only velocities
    G_c: T
    g_t: T
    g_bias: T
    kinetic: T
    potential: T

    def entries(self) -> dict[str, T]:
        """All symbols and terms by name."""
        return {field.name: getattr(self, field.name) for field in fields(Terms)[1:]}

    def __repr__(self) -> str:
        names = self.names
        return f"<M v̇ = C + G + Q + E − G_cᵀλ: {len(names.v)} velocities, {len(names.g)} constraint rows>"


SYMBOLS = ("t", "q", "v", "s", "u", "p", "v_dot", "lam")


def open_terms(built: Equations, named: Named) -> dict[str, Any]:
    """The fields of `Terms`, as CasADi expressions in named symbols."""
    kinematics, model = built.kinematics, built.model
    equations = Equations(kinematics)
    equations.inertias = kinematics.inertias  # the true ones, with no stand-ins for idle spins
    rows, v, turn = equations.rows, equations.v, named.turn

    def generalised(efforts: Iterable[tuple[Port, ca.SX]]) -> ca.SX:
        return equations.generalised(total((port.slot, effort) for port, effort in efforts))

    def mass_times(v_dot: ca.SX) -> ca.SX:
        return equations.generalised(equations.inertial_efforts(v_dot))

    shares: dict[str, list[tuple[Port, ca.SX]]] = {"G": [], "Q": [], "E": []}
    for one in equations.loadings.values():
        shares["Q" if one.force.applied else "G" if getattr(one.force, "gravitational", False) else "E"] += one.efforts
    seats = kinematics.seats
    bodies = equations.generalised(total((Slot("link", seats[b].link), -f) for b, f in equations.body_biases.items()))
    weight = ca.substitute(bodies, v, ca.SX.zeros(v.numel(), 1))
    inertial = generalised(pair for one in equations.loadings.values() for pair in one.inertial)
    # The tree's v̇ while the named v̇ is zero, which arises because the axes of the two turn on one another.
    lag = -ca.densify(turn.T @ ca.jtimes(named.v_of_tree, equations.q, kinematics.q_dot))
    velocity_terms = bodies - weight - inertial - mass_times(lag)
    found = {
        "M": turn @ ca.jacobian(mass_times(equations.v_dot), equations.v_dot) @ turn.T,
        "C": turn @ velocity_terms,
        "G": turn @ (weight + generalised(shares["G"])),
        "Q": turn @ generalised(shares["Q"]),
        "E": turn @ generalised(shares["E"]),
        "g": rows.g,
        "G_c": rows.jacobian @ turn.T,
        "g_t": rows.g_t,
        "g_bias": rows.bias + rows.jacobian @ lag,
        "kinetic": equations.kinetic_energy,
        "potential": equations.potential_energy,
    }
    single = {block.name for block in rows.blocks if len(block.holonomic) == 1}
    row_names = [o.name if o.name in single else name for o, name in zip(rows.owners, rows.names, strict=True)]
    names = Names(
        named.q_names, named.v_names, row_names, list(equations.evolutions), model.input_names, list(model.parameters)
    )
    own = {key: symbols(getattr(names, key)) for key in "sup"}
    expressions = ca.substitute(
        named.express(*found.values()), [equations.s, equations.u, equations.p], [*own.values()]
    )
    own |= {"t": model.t, "q": named.q, "v": named.v, "q_dot": named.q_dot}
    own |= {"v_dot": symbols(named.derivative_names(2)), "lam": symbols([f"lambda_{n}" for n in names.g])}
    return {"names": names} | own | dict(zip(found, expressions, strict=True))
