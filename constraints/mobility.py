"""How many ways a mechanism can move, and why simple counting says otherwise."""

from collections import Counter
from dataclasses import dataclass
from textwrap import fill

import numpy as np

from topology import listing

from .linear import RANK_TOLERANCE, independent_rows
from .manifold import Local, Manifold
from .spins import Spin

_MOST_LINES = 12


@dataclass(frozen=True)
class Mobility:
    """The freedoms of a mechanism at a pose. Print it for a report."""

    name: str
    bodies: int
    joints: int
    dof: int  # free velocities at ordinary poses, idle spins included
    gruebler: int  # the joints' freedoms, less six for each loop and one for each equation of a constraint
    nonholonomic: int  # independent equations on velocities alone
    loops: dict[str, tuple[str, ...]]  # the joints of each loop, by the joint that closes it
    redundancies: dict[str, int]  # dependent equations, by the closing joint or the constraint that holds them
    idle: dict[str, int]  # spins that move nothing else, by body
    margin: float  # the constraints' least singular value over their largest: 0 at a singular pose, 1 at best

    @property
    def redundant(self) -> int:
        """The number of equations that follow from the others."""
        return self.dof - self.gruebler

    @property
    def singular(self) -> bool:
        """Whether the constraints lose rank at this pose, so that branches of the motion may meet."""
        return self.margin < 10 * RANK_TOLERANCE

    def __str__(self) -> str:
        spins = sum(self.idle.values())
        rows = [("Freedoms", f"{self.dof}" + (f", of which {spins} idle" if spins else ""))]
        rows.append(("Gruebler's count", str(self.gruebler)))
        held = [f"{count} at {name!r}" for name, count in self.redundancies.items()]
        rows.append(("Redundant equations", f"{self.redundant} ({', '.join(_few(held))})" if held else "none"))
        if self.nonholonomic:
            rows.append(
                ("Velocity constraints", f"{self.nonholonomic}, so poses have {self.dof + self.nonholonomic} freedoms")
            )
        if spins:
            rows.append(("Idle spins", listing(self.idle)))
        rows += [("" if k else "Loops", loop) for k, loop in enumerate(_few([*map(listing, self.loops.values())]))]
        rows.append(
            (
                "Singularity margin",
                "0: this pose is singular" if self.singular else f"{self.margin:.3g} (0 is singular)",
            )
        )
        counts = _count(self.bodies, "body", "bodies"), _count(self.joints, "joint"), _count(len(self.loops), "loop")
        lines = (fill(text, 110, initial_indent=f"  {label:22}", subsequent_indent=" " * 26) for label, text in rows)
        return "\n".join([f"{self.name!r}: {', '.join(counts)}", *lines])


def _few(entries: list[str]) -> list[str]:
    return entries[:_MOST_LINES] + [f"and {len(entries) - _MOST_LINES} more"] * (len(entries) > _MOST_LINES)


def _count(number: int, one: str, many: str | None = None) -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"


def mobility(manifold: Manifold, local: Local, spins: list[Spin]) -> Mobility:
    """Counts at ordinary poses near `local`, and the margin at that pose itself."""
    rows, model, count = manifold.rows, manifold.closure.space.model, len(manifold.units)
    ordinary, independent = manifold.ordinary(local)
    rank, kept = len(independent), set(independent)
    on_poses = rank if rows.holonomic.all() else len(independent_rows(ordinary.G.dense()[rows.holonomic]))
    G = local.G.dense()
    sizes = np.linalg.svd(G[G.any(axis=1)], compute_uv=False)
    return Mobility(
        name=model.mechanism.name,
        bodies=len(model.bodies) - 1,
        joints=len(model.joints),
        dof=count - rank,
        gruebler=count - len(rows),
        nonholonomic=rank - on_poses,
        loops={block.name: _loop(manifold, block.name) for block in rows.blocks if block.section == "joints"},
        redundancies=dict(Counter(owner.name for row, owner in enumerate(rows.owners) if row not in kept)),
        idle=dict(Counter(spin.body for spin in spins)),
        margin=1.0 if not rank else float(sizes[rank - 1] / sizes[0]) if len(sizes) >= rank else 0.0,
    )


def _loop(manifold: Manifold, closing: str) -> tuple[str, ...]:
    """The joints in their order round the loop."""
    joint, inboard, sides = manifold.closure.space.model.joints[closing], manifold.closure.inboard, []
    for end in (joint.parent, joint.child):
        body, side = end, []
        while body in inboard:
            name, body = inboard[body]
            side.append(name)
        sides.append(side)
    shared = set(sides[0]) & set(sides[1])
    return tuple(name for name in (*sides[0][::-1], closing, *sides[1]) if name not in shared)
