"""Results by name, each computed when it is first asked for."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self, overload

import numpy as np

from dae import Record
from topology import Array, Mechanism, ModelError, Motion

from .bundles import Drift, Energy, Reaction
from .engine import Engine, Result
from .presenting import Presenting

_COMPONENTS = tuple(f"{vector}.{axis}" for vector in ("force", "torque") for axis in "xyz")


class Results:
    """What a state and a trajectory share. Everything is in SI units and world axes.

    A trajectory's arrays have a leading axis for time. A joint with one coordinate has no axis for it.
    """

    def __init__(self, engine: Engine, record: Record, solved: tuple[Array, Array] | None = None) -> None:
        """`solved` gives v̇ and λ, where they do not follow from the states and inputs."""
        self.engine, self.record, self._given = engine, record, solved
        self._tables: dict[tuple[str, ...], Array] = {}

    def __getstate__(self) -> dict[str, Any]:
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached} | {"_tables": {}}

    def _shaped(self, rows: Array) -> Any:
        """An array with a row for each time, as this kind of result gives it."""
        return rows

    @property
    def t(self) -> Any:
        """The time [s]."""
        return self._shaped(self.record.t)

    @property
    def mechanism(self) -> Mechanism:
        """A copy of the mechanism, with the parameters of these results."""
        mechanism = self.engine.model.mechanism.copy()
        mechanism.parameters = self.parameters
        return mechanism

    @property
    def parameters(self) -> dict[str, float]:
        """The values of all parameters."""
        return dict(zip(self.engine.model.parameters, self.record.p.tolist(), strict=True))

    def position(self, point: str) -> Array:
        """Of a point or, if no point has that name, of a body's centre of mass [m]."""
        if isinstance(point, str) and (columns := self.engine.point_columns.get(point)):
            return self._shaped(self._points[:, columns].copy())  # type: ignore[no-any-return]
        return self._vector("position", point)

    def velocity(self, point: str) -> Array:
        """Of a point or a body's centre of mass [m/s]."""
        return self._vector("velocity", point)

    def point_acceleration(self, point: str) -> Array:
        """Of a point or a body's centre of mass [m/s²]."""
        return self._vector("point_acceleration", point)

    def orientation(self, body: str) -> Array:
        """The 3x3 rotation that takes a body's vectors, as drawn, to where they point now."""
        return self._vector("orientation", body)

    def angular_velocity(self, body: str) -> Array:
        """Of a body [rad/s]."""
        return self._vector("angular_velocity", body)

    def angular_acceleration(self, body: str) -> Array:
        """Of a body [rad/s²]."""
        return self._vector("angular_acceleration", body)

    def coordinate(self, joint: str) -> Any:
        """Of a joint. Angles are never wrapped."""
        return self._named("coordinate", joint)

    def rate(self, joint: str) -> Any:
        """Of a joint."""
        return self._named("rate", joint)

    def acceleration(self, name: str) -> Any:
        """The derivative of a joint's rate or, if no joint has that name, of a point's velocity."""
        return self._named("acceleration", name)

    def reaction(self, name: str) -> Reaction:
        """In a joint, without the efforts along its freedoms; or, if no joint has that name, in a constraint."""
        wrench = self._vector("reaction", name, loads=True)
        return Reaction(wrench[..., :3], wrench[..., 3:], lambda: self._undetermined(name))

    def force(self, name: str) -> Array:
        """What a constraint or a force puts on the last body that it names [N]."""
        return self._vector("force", name, loads=True)

    def multiplier(self, constraint: str) -> Any:
        """A constraint's λ: for a rod, its tension [N]."""
        return self._named("multiplier", constraint, loads=True)

    def effort(self, name: str, joint: str | None = None) -> Any:
        """The torque or force that a motor, driver, coupling or joint spring puts along its joint, or along `joint`."""
        return self._named("effort", name, *([] if joint is None else [joint]), loads=True)

    def input(self, name: str) -> Any:
        """The value of an input."""
        return self._named("input", name)

    @property
    def center_of_mass(self) -> Array:
        """Of all bodies [m]."""
        return self._vector("center_of_mass")

    @property
    def linear_momentum(self) -> Array:
        """Of all bodies [kg m/s]."""
        return self._vector("linear_momentum")

    @property
    def angular_momentum(self) -> Array:
        """Of all bodies, about the world's origin [kg m²/s]."""
        return self._vector("angular_momentum")

    @property
    def energy(self) -> Energy:
        """`kinetic`, `potential`, `total`, `work` and `balance`."""
        return Energy(self)

    @property
    def drift(self) -> Drift:
        """`position` and `velocity`."""
        return Drift(self)

    def evaluate(self, function: Callable[[Motion], Any]) -> Any:
        """Any CasADi expression of the motion, such as `lambda motion: motion.position("rod", at=[1, 0, 0])`."""
        if not callable(function):
            raise ModelError(f"Give a function of the motion, not {function!r}.")
        return self._squeezed(self._evaluated(self.engine.compiled(self.engine.quantities.of(function))))

    def _table(self, *key: str, loads: bool = False) -> Array:
        """A quantity with a row for each time. With `loads`, redundant rows share the load by least norm."""
        result = self.engine.result(*key)
        if key not in self._tables:
            self._tables[key] = self._evaluated(result, loads=loads)
        return self._tables[key].copy()

    def _named(self, *key: str, loads: bool = False) -> Any:
        """`_table`, with no axis for a single number."""
        return self._squeezed(self._table(*key, loads=loads))

    def _squeezed(self, rows: Array) -> Any:
        return self._shaped(rows[:, 0] if rows.shape[1:] == (1,) else rows)

    def _vector(self, *key: str, loads: bool = False) -> Array:
        return self._shaped(self._table(*key, loads=loads))  # type: ignore[no-any-return]

    def _evaluated(self, result: Result, *, loads: bool = False) -> Array:
        arguments = self._arguments
        if result.dynamic:
            arguments = [*arguments, self._solved[0], self._least_norm if loads else self._solved[1]]
        return result.evaluate.over(len(self.record.t), *arguments)[0].reshape(len(self.record.t), *result.shape)

    @cached_property
    def _arguments(self) -> list[Array]:
        record = self.record
        return [record.t[:, None], np.ascontiguousarray(record.x), record.near, record.u, record.p]

    @cached_property
    def _points(self) -> Array:
        return self.engine.points(self.record)

    @cached_property
    def _joint_space(self) -> list[Array]:
        """Q and V: the own coordinates and rates of all joints, with a row for each time."""
        return self.engine.from_tree.over(len(self.record.t), self.record.x, self.record.near, self.record.p)

    @cached_property
    def _solved(self) -> tuple[Array, Array]:
        """v̇ and a λ that fits it, with a row for each time."""
        if self._given is not None:
            return self._given
        t, x, _, u, p = self._arguments
        v_dot, lam, *_ = self.engine.simulator.stabilised.evaluate.over(len(t), t, x, u, p, self.record.gains)
        return v_dot, lam

    @cached_property
    def _rank(self) -> int:
        return self.engine.rank(self.record)

    @cached_property
    def _least_norm(self) -> Array:
        if self._rank == len(self.engine.equations.rows):
            return self._solved[1]
        return self.engine.redundancy.least_norm([*self._arguments, *self._solved], self._rank)

    @cached_property
    def _stress(self) -> Array:
        return self.engine.redundancy.any_stress([*self._arguments, *self._solved], self._rank)

    def _undetermined(self, name: str) -> tuple[str, ...]:
        result = self.engine.result("reaction", name)
        if self._rank == len(self.engine.equations.rows) or not result.dynamic:
            return ()
        base = self._table("reaction", name, loads=True)
        size = max(float(abs(base).max()), 1.0)
        lam = self._least_norm + size * self._stress
        change = abs(result.evaluate.over(len(base), *self._arguments, self._solved[0], lam)[0] - base).max(axis=0)
        changed = change > 1e-6 * size * np.repeat([1.0, self.engine.model.size], 3)
        return tuple(component for component, loose in zip(_COMPONENTS, changed, strict=True) if loose)


