"""Passage through singular poses, where two branches of motion cross and the smooth one must be kept."""

from functools import cache
from typing import NamedTuple

import casadi as ca
import numpy as np
import pytest
from changes import Placement, shuffled
from mechanisms import INTEGRATORS, SINGULAR, G, Z, parallelogram, problem, rod, system_of
from scipy.integrate import solve_ivp

import holonom as hn

HALF_DECADES = [float(10**exponent) for exponent in np.arange(-6, -12.1, -0.5)]
LOOSE = [1e-1, 1e-2, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6]
CRANK, GROUND = 0.7, 1.9
MASSES = (1.3, 0.6, 2.1)


def mirrored(point, a, b):
    along = (b - a) / ca.norm_2(b - a)
    return 2 * (a + along * ca.dot(point - a, along)) - point


# Four-bars A-B-C-D whose links all line up twice in a turn of the crank A-B. Each gives C on one smooth branch.
CORNERS = {
    "parallelogram": lambda A, B, D: B + D,
    "crossed": lambda A, B, D: mirrored(B + D, B, D),
    "kite": mirrored,
}


class Passage(NamedTuple):
    """The crank starts at `angle` from the ground line. Gravity pulls towards the angle `down`."""

    shape: str
    angle: float
    rate: float
    duration: float
    down: float = -np.pi / 2


PASSAGES = {
    "parallelogram, swinging through": Passage("parallelogram", 0.6, 0.0, 4.0),
    "parallelogram, only just through": Passage("parallelogram", 0.02, 0.0, 4.0),
    "parallelogram, only just short": Passage("parallelogram", -0.02, 0.0, 4.0),
    "parallelogram, small swings about the pose": Passage("parallelogram", 0.1, 0.0, 4.0, down=0.0),
    "parallelogram, whirling": Passage("parallelogram", 1.0, 80.0, 0.5),
    "crossed, swinging": Passage("crossed", 0.9, 0.0, 3.0),
    "crossed, whirling": Passage("crossed", 1.0, 15.0, 1.5),
    "kite, swinging": Passage("kite", 0.5, 0.0, 3.0),
    "kite, whirling": Passage("kite", 2.0, -12.0, 1.5),
}


@cache
def four_bar(name):
    """The mechanism, the times, and the path of C from Lagrange's equation in the crank's angle alone."""
    shape, angle, rate, duration, down = PASSAGES[name]
    gravity = G * np.array([np.cos(down), np.sin(down), 0])
    q, v = ca.SX.sym("q"), ca.SX.sym("v")
    A, B, D = ca.SX.zeros(3), CRANK * ca.vertcat(ca.cos(q), ca.sin(q), 0), ca.SX([GROUND, 0, 0])
    corners = ca.horzcat(A, B, CORNERS[shape](A, B, D), D)
    L = 0
    for index, mass in enumerate(MASSES):
        start, end = corners[:, index], corners[:, index + 1]
        a, b = ca.jtimes(start, q, v), ca.jtimes(end, q, v)
        L += mass / 6 * (ca.sumsqr(a) + ca.dot(a, b) + ca.sumsqr(b)) + mass * ca.dot(gravity, start + end) / 2
    momentum = ca.gradient(L, v)
    v_dot = (ca.gradient(L, q) - ca.gradient(momentum, q) * v) / ca.gradient(momentum, v)
    rates, t = ca.Function("rates", [q, v], [ca.vertcat(v, v_dot)]), np.linspace(0, duration, 81)
    truth = solve_ivp(lambda _, y: rates(*y).nonzeros(), t[[0, -1]], [angle, rate], "DOP853", t, rtol=1e-9, atol=1e-9)
    place = ca.Function("place", [q], [corners])

    drawn = place(angle).full().T
    mechanism, bodies = hn.Mechanism(name, gravity), ["ground", "crank", "coupler", "rocker", "ground"]
    for index, mass in enumerate(MASSES):
        mechanism.add(bodies[index + 1], rod(drawn[index], drawn[index + 1], mass))
    for index, joint in enumerate("ABCD"):
        start = None if index else rate
        mechanism.add(joint, hn.Revolute(bodies[index], bodies[index + 1], at=drawn[index], axis=Z, rate=start))
    mechanism.add("C", hn.Point("rocker", at=drawn[2]))
    return mechanism, t, place(truth.y[:1]).full().T[2::4]


@cache
def four_bar_system(name):
    return hn.System(four_bar(name)[0])


def four_bar_error(name, **options):
    _, t, path = four_bar(name)
    return abs(four_bar_system(name).simulate(t, **options).position("C") - path).max()


def problem_error(name, **options):
    case = problem(name)
    return case.error(system_of(name).simulate(case.t, **options))


def lost(error_of, name, tolerances, *, most=0.05, may_refuse=False, **options):
    """The tolerances at which the branch is not kept."""
    found = {}
    for tolerance in tolerances:
        try:
            if not (error := error_of(name, tolerance=tolerance, **options)) < most:
                found[tolerance] = error
        except hn.SimulationError as refusal:
            if not may_refuse:
                found[tolerance] = str(refusal)
    return found


