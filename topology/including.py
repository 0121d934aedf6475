"""Placing the parts of one mechanism in another, under new names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import casadi as ca
import numpy as np

from . import fields
from .errors import ModelError, look_up
from .joints import Joint, turned
from .parts import GROUND, Part, blame, title
from .spatial import Pose, column, placed, quaternion, rotation, rotation_vector
from .tracing import arity

if TYPE_CHECKING:
    from .mechanism import Mechanism


@dataclass(frozen=True, kw_only=True)
class _Where(Part, abstract=True):
    """The arguments that give a pose, so that they are checked as fields are."""

    at: fields.Position
    orientation: fields.Rotation = None
    axis: fields.Direction = None
    angle: fields.Number = None


def placement(known: Mapping[str, float], **given: Any) -> tuple[Any, ...]:
    """A row of a part's `placement`, from `at` and either an `orientation` or an `axis` and an `angle`."""
    where = _Where(**given).cleaned()
    where.evaluated(known)
    if (where.axis is None) != (where.angle is None) or (where.axis is not None and where.orientation is not None):
        raise ModelError("give either an 'orientation', or both an 'axis' and an 'angle'.")
    if where.orientation is None:
        return (*where.at, *(where.axis or (0.0, 0.0, 1.0)), where.angle or 0.0)
    if any(isinstance(leaf, str) for leaf in fields.leaves(where.orientation)):
        raise ModelError("'orientation' cannot hold parameters. Give an 'axis' and an 'angle', which can.")
    turn = ca.evalf(rotation_vector(quaternion(rotation(fields.bind(where.orientation, {}))))).nonzeros()
    angle = float(np.linalg.norm(turn))
    return (*where.at, *(turn if angle > 1e-15 else (0.0, 0.0, 1.0)), angle)


class Inclusion:
    """What the names and numbers of an `inner` mechanism become in a `host`. `row` places it."""

    def __init__(
        self,
        host: Mechanism,
        inner: Mechanism,
        prefix: str,
        row: tuple[Any, ...],
        attach: Mapping[str, str],
        parameters: Mapping[str, float | str],
    ) -> None:
        self.inner, self.row, self.attach = inner.copy(), row, dict(attach)
        self.names = {section: {name: prefix + name for name in parts} for section, parts in inner.sections.items()}
        parts = [part for section in inner.sections.values() for part in section.values()]
        named = [name for part in parts for name in part.named("bodies")]
        for own, other in attach.items():
            look_up(dict.fromkeys([GROUND, *inner.bodies, *named]), own, "included body")
            self.names["bodies"][own] = fields.Names("bodies").clean(other)
        self.meanings: dict[str, float | str] = {}
        for name, meaning in parameters.items():
            look_up(inner.parameters | dict.fromkeys(n for part in parts for n in part.parameters()), name, "parameter")
            with blame(f"the parameter {name!r}"):
                self.meanings[name] = fields.Numbers("a number or a parameter's name", ((),)).clean(meaning)
        self.parameters = dict(host.parameters)
        for name, value in inner.parameters.items():
            new = self.meanings.get(name, name)
            if isinstance(new, str) and self.parameters.setdefault(new, value) != value and name not in parameters:
                raise ModelError(
                    f"the parameter {name!r} is {value:g} there, but {self.parameters[name]:g} here. Give "
                    f"parameters={{{name!r}: {name!r}}} to share this one, or map it to another name or to a number."
                )

    def parts(self) -> list[tuple[str, Part]]:
        """The parts to add to the host, with their names."""
        found = []
        for section, parts in self.inner.sections.items():
            for name, part in parts.items():
                if section != "bodies" or name not in self.attach:
                    with blame(title(section, name)):
                        found.append((self.names[section][name], self._placed(self._renamed(part))))
        return found

    def _renamed(self, part: Part) -> Part:
        changes = {}
        for key, holds, value in part.values():
            if isinstance(holds, fields.Names):
                changes[key] = fields.replaced(value, self.names[holds.section])
            elif isinstance(holds, fields.Numbers):
                changes[key] = fields.replaced(value, self.meanings)
            elif callable(value):
                if not part.portable:
                    raise ModelError(
                        f"{key!r} is a Python function, whose axes cannot be moved. Add this part after including."
                    )
                changes[key] = value if isinstance(value, ca.Function) else self._viewing(value)
        return part.changed(changes)

    def _viewing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A user's function, which goes on seeing the motion by its own names and in its own axes."""

        def call(*arguments: Any) -> Any:
            return function(*(_View(one, self) if hasattr(one, "position") else one for one in arguments))

        return {1: lambda a: call(a), 2: lambda a, b: call(a, b)}.get(arity(function), call)  # type: ignore[return-value]  # noqa: PLW0108

    def _placed(self, part: Part) -> Part:
        if not any(self.row[:3]) and not self.row[6]:
            return part
        moved = part.changed({"placement": (*(part.placement or ()), self.row)})
        if isinstance(part, Joint) and isinstance(moved, Joint) and moved.parameters() <= self.parameters.keys():
            self._require_turnable(part, moved)
        kinds = {key: holds for key, holds in fields.schema(part).items() if isinstance(holds, fields.Numbers)}
        keys = [key for key, holds in kinds.items() if holds.geometry not in (None, "length")]
        if not keys:
            return part
        keys += ["placement", "coordinate", "rate"] if isinstance(part, Joint) and part.world_rates else ["placement"]
        if any(isinstance(leaf, str) for key in keys for leaf in fields.leaves(getattr(moved, key))):
            return moved  # its geometry depends on parameters, so it is moved each time that it is used
        numbers = moved.bound({name: ca.SX.sym("p") for name in moved.parameters()})
        return part.changed({key: fields.unbind(getattr(numbers, key), kinds[key]) for key in keys})

    def _require_turnable(self, *joints: Joint) -> None:
        """A kind whose `pose` prefers some direction that no field gives would be left facing the old way."""
        numbers = {name: ca.SX(value) for name, value in self.parameters.items()}
        if joints[0].world_rates:
            return
        R, effects = placed(fields.bind((self.row,), numbers)).R, []
        for joint, turn in zip((joint.bound(numbers) for joint in joints), (R, Pose().R), strict=True):
            F = X = Pose(turn @ joint.axes())
            for move in joint.moves():
                X = X @ move.pose(column(np.linspace(0.3, 0.7, move.nq)))
            effects.append([ca.evalf(one).full() for one in X @ F.inverse()])
        if any(abs(a - b).max() > 1e-9 * abs(a).max() for a, b in zip(*effects, strict=True)):
            raise ModelError(f"a {joints[0].kind} joint cannot be turned. Give its kind `axes` made from its fields.")


