"""Gears, racks, couplings and drivers against closed forms."""

import casadi as ca
import numpy as np
import pytest
from mechanisms import G, X, Y, Z, parallelogram
from pytest import approx
from saved import both_coordinates, from_file
from scipy.interpolate import CubicSpline

import holonom as hn


def shafts(**parameters):
    """Two rotors, of inertia 0.7 and 2.3, and a 1.9 kg slider."""
    mechanism = hn.Mechanism(parameters=parameters)
    for name, inertia, x in (("a", 0.7, 0.0), ("b", 2.3, 0.5)):
        mechanism.add(name, hn.Body(1.0, center=[x, 0, 0], inertia=[inertia] * 3))
        mechanism.add(name, hn.Revolute("ground", name, at=[x, 0, 0], axis=Z))
    mechanism.add("slider", hn.Body(1.9, center=[0, 0.2, 0], inertia=[1, 1, 1]))
    mechanism.add("slide", hn.Prismatic("ground", "slider", axis=X))
    return mechanism


def driven_pendulum(driver, start=None, **parameters):
    """A 1.7 kg particle 0.6 m below its hinge."""
    mechanism = hn.Mechanism(gravity=[0, -G, 0], parameters=parameters)
    mechanism.add("bob", hn.Body(1.7, center=[0, -0.6, 0]))
    mechanism.add("hinge", hn.Revolute("ground", "bob", at=[0, 0, 0], axis=Z, coordinate=start))
    mechanism.add("drive", driver)
    return mechanism


def torque(angle, acceleration):
    return 1.7 * 0.6**2 * acceleration + 1.7 * G * 0.6 * np.sin(angle)


@both_coordinates
def test_a_gear_reflects_inertia_by_the_square_of_its_ratio(coordinates):
    mechanism = shafts(ratio=-0.4)
    mechanism.add("mesh", hn.Gear("a", "b", "ratio", offset=0.1))
    mechanism.add("motor", hn.Effort("a", 5.0))
    system = from_file(mechanism, coordinates)
    for ratio in (-0.4, 1.5):
        run = system.simulate([0, 3], start={"a": 0.0}, parameters={"ratio": ratio})
        alpha = 5 / (0.7 + 2.3 * ratio**2)
        assert run.coordinate("b")[-1] == approx(0.1 + ratio * alpha * 4.5, abs=1e-5)
        assert run.effort("mesh", "b") == approx(2.3 * ratio * alpha, rel=1e-5)
        assert run.effort("mesh") == approx(0.7 * alpha - 5, rel=1e-5)


@both_coordinates
def test_a_rack_turns_its_pinion(coordinates):
    mechanism = shafts()
    mechanism.add("teeth", hn.Rack("a", "slide", radius=0.2))
    mechanism.add("push", hn.Effort("slide", 30.0))
    run = from_file(mechanism, coordinates).simulate([0, 2])
    travel = 2 * 30 / (1.9 + 0.7 / 0.2**2)
    assert (run.coordinate("slide")[-1], run.coordinate("a")[-1]) == approx((travel, travel / 0.2), rel=1e-6)


@both_coordinates
def test_a_polynomial_cam_keeps_its_law_and_its_energy(coordinates):
    mechanism = shafts()
    mechanism.add("cam", hn.Coupling("a", "slide", coefficients=[0.1, -0.3, 0.0, 0.2]))
    system = from_file(mechanism, coordinates)
    run = system.simulate(np.linspace(0, 1, 9), system.assemble({"a": 0.0}, {"a": 2.0}), tolerance=1e-10)
    q = run.coordinate("a")
    assert q[-1] > 1
    assert run.coordinate("slide") == approx(0.1 - 0.3 * q + 0.2 * q**3, abs=1e-7)
    assert run.rate("a") == approx(2 * np.sqrt((0.7 + 1.9 * 0.09) / (0.7 + 1.9 * (0.6 * q**2 - 0.3) ** 2)), rel=1e-6)


