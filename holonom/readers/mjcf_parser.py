"""MuJoCo's own compiler, as the parser of MJCF."""

import math
import posixpath
import reprlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from topology import ModelError, blame

from .draft import Draft
from .source import Tag, decoded, parse_xml, read_bytes

MOST_ELEMENTS = 50_000  # once includes and replicas are written out
MOST_FILES = 200


def compiled(root: Tag, path: Path, draft: Draft) -> Any:
    """The `MjModel`, without the pictures and missing meshes that would stop it from compiling."""
    try:
        import mujoco  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ImportError:
        raise ModelError("MJCF is parsed by MuJoCo, which is not installed. Run `pip install mujoco-core`.") from None
    files: list[tuple[str, bytes]] = []
    if _expanded(root, path.parent, files, 0) > MOST_ELEMENTS:
        raise ModelError(f"Written out, the model has more than the limit of {MOST_ELEMENTS} elements. Split it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            spec = mujoco.MjSpec.from_string(decoded(read_bytes(path)), dict(files))
            spec.modelfiledir, spec.memory = f"{path.parent}/", 64 << 20
            _strip(spec, path.parent, draft)
            return spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise ModelError(f"MuJoCo refuses it: {' '.join(str(error).split())}. {draft.warning()}".strip()) from None


def _expanded(tag: Tag, folder: Path, files: list[tuple[str, bytes]], depth: int, within: str = "") -> float:
    """How many elements this one stands for, so that a few bytes cannot ask for all the memory.

    The files that it includes join `files`. Each is sought in the main `folder`, then `within` its includer's.
    """
    if depth > 600 or len(files) > MOST_FILES:
        raise tag.fault("is nested too deep, or includes itself.")
    _require_finite(tag)
    count = 1.0
    for child in tag.all("*"):
        count += _expanded(child, folder, files, depth + 1, within)
    if tag.tag in ("include", "model"):
        given = tag.word("file")
        if not (name := next((one for one in (given, posixpath.join(within, given)) if (folder / one).is_file()), "")):
            raise tag.fault(f"names the file {given!r}, which does not exist. Check the path.")
        with blame(f"In {name}:"):
            files.append((name, data := read_bytes(folder / name)))
            count += _expanded(parse_xml(data), folder, files, depth + 10, posixpath.dirname(name))
    if tag.tag in ("replicate", "composite", "flexcomp"):
        counts = tag.numbers("count", len(tag.word("count", "1").split()), "1")
        count *= math.prod(min(max(factor, 1.0), 1e9) for factor in counts[:3].tolist())
    return min(count, 1e9)


def _require_finite(tag: Tag) -> None:
    """MuJoCo lets NaN and infinity through. Only a range has a use for the latter."""
    for key, text in tag.items():
        try:
            sizes = abs(np.array(text.split(), float))
        except ValueError:
            continue
        if key != "name" and not (sizes <= (math.inf if key.endswith("range") else 1e30)).all():
            raise tag.fault(f"has {reprlib.repr(text)} for {key!r}. Write finite numbers.")


def _strip(spec: Any, folder: Path, draft: Draft) -> None:
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for picture in (*spec.textures, *spec.skins):
        spec.delete(picture)
    for light in spec.lights:
        spec.delete(light)

    def absent(asset: Any) -> bool:
        file = Path(asset.file).name if spec.strippath else asset.file
        return bool(asset.file) and not (folder / getattr(asset, "compiler", spec.compiler).meshdir / file).is_file()

    missing = [asset for asset in (*spec.meshes, *spec.hfields) if absent(asset)]
    names = {asset.name or Path(asset.file).stem for asset in missing}
    for geom in spec.geoms:
        if geom.meshname in names or geom.hfieldname in names:
            body, source = geom.parent, int(spec.compiler.inertiafromgeom)  # never, always, or failing <inertial>
            weighs = geom.density if math.isnan(geom.mass) else geom.mass
            if weighs and body.name != "world" and (source == 1 or (source == 2 and not body.explicitinertial)):
                draft.omit("the mass of missing meshes, in bodies that need an <inertial>", body.name)
            if geom.contype or geom.conaffinity:
                draft.omit("contact", geom.name or body.name)
            spec.delete(geom)
    for asset in missing:
        spec.delete(asset)
