"""A brick of four point masses, tossed with a spin. Its corners tumble while its centre follows a parabola."""

import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

MASSES = [1, 2, 3, 1.5]
CORNERS = [[0.2, 0, 0], [0, 0.1, 0], [0, 0, 0.3], [-0.1, -0.1, -0.1]]


def build():
    brick = hn.Mechanism("brick", gravity=[0, 0, -9.81])
    brick.add("brick", hn.PointMasses(MASSES, at=CORNERS))
    brick.add("flight", hn.Free("ground", "brick", rate=[0.5, 0, 2, 3, -2, 1]))  # of the centre, and then the spin
    for number, corner in enumerate(CORNERS, 1):
        brick.add(f"corner {number}", hn.Point("brick", at=corner))
    return brick


if __name__ == "__main__":
    brick = build()
    run = hn.System(brick).simulate(0.6)
    parabola = run.center_of_mass[0] + np.outer(run.t, [0.5, 0, 2]) + np.outer(run.t**2 / 2, brick.gravity)
    print(f"The centre is within {abs(run.center_of_mass - parabola).max():.1e} m of the parabola")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    for name in brick.points:
        left.plot(*run.position(name).T[::2], linewidth=1)
    left.plot(*run.center_of_mass.T[::2], "k--")
    left.set(title="The corners and the centre", xlabel="x [m]", ylabel="z [m]", aspect="equal")
    right.plot(run.t, run.coordinate("flight")[:, 3:], label=["x", "y", "z"])
    right.set(title="The rotation vector", xlabel="time [s]", ylabel="angle [rad]")
    right.legend()
    figure.savefig("tossed_brick.png", dpi=90)
