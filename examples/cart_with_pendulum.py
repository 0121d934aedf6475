"""A cart on a spring carries an upright pendulum on a torsion spring. It exports as four first-order equations."""

import matplotlib.pyplot as plt

import holonom as hn

PARAMETERS = {"m1": 2.0, "m2": 0.4, "L": 0.7, "h": 0.2, "k1": 30.0, "k2": 5.0, "d2": 0.3}
X, Y = [1, 0, 0], [0, 1, 0]


def build():
    cart = hn.Mechanism("cart with a pendulum", gravity=[0, 0, -9.81], parameters=PARAMETERS)
    cart.add("cart", hn.Body("m1"))
    cart.add("bob", hn.Body("m2", center=[0, 0, "L"]))  # drawn on its own, with its hinge at the origin
    cart.add("q1", hn.Prismatic("ground", "cart", axis=X))
    cart.add("q2", hn.Revolute("cart", "bob", at=[0, 0, "h"], child_at=[0, 0, 0], axis=Y))
    cart.add("spring", hn.JointSpring("q1", stiffness="k1"))
    cart.add("torsion", hn.JointSpring("q2", stiffness="k2", damping="d2"))
    cart.add("F_a", hn.BodyForce("bob", direction=X))
    cart.add("F_d", hn.Motor("q1", gear=-1))
    return cart


if __name__ == "__main__":
    system = hn.System(build())
    dae = system.dae("minimal")
    print(f"x = {dae.names.x}, u = {dae.names.u}\n{dae.ode}")
    inputs = {"F_a": hn.Samples([0, 1, 1.5], [0, 1.5, 0]), "F_d": lambda t, motion: 3 * motion.rate("q1")}
    run = system.simulate(8.0, inputs=inputs)

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    left.plot(run.t, run.coordinate("q1"))
    left.set(title="The cart, after a push on the bob", xlabel="time [s]", ylabel="position [m]")
    right.plot(run.t, run.coordinate("q2"))
    right.set(title="The pendulum", xlabel="time [s]", ylabel="angle [rad]")
    figure.savefig("cart_with_pendulum.png", dpi=90)
