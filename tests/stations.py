"""A small moving mechanism for every kind of part. Each has a "body", whose path depends on that part."""

import casadi as ca
import numpy as np
from mechanisms import X, Y, Z

import holonom as hn

ORIGIN, CENTER, SKEW = [0, 0, 0], [0.3, 0.1, -0.2], [1, 2, 2]
GRAVITY = np.array([1.0, -2.0, -9.0])
BALL = hn.Sphere(1.3, center=CENTER, radius=0.3)
TIMES = np.linspace(0, 1, 150)  # so many that their spline is looked up in a table
ARC = np.column_stack([np.sin(TIMES), 1 - np.cos(TIMES), -TIMES])[::30] + CENTER


def station(*parts, body=BALL, joint=None):
    """By default the body is on a hinge. It has a point "eye", and the ground a point "hook"."""
    mechanism = hn.Mechanism(gravity=GRAVITY)
    mechanism.add("body", body)
    mechanism.add("joint", joint or hn.Revolute("ground", "body", at=ORIGIN, axis=SKEW, rate=2.0))
    mechanism.add("eye", hn.Point("body", at=CENTER))
    mechanism.add("hook", hn.Point("ground", at=Z))
    for part in parts:
        mechanism.add("other" if part.section in ("bodies", "joints") else part.kind, part)
    return mechanism


def loose(*parts, rate=None):
    return station(*parts, joint=hn.Floating("ground", "body", rate=rate))


def jointed(kind, **fields):
    return station(joint=kind("ground", "body", **fields))


def coupled(constraint, kind=hn.Revolute):
    return station(hn.Sphere(2.0, center=Y, radius=0.2), kind("ground", "other", at=X, axis=Y), constraint)


STATIONS = {
    "body": station(body=hn.Body(1.0, CENTER, [0.1, 0.2, 0.25])),
    "rod": station(body=hn.Rod(1.0, start=ORIGIN, end=CENTER)),
    "box": station(body=hn.Box(1.0, center=CENTER, size=[0.2, 0.5, 0.9])),
    "cylinder": station(body=hn.Cylinder(1.0, center=CENTER, axis=X, radius=0.2, length=0.9)),
    "point_masses": station(body=hn.PointMasses([1, 2], [CENTER, X])),
    "prismatic": jointed(hn.Prismatic, axis=SKEW),
    "helical": jointed(hn.Helical, at=ORIGIN, axis=SKEW, pitch=0.7),
    "cylindrical": jointed(hn.Cylindrical, at=ORIGIN, axis=SKEW),
    "universal": jointed(hn.Universal, at=ORIGIN, axis=SKEW, axis2=X),
    "planar": jointed(hn.Planar, axis=SKEW, rate=[1, 2, 3]),
    "spherical": jointed(hn.Spherical, at=ORIGIN, rate=SKEW),
    "free": jointed(hn.Free, at=ORIGIN, coordinate=[*X, 0.1, 0.2, 0.3], rate=[*SKEW, 9, 0, 20]),
    "rail": jointed(hn.Rail, waypoints=ARC, coordinate=0.1),
    "fixed": station(hn.Body(2.0, X), hn.Fixed("body", "other")),
    "distance": loose(hn.Distance(["hook", "eye"])),
    "rolling": loose(hn.Rolling("body", center=CENTER, axis=Y, radius=0.3, normal=Z, ground_at=[0, 0, -0.5])),
    "point_on_line": loose(hn.PointOnLine("eye", axis=SKEW)),
    "point_on_plane": loose(hn.PointOnPlane("eye", normal=SKEW)),
    "point_on_curve": loose(hn.PointOnCurve("eye", waypoints=ARC)),
    "knife_edge": loose(hn.KnifeEdge("eye", normal=Y), rate=[*X, 0, 0, 2]),
    "coupling": coupled(hn.Coupling("joint", "other", [0, 0.5, 0.3])),
    "gear": coupled(hn.Gear("joint", "other", -0.4)),
    "rack": coupled(hn.Rack("joint", "other", 0.1), hn.Prismatic),
    "driver": station(
        hn.Driver("joint", times=TIMES, coordinates=np.sin(3 * TIMES)),
        joint=hn.Revolute("ground", "body", at=ORIGIN, axis=SKEW),
    ),
    "spring": station(hn.Spring(["hook", "eye"], stiffness=30, damping=2, rest_length=0.8)),
    "joint_spring": station(hn.JointSpring("joint", stiffness=3, damping=0.2, rest=0.5)),
    "nonlinear_spring": station(hn.NonlinearSpring(["hook", "eye"], coefficients=[20, 0, 300], rest=1.0)),
    "nonlinear_damper": station(hn.NonlinearDamper(joint="joint", table=[[-1, -0.1], [0, 0], [1, 0.5]])),
    "bushing": loose(hn.Bushing(["ground", "body"], at=X, stiffness=[20, 40, 60], angular_stiffness=[3, 4, 5])),
    "effort": station(hn.Effort("joint", 2.0)),
    "motor": station(hn.Motor("joint", lower=1.0)),
    "armature": station(hn.Armature("joint", 0.3)),
    "body_force": station(hn.BodyForce("body", [5, 0, 3], at=Y, axes="body")),
    "body_torque": station(hn.BodyTorque("body", SKEW)),
    "gravitation": loose(hn.Body(5.0, X), hn.Fixed("ground", "other"), hn.Gravitation(["body", "other"], 0.5)),
    "drag": loose(hn.Drag("body", area=1, coefficient=1, wind=SKEW)),
    "lift": loose(hn.Lift("body", area=0.1, slope=5, forward=X, up=Z, wind=[-5, 0, 1])),
    "joint_stop": station(hn.JointStop("joint", upper=0.1, stiffness=100, damping=0.5)),
    "joint_friction": station(hn.JointFriction("joint", kinetic=0.1, kinetic_coefficient=0.2, radius=0.1)),
    "sphere_contact": loose(hn.SphereContact("body", radius=0.2, normal=Z, origin=[0, 0, -0.45], stiffness=1e3)),
    "holonomic": loose(hn.Holonomic(lambda t, motion: motion.position("eye")[2] + 0.2 * ca.cos(3 * t))),
    "nonholonomic": loose(hn.Nonholonomic(lambda m: m.velocity("eye")[2] - m.time * m.velocity("eye")[1])),
    "potential": loose(hn.Potential(lambda motion: 9 * motion.position("eye")[0] ** 2)),
}
