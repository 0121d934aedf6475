"""Analyses of overconstrained linkages that are typed to a few digits, and of linkages drawn at a singular pose."""

import numpy as np
import pytest
from mechanisms import G, X, Y, Z, rod
from scipy.spatial.transform import Rotation

import holonom as hn

TILT = Rotation.from_rotvec([0.5, -0.8, 0.3])


def yoke(digits):
    """A tilted Scotch yoke: a crank of 0.5 m and 1 kg, a block of 0.2 kg, and a yoke of 3 kg that slides level."""

    def typed(vector):
        return TILT.apply(vector).round(digits)

    mechanism, pin = hn.Mechanism(gravity=typed([0, -G, 0])), typed([0.5, 0, 0])
    mechanism.add("crank", hn.Rod(1.0, start=[0, 0, 0], end=pin))
    mechanism.add("block", hn.Sphere(0.2, center=pin, radius=0.1))
    mechanism.add("yoke", hn.Sphere(3.0, center=typed(X), radius=0.1))
    mechanism.add("shaft", hn.Revolute("ground", "crank", at=[0, 0, 0], axis=typed(Z)))
    mechanism.add("pin", hn.Revolute("crank", "block", at=pin, axis=typed(Z)))
    mechanism.add("slot", hn.Prismatic("block", "yoke", axis=typed(Y)))
    mechanism.add("guide", hn.Prismatic("ground", "yoke", axis=typed(X)))
    return hn.System(mechanism)


@pytest.mark.parametrize("digits", [6, 8])
def test_rounding_in_the_drawing_stops_no_analysis(digits):
    system, t = yoke(digits), np.linspace(0, 2, 21)
    state = system.assemble({"shaft": -3.5}, {"shaft": 1.0})
    assert (state.coordinate("guide"), state.rate("guide")) == pytest.approx(
        (0.5 * (np.cos(3.5) - 1), 0.5 * np.sin(3.5)), abs=1e-5
    )
    run = system.inverse_dynamics(t, {"shaft": lambda t: 3 * t})
    assert run.effort("shaft") == pytest.approx(0.35 * G * np.cos(3 * t) + 0.375 * 9 * np.sin(6 * t), abs=1e-4)
    rest = system.equilibrium()
    assert rest.coordinate("shaft") == pytest.approx(-np.pi / 2, abs=1e-5)
    assert system.linearize(rest).frequencies == pytest.approx([np.sqrt(0.35 * G / (1 / 12 + 0.8))], rel=1e-4)


def flat_parallelogram():
    """With three cranks it has only the parallel branch."""
    mechanism = hn.Mechanism()
    mechanism.add("coupler", rod(X, [3, 0, 0]))
    for x in range(3):
        mechanism.add(f"crank{x}", rod([x, 0, 0], [x + 1, 0, 0]))
        mechanism.add(f"pivot{x}", hn.Revolute("ground", f"crank{x}", at=[x, 0, 0], axis=Z))
        mechanism.add(f"pin{x}", hn.Revolute(f"crank{x}", "coupler", at=[x + 1, 0, 0], axis=Z))
    return hn.System(mechanism)


def test_a_linkage_that_is_drawn_flat_leaves_along_its_branch():
    system, t = flat_parallelogram(), np.linspace(0, 1, 11)
    assert system.assemble({"pivot0": 0.5}).coordinate("pivot2") == pytest.approx(0.5)
    assert system.kinematics(t, {"pivot0": lambda t: -t}).coordinate("pivot2") == pytest.approx(-t, abs=1e-6)
    run = system.simulate(t, system.assemble(rates={"pivot0": 2.0}))
    assert run.coordinate("pivot2") == pytest.approx(2 * t, abs=1e-5)


def test_rates_that_lead_along_no_branch_are_refused():
    with pytest.raises(hn.ModelError, match="none of the branches"):
        flat_parallelogram().assemble(rates={"pivot0": 2.0, "pivot2": -1.0})
