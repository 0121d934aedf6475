"""Derivatives of a simulation, against closed forms and against differences of `simulate`."""

import casadi as ca
import numpy as np
import pytest
from machines import crank_rocker, driven_parallelogram, flat_bob, sphere
from mechanisms import G, X, Z, bob, pendulum, problem, slider_crank

import holonom as hn

TIMES = np.linspace(0, 0.6, 4)


def difference(function, step=1e-4):
    return (function(step) - function(-step)) / (2 * step)


def simulated(system, *arguments, **named):
    return system.simulate(TIMES, *arguments, tolerance=1e-12, **named)


def both_modes(function, argument):
    """The Jacobian of the result by one argument, forward and in reverse."""
    change = ca.MX.sym("change", *function.size_in(argument))
    result = ca.vec(function(**{argument: change})["result"])
    forward = ca.jtimes(result, change, ca.reshape(ca.DM.eye(change.numel()), change.size1(), -1))
    reverse = ca.jtimes(result, change, ca.DM.eye(result.numel()), True)
    forward, reverse = (value.full() for value in ca.Function("modes", [change], [forward, reverse])(0))
    return forward, reverse.reshape(-1, result.numel(), order="F").T


def test_the_tension_of_a_hanging_bob_grows_with_gravity_in_both_modes():
    derivatives = hn.System(flat_bob()).derivatives([0, 0.25, 0.5], lambda now: now.multiplier("rod"))
    assert derivatives.value == pytest.approx([G] * 3)
    assert derivatives.by_parameter("g") == pytest.approx([-1] * 3)  # the parameter points up
    for jacobian in both_modes(derivatives.function(), "parameters"):
        assert jacobian == pytest.approx(np.tile([-1, 0], (3, 1)), abs=1e-7)


def test_each_interval_of_an_input_moves_a_parallelogram_as_a_mass():
    t = np.array([0, 0.2, 0.5, 1.0])
    derivatives = hn.System(driven_parallelogram(3)).derivatives(t, lambda now: now.coordinate("pin2"))
    since = np.maximum(t[:, None] - t, 0) ** 2 / (2 * 2.0)
    for jacobian in both_modes(derivatives.function(), "inputs"):
        assert jacobian == pytest.approx(np.diff(since), abs=1e-8)
    assert derivatives.by_input("motor") == pytest.approx(-(t**2) / 4, abs=1e-8)


@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_a_longer_rod_moves_the_slider_through_assembly(coordinates):
    system, torque = hn.System(slider_crank(), coordinates), {"motor": 2.0}
    derivatives = system.derivatives(TIMES, lambda now: now.position("slider")[0], inputs=torque)
    slopes = derivatives.by_parameter("length")
    assert slopes[0] == pytest.approx(2 / np.sqrt(3))
    runs = difference(lambda h: simulated(system, inputs=torque, parameters={"length": 2 + h}).position("slider")[:, 0])
    assert slopes == pytest.approx(runs, abs=1e-6)
    assert both_modes(derivatives.function(), "parameters")[1][:, 0] == pytest.approx(runs, abs=1e-6)


def test_by_the_start_of_a_loop_under_feedback_and_samples():
    system = hn.System(crank_rocker())
    ramp = hn.Samples([0, 0.13, 0.47], [1.0, -4.0, 3.0], interpolate=True)
    for motor in (ramp, lambda t, motion: ca.if_else(t < 0.31, 2, -3) - 5 * motion.coordinate("j2")):

        def force(angle=0.0, rate=0.0, motor=motor):
            return simulated(system, system.assemble({"j0": 0.4 + angle}, {"j0": 1 + rate}), {"motor": motor})

        start = system.assemble({"j0": 0.4}, {"j0": 1.0})
        derivatives = system.derivatives(TIMES, lambda now: now.reaction("j1").force, start, {"motor": motor})
        assert derivatives.value == pytest.approx(force().reaction("j1").force, abs=1e-5)
        runs = difference(lambda h: force(angle=h).reaction("j1").force)
        assert derivatives.by_coordinate("j0") == pytest.approx(runs, abs=1e-4)
        runs = difference(lambda h: force(rate=h).reaction("j1").force)
        assert derivatives.by_rate("j0") == pytest.approx(runs, abs=1e-4)


