"""Inputs of every form, on a rotor of unit inertia whose motion is the input integrated twice."""

from functools import cache

import casadi as ca
import numpy as np
import pytest
from mechanisms import INTEGRATORS, parallelogram, pendulum

import holonom as hn

T = np.linspace(0, 2, 9)


def ramp(start, power):
    return np.maximum(T - start, 0) ** power


def pulse(t):
    return ca.if_else(ca.logic_and(t > 1.1, t < 1.1001), 1e4, 0)


def spring_and_damper(t, motion):
    return 5 * (1 - motion.coordinate("pivot")) - 2 * motion.rate("pivot")


_t = ca.SX.sym("t")
FORMS = {
    "constant": (1.5, 0.75 * T**2),
    "held samples": (hn.Samples([0, 0.3, 1.25], [2, -1, 4]), T**2 - 1.5 * ramp(0.3, 2) + 2.5 * ramp(1.25, 2)),
    "samples that start late": (hn.Samples([0.6, 0.7], [2, 0]), T**2 - ramp(0.7, 2)),
    "a pair of arrays": (([0, 0.3], [2, 0]), T**2 - ramp(0.3, 2)),
    "interpolated samples": (hn.Samples([0.2, 1.2], [0, 6], interpolate=True), ramp(0.2, 3) - ramp(1.2, 3)),
    "a value for each time": (np.where(T < 1, 2.0, -2.0), T**2 - 2 * ramp(1, 2)),
    "a brief sample": (hn.Samples([0, 1.1, 1.1001], [0, 1e4, 0]), 5e3 * (ramp(1.1, 2) - ramp(1.1001, 2))),
    "function of time": (lambda t: 9 * ca.sin(3 * t), 3 * T - np.sin(3 * T)),
    "CasADi function": (ca.Function("u", [_t], [6 * _t]), T**3),
    "function with a jump": (lambda t: ca.if_else(t < 0.9, 0, 2), ramp(0.9, 2)),
    "function with a brief pulse": (pulse, 5e3 * (ramp(1.1, 2) - ramp(1.1001, 2))),
    "feedback": (spring_and_damper, 1 - np.exp(-T) * (np.cos(2 * T) + np.sin(2 * T) / 2)),
}


@cache
def rotor(compile=False):
    return hn.System(pendulum(gravity=0), compile=compile)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("compile", [False, None])
