"""Forces that act from afar, and the user's own potentials."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Annotated, Any, override

import casadi as ca

from topology import GROUND, ModelError, Motion, traced
from topology.fields import ANY_LENGTH, BodyName, Names, NotNegative, Position

from .body_forces import site
from .kinds import Force, Load

_MOST_ATTRACTING = 300


@dataclass(frozen=True)
class Gravitation(Force):
    """Newton's attraction `between` each pair of some bodies, taken as points at their centres of mass."""

    between: Annotated[Any, Names("bodies", ANY_LENGTH)]
    constant: NotNegative = 6.6743e-11  # m³/(kg s²)
    relative = True
    stiff = False

    @override
    def check(self) -> None:
        if len(set(self.between)) < max(len(self.between), 2):
            raise ModelError("'between' must name two or more bodies, each once.")
        if len(self.between) > _MOST_ATTRACTING:
            raise ModelError(f"every pair is summed, so it takes at most {_MOST_ATTRACTING} bodies. Name fewer.")
        if GROUND in self.between:
            raise ModelError("the ground has no mass. For a centre that stays put, weld a body to the ground.")

    @override
    def potential(self, motion: Motion) -> Any:
        bodies = motion.model.bodies
        points = [(bodies[name].mass, motion.position(name, bodies[name].center)) for name in self.between]
        return -self.constant * sum(m * n / ca.norm_2(p - q) for (m, p), (n, q) in combinations(points, 2))


@dataclass(frozen=True)
class ForceField(Force):
    """A field that acts on the point of a `body` drawn `at` (absent: its centre of mass), which is now at x.

    Give either the `force` [N] in world axes or the potential `energy` [J], as f(x) or f(x, t).
    """

    body: BodyName
    force: Callable[..., Any] | None = None
    _: KW_ONLY
    energy: Callable[..., Any] | None = None
    at: Position = None

    @override
    def check(self) -> None:
        if (self.force is None) == (self.energy is None):
            raise ModelError("a field is either a 'force' or a potential 'energy'. Give one of these functions.")

    @override
    def potential(self, motion: Motion) -> Any:
        x = site(motion, self.body, self.at).p
        return 0.0 if self.energy is None else traced(self.energy, 1, x=x, t=motion.time)

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        x = site(motion, self.body, self.at).p
        return [] if self.force is None else [(motion.derivative(x), traced(self.force, 3, x=x, t=motion.time))]


@dataclass(frozen=True)
class Potential(Force):
    """Any stored `energy` [J], as f(motion). The forces follow by differentiation."""

    energy: Callable[..., Any]
    portable = True

    @override
    def potential(self, motion: Motion) -> Any:
        return traced(self.energy, 1, motion=motion)
