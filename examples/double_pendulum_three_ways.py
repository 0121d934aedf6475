"""Two point masses: on hinges, on massless rods, and from their Lagrangian. The three give one motion."""

import casadi as ca
import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

M1, M2, L1, L2, G, Z = 1.0, 1.0, 1.0, 1.0, 9.81, [0, 0, 1]
STARTS = {"Periodic": (0.1, 0.1 * 2**0.5), "Nearly periodic": (0.6, -0.2), "Chaotic": (2.2, 2.9)}


def masses(a, b):
    """Drawn at the angles a and b from the downward vertical."""
    first = L1 * np.array([np.sin(a), -np.cos(a), 0])
    second = first + L2 * np.array([np.sin(b), -np.cos(b), 0])
    pendulum = hn.Mechanism("double pendulum", gravity=[0, -G, 0])
    pendulum.add("first", hn.Body(M1, center=first))
    pendulum.add("second", hn.Body(M2, center=second))
    return pendulum


def on_hinges(a, b):
    pendulum = masses(a, b)
    pendulum.add("base", hn.Revolute("ground", "first", at=[0, 0, 0], axis=Z))
    pendulum.add("elbow", hn.Revolute("first", "second", at=pendulum.bodies["first"].center, axis=Z))
    return pendulum


def on_rods(a, b):
    pendulum = masses(a, b)
    pendulum.add("hook", hn.Point("ground", at=[0, 0, 0]))
    for above, name in (("hook", "first"), ("first", "second")):
        pendulum.add(name, hn.Planar("ground", name, axis=Z))
        pendulum.add(name, hn.Point(name, at=pendulum.bodies[name].center))
        pendulum.add(name, hn.Distance([above, name]))
    return pendulum


def from_lagrangian(a, b):
    q1, q2, w1, w2 = (ca.SX.sym(name) for name in ("q1", "q2", "w1", "w2"))
    T = (M1 + M2) / 2 * (L1 * w1) ** 2 + M2 / 2 * (L2 * w2) ** 2 + M2 * L1 * L2 * w1 * w2 * ca.cos(q1 - q2)
    V = -(M1 + M2) * G * L1 * ca.cos(q1) - M2 * G * L2 * ca.cos(q2)
    return hn.lagrangian([q1, q2], [w1, w2], T, V, start=[a, b])


def paths(start, times):
    """Of the second mass, in each of the three."""
    hinged, rodded, written = (
        hn.System(way(*start)).simulate(times, tolerance=1e-10) for way in (on_hinges, on_rods, from_lagrangian)
    )
    angles = np.column_stack([written.coordinate("q1"), written.coordinate("q2")])
    third = np.column_stack([np.sin(angles) @ [L1, L2], -np.cos(angles) @ [L1, L2]])
    return hinged.position("second")[:, :2], rodded.position("second")[:, :2], third


if __name__ == "__main__":
    print(f"Over 3 s of chaos the three differ by {np.ptp(paths(STARTS['Chaotic'], 3.0), axis=0).max():.0e} m")

    figure, panels = plt.subplots(1, 3, figsize=(8, 3), layout="constrained")
    for panel, (title, start) in zip(panels, STARTS.items(), strict=True):
        run = hn.System(from_lagrangian(*start)).simulate(np.linspace(0, 20, 4001))
        panel.plot(run.coordinate("q1"), run.coordinate("q2"), linewidth=0.7)
        panel.set(title=title, xlabel="θ₁ [rad]", ylabel="θ₂ [rad]")
    figure.savefig("double_pendulum_three_ways.png", dpi=90)
