"""The export of an overconstrained spatial loop, in which no fixed choice of rows lasts for a whole turn."""

import casadi as ca
import numpy as np
import pytest
from test_unseen_mechanisms import bennett, bennett_angle

import holonom as hn


@pytest.mark.parametrize(("formulation", "size"), [("baumgarte", 1e-3), ("ggl", 1), ("minimal", 1), ("ode", 100)])
def test_bennetts_linkage_coasts_through_whole_turns(formulation, size):
    system, times = hn.System(bennett(size)), np.linspace(1, 15, 15)
    start = system.assemble(rates={"j0": 1.0})
    dae = system.dae(formulation.replace("ode", "baumgarte"), start=start)
    if formulation == "ode":
        problem, options = {"x": dae.x, "ode": dae.ode(dae.x, 0, dae.p0, 0)}, {"abstol": 1e-9, "reltol": 1e-9}
        end = ca.integrator("flow", "erk", problem, 0, times, options)(x0=dae.x0)
        end = dae.at(end["xf"][:, -1])
    else:
        end = ca.integrator("flow", "idas", dae.problem, 0, times, dae.options())(x0=dae.x0, z0=dae.z0)
        end = dae.at(end["xf"][:, -1], end["zf"][:, -1])
    first, second = 1 + float(end.coordinate("j0")), bennett_angle(1.0) + float(end.coordinate("j1"))
    assert first > 2 * np.pi
    assert np.sin((second - bennett_angle(first)) / 2) == pytest.approx(0, abs=1e-5)
    assert float(end.energy.kinetic) == pytest.approx(start.energy.kinetic, rel=1e-4)


def test_a_plan_takes_bennetts_linkage_round():
    system = hn.System(bennett())
    plan = hn.OptimalControl(system, 2.0, end={"j0": 6.0}, cost=lambda now: now.input("motor") ** 2).solve()
    end = system.simulate(plan.t, inputs=plan.inputs)[-1]
    assert (end.coordinate("j0"), end.rate("j0")) == pytest.approx((6, 0), abs=1e-3)
    assert plan.reaction("j2").force[-1] == pytest.approx(end.reaction("j2").force, abs=1e-2)
