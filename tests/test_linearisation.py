"""Static poses, and the linear equations about them and about steady motions."""

import pickle

import numpy as np
import pytest
from changes import Placement, shuffled
from linkages import crank_and_rocker
from mechanisms import ROOT, G, X, Y, Z, bob, parallelogram, pendulum, problem, system_of
from scipy import linalg, optimize, signal

import holonom as hn


def distance(found, published):
    """Of the published eigenvalue that is furthest from any found."""
    return max(abs(found - complex(*value)).min() for value in published)


def bicycle(speed):
    system = system_of("whipple_bicycle")
    return system.linearize(system.assemble(rates={"base": [speed, 0, 0, 0, 0, 0]}))


def test_the_bicycle_has_all_its_published_eigenvalues():
    rows = problem("whipple_bicycle").reference["published"]["eigenvalues"]
    assert sum(len(row["values"]) for row in rows) == 44
    for row in rows:
        linear = bicycle(row["speed"])
        assert distance(linear.eigenvalues, row["values"]) < 1e-9
        assert np.count_nonzero(abs(linear.eigenvalues) > 1e-6) == 4
        assert (linear.steady, linear.stable) == (True, row["speed"] in (5, 6))


def test_the_bicycle_is_stable_between_its_weave_and_capsize_speeds():
    def weave(speed):
        return max(bicycle(speed).eigenvalues, key=lambda value: value.imag).real

    def capsize(speed):
        return np.prod(bicycle(speed).eigenvalues[-4:]).real

    published = problem("whipple_bicycle").reference["published"]
    assert optimize.brentq(weave, 4, 5) == pytest.approx(published["weave_speed"], abs=1e-9)
    assert optimize.brentq(capsize, 5.5, 7, xtol=1e-9) == pytest.approx(published["capsize_speed"], abs=1e-7)


@pytest.mark.parametrize(("damped", "coordinates"), [(False, "joint"), (True, "absolute")])
def test_the_four_bar_with_a_spring_matches_its_benchmark(damped, coordinates):
    mechanism, reference = problem("four_bar_spring")
    table = mechanism.to_dict()
    table["forces"]["spring"]["damping"] = float(damped)
    system = hn.System(hn.Mechanism.from_dict(table), coordinates)
    state = system.equilibrium()
    assert state.stable
    for source in (reference["published"], reference["refined"]):
        assert state.coordinate("B") == pytest.approx(source["joint_change"]["B"], abs=1e-10)
        values = (source["with_damping"] if damped else source)["eigenvalues"]
        assert distance(system.linearize(state).eigenvalues, values) < 1e-9
    assert not system.equilibrium({"B": np.pi / 2 - 2.1 + 0.02}).stable


def test_statics_and_modes_do_not_depend_on_size_or_placement():
    mechanism, reference = problem("four_bar_spring")
    for seed, scale in enumerate((1e-4, 1e3)):
        placement = Placement.random(seed, scale)
        system = hn.System(shuffled(placement(mechanism), seed))
        found = system.linearize(system.equilibrium()).eigenvalues * placement.time
        assert distance(found, reference["refined"]["eigenvalues"]) < 1e-9


def test_three_masses_on_springs_have_the_textbook_sag_and_modes():
    m, k, mechanism = 0.7, 130.0, hn.Mechanism("three masses", gravity=[0, 0, -G])
    mechanism.add("hook", hn.Point("ground", at=[0, 0, 0]))
    for name, mass, height, above in (("top", 2 * m, -1, "hook"), ("left", m, -2, "top"), ("right", m, -3, "top")):
        mechanism.add(name, hn.Body(mass, center=[0, 0, height]))
        mechanism.add(name, hn.Prismatic("ground", name, axis=[0, 0, -1]))
        mechanism.add(name, hn.Point(name, at=[0, 0, height]))
        mechanism.add(name, hn.Spring([above, name], stiffness=k))
    M, K = m * np.diag([2, 1, 1]), k * np.array([[3, -1, -1], [-1, 1, 0], [-1, 0, 1]])
    system = hn.System(mechanism)
    state = system.equilibrium()
    assert [*map(state.coordinate, mechanism.joints)] == pytest.approx(m * G / k * np.array([4, 5, 5]), abs=1e-12)
    linear, (squares, shapes) = system.linearize(state), linalg.eigh(K, M)
    assert linear.frequencies == pytest.approx(np.sqrt(squares), abs=1e-10)
    assert linear.damping_ratios == pytest.approx(0, abs=1e-10)
    found = np.array([linear.mode_shapes[name] for name in mechanism.joints])
    assert found / found[1] == pytest.approx(shapes / shapes[1], abs=1e-10)


