"""A cart on two driven wheels and a skid. The wheels roll without slip, so unequal torques steer it."""

import casadi as ca
import matplotlib.pyplot as plt

import holonom as hn

RADIUS, HALF_TRACK = 0.1, 0.2
Y, Z = [0, 1, 0], [0, 0, 1]


def build():
    wheel = hn.Mechanism("wheel")
    wheel.add("wheel", hn.Cylinder(0.5, center=[0, 0, RADIUS], axis=Y, radius=RADIUS, length=0.03))
    wheel.add("axle", hn.Revolute("chassis", "wheel", at=[0, 0, RADIUS], axis=Y, rate=5.0))
    wheel.add("tyre", hn.Rolling("wheel", center=[0, 0, RADIUS], axis=Y, radius=RADIUS, normal=Z))
    wheel.add("motor", hn.Motor("axle"))

    cart = hn.Mechanism("two-wheeled cart", gravity=[0, 0, -9.81])
    cart.add("chassis", hn.Box(4.0, center=[0.12, 0, RADIUS], size=[0.45, 0.3, 0.08]))
    cart.add("loose", hn.Floating("ground", "chassis", at=[0, 0, RADIUS]))
    cart.add("middle", hn.Point("chassis", at=[0, 0, RADIUS]))
    cart.add("skid", hn.Point("chassis", at=[0.3, 0, 0]))
    cart.add("floor", hn.PointOnPlane("skid", normal=Z))
    cart.include(wheel, "left_", at=[0, HALF_TRACK, 0])
    cart.include(wheel, "right_", at=[0, -HALF_TRACK, 0])
    return cart


if __name__ == "__main__":
    steering = {"left_motor": lambda t: -0.08 * ca.sin(t), "right_motor": lambda t: 0.08 * ca.sin(t)}
    run = hn.System(build()).simulate(15.0, inputs=steering)
    print(f"The cart ends at {run.position('middle')[-1, :2].round(3)} m")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    left.plot(*run.position("middle").T[:2])
    left.set(title="The path", xlabel="x [m]", ylabel="y [m]")
    left.axis("equal")
    for name in ("left_tyre", "right_tyre", "floor"):
        right.plot(run.t, run.force(name)[:, 2], label=name)
    right.set(title="The weight on each contact", xlabel="time [s]", ylabel="force [N]")
    right.legend()
    figure.savefig("two_wheeled_cart.png", dpi=90)