@both_coordinates
def test_a_driver_at_constant_speed_starts_from_the_joints_own_coordinate(coordinates):
    system = from_file(driven_pendulum(hn.Driver("hinge", speed="speed"), start=0.4, speed=3.0), coordinates)
    run = system.simulate(np.linspace(0, 2, 9), parameters={"speed": -7.0})
    assert system.dof == 0
    assert run.coordinate("hinge") == approx(0.4 - 7 * run.t, abs=1e-6)
    assert run.effort("drive") == approx(torque(0.4 - 7 * run.t, 0), abs=1e-3)
    assert run.energy.balance == approx(0, abs=1e-4)


@both_coordinates
def test_a_driver_follows_a_function_of_time(coordinates):
    mechanism = driven_pendulum(hn.Driver("hinge", function=lambda t: 2 + ca.sin(3 * t)))
    run = hn.System(mechanism, coordinates, compile=False).simulate(np.linspace(0, 2, 9), tolerance=1e-10)
    assert run.effort("drive") == approx(torque(2 + np.sin(3 * run.t), -9 * np.sin(3 * run.t)), abs=1e-5)


@both_coordinates
@pytest.mark.parametrize("count", [2, 9, 3000])
def test_a_driver_joins_samples_with_a_spline_and_coasts_past_their_ends(coordinates, count):
    times = 0.5 + np.linspace(0, 1, count) ** 1.2
    spline, t = CubicSpline(times, np.sin(3 * times)), np.linspace(0, 2, 12)
    system = from_file(driven_pendulum(hn.Driver("hinge", times=times, coordinates=np.sin(3 * times))), coordinates)
    run = system.simulate(t, tolerance=1e-10)
    inside = t.clip(0.5, 1.5)
    angle = spline(inside) + spline(inside, 1) * (t - inside)
    assert run.coordinate("hinge") == approx(angle, abs=1e-7)
    assert run.effort("drive") == approx(torque(angle, spline(inside, 2) * (t == inside)), abs=1e-4)


@pytest.mark.parametrize(
    ("function", "words"), [(lambda t: ca.fmin(t, 0.5), "speed"), (lambda t: ca.if_else(t > 0.5, 1, 0), "position")]
)
def test_a_driver_cannot_jump_or_turn_a_corner(function, words):
    system = hn.System(driven_pendulum(hn.Driver("hinge", function=function)))
    assert system.simulate(0.5).coordinate("hinge")[-1] == approx(float(function(0.5)))
    with pytest.raises(hn.ModelError, match=rf"{words}.*'drive'.*t = 0\.5 s"):
        system.simulate(2.0)


def test_a_driver_may_be_made_of_pieces_that_join_smoothly():
    driver = hn.Driver("hinge", function=lambda t: ca.fmax(t - 0.5, 0) ** 2 - ca.fmax(t - 1, 0) ** 2)
    run = hn.System(driven_pendulum(driver)).simulate([0, 0.4, 0.7, 2])
    assert run.coordinate("hinge") == approx([0, 0, 0.04, 1.25], abs=1e-6)


@pytest.mark.parametrize("integrator", ["idas", "erk"])
@pytest.mark.parametrize("periodic", [False, True])
def test_a_brief_move_among_samples_at_rest_is_not_stepped_over(periodic, integrator):
    times = np.linspace(0, 20, 2001)
    bump = np.exp(-(((times - 13.37) / 0.05) ** 2))
    system = hn.System(driven_pendulum(hn.Driver("hinge", times=times, coordinates=bump, periodic=periodic)))
    run = system.simulate([0, 13.37 + 20 * periodic, 40], integrator=integrator)
    assert run.coordinate("hinge") == approx([0, 1, 0], abs=1e-5)


def test_periodic_samples_repeat_and_may_hold_parameters():
    driver = hn.Driver("hinge", times=[0, 0.3, 0.5, 1], coordinates=[0, "peak", -0.2, 0], periodic=True)
    run = from_file(driven_pendulum(driver, peak=0.1)).simulate(np.linspace(0, 3, 14), parameters={"peak": 0.7})
    spline = CubicSpline([0, 0.3, 0.5, 1], [0, 0.7, -0.2, 0], bc_type="periodic")
    assert run.coordinate("hinge") == approx(spline(run.t), abs=1e-5)


