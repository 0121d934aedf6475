"""Mobility, assembly, and the projection of measurements."""

import numpy as np
import pytest
from changes import Placement, shuffled
from linkages import crank_and_rocker, elbow, four_bar, on_circle
from mechanisms import ROOT, Z, parallelogram, slider_crank, system_of

import holonom as hn

RIGHT = np.pi / 2


@pytest.mark.parametrize(("cranks", "redundant"), [(2, 3), (3, 7)])
def test_flat_loops_move_though_counting_says_that_they_cannot(cranks, redundant):
    report = hn.System(parallelogram(cranks)).mobility()
    assert (report.dof, report.gruebler, report.redundant) == (1, 1 - redundant, redundant)
    assert [len(loop) for loop in report.loops.values()] == [4] * (cranks - 1)
    assert sum(report.redundancies.values()) == redundant
    assert report.redundancies.keys() == report.loops.keys()


def test_rolling_leaves_fewer_free_velocities_than_coordinates():
    report = system_of("whipple_bicycle").mobility()
    assert (report.dof, report.nonholonomic, report.redundant) == (3, 4, 0)


def test_a_rod_between_ball_joints_spins_idly_and_printing_says_so():
    system = hn.System(crank_and_rocker())
    assert (system.mobility().dof, system.mobility().idle) == (2, {"link": 1})
    for words in ("2, of which 1 idle", "'link'", "'shaft', 'near', 'far'"):
        assert words in str(system)


@pytest.mark.parametrize("cranks", [2, 3])
def test_the_margin_falls_in_step_with_the_distance_from_a_singular_pose(cranks):
    system = hn.System(parallelogram(cranks))
    far, near, flat = (system.mobility({"pivot0": RIGHT - away}) for away in (0.02, 0.01, 0))
    assert far.margin == pytest.approx(2 * near.margin, rel=0.02)
    assert (near.singular, flat.singular, flat.dof) == (False, True, 1)


def test_mobility_does_not_depend_on_size_or_placement():
    mechanism = system_of("bricard").mechanism
    for seed, scale in enumerate((1e-4, 1e3)):
        report = hn.System(shuffled(Placement.random(seed, scale)(mechanism), seed)).mobility()
        assert (report.dof, report.gruebler, report.singular) == (1, 0, False)


def test_redundant_loops_close_from_a_rough_guess():
    system, angle, off = hn.System(parallelogram(3)), np.radians(30), np.radians(5)
    guess = {
        "pivot1": angle + off,
        "pivot2": angle - off,
        "pin0": -angle + off,
        "pin1": -angle - off,
        "pin2": off - angle,
    }
    state = system.assemble({"pivot0": angle}, {"pivot0": 1.3}, guess=guess)
    assert (state.coordinate("pivot0"), state.rate("pivot0")) == (angle, 1.3)
    assert [state.coordinate(f"pivot{k}") for k in (1, 2)] == pytest.approx([angle] * 2, abs=1e-10)
    assert state.rate("pin2") == pytest.approx(-1.3, abs=1e-10)
    assert max(state.drift.position, state.drift.velocity) < 1e-10


@pytest.mark.parametrize("seed", range(4))
def test_a_linkage_never_comes_back_mirrored(seed):
    rng = np.random.default_rng(seed)
    coupler, rocker = rng.uniform(2.05, 2.3), rng.uniform(2.0, 3.0)  # as little as 0.05 from lying straight
    system = hn.System(four_bar(3.0, 1.0, coupler, rocker))
    for angle in rng.uniform(-15, 15, 4):
        expected = elbow(on_circle(angle), coupler, np.array([3.0, 0, 0]), rocker)
        assert system.assemble({"crank": angle}).position("knee") == pytest.approx(expected, abs=1e-10)


def test_a_driver_takes_the_linkage_along_to_a_later_start():
    system = hn.System(hn.load(ROOT / "examples" / "mechanisms" / "jansen_leg.toml"))
    run = system.simulate([0, 0.9, 1.3], tolerance=1e-10)
    for t, foot in zip([0, 0.9, 41.3], run.position("foot"), strict=True):  # the period is 2 s
        assert system.assemble(t=t).position("foot") == pytest.approx(foot, abs=1e-7)


def test_a_value_past_the_limit_names_the_joint_and_the_limit():
    mechanism = four_bar(3.0, 2.0, 1.0, 1.5, drawn=np.radians(30))
    with pytest.raises(hn.ModelError, match=r"'crank' stops at .*25\.77113\d°"):
        hn.System(mechanism).assemble({"crank": np.radians(30)})


def test_conflicting_values_name_their_joints():
    system = hn.System(parallelogram())
    with pytest.raises(hn.ModelError, match=r"'pivot0'.*'pivot1' conflict"):
        system.assemble({"pivot0": 0.3, "pivot1": 0.4})
    with pytest.raises(hn.ModelError, match=r"rates given for 'pivot0'.*'pivot1' conflict"):
        system.assemble(rates={"pivot0": 1, "pivot1": 2})


def test_parts_drawn_apart_are_brought_together_or_the_gap_is_named():
    system = hn.System(slider_crank())
    assert system.assemble().position("slider") == pytest.approx([np.sqrt(3), 0, 0], abs=1e-12)
    mechanism = parallelogram()
    mechanism.add("tie", hn.Revolute("ground", "coupler", at=[9, 0, 0], child_at=[1, -1, 0], axis=Z))
    with pytest.raises(hn.ModelError, match=r"Cannot close .* gap of"):
        hn.System(mechanism)


def test_noisy_measurements_give_their_weighted_mean():
    system = hn.System(parallelogram(3))
    angles, rates = {"pivot0": 0.71, "pivot2": 0.66, "pin1": -0.70}, {"pivot0": 2.1, "pin1": -1.7}
    state = system.project(angles, rates)
    assert (state.coordinate("pivot1"), state.rate("pivot1")) == pytest.approx((0.69, 1.9), abs=1e-8)
    assert max(state.drift.position, state.drift.velocity) < 1e-12
    state = system.project(angles, rates, deviations={"pivot0": 0.01, "pivot2": 0.02, "pin1": 0.02})
    assert state.coordinate("pivot1") == pytest.approx((4 * 0.71 + 0.66 + 0.70) / 6, abs=1e-8)
    assert state.rate("pivot1") == pytest.approx((4 * 2.1 + 1.7) / 5, abs=1e-8)
    with pytest.raises(hn.ModelError, match="one for each of"):
        system.project(angles, deviations={"pivot0": 0.01})


def test_a_measured_marker_moves_to_the_nearest_point_of_its_path():
    state = hn.System(parallelogram()).project(positions={"middle": [1.66, -0.88, 0.05]})
    assert state.position("middle") == pytest.approx([1.6, -0.8, 0], abs=1e-7)
