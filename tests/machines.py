"""Driven mechanisms for the tests of the export, of derivatives and of optimal control."""

import casadi as ca
import numpy as np
from mechanisms import G, Z, parallelogram, rod

import holonom as hn


def effort(now):
    return ca.sumsqr(now.u)


def driven_parallelogram(cranks=2, gravity=0.0):
    """With two cranks its inertia is 5/3, and with three it is 2."""
    mechanism = parallelogram(cranks, gravity=gravity)
    mechanism.add("motor", hn.Motor("pivot0"))
    return mechanism


def sphere():
    """Of unit inertia, on a ball joint with three motors."""
    mechanism = hn.Mechanism("sphere")
    mechanism.add("sphere", hn.Body(1.0, inertia=[1, 1, 1]))
    mechanism.add("ball", hn.Spherical("ground", "sphere", at=[0, 0, 0]))
    mechanism.add("motor", hn.Motor("ball"))
    return mechanism


def flat_bob():
    """A 1 kg particle in a plane that hangs from a 1 m rod, with a force on it."""
    mechanism = hn.Mechanism("bob", gravity=[0, "g", 0], parameters={"g": -G, "length": 1.0})
    mechanism.add("slide", hn.Body(0.0))
    mechanism.add("bob", hn.Body(1.0, center=[0, -1, 0]))
    mechanism.add("across", hn.Prismatic("ground", "slide", at=[0, -1, 0], axis=[1, 0, 0]))
    mechanism.add("up", hn.Prismatic("slide", "bob", at=[0, -1, 0], axis=[0, 1, 0]))
    mechanism.add("hook", hn.Point("ground", at=[0, 0, 0]))
    mechanism.add("bob", hn.Point("bob", at=[0, -1, 0]))
    mechanism.add("rod", hn.Distance(["hook", "bob"], length="length"))
    mechanism.add("push", hn.Motor("across"))
    return mechanism


def crank_rocker(size=1.0, mass=1.0, damping=0.0):
    """A four-bar whose crank, on the joint j0, goes all the way round."""
    mechanism = hn.Mechanism("crank-rocker", gravity=[0, -G, 0])
    corners = size * np.array([[0, 0, 0], [0, 1, 0], [3, 2.5, 0], [3, 0, 0]])
    bodies = ["ground", *(mechanism.add(f"bar{k}", rod(*corners[k : k + 2], mass)) for k in range(3)), "ground"]
    for k, corner in enumerate(corners):
        mechanism.add(f"j{k}", hn.Revolute(bodies[k], bodies[k + 1], at=corner, axis=Z))
    mechanism.add("motor", hn.Motor("j0"))
    if damping:
        mechanism.add("load", hn.JointSpring("j3", damping=damping))
    return mechanism
