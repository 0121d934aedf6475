"""Two masses and the length of a rod, fitted to noisy records of a slider-crank that a spring rocks to and fro."""

import casadi as ca
import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

TRUE = {"crank_mass": 1.4, "slider_mass": 0.8, "length": 0.32}
TIMES, NOISE, Z = np.linspace(0, 1.5, 151), 1e-3, [0, 0, 1]  # s and m


def build():
    guesses = {"crank_mass": 1.0, "slider_mass": 1.0, "length": 0.3}
    mechanism = hn.Mechanism("slider-crank", gravity=[0, -9.81, 0], parameters=guesses)
    mechanism.add("crank", hn.Rod("crank_mass", start=[0, 0, 0], end=[0.1, 0, 0]))
    mechanism.add("rod", hn.Body(0.0))
    mechanism.add("slider", hn.Body("slider_mass"))
    mechanism.add("shaft", hn.Revolute("ground", "crank", at=[0, 0, 0], axis=Z, coordinate=0.8))
    mechanism.add("big_end", hn.Revolute("crank", "rod", at=[0.1, 0, 0], child_at=[0, 0, 0], axis=Z))
    mechanism.add("small_end", hn.Revolute("rod", "slider", at=["length", 0, 0], child_at=[0, 0, 0], axis=Z))
    mechanism.add("guide", hn.Prismatic("ground", "slider", at=[0.4, 0, 0], child_at=[0, 0, 0], axis=[1, 0, 0]))
    mechanism.add("spring", hn.JointSpring("shaft", stiffness=0.3, damping=0.004))
    mechanism.add("pin", hn.Point("crank", at=[0.1, 0, 0]))
    return mechanism


def observed(now):
    """The height of the crank's pin and the place of the slider, in a run or at an instant of a problem."""
    return now.position("pin")[1], now.position("slider")[0]


def record(system):
    clean = np.array([observed(state) for state in system.simulate(TIMES, parameters=TRUE)])
    return clean + NOISE * np.random.default_rng(0).standard_normal(clean.shape)


def optimise(system):
    measured = ca.interpolant("measured", "linear", [TIMES], record(system).ravel())
    return hn.OptimalControl(
        system,
        duration=TIMES[-1],
        cost=lambda now: ca.sumsqr(ca.vertcat(*observed(now)) - measured(now.t)),
        design={"crank_mass": (0.1, 5), "slider_mass": (0.1, 5), "length": (0.2, 0.5)},
        intervals=50,
    ).solve()


if __name__ == "__main__":
    system = hn.System(build())
    plan = optimise(system)
    derivatives = system.derivatives(TIMES, observed, parameters=plan.parameters)
    slopes = np.column_stack([derivatives.by_parameter(name).ravel() for name in TRUE])
    errors = NOISE * np.sqrt(np.linalg.inv(slopes.T @ slopes).diagonal())
    for (name, true), error in zip(TRUE.items(), errors, strict=True):
        print(f"{name}: {plan.parameters[name]:.4f} ± {error:.4f}; truly {true}")

    figure, axes = plt.subplots(figsize=(6, 3.4), layout="constrained")
    axes.plot(TIMES, record(system), ".", color="grey", markersize=3)
    axes.plot(TIMES, derivatives.value, label=["pin, y", "slider, x"])
    axes.set(xlabel="time [s]", ylabel="position [m]")
    axes.legend()
    figure.savefig("fit_parameters.png", dpi=90)
