"""A mechanism while it is being read: what all robot formats share."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from topology import GROUND, Array, Mechanism, ModelError, listing, look_up, title

from .frames import SAME, Frame
from .source import Tag

type Table = dict[str, Any]

GRAVITY = (0.0, 0.0, -9.81)
SINGLE = ("revolute", "prismatic", "helical")  # the joints with one coordinate


def inertia_matrix(entry: Callable[[str], float]) -> Array:
    """The matrix whose entries are called ixx, ixy and so on."""
    return np.array([[entry("i" + min(a + b, b + a)) for b in "xyz"] for a in "xyz"])


def unused(name: str, taken: Container[str]) -> str:
    """The name itself or, if it is taken, the name with a number."""
    found, count = name, 1
    while found in taken:
        count += 1
        found = f"{name}_{count}"
    return found


class Draft:
    """The tables of a mechanism file, filled from frames in the world, and the remarks for the load's one warning."""

    def __init__(self, name: str, gravity: Sequence[float] | Array = GRAVITY) -> None:
        self.name, self.gravity = name, np.array(gravity)
        self.tables: dict[str, dict[str, Table]] = defaultdict(dict)
        self.bodies, self.joints = self.tables["bodies"], self.tables["joints"]
        self.ranges: dict[str, tuple[float, float]] = {}  # by joint, for the stops
        self.rated: set[str] = set()  # the joints whose effort or speed has a limit
        self.remarks: dict[str, list[str]] = defaultdict(list)
        self._counts: dict[tuple[str, str], int] = defaultdict(int)

    def add(self, section: str, name: str, **table: Any) -> str:
        """Adds a part whose name may be numbered to make it new, and returns that name."""
        self._counts[section, name] += 1
        count = self._counts[section, name]
        name = unused(name if count == 1 else f"{name}_{count}", self.tables[section])
        self.tables[section][name] = table
        return name

    def remark(self, text: str, name: str) -> None:
        """Notes that `text` is true of the part called `name`."""
        self.remarks[text].append(name)

    def omit(self, what: str, name: str) -> None:
        """Notes something that changes the dynamics and is left out."""
        self.remark(f"Not modelled: {what}", name)

    def link(self, name: str, X_WL: Frame, mass: float = 0, X_LC: Frame = SAME, I_C: Array | None = None) -> str:
        """A body, and a point at its frame L. Its inertia is about its centre C, in C's axes."""
        X_WC, inertia = X_WL @ X_LC, None
        if I_C is not None and _negative(I_C) and abs(I_C).max() < 1e-14 * mass * (X_LC.p @ X_LC.p):
            I_C = None  # what rounding left of a point mass, when CAD shifted its inertia to the centre
        if I_C is not None and I_C.any():
            least, middle, most = np.linalg.eigvalsh(I_C)
            if least + middle < most * (1 - 1e-4) and not _negative(I_C):
                self.remark("Used as given, though no real body has one moment above the sum of the others", name)
            inertia = X_WC.R @ I_C @ X_WC.R.T
            inertia = (inertia + inertia.T) / 2
        body = self.add("bodies", f"{name}_link" if name == GROUND else name, mass=mass, center=X_WC.p, inertia=inertia)
        self.add("points", name, body=body, at=X_WL.p)
        return body

    def shape(self, body: str, form: str, size: Sequence[float] | Array, X_WS: Frame) -> None:
        """Geometry to draw."""
        if 0 < min(size) <= max(size) < 1e9:
            self.add("shapes", body, body=body, form=form, size=size, at=X_WS.p, orientation=_turn(X_WS.R))

    def primitive(self, body: str, tag: Tag, X_WS: Frame) -> None:
        """A visual of URDF or SDF, whose sizes are attributes or elements. A mesh or a faulty one is not drawn."""

        def read(key: str, count: int) -> Array:
            return tag.numbers(key, count) if key in tag.attrib else tag.one(key).numbers(None, count)

        form = tag.tag
        with suppress(ModelError):
            if form == "box":
                self.shape(body, form, read("size", 3), X_WS)
            elif form == "ellipsoid":
                self.shape(body, "sphere", 2 * read("radii", 3), X_WS)
            elif form == "sphere":
                self.shape(body, form, [2 * float(read("radius", 1)[0])] * 3, X_WS)
            elif form in ("cylinder", "capsule"):
                width = 2 * float(read("radius", 1)[0])
                self.shape(body, "cylinder", [width, width, float(read("length", 1)[0])], X_WS)

    def joint(
        self, name: str, kind: str, parent: str, child: str, X_WF: Frame, X_WM: Frame | None = None, **keys: Any
    ) -> str:
        """A joint at frame F. One that is not drawn closed has its frame on the child at M."""
        if X_WM is not None:
            keys["child_at"] = None if np.allclose(X_WM.p, X_WF.p, rtol=1e-15, atol=0) else X_WM.p
            keys["child_orientation"] = None if kind == "spherical" else _turn(X_WM.R @ X_WF.R.T)
        return self.add("joints", name, type=kind, parent=parent, child=child, at=X_WF.p, **keys)

    def mount(self, body: str, X_WL: Frame, *, floating: bool) -> None:
        """Joins a link that has no parent to the ground. Call it last, so that the file's own names come first."""
        self.joint("base", "floating" if floating else "fixed", GROUND, body, X_WL)

    def passive(
        self, joint: str, *, stiffness: float = 0, rest: float = 0, damping: float = 0, friction: float = 0
    ) -> None:
        """The spring, damper and dry friction in a joint."""
        single = self.joints[joint]["type"] in SINGLE
        if min(damping, friction) < 0:
            raise ModelError(f"{title('joints', joint)} its damping and friction cannot be negative.")
        if stiffness and not single:
            self.omit("springs in joints with several freedoms", joint)
            stiffness = 0
        if stiffness or damping:
            name = f"{joint}_spring" if stiffness else f"{joint}_damper"
            self.add("forces", name, type="joint_spring", joint=joint, stiffness=stiffness, rest=rest, damping=damping)
        if friction and not single:
            self.omit("friction in joints with several freedoms", joint)
        elif friction:
            self.add(
                "forces", f"{joint}_friction", type="joint_friction", joint=joint, static=friction, kinetic=friction
            )

    def couple(self, name: str, leader: str, follower: str, coefficients: Sequence[float] | Array) -> None:
        """Makes one joint's coordinate a polynomial of another's."""
        self.add("constraints", name, type="coupling", leader=leader, follower=follower, coefficients=coefficients)

    def mimic(self, follower: str, leader: str, multiplier: float, offset: float) -> None:
        """A linear coupling."""
        self.couple(f"{follower}_mimic", leader, follower, [offset, multiplier])

    def limit(self, joint: str, lower: float, upper: float) -> None:
        """The range of a joint's coordinate."""
        if self.joints[joint]["type"] in SINGLE:
            self.ranges[joint] = lower, upper
        else:
            self.omit("limits of joints with several freedoms", joint)

    def motor(self, joint: str) -> None:
        """An input that has its joint's name and is the effort in it, unless there is one."""
        if look_up(self.joints, joint, "joint")["type"] == "fixed":
            return
        if self.tables["forces"].get(joint, {}).get("type") != "motor":
            self.add("forces", joint, type="motor", joint=joint)
            if joint in self.rated:
                self.omit("the effort and speed limits of motors", joint)

    def lift(self, body: str, share: float = 1.0) -> None:
        """Takes a share of a body's weight off it."""
        if (force := -share * self.bodies[body]["mass"] * self.gravity).any():
            self.add("forces", f"{body}_lift", type="body_force", body=body, value=force)

    def merge_negative_moments(self) -> None:
        """A link that is welded to another moves alike whichever has its inertia, and their sum may be a real one."""
        for table in self.joints.values():
            if table["type"] == "fixed" and table.get("child_orientation") is None and table["parent"] in self.bodies:
                parent, child = self.bodies[table["parent"]], self.bodies.get(table["child"], {})
                own, other = child.get("inertia"), parent.get("inertia")
                if own is not None and other is not None and _negative(own) and not _negative(own + other):
                    parent["inertia"], child["inertia"] = own + other, None
                    self.remark("Added to the parent's inertia, as no real body has a negative moment", table["child"])

    def mechanism(self) -> Mechanism:
        """The checked result."""
        sections = {
            section: {name: {key: v for key, v in table.items() if v is not None} for name, table in tables.items()}
            for section, tables in self.tables.items()
        }
        return Mechanism.from_dict({"name": self.name, "gravity": self.gravity} | sections)

    def warning(self) -> str:
        """All remarks as one text; empty without any."""
        return " ".join(f"{text} ({listing(names)})." for text, names in self.remarks.items())


def _negative(inertia: Array) -> bool:
    return bool(np.linalg.eigvalsh(inertia)[0] < -1e-6 * abs(inertia).max())


def _turn(R: Array) -> Array | None:
    return None if abs(R - np.eye(3)).max() < 1e-15 else R
