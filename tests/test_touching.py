"""Stops, friction, contact and rotors, each against a closed form."""

import numpy as np
import pytest
from changes import shuffled
from mechanisms import G, X, Z, parallelogram
from pytest import approx
from worlds import SI, World, everywhere

import holonom as hn

INTEGRATORS = ["idas", "erk", "rosenbrock", "cvodes"]


def restitution(ratio):
    """Of a linear spring and damper that let go when their force falls to zero."""
    root = np.sqrt(1 - ratio**2)
    return np.exp(-ratio / root * (np.pi - np.arctan2(2 * ratio * root, 1 - 2 * ratio**2)))


@everywhere
def test_undamped_stops_return_a_slider_on_time(w):
    mechanism = w.slider(2.0, speed=1.5)
    mechanism.add("stop", hn.JointStop("slide", lower=-0.6 * w.m, upper=0.3 * w.m, stiffness=5000 * w.N / w.m))
    half = np.pi / 50
    run = w.run(mechanism, [0, 0.2 + half / 2, 0.8 + 1.5 * half, 1.2 + 2 * half])
    assert run.coordinate("slide") / w.m == approx([0, 0.33, -0.63, 0], abs=1e-6)
    assert run.effort("stop") / w.N == approx([0, -150, 150, 0], abs=1e-2)


@everywhere
@pytest.mark.parametrize("kind", ["stop", "contact"])
def test_damped_impact_rebounds_as_the_closed_form(w, kind):
    mechanism, spring = w.slider(2.0, speed=1.5), {"stiffness": 5000 * w.N / w.m, "damping": 60 * w.kg / w.s}
    stop = hn.JointStop("slide", upper=0.3 * w.m, **spring)
    contact = hn.SphereContact("body", radius=0.2 * w.m, origin=w.at(0.5, 1, 2), normal=-3 * w.x, **spring)
    mechanism.add("wall", stop if kind == "stop" else contact)
    assert w.run(mechanism, [0, 1]).rate("slide")[-1] * w.s / w.m == approx(-1.5 * restitution(0.3), rel=3e-4)


@everywhere
def test_default_stop_is_hard_and_dead(w):
    mechanism = w.mechanism(G)
    mechanism.add("arm", w.body(3.0, center=(0.5, 0, 0)))
    mechanism.add("hinge", hn.Revolute("ground", "arm", at=[0, 0, 0], axis=w.y))
    mechanism.add("stop", hn.JointStop("hinge", lower=-1, upper=0.7))
    run = w.run(mechanism, np.linspace(0, 1, 2001), tolerance=1e-8)
    angle = run.coordinate("hinge")
    assert angle.max() < 0.702 and angle[angle.argmax() :].min() > 0.699
    assert angle[-1] == approx(0.7, abs=1e-4)
    assert run.effort("stop")[-1] / w.J == approx(-3 * G * 0.5 * np.cos(0.7), rel=1e-3)


@pytest.mark.parametrize(
    "wall", [hn.JointStop("slide", upper=0.3), hn.SphereContact("body", radius=0, normal=-SI.x, origin=X, static=1)]
)
def test_a_wall_that_is_not_touched_leaves_the_modes_alone(wall):
    mechanism = SI.slider(2.0)
    mechanism.add("spring", hn.JointSpring("slide", stiffness=50))
    mechanism.add("wall", wall)
    system = SI.system(mechanism)
    assert abs(system.linearize(system.assemble()).eigenvalues - 5j).min() < 1e-9


def test_default_stop_holds_a_light_finger_under_a_heavy_load():
    mechanism = SI.slider(40.0)
    mechanism.add("finger", hn.Body(0.015, center=[1, 0, 0]))
    mechanism.add("grip", hn.Prismatic("body", "finger", axis=Z))
    mechanism.add("stop", hn.JointStop("grip", lower=0, upper=0.04))
    mechanism.add("drive", hn.Effort("grip", 20.0))
    assert SI.run(mechanism, [0, 0.5], tolerance=1e-8).coordinate("grip")[-1] == approx(0.04, abs=1e-3)


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("tolerance", [1e-5, 1e-8])
@pytest.mark.parametrize("kind", ["stop", "contact"])
def test_graze_between_two_output_times_is_not_stepped_over(kind, tolerance, integrator):
    # Thrown up at a ceiling that lies 0.1 mm below the top of its parabola, a ball would be inside it for 9 ms of 30 s.
    overlap, speed, end = 1e-4, 3.0, 30.0
    mechanism, ceiling = SI.slider(2.0, speed=speed, slope=-np.pi / 2, gravity=G), speed**2 / (2 * G) - overlap
    stop = hn.JointStop("slide", upper=ceiling, stiffness=1e11)
    contact = hn.SphereContact("body", radius=0.1, origin=[0, 0, ceiling + 0.1], normal=[0, 0, -1], stiffness=1e11)
    mechanism.add("ceiling", stop if kind == "stop" else contact)
    run = SI.system(mechanism).simulate([0, end], tolerance=tolerance, integrator=integrator)
    assert speed - G * end - run.rate("slide")[-1] == approx(2 * np.sqrt(2 * G * overlap), rel=0.1)


