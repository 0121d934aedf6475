"""The exported equations: their rank, their forms, results as expressions, end conditions and standalone C."""

import subprocess

import casadi as ca
import numpy as np
import pytest
from machines import crank_rocker, driven_parallelogram, flat_bob, sphere
from mechanisms import ROOT, G, bob, parallelogram, problem, slider_crank, system_of

import holonom as hn

FORMULATIONS = ["baumgarte", "index1", "ggl", "index2", "index3", "minimal"]


def numbers(value):
    return ca.evalf(value).full().squeeze()


def rank(expression, symbols, values):
    matrix = ca.Function("slopes", [symbols], [ca.jacobian(expression, symbols)])(values).full()
    return np.linalg.matrix_rank(matrix, tol=1e-7)


def start_of(dae):
    return dae.x0, dae.z0, dae.u0, dae.p0, dae.t0


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("name", ["bricard", "whipple_bicycle"])
def test_the_start_is_consistent_and_no_equation_is_redundant(name, formulation):
    dae = system_of(name).dae(formulation)
    assert numbers(dae.function(*start_of(dae))[1]) / dae.scales.alg == pytest.approx(0, abs=1e-9)
    unknowns = dae.z if formulation in ("baumgarte", "index1", "minimal") else ca.vertcat(dae.x, dae.z)
    slopes = ca.Function("slopes", [dae.x, dae.z, dae.u, dae.p, dae.t], [ca.jacobian(dae.problem["alg"], unknowns)])
    assert np.linalg.matrix_rank(slopes(*start_of(dae)).full() / dae.scales.alg[:, None], rtol=1e-10) == len(dae.z0)
    for key in ("x", "z", "u", "p", "alg"):
        names, scales = getattr(dae.names, key), getattr(dae.scales, key)
        assert len(set(names)) == len(scales) == dae.problem[key].numel()
        assert (scales > 0).all()


@pytest.mark.parametrize("formulation", ["baumgarte", "index1", "ggl", "index2", "minimal"])
def test_casadis_integrator_swings_an_overconstrained_parallelogram_for_half_its_period(formulation):
    dae = hn.System(parallelogram(angle=np.pi / 3)).dae(formulation)
    end = ca.integrator("swing", "idas", dae.problem, 0, 1.965297 / 2, dae.options(1e-9))(x0=dae.x0, z0=dae.z0)
    assert float(dae.at(end["xf"], end["zf"]).coordinate("pivot0")) == pytest.approx(-np.pi / 3, abs=1e-5)


@pytest.mark.parametrize("symbol", [ca.SX.sym, ca.MX.sym])
@pytest.mark.parametrize("formulation", ["baumgarte", "minimal"])
def test_the_explicit_and_implicit_forms_give_the_textbook_acceleration(symbol, formulation):
    dae = hn.System(parallelogram(3, angle=np.pi / 6)).dae(formulation)
    x, known = symbol("x", len(dae.x0)), (dae.u0, dae.p0, 0)
    x_dot, z = dae.ode(x, *known), dae.algebraic(x, *known)
    outputs = [dae.implicit(x_dot, x, z, *known), dae.at(x).acceleration("pivot0")]
    residual, acceleration = ca.Function("forms", [x], outputs)(dae.x0)
    assert residual.full() == pytest.approx(0, abs=1e-10)
    assert float(acceleration) == pytest.approx(-6.13125)


def test_a_cart_with_an_upright_pendulum_is_four_first_order_equations():
    m1, m2, L, k1, k2, d2 = 1.3, 0.4, 0.7, 5.0, 2.0, 0.3
    mechanism = hn.Mechanism("cart", gravity=[0, 0, -G])
    mechanism.add("cart", hn.Body(m1))
    mechanism.add("mass", hn.Body(m2, center=[0, 0, L]))
    mechanism.add("q1", hn.Prismatic("ground", "cart", at=[0, 0, 0], axis=[1, 0, 0]))
    mechanism.add("q2", hn.Revolute("cart", "mass", at=[0, 0, 0], axis=[0, 1, 0]))
    mechanism.add("k1", hn.JointSpring("q1", stiffness=k1))
    mechanism.add("k2", hn.JointSpring("q2", stiffness=k2, damping=d2))
    mechanism.add("drive", hn.Motor("q1"))
    dae = hn.System(mechanism).dae()
    assert dae.names.x == ("q1", "q2", "q1.rate", "q2.rate")
    q1, q2, v1, v2, drive = np.random.default_rng(0).uniform(-2, 2, 5)
    M = [[m1 + m2, m2 * L * np.cos(q2)], [m2 * L * np.cos(q2), m2 * L**2]]
    Q = [drive - k1 * q1 + m2 * L * np.sin(q2) * v2**2, m2 * G * L * np.sin(q2) - k2 * q2 - d2 * v2]
    assert numbers(dae.ode([q1, q2, v1, v2], drive, [], 0)) == pytest.approx([v1, v2, *np.linalg.solve(M, Q)])