def test_a_pendulum_balances_a_torque_below_and_above_the_level():
    system, angle = hn.System(pendulum()), np.arcsin(6 / (1.5 * G))
    low, high = (system.equilibrium({"pivot": start}, inputs={"motor": 6.0}) for start in (0.0, 3.0))
    assert (low.coordinate("pivot"), high.coordinate("pivot")) == pytest.approx((angle, np.pi - angle), abs=1e-12)
    assert (low.stable, pickle.loads(pickle.dumps(high)).stable) == (True, False)
    assert low.reaction("pivot").force == pytest.approx([0, 3 * G, 0], abs=1e-10)
    assert system.equilibrium({"pivot": np.pi / 2}).coordinate("pivot") == pytest.approx(0, abs=1e-12)
    with pytest.raises(hn.ModelError, match=r"no static pose nearby.*'pivot'"):
        system.equilibrium(inputs={"motor": 20.0})


def test_feedback_is_part_of_the_balance_and_of_the_linear_equations():
    def law(t, motion):
        return 40 * (np.pi - motion.coordinate("pivot")) - 3 * motion.rate("pivot")

    system = hn.System(pendulum())
    state = system.equilibrium({"pivot": 2.0}, inputs={"motor": law})
    assert (state.coordinate("pivot"), state.stable) == (pytest.approx(np.pi), True)
    assert pytest.approx(np.array([[0, 1], [1.5 * G - 40, -3]])) == system.linearize(state, inputs={"motor": law}).A


def test_a_redundant_loop_has_two_states_that_go_straight_into_scipy():
    mechanism = parallelogram(3)
    mechanism.add("motor", hn.Motor("pivot1", gear=2.0))
    mechanism.add("damper", hn.JointSpring("pin0", damping=0.8))
    system = hn.System(mechanism)
    linear = system.linearize(system.hold({"pivot0": 0.5}))
    assert (linear.states, linear.inputs, linear.steady) == (("pivot1", "pivot1.rate"), ("motor",), True)
    square = 2.5 * G * np.cos(0.5) / 2
    assert pytest.approx(np.array([[0, 1], [-square, -0.4]]), abs=1e-9) == linear.A
    assert linear.damping_ratios == pytest.approx([0.2 / np.sqrt(square)])
    _, response = signal.step(signal.StateSpace(*linear.matrices), T=np.linspace(0, 100, 11))
    assert response[-1, 0] == pytest.approx(1 / square)
    assert system.linearize(joints=["pin2"]).states == ("pin2", "pin2.rate")
    with pytest.raises(hn.ModelError, match="singular"):
        system.linearize({"pivot0": np.pi / 2})


def test_small_inputs_move_a_delta_robot_as_its_linear_equations_say():
    system = hn.System(hn.load(ROOT / "examples" / "mechanisms" / "delta_robot.toml"))
    state, t = system.equilibrium(), np.linspace(0, 0.5, 11)
    linear = system.linearize(state)
    run = system.simulate(t, state, {"b_motor": 1e-4}, tolerance=1e-11, integrator="erk")
    _, z, _ = signal.lsim(signal.StateSpace(*linear.matrices), np.tile([0, 1e-4, 0], (len(t), 1)), t)
    for k, joint in enumerate(linear.states[:3]):
        assert run.coordinate(joint) - state.coordinate(joint) == pytest.approx(z[:, k], abs=2e-9)


