"""A delta robot whose leg is written once and included three times. Feedback on its motors draws a circle."""

import casadi as ca
import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

BASE, ARM, WRIST, WIDTH, DROP = 0.2, 0.25, 0.05, 0.04, 0.45  # m, as drawn with the arms level
LEGS = {"a_": 0.0, "b_": 2 * np.pi / 3, "c_": 4 * np.pi / 3}
Y, Z = [0, 1, 0], [0, 0, 1]


def build():
    # The leg names a "platform" that it does not define, so that is the robot's.
    leg = hn.Mechanism("leg", parameters={"arm_mass": 0.3, "stiffness": 6.0, "damping": 0.2})
    leg.add("arm", hn.Rod("arm_mass", start=[BASE, 0, 0], end=[BASE + ARM, 0, 0], radius=0.012))
    leg.add("shoulder", hn.Revolute("ground", "arm", at=[BASE, 0, 0], axis=Y))
    for side, y in (("left", WIDTH), ("right", -WIDTH)):
        elbow, wrist = np.array([BASE + ARM, y, 0]), np.array([WRIST, y, -DROP])
        leg.add(side, hn.Rod(0.05, start=elbow, end=wrist, radius=0.005))
        leg.add(f"{side}_elbow", hn.Universal("arm", side, at=elbow, axis=Y, axis2=np.cross(Y, wrist - elbow)))
        leg.add(f"{side}_wrist", hn.Spherical(side, "platform", at=wrist))
    leg.add("balance", hn.JointSpring("shoulder", stiffness="stiffness", damping="damping"))
    leg.add("motor", hn.Motor("shoulder"))

    robot = hn.Mechanism("delta robot", gravity=[0, 0, -9.81], parameters={"payload": 0.5})
    robot.add("platform", hn.Cylinder("payload", center=[0, 0, -DROP], axis=Z, radius=0.065, length=0.012))
    robot.add("tool", hn.Point("platform", at=[0, 0, -DROP]))
    for prefix, angle in LEGS.items():
        robot.include(leg, prefix, axis=Z, angle=angle)
    return robot


def target(t):
    """A spiral out to a circle of 0.1 m, once a second."""
    radius = 0.1 * ca.tanh(3 * t) ** 2
    return radius * ca.cos(2 * np.pi * t), radius * ca.sin(2 * np.pi * t), -DROP


def controller(prefix, angle):
    def torque(t, motion):
        x, y, z = target(t)
        out, side = x * np.cos(angle) + y * np.sin(angle) + WRIST - BASE, y * np.cos(angle) - x * np.sin(angle)
        forearm_squared, reach = (BASE + ARM - WRIST) ** 2 + DROP**2, ca.hypot(out, z)
        wanted = ca.atan2(-z, out) - ca.acos((reach**2 + side**2 + ARM**2 - forearm_squared) / (2 * ARM * reach))
        joint = f"{prefix}shoulder"
        return 400 * (wanted - motion.coordinate(joint)) + 6 * (ca.jacobian(wanted, t) - motion.rate(joint))

    return torque


if __name__ == "__main__":
    system = hn.System(build())
    run = system.simulate(2.0, inputs={f"{prefix}motor": controller(prefix, angle) for prefix, angle in LEGS.items()})
    print(f"{system.dof} freedoms; the tool ends at {run.position('tool')[-1].round(4)} m")

    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    left.plot(*run.position("tool").T[:2])
    left.set(title="The tool, from above", xlabel="x [m]", ylabel="y [m]", aspect="equal")
    for prefix in LEGS:
        right.plot(run.t, run.effort(f"{prefix}motor"), label=f"{prefix}motor")
    right.set(title="The motors", xlabel="time [s]", ylabel="torque [N m]")
    right.legend()
    figure.savefig("delta_robot.png", dpi=90)
