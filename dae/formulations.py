"""The classical formulations, all from one set of equations by differentiating the constraints."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from topology import Ball, column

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
    equations: Equations,
    formulation: str,
    rows: list[int],
    pole: ca.SX | float = 0.0,
    damping: ca.SX | float = 1.0,
    weights: ca.SX | None = None,
) -> SemiExplicit:
    """One of `SEMI_EXPLICIT` on the chosen rows, which must be independent for `alg` to have full rank.

    With `weights`, each chosen row stands for the mixture of all rows that its column gives.
    """
    all_rows = equations.rows
    weights = all_rows.selection(rows) if weights is None else weights
    on_poses = weights[:, np.flatnonzero(all_rows.holonomic[rows] & (formulation == "ggl")).tolist()]
    positions = [row for row in rows if all_rows.holonomic[row]] if formulation == "ggl" else []
    own, mu = ca.SX.sym("lam", len(rows)), ca.SX.sym("mu", len(positions))
    lam, slip = column(weights @ own), None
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
        efforts = equations.constraint_efforts(column(on_poses @ mu))
        pull = equations.generalised(total((port.slot, effort) for block in efforts for port, effort in block))
        slip = ca.DM(equations.v_units**2) * pull
    alg = column(ca.substitute(equations.balance, equations.lam, lam), weights.T @ held, on_poses.T @ all_rows.g)
    ode = state_rates(equations, equations.v_dot, lam, 0.0 if formulation == "index1" else pole, slip)
    return SemiExplicit(column(equations.v_dot, own, mu), ode, alg, lam, positions)
