"""The stages that a system is built from, each made once and only when it is needed."""

import time
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple, override

import casadi as ca
import numpy as np

from constraints import Assembly, Closure, Manifold
from dae import (
    Library,
    Quantities,
    Record,
    Redundancy,
    Rental,
    Simulator,
    Start,
    Surroundings,
    equations_of_motion,
    kinetic_energy,
)
from topology import Array, JointSpace, Model, Numeric, column

from .pickling import Rebuilt


class Result(NamedTuple):
    """A compiled quantity. One that involves forces takes v̇ and λ as well."""

    evaluate: Numeric
    shape: tuple[int, ...]
    dynamic: bool


class Engine(Rebuilt):
    """One model in one set of coordinates. The joints in `keep` have coordinates even where they close a loop."""

    def __init__(self, model: Model, *, absolute: bool, compile: bool | None, keep: Collection[str] = ()) -> None:
        self.model, self.absolute, self.compile, self.keep = model, absolute, compile, tuple(keep)
        self.equations = equations_of_motion(model, keep, absolute=absolute)
        self.kinematics = self.equations.kinematics
        self.space = JointSpace(model, self.kinematics)
        self.closure = Closure(self.space, self.equations.rows)
        self._surroundings = Surroundings(self.equations, self.closure)
        self.simulator = Simulator(self.equations, self._surroundings, compile)
        self.quantities = Quantities(self.equations)
        self.redundancy = Redundancy(self.quantities)
        self.assembly = Assembly(self.closure, lambda: kinetic_energy(self.space.kinematics))
        self.point_columns = {name: slice(3 * k, 3 * k + 3) for k, name in enumerate(model.points)}
        self._results: dict[tuple[str, ...], Result] = {}

    @override
    def _recipe(self) -> Callable[[], Engine]:
        mechanism, absolute, compile, keep = self.model.mechanism, self.absolute, self.compile, self.keep
        return lambda: Engine(Model(mechanism), absolute=absolute, compile=compile, keep=keep)

    def manifold(self, p: Array, t: float = 0.0) -> Manifold:
        """The constraints in joint space."""
        return Manifold(self.closure, p, t)

    def start(self, t: float, Q: Array, V: Array, p: Array, s: Array | None = None) -> Start:
        """A state from the coordinates and rates of all joints, and perhaps the forces' own states."""
        q, v, near = self.to_tree(Q, V, p)
        own = np.zeros(self.equations.s.numel()) if s is None else s
        return Start(t, np.concatenate([q, v, own]), near, p, fresh=s is None)

    @property
    def to_tree(self) -> Numeric:
        """q, v and near from Q, V and p."""
        return self._surroundings.to_tree

    @property
    def from_tree(self) -> Numeric:
        """Q and V from x, near and p."""
        return self._surroundings.from_tree

    def rank(self, record: Record) -> int:
        """Of G, at ordinary poses near a record's first."""
        if not self.equations.rows.live:
            return 0
        t, x, p = float(record.t[0]), record.x[0], record.p
        if self.simulator.stabilised.tune(t, x, record.u[0], p).active.all():
            return len(self.equations.rows.live)
        return self._surroundings.ordinary(t, x, record.near[0], p)[1]

    def result(self, *key: str) -> Result:
        """The quantity named by a method of `Quantities` and its arguments."""
        if not all(isinstance(part, str) for part in key) or key not in self._results:
            self._results[key] = self.compiled(getattr(self.quantities, key[0])(*key[1:]))
        return self._results[key]

    def compiled(self, expression: ca.SX) -> Result:
        """An expression of the quantities' symbols, ready to evaluate."""
        symbols = self.quantities.symbols
        dynamic = bool(expression.numel()) and ca.depends_on(expression, column(*symbols[5:]))
        shape = expression.shape if expression.size2() > 1 else (expression.numel(),)
        return Result(Numeric.of(symbols if dynamic else symbols[:5], [expression]), shape, dynamic)

    def points(self, record: Record) -> Array:
        """The positions of all named points, side by side. Of all results, only these are worth native code."""
        rental, began = self._points, time.perf_counter()
        evaluate = self._native_points if rental.bought() else self._interpreted_points
        (positions,) = evaluate.over(len(record.t), record.x, record.p)
        rental.charge(time.perf_counter() - began)
        return positions

    @cached_property
    def _interpreted_points(self) -> Numeric:
        positions = self.quantities.of(lambda motion: column(*map(motion.position, self.model.points)))
        return Numeric.of([self.equations.x, self.model.p], [positions])

    @cached_property
    def _points(self) -> Rental:
        return Rental(Library(self._interpreted_points.function), self.compile)

    @cached_property
    def _native_points(self) -> Numeric:
        return Numeric(self._points.library.function)
