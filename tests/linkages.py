"""Linkages and arms whose geometry has a closed form."""

import numpy as np
from mechanisms import G, X, Y, Z, random_body, random_joint, rod
from scipy.spatial.transform import Rotation

import holonom as hn


def elbow(a, first, b, second):
    """The point at these distances from a and b, on the left of the way from a to b. There may be rows of points."""
    span = np.linalg.norm(b - a, axis=-1, keepdims=True)
    along, unit = (first**2 - second**2 + span**2) / (2 * span), (b - a) / span
    return a + along * unit + np.sqrt(first**2 - along**2) * np.cross(Z, unit)


def on_circle(angle, radius=1.0):
    return radius * np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=-1)


def four_bar(ground, crank, coupler, rocker, drawn=0.0):
    """Drawn with its crank at the angle `drawn` from the ground line, where the joint "crank" reads zero."""
    pin, pivot = on_circle(drawn, crank), np.array([ground, 0.0, 0.0])
    knee, mechanism = elbow(pin, coupler, pivot, rocker), hn.Mechanism("four-bar", gravity=[0, -G, 0])
    for name, ends in {"crank": ([0, 0, 0], pin), "coupler": (pin, knee), "rocker": (pivot, knee)}.items():
        mechanism.add(name, rod(*ends))
    mechanism.add("crank", hn.Revolute("ground", "crank", at=[0, 0, 0], axis=Z))
    mechanism.add("pin", hn.Revolute("crank", "coupler", at=pin, axis=Z))
    mechanism.add("knee", hn.Revolute("coupler", "rocker", at=knee, axis=Z))
    mechanism.add("rocker", hn.Revolute("ground", "rocker", at=pivot, axis=Z))
    mechanism.add("knee", hn.Point("rocker", at=knee))
    return mechanism


def flat_arm(*lengths):
    """Rods of 1 kg, drawn straight along x, with a motor at each hinge."""
    mechanism, ends = hn.Mechanism("arm", gravity=[0, -G, 0]), np.outer(np.cumsum([0, *lengths]), X)
    for k in range(len(lengths)):
        mechanism.add(f"link{k}", rod(ends[k], ends[k + 1]))
        mechanism.add(f"hinge{k}", hn.Revolute(f"link{k - 1}" if k else "ground", f"link{k}", at=ends[k], axis=Z))
        mechanism.add(f"motor{k}", hn.Motor(f"hinge{k}"))
    mechanism.add("tip", hn.Point(f"link{len(lengths) - 1}", at=ends[-1]))
    return mechanism


def crank_and_rocker(radius=0.02):
    """Skew shafts joined by a round rod between two ball joints, which spins idly."""
    mechanism, a, b = hn.Mechanism("RSSR", gravity=[0, 0, -G]), [0.2, 0, 0], [1.0, 0.3, 0.6]
    mechanism.add("crank", rod([0, 0, 0], a))
    mechanism.add("link", hn.Rod(0.7, start=a, end=b, radius=radius) if radius else rod(a, b, 0.7))
    mechanism.add("rocker", rod([1, 0.3, 0], b))
    mechanism.add("shaft", hn.Revolute("ground", "crank", at=[0, 0, 0], axis=Z))
    mechanism.add("near", hn.Spherical("crank", "link", at=a))
    mechanism.add("far", hn.Spherical("link", "rocker", at=b))
    mechanism.add("pivot", hn.Revolute("ground", "rocker", at=[1, 0.3, 0], axis=Y))
    mechanism.add("motor", hn.Motor("shaft"))
    return mechanism


def random_tree(rng, kinds, count=5):
    """The table of a tree with a motor in every joint. Body k hangs from joint k."""
    names = ["ground", *(f"body{k}" for k in range(count))]
    joints = {
        f"joint{k}": random_joint(rng, str(rng.choice(kinds)), names[rng.integers(max(0, k - 1), k + 1)], names[k + 1])
        for k in range(count)
    }
    return {
        "gravity": Rotation.random(rng=rng).apply([0, 0, G]),
        "bodies": {name: random_body(rng) for name in names[1:]},
        "joints": joints,
        "forces": {name: {"type": "motor", "joint": name} for name in joints},
    }
