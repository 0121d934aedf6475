"""Optimal control against closed forms, and the rank of its conditions."""

import pickle

import casadi as ca
import numpy as np
import pytest
from machines import crank_rocker, driven_parallelogram, effort, flat_bob, sphere
from mechanisms import ROOT, X, Z, pendulum, slider_crank

import holonom as hn
from holonom import testing

TURNED = {"ball": [np.cos(0.5), 0, 0.6 * np.sin(0.5), 0.8 * np.sin(0.5)]}
PIECES = 400 / 399  # what 20 constant pieces add to the least effort of a move from rest to rest


def assert_independent(problem):
    """The Jacobian of the program's equations has full row rank at the solution."""
    opti = problem.opti
    equal = opti.value(opti.lbg) == opti.value(opti.ubg)
    sizes = np.linalg.svd(opti.value(ca.jacobian(opti.g, opti.x)).toarray()[equal], compute_uv=False)
    assert len(sizes) == equal.sum()
    assert sizes[-1] > 1e-7 * sizes[0]


def assert_replays(system, plan, size=1.0):
    testing.assert_drift(plan)
    testing.assert_energy_balance(plan)
    run = system.simulate(plan.t, plan[0], plan.inputs, tolerance=1e-10)
    for body in system.mechanism.bodies:
        assert run.position(body) == pytest.approx(plan.position(body), abs=1e-4 * size)


@pytest.mark.parametrize("solver", ["ipopt", "fatrop"])
@pytest.mark.parametrize("method", ["collocation", "shooting"])
def test_a_parallelogram_moves_with_the_least_effort(method, solver):
    system = hn.System(driven_parallelogram())
    problem = hn.OptimalControl(system, 1.0, end={"pivot0": 0.5}, cost=effort, method=method, solver=solver)
    plan = problem.solve()
    assert plan.cost == pytest.approx(8.354219, abs=1e-6)
    assert plan.iterations < 30
    assert_independent(problem)
    assert_replays(system, plan)


def test_more_intervals_approach_the_smooth_optimum():
    plan = hn.OptimalControl(
        hn.System(driven_parallelogram()), 1, end={"pivot0": 0.5}, cost=effort, intervals=200
    ).solve()
    assert plan.cost == pytest.approx(8.333333, rel=3e-5)


def test_a_third_crank_in_absolute_coordinates_changes_only_the_inertia():
    system = hn.System(driven_parallelogram(3), "absolute")
    plan = hn.OptimalControl(system, 1, end={"pivot0": 0.5}, cost=effort, intervals=4).solve()
    assert plan.cost == pytest.approx(12 * 2**2 * 0.5**2 * 16 / 15, rel=1e-6)


@pytest.mark.parametrize("end", [TURNED, hn.AnyState(coordinates=TURNED, at_rest=True)], ids=["state", "any"])
def test_a_sphere_turns_about_a_fixed_axis(end):
    problem = hn.OptimalControl(hn.System(sphere()), 1, end=end, cost=effort)
    assert problem.solve().cost == pytest.approx(12 * PIECES, rel=1e-7)
    assert_independent(problem)


def test_a_bob_on_a_rod_reaches_a_state_through_independent_conditions():
    system = hn.System(flat_bob())
    problem = hn.OptimalControl(system, 1.5, end={"across": 0.6}, cost=effort)
    plan = problem.solve()
    assert [*plan.position("bob")[-1], *plan.velocity("bob")[-1]] == pytest.approx([0.6, -0.8, 0, 0, 0, 0], abs=1e-5)
    assert_independent(problem)
    assert_replays(system, plan)


@pytest.mark.parametrize("solver", ["ipopt", "fatrop"])
def test_the_quickest_move_is_bang_bang(solver):
    system, limits = hn.System(driven_parallelogram()), {"motor": (-2, 2)}
    problem = hn.OptimalControl(
        system, (0.1, 10), end={"pivot0": 0.5}, final_cost=lambda end: end.t, limits=limits, solver=solver
    )
    plan = problem.solve()
    assert plan.duration == pytest.approx(2 * np.sqrt(0.5 * (5 / 3) / 2), rel=1e-5)
    assert plan.input("motor")[:-1] == pytest.approx([2] * 10 + [-2] * 10, abs=1e-4)