@pytest.mark.parametrize(
    "mechanism", [parallelogram(3, angle=0.5), problem("bricard").mechanism], ids=["P3", "bricard"]
)
def test_expressions_are_the_results_of_a_run_with_the_same_least_norm_reactions(mechanism):
    system = hn.System(mechanism)
    state, dae = system.simulate([0, 0.2], tolerance=1e-11)[-1], system.dae()
    now, point = dae.at(dae.vector(state)), next(iter(mechanism.points))
    assert numbers(now.position(point)) == pytest.approx(state.position(point))
    assert numbers(now.acceleration(point)) == pytest.approx(state.acceleration(point), abs=1e-6)
    assert numbers(now.energy.total) == pytest.approx(state.energy.total)
    for joint in mechanism.joints:
        assert numbers(now.rate(joint)) == pytest.approx(state.rate(joint))
        assert numbers(now.reaction(joint).force) == pytest.approx(state.reaction(joint).force, abs=1e-5)


def test_the_angle_of_a_joint_that_closes_a_spatial_loop_needs_keeping():
    system = system_of("bricard")
    (cut,) = set(system.mechanism.joints) - set(system.dae().names.x)
    with pytest.raises(hn.ModelError, match=rf"keep=\['{cut}'\]"):
        system.dae().coordinate(cut)
    assert cut in system.dae(keep=[cut]).names.x


@pytest.mark.parametrize("formulation", ["baumgarte", "ggl", "minimal"])
@pytest.mark.parametrize(
    ("mechanism", "coordinates", "wanted", "count"),
    [
        (flat_bob(), "joint", {"across": 0.6}, 2),
        (driven_parallelogram(3), "absolute", {"pivot0": 0.5}, 2),
        (sphere(), "joint", {"ball": [0.8, 0, 0.6, 0]}, 6),
    ],
    ids=["bob", "P3", "sphere"],
)
def test_reaching_a_state_takes_two_conditions_a_freedom(mechanism, coordinates, wanted, count, formulation):
    system = hn.System(mechanism, coordinates)
    dae, state = system.dae(formulation), system.assemble(wanted)
    x, there = ca.MX.sym("x", len(dae.x0)), dae.vector(state)
    assert dae.reach(x, state).numel() == count
    assert numbers(dae.reach(there, state)) == pytest.approx(0, abs=1e-9)
    assert abs(numbers(dae.reach(dae.x0, state))).max() > 0.1
    conditions = ca.vertcat(dae.consistent(x), dae.reach(x, state))
    assert rank(conditions, x, there) == conditions.numel() == len(there)


def test_a_quaternions_sign_and_a_particles_spin_do_not_count():
    dae = hn.System(sphere()).dae()
    assert numbers(dae.reach([-0.8, 0, -0.6, 0, 0, 0, 0], {"ball": [0.8, 0, 0.6, 0]})) == pytest.approx(0)
    dae = hn.System(bob()).dae()
    assert dae.reach(dae.x, dae.start).numel() == 4


def test_a_part_of_a_state_takes_no_more_conditions_than_it_fixes():
    dae = hn.System(parallelogram(3)).dae()
    place = {"middle": [1 + np.sin(0.5), -np.cos(0.5), 0]}
    wanted = [hn.AnyState(positions=place), hn.AnyState(at_rest=True), hn.AnyState(positions=place, at_rest=True)]
    assert [dae.reach(dae.x, one).numel() for one in wanted] == [1, 1, 2]
    conditions = ca.Function("conditions", [dae.x], [ca.vertcat(dae.consistent(dae.x), dae.reach(dae.x, wanted[2]))])
    x = ca.rootfinder("found", "newton", conditions)(dae.vector(dae.guess([0, 1], {"pivot0": 0.4})[-1]))
    assert float(dae.at(x).coordinate("pivot2")) == pytest.approx(0.5)


