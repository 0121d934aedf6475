"""Classical mechanisms against their closed forms, tilted and far from everyday sizes.

Each has one freedom θ. The reference is Lagrange's equation in θ, from the bodies' places in closed form.
"""

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

import holonom as hn

G = 9.81
X, Y, Z = np.eye(3)
ORIGIN = np.zeros(3)
TILT = Rotation.from_rotvec([0.5, -0.8, 0.3]).as_matrix()


def angles(times, masses, inertias, places, start, torque):
    """θ(t) from rest for flat bodies under gravity along −y. `places(θ)` gives each body's (x, y, angle)."""
    theta, rate = ca.SX.sym("theta"), ca.SX.sym("rate")
    inertia = potential = 0
    for mass, moment, place in zip(masses, inertias, places(theta), strict=True):
        slope = ca.jacobian(ca.vertcat(*place), theta)
        inertia += mass * ca.sumsqr(slope[:2]) + moment * slope[2] ** 2
        potential += mass * G * place[1]
    effort = torque - ca.gradient(potential + inertia * rate**2 / 2, theta)
    acceleration = ca.Function("acceleration", [theta, rate], [effort / inertia])
    span, tolerances = (0, times[-1]), {"rtol": 1e-11, "atol": 1e-12}
    return solve_ivp(lambda _, y: [y[1], float(acceleration(*y))], span, [start, 0], "DOP853", times, **tolerances).y[0]


def hinged(points, axes, gravity=ORIGIN):
    """A single loop of rods on the hinges j0, j1, ..., with a motor on the first."""
    loop = hn.Mechanism(gravity=gravity)
    links = ["ground", *(f"link{k}" for k in range(1, len(points))), "ground"]
    for k, (point, axis) in enumerate(zip(points, axes, strict=True)):
        if k:
            radius = 0.05 * np.linalg.norm(point - points[k - 1])
            loop.add(links[k], hn.Rod(1 + 0.3 * k, start=points[k - 1], end=point, radius=radius))
        loop.add(f"j{k}", hn.Revolute(links[k], links[k + 1], at=point, axis=axis))
    loop.add("motor", hn.Motor("j0"))
    return loop


def denavit_hartenberg(turns, lengths, twists):
    """The points and axes of a chain of hinges."""
    R, point, points, axes = np.eye(3), ORIGIN, [], []
    for turn, length, twist in zip(turns, lengths, twists, strict=True):
        points.append(point)
        axes.append(R[:, 2])
        R = R @ Rotation.from_euler("ZX", [turn, twist]).as_matrix()
        point = point + length * R[:, 0]
    return np.array(points), np.array(axes)


def bennett_angle(first, alpha=0.6, beta=1.1):
    """Bennett's tan(θ₁/2) tan(θ₂/2) = sin((β + α)/2) / sin((β − α)/2)."""
    return 2 * np.arctan2(
        np.sin((beta + alpha) / 2) * np.cos(first / 2), np.sin((beta - alpha) / 2) * np.sin(first / 2)
    )


def bennett(size=1.0):
    second, twists = bennett_angle(1.0), [0.6, 1.1] * 2
    points, axes = denavit_hartenberg([1.0, second, -1.0, -second], size * np.sin(twists), twists)
    return hinged(points @ TILT.T, axes @ TILT.T)


def scissor_lift(stages, angle):
    """Crossed rods of 1 m and 1 kg. The foot of b0 slides."""
    lift, wide, high = hn.Mechanism(gravity=-G * Y), np.cos(angle) * X, np.sin(angle) * Y
    for k in range(stages):
        lift.add(f"a{k}", hn.Rod(1.0, start=k * high, end=wide + (k + 1) * high))
        lift.add(f"b{k}", hn.Rod(1.0, start=wide + k * high, end=(k + 1) * high))
        lift.add(f"cross{k}", hn.Revolute(f"a{k}", f"b{k}", at=wide / 2 + (k + 0.5) * high, axis=Z))
        if k:
            lift.add(f"left{k}", hn.Revolute(f"b{k - 1}", f"a{k}", at=k * high, axis=Z))
            lift.add(f"right{k}", hn.Revolute(f"a{k - 1}", f"b{k}", at=wide + k * high, axis=Z))
    lift.add("shoe", hn.Body(0.3, center=wide))
    lift.add("pivot", hn.Revolute("ground", "a0", at=ORIGIN, axis=Z))
    lift.add("ankle", hn.Revolute("shoe", "b0", at=wide, axis=Z))
    lift.add("track", hn.Prismatic("ground", "shoe", axis=X))
    return lift


