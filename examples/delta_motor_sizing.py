"""Sizes the motors of a delta robot for a pick-and-place cycle: peak and RMS torque, speed and power."""

from pathlib import Path

import casadi as ca
import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

CYCLE, REACH, LIFT, TABLE = 0.8, 0.15, 0.04, -0.52  # s there and back; m to each side; m; m
PAYLOAD = 1.0  # kg, with the platform


def blend(t, begin, end):
    """From 0 to 1 between two shares of the cycle, with the least jerk."""
    s = ca.fmin(ca.fmax((t / CYCLE - begin) / (end - begin), 0), 1)
    return s**3 * (10 - 15 * s + 6 * s**2)


def pick_and_place(t):
    """Up, across and down, and the same way back."""
    across = blend(t, 0.04, 0.46) - blend(t, 0.54, 0.96)
    up = sum(blend(t, half, half + 0.2) - blend(t, half + 0.3, half + 0.5) for half in (0.0, 0.5))
    return REACH * (2 * across - 1), 0.05, TABLE + LIFT * up


if __name__ == "__main__":
    system = hn.System(hn.load(Path(__file__).parent / "mechanisms" / "delta_robot.toml"))
    run = system.inverse_dynamics(CYCLE, positions={"tool": pick_and_place}, parameters={"payload": PAYLOAD})

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained", sharey=True)
    print("motor    peak [N m]  RMS [N m]  speed [rpm]  power [W]  rod force [N]")
    for leg in "abc":
        torque, rate = run.effort(f"{leg}_motor"), run.rate(f"{leg}_shoulder")
        rpm = rate * 30 / np.pi
        rod = max(np.linalg.norm(run.reaction(f"{leg}_{side}_wrist").force, axis=1).max() for side in ("left", "right"))
        peak, rms, power = abs(torque).max(), np.sqrt(np.mean(torque**2)), (torque * rate).max()
        print(f"{leg}_motor {peak:11.2f} {rms:10.2f} {abs(rpm).max():12.1f} {power:10.1f} {rod:14.1f}")
        left.plot(run.t, torque, label=f"{leg}_motor")
        right.plot(rpm, torque)
    left.set(title="Over one cycle", xlabel="time [s]", ylabel="torque [N m]")
    right.set(title="What a motor's curve must enclose", xlabel="speed [rpm]")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig("delta_motor_sizing.png", dpi=90)
