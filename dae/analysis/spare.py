"""How the freedoms move that a prescribed motion leaves open.

The steered joints take the least sum of squared rates, as a pseudo-inverse gives them. What that leaves open takes the
least kinetic energy, which keeps an idle spin as it would be with no torque about it.
"""

import casadi as ca
import networkx as nx
import numpy as np

from topology import Array, Model, Motion, Numeric, column

from .actuation import motor_joints
from .corrector import Corrected, Corrector, along
from .slopes import Jacobian

_INERTIA = 1e-2  # the weight of the kinetic energy, where it is needed, against that of the rates


def steered(model: Model) -> list[str]:
    """The joints with motors or, in a mechanism with no inputs, those outside all loops that are no ball joints."""
    if model.inputs:
        return [*dict.fromkeys(motor_joints(model).values())]
    bridges = {frozenset(ends) for ends in nx.bridges(model.mechanism.graph)}
    return [name for name, one in model.joints.items() if {one.parent, one.child} in bridges and not one.world_rates]


class Spare:
    """Makes ½ vᵀW v least: W v = Jᵀμ holds for some impulses μ, and so does its derivative."""

    def __init__(self, corrector: Corrector) -> None:
        self.corrector, equations, space = corrector, corrector.equations, corrector.aims.space
        model, kinematics, v, v_dot = equations.model, equations.kinematics, equations.v, equations.v_dot
        units, scales, squares = column(equations.v_units), space.chart.scales(model.size)[1], ca.SX(0)
        for name in steered(model):
            motion = Motion(kinematics, relative=True)
            squares += ca.sumsqr(motion.resolve(motion.own_rates(name))[0] / column(scales[space.rates[name]]))
        inertial = _INERTIA / (model.mass * model.size**2) * ca.jtimes(equations.balance, v_dot, v)
        momenta = [units * ca.gradient(squares / 2, v), units * inertial]
        self._W, self._M, self._spread = (
            Jacobian([*corrector.pose, v], linear, v, ca.diag(units)) for linear in (*momenta, kinematics.q_dot)
        )
        (y, y_dot, _), share, impulses = corrector.y, ca.SX.sym("share"), ca.SX.sym("mu", corrector.J.size1())
        excess = momenta[0] + share * momenta[1] - corrector.J.T @ impulses
        rate = along(excess, [equations.t, equations.q, v, y], [ca.SX(1), kinematics.q_dot, v_dot, y_dot])
        self._excess = Numeric.of([*corrector.pose, v, v_dot, y_dot, impulses, share], [rate])

    def __call__(self, t: Array, found: Corrected, targets: Array, p: Array, rank: int, pace: float) -> Corrected:
        """One sample, with its open rates and accelerations chosen. `rank` is that of J at ordinary poses."""
        units, pose = self.corrector.equations.v_units, (float(t[0]), found.jets[0, 0], found.near[0], targets[0, 0], p)
        left, sizes, right = np.linalg.svd(self.corrector.jacobian(*pose))
        W, spread = self._W(*pose, units), self._spread(*pose, units)
        Z = right[rank:].T
        share = float(np.linalg.eigvalsh(Z.T @ W @ Z)[0] < 1e-10)
        W = W + self._M(*pose, units) if share else W
        release, jets = Z @ np.linalg.solve(Z.T @ W @ Z, Z.T), found.jets.copy()
        jets[0, 1] -= spread @ (release @ (W @ (found.v[0] / units)))
        found = self.corrector(t, jets, found.near, targets, p, pace)
        impulses = left[:, :rank] / np.maximum(sizes[:rank], 1e-12) @ (right[:rank] @ (W @ (found.v[0] / units)))
        change = release @ self._excess(*pose, found.v[0], found.v_dot[0], targets[0, 1], impulses, share)[0]
        found.jets[0, 2] -= spread @ change
        found.v_dot[0] -= units * change
        return found
