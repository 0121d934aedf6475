"""Clocks and tables."""

import argparse
import os
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from unittest import mock


def once[T](action: Callable[[], T]) -> tuple[float, T]:
    """Seconds on the wall clock, which also counts a compiler's, and the result."""
    began = time.perf_counter()
    result = action()
    return time.perf_counter() - began, result


def best[T](action: Callable[[], T]) -> tuple[float, T]:
    """The least of at least three timings, or of more within 40 ms, or of fewer past a second."""
    seconds, result = once(action)
    timings = [seconds]
    while sum(timings) < (1.0 if len(timings) < 3 else 0.04):
        timings.append(once(action)[0])
    return min(timings), result


def peak_memory() -> float:
    """Of this process so far [MB]."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


@contextmanager
def empty_cache() -> Iterator[None]:
    """Nothing is compiled yet, and the user's own cache is left alone."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, HOLONOM_CACHE=folder):
        yield


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Stops a run as Ctrl-C would, and raises TimeoutError."""
    expired = []

    def interrupt(*_: object) -> None:
        expired.append(True)
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        if not expired:
            raise
        raise TimeoutError from None


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, with numbers to three digits. Each row is printed as soon as it is known."""

    def line(cells: Sequence[object]) -> None:
        texts = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)

    print(f"\n### {title}\n")
    line(header)
    line(["---"] * len(header))
    for row in rows:
        line(row)


def run_parts(description: str | None, *parts: Callable[[], None]) -> None:
    """Runs the parts that the command line names, or all of them."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--parts", nargs="+", default=list(named), choices=list(named))
    for name in parser.parse_args().parts:
        named[name]()
