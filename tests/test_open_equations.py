"""The open equations, term by term against the textbook."""

import casadi as ca
import numpy as np
import pytest
from mechanisms import G, X, Y, Z, bob, parallelogram, rod, system_of

import holonom as hn

m1, m2, l1, l2 = 1.3, 0.7, 0.9, 0.6
RELATIVE = np.array([[1, 0], [-1, 1]])  # hinge angles from absolute ones


def double_pendulum(*, rods, flipped=False):
    """Hanging straight. A flipped elbow is listed first, and runs from the lower body to the upper."""
    mechanism = hn.Mechanism(gravity=[0, -G, 0])
    elbow, tip = [0, -l1, 0], [0, -l1 - l2, 0]
    mechanism.add("upper", rod([0, 0, 0], elbow, m1) if rods else hn.Body(m1, elbow))
    mechanism.add("lower", rod(elbow, tip, m2) if rods else hn.Body(m2, tip))
    joints = {
        "base": hn.Revolute("ground", "upper", at=[0, 0, 0], axis=Z),
        "elbow": hn.Revolute(*["upper", "lower"][:: -1 if flipped else 1], at=elbow, axis=Z),
    }
    for name in sorted(joints, reverse=flipped):
        mechanism.add(name, joints[name])
        mechanism.add(name, hn.Motor(name))
    return mechanism


def state_of(system, q, v, **more):
    names = system.equations().names.q
    return system.assemble(dict(zip(names, q, strict=True)), dict(zip(names, v, strict=True)), **more)


@pytest.mark.parametrize("flipped", [False, True])
def test_double_pendulum_of_rods_with_actuators(flipped):
    system = hn.System(double_pendulum(rods=True, flipped=flipped))
    A = np.array([[1, -1], [1, 0]]) if flipped else RELATIVE
    for theta, w, (M1, M12) in np.random.default_rng(1).uniform(-3, 3, (3, 3, 2)):
        inputs = {"base": M1, "elbow": -M12 if flipped else M12}
        terms = system.equations(state_of(system, A @ theta, A @ w, inputs=inputs))

        d, k = theta[0] - theta[1], m2 * l1 * l2 / 2
        M = [[m1 * l1**2 / 3 + m2 * l1**2, k * np.cos(d)], [k * np.cos(d), m2 * l2**2 / 3]]
        assert terms.names.v == (["elbow", "base"] if flipped else ["base", "elbow"])
        assert pytest.approx(np.array(M)) == A.T @ terms.M @ A
        assert pytest.approx(k * np.sin(d) * np.array([-(w[1] ** 2), w[0] ** 2])) == A.T @ terms.C
        assert pytest.approx(-G * np.array([(m1 / 2 + m2) * l1, m2 * l2 / 2]) * np.sin(theta)) == A.T @ terms.G
        assert pytest.approx([M1 - M12, M12]) == A.T @ terms.Q
        assert not terms.E.any()


def test_double_pendulum_of_point_masses():
    system = hn.System(double_pendulum(rods=False))
    theta, w = np.array([2.1, -0.8]), np.array([1.5, -2.5])

    terms = system.equations(state_of(system, RELATIVE @ theta, RELATIVE @ w))

    d, rows = theta[0] - theta[1], np.diag([1 / l1, 1 / (m2 * l2)]) @ RELATIVE.T
    M = [[(m1 + m2) * l1, m2 * l2 * np.cos(d)], [l1 * np.cos(d), l2]]
    assert rows @ terms.M @ RELATIVE == pytest.approx(np.array(M))
    assert rows @ terms.C == pytest.approx([-m2 * l2 * w[1] ** 2 * np.sin(d), l1 * w[0] ** 2 * np.sin(d)])
    assert rows @ terms.G == pytest.approx([-(m1 + m2) * G * np.sin(theta[0]), -G * np.sin(theta[1])])


CART = {"m1": 2.0, "m2": 0.4, "L": 0.7, "k1": 30.0, "k2": 5.0, "d2": 0.3, "g": 9.81}


