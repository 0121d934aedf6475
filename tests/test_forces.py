"""Springs, dampers, fields and forces on bodies, each against a closed form."""

import casadi as ca
import numpy as np
import pytest
from mechanisms import G, X, Y, Z
from pytest import approx
from scipy.special import ellipj
from worlds import SI, everywhere

import holonom as hn

T = np.linspace(0, 1.5, 7)


def tethered(w, mechanism, anchor=(-1, 0, 0)):
    mechanism.add("anchor", hn.Point("ground", at=w.at(*anchor)))
    mechanism.add("eye", hn.Point("body", at=[0, 0, 0]))
    return ["anchor", "eye"]


def damped(t, mass, stiffness, damping):
    """The motion from zero at unit speed."""
    decay = damping / (2 * mass)
    frequency = np.sqrt(stiffness / mass - decay**2)
    return np.exp(-decay * t) * np.sin(frequency * t) / frequency


@everywhere
def test_spring_and_damper_decay_as_the_closed_form(w):
    mechanism = w.slider(1.7, speed=0.8)
    ends = tethered(w, mechanism)
    mechanism.add("coil", hn.Spring(ends, stiffness=25 * w.N / w.m, damping=1.2 * w.kg / w.s))
    mechanism.add("more", hn.JointSpring("slide", stiffness=15 * w.N / w.m, damping=0.7 * w.kg / w.s))
    assert w.run(mechanism, T).coordinate("slide") / w.m == approx(0.8 * damped(T, 1.7, 40, 1.9), abs=1e-7)


@everywhere
@pytest.mark.parametrize("rest", [0.0, None])
def test_spring_of_no_length_is_right_where_its_points_coincide(w, rest):
    velocity = np.array([0.3, -0.5, 0.4])
    mechanism = w.loose(1.7, velocity=velocity)
    ends = tethered(w, mechanism, (0, 0, 0))
    mechanism.add("coil", hn.Spring(ends, stiffness=40 * w.N / w.m, damping=1.9 * w.kg / w.s, rest_length=rest))
    run = w.run(mechanism, T)
    assert run.position("eye") @ w.R / w.m == approx(np.outer(damped(T, 1.7, 40, 1.9), velocity), abs=1e-7)
    assert run.force("coil")[0] @ w.R / w.N == approx(-1.9 * velocity)


def test_spring_of_no_length_has_its_stiffness_where_its_points_coincide():
    mechanism = SI.slider(1.7)
    mechanism.parameters["rest"] = 0.0
    mechanism.add("coil", hn.Spring(tethered(SI, mechanism, (0, 0, 0)), stiffness=40, damping=1.9, rest_length="rest"))
    system = SI.system(mechanism)
    poles = system.linearize(system.assemble()).eigenvalues
    assert np.sort_complex(poles) == approx(np.sort_complex(np.roots([1.7, 1.9, 40])))


@everywhere
@pytest.mark.parametrize("form", ["between", "joint", "law"])
def test_cubic_spring_swings_as_duffing_says(w, form):
    mass, k1, k3, amplitude = 1.7, 12.0, 300.0, 0.4
    mechanism, coefficients = w.slider(mass), [k1 * w.N / w.m, 0, k3 * w.N / w.m**3]
    if form == "between":
        spring = hn.NonlinearSpring(tethered(w, mechanism), coefficients=coefficients, rest=(1 - amplitude) * w.m)
    elif form == "joint":
        spring = hn.NonlinearSpring(joint="slide", coefficients=coefficients, rest=-amplitude * w.m)
    else:
        spring = hn.NonlinearSpring(
            joint="slide", law=lambda x: coefficients[0] * x + coefficients[2] * x**3, rest=-amplitude * w.m
        )
    mechanism.add("spring", spring)
    secant = k1 + k3 * amplitude**2
    cn = ellipj(np.sqrt(secant / mass) * T, k3 * amplitude**2 / (2 * secant))[1]
    assert w.run(mechanism, T).coordinate("slide") / w.m == approx(amplitude * (cn - 1), abs=1e-6)


