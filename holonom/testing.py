"""Assertions for your own tests, on Holonom's runs or, through `from_states`, on anyone's.

Each raises AssertionError with the place, the time, the size and the limit. A limit that you give is absolute, in SI
units. One that you leave out is a share of the mechanism's own scale, which a run at the default tolerance keeps to.
"""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from dae import INTEGRABLE, finite
from topology import GROUND, Array, ModelError, Motion, column

from . import options
from .recorded import from_states
from .results import Results, Trajectory
from .simulating import Simulating

__all__ = [
    "assert_angular_momentum",
    "assert_drift",
    "assert_drift_bounded",
    "assert_energy_balance",
    "assert_formulations_agree",
    "assert_linear_momentum",
    "assert_runs_agree",
    "from_states",
]
__tracebackhide__ = True  # pytest then points at the user's line


def assert_drift(run: Results, position: float | None = None, velocity: float | None = None) -> None:
    """Every constraint and loop holds to `position` [m or rad] and `velocity` [m/s or rad/s] at every time.

    The defaults are 1e-6 of the mechanism's size, and 1e-5 of its size times its pace. `math.inf` skips a check.
    """
    rows = _Rows.of(run)
    limits = _limit(position, 1e-6 * rows.scales)
    _require(
        run, run._table("position_violations"), limits, lambda k: (f"Position drift in {rows.name(k)}", rows.unit(k))
    )
    limits = _limit(velocity, 1e-5 * rows.scales * _pace(run))
    _require(
        run,
        run._table("velocity_violations"),
        limits,
        lambda k: (f"Velocity drift in {rows.name(k)}", f"{rows.unit(k)}/s"),
    )


def assert_drift_bounded(run: Trajectory, growth: float = 2.5, floor: float | None = None) -> None:
    """The position drift in the run's last quarter is at most `growth` times the worst in its first.

    Steady growth gives 4, and so fails. Drift below `floor` [m or rad], by default 1e-7 of the size, counts as none.
    """
    rows, t = _Rows.of(run), run.record.t
    if len(t) < 8:
        raise ModelError(f"Growth cannot be judged from {len(t)} time(s). Give a run with eight or more.")
    drift, quarter = abs(run._table("position_violations")), (t[-1] - t[0]) / 4
    early, late = drift[t <= t[0] + quarter], np.where((t >= t[-1] - quarter)[:, None], drift, 0)
    worst = np.nan_to_num(early / rows.scales).max(initial=0) * rows.scales
    limits = np.maximum(options.number(growth, "growth", 1) * worst, _limit(floor, 1e-7 * rows.scales))

    def subject(k: int) -> tuple[str, str]:
        return (
            f"Position drift in {rows.name(k)} grows: after {early[:, k].max():.3g} in the first quarter, it",
            rows.unit(k),
        )

    _require(run, late, limits, subject)


def assert_energy_balance(run: Trajectory, limit: float | None = None) -> None:
    """The energy changes by the work of motors, dampers and drivers, to within `limit` [J].

    The default is 1e-5 of the largest kinetic energy, change of potential, or work.
    """
    _require_run(run)
    energy, model = run.energy, run.engine.model
    if np.isnan(run.record.x[:, run.engine.equations.q.numel() + run.engine.equations.v.numel() :]).any():
        raise ModelError(
            f"The energy depends on {next(iter(run.engine.equations.evolutions))!r}, a force's own state, which joint "
            "coordinates do not give. Check these states against a mechanism without that force."
        )
    weight = model.mass * model.falling(run.record.p) * model.size
    creep = model.mass * (model.size * _pace(run)) ** 2
    rest = 1e-2 * weight + 1e-6 * abs(energy.potential).max() + 1e-9 * creep  # one that stands still has errors too
    scale = max(abs(energy.kinetic).max(), np.ptp(energy.potential), abs(energy.work).max(), rest)
    subject = "The change in energy less the work done", "J"
    _require(run, energy.balance[:, None], _limit(limit, np.array([1e-5 * scale])), lambda _: subject)


