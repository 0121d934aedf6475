"""One call of an integrator: quiet, open to Ctrl-C, and leaving NaN in every output that it did not reach."""

import ctypes
import io
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TextIO, override

import casadi as ca
import numpy as np

from topology import Array, Numeric

from ..native.library import Library

_BRIEF = 0.02  # seconds that Ctrl-C may wait


class Runner(Protocol):
    """Integrates from y0 and writes a row of `out` for each output time."""

    function: ca.Function

    def __call__(self, y0: Array, z0: Array, P: Array, out: Array) -> None:
        """The rows that it does not reach are NaN."""


class _Sieve(io.TextIOBase):
    """Stands in for sys.stderr and keeps what integrating threads write. `redirect_stderr` is not safe for threads."""

    def __init__(self) -> None:
        self.real: TextIO = sys.stderr
        self.kept: dict[int, list[str]] = {}
        self.lock = threading.Lock()

    @override
    def write(self, text: str) -> int:
        if (kept := self.kept.get(threading.get_ident())) is None:
            return self.real.write(text)
        kept.append(text)
        return len(text)

    @override
    def flush(self) -> None:
        if threading.get_ident() not in self.kept and not self.real.closed:
            self.real.flush()


_SIEVE = _Sieve()


@contextmanager
def quietly() -> Iterator[list[str]]:
    """Collects what this thread writes to stderr."""
    with _SIEVE.lock:
        if sys.stderr is not _SIEVE:
            _SIEVE.real, sys.stderr = sys.stderr, _SIEVE
        said = _SIEVE.kept[threading.get_ident()] = []
    try:
        yield said
    finally:
        with _SIEVE.lock:
            del _SIEVE.kept[threading.get_ident()]
            if not _SIEVE.kept and sys.stderr is _SIEVE:
                sys.stderr = _SIEVE.real


class Plugin:
    """One of CasADi's integrators."""

    def __init__(self, integrator: ca.Function) -> None:
        self.function, self._numeric = integrator, Numeric(integrator)

    @classmethod
    def chained(cls, integrator: ca.Function, count: int) -> Plugin:
        """So many runs of an integrator with one output, each from the last one's end and with a P of its own."""
        y, z, P = (ca.MX.sym(name, integrator.nnz_in(index)) for index, name in enumerate("yzP"))
        end = integrator.call([y, z, P, *(ca.MX() for _ in range(integrator.n_in() - 3))])[0]
        return cls(ca.Function("segment", [y, z, P], [end]).mapaccum(count))

    def __call__(self, y0: Array, z0: Array, P: Array, out: Array) -> None:
        out.fill(np.nan)
        with quietly() as said:
            try:
                self._numeric.into([out], y0, z0, P)
            except RuntimeError as error:
                said.append(str(error))
        if said and "KeyboardInterrupt" in "".join(said):  # CasADi turns Ctrl-C into an ordinary failure
            raise KeyboardInterrupt


class Native:
    """An integrator compiled whole. It is called directly, because only so can its work space be reached to stop it."""

    def __init__(self, library: Library) -> None:
        self.function = f = library.function
        self._sizes = [f.sz_arg(), f.sz_res(), f.sz_iw(), f.sz_w()]
        self._lengths = f.nnz_in(0), f.nnz_in(1), f.nnz_in(2), f.nnz_out(0)
        self._entry = ctypes.CDLL(str(library.path))[f.name()]
        self._idle: list[tuple[list[Array], tuple[Any, ...]]] = []
        self._brief: tuple[float, float] | None = None

    def _workspace(self) -> tuple[list[Array], tuple[Any, ...]]:
        arrays = [np.zeros(max(length, 1))[:length] for length in (*self._lengths, self._sizes[3])]
        arguments, results = (ctypes.c_void_p * self._sizes[0])(), (ctypes.c_void_p * self._sizes[1])()
        arguments[:3], results[0] = [array.ctypes.data for array in arrays[:3]], arrays[3].ctypes.data
        integers = (ctypes.c_longlong * max(self._sizes[2], 1))()
        return arrays, (arguments, results, integers, ctypes.c_void_p(arrays[4].ctypes.data), 0)

    def __call__(self, y0: Array, z0: Array, P: Array, out: Array) -> None:
        try:
            arrays, arguments = self._idle.pop()
        except IndexError:
            arrays, arguments = self._workspace()
        own_y0, own_z0, own_P, own_out, work = arrays
        own_y0[:], own_z0[:], own_P[:] = y0, z0, P
        own_out.fill(np.nan)
        effort, began = (P[1], P[-1]), time.perf_counter()  # the run's length and tolerance
        if self._brief and effort[0] <= 1.01 * self._brief[0] and effort[1] >= self._brief[1]:
            self._entry(*arguments)
        else:
            self._interruptibly(arguments, work, lambda: np.copyto(out.ravel(), own_out))
        self._brief = effort if time.perf_counter() - began < _BRIEF else None
        out.ravel()[:] = own_out
        self._idle.append((arrays, arguments))

    def _interruptibly(self, arguments: tuple[Any, ...], work: Array, rescue: Callable[[], None]) -> None:
        done = threading.Event()

        def integrate() -> None:
            self._entry(*arguments)
            done.set()

        threading.Thread(target=integrate, daemon=True).start()
        try:
            while not done.wait(0.1):
                pass
        finally:
            if not done.is_set():  # Ctrl-C: with NaN in its state, the run fails within a few steps
                rescue()
                while not done.wait(0.001):
                    work.fill(np.nan)