def cart_of_parts():
    mechanism = hn.Mechanism(gravity=[0, 0, "down"], parameters=CART | {"down": -CART["g"]})
    mechanism.add("cart", hn.Body("m1"))
    mechanism.add("mass", hn.Body("m2", [0, 0, "L"]))
    mechanism.add("q1", hn.Prismatic("ground", "cart", axis=X))
    mechanism.add("q2", hn.Revolute("cart", "mass", at=[0, 0, 0.2], child_at=[0, 0, 0], axis=Y))
    mechanism.add("mass", hn.Point("mass", [0, 0, "L"]))
    mechanism.add("spring", hn.JointSpring("q1", stiffness="k1"))
    mechanism.add("torsion", hn.JointSpring("q2", stiffness="k2", damping="d2"))
    mechanism.add("F_d", hn.Motor("q1"))
    mechanism.add("F_a", hn.BodyForce("mass"))
    return mechanism


def cart_lagrangian():
    q1, q2, v1, v2, F_a, F_d = (ca.SX.sym(name) for name in ("q1", "q2", "v1", "v2", "F_a", "F_d"))
    m1, m2, L, k1, k2, d2, g = constants = [ca.SX.sym(name) for name in CART]
    T = m1 * v1**2 / 2 + m2 * ((v1 + L * ca.cos(q2) * v2) ** 2 + (L * ca.sin(q2) * v2) ** 2) / 2
    V = k1 * q1**2 / 2 + k2 * q2**2 / 2 + m2 * g * (0.2 + L * ca.cos(q2))
    forces = [F_a - F_d, F_a * L * ca.cos(q2) - d2 * v2]
    parameters = dict(zip(constants, CART.values(), strict=True))
    return hn.lagrangian([q1, q2], [v1, v2], T, V, forces=forces, inputs=[F_a, F_d], parameters=parameters)


@pytest.mark.parametrize("parts", [True, False])
def test_cart_with_an_upright_pendulum(parts):
    system = hn.System(cart_of_parts() if parts else cart_lagrangian())
    (q1, q2), (v1, v2), F_a, F_d = (0.3, 0.9), (-0.5, 1.7), 2.2, 0.8
    inputs = {"F_a": [F_a, 0, 0], "F_d": -F_d} if parts else {"F_a": F_a, "F_d": F_d}

    terms = system.equations(state_of(system, [q1, q2], [v1, v2], inputs=inputs))

    m1, m2, L, k1, k2, d2, g = CART.values()
    weight, springs = np.array([0, m2 * g * L * np.sin(q2)]), np.array([-k1 * q1, -k2 * q2])
    pushes, damper = np.array([F_a - F_d, F_a * L * np.cos(q2)]), np.array([0, -d2 * v2])
    assert pytest.approx(np.array([[m1 + m2, m2 * L * np.cos(q2)], [m2 * L * np.cos(q2), m2 * L**2]])) == terms.M
    assert pytest.approx([m2 * L * np.sin(q2) * v2**2, 0]) == terms.C
    assert terms.potential == pytest.approx(k1 * q1**2 / 2 + k2 * q2**2 / 2 + m2 * g * (0.2 + L * np.cos(q2)))
    expected = (weight, pushes, springs + damper) if parts else (weight + springs, pushes + damper, [0, 0])
    assert np.array([terms.G, terms.Q, terms.E]) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
@pytest.mark.parametrize("name", ["heavy_top", "spatial_slider_crank", "whipple_bicycle"])
def test_the_terms_balance_along_a_run(name, coordinates):
    system = system_of(name, coordinates)
    run = system.simulate(np.linspace(0, 0.05, 4), tolerance=1e-11)

    terms = system.equations(run)

    pushed = np.matvec(terms.M, terms.v_dot)
    forces = terms.C + terms.G + terms.Q + terms.E - np.vecmat(terms.lam, terms.G_c)
    assert pushed == pytest.approx(forces, abs=1e-6 * abs(pushed).max())
    assert np.vecdot(terms.v, np.matvec(terms.M, terms.v)) / 2 == pytest.approx(run.energy.kinetic)
    assert abs(np.matvec(terms.G_c, terms.v) + terms.g_t).max(initial=0) < 1e-6
    assert abs(np.matvec(terms.G_c, terms.v_dot) + terms.g_bias).max(initial=0) < 1e-6 * abs(terms.v_dot).max()