def on_slope(w, slope, form):
    mechanism, weight = w.slider(2.0, slope=slope, gravity=G), 2.0 * G * np.cos(slope) * w.N
    if form == "contact":  # a particle on a plane, sliding askew to the plane's own axes
        mechanism = w.loose(2.0, inertia=0.1, gravity=G)
        normal = np.cos(slope) * w.z + np.sin(slope) * (0.6 * w.x + 0.8 * w.y)
        mechanism.add("rub", hn.SphereContact("body", radius=0, normal=normal, static=0.5, kinetic=0.3))
    elif form == "efforts":
        mechanism.add("rub", hn.JointFriction("slide", static=0.5 * weight, kinetic=0.3 * weight))
    else:
        mechanism.add("rub", hn.JointFriction("slide", static_coefficient=0.5, kinetic_coefficient=0.3))
    return mechanism


@everywhere
@pytest.mark.parametrize("form", ["efforts", "coefficients", "contact"])
def test_block_below_the_static_limit_stays_put_without_creep(w, form):
    place = w.run(on_slope(w, np.arctan(0.495), form), [0, 1, 1000], tolerance=1e-8).position("body") / w.m
    assert np.linalg.norm(place[1]) < 1e-4
    assert place[2] == approx(place[1], abs=1e-9)


@everywhere
@pytest.mark.parametrize("form", ["efforts", "coefficients", "contact"])
def test_block_above_the_static_limit_slides_at_the_kinetic_level(w, form):
    slope = np.arctan(0.505)
    run = w.run(on_slope(w, slope, form), [0, 0.5, 1.5], tolerance=1e-8)
    speed = np.linalg.norm(run.velocity("body"), axis=1) * w.s / w.m
    assert speed[2] - speed[1] == approx(G * (np.sin(slope) - 0.3 * np.cos(slope)), rel=1e-6)


def test_block_holds_when_its_load_reverses_at_once():
    mechanism = SI.slider(2.0)
    mechanism.add("rub", hn.JointFriction("slide", static=5, kinetic=1))
    mechanism.add("push", hn.Motor("slide"))
    inputs = {"push": hn.Samples([0, 0.2, 0.4], [4.95, -4.95, 4.95])}
    assert abs(SI.run(mechanism, np.linspace(0, 1, 11), inputs=inputs, tolerance=1e-8).coordinate("slide")).max() < 1e-5


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_oscillator_with_dry_friction_loses_the_same_each_swing_and_sticks(integrator):
    mechanism = SI.slider(2.0)
    mechanism.add("spring", hn.JointSpring("slide", stiffness=200, rest=-0.5))
    mechanism.add("rub", hn.JointFriction("slide", kinetic=15))
    run = SI.run(mechanism, np.pi / 10 * np.arange(6), integrator=integrator, tolerance=1e-8)
    assert run.coordinate("slide") + 0.5 == approx([0.5, -0.35, 0.2, -0.05, -0.05, -0.05], abs=1e-5)


@everywhere
def test_journal_stops_a_wheel_by_the_weight_on_it(w):
    mechanism = w.wheel(3.0, 0.2, rate=5.0, gravity=G)
    mechanism.add("rub", hn.JointFriction("axle", kinetic=0.1 * w.J, kinetic_coefficient=0.4, radius=0.05 * w.m))
    torque = 0.1 + 0.4 * 0.05 * 3 * G
    run = w.run(mechanism, [0, 1, 3], tolerance=1e-8)
    assert run.effort("rub")[:2] / w.J == approx(-torque)
    assert run.coordinate("axle")[-1] == approx(0.2 * 25 / 2 / torque, abs=1e-5)


def test_friction_follows_a_load_that_changes():
    # An arm whirls without gravity: the pin carries m r ω², so ω falls as 1/t.
    mechanism = SI.mechanism()
    mechanism.add("arm", hn.Body(2.0, center=[0.5, 0, 0]))
    mechanism.add("pin", hn.Revolute("ground", "arm", at=[0, 0, 0], axis=Z, rate=6.0))
    mechanism.add("rub", hn.JointFriction("pin", kinetic_coefficient=0.4, radius=0.1))
    share = 0.4 * 0.1 / 0.5
    slowing = share / np.sqrt(1 - share**2)  # the pin also carries the braking force
    assert SI.run(mechanism, [0, 2], tolerance=1e-8).rate("pin")[-1] == approx(6 / (1 + slowing * 12), rel=2e-4)


@everywhere
def test_ball_joint_brakes_about_any_axis(w):
    mechanism, axis = w.mechanism(), w.R @ [0.6, 0, -0.8]
    mechanism.add("body", w.body(2.0, inertia=0.3))
    mechanism.add("ball", hn.Spherical("ground", "body", at=[0, 0, 0], rate=4 * axis / w.s))
    mechanism.add("rub", hn.JointFriction("ball", kinetic=0.9 * w.J))
    run = w.run(mechanism, [0, 1, 2], tolerance=1e-8)
    assert run.rate("ball") * w.s == approx(np.outer([4, 1, 0], axis), abs=1e-6)


