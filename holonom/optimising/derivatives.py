"""Derivatives of a simulation by its parameters, its inputs and its start."""

from collections.abc import Callable, Collection
from typing import Any

import casadi as ca
import numpy as np

from dae import Assembled, Inputs, Signals, SimulationError, assembly, may_jump, simulation, with_own_states
from topology import Array, ModelError, listing, look_up, require_names

from ..results import Trajectory
from .exported import Exported
from .expressions import Expressions, traced

_ARGUMENTS = "parameters", "inputs", "coordinates", "rates"


class Derivatives:
    """A result along a `run`, and its derivatives.

    Each has the shape of `value`, with a further axis if it is by several numbers.
    """

    def __init__(
        self,
        dae: Exported,
        run: Trajectory,
        result: Callable[[Expressions], Any],
        inputs: Inputs | None,
        start: tuple[Assembled, Collection[str], Collection[str]],
        tolerance: float,
    ) -> None:
        """`start` is how the run's first state was assembled, and from the coordinates and rates of which joints."""
        self.run, self._dae, (self._state, *self._held) = run, dae, start
        export, self._signals = dae.export, Signals(dae.engine.kinematics, inputs, run.t)
        law = self._signals.law
        self._law = ca.SX.zeros(dae.u.numel(), 1) if law is None else dae.expressed(law)
        (expression,) = export.explicit(traced(result, dae, "The `result`"))
        x = run.record.x if run.engine is dae.engine else dae.vector(run)
        self._simulation = simulation(export, run.record._replace(x=x), self._signals, self._law, expression, tolerance)
        self._may_jump = may_jump(export, self._law)
        self._functions: dict[tuple[tuple[str, ...], ...], ca.Function] = {}
        values, last, _ = _called(self._function((), ()), 0, 0, 0, 0)
        self._shape = (len(run), *values.shape[:1] * (len(values) > 1))
        self.value: Array = values.T.reshape(self._shape)
        nq, chart = export.equations.q.numel(), dae.engine.kinematics.chart
        apart = chart.difference(x[-1, :nq], last[:nq, 0]) / chart.scales(export.tuning.size)[1]
        if not abs(apart).max(initial=0) < max(1e-3, 100 * tolerance**0.5):
            raise SimulationError(
                "This run has no derivatives that can be trusted: it passes a singular pose, or is too sensitive to "
                "its start. Take a shorter time.",
                partial=run,
            )

    def function(self, coordinates: Collection[str] = (), rates: Collection[str] = ()) -> ca.Function:
        """(parameters, inputs, coordinates, rates) → result, which CasADi differentiates in either mode.

        Each argument is a change from this run's, and zero if left out: of all parameters, of all inputs with a column
        for each interval between the times, and of the named joints' start. The result has a column for each time.
        """
        names = (tuple(require_names(joints, "joints")) for joints in (coordinates, rates))
        return self._function(*names).slice("simulation", range(4), [0])

    def _function(self, coordinates: tuple[str, ...], rates: tuple[str, ...]) -> ca.Function:
        if (found := self._functions.get((coordinates, rates))) is not None:
            return found
        dae, engine, changes, held = self._dae, self._dae.engine, [], []
        for what, chosen, given in zip(_ARGUMENTS[2:], (coordinates, rates), self._held, strict=True):
            count = sum(self._count(name) for name in dict.fromkeys(chosen))
            held.append(list(dict.fromkeys([*chosen, *given])))
            own = ca.MX.sym(what, count)
            changes.append((own, ca.vertcat(own, ca.DM.zeros(sum(map(self._count, held[-1])) - count))))
        change, added = ca.MX.sym("parameters", len(dae.p0)), ca.MX.sym("inputs", len(dae.u0), len(self.run) - 1)
        p = ca.DM(dae.p0) + change
        Q, V, violated = assembly(engine.closure, self._state, *held).call([p, *(whole for _, whole in changes)])
        x = ca.vertcat(*engine.to_tree.function.call([Q, V, p])[:2])
        if own_states := dae.x0[x.numel() :].tolist():
            x = ca.vertcat(x, *own_states)
            if self._state.fresh:
                u = ca.DM(self._signals.pieces(self.run.t[:1])[0].T) + added[:, 0]
                x = with_own_states(dae.export, self._law)(x, u, p)
        arguments, outputs = [change, added, *(own for own, _ in changes)], [*self._simulation(x, p, added), violated]
        found = ca.Function("whole", arguments, outputs, list(_ARGUMENTS), ["result", "last", "violated"])
        return self._functions.setdefault((coordinates, rates), found)

    def _count(self, joint: str) -> int:
        rates = look_up(self._dae.engine.space.rates, joint, "joint")
        return int(rates.stop - rates.start)

    def by_parameter(self, name: str) -> Array:
        """Where the geometry changes, the start is assembled again as `simulate` does it."""
        k = look_up({name: k for k, name in enumerate(self._dae.export.names.p)}, name, "parameter")
        return self._along(name, 0, np.eye(len(self._dae.p0))[:, [k]], self._dae.export.scales.p[k])

    def by_input(self, name: str) -> Array:
        """By a constant that is added to the input for the whole run."""
        dae = self._dae
        picks = dae.engine.model.value(ca.jacobian(dae.u, dae.input(name))).reshape(len(dae.u0), -1)
        return self._along(name, 1, np.tile(picks, (len(self.run) - 1, 1)), float((dae.export.scales.u @ picks).min()))

    def by_coordinate(self, joint: str) -> Array:
        """By a joint's start. That of a quaternion is by a small turn, in the joint's own axes."""
        return self._along(joint, 2, np.eye(self._count(joint)), coordinates=(joint,))

    def by_rate(self, joint: str) -> Array:
        """By a joint's rate at the start."""
        return self._along(joint, 3, np.eye(self._count(joint)), rates=(joint,))

    def _along(
        self,
        name: str,
        argument: int,
        directions: Array,
        size: float = 1.0,
        coordinates: tuple[str, ...] = (),
        rates: tuple[str, ...] = (),
    ) -> Array:
        function, amounts = self._function(coordinates, rates), ca.MX.sym("amounts", directions.shape[1])
        arguments = [ca.MX.zeros(*function.size_in(k)) for k in range(4)]
        arguments[argument] = ca.reshape(ca.DM(directions) @ amounts, *function.size_in(argument))
        result, _, violated = function.call(arguments)
        slopes = ca.jtimes(ca.veccat(result, violated), amounts, ca.DM.eye(amounts.numel()))
        found, broken = np.vsplit(_called(ca.Function("slopes", [amounts], [slopes]), 0)[0], [result.numel()])
        if abs(broken).max(initial=0) * size > 1e-6 * max(1.0, self._dae.export.tuning.pace):
            others = [one for given in self._held for one in given if one != name]
            raise ModelError(
                f"{name!r} cannot change by itself: the constraints"
                + (f" and the start given for {listing(others)}" if others else "")
                + " hold it. Start from fewer values, or change together all that must agree, through `function`."
            )
        if self._may_jump:
            self._require_smooth(name, ca.Function("varied", [amounts], [ca.vec(result)]), found.sum(axis=1), size)
        return found.reshape(*self._shape, *found.shape[1:] * (found.shape[1] > 1))

    def _require_smooth(self, name: str, varied: ca.Function, slopes: Array, size: float) -> None:
        """The integrator's derivatives miss what a jump in a force does when its time moves. Differences see it."""
        for step in (1e-4 * size, 1e-6 * size):
            differences = (_called(varied, step)[0] - _called(varied, -step)[0]).ravel() / (2 * step)
            if abs(differences - slopes).max() <= 1e-2 * abs(slopes).max() + 1e-4 * abs(self.value).max() / size:
                return
        raise SimulationError(
            f"A force jumps at a time that depends on {name!r}, so the derivative would be wrong. "
            "Smooth the jump, as with casadi.tanh.",
            partial=self.run,
        )


def _called(function: ca.Function, *arguments: float) -> list[Array]:
    try:
        return [value.full() for value in function.call(list(arguments))]
    except RuntimeError as error:
        if "KeyboardInterrupt" in str(error):
            raise KeyboardInterrupt from None
        raise SimulationError(
            "The derivatives cannot be integrated. Keep clear of singular poses, or smooth the forces."
        ) from error