@pytest.mark.parametrize("resumed", [False, True])
def test_a_start_that_is_left_open_follows_the_geometry_as_in_simulate(resumed):
    mechanism = bob(at=(0.6, -0.8, 0), velocity=(0, 0, 0.7))
    table = mechanism.to_dict() | {"parameters": {"length": 1.1}}
    table["constraints"]["rod"]["length"] = "length"
    system = hn.System(hn.Mechanism.from_dict(table))
    start = system.simulate([-0.4, 0])[-1] if resumed else None
    runs = difference(lambda h: simulated(system, start, parameters={"length": 1.1 + h}).position("bob"))
    slopes = system.derivatives(TIMES, lambda now: now.position("bob"), start).by_parameter("length")
    assert slopes == pytest.approx(runs, abs=1e-5)


def test_by_a_parameter_that_is_a_start_value_at_rest():
    table = pendulum(angle=0.0).to_dict() | {"parameters": {"release": 0.0}}
    table["joints"]["pivot"]["coordinate"] = "release"
    derivatives = hn.System(hn.Mechanism.from_dict(table)).derivatives(TIMES, lambda now: now.coordinate("pivot"))
    assert derivatives.by_parameter("release") == pytest.approx(np.cos(np.sqrt(1.5 * G) * TIMES), abs=1e-6)


def test_a_ball_joint_has_three_directions():
    derivatives = hn.System(sphere()).derivatives(TIMES, lambda now: now.orientation("sphere") @ ca.DM(X))
    turned = np.cross(np.eye(3), X).T
    assert derivatives.by_coordinate("ball") == pytest.approx(np.tile(turned, (4, 1, 1)), abs=1e-7)
    assert derivatives.by_rate("ball") == pytest.approx(TIMES[:, None, None] * turned, abs=1e-7)
    assert derivatives.by_input("motor") == pytest.approx(TIMES[:, None, None] ** 2 / 2 * turned, abs=1e-7)


def test_through_a_force_with_a_state_of_its_own():
    mechanism = hn.Mechanism("wheel", parameters={"friction": 0.4})
    mechanism.add("wheel", hn.Body(1.0, inertia=[2, 2, 2]))
    mechanism.add("axle", hn.Revolute("ground", "wheel", at=[0, 0, 0], axis=Z, rate=3.0))
    mechanism.add("brake", hn.JointFriction("axle", kinetic="friction"))
    slopes = hn.System(mechanism).derivatives(TIMES, lambda now: now.rate("axle")).by_parameter("friction")
    assert slopes == pytest.approx(-TIMES / 2, abs=1e-3)


def test_a_very_stiff_damper_creeps_as_its_closed_form():
    table = pendulum(angle=1.0, gravity=0).to_dict() | {"parameters": {"k": 1e7}}
    table["forces"]["spring"] = {"type": "joint_spring", "joint": "pivot", "stiffness": "k", "damping": 1e7}
    derivatives = hn.System(hn.Mechanism.from_dict(table)).derivatives(TIMES, lambda now: now.coordinate("pivot"))
    assert 1e7 * derivatives.by_parameter("k") == pytest.approx(-TIMES * np.exp(-TIMES), abs=1e-5)


def test_a_jump_whose_time_moves_is_refused():
    push = {"motor": lambda t, motion: ca.if_else(motion.coordinate("pivot") < 0.1, 2, -2)}
    derivatives = hn.System(pendulum(gravity=0)).derivatives(TIMES, lambda now: now.coordinate("pivot"), inputs=push)
    with pytest.raises(hn.SimulationError, match="jumps at a time that depends on 'pivot'"):
        derivatives.by_rate("pivot")


def test_through_a_bounce_on_a_stop():
    mechanism = pendulum(angle=0.5)
    mechanism.add("stop", hn.JointStop("pivot", lower=-0.1, stiffness=2e3))
    system = hn.System(mechanism)
    runs = difference(lambda h: simulated(system, {"pivot": 0.5 + h}).coordinate("pivot"))
    slopes = system.derivatives(TIMES, lambda now: now.coordinate("pivot")).by_coordinate("pivot")
    assert slopes == pytest.approx(runs, abs=1e-4)


def test_what_the_constraints_hold_cannot_change_alone():
    derivatives = hn.System(crank_rocker()).derivatives(TIMES, lambda now: now.rate("j0"), {"j0": 0.4})
    with pytest.raises(hn.ModelError, match=r"'j2' cannot change by itself.*'j0'"):
        derivatives.by_coordinate("j2")


def test_a_run_through_a_singular_pose_is_right_or_refused():
    mechanism, reference = problem("double_four_bar")
    system, point = hn.System(mechanism), next(iter(reference["points"]))
    try:
        value = system.derivatives([0, 1.5, 3], lambda now: now.position(point)).value
    except hn.SimulationError as error:
        assert "singular" in str(error)
    else:
        assert value == pytest.approx(system.simulate([0, 1.5, 3]).position(point), abs=1e-3)
