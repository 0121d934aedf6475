"""URDF: a tree of links, with loops from extra tags or from the YAML file beside it."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from topology import GROUND, ModelError, blame, listing, look_up, suggestion

from .draft import SINGLE, Draft, inertia_matrix
from .frames import Frame, from_angles, from_quaternion
from .loops import read_loops
from .source import Tag, by_name

_KINDS = {kind: kind for kind in ("revolute", "prismatic", "fixed", "floating", "planar", "spherical")}
_KINDS |= {"continuous": "revolute", "ball": "spherical"}
_BESIDE = (".yaml", ".yml", ".YAML", ".YML")
_KNOWN = {  # what else these hold is named in the warning, as it may matter
    "robot": "link joint loop loop_joint transmission material gazebo sensor ros2_control",
    "link": "inertial visual collision contact material origin surface self_filter collision_checking",
    "inertial": "origin mass inertia",
    "joint": "parent child origin axis limit dynamics mimic calibration safety_controller joint_properties",
}
_ATTRIBUTES = {  # these have defaults, which a misspelt one would leave in force
    "origin": "xyz rpy quat_xyzw",
    "axis": "xyz",
    "limit": "lower upper effort velocity",
    "mimic": "joint multiplier offset",
    "inertia": "ixx ixy ixz iyy iyz izz",
}
_GAZEBO = {  # settings that move the robot, and the values at which they do not
    "joint": None,
    "springStiffness": "0",
    "dampingFactor": "0",
    "turnGravityOff": "false",
    "gravity": "true",
    "kinematic": "false",
    "static": "false",
    "selfCollide": "false",
    "self_collide": "false",
}


def read_urdf(robot: Tag, path: Path, *, floating: bool | None) -> Draft:
    """The robot as it stands with all coordinates zero, its root link at the origin."""
    reader = _Reader(robot, path, floating=bool(floating))
    for loop in robot.all("loop") + robot.all("loop_joint"):
        reader.add_loop(loop)
    if beside := next((other for end in _BESIDE if (other := path.with_suffix(end)).is_file()), None):
        with blame(f"In {beside.name} beside it:"):
            reader.add_listed_loops(beside)
    if reader.bodies[reader.root] != GROUND:
        reader.draft.mount(reader.bodies[reader.root], Frame(), floating=bool(floating))
    reader.add_motors(robot)
    _name_the_rest(reader.draft, robot)
    return reader.draft


def _origin(tag: Tag) -> Frame:
    xyz = tag.numbers("xyz", 3, "0 0 0")
    if "quat_xyzw" in tag.attrib:
        return from_quaternion(xyz, tag.numbers("quat_xyzw", 4))
    return from_angles(xyz, tag.numbers("rpy", 3, "0 0 0"))


class _Reader:
    """Draws the tree at once. Loops and motors follow."""

    def __init__(self, robot: Tag, path: Path, *, floating: bool) -> None:
        self.draft = Draft(robot.word("name", path.stem))
        self.links, joints = by_name(robot.all("link")), by_name(robot.all("joint"))
        if not self.links:
            raise robot.fault("has no <link>, so there is nothing to move.")
        self.ends = {name: (self._link(j, "parent"), self._link(j, "child")) for name, j in joints.items()}
        self.root, self.frames = self._place(joints)
        grounded = self.root in ("world", GROUND) and not floating
        self.bodies = {
            name: self._add_link(name, link, grounded=grounded and name == self.root)
            for name, link in self.links.items()
        }
        for name, joint in joints.items():
            self._add_joint(joint, *self.ends[name], self.frames[self.ends[name][1]])

    def _link(self, joint: Tag, *sides: str) -> str:
        """The link that a joint names on one side."""
        end = joint.one(*sides)
        name = end.word("link", end.word("name", ""))
        if name not in self.links:
            fault = f"names the {sides[0]} link {name!r}, which does not exist. {suggestion(name, self.links)}"
            raise joint.fault(fault if name else f'needs <{sides[0]} link="..."/>.')
        return name

    def _place(self, joints: dict[str, Tag]) -> tuple[str, dict[str, Frame]]:
        """The root link, and each link's frame in the world."""
        above: dict[str, str] = {}
        below = defaultdict(list)
        for name, (parent, child) in self.ends.items():
            if above.setdefault(child, name) != name:
                fault = f"has the same child as {above[child]!r}, {child!r}. Close a loop with a <loop> tag instead."
                raise joints[name].fault(fault)
            below[parent].append(child)
        roots = [name for name in self.links if name not in above]
        if len(roots) > 1:
            raise ModelError(f"The links {listing(roots)} have no parent, but a URDF has one root. Join the others.")
        frames, queue = dict.fromkeys(roots, Frame()), list(roots)
        for parent in queue:
            for child in below[parent]:
                frames[child] = frames[parent] @ _origin(joints[above[child]].one("origin"))
                queue.append(child)
        if circle := [name for name in self.links if name not in frames]:
            raise ModelError(f"The parents of the links {listing(circle)} run in a circle. Make one joint a <loop>.")
        return roots[0], frames

    def _add_link(self, name: str, link: Tag, *, grounded: bool) -> str:
        draft, X_WL, inertial = self.draft, self.frames[name], link.one("inertial")
        if grounded:
            draft.add("points", name, body=(body := GROUND), at=X_WL.p)
        else:
            mass = inertial.one("mass").number("value", None if len(inertial) else 0)
            inertia = inertia_matrix(lambda key: inertial.one("inertia").number(key, 0))
            body = draft.link(name, X_WL, mass, _origin(inertial.one("origin")), inertia)
        for visual in link.all("visual"):
            for form in visual.all("geometry/*"):
                X_WS = X_WL @ _origin(visual.one("origin"))
                draft.primitive(body, form, X_WS)
        return body

    def _add_joint(self, joint: Tag, parent: str, child: str, X_WF: Frame, X_WM: Frame | None = None) -> None:
        draft, written = self.draft, joint.word("type").lower()
        if written not in _KINDS:
            raise joint.fault(f"has the unknown type {written!r}. {suggestion(written, _KINDS)}")
        kind, axes = _KINDS[written], {}
        if kind in (*SINGLE, "planar"):
            axis = joint.one("axis").numbers("xyz", 3, "1 0 0")
            axes["axis"] = X_WF.R @ axis
            if kind == "planar":
                axes["x_axis"] = X_WF.R[:, np.argmin(abs(axis))]
        name = draft.joint(
            joint.word("name", "loop"), kind, self.bodies[parent], self.bodies[child], X_WF, X_WM, **axes
        )
        if kind == "fixed":
            return
        limit, dynamics = joint.one("limit"), joint.one("dynamics", "joint_properties")
        draft.passive(name, damping=dynamics.number("damping", 0), friction=dynamics.number("friction", 0))
        for key in sorted(dynamics.attrib.keys() - {"damping", "friction"}):
            draft.omit(f"{key!r} in <{dynamics.tag}>", name)
        if limit.number("effort", 0) > 0 or limit.number("velocity", 0) > 0:
            draft.rated.add(name)
        if written != "continuous" and limit.attrib.keys() & {"lower", "upper"}:
            draft.limit(name, limit.number("lower", 0), limit.number("upper", 0))
        for mimic in joint.all("mimic"):
            draft.mimic(name, mimic.word("joint"), mimic.number("multiplier", 1), mimic.number("offset", 0))

    def add_loop(self, loop: Tag) -> None:
        """A joint between two links that the tree has placed: URDF+'s <loop>, or Drake's and Isaac's <loop_joint>."""
        links, frames = [], []
        for sides in (("predecessor", "link1", "parent"), ("successor", "link2", "child")):
            links.append(self._link(loop, *sides))
            end = loop.one(*sides)
            origin = loop.one(*(f"{side}{mark}origin" for side in sides for mark in "/_"))
            frames.append(self.frames[links[-1]] @ _origin(origin if origin.attrib else end))
        if loop.has("origin"):
            raise loop.fault("has an <origin> that belongs to neither link. Give one inside the tag of each.")
        self._add_joint(loop, links[0], links[1], frames[0], frames[1])

    def add_listed_loops(self, path: Path) -> None:
        """The loops and motors of a YAML file."""
        if (loops := read_loops(path)) is None:
            self.draft.remark("Not read: a YAML file with no 'closed_loop'", path.name)
            return
        links = {name: child for name, (_, child) in self.ends.items()} | {name: name for name in self.links}
        for first, second, kind in loops.pairs:
            a, b = (look_up(links, name, "link or joint") for name in (first, second))
            self.draft.joint(f"{first}-{second}", kind, self.bodies[a], self.bodies[b], self.frames[a], self.frames[b])
        for joint in loops.motors:
            self.draft.motor(joint)
        for key in loops.unread:
            self.draft.remark(f"Not read: keys of {path.name}", key)

    def add_motors(self, robot: Tag) -> None:
        """A motor for each joint that a transmission drives or that takes commands."""
        for driven in robot.all("transmission/joint") + robot.all("ros2_control/joint[command_interface]"):
            if (name := driven.word("name", "")) in self.ends:
                self.draft.motor(name)
            else:
                self.draft.omit("transmissions to joints that do not exist", name)
        for transmission in robot.all("transmission"):
            if (
                not transmission.has("joint")
                or transmission.has("passive_joint")
                or transmission.has(".//motorInertia")
            ):
                self.draft.omit("the gearing inside transmissions", transmission.word("name", ""))


def _name_the_rest(draft: Draft, robot: Tag) -> None:
    """Names what the file holds beyond the specification."""
    for owner in (robot, *robot.all("link"), *robot.all("joint"), *robot.all("gazebo")):
        name = owner.get("name") or owner.get("reference") or draft.name
        for holder in (owner, *owner.all("inertial")):
            for tag in holder.all("*"):
                if tag.tag in _GAZEBO and holder.tag in ("gazebo", "link"):
                    text = (tag.text or "").strip().lower().removesuffix(".0")
                    if _GAZEBO[tag.tag] not in (text, {"0": "false", "1": "true"}.get(text, text)):
                        draft.omit(f"Gazebo's <{tag.tag}>", tag.get("name", name))
                elif holder.tag != "gazebo" and tag.tag not in _KNOWN[holder.tag].split():
                    draft.remark(f"Not read: <{tag.tag}>", name)
                elif tag.tag in _ATTRIBUTES:
                    for key in sorted(tag.attrib.keys() - _ATTRIBUTES[tag.tag].split()):
                        draft.remark(f"Not read: {key!r} in <{tag.tag}>", name)
    for plugin in robot.all("gazebo/plugin"):
        draft.omit("Gazebo's plugins", plugin.get("name", ""))
