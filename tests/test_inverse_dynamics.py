"""The efforts and reactions of a prescribed motion."""

import casadi as ca
import numpy as np
import pytest
from changes import Placement, shuffled
from linkages import crank_and_rocker, flat_arm, four_bar, random_tree
from mechanisms import FREEDOMS, ROOT, G, X, Z, parallelogram, pendulum, slider_crank

import holonom as hn

ANGLE = np.radians(30)
T = np.linspace(0, 0.4, 401)


def replayed(system, run):
    """The motion that the efforts of `run` cause."""
    inputs = {name: hn.Samples(run.t, run.input(name), interpolate=True) for name in system.engine.model.inputs}
    return system.simulate(run.t[::100], start=run[0], inputs=inputs, tolerance=1e-9, integrator="erk")


def swing(rng, size=None):
    a, w = rng.uniform(-0.4, 0.4, size), rng.uniform(1, 4, size)
    return lambda t: ca.DM(a) * ca.sin(ca.DM(w) * t)


def test_one_motor_holds_and_accelerates_a_loop():
    mechanism = parallelogram()
    mechanism.add("motor", hn.Motor("pivot0"))
    system = hn.System(mechanism)
    held = system.hold({"pivot0": ANGLE})
    assert held.effort("motor") == pytest.approx(9.81, abs=1e-10)
    assert held.reaction("pivot0").force + held.reaction("pivot1").force == pytest.approx([0, 3 * G, 0], abs=1e-9)
    assert [held.reaction(joint).torque[2] for joint in mechanism.joints] == pytest.approx([0] * 4, abs=1e-10)
    assert system.accelerate(held, {"pivot0": 1}).input("motor") == pytest.approx(11.476667, abs=1e-6)
    run = system.inverse_dynamics([0], {"pivot0": hn.Profile(ANGLE, 0, 1)})
    assert run.input("motor") == pytest.approx([11.476667], abs=1e-6)
    assert system.simulate([0, 0.3], held, {"motor": held.input("motor")}).coordinate("pivot0") == pytest.approx(ANGLE)


@pytest.mark.parametrize("coordinates", ["joint", "absolute"])
def test_the_effort_is_smooth_through_singular_poses_of_a_redundant_loop(coordinates):
    t = np.linspace(0, 2 * np.pi, 361)
    run = hn.System(parallelogram(3), coordinates).inverse_dynamics(t, {"pivot0": t})
    assert run.effort("pivot0") == pytest.approx(2.5 * G * np.sin(t), abs=1e-4)
    assert run.energy.balance == pytest.approx(0, abs=2e-3)


def test_spare_motors_share_by_weighted_least_norm():
    system, total = hn.System(parallelogram(3)), 2.5 * G * np.sin(ANGLE)
    state = system.hold({"pivot0": ANGLE}, motors=["pivot0", "pivot2"])
    assert (state.effort("pivot0"), state.effort("pivot2")) == pytest.approx((total / 2, total / 2), abs=1e-9)
    state = system.hold({"pivot0": ANGLE}, motors={"pivot0": 1, "pivot2": 4, "pin1": 2})
    efforts = [state.effort(name) for name in ("pivot0", "pivot2", "pin1")]
    assert efforts == pytest.approx(total / 7 * np.array([4, 1, -2]), abs=1e-9)


def test_gears_limits_and_given_inputs_are_respected():
    mechanism = parallelogram()
    mechanism.add("small", hn.Motor("pivot0", gear=2.0, upper=1.0))
    mechanism.add("large", hn.Motor("pivot1"))
    system, pose = hn.System(mechanism), {"pivot0": ANGLE}
    state = system.hold(pose)
    assert (state.input("small"), state.input("large")) == pytest.approx((1, 7.81), abs=1e-9)
    assert system.hold(pose, inputs={"large": 9.0}).input("small") == pytest.approx(0.405, abs=1e-9)
    with pytest.raises(hn.ModelError, match=r"'small' needs an input of 4\.905, past its limit of 1"):
        system.hold(pose, motors=["small"])


def test_too_few_motors_names_the_motion_that_they_cannot_make():
    system = hn.System(flat_arm(1.0, 0.7))
    with pytest.raises(hn.ModelError, match=r"'motor0' cannot make this motion at t = 0 s.* moves 'hinge1'\."):
        system.inverse_dynamics(T, {"hinge0": T, "hinge1": T}, motors=["motor0"])
    hanging = system.hold({"hinge0": 0.4, "hinge1": -np.pi / 2 - 0.4}, motors=["motor0"])
    assert hanging.effort("motor0") == pytest.approx(1.5 * G * np.cos(0.4))


