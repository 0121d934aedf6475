"""Slips in a user's own functions are refused wherever a function is taken."""

import math

import casadi as ca
import numpy as np
import pytest
from mechanisms import Z, pendulum

import holonom as hn


def with_part(part):
    mechanism = pendulum(0.3)
    mechanism.add("mine", part)
    return hn.System(mechanism).simulate(0.1)


def angle(motion):
    return motion.coordinate("pivot")


USES = {
    "input": lambda f: hn.System(pendulum()).simulate(0.1, inputs={"motor": f}),
    "path": lambda f: hn.System(pendulum()).kinematics(0.1, {"pivot": f}),
    "cost": lambda f: hn.OptimalControl(hn.System(pendulum()), 1.0, cost=lambda now: f(angle(now))),
    "driver": lambda f: with_part(hn.Driver("pivot", function=f)),
    "constraint": lambda f: with_part(hn.Holonomic(lambda motion: angle(motion) - f(motion.time))),
    "potential": lambda f: with_part(hn.Potential(lambda motion: f(angle(motion)))),
    "law": lambda f: with_part(hn.BodyTorque("rod", law=f, direction=Z)),
}


@pytest.mark.parametrize("use", USES)
def test_math_is_refused_even_where_a_comparison_hides_its_nan(use):
    with pytest.raises(hn.ModelError, match="not those of math"):
        USES[use](lambda x: max(0, math.sin(x)))


def test_math_on_constants_is_fine():
    run = USES["input"](lambda t: math.sin(ca.SX(0.5)) + math.cos(1) * t)
    assert run.input("motor") == pytest.approx(np.sin(0.5) + np.cos(1) * run.t)


@pytest.mark.parametrize("use", USES)
def test_a_stray_symbol_is_named(use):
    with pytest.raises(hn.ModelError, match="the symbol 'stray'"):
        USES[use](lambda x: ca.SX.sym("stray") * x)


@pytest.mark.parametrize(
    "slip",
    [
        lambda: with_part(hn.Holonomic(lambda motion: angle(motion) == 0)),
        lambda: with_part(hn.Nonholonomic(lambda motion: motion.rate("pivot") <= 1)),
        lambda: hn.System(hn.lagrangian(q := ca.SX.sym("q"), v := ca.SX.sym("v"), v**2, constraints={"g": q == 1})),
        lambda: hn.OptimalControl(hn.System(pendulum()), 1.0, end=hn.AnyState(where=lambda now: angle(now) == 1)),
    ],
)
def test_a_comparison_is_no_constraint(slip):
    with pytest.raises(hn.ModelError, match="is a comparison"):
        slip()
