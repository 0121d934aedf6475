"""A bead slides on a rail through 17 points of a circle, and so swings as a pendulum does."""

import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

RADIUS, HALF_ARC, RELEASE = 0.5, 1.75, 0.8
ANGLES = np.linspace(-HALF_ARC, HALF_ARC, 17)
WAYPOINTS = RADIUS * np.column_stack([np.sin(ANGLES), -np.cos(ANGLES), 0 * ANGLES])


def build():
    both = hn.Mechanism("bead on a rail", gravity=[0, -9.81, 0])
    both.add("bead", hn.Body(0.2, center=WAYPOINTS[0]))  # a rail's child is drawn at the first waypoint
    both.add("rail", hn.Rail("ground", "bead", waypoints=WAYPOINTS, coordinate=(RELEASE + HALF_ARC) / (2 * HALF_ARC)))
    both.add("bob", hn.Body(0.2, center=[0, -RADIUS, 0]))
    both.add("pendulum", hn.Revolute("ground", "bob", at=[0, 0, 0], axis=[0, 0, 1], coordinate=RELEASE))
    return both


if __name__ == "__main__":
    run = hn.System(build()).simulate(2.0)
    x, y, _ = run.position("bead").T
    gap = np.arctan2(x, -y) - run.coordinate("pendulum")
    print(f"s(2 s) = {run.coordinate('rail')[-1]:.7f}; within {1e3 * abs(gap).max():.2f} mrad of the pendulum")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    left.plot(*WAYPOINTS.T[:2], "o", color="0.4", markersize=4)
    left.plot(x, y)
    left.set(title="The waypoints and the bead's path", xlabel="x [m]", ylabel="y [m]", aspect="equal")
    right.plot(run.t, 1e3 * gap)
    right.set(title="The bead's angle less the pendulum's", xlabel="time [s]", ylabel="angle [mrad]")
    figure.savefig("bead_on_a_rail.png", dpi=90)
