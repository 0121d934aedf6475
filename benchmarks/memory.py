"""Ten thousand runs of one system, and a thousand builds, should not grow in memory."""

import argparse
import gc
from collections.abc import Callable

import numpy as np

from .measuring import empty_cache, peak_memory, print_table
from .problems import Problem


def grown(action: Callable[[int], object], count: int) -> list[float]:
    """The peak memory after each quarter of the calls."""
    peaks = []
    for quarter in range(4):
        for index in range(quarter * count // 4, (quarter + 1) * count // 4):
            action(index)
        gc.collect()
        peaks.append(peak_memory())
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--builds", type=int, default=1000)
    arguments = parser.parse_args()
    problem = Problem.load("four_bar_spring")
    system, t = problem.system(compile=None), problem.times[:11]

    def varied(index: int) -> object:
        uneven = np.append(t, t[-1] + 0.1 + 1e-6 * index)
        return system.simulate(uneven, {"B": 1e-6 * index}).reaction("B").force

    cases = {
        "Runs with IDAS": (lambda _: system.simulate(t).position("C"), arguments.runs),
        "Runs with erk": (lambda _: system.simulate(t, integrator="erk").position("C"), arguments.runs),
        "Runs, each with a new start and new times": (varied, arguments.runs),
        "Builds, each with a run": (lambda _: problem.system(compile=None).simulate(t).position("C"), arguments.builds),
    }
    with empty_cache():
        rows = ([name, count, *grown(action, count)] for name, (action, count) in cases.items())
        print_table("Peak memory [MB]", ["What", "Count", "After a quarter", "Half", "Three quarters", "All"], rows)


if __name__ == "__main__":
    main()
