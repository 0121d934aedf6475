"""Named results as CasADi expressions, under the same names as a run's."""

from collections.abc import Callable, Mapping
from functools import cached_property, partialmethod
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

import topology
from dae import Export
from topology import Array, Ball, ModelError, Motion, Numeric, Wrench, column, look_up

from ..engine import Engine


class CutJointError(ModelError):
    """The whole turns of a `joint` that closes a loop cannot be told from x."""

    def __init__(self, joint: str) -> None:
        super().__init__(
            f"The joint {joint!r} closes a loop, and its whole turns cannot be told from x. "
            f"Export with keep=[{joint!r}] to give it coordinates of its own."
        )
        self.joint = joint


def keeping_joints[T](build: Callable[[list[str]], T]) -> T:
    """Builds something again until it keeps every joint whose coordinates it asks for."""
    keep: list[str] = []
    while True:
        try:
            return build(keep)
        except CutJointError as error:
            keep.append(error.joint)


def traced(function: Callable[[Any], Any], now: Expressions, subject: str) -> ca.SX:
    """What a user's function makes of the results at one instant, as a column."""
    if not callable(function):
        raise ModelError(f"{subject} must be a function such as `lambda now: now.rate(joint)`, not {function!r}.")
    try:
        return topology.traced(function, now=now)
    except CutJointError:
        raise
    except ModelError as error:
        raise ModelError(f"{subject}: {error}") from error


class Energies(NamedTuple):
    """[J]. Gravity's potential is zero at the world's origin."""

    kinetic: Any
    potential: Any
    total: Any


class Translator:
    """Puts the quantities of an engine in terms of an export's x, z, u, p and t."""

    def __init__(self, engine: Engine, export: Export, near: Array) -> None:
        self.engine, self.export, self._near = engine, export, near

    def __call__(self, expression: ca.SX, *, turns: bool = False, loads: bool = False) -> ca.SX:
        """With `turns`, whole turns of cut joints matter. With `loads`, the share of redundant rows does."""
        equations, nears = self.engine.equations, self.engine.kinematics.nears
        if loads and ca.depends_on(expression, equations.lam):
            expression = ca.substitute(expression, equations.lam, self._shared)
        starts = np.split(self._near, np.cumsum([near.numel() for near in nears.values()]))
        values = [
            self._followed(name, start) if turns and ca.depends_on(expression, near) else column(start)
            for (name, near), start in zip(nears.items(), starts, strict=False)
        ]
        return ca.substitute([expression], [equations.lam, *nears.values()], [self.export.form.lam, *values])[0]

    @cached_property
    def _shared(self) -> ca.SX:
        return self.engine.redundancy.shared(self.export.rows)

    def _followed(self, joint: str, start: Array) -> ca.SX:
        """A cut joint's coordinates where they are a fixed sum of the tree's, as in any flat loop."""
        kinematics, model, chart = self.engine.kinematics, self.engine.model, self.engine.kinematics.chart
        motion, q0 = Motion(kinematics, relative=True), self.export.whole0[: len(chart.drawn)]
        shares = ca.jacobian(motion.resolve(motion.own_rates(joint))[0], kinematics.v)
        poses = np.array(chart.samples(q0, model.size, 1.0, 4))
        evaluate = Numeric.of([kinematics.q, kinematics.near, model.p], [shares])
        values = evaluate.over(len(poses), poses, self._near, self.export.p0)[0].reshape(-1, *shares.shape)
        balls = (
            any(isinstance(move, Ball) for move in model.moves[joint]) or abs(values[..., chart.ball_v]).sum() > 1e-9
        )
        if balls or not np.allclose(values, values[0], atol=1e-9):
            raise CutJointError(joint)
        moved = (kinematics.q - ca.DM(q0))[chart.plain_q.tolist(), 0]
        return column(start) + ca.DM(values[0][:, chart.plain_v]) @ moved


class Expressions:
    """The results at one instant, for costs and constraints: a column for each vector, in SI units and world axes."""

    def __init__(
        self, translator: Translator, arguments: list[Any] | None = None, values: Mapping[str, ca.SX] | None = None
    ) -> None:
        """`arguments` take the place of the export's own symbols."""
        self._values = values or {}
        self._translator, self._quantities, self._own = translator, translator.engine.quantities, arguments is None
        symbols: list[Any] = arguments or translator.export.symbols
        self.x, self.z, self.u, self.p, self.t = symbols

    @property
    def _symbols(self) -> ca.SX:
        """All that a user's function can have got from these results."""
        return column(*self._translator.export.symbols, *self._values.values())

    def _put(self, expression: ca.SX, *, turns: bool = False, loads: bool = False) -> Any:
        expression = self._translator(expression, turns=turns, loads=loads)
        if self._own:
            return expression
        export = self._translator.export
        if self.z is None and ca.depends_on(expression, export.z):
            x, z, u, p, t = export.symbols
            expression = ca.substitute(expression, z, export.solved.call([x, u, p, t])[1])
        arguments = [self.x, export.z0 if self.z is None else self.z, self.u, self.p, self.t]
        return ca.Function("result", export.symbols, [expression])(*arguments)

    def _named(self, key: str, *names: str, turns: bool = False, loads: bool = False) -> Any:
        return self._put(getattr(self._quantities, key)(*names), turns=turns, loads=loads)

    position = partialmethod(_named, "position")
    velocity = partialmethod(_named, "velocity")
    point_acceleration = partialmethod(_named, "point_acceleration")
    orientation = partialmethod(_named, "orientation")
    angular_velocity = partialmethod(_named, "angular_velocity")
    angular_acceleration = partialmethod(_named, "angular_acceleration")
    coordinate = partialmethod(_named, "coordinate", turns=True)
    rate = partialmethod(_named, "rate")
    acceleration = partialmethod(_named, "acceleration")
    input = partialmethod(_named, "input")
    force = partialmethod(_named, "force", loads=True)
    multiplier = partialmethod(_named, "multiplier", loads=True)
    effort = partialmethod(_named, "effort", loads=True)
    center_of_mass = property(lambda self: self._named("center_of_mass"))
    linear_momentum = property(lambda self: self._named("linear_momentum"))
    angular_momentum = property(lambda self: self._named("angular_momentum"))

    def reaction(self, name: str) -> Wrench:
        """The `force` and `torque` in a joint or constraint."""
        wrench = self._named("reaction", name, loads=True)
        return Wrench(wrench[:3], wrench[3:])

    @property
    def energy(self) -> Energies:
        """`kinetic`, `potential` and `total`."""
        kinetic, potential = self._named("kinetic"), self._named("potential")
        return Energies(kinetic, potential, kinetic + potential)

    def parameter(self, name: str) -> Any:
        """One of the mechanism's parameters."""
        return self._put(look_up(self._quantities.model.parameters, name, "parameter"))

    def value(self, name: str) -> ca.SX:
        """One of the `values` of an optimal-control problem, which can change from one solve to the next."""
        return look_up(self._values, name, "value")

    def evaluate(self, function: Callable[[Motion], Any]) -> Any:
        """Any expression of the motion, such as `lambda motion: motion.position("rod", at=[1, 0, 0])`."""
        return self._put(self._quantities.of(function), turns=True)
