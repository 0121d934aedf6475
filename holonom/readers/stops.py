"""Joint limits as stops, and a start that lies within them, since a stop would fling back a joint outside it."""

from contextlib import suppress

from topology import ModelError

from ..system import System
from .draft import Draft

type Ranges = dict[str, tuple[float, float]]

NO_LIMIT = 1e9  # files write "none" as 1e16, 1e308 or inf
ROUNDING = 1e-7


def add_stops(draft: Draft) -> None:
    """A stop for each of the draft's ranges. A joint that is drawn outside its range starts at the nearer end."""
    ranges = _usable(draft)
    tied = len(draft.joints) > len(draft.bodies) or len(draft.tables["constraints"]) > len(_mimics(draft))
    if ranges and tied:
        with suppress(ModelError):  # a fault in the mechanism is for the user's own System to report
            _start_loops_within(draft, ranges)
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


def _start_loops_within(draft: Draft, ranges: Ranges) -> None:
    """Holds joints at their limits, the worst first, as far as the loops allow. The rest lose their stops."""
    system = System(draft.mechanism(), compile=False)
    held = {name: value for name, table in draft.joints.items() if (value := table.get("coordinate")) is not None}
    state, untried = system.assemble(), dict(ranges)
    while True:
        values = {name: float(state.coordinate(name)) for name in ranges}
        misses = {name: miss for name in ranges if (miss := _miss(values[name], *ranges[name])) > ROUNDING}
        if not (open_ := [name for name in misses if name in untried]):
            break
        lower, upper = untried.pop(name := max(open_, key=misses.__getitem__))
        trial = held | {name: min(max(values[name], lower), upper)}
        with suppress(ModelError):
            state, held = system.assemble(trial), trial
    for name, value in held.items():
        draft.joints[name]["coordinate"] = value
    for name in misses:
        draft.omit("limits that the loops cannot be assembled within", name)
        del ranges[name]
