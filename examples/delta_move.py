"""The quickest move of a delta robot from rest to rest, with motors of 8 N m."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

PLACE = [0.15, 0.05, -0.5]
MOTORS = ["a_motor", "b_motor", "c_motor"]


def build():
    return hn.load(Path(__file__).parent / "mechanisms" / "delta_robot.toml")


def optimise(system):
    return hn.OptimalControl(
        system,
        duration=(0.02, 1.0),
        end=hn.AnyState(positions={"tool": PLACE}, at_rest=True),
        final_cost=lambda end: end.t,
        limits=dict.fromkeys(MOTORS, (-8, 8)),
    ).solve()


if __name__ == "__main__":
    system = hn.System(build())
    plan = optimise(system)
    run = system.simulate(plan.duration, start=plan[0], inputs=plan.inputs)
    miss = np.linalg.norm(run.position("tool")[-1] - PLACE)
    print(f"{1000 * plan.duration:.1f} ms after {plan.iterations} iterations; replayed, the tool ends {miss:.1e} m off")

    figure, axes = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    run.plot("tool", *(f"{motor}.input" for motor in MOTORS), ax=axes)
    figure.savefig("delta_move.png", dpi=90)
