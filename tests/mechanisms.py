"""Small mechanisms and benchmark problems that several tests share."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import holonom as hn

ROOT = Path(__file__).parents[1]
G = 9.81
X, Y, Z = [1, 0, 0], [0, 1, 0], [0, 0, 1]
SINGULAR = ["double_four_bar", "planar_slider_crank"]
REGULAR = [
    "andrews_squeezer",
    "bricard",
    "flyball_governor",
    "four_bar_spring",
    "heavy_top",
    "spatial_slider_crank",
    "whipple_bicycle",
]
INTEGRATORS = ["idas", "erk", "rosenbrock", "cvodes"]
FREEDOMS = {"fixed": 0, "revolute": 1, "prismatic": 1, "helical": 1, "cylindrical": 2, "universal": 2}
FREEDOMS |= {"spherical": 3, "planar": 3, "floating": 6, "free": 6}


class Problem(NamedTuple):
    mechanism: hn.Mechanism
    reference: dict

    @property
    def t(self):
        return np.array(self.reference["t"])

    def error(self, run):
        """The largest distance from the reference paths, over the mechanism's size."""
        paths = self.reference["points"].items()
        worst = max(np.linalg.norm(run.position(name) - path, axis=1).max() for name, path in paths)
        return worst / self.reference["size"]


def problem(name):
    reference = json.loads((ROOT / "tests" / "references" / f"{name}.reference.json").read_text(encoding="utf-8"))
    return Problem(hn.load(ROOT / "examples" / "mechanisms" / f"{name}.toml"), reference)


@cache
def system_of(name, coordinates="joint"):
    return hn.System(problem(name).mechanism, coordinates)


def rod(start, end, mass=1.0):
    """A uniform thin rod."""
    start, end = np.array(start, float), np.array(end, float)
    span = end - start
    return hn.Body(mass, (start + end) / 2, mass / 12 * (span @ span * np.eye(3) - np.outer(span, span)))


def parallelogram(cranks=2, angle=None, gravity=G):
    """Cranks (1 m, 1 kg) hang from pivots on a line 2 m long, and carry a coupler (2 m, 1 kg)."""
    mechanism = hn.Mechanism("parallelogram", gravity=[0, -gravity, 0])
    mechanism.add("coupler", rod([0, -1, 0], [2, -1, 0]))
    for index, x in enumerate(np.linspace(0, 2, cranks)):
        crank = mechanism.add(f"crank{index}", rod([x, 0, 0], [x, -1, 0]))
        start = angle if index == 0 else None
        mechanism.add(f"pivot{index}", hn.Revolute("ground", crank, at=[x, 0, 0], axis=Z, coordinate=start))
        mechanism.add(f"pin{index}", hn.Revolute(crank, "coupler", at=[x, -1, 0], axis=Z))
    mechanism.add("middle", hn.Point("coupler", at=[1, -1, 0]))
    return mechanism


def bob(at=(1, 0, 0), velocity=(0, 0, 0), gravity=G):
    """A 1 kg particle on a massless 1 m rod, which is a constraint. y is up."""
    mechanism = hn.Mechanism("bob", gravity=[0, -gravity, 0])
    mechanism.add("bob", hn.Body(1.0, center=at))
    mechanism.add("loose", hn.Floating("ground", "bob", at=at, rate=[*velocity, 0, 0, 0]))
    mechanism.add("hook", hn.Point("ground", at=[0, 0, 0]))
    mechanism.add("bob", hn.Point("bob", at=at))
    mechanism.add("rod", hn.Distance(["hook", "bob"], length=1.0))
    return mechanism


def slider_crank():
    """A crank of 1 m with inertia 1, a massless rod of the parameter's length, and a 1 kg slider, at 90°."""
    mechanism = hn.Mechanism("slider-crank", parameters={"length": 2.0})
    mechanism.add("crank", hn.Body(0.0, inertia=[1, 1, 1]))
    mechanism.add("rod", hn.Body(0.0))
    mechanism.add("slider", hn.Body(1.0, center=[3, 0, 0]))
    mechanism.add("shaft", hn.Revolute("ground", "crank", at=[0, 0, 0], axis=Z, coordinate=np.pi / 2))
    mechanism.add("big_end", hn.Revolute("crank", "rod", at=[1, 0, 0], child_at=[0, 0, 0], axis=Z))
    mechanism.add("small_end", hn.Revolute("rod", "slider", at=["length", 0, 0], child_at=[3, 0, 0], axis=Z))
    mechanism.add("guide", hn.Prismatic("ground", "slider", at=[3, 0, 0], axis=X))
    mechanism.add("slider", hn.Point("slider", at=[3, 0, 0]))
    mechanism.add("motor", hn.Motor("shaft"))
    return mechanism


def pendulum(angle=None, gravity=G):
    """A uniform rod (1 m, 3 kg, so of inertia 1 about its hinge) that hangs from a motor."""
    mechanism = hn.Mechanism("pendulum", gravity=[0, -gravity, 0])
    mechanism.add("rod", rod([0, 0, 0], [0, -1, 0], mass=3.0))
    mechanism.add("pivot", hn.Revolute("ground", "rod", at=[0, 0, 0], axis=Z, coordinate=angle))
    mechanism.add("tip", hn.Point("rod", at=[0, -1, 0]))
    mechanism.add("motor", hn.Motor("pivot"))
    return mechanism


def random_body(rng):
    """The table of a body with no symmetry."""
    axes, squares, mass = Rotation.random(rng=rng).as_matrix(), rng.uniform(0.02, 0.2, 3), rng.uniform(0.5, 3)
    inertia = mass * axes @ np.diag(squares.sum() - squares) @ axes.T
    return {"mass": mass, "center": rng.uniform(-1, 1, 3), "inertia": inertia}


def random_joint(rng, kind, parent, child):
    """The table of a joint in a general place and direction."""
    joint = {"type": kind, "parent": parent, "child": child, "at": rng.uniform(-1, 1, 3)}
    if kind in ("revolute", "prismatic", "helical", "cylindrical", "universal", "planar"):
        joint["axis"] = rng.standard_normal(3)
    if kind == "universal":
        joint["axis2"] = np.cross(joint["axis"], rng.standard_normal(3)) + 0.2 * joint["axis"]
    if kind == "planar":
        joint["x_axis"] = np.cross(joint["axis"], rng.standard_normal(3))
    if kind == "helical":
        joint["pitch"] = rng.uniform(-2, 2)
    return joint
