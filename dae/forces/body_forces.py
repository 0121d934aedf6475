"""Forces and torques that are put on a body from outside."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, override

import casadi as ca

from topology import Model, ModelError, Motion, Pose, spatial, traced
from topology.fields import BodyName, Direction, Position, Vector

from .kinds import Force, Load


def site(motion: Motion, body: str, at: ca.SX | None) -> Pose:
    """A body's drawn axes at its point drawn `at`, by default its centre of mass.

    The results give a force on the last point asked about, so this is a new one: ask for it after the user's function.
    """
    drawn = motion.model.bodies[body].center if at is None else at
    return motion.frame(body, Pose(p=drawn), "site")


@dataclass(frozen=True)
class BodyLoad(Force, abstract=True):
    """A vector on a `body`, fixed in the world's `axes` or turning with the body.

    It is a constant `value`; or a `law`, f(t) or f(t, motion); or, with neither, an input under this force's name.
    With a `direction`, the law or the input is one number along it.
    """

    body: BodyName
    value: Vector = None
    _: KW_ONLY
    law: Callable[..., Any] | None = None
    direction: Direction = None
    axes: Literal["world", "body"] = "world"
    applied = True

    def __post_init__(self) -> None:
        if callable(self.value) and self.law is None:
            vars(self).update(value=None, law=self.value)

    @property
    @override
    def stiff(self) -> bool:  # type: ignore[override]
        return self.law is not None

    @override
    def check(self) -> None:
        for key in ("law", "direction"):
            if self.value is not None and getattr(self, key) is not None:
                raise ModelError(f"a constant 'value' takes no {key!r}. Leave one of them out.")

    @property
    def _size(self) -> int:
        return 3 if self.direction is None else 1

    @override
    def input_size(self, model: Model) -> int:
        return self._size if self.value is None and self.law is None else 0

    def _vector(self, motion: Motion) -> ca.SX:
        """In world axes."""
        if self.law is not None:
            given = traced(self.law, self._size, t=motion.time, motion=motion)
        else:
            given = motion.input if self.value is None else self.value
        vector = given if self.direction is None else given * spatial.unit(self.direction)
        return motion.orientation(self.body) @ vector if self.axes == "body" else vector


@dataclass(frozen=True, kw_only=True)
class BodyForce(BodyLoad):
    """A force [N] at the point of a `body` that is drawn `at` (absent: its centre of mass)."""

    at: Position = None

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        force = self._vector(motion)
        return [(motion.derivative(site(motion, self.body, self.at).p), force)]


@dataclass(frozen=True, kw_only=True)
class BodyTorque(BodyLoad):
    """A torque [N m] on a `body`."""

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        return [(motion.angular_velocity(self.body), self._vector(motion))]
