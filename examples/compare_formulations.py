"""One four-bar in every formulation, and by forward Euler: how each drifts, loses energy, and what it costs."""

import timeit
from functools import partial

import casadi as ca
import matplotlib.pyplot as plt
import numpy as np

import holonom as hn
from holonom import testing

TIMES = np.linspace(0, 30, 601)
EULER_STEPS = 250  # between two of the times: steps of 0.2 ms
CORNERS = np.array([[0, 0, 0], [0.3, 0.1, 0], [0.9, 0.7, 0], [1, 0, 0]])


def build():
    """A crank, a coupler and a rocker, released from rest."""
    linkage = hn.Mechanism("four-bar", gravity=[0, -9.81, 0])
    names = ["ground", "crank", "coupler", "rocker", "ground"]
    for name, start, end in zip(names[1:], CORNERS, CORNERS[1:], strict=False):
        linkage.add(name, hn.Body(1.0, (start + end) / 2, inertia=[np.sum((end - start) ** 2) / 12] * 3))
    for k, joint in enumerate("ABCD"):
        linkage.add(joint, hn.Revolute(names[k], names[k + 1], at=CORNERS[k], axis=[0, 0, 1]))
    return linkage


def forward_euler(system):
    """The unstabilised equations, stepped by x += h ẋ. `from_states` then measures them like any other run."""
    dae = system.dae("index1")
    x, h = ca.SX.sym("x", len(dae.x0)), TIMES[1] / EULER_STEPS
    step = ca.Function("step", [x], [x + h * dae.ode(x, dae.u0, dae.p0, 0)])
    integrate = partial(step.fold(EULER_STEPS).mapaccum(len(TIMES) - 1), dae.x0)
    states = dict(zip(dae.names.x, np.column_stack([dae.x0, integrate().full()]), strict=True))
    angles = {joint: states[joint] for joint in system.mechanism.joints if joint in states}
    rates = {joint: states[f"{joint}.rate"] for joint in angles}
    return testing.from_states(system, TIMES, angles, rates), integrate


def envelope(errors):
    return np.maximum.accumulate(abs(errors)).clip(1e-16)


if __name__ == "__main__":
    system = hn.System(build(), compile=False)
    runs = {}
    for formulation in ("index1", "baumgarte", "ggl", "minimal"):
        integrate = partial(system.simulate, TIMES, formulation=formulation)
        runs[formulation] = integrate(), integrate
    runs["forward Euler"] = forward_euler(system)

    figure, (drift, energy, cost) = plt.subplots(1, 3, figsize=(10, 3.3), layout="constrained")
    print(f"{'':14}{'drift [m]':>10}{'energy [J]':>12}{'time [ms]':>11}")
    for name, (run, integrate) in runs.items():
        gap, error = envelope(run.drift.position), envelope(run.energy.balance)
        milliseconds = 1e3 * timeit.timeit(integrate, number=1)
        print(f"{name:14}{gap[-1]:10.1e}{error[-1]:12.1e}{milliseconds:11.0f}")
        drift.semilogy(TIMES[1:], gap[1:])
        energy.semilogy(TIMES[1:], error[1:])
        cost.barh(name, milliseconds)
    drift.set(title="Worst drift so far", xlabel="time [s]", ylabel="gap in the loop [m]")
    energy.set(title="Worst energy error so far", xlabel="time [s]", ylabel="error [J]")
    cost.set(title="Cost, interpreted", xlabel="computing time [ms]")
    figure.savefig("compare_formulations.png", dpi=90)