@everywhere
def test_tabled_spring_with_backlash_coasts_and_then_swings(w):
    mechanism, table = w.slider(2.0, speed=0.5), np.array([[-0.3, -5], [-0.2, 0], [0.2, 0], [0.21, 0.5]])
    mechanism.add("spring", hn.NonlinearSpring(joint="slide", table=table * [w.m, w.N]))
    run = w.run(mechanism, [0, 0.4, 0.4 + np.pi / 10, 1.2 + 3 * np.pi / 10])  # it swings at 5 rad/s
    assert run.coordinate("slide") / w.m == approx([0, 0.2, 0.3, -0.3], abs=1e-6)
    assert run.energy.potential / w.J == approx([0, 0, 0.25, 0.25], abs=1e-6)


@everywhere
@pytest.mark.parametrize("form", ["between", "joint", "law"])
def test_quadratic_damper_slows_as_one_over_time(w, form):
    mechanism, c = w.slider(1.7, speed=-0.6), 2.5 * w.kg / w.m
    where = {"between": tethered(w, mechanism)} if form == "between" else {"joint": "slide"}
    curve = {"law": lambda v: c * v * ca.fabs(v)} if form == "law" else {"coefficients": [0, c]}
    mechanism.add("damper", hn.NonlinearDamper(**where, **curve))
    assert w.run(mechanism, T).rate("slide") * w.s / w.m == approx(-0.6 / (1 + 2.5 * 0.6 * T / 1.7), abs=1e-7)


@everywhere
@pytest.mark.parametrize(("speed", "damping"), [(0.4, 3.0), (-0.4, 1.0)])
def test_tabled_damper_differs_in_bump_and_rebound(w, speed, damping):
    mechanism, table = w.slider(1.7, speed=speed), np.array([[-0.1, -0.1], [0, 0], [0.1, 0.3]])
    mechanism.add("shock", hn.NonlinearDamper(tethered(w, mechanism), table=table * [w.m / w.s, w.N]))
    assert w.run(mechanism, T).rate("slide") * w.s / w.m == approx(speed * np.exp(-damping * T / 1.7), abs=1e-7)


