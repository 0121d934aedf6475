"""Changes to a mechanism that change nothing physical. They work on its tables, with no help from the library."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import holonom as hn

_SLIDES = {"prismatic": [1], "cylindrical": [0, 1], "planar": [1, 1, 0], "floating": [1, 1, 1, 0, 0, 0]}
_SLIDES["free"] = _SLIDES["floating"]


class Placement(NamedTuple):
    """Turns, scales and moves a mechanism. Density and gravity stay, so time goes with the root of the scale."""

    R: np.ndarray = np.eye(3)
    scale: float = 1.0
    shift: np.ndarray = np.zeros(3)

    @classmethod
    def random(cls, seed, scale=1.0, distance=5.0):
        rng = np.random.default_rng(seed)
        return cls(Rotation.random(rng=rng).as_matrix(), scale, scale * distance * rng.standard_normal(3))

    @property
    def time(self):
        return self.scale**0.5

    def back(self, positions):
        """Where placed points were before."""
        return (positions - self.shift) @ self.R / self.scale

    def __call__(self, mechanism):
        table, R, length, mass, time = mechanism.to_dict(), self.R, self.scale, self.scale**3, self.time
        table["gravity"] = R @ table["gravity"]
        for body in table["bodies"].values():
            body.setdefault("center", [0, 0, 0])
        for section in ("bodies", "joints", "points", "constraints", "forces"):
            for part in table.get(section, {}).values():
                sliding = table["joints"][part["joint"]]["type"] == "prismatic" if "joint" in part else True
                unit = length if sliding else 1.0
                energy = mass * length**2 / time**2
                factors = {"mass": mass, "stiffness": energy / unit**2, "damping": energy * time / unit**2}
                factors |= {"value": energy / unit, "rest": unit}
                factors |= dict.fromkeys(("length", "rest_length", "radius", "pitch"), length)
                for key, value in part.items():
                    if key in factors:
                        part[key] = factors[key] * np.array(value)
                    elif key in ("at", "child_at", "center", "waypoints"):
                        part[key] = length * np.array(value) @ R.T + self.shift
                    elif key in ("axis", "axis2", "x_axis", "normal"):
                        part[key] = R @ value
                    elif key == "inertia":
                        part[key] = mass * length**2 * R @ (np.diag(value) if np.ndim(value) == 1 else value) @ R.T
                    elif key == "rate":
                        rate = np.ravel(value) * length ** np.array(_SLIDES.get(part["type"], 0)) / time
                        in_world = part["type"] in ("spherical", "floating", "free")
                        part[key] = (rate.reshape(-1, 3) @ R.T).ravel() if in_world else rate
                    elif key == "coordinate":
                        part[key] = np.ravel(value) * length ** np.array(_SLIDES.get(part["type"], 0))
        return hn.Mechanism.from_dict(table)


def reversed_joint(joint):
    """The table of the same joint, as drawn, seen from its child. A single coordinate keeps its sign."""
    joint = joint | {"parent": joint["child"], "child": joint["parent"]}
    if joint["type"] == "rail":  # drawn where `child_at` lies
        return joint | {"waypoints": 2 * np.array(joint["child_at"]) - joint["waypoints"]}
    if joint["type"] == "universal":
        joint |= {"axis": np.negative(joint["axis2"]), "axis2": np.negative(joint["axis"])}
        return joint | ({"rate": joint["rate"][::-1]} if "rate" in joint else {})
    if joint["type"] in ("revolute", "prismatic", "helical", "cylindrical"):
        return joint | {"axis": np.negative(joint["axis"])}
    return joint | ({"rate": np.negative(joint["rate"])} if "rate" in joint else {})


def shuffled(mechanism, seed):
    """The same mechanism with its parts in another order, and about half of its joints reversed."""
    rng, table = np.random.default_rng(seed), mechanism.to_dict()
    for name, joint in table["joints"].items():
        if rng.random() < 0.5:
            table["joints"][name] = reversed_joint(joint)
    for section in table.keys() & {"bodies", "joints", "constraints", "forces"}:
        order = np.random.default_rng([seed, len(section)]).permutation(list(table[section]))
        table[section] = {str(name): table[section][name] for name in order}
    return hn.Mechanism.from_dict(table)
