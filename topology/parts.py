"""What every part of a mechanism shares, and the passive parts: bodies, points and shapes."""

import copy
import dataclasses
import re
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self, override

import casadi as ca
import numpy as np

from . import fields
from .errors import ModelError, suggestion
from .fields import BodyName, Edges, Inertia, Names, NotNegative, Numbers, Placement, Position, Rotation
from .spatial import Pose, placed

GROUND = "ground"
SECTIONS = {
    "bodies": "body",
    "joints": "joint",
    "points": "point",
    "constraints": "constraint",
    "forces": "force",
    "shapes": "shape",
}
KINDS: dict[str, dict[str, type[Part]]] = {section: {} for section in SECTIONS}


@contextmanager
def blame(subject: str) -> Iterator[None]:
    """Puts `subject` in front of any ModelError raised inside."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{subject} {error}") from None


def title(section: str, name: str) -> str:
    """How a message about a part begins."""
    return f"{SECTIONS[section].capitalize()} {name!r}:"


@dataclass(frozen=True)
class Part:
    """A table of the mechanism file. Its `type` is the class's name in snake case, and its keys are the fields.

    In the methods that build equations, every number field holds a CasADi expression. `Mechanism.include` sets
    `placement` where parameters keep it from moving the geometry at once: `bound` and `evaluated` then do so.
    """

    section: ClassVar[str]
    kind: ClassVar[str]
    offered: ClassVar[bool] = True  # false if only the library makes one, so that no message suggests it
    portable: ClassVar[bool] = False  # true if its Python functions take and give no vectors, but through a `motion`
    placement: Placement = dataclasses.field(default=None, kw_only=True, repr=False)

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        cls.kind = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
        if not abstract:
            KINDS[cls.section][cls.kind] = cls

    def check(self) -> None:
        """Raises ModelError if the fields do not go together. Here the number fields hold NumPy arrays."""

    def check_across(self, first: str, second: str) -> None:
        """For `check`: raises ModelError if two directions, named by their keys, do not span a plane."""
        a, b = getattr(self, first), getattr(self, second)
        if np.linalg.norm(np.cross(a, b)) < 1e-6 * np.linalg.norm(a) * np.linalg.norm(b):
            raise ModelError(f"{first!r} and {second!r} are parallel. Give two different directions.")

    def values(self) -> Iterator[tuple[str, Numbers | Names | fields.Plain, Any]]:
        """Key, kind and value of each field that is set."""
        for key, holds in fields.schema(self).items():
            if (value := getattr(self, key)) is not None:
                yield key, holds, value

    def references(self) -> Iterator[tuple[str, str, str]]:
        """Key, section and name of each part that this one names."""
        for key, holds, value in self.values():
            if isinstance(holds, Names):
                yield from ((key, holds.section, name) for name in fields.leaves(value))

    def named(self, section: str) -> list[str]:
        """The parts of one section that this one names."""
        return [name for _, other, name in self.references() if other == section]

    def parameters(self) -> set[str]:
        """The names of the parameters that this part uses."""
        numbers = (value for _, holds, value in self.values() if isinstance(holds, Numbers))
        return {leaf for value in numbers for leaf in fields.leaves(value) if isinstance(leaf, str)}

    def cleaned(self) -> Self:
        """An immutable copy whose fields have the right types and shapes."""
        changes = {}
        for field in dataclasses.fields(self):
            if callable(getattr(Part, field.name, None)):
                raise ModelError(f"its kind has a field {field.name!r}, which hides a method of every part. Rename it.")
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                with blame(repr(field.name)):
                    changes[field.name] = fields.schema(self)[field.name].clean(value)
        return self.changed(changes)

    def evaluated(self, parameters: Mapping[str, float]) -> Self:
        """A checked copy with arrays in its number fields."""
        changes = {}
        for key, holds, value in self.values():
            if isinstance(holds, Numbers):
                with blame(repr(key)):
                    changes[key] = fields.evaluate(value, parameters)
                    if holds.rule and (fault := holds.rule(changes[key])):
                        raise ModelError(f"{fault}. It is {reprlib.repr(changes[key].tolist())}.")
        part = self.changed(changes)
        part.check()
        if self.placement is None:
            return part
        moved = self.bound({name: ca.SX(parameters[name]) for name in self.parameters()})
        numbers = ((key, holds, value) for key, holds, value in moved.values() if isinstance(holds, Numbers))
        return moved.changed({key: np.array(fields.unbind(value, holds)) for key, holds, value in numbers})

    def bound(self, symbols: Mapping[str, ca.SX]) -> Self:
        """A copy with CasADi expressions in its number fields."""
        numbers = ((key, value) for key, holds, value in self.values() if isinstance(holds, Numbers))
        part = self.changed({key: fields.bind(value, symbols) for key, value in numbers})
        for row in [] if part.placement is None else ca.vertsplit(ca.SX(part.placement)):
            part = part.changed({"placement": None}).moved(placed(row))
        return part

    def moved(self, X: Pose) -> Self:
        """A bound part, drawn again after the rigid motion X."""
        kinds = ((key, holds) for key, holds in fields.schema(self).items() if isinstance(holds, Numbers))
        return self.changed({key: fields.moved(getattr(self, key), holds.geometry, X) for key, holds in kinds})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values in some fields."""
        part = copy.copy(self)  # not `replace`, which would run a user's __post_init__ on symbols
        vars(part).update(changes)
        return part


