"""Each assertion passes a sound run, and fails one that really drifts, with the place, time, size and limit."""

import re
from functools import cache

import numpy as np
import pytest
from mechanisms import G, X, Z, bob, parallelogram, problem, rod, slider_crank, system_of

import holonom as hn
from holonom import testing


@cache
def swing():
    return hn.System(parallelogram(angle=1.0)).simulate(np.linspace(0, 3, 301), tolerance=1e-11)


def taken(read, joints):
    return {joint: read(joint) for joint in joints}


def euler_bob(steps=2000, h=1e-3):
    """Forward Euler on the index-1 equations of a particle on a 1 m rod, released level."""
    r, v = np.zeros((steps, 3)), np.zeros((steps, 3))
    r[0, 0] = 1
    for k in range(steps - 1):
        r[k + 1] = r[k] + h * v[k]
        v[k + 1] = v[k] + h * ([0, -G, 0] - r[k] * (v[k] @ v[k] - G * r[k, 1]) / (r[k] @ r[k]))
    q = np.hstack([r - X, np.tile([1, 0, 0, 0], (steps, 1))])
    return r, testing.from_states(bob(), h * np.arange(steps), {"loose": q}, {"loose": np.hstack([v, 0 * v])})


def thrown_pair(gravity=0.0):
    mechanism = hn.Mechanism(gravity=[0, -gravity, 0])
    mechanism.add("first", hn.Body(2.0, inertia=[0.1, 0.2, 0.25]))
    mechanism.add("second", hn.Body(0.5, [1, 0.2, 0], inertia=[0.03, 0.02, 0.04]))
    mechanism.add("flight", hn.Free("ground", "first", rate=[1, 2, -0.5, 3, -1, 2]))
    mechanism.add("hinge", hn.Revolute("first", "second", at=[0.5, 0, 0], axis=[0, 1, 1], rate=4.0))
    return hn.System(mechanism)


@pytest.mark.parametrize("name", ["andrews_squeezer", "bricard", "flyball_governor", "whipple_bicycle"])
def test_runs_with_no_options_pass_with_no_limits_given(name):
    run = system_of(name).simulate(problem(name).t)

    testing.assert_drift(run)
    testing.assert_drift_bounded(run)
    testing.assert_energy_balance(run)


def test_a_mechanism_at_rest_passes():
    for mechanism in (slider_crank(), parallelogram()):
        run = hn.System(mechanism).simulate(1)

        testing.assert_drift(run)
        testing.assert_energy_balance(run)
        testing.assert_linear_momentum(run)


def test_forward_euler_fails_with_the_constraint_time_size_and_limit():
    r, run = euler_bob()
    gap = abs(np.linalg.norm(r, axis=1) - 1)
    expected = (
        f"Position drift in the constraint 'rod' is {gap.max():.3g} m at t = {run.t[gap.argmax()]:.6g} s. "
        f"The limit is 0.001 m, first passed at t = {run.t[(gap > 1e-3).argmax()]:.6g} s."
    )

    with pytest.raises(AssertionError, match=re.escape(expected)):
        testing.assert_drift(run, position=1e-3)
    with pytest.raises(AssertionError, match=r"Velocity drift in the constraint 'rod' is \S+ m/s at t = "):
        testing.assert_drift(run, position=np.inf)
    with pytest.raises(AssertionError, match=r"'rod' grows: after \S+ in the first quarter, it is \S+ m at t = "):
        testing.assert_drift_bounded(run)
    with pytest.raises(AssertionError, match=r"energy less the work done is \S+ J at t = .* The limit is 0.01 J"):
        testing.assert_energy_balance(run, 0.01)
    testing.assert_drift(run, position=1.01 * gap.max(), velocity=1.0)


def test_an_unstabilised_run_fails_for_growth_and_disagreement():
    system = hn.System(bob())

    with pytest.raises(AssertionError, match="'rod' grows"):
        testing.assert_drift_bounded(system.simulate(30, formulation="index1", tolerance=1e-7))
    with pytest.raises(AssertionError, match=r"between 'ggl' and 'index1' in .*'bob' is \S+ m at t = "):
        testing.assert_formulations_agree(system, 10, formulations=["ggl", "index1"], tolerance=1e-5)
    assert list(testing.assert_formulations_agree(system, 2)) == ["baumgarte", "index1", "ggl", "minimal"]


