"""The Whipple bicycle's eigenvalues against its speed, and the speeds between which it balances itself."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import brentq

import holonom as hn


def eigenvalues(system, speed):
    """Of lean and steer, running upright and straight ahead. The other six are zero."""
    running = system.assemble(rates={"base": [speed, 0, 0, 0, 0, 0]})
    return system.linearize(running).eigenvalues[-4:]


if __name__ == "__main__":
    system = hn.System(hn.load(Path(__file__).parent / "mechanisms" / "whipple_bicycle.toml"))
    weave, capsize = (brentq(lambda v: eigenvalues(system, v).real.max(), *ends) for ends in ((3, 5), (5, 8)))
    print(f"The bicycle is stable from {weave:.6f} to {capsize:.6f} m/s")

    speeds = np.linspace(0, 10, 161)
    values = np.array([eigenvalues(system, speed) for speed in speeds])
    figure, axes = plt.subplots(figsize=(6.4, 4), layout="constrained")
    axes.axvspan(weave, capsize, color="C2", alpha=0.15, label="stable")
    axes.axhline(0, color="0.6", linewidth=0.8)
    swinging = values.imag > 0
    axes.plot(speeds.repeat(4), values.real.ravel(), ".", markersize=3, label="real parts")
    axes.plot(speeds[swinging.nonzero()[0]], values.imag[swinging], ".", markersize=3, label="imaginary part")
    axes.set(title="The Whipple bicycle", xlabel="speed [m/s]", ylabel="eigenvalue [1/s]", xlim=(0, 10), ylim=(-10, 10))
    axes.legend(loc="lower right", markerscale=3)
    figure.savefig("bicycle_stability.png", dpi=90)
