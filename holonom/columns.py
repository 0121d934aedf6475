"""A trajectory as named columns with units, which tables and plots share."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter, methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import numpy as np

from topology import GROUND, Array, Joint, Motion, column, look_up

if TYPE_CHECKING:
    from .results import Results

_ENERGIES = ("kinetic", "potential", "total", "work", "balance")
_EFFORT = {"m": "N", "rad": "N m"}
_OF_MOTION = ("position", "velocity", "angular_velocity", "coordinate", "rate")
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
    expression: Callable[[Motion], Any] | None = None  # the same, for results that need only the motion


def columns(run: Results, names: Sequence[str] = ()) -> list[Column]:
    """The columns of the named results, or the usual ones. A name is a result, one of its columns, or just a part."""
    model, groups = run.engine.model, dict(_groups(run))
    choices = {name: (name, list(group.units)) for name, group in groups.items()}
    for name, group in groups.items():
        for label in group.units:
            choices.setdefault(label, (name, [label]))
    defaults = {"coordinate": [*model.joints], "position": [*model.points, *model.bodies], "input": [*model.inputs]}
    for result, parts in defaults.items():
        for part in parts:
            if (name := f"{part}.{result}") in choices:
                choices.setdefault(part, choices[name])
    chosen = [look_up(choices, name, "result") for name in names or _usual(run)]
    with np.errstate(all="ignore"):  # the last energies of a run that blew up are not numbers
        values = _evaluated(run, {name: groups[name] for name, _ in chosen})
    return [
        Column(label, groups[name].quantity, groups[name].units[label], values[name, label])
        for name, labels in chosen
        for label in labels
    ]


def _evaluated(run: Results, groups: Mapping[str, Group]) -> dict[tuple[str, str], Array]:
    """By group and column. One pass gives all that needs only the motion: a pass for each would cost bodies²."""
    together = {name: group.expression for name, group in groups.items() if group.expression}
    batches = [([name], group.values()) for name, group in groups.items() if name not in together]
    if together:
        batches.append((list(together), run.evaluate(lambda motion: column(*(f(motion) for f in together.values())))))
    found: dict[tuple[str, str], Array] = {}
    for names, rows in batches:
        keys = [(name, label) for name in names for label in groups[name].units]
        found |= zip(keys, rows.reshape(len(run.t), len(keys)).T, strict=True)
    return found


def table(run: Results, names: Sequence[str] = ()) -> dict[str, Array]:
    """The time, then `columns`."""
    return {"t": run.t} | {one.name: one.values for one in columns(run, [n for n in names if n != "t"])}


def write_csv(values: Mapping[str, Array], stream: TextIO) -> None:
    """A header, then a row for each time, with the digits that give each number back exactly."""
    writer = csv.writer(stream, lineterminator="\n")
    # A spreadsheet runs a cell that begins like a formula, and in some languages a semicolon begins a cell.
    writer.writerow([re.sub(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@])', r"\1'", name) for name in values])
    for first in range(0, len(values["t"]), _BLOCK):
        texts = (_texts(numbers[first : first + _BLOCK]) for numbers in values.values())
        stream.write("\n".join(map(",".join, zip(*texts, strict=True))) + "\n")


def _texts(numbers: Array) -> list[str]:
    """Finding the digits takes nearly all the time of writing, and a flat mechanism has many constant columns."""
    listed = numbers.tolist()
    return [repr(listed[0])] * len(listed) if (numbers == listed[0]).all() else list(map(repr, listed))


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
        expression = methodcaller(method, part) if method in _OF_MOTION else None
        values = partial(getattr(run, method), part)
        return f"{part}.{method}", Group(quantity or method.replace("_", " "), named, values, expression)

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
        yield f"{name}.reaction", Group("reaction", units_of, partial(run._table, "reaction", name, loads=True))
    for name, part in (model.constraints | model.forces).items():
        yield group(name, "force", _vector("force.", "N"))
        for acted in part.named("joints")[:1]:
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
