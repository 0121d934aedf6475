"""Forward and inverse kinematics, and the Jacobian of a point."""

import casadi as ca
import numpy as np
import pytest
from changes import Placement, shuffled
from linkages import crank_and_rocker, elbow, flat_arm, four_bar, on_circle, random_tree
from mechanisms import ROOT, parallelogram, slider_crank, system_of
from scipy.spatial.transform import Rotation

import holonom as hn

TURN = np.linspace(0, 2 * np.pi, 361)


def example(name):
    return hn.System(hn.load(ROOT / "examples" / "mechanisms" / f"{name}.toml"))


def slider(angle):
    """The slider's position, and its first two derivatives, for a crank of 1 m and a rod of 2 m."""
    s, c = np.sin(angle), np.cos(angle)
    root = np.sqrt(4 - s**2)
    return c + root, -s - s * c / root, -c - (c**2 - s**2) / root - (s * c) ** 2 / root**3


@pytest.mark.parametrize(
    "path",
    [lambda t: 1 + t**2 / 3, 1 + TURN**2 / 3, hn.Profile(1 + TURN**2 / 3, 2 * TURN / 3, 2 / 3)],
    ids=["function", "values", "profile"],
)
def test_a_slider_follows_its_closed_form(path):
    run = hn.System(slider_crank()).kinematics(TURN, {"shaft": path})
    x, slope, bend = slider(1 + TURN**2 / 3)
    assert run.position("slider")[:, 0] == pytest.approx(x, abs=1e-12)
    assert run.velocity("slider")[:, 0] == pytest.approx(slope * 2 * TURN / 3, abs=1e-8)
    assert run.acceleration("slider")[:, 0] == pytest.approx(bend * (2 * TURN / 3) ** 2 + slope * 2 / 3, abs=1e-7)


@pytest.mark.parametrize("first", [np.pi / 2, 0.0], ids=["between", "from a dead centre"])
def test_a_crank_goes_on_through_the_dead_centres_of_its_slider(first):
    def travel(t):
        return ca.cos(first + t) + ca.sqrt(4 - ca.sin(first + t) ** 2)

    run = hn.System(slider_crank()).kinematics(TURN, positions={"slider.x": travel})
    assert run.coordinate("shaft") == pytest.approx(first + TURN, abs=1e-7)
    assert run.rate("shaft") == pytest.approx(1, abs=1e-6)
    assert run.acceleration("shaft") == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(("cranks", "first", "count"), [(2, 0, 361), (2, np.pi / 2, 5), (3, np.pi / 2, 361)])
def test_a_parallelogram_stays_one_through_its_flat_poses(cranks, first, count):
    t = np.linspace(0, 2 * np.pi, count)
    run = hn.System(parallelogram(cranks)).kinematics(t, {"pivot0": first + t})
    assert run.coordinate("pivot1") == pytest.approx(first + t, abs=1e-9)
    assert run.rate("pivot1") == pytest.approx(1, abs=1e-7)
    assert run.acceleration("pivot1") == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(("seed", "scale"), [(0, 1e-4), (1, 1.0), (2, 1e3)])
def test_a_sweep_keeps_its_branch_however_coarse_and_however_described(seed, scale):
    placement, angles = Placement.random(seed, scale), np.linspace(0, 20, 7)
    mechanism = shuffled(placement(four_bar(3.0, 1.0, 2.001, 2.0)), seed)
    run = hn.System(mechanism, "absolute" if seed % 2 else "joint").kinematics(angles / 1e3, {"crank": angles})
    expected = elbow(on_circle(angles), 2.001, np.array([3.0, 0, 0]), 2.0)
    assert placement.back(run.position("knee")) == pytest.approx(expected, abs=1e-9)


def test_a_sweep_may_drive_any_joint_of_a_loop_and_counts_whole_turns():
    system = hn.System(parallelogram())
    for joint in ("pin0", "pin1"):
        run = system.kinematics(10.0, {joint: lambda t: t})
        assert run.coordinate("pivot0") == pytest.approx(-run.t, abs=1e-9)
        assert run.coordinate("pin0") == pytest.approx(run.coordinate("pin1"), abs=1e-9)


def test_an_overconstrained_spatial_loop_retraces_its_simulation():
    system, t = system_of("bricard"), np.linspace(0, 2, 201)
    run, joint = system.simulate(t, tolerance=1e-12), next(iter(system.mechanism.joints))
    again = system.kinematics(t, {joint: hn.Profile(run.coordinate(joint), run.rate(joint), run.acceleration(joint))})
    for body in system.mechanism.bodies:
        assert again.point_acceleration(body) == pytest.approx(run.point_acceleration(body), abs=1e-6)


def test_driving_past_the_limit_names_the_joint_and_the_limit():
    system = hn.System(four_bar(3.0, 2.0, 1.0, 1.5, drawn=np.radians(30)))
    with pytest.raises(hn.ModelError, match=r"t = 0\.86 s.*'crank' stops at .*25\.77113\d°"):
        system.kinematics(np.linspace(0, 1, 101), {"crank": lambda t: np.radians(30) * t})