def coupled_cranks(count, angle):
    """Cranks of 1 m and 1 kg at an angle to the level ground line, under one coupler of 2 kg."""
    cranks, arm = hn.Mechanism(gravity=-G * Y), np.cos(angle) * X + np.sin(angle) * Y
    cranks.add("coupler", hn.Rod(2.0, start=arm, end=arm + 2 * X))
    for k, foot in enumerate(np.linspace(ORIGIN, 2 * X, count)):
        cranks.add(f"crank{k}", hn.Rod(1.0, start=foot, end=foot + arm))
        cranks.add(f"foot{k}", hn.Revolute("ground", f"crank{k}", at=foot, axis=Z))
        cranks.add(f"pin{k}", hn.Revolute(f"crank{k}", "coupler", at=foot + arm, axis=Z))
    cranks.add("motor", hn.Motor("foot0"))
    return cranks


@pytest.mark.parametrize(("size", "coordinates"), [(1e-4, "joint"), (1e3, "absolute")])
def test_bennetts_linkage_keeps_its_closure_equation_over_whole_turns(size, coordinates):
    system = hn.System(bennett(size), coordinates=coordinates)
    run = system.simulate(4.0, inputs={"motor": 2 * size**2})
    first = 1 + run.coordinate("j0")
    assert system.dof == 1
    assert first[-1] > 4 * np.pi
    assert run.coordinate("j1") == pytest.approx(np.unwrap(bennett_angle(first)) - bennett_angle(1.0), abs=1e-6)
    assert run.energy.kinetic / size**2 == pytest.approx(2 * (first - 1), abs=1e-3)


def test_hookes_joint_needs_the_textbook_torque_at_a_steady_speed():
    bend, inertia, speed = 0.6, 0.7, 9.0
    shaft = np.cos(bend) * X + np.sin(bend) * Y
    joint = hn.Mechanism()
    for name, moment in (("driving", 0.2), ("cross", 0.0), ("driven", inertia)):
        joint.add(name, hn.Body(1.0, inertia=[moment] * 3))
    bodies = ["ground", "driving", "cross", "driven", "ground"]
    for k, axis in enumerate([X, Z, np.cross(Z, shaft), -shaft]):
        joint.add(f"j{k}", hn.Revolute(bodies[k], bodies[k + 1], at=ORIGIN, axis=TILT @ axis))
    times = np.linspace(0, 1, 50)
    run = hn.System(joint).inverse_dynamics(times, {"j0": lambda t: speed * t})
    below = 1 - (np.sin(bend) * np.sin(speed * times)) ** 2
    ratio = np.cos(bend) / below
    slope = ratio * np.sin(bend) ** 2 * np.sin(2 * speed * times) / below
    assert run.rate("j3") == pytest.approx(speed * ratio)
    assert run.effort("j0") == pytest.approx(inertia * speed**2 * ratio * slope, abs=1e-6)


def test_sarrus_linkage_falls_straight_without_turning():
    points = np.array([[1, 0, 0], [1.6, 0, 0.8], [1, 0, 1.6], [0, 1, 1.6], [0, 1.6, 0.8], [0, 1, 0]])
    run = hn.System(hinged(points @ TILT.T, np.array([Y, Y, Y, X, X, X]) @ TILT.T, -G * TILT @ Z)).simulate(0.4)
    height = 2 * np.cos(np.arctan2(0.6, 0.8) + run.coordinate("j0"))
    assert height[-1] < 1
    assert run.position("link3") @ TILT == pytest.approx((X + Y) / 2 + np.outer(height, Z), abs=1e-6)
    assert abs(run.orientation("link3") - np.eye(3)).max() < 1e-6


def test_a_scissor_lift_falls_through_its_flat_pose():
    def places(theta):
        wide, high = ca.cos(theta), ca.sin(theta)
        return [*((wide / 2, (k + 0.5) * high, theta) for k in (0, 0, 1, 1, 2, 2)), (wide, 0, 0)]

    times = np.linspace(0, 1, 21)
    theta = angles(times, [1] * 6 + [0.3], [1 / 12] * 6 + [0], places, 0.6, 0)
    run = hn.System(scissor_lift(3, 0.6)).simulate(times)
    assert theta.min() < -1
    assert run.position("b2")[:, 1] == pytest.approx(2.5 * np.sin(theta), abs=1e-4)


def test_a_scotch_yoke_at_a_late_start_time():
    yoke = hn.Mechanism(gravity=-G * Y)
    yoke.add("crank", hn.Rod(1.0, start=ORIGIN, end=0.5 * X))
    yoke.add("block", hn.Body(0.2, center=0.5 * X))
    yoke.add("yoke", hn.Body(3.0, center=X))
    yoke.add("shaft", hn.Revolute("ground", "crank", at=ORIGIN, axis=Z))
    yoke.add("pin", hn.Revolute("crank", "block", at=0.5 * X, axis=Z))
    yoke.add("slot", hn.Prismatic("yoke", "block", axis=Y))
    yoke.add("guide", hn.Prismatic("ground", "yoke", axis=X))
    yoke.add("motor", hn.Motor("shaft"))

    def places(theta):
        x, y = ca.cos(theta) / 2, ca.sin(theta) / 2
        return [(x / 2, y / 2, theta), (x, y, 0), (x, 0, 0)]

    times = np.linspace(0, 2, 21)
    theta = angles(times, [1, 0.2, 3], [0.25 / 12, 0, 0], places, 0, 4.0)
    run = hn.System(yoke).simulate(1e6 + times, inputs={"motor": 4.0})
    assert run.coordinate("guide") == pytest.approx((np.cos(theta) - 1) / 2, abs=1e-5)