def test_a_ball_joint_has_eulers_equations_in_the_axes_of_the_results():
    inertia, w = np.diag([2.0, 3.0, 4.5]), np.array([1.0, -2.0, 0.5])
    mechanism = hn.Mechanism()
    mechanism.add("body", hn.Body(1.0, inertia=inertia))
    mechanism.add("ball", hn.Spherical("ground", "body", at=[0, 0, 0], coordinate=[0.8, 0.4, -0.4, 0.2], rate=w))
    for coordinates, first in (("joint", 0), ("absolute", 3)):
        system = hn.System(mechanism, coordinates)
        state = system.assemble()

        terms, R = system.equations(state), state.orientation("body")

        assert terms.names.v[first] == ("body.wx" if first else "ball.wx")
        assert terms.v[first:] == pytest.approx(w)
        assert terms.v_dot[first:] == pytest.approx(state.acceleration("ball"))
        assert terms.M[first:, first:] == pytest.approx(R @ inertia @ R.T)
        assert terms.C[first:] == pytest.approx(-np.cross(w, R @ inertia @ R.T @ w))


def test_expressions_are_functions_of_the_named_symbols():
    equations = hn.System(bob(), "joint").equations()
    function = ca.Function("rod", [equations.q], [equations.g, equations.G_c, equations.M])

    g, G_c, M = (value.full() for value in function([2, -4, 0, 1, 0, 0, 0]))  # drawn at x = 1, so now at (3, −4)

    assert equations.names.g == ["rod"]
    assert str(equations.q[0]) == "loose.x"
    assert g.item() == pytest.approx(4)
    assert G_c.ravel() == pytest.approx([0.6, -0.8, 0, 0, 0, 0])
    assert pytest.approx(np.diag([1, 1, 1, 0, 0, 0])) == M


def test_a_state_of_another_system_gives_this_systems_terms():
    joint, absolute = (hn.System(parallelogram(angle=0.7), coordinates) for coordinates in ("joint", "absolute"))

    terms = joint.equations(absolute.simulate([0, 0.3], tolerance=1e-11)[-1])

    assert pytest.approx(joint.equations(joint.simulate([0, 0.3], tolerance=1e-11)[-1]).C, abs=1e-6) == terms.C
    with pytest.raises(hn.ModelError, match="another mechanism"):
        joint.equations(hn.System(bob()).assemble())


def test_sympy_gives_the_form_in_the_book():
    sympy = pytest.importorskip("sympy")
    m1, m2, L, k1, k2, d2, down, q1, q2, w = sympy.symbols("m1 m2 L k1 k2 d2 down q1 q2 q2_dot")

    terms = hn.System(cart_of_parts()).equations().sympy()

    assert terms.M.tolist() == [[m1 + m2, m2 * L * sympy.cos(q2)], [m2 * L * sympy.cos(q2), m2 * L**2]]
    assert list(terms.C) == [m2 * L * sympy.sin(q2) * w**2, 0]
    assert list(terms.G) == [0, -down * m2 * L * sympy.sin(q2)]
    assert list(terms.E.expand()) == [-k1 * q1, -k2 * q2 - d2 * w]


@pytest.mark.parametrize("name", ["four_bar_spring", "spatial_slider_crank", "heavy_top"])
def test_sympy_has_the_values_of_the_arrays(name):
    sympy, system = pytest.importorskip("sympy"), system_of(name)
    exact, written = system.equations(system.simulate([0, 0.3], tolerance=1e-11)[-1]), system.equations().sympy()
    values = dict(zip([*written.q, *written.v], map(sympy.Float, [*exact.q, *exact.v]), strict=True))

    for key in ("M", "C", "G", "E", "g", "G_c", "g_bias", "q_dot"):
        found, wanted = np.array(getattr(written, key).xreplace(values), float).ravel(), getattr(exact, key).ravel()
        assert found == pytest.approx(wanted, abs=1e-8 * max(1, abs(wanted).max(initial=0))), key


def test_latex_reads_as_a_textbook_and_keeps_names_as_text():
    pytest.importorskip("sympy")
    theta, w, m, odd = (ca.SX.sym(name) for name in ("theta1", "w", "m", r"50% \input{x}"))
    mechanism = hn.lagrangian(theta, w, m * w**2 / 2, -odd * ca.cos(theta), parameters={m: 1, odd: 2})

    line = hn.System(mechanism).equations().latex().splitlines()[1]

    assert line == r"m \, \ddot{\theta}_{1} &= - \mathrm{50\%\ \backslash{}input\{x\}} \sin{\left(\theta_{1} \right)}"


def test_a_motor_may_share_its_joints_name():
    pytest.importorskip("sympy")

    terms = hn.System(double_pendulum(rods=True)).equations().sympy()

    assert [str(entry) for entry in (*terms.q, *terms.Q)] == ["base", "elbow", "base_input", "elbow_input"]
