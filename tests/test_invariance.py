"""Turning, moving or scaling a mechanism, or reordering and reversing its joints, changes nothing physical."""

import numpy as np
import pytest
from changes import Placement, shuffled
from mechanisms import REGULAR, SINGULAR, problem, system_of

import holonom as hn

ALL = REGULAR + SINGULAR


def error(case, run, placement):
    paths = case.reference["points"].items()
    gaps = [np.linalg.norm(placement.back(run.position(point)) - path, axis=1) for point, path in paths]
    return np.max(gaps) / case.reference["size"]


def placed(name, seed, **options):
    placement = Placement.random(seed, **options)
    if name == "whipple_bicycle":  # its road runs through the origin
        normal = placement.R @ next(iter(problem(name).mechanism.constraints.values())).normal
        return placement._replace(shift=np.cross(normal, placement.shift))
    return placement


@pytest.mark.parametrize(("seed", "name"), list(enumerate(ALL)))
@pytest.mark.parametrize("size", [1e-4, 1e3])
def test_turned_and_scaled_to_a_tenth_of_a_millimetre_or_a_kilometre(seed, name, size):
    case = problem(name)
    placement = placed(name, seed, scale=size / case.reference["size"], distance=case.reference["size"])
    system = hn.System(placement(case.mechanism))
    assert (system.dof, system.redundant) == (case.reference["dof"], system_of(name).redundant)
    assert error(case, system.simulate(case.t * placement.time), placement) < 1e-3


@pytest.mark.parametrize(("seed", "name"), list(enumerate(ALL)))
def test_moved_a_thousand_sizes_from_the_origin(seed, name):
    case = problem(name)
    placement = placed(name, seed + 20, distance=1e3 * case.reference["size"])
    assert error(case, hn.System(placement(case.mechanism)).simulate(case.t), placement) < 1e-3


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("seed", [1, 2])
def test_reordered_and_reversed(name, seed):
    case = problem(name)
    system = hn.System(shuffled(case.mechanism, seed))
    assert system.dof == case.reference["dof"]
    assert case.error(system.simulate(case.t)) < 1e-3


@pytest.mark.parametrize("name", ["andrews_squeezer", "bricard", "spatial_slider_crank"])
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_reactions_follow_even_where_they_are_least_norm(name, scale):
    case, placement = problem(name), Placement.random(3, scale)
    changed = shuffled(placement(case.mechanism), 4)
    t = case.t[:21:5]
    before = system_of(name).simulate(t, tolerance=1e-10)
    after = hn.System(changed).simulate(t * placement.time, tolerance=1e-10)
    largest = max(abs(before.reaction(joint).force).max() for joint in changed.joints)
    for joint, own in changed.joints.items():
        sign = 1 if own.parent == case.mechanism.joints[joint].parent else -1
        force = sign * after.reaction(joint).force @ placement.R / scale**3
        assert force == pytest.approx(before.reaction(joint).force, abs=1e-5 * largest)
