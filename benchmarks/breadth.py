"""Each thing that a user does, through Python, files and the command line, on a small and a large mechanism."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import holonom as hn

from .families import four_bar_ladder
from .measuring import best, empty_cache, once, print_table, run_parts
from .problems import ROOT

EXAMPLES = ROOT / "examples" / "mechanisms"


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def timings(path: Path, folder: Path) -> Iterator[tuple[str, float]]:
    """With default settings and nothing cached, each the first time that it is asked for."""
    seconds, mechanism = once(lambda: hn.load(path))
    yield "Load the file", seconds
    seconds, system = once(lambda: hn.System(mechanism))
    yield "Build the system", seconds
    seconds, run = once(lambda: system.simulate(2.0))
    yield "Simulate 2 s, 1001 outputs", seconds
    joint, point = next(iter(mechanism.joints)), next(iter(mechanism.points))
    actions: dict[str, Callable[[], object]] = {
        "The same again": lambda: system.simulate(2.0),
        "All coordinates": lambda: [run.coordinate(name) for name in mechanism.joints],
        "Energy and drift": lambda: (run.energy.total, run.drift.position),
        "One reaction": lambda: run.reaction(joint).force,
        "All other reactions": lambda: [run.reaction(name).force for name in mechanism.joints],
        "100,000 outputs, and a point's path": lambda: system.simulate(np.linspace(0, 2, 100_000)).position(point),
        "Assemble a new start": lambda: system.assemble(guess=run[100]),
        "Mobility": system.mobility,
        "Linearise": lambda: system.linearize(run[0]),
        "Export the DAE": lambda: system.dae().function,
        "Write CSV": lambda: run.to_csv(folder / "run.csv"),
        "Write the animation page": lambda: run.animate(folder / "run.html"),
        "`holonom check`": lambda: command("-m", "holonom", "check", path),
        "`holonom simulate`": lambda: command(
            "-m", "holonom", "simulate", path, "--until", 2, "--output", folder / "run.csv"
        ),
    }
    for name, action in actions.items():
        yield name, once(action)[0]


def features() -> None:
    with tempfile.TemporaryDirectory() as scratch, empty_cache():
        hn.Mechanism.from_dict(four_bar_ladder(100)).save(ladder := Path(scratch, "ladder.toml"))
        paths = {"four-bar": EXAMPLES / "four_bar_spring.toml", "delta robot": EXAMPLES / "delta_robot.toml"}
        paths["ladder of 201 bodies"] = ladder
        dict(timings(EXAMPLES / "heavy_top.toml", Path(scratch)))  # loads the libraries
        columns = [dict(timings(path, Path(scratch))) for path in paths.values()]
    rows = ([name, *(1e3 * column[name] for column in columns)] for name in columns[0])
    print_table("Milliseconds, the first time", ["What", *paths], rows)


def starting() -> None:
    commands = {"`holonom --help`": ("-m", "holonom", "--help"), "Import": ("-c", "from holonom import System")}
    print_table(
        "Seconds to start",
        ["What", "Time"],
        ([name, best(partial(command, *how))[0]] for name, how in commands.items()),
    )


def stepper() -> None:
    mechanism = hn.load(EXAMPLES / "four_bar_spring.toml")
    mechanism.add("motor", hn.Motor(joint := next(iter(mechanism.joints))))

    def row(compile: bool) -> list[object]:
        stepper = hn.System(mechanism, compile=compile).stepper()

        def loop(torque: Callable[[hn.State], float]) -> None:
            for _ in range(1000):
                stepper.step(1e-3, {"motor": torque(stepper.state)})

        laws = (lambda _: 0.3, lambda state: -state.coordinate(joint) - state.rate(joint))
        return [
            "native" if compile else "interpreted",
            *(1e3 * min(once(partial(loop, law))[0] for _ in "123") for law in laws),
        ]

    header = ["Code", "A step", "A step, reading an angle and a rate"]
    print_table("Microseconds for a four-bar's stepper", header, map(row, (True, False)))


def sweeps() -> None:
    """Needs Linux, to take cores away."""
    cores = sorted(os.sched_getaffinity(0))
    four_bar, top = (
        hn.System(hn.load(EXAMPLES / f"{name}.toml"), compile=True) for name in ("four_bar_spring", "heavy_top")
    )
    joint = next(iter(four_bar.mechanism.joints))
    cases = {
        "2000 starts of a four-bar": lambda: four_bar.sweep(2.0, [{joint: q} for q in np.linspace(0, 0.3, 2000)]),
        "100 long runs of a top": lambda: top.sweep(20.0, [None] * 100),
        "1000 of them with erk": lambda: top.sweep(20.0, [None] * 1000, integrator="erk"),
        "8 very long runs of a top": lambda: top.sweep(200.0, [None] * 8),
    }

    def row(name: str) -> list[object]:
        os.sched_setaffinity(0, cores[:1])
        one = min(once(cases[name])[0] for _ in "12")
        os.sched_setaffinity(0, cores[:2])
        first, later = (once(cases[name])[0] for _ in "12")
        return [name, one, one / first, one / later]

    header = ["Sweep", "One core [s]", "Speed-up on two, first sweep", "Later sweeps"]
    print_table("Sweeps", header, map(row, cases))


if __name__ == "__main__":
    run_parts(__doc__, starting, features, stepper, sweeps)
