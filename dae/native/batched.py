"""Straight-line solvers that run over many samples at once, in native code when that pays."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property

import casadi as ca

from topology import Array, Numeric, spatial

from .library import Library
from .rental import Rental


class Batched:
    """A function of samples. A 2-D argument has a row for each, and a flat one is shared."""

    def __init__(self, inputs: Sequence[ca.SX], outputs: Sequence[ca.SX], compile: bool | None) -> None:
        self._interpreted = Numeric.of(inputs, ca.cse([ca.densify(output) for output in outputs]))
        self._rental = Rental(Library(self._interpreted.function), compile)
        self._seconds = 3e-9 * self._interpreted.function.n_instructions()  # for one sample, interpreted

    def __call__(self, count: int, *arguments: Array) -> list[Array]:
        evaluate = self._native if self._rental.bought(count * self._seconds) else self._interpreted
        began = time.perf_counter()
        results = evaluate.over(count, *arguments)
        self._rental.charge(time.perf_counter() - began)
        return results

    @cached_property
    def _native(self) -> Numeric:
        return Numeric(self._rental.library.function)


def softened(A: ca.SX, softness: ca.SX) -> Callable[[ca.SX], ca.SX]:
    """Solves A Aᵀ y = b by two proximal steps, so that directions far weaker than √softness are left alone."""
    if not A.size1():
        return lambda b: b
    factors = ca.ldl(spatial.symmetric(A @ A.T) + softness * ca.SX.eye(A.size1()), True)

    def solve(b: ca.SX) -> ca.SX:
        first = ca.ldl_solve(ca.densify(b), *factors)
        return first + softness * ca.ldl_solve(first, *factors)

    return solve
