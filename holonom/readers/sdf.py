"""SDFormat: links posed by a graph of frames, and joints that may close loops."""

import math
from pathlib import Path

import networkx as nx
import numpy as np

from topology import GROUND, Array, listing, suggestion

from .draft import Draft, inertia_matrix
from .frames import Frame, from_angles, from_quaternion
from .source import Tag, by_name

WORLD, MODEL = "world", "__model__"
DEEPEST_MODEL = 30
_KINDS = {kind: kind for kind in ("revolute", "prismatic", "fixed", "universal", "gearbox")}
_KINDS |= {"continuous": "revolute", "ball": "spherical", "screw": "helical", "revolute2": "universal"}
_FRAMES = ("model", "link", "frame", "joint")


def read_sdf(root: Tag, path: Path, *, floating: bool | None) -> Draft:
    """A model, or all the models of a world. What is neither static nor joined to the world floats."""
    world = root.one("world") if root.has("world") else root
    models = world.all("model")
    gravity = world.one("gravity", "physics/gravity").numbers(None, 3, "0 0 -9.81")
    draft = Draft((models[0] if len(models) == 1 else world).word("name", path.stem), gravity)
    reader = _Reader(draft, world, root.word("version", "1.7"))
    if not reader.parts["link"]:
        raise world.fault("has no <model> with a <link>. Run `gz sdf -p FILE` to write out what it includes.")
    for name in reader.parts["link"]:
        reader.add_link(name)
    for name in sorted(reader.parts["joint"], key=lambda name: reader.kind(name) == "gearbox"):
        reader.add_joint(name)
    reader.mount(floating=floating is not False)
    if len(reader.colliding) > 1:
        for model in sorted(reader.colliding):
            draft.omit("contact between models", model)
    if len(root.all("world")) > 1:
        draft.remark("Not read: worlds after the first", root.all("world")[1].word("name", ""))
    return draft


def _pose(pose: Tag) -> Frame:
    if pose.word("rotation_format", "euler_rpy") == "quat_xyzw":
        values = pose.numbers(None, 7, "0 0 0 0 0 0 1")
        return from_quaternion(values[:3], values[3:])
    values = pose.numbers(None, 6, "0 0 0 0 0 0")
    return from_angles(values[:3], np.radians(values[3:]) if pose.flag("degrees") else values[3:])


type Key = tuple[str, str]  # one of _FRAMES, and the full name