def test_a_limit_on_the_path_gives_bryson_and_denhams_cost():
    """A unit mass enters at 1 m/s, stays within l, and leaves at −1 m/s after 1 s: ∫u² is 8/(9l)."""
    mechanism = hn.Mechanism("mass")
    mechanism.add("mass", hn.Body(1.0))
    mechanism.add("slide", hn.Prismatic("ground", "mass", at=[0, 0, 0], axis=X, rate=1.0))
    mechanism.add("motor", hn.Motor("slide"))
    end, limits = hn.AnyState(coordinates={"slide": 0}, rates={"slide": -1}), {"slide": (None, 1 / 9)}
    plan = hn.OptimalControl(hn.System(mechanism), 1, end=end, cost=effort, limits=limits, intervals=90).solve()
    assert plan.cost == pytest.approx(8, rel=1e-3)


def test_a_limit_on_a_reaction_holds_and_binds():
    system, stated = hn.System(crank_rocker()), {"end": {"j0": 3.0}, "cost": effort}
    free = hn.OptimalControl(system, 1.0, **stated).solve()
    most = 0.8 * abs(free.reaction("j1").force[:, 1]).max()
    limits = {"pin": (-most, lambda now: now.reaction("j1").force[1], most)}
    plan = hn.OptimalControl(system, 1.0, limits=limits, **stated).solve()
    assert 0.95 * most < abs(plan.reaction("j1").force[:, 1]).max() < 1.00001 * most
    assert plan.cost > free.cost


@pytest.mark.parametrize(("size", "mass"), [(1e-3, 1e-6), (100, 1e5)])
def test_the_optimum_scales_with_the_mechanism(size, mass):
    def solved(size, mass):
        system = hn.System(crank_rocker(size, mass))
        plan = hn.OptimalControl(system, 2 * size**0.5, end={"j0": 4.0}, cost=effort).solve()
        assert_replays(system, plan, size)
        return plan

    assert solved(size, mass).cost == pytest.approx(solved(1, 1).cost * mass**2 * size**2.5, rel=1e-5)


@pytest.mark.parametrize("solver", ["ipopt", "fatrop"])
def test_the_cheapest_cycle_of_a_damped_wheel_is_steady(solver):
    mechanism = pendulum(gravity=0)
    mechanism.add("drag", hn.JointSpring("pivot", damping=0.3))
    start = hn.AnyState(coordinates={"pivot": 0.2})
    problem = hn.OptimalControl(
        hn.System(mechanism), 2, start=start, end=hn.Cycle({"pivot": 1}), cost=effort, solver=solver
    )
    assert problem.solve().cost == pytest.approx(2 * (0.3 * np.pi) ** 2)


def test_a_cycle_of_a_linkage_repeats():
    system = hn.System(crank_rocker(damping=3.0))
    stated = {"start": hn.AnyState(coordinates={"j0": 0}), "end": hn.Cycle({"j0": 1}), "cost": effort}
    problem = hn.OptimalControl(system, 2, intervals=30, method="shooting", **stated)
    plan = problem.solve()
    assert [np.ptp(plan.coordinate("j0")[[0, -1]]), np.ptp(plan.rate("j3")[[0, -1]])] == pytest.approx(
        [2 * np.pi, 0], abs=1e-5
    )
    assert_independent(problem)
    assert_replays(system, hn.OptimalControl(system, 2, **stated).solve())


def test_a_free_start_lies_on_the_constraints():
    system = hn.System(flat_bob())
    end = system.assemble({"across": 0.3}, {"across": 0.5})
    plan = hn.OptimalControl(system, 0.4, start=hn.AnyState(), end=end, cost=effort, intervals=8).solve()
    backwards = system.simulate([0, 0.4], system.assemble({"across": 0.3}, {"across": -0.5}))
    assert plan.position("bob")[0] == pytest.approx(backwards.position("bob")[-1], abs=1e-5)


def test_a_length_is_designed_while_the_start_follows_it():
    system, end = (
        hn.System(slider_crank()),
        hn.AnyState(coordinates={"shaft": np.pi}, positions={"slider": [1.4, 0, 0]}),
    )
    plan = hn.OptimalControl(system, 1, end=end, cost=effort, design={"length": (1.5, 3)}).solve()
    assert plan.parameters["length"] == pytest.approx(2.4, abs=1e-5)
    assert plan.position("slider")[0, 0] == pytest.approx(np.sqrt(2.4**2 - 1), abs=1e-5)
    assert_replays(system, plan)


