"""Two uniform rods with a motor at each hinge. Left alone they whirl, and keep their energy."""

import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

Z = [0, 0, 1]


def build():
    """Drawn hanging. A hinge's coordinate is relative, so the elbow's is θ₂ − θ₁."""
    rods = hn.Mechanism("double pendulum of rods", gravity=[0, -9.81, 0])
    rods.add("upper", hn.Rod(1.0, start=[0, 0, 0], end=[0, -1, 0]))
    rods.add("lower", hn.Rod(1.0, start=[0, -1, 0], end=[0, -1.5, 0]))
    rods.add("base", hn.Revolute("ground", "upper", at=[0, 0, 0], axis=Z, coordinate=np.pi / 10, rate=2 * np.pi))
    rods.add("elbow", hn.Revolute("upper", "lower", at=[0, -1, 0], axis=Z, coordinate=7 * np.pi / 30, rate=-8 * np.pi))
    rods.add("tip", hn.Point("lower", at=[0, -1.5, 0]))
    rods.add("base_motor", hn.Motor("base"))
    rods.add("elbow_motor", hn.Motor("elbow"))
    return rods


if __name__ == "__main__":
    system = hn.System(build())
    run = system.simulate(np.linspace(0, 20, 4001), tolerance=1e-11)
    print(f"The energy stays within {np.ptp(run.energy.total):.1e} J of {run.energy.total[0]:.7f} J")
    pushed = system.assemble({"base": 0, "elbow": 0}, {"base": 0, "elbow": 0}, inputs={"base_motor": 1.0})
    print(f"1 N m at the base accelerates the elbow by {pushed.acceleration('elbow'):.3f} rad/s²")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    left.plot(*run.position("tip")[:1000].T[:2], linewidth=0.8)
    left.set(title="The tip, for 5 s", xlabel="x [m]", ylabel="y [m]", aspect="equal")
    right.plot(run.t, 1e6 * run.energy.balance)
    right.set(title="The change in energy", xlabel="time [s]", ylabel="energy [µJ]")
    figure.savefig("double_pendulum_of_rods.png", dpi=90)