@pytest.mark.parametrize("formulation", ["baumgarte", "index1", "ggl", "minimal"])
def test_friction_and_a_stop_in_a_loop_work_in_every_formulation(formulation):
    mechanism = parallelogram(angle=1.0)
    mechanism.add("rub", hn.JointFriction("pin1", kinetic=3.0))
    mechanism.add("stop", hn.JointStop("pivot1", lower=-0.2, stiffness=1e4))
    run = SI.run(mechanism, np.linspace(0, 0.8, 801), formulation=formulation, tolerance=1e-8)
    angle = run.coordinate("pivot0").min()
    spent = 3.0 * (1.0 - angle) + 1e4 / 2 * (angle + 0.2) ** 2
    assert spent == approx(2 * G * (np.cos(angle) - np.cos(1.0)), rel=1e-3)


@everywhere
def test_skidding_ball_rolls_on_at_five_sevenths(w):
    mechanism = w.loose(2.0, center=(0, 0, 0.2), velocity=(1.8, 2.4, 0), inertia=0.4 * 2.0 * 0.2**2, gravity=G)
    mechanism.add("floor", hn.SphereContact("body", radius=0.2 * w.m, normal=w.z, static=0.4, kinetic=0.25))
    run = w.run(mechanism, [0, 0.2, 1], tolerance=1e-8)
    speeds = [3, 3 - 0.25 * G * 0.2, 3 * 5 / 7]
    assert run.velocity("body") @ w.R * w.s / w.m == approx(np.outer(speeds, [0.6, 0.8, 0]), abs=1e-5)
    assert run.force("floor")[1] @ w.R / w.N == approx(2 * G * np.array([-0.15, -0.2, 1]), abs=1e-4)


def test_ball_and_a_loose_plate_keep_their_momentum():
    mechanism = SI.loose(2.0, center=(0.1, 0, 0.5), velocity=(1, 0.5, -2), spin=(3, 0, 1), inertia=0.02)
    mechanism.add("plate", hn.Body(3.0, inertia=[0.5, 0.6, 0.9]))
    mechanism.add("adrift", hn.Floating("ground", "plate", rate=[0, 0, 0, 0.2, -0.3, 0.5]))
    mechanism.add("hit", hn.SphereContact("body", on="plate", radius=0.2, normal=Z, stiffness=1e4, kinetic=0.3))
    run = SI.run(mechanism, [0, 0.4], tolerance=1e-9)
    assert run.velocity("plate")[-1, 2] < -1
    assert np.ptp(run.linear_momentum, axis=0).max() < 1e-6
    assert np.ptp(run.angular_momentum, axis=0).max() < 1e-6


@everywhere
def test_armature_adds_to_the_inertia_of_its_joint(w):
    mechanism = w.wheel(3.0, 0.2)
    mechanism.add("rotor", hn.Armature("axle", 0.6 * w.kg * w.m**2))
    mechanism.add("drive", hn.Effort("axle", 2 * w.J))
    run = w.run(mechanism, [0, 2])
    assert run.rate("axle")[-1] * w.s == approx(5)
    assert run.energy.kinetic[-1] / w.J == approx(10)


@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_armature_counts_in_every_joint_of_a_loop(coordinates):
    mechanism = parallelogram(angle=np.pi / 6)
    for joint in list(mechanism.joints):
        mechanism.add(joint, hn.Armature(joint, 0.25))
    state = World(coordinates).system(mechanism).assemble()
    assert state.acceleration("pivot0") == approx(-G / (5 / 3 + 1))


def test_armature_alone_gives_a_massless_link_its_inertia():
    mechanism = hn.Mechanism()
    mechanism.add("link", hn.Body(0.0))
    mechanism.add("ball", hn.Spherical("ground", "link", at=X))
    mechanism.add("rotor", hn.Armature("ball", 0.5))
    mechanism.add("drive", hn.Effort("ball", [1, -2, 3]))
    assert SI.run(mechanism, [0, 1]).rate("ball")[-1] == approx([2, -4, 6])


@pytest.mark.parametrize(("seed", "coordinates"), [(1, "joint"), (2, "joint"), (1, "absolute")])
def test_friction_in_an_overconstrained_loop_follows_the_reported_load_wherever_it_is_cut(seed, coordinates):
    mechanism = parallelogram(3, 0.8)
    mechanism.add("rub", hn.JointFriction("pivot1", kinetic_coefficient=0.3, radius=0.1))
    end = hn.System(shuffled(mechanism, seed), coordinates, compile=False).simulate(0.3)[-1]
    assert end.effort("rub") == pytest.approx(0.03 * np.linalg.norm(end.reaction("pivot1").force), rel=3e-3)