def test_a_column_of_two_links_buckles_at_its_critical_load():
    column = hn.Mechanism(parameters={"load": -19.0})
    column.add("lower", hn.Rod(1.0, start=ORIGIN, end=X))
    column.add("upper", hn.Rod(1.0, start=X, end=2 * X))
    column.add("head", hn.Body(1.0, center=2 * X))
    column.add("foot", hn.Revolute("ground", "lower", at=ORIGIN, axis=Z))
    column.add("knee", hn.Revolute("lower", "upper", at=X, axis=Z))
    column.add("neck", hn.Revolute("upper", "head", at=2 * X, axis=Z))
    column.add("guide", hn.Prismatic("ground", "head", axis=X))
    column.add("spring", hn.JointSpring("knee", stiffness=10.0))
    column.add("press", hn.Effort("guide", value="load"))
    system, heavy = hn.System(column), {"load": -22.0}
    assert system.linearize(system.equilibrium()).frequencies == pytest.approx([np.sqrt((40 - 2 * 19) / (2 / 3))])
    assert not system.equilibrium(parameters=heavy).stable
    bent = system.equilibrium({"foot": 0.6}, parameters=heavy)
    assert bent.coordinate("foot") == pytest.approx(brentq(lambda angle: 40 * angle - 44 * np.sin(angle), 0.1, 2))


@pytest.mark.parametrize("lean", [0.3, 1.55])
def test_eulers_disc_wobbles_about_a_still_centre(lean):
    radius = 0.01
    axle, center = np.array([0, np.cos(lean), np.sin(lean)]), radius * np.array([0, -np.sin(lean), np.cos(lean)])
    wobble = np.sqrt(4 * G / (radius * np.cos(lean)))
    disc = {"center": TILT @ center, "axis": TILT @ axle, "radius": radius}
    coin = hn.Mechanism(gravity=-G * TILT @ Z)
    coin.add("coin", hn.Cylinder(0.005, **disc))
    coin.add("loose", hn.Floating("ground", "coin", rate=[0, 0, 0, *(wobble * TILT @ (Z - np.sin(lean) * axle))]))
    coin.add("table", hn.Rolling("coin", normal=TILT @ Z, **disc))
    run = hn.System(coin).simulate(60 / wobble)
    turned = Rotation.from_rotvec(np.outer(wobble * run.t, Z)).apply(axle)
    assert np.ptp(run.position("coin"), axis=0).max() < 1e-5 * radius
    assert run.orientation("coin") @ disc["axis"] == pytest.approx(turned @ TILT.T, abs=1e-4)


def test_a_ball_on_a_turntable_circles_at_two_sevenths_of_its_rate():
    def slip(motion):
        table = 5 * ca.cross(ca.DM(Z), motion.position("ball"))
        return motion.velocity("ball") + ca.cross(motion.angular_velocity("ball"), ca.DM(-0.1 * Z)) - table

    ball = hn.Mechanism(gravity=-G * Z)
    ball.add("ball", hn.Sphere(1.0, radius=0.1, center=[0.3, 0, 0.1]))
    ball.add("loose", hn.Floating("ground", "ball", rate=[0.2, 0, 0, 15, 2, 0]))
    ball.add("rolls", hn.Nonholonomic(slip))
    run = hn.System(ball).simulate(10.0)
    assert run.velocity("ball")[:, 0] == pytest.approx(0.2 * np.cos(2 / 7 * 5 * run.t), abs=1e-5)


@pytest.mark.parametrize(("count", "start"), [(3, 1.0), (5, 2.0)])
def test_coupled_cranks_swing_through_their_flat_poses(count, start):
    def places(theta):
        x, y = ca.cos(theta), ca.sin(theta)
        return [(x, y, 0), *[(x / 2, y / 2, theta)] * count]

    times = np.linspace(0, 3, 31)
    theta = angles(times, [2] + [1] * count, [0] + [1 / 12] * count, places, start, 0.5)
    run = hn.System(coupled_cranks(count, start)).simulate(times, inputs={"motor": 0.5})
    assert run.coordinate(f"foot{count - 1}") == pytest.approx(theta - start, abs=1e-4)
