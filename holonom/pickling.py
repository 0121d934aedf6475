"""Pickling for things that hold CasADi expressions: they travel as the recipe that builds them."""

import uuid
import weakref
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cloudpickle

_ALIVE: weakref.WeakValueDictionary[str, Rebuilt] = weakref.WeakValueDictionary()
_RECENT: deque[Rebuilt] = deque(maxlen=8)  # so that a worker builds a system once for all its tasks


class Rebuilt:
    """Never changes once built, so a process that holds it already unpickles the one it has."""

    def _recipe(self) -> Callable[[], Rebuilt]:
        """Builds it again."""
        raise NotImplementedError

    @cached_property
    def _pickled(self) -> tuple[str, bytes]:
        _ALIVE[token := uuid.uuid4().hex] = self
        return token, cloudpickle.dumps(self._recipe())

    def __reduce__(self) -> tuple[Any, ...]:
        return _revived, self._pickled


def _revived(token: str, recipe: bytes) -> Rebuilt:
    if (found := _ALIVE.get(token)) is None:
        _ALIVE[token] = found = cloudpickle.loads(recipe)()
        found._pickled = token, recipe
        _RECENT.append(found)
    return found
