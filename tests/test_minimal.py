"""Minimal coordinates: trees however they are written, and loops by partitioning."""

import casadi as ca
import numpy as np
import pytest
from mechanisms import G, Z, bob, random_body, rod

import holonom as hn
from holonom import testing


def chain(links, loose=None, normal=Z):
    """Links of 0.5 m and 1 kg in a zigzag: on skew hinges, or as particles on rods with `loose` joints."""
    mechanism, parent = hn.Mechanism(gravity=[0, -G, 0]), "ground"
    steps = [[0.3, -0.4, 0], [-0.5, 0, 0] if loose is hn.Planar else [0, -0.3, 0.4]]
    knots = np.cumsum([[0, 0, 0], *(steps[k % 2] for k in range(links))], axis=0)
    mechanism.add("ground", hn.Point("ground", knots[0]))
    for k in range(links):
        body = mechanism.add(f"link{k}", hn.Body(1.0, knots[k + 1]) if loose else rod(knots[k], knots[k + 1]))
        mechanism.add(body, hn.Point(body, knots[k + 1]))
        if loose:
            mechanism.add(f"loose{k}", loose("ground", body, **({"axis": normal} if loose is hn.Planar else {})))
            mechanism.add(f"hold{k}", hn.Distance([parent, body]))
        else:
            mechanism.add(f"hold{k}", hn.Revolute(parent, body, at=knots[k], axis=[k % 2, 0.1, 1]))
        parent = body
    return mechanism


def assert_minimal(system, **settings):
    """However rough the steps, nothing drifts. With fine ones, the run is that of the multipliers."""
    exact = system.simulate(1, tolerance=1e-11, **settings)
    run, rough = (
        system.simulate(1, tolerance=tolerance, integrator="erk", formulation="minimal", **settings)
        for tolerance in (1e-11, 1e-2)
    )
    testing.assert_drift(rough, position=1e-12, velocity=1e-11)
    testing.assert_runs_agree(run, exact, 1e-6)
    assert run.reaction("hold0").force == pytest.approx(exact.reaction("hold0").force, abs=1e-3)
    return run, exact


@pytest.mark.parametrize(
    ("coordinates", "loose"), [("absolute", None), ("joint", hn.Floating), ("absolute", hn.Free), ("joint", hn.Planar)]
)
def test_a_chain_cannot_drift_and_still_has_reactions(coordinates, loose):
    assert_minimal(hn.System(chain(3, loose), coordinates, compile=False))


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_of_tumbling_bodies_on_rods_cannot_drift(seed):
    """With the last seed no rod leads to the ground."""
    rng = np.random.default_rng(seed)
    mechanism = hn.Mechanism(gravity=rng.normal(0, 4, 3), parameters={"length": 1.0, "x": 0.2})
    bodies = ["ground"] if seed < 2 else []
    for k in range(3):
        body = mechanism.add(f"body{k}", hn.Body(**random_body(rng)))
        mechanism.add(f"loose{k}", hn.Floating("ground", body))
        if bodies:
            ends = [
                mechanism.add(f"{k}{end}", hn.Point(end, ["x", *rng.uniform(-1, 1, 2)]))
                for end in (body, str(rng.choice(bodies)))
            ]
            length = "length" if k == 1 else None
            mechanism.add(f"hold{2 - k}", hn.Distance(ends[:: rng.choice([1, -1])], length))
        bodies.append(body)
    system = hn.System(mechanism, compile=False)
    start = system.assemble(
        rates={"loose2": rng.normal(size=6)} if seed == 2 else {}, parameters={"length": 0.8, "x": 0.5}
    )

    run, exact = assert_minimal(system, start=start)

    assert run.coordinate("loose2") == pytest.approx(exact.coordinate("loose2"), abs=1e-6)
    assert_minimal(system, start=run[-1])


def test_a_law_pushes_a_particle_on_a_rod_by_its_own_joints_name():
    mechanism = chain(2, hn.Floating)
    mechanism.add("push", hn.BodyForce("link1"))

    def law(t, motion):
        return ca.sin(3 * t) - 2 * motion.rate("loose1")[:3]

    run, _ = assert_minimal(hn.System(mechanism, compile=False), inputs={"push": law})

    assert abs(run.energy.work).max() > 0.1
    testing.assert_energy_balance(run)


def test_rods_that_leave_their_particles_plane_still_hold():
    system = hn.System(chain(2, hn.Planar, normal=[0.3, 0, 1]), compile=False)

    testing.assert_formulations_agree(system, 0.5, formulations=["baumgarte", "minimal"])


def test_a_failed_run_on_rods_leaves_its_part_under_the_users_names():
    mechanism = bob()
    mechanism.add("push", hn.BodyForce("bob"))

    with pytest.raises(hn.SimulationError, match="'push'") as caught:
        hn.System(mechanism).simulate(
            1, inputs={"push": lambda t: [0, 0, 0 * t + ca.sqrt(0.3 - t)]}, formulation="minimal"
        )

    assert caught.value.partial.t[-1] == pytest.approx(0.3, abs=0.02)
    assert caught.value.partial.multiplier("rod")[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("twice", [False, True])
def test_a_bob_loops_the_loop(twice):
    """A second rod closes a loop, so that independent coordinates must be chosen again and again."""
    mechanism = bob(at=(0, -1, 0), velocity=(8, 0, 0))
    if twice:
        mechanism.add("axle", hn.Point("ground", [0, 0, 1]))
        mechanism.add("stay", hn.Distance(["axle", "bob"]))

    run = hn.System(mechanism).simulate(4, formulation="minimal", tolerance=1e-10)

    assert run.position("bob")[:, 1].max() > 0.999
    assert run.multiplier("rod") == pytest.approx(64 - 2 * G - 3 * G * run.position("bob")[:, 1], abs=1e-4)
