"""The YAML file beside a URDF that lists its loops and motors."""

import difflib
from pathlib import Path
from typing import NamedTuple

import yaml

from topology import ModelError, suggestion

from .source import decoded, read_bytes

MOST_BYTES = 250_000
_KEYS = ("closed_loop", "type", "name_mot")
_KINDS = {"3d": "spherical", "6d": "fixed"}


class Loops(NamedTuple):
    """Pairs of frames with the kind of joint that joins each, the joints that have motors, and the unread keys."""

    pairs: list[tuple[str, str, str]]
    motors: list[str]
    unread: list[str]


def read_loops(path: Path) -> Loops | None:
    """Reads nodes and builds no objects: names stay text, no tag is run and no alias is expanded.

    A file with neither loops nor motors, such as some other program's settings, gives None.
    """
    try:
        root = yaml.compose(decoded(read_bytes(path, MOST_BYTES)), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ModelError(f"This is not YAML: {' '.join(str(error).split())}.") from None
    entries: dict[str, yaml.Node] = {}
    for key, value in root.value if isinstance(root, yaml.MappingNode) else []:
        name = _word(key)
        if name in entries:
            raise _fault(key, f"{name!r} is given twice. Merge the two.")
        if name not in _KEYS and difflib.get_close_matches(name[:99].casefold(), _KEYS, cutoff=0.8):
            raise _fault(key, f"There is no key {name!r}. {suggestion(name, _KEYS)}")
        entries[name] = value
    if not entries.keys() & {"closed_loop", "name_mot"}:
        return None
    pairs, types, motors = (_items(entries.pop(key, None)) for key in _KEYS)
    if len(types) != len(pairs):
        raise ModelError(f"'closed_loop' has {len(pairs)} pair(s) but 'type' has {len(types)}. Give 3d or 6d for each.")
    found = []
    for pair, kind in zip(pairs, types, strict=True):
        if len(ends := _items(pair)) != 2:
            raise _fault(pair, "Each entry of 'closed_loop' is a pair of names, as in [[left_tip, right_tip]].")
        if (joint := _KINDS.get(_word(kind).lower())) is None:
            raise _fault(kind, f"There is no type {_word(kind)!r}. Write 3d to join points, or 6d to join frames.")
        found.append((_word(ends[0]), _word(ends[1]), joint))
    return Loops(found, [_word(motor) for motor in motors], list(entries))


def _fault(node: yaml.Node, message: str) -> ModelError:
    return ModelError(f"Line {node.start_mark.line + 1}: {message}")


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    """A list, where a single entry may stand for a list of one."""
    if node is None or node.tag.endswith(":null"):
        return []
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _word(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _fault(node, "Write one name here, not a list or a table.")
    return str(node.value).strip()
