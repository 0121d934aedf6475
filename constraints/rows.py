"""The constraint equations of a tree, g(q, t) = 0 and ġ = G v + gₜ = 0, from its cuts and the user's constraints."""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from topology import (
    GROUND,
    Array,
    Fixed,
    Joint,
    Kinematics,
    ModelError,
    Motion,
    Node,
    Numeric,
    Phantom,
    Port,
    Slot,
    blame,
    column,
    listing,
    require_residual,
    spatial,
    title,
)

from .kinds import Constraint

_WELD = Fixed(GROUND, GROUND)
_SAMPLES = 8


@dataclass(frozen=True)
class Block:
    """The rows of one cut joint or constraint. For a row on velocities alone, g is zero."""

    section: str  # "joints" or "constraints"
    name: str
    motion: Motion
    g: ca.SX
    g_dot: ca.SX
    holonomic: list[bool]
    units: list[str | None]
    jacobians: list[tuple[Port, ca.SX]]  # of ġ by each port's slot
    local_g_dot: ca.SX  # in the motion's own symbols

    @cached_property
    def g_t(self) -> ca.SX:
        """ġ at rest, which is not zero where a motion is prescribed."""
        speeds = self.motion.speeds
        return self.motion.resolve(ca.substitute(self.local_g_dot, speeds, ca.SX.zeros(speeds.shape[0], 1)))[0]

    @cached_property
    def bias(self) -> ca.SX:
        """g̈ while v̇ = 0."""
        motion = self.motion
        carried = column(*(port.bias() for port in motion.ports.values()))
        direct, jacobian = motion.resolve(motion.derivative(self.local_g_dot), motion.by_speeds(self.local_g_dot))
        return ca.densify(direct + jacobian @ carried)

    @cached_property
    def carriers(self) -> set[int]:
        """The links whose velocities enter these rows."""
        slots = [port.slot for port in self.motion.ports.values()]
        bodies = {slot.number for slot in slots if slot.kind == "link"}
        joints = {slot.number for slot in slots if slot.kind == "rate"}
        return joints | self.motion.kinematics.carriers(bodies, relative=self.motion.relative)

    def by_slot(self, rows: list[int]) -> dict[Slot, ca.SX]:
        """The Jacobians of some rows, summed over the ports on each moving slot."""
        found: dict[Slot, ca.SX] = {}
        for port, jacobian in self.jacobians:
            if port.slot.number:
                found[port.slot] = found.get(port.slot, 0) + jacobian[rows, :]
        return found


class Rows:
    """All blocks, stacked. The multipliers λ go with these rows: they load the mechanism with −Gᵀλ."""

    def __init__(self, kinematics: Kinematics) -> None:
        self.kinematics = kinematics
        model, tree = kinematics.model, kinematics.tree
        self.blocks = [_closure(kinematics, name, welded=False) for name in tree.cuts]
        self.blocks += [_closure(kinematics, name, welded=True) for name in tree.welded]
        for name, constraint in model.constraints.items():
            with blame(title("constraints", name)):
                self.blocks.append(_constraint(kinematics, name, constraint))
        self.owners = [block for block in self.blocks for _ in block.holonomic]
        self.holonomic = np.array([flag for block in self.blocks for flag in block.holonomic], bool)
        self.g = column(*(block.g for block in self.blocks))
        self.g_dot = column(*(block.g_dot for block in self.blocks))
        ends = np.cumsum([len(block.holonomic) for block in self.blocks], dtype=int).tolist()
        self.ranges = [range(end - len(block.holonomic), end) for block, end in zip(self.blocks, ends, strict=True)]

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def names(self) -> list[str]:
        """Of each row."""
        return [f"{block.name}[{index}]" for block in self.blocks for index in range(len(block.holonomic))]

    @cached_property
    def g_t(self) -> ca.SX:
        """ġ at rest."""
        return column(*(block.g_t for block in self.blocks))

    @cached_property
    def bias(self) -> ca.SX:
        """g̈ while v̇ = 0."""
        return column(*(block.bias for block in self.blocks))

    @cached_property
    def jacobian(self) -> ca.SX:
        """G = ∂ġ/∂v, sparse."""
        return ca.jacobian(self.g_dot, self.kinematics.v)

    @cached_property
    def _sensitivity(self) -> Array:
        """The typical size of each row of G, with angles in radians and slides in the mechanism's size."""
        kinematics, model = self.kinematics, self.kinematics.model
        chart, random = kinematics.chart, np.random.default_rng(0)
        q = np.array(chart.samples(chart.drawn, model.size, 0.3, _SAMPLES))
        v = random.standard_normal((_SAMPLES, len(chart.slides))) * chart.scales(model.size)[1]
        p = model.defaults + random.uniform(0, 0.1, (_SAMPLES, len(model.defaults))) * abs(model.defaults)
        p[:, model.defaults == 0] = 1e-3 * model.size  # a row that a parameter can bring to life is alive
        rate = Numeric.of([kinematics.q, kinematics.v, model.p, model.t], [self.g_dot - self.g_t])
        (values,) = rate.over(_SAMPLES, q, v, p, np.zeros(1))
        return np.sqrt(np.mean(np.nan_to_num(values, posinf=0, neginf=0) ** 2, axis=0))

    @cached_property
    def scales(self) -> Array:
        """Dividing by these makes the rows dimensionless."""
        scales = np.ones(len(self))
        for block, rows in zip(self.blocks, self.ranges, strict=True):
            own = self._sensitivity[rows]
            lengths = np.array([unit == "m" for unit in block.units], bool)
            size, reach = self.kinematics.model.size, own[lengths].max(initial=0)
            reach = reach if reach > 2e-5 * size else size  # less is rounding, as where the axes of a loop should meet
            unknown = np.array([unit is None for unit in block.units], bool)
            scales[rows] = np.where(lengths, reach, np.where(unknown & (own > 0), own, 1.0))
        return scales

    @cached_property
    def timed(self) -> NDArray[np.bool_]:
        """The rows that prescribe a motion over time."""
        return np.array([not entry.is_zero() for entry in ca.vertsplit(self.g_t)], bool)

    @cached_property
    def live(self) -> list[int]:
        """The rows that some motion can violate. The out-of-plane rows of a flat loop are not among them."""
        if not len(self):
            return []
        rounding = 1e-12 * self.kinematics.model.reach / self.kinematics.model.size
        return np.flatnonzero((self._sensitivity > rounding * self.scales) | self.timed).tolist()

    def selection(self, rows: list[int]) -> ca.SX:
        """A column for each of the chosen rows, which picks it from all."""
        return ca.SX.ones(ca.Sparsity.triplet(len(self), len(rows), rows, list(range(len(rows)))))

    def describe(self, row: int) -> str:
        """A row's constraint, or the loop it closes, in the user's names."""
        block = self.owners[row]
        if block.section == "constraints":
            return f"the constraint {block.name!r}"
        links = self.kinematics.links
        joints = [branch.joint for index in sorted(block.carriers) if (branch := links[index].branch) and branch.joint]
        return (
            f"the loop through the joints {listing([*joints, block.name])}" if joints else f"the joint {block.name!r}"
        )


