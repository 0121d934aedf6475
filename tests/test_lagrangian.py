"""Systems given by their energies, against closed forms and the same systems built from parts."""

import math
import pickle

import casadi as ca
import numpy as np
import pytest
from mechanisms import G, X, Z
from scipy.integrate import solve_ivp
from scipy.special import ellipk

import holonom as hn
from holonom import testing

FORMULATIONS = ["baumgarte", "index1", "ggl", "minimal"]
M1, M2, L1, L2 = 1.3, 0.7, 0.9, 0.6
THETA, OMEGA = np.array([1.1, -0.4]), np.array([0.5, 2.0])


def symbols(names):
    return [ca.SX.sym(name) for name in names.split()]


def double_pendulum():
    a, b, wa, wb, m2 = symbols("theta1 theta2 w1 w2 m2")
    T = (M1 + m2) * (L1 * wa) ** 2 / 2 + m2 * (L2 * wb) ** 2 / 2 + m2 * L1 * L2 * wa * wb * ca.cos(a - b)
    V = -(M1 + m2) * G * L1 * ca.cos(a) - m2 * G * L2 * ca.cos(b)
    return hn.lagrangian([a, b], [wa, wb], T, V, parameters={m2: M2}, start=THETA, start_rates=OMEGA)


def double_pendulum_of_parts(rods):
    mechanism = hn.Mechanism(gravity=[0, -G, 0])
    arms = np.array([[L1], [L2]]) * np.column_stack([np.sin(THETA), -np.cos(THETA), [0, 0]])
    places, speeds = arms.cumsum(axis=0), (OMEGA[:, None] * np.cross(Z, arms)).cumsum(axis=0)
    mechanism.add("ground", hn.Point("ground", at=[0, 0, 0]))
    for k, (parent, child, mass) in enumerate([("ground", "upper", M1), ("upper", "lower", M2)]):
        mechanism.add(child, hn.Body(mass, places[k]))
        mechanism.add(child, hn.Point(child, places[k]))
        if rods:
            mechanism.add(f"loose{k}", hn.Floating("ground", child, rate=[*speeds[k], 0, 0, 0]))
            mechanism.add(f"rod{k}", hn.Distance([parent, child]))
        else:
            rate = np.diff(OMEGA, prepend=0)[k]
            mechanism.add(f"hinge{k}", hn.Revolute(parent, child, at=places[k] - arms[k], axis=Z, rate=rate))
    return mechanism


def textbook_angles(t, m2=M2):
    def rates(_, y):
        (a, b, wa, wb), d = y, y[0] - y[1]
        left = [[(M1 + m2) * L1, m2 * L2 * np.cos(d)], [L1 * np.cos(d), L2]]
        right = [-m2 * L2 * wb**2 * np.sin(d) - (M1 + m2) * G * np.sin(a), L1 * wa**2 * np.sin(d) - G * np.sin(b)]
        return [wa, wb, *np.linalg.solve(left, right)]

    return solve_ivp(rates, t[[0, -1]], [*THETA, *OMEGA], "DOP853", t, rtol=1e-12, atol=1e-12).y[:2]


def cartesian_pendulum(length=1.0, mass=1.0, gravity=G):
    x, y, vx, vy = symbols("x y vx vy")
    rod = ca.sqrt(x**2 + y**2) - length
    T, V = mass * (vx**2 + vy**2) / 2, mass * gravity * y
    return hn.lagrangian([x, y], [vx, vy], T, V, constraints={"rod": rod}, start={x: length, "y": 0})


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_hinges_rods_and_lagrangian_give_the_textbook_motion(formulation):
    t = np.linspace(0, 2, 21)
    a, b = textbook_angles(t)
    tip = np.column_stack([L1 * np.sin(a) + L2 * np.sin(b), -L1 * np.cos(a) - L2 * np.cos(b), 0 * t])

    run = hn.System(double_pendulum()).simulate(t, tolerance=1e-11, formulation=formulation)

    assert run.coordinate("theta1") == pytest.approx(a, abs=1e-6)
    assert run.coordinate("theta2") == pytest.approx(b, abs=1e-6)
    for rods in (False, True):
        built = hn.System(double_pendulum_of_parts(rods)).simulate(t, tolerance=1e-11, formulation=formulation)
        assert built.position("lower") == pytest.approx(tip, abs=1e-6)
        assert built.energy.total == pytest.approx(run.energy.total, abs=1e-6)


def test_it_pickles_and_takes_new_parameters_and_absolute_coordinates():
    t, mechanism = np.linspace(0, 1, 11), double_pendulum()
    system = pickle.loads(pickle.dumps(hn.System(mechanism, "absolute")))

    run = system.simulate(t, parameters={"m2": 2.5}, tolerance=1e-10)

    assert system.mechanism == mechanism
    assert system.dof == 2
    assert run.coordinate("theta2") == pytest.approx(textbook_angles(t, 2.5)[1], abs=1e-6)


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize(("length", "mass"), [(1.0, 1.0), (3e-6, 2e-12), (4e5, 7e12)])
def test_a_constraint_carries_the_textbook_tension_in_any_units(formulation, length, mass):
    quarter = math.sqrt(length / G) * ellipk(0.5)

    run = hn.System(cartesian_pendulum(length, mass)).simulate(quarter, formulation=formulation, tolerance=1e-10)

    assert run.coordinate("x")[-1] / length == pytest.approx(0, abs=1e-6)
    assert run.multiplier("rod")[-1] / (mass * G) == pytest.approx(3, abs=1e-5)
    testing.assert_drift(run)
    testing.assert_energy_balance(run)


