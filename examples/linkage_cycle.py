"""A crank-rocker works against a damper. Which drive turns it once a second with the least effort?"""

import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

CORNERS = {"drive": [0, 0, 0], "pin": [0, 0.1, 0], "elbow": [0.3, 0.25, 0], "pivot": [0.3, 0, 0]}
BODIES = ["ground", "crank", "coupler", "rocker", "ground"]


def build():
    mechanism = hn.Mechanism("crank-rocker", gravity=[0, -9.81, 0])
    corners = list(CORNERS.values())
    for k, name in enumerate(BODIES[1:-1]):
        mechanism.add(name, hn.Rod(0.5, start=corners[k], end=corners[k + 1]))
    for k, (name, corner) in enumerate(CORNERS.items()):
        mechanism.add(name, hn.Revolute(BODIES[k], BODIES[k + 1], at=corner, axis=[0, 0, 1]))
    mechanism.add("load", hn.JointSpring("pivot", damping=0.1))
    mechanism.add("motor", hn.Motor("drive"))
    return mechanism


def optimise(system):
    return hn.OptimalControl(
        system,
        duration=1.0,
        start=hn.AnyState(coordinates={"drive": 0.0}),  # the speed at the start is the optimiser's to choose
        end=hn.Cycle(turns={"drive": 1}),
        cost=lambda now: now.input("motor") ** 2,
        intervals=40,
    ).solve()


if __name__ == "__main__":
    system = hn.System(build())
    plan = optimise(system)
    run = system.simulate(plan.duration, start=plan[0], inputs=plan.inputs)

    driven = build()
    driven.add("steady", hn.Driver("drive", speed=2 * np.pi))
    steady = hn.System(driven).simulate(1.0)
    print(f"Effort {plan.cost:.4f} N² m² s, against {np.mean(steady.effort('steady') ** 2):.4f} at a steady speed")

    figure, axes = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    run.plot("drive.rate", "motor.input", ax=axes)
    figure.savefig("linkage_cycle.png", dpi=90)
