"""Overconstrained mechanisms share their loads by least norm."""

import pytest
from mechanisms import G, parallelogram, system_of

import holonom as hn


@pytest.mark.parametrize("cranks", [3, 16])
def test_hanging_cranks_share_the_coupler_equally(cranks):
    state = hn.System(parallelogram(cranks)).assemble()

    for k in range(cranks):
        assert state.reaction(f"pivot{k}").force == pytest.approx([0, G + G / cranks, 0], abs=1e-6)
    assert state.reaction("pivot1").undetermined == ("force.y", "force.z", "torque.x", "torque.y")


def test_a_spatial_loops_reactions_do_not_depend_on_the_coordinates():
    run, other = (system_of("bricard", each).simulate([0, 0.3, 0.6], tolerance=1e-10) for each in ("joint", "absolute"))

    for joint in run.mechanism.joints:
        assert run.reaction(joint).force == pytest.approx(other.reaction(joint).force, abs=1e-5)
        assert run.reaction(joint).torque == pytest.approx(other.reaction(joint).torque, abs=1e-5)
