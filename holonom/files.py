"""Reading a mechanism from a file."""

import os
import tomllib
from pathlib import Path

from topology import Mechanism, ModelError


def load(path: str | os.PathLike[str]) -> Mechanism:
    """Reads a mechanism file."""
    try:
        return Mechanism.from_dict(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"{path} is not a TOML file in UTF-8: {error}.") from None
