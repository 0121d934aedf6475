"""Small inputs on which multibody programs are known to go wrong, each with its value by hand."""

from dataclasses import replace

import numpy as np
import pytest
from changes import shuffled
from mechanisms import INTEGRATORS, G, X, Y, Z, bob, parallelogram, slider_crank
from scipy.spatial.transform import Rotation
from scipy.special import ellipk

import holonom as hn

both_coordinates = pytest.mark.parametrize("coordinates", ["joint", "absolute"])
every_integrator = pytest.mark.parametrize("integrator", INTEGRATORS)


@both_coordinates
@pytest.mark.parametrize(("cranks", "redundant", "acceleration"), [(2, 3, -5.886), (3, 7, -6.13125)])
def test_redundant_equations(coordinates, cranks, redundant, acceleration):
    system = hn.System(parallelogram(cranks, np.radians(30)), coordinates)
    assert (system.dof, system.redundant) == (1, redundant)
    assert system.assemble().acceleration("pivot0") == pytest.approx(acceleration, abs=1e-8)
    assert system.simulate(0.1).acceleration("pivot0")[0] == pytest.approx(acceleration, abs=1e-6)


@both_coordinates
def test_undetermined_reactions_are_shared_evenly_and_named(coordinates):
    state = hn.System(parallelogram(3), coordinates).assemble()
    for index in range(3):
        reaction = state.reaction(f"pivot{index}")
        assert reaction.force == pytest.approx([0, 4 * G / 3, 0], abs=1e-8)
        assert set(reaction.undetermined) == {"force.y", "force.z", "torque.x", "torque.y"}


@pytest.mark.parametrize("seed", range(6))
def test_the_cut_does_not_matter(seed):
    period = 4 * ellipk(np.sin(np.radians(30)) ** 2) / np.sqrt(1.2 * G)
    assert period == pytest.approx(1.965297, abs=1e-6)
    run = hn.System(shuffled(parallelogram(2, np.radians(60)), seed)).simulate(np.linspace(0, period, 5))
    assert np.degrees(run.coordinate("pivot1")) == pytest.approx([60, 0, -60, 0, 60], abs=1e-4)


def test_redundancy_in_assembly():
    mechanism, held = parallelogram(3), np.radians(30)
    guess = {name: (held if "pivot" in name else -held) + np.radians(5) for name in mechanism.joints}
    state = hn.System(mechanism).assemble({"pivot0": held}, guess=guess)
    assert [state.coordinate(f"pivot{index}") for index in range(3)] == pytest.approx([held] * 3, abs=1e-10)
    assert state.drift.position < 1e-10


@every_integrator
def test_baumgartes_law(integrator):
    system, t = hn.System(bob(at=(0.6, -0.8, 0))), np.linspace(0, 1, 21)
    start = system.assemble({"loose": [0.6e-3, -0.8e-3, 0, 1, 0, 0, 0]}, project=False)
    run = system.simulate(t, start, tolerance=1e-11, integrator=integrator, pole=10)
    assert run.drift.position == pytest.approx(1e-3 * (1 + 10 * t) * np.exp(-10 * t), abs=1e-8)


@both_coordinates
def test_no_constraint_is_ignored(coordinates):
    state = hn.System(slider_crank(), coordinates).assemble(inputs={"motor": 1.0})
    assert state.position("slider") == pytest.approx([np.sqrt(3), 0, 0], abs=1e-10)
    assert (state.acceleration("shaft"), state.acceleration("guide")) == pytest.approx((0.5, -0.5), abs=1e-8)


@both_coordinates
def test_geometry_follows_its_parameter(coordinates):
    system = hn.System(slider_crank(), coordinates)
    for length, slider in ((2.0, 1.732051), (1.5, 1.118034), (2.0, 1.732051)):
        for start in (None, system.assemble()):
            run = system.simulate(0.5, start, inputs={"motor": 1.0}, parameters={"length": length})
            angle = run.coordinate("shaft")
            assert run.position("slider")[0, 0] == pytest.approx(slider, abs=1e-6)
            reach = np.cos(angle) + np.sqrt(length**2 - np.sin(angle) ** 2)
            assert run.position("slider")[:, 0] == pytest.approx(reach, abs=1e-6)


