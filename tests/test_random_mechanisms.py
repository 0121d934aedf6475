"""Seeded trees and loops of all kinds of joint."""

import numpy as np
import pytest
from changes import Placement, shuffled
from mechanisms import FREEDOMS, INTEGRATORS, random_body, random_joint
from scipy.spatial.transform import Rotation

import holonom as hn

T = np.linspace(0, 0.5, 11)


def random_mechanism(seed, loops):
    """Kinds and directions are random, so a loop may be mobile, rigid or overconstrained."""
    rng = np.random.default_rng([seed, loops])
    names = ["ground", *(f"body{index}" for index in range(rng.integers(3, 6) + loops))]
    pairs = [(names[rng.integers(max(0, index - 2), index)], names[index]) for index in range(1, len(names))]
    pairs += [(names[-1 - index], names[rng.integers(2)]) for index in range(loops)]
    kinds = rng.choice([*FREEDOMS, "rail"], len(pairs))
    table = {
        "gravity": 5 * rng.standard_normal(3),
        "bodies": {name: random_body(rng) for name in names[1:]},
        "joints": {
            f"joint{index}": random_joint(rng, str(kind), *(pair if rng.random() < 0.5 else pair[::-1]))
            for index, (kind, pair) in enumerate(zip(kinds, pairs, strict=True))
        },
    }
    for name, joint in table["joints"].items():
        for side in ("parent", "child"):
            table.setdefault("points", {})[f"{name}.{side}"] = {"body": joint[side], "at": joint["at"]}
        if joint["type"] == "rail":  # long, and drawn at its middle
            middle = joint["child_at"] = joint.pop("at")
            bends = np.insert(rng.uniform(-1, 1, (4, 3)), 2, 0, axis=0)
            along = 4 * Rotation.random(rng=rng).apply([1, 0, 0])
            joint |= {"waypoints": middle + bends + np.outer(range(-2, 3), along), "coordinate": 0.5}
    table["forces"] = {"spring": {"type": "spring", "between": ["joint0.child", "joint2.child"], "stiffness": 20.0}}
    return hn.Mechanism.from_dict(table)


CASES = [(seed, loops) for loops in (0, 1, 2) for seed in range(5)]


@pytest.mark.parametrize(("seed", "loops"), CASES)
def test_energy_and_constraints_are_kept_however_it_is_described(seed, loops):
    mechanism = random_mechanism(seed, loops)
    system = hn.System(mechanism)
    run = system.simulate(T, tolerance=1e-10, integrator=INTEGRATORS[seed % 4])
    assert np.ptp(run.energy.total) < 1e-6 * max(run.energy.kinetic.max(), 1)
    assert run.drift.position.max() < 1e-7
    for name, joint in mechanism.joints.items():
        if joint.kind in ("fixed", "revolute", "universal", "spherical"):
            assert run.position(f"{name}.parent") == pytest.approx(run.position(f"{name}.child"), abs=1e-7)

    placement = Placement.random(seed, scale=(1e-4, 1.0, 1e3)[seed % 3])
    other = hn.System(shuffled(placement(mechanism), seed), "absolute" if seed % 2 else "joint")
    again = other.simulate(T * placement.time)
    assert other.dof == system.dof
    for body in mechanism.bodies:
        assert placement.back(again.position(body)) == pytest.approx(run.position(body), abs=1e-4)


@pytest.mark.parametrize(("seed", "loops"), CASES)
def test_file_dict_and_graph_lose_nothing(seed, loops, tmp_path):
    mechanism = random_mechanism(seed, loops)
    mechanism.save(tmp_path / "saved.toml")
    for copy in (hn.load(tmp_path / "saved.toml"), hn.Mechanism.from_graph(mechanism.graph)):
        assert copy == mechanism
        assert list(copy.joints) == list(mechanism.joints)
