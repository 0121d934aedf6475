"""What real joints have: stops, friction, and the inertia of a rotor."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, override

import casadi as ca

from topology import Model, ModelError, Motion, column, subspace
from topology.fields import JointName, NotNegative, Number, Positive

from . import scales, touching
from .kinds import Evolution, Force, Load, check_range

_MOST_BEND = 1e-6  # of a radian or of the mechanism's size: how far a default grip gives at its static effort


def _unit(model: Model, joint: str) -> float:
    """A large change in a joint's first coordinate."""
    return model.size if model.joints[joint].units[0] == "m" else 1.0


def _inertia(model: Model, joint: str) -> float:
    rotors = (one.inertia for one in model.forces.values() if isinstance(one, Armature) and one.joint == joint)
    return scales.joint_inertia(model, joint) + float(model.value(column(*rotors)).sum())


@dataclass(frozen=True)
class JointStop(Force):
    """A spring and damper that push the coordinate of a `joint` back between `lower` and `upper`, and never pull.

    Without a `stiffness` the stop is hard for the parts that it holds, and hardly rebounds.
    """

    joint: JointName
    _: KW_ONLY
    lower: Number = None
    upper: Number = None
    stiffness: Positive = None
    damping: NotNegative = None
    relative = True

    @override
    def check(self) -> None:
        if self.lower is None and self.upper is None:
            raise ModelError("a stop needs a 'lower' limit, an 'upper' one, or both. Add one.")
        check_range(self.lower, self.upper)

    def _depths(self, motion: Motion) -> list[ca.SX]:
        q = motion.sole_coordinate(self.joint)
        return [sign * (q - limit) for sign, limit in ((-1, self.lower), (1, self.upper)) if limit is not None]

    def _travel(self, model: Model) -> float:
        unit = _unit(model, self.joint)
        if self.lower is None or self.upper is None:
            return unit
        return min(unit, max(float(model.value(self.upper - self.lower)[0]), 1e-2 * unit))

    def _scales(self, model: Model) -> touching.Scales:
        return _inertia(model, self.joint), scales.pace(model), self._travel(model)

    @override
    def potential(self, motion: Motion) -> Any:
        return sum(touching.stored(depth, self.stiffness, self._scales(motion.model)) for depth in self._depths(motion))

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        for depth in self._depths(motion):
            rate, own = motion.derivative(depth), self._scales(motion.model)
            yield rate, -touching.push(depth, rate, self.stiffness, self.damping, own)[1]

    @override
    def gaps(self, motion: Motion) -> Iterable[Any]:
        return [touching.watched(depth, self._travel(motion.model)) for depth in self._depths(motion)]


@dataclass(frozen=True)
class JointFriction(Force):
    """Dry friction in a `joint`: it holds up to a static level without creep, and slides at a kinetic one.

    Each level is an effort, `static` or `kinetic` [N or N m], plus a coefficient times the force that the joint
    carries, which in a turning joint rubs at `radius` [m]. One of a pair stands for both if the other is absent.
    `stiffness` and `damping` are those of the joint while it holds.
    """

    joint: JointName
    _: KW_ONLY
    static: NotNegative = None
    kinetic: NotNegative = None
    static_coefficient: NotNegative = None
    kinetic_coefficient: NotNegative = None
    radius: Positive = None
    stiffness: Positive = None
    damping: Positive = None
    relative = True

    @property
    def _loaded(self) -> bool:
        return self.static_coefficient is not None or self.kinetic_coefficient is not None

    @override
    def check(self) -> None:
        if self.static is None and self.kinetic is None and not self._loaded:
            raise ModelError("friction needs a level. Add 'static', 'kinetic', or one of their coefficients.")
        if self.radius is not None and not self._loaded:
            raise ModelError("'radius' acts only with a coefficient. Add 'kinetic_coefficient', or leave it out.")
        touching.check_levels(self.static, self.kinetic)
        touching.check_levels(self.static_coefficient, self.kinetic_coefficient, "_coefficient")

    def _lever(self, motion: Motion) -> Any:
        """How far the rubbing surfaces slide for each unit of the joint's motion."""
        moves = motion.model.moves[self.joint]
        turn, slide = ca.vertsplit(subspace(moves, motion.own_coordinates(self.joint))[:, 0], 3)
        if turn.is_zero():
            return ca.norm_2(slide)
        if self.radius is None:
            raise ModelError(f"the joint {self.joint!r} turns, so a coefficient needs the 'radius' of its pin. Add it.")
        return ca.sqrt(ca.sumsqr(slide) + self.radius**2)

    def _grip(self, motion: Motion) -> tuple[Load, dict[str, Evolution]]:
        model = motion.model
        if len({slide for move in model.moves[self.joint] for slide in move.slides}) != 1:
            raise ModelError(
                f"it needs a joint that only turns or only slides, which {self.joint!r} does not. "
                "Build the joint from several such, and give each its friction."
            )
        rate, pace, states = motion.own_rates(self.joint), scales.pace(model), {}
        inertia, frequency = _inertia(model, self.joint), touching.GRIP_PER_PACE * pace
        static, kinetic = touching.levels(self.static, self.kinetic)
        unit = _unit(model, self.joint)
        stiffness = (
            ca.fmax(inertia * frequency**2, static / (_MOST_BEND * unit)) if self.stiffness is None else self.stiffness
        )
        damping = 2 * ca.sqrt(stiffness * inertia) if self.damping is None else self.damping
        if self._loaded:
            # The load depends on the friction itself. Following it with a short lag breaks that circle.
            load, followed = ca.sqrt(ca.sumsqr(motion.load(self.joint).force) + touching.TINY**2), motion.state("load")
            states["load"] = Evolution(frequency * (load - followed), load, 100 * model.mass * model.size * pace**2)
            pressed = self._lever(motion) * ca.fmax(followed, 0)
            coefficients = touching.levels(self.static_coefficient, self.kinetic_coefficient)
            static, kinetic = static + coefficients[0] * pressed, kinetic + coefficients[1] * pressed
        names = ["bend"] if rate.numel() == 1 else [f"bend{index + 1}" for index in range(rate.numel())]
        friction, bending = touching.grip(column(*map(motion.state, names)), rate, static, kinetic, stiffness, damping)
        states |= {
            name: Evolution(bending[index], scale=touching.BEND_SCALE * unit) for index, name in enumerate(names)
        }
        return (rate, -friction), states

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        return [self._grip(motion)[0]]

    @override
    def evolve(self, motion: Motion) -> Mapping[str, Evolution]:
        return self._grip(motion)[1]


@dataclass(frozen=True)
class Armature(Force):
    """An `inertia` [kg m² or kg] along each rate of a `joint`: a geared rotor's, times the ratio squared."""

    joint: JointName
    inertia: NotNegative
    relative = True
    stiff = False

    @override
    def kinetic_energy(self, motion: Motion) -> Any:
        return self.inertia / 2 * ca.sumsqr(motion.own_rates(self.joint))