def assert_linear_momentum(run: Trajectory, limit: float | None = None, *, along: Any = None) -> None:
    """The linear momentum, or its part `along` a direction, keeps its first value to within `limit` [kg m/s].

    The default is 1e-6 of the momentum that all the mass would have with the largest kinetic energy.
    """
    _require_run(run)
    _require_constant(run, run.linear_momentum, along, _limit(limit, 1e-6 * _momentum(run)), "linear", "kg m/s")


def assert_angular_momentum(
    run: Trajectory, limit: float | None = None, *, about: Any = None, along: Any = None
) -> None:
    """The angular momentum, or its part `along` a direction, keeps its first value to within `limit` [kg m²/s].

    It is taken `about` a point or, without one, about the moving centre of mass. The default limit is ten times that of
    `assert_linear_momentum`, times the mechanism's size.
    """
    _require_run(run)
    limits = _limit(limit, 1e-5 * _momentum(run) * run.engine.model.size)
    center = run.center_of_mass if about is None else run.position(about) if isinstance(about, str) else _vector(about)
    momentum = run.angular_momentum - np.cross(center, run.linear_momentum)
    _require_constant(run, momentum, along, limits, "angular", "kg m²/s")


def assert_runs_agree(run: Results, other: Results, limit: float | None = None) -> None:
    """The points, bodies and joints that two runs share by name agree to `limit` [m or rad] at every time.

    The default is 1e-5 of the mechanism's size.
    """
    _agree(run, other, limit, "the two runs")


def assert_formulations_agree(
    system: Simulating,
    times: Any,
    limit: float | None = None,
    *,
    formulations: Iterable[str] = INTEGRABLE,
    tolerance: float = 1e-10,
    **settings: Any,
) -> dict[str, Trajectory]:
    """Runs each formulation, with any further `settings` of `simulate`, and compares them. Returns the runs."""
    if not isinstance(system, Simulating):
        raise ModelError(f"Give a System, not {type(system).__name__}.")
    if len(names := list(dict.fromkeys(formulations))) < 2 or isinstance(formulations, str):
        raise ModelError(f"Give two or more formulations from {INTEGRABLE}.")
    runs = {name: system.simulate(times, tolerance=tolerance, formulation=name, **settings) for name in names}
    for first, second in combinations(names, 2):
        _agree(runs[first], runs[second], limit, f"{first!r} and {second!r}")
    return runs


class _Rows(NamedTuple):
    """The constraint rows of a run, with a typical size for each."""

    rows: Any
    units: list[str | None]
    scales: Array

    @classmethod
    def of(cls, run: Results) -> _Rows:
        _require_run(run, Results)
        rows, size = run.engine.equations.rows, run.engine.model.size_at(run.record.p)
        units = [unit for block in rows.blocks for unit in block.units]
        return cls(rows, units, np.where([unit == "m" for unit in units], size, rows.scales if units else 1.0))

    def name(self, row: int) -> str:
        owner, text = self.rows.owners[row], str(self.rows.describe(row))
        return f"{text}, open at {owner.name!r}," if text.startswith("the loop") else text

    def unit(self, row: int) -> str:
        return self.units[row] or "units"


def _require_run(run: object, kind: type = Trajectory) -> None:
    if not isinstance(run, kind):
        raise ModelError(f"Give a run, not {type(run).__name__}. `from_states` makes one from joint coordinates.")


def _limit(given: float | None, default: Array) -> Array:
    if given is None:
        return default
    return np.full(len(default), given if given == np.inf else options.number(given, "limit", 0))


def _require(run: Results, errors: Array, limits: Array, subject: Callable[[int], tuple[str, str]]) -> None:
    """`errors` has a row for each time, and a column for each limit. NaN exceeds any limit."""
    if not (broken := ~(abs(errors) <= limits) & (limits != np.inf)).any():
        return
    excess = np.nan_to_num(np.log(abs(errors) + 1e-300) - np.log(limits + 1e-300), nan=np.inf)
    row, k = np.unravel_index(np.where(broken, excess, -np.inf).argmax(), errors.shape)
    (what, unit), t = subject(int(k)), run.record.t
    raise AssertionError(
        f"{what} is {abs(errors[row, k]):.3g} {unit} at t = {t[row]:.6g} s. "
        f"The limit is {limits[k]:.3g} {unit}, first passed at t = {t[broken[:, k].argmax()]:.6g} s."
    )