def test_what_no_motor_can_change_is_no_condition():
    """The cart's heading follows from the angles of its wheels, though its constraints are on velocities."""
    system = hn.System(hn.load(ROOT / "examples" / "mechanisms" / "two_wheeled_cart.toml"))
    end = system.simulate([0, 2], inputs={"left_motor": 0.1, "right_motor": 0.12})[-1]
    plan = hn.OptimalControl(system, 2, end=end, cost=effort, intervals=10).solve()
    assert plan.iterations < 30
    assert plan.cost <= 2 * (0.1**2 + 0.12**2) * (1 + 1e-5)
    assert plan.orientation("chassis")[-1] == pytest.approx(end.orientation("chassis"), abs=1e-4)


def test_a_plan_moves_along_with_a_driver():
    mechanism = pendulum(gravity=0)
    mechanism.add("wheel", hn.Body(1.0, inertia=[1, 1, 1]))
    mechanism.add("axle", hn.Revolute("rod", "wheel", at=[0, 0, 0], axis=Z))
    mechanism.add("drive", hn.Driver("axle", speed=5.0))
    plan = hn.OptimalControl(hn.System(mechanism), 1, end={"pivot": 1.0}, cost=effort).solve()
    assert plan.coordinate("axle") == pytest.approx(5 * plan.t, abs=1e-6)
    assert plan.coordinate("pivot")[-1] == pytest.approx(1)


@pytest.mark.parametrize("solver", ["ipopt", "fatrop"])
def test_solving_again_needs_no_rebuild(solver):
    system = hn.System(driven_parallelogram())
    end = hn.AnyState(coordinates={"pivot0": "goal"}, at_rest=True)
    problem = hn.OptimalControl(system, 1, end=end, cost=effort, values={"goal": 0.5}, solver=solver)
    plan, opti = problem.solve(), problem.opti
    for start, goal, guess in [(-0.2, 0.5, None), (0.1, -0.3, plan)]:
        again = problem.solve(system.assemble({"pivot0": start}, t=0.1), values={"goal": goal}, guess=guess)
        assert again.cost == pytest.approx(12 * (5 / 3 * (goal - start)) ** 2 * PIECES, rel=1e-6)
        assert again.t[[0, -1]] == pytest.approx([0.1, 1.1])
    assert problem.opti is opti


def test_a_pickled_plan_is_still_a_guess():
    problem = hn.OptimalControl(hn.System(driven_parallelogram()), 1, end={"pivot0": 0.5}, cost=effort)
    assert problem.solve(guess=pickle.loads(pickle.dumps(problem.solve()))).cost == pytest.approx(8.354219)


@pytest.mark.parametrize("solver", ["ipopt", "fatrop"])
def test_a_failure_names_the_condition_and_the_limit(solver, capfd):
    end = hn.AnyState(coordinates={"pivot0": 0.5}, at_rest=True)
    problem = hn.OptimalControl(hn.System(driven_parallelogram()), 1, end=end, limits={"motor": (-1, 1)}, solver=solver)
    with pytest.raises(hn.SimulationError, match=r"violated the coordinate of 'pivot0'.*the limit 'motor'") as failure:
        problem.solve()
    assert abs(failure.value.partial.input("motor")).max() == pytest.approx(1, abs=1e-3)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"duration": (2, 1)}, "duration above zero"),
        ({"solver": "ipotp"}, "Did you mean 'ipopt'"),
        ({"intervals": 2.5}, "must be whole"),
        ({"intervals": 1, "end": {"pivot0": 0.5}}, "outnumber the choices by 1"),
        ({"limits": {"moter": (0, 1)}}, "Did you mean 'motor'"),
        ({"limits": {"motor": (1, 0)}}, "lower limit first"),
        ({"design": {"mass": (0, 1)}}, "no parameter 'mass'"),
        ({"cost": lambda now: now.position("middle")}, "`cost` must be one number"),
        ({"cost": lambda now: 1 if now.rate("pivot0") > 0 else 0}, "casadi.if_else"),
        ({"cost": lambda now: ca.norm_2(now.velocity("middle")), "solver": "fatrop"}, "Square a norm"),
        ({"final_cost": effort}, "state alone"),
        ({"end": hn.AnyState(positions={"middle": [0, 0]})}, "3 number"),
        ({"end": hn.Cycle({"pivot9": 1})}, "no joint 'pivot9'"),
        ({"options": {"tolerence": 1}}, "tolerence"),
    ],
)
def test_mistakes_are_named(stated, message):
    with pytest.raises(hn.ModelError, match=message):
        hn.OptimalControl(hn.System(driven_parallelogram()), **{"duration": 1} | stated).solve()
