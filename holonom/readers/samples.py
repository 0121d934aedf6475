"""Input samples from a table, as spreadsheets and loggers save it."""

import bisect
import csv
import io
import re
import reprlib
from collections import defaultdict
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dae import Samples
from topology import Array, ModelError

type Cells = NDArray[Any]

MOST_CELLS = 5_000_000
_HEAD = 200  # lines within which the numbers must begin
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_DIGIT = re.compile(r"\W*\d")
_TIME = re.compile(r"t|time", re.IGNORECASE)
_UNIT = re.compile(r"(.*?)\s*[\[(]([^\d()\[\]][^()\[\]]*)[\])]")
_SAY = "Say which is the decimal mark, with decimal='.' or ',' (--decimal on the command line)."
_SECONDS = ("", "-", "s", "sec", "seconds")
_SI = ("", "-", "N", "Nm", "m", "rad", "m/s", "rad/s", "m/s²", "rad/s²", "V", "A")


def read_samples(text: str, *, interpolate: bool, decimal: str | None) -> tuple[dict[str, Samples], list[str]]:
    """The inputs, and the names of the columns of remarks. See `holonom.load_samples`."""
    try:
        delimiter, start = _layout(text)
        if text.count(delimiter) + text.count("\n") > MOST_CELLS:
            raise ModelError(f"The table has more than the limit of {MOST_CELLS} cells. Thin it out, or split it.")
        rows = list(csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ModelError(f"This is not a CSV table: {error}.") from None
    names, units = _header([row for row in rows[:start] if _filled(row)], start + 1)
    lines = [line for line, row in enumerate(rows[start:], start + 1) if _filled(row)]
    width = len(names)
    if ragged := next((n for n in lines if len(rows[n - 1]) < width or _filled(rows[n - 1][width:])), None):
        hint = " With decimal commas, set the columns apart with semicolons." if delimiter == "," else ""
        raise ModelError(f"Line {ragged} does not have the header's {width} columns.{hint}")
    cells = np.strings.strip(np.array([rows[line - 1][:width] for line in lines], np.dtypes.StringDType()))
    filled = (cells != "").any(axis=0)
    remarks = [k for k in range(1, width) if filled[k] and not any(map(_DIGIT.match, cells[:, k]))]
    kept = [k for k, name in enumerate(names) if (name or filled[k]) and k not in remarks]
    if (clock := next((k for k in kept if _TIME.fullmatch(names[k])), kept[0])) != kept[0]:
        # A first column with no name holds the row numbers that pandas and R write.
        kept = [clock, *(k for k in kept if k != clock and (names[k] or k != kept[0]))]
    for k in kept:
        if re.sub(r"[\s·*.]", "", units[k]) not in (_SECONDS if k == clock else _SI):
            raise ModelError(f"The column {names[k]!r} is in {units[k]!r}. Convert it to SI units, times to seconds.")
    if len(kept) < 2:
        raise ModelError("No column beside the time holds numbers. Add one for each input.")
    unread, names, cells = [names[k] for k in remarks], [names[k] for k in kept], cells[:, kept]
    values = _numbers(cells, decimal or _decimal_mark(cells, delimiter, lines), names, lines)
    times = values[:, 0]
    if (stalled := np.flatnonzero(np.diff(times) <= 0) + 1).size:
        k = stalled[0]
        raise ModelError(
            f"Line {lines[k]}: the time {times[k]:g} follows {times[k - 1]:g}. Sort them, without repeats."
        )
    return {name: Samples(times, values[:, place], interpolate) for name, place in _inputs(names).items()}, unread


def _filled(row: list[str]) -> bool:
    """Whether a row is neither blank nor a comment."""
    text = "".join(row).strip()
    return bool(text) and not (text.startswith("#") and len(row) == 1)


def _layout(text: str) -> tuple[str, int]:
    """The delimiter, and the index of the first row that begins with a number and has more columns."""
    head = list(islice(io.StringIO(text, newline=None), _HEAD))
    found = []
    for rank, delimiter in enumerate(";\t|,"):  # the comma last, as it may be the decimal mark
        for index, row in enumerate(csv.reader(head, delimiter=delimiter, skipinitialspace=True)):
            cells = [cell for cell in row if cell.strip()]
            if len(row) > 1 and cells and _NUMBER.fullmatch(cells[0]):
                found.append((index, rank, delimiter))
                break
    if not found:
        raise ModelError("No row holds a time and a value. Write a header such as 'time,motor', then rows of numbers.")
    index, _, delimiter = min(found)
    return delimiter, index


def _header(above: list[list[str]], line: int) -> tuple[list[str], list[str]]:
    """The columns' names and units, from the rows above the numbers. Units follow the names, or have their own row."""
    if not above:
        raise ModelError(f"No header comes before the numbers on line {line}. Add one, such as 'time,motor'.")
    row = [cell.strip() for cell in above[-1]]
    if any(_NUMBER.fullmatch(cell) for cell in row[1:]):
        raise ModelError(f"The row before line {line} is neither a header nor all numbers: {reprlib.repr(row)}.")
    units = [cell.strip("[]()") for cell in row]
    if len(above) > 1 and len(above[-2]) == len(row) and _only_units(units, above[-2]):
        row = [cell.strip() for cell in above[-2]]
    else:
        pairs = [match.groups() if (match := _UNIT.fullmatch(cell[:500])) else (cell, "") for cell in row]
        row, units = [name for name, _ in pairs], [unit for _, unit in pairs]
    if not any(row[1:]):
        raise ModelError(f"The header before line {line} names no input. Write one such as 'time,motor'.")
    return [name.removeprefix("#").strip() for name in row], units


def _only_units(row: list[str], above: list[str]) -> bool:
    """Whether a row gives the units of the one above it, and is not itself a header below a title."""
    clock = next((k for k, name in enumerate(above) if _TIME.fullmatch(name.strip())), 0)
    return row[clock] in (*_SECONDS[1:], "ms") and any(above[1:])


def _decimal_mark(cells: Cells, delimiter: str, lines: list[int]) -> str:
    """Point or comma. The one that is unusual with this delimiter could also be grouping thousands."""
    places = {mark: np.argwhere(np.strings.find(cells, mark) >= 0) for mark in ".,"}
    first = {mark: f"{cells[*at[0]]!r} on line {lines[at[0, 0]]}" for mark, at in places.items() if len(at)}
    if len(first) == 2:
        raise ModelError(f"The numbers mix points ({first['.']}) and commas ({first[',']}). {_SAY}")
    mark = next(iter(first), ".")
    grouped = (re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in cells[*places[mark].T])
    if first and mark != ("," if delimiter == ";" else ".") and all(grouped):
        raise ModelError(f"The mark in {first[mark]} may be a decimal one or may group thousands. {_SAY}")
    return mark


def _numbers(cells: Cells, mark: str, names: list[str], lines: list[int]) -> Array:
    other = "," if mark == "." else "."
    grouped = re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{mark}]\d*)?")
    for row, place in np.argwhere(np.strings.find(cells, other) >= 0).tolist():
        if grouped.fullmatch(cells[row, place]):
            cells[row, place] = cells[row, place].replace(other, "")

    def converted(text: Cells) -> Array | None:
        for old, new in ((other, "?"), (mark, "."), ("−", "-")):
            text = np.strings.replace(text, old, new)
        try:
            values = text.astype(float)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    if (values := converted(cells)) is not None:
        return values
    flat = cells.ravel()
    index = bisect.bisect_left(range(len(flat)), True, key=lambda k: converted(flat[: k + 1]) is None)
    row, place = divmod(index, len(names))
    fault = f"holds {reprlib.repr(flat[index])}" if flat[index] else "is empty"
    raise ModelError(f"Line {lines[row]}, column {names[place]!r} {fault}. Write a finite number, or remove the row.")


def _inputs(names: list[str]) -> dict[str, int | list[int]]:
    """The column of each input, or the columns name[0], name[1], ... of one with several entries."""
    found: dict[str, dict[int, int]] = defaultdict(dict)
    for place, label in enumerate(names[1:], 1):
        name, entry = (match[1], int(match[2])) if (match := re.fullmatch(r"(.+)\[(\d{1,6})]", label)) else (label, -1)
        if not name or found[name].setdefault(entry, place) != place:
            raise ModelError(f"Column {place + 1} needs a name of its own, not {label!r}.")
    for name, entries in found.items():
        if sorted(entries) not in ([-1], list(range(len(entries)))):
            raise ModelError(f"The columns of {name!r} must be numbered {name}[0], {name}[1] and so on, with no gaps.")
    return {name: entries.get(-1) or [entries[k] for k in sorted(entries)] for name, entries in found.items()}