@everywhere
@pytest.mark.parametrize("axis", range(3))
def test_bushing_has_six_oscillators(w, axis):
    k, c, k_turn, c_turn = np.array([[30, 50, 70], [1, 2, 3], [0.4, 0.6, 0.9], [0.03, 0.02, 0.05]])
    along = np.eye(3)[axis]
    mechanism = w.loose(1.7, velocity=0.8 * along, spin=6 * along)  # it turns by about two radians
    bushing = hn.Bushing(
        ["ground", "body"],
        at=[0, 0, 0],
        stiffness=k * w.N / w.m,
        damping=c * w.kg / w.s,
        angular_stiffness=k_turn * w.J,
        angular_damping=c_turn * w.J * w.s,
        x_axis=2 * w.x,
        y_axis=w.y + w.x,
    )
    mechanism.add("mount", bushing)
    run = w.run(mechanism, T)
    assert run.position("body") @ w.R / w.m == approx(np.outer(0.8 * damped(T, 1.7, k[axis], c[axis]), along), abs=1e-7)
    across, onward = w.R[:, axis - 2], w.R[:, axis - 1]
    turned = run.orientation("body") @ across
    angle = np.arctan2(turned @ onward, turned @ across)
    assert angle == approx(6 * damped(T, 0.1, k_turn[axis], c_turn[axis]), abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_forces_between_loose_bodies_keep_their_momentum(seed):
    random = np.random.default_rng(seed)
    mechanism = hn.Mechanism()
    for name in "ab":
        mechanism.add(name, hn.Body(random.uniform(1, 3), random.normal(size=3), random.uniform(0.6, 1, 3)))
        mechanism.add(name, hn.Floating("ground", name, rate=random.normal(size=6)))
        mechanism.add(name, hn.Point(name, at=random.normal(size=3)))
    keys = ("stiffness", "damping", "angular_stiffness", "angular_damping")
    gains = {key: random.uniform(1, 9, 3) for key in keys}
    mechanism.add("mount", hn.Bushing(["a", "b"], at=random.normal(size=3), x_axis=random.normal(size=3), **gains))
    mechanism.add("shock", hn.NonlinearDamper(["a", "b"], coefficients=[1, 2]))
    run = SI.run(mechanism, T)
    assert np.ptp(run.linear_momentum, axis=0).max() < 1e-7
    assert np.ptp(run.angular_momentum, axis=0).max() < 1e-6
    assert (np.diff(run.energy.work) < 0).all()


@everywhere
def test_force_is_a_constant_an_input_or_a_function(w):
    mechanism = w.loose(2.0)
    mechanism.add("steady", hn.BodyForce("body", 3 * w.N * w.x))
    mechanism.add("thrust", hn.BodyForce("body", direction=5 * w.y))
    mechanism.add("free", hn.BodyForce("body"))
    law = hn.BodyForce(
        "body", lambda t, motion: 8 * w.N * (t / w.s - motion.position("body").T @ w.z / w.m) * ca.DM(w.z)
    )
    mechanism.add("law", law)
    run = w.run(mechanism, T, inputs={"thrust": 5 * w.N, "free": w.N * w.x})
    expected = np.column_stack([T**2, 1.25 * T**2, T - np.sin(2 * T) / 2])
    assert run.position("body") @ w.R / w.m == approx(expected, abs=1e-7)
    assert run.force("law") @ w.z / w.N == approx(4 * np.sin(2 * T), abs=1e-6)


@everywhere
def test_motor_saturates_before_its_gear(w):
    mechanism = w.wheel(2.0, 0.4)
    mechanism.add("motor", hn.Motor("axle", gear=-3, lower=-w.J, upper=2 * w.J))
    run = w.run(mechanism, [0, 1, 2, 3], inputs={"motor": np.array([0.5, 7, -7, 0]) * w.J})
    assert run.rate("axle") * w.s == approx(-3 / 0.4 * np.array([0, 0.5, 2.5, 1.5]), abs=1e-7)


@everywhere
def test_force_in_body_axes_turns_with_the_body(w):
    mechanism = w.loose(2.0, spin=(0, 0, 3))
    mechanism.add("rocket", hn.BodyForce("body", 6 * w.N * w.x, axes="body"))
    expected = np.column_stack([np.sin(3 * T), 1 - np.cos(3 * T), 0 * T])
    assert w.run(mechanism, T).velocity("body") @ w.R * w.s / w.m == approx(expected, abs=1e-7)


@everywhere
def test_force_off_the_axle_and_a_torque_add_up(w):
    mechanism = w.wheel(2.0, 0.4)
    mechanism.add("jet", hn.BodyForce("body", 3 * w.N * w.x, at=w.at(0, 0, 0.5), axes="body"))
    mechanism.add("brake", hn.BodyTorque("body", -0.3 * w.J * w.y))
    run = w.run(mechanism, T)
    assert run.coordinate("axle") == approx(1.5 * T**2, abs=1e-7)
    assert run.energy.work / w.J == approx(1.2 * 1.5 * T**2, abs=1e-6)


@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_torque_in_body_axes_obeys_eulers_equations(coordinates):
    inertia, torque = np.array([2.0, 3.0, 4.0]), np.array([0.5, -0.7, 0.2])
    mechanism = hn.Mechanism()
    mechanism.add("body", hn.Body(1.0, inertia=inertia))
    mechanism.add("loose", hn.Floating("ground", "body", rate=[0, 0, 0, 1, 2, -1.5]))
    mechanism.add("jets", hn.BodyTorque("body", torque, axes="body"))
    run = SI._replace(coordinates=coordinates).run(mechanism, T)
    omega, alpha = (
        np.einsum("tij,ti->tj", run.orientation("body"), vector)
        for vector in (run.angular_velocity("body"), run.angular_acceleration("body"))
    )
    assert inertia * alpha + np.cross(omega, inertia * omega) == approx(np.tile(torque, (len(T), 1)), abs=1e-8)


@everywhere
def test_two_bodies_keep_keplers_period_and_their_momenta(w):
    constant, masses, speed = 0.7, (3.0, 1.2), 1.1
    mechanism = w.loose(masses[0], velocity=(0.1, 0, 0.2))
    mechanism.add("moon", hn.Body(masses[1] * w.kg, w.at(1.5, 0, 0)))
    mechanism.add("orbit", hn.Floating("ground", "moon", rate=[*w.at(0.1, speed, 0.2) / w.s, 0, 0, 0]))
    mechanism.add("pull", hn.Gravitation(["body", "moon"], constant * w.m**3 / w.kg / w.s**2))
    mu = constant * sum(masses)
    axis = 1 / (2 / 1.5 - speed**2 / mu)
    run = w.run(mechanism, np.pi * np.sqrt(axis**3 / mu) * np.arange(3))
    apart = (run.position("moon") - run.position("body")) @ w.R / w.m
    assert apart == approx(np.outer([1.5, 1.5 - 2 * axis, 1.5], X), abs=1e-5)
    assert np.ptp(run.linear_momentum, axis=0).max() / (w.N * w.s) < 1e-7
    assert np.ptp(run.angular_momentum, axis=0).max() / (w.J * w.s) < 1e-6


@everywhere
@pytest.mark.parametrize("form", ["force", "energy", "potential"])
def test_field_moves_a_body_alike_as_a_force_and_as_a_potential(w, form):
    mechanism, k = w.loose(2.0, center=(0.5, 0, 0), velocity=(0, 0.9, 0)), 18 * w.N / w.m
    fields = {
        "force": hn.ForceField("body", lambda x: -k * x),
        "energy": hn.ForceField("body", energy=lambda x: k / 2 * ca.sumsqr(x)),
        "potential": hn.Potential(lambda motion: k / 2 * ca.sumsqr(motion.position("body"))),
    }
    mechanism.add("bowl", fields[form])
    run = w.run(mechanism, T)
    ellipse = np.column_stack([0.5 * np.cos(3 * T), 0.3 * np.sin(3 * T), 0 * T])
    assert run.position("body") @ w.R / w.m == approx(ellipse, abs=1e-7)
    assert run.energy.work.any() == (form == "force")


def test_potential_that_changes_with_time_does_work():
    mechanism = SI.slider(2.0)
    mechanism.add("ramp", hn.ForceField("body", energy=lambda x, t: -12 * t * x[0]))
    run = SI.run(mechanism, T)
    assert run.coordinate("slide") == approx(T**3, abs=1e-7)
    assert run.energy.work == approx(-3 * T**4, abs=1e-6)


@everywhere
@pytest.mark.parametrize("gusty", [False, True])
def test_body_falls_to_its_terminal_speed_and_goes_with_the_wind(w, gusty):
    mechanism, wind = w.loose(0.6, velocity=(2, -1, 0), gravity=G), w.at(2, -1, 0) / w.s
    air = {"density": 1.1 * w.kg / w.m**3, "wind": (lambda t: wind) if gusty else wind}
    mechanism.add("drag", hn.Drag("body", area=0.5 * w.m**2, coefficient=1.3, **air))
    terminal = np.sqrt(2 * 0.6 * G / (1.1 * 1.3 * 0.5))
    expected = np.column_stack([2 + 0 * T, -1 + 0 * T, -terminal * np.tanh(G * T / terminal)])
    assert w.run(mechanism, T).velocity("body") @ w.R * w.s / w.m == approx(expected, abs=1e-7)


@everywhere
def test_lift_is_square_to_the_flow_and_does_no_work(w):
    alpha, speed = 0.2, 4.0
    mechanism = w.loose(3.0, velocity=(speed * np.cos(alpha), 1.5, -speed * np.sin(alpha)))
    wing = {"area": 0.3 * w.m**2, "density": 1.1 * w.kg / w.m**3, "forward": w.x, "up": w.z + 0.2 * w.x}
    mechanism.add("wing", hn.Lift("body", slope=5.0, zero_lift_angle=-0.05, **wing))
    run = w.run(mechanism, T)
    per_angle = 1.1 * speed**2 * 5.0 * 0.3 / 2
    angle = 0.25 * np.exp(-per_angle / (3.0 * speed) * T) - 0.05  # the path bends until the lift is gone
    lift = per_angle * (angle + 0.05) * np.array([np.sin(angle), 0 * T, np.cos(angle)])
    assert run.force("wing") @ w.R / w.N == approx(lift.T, abs=1e-6)
    assert run.energy.work / w.J == approx(0, abs=1e-9)


@pytest.mark.parametrize("integrator", ["idas", "rosenbrock"])
def test_air_forces_start_from_rest(integrator):
    mechanism = SI.loose(1.0, gravity=G)
    mechanism.add("wing", hn.Lift("body", area=0.1, slope=5, forward=X, up=Z))
    mechanism.add("drag", hn.Drag("body", area=0.1, coefficient=1))
    assert SI.run(mechanism, T, integrator=integrator).position("body")[-1, 0] > 0.1


BAD = [
    (hn.Spring(["a", "a"], stiffness=1), "twice"),
    (hn.Spring(["a", "b"], rest_length=-1), "'rest_length' cannot be negative"),
    (hn.NonlinearSpring(coefficients=[1]), "'between' two points or in a 'joint'"),
    (hn.NonlinearSpring(joint="slide"), "'coefficients', a 'table' or a 'law'"),
    (hn.NonlinearSpring(joint="ball", coefficients=[1]), "one coordinate"),
    (hn.NonlinearSpring(joint="slide", law="x**3"), "must be a Python function"),
    (hn.NonlinearDamper(joint="slide", table=[[1, 0], [0, 1]]), "x increasing"),
    (hn.NonlinearDamper(joint="slide", law=lambda v: v if v > 0 else 0), "if_else"),
    (hn.Bushing(["body", "body"], at=X), "twice"),
    (hn.Bushing(["ground", "body"], at=X, stiffness=[1, 2]), "'stiffness' must be a number, or three"),
    (hn.Bushing(["ground", "body"], at=X, angular_damping=-1), "cannot be negative"),
    (hn.Bushing(["ground", "body"], at=X, x_axis=Y), "parallel"),
    (hn.BodyForce("bodi", X), "'body'"),
    (hn.BodyForce("body", [1, 2]), "three numbers"),
    (hn.BodyForce("body", X, direction=X), "takes no 'direction'"),
    (hn.BodyForce("body", lambda t: t), "must return 3"),
    (hn.BodyForce("body", lambda t: None), "its function"),
    (hn.BodyTorque("body", X, axes="local"), "'axes' cannot be"),
    (hn.BodyTorque("body", lambda t: [0, 0, float(t)]), "not those of math"),
    (hn.Gravitation(["body"]), "two or more"),
    (hn.Gravitation(["body", "ground"]), "weld a body"),
    (hn.ForceField("body"), "'force' or a potential 'energy'"),
    (hn.Potential(lambda motion: motion.rate("slide")), "cannot depend on velocities"),
    (hn.Potential(lambda motion: motion.position("c")[0]), "'c'"),
    (hn.Drag("body", area=-1, coefficient=1), "'area' cannot be negative"),
    (hn.Lift("body", area=1, slope=1, forward=X, up=X), "parallel"),
    (hn.Motor("slide", lower=1, upper=-1), "Swap"),
    (hn.JointStop("slide"), "'lower' limit"),
    (hn.JointStop("slide", lower=1, upper=0), "Swap"),
    (hn.JointStop("slide", lower=0, stiffness=0), "above zero"),
    (hn.JointStop("ball", lower=0), "one coordinate"),
    (hn.JointStop("weld", lower=0), "one coordinate"),
    (hn.JointFriction("slide"), "needs a level"),
    (hn.JointFriction("slide", static=1, kinetic=2), "Swap"),
    (hn.JointFriction("slide", static_coefficient=0.1, kinetic_coefficient=0.2), "Swap"),
    (hn.JointFriction("slide", static=1, radius=0.1), "only with a coefficient"),
    (hn.JointFriction("ball", kinetic_coefficient=0.1), "'radius'"),
    (hn.JointFriction("weld", static=1), "only turns or only slides"),
    (hn.Armature("slide", -1), "cannot be negative"),
    (hn.SphereContact("body", radius=-1, normal=Z), "cannot be negative"),
    (hn.SphereContact("body", radius=1, normal=[0, 0, 0]), "no direction"),
    (hn.SphereContact("body", radius=1, normal=Z, on="body"), "two different bodies"),
]


@pytest.mark.parametrize(("force", "fault"), BAD, ids=[f"{force.kind}: {fault}" for force, fault in BAD])
def test_bad_field_is_refused_by_the_name_of_its_force(force, fault):
    mechanism = SI.slider(1.0)
    for name, kind in (("ball", hn.Spherical), ("weld", hn.Fixed)):
        mechanism.add(name, SI.body(1.0))
        mechanism.add(name, kind("body", name, at=X))
    mechanism.add("a", hn.Point("ground", at=X))
    mechanism.add("b", hn.Point("body", at=Y))
    with pytest.raises(hn.ModelError, match=f"^Force 'culprit':.*{fault}"):
        mechanism.add("culprit", force)
        hn.System(mechanism)
