"""The classical formulations, all from one set of equations by differentiating the constraints."""

from typing import NamedTuple

import casadi as ca

from topology import Ball, column, split

from .equations import Equations, total
from .reactions import Reactions

INTEGRABLE = ("baumgarte", "index1", "ggl", "minimal")
SEMI_EXPLICIT = ("baumgarte", "index1", "ggl", "index2", "index3")


class SemiExplicit(NamedTuple):
    """ẋ = ode(x, z), 0 = alg(x, z), where z is v̇, then λ for the chosen rows, then for GGL the μ of the position rows.

    `alg` is the balance of forces and then one equation for each multiplier.
    """

    z: ca.SX
    ode: ca.SX
    alg: ca.SX
    lam: ca.SX  # for all rows, with zeros in those not chosen
    positions: list[int]  # the rows that have a μ


def state_rates(
    equations: Equations, v_dot: ca.SX, lam: ca.SX, pole: ca.SX | float = 0.0, slip: ca.SX | None = None
) -> ca.SX:
    """ẋ, given v̇ and λ. Quaternions return to unit length at the rate `pole`; `slip` is added to v in q̇."""
    kinematics = equations.kinematics
    q_dot = column(
        *(
            link.step.q_dot + (pole / 2 * (1 - ca.sumsqr(link.q))) * link.q
            if isinstance(link.move, Ball)
            else link.step.q_dot
            for link in kinematics.links
        )
    )
    if slip is not None:
        q_dot = ca.substitute(q_dot, equations.v, equations.v + slip)
    s_dot = Reactions(equations).own_rates()
    return column(q_dot, v_dot, ca.substitute([s_dot], [equations.v_dot, equations.lam], [v_dot, lam]))


def semi_explicit(
    equations: Equations, formulation: str, rows: list[int], pole: ca.SX | float = 0.0, damping: ca.SX | float = 1.0
) -> SemiExplicit:
    """One of `SEMI_EXPLICIT` on the chosen rows, which must be independent for `alg` to have full rank."""
    all_rows = equations.rows
    positions = [row for row in rows if all_rows.holonomic[row]] if formulation == "ggl" else []
    own, mu = ca.SX.sym("lam", len(rows)), ca.SX.sym("mu", len(positions))
    lam, slip = _spread(own, rows, len(all_rows)), None
    match formulation:
        case "baumgarte":
            held = equations.g_ddot + (2 * damping * pole) * all_rows.g_dot + pole**2 * all_rows.g
        case "index1":
            held = equations.g_ddot
        case "index3":
            held = all_rows.g + ca.DM((~all_rows.holonomic).astype(float)) * all_rows.g_dot
        case _:
            held = all_rows.g_dot
    if positions:  # Gear, Gupta and Leimkuhler: q̇ = v − Gᵀμ, in units that make Gᵀμ a velocity
        efforts = equations.constraint_efforts(_spread(mu, positions, len(all_rows)))
        pull = equations.generalised(total((port.slot, effort) for block in efforts for port, effort in block))
        slip = ca.DM(equations.v_units**2) * pull
    alg = column(ca.substitute(equations.balance, equations.lam, lam), held[rows, 0], all_rows.g[positions, 0])
    ode = state_rates(equations, equations.v_dot, lam, 0.0 if formulation == "index1" else pole, slip)
    return SemiExplicit(column(equations.v_dot, own, mu), ode, alg, lam, positions)


def _spread(values: ca.SX, rows: list[int], count: int) -> ca.SX:
    by_row = dict(zip(rows, split(values, [1] * len(rows)), strict=True))
    return column(*(by_row.get(row, 0.0) for row in range(count)))
