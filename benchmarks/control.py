"""Optimal control: the examples from a mechanism to a plan, one step of MPC, and how the cost grows."""

import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np

import holonom as hn

from .families import four_bar_ladder
from .measuring import once, print_table

sys.path.append(str(Path(__file__).parents[1] / "examples"))


def examples() -> Iterator[list[object]]:
    """Everything but the imports counts."""
    for name in ("swing_up", "linkage_cycle", "fit_parameters", "delta_move"):
        example = importlib.import_module(name)
        building, system = once(lambda example=example: hn.System(example.build()))
        solving, plan = once(lambda example=example, system=system: example.optimise(system))
        yield [name, building, solving, building + solving, plan.iterations]


def predictive() -> Iterator[list[object]]:
    """A step is one call of `solve`. The first sets the solver up."""
    example, steps = importlib.import_module("five_bar_mpc"), []
    system = hn.System(example.build())
    stating, problem = once(lambda: example.controller(system))

    def solve(*arguments: Any, **named: Any) -> hn.Plan:
        seconds, plan = once(lambda: problem.solve(*arguments, **named))
        steps.append((1000 * seconds, plan.iterations))
        return plan

    example.closed_loop(system, solve, 200)
    times, iterations = np.array(steps[1:]).T
    yield [1000 * stating + steps[0][0], *np.percentile(times, [50, 95, 100]).tolist(), float(iterations.mean())]


def growth() -> Iterator[list[object]]:
    """The least effort that brings a swinging ladder to rest."""
    for loops, intervals in [(1, 20), (1, 200), (4, 20), (16, 20)]:
        stated = {"end": {"pivot0": 0.5}, "cost": lambda now: ca.sumsqr(now.u), "intervals": intervals}
        mechanism = hn.Mechanism.from_dict(four_bar_ladder(loops))
        mechanism.add("motor", hn.Motor("pivot0"))
        system = hn.System(mechanism)
        stating, problem = once(lambda system=system, stated=stated: hn.OptimalControl(system, 1.0, **stated))
        first, plan = once(problem.solve)
        yield [loops, intervals, stating + first, once(problem.solve)[0], plan.iterations]


if __name__ == "__main__":
    print_table("Optimal control [s]", ["example", "system", "set-up and solve", "total", "iterations"], examples())
    print_table("MPC of a five-bar [ms]", ["set-up", "median step", "95%", "worst", "iterations"], predictive())
    print_table("A ladder of loops [s]", ["loops", "intervals", "first solve", "again", "iterations"], growth())
