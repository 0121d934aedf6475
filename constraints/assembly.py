"""A consistent state from the coordinates and rates that the user gives."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np

from topology import Array, ModelError, Motion, Numeric, blame, column, fields, listing, look_up, require_table, title

from .aims import Aims
from .branches import on_branch
from .linear import RANK_TOLERANCE, Nearest, Sparse
from .manifold import Closure, Local, Manifold, Mask

type Given = Mapping[str, Any]

_SERIES = fields.Numbers("a number or a list of numbers", ((), (fields.ANY_LENGTH,)))


class Assembly:
    """Closes the loops around given values. `kinetic` gives the kinetic energy in the joint space's own tree."""

    def __init__(self, closure: Closure, kinetic: Callable[[], ca.SX]) -> None:
        self.closure, self.space, self.model, self._kinetic = closure, closure.space, closure.space.model, kinetic

    def written(self, key: str, p: Array) -> dict[str, Array]:
        """The "coordinate" or "rate" start values that the mechanism's own joints give."""
        values = {name: getattr(joint, key) for name, joint in self.model.joints.items()}
        return {name: self.model.value(value, p) for name, value in values.items() if value is not None}

    def checked(self, key: str, given: Given | None) -> dict[str, Array]:
        """A user's table of "coordinate" or "rate" values, as arrays."""
        checked = {}
        for name, value in require_table(given, f"{key}s", "joint names").items():
            joint = look_up(self.model.joints, name, "joint")
            with blame(title("joints", name)):
                with blame(f"the {key}"):
                    checked[name] = np.ravel(fields.evaluate(_SERIES.clean(value), {}))
                joint.check_values(key, checked[name])
        return checked

    def put_coordinates(self, Q: Array, coordinates: Mapping[str, Array]) -> tuple[Array, Mask]:
        """Q with the given coordinates in place, and which rates belong to them."""
        Q, held = Q.copy(), np.zeros(len(self.space.chart.slides), bool)
        for name, value in coordinates.items():
            Q[self.space.coordinates[name]], held[self.space.rates[name]] = self.model.joints[name].read(value), True
        return Q, held

    def put_rates(self, V: Array, rates: Mapping[str, Array], Q: Array, p: Array) -> tuple[Array, Mask]:
        """V with the given rates in place, and which those are."""
        V, held = V.copy(), np.zeros(len(V), bool)
        in_world = [name for name in rates if self.model.joints[name].world_rates]
        axes = (
            dict(zip(self._world_joints, self._world_axes(Q, p)[0].reshape(-1, 3, 3), strict=True)) if in_world else {}
        )
        for name, value in rates.items():
            own = (value.reshape(-1, 3) @ axes[name]).ravel() if name in axes else value
            V[self.space.rates[name]], held[self.space.rates[name]] = own, True
        return V, held

    def pose(self, manifold: Manifold, coordinates: Mapping[str, Array], guess: Array) -> Local:
        """The pose with the given coordinates that is reached continuously from `guess`, and lies nearest to it."""
        target, held = self.put_coordinates(guess, coordinates)
        direct = manifold.at(target)
        if direct.gap <= 100 * manifold.rounding:
            return direct
        if (
            direct.gap < manifold.tolerance and np.count_nonzero(held) > 1
        ):  # a whole pose, closed as far as its digits go
            return manifold.close(direct, ~held)
        begun = manifold.at(guess)
        if (reached := manifold.close_anyhow(manifold.driven(guess))).gap >= manifold.tolerance:
            if (trial := manifold.close_anyhow(target, ~held)).gap < manifold.tolerance:
                return manifold.settle(trial, target, ~held)
            raise self._open(reached)
        coupled = self._coupled(held)
        reached = manifold.at(self._with(reached.Q, target, held & ~coupled))
        if coupled.any():
            reached = manifold.walk(reached, target, coupled)
        if abs(manifold.difference(target, reached.Q)[held]).max(initial=0) < 1e-3:
            final = manifold.close(manifold.at(self._with(reached.Q, target, held)), ~held)
            if final.gap < self._allowance(manifold, reached, held):
                return manifold.settle(final, target, ~held)
        # Parts drawn apart lie on no branch yet, so any pose that has the given coordinates will do.
        if begun.gap > 0.1 and (trial := manifold.close_anyhow(target, ~held)).gap < manifold.tolerance:
            return manifold.settle(trial, target, ~held)
        raise self._unreachable(manifold, reached, target, coordinates)

    def reach(self, manifold: Manifold, aims: Aims, y: Array, guess: Array) -> Local:
        """The pose that meets the targets y, and is reached continuously from `guess`."""
        if all(aim.kind == "coordinate" for aim in aims.aims):
            joints, values = self.model.joints, np.split(y, np.cumsum(aims.sizes))
            pairs = zip(aims.aims, values, strict=False)
            if all(len(joints[aim.name].units) == size for aim, size in zip(aims.aims, aims.sizes, strict=True)):
                return self.pose(manifold, {aim.name: value for aim, value in pairs}, guess)
        local = manifold.pursue(self.pose(manifold, {}, guess), aims.pursuit(manifold, y))
        shortfalls = aims.shortfalls(manifold, local, y)
        if (worst := max(shortfalls.values())) < RANK_TOLERANCE:
            return local
        gaps = [
            f"{aim} stays {gap * self.model.size:.6g} m" if aim.kind == "position" else f"{aim} stays {gap:.6g}"
            for aim, gap in shortfalls.items()
            if gap > 1e-3 * worst
        ]
        raise ModelError(
            f"That is out of reach: {', and '.join(gaps[:12])} away at best. "
            "Move the target closer, prescribe fewer things, or start from a pose nearer to it."
        )

    def _allowance(self, manifold: Manifold, local: Local, held: Mask) -> float:
        """Several values that depend on one another need agree only as far as typed numbers can."""
        return manifold.tolerance if np.count_nonzero(held) > 1 else max(1e-10, 10 * manifold.floor, 10 * local.gap)

    def _coupled(self, held: Mask) -> Mask:
        """The held rates whose joints enter some constraint."""
        coupled = np.zeros(len(held), bool)
        coupled[self.closure.pattern[1]] = True
        coupled[self.space.chart.ball_v] = coupled[self.space.chart.ball_v].any(axis=1, keepdims=True)
        return held & coupled

    def _with(self, Q: Array, target: Array, held: Mask) -> Array:
        chart, taken = self.space.chart, np.zeros(len(Q), bool)
        taken[chart.plain_q], taken[chart.ball_q] = held[chart.plain_v], held[chart.ball_v[:, :1]]
        return np.where(taken, target, Q)

    def rates(self, manifold: Manifold, local: Local, rates: Mapping[str, Array], guess: Array | None = None) -> Array:
        """The velocities with the given rates and least kinetic energy or, given a `guess`, least change from it."""
        V, held = self.put_rates(np.zeros(len(manifold.units)) if guess is None else guess, rates, local.Q, manifold.p)
        V, free = V / manifold.units, ~held
        if not (speed := max(abs(V).max(initial=0), abs(local.g_t).max(initial=0))):
            return V
        slip = local.G.times(V) + local.g_t
        if free.any() and (guess is None or abs(slip).max(initial=0) > 1e-13 * speed):
            M = self._mass_matrix(local.Q, manifold.p) * np.outer(manifold.units, manifold.units)
            M /= M.diagonal().max() or 1.0
            pull = -(M @ V) * free if guess is None else np.zeros(len(V))
            floor = 1e-13 * np.where(M.diagonal() > 1e-18, M.diagonal(), 1e3)  # a spin with no inertia stays at rest
            W = Sparse.of(M * np.outer(free, free) + np.diag(held + floor))
            V = V + free * manifold.nearest(G := local.G.masked(columns=free), W)(pull, -slip, passes=5)
            slip = local.G.times(V) + local.g_t
            if (
                manifold.exact and abs(slip).max(initial=0) > 1e-12 * speed
            ):  # a high gear ratio looks like a dead centre
                geared = V + free * Nearest(G, W, 1e-15)(b=-slip, passes=5)
                if abs(left := local.G.times(geared) + local.g_t).max() < 1e-2 * abs(slip).max():
                    V, slip = geared, left
        if abs(slip).max(initial=0) > 10 * manifold.tolerance * speed:
            rows = np.flatnonzero(abs(slip) > 0.01 * abs(slip).max())
            touched = set(local.G.columns[np.isin(local.G.rows, rows)].tolist())
            names = [name for name in rates if touched.intersection(range(len(V))[self.space.rates[name]])]
            subject = (
                f"The rates given for {listing(names or rates)} conflict" if rates else "Prescribed motions conflict"
            )
            raise ModelError(
                f"{subject} with {self.closure.rows.describe(int(abs(slip).argmax()))}. "
                "Give no more rates than the mechanism has freedoms, on joints that can move at this pose."
            )
        return (on_branch(manifold, local, V, free) if len(slip) else V) * manifold.units

    def _mass_matrix(self, Q: Array, p: Array) -> Array:
        count = len(self.space.chart.slides)
        return self._momentum.over(count, Q, np.eye(count), p)[0] - self._momentum(Q, np.zeros(count), p)[0]

    @cached_property
    def _momentum(self) -> Numeric:
        space, model = self.space, self.model
        (energy,) = space.express(ca.substitute(self._kinetic(), model.t, ca.SX(0)))
        return Numeric.of([space.Q, space.V, model.p], [ca.gradient(energy, space.V)])

    @cached_property
    def _world_joints(self) -> list[str]:
        return [name for name, joint in self.model.joints.items() if joint.world_rates]

    @cached_property
    def _world_axes(self) -> Numeric:
        """R_WF of each joint whose rates are given in world axes, row by row."""
        motion = Motion(self.space.kinematics)
        axes = column(*(motion.joint_frame(name, 0).R.T for name in self._world_joints))
        return Numeric.of([self.space.Q, self.model.p], self.space.express(*motion.resolve(axes)))

    def _open(self, local: Local) -> ModelError:
        rows = self.closure.rows
        if local.gap == np.inf:
            broken = [*np.flatnonzero(~np.isfinite(local.g)), *local.G.rows[~np.isfinite(local.G.values)]]
            return ModelError(
                f"The equations of {rows.describe(broken[0])} have no value at the start. "
                "Draw its parts where it is defined, and not upside down."
            )
        worst = int(abs(local.g).argmax())
        block = rows.owners[worst]
        own = [row for row, owner in enumerate(rows.owners) if owner is block]
        gaps = {
            unit: float(np.linalg.norm((local.g * rows.scales)[own][[other == unit for other in block.units]]))
            for unit in dict.fromkeys(block.units)
        }
        gap = " and ".join(f"{size:.4g} {unit or ''}".strip() for unit, size in gaps.items() if size > 1e-12)
        return ModelError(
            f"Cannot close {rows.describe(worst)}: a gap of {gap} remains at {block.name!r}. "
            "Check the lengths, places and axes of these parts."
        )

    def _unreachable(self, manifold: Manifold, local: Local, target: Array, given: Mapping[str, Array]) -> ModelError:
        miss, limits = abs(manifold.difference(target, local.Q)), []
        for name, value in given.items():
            if miss[self.space.rates[name]].max(initial=0) > 1e-3 * miss.max() * (len(given) > 1):
                joint, reached = self.model.joints[name], local.Q[self.space.coordinates[name]]
                if len(value) > 1:
                    limits.append(f"{name!r} gets no closer to {value.tolist()}")
                    continue
                degrees = f" ({np.degrees(reached[0]):.6f}°)" if joint.units == ("rad",) else ""
                limits.append(f"{name!r} stops at {reached[0]:.9g} {joint.units[0]}{degrees}, short of {value[0]:.9g}")
        if len(given) == 1:
            return ModelError(f"The joint {limits[0]}: that is the limit of its motion. Give a value within it.")
        return ModelError(
            f"The coordinates given for {listing(given)} conflict, or lie past a limit: {'; '.join(limits[:12])}. "
            "Give no more coordinates than the mechanism has freedoms, and keep them within its reach."
        )