@pytest.mark.parametrize("joint", ["pivot0", "pivot1", "pin0", "pin1"])
def test_any_joint_of_a_loop_can_be_driven(joint):
    mechanism = parallelogram()
    mechanism.add("drive", hn.Driver(joint, function=lambda t: np.pi / 6 + t**2 / 2))
    assert hn.System(mechanism).assemble().effort("drive") == approx(11.476667, abs=1e-5)


def test_a_linkage_driven_past_its_limit_says_so():
    mechanism = hn.Mechanism()
    corners = [[0, 0, 0], [2, 0, 0], [1.875, 0.984375**0.5, 0], [3, 0, 0]]
    bodies = ["ground", "crank", "coupler", "rocker", "ground"]
    for k, at in enumerate(corners):
        mechanism.add("ABCD"[k], hn.Revolute(*bodies[k : k + 2], at=at, axis=Z))
        if k < 3:
            mechanism.add(bodies[k + 1], hn.Rod(1.0, start=at, end=corners[k + 1]))
    mechanism.add("drive", hn.Driver("A", speed=1.0))
    with pytest.raises(hn.SimulationError) as caught:
        hn.System(mechanism, compile=False).simulate(np.linspace(0, 1.2, 13))
    assert caught.value.partial.t[-1] == approx(0.9)  # the limit is 0.9734 rad


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (hn.Gear("a", "a", 2), "to itself"),
        (hn.Gear("a", "slide", 2), "'slide' must be a joint that only turns"),
        (hn.Gear("a", "bb", 2), "Did you mean 'b'"),
        (hn.Gear("a", "b", float("nan")), "'ratio' must be finite"),
        (hn.Rack("slide", "a", 0.1), "order of the joints"),
        (hn.Coupling("a", "b", coefficients=[]), "'coefficients' must be"),
        (hn.Coupling("a", "sleeve"), "'sleeve' has 2"),
        (hn.Driver("a"), "just one of"),
        (hn.Driver("a", speed=1, function=ca.sin), "just one of"),
        (hn.Driver("a", speed=1, periodic=True), "only samples"),
        (hn.Driver("a", times=[0, 1]), "both 'times' and 'coordinates'"),
        (hn.Driver("a", times=[0], coordinates=[0]), "at least two"),
        (hn.Driver("a", times=[0, "end"], coordinates=[0, 1]), "plain numbers"),
        (hn.Driver("a", times=[0, 2, 1], coordinates=[0, 1, 2]), "1 follows 2"),
        (hn.Driver("a", times=[0, 1, 2], coordinates=[0, 1]), "3 'times' but 2"),
        (hn.Driver("a", times=[0, 1, 2], coordinates=[0, 1, 2], periodic=True), "repeat its first"),
        (hn.Driver("a", function="sin(t)"), "must be a Python function"),
        (hn.Driver("a", function=lambda t: 1 if t > 1 else 0), "if_else"),
        (hn.Driver("a", function=lambda t: [t, t]), "1 number"),
        (hn.Driver("a", function=lambda t: ca.if_else(t > 1, None, t)), "fails on CasADi symbols"),
        (hn.Driver("a", function=lambda t, motion: motion.parameter("gain")), "no parameter 'gain'"),
    ],
)
def test_bad_fields_name_the_part(part, words):
    mechanism = shafts()
    mechanism.add("sleeve", hn.Body(1.0, inertia=[1, 1, 1]))
    mechanism.add("sleeve", hn.Cylindrical("ground", "sleeve", at=[0, 0, 0], axis=Y))
    with pytest.raises(hn.ModelError, match=f"Constraint 'odd'.*{words}"):
        mechanism.add("odd", part)
        hn.System(mechanism)