def test_kinks_are_followed_and_jumps_are_refused():
    system = hn.System(slider_crank())
    run = system.kinematics(1.0, {"shaft": lambda t: 2 - 3 * ca.fabs(t - 0.4005)})
    assert run.velocity("slider")[:, 0] == pytest.approx(
        slider(run.coordinate("shaft"))[1] * np.where(run.t < 0.4005, 3, -3)
    )
    with pytest.raises(hn.ModelError, match=r"past t = 0\.4.*without jumps"):
        system.kinematics(1.0, {"shaft": lambda t: ca.if_else(t < 0.4005, 1, 2)})


def test_a_short_move_in_a_long_rest_is_not_stepped_over():
    run = hn.System(parallelogram()).kinematics(1.0, {"pivot0": lambda t: 2.5 * ca.exp(-(((t - 0.531) / 0.004) ** 2))})
    assert run.coordinate("pivot1") == pytest.approx(run.coordinate("pivot0"), abs=1e-8)


def test_noisy_samples_give_exact_poses():
    t = np.linspace(0, 1, 3000)
    angles = 6 * t + 1e-3 * np.random.default_rng(0).standard_normal(len(t))
    run = hn.System(slider_crank()).kinematics(t, {"shaft": angles})
    assert run.position("slider")[:, 0] == pytest.approx(slider(angles)[0], abs=1e-10)


def test_a_straight_arm_bends_to_follow_a_circle():
    def circle(t):
        return [1 + 0.3 * ca.cos(t), 0.3 * ca.sin(t), 0]

    run = hn.System(flat_arm(1.0, 0.7)).kinematics(TURN, positions={"tip": circle})
    tip = on_circle(TURN, 0.3) + np.array([1, 0, 0])
    bend = np.arccos(((tip**2).sum(axis=1) - 1.49) / 1.4)
    assert run.coordinate("hinge1") * np.sign(run.coordinate("hinge1")[0]) == pytest.approx(bend, abs=1e-10)
    assert run.position("tip") == pytest.approx(tip, abs=1e-12)


def test_an_arm_reaches_all_round_and_says_how_far_it_falls_short():
    system = hn.System(flat_arm(1.0, 0.7))
    for target in ([0.5, 0, 0], [-1.2, 0, 0], [-0.3, -0.2, 0], [0, 1.7, 0]):
        assert system.reach({"tip": target}).position("tip") == pytest.approx(target, abs=1e-8)
    with pytest.raises(hn.ModelError, match=r"position of 'tip' stays 0\.3 m away"):
        system.reach({"tip": [0, 2, 0]})


def test_a_spare_freedom_gives_the_rates_of_the_pseudo_inverse():
    system, t = hn.System(flat_arm(1.0, 0.8, 0.5)), np.linspace(0, 1, 1001)
    start = {"hinge0": 0.3, "hinge1": 0.9, "hinge2": 0.6}
    run = system.kinematics(t, positions={"tip": lambda t: [1.1 - t**2, 1.5 - 0.4 * t, 0]}, start=start)
    for joint in start:
        assert np.gradient(run.coordinate(joint), t, edge_order=2) == pytest.approx(run.rate(joint), abs=1e-5)
        assert np.gradient(run.rate(joint), t, edge_order=2) == pytest.approx(run.acceleration(joint), abs=1e-4)
    angles = np.cumsum([run.coordinate(joint)[700] for joint in start])
    J = np.cumsum(([-np.sin(angles), np.cos(angles)] * np.array([1.0, 0.8, 0.5]))[:, ::-1], axis=1)[:, ::-1]
    assert system.jacobian("tip", run[700])[:2] == pytest.approx(J, abs=1e-12)
    assert [run.rate(joint)[700] for joint in start] == pytest.approx(np.linalg.pinv(J) @ [-1.4, -0.4], abs=1e-8)


@pytest.mark.parametrize("form", ["matrices", "quaternions"])
def test_a_six_joint_arm_finds_the_joints_that_made_a_path_of_poses(form):
    table = random_tree(np.random.default_rng(1), ["revolute"], 6)
    for k in range(1, 6):
        table["joints"][f"joint{k}"]["parent"] = f"body{k - 1}"
    system, t = hn.System(hn.Mechanism.from_dict(table)), np.linspace(0, 1, 101)
    forward = system.kinematics(t, {f"joint{k}": 0.2 * np.sin((k + 1) * t / 3) for k in range(6)})
    turns = forward.orientation("body5")
    if form == "quaternions":
        turns = Rotation.from_matrix(turns).as_quat(scalar_first=True) * (-1) ** np.arange(len(t))[:, None]
    back = system.kinematics(t, positions={"body5": forward.position("body5")}, orientations={"body5": turns})
    for joint in table["joints"]:
        assert back.coordinate(joint) == pytest.approx(forward.coordinate(joint), abs=1e-9)
        assert back.acceleration(joint) == pytest.approx(forward.acceleration(joint), abs=1e-4)