class _View:
    """A Motion as an included mechanism knows it."""

    def __init__(self, motion: Any, inclusion: Inclusion) -> None:
        self._motion, self._inclusion = motion, inclusion
        row = (motion.parameter(entry) if isinstance(entry, str) else entry for entry in inclusion.row)
        self._X = placed(column(*row).T)

    def __getattr__(self, name: str) -> Any:
        if name not in ("time", "input", "derivative", "state"):
            raise ModelError(f"in an included part, a function cannot use motion.{name}. Add the part after including.")
        return getattr(self._motion, name)

    def _name(self, name: str, *sections: str) -> str:
        return next((names[name] for key in sections if name in (names := self._inclusion.names[key])), name)

    def _point(self, name: str, at: Any) -> tuple[str, ca.SX | None]:
        if at is None:
            return self._name(name, "points", "bodies"), None
        return self._name(name, "bodies"), self._X.p + self._X.R @ column(at)

    def parameter(self, name: str) -> Any:
        meaning = self._inclusion.meanings.get(name, name)
        return self._motion.parameter(meaning) if isinstance(meaning, str) else ca.SX(meaning)

    def position(self, name: str, at: Any = None) -> Any:
        return self._X.R.T @ (self._motion.position(*self._point(name, at)) - self._X.p)

    def velocity(self, name: str, at: Any = None) -> Any:
        return self._X.R.T @ self._motion.velocity(*self._point(name, at))

    def orientation(self, body: str) -> Any:
        return self._X.R.T @ self._motion.orientation(self._name(body, "bodies", "points")) @ self._X.R

    def angular_velocity(self, body: str) -> Any:
        return self._X.R.T @ self._motion.angular_velocity(self._name(body, "bodies", "points"))

    def coordinate(self, joint: str) -> Any:
        return self._back(joint, self._motion.coordinate(self._name(joint, "joints")))

    def rate(self, joint: str) -> Any:
        return self._back(joint, self._motion.rate(self._name(joint, "joints")))

    def _back(self, joint: str, values: ca.SX) -> ca.SX:
        own = self._inclusion.inner.joints.get(joint) or self._motion.model.joints[joint]
        return turned(values, self._X.R.T) if own.world_rates else values
