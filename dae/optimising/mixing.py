"""Independent equations for an overconstrained spatial loop, in which any fixed choice of rows fails at some pose.

All its rows are kept, and mixed into as many as are independent. The weights are the columns of G for the dependent
rates, so they turn with the mechanism.
"""

import casadi as ca
import numpy as np

from topology import Array

from ..equations import Equations
from ..formulations import SemiExplicit
from .choosing import free_entries


def lapses(jacobians: Array, chosen: list[int]) -> bool:
    """Whether the chosen rows become dependent along a `tour`, at a pose where all rows together keep their rank."""
    before, after, rank = jacobians[:, :-1], jacobians[:, 1:], len(chosen)
    left, _, right = np.linalg.svd(before, full_matrices=False)
    whole = np.linalg.slogdet(left[..., :rank].mT @ after @ right[..., :rank, :].mT).sign
    own = np.linalg.slogdet(before[..., chosen, :] @ after[..., chosen, :].mT).sign
    regular = np.logical_and.accumulate(whole > 0, axis=1)
    return bool((regular & (own < 0)).any())


def mixture(equations: Equations, rows: list[int], jacobians: Array) -> ca.SX:
    """A column of weights on all rows for each of the chosen `rows`. `jacobians` have the live rows on positions."""
    every, weights = equations.rows, equations.rows.selection(rows)
    live = [row for row in every.live if every.holonomic[row]]
    places = [k for k, row in enumerate(rows) if every.holonomic[row]]
    dependent = sorted(set(range(equations.v.numel())) - set(free_entries(jacobians)))
    units = equations.v_units[dependent] * every.scales[rows][places]
    weights[live, places] = (
        ca.diag(ca.DM(every.scales[live] ** -2)) @ every.jacobian[live, dependent] @ ca.diag(ca.DM(units))
    )
    return weights


def mixed_solution(equations: Equations, rows: list[int], form: SemiExplicit) -> ca.SX:
    """The z of an index-1 form. The factorisation that follows the tree cannot take mixed rows."""
    model, units, scales = equations.model, equations.v_units, equations.rows.scales[rows]
    inertia = model.mass * model.size**2
    alg = ca.DM(np.append(units / inertia, 1 / scales)) * form.alg
    sizes = ca.diag(ca.DM(np.append(units, inertia / scales)))
    factors = ca.qr_sparse(ca.jacobian(alg, form.z) @ sizes, True)
    return -sizes @ ca.qr_solve(ca.substitute(alg, form.z, ca.SX.zeros(form.z.numel(), 1)), *factors, False)
