"""The speed of kinematics, inverse dynamics, statics and linearisation."""

from collections.abc import Callable, Iterator
from functools import partial

import casadi as ca
import numpy as np

import holonom as hn
from examples.delta_motor_sizing import CYCLE, pick_and_place

from .families import FAMILIES
from .measuring import best, empty_cache, once, print_table
from .problems import ROOT


def example(name: str, compile: bool | None) -> hn.System:
    return hn.System(hn.load(ROOT / "examples" / "mechanisms" / f"{name}.toml"), compile=compile)


def delta_efforts(system: hn.System) -> object:
    run = system.inverse_dynamics(np.linspace(0, CYCLE, 10_000), positions={"tool": pick_and_place})
    return [run.effort(f"{leg}_motor") for leg in "abc"]


def jansen_turn(system: hn.System) -> object:
    run = system.kinematics(np.linspace(0, 2, 3600))
    return run.position("foot"), run.velocity("foot"), run.acceleration("foot")


def bicycle_modes(system: hn.System) -> object:
    return system.linearize(system.assemble(rates={"base": [5, 0, 0, 0, 0, 0]})).eigenvalues


TASKS: list[tuple[str, str, Callable[[hn.System], object], float | str]] = [
    ("Delta robot: inverse dynamics at 10,000 samples", "delta_robot", delta_efforts, 0.2),
    ("Jansen leg: a full turn in 3,600 steps", "jansen_leg", jansen_turn, 0.1),
    ("Four-bar with a spring: equilibrium", "four_bar_spring", hn.System.equilibrium, ""),
    ("Whipple bicycle: eigenvalues at one speed", "whipple_bicycle", bicycle_modes, ""),
]


def tasks() -> Iterator[list[object]]:
    for title, name, task, target in TASKS:
        row: list[object] = [title, target]
        for compile in (False, True):
            with empty_cache():
                action = partial(task, example(name, compile))
                row += [once(action)[0], best(action)[0]]
        yield row


def swing(amplitude: float, t: ca.SX) -> ca.SX:
    return amplitude * ca.sin(3 * t)


def growth() -> Iterator[list[object]]:
    for family, sizes in (("spatial_chain", (30, 100, 300)), ("four_bar_ladder", (15, 50, 150))):
        for size in sizes:
            mechanism = hn.Mechanism.from_dict(FAMILIES[family](size))
            joints = list(mechanism.joints) if family == "spatial_chain" else ["pivot0"]
            for joint in joints:
                mechanism.add(joint, hn.Motor(joint))
            paths = dict.fromkeys(joints, partial(swing, 1 / len(joints)))
            action = partial(hn.System(mechanism, compile=False).inverse_dynamics, 1.0, paths)
            yield [family, len(mechanism.bodies), once(action)[0], best(action)[0]]


def main() -> None:
    header = ["Task", "Target", "Interpreted, first", "Interpreted, built", "Native, first", "Native, built"]
    print_table("Analyses [s]", header, tasks())
    print_table("Inverse dynamics at 1,001 samples, interpreted [s]", ["Family", "Bodies", "First", "Built"], growth())


if __name__ == "__main__":
    main()
