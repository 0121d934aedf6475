"""The benchmark problems with their reference paths."""

import json
import math
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import holonom as hn

from .families import FAMILIES, Spec

ROOT = Path(__file__).parents[1]
_CLASSIC, _OF_FAMILIES = ROOT / "tests" / "references", ROOT / "benchmarks" / "references"
CLASSIC = [path.name.partition(".")[0] for path in sorted(_CLASSIC.glob("*.reference.json"))]
ALL = [*CLASSIC, *(f"{family}_{n}" for n in (10, 30, 100) for family in FAMILIES)]

type Paths = dict[str, np.ndarray]


class Problem(NamedTuple):
    name: str
    spec: Spec
    times: np.ndarray
    reference: Paths
    size: float

    @classmethod
    def load(cls, name: str) -> Problem:
        if name in CLASSIC:
            text = (ROOT / "examples" / "mechanisms" / f"{name}.toml").read_text(encoding="utf-8")
            spec, folder = tomllib.loads(text), _CLASSIC
        else:
            family, _, n = name.rpartition("_")
            spec, folder = FAMILIES[family](int(n)), _OF_FAMILIES
        reference = json.loads((folder / f"{name}.reference.json").read_text(encoding="utf-8"))
        paths = {point: np.array(path) for point, path in reference["points"].items()}
        return cls(name, spec, np.array(reference["t"]), paths, reference["size"])

    def error(self, paths: Paths) -> float:
        """The largest distance from the reference over all times and points, divided by the mechanism's size."""
        worst = np.max([np.linalg.norm(paths[name] - path, axis=1) for name, path in self.reference.items()])
        return float(worst) / self.size if np.isfinite(worst) else math.inf

    def system(self, compile: bool | None) -> hn.System:
        return hn.System(hn.Mechanism.from_dict(self.spec), compile=compile)

    def paths(self, system: hn.System, **options: Any) -> Paths:
        """The work that is timed: one run, and the position of every point."""
        run = system.simulate(self.times, **options)
        return {name: run.position(name) for name in self.spec["points"]}
