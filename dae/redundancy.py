"""The reactions of an overconstrained mechanism, which rigid bodies determine only up to a self-stress."""

from collections.abc import Callable
from functools import cached_property

import casadi as ca
import numpy as np

from topology import Array, Numeric, column

from .quantities import Quantities

_SOFTNESS = 1e-8  # rows count as dependent once a singular value of G is below about its root
_PASSES = 4


class Redundancy:
    """Chooses the λ that makes least the sum of squares of all reactions, torques counted over the mechanism's size.

    That sum runs over every joint, so the choice does not depend on which were cut. `rank` is always that of G at
    ordinary poses.
    """

    def __init__(self, quantities: Quantities) -> None:
        self.quantities, self.equations = quantities, quantities.equations
        self._stresses: dict[int, Numeric] = {}

    def shared(self, independent: list[int]) -> ca.SX:
        """The least-norm λ as an expression of any other, where the given rows span all the rest."""
        return self.equations.lam + self._relief(self._loads, len(independent))

    def least_norm(self, arguments: list[Array], rank: int) -> Array:
        """λ for each sample. `arguments` are the quantities' symbols, by sample or shared."""
        return arguments[-1] + self._stress(arguments, rank, 0.0)

    def any_stress(self, arguments: list[Array], rank: int) -> Array:
        """For each sample, a change of λ that moves nothing, and changes by about 1 N every reaction that one can."""
        return self._stress(arguments, rank, 1.0)

    def _stress(self, arguments: list[Array], rank: int, probing: float) -> Array:
        if rank not in self._stresses:
            flag, probe = ca.SX.sym("probing"), np.random.default_rng(0).standard_normal(self._loads.numel())
            relief = self._relief((1 - flag) * self._loads + flag * ca.DM(probe), rank)
            self._stresses[rank] = Numeric.of([*self.quantities.symbols, flag], [relief])
        return self._stresses[rank].over(len(arguments[-1]), *arguments, np.array([probing]))[0]

    @cached_property
    def _loads(self) -> ca.SX:
        """All reactions [N]."""
        quantities, rows, model = self.quantities, self.equations.rows, self.equations.model
        loads = [column(force, torque / model.size) for force, torque in map(quantities.reactions.joint, model.joints)]
        for name in model.constraints:
            own = quantities.rows_of(name)
            units = [1.0 if rows.owners[row].units[0] == "m" else rows.scales[row] / model.size for row in own]
            loads.append(quantities.multiplier(name) * ca.DM(units))
        return column(*loads)

    def _relief(self, loads: ca.SX, rank: int) -> ca.SX:
        """The δ with Gᵀδ = 0 that makes `loads` + (∂loads/∂λ) δ least, by the method of multipliers."""
        equations, rows = self.equations, self.equations.rows
        relief, dependent = ca.SX.zeros(len(rows), 1), rank < len(rows.live)
        if not (free := sorted(set(range(len(rows))) - set([] if dependent else rows.live))):
            return relief
        units = ca.diag(ca.DM(1 / rows.scales[free]))
        B = ca.jacobian(self._loads, equations.lam[free]) @ units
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
        relief[free] = units @ change
        return relief


def _normal_solver(A: ca.SX, softness: ca.SX) -> Callable[[ca.SX], ca.SX]:
    """Solves (AᵀA + softness) x = b. Long rows, as of a body in many loops, would fill AᵀA, so they border it."""
    count = A.size2()
    long = np.bincount(A.sparsity().row(), minlength=A.size1()) > 12 + 2 * count**0.5
    short, border = (A[np.flatnonzero(chosen).tolist(), :] for chosen in (~long, long))
    matrix = ca.blockcat(short.T @ short + softness * ca.SX.eye(count), border.T, border, -ca.SX.eye(border.size1()))
    factors = ca.ldl(matrix, True)
    return lambda b: ca.ldl_solve(ca.densify(ca.vertcat(b, ca.SX(border.size1(), 1))), *factors)[:count]
