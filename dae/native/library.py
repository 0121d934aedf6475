"""CasADi's C for a function, compiled with the system's compiler and cached by content."""

import hashlib
import importlib.util
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import batched
from pathlib import Path

import casadi as ca

from ..errors import SimulationError
from . import cache
from .trigonometry import with_polynomials

_FLAGS = ("-fPIC", "-fno-math-errno", "-ffp-contract=fast", "-fvisibility=hidden", "-DGCC_HASCLASSVISIBILITY")
_STRAIGHT = ("-O1", "-fexpensive-optimizations", "-fschedule-insns2")  # all that helps code with no loops
_LOOPS = ("-O3",)
_PIECE = 600  # statements: a compiler's time grows with the square of a function's length
_SHORT = 4000


class CompileError(SimulationError):
    """Native code was asked for and cannot be had."""


def compiler() -> list[str] | None:
    """The command of the C compiler: CC, one on the path, or ziglang's."""
    if chosen := os.environ.get("CC"):
        try:
            return shlex.split(chosen, posix=os.name != "nt")
        except ValueError:  # an open quote; running it then fails with the usual message
            return [chosen]
    if found := next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None):
        return [found]
    return [sys.executable, "-m", "ziglang", "cc"] if importlib.util.find_spec("ziglang") else None


class Library:
    """The native code for one function. `calls` are the libraries of the external functions that it calls."""

    def __init__(self, function: ca.Function, calls: Sequence[Library] = (), content: str | None = None) -> None:
        """`content` identifies the function, where its serialised form would not."""
        self.source, self._calls, self._content = function, calls, content
        self._path: Path | None = None
        self._lock = threading.Lock()

    @cached_property
    def key(self) -> str:
        """A hash of everything that the compiled code depends on."""
        facts = (ca.CasadiMeta.version(), platform.machine(), sys.platform, _FLAGS, _STRAIGHT, _LOOPS, _PIECE, _SHORT)
        content = self._content or self.source.serialize()
        return hashlib.sha256(f"{facts}{[other.path for other in self._calls]}{content}".encode()).hexdigest()[:32]

    @cached_property
    def seconds(self) -> float:
        """A guess at the time to compile."""
        return 0.1 + 8e-5 * self.source.n_instructions() if self.source.is_a("SXFunction") else 0.6

    @property
    def ready(self) -> bool:
        """Whether it can be had without compiling."""
        self._path = self._path or cache.find(self.key)
        return self._path is not None

    @property
    def path(self) -> Path:
        """Compiles if need be."""
        with self._lock:
            if self._path is None or not self._path.exists():
                self._path = cache.find(self.key) or self._build()
            return self._path

    @cached_property
    def function(self) -> ca.Function:
        """The compiled function."""
        try:
            return ca.external(self.source.name(), str(self.path))
        except CompileError:
            raise
        except RuntimeError as error:
            self.path.unlink(missing_ok=True)  # so that a mended compiler gets its chance
            raise _failed(f"its library does not load ({str(error).splitlines()[-1]})") from None

    def _build(self) -> Path:
        if (command := compiler()) is None:
            raise _failed("there is no C compiler")
        straight = self.source.is_a("SXFunction")
        long = straight and self.source.n_instructions() > _SHORT
        generator = ca.CodeGenerator("code", {"avoid_stack": long})
        generator.add(with_polynomials(self.source) if straight else self.source)
        units = _in_pieces(generator.dump()) if long else [generator.dump()]
        command += [*_FLAGS, *(_STRAIGHT if straight else _LOOPS)]
        try:
            with tempfile.TemporaryDirectory(dir=cache.folder()) as scratch, ThreadPoolExecutor() as pool:
                sources = [Path(scratch, f"unit{index}.c") for index in range(len(units))]
                for source, unit in zip(sources, units, strict=True):
                    source.write_text(unit, encoding="utf-8")
                objects = [source.with_suffix(".o") for source in sources]
                list(pool.map(lambda source, made: _run([*command, "-c", source, "-o", made]), sources, objects))
                built = Path(scratch, f"library{cache.SUFFIX}")
                _run([*command, "-shared", *objects, *(other.path for other in self._calls), "-o", built, "-lm"])
                return cache.store(self.key, built)
        except OSError as error:
            raise _failed(f"compiling failed ({error})") from None


def _run(command: list[str | Path]) -> None:
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", check=False, stdin=subprocess.DEVNULL
    )
    if done.returncode:
        said = done.stderr.strip().splitlines()[-1:] or [f"exit status {done.returncode}"]
        raise _failed(f"the compiler {str(command[0])!r} failed ({said[0]})")


def _failed(cause: str) -> CompileError:
    return CompileError(
        f"Cannot make native code: {cause}. Install a C compiler or holonom[compiler], name one in CC, "
        "or leave `compile` unset to run interpreted."
    )


def _in_pieces(source: str) -> list[str]:
    """Cuts CasADi's one long function into short ones, dealt out over a file for each core. No statement changes."""
    found = re.search(r"^static int casadi_f0\((.*?)\) \{\n(.*?)^  return 0;\n\}", source, re.DOTALL | re.MULTILINE)
    if found is None or "casadi_f1" in source:
        return [source]
    parameters, head = found[1].replace("* w,", "* restrict w,"), source[: found.start()]
    pieces = ["\n".join(lines) for lines in batched(found[2].splitlines(), _PIECE, strict=False)]
    signatures = [f"void piece{index}({parameters})" for index in range(len(pieces))]
    cores = min(os.process_cpu_count() or 1, len(pieces))
    units = [
        f"#define CASADI_CODEGEN_PREFIX\n#define CODEGEN_PREFIX unit{unit}_\n"
        + re.sub(r"(?m)^CASADI_SYMBOL_EXPORT", "static", head)
        + "".join(f"{signatures[i]} {{\n{pieces[i]}\n}}\n" for i in range(unit, len(pieces), cores))
        for unit in range(cores)
    ]
    calls = "".join(f"  {signature};\n  piece{i}(arg, res, iw, w, mem);\n" for i, signature in enumerate(signatures))
    return [source[: found.start(2)] + calls + source[found.end(2) :], *units]