def test_a_motor_without_leverage_is_refused():
    system, t = hn.System(slider_crank()), np.linspace(-0.5, 0.5, 11)
    with pytest.raises(hn.ModelError, match=r"'guide' cannot make this motion at t = 0 s"):
        system.inverse_dynamics(t, {"shaft": lambda t: t + t**2}, motors=["guide"])


def test_a_passive_joint_accelerates_as_the_dynamics_say():
    system = hn.System(flat_arm(1.0, 0.7))
    state = system.assemble({"hinge0": 0.3, "hinge1": 0.8}, {"hinge0": 1.0, "hinge1": -2.0}, inputs={"motor0": 4.0})
    found = system.accelerate(state, {"hinge0": state.acceleration("hinge0")}, motors=["motor0"])
    assert (found.input("motor0"), found.acceleration("hinge1")) == pytest.approx((4, state.acceleration("hinge1")))


def test_friction_and_a_rotor_are_overcome():
    mechanism = pendulum()
    mechanism.add("rotor", hn.Armature("pivot", 0.25))
    mechanism.add("rub", hn.JointFriction("pivot", kinetic=0.6))
    run = hn.System(mechanism).inverse_dynamics(6.0, {"pivot": ca.sin})
    expected = -1.25 * np.sin(run.t) + 1.5 * G * np.sin(np.sin(run.t)) + 0.6 * np.sign(np.cos(run.t))
    sliding = abs(np.cos(run.t)) > 0.05
    assert run.effort("motor")[sliding] == pytest.approx(expected[sliding], abs=1e-6)


def test_friction_that_grows_with_the_load_is_overcome():
    mechanism = hn.Mechanism("sledge", gravity=[0, 0, -G])
    mechanism.add("sledge", hn.Body(2.0))
    mechanism.add("track", hn.Prismatic("ground", "sledge", axis=X))
    mechanism.add("rub", hn.JointFriction("track", kinetic_coefficient=0.3))
    run = hn.System(mechanism).inverse_dynamics(1.0, {"track": lambda t: t + t**2})
    assert run.effort("track") == pytest.approx(4 + 0.6 * G, abs=1e-6)


