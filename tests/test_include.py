"""Sub-assemblies. That every kind of part can be included and turned is in test_every_kind."""

import numpy as np
import pytest
from mechanisms import G, X, Z
from pytest import approx
from saved import from_file

import holonom as hn


def arm():
    """A particle on a hinge about z."""
    mechanism = hn.Mechanism("arm", parameters={"reach": 0.5})
    mechanism.add("bob", hn.Body(2.0, center=["reach", 0, 0]))
    mechanism.add("hinge", hn.Revolute("ground", "bob", at=[0, 0, 0], axis=Z))
    return mechanism


def test_parameters_are_shared_renamed_or_fixed_and_may_set_the_pose():
    host = hn.Mechanism(parameters={"height": 1.0, "angle": 0.0})
    host.include(arm(), "a_", at=[0, 0, "height"], axis=Z, angle="angle")
    host.include(arm(), "b_", parameters={"reach": "own"})
    host.include(arm(), "c_", orientation=[0, 0, 0, 1], parameters={"reach": 3})
    state = from_file(host).assemble(parameters={"height": 2, "angle": np.pi / 2, "reach": 0.7, "own": 0.9})
    assert state.position("a_bob") == approx([0, 0.7, 2])
    assert state.position("b_bob") == approx([0.9, 0, 0])
    assert state.position("c_bob") == approx([-3, 0, 0])


def test_a_parameter_may_turn_a_rail():
    track, host = hn.Mechanism(), hn.Mechanism(parameters={"angle": 0.0})
    track.add("car", hn.Body(1.0))
    track.add("rail", hn.Rail("ground", "car", waypoints=[[0, 0, 0], [1, 1, 0], [2, 0, 1]], coordinate=0.5))
    host.include(track, axis=Z, angle="angle")
    assert from_file(host).assemble(parameters={"angle": np.pi / 2}).position("car") == approx([-1, 1, 0])


def test_assemblies_nest_and_attach_to_moving_bodies():
    pair = arm()
    pair.include(arm(), "outer_", at=["reach", 0, 0], attach={"ground": "bob"})
    host = hn.Mechanism(gravity=[0, 0, -G])
    host.include(pair, "left_", at=[0, 0, 5], axis=X, angle=np.pi / 2)
    state = from_file(host).assemble({"left_hinge": np.pi / 2, "left_outer_hinge": -np.pi / 2})
    assert state.position("left_outer_bob") == approx([0.5, 0, 5.5])
    assert state.acceleration("left_outer_hinge") == approx(-G / 0.5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"prefix": "a_"}, "'a_bob'.*taken"),
        ({"at": [0, 1]}, "'at' must be three numbers"),
        ({"axis": Z}, "both an 'axis' and an 'angle'"),
        ({"attach": {"bobb": "ground"}}, "Did you mean 'bob'"),
        ({"parameters": {"raech": 1.0}}, "Did you mean 'reach'"),
        ({"parameters": None}, "'reach' is 0.5 there, but 0.8 here"),
    ],
)
def test_a_faulty_inclusion_is_named_and_adds_nothing(options, words):
    host, shared = hn.Mechanism(parameters={"reach": 0.8}), {"parameters": {"reach": "reach"}}
    host.include(arm(), "a_", **shared)
    before = host.copy()
    with pytest.raises(hn.ModelError, match=f"Cannot include 'arm'.*{words}"):
        host.include(arm(), **{"prefix": "b_"} | shared | options)
    assert host == before