def _pace(run: Results) -> float:
    """A typical rate [1/s], which is not zero even at rest."""
    equations, model, t = run.engine.equations, run.engine.model, run.record.t
    rates = run.record.x[:, equations.q.numel() :][:, : equations.v.numel()] / equations.v_units
    falling = np.sqrt(model.falling(run.record.p) / model.size)
    return float(max(abs(np.nan_to_num(rates)).max(initial=0), falling, 1 / (t[-1] - t[0]) if len(t) > 1 else 0))


def _momentum(run: Trajectory) -> Array:
    equations, model = run.engine.equations, run.engine.model
    if equations.kinematics.kinetic_energy.is_zero():
        raise ModelError("This system has no moving bodies, so it has no momentum. Check ∂T/∂q̇ with `run.evaluate`.")
    fastest = np.sqrt(2 * model.mass * abs(np.nan_to_num(run.energy.kinetic)).max())
    return np.array([max(fastest, 1e-3 * model.mass * model.size * _pace(run))])


def _vector(given: Any) -> Array:
    if (vector := finite(given, "A point or direction")).shape != (3,):
        raise ModelError(f"A point or direction needs three numbers [x, y, z], not {given!r}.")
    return vector


def _require_constant(run: Trajectory, momentum: Array, along: Any, limits: Array, kind: str, unit: str) -> None:
    change, what = momentum - momentum[0], f"The change in {kind} momentum"
    if along is not None:
        if not (length := np.linalg.norm(direction := _vector(along))):
            raise ModelError("`along` has no direction. Give a vector that is not zero.")
        change, what = change @ direction[:, None] / length, f"{what} along {direction.tolist()}"
    _require(run, np.linalg.norm(change, axis=1, keepdims=True), limits, lambda _: (what, unit))


def _agree(run: Results, other: Results, limit: float | None, pair: str) -> None:
    _require_run(run, Results)
    _require_run(other, Results)
    t, model, twin = run.record.t, run.engine.model, other.engine.model
    if t.shape != other.record.t.shape or abs(t - other.record.t).max() > 1e-9 * abs(t).max():
        raise ModelError("The runs have different times. Simulate at the other's, as in system.simulate(other.t).")
    size, things = model.size_at(run.record.p), list[tuple[str, str, float, Callable[[Motion], ca.SX]]]()

    def add(what: str, unit: str, read: Callable[..., ca.SX], name: str, scale: float | None = None) -> None:
        things.append((f"{what} {name!r}", unit, scale or (size if unit == "m" else 1.0), lambda m: read(m, name)))

    for name in (name for name in model.points if name in twin.points):
        add("the point", "m", Motion.position, name)
    for name, joint in model.joints.items():
        # A quaternion has two signs, and some spins are arbitrary. Bodies' orientations stand in for these joints.
        if name in twin.joints and joint.kind == twin.joints[name].kind and not joint.world_rates:
            for k, unit in enumerate(joint.units):
                scale = size if run.engine.space.chart.slides[run.engine.space.rates[name]][k] else 1.0
                add("the joint", unit or "units", lambda m, name, k=k: m.coordinate(name)[k], name, scale)
    for name in (name for name in model.bodies if name in twin.bodies and name != GROUND):
        add("the centre of", "m", lambda m, name: m.position(name, m.model.bodies[name].center), name)
        if np.linalg.matrix_rank(model.value(model.bodies[name].inertia), rtol=1e-9) == 3:
            add("the orientation of", "rad", lambda m, name: ca.vec(m.orientation(name)) / 2**0.5, name)
    if not things:
        raise ModelError("The runs share no point, body or joint by name. Give both mechanisms some named points.")
    first, second = (
        np.reshape(one.evaluate(lambda m: column(*(thing[3](m) for thing in things))), (len(t), -1))
        for one in (run, other)
    )
    motion = Motion(run.engine.kinematics)
    firsts = np.cumsum([0, *(thing[3](motion).numel() for thing in things[:-1])])
    gaps = np.sqrt(np.add.reduceat((first - second) ** 2, firsts, axis=1))
    limits = _limit(limit, 1e-5 * np.array([thing[2] for thing in things]))
    _require(run, gaps, limits, lambda k: (f"The difference between {pair} in {things[k][0]}", things[k][1]))
