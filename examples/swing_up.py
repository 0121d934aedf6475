"""A cart swings its pendulum up with the least effort, on a short rail and with a limited force."""

import matplotlib.pyplot as plt
import numpy as np

import holonom as hn


def build():
    mechanism = hn.Mechanism("cart and pendulum", gravity=[0, -9.81, 0])
    mechanism.add("cart", hn.Body(1.0))
    mechanism.add("pole", hn.Rod(0.3, start=[0, 0, 0], end=[0, -0.8, 0]))
    mechanism.add("rail", hn.Prismatic("ground", "cart", at=[0, 0, 0], axis=[1, 0, 0]))
    mechanism.add("hinge", hn.Revolute("cart", "pole", at=[0, 0, 0], axis=[0, 0, 1]))
    mechanism.add("tip", hn.Point("pole", at=[0, -0.8, 0]))
    mechanism.add("push", hn.Motor("rail"))
    return mechanism


def optimise(system):
    return hn.OptimalControl(
        system,
        duration=2.0,
        end={"rail": 0.0, "hinge": np.pi},
        cost=lambda now: now.input("push") ** 2,
        limits={"push": (-15, 15), "rail": (-0.6, 0.6)},
        intervals=40,
    ).solve()


if __name__ == "__main__":
    system = hn.System(build())
    plan = optimise(system)
    run = system.simulate(plan.duration, start=plan[0], inputs=plan.inputs)
    miss = np.linalg.norm(run.position("tip")[-1] - plan.position("tip")[-1])
    print(f"Effort {plan.cost:.2f} N² s after {plan.iterations} iterations; replayed, the tip ends {miss:.1e} m off")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    run.strobe(12, ax=left)
    run.plot("push.input", ax=right)
    figure.savefig("swing_up.png", dpi=90)
