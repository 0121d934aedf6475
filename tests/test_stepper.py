"""A stepper follows the same motion as a whole run, whatever a controller does between its steps."""

import numpy as np
import pytest
import scipy.linalg
from mechanisms import G, pendulum, problem, system_of
from test_faults import driven_four_bar

import holonom as hn


@pytest.mark.parametrize("integrator", [None, "idas", "rosenbrock", "cvodes"])
def test_a_held_feedback_matches_the_exact_discrete_loop(integrator):
    dt, gains = 0.02, np.array([9.0, 2.5])
    stepper = hn.System(pendulum(0.7, gravity=0)).stepper(integrator=integrator)
    transition = scipy.linalg.expm(dt * np.eye(3, k=1))[:2]  # angle, rate and torque on a unit inertia
    truth, state = np.array([0.7, 0.0]), stepper.state
    for _ in range(100):
        torque = -gains @ [state.coordinate("pivot"), state.rate("pivot")]
        state = stepper.step(dt, {"motor": torque})
        truth = transition @ [*truth, -gains @ truth]
    assert [state.coordinate("pivot"), state.rate("pivot")] == pytest.approx(truth, abs=1e-6)
    assert state.acceleration("pivot") == pytest.approx(torque)
    assert stepper.t == state.t == 2.0


@pytest.mark.parametrize("name", ["double_four_bar", "planar_slider_crank", "bricard", "flyball_governor"])
def test_it_follows_the_references_through_singular_poses(name):
    case, stepper = problem(name), system_of(name).stepper()
    point, path = next(iter(case.reference["points"].items()))
    for dt, place in zip(np.diff(case.t), path[1:], strict=True):
        for _ in range(7):
            state = stepper.step(dt / 7)
        assert state.position(point) == pytest.approx(place, abs=1e-3 * case.reference["size"])


@pytest.mark.parametrize("formulation", ["index1", "ggl", "minimal"])
def test_it_runs_every_formulation(formulation):
    case = problem("four_bar_spring")
    stepper = system_of("four_bar_spring").stepper(formulation=formulation)
    point, path = next(iter(case.reference["points"].items()))
    states = [stepper.step(dt) for dt in np.diff(case.t[:11])]
    assert states[-1].position(point) == pytest.approx(path[10], abs=1e-5)


def test_inputs_may_change_their_kind_from_step_to_step():
    stepper = hn.System(pendulum(gravity=0)).stepper()
    stepper.step(1, {"motor": 2})
    stepper.step(1.0, {"motor": lambda t: 2 * t})
    stepper.step(1.0, {"motor": hn.Samples([0, 2.5], [4, 0])})
    assert stepper.step(1.0).rate("pivot") == pytest.approx(2 + 3 + 2, abs=1e-6)


def test_a_failed_step_changes_nothing():
    stepper = hn.System(driven_four_bar(), compile=False).stepper()
    stepper.step(0.3)
    with pytest.raises(hn.SimulationError, match="locks"):
        stepper.step(0.3)
    assert stepper.step(0.1).coordinate("A") == pytest.approx(0.4, abs=1e-6)


@pytest.mark.parametrize(
    ("dt", "inputs", "words"),
    [(0, None, "advance"), (-1.0, None, "step"), (np.nan, None, "step"), (0.1, {"motr": 1.0}, "'motor'")],
)
def test_bad_steps_are_refused(dt, inputs, words):
    with pytest.raises(hn.ModelError, match=words):
        hn.System(pendulum(gravity=G)).stepper().step(dt, inputs)