def _block(section: str, name: str, motion: Motion, g: ca.SX, slip: ca.SX, units: list[str | None]) -> Block:
    local = ca.vertcat(motion.derivative(g), slip)
    holonomic = [True] * g.numel() + [False] * slip.numel()
    padded = ca.vertcat(g, ca.SX.zeros(slip.numel(), 1))
    g, g_dot, jacobian = motion.resolve(padded, local, motion.by_speeds(local))
    return Block(section, name, motion, g, g_dot, holonomic, units, motion.by_port(jacobian), local)


def _constraint(kinematics: Kinematics, name: str, constraint: Constraint) -> Block:
    motion = Motion(kinematics, name, relative=constraint.relative)
    g, slip = column(constraint.residual(motion)), column(constraint.slip(motion))
    if not motion.ports or not g.numel() + slip.numel():
        raise ModelError("it restricts no body or joint. Return an expression of positions, coordinates or rates.")
    require_residual(column(g, slip), "its residual")
    if ca.depends_on(g, motion.speeds):
        raise ModelError("a position constraint cannot depend on velocities. Make it a velocity constraint.")
    if ca.depends_on(motion.by_speeds(slip), motion.speeds):
        raise ModelError("a velocity constraint must be linear in the velocities. Rewrite it so, or use a force.")
    return _block("constraints", name, motion, g, slip, [constraint.unit] * (g.numel() + slip.numel()))


def _closure(kinematics: Kinematics, name: str, *, welded: bool) -> Block:
    """The rows that close a loop at a joint: by its own closure, or by welding its phantom to its child."""
    motion, joint = Motion(kinematics, name, relative=True), kinematics.model.joints[name]
    drawn_F, drawn_M = kinematics.model.frames[name]
    kind: Joint = _WELD if welded else joint
    holder: Node = Phantom(name) if welded else joint.parent
    drawn_F = drawn_M if welded else drawn_F
    F, M = motion.frame(holder, drawn_F, "F"), motion.frame(joint.child, drawn_M, "M")
    lengths, angles = kind.closure(F.inverse() @ M) or (column(), column())
    if kind.pinned:
        ends = {kinematics.seats[body].link for body in (holder, joint.child)}
        grounded = kinematics.carriers(ends, relative=True) == kinematics.carriers(ends, relative=False)
        axes = spatial.snap(kinematics.base.R.T @ drawn_F.R) if grounded else F.R  # fixed axes are cheaper
        lengths = ca.vertcat(axes.T @ (M.p - F.p), lengths)
    units: list[str | None] = [*["m"] * lengths.numel(), *["rad"] * angles.numel()]
    return _block("joints", name, motion, column(lengths, angles), column(), units)
