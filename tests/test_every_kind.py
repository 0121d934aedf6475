"""Every kind of part works from the file, in every formulation and in every export.

The stations are included side by side in one turned workshop, and each must move as it does alone.
"""

from functools import cache

import casadi as ca
import numpy as np
import pytest
from pytest import approx
from saved import reloaded
from scipy.spatial.transform import Rotation
from stations import GRAVITY, STATIONS

import holonom as hn

END = 0.2
TURN = Rotation.from_rotvec([0.3, -1.1, 2.0]).as_matrix()
SHIFT = np.array([3.0, -1.0, 2.0])
WITH_FUNCTIONS = ("holonomic", "nonholonomic", "potential")


def pull(x, t):
    return -9 * t * x


@cache
def workshop():
    mechanism = hn.Mechanism(gravity=TURN @ GRAVITY)
    for name in [name for name in STATIONS if name not in WITH_FUNCTIONS]:
        mechanism.include(STATIONS[name], f"{name}.", SHIFT, TURN)
    mechanism = reloaded(mechanism)
    for name in WITH_FUNCTIONS:
        mechanism.include(STATIONS[name], f"{name}.", SHIFT, TURN)
    mechanism.add("field", hn.ForceField("drag.body", lambda x, t: pull(x - SHIFT, t)))
    return hn.System(mechanism, compile=False)


@cache
def alone(name):
    mechanism = STATIONS[name].copy()
    if name == "drag":
        mechanism.add("field", hn.ForceField("body", pull))
    return hn.System(mechanism, compile=False).simulate([0, END], tolerance=1e-10).position("body")[-1]


def strays(position):
    """The stations that do not end where they do alone."""
    ends = {name: (np.ravel(position(f"{name}.body")) - SHIFT) @ TURN for name in STATIONS}
    return [name for name, end in ends.items() if end != approx(alone(name), abs=1e-5)]


def test_the_workshop_holds_every_kind():
    public = (getattr(hn, name) for name in hn.__all__)
    kinds = {kind for kind in public if hasattr(kind, "section")} - {hn.Joint, hn.Constraint, hn.Force, hn.Shape}
    assert {type(part) for parts in workshop().mechanism.sections.values() for part in parts.values()} == kinds


@pytest.mark.parametrize("formulation", ["baumgarte", "index1", "ggl", "minimal"])
def test_every_kind_runs_and_balances_its_energy(formulation):
    integrator = "idas" if formulation in ("index1", "ggl") else "erk"
    run = workshop().simulate([0, END], formulation=formulation, integrator=integrator)
    assert not strays(run[-1].position)
    assert run.energy.balance == approx(0, abs=1e-3)


@pytest.mark.parametrize("formulation", ["baumgarte", "index1", "ggl", "index2", "minimal"])
def test_every_kind_exports(formulation):
    dae = workshop().dae(formulation)
    integrator = ca.integrator("run", "idas", dae.problem, 0, END, dae.options())
    end = integrator(x0=dae.x0, z0=dae.z0, u=dae.u0, p=dae.p0)
    results = dae.at(end["xf"], end["zf"], t=END)
    assert not strays(lambda name: results.position(name).full())


def test_every_kind_starts_consistently_at_index_3():
    dae = workshop().dae("index3")
    assert dae.function(dae.x0, dae.z0, dae.u0, dae.p0, dae.t0)[1].full() == approx(0, abs=1e-8)


def test_a_table_of_samples_compiles(needs_compiler):
    run = hn.System(STATIONS["driver"], compile=True).simulate([0, END], integrator="erk")
    assert run.coordinate("joint")[-1] == approx(np.sin(3 * END), abs=1e-6)