def test_momentum_is_kept_in_free_flight_and_only_in_part_under_gravity():
    free, falling = thrown_pair().simulate(2), thrown_pair(G).simulate(2)

    testing.assert_linear_momentum(free)
    testing.assert_angular_momentum(free, about=[1, 2, 3])
    testing.assert_linear_momentum(falling, along=X)
    testing.assert_angular_momentum(falling)
    with pytest.raises(AssertionError, match=f"linear momentum is {2.5 * G * 2:.3g} kg m/s at t = 2 s"):
        testing.assert_linear_momentum(falling)
    with pytest.raises(AssertionError, match=r"angular momentum along \[0.0, 0.0, 1.0\] is \S+ kg m²/s"):
        testing.assert_angular_momentum(falling, about=[0, 0, 0], along=Z)


def test_a_sloppy_run_loses_momentum():
    run = thrown_pair().simulate(5, tolerance=1e-3)

    for check in (testing.assert_linear_momentum, testing.assert_angular_momentum, testing.assert_energy_balance):
        with pytest.raises(AssertionError, match="The limit is"):
            check(run)


@pytest.mark.parametrize("with_rates", [True, False])
@pytest.mark.parametrize("joints", ["pivot0 pin0 pivot1 pin1", "pin1 pivot1 pin0", "pin1"])
def test_missing_joints_and_rates_are_filled_in(joints, with_rates):
    run = swing()
    rates = taken(run.rate, joints.split()) if with_rates else None

    found = testing.from_states(parallelogram(), run.t, taken(run.coordinate, joints.split()), rates)

    testing.assert_runs_agree(found, run, 1e-7)
    testing.assert_drift(found)
    testing.assert_energy_balance(found)
    assert found.rate("pivot0") == pytest.approx(run.rate("pivot0"), abs=1e-5)
    assert found.reaction("pivot0").force == pytest.approx(run.reaction("pivot0").force, abs=1e-3)


@pytest.mark.parametrize("joints", [["pivot0"], ["pivot0", "pin0", "pivot1"]])
def test_coarse_samples_keep_the_branch_and_the_turns_through_flat_poses(joints):
    angle = np.linspace(0, 6 * np.pi, 13)  # every second sample is singular
    given = {joint: -angle if "pin" in joint else angle for joint in joints}

    found = testing.from_states(parallelogram(), angle, given)

    assert found.coordinate("pivot1") == pytest.approx(angle, abs=1e-6)
    assert found.coordinate("pin1") == pytest.approx(-angle, abs=1e-6)


def test_a_wrong_angle_shows_as_the_gap_at_the_joint_left_out():
    run = swing()
    given = taken(run.coordinate, ["pivot0", "pin0", "pivot1"])
    given["pivot1"][100] += 2e-3

    found = testing.from_states(parallelogram(), run.t, given)

    assert np.linalg.norm(found._table("position_violations")[100]) == pytest.approx(2e-3, rel=1e-5)
    with pytest.raises(
        AssertionError, match=r"loop through the joints .*'pivot1'.*open at 'pin1', is \S+ m at t = 1 s"
    ):
        testing.assert_drift(found)
    with pytest.raises(AssertionError, match=r"the two runs in .*'(pivot1|pin1|crank1)' is 0.002 rad at t = 1 s"):
        testing.assert_runs_agree(found, run)


def test_rotation_vectors_and_quaternions_of_either_sign_are_read():
    for system in (thrown_pair(G), system_of("spatial_slider_crank")):
        run = system.simulate(np.linspace(0, 2, 801), tolerance=1e-11)
        given = taken(run.coordinate, system.mechanism.joints)
        given = {name: q * (-1) ** np.arange(801)[:, None] if q.shape[1:] == (4,) else q for name, q in given.items()}

        for rates in (taken(run.rate, given), None):
            found = testing.from_states(system, run.t, given, rates)

            testing.assert_runs_agree(found, run, 1e-7)
            assert found.energy.kinetic == pytest.approx(run.energy.kinetic, rel=1e-4)


