"""The folder of compiled libraries: private, bounded, and safe to share between processes."""

import atexit
import contextlib
import hashlib
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import platformdirs

MOST_BYTES = 500 * 2**20
SUFFIX = ".dll" if os.name == "nt" else ".so"


def folder() -> Path:
    """HOLONOM_CACHE or the user's cache folder. If that is not ours to write, one that lasts for this process."""
    path = Path(os.environ.get("HOLONOM_CACHE") or platformdirs.user_cache_dir("holonom")).absolute()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.name != "nt":  # its files are run as code, so nobody else may write there
            status = path.stat()
            if status.st_uid != os.getuid():
                return _temporary()
            if status.st_mode & 0o077:
                path.chmod(status.st_mode & 0o700)
    except OSError:
        return _temporary()
    return path if os.access(path, os.W_OK) else _temporary()


@cache
def _temporary() -> Path:
    path = Path(tempfile.mkdtemp(prefix="holonom-"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def _named(key: str, content: bytes) -> str:
    return f"holonom-{key}-{hashlib.sha256(content).hexdigest()[:16]}{SUFFIX}"


def find(key: str) -> Path | None:
    """The library stored under a key. Its name holds its checksum, because loading a damaged one would crash."""
    for path in folder().glob(f"holonom-{key}-*{SUFFIX}"):
        with contextlib.suppress(OSError):
            if path.name == _named(key, path.read_bytes()):
                os.utime(path)
                return path
            path.unlink()
    return None


def store(key: str, built: Path) -> Path:
    """Moves a library, built inside the folder, into place. The least recently used ones make room."""
    path = built.replace(folder() / _named(key, built.read_bytes()))
    with contextlib.suppress(OSError):  # another process may be tidying too
        libraries = [(other.stat(), other) for other in path.parent.glob(f"holonom-*{SUFFIX}") if other != path]
        used = path.stat().st_size
        for status, other in sorted(libraries, key=lambda pair: -pair[0].st_mtime):
            if (used := used + status.st_size) > MOST_BYTES:
                other.unlink()
    return path
