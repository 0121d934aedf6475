"""A particle or a thin rod on a ball joint can spin with no inertia. Every set of coordinates treats that alike."""

import numpy as np
import pytest
from mechanisms import G, X, Z
from pytest import approx
from saved import both_coordinates, from_file
from scipy.special import ellipk

import holonom as hn

END = np.array([0.6, 0, 0.8])


def hung(body, joint):
    """Level, with y up."""
    mechanism = hn.Mechanism(gravity=[0, -G, 0])
    mechanism.add("body", body)
    mechanism.add("joint", joint)
    mechanism.add("end", hn.Point("body", at=END))
    return mechanism


def on_ball(body):
    return hung(body, hn.Spherical("ground", "body", at=[0, 0, 0]))


def dumbbell():
    mechanism = on_ball(hn.Body(1.5, END))
    mechanism.add("inner", hn.Body(3.0, END / 2))
    mechanism.add("weld", hn.Fixed("body", "inner"))
    return mechanism


def strut():
    """A thin rod between two ball joints, in a loop."""
    mechanism = on_ball(hn.Rod(2.0, start=[0, 0, 0], end=END))
    mechanism.add("block", hn.Sphere(1.0, center=END, radius=0.1))
    mechanism.add("far", hn.Spherical("body", "block", at=END))
    mechanism.add("wall", hn.Planar("ground", "block", axis=np.cross(END, [0, 1, 0])))
    return mechanism


@both_coordinates
@pytest.mark.parametrize(
    ("mechanism", "length"),
    [
        (on_ball(hn.Body(1.5, END)), 1),
        (on_ball(hn.Rod(2.0, start=[0, 0, 0], end=END)), 2 / 3),
        (dumbbell(), 3 / 4),
        (strut(), 5 / 6),
    ],
    ids=["particle", "rod", "dumbbell", "strut"],
)
def test_an_idle_body_swings_like_its_equivalent_pendulum(mechanism, length, coordinates):
    run = from_file(mechanism, coordinates).simulate([0, ellipk(0.5) * np.sqrt(length / G)])
    assert run.position("end")[-1] == approx([0, -1, 0], abs=1e-5)


def test_a_spin_stays_idle_when_an_export_keeps_its_joint():
    assert "far.qw" in " ".join(hn.System(strut()).dae(keep=["far"]).names.x).replace(".coordinate", "")


@both_coordinates
@pytest.mark.parametrize(
    "force", [hn.Motor("joint"), hn.Motor("far"), hn.BodyTorque("body", X), hn.JointSpring("far", damping=0.1)]
)
def test_a_torque_on_an_idle_spin_is_refused(force, coordinates):
    mechanism = strut()
    mechanism.add("torque", force)
    with pytest.raises(hn.ModelError, match=r"'body'.*no inertia"):
        hn.System(mechanism, coordinates)


@both_coordinates
@pytest.mark.parametrize(
    "joint",
    [
        hn.Revolute("ground", "body", at=[0, 0, 0], axis=END),
        hn.Cylindrical("ground", "body", at=[0, 0, 0], axis=END),
        hn.Universal("ground", "body", at=[0, 0, 0], axis=Z, axis2=END),
    ],
    ids=lambda joint: joint.kind,
)
def test_a_particle_on_the_axis_of_its_own_hinge_is_refused(joint, coordinates):
    with pytest.raises(hn.ModelError, match=r"'joint'.*no inertia"):
        hn.System(hung(hn.Body(1.5, END), joint), coordinates)


def test_a_telescope_of_thin_rods_between_ball_joints_moves_as_one_of_thick_rods_does():
    def hung_on_a_leg(radius):
        mechanism, end = hn.Mechanism(gravity=[0, 0, -9.81]), np.array([0.6, 0.3, -0.8])
        mechanism.add("cylinder", hn.Rod(0.7, start=[0, 0, 0], end=0.6 * end, radius=radius))
        mechanism.add("piston", hn.Rod(0.4, start=0.4 * end, end=end, radius=radius))
        mechanism.add("load", hn.Box(2.0, center=[0.7, 0.3, -1], size=[0.2, 0.3, 0.4]))
        mechanism.add("hip", hn.Spherical("ground", "cylinder", at=[0, 0, 0]))
        mechanism.add("stroke", hn.Prismatic("cylinder", "piston", axis=end))
        mechanism.add("ankle", hn.Spherical("piston", "load", at=end))
        mechanism.add("spring", hn.JointSpring("stroke", stiffness=200, damping=3))
        return hn.System(mechanism, compile=False).simulate(1.0).position("load")

    assert hung_on_a_leg(0.0) == pytest.approx(hung_on_a_leg(3e-4), abs=1e-5)
