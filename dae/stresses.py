"""Self-stresses: changes of the multipliers that move nothing."""

from collections.abc import Callable

import casadi as ca
import numpy as np

from .equations import Equations

_SOFTNESS = 1e-8  # rows count as dependent once a singular value of G is below about its root
_PASSES = 4


def relief(equations: Equations, reactions: ca.SX, loads: ca.SX, *, dependent: bool) -> ca.SX:
    """The δ with Gᵀδ = 0 that makes `loads` + (∂reactions/∂λ) δ least, by the method of multipliers.

    Unless the live rows may be `dependent`, they are left alone.
    """
    rows, found = equations.rows, ca.SX.zeros(len(equations.rows), 1)
    if not (free := sorted(set(range(len(rows))) - set([] if dependent else rows.live))):
        return found
    units = ca.diag(ca.DM(1 / rows.scales[free]))
    B = ca.jacobian(reactions, equations.lam[free]) @ units
    weight, held = ca.mmax(ca.sum1(B * B)), ca.SX(0, len(free))
    if dependent:  # else only the rows that nothing can violate are free, as in most flat linkages
        live = ca.diag(ca.sparsify(ca.DM(np.isin(free, rows.live).astype(float))))
        held = ca.sqrt(weight / _SOFTNESS) * (ca.diag(ca.DM(equations.v_units)) @ rows.jacobian.T @ (live @ units))
    whole = ca.vertcat(held, B)
    solve = _normal_solver(ca.sparsify(whole), 1e-12 * weight)
    change, pull = ca.SX.zeros(len(free), 1), ca.SX.zeros(held.size1(), 1)
    for _ in range(_PASSES if dependent else 1):
        change -= solve(whole.T @ (whole @ change + ca.vertcat(pull, loads)))
        pull += held @ change
    found[free] = units @ change
    return found


def _normal_solver(A: ca.SX, softness: ca.SX) -> Callable[[ca.SX], ca.SX]:
    """Solves (AᵀA + softness) x = b. Long rows, as of a body in many loops, would fill AᵀA, so they border it."""
    count = A.size2()
    long = np.bincount(A.sparsity().row(), minlength=A.size1()) > 12 + 2 * count**0.5
    short, border = (A[np.flatnonzero(chosen).tolist(), :] for chosen in (~long, long))
    matrix = ca.blockcat(short.T @ short + softness * ca.SX.eye(count), border.T, border, -ca.SX.eye(border.size1()))
    factors = ca.ldl(matrix, True)
    return lambda b: ca.ldl_solve(ca.densify(ca.vertcat(b, ca.SX(border.size1(), 1))), *factors)[:count]