def part_from_table(section: str, table: object) -> Part:
    """The part that a table of the mechanism file describes."""
    if not isinstance(table, Mapping):
        raise ModelError(f"must be a table of keys and values, not {type(table).__name__}.")
    entries, kinds = dict(table), KINDS[section]
    name = entries.pop("type", SECTIONS[section])
    spelt = re.sub(r"[\s_-]", "", str(name)).casefold()
    kind = next((kind for key, kind in kinds.items() if key.replace("_", "") == spelt), None)
    if kind is None:
        fault = f"has the unknown type {name!r}" if "type" in table else "needs a 'type'"
        raise ModelError(f"{fault}. {suggestion(table.get('type', ''), (key for key in kinds if kinds[key].offered))}")
    known = {field.name: field for field in dataclasses.fields(kind)}
    offered = [key for key, field in known.items() if field.repr]
    for key in entries:
        if key not in known:
            raise ModelError(f"a {kind.kind} has no key {key!r}. {suggestion(key, [*offered, 'type'])}")
    for key, field in known.items():
        if key not in entries and field.default is field.default_factory is dataclasses.MISSING:
            raise ModelError(f"a {kind.kind} needs the key {key!r}. Add it.")
    return kind(**entries)


def part_to_table(part: Part) -> dict[str, Any]:
    """The inverse of `part_from_table`, leaving out what is at its default."""

    def as_lists(value: Any) -> Any:
        return [as_lists(entry) for entry in value] if isinstance(value, tuple) else value

    defaults = {field.name: field.default for field in dataclasses.fields(part)}
    table = {} if part.kind == SECTIONS[part.section] else {"type": part.kind}
    return table | {key: as_lists(value) for key, _, value in part.values() if value != defaults[key]}


class Distribution(NamedTuple):
    """Mass [kg], its centre [m] and the inertia about that centre [kg m²], in world axes as drawn."""

    mass: ca.SX
    center: ca.SX
    inertia: ca.SX


@dataclass(frozen=True)
class Solid(Part, abstract=True):
    """A rigid body of any kind."""

    section = "bodies"

    def distribution(self) -> Distribution:
        """How the mass is spread."""
        raise NotImplementedError

    def shapes(self, name: str) -> list[Shape]:
        """How to draw the body called `name`, if its kind knows. Here the number fields hold NumPy arrays."""
        return []


@dataclass(frozen=True)
class Body(Solid):
    """A rigid body: `mass` [kg], its `center` [m], and `inertia` about that centre [kg m²] (none: a point mass)."""

    mass: NotNegative
    center: Position = (0.0, 0.0, 0.0)
    inertia: Inertia = None

    @override
    def distribution(self) -> Distribution:
        inertia = ca.SX.zeros(3, 1) if self.inertia is None else self.inertia
        matrix = ca.densify(ca.diag(inertia)) if inertia.is_column() else (inertia + inertia.T) / 2
        return Distribution(self.mass, self.center, matrix)


@dataclass(frozen=True)
class Point(Part):
    """A named point that moves with `body`, drawn `at` [m]."""

    section = "points"
    body: BodyName
    at: Position


@dataclass(frozen=True)
class Shape(Part):
    """Geometry on `body` that is only drawn: a `form` that fills a box of edges `size` [m], centred `at`.

    `orientation` turns the box. A cylinder runs along the box's z axis.
    """

    section = "shapes"
    body: BodyName
    form: Literal["box", "cylinder", "sphere"]
    _: KW_ONLY
    size: Edges
    at: Position
    orientation: Rotation = None