class State(Results):
    """The mechanism at one time. It can be the `start` of a run."""

    _held: tuple[dict[str, Array], dict[str, Array]] | None = None  # the coordinates and rates it was assembled from
    _begun: Any = None  # the Start that it was made from

    def _shaped(self, rows: Array) -> Any:
        """Without the axis for time."""
        return rows[0] if rows.ndim > 1 else float(rows[0])

    def __repr__(self) -> str:
        return f"<State of {self.engine.model.mechanism.name!r} at t = {self.t:g} s>"


class Trajectory(Results, Presenting):
    """The mechanism at a series of times. `run[k]` is a state, and `run[a:b]` a part of the run."""

    @classmethod
    def _attach(cls, error: BaseException, engine: Engine) -> None:
        """Turns the record that a failed run leaves as `partial` into a trajectory."""
        if isinstance(partial := getattr(error, "partial", None), Record):
            vars(error)["partial"] = cls(engine, partial)

    def __len__(self) -> int:
        return len(self.record.t)

    @overload
    def __getitem__(self, index: int) -> State: ...
    @overload
    def __getitem__(self, index: slice | Array) -> Self: ...
    def __getitem__(self, index: Any) -> State | Trajectory:
        if isinstance(index, str):
            raise ModelError(f"A run is indexed by its times. For a result, ask such as position({index!r}).")
        single = np.ndim(index) == 0 and not isinstance(index, slice)
        rows = [range(len(self))[index]] if single else index
        given = None if self._given is None else (self._given[0][rows], self._given[1][rows])
        return (State if single else Trajectory)(self.engine, self.record.rows(rows), given)

    def __iter__(self) -> Iterator[State]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        span = f" from {self.t[0]:g} to {self.t[-1]:g} s" if len(self) else ""
        return f"<Trajectory of {self.engine.model.mechanism.name!r}: {len(self)} times{span}>"
