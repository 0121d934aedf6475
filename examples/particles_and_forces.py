"""Six small experiments with one kind of force each, or none."""

import casadi as ca
import matplotlib.pyplot as plt
import numpy as np

import holonom as hn

X, Z, DOWN = [1, 0, 0], [0, 0, 1], [0, 0, -9.81]


def thrown(velocity, *forces, gravity=(0, 0, 0), spin=(0, 0, 0)):
    """A loose "body" of 1 kg at the origin."""
    mechanism = hn.Mechanism(gravity=gravity)
    mechanism.add("body", hn.Body(1.0, inertia=[2, 3, 4]))
    mechanism.add("flight", hn.Floating("ground", "body", rate=[*velocity, *spin]))
    for force in forces:
        mechanism.add(force.kind, force)
    return mechanism


def orbit():
    pair = thrown([0, 0, -0.9], hn.Gravitation(["body", "sun"], constant=1.0))
    pair.add("sun", hn.Body(3.0, center=X))
    pair.add("wobble", hn.Floating("ground", "sun", rate=[0, 0, 0.3, 0, 0, 0]))
    return pair


def slope(angle):
    ramp = hn.Mechanism(gravity=DOWN)
    ramp.add("body", hn.Body(1.0))
    ramp.add("slide", hn.Prismatic("ground", "body", axis=[np.cos(angle), 0, -np.sin(angle)]))
    ramp.add("rub", hn.JointFriction("slide", static_coefficient=0.5, kinetic_coefficient=0.3))
    return ramp


def glider():
    wing = hn.Lift("body", area=0.1, slope=5.0, forward=X, up=Z, zero_lift_angle=-0.1)
    return thrown([25, 0, 0], wing, hn.Drag("body", area=0.1, coefficient=0.2), gravity=DOWN)


def falling():
    return thrown([0, 0, 0], hn.Drag("body", area=0.5, coefficient=1.1), gravity=DOWN)


def bowl():
    return thrown([2, 0, 3], hn.ForceField("body", energy=lambda x: ca.sumsqr(x) ** 2 + 4 * x[0] ** 2))


def tumbler():
    return thrown([0, 0, 0], spin=[0.01, 5, 0])


def simulate(mechanism, duration):
    return hn.System(mechanism).simulate(duration)


if __name__ == "__main__":
    figure, panels = plt.subplots(2, 3, figsize=(8, 5), layout="constrained")
    kepler, field, flight, drag, friction, tumble = panels.flat
    for panel, title, mechanism in (
        (kepler, "Gravitation", orbit()),
        (field, "A potential field", bowl()),
        (flight, "Lift and drag", glider()),
    ):
        run = simulate(mechanism, 10.0)
        for body in mechanism.bodies:
            panel.plot(*run.position(body).T[::2], linewidth=1)
        panel.set(title=title, xlabel="x [m]", ylabel="z [m]")
    run = simulate(falling(), 2.0)
    drag.plot(run.t, -run.velocity("body")[:, 2])
    drag.set(title="Falling against drag", xlabel="time [s]", ylabel="speed [m/s]")
    for tangent in (0.49, 0.51):
        run = simulate(slope(np.arctan(tangent)), 2.0)
        friction.plot(run.t, run.coordinate("slide"), label=f"tan φ = {tangent}")
    friction.set(title="A block on a slope", xlabel="time [s]", ylabel="slide [m]")
    friction.legend()
    run = simulate(tumbler(), 20.0)
    tumble.plot(run.t, np.vecmat(run.angular_velocity("body"), run.orientation("body")))
    tumble.set(title="Tumbling", xlabel="time [s]", ylabel="spin in body axes [rad/s]")
    figure.savefig("particles_and_forces.png", dpi=90)
