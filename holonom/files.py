"""Reading mechanisms, robots and input samples from files."""

import os
import re
import tomllib
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from dae import Samples
from topology import ROBOT_ENDINGS, Mechanism, ModelError, blame, listing, require_names

from .readers.draft import SINGLE
from .readers.mjcf import read_mjcf
from .readers.samples import read_samples
from .readers.sdf import read_sdf
from .readers.source import decoded, parse_xml, read_bytes
from .readers.stops import add_stops
from .readers.urdf import read_urdf

_ROBOTS = {"robot": read_urdf, "sdf": read_sdf, "mujoco": read_mjcf}  # by the root element
_LONG_KEY = re.compile(r"""(?:\.\s*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')\s*+){30}""")


def load(
    path: str | os.PathLike[str],
    *,
    floating: bool | None = None,
    limits: bool = True,
    motors: bool | Iterable[str] = False,
) -> Mechanism:
    """Reads a mechanism file (TOML), or a robot as URDF, SDF or MJCF.

    The options are for robots. `floating` frees the base or fixes it, in place of the format's own rule.
    `limits=False` leaves out the stops at the joints' limits. `motors` names joints that get a motor besides those
    in the file; True means every hinge and slide. One warning names all that affects the motion and is left out.
    """
    path = Path(path)
    with blame(f"{path}:"):
        if path.suffix.lower() in (".yaml", ".yml"):
            raise ModelError("A YAML file only lists a robot's loops. Load the URDF of the same name beside it.")
        data = read_bytes(path)
        if not data.strip():
            raise ModelError("The file is empty. Export or save it again.")
        if path.suffix.lower() not in ROBOT_ENDINGS and not data.lstrip().startswith(b"<"):
            if floating is not None or not limits or motors:
                raise ModelError("`floating`, `limits` and `motors` are for robot files. Edit this file's own tables.")
            return _read_toml(decoded(data))
        root = parse_xml(data)
        if root.tag not in _ROBOTS:
            raise root.fault("begins no known format: URDF has <robot>, SDF has <sdf>, and MJCF has <mujoco>.")
        draft = _ROBOTS[root.tag](root, path, floating=floating)
        if isinstance(motors, bool):
            motors = [name for name, joint in draft.joints.items() if motors and joint["type"] in SINGLE]
        for joint in require_names(motors, "motors"):
            draft.motor(joint)
        draft.merge_negative_moments()
        if not limits:
            draft.ranges.clear()
        add_stops(draft)
        mechanism = draft.mechanism()
    if remarks := draft.warning():
        warnings.warn(f"{path}: {remarks}", stacklevel=2)
    return mechanism


def load_samples(
    path: str | os.PathLike[str], *, interpolate: bool = False, decimal: Literal[".", ","] | None = None
) -> dict[str, Samples]:
    """Reads inputs by name from a CSV file whose header names them. The time [s] is in `t`, `time` or the first column.

    Each value holds until the next or, with `interpolate`, ramps to it. `decimal` settles numbers such as 1,250.
    """
    if decimal not in (".", ",", None):
        raise ModelError(f"`decimal` must be '.', ',' or None, not {decimal!r}.")
    with blame(f"{Path(path)}:"):
        samples, unread = read_samples(decoded(read_bytes(Path(path))), interpolate=interpolate, decimal=decimal)
    if unread:
        warnings.warn(f"{Path(path)}: Not read: columns that hold no numbers ({listing(unread)}).", stacklevel=2)
    return samples


def _read_toml(text: str) -> Mechanism:
    if found := _LONG_KEY.search(text):  # the parser's time and memory grow with the square of a key's parts
        line = text.count("\n", 0, found.start()) + 1
        raise ModelError(f"Line {line} has a key of over 30 parts, where a mechanism needs three. Shorten it.")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"This is not a TOML file: {error}.") from None
    return Mechanism.from_dict(table)
