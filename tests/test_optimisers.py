"""The export in rockit and do-mpc. The parallelogram goes from rest to rest through 0.5 rad in 1 s, with least ∫τ²."""

import casadi as ca
import numpy as np
import pytest
from machines import crank_rocker, driven_parallelogram, effort

import holonom as hn

pytestmark = pytest.mark.filterwarnings("ignore")

INTERVALS, END, LEAST = 20, {"pivot0": 0.5}, 8.354219


@pytest.fixture(scope="module")
def system():
    return hn.System(driven_parallelogram())


def assert_arrives(system, torques):
    times = np.linspace(0, 1, INTERVALS + 1)
    end = system.simulate(times, inputs={"motor": hn.Samples(times[:-1], torques)})[-1]
    assert np.sum(torques**2) / INTERVALS == pytest.approx(LEAST, abs=1e-5)
    assert [end.coordinate("pivot1"), end.rate("pivot1")] == pytest.approx([0.5, 0], abs=1e-5)


@pytest.mark.parametrize("formulation", ["baumgarte", "index1", "ggl", "minimal"])
def test_rockit(system, formulation):
    rockit = pytest.importorskip("rockit")
    dae, ocp = system.dae(formulation), rockit.Ocp(T=1)
    x, z, u = ocp.state(len(dae.x0)), ocp.algebraic(len(dae.z0)), ocp.control()
    ode, alg = dae.function(x, z, u, dae.p0, 0)
    ocp.set_der(x, ode)
    ocp.add_alg(alg)
    ocp.subject_to(ocp.at_t0(x) == dae.x0)
    ocp.subject_to(dae.reach(ocp.at_tf(x), END) == 0)
    ocp.add_objective(ocp.integral(u**2))
    ocp.method(rockit.DirectCollocation(N=INTERVALS, degree=3))
    ocp.solver("ipopt", {"print_time": False, "ipopt.print_level": 0, "ipopt.sb": "yes"})
    solution = ocp.solve()
    assert solution.stats["iter_count"] < 30
    assert_arrives(system, solution.sample(u, grid="control")[1][:-1])


def test_do_mpc(system):
    do_mpc = pytest.importorskip("do_mpc")
    dae, model = system.dae(), do_mpc.model.Model("continuous")
    x, z, u = (model.set_variable(f"_{name}", name, len(getattr(dae.names, name))) for name in "xzu")
    ode, alg = dae.function(x, z, u, dae.p0, 0)
    model.set_rhs("x", ode)
    model.set_alg("alg", alg)
    model.setup()

    mpc = do_mpc.controller.MPC(model)
    mpc.settings.n_horizon, mpc.settings.t_step = INTERVALS, 1 / INTERVALS
    mpc.settings.supress_ipopt_output()
    mpc.set_objective(lterm=model.u["u"] ** 2, mterm=ca.DM(0))
    mpc.set_rterm(u=0)
    mpc.prepare_nlp()
    arrived = dae.reach(mpc.opt_x["_x", -1, 0, -1], END)
    mpc.nlp_cons.append(arrived)
    mpc.nlp_cons_lb.append(np.zeros(arrived.shape))
    mpc.nlp_cons_ub.append(np.zeros(arrived.shape))
    mpc.create_nlp()
    mpc.x0, mpc.z0 = dae.x0, dae.z0
    mpc.set_initial_guess()
    mpc.make_step(dae.x0)
    assert mpc.solver_stats["success"]
    assert mpc.solver_stats["iter_count"] < 30
    assert_arrives(system, np.ravel(mpc.opt_x_num["_u", :, 0]))


def test_a_cycle_in_rockit_comes_round_at_the_cost_of_our_own():
    rockit, system = pytest.importorskip("rockit"), hn.System(crank_rocker(damping=0.5))
    dae, ocp, times = system.dae(), rockit.Ocp(T=2), np.linspace(0, 2, INTERVALS + 1)
    x, u = ocp.state(len(dae.x0)), ocp.control()
    ocp.set_der(x, dae.ode(x, u, dae.p0, 0))
    ocp.subject_to(dae.periodic(ocp.at_t0(x), ocp.at_tf(x), {"j0": 1}) == 0)
    ocp.subject_to(dae.at(ocp.at_t0(x)).coordinate("j0") == 0)
    ocp.add_objective(ocp.integral(u**2))
    ocp.set_initial(x, dae.vector(system.kinematics(times, {"j0": np.pi * times})).T)
    ocp.method(rockit.MultipleShooting(N=INTERVALS, M=3))
    ocp.solver("ipopt", {"print_time": False, "ipopt.print_level": 0, "ipopt.sb": "yes"})
    solution = ocp.solve()
    speed = float(dae.at(solution.sample(x, grid="control")[1][0]).rate("j0"))
    torques = solution.sample(u, grid="control")[1][:-1]

    end = system.simulate(times, system.assemble(rates={"j0": speed}), {"motor": hn.Samples(times[:-1], torques)})[-1]
    assert [end.coordinate("j0"), end.rate("j0")] == pytest.approx([2 * np.pi, speed], abs=1e-3)
    start, cycle = hn.AnyState(coordinates={"j0": 0}), hn.Cycle({"j0": 1})
    own = hn.OptimalControl(system, 2.0, start=start, end=cycle, cost=effort, intervals=INTERVALS).solve()
    assert 2 * np.mean(torques**2) == pytest.approx(own.cost, rel=1e-3)
