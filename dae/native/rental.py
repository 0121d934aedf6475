"""When native code is worth its compiling."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .library import CompileError, Library, compiler


@dataclass
class Expectation:
    """How many `runs` like this one are coming, and the `seconds` that this one has spent in integrators."""

    runs: int = 1
    seconds: float = 0.0


EXPECTED = ContextVar("expected", default=Expectation())  # noqa: B039


@contextmanager
def expecting(runs: int) -> Iterator[Expectation]:
    """Within this, each second of work counts for that many runs."""
    with EXPECTED.set(expectation := Expectation(runs)):
        yield expectation


class Rental:
    """Buys native code once as much time has gone into doing without as compiling takes: never twice the best cost."""

    def __init__(self, library: Library, compile: bool | None) -> None:
        self.library, self._compile, self.spent = library, compile, 0.0
        self._owned: bool | None = None
        self._last = 0.0

    @property
    def undecided(self) -> bool:
        """Whether time spent still counts."""
        return self._owned is None

    def charge(self, seconds: float) -> None:
        """Counts time that native code would have saved."""
        self.spent, self._last = self.spent + seconds, seconds

    def bought(self, coming: float = 0.0) -> bool:
        """Whether to use native code now, if `coming` seconds would otherwise be spent."""
        if self._owned is None:
            later = (EXPECTED.get().runs - 1) * (coming or self._last)
            if self._compile is not None:
                self._owned = self._compile and bool(self.library.function)
            elif (not self.spent and self.library.ready) or self.spent + coming + later > self.library.seconds:
                try:
                    self._owned = bool(self.library.function)
                except CompileError:
                    self._owned = False
            elif not self.spent and compiler() is None:
                self._owned = False
        return bool(self._owned)