def test_a_free_body_turns_by_a_rotation_vector_or_a_matrix():
    mechanism, axis = hn.Mechanism("brick"), np.array([2, -1, 2]) / 3
    mechanism.add("brick", hn.Body(1.0, inertia=[1, 2, 2.5]))
    mechanism.add("loose", hn.Free("ground", "brick"))
    system, K = hn.System(mechanism), ca.skew(ca.DM(axis))
    by_vector = system.kinematics(2.0, {"loose": lambda t: [t, 0, 0, *(5 * t * a for a in axis)]})
    by_matrix = system.kinematics(
        2.0, orientations={"brick": lambda t: ca.DM.eye(3) + ca.sin(5 * t) * K + (1 - ca.cos(5 * t)) * K @ K}
    )
    for run in (by_vector, by_matrix):
        assert run.angular_velocity("brick") == pytest.approx(np.tile(5 * axis, (1001, 1)), abs=1e-7)


def test_a_cart_rolls_round_a_circle():
    system = example("two_wheeled_cart")
    run = system.kinematics(4.0, {"left_axle": lambda t: 6 * t, "right_axle": lambda t: 10 * t})
    joints, radius = system.mechanism.joints, system.mechanism.constraints["left_tyre"].radius
    track = np.linalg.norm(np.subtract(joints["left_axle"].at, joints["right_axle"].at))
    spin, forward = 4 * radius / track, 8 * radius
    middle = (run.position(joints["left_axle"].child) + run.position(joints["right_axle"].child)) / 2
    chord = 2 * forward / spin * abs(np.sin(spin * run.t / 2))
    assert np.linalg.norm(middle - middle[0], axis=1) == pytest.approx(chord, abs=1e-6)


def test_an_idle_spin_stays_idle():
    run = hn.System(crank_and_rocker()).kinematics(TURN, {"shaft": TURN})
    along = run.orientation("link") @ [0.8, 0.3, 0.6]
    assert (run.angular_velocity("link") * along).sum(axis=1) == pytest.approx(0, abs=1e-7)
    assert run.coordinate("pivot")[-1] == pytest.approx(0, abs=1e-10)


def test_the_jacobian_of_a_closed_chain_matches_small_moves_of_its_motors():
    system, angles = example("delta_robot"), np.array([0.3, -0.1, 0.5])
    joints = [f"{leg}_shoulder" for leg in "abc"]

    def tool(angles):
        return system.assemble(dict(zip(joints, angles, strict=True))).position("tool")

    expected = np.transpose([(tool(angles + step) - tool(angles - step)) / 2e-5 for step in 1e-5 * np.eye(3)])
    state = system.reach({"tool": tool(angles)})
    assert system.jacobian("tool", state) == pytest.approx(expected, abs=1e-8)
    with pytest.raises(hn.ModelError, match="'tool' can move while 'a_shoulder'"):
        system.jacobian("tool", state, joints[:2])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"coordinates": {"shafts": 1}}, "shaft"),
        ({"coordinates": [1]}, "dict"),
        ({"coordinates": {"shaft": [1, 2, 3]}}, "each of the 1001"),
        ({"coordinates": {"shaft": lambda t: ca.sqrt(t - 1)}}, "has no value"),
        ({"positions": {"slider": lambda t: t}}, "3 number"),
        ({"orientations": {"crank": np.ones((3, 3))}}, "no rotation"),
        ({"coordinates": {"shaft": hn.Samples([0, 0.5], [0, 1])}}, "samples run from"),
        ({"coordinates": {"shaft": 1.0, "guide": 0.0}}, "conflict"),
    ],
)
def test_bad_paths_are_named(arguments, words):
    with pytest.raises(hn.ModelError, match=words):
        hn.System(slider_crank()).kinematics(1.0, **arguments)


def test_kinematics_gives_no_reactions_but_still_makes_a_table(tmp_path):
    run = hn.System(parallelogram()).kinematics(1.0, {"pivot0": lambda t: t})
    for results in (run, run[3], run[2:5]):
        with pytest.raises(hn.ModelError, match="inverse_dynamics"):
            results.reaction("pin0")
    run.to_csv(tmp_path / "sweep.csv")
    assert "nan" not in (tmp_path / "sweep.csv").read_text(encoding="utf-8")


def test_a_bead_cannot_be_led_off_its_rail():
    mechanism = hn.Mechanism("bead")
    mechanism.add("bead", hn.Body(1.0))
    mechanism.add("wire", hn.Rail("ground", "bead", waypoints=[[0, 0, 0], [1, 0, 0], [2, 0, 0]]))
    with pytest.raises(hn.ModelError, match=r"'wire' is past the end of its range at t = 0\.667 s"):
        hn.System(mechanism).kinematics(1.0, positions={"bead.x": lambda t: 3 * t})
