"""A snapshot of a mechanism, bound to CasADi symbols, with its own scales."""

from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any

import casadi as ca
import numpy as np

from . import fields
from .errors import ModelError, look_up
from .fields import Array
from .joints import Joint
from .mechanism import Mechanism, clean_parameters
from .moves import Move
from .parts import GROUND, Distribution, Point, blame, title
from .spatial import IDENTITY, ZERO, Pose, column, rotation


class Model:
    """The parts of a mechanism with CasADi expressions of the parameters `p` in their number fields."""

    def __init__(self, mechanism: Mechanism) -> None:
        if not isinstance(mechanism, Mechanism):
            raise ModelError(f"Give a Mechanism, not {type(mechanism).__name__}. `holonom.load` reads one from a file.")
        self.mechanism = mechanism = mechanism.copy()
        mechanism.parameters = clean_parameters(mechanism.parameters)
        mechanism.check()
        if not mechanism.bodies:
            raise ModelError(f"The mechanism {mechanism.name!r} has no bodies. Add a body and a joint.")
        self.t = ca.SX.sym("t")
        self.p = ca.SX.sym("p", len(mechanism.parameters))
        self.defaults: Array = np.array(list(mechanism.parameters.values()), float)
        self.parameters = {name: self.p[index] for index, name in enumerate(mechanism.parameters)}
        self.gravity = fields.bind(mechanism.gravity, self.parameters)
        self.joints: dict[str, Joint] = self._bound("joints")
        self.points: dict[str, Point] = self._bound("points")
        self.constraints: dict[str, Any] = self._bound("constraints")
        self.forces: dict[str, Any] = self._bound("forces")
        self.bodies: dict[str, Distribution] = {GROUND: Distribution(ca.SX(0), ZERO, ca.SX.zeros(3, 3))}
        self.bodies |= {name: body.distribution() for name, body in self._bound("bodies").items()}
        self.moves: dict[str, list[Move]] = {name: joint.moves() for name, joint in self.joints.items()}
        self.frames = {name: self._frames(joint) for name, joint in self.joints.items()}
        sizes = {name: force.input_size(self) for name, force in self.forces.items()}
        self.inputs = {name: ca.SX.sym("u", size) for name, size in sizes.items() if size}
        self.u = column(*self.inputs.values())
        ends = accumulate(symbol.numel() for symbol in self.inputs.values())
        self.input_places = {name: slice(end - sizes[name], end) for name, end in zip(self.inputs, ends, strict=True)}
        self._parametric = [
            (title(section, name), part)
            for section, parts in mechanism.sections.items()
            for name, part in parts.items()
            if part.parameters()
        ]

    def _bound(self, section: str) -> dict[str, Any]:
        return {name: part.bound(self.parameters) for name, part in self.mechanism.sections[section].items()}

    def _frames(self, joint: Joint) -> tuple[Pose, Pose]:
        """F and M as drawn."""
        R, at = joint.axes(), joint.origin()
        at = self.bodies[joint.parent if joint.child == GROUND else joint.child].center if at is None else at
        turned = IDENTITY if joint.child_orientation is None else rotation(joint.child_orientation)
        return Pose(R, at), Pose(turned @ R, at if joint.child_at is None else joint.child_at)

    def value(self, expression: ca.SX, p: Array | None = None) -> Array:
        """An expression of the parameters at the values `p`, or at their defaults. A column comes back flat."""
        if not expression.is_constant():
            expression = ca.substitute(expression, self.p, ca.SX(ca.DM(self.defaults if p is None else p)))
        flat = np.array(ca.DM(ca.densify(expression)).nonzeros(), float)
        return flat if expression.is_column() else flat.reshape(expression.shape, order="F")

    def parameter_values(self, changes: Mapping[str, float] | None, base: Array | None = None) -> Array:
        """The checked vector `p`: `base`, or the defaults, with `changes` made."""
        base = self.defaults if base is None else base
        if changes is None:
            return base
        values = dict(zip(self.parameters, base.tolist(), strict=True))
        for name, value in clean_parameters(changes).items():
            look_up(values, name, "parameter")
            values[name] = value
        for subject, part in self._parametric:
            with blame(subject):
                part.evaluated(values)
        return np.array(list(values.values()), float)

    @property
    def input_names(self) -> list[str]:
        """Of each entry of u."""
        sizes = {name: symbol.numel() for name, symbol in self.inputs.items()}
        return [name if size == 1 else f"{name}[{k}]" for name, size in sizes.items() for k in range(size)]

    def falling(self, p: Array | None = None) -> float:
        """The strength of gravity [m/s²]."""
        return float(np.linalg.norm(self.value(self.gravity, p)))

    @cached_property
    def masses(self) -> dict[str, float]:
        """Each body's mass [kg] at the default parameters."""
        values = self.value(column(*(body.mass for body in self.bodies.values())))
        return dict(zip(self.bodies, values.tolist(), strict=True))

    @cached_property
    def mass(self) -> float:
        """A typical mass [kg]: the total or, where there is only rotary inertia, its equivalent."""
        inertia = self.value(column(*(ca.trace(body.inertia) for body in self.bodies.values()))).sum()
        return sum(self.masses.values()) or float(inertia) / self.size**2 or 1.0

    @cached_property
    def size(self) -> float:
        """A typical length [m] at the default parameters."""
        return self.size_at(self.defaults)

    @cached_property
    def reach(self) -> float:
        """The size plus the distance from the origin [m], which sets the rounding in the drawn positions."""
        return self.size + float(abs(self.value(self._places)).max())

    def size_at(self, p: Array) -> float:
        """A typical length [m] that turning, moving or relisting the mechanism leaves alone."""
        places = self.value(self._places, p).reshape(-1, 3)
        spread = 2 * float(np.linalg.norm(places - places.mean(axis=0), axis=1).max())
        spread = spread if spread > 1e-12 * abs(places).max() else 0.0
        return max(spread, float(abs(self.value(self._lengths, p)).max(initial=0))) or 1.0

    @cached_property
    def _places(self) -> ca.SX:
        places = [body.center for name, body in self.bodies.items() if name != GROUND]
        places += [frame.p for frames in self.frames.values() for frame in frames]
        sections = self.mechanism.sections
        parts = [*sections["constraints"].values(), *sections["forces"].values()]
        used = {name for part in parts for name in part.named("points")}
        places += [point.at for name, point in self.points.items() if name in used]  # markers are not the machine
        for part in (*self.joints.values(), *self.constraints.values()):
            for _, holds, value in part.values():
                if isinstance(holds, fields.Numbers) and holds.geometry == "position" and not value.is_column():
                    places.append(value.T)
        return column(*places)

    @cached_property
    def _lengths(self) -> ca.SX:
        """Lengths that the drawing need not show: radii of gyration, rods, wheels and start slides."""
        total = sum(self.masses.values())
        lengths = [
            ca.sqrt(ca.fabs(ca.trace(body.inertia)) / ca.fmax(body.mass, total))
            for body in self.bodies.values()
            if total
        ]
        for part in (*self.constraints.values(), *self.forces.values()):
            lengths += [value for _, holds, value in part.values() if getattr(holds, "geometry", None) == "length"]
        for joint in self.joints.values():
            if joint.coordinate is not None and "m" in joint.units:
                lengths.append(ca.norm_2(joint.coordinate * ca.DM([float(unit == "m") for unit in joint.units])))
        return column(*lengths)
