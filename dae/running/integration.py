"""Builds integrators for a program, interpreted or native, and keeps them."""

import time
from collections.abc import Hashable
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from topology import Array

from ..native.library import Library
from ..native.rental import EXPECTED, Rental
from .program import Program
from .runners import Native, Plugin, Runner

INTEGRATORS = ("idas", "erk", "rosenbrock", "cvodes")
SUNDIALS = ("idas", "cvodes")
_WHOLE = ("erk", "rosenbrock")  # CasADi can generate these
_MOST_KEPT = 64
_MOST_COMPILED = 10_000  # output times, each a constant in the C
_PILOT = 0.01
_DOUBT = 1.5  # a run this much dearer than compiling still costs less than twice the best


class Grid(NamedTuple):
    """Output times after 0, ending at 1."""

    key: Hashable
    taus: Array

    @classmethod
    def of(cls, taus: Array) -> Grid:
        """All even grids of one length share an integrator."""
        even = np.arange(1, len(taus) + 1) / len(taus)
        return cls(len(taus), even) if abs(taus - even).max() < 1e-14 else cls(taus.tobytes(), taus)


END = Grid.of(np.ones(1))


class Use(Enum):
    """What a grid is for. An integrator is compiled for a whole run at even times, and else only once that pays."""

    WHOLE = auto()
    SEGMENTS = auto()
    ONCE = auto()


class Method(NamedTuple):
    """An integrator and what it is told about the problem."""

    integrator: str
    stiff: bool  # whether Newton's method needs the whole Jacobian
    sudden: bool = False  # whether a force may come out of nowhere
    steps: int = 1  # the fewest that it may take, so as to miss none
    law: str | None = None  # the key of a control law
    gentle: bool = False  # whether IDAS begins with a tiny step, which a stiff start needs
    patient: bool = False  # whether it may take millions of steps from one output to the next

    def over(self, share: float) -> Method:
        """For a share of the run. The steps are a power of two, so that segments have few integrators between them."""
        return self._replace(steps=1 << max(round(self.steps * share) - 1, 0).bit_length()) if self.steps > 1 else self


def _timed(runner: Runner, y0: Array, z0: Array, P: Array, out: Array) -> float:
    began = time.perf_counter()
    runner(y0, z0, P, out)
    EXPECTED.get().seconds += (seconds := time.perf_counter() - began)
    return seconds


