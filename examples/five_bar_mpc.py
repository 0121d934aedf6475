"""Model predictive control of a five-bar, whose pen follows a circle. The problem is built once."""

import casadi as ca
import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

STEP, INTERVALS = 0.02, 10  # s; the horizon is 0.2 s
PEN, Z = [0, 0.3, 0], [0, 0, 1]


def build():
    mechanism = hn.Mechanism("five-bar", gravity=[0, -9.81, 0])
    for side, sign in (("left", -1), ("right", 1)):
        base, elbow = [0.05 * sign, 0, 0], [0.2 * sign, 0.13, 0]
        mechanism.add(f"{side}_arm", hn.Rod(0.3, start=base, end=elbow))
        mechanism.add(f"{side}_forearm", hn.Rod(0.2, start=elbow, end=PEN))
        mechanism.add(f"{side}_shoulder", hn.Revolute("ground", f"{side}_arm", at=base, axis=Z))
        mechanism.add(f"{side}_elbow", hn.Revolute(f"{side}_arm", f"{side}_forearm", at=elbow, axis=Z))
        mechanism.add(f"{side}_motor", hn.Motor(f"{side}_shoulder"))
    mechanism.add("wrist", hn.Revolute("left_forearm", "right_forearm", at=PEN, axis=Z))
    mechanism.add("pen", hn.Point("left_forearm", at=PEN))
    return mechanism


def target(t):
    return ca.vertcat(0.05 * ca.cos(2 * np.pi * t), 0.27 + 0.05 * ca.sin(2 * np.pi * t), 0)


def controller(system):
    return hn.OptimalControl(
        system,
        duration=STEP * INTERVALS,
        cost=lambda now: ca.sumsqr(now.position("pen") - target(now.t)) + 1e-6 * ca.sumsqr(now.u),
        limits={"left_motor": (-2, 2), "right_motor": (-2, 2)},
        intervals=INTERVALS,
        points=2,
        solver="fatrop",
        options={"tol": 1e-6},
    )


def closed_loop(system, solve, steps):
    """Each plan's first inputs act for one step. The plan is then the guess for the next."""
    state, plan, states = system.assemble(), None, []
    for _ in range(steps):
        plan = solve(state, guess=plan)
        state = system.simulate(plan.t[:2], start=state, inputs=plan.inputs)[-1]
        states.append(state)
    return states


if __name__ == "__main__":
    system = hn.System(build())
    states = closed_loop(system, controller(system).solve, 60)
    pen = np.array([state.position("pen") for state in states])
    wanted = np.array([target(state.t).full().ravel() for state in states])
    print(f"After 0.3 s the pen stays within {np.linalg.norm(pen - wanted, axis=1)[15:].max():.1e} m")

    figure, axes = plt.subplots(figsize=(4.4, 4), layout="constrained")
    axes.plot(*wanted.T[:2], "--", color="grey", label="target")
    axes.plot(*pen.T[:2], ".-", label="pen")
    axes.set(xlabel="x [m]", ylabel="y [m]", aspect="equal")
    axes.legend()
    figure.savefig("five_bar_mpc.png", dpi=90)
