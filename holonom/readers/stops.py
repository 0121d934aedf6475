"""Joint limits as stops, and a start that lies within them, since a stop would fling back a joint outside it."""

from contextlib import suppress

import numpy as np

from constraints import Assembly, Closure, Manifold
from dae import kinetic_energy
from topology import Array, JointSpace, Model, ModelError

from .draft import Draft, Table

type Ranges = dict[str, tuple[float, float]]

NO_LIMIT = 1e9  # files write "none" as 1e16, 1e308 or inf
ROUNDING = 1e-7
_LONGEST_WALK = 10  # radians, or sizes
_INSETS = (0.0, 0.0, 0.02, 0.1, 0.3)  # how far inside its range a joint is put, in each round that finds it outside


def add_stops(draft: Draft) -> None:
    """A stop for each of the draft's ranges. A joint that is drawn outside its range starts at the nearer end."""
    ranges, constraints = _usable(draft), draft.tables["constraints"]
    written = {name: value for name, table in draft.joints.items() if (value := table.get("coordinate")) is not None}
    tied = len(draft.joints) > len(draft.bodies) or len(constraints) > (0 if written else len(_mimics(draft)))
    if tied and (ranges or written):
        with suppress(ModelError):  # a fault in the mechanism is for the user's own System to report
            _start_loops(draft, ranges, written)
    for name, (lower, upper) in ranges.items():
        if not tied and _miss(start := draft.joints[name].get("coordinate") or 0.0, lower, upper):
            draft.joints[name]["coordinate"] = lower if start < lower else upper
        ends = {key: end for key, end in (("lower", lower), ("upper", upper)) if abs(end) < NO_LIMIT}
        draft.add("forces", f"{name}_limit", type="joint_stop", joint=name, **ends)


def _miss(value: float, lower: float, upper: float) -> float:
    return max(lower - value, value - upper, 0.0)


def _mimics(draft: Draft) -> dict[str, tuple[str, float, float]]:
    """Leader, offset and ratio of each joint that follows another linearly."""
    tables = (table for table in draft.tables["constraints"].values() if len(table.get("coefficients", ())) == 2)
    return {table["follower"]: (table["leader"], *table["coefficients"]) for table in tables}


def _usable(draft: Draft) -> Ranges:
    """The ranges that limit something and leave room to move. A follower's range narrows that of its leader."""
    ranges: Ranges = {}
    mimics = _mimics(draft)
    for name in sorted(draft.ranges, key=mimics.__contains__):
        lower, upper = draft.ranges[name]
        if lower >= upper:
            draft.omit("limits that leave no room to move, so these joints are free", name)
            continue
        joint, seen = name, set()
        while joint in mimics and joint not in seen and abs(mimics[joint][2]) > 1e-9:
            seen.add(joint)
            joint, offset, ratio = mimics[joint]
            lower, upper = sorted((end - offset) / ratio for end in (lower, upper))
        low, high = ranges.get(joint, (lower, upper))
        if max(low, lower) >= min(high, upper):
            draft.omit("limits that contradict those of the joint that is mimicked", name)
        elif joint in draft.joints and min(abs(lower), abs(upper)) < NO_LIMIT:
            ranges[joint] = max(low, lower), min(high, upper)
    return ranges


def _start_loops(draft: Draft, ranges: Ranges, written: Table) -> None:
    """Closes the loops near the file's start, then moves the joints that are outside their ranges into them.

    If that changes the start, the joints are given the pose that was found. Those still outside lose their stops.
    """
    space = JointSpace(model := Model(draft.mechanism()))
    closure, places = Closure(space), space.coordinates
    assembly = Assembly(closure, lambda: kinetic_energy(space.kinematics))
    manifold = Manifold(closure, model.defaults, 0.0)
    given, kept = assembly.put_coordinates(space.chart.drawn, assembly.checked("coordinate", written))
    if not written or (closed := manifold.close(manifold.at(given), ~kept)).gap >= manifold.tolerance:
        closed = assembly.pose(manifold, {}, given)

    def outside(Q: Array) -> list[str]:
        return [name for name in ranges if _miss(Q[places[name].start], *ranges[name]) > ROUNDING]

    def fitted(*, jump: bool) -> Array:
        local = closed
        for inset in _INSETS:
            if not (names := outside(local.Q)):
                break
            ends = np.array([ranges[name] for name in names])
            ends += np.minimum(np.diff(ends), 1) * [inset, -inset]
            aims = {name: np.clip(local.Q[places[name]], *end) for name, end in zip(names, ends, strict=True)}
            target, held = assembly.put_coordinates(local.Q, aims)
            far = abs(manifold.difference(target, local.Q)).max() > _LONGEST_WALK
            trial = manifold.close(manifold.at(target)) if jump or far else manifold.walk(local, target, held)
            local = trial if trial.gap < manifold.tolerance else local
        return local.Q

    if outside(Q := fitted(jump=False)):  # the ranges may be meant for another branch than the one that is drawn
        Q = min(Q, fitted(jump=True), key=lambda Q: len(outside(Q)))
    for name in outside(Q):
        draft.omit("limits that the loops cannot be assembled within", name)
        del ranges[name]
    moved = {name: Q[place] for name, place in places.items() if abs(Q[place] - given[place]).max(initial=0) > ROUNDING}
    if Q is not closed.Q or written:
        Q, free = assembly.put_coordinates(given, moved)
        Q = manifold.close(manifold.at(Q), free).Q
        for name in moved:
            draft.joints[name]["coordinate"] = Q[places[name]].squeeze()