def test_a_planet_in_polar_coordinates_keeps_keplers_period():
    r, phi, r_dot, phi_dot = symbols("r phi r_dot phi_dot")
    mass, mu, near, e = 6e24, 1.327e20, 1.2e11, 0.4
    T, V = mass * (r_dot**2 + (r * phi_dot) ** 2) / 2, -mu * mass / r
    rates = [0, math.sqrt(mu * (1 + e) / near**3)]
    system = hn.System(hn.lagrangian([r, phi], [r_dot, phi_dot], T, V, start=[near, 0], start_rates=rates))

    run = system.simulate(math.tau * math.sqrt((near / (1 - e)) ** 3 / mu))

    assert run.coordinate("phi")[-1] == pytest.approx(math.tau, abs=1e-5)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_a_skate_on_a_slope_runs_along_a_cycloid(formulation):
    q, v = ca.SX.sym("q", 3), ca.SX.sym("v", 3)
    blade = v[0] * ca.sin(q[2]) - v[1] * ca.cos(q[2])
    mechanism = hn.lagrangian(q, v, ca.sumsqr(v) / 2, -2 * q[0], constraints=[blade], start_rates=[0, 0, 3])
    system = hn.System(mechanism)

    run = system.simulate(2, formulation=formulation, tolerance=1e-10)

    assert system.dof == 2
    assert run.coordinate("q_0") == pytest.approx(np.sin(3 * run.t) ** 2 / 9, abs=1e-6)
    assert run.coordinate("q_1") == pytest.approx((3 * run.t - np.sin(6 * run.t) / 2) / 9, abs=1e-6)


def test_inputs_and_damping_do_work():
    x, v, push = symbols("x v push")
    system = hn.System(hn.lagrangian(x, v, v**2, forces=push - 3 * v, inputs=push))

    run = system.simulate(2, inputs={"push": 6.0}, tolerance=1e-10)

    assert run.rate("x") == pytest.approx(2 * (1 - np.exp(-1.5 * run.t)), abs=1e-7)
    assert run.energy.work == pytest.approx(run.rate("x") ** 2, abs=1e-6)


def test_a_bead_on_a_driven_wire_gains_the_work_of_the_drive():
    r, v = symbols("r v")

    run = hn.System(hn.lagrangian(r, v, (v**2 + (2 * r) ** 2) / 2, start=0.5)).simulate(1, tolerance=1e-10)

    assert run.coordinate("r") == pytest.approx(0.5 * np.cosh(2 * run.t), abs=1e-7)
    testing.assert_energy_balance(run)


def test_a_shaken_pivot_matches_the_driven_mechanism():
    theta, w, t = symbols("theta w t")
    vx, vy = 0.6 * ca.cos(3 * t) + L1 * w * ca.cos(theta), L1 * w * ca.sin(theta)
    written = hn.lagrangian(theta, w, M1 * (vx**2 + vy**2) / 2, -M1 * G * L1 * ca.cos(theta), time=t, start=0.7)
    built = hn.Mechanism(gravity=[0, -G, 0])
    built.add("cart", hn.Body(0.0))
    built.add("bob", hn.Body(M1, [0, -L1, 0]))
    built.add("slide", hn.Prismatic("ground", "cart", axis=X))
    built.add("theta", hn.Revolute("cart", "bob", at=[0, 0, 0], axis=Z, coordinate=0.7, rate=0))
    built.add("shaker", hn.Driver("slide", function=lambda t: 0.2 * ca.sin(3 * t)))

    run, other = (hn.System(mechanism).simulate(2, tolerance=1e-10) for mechanism in (written, built))

    assert run.coordinate("theta") == pytest.approx(other.coordinate("theta"), abs=1e-6)
    assert run.energy.work == pytest.approx(other.energy.work, abs=1e-6)


def test_a_constraint_that_has_no_value_near_zero_still_holds():
    x, y, vx, vy = symbols("x y vx vy")
    wire = {"wire": y - ca.log(x - 20)}
    mechanism = hn.lagrangian([x, y], [vx, vy], (vx**2 + vy**2) / 2, -y, constraints=wire, start=[21, 0])

    run = hn.System(mechanism).simulate(2)

    assert run.coordinate("y") == pytest.approx(np.log(run.coordinate("x") - 20), abs=1e-6)
    assert run.coordinate("y")[-1] > 0.5


x, v, k, u = symbols("x v k u")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"potential": k * x**2}, "potential energy uses 'k'.*parameters"),
        ({"potential": x * v}, "Subtract that part from the kinetic"),
        ({"potential": u * x, "inputs": u}, "uses an input"),
        ({"potential": math.nan * x}, "casadi.sin"),
        ({"potential": "x**2"}, "CasADi SX expression"),
        ({"kinetic": x**2}, "involves no rates"),
        ({"kinetic": ca.vertcat(v, v)}, "one number"),
        ({"rates": [v, k]}, "a rate for each"),
        ({"rates": x}, "'x' is given twice"),
        ({"rates": 2 * v}, "plain symbols"),
        ({"coordinates": [x, ca.SX.sym("x")], "rates": [v, k]}, "Two symbols are called 'x'"),
        ({"coordinates": [x, u], "rates": [v, k]}, "'u'.*no inertia"),
        ({"start": {"y": 1}}, "no coordinate 'y'"),
        ({"start": [1, 2]}, "start for all of 'x'"),
        ({"start": math.inf}, "'x'.*finite"),
        ({"parameters": {k: "heavy"}}, "'k'"),
        ({"constraints": {"speed": v**2 - 1}}, "'speed'.*linear"),
    ],
)
def test_a_faulty_description_is_named(changes, message):
    with pytest.raises(hn.ModelError, match=message):
        hn.System(hn.lagrangian(**{"coordinates": x, "rates": v, "kinetic": v**2} | changes))
