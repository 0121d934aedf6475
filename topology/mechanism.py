"""The description of a mechanism, and its forms as a graph, a dict and a file."""

import copy
import os
import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import tomli_w

from . import fields, graphs, including
from .errors import ModelError, look_up, require_table, suggestion
from .joints import Joint
from .parts import GROUND, SECTIONS, Part, Point, Shape, Solid, blame, part_from_table, part_to_table, title
from .saving import replacing

if TYPE_CHECKING:
    import networkx as nx

FORMAT = 1
ROBOT_ENDINGS = (".urdf", ".xacro", ".sdf", ".world", ".mjcf", ".xml")
MOST_BODIES = 20_000
MOST_PARTS = 200_000  # in any one section

_GRAVITY = fields.Numbers("three numbers [x, y, z]", ((3,),))
_NUMBER = fields.Numbers("a number", ((),))
_SHORT_LIST = re.compile(r"\[\n((?: +[^\[\]\n]+,\n){1,7}) *\]")


def _on_one_line(found: re.Match[str]) -> str:
    """tomli_w gives each entry of a list its own line, which makes vectors hard to read."""
    return "[" + ", ".join(line.strip(" ")[:-1] for line in found[1].split("\n")[:-1]) + "]"


def _belonging(entry: object, section: str) -> Part:
    """The part that an entry of a section is, or describes."""
    part = entry if isinstance(entry, Part) else part_from_table(section, entry)
    if part.section != section:
        raise ModelError(f"it is a {part.kind}. Move it to the {part.section}.")
    return part


def clean_parameters(parameters: object) -> dict[str, float]:
    """A checked copy of a table of parameter values."""
    if not isinstance(parameters, Mapping):
        raise ModelError(f"The parameters must be a table of names and numbers, not {reprlib.repr(parameters)}.")
    cleaned = {}
    for name, value in parameters.items():
        with blame(f"Parameter {name!r}"):
            cleaned[name] = _NUMBER.clean(value)
            if not isinstance(name, str) or isinstance(cleaned[name], str):
                raise ModelError(f"must have a text for a name and a number for a value, not {reprlib.repr(value)}.")
    return cleaned


