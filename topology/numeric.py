"""Calling CasADi functions on NumPy arrays, without the copies and conversions of an ordinary call."""

import math
from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np

from .fields import Array

_BLOCK = 1024  # samples a call: long runs stay open to Ctrl-C
_MOST_SHAPES = 16


class Numeric:
    """A CasADi function that takes and returns flat arrays of nonzeros. It is safe to call from several threads."""

    def __init__(self, function: ca.Function) -> None:
        self.function = function
        self._inputs = [function.nnz_in(i) for i in range(function.n_in())]
        self._outputs = [function.nnz_out(i) for i in range(function.n_out())]
        self._idle: list[tuple[Any, Any]] = []
        self._maps: dict[tuple[int, tuple[bool, ...]], Numeric] = {}
        self._asked: set[tuple[int, tuple[bool, ...]]] = set()

    @classmethod
    def of(cls, inputs: Sequence[ca.SX], outputs: Sequence[ca.SX]) -> Numeric:
        """From expressions. Outputs are made dense, and matrices come back row by row."""
        return cls(ca.Function("numeric", list(inputs), [ca.densify(ca.vec(output.T)) for output in outputs]))

    def __call__(self, *arguments: Array | float) -> list[Array]:
        results = [np.empty(size) for size in self._outputs]
        self.into(results, *arguments)
        return results

    def into(self, results: Sequence[Array], *arguments: Array | float) -> int:
        """Writes into the leading outputs, and returns the function's status, 0 for success."""
        try:
            buffer, run = self._idle.pop()
        except IndexError:
            buffer, run = self.function.buffer()
        held = [np.ascontiguousarray(argument, float) for argument in arguments]
        for index, argument in enumerate(held):
            if argument.size != self._inputs[index]:
                raise ValueError(f"Argument {index} has {argument.size} entries, not {self._inputs[index]}.")
            if argument.size:
                buffer.set_arg(index, argument.data)
        for index, result in enumerate(results):
            if result.size:
                buffer.set_res(index, result.data)
        run()
        status: int = buffer.ret()
        self._idle.append((buffer, run))
        return status

    def over(self, count: int, *arguments: Array) -> list[Array]:
        """A row of each output for each of `count` samples. A 2-D argument has such rows; a flat one is shared."""
        results = [np.empty((count, size)) for size in self._outputs]
        shared = tuple(argument.ndim == 1 for argument in arguments)
        size = min(count, _BLOCK)
        if (size, shared) not in self._maps and (size, shared) not in self._asked:
            # Making a map costs as much as its inputs are long, which only a second use repays.
            self._asked = {*list(self._asked)[:_MOST_SHAPES], (size, shared)}
            size = min(size, max(math.isqrt(500 * count // (sum(self._inputs) + 1)), 1))
        if count == size:
            if count:
                self._map(count, shared).into(results, *arguments)
            return results
        for first in range(0, count, size):
            rows = slice(min(first, count - size), first + size)  # the last block overlaps the one before
            block = (argument if argument.ndim == 1 else argument[rows] for argument in arguments)
            self._map(size, shared).into([result[rows] for result in results], *block)
        return results

    def _map(self, count: int, shared: tuple[bool, ...]) -> Numeric:
        if (mapped := self._maps.get((count, shared))) is None:
            if len(self._maps) >= _MOST_SHAPES:
                self._maps.clear()
            function = self.function.map(count, list(shared), [False] * len(self._outputs))
            mapped = self._maps[count, shared] = Numeric(function)
        return mapped
