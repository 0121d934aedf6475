"""Input samples from a table, as spreadsheets and loggers save it."""

import bisect
import csv
import io
import re
import reprlib
from collections import defaultdict
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from dae import Samples
from topology import Array, ModelError

type Cells = NDArray[np.generic]

MOST_CELLS = 5_000_000
_HEAD = 200  # lines within which the numbers must begin
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_TIME = re.compile(r"t|time", re.IGNORECASE)
_UNIT = re.compile(r"(.*?)\s*[\[(]([^\d()\[\]][^()\[\]]*)[\])]")
_SECONDS = ("", "s", "sec", "seconds")
_SI = ("", "-", "N", "Nm", "m", "rad", "m/s", "rad/s", "m/s²", "rad/s²", "V", "A")


def read_samples(text: str, *, interpolate: bool, decimal: str | None) -> dict[str, Samples]:
    """See `holonom.load_samples`."""
    try:
        delimiter, start = _layout(text)
        if text.count(delimiter) + text.count("\n") > MOST_CELLS:
            raise ModelError(f"The table has more than the limit of {MOST_CELLS} cells. Thin it out, or split it.")
        rows = list(csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ModelError(f"This is not a CSV table: {error}.") from None
    names = _header([row for row in rows[:start] if _filled(row)], start + 1)
    lines = [line for line, row in enumerate(rows[start:], start + 1) if _filled(row)]
    width = len(names)
    if ragged := next((n for n in lines if len(rows[n - 1]) < width or _filled(rows[n - 1][width:])), None):
        hint = " With decimal commas, set the columns apart with semicolons." if delimiter == "," else ""
        raise ModelError(f"Line {ragged} does not have the header's {width} columns.{hint}")
    cells = np.strings.strip(np.array([rows[line - 1][:width] for line in lines], np.dtypes.StringDType()))
    kept = [k for k, name in enumerate(names) if name or (cells[:, k] != "").any()]
    if not names[kept[0]] and _TIME.fullmatch(names[kept[1]]):  # the row numbers that pandas and R write
        kept.pop(0)
    names, cells = [names[k] for k in kept], cells[:, kept]
    values = _numbers(cells, decimal or _decimal_mark(cells, delimiter, lines), names, lines)
    times = values[:, 0]
    if not _TIME.fullmatch(names[0]) and (late := next(filter(_TIME.fullmatch, names), None)):
        raise ModelError(f"The first column is {names[0]!r}, but it must be the time. Move {late!r} there.")
    if (stalled := np.flatnonzero(np.diff(times) <= 0) + 1).size:
        k = stalled[0]
        raise ModelError(
            f"Line {lines[k]}: the time {times[k]:g} follows {times[k - 1]:g}. Sort them, without repeats."
        )
    return {name: Samples(times, values[:, place], interpolate) for name, place in _inputs(names).items()}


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


def _header(above: list[list[str]], line: int) -> list[str]:
    """The columns' names, from the last row above the numbers. Units may follow them, or have a row of their own."""
    if not above:
        raise ModelError(f"No header comes before the numbers on line {line}. Add one, such as 'time,motor'.")
    row = [cell.strip() for cell in above[-1]]
    if any(_NUMBER.fullmatch(cell) for cell in row[1:]):
        raise ModelError(f"The row before line {line} is neither a header nor all numbers: {reprlib.repr(row)}.")
    if len(above) > 1 and len(above[-2]) == len(row) and row[0].strip("[]()") in (*_SECONDS[1:], "ms"):
        row = [f"{name} [{unit.strip('[]()') or '-'}]" for name, unit in zip(above[-2], row, strict=True)]
    names: list[str] = []
    for cell in row:
        name, unit = match.groups() if (match := _UNIT.fullmatch(cell[:500])) else (cell, "")
        if re.sub(r"[\s·*.]", "", unit) not in (_SI if any(names) else _SECONDS):
            raise ModelError(f"The column {name!r} is in {unit!r}. Convert it to SI units, with the time in seconds.")
        names.append(name.strip().removeprefix("#").strip())
    if len(names) < 2 or not any(names[1:]):
        raise ModelError(f"The header before line {line} names no input. Write one such as 'time,motor'.")
    return names


def _decimal_mark(cells: Cells, delimiter: str, lines: list[int]) -> str:
    """Point or comma. The one that is unusual with this delimiter could also be grouping thousands."""
    places = {mark: np.argwhere(np.strings.find(cells, mark) >= 0) for mark in ".,"}
    first = {mark: f"{cells[*at[0]]!r} on line {lines[at[0, 0]]}" for mark, at in places.items() if len(at)}
    if len(first) == 2:
        raise ModelError(f"The numbers mix points ({first['.']}) and commas ({first[',']}). Remove thousands marks.")
    mark = next(iter(first), ".")
    grouped = (re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in cells[*places[mark].T])
    if first and mark != ("," if delimiter == ";" else ".") and all(grouped):
        raise ModelError(
            f"The mark in {first[mark]} may be a decimal one or may group thousands. "
            f"Remove it, or add a digit, or load with decimal={mark!r}."
        )
    return mark


def _numbers(cells: Cells, mark: str, names: list[str], lines: list[int]) -> Array:
    def converted(text: Cells) -> Array | None:
        try:
            values = np.strings.replace(np.strings.replace(text, mark, "."), "−", "-").astype(float)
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
