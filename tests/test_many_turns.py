"""Analyses of screws, gear trains and cranks that make thousands of turns."""

import numpy as np
import pytest
from linkages import four_bar
from mechanisms import G, Z

import holonom as hn


def test_a_fine_screw_lifts_its_nut_with_the_textbook_torque():
    pitch, mechanism = 5e-4, hn.Mechanism(gravity=[0, 0, -G])
    mechanism.add("screw", hn.Cylinder(1.0, radius=0.01, length=1.0, axis=Z))
    mechanism.add("nut", hn.Box(50.0, size=[0.5, 0.5, 0.1]))
    mechanism.add("bearing", hn.Revolute("ground", "screw", at=[0, 0, 0], axis=Z))
    mechanism.add("thread", hn.Helical("screw", "nut", at=[0, 0, 0], axis=Z, pitch=pitch))
    mechanism.add("guide", hn.Prismatic("ground", "nut", axis=Z))
    system = hn.System(mechanism)
    assert system.assemble({"guide": 0.3}).coordinate("bearing") == pytest.approx(-2 * np.pi * 0.3 / pitch)
    run = system.inverse_dynamics(np.linspace(0, 1, 21), {"guide": lambda t: 0.1 * t}, motors=["bearing"])
    assert run.effort("bearing") == pytest.approx(-50 * G * pitch / (2 * np.pi))


def test_a_gear_train_of_a_hundred_thousand_to_one_is_driven_by_its_output():
    mechanism = hn.Mechanism()
    for k in range(6):
        mechanism.add(f"wheel{k}", hn.Body(1.0, center=[k, 0, 0], inertia=[0.3] * 3))
        mechanism.add(f"shaft{k}", hn.Revolute("ground", f"wheel{k}", at=[k, 0, 0], axis=Z))
        if k:
            mechanism.add(f"mesh{k}", hn.Gear(f"shaft{k - 1}", f"shaft{k}", 0.1))
    system = hn.System(mechanism)
    state = system.assemble({"shaft5": 0.2}, {"shaft5": 0.1})
    assert (state.coordinate("shaft0"), state.rate("shaft0")) == pytest.approx((2e4, 1e4))
    run = system.inverse_dynamics(np.linspace(0, 1, 11), {"shaft5": lambda t: t**2 / 2}, motors=["shaft0"])
    assert run.effort("shaft0") == pytest.approx(0.3 * 1e5 * sum(0.01**k for k in range(6)))


def test_a_driven_crank_is_found_after_a_million_turns():
    mechanism = four_bar(3, 1, 3, 2.5)
    mechanism.add("drive", hn.Driver("crank", speed=2 * np.pi))
    system = hn.System(mechanism)
    late, early = system.assemble(t=1e6 + 0.3), system.assemble(t=0.3)
    assert late.position("knee") == pytest.approx(early.position("knee"), abs=1e-6)
    assert late.coordinate("pin") == pytest.approx(early.coordinate("pin") - 2e6 * np.pi, abs=1e-6)
