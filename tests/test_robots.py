"""Robots from other projects. The files are found through environment variables, and the tests skip without them.

HOLONOM_ROBOTS      a folder with the robots of Gepetto/example-parallel-robots that are named below
HOLONOM_ROBOT_DATA  the `robots` folder of the example-robot-data package
HOLONOM_SLOW        if set, every URDF in that package is compared with Pinocchio
"""

import os
from pathlib import Path

import numpy as np
import pytest
from robots import quietly
from saved import reloaded

import holonom as hn


def folder(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


def assert_runs_soundly(mechanism, dof):
    system = hn.System(reloaded(mechanism), compile=False)
    run = system.simulate(1.0)
    assert system.dof == dof
    assert run.drift.position.max() < 1e-6
    assert abs(run.energy.balance).max() < 1e-3 * run.energy.kinetic.max()  # the delta crosses singular poses
    for stop in mechanism.forces.values():
        if isinstance(stop, hn.JointStop):
            assert stop.lower - 1e-6 <= run.coordinate(stop.joint)[0] <= stop.upper + 1e-6
    return run


# A `6d` loop ends in two hinged beads that are welded together, and so may spin as one: a freedom beyond the motors'.
@pytest.mark.parametrize(
    ("name", "motors", "beads"),
    [("5bar_linkage", 2, 1), ("5bar_linkage_iso3d", 2, 0), ("robot_delta", 2, 3), ("digit_like", 6, 3)],
)
def test_a_robot_drawn_open_assembles_and_falls(name, motors, beads):
    mechanism = quietly(folder("HOLONOM_ROBOTS") / name / "robot.urdf")
    assert sum(isinstance(force, hn.Motor) for force in mechanism.forces.values()) == motors
    assert_runs_soundly(mechanism, motors + beads)


@pytest.mark.parametrize("floating", [True, False])
def test_cassie_keeps_her_loops_and_all_her_limits(floating):
    """Each leg is a chain of eight hinges. Its Achilles rod, on a ball and a hinge, takes two freedoms of those."""
    path = folder("HOLONOM_ROBOT_DATA") / "cassie_description/robots/cassie_v2.sdf"
    mechanism = quietly(path, floating=floating)
    assert sum(isinstance(force, hn.JointStop) for force in mechanism.forces.values()) == 16
    run = assert_runs_soundly(mechanism, 2 * 6 + 6 * floating)
    if floating:
        fall = run.center_of_mass[-1] - run.center_of_mass[0]
        assert fall == pytest.approx([0, 0, -9.81 / 2], abs=1e-6)


def pytest_generate_tests(metafunc):
    if "packaged" in metafunc.fixturenames:
        paths = sorted(Path(os.environ["HOLONOM_ROBOT_DATA"]).rglob("*.urdf")) if os.environ.get("HOLONOM_SLOW") else []
        metafunc.parametrize("packaged", paths, ids=[path.stem for path in paths])


DEFECTS = {
    "alex_psyonic_hands": "no joint 'index_q1'",  # which its mimics name
    "romeo": "'RHand'.* no inertia",  # its fingers have no mass
    "romeo_laas_small": "'body'.* negative principal moment",
    "ur3": "has no <link>",
}


def test_a_urdf_agrees_with_pinocchio_or_has_a_defect(packaged):
    if packaged.stem in DEFECTS:
        with pytest.raises(hn.ModelError, match=DEFECTS[packaged.stem]):
            hn.System(quietly(packaged))
        return
    pin = pytest.importorskip("pinocchio")
    system, model = hn.System(quietly(packaged), compile=False), pin.buildModelFromUrdf(str(packaged))
    names, rng = list(model.names)[1:], np.random.default_rng(0)
    angles, v = rng.uniform(-1, 1, model.nv), rng.uniform(-2, 2, model.nv)
    given = (dict(zip(names, values, strict=True)) for values in (angles, v))
    terms = system.equations(system.assemble(*given, project=False))  # Pinocchio leaves mimics free
    order, q = [terms.names.v.index(name) for name in names], pin.integrate(model, pin.neutral(model), angles)
    M, bias = pin.crba(model, model.createData(), q), pin.nonLinearEffects(model, model.createData(), q, v)
    assert len(terms.v) == model.nv
    assert terms.M[np.ix_(order, order)] == pytest.approx(M, abs=1e-10, rel=0)
    assert -(terms.C + terms.G)[order] == pytest.approx(bias, abs=1e-10, rel=0)