def test_each_form_gives_its_closed_form(form, integrator, compile):
    given, angle = FORMS[form]
    run = rotor(compile).simulate(T, inputs={"motor": given}, integrator=integrator)
    assert run.coordinate("pivot") == pytest.approx(angle, abs=2e-5)
    assert run.acceleration("pivot") == pytest.approx(run.input("motor"), abs=1e-9)
    assert run.effort("motor") == pytest.approx(run.input("motor"), abs=1e-9)
    assert run.energy.work == pytest.approx(run.rate("pivot") ** 2 / 2, abs=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_on_native_code(form, needs_compiler):
    given, angle = FORMS[form]
    run = rotor(compile=True).simulate(T, inputs={"motor": given})
    assert run.coordinate("pivot") == pytest.approx(angle, abs=2e-5)


@pytest.mark.parametrize("integrator", ["idas", "erk"])
@pytest.mark.parametrize("interpolate", [False, True])
def test_thousands_of_samples_between_uneven_outputs(interpolate, integrator):
    rng = np.random.default_rng(5)
    knots, torques = np.linspace(0, 2, 1501), rng.normal(size=1501)
    picked = np.sort(rng.choice(np.arange(1, 1501), 40, replace=False))
    inputs = {"motor": hn.Samples(knots, torques, interpolate)}
    run = hn.System(pendulum(gravity=0)).simulate([0, *knots[picked]], inputs=inputs, integrator=integrator)
    means = (torques[:-1] + torques[1:]) / 2 if interpolate else torques[:-1]
    assert run.rate("pivot")[1:] == pytest.approx(np.cumsum(means * np.diff(knots))[picked - 1], abs=1e-6)


@pytest.mark.parametrize("integrator", ["idas", "erk"])
def test_a_long_run_with_only_its_end_asked_for(integrator):
    run = hn.System(pendulum(1.0), compile=False).simulate([0, 600], integrator=integrator, tolerance=1e-10)
    assert abs(run.energy.balance[-1]) < 1e-4


def test_an_input_is_zero_unless_given():
    assert not rotor().simulate(T).coordinate("pivot").any()


def test_a_smooth_bump_in_a_long_rest_is_not_stepped_over():
    bump = {"motor": lambda t: ca.exp(-(((t - 60) / 0.05) ** 2)) / (0.05 * np.sqrt(np.pi))}
    assert rotor().simulate(100, inputs=bump).rate("pivot")[-1] == pytest.approx(1, abs=1e-5)


def test_inputs_keep_their_clock_when_a_run_starts_late():
    given, angle = FORMS["function of time"]
    first = rotor().simulate(T[:4], inputs={"motor": given})
    rest = rotor().simulate(T[3:], first[-1], inputs={"motor": given})
    assert rest.coordinate("pivot") == pytest.approx(angle[3:], abs=1e-5)


def test_a_law_is_read_afresh_for_each_run():
    def law(t):
        return torque

    for torque in (2.0, 4.0):
        assert rotor().simulate(T, inputs={"motor": law}).rate("pivot")[-1] == pytest.approx(2 * torque)


@pytest.mark.parametrize("joint", ["pivot0", "pivot1", "pin0", "pin1"])
def test_feedback_reads_and_drives_any_joint_of_a_loop(joint):
    mechanism = parallelogram(gravity=0)
    mechanism.add("motor", hn.Motor(joint))
    servo = {"motor": lambda t, motion: 5 / 3 * (100 * (1 - motion.coordinate(joint)) - 20 * motion.rate(joint))}
    run = hn.System(mechanism).simulate(T, inputs=servo)
    assert run.coordinate(joint) == pytest.approx(1 - (1 + 10 * T) * np.exp(-10 * T), abs=1e-5)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"moter": 1.0}, "Did you mean 'motor'"),
        ({"motor": np.nan}, "'motor'.*finite"),
        ({"motor": "fast"}, "'motor'.*numbers"),
        ({"motor": [1, 2, 3]}, "'motor'.*each output time"),
        ({"motor": ([1, 0], [1, 2])}, "'motor'.*increase"),
        ({"motor": lambda t: 1 if t < 1 else 0}, "'motor'.*if_else"),
        ({"motor": lambda t: [t, t]}, "'motor'.*1 number"),
        ({"motor": lambda t, motion: motion.rate("pivto")}, "'motor'.*Did you mean 'pivot'"),
        ([1.0], "dict"),
    ],
)
def test_bad_inputs_are_named(inputs, words):
    with pytest.raises(hn.ModelError, match=words):
        rotor().simulate(T, inputs=inputs)


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize(
    ("pulse", "area"),
    [
        (lambda t: ca.fmax(0, 1 - ca.fabs(t - 5.3) / 0.1), 0.1),
        (lambda t: ca.exp(-(((t - 6.1) / 0.02) ** 2)) + 0.01 * t, 0.02 * np.pi**0.5 + 0.5),
        (lambda t: ca.exp(-(((t - 5) / 0.05) ** 2)), 0.05 * np.pi**0.5),
        (lambda t: ca.tanh(100 * (t - 7)) - ca.tanh(100 * (t - 7.2)), 0.4),
    ],
)
def test_a_smooth_pulse_between_two_outputs(pulse, area, integrator):
    run = hn.System(pendulum(gravity=0)).simulate([0, 10], inputs={"motor": pulse}, integrator=integrator)
    assert run.rate("pivot")[-1] == pytest.approx(area, abs=1e-5)


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("as_input", [False, True])
def test_a_coasting_rotor_bounces_off_a_distant_bump(as_input, integrator):
    mechanism, inputs = pendulum(gravity=0), None
    if as_input:
        inputs = {"motor": lambda t, motion: -20 * ca.exp(-(((motion.coordinate("pivot") - 7) / 0.1) ** 2))}
    else:
        mechanism.add("detent", hn.NonlinearSpring(joint="pivot", table=[[0, 0], [5, 0], [5.5, 4], [6, 0], [7, 0]]))
    system = hn.System(mechanism)
    run = system.simulate([0, 20], system.assemble(rates={"pivot": 1.0}), inputs, integrator=integrator)
    assert run.rate("pivot")[-1] == pytest.approx(-1, abs=1e-4)
