"""Bytes, text and XML from a file, within limits."""

import re
import reprlib
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from topology import Array, ModelError

MOST_BYTES = 32_000_000
MOST_ELEMENTS = 500_000
DEEPEST = 500
_XACRO = "This is unexpanded xacro. Run `xacro FILE > robot.urdf`, and load the result."


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
    """The file's content, of which no more than the limit is ever read."""
    with path.open("rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise ModelError(f"The file is larger than the limit of {most / 1e6:g} MB. Split it, or trim it.")
    return data


def decoded(data: bytes) -> str:
    """UTF-8, with or without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ModelError(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


class Tag(Element):
    """An XML element that knows its line, and whose accessors raise ModelError there."""

    line = 0

    def fault(self, message: str) -> ModelError:
        """An error about this element."""
        name = f" {self.get('name')!r}" if self.get("name") else ""
        return ModelError(f"Line {self.line}: <{self.tag}>{name} {message}")

    def all(self, path: str) -> list[Tag]:
        """The elements at `path`."""
        return self.findall(path)  # type: ignore[return-value]

    def one(self, *paths: str) -> Tag:
        """The first element at any of the `paths` or, since most have defaults, an empty one."""
        found = next((tag for path in paths for tag in self.all(path)), None)
        if found is None:
            found = Tag(paths[0])
            found.line = self.line
        return found

    def has(self, path: str) -> bool:
        """Whether there is an element at `path`."""
        return self.find(path) is not None

    def word(self, key: str | None = None, default: str | None = None) -> str:
        """An attribute or, without a `key`, the element's text. It is required unless there is a `default`."""
        value = ((self.text if key is None else self.get(key)) or "").strip() or default
        if value is None:
            raise self.fault(f"is missing or empty, and needs {f'the attribute {key!r}' if key else 'a value'}.")
        if re.search(r"\$[{(]", value):
            raise self.fault(f"holds {reprlib.repr(value)}. {_XACRO}")
        return value

    def numbers(self, key: str | None, count: int, default: str | None = None) -> Array:
        """A `word` that holds `count` numbers. A single one may be infinite, as a limit is."""
        text = self.word(key, default)
        try:
            values = np.array(text.split(maxsplit=count), float)
        except ValueError:
            values = np.zeros(0)
        if len(values) != count or not (abs(values) < 1e30 if count > 1 else ~np.isnan(values)).all():
            wanted = "a number" if count == 1 else f"{count} finite numbers, set apart by spaces"
            hint = ", with points for decimals and no commas" if "," in text else ""
            raise self.fault(f"has {reprlib.repr(text)}{f' for {key!r}' if key else ''}. Write {wanted}{hint}.")
        return values

    def number(self, key: str | None = None, default: float | None = None) -> float:
        """A `word` that holds one number. Sizes past any physical one, infinity too, are cut to 1e30."""
        return float(np.clip(self.numbers(key, 1, None if default is None else str(default))[0], -1e30, 1e30))

    def flag(self, key: str | None = None, *, default: bool = False) -> bool:
        """A `word` that says true or false."""
        text = self.word(key, str(default)).lower()
        if text not in ("true", "false", "1", "0"):
            raise self.fault(f"has {reprlib.repr(text)}. Write true or false.")
        return text in ("true", "1")


def parse_xml(data: bytes) -> Tag:
    """The root element. Prefixes stay part of the names, since robot files often leave them undeclared."""
    if data.count(b"<") - data.count(b"</") > MOST_ELEMENTS:
        raise ModelError(f"The file has more than the limit of {MOST_ELEMENTS} elements. Split the model.")
    content = data.lstrip()
    skipped = data.count(b"\n", 0, len(data) - len(content))
    parser, builder = expat.ParserCreate(), TreeBuilder(element_factory=Tag)
    depth = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        tag: Tag = builder.start(name, attributes)  # type: ignore[assignment]
        tag.line = parser.CurrentLineNumber + skipped
        if name.startswith("xacro:"):
            raise tag.fault(f"is a macro. {_XACRO}")
        if depth > DEEPEST:
            raise tag.fault(f"is nested past the limit of {DEEPEST} deep. Split the model.")

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(name)

    def doctype(name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations or system:
            raise ModelError("The DOCTYPE declares entities, which can expand without bound. Write them out in full.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
    parser.buffer_text = True
    try:
        parser.Parse(content, True)
    except ModelError:
        raise
    except expat.ExpatError as error:
        place = f"Line {error.lineno + skipped}, column {error.offset + 1}"
        raise ModelError(f"{place} is not well-formed XML: {expat.ErrorString(error.code)}.") from None
    except (LookupError, ValueError) as error:
        raise ModelError(f"The declared encoding cannot be read ({error}). Save the file as UTF-8.") from None
    return builder.close()  # type: ignore[return-value]


def by_name(tags: list[Tag]) -> dict[str, Tag]:
    """Elements by their names, which must differ."""
    found: dict[str, Tag] = {}
    for tag in tags:
        if (first := found.setdefault(tag.word("name"), tag)) is not tag:
            raise tag.fault(f"has the same name as the <{first.tag}> on line {first.line}. Rename one.")
    return found
