"""Jacobians that are built in linear time.

A mechanism's dense Jacobian, written out, grows with the square of its bodies, and building it costs as much as a
hundred evaluations. So a large one is built for one direction, and evaluated along as many as it takes.
"""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from topology import Array, Numeric

_FEW = 24  # directions, up to which the Jacobian is written out


class Jacobian:
    """Of an `expression` by some of its `symbols`, `by`. If those change at `spread` times some rates, by the rates."""

    def __init__(self, symbols: Sequence[ca.SX], expression: ca.SX, by: ca.SX, spread: ca.SX | None = None) -> None:
        spread = ca.SX.eye(by.numel()) if spread is None else spread
        pattern = (ca.DM.ones(ca.jacobian_sparsity(expression, by)) @ ca.DM.ones(spread.sparsity())).sparsity()
        self._shape = pattern.shape
        # Columns of one colour share no row, so one direction gives them all.
        colours = ca.DM.ones(pattern.uni_coloring()).full().T if pattern.nnz() else np.zeros((0, 0))
        self._directions = colours if len(colours) > _FEW else None
        if self._directions is None:
            matrix = ca.jacobian(expression, by) @ spread if pattern.nnz() else ca.SX(pattern)
            self._evaluate, pattern = Numeric(ca.Function("slopes", list(symbols), [matrix])), matrix.sparsity()
        else:
            direction = ca.SX.sym("direction", spread.size2())
            slope = ca.jtimes(expression, by, ca.densify(spread @ direction))
            self._evaluate = Numeric.of([*symbols, direction], [slope])
        self._rows, self._columns = (np.array(indices, np.intp) for indices in pattern.get_triplet())

    def __call__(self, *arguments: Array | float) -> Array:
        """The dense matrix, for values of the symbols."""
        matrix, directions = np.zeros(self._shape), self._directions
        if directions is None:
            matrix[self._rows, self._columns] = self._evaluate(*arguments)[0]
        else:
            (slopes,) = self._evaluate.over(len(directions), *map(np.ravel, arguments), directions)
            matrix[self._rows, self._columns] = slopes[directions.argmax(axis=0)[self._columns], self._rows]
        return matrix