class Mechanism:
    """Bodies and joints, with the points, constraints and forces on them. The body "ground" always exists.

    Every vector is in world axes, with the parts as drawn. The name of one of the `parameters` may stand for any
    physical number. Parts may be added in any order.
    """

    def __init__(
        self, name: str = "mechanism", gravity: Any = None, parameters: Mapping[str, float] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise ModelError(f"The mechanism's 'name' must be a text, not {reprlib.repr(name)}.")
        self.name = name
        self.gravity = gravity
        self.parameters = clean_parameters({} if parameters is None else parameters)
        self.bodies: dict[str, Solid] = {}
        self.joints: dict[str, Joint] = {}
        self.points: dict[str, Point] = {}
        self.constraints: dict[str, Part] = {}
        self.forces: dict[str, Part] = {}
        self.shapes: dict[str, Shape] = {}

    @property
    def gravity(self) -> Any:
        """The acceleration of free fall [m/s²]."""
        return self._gravity

    @gravity.setter
    def gravity(self, value: Any) -> None:
        with blame("The mechanism's 'gravity'"):
            self._gravity = _GRAVITY.clean((0, 0, 0) if value is None else value)

    @property
    def sections(self) -> dict[str, dict[str, Any]]:
        """The parts by section and name."""
        return {section: getattr(self, section) for section in SECTIONS}

    def add(self, name: str, part: Part) -> str:
        """Adds a part under a name that is new in its section, and returns the name."""
        if not isinstance(part, Part) or not isinstance(name, str) or not name:
            raise ModelError(f"Add a name and then a part, as in add('rod', Body(...)), not {name!r} and {part!r}.")
        parts = getattr(self, part.section)
        with blame(title(part.section, name)):
            if name in parts:
                raise ModelError("the name is taken. Choose another.")
            if isinstance(part, Solid) and name == GROUND:
                raise ModelError("the ground always exists and has no mass. Leave it out, or choose another name.")
            if len(parts) >= (most := MOST_BODIES if isinstance(part, Solid) else MOST_PARTS):
                raise ModelError(f"a mechanism holds at most {most} {part.section}. Split it, or merge some.")
            part = part.cleaned()
            if part.parameters() <= self.parameters.keys():  # else they may yet be added
                part.evaluated(self.parameters)
        parts[name] = part
        return name

    def include(
        self,
        other: Mechanism,
        prefix: str = "",
        at: Any = (0, 0, 0),
        orientation: Any = None,
        *,
        axis: Any = None,
        angle: float | str | None = None,
        attach: Mapping[str, str] | None = None,
        parameters: Mapping[str, float | str] | None = None,
    ) -> None:
        """Adds the parts of `other`, with `prefix` before their names. If that fails, nothing is added.

        Its drawing is turned about its origin, by `orientation` or by `angle` [rad] about `axis`, and that origin is
        put `at` [m]. A name that it uses but does not define is one of this mechanism's. `attach` puts bodies of this
        mechanism in place of its own, or of its ground. Its parameters are shared by name, unless `parameters` maps
        them to other names or to numbers. Its gravity is ignored.
        """
        if not isinstance(other, Mechanism) or not isinstance(prefix, str):
            raise ModelError(
                f"Include a Mechanism under a prefix, as in include(leg, 'left_'), not {reprlib.repr(other)} "
                f"and {reprlib.repr(prefix)}."
            )
        with blame(f"Cannot include {other.name!r} as {prefix!r}:"):
            known = other.parameters | self.parameters
            row = including.placement(known, at=at, orientation=orientation, axis=axis, angle=angle)
            tables = require_table(attach, "bodies to `attach`"), require_table(parameters, "parameters")
            inclusion, grown = including.Inclusion(self, other, prefix, row, *tables), self.copy()
            grown.parameters = inclusion.parameters
            for name, part in inclusion.parts():
                grown.add(name, part)
        vars(self).update(vars(grown))

    def check(self) -> None:
        """Raises ModelError if a part is faulty, or names a part or parameter that does not exist.

        Parts that were put straight into a section, and not added, are cleaned here.
        """
        known = self.sections | {"bodies": {GROUND: None} | self.bodies}
        with blame("The mechanism's 'gravity'"):
            fields.evaluate(self.gravity, self.parameters)
        for section, parts in self.sections.items():
            for name, given in parts.items():
                with blame(title(section, name)):
                    part = parts[name] = _belonging(given, section).cleaned()
                    for key, other_section, other in part.references():
                        with blame(f"{key!r} is wrong."):
                            look_up(known[other_section], other, SECTIONS[other_section])
                    part.evaluated(self.parameters)

    def copy(self) -> Self:
        """A copy that can be changed on its own."""
        twin = copy.copy(self)
        vars(twin).update({key: dict(value) for key, value in vars(self).items() if isinstance(value, dict)})
        return twin

    @property
    def graph(self) -> nx.MultiGraph[str]:
        """A frozen networkx graph. Nodes carry a `body`; edges are keyed by name and carry a `joint`."""
        return graphs.to_graph(self)

    @classmethod
    def from_graph(cls, graph: nx.Graph[Any]) -> Self:
        """Reads any networkx graph whose nodes and edges carry a `body` or `joint`, or the keys of their tables."""
        return cls.from_dict(graphs.to_table(graph))

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> Self:
        """Reads a dict laid out like the mechanism file. Parts may stand in place of their tables."""
        if not isinstance(table, Mapping):
            raise ModelError(f"A mechanism is a table of keys and values, not {reprlib.repr(table)}.")
        version = table.get("format", FORMAT)
        if not isinstance(version, int | float) or version != FORMAT:
            newer = isinstance(version, int | float) and version > FORMAT
            remedy = "Upgrade Holonom to read it." if newer else f"Write format = {FORMAT}."
            raise ModelError(f"The 'format' is {reprlib.repr(version)}, and this release reads {FORMAT}. {remedy}")
        settings = ("name", "gravity", "parameters")
        for key in table:
            if key not in (known := ("format", *settings, *SECTIONS)):
                raise ModelError(f"A mechanism has no key {key!r}. {suggestion(key, known)}")
        mechanism = cls(**{key: table[key] for key in settings if key in table})
        for section in SECTIONS:
            if not isinstance(entries := table.get(section, {}), Mapping):
                raise ModelError(f"The {section} must be tables with names, such as [{section}.first].")
            for name, entry in entries.items():
                with blame(title(section, name)):
                    part = _belonging(entry, section)
                mechanism.add(name, part)
        mechanism.check()
        return mechanism

    def to_dict(self) -> dict[str, Any]:
        """The inverse of `from_dict`."""
        table: dict[str, Any] = {"format": FORMAT, "name": self.name, "gravity": list(self.gravity)}
        if self.parameters:
            table["parameters"] = clean_parameters(self.parameters)
        for section, parts in self.sections.items():
            if parts:
                table[section] = {name: part_to_table(part.cleaned()) for name, part in parts.items()}
        return table

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the mechanism file (TOML). An existing file is replaced whole or not at all."""
        if Path(path).suffix.lower() in ROBOT_ENDINGS:
            raise ModelError(f"{os.fspath(path)!r} would hold TOML, as no robot format is written. End it in .toml.")
        for section, parts in self.sections.items():
            for name, part in parts.items():
                if held := [key for key, _, value in part.values() if callable(value)]:
                    raise ModelError(
                        f"{title(section, name)} {held[0]!r} is a Python function, which a file cannot hold. "
                        "Save the mechanism without this part, and add it after loading."
                    )
        with replacing(path) as scratch:
            scratch.write_text(_SHORT_LIST.sub(_on_one_line, tomli_w.dumps(self.to_dict())), encoding="utf-8")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mechanism) and vars(self) == vars(other)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        counts = [
            f"{len(parts)} {section if len(parts) > 1 else SECTIONS[section]}"
            for section, parts in self.sections.items()
            if parts
        ]
        return f"<Mechanism {self.name!r}: {', '.join(counts) or 'empty'}>"
