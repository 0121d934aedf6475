"""Motions far smaller than their mechanism, down to none at all."""

import numpy as np
import pytest
from mechanisms import G, Z, pendulum

import holonom as hn


def block(joint):
    mechanism = hn.Mechanism(gravity=[0, 0, -G])
    mechanism.add("block", hn.Box(2.0, size=[1, 1, 1]))
    mechanism.add("mount", joint)
    return mechanism


@pytest.mark.parametrize("integrator", ["idas", "erk"])
@pytest.mark.parametrize("stiffness", [1e7, 1e11])
def test_a_stiff_mount_carries_twice_the_weight_that_is_let_go_on_it(stiffness, integrator):
    mechanism = block(hn.Prismatic("ground", "block", axis=Z))
    mechanism.add("spring", hn.JointSpring("mount", stiffness=stiffness))
    phase = np.linspace(0, 60, 201)
    run = hn.System(mechanism).simulate(phase / np.sqrt(stiffness / 2), integrator=integrator)
    assert run.effort("spring") == pytest.approx(2 * G * (1 - np.cos(phase)), abs=1e-2)


@pytest.mark.parametrize("integrator", ["idas", "erk"])
def test_a_swing_of_a_nanoradian(integrator):
    run = hn.System(pendulum(1e-9)).simulate(10.0, integrator=integrator)
    assert run.coordinate("pivot") == pytest.approx(1e-9 * np.cos(np.sqrt(1.5 * G) * run.t), abs=1e-12)


@pytest.mark.parametrize("formulation", ["baumgarte", "ggl", "minimal"])
@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_a_weld_carries_the_weight(coordinates, formulation):
    system = hn.System(block(hn.Fixed("ground", "block", at=[0, 0, 0])), coordinates)
    assert system.simulate([0, 1], formulation=formulation).reaction("mount").force[-1] == pytest.approx([0, 0, 2 * G])
    assert system.stepper(formulation=formulation).step(0.1).reaction("mount").force == pytest.approx([0, 0, 2 * G])
