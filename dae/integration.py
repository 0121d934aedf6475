"""Builds integrators for a program, interpreted or native, and keeps them."""

import time
from collections.abc import Hashable
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from topology import Array

from .native import Library
from .program import Program
from .rental import EXPECTED, Rental
from .runners import Native, Plugin, Runner

INTEGRATORS = ("idas", "erk", "rosenbrock", "cvodes")
_WHOLE = ("erk", "rosenbrock")  # CasADi can generate these
_MOST_KEPT = 64
_PILOT = 0.02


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
    timed: bool = False  # whether time itself brings forces, which a long step could miss
    law: str | None = None  # the key of a control law
    gentle: bool = False  # whether IDAS begins with a tiny step, which a stiff start needs
    brief: bool = False  # whether the run only looks for the moment of a failure, and so gives up early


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
        repeated = use is not Use.ONCE and not method.brief
        if (settled := self._kept.get((method, grid.key))) is not None:
            _timed(settled, y0, z0, P, out)
            return
        native = self.equations.bought()
        if self.equations.undecided:
            native = self.equations.bought(self._forecast(method, y0, z0, P))
        runner: Runner = self._plugin(method, grid, native=native, start=(y0, z0, P))
        rental = self.equations
        if native and repeated and method.integrator in _WHOLE and not len(z0):
            insist = self._compile if use is Use.WHOLE and isinstance(grid.key, int) and not method.law else None
            rental = self._keep(("whole", method, grid.key, insist), lambda: Rental(self._whole(method, grid), insist))
            if rental.bought():
                runner = Native(rental.library)
        if not rental.undecided and repeated and not len(z0):
            self._keep((method, grid.key), lambda: runner)
        rental.charge(_timed(runner, y0, z0, P, out))

    def _forecast(self, method: Method, y0: Array, z0: Array, P: Array) -> float:
        """The seconds that an interpreted run would take, from its first few percent."""
        key = method, round(np.log2(P[1])), round(np.log10(P[-1]))
        if key not in self._piloted:
            seconds = []
            for share in (_PILOT, 2 * _PILOT):  # the difference leaves out the cost of starting
                short = P.copy()
                short[1] *= share
                runner = self._plugin(method, END, native=False, start=(y0, z0, short))
                seconds.append(_timed(runner, y0, z0, short, np.empty((1, len(y0)))))
                if seconds[0] / _PILOT < self.program.library.seconds or seconds[0] > self.program.library.seconds / 4:
                    seconds.insert(0, 0.0)
                    break
            self._piloted[key] = (seconds[1] - seconds[0]) / _PILOT
        return self._piloted[key]

    def _keep(self, key: Hashable, make: Any) -> Any:
        if (kept := self._kept.get(key)) is None:
            kept = make()
            if len(self._kept) >= _MOST_KEPT:
                self._kept = {}
            self._kept[key] = kept
        return kept

    def _whole(self, method: Method, grid: Grid) -> Library:
        integrator = self._plugin(method, grid, native=True).integrator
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
        return build() if implicit else self._keep(("plugin", method, grid.key, native), build)  # type: ignore[no-any-return]

    def _options(self, method: Method, grid: Grid) -> dict[str, Any]:
        options: dict[str, Any] = {"abstol": 1.0, "reltol": 2e-15, "show_eval_warnings": False}
        options["max_num_steps"] = 5000 if method.brief else max(100_000, 5_000_000 // len(grid.taus))
        if method.timed:
            options["max_step_size"] = max(float(np.diff(grid.taus, prepend=0).max()), 1e-3)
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
