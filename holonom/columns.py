"""A trajectory as named columns with units, which tables and plots share."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TextIO

import numpy as np

from topology import GROUND, Array, Joint, look_up

if TYPE_CHECKING:
    from .results import Results

_ENERGIES = ("kinetic", "potential", "total", "work", "balance")
_EFFORT = {"m": "N", "rad": "N m"}
_BLOCK = 4096  # rows that are text in memory at once


class Column(NamedTuple):
    """One number for each time. `quantity` says what kind, and `unit` is empty where there is none or it is unknown."""

    name: str
    quantity: str
    unit: str
    values: Array


class Group(NamedTuple):
    """The columns that one result fills, as their units by name."""

    quantity: str
    units: dict[str, str]
    values: Callable[[], Array]


def columns(run: Results, names: Sequence[str] = ()) -> list[Column]:
    """The columns of the named results, or the usual ones. A name is a result, one of its columns, or just a part."""
    model, groups = run.engine.model, dict(_groups(run))
    choices = {name: (group, list(group.units)) for name, group in groups.items()}
    for group in groups.values():
        for column in group.units:
            choices.setdefault(column, (group, [column]))
    defaults = {"coordinate": model.joints, "position": model.points | model.bodies, "input": model.inputs}
    for result, parts in defaults.items():
        for part in parts:
            if (name := f"{part}.{result}") in choices:
                choices.setdefault(part, choices[name])
    found = []
    for name in names or _usual(run):
        group, wanted = look_up(choices, name, "result")
        with np.errstate(all="ignore"):  # the last energies of a run that blew up are not numbers
            values = dict(zip(group.units, group.values().reshape(len(run.t), len(group.units)).T, strict=True))
        found += [Column(column, group.quantity, group.units[column], values[column]) for column in wanted]
    return found


def table(run: Results, names: Sequence[str] = ()) -> dict[str, Array]:
    """The time, then `columns`."""
    return {"t": run.t} | {column.name: column.values for column in columns(run, [n for n in names if n != "t"])}


def write_csv(values: Mapping[str, Array], stream: TextIO) -> None:
    """A header, then a row for each time, with the digits that give each number back exactly."""
    writer = csv.writer(stream, lineterminator="\n")
    # A spreadsheet runs a cell that begins like a formula, and in some languages a semicolon begins a cell.
    writer.writerow([re.sub(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@])', r"\1'", name) for name in values])
    for first in range(0, len(values["t"]), _BLOCK):
        writer.writerows(np.column_stack([column[first : first + _BLOCK] for column in values.values()]).tolist())


def _usual(run: Results) -> list[str]:
    model = run.engine.model
    places = model.points or [body for body in model.bodies if body != GROUND]
    moving = [name for name, joint in model.joints.items() if joint.units]
    return [
        *(f"{name}.position" for name in places),
        *(f"{name}.{result}" for name in moving for result in ("coordinate", "rate")),
        *(f"{name}.input" for name in model.inputs),
        "energy",
        "drift",
    ]


def _groups(run: Results) -> Iterator[tuple[str, Group]]:
    """Each result under the name PART.METHOD. Nothing is computed until a group's `values` is called."""
    model = run.engine.model

    def group(part: str, method: str, units: Mapping[str, str], quantity: str = "") -> tuple[str, Group]:
        named = {f"{part}.{suffix}": unit for suffix, unit in units.items()}
        return f"{part}.{method}", Group(
            quantity or method.replace("_", " "), named, partial(getattr(run, method), part)
        )

    for name in model.bodies | model.points:
        yield group(name, "position", _vector("", "m"))
        yield group(name, "velocity", _vector("v", "m/s"))
        yield group(name, "point_acceleration", _vector("a", "m/s²"), "acceleration")
    for name in model.bodies:
        yield group(name, "orientation", {f"orientation.{a}{b}": "" for a in "xyz" for b in "xyz"})
        yield group(name, "angular_velocity", _vector("w", "rad/s"))
        yield group(name, "angular_acceleration", _vector("angular_acceleration.", "rad/s²"))
    for name, joint in model.joints.items():
        if joint.units:
            labels, units = _rates(joint)
            yield group(name, "coordinate", _entries("coordinate", joint.units, joint.labels))
            yield group(name, "rate", _entries("rate", [f"{unit or 1}/s" for unit in units], labels))
            yield group(name, "acceleration", _entries("acceleration", [f"{unit or 1}/s²" for unit in units], labels))
    for name in model.constraints | model.joints:
        units_of = _vector(f"{name}.reaction.f", "N") | _vector(f"{name}.reaction.t", "N m")
        yield f"{name}.reaction", Group("reaction", units_of, partial(run.table, "reaction", name, loads=True))
    for name, part in (model.constraints | model.forces).items():
        yield group(name, "force", _vector("force.", "N"))
        if (acted := next((other for _, section, other in part.references() if section == "joints"), None)) is not None:
            labels, units = _rates(model.joints[acted])
            efforts = [_EFFORT.get(unit, "") for unit in units]
            yield group(name, "effort", _entries("effort", efforts, labels))
        if name in model.inputs:  # what an input stands for is its force's own affair, so it has no unit here
            yield group(name, "input", _entries("input", [""] * model.inputs[name].numel()))
    for name, constraint in model.constraints.items():
        count = len(run.engine.quantities.rows_of(name))
        yield group(name, "multiplier", _entries("multiplier", [_EFFORT.get(constraint.unit, "")] * count))
    for name, unit in (("center_of_mass", "m"), ("linear_momentum", "kg m/s"), ("angular_momentum", "kg m²/s")):
        yield name, Group(name.replace("_", " "), _vector(f"{name}.", unit), partial(getattr, run, name))
    energies = {f"energy.{name}": "J" for name in _ENERGIES}
    drifts = {"drift.position": "m or rad", "drift.velocity": "m/s or rad/s"}
    yield "energy", Group("energy", energies, lambda: np.column_stack(attrgetter(*energies)(run)))
    yield "drift", Group("drift", drifts, lambda: np.column_stack(attrgetter(*drifts)(run)))


def _vector(prefix: str, unit: str) -> dict[str, str]:
    return {prefix + axis: unit for axis in "xyz"}


def _entries(result: str, units: Sequence[str], labels: Sequence[str] | None = None) -> dict[str, str]:
    if len(units) == 1:
        return {result: units[0]}
    return {f"{result}.{label}": unit for label, unit in zip(labels or range(len(units)), units, strict=True)}


def _rates(joint: Joint) -> tuple[Sequence[str] | None, Sequence[str]]:
    """The labels of a joint's rates, and the units that they are rates of."""
    if joint.world_rates:
        return joint.world_rates, ["m" if label.startswith("v") else "rad" for label in joint.world_rates]
    return joint.labels, joint.units