def test_a_driver_has_the_effort_and_reactions_that_a_simulation_finds():
    system = hn.System(hn.load(ROOT / "examples" / "mechanisms" / "jansen_leg.toml"))
    run, simulated = system.inverse_dynamics(2.0), system.simulate(2.0, tolerance=1e-11)
    assert run.effort("drive") == pytest.approx(simulated.effort("drive"), abs=1e-6)
    assert run.reaction("knee").force == pytest.approx(simulated.reaction("knee").force, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_efforts_give_the_motion_back_on_random_trees(seed):
    rng = np.random.default_rng(seed)
    table = random_tree(rng, ["revolute", "prismatic", "helical", "cylindrical", "planar", "free", "spherical"], 4)
    system, paths = hn.System(hn.Mechanism.from_dict(table), "absolute" if seed == 3 else "joint"), {}
    for name, joint in table["joints"].items():
        path = swing(rng, FREEDOMS[joint["type"]])
        paths[name] = (lambda t, path=path: ca.vertcat(1, path(t))) if joint["type"] == "spherical" else path
    run = system.inverse_dynamics(T, paths)
    again = replayed(system, run)
    for body in table["bodies"]:
        assert again.position(body) == pytest.approx(run.position(body)[::100], abs=2e-5)


@pytest.mark.parametrize("seed", range(4))
def test_efforts_give_the_motion_back_on_random_loops(seed):
    """A ring of seven hinges in general places has one freedom, and each further hinge adds another."""
    rng, count = np.random.default_rng([seed, 7]), 7 + seed % 2
    table = random_tree(rng, ["revolute"], count)
    for k, joint in enumerate(table["joints"].values()):
        joint |= {"parent": f"body{k - 1}" if k else "ground", "child": f"body{k}" if k < count - 1 else "ground"}
    del table["bodies"][f"body{count - 1}"], table["forces"]["joint1"], table["forces"]["joint4"]
    system = hn.System(hn.Mechanism.from_dict(table))
    moving = system.assemble(rates={"joint0": 1.0})
    quickest = max(table["joints"], key=lambda joint: abs(moving.rate(joint)))
    run = system.inverse_dynamics(T, {quickest: 0.3 * np.sin(5 * T)})
    assert abs(run.input("joint0")).max() > 0.1
    again = replayed(system, run)
    for body in table["bodies"]:
        assert again.position(body) == pytest.approx(run.position(body)[::100], abs=2e-5)


@pytest.mark.parametrize("radius", [0.05, 0.0])
def test_an_idle_spin_needs_no_motor(radius):
    system = hn.System(crank_and_rocker(radius))
    run = system.inverse_dynamics(T, {"shaft": lambda t: 10 * t**2})
    assert replayed(system, run).coordinate("pivot") == pytest.approx(run.coordinate("pivot")[::100], abs=2e-5)


def test_the_path_of_a_point_gives_the_efforts_of_a_delta_robot():
    system = hn.System(hn.load(ROOT / "examples" / "mechanisms" / "delta_robot.toml"))
    run = system.inverse_dynamics(T, positions={"tool": lambda t: [0.1 * ca.sin(5 * t), 0.3 * t**2, 0.1 * t - 0.5]})
    assert replayed(system, run).position("tool") == pytest.approx(run.position("tool")[::100], abs=1e-6)


def test_wheels_drive_a_cart():
    system = hn.System(hn.load(ROOT / "examples" / "mechanisms" / "two_wheeled_cart.toml"))
    run = system.inverse_dynamics(T, {"left_axle": lambda t: 9 * t**2, "right_axle": lambda t: 2 * ca.sin(5 * t)})
    again = replayed(system, run)
    for body in system.mechanism.bodies:
        assert again.position(body) == pytest.approx(run.position(body)[::100], abs=1e-5)


def test_efforts_scale_with_the_mechanism_and_survive_rounded_geometry():
    mechanism, angles = four_bar(3.0, 1.0, 2.5, 2.0), 9 * T**2
    expected = hn.System(mechanism).inverse_dynamics(T, {"crank": angles}).effort("crank")
    for seed, scale in enumerate((1e-4, 1e3)):
        placement = Placement.random(seed, scale)
        run = hn.System(shuffled(placement(mechanism), seed)).inverse_dynamics(T * placement.time, {"crank": angles})
        assert run.effort("crank") / scale**4 == pytest.approx(expected, abs=1e-6)
    table = Placement.random(2)(mechanism).to_dict()
    for k, joint in enumerate(table["joints"].values()):
        joint["axis"] = np.round(np.multiply(joint["axis"], 1 + k / 7), 7)
    run = hn.System(hn.Mechanism.from_dict(table)).inverse_dynamics(T, {"crank": angles})
    assert run.effort("crank") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_trees_agree_with_pinocchio(seed):
    pin = pytest.importorskip("pinocchio")
    rng = np.random.default_rng(seed)
    table, model, ids = random_tree(rng, ["revolute", "revolute", "prismatic"], 7), pin.Model(), {"ground": 0}
    model.gravity.linear, origins = table["gravity"], {"ground": np.zeros(3)}
    for name, joint in table["joints"].items():
        kind = pin.JointModelRevoluteUnaligned if joint["type"] == "revolute" else pin.JointModelPrismaticUnaligned
        place, body = pin.SE3(np.eye(3), joint["at"] - origins[joint["parent"]]), table["bodies"][joint["child"]]
        index = model.addJoint(ids[joint["parent"]], kind(joint["axis"] / np.linalg.norm(joint["axis"])), place, name)
        inertia = pin.Inertia(body["mass"], body["center"] - joint["at"], (body["inertia"] + body["inertia"].T) / 2)
        model.appendBodyToJoint(index, inertia, pin.SE3.Identity())
        ids[joint["child"]], origins[joint["child"]] = index, joint["at"]
    q, v, a = rng.uniform(-2, 2, (3, 5, 7))
    paths = {name: hn.Profile(q[:, k], v[:, k], a[:, k]) for k, name in enumerate(table["joints"])}
    run, data = hn.System(hn.Mechanism.from_dict(table)).inverse_dynamics(np.arange(5), paths), model.createData()
    for k in range(5):
        efforts = [run.effort(name)[k] for name in paths]
        assert efforts == pytest.approx(pin.rnea(model, data, q[k], v[k], a[k]), rel=0, abs=1e-10)
        pin.forwardKinematics(model, data, q[k])
        for index, (name, joint) in enumerate(table["joints"].items(), 1):
            if joint["type"] == "revolute":
                expected = data.oMi[index].rotation @ data.f[index].linear
                assert run.reaction(name).force[k] == pytest.approx(expected, rel=0, abs=1e-10)


def test_a_thrust_is_solved_for_like_a_motor():
    mechanism = hn.Mechanism("drone", gravity=[0, 0, -G])
    mechanism.add("drone", hn.Body(2.0, inertia=[1, 1, 1]))
    mechanism.add("loose", hn.Floating("ground", "drone"))
    mechanism.add("thrust", hn.BodyForce("drone"))
    run = hn.System(mechanism).inverse_dynamics(1.0, positions={"drone": lambda t: [t**2, 0, t]})
    assert run.input("thrust")[-1] == pytest.approx(np.multiply(4, X) + np.multiply(2 * G, Z), abs=1e-8)
