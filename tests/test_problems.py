"""The nine benchmark problems against their reference paths."""

import numpy as np
import pytest
from mechanisms import INTEGRATORS, REGULAR, SINGULAR, problem, system_of

import holonom as hn

ALL = REGULAR + SINGULAR


@pytest.mark.parametrize("name", ALL)
def test_no_options_give_three_digits(name):
    case = problem(name)
    assert case.error(system_of(name).simulate(case.t)) <= 1e-3


@pytest.mark.parametrize("name", ALL)
def test_a_tight_tolerance_gives_many_digits(name):
    case, wanted = problem(name), 1e-6 if name in SINGULAR else 1e-7
    errors = (case.error(system_of(name).simulate(case.t, tolerance=tolerance)) for tolerance in (1e-12, 1e-13, 1e-11))
    assert any(error <= wanted for error in errors)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("integrator", INTEGRATORS[1:])
def test_every_integrator_gives_three_digits(name, integrator):
    case = problem(name)
    assert case.error(system_of(name).simulate(case.t, integrator=integrator)) <= 1e-3


@pytest.mark.parametrize("name", ALL)
def test_absolute_coordinates_give_three_digits(name):
    case = problem(name)
    assert case.error(system_of(name, "absolute").simulate(case.t)) <= 1e-3


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_freedoms_are_counted(name, coordinates):
    assert system_of(name, coordinates).dof == problem(name).reference["dof"]


@pytest.mark.parametrize("name", ALL)
def test_energy_balances_and_constraints_hold(name):
    case = problem(name)
    run = system_of(name).simulate(case.t, tolerance=1e-10)
    assert abs(run.energy.balance).max() < 1e-5 * run.energy.kinetic.max()
    assert run.energy.work.any() != case.reference["conservative"]
    assert run.drift.position.max() < 1e-6 * case.reference["size"]


@pytest.mark.parametrize("name", ALL)
def test_saving_loses_nothing(name, tmp_path):
    mechanism = problem(name).mechanism
    mechanism.save(tmp_path / "saved.toml")
    assert hn.load(tmp_path / "saved.toml") == mechanism
    assert hn.Mechanism.from_graph(mechanism.graph) == mechanism


@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_andrews_joint_forces_angles_and_rates(coordinates):
    case = problem("andrews_squeezer")
    published, refined = case.reference["published"], case.reference["refined"]
    run = system_of("andrews_squeezer", coordinates).simulate(case.t, tolerance=1e-11)

    for joint, force in refined["end_force_on_child"].items():
        assert run.reaction(joint).force[-1, :2] == pytest.approx(force, abs=1e-3)
        assert run.reaction(joint).force[0, :2] == pytest.approx(published["initial_force_on_child"][joint], abs=1e-6)
        assert set(run.reaction(joint).undetermined) == {"force.z", "torque.x", "torque.y"}
    for joint, change in refined["joint_change"].items():
        assert run.coordinate(joint)[-1] == pytest.approx(change, abs=1e-6)
        assert run.rate(joint)[-1] == pytest.approx(refined["end_rate"][joint], abs=1e-3)
        assert run.acceleration(joint)[0] == pytest.approx(published["initial_acceleration"][joint], abs=1e-5)


def test_the_tops_quaternion_is_as_published_and_of_unit_length():
    case = problem("heavy_top")
    (joint,) = case.mechanism.joints
    quaternions = system_of("heavy_top").simulate(case.t).coordinate(joint)
    published = np.array(case.reference["published"]["quaternion_at_0_2_s"]["value"])
    assert quaternions[10] * np.sign(quaternions[10] @ published) == pytest.approx(published, abs=5e-5)
    assert np.linalg.norm(quaternions, axis=1) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("name", ["bricard", "double_four_bar", "whipple_bicycle"])
def test_the_end_does_not_depend_on_the_output_times(name):
    case = problem(name)
    for times in (case.t[[0, -1]], case.t[[0, 1, 2, 37, -2, -1]]):
        run = system_of(name).simulate(times)
        for point, path in case.reference["points"].items():
            assert run.position(point)[-1] == pytest.approx(path[-1], abs=1e-3)


@pytest.mark.parametrize("name", ["andrews_squeezer", "bricard", "heavy_top", "planar_slider_crank"])
def test_a_run_goes_on_from_the_end_of_another(name):
    case, system = problem(name), system_of(name)
    rest = system.simulate(case.t[40:], start=system.simulate(case.t[:41])[-1])
    for point, path in case.reference["points"].items():
        assert rest.position(point) == pytest.approx(np.array(path[40:]), abs=1e-3 * case.reference["size"])
