"""The textbook examples give the values in the books. The brick is in test_bodies, and the bead in test_guides."""

import numpy as np
import pytest
from mechanisms import G
from pytest import approx
from saved import example, from_file
from scipy.integrate import solve_ivp
from scipy.linalg import eigh

import holonom as hn

PARTICLES = example("particles_and_forces")


def test_the_rods_reach_the_known_state_and_keep_their_energy():
    run = from_file(example("double_pendulum_of_rods")["build"]()).simulate(np.arange(21.0), tolerance=1e-11)
    state = run[1]
    angles, rates = (np.cumsum([read("base"), read("elbow")]) for read in (state.coordinate, state.rate))
    assert angles == approx([-0.0259522960, -14.9673491288], abs=1e-6)
    assert rates == approx([-5.9395243084, -10.9776383154], abs=1e-5)
    assert run.energy.total == approx(3.8986687, abs=1e-5)


def test_a_torque_at_one_hinge_accelerates_the_other():
    system, still = from_file(example("double_pendulum_of_rods")["build"]()), {"base": 0.0, "elbow": 0.0}
    state = system.assemble(still, still, inputs={"base_motor": 0.7, "elbow_motor": -0.2})
    absolute = np.linalg.solve([[4 / 3, 1 / 4], [1 / 4, 1 / 12]], [0.7 + 0.2, -0.2])
    assert np.cumsum([state.acceleration("base"), state.acceleration("elbow")]) == approx(absolute)


def test_three_masses_have_the_equilibrium_and_modes_of_their_matrices():
    names = example("masses_on_springs")
    m, k, system = names["M"], names["K"], from_file(names["build"]())
    M, K = m * np.diag([2, 1, 1]), k * np.array([[3, -1, -1], [-1, 1, 0], [-1, 0, 1]])
    rest = system.equilibrium()
    assert [-rest.position(name)[1] for name in names["HANGERS"]] == approx(np.linalg.solve(K, G * M.diagonal()))
    linear = system.linearize(rest)
    top, left, right = (linear.mode_shapes[name] for name in names["HANGERS"])
    shapes = np.array([top, top + left, top + right])
    assert linear.frequencies**2 == approx(eigh(K, M)[0])
    assert abs(shapes).max(axis=0).min() > 0.1
    assert approx(M @ shapes * linear.frequencies**2, abs=1e-7) == K @ shapes


def test_the_cart_exports_as_the_four_equations_in_the_book():
    names = example("cart_with_pendulum")
    dae = from_file(names["build"]()).dae("minimal")
    m1, m2, L, _, k1, k2, d2 = names["PARAMETERS"].values()
    assert dae.names.u == ("F_a", "F_d")
    for q1, q2, v1, v2, F_a, F_d in np.random.default_rng(0).uniform(-2, 2, (3, 6)):
        M = [[m1 + m2, m2 * L * np.cos(q2)], [m2 * L * np.cos(q2), m2 * L**2]]
        on_cart = F_a - F_d - k1 * q1 + m2 * L * np.sin(q2) * v2**2
        on_pendulum = F_a * L * np.cos(q2) - d2 * v2 - k2 * q2 + m2 * G * L * np.sin(q2)
        rates = dae.ode([q1, q2, v1, v2], [F_a, F_d], dae.p0, 0).full().ravel()
        assert rates == approx([v1, v2, *np.linalg.solve(M, [on_cart, on_pendulum])])


@pytest.mark.parametrize("start", ["Nearly periodic", "Chaotic"])
def test_three_ways_to_build_a_double_pendulum_follow_its_equations(start):
    names, t = example("double_pendulum_three_ways"), np.linspace(0, 2, 9)
    m1, m2, L1, L2 = (names[key] for key in ("M1", "M2", "L1", "L2"))

    def rates(t, x):
        (a, b, w1, w2), d = x, x[0] - x[1]
        M = [[(m1 + m2) * L1, m2 * L2 * np.cos(d)], [L1 * np.cos(d), L2]]
        rest = [m2 * L2 * w2**2 * np.sin(d) + (m1 + m2) * G * np.sin(a), G * np.sin(b) - L1 * w1**2 * np.sin(d)]
        return w1, w2, *-np.linalg.solve(M, rest)

    angles = solve_ivp(rates, (0, 2), [*names["STARTS"][start], 0, 0], "DOP853", t, rtol=1e-11, atol=1e-11).y[:2]
    for path in names["paths"](names["STARTS"][start], t):
        assert approx(np.array([[L1, L2] @ np.sin(angles), [L1, L2] @ -np.cos(angles)]), abs=1e-6) == path.T


def test_the_orbit_closes_after_keplers_period():
    axis = 1 / (2 - 1.2**2 / 4)
    run = from_file(PARTICLES["orbit"]()).simulate([0, np.pi * axis**1.5], tolerance=1e-10)
    assert run.position("body")[-1] == approx(0, abs=1e-6)


def test_a_potential_field_keeps_the_energy():
    run = hn.System(PARTICLES["bowl"]()).simulate(3.0, tolerance=1e-10)
    x = run.position("body")
    assert run.energy.kinetic + (x**2).sum(axis=1) ** 2 + 4 * x[:, 0] ** 2 == approx(6.5, abs=1e-6)


def test_a_body_spun_about_its_middle_axis_turns_over():
    run = from_file(PARTICLES["tumbler"]()).simulate(10.0, tolerance=1e-10)
    middle = np.vecmat(run.angular_velocity("body"), run.orientation("body"))[:, 1]
    assert middle.min() == approx(-5, abs=1e-3)
    assert run.angular_momentum == approx(np.tile([0.02, 15, 0], (len(run), 1)), abs=1e-6)