def test_idle_spins_take_no_states():
    system = hn.System(bob(at=(0.6, -0.8, 0)))
    state = system.equilibrium()
    assert state.multiplier("rod") == pytest.approx(G)
    assert system.linearize(state).frequencies == pytest.approx([np.sqrt(G)] * 2)
    system = hn.System(crank_and_rocker())
    assert system.linearize(system.equilibrium()).states == ("shaft", "shaft.rate")


@pytest.mark.parametrize(("axis", "square"), [(X, -2 / 12), (Y, 1 / 8), (Z, -2 / 6)])
def test_a_free_body_spins_stably_except_about_its_middle_axis(axis, square):
    """Euler's equations give λ² = −ω² (I − I₁)(I − I₂) / (I₁ I₂)."""
    mechanism = hn.Mechanism("brick")
    mechanism.add("brick", hn.Body(1.0, inertia=[2, 3, 4]))
    mechanism.add("ball", hn.Spherical("ground", "brick", at=[0, 0, 0], rate=np.multiply(5, axis)))
    linear = hn.System(mechanism).linearize()
    assert abs(linear.eigenvalues**2 - 25 * square).min() < 1e-9
    assert (linear.steady, linear.stable) == (True, square < 0)


def test_a_cart_at_rest_is_steady_and_a_swinging_pendulum_is_not():
    system = hn.System(hn.load(ROOT / "examples" / "mechanisms" / "two_wheeled_cart.toml"))
    state = system.equilibrium()
    assert state.stable
    assert system.linearize(state).steady
    assert not hn.System(pendulum(1.0)).linearize().steady


@pytest.mark.parametrize(("start", "expected"), [(0.3, 0.3), (0.7, np.arcsin(6 / (1.5 * G)))])
def test_friction_holds_a_pendulum_up_to_its_level(start, expected):
    mechanism = pendulum(start)
    mechanism.add("rub", hn.JointFriction("pivot", static=6.0))
    state = hn.System(mechanism).equilibrium()
    assert expected - 1e-3 < state.coordinate("pivot") < expected + 1e-9
    assert state.acceleration("pivot") == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("coefficient", [0.5, 0.3])
def test_a_block_rests_on_a_slope_only_if_friction_suffices(coefficient):
    mechanism = hn.Mechanism("slope", gravity=[0, 0, -G])
    mechanism.add("block", hn.Body(2.0))
    mechanism.add("slope", hn.Prismatic("ground", "block", axis=[1, 0, 0.4]))
    mechanism.add("rub", hn.JointFriction("slope", static_coefficient=coefficient))
    system = hn.System(mechanism)
    if coefficient > 0.4:
        state = system.equilibrium()
        assert (state.coordinate("slope"), state.stable) == (pytest.approx(0, abs=1e-5), True)
    else:
        with pytest.raises(hn.ModelError, match="no static pose"):
            system.equilibrium()


def test_a_rigid_structure_is_its_own_equilibrium():
    mechanism = hn.Mechanism("bracket", gravity=[0, 0, -G])
    mechanism.add("arm", hn.Body(2.0, center=X))
    mechanism.add("weld", hn.Fixed("ground", "arm", at=[0, 0, 0]))
    state = hn.System(mechanism).equilibrium()
    assert (state.reaction("weld").torque, state.stable) == (pytest.approx([0, -2 * G, 0]), True)


def test_a_long_chain_of_masses_has_the_textbook_sag_and_modes():
    count, mass, stiffness = 30, 0.7, 900.0
    chain = hn.Mechanism(gravity=[0, 0, -G])
    for k in range(count):
        chain.add(f"m{k}", hn.Body(mass, center=[0, 0, -k]))
        chain.add(f"j{k}", hn.Prismatic(f"m{k - 1}" if k else "ground", f"m{k}", axis=[0, 0, -1]))
        chain.add(f"j{k}", hn.JointSpring(f"j{k}", stiffness=stiffness))
    system = hn.System(chain)
    rest = system.equilibrium()
    assert rest.coordinate("j0") == pytest.approx(count * mass * G / stiffness)
    modes = 2 * np.sqrt(stiffness / mass) * np.sin(np.pi / 2 * np.arange(1, 2 * count, 2) / (2 * count + 1))
    assert system.linearize(rest).frequencies == pytest.approx(modes)
