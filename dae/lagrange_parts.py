"""The parts that hold a Lagrangian system's coordinates and formulas."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar, override

import casadi as ca

from constraints import Constraint
from topology import (
    Joint,
    Model,
    Motion,
    Move,
    Slide,
    Turn,
    column,
    fields,
)
from topology.fields import Length, Position, Series

from .forces.kinds import Force, Load

_Joints = Annotated[Any, fields.Names("joints", fields.ANY_LENGTH)]
_Forces = Annotated[Any, fields.Names("forces", fields.ANY_LENGTH)]


@dataclass(frozen=True, kw_only=True)
class Coordinate(Joint):
    """A generalised coordinate. It is measured against one radian if it is an `angle`, and else against the size."""

    at: Position = None
    angle: bool = False
    units = ("",)
    offered = False

    @override
    def moves(self) -> list[Move]:
        return [Turn() if self.angle else Slide((2,))]


class Formula:
    """An expression of t, q, q̇, p and u, which pickles and compares by value."""

    def __init__(self, symbols: list[ca.SX], expression: ca.SX) -> None:
        self._function = ca.Function("formula", symbols, [expression])

    def __call__(self, *arguments: ca.SX) -> ca.SX:
        return self._function.call(list(arguments))[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self._function.serialize() == other._function.serialize()

    def __hash__(self) -> int:
        return hash(self._function.serialize())

    def __repr__(self) -> str:
        return "<formula>"


@dataclass(frozen=True)
class _Written:
    """A part that is a `formula` of time, the coordinates and rates of `joints`, `constants` and `inputs`."""

    formula: Callable[..., ca.SX]
    _: KW_ONLY
    joints: _Joints
    constants: Series = None
    inputs: _Forces = ()

    offered: ClassVar[bool] = False

    def value(self, motion: Motion) -> ca.SX:
        q, q_dot = (column(*map(read, self.joints)) for read in (motion.coordinate, motion.rate))
        u = column(*(motion.model.inputs[name] for name in self.inputs))
        return self.formula(motion.time, q, q_dot, column() if self.constants is None else self.constants, u)


@dataclass(frozen=True, kw_only=True)
class LagrangianEnergy(_Written, Force):
    """The formula gives T and V. `size` is typical of the coordinates that are not angles."""

    size: Length
    gravitational = True  # the open equations list −∂V/∂q as G

    @override
    def kinetic_energy(self, motion: Motion) -> ca.SX:
        return self.value(motion)[0]

    @override
    def potential(self, motion: Motion) -> ca.SX:
        return self.value(motion)[1]


@dataclass(frozen=True)
class LagrangianForces(_Written, Force):
    """The formula gives the generalised force on each coordinate."""

    applied = True

    @override
    def loads(self, motion: Motion) -> Iterable[Load]:
        return [(column(*map(motion.rate, self.joints)), self.value(motion))]


@dataclass(frozen=True)
class LagrangianInput(Force):
    """One number that the generalised forces read."""

    stiff = False
    offered = False

    @override
    def input_size(self, model: Model) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class LagrangianConstraint(_Written, Constraint):
    """The formula is held at zero."""

    holonomic: bool

    @override
    def residual(self, motion: Motion) -> ca.SX:
        return self.value(motion) if self.holonomic else column()

    @override
    def slip(self, motion: Motion) -> ca.SX:
        return column() if self.holonomic else self.value(motion)