class Integration:
    """Runs a program over segments of time."""

    def __init__(self, program: Program, compile: bool | None) -> None:
        self.program, self._compile = program, compile
        self.equations = Rental(program.library, compile)
        self._laws: dict[str, ca.SX] = {}
        self._kept: dict[Hashable, Any] = {}
        self._piloted: dict[Hashable, float] = {}

    def register(self, law: ca.SX, key: str) -> None:
        """Makes a control law known by its key."""
        if len(self._laws) > 10 * _MOST_KEPT:
            self._laws.clear()
        self._laws[key] = law

    def run(self, method: Method, grid: Grid, y0: Array, z0: Array, P: Array, out: Array, use: Use = Use.WHOLE) -> None:
        """Fills a row of `out` for each output."""
        if (settled := self._kept.get((method, grid.key))) is not None:
            _timed(settled, y0, z0, P, out)
            return
        if self.equations.undecided and not self.equations.bought():
            self.equations.bought(self._forecast(method, y0, z0, P))
        runner, rental = self._runner(method, grid, use, (y0, z0, P))
        if not rental.undecided and use is not Use.ONCE and not len(z0):
            self._keep((method, grid.key), lambda: runner)
        rental.charge(_timed(runner, y0, z0, P, out))

    def chain(self, method: Method, y0: Array, Ps: Array, out: Array) -> None:
        """Runs a segment for each row of `Ps`, each from the end of the last, with no Python in between."""
        runner, rental = self._runner(method, END, Use.SEGMENTS)
        chained = self._keep(("chain", runner.function, len(Ps)), lambda: Plugin.chained(runner.function, len(Ps)))
        rental.charge(_timed(chained, y0, y0[:0], Ps, out))

    def _runner(self, method: Method, grid: Grid, use: Use, start: tuple[Array, ...] = ()) -> tuple[Runner, Rental]:
        """The best that is paid for, and the rental that its time counts towards."""
        native = self.equations.bought()
        plugin = self._plugin(method, grid, native=native, start=start)
        if not native or use is Use.ONCE or method.integrator not in _WHOLE or self.program.form.z.numel():
            return plugin, self.equations
        insist = self._compile if use is Use.WHOLE and isinstance(grid.key, int) and not method.law else None
        insist = insist if len(grid.taus) <= _MOST_COMPILED else None
        rental = self._keep(("whole", method, grid.key, insist), lambda: Rental(self._whole(method, grid), insist))
        return Native(rental.library) if rental.bought() else plugin, rental

    def _forecast(self, method: Method, y0: Array, z0: Array, P: Array) -> float:
        """The seconds that an interpreted run would take, from ever longer parts of it."""
        key = method, round(np.log2(P[1])), round(np.log10(P[-1]))
        if key not in self._piloted:
            price, share, last = self.program.library.seconds, _PILOT, None
            runner = self._plugin(method, END, native=False, start=(y0, z0, P))
            while True:
                short = P.copy()
                short[1] *= share
                seconds = _timed(runner, y0, z0, short, np.empty((1, len(y0))))
                # The difference leaves out the cost of starting, and of transients that die away.
                forecast = seconds / share if last is None else seconds + (seconds - last) * (2 / share - 2)
                if forecast < price or share > 0.2 or seconds > price / (4 if last is None else 16):
                    break
                share, last = 2 * share, seconds
            self._piloted[key] = forecast / _DOUBT
        return self._piloted[key]

    def _keep(self, key: Hashable, make: Any) -> Any:
        if (kept := self._kept.get(key)) is None:
            kept = make()
            if len(self._kept) >= _MOST_KEPT:
                self._kept = {}
            self._kept[key] = kept
        return kept

    def _whole(self, method: Method, grid: Grid) -> Library:
        integrator = self._plugin(method, grid, native=True).function
        calls = [self.program.library, *([self._jacobian] if self._exact(method) else [])]
        content = f"{method}{grid.key!r}{self._options(method, grid)}"
        return Library(integrator, calls, content)

    def _plugin(self, method: Method, grid: Grid, *, native: bool, start: tuple[Array, ...] = ()) -> Plugin:
        def build() -> Plugin:
            functions = self._keep(("functions", method, native), lambda: self._functions(method, native=native))
            options = self._options(method, grid) | {"cache": functions}
            if implicit:  # IDAS starts a DAE reliably only from exact rates
                rates = functions["daeF"].call([0, start[0], start[1], start[2], []])[0]
                options |= {"init_xdot": rates.nonzeros()}
            return Plugin(ca.integrator("run", method.integrator, self._outline, 0.0, grid.taus.tolist(), options))

        implicit = bool(self.program.form.z.numel()) and method.integrator == "idas"
        return build() if implicit else self._keep(("plugin", method, grid.key, native), build)

    def _options(self, method: Method, grid: Grid) -> dict[str, Any]:
        options: dict[str, Any] = {"abstol": 1.0, "reltol": 2e-15, "show_eval_warnings": False}
        options["max_num_steps"] = 5_000_000 if method.patient else 20_000
        if method.steps > 1:
            options["max_step_size"] = 1 / method.steps
        match method.integrator:
            case "idas":
                options |= {"disable_internal_warnings": True}
                if self.program.form.z.numel():
                    options |= {"suppress_algebraic": True, "calc_ic": False}
                elif method.gentle:
                    options |= {"calc_ic": False, "step0": 1e-12}
            case "cvodes":
                options |= {"disable_internal_warnings": True, "linear_multistep_method": "adams"}
                options |= {} if method.stiff else {"nonlinear_solver_iteration": "functional"}
            case _:
                options |= {"step0": 1e-2 if len(grid.taus) > 1 else 1.0, "min_step_size": 1e-15}
        return options

    @cached_property
    def _outline(self) -> ca.Function:
        """A stand-in DAE of the right sizes. The real functions are handed over ready made, so CasADi derives none."""
        program = self.program
        inputs = [program.tau, program.y, program.form.z, program.P, ca.SX(0, 1)]
        outputs = [program.y * np.nan, program.form.z, ca.SX(0, 1), ca.SX(0, 1)]
        return ca.Function("dae", inputs, outputs, ca.dyn_in(), ca.dyn_out())

    def _exact(self, method: Method) -> bool:
        small = self.program.function.n_instructions() * self.program.nx < 15_000
        return method.integrator == "rosenbrock" and small and method.law is None and not self.program.form.z.numel()

    @cached_property
    def _jacobian(self) -> Library:
        return Library(self.program.exact_jacobian(with_time=True))

    def _functions(self, method: Method, *, native: bool) -> dict[str, ca.Function]:
        program, with_time = self.program, method.integrator == "rosenbrock"
        function = program.library.function if native else program.function
        if method.law is not None:
            function = program.controlled(function, self._laws[method.law])
        if method.sudden and method.integrator != "erk":
            function = program.flushed(function)
        functions = {"rhsF": function} if method.integrator in _WHOLE else {"daeF": program.for_sundials(function)}
        if method.integrator == "erk":
            return functions
        if program.form.z.numel():
            jacobian = self._keep(("exact", with_time), lambda: program.exact_jacobian(with_time=with_time))
        elif self._exact(method):
            jacobian = self._jacobian.function if native else self._jacobian.source
        elif method.stiff or with_time:
            jacobian = program.differenced_jacobian(function, with_time=with_time)
        else:
            jacobian = program.kinematic_jacobian
        return functions | {"jacF": jacobian}
