"""The example machines against their geometry and closed forms."""

import numpy as np
import pytest
from mechanisms import ROOT
from pytest import approx
from saved import example

import holonom as hn


def built(name):
    return hn.System(example(name)["build"](), compile=False)


@pytest.mark.parametrize("name", ["delta_robot", "geared_slider_crank", "jansen_leg", "two_wheeled_cart"])
def test_the_file_holds_the_machine_that_the_script_builds(name):
    mechanisms = example(name)["build"](), hn.load(ROOT / "examples" / "mechanisms" / f"{name}.toml")
    script, file = (hn.System(mechanism).assemble() for mechanism in mechanisms)
    for body in mechanisms[0].bodies:
        assert file.position(body) == approx(script.position(body))
        assert file.point_acceleration(body) == approx(script.point_acceleration(body), abs=1e-6)


def test_jansens_foot_follows_the_ruler_and_compass_construction():
    meet, run = example("jansen_leg")["meet"], built("jansen_leg").simulate(np.linspace(0, 2, 9))
    pivot = np.array([-0.38, -0.078, 0])
    for t, foot in zip(run.t, run.position("foot"), strict=True):
        pin = 0.15 * np.array([np.cos(np.pi * t), np.sin(np.pi * t), 0])
        heel, hip = meet(pin, 0.619, pivot, 0.393), meet(pivot, 0.401, meet(pivot, 0.415, pin, 0.5), 0.558)
        assert foot == approx(meet(heel, 0.49, meet(heel, 0.367, hip, 0.394), 0.657), abs=1e-5)
    assert run.energy.work[-1] == approx(0, abs=1e-5)


def test_the_delta_robots_platform_stays_level_and_its_forearms_keep_their_length():
    names, system = example("delta_robot"), built("delta_robot")
    run = system.simulate([0, 0.1, 0.2], inputs={"a_motor": 2.0, "b_motor": -1.0})
    assert system.dof == 3
    assert abs(run.position("tool")[-1, :2]).min() > 0.01
    assert run.orientation("platform")[-1] == approx(np.eye(3), abs=1e-6)
    base, arm, wrist, drop = (names[key] for key in ("BASE", "ARM", "WRIST", "DROP"))
    for prefix, angle in names["LEGS"].items():
        q, out = run.coordinate(f"{prefix}shoulder")[-1], np.array([np.cos(angle), np.sin(angle), 0])
        forearm = (base + arm * np.cos(q) - wrist) * out - [0, 0, arm * np.sin(q)] - run.position("tool")[-1]
        assert np.linalg.norm(forearm) == approx(np.hypot(base + arm - wrist, drop), abs=1e-6)


def test_the_pumps_piston_follows_a_third_of_the_shafts_angle():
    run = built("geared_slider_crank").simulate(np.linspace(0, 1, 9), parameters={"load": 0.0})
    crank = -run.coordinate("shaft") / 3
    assert crank[-1] < -2 * np.pi
    assert run.position("piston")[:, 0] == approx(0.06 * np.cos(crank) + np.sqrt(0.24**2 - (0.06 * np.sin(crank)) ** 2))
    assert run.energy.total - run.energy.total[0] == approx(0.2 * run.coordinate("shaft"), abs=1e-4)


def test_equal_torques_drive_the_cart_straight_with_the_wheels_inertia_added():
    run = built("two_wheeled_cart").simulate([0, 2], inputs={"left_motor": 0.1, "right_motor": 0.1})
    acceleration = 2 * 0.1 / 0.1 / (4 + 2 * 1.5 * 0.5)
    assert run.position("middle")[-1] == approx([0.5 * 2 + acceleration * 2, 0, 0.1], abs=1e-6)
