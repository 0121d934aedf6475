"""Building a system, assembling its states and running it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, Self, override

from constraints import Given
from dae import Inputs, Signals, SimulationError, Start
from topology import Mechanism, Model, ModelError

from . import options, starts
from .engine import Engine
from .pickling import Rebuilt
from .results import State, Trajectory
from .slings import Slings
from .starts import Parameters
from .stepper import Stepper


class Simulating(Rebuilt):
    """The part of a system that builds its equations, assembles states and runs."""

    def __init__(
        self, mechanism: Mechanism, coordinates: Literal["joint", "absolute"] = "joint", compile: bool | None = None
    ) -> None:
        options.choice(coordinates, ("joint", "absolute"), "set of coordinates")
        if compile not in (True, False, None):
            raise ModelError(f"`compile` must be True, False or None, not {compile!r}.")
        self._built_on(Engine(Model(mechanism), absolute=coordinates == "absolute", compile=compile))

    def _built_on(self, engine: Engine) -> Self:
        self.engine, self.compile = engine, engine.compile
        self.coordinates = "absolute" if engine.absolute else "joint"
        self._default = starts.assembled(engine, p=engine.model.defaults)
        self._idle = Signals(engine.kinematics, None)
        return self

    @property
    def mechanism(self) -> Mechanism:
        """A copy of the mechanism as it was when the system was built."""
        return self.engine.model.mechanism.copy()

    @cached_property
    def _rank(self) -> int:
        return self.engine.rank(self._default.record)

    @property
    def dof(self) -> int:
        """The number of free velocities, at ordinary poses."""
        return self.engine.equations.v.numel() - self._rank

    @property
    def redundant(self) -> int:
        """The number of constraint equations that follow from the others."""
        return len(self.engine.equations.rows) - self._rank

    def assemble(
        self,
        coordinates: Given | None = None,
        rates: Given | None = None,
        *,
        parameters: Parameters | None = None,
        inputs: Inputs | None = None,
        guess: State | Given | None = None,
        t: float = 0.0,
        project: bool = True,
    ) -> State:
        """The state that has the given `coordinates` and `rates`, by joint name, exactly.

        They are reached continuously from the mechanism's own start, so the linkage stays on its branch. The other
        coordinates are the nearest that close the loops, and the other rates take the least kinetic energy. A `guess`,
        as a state or as coordinates, takes the place of that start. With `project=False` the values are used as they
        are, even if they violate the constraints.
        """
        p = self.engine.model.parameter_values(parameters)
        t = options.number(t, "time", -1e300)
        return starts.assembled(self.engine, coordinates, rates, p=p, t=t, guess=guess, inputs=inputs, project=project)

    def simulate(
        self,
        times: Any,
        start: State | Given | None = None,
        inputs: Inputs | None = None,
        parameters: Parameters | None = None,
        tolerance: float = 1e-8,
        integrator: str = "idas",
        formulation: str = "baumgarte",
        *,
        pole: float | None = None,
        damping: float = 1.0,
        progress: Callable[[float], object] | None = None,
    ) -> Trajectory:
        """The motion at `times` [s], of which the first is the start; or at 1001 even times over a duration.

        `start` is a state, or coordinates to assemble one from. Each of the `inputs` is a constant, `Samples`, a
        value for each time, or a CasADi function `f(t)` or `f(t, motion)`. `tolerance` is the error of one step,
        relative to the mechanism's own size and pace. `pole` [1/s] and `damping` set Baumgarte's gains,
        g̈ + 2·damping·pole·ġ + pole²·g = 0, which otherwise follow the motion. `progress` is called with the
        fraction done. After a SimulationError or a KeyboardInterrupt, its `partial` is the trajectory so far.
        """
        settings = options.settings(tolerance, integrator, formulation, pole, damping)
        outputs = options.outputs(times, starts.start_time(start), len(self._default._begun.x))
        if formulation == "minimal" and self._slings:
            begun = self._begin(start, parameters, outputs.start)
            if (run := self._slings.run(begun, outputs, inputs, settings, progress)) is not None:
                return run
        engine, begun = self._prepared(formulation, start, parameters, outputs.start)
        signals = self._idle if inputs is None else Signals(engine.kinematics, inputs, outputs.times)
        try:
            return Trajectory(engine, engine.simulator.run(begun, outputs, signals, settings, progress))
        except (SimulationError, KeyboardInterrupt) as error:
            Trajectory._attach(error, engine)
            raise

    def stepper(
        self,
        start: State | Given | None = None,
        parameters: Parameters | None = None,
        tolerance: float = 1e-8,
        integrator: str | None = None,
        formulation: str = "baumgarte",
        *,
        pole: float | None = None,
        damping: float = 1.0,
    ) -> Stepper:
        """A run for a controller in the loop: `stepper.step(dt, inputs)` gives the next state, and rebuilds nothing.

        The arguments are those of `simulate`. Every step restarts the integrator, so the default is one that starts
        cheaply: "erk", or "rosenbrock" if some force is stiff.
        """
        if integrator is None:
            integrator = options.ABLE.get(formulation, ["rosenbrock" if self.engine.simulator.stiff else "erk"])[0]
        settings = options.settings(tolerance, integrator, formulation, pole, damping)
        t = starts.start_time(start)
        return Stepper(*self._prepared(formulation, start, parameters, t), settings)

    def _prepared(
        self, formulation: str, start: State | Given | None, parameters: Parameters | None, t: float
    ) -> tuple[Engine, Start]:
        """The equations that a formulation runs on, and the start in their terms."""
        engine, begun = self._jointed if formulation == "minimal" else self.engine, self._begin(start, parameters, t)
        if engine is not self.engine:
            begun = starts.resumed(engine, starts.at(self.engine, begun), None, t)
        return engine, begun

    @cached_property
    def _slings(self) -> Slings | None:
        return Slings.of(self.engine)

    @cached_property
    def _jointed(self) -> Engine:
        """The equations in joint coordinates."""
        return Engine(self.engine.model, absolute=False, compile=self.compile) if self.engine.absolute else self.engine

    def _begin(self, start: State | Given | None, parameters: Parameters | None, t: float) -> Start:
        if isinstance(start, State):
            return starts.resumed(self.engine, start, parameters, t)
        if isinstance(start, Trajectory):
            raise ModelError("The start must be one state. For the end of a run, give run[-1].")
        state = (
            self._default
            if start is None and parameters is None and t == 0
            else self.assemble(start, parameters=parameters, t=t)
        )
        return state._begun  # type: ignore[no-any-return]

    @override
    def _recipe(self) -> Callable[[], Self]:
        kind, engine = type(self), self.engine
        return lambda: kind.__new__(kind)._built_on(engine)
