"""The costs before the first run, how they grow with size, and how well `compile=None` chooses."""

import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import holonom as hn

from .families import FAMILIES
from .measuring import best, empty_cache, once, peak_memory, print_table, run_parts
from .problems import CLASSIC, Problem

SMALL = [*CLASSIC, "spatial_chain_10", "rope_10"]
RUNS = (1, 10, 100, 1000)
A_STEP = {"times": [0.0, 1e-5], "tolerance": 1e-2}  # so short and loose that one step does


class Cost(NamedTuple):
    """To build up to the end of a first step [s]; of a later step, interpreted [ms]; and in memory [MB]."""

    build: float
    step: float
    idas: float
    memory: float


def _cost(family: str, n: int) -> Cost:
    def build(n: int) -> hn.System:
        system = hn.System(hn.Mechanism.from_dict(FAMILIES[family](n)), compile=False)
        system.simulate(**A_STEP)
        return system

    build(2)  # loads the libraries
    before = peak_memory()
    seconds, system = once(lambda: build(n))
    memory = peak_memory() - before
    steps = (best(partial(system.simulate, **A_STEP, integrator=name))[0] for name in ("erk", "idas"))
    return Cost(seconds, *(1e3 * step for step in steps), memory)


def cost(family: str, n: int) -> Cost:
    """In a process of its own, since peak memory never falls."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_cost, family, n).result()


def compile_time(spec: dict, duration: float, integrator: str) -> float:
    """What the first run of a built system takes beyond a later one, with nothing cached."""
    with empty_cache():
        system, point = hn.System(hn.Mechanism.from_dict(spec), compile=True), next(iter(spec["points"]))
        first, later = (once(lambda: system.simulate(duration, integrator=integrator).position(point))[0] for _ in "12")
    return first - later


def totals(problem: Problem, integrator: str, compile: bool | None, enough: float = math.inf) -> list[float]:
    """The seconds from cold up to the end of each run. It stops early once it has taken `enough`."""
    with empty_cache():
        total, system = once(lambda: problem.system(compile))
        found = []
        while len(found) < RUNS[-1] and total < enough:
            total += once(lambda: problem.paths(system, integrator=integrator, tolerance=1e-6))[0]
            found.append(total)
    return found + [math.inf] * (RUNS[-1] - len(found))


def first_run() -> None:
    def rows() -> Iterator[list[object]]:
        for problem in map(Problem.load, SMALL):
            seconds, _ = once(lambda problem=problem: problem.paths(problem.system(compile=False)))
            compiling = (compile_time(problem.spec, problem.times[1], name) for name in ("idas", "erk"))
            yield [problem.name, len(problem.spec["bodies"]), seconds, *compiling]

    _cost("rope", 2)  # loads the libraries
    header = ["Problem", "Bodies", "Description to trajectory, no compiler", "Compiling for IDAS", "Compiling for erk"]
    print_table("Seconds to the first run, with the default tolerance", header, rows())


def compiling() -> None:
    sizes = (10, 30, 100)
    rows = ([name, *(compile_time(family(n), 1e-3, "idas") for n in sizes)] for name, family in FAMILIES.items())
    print_table("Seconds to compile the equations", ["Family", *(f"n = {n}" for n in sizes)], rows)


def growth() -> None:
    def row(family: str) -> list[object]:
        pairs = zip(cost(family, 30), cost(family, 300), strict=True)
        return [family, *(f"{small:.3g} to {large:.3g}: **{large / max(small, 1e-9):.1f}**" for small, large in pairs)]

    header = ["Family", "Build [s]", "A step of erk [ms]", "A start of IDAS [ms]", "Memory [MB]"]
    print_table("Growth from n = 30 to n = 300", header, map(row, FAMILIES))


def large() -> None:
    sizes = dict.fromkeys(FAMILIES, 1000) | {"four_bar_ladder": 500}
    header = ["Family", "Build [s]", "A step of erk [ms]", "A start of IDAS [ms]", "Memory [MB]"]
    print_table("A thousand bodies", header, ([family, *cost(family, n)] for family, n in sizes.items()))


def choice() -> None:
    def row(name: str, integrator: str) -> list[object]:
        problem = Problem.load(name)
        always, chosen = totals(problem, integrator, True), totals(problem, integrator, None)
        never = totals(problem, integrator, False, enough=always[-1])
        return [name, integrator, *(chosen[n - 1] / min(always[n - 1], never[n - 1]) for n in RUNS)]

    cases = itertools.product(("four_bar_spring", "andrews_squeezer", "spatial_chain_10"), ("idas", "erk"))
    header = ["Problem", "Integrator", *(f"{n} run{'s' * (n > 1)}" for n in RUNS)]
    title = "Time from cold with compile=None, over the better of True and False"
    print_table(title, header, itertools.starmap(row, cases))


if __name__ == "__main__":
    run_parts(__doc__, growth, large, first_run, compiling, choice)
