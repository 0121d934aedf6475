"""The error for a faulty description, and the wording that its messages share."""

import difflib
from collections.abc import Iterable, Mapping

_MOST_LISTED = 12


class ModelError(ValueError):
    """The mechanism, or a value given for it, is wrong. The message names the part and the remedy."""


def listing(names: Iterable[object]) -> str:
    """The names, quoted and without repeats; a long list is cut short."""
    unique = [repr(name) for name in dict.fromkeys(names)]
    rest = len(unique) - _MOST_LISTED
    return ", ".join(unique[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    folded = {option.casefold(): option for option in known}
    if near := difflib.get_close_matches(str(name)[:200].casefold(), folded, n=1):
        return f"Did you mean {folded[near[0]]!r}?"
    return f"Choose from {listing(folded.values())}." if folded else "There are none."


def look_up[T](table: Mapping[str, T], name: object, what: str) -> T:
    """`table[name]`, or a ModelError that suggests the name that was probably meant."""
    if isinstance(name, str) and name in table:
        return table[name]
    raise ModelError(f"There is no {what} {name!r}. {suggestion(name, table)}")


def require_table[T](given: Mapping[str, T] | None, what: str, keys: str = "names") -> Mapping[str, T]:
    """A user's dict, which may be left out."""
    if given is not None and not isinstance(given, Mapping):
        raise ModelError(f"Give the {what} as a dict from {keys} to values, not {type(given).__name__}.")
    return given or {}


def require_names(given: Iterable[str], what: str) -> list[str]:
    """A user's list of names, where a single one may stand for a list of one."""
    if not isinstance(given, Iterable):
        raise ModelError(f"Give the {what} as a list of names, not {type(given).__name__}.")
    return [given] if isinstance(given, str) else list(given)