def test_an_optimisers_held_inputs_count_as_work():
    mechanism = hn.Mechanism()
    mechanism.add("arm", rod([0, 0, 0], X, mass=3.0))
    mechanism.add("shaft", hn.Revolute("ground", "arm", at=[0, 0, 0], axis=Z))
    mechanism.add("motor", hn.Motor("shaft"))
    t, torque = np.arange(5.0), np.array([2.0, -3.0, 4.0, 1.0, 1.0])
    rate = np.cumsum([0, *torque[:-1]])
    states = t, {"shaft": np.cumsum([0, *(rate[:-1] + torque[:-1] / 2)])}, {"shaft": rate}

    testing.assert_energy_balance(testing.from_states(mechanism, *states, inputs={"motor": torque}), 1e-12)
    with pytest.raises(AssertionError, match="is 8 J at t = 4 s"):
        testing.assert_energy_balance(testing.from_states(mechanism, *states))


MUJOCO = """
<mujoco><option timestep="0.001" gravity="0 -9.81 0" integrator="RK4"/>
  <default><joint axis="0 0 1"/></default>
  <worldbody>
    <body><joint name="pivot0"/>{crank}
      <body name="coupler" pos="0 -1 0"><joint name="pin0"/>
        <inertial pos="1 0 0" mass="1" diaginertia="1e-9 0.333333333333 0.333333333333"/></body></body>
    <body name="crank" pos="2 0 0"><joint name="pivot1"/>{crank}</body>
  </worldbody>
  <equality><connect body1="crank" body2="coupler" anchor="0 -1 0"/></equality>
</mujoco>
""".format(crank='<inertial pos="0 -0.5 0" mass="1" diaginertia="0.083333333333 1e-9 0.083333333333"/>')


def test_mujocos_soft_loop_is_measured_as_mujoco_measures_it():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(MUJOCO)
    data, rows = mujoco.MjData(model), []
    data.qpos[:] = 1.0, -1.0, 1.0
    for _ in range(1000):
        mujoco.mj_forward(model, data)
        rows.append([data.time, np.linalg.norm(data.efc_pos), *data.qpos, *data.qvel])
        mujoco.mj_step(model, data)
    t, gap, *columns = np.transpose(rows)
    q, v = (dict(zip(["pivot0", "pin0", "pivot1"], own, strict=True)) for own in (columns[:3], columns[3:]))

    found = testing.from_states(parallelogram(), t, q, v)

    assert np.linalg.norm(found._table("position_violations"), axis=1) == pytest.approx(gap, abs=1e-12)
    with pytest.raises(AssertionError, match="open at 'pin1'"):
        testing.assert_drift(found)
    testing.assert_runs_agree(found, hn.System(parallelogram(angle=1.0)).simulate(t), 1e-2)


@pytest.mark.parametrize(
    ("times", "coordinates", "message"),
    [
        ([0, 1], {"pivot": [0, 1]}, "no joint 'pivot'. Did you mean"),
        ([0, 1], {"pivot0": [0, 1, 2]}, "'pivot0'.*a row for each of the 2 times"),
        ([0, 1], {"pivot0": [[0, 1], [0, 1]]}, "'pivot0'.*1 number"),
        ([0, 1], {"pivot0": [0, np.nan]}, "'pivot0'.*finite"),
        ([1, 0], {"pivot0": [0, 1]}, "must increase"),
        ([0, 1], {}, "leave 'pivot0'.* free to move"),
        ([0, 1], np.zeros((2, 4)), "dict from joint names"),
    ],
)
def test_faulty_states_are_named(times, coordinates, message):
    with pytest.raises(hn.ModelError, match=message):
        testing.from_states(parallelogram(), times, coordinates)


def test_a_check_that_could_not_fail_is_refused():
    run = swing()

    for check, message in [
        (lambda: testing.assert_drift_bounded(run[:3]), "eight or more"),
        (lambda: testing.assert_drift(run, position=np.nan), "limit must be a number"),
        (lambda: testing.assert_energy_balance(run[0]), "Give a run"),
        (lambda: testing.assert_runs_agree(run, run[::2]), "different times"),
        (lambda: testing.assert_runs_agree(run, hn.System(bob()).simulate(run.t)), "share no point"),
        (lambda: testing.assert_formulations_agree(hn.System(bob()), 1, formulations=["ggl"]), "two or more"),
        (lambda: testing.assert_linear_momentum(run, along=[0, 0, 0]), "no direction"),
    ]:
        with pytest.raises(hn.ModelError, match=message):
            check()