@pytest.mark.parametrize("name", SINGULAR)
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_the_benchmarks_keep_their_branch_at_every_half_decade(name, integrator):
    assert not lost(problem_error, name, HALF_DECADES, integrator=integrator)


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_at_loose_tolerances_a_lost_branch_is_never_a_result(integrator):
    """The phase may be far off here, so the branch is judged by the linkage's shape, to a quarter of a link."""

    def off_branch(name, **options):
        run = system_of(name).simulate(problem(name).t, **options)
        if name == "planar_slider_crank":
            return abs(run.position("P3")[:, 0] - 2 * run.position("P2")[:, 0]).max()
        return abs(np.diff([run.position(f"B{index}") for index in range(3)], axis=0) - [1, 0, 0]).max()

    for name in SINGULAR:
        assert not lost(off_branch, name, LOOSE, most=0.25, may_refuse=True, integrator=integrator)


@pytest.mark.parametrize("name", PASSAGES)
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_change_point_four_bars_are_right_by_default(name, integrator):
    assert four_bar_error(name, integrator=integrator) < 1e-3


@pytest.mark.parametrize("name", PASSAGES)
@pytest.mark.parametrize("integrator", ["idas", "erk"])
def test_change_point_four_bars_keep_their_branch(name, integrator):
    assert not lost(four_bar_error, name, [1e-6, 1e-7, 1e-9, 1e-10, 1e-12], integrator=integrator)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(PASSAGES)))
def test_change_point_four_bars_tilted_scaled_and_reordered(seed, name):
    mechanism, t, path = four_bar(name)
    placement = Placement.random(seed, scale=(1e-4, 1.0, 1e3)[seed % 3])
    system = hn.System(shuffled(placement(mechanism), seed))
    for integrator in ("idas", "erk"):
        run = system.simulate(t * placement.time, integrator=integrator)
        assert abs(placement.back(run.position("C")) - path).max() < 1e-3


@pytest.mark.parametrize("name", ["parallelogram, swinging through", "kite, whirling"])
def test_change_point_four_bars_in_absolute_coordinates(name):
    mechanism, t, path = four_bar(name)
    assert abs(hn.System(mechanism, "absolute").simulate(t).position("C") - path).max() < 1e-3


@pytest.mark.parametrize("digits", [7, 8, 10])
@pytest.mark.parametrize("name", ["parallelogram, swinging through", "crossed, whirling"])
def test_a_change_point_that_is_typed_to_a_few_digits(name, digits):
    mechanism, t, path = four_bar(name)
    table = mechanism.to_dict()
    table["joints"]["C"]["at"][1] += 0.5 * 10.0**-digits
    assert abs(hn.System(hn.Mechanism.from_dict(table)).simulate(t).position("C") - path).max() < 2e-3


def test_a_linkage_that_only_comes_near_a_change_point_stays_on_its_side():
    mechanism, t, _ = four_bar("parallelogram, swinging through")
    table = mechanism.to_dict()
    table["joints"]["C"]["at"][1] += 1e-4
    table["points"] |= {"B": {"body": "crank", "at": table["joints"]["B"]["at"]}}
    run = hn.System(hn.Mechanism.from_dict(table)).simulate(t)
    B, C = run.position("B") - [GROUND, 0, 0], run.position("C") - [GROUND, 0, 0]
    assert len(set(np.sign(np.cross(B, C)[:, 2]))) == 1


@pytest.mark.parametrize("integrator", ["idas", "erk"])
@pytest.mark.parametrize("cranks", [3, 5])
def test_redundant_cranks_fall_through_the_flat_pose(cranks, integrator):
    start, t = 2.6, np.linspace(0, 4, 41)
    stiffness = G * (cranks / 2 + 1) / (cranks / 3 + 1)
    truth = solve_ivp(
        lambda _, y: [y[1], -stiffness * np.sin(y[0])], [0, 4], [start, 0], t_eval=t, rtol=1e-11, atol=1e-11
    )
    table = parallelogram(cranks).to_dict()
    turn = np.array([np.sin(start), 1 - np.cos(start), 0])  # the coupler's shift, so that it is drawn there
    for index in range(cranks):
        top = np.array(table["joints"][f"pivot{index}"]["at"])
        table["joints"][f"pin{index}"]["at"] += turn
        table["bodies"][f"crank{index}"] = rod(top, table["joints"][f"pin{index}"]["at"])
    table["bodies"]["coupler"] = rod(*(table["joints"][f"pin{index}"]["at"] for index in (0, cranks - 1)))
    run = hn.System(hn.Mechanism.from_dict(table)).simulate(t, integrator=integrator)
    assert start + run.coordinate("pivot1") == pytest.approx(truth.y[0], abs=1e-4)


@pytest.mark.parametrize("integrator", ["idas", "erk"])
@pytest.mark.parametrize("cranks", [2, 3])
@pytest.mark.parametrize("speed", [0.3, 0.02])
def test_a_loaded_parallelogram_that_is_driven_slowly_through_the_flat_pose(speed, cranks, integrator):
    mechanism = parallelogram(cranks)
    mechanism.add("drive", hn.Driver("pivot0", speed=speed))
    run = hn.System(mechanism).simulate(3 / speed, integrator=integrator)
    assert run.coordinate("pivot1") == pytest.approx(speed * run.t, abs=1e-4)


def test_a_linkage_that_only_its_rounding_locks_is_refused():
    table, errors = problem("bricard").mechanism.to_dict(), np.random.default_rng(0).uniform(-1e-3, 1e-3, (6, 3))
    for joint, error in zip(table["joints"].values(), errors, strict=True):
        joint["axis"] = joint["axis"] + error
    with pytest.raises(hn.ModelError, match="more digits"):
        hn.System(hn.Mechanism.from_dict(table)).simulate(1.0)