class _Reader:
    """Names inside nested models, and inside any of a world's several models, are scoped as model::name."""

    def __init__(self, draft: Draft, world: Tag, version: str) -> None:
        self.draft, self.axes_in_model = draft, version in ("1.0", "1.2", "1.3", "1.4")
        self.parts: dict[str, dict[str, Tag]] = {kind: {} for kind in _FRAMES}
        self.scopes: dict[Key, str] = {}  # the full name of the model that holds each part, with "::"; "" in the world
        self.static: set[str] = set()
        self.colliding: set[str] = set()
        self.bodies: dict[str, str] = {}
        self.frames: dict[Key, Frame] = {("model", ""): Frame()}
        self._collect(world, "", 0)
        alone = world.all("model")[0].word("name") if len(world.all("model")) == 1 else ""
        self.implied = f"{alone}::"

    def _collect(self, model: Tag, scope: str, depth: int) -> None:
        if depth > DEEPEST_MODEL:
            raise model.fault(f"is nested more than {DEEPEST_MODEL} models deep. Flatten them.")
        for include in model.all("include"):
            if depth:
                raise include.fault("is not followed. Run `gz sdf -p FILE` to write the model out in full.")
            self.draft.remark("Not read: models that the world includes", include.one("uri").word(None, ""))
        for plugin in model.all("plugin"):
            self.draft.omit("Gazebo's plugins", plugin.word("name", ""))
        if model.one("static").flag() or scope.removesuffix("::").rpartition("::")[0] + "::" in self.static:
            self.static.add(scope)
        for kind in _FRAMES:
            for name, tag in by_name(model.all(kind)).items():
                self.parts[kind][scope + name], self.scopes[kind, scope + name] = tag, scope
                if kind == "model":
                    self._collect(tag, f"{scope}{name}::", depth + 1)

    def short(self, name: str) -> str:
        """A name without the scope that all share."""
        return name.removeprefix(self.implied)

    def kind(self, joint: str) -> str:
        """The joint's type, in this library's words."""
        tag = self.parts["joint"][joint]
        if (written := tag.word("type").lower()) not in _KINDS:
            raise tag.fault(f"has the unknown type {written!r}. {suggestion(written, _KINDS)}")
        return _KINDS[written]

    def find(self, name: str, scope: str, asker: Tag) -> Key:
        """The frame that a name means within a scope. Old files give a link and a joint one name: the link wins."""
        full = (scope + name).removesuffix(MODEL).removesuffix("::")
        for kind in ("link", "frame", "joint", "model"):
            if full in self.parts[kind]:
                return kind, full
        if name == WORLD or not full:
            return "model", ""
        known = [other.removeprefix(scope) for _, other in self.scopes if other.startswith(scope)]
        raise asker.fault(f"names {name!r}, which is no link or frame here. {suggestion(name, [WORLD, *known])}")

    def _above(self, key: Key, *, attached: bool) -> Key:
        """The frame that this one's pose is relative to or, if `attached`, the one that it moves with."""
        (kind, name), scope = key, self.scopes[key]
        tag = self.parts[kind][name]
        if attached and kind == "model":
            inner = tag.word("canonical_link", tag.one("link", "model").word("name", WORLD))
            return self.find(inner, f"{name}::", tag)
        default = tag.one("child").word() if kind == "joint" else tag.word("attached_to", MODEL)
        pose = tag.one("pose")
        return self.find(default if attached else pose.word("relative_to", pose.word("frame", default)), scope, tag)

    def _chain(self, key: Key, *, attached: bool) -> list[Key]:
        """The frames from this one up to a link, if `attached`, or else up to one whose pose is known."""
        chain = {key: None}
        while key[1] and (key[0] != "link" if attached else key not in self.frames):
            if (key := self._above(key, attached=attached)) in chain:
                names = listing(self.short(name) for _, name in chain)
                raise self.parts[key[0]][key[1]].fault(f"depends on itself, through {names}. Refer one to the model.")
            chain[key] = None
        return list(chain)

    def frame(self, key: Key) -> Frame:
        """A frame's pose in the world."""
        *chain, known = self._chain(key, attached=False)
        X = self.frames[known]
        for kind, name in reversed(chain):
            X = X @ _pose((tag := self.parts[kind][name]).one("pose"))
            if kind == "model" and tag.get("placement_frame"):
                raise tag.fault("has a placement_frame. Run `gz sdf -p FILE` to write out its own pose.")
            self.frames[kind, name] = X
        return X

    def body(self, name: str, scope: str, asker: Tag) -> str:
        """The body that carries a named frame."""
        _, link = self._chain(self.find(name, scope, asker), attached=True)[-1]
        return self.bodies[link] if link else GROUND

    def _within(self, tag: Tag, key: Key) -> Frame:
        """The world pose of an element inside a link."""
        pose = tag.one("pose")
        base = self.find(other, self.scopes[key], pose) if (other := pose.word("relative_to", "")) else key
        return self.frame(base) @ _pose(pose)

    def add_link(self, name: str) -> None:
        """A body with its point and shapes. The specification's default is a mass and moments of 1."""
        draft, link, key = self.draft, self.parts["link"][name], ("link", name)
        X_WL, inertial, scope = self.frame(key), link.one("inertial"), self.scopes[key]
        if inertial.flag("auto") and not inertial.has("inertia"):
            raise link.fault("has an automatic inertia. Run `gz sdf -p --expand-auto-inertials FILE` to write it out.")
        inertia = inertia_matrix(lambda entry: inertial.one(f"inertia/{entry}").number(None, int(entry[1] == entry[2])))
        X_LC = X_WL.inverse() @ self._within(inertial, key)
        body = self.bodies[name] = draft.link(
            self.short(name), X_WL, inertial.one("mass").number(None, 1), X_LC, inertia
        )
        for visual in link.all("visual"):
            for form in visual.all("geometry/*"):
                draft.primitive(body, form, self._within(visual, key))
        if not link.one("gravity").flag(default=True):
            draft.lift(body)
        if link.one("kinematic").flag() or link.one("enable_wind").flag() or inertial.has("fluid_added_mass"):
            draft.omit("kinematic links, wind and added mass", body)
        if any(decay.number(None, 0) for decay in link.all("velocity_decay/*")):
            draft.omit("velocity decay", body)
        if link.has("collision"):
            self.colliding.add(scope.partition("::")[0])
            if link.one("self_collide").flag() or self.parts["model"].get(scope[:-2], link).one("self_collide").flag():
                draft.omit("contact between links", body)

    def _axis(self, axis: Tag, key: Key) -> Array:
        xyz, scope = axis.one("xyz"), self.scopes[key]
        in_model = self.axes_in_model or axis.one("use_parent_model_frame").flag()
        other = xyz.word("expressed_in", MODEL if in_model else "")
        return self.frame(self.find(other, scope, xyz) if other else key).R @ xyz.numbers(None, 3, "0 0 1")

    def add_joint(self, name: str) -> None:
        """A joint, which is closed as drawn."""
        draft, joint, key, kind = self.draft, self.parts["joint"][name], ("joint", name), self.kind(name)
        scope, X_WF, name = self.scopes[key], self.frame(key), self.short(name)
        parent, child = (self.body(joint.one(side).word(), scope, joint) for side in ("parent", "child"))
        first, second = joint.one("axis"), joint.one("axis2")
        axis, axis2 = self._axis(first, key), self._axis(second, key)
        if kind == "gearbox":
            case = self.body(joint.one("gearbox_reference_body").word(), scope, joint)
            self._add_gearbox(name, case, (parent, axis), (child, axis2), joint.one("gearbox_ratio").number(None, 1))
        elif kind == "universal" and any(tag.tag != "xyz" for tag in (*first, *second)):
            cross = draft.link(f"{name}_cross", X_WF)  # two hinges, so that each has its own limits and springs
            self._equip(draft.joint(name, "revolute", parent, cross, X_WF, axis=axis), first, scope)
            self._equip(draft.joint(f"{name}_2", "revolute", cross, child, X_WF, axis=axis2), second, scope)
        else:
            keys = {"universal": {"axis": axis, "axis2": axis2}, "spherical": {}, "fixed": {}}.get(kind, {"axis": axis})
            pitch = {"pitch": _pitch(joint)} if kind == "helical" else {}
            name = draft.joint(name, kind, parent, child, X_WF, None, **keys, **pitch)
            if kind != "fixed":
                self._equip(name, first, scope, limited=joint.word("type").lower() != "continuous")

    def _equip(self, joint: str, axis: Tag, scope: str, *, limited: bool = True) -> None:
        def value(path: str, default: float = 0) -> float:
            return axis.one(path).number(None, default)

        self.draft.passive(
            joint,
            stiffness=value("dynamics/spring_stiffness"),
            rest=value("dynamics/spring_reference"),
            damping=value("dynamics/damping"),
            friction=value("dynamics/friction"),
        )
        if limited and (axis.has("limit/lower") or axis.has("limit/upper")):
            self.draft.limit(joint, value("limit/lower", -1e16), value("limit/upper", 1e16))
        if 0 < value("limit/effort") < 1e9 or 0 < value("limit/velocity") < 1e9:
            self.draft.rated.add(joint)
        if value("initial_position"):
            self.draft.joints[joint]["coordinate"] = value("initial_position")
        for mimic in axis.all("mimic"):
            leader = self.short(scope + mimic.word("joint")) + ("_2" if mimic.get("axis") == "axis2" else "")
            ratio = value("mimic/multiplier", 1)
            self.draft.mimic(joint, leader, ratio, value("mimic/offset") - ratio * value("mimic/reference"))

    def _add_gearbox(self, name: str, case: str, one: tuple[str, Array], two: tuple[str, Array], ratio: float) -> None:
        """θ₂ = −ratio·θ₁, where each angle is that of a body on the `case`, about an axis."""
        hinges = []
        for body, axis in (one, two):
            for hinge, table in self.draft.joints.items():
                if table["type"] == "revolute" and {table["parent"], table["child"]} == {case, body}:
                    along = table["axis"] @ axis
                    if abs(along) > 0.999 * np.linalg.norm(table["axis"]) * np.linalg.norm(axis):
                        hinges.append((hinge, np.sign(along) * (1 if table["child"] == body else -1)))
                        break
        if len(hinges) < 2:
            self.draft.omit("gearboxes whose two bodies are not hinged on the reference body about their axes", name)
        else:
            self.draft.couple(name, hinges[0][0], hinges[1][0], [0, -ratio * hinges[0][1] * hinges[1][1]])

    def mount(self, *, floating: bool) -> None:
        """Joins each loose group of links to the ground by its first link, and names the explicit frames."""
        draft = self.draft
        for name, frame in self.parts["frame"].items():
            draft.add("points", self.short(name), body=self.body(name, "", frame), at=self.frame(("frame", name)).p)
        joined: nx.utils.UnionFind[str] = nx.utils.UnionFind()
        for table in draft.joints.values():
            joined.union(table["parent"], table["child"])
        children = {table["child"] for table in draft.joints.values()}
        for name, body in sorted(self.bodies.items(), key=lambda item: item[1] in children):
            static = self.scopes["link", name] in self.static
            if static or joined[body] != joined[GROUND]:
                draft.mount(body, self.frame(("link", name)), floating=floating and not static)
                joined.union(body, GROUND)


def _pitch(joint: Tag) -> float:
    """[m] per right-handed turn. The old <thread_pitch> is in rad/m, and positive for a left-handed thread."""
    if joint.has("thread_pitch") and not joint.has("screw_thread_pitch"):
        if not (old := joint.one("thread_pitch").number()):
            raise joint.fault("has a thread_pitch of zero. Use a prismatic joint.")
        return -math.tau / old
    return joint.one("screw_thread_pitch").number(None, 1)