@pytest.mark.parametrize("degrees", [179, 180])
@pytest.mark.parametrize("axis", [X, [0.6, 0, 0.8]])
@both_coordinates
def test_a_weld_guessed_upside_down_comes_the_right_way_up(degrees, axis, coordinates):
    mechanism = hn.Mechanism()
    mechanism.add("block", hn.Body(2.0, inertia=[2, 3, 4]))
    mechanism.add("loose", hn.Floating("ground", "block"))
    mechanism.add("weld", hn.Fixed("ground", "block"))
    turn = Rotation.from_rotvec(degrees * np.array(axis), degrees=True).as_quat(scalar_first=True)
    state = hn.System(mechanism, coordinates).assemble(guess={"loose": [0, 0, 0, *turn]})
    assert state.orientation("block") == pytest.approx(np.eye(3), abs=1e-9)


@every_integrator
@pytest.mark.parametrize("tolerance", [1e-8, 1e-11])
def test_a_bob_released_level(integrator, tolerance):
    lowest = ellipk(0.5) / np.sqrt(G)
    run = hn.System(bob()).simulate([0, lowest], tolerance=tolerance, integrator=integrator)
    assert run.position("bob")[-1] == pytest.approx([0, -1, 0], abs=1e3 * tolerance)
    assert run.multiplier("rod") == pytest.approx([0, 29.43], abs=1e5 * tolerance)
    assert run.force("rod")[-1] == pytest.approx([0, 29.43, 0], abs=1e5 * tolerance)


@every_integrator
def test_the_first_sample_is_no_guess(integrator):
    run = hn.System(bob(at=(0, -1, 0), velocity=(2, 0, 0))).simulate(0.1, integrator=integrator)
    assert run.multiplier("rod")[0] == pytest.approx(13.81, abs=1e-6)


@every_integrator
@pytest.mark.parametrize("times", [[0, 0.3], [0, 0.1, 0.2, 0.3], np.linspace(0, 0.3, 8)])
def test_a_jump_in_an_input(integrator, times):
    mechanism = bob()
    mechanism.add("push", hn.BodyForce("bob", direction=X))
    push = hn.Samples([0, 0.1, 0.2], [3, -30, 30])
    run = hn.System(mechanism).simulate(times, inputs={"push": push}, integrator=integrator)
    assert run.multiplier("rod")[0] == pytest.approx(3, abs=1e-6)
    assert run.position("bob")[-1] == pytest.approx([0.903166, -0.429291, 0], abs=2e-6)


def test_quaternions_have_their_scalar_first():
    mechanism = hn.Mechanism()
    mechanism.add("block", hn.Body(1.0, inertia=[2, 3, 4]))
    mechanism.add("loose", hn.Floating("ground", "block", coordinate=[0, 0, 0, 0.5**0.5, 0, 0, 0.5**0.5]))
    mechanism.add("nose", hn.Point("block", at=X))
    assert hn.System(mechanism).assemble().position("nose") == pytest.approx(Y, abs=1e-12)


@both_coordinates
def test_a_massless_link_between_two_hinges(coordinates):
    mechanism = hn.Mechanism()
    mechanism.add("link", hn.Body(0.0))
    mechanism.add("body", hn.Body(1.0, inertia=[2, 3, 4]))
    mechanism.add("yaw", hn.Revolute("ground", "link", at=[0, 0, 0], axis=Z))
    mechanism.add("roll", hn.Revolute("link", "body", at=[0, 0, 0], axis=X))
    for joint in mechanism.joints:
        mechanism.add(joint, hn.Effort(joint, 1.0))
    state = hn.System(mechanism, coordinates).assemble()
    assert (state.acceleration("yaw"), state.acceleration("roll")) == pytest.approx((1 / 4, 1 / 2), abs=1e-9)


def test_rates_left_open_take_the_least_kinetic_energy():
    """A free second link, struck at its end, turns back at 3/2 of that end's speed over its length."""
    mechanism = parallelogram()
    del mechanism.joints["pin1"], mechanism.joints["pivot1"], mechanism.bodies["crank1"]
    mechanism.bodies["coupler"] = replace(mechanism.bodies["crank0"], center=(0.0, -1.5, 0.0))
    state = hn.System(mechanism).assemble(rates={"pivot0": 2.0})
    # Without loops nothing forces the other joint to move, yet "least energy" has one answer.
    assert state.rate("pivot0") == 2.0
    assert state.angular_velocity("coupler")[2] == pytest.approx(-3.0)


def test_a_cut_hinge_counts_its_turns_between_distant_outputs():
    mechanism = parallelogram(3, gravity=0)
    system = hn.System(mechanism)
    run = system.simulate([0, 2, 4], system.assemble(rates={"pivot0": 10.0}))
    for name in mechanism.joints:
        assert run.coordinate(name) == pytest.approx(np.array([0, 20, 40]) * (1 if "pivot" in name else -1), abs=1e-3)
