"""Every kind of joint in the tree, reversed and cut, against its geometry and the laws of Newton and Euler.

ground --hinge-- base --joint-- body
                   \\--(massless slides and hinges, which force the cut)--/
"""

from functools import cache

import numpy as np
import pytest
from mechanisms import FREEDOMS, random_body, random_joint
from scipy.spatial.transform import Rotation

import holonom as hn

STEP = 1e-4
T = np.array([0, 0.1, 0.2, 0.3 - STEP, 0.3, 0.3 + STEP])
GRAVITY = np.array([1.0, -9.0, 2.0])
ROLES = ["tree", "reversed", "cut", "cut and reversed", "absolute"]
cases = pytest.mark.parametrize(("kind", "role"), [(kind, role) for kind in FREEDOMS for role in ROLES])


@cache
def simulated(kind, role):
    rng = np.random.default_rng(list(FREEDOMS).index(kind))
    bodies = {"base": random_body(rng), "body": random_body(rng)}
    joints = {"hinge": random_joint(rng, "revolute", "ground", "base") | {"rate": 1.5}}
    joint = random_joint(rng, kind, *(("body", "base") if "reversed" in role else ("base", "body")))
    if FREEDOMS[kind]:
        joint["rate"] = rng.uniform(-1, 1, FREEDOMS[kind])
    if "cut" in role:
        links = ["base", *(f"link{index}" for index in range(5)), "body"]
        bodies |= {link: {"mass": 0.0} for link in links[1:-1]}
        for index, axis in enumerate(np.tile(np.eye(3), (2, 1))):
            own = {"type": "prismatic" if index < 3 else "revolute", "axis": axis, "at": bodies["body"]["center"]}
            joints[f"bypass{index}"] = own | {"parent": links[index], "child": links[index + 1]}
    points = {side: {"body": joint[side], "at": joint["at"]} for side in ("parent", "child")}
    points["hinge"] = {"body": "base", "at": joints["hinge"]["at"]}
    table = {"gravity": GRAVITY, "bodies": bodies, "joints": joints | {"joint": joint}, "points": points}
    system = hn.System(hn.Mechanism.from_dict(table), "absolute" if role == "absolute" else "joint")
    assert (system.dof, system.redundant) == (1 + FREEDOMS[kind], 0)
    return table, system.simulate(T, tolerance=1e-11)


def unit(vector):
    return vector / np.linalg.norm(vector)


def relative_pose(joint, q):
    """The child's turn and shift on the parent, as the file's reference defines them."""
    axis, turn, none = unit(joint.get("axis", np.ones(3))), Rotation.from_rotvec, np.zeros(3)
    match joint["type"]:
        case "fixed":
            return turn(none), none
        case "revolute":
            return turn(q * axis), none
        case "prismatic":
            return turn(none), q * axis
        case "helical":
            return turn(q * axis), joint["pitch"] * q / (2 * np.pi) * axis
        case "cylindrical":
            return turn(q[0] * axis), q[1] * axis
        case "universal":
            return turn(q[0] * axis) * turn(q[1] * unit(joint["axis2"])), none
        case "spherical":
            return Rotation.from_quat(q, scalar_first=True), none
        case "planar":
            return turn(q[2] * axis), q[0] * unit(joint["x_axis"]) + q[1] * np.cross(axis, unit(joint["x_axis"]))
        case "floating":
            return Rotation.from_quat(q[3:], scalar_first=True), q[:3]
        case "free":
            return turn(q[3:]), q[:3]


@cases
def test_coordinates_describe_the_pose(kind, role):
    table, run = simulated(kind, role)
    joint = table["joints"]["joint"]
    for state in run:
        turn, shift = relative_pose(joint, state.coordinate("joint"))
        R_WP = state.orientation(joint["parent"])
        assert state.orientation(joint["child"]) == pytest.approx(R_WP @ turn.as_matrix(), abs=1e-8)
        assert state.position("child") - state.position("parent") == pytest.approx(R_WP @ shift, abs=1e-8)


@cases
def test_rates_and_accelerations_are_derivatives(kind, role):
    table, run = simulated(kind, role)
    joint = table["joints"]["joint"]
    assert np.ravel(run.rate("joint")[0]) == pytest.approx(joint.get("rate", []), abs=1e-12)
    rate, coordinate = run.rate("joint"), run.coordinate("joint")
    assert (rate[-1] - rate[-3]) / (2 * STEP) == pytest.approx(run.acceleration("joint")[-2], abs=1e-4)
    if kind in ("spherical", "floating", "free"):
        spin = run.angular_velocity(joint["child"]) - run.angular_velocity(joint["parent"])
        assert rate[:, -3:] == pytest.approx(spin, abs=1e-8)
    else:
        assert (coordinate[-1] - coordinate[-3]) / (2 * STEP) == pytest.approx(rate[-2], abs=1e-5)


@cases
def test_reactions_accelerate_each_body_and_do_no_work(kind, role):
    table, run = simulated(kind, role)
    sign = 1 if table["joints"]["joint"]["child"] == "body" else -1
    for name, loads in {"body": {"joint": sign}, "base": {"joint": -sign, "hinge": 1}}.items():
        R, spin, body = run.orientation(name), run.angular_velocity(name), table["bodies"][name]
        inertia = R @ body["inertia"] @ R.mT
        force = body["mass"] * (run.point_acceleration(name) - GRAVITY)
        torque = np.matvec(inertia, run.angular_acceleration(name)) + np.cross(spin, np.matvec(inertia, spin))
        for joint, side in loads.items():
            reaction, arm = run.reaction(joint), run.position({"joint": "child"}.get(joint, joint)) - run.position(name)
            force -= side * reaction.force
            torque -= side * (reaction.torque + np.cross(arm, reaction.force))
            assert reaction.undetermined == ()
        assert abs(force).max() < 1e-6
        assert abs(torque).max() < 1e-6
    assert np.ptp(run.energy.total) < 1e-7


@pytest.mark.parametrize("kind", FREEDOMS)
def test_the_motion_does_not_depend_on_the_role(kind):
    for one, other in (("tree", "cut"), ("tree", "absolute"), ("reversed", "cut and reversed")):
        runs = simulated(kind, one)[1], simulated(kind, other)[1]
        assert runs[0].position("body") == pytest.approx(runs[1].position("body"), abs=1e-8)
        assert runs[0].coordinate("joint") == pytest.approx(runs[1].coordinate("joint"), abs=1e-8)
