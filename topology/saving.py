"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .errors import ModelError, listing


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, which takes the place of `path` once the block has succeeded."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device cannot be replaced, only written to
        yield Path(path)
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def suffix(path: str | os.PathLike[str], known: Sequence[str]) -> str:
    """The ending of a file's name, if it is a known one."""
    if (ending := Path(path).suffix.lower()) not in known:
        raise ModelError(f"Cannot tell the format of {os.fspath(path)!r}. End its name with one of {listing(known)}.")
    return ending