def test_a_cycle_takes_as_many_conditions_as_there_are_states():
    system = hn.System(crank_rocker())
    dae, both = system.dae(), ca.SX.sym("ends", 12)
    conditions = dae.periodic(both[:6], both[6:], {"j0": 1})
    ends = np.concatenate([dae.vector(system.assemble({"j0": angle}, {"j0": 2.0})) for angle in (0.1, 0.1 + 2 * np.pi)])
    assert rank(conditions, both, ends) == conditions.numel() == 6
    assert numbers(ca.substitute(conditions, both, ca.DM(ends))) == pytest.approx(0, abs=1e-9)


def test_a_guess_keeps_the_loop_closed_all_the_way_round():
    guess = hn.System(crank_rocker()).dae().guess(np.linspace(0, 2, 30), {"j0": 6.0})
    assert guess.coordinate("j0")[[0, -1]] == pytest.approx([0, 6])
    assert max(guess.drift.position.max(), guess.drift.velocity.max()) < 1e-9


def test_the_c_file_compiles_alone_and_gives_the_dynamics_and_their_jacobians(tmp_path, needs_compiler):
    from dae.native.library import compiler

    dae = hn.System(slider_crank()).dae()
    dae.save(tmp_path / "crank.c")
    library = tmp_path / "crank.so"
    subprocess.run([*compiler(), "-shared", "-fPIC", tmp_path / "crank.c", "-o", library, "-lm"], check=True)
    start, whole, ode, jacobian, slopes = (
        ca.external(f"holonom_{name}", str(library)) for name in ("start", "dae", "ode", "ode_jacobian", "dae_jacobian")
    )
    x, z, _, p = start.call([])
    rate = dae.names.x.index("shaft.rate")
    assert whole(x, z, 0, p, 0)[1].full() == pytest.approx(0, abs=1e-12)
    assert float(ode(x, 1, p, 0)[rate]) == pytest.approx(0.5)

    for function, derivative, arguments in [(ode, jacobian, [x, 1, p, 0]), (whole, slopes, [x, z + 1, 1, p, 0])]:
        point = ca.vertcat(*arguments)
        edges = np.cumsum([0, *(ca.DM(one).numel() for one in arguments)]).tolist()
        steps = ca.horzsplit(1e-6 * ca.DM.eye(point.numel()))
        sides = [[ca.vertcat(*function.call(ca.vertsplit(point + s * h, edges))) for h in steps] for s in (1, -1)]
        expected = (ca.horzcat(*sides[0]) - ca.horzcat(*sides[1])).full() / 2e-6
        assert derivative(*arguments).full() == pytest.approx(expected, abs=1e-6)


def test_the_saved_function_loads_in_casadi(tmp_path):
    dae = hn.System(flat_bob()).dae()
    dae.save(tmp_path / "bob.casadi")
    assert numbers(ca.Function.load(str(tmp_path / "bob.casadi"))(*start_of(dae))[1]) == pytest.approx(0)
    assert dae.z0[dae.names.z.index("rod[0].multiplier")] == pytest.approx(G)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda system: system.dae("gll"), "Did you mean 'ggl'"),
        (lambda system: system.dae("ggl", pole=3), "no gains"),
        (lambda system: system.dae(start={"pivot0": np.pi / 2}), "singular pose of the loop"),
        (lambda system: system.dae().at([0, 0]), "x must have 6 entries"),
        (lambda system: system.dae().save(ROOT / "dae.txt"), "'.c', '.casadi'"),
        (lambda system: system.dae().reach([0] * 6, hn.AnyState(positions={"middle": [5, 0, 0]})), "of 'middle'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(hn.ModelError, match=message):
        mistake(hn.System(parallelogram()))


@pytest.mark.parametrize("size", [1e-4, 1e3])
def test_idas_starts_with_the_options_at_any_size(size):
    system, time, torque = hn.System(crank_rocker(size, size**3)), 0.3 * size**0.5, 5 * size**4
    dae = system.dae()
    end = ca.integrator("flow", "idas", dae.problem, 0, time, dae.options())(x0=dae.x0, z0=dae.z0, u=torque)
    expected = hn.System(crank_rocker()).simulate(0.3, inputs={"motor": 5.0}).coordinate("j0")[-1]
    assert float(dae.at(end["xf"]).coordinate("j0")) == pytest.approx(expected, rel=1e-5)
