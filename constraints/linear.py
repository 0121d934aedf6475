"""Linear algebra on constraint Jacobians, whose rows may be redundant."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topology import Array

RANK_TOLERANCE = 1e-6  # dimensionless; far above rounding, so that geometry typed to seven digits still moves
_DENSE_LIMIT = 150

type Indices = NDArray[np.intp]


class Sparse(NamedTuple):
    """A matrix as triplets."""

    rows: Indices
    columns: Indices
    values: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: Array) -> Sparse:
        """From a dense matrix."""
        rows, columns = np.nonzero(matrix)
        return cls(rows, columns, matrix[rows, columns], (len(matrix), matrix.shape[1]))

    def dense(self) -> Array:
        """As a dense matrix."""
        matrix = np.zeros(self.shape)
        matrix[self.rows, self.columns] = self.values
        return matrix

    def times(self, vector: Array) -> Array:
        """The product with a vector."""
        return np.bincount(self.rows, self.values * vector[self.columns], self.shape[0]).astype(float)

    def masked(self, rows: NDArray[np.bool_] | None = None, columns: NDArray[np.bool_] | None = None) -> Sparse:
        """With zeros outside the chosen rows and columns."""
        values = self.values if rows is None else self.values * rows[self.rows]
        return self._replace(values=values if columns is None else values * columns[self.columns])


class Nearest:
    """Finds the x that minimises ½ xᵀW x − pullᵀx subject to A x = b, where W is the identity unless given.

    A proximal term of size `softness` makes redundant rows harmless, and a few iterations remove its bias.
    """

    def __init__(self, A: Sparse, W: Sparse | None = None, softness: float = RANK_TOLERANCE**2 * 100) -> None:
        m, n = self._shape = A.shape
        self._softness = softness
        diagonal = np.arange(n + m)
        self._solve: Callable[[Array], Array] = np.asarray
        if W is None:
            if not A.values.any():  # nothing restricts x
                return
            W = Sparse(diagonal[:n], diagonal[:n], np.ones(n), (n, n))
        rows = np.concatenate([W.rows, A.rows + n, A.columns, diagonal[n:]])
        columns = np.concatenate([W.columns, A.columns, A.rows + n, diagonal[n:]])
        values = np.concatenate([W.values, A.values, A.values, np.full(m, -softness)])
        if n + m <= _DENSE_LIMIT:
            self._solve = partial(np.linalg.solve, Sparse(rows, columns, values, (n + m, n + m)).dense())
        else:
            from scipy.sparse import csc_array, linalg

            self._solve = linalg.splu(csc_array((values, (rows, columns)), shape=(n + m, n + m))).solve

    def __call__(self, pull: Array | None = None, b: Array | None = None, passes: int = 3) -> Array:
        """`pull` may hold several columns, if `b` is zero."""
        m, n = self._shape
        pull = np.zeros(n) if pull is None else pull
        b = np.zeros((m, *pull.shape[1:])) if b is None else b
        solution = self._solve(np.concatenate([pull, b]))
        for _ in range(passes - 1):
            solution = self._solve(np.concatenate([pull, b - self._softness * solution[n:]]))
        return solution[:n]


def independent_rows(matrix: Array, tolerance: float = 10 * RANK_TOLERANCE) -> list[int]:
    """A well-conditioned set of rows that span all rows of a dimensionless matrix, by pivoted Gram-Schmidt."""
    if len(matrix) > _DENSE_LIMIT and len(live := np.flatnonzero(matrix.any(axis=1))):
        from scipy.linalg import qr

        triangle, order = qr(matrix[live].T, mode="r", pivoting=True)
        return sorted(live[order[: np.count_nonzero(abs(triangle.diagonal()) > tolerance)]].tolist())
    rest, chosen = matrix.copy(), []
    for _ in range(min(matrix.shape)):
        norms = np.linalg.norm(rest, axis=1)
        if norms[best := int(norms.argmax())] <= tolerance:
            break
        chosen.append(best)
        direction = rest[best] / norms[best]
        rest -= np.outer(rest @ direction, direction)
    return sorted(chosen)


def null_space(matrix: Array, tolerance: float = 10 * RANK_TOLERANCE) -> Array:
    """Orthonormal columns that span what a dimensionless matrix maps to zero."""
    matrix = matrix[matrix.any(axis=1)]
    _, sizes, directions = np.linalg.svd(matrix, full_matrices=len(matrix) < matrix.shape[1])
    return directions[np.count_nonzero(sizes > tolerance) :].T
