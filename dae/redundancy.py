"""The reactions of an overconstrained mechanism, which rigid bodies determine only up to a self-stress."""

from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np

from constraints import RANK_TOLERANCE
from topology import Array, Numeric, column

from .quantities import Quantities

_ENTRIES = 4_000_000  # in the dense matrices of one batch of samples


class LeastNorm(NamedTuple):
    """λ for each sample, and an orthonormal basis of the self-stresses in it, padded with zeros."""

    lam: Array
    stresses: Array  # (samples, rows, stresses): changes of λ that each change the reactions by a unit norm


class Redundancy:
    """Chooses the λ that makes least the sum of squares of all reactions, torques counted over the mechanism's size.

    That sum runs over every joint, so the choice does not depend on which were cut.
    """

    def __init__(self, quantities: Quantities) -> None:
        self.quantities, self.equations = quantities, quantities.equations

    @cached_property
    def _terms(self) -> list[ca.SX]:
        """G without dimensions, the Jacobian of the loads by λ, and the loads."""
        quantities, equations, model = self.quantities, self.equations, self.equations.model
        rows = equations.rows
        wrenches = [quantities.reactions.joint(name) for name in model.joints]
        loads = [column(force, torque / model.size) for force, torque in wrenches]
        for name in model.constraints:
            own = quantities.rows_of(name)
            units = [1.0 if rows.owners[row].units[0] == "m" else rows.scales[row] / model.size for row in own]
            loads.append(quantities.multiplier(name) * ca.DM(units))
        load = column(*loads)
        G = ca.diag(ca.DM(1 / rows.scales)) @ rows.jacobian @ ca.diag(ca.DM(equations.v_units))
        return [G, ca.jacobian(load, equations.lam), load]

    @cached_property
    def _evaluate(self) -> tuple[Numeric, list[tuple[list[int], list[int]]]]:
        function = ca.Function("redundancy", self.quantities.symbols, self._terms)
        return Numeric(function), [matrix.sparsity().get_triplet() for matrix in self._terms[:2]]

    def shared(self, independent: list[int]) -> ca.SX:
        """The least-norm λ as an expression of any other, where the given rows span all the rest."""
        (G, B, load), rows = self._terms, self.equations.rows
        if not (others := sorted(set(range(len(rows))) - set(independent))):
            return self.equations.lam
        null, own = ca.SX(ca.DM.eye(len(rows))[:, others]), G[independent, :]
        if independent:
            null[independent, :] = -ca.ldl_solve(ca.densify(own @ G[others, :].T), *ca.ldl(own @ own.T))
        null = ca.diag(ca.DM(1 / rows.scales)) @ null
        effect = B @ null
        normal = effect.T @ effect
        normal += RANK_TOLERANCE**2 * ca.trace(normal) * ca.SX.eye(len(others))
        return self.equations.lam - null @ ca.ldl_solve(ca.densify(effect.T @ load), *ca.ldl(normal))

    def least_norm(self, arguments: list[Array], rank: int) -> LeastNorm:
        """`arguments` are the quantities' symbols, by sample or shared. `rank` is that of G at ordinary poses."""
        lam, scales, nv = arguments[-1], self.equations.rows.scales, self.equations.v.numel()
        evaluate, (G_pattern, B_pattern) = self._evaluate
        count, m = lam.shape
        found = LeastNorm(lam.copy(), np.zeros((count, m, m - rank)))
        batch = max(1, _ENTRIES // (m * (evaluate.function.nnz_out(2) + nv)))
        for first in range(0, count, batch):
            own = slice(first, min(first + batch, count))
            n = own.stop - first
            G_values, B_values, load = evaluate.over(n, *(a if a.ndim == 1 else a[own] for a in arguments))
            G, B = np.zeros((n, m, nv)), np.zeros((n, load.shape[1], m))
            G[:, *G_pattern], B[:, *B_pattern] = G_values, B_values
            null = np.linalg.eigh(G @ G.mT)[1][:, :, : m - rank] / scales[:, None]
            effect = B @ null
            values, vectors = np.linalg.eigh(effect.mT @ effect)
            kept = values > RANK_TOLERANCE**2 * values[:, -1:]
            basis = vectors * (kept / np.sqrt(np.where(kept, values, 1)))[:, None, :]
            found.stresses[own] = null @ basis
            found.lam[own] -= (found.stresses[own] @ ((effect @ basis).mT @ load[:, :, None]))[:, :, 0]
        return found
