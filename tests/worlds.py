"""The same experiment in other units, other axes and other coordinates."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import holonom as hn


class World(NamedTuple):
    """`m`, `kg` and `s` are the sizes of this world's units, and `x`, `y` and `z` its axes."""

    coordinates: str = "joint"
    m: float = 1.0
    kg: float = 1.0
    s: float = 1.0
    turn: tuple = (0, 0, 0)

    R = property(lambda self: Rotation.from_rotvec(self.turn).as_matrix())
    x = property(lambda self: self.R[:, 0])
    y = property(lambda self: self.R[:, 1])
    z = property(lambda self: self.R[:, 2])
    N = property(lambda self: self.kg * self.m / self.s**2)
    J = property(lambda self: self.N * self.m)

    def at(self, *position):
        return self.R @ position * self.m

    def mechanism(self, gravity=0.0):
        """With z up."""
        return hn.Mechanism("experiment", gravity=-gravity * self.m / self.s**2 * self.z)

    def body(self, mass, center=(0, 0, 0), inertia=0.1):
        return hn.Body(mass * self.kg, self.at(*center), [inertia * self.kg * self.m**2] * 3)

    def loose(self, mass, center=(0, 0, 0), velocity=(0, 0, 0), spin=(0, 0, 0), inertia=0.1, gravity=0.0):
        """A mechanism of one floating body, "body"."""
        mechanism = self.mechanism(gravity)
        mechanism.add("body", self.body(mass, center, inertia))
        rate = np.concatenate([self.at(*velocity), self.R @ spin]) / self.s
        mechanism.add("loose", hn.Floating("ground", "body", rate=rate))
        return mechanism

    def slider(self, mass, speed=0.0, slope=0.0, gravity=0.0):
        """A mechanism of one body on the joint "slide", which runs downhill."""
        mechanism, axis = self.mechanism(gravity), np.cos(slope) * self.x - np.sin(slope) * self.z
        mechanism.add("body", self.body(mass))
        mechanism.add("slide", hn.Prismatic("ground", "body", axis=axis, rate=speed * self.m / self.s))
        return mechanism

    def wheel(self, mass, inertia, rate=0.0, gravity=0.0):
        """A mechanism of one balanced body on the level joint "axle"."""
        mechanism = self.mechanism(gravity)
        mechanism.add("body", self.body(mass, inertia=inertia))
        mechanism.add("axle", hn.Revolute("ground", "body", at=[0, 0, 0], axis=self.y, rate=rate / self.s))
        return mechanism

    def system(self, mechanism):
        """Built from a saved file, unless the mechanism holds a function."""
        if not any(callable(value) for force in mechanism.forces.values() for value in vars(force).values()):
            with tempfile.TemporaryDirectory() as folder:
                mechanism.save(path := Path(folder) / "mechanism.toml")
                mechanism = hn.load(path)
        return hn.System(mechanism, self.coordinates, compile=False)

    def run(self, mechanism, times, **options):
        """A run whose energy balance closes."""
        options = {"tolerance": 1e-10} | options
        run = self.system(mechanism).simulate(np.asarray(times, float) * self.s, **options)
        np.testing.assert_allclose(run.energy.balance / self.J, 0, atol=1e4 * options["tolerance"])
        return run


SI = World()
everywhere = pytest.mark.parametrize(
    "w",
    [SI, World("absolute", 1e-3, 1e-6, 1e-2, (0.3, -1.1, 2.0)), World("joint", 1e3, 1e7, 1e2, (-2.0, 0.4, 0.7))],
    ids=["plain", "tiny-absolute", "huge"],
)
