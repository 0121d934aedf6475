"""Each example's optimum does what it should, and `simulate` follows it."""

import runpy

import numpy as np
import pytest
from mechanisms import ROOT

import holonom as hn
from holonom import testing


def loaded(name):
    example = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    return example, hn.System(example["build"]())


def assert_same_end(system, run, plan):
    size = system.engine.model.size
    for body in system.mechanism.bodies:
        assert np.linalg.norm(run.position(body)[-1] - plan.position(body)[-1]) < 1e-3 * size


def replayed(name):
    example, system = loaded(name)
    plan = example["optimise"](system)
    run = system.simulate(plan.t, start=plan[0], inputs=plan.inputs)
    testing.assert_drift(plan)
    assert_same_end(system, run, plan)
    return example, run


def test_the_pendulum_ends_upright_within_the_limits():
    _, run = replayed("swing_up")
    assert run.position("tip")[-1] == pytest.approx([0, 0.8, 0], abs=8e-4)
    assert abs(run.input("push")).max() == pytest.approx(15)
    assert abs(run.coordinate("rail")).max() < 0.6001


def test_the_delta_robot_arrives_with_a_motor_always_at_its_limit():
    example, run = replayed("delta_move")
    assert [*run.position("tool")[-1], *run.velocity("tool")[-1]] == pytest.approx(
        [*example["PLACE"], 0, 0, 0], abs=1e-4
    )
    assert np.max([abs(run.input(motor)) for motor in example["MOTORS"]], axis=0) == pytest.approx(8, abs=1e-3)


def test_the_linkage_comes_round_as_it_began():
    _, run = replayed("linkage_cycle")
    assert run.coordinate("drive")[-1] == pytest.approx(2 * np.pi, abs=1e-3)
    assert run.rate("drive")[-1] == pytest.approx(run.rate("drive")[0], abs=1e-2)


def test_the_fit_finds_the_masses_and_the_length():
    example, run = replayed("fit_parameters")
    assert run.parameters == pytest.approx(example["TRUE"], rel=0.01)


def test_the_five_bar_catches_its_target():
    example, system = loaded("five_bar_mpc")
    problem = example["controller"](system)
    state = example["closed_loop"](system, problem.solve, 20)[-1]
    assert state.position("pen") == pytest.approx(example["target"](state.t).full().ravel(), abs=1e-4)
    plan = problem.solve(state)
    assert_same_end(system, system.simulate(plan.t, start=state, inputs=plan.inputs), plan)
