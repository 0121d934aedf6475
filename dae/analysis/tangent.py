"""The equations in joint space with their exact derivatives: what statics and linearisation start from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import casadi as ca
import numpy as np

from topology import Array, JointSpace, Numeric, column

from ..equations import Equations, equations_of_motion
from ..reactions import Reactions
from ..running.signals import Inputs, Signals
from .slopes import Jacobian


class Slopes:
    """An expression's `value` at a point, and on demand its derivatives by `xi`, `V`, `s`, `u`, `A`, `lam`.

    ξ is a small change of the pose, as `Chart.moved` makes it.
    """

    def __init__(self, value: Array, derive: Callable[[str], Array]) -> None:
        self.value, self._derive = value, derive

    def __getattr__(self, variable: str) -> Array:
        setattr(self, variable, slopes := self._derive(variable))
        return slopes

    @property
    def state(self) -> Array:
        """By ξ, V, s and u, side by side."""
        return np.hstack([self.xi, self.V, self.s, self.u])


class Expansion(NamedTuple):
    """The equations about one state. Lengths are in sizes, and efforts in joules."""

    balance: Slopes
    g_dot: Slopes
    g_ddot: Slopes
    s_dot: Slopes


class Operating(NamedTuple):
    """All joints' coordinates and rates, the forces' own states, the inputs and the parameters, at a time."""

    t: float
    Q: Array
    V: Array
    s: Array
    u: Array
    p: Array


class Solution(NamedTuple):
    """An expansion at the accelerations A and multipliers that the state causes, with G taken apart."""

    expansion: Expansion
    A: Array
    free: Array  # orthonormal columns Z with G Z = 0
    inverse: Array  # G⁺
    load: float  # the largest effort before the constraints bear their share [J]


class Tangent:
    """Expands the equations of a model. Every joint has its coordinates here, so any can be chosen as minimal."""

    def __init__(self, equations: Equations, tolerance: float, inputs: Inputs | None = None) -> None:
        """The functions among the `inputs` become part of the equations, and u is then added to them."""
        self.model = model = equations.model
        self.tolerance = 10 * tolerance  # weaker rows restrict nothing
        if not JointSpace.fits(equations.kinematics):
            equations = equations_of_motion(model, model.joints)
        self.equations, rows = equations, equations.rows
        law = Signals(equations.kinematics, inputs).law
        self.space = space = JointSpace(model, equations.kinematics)
        Q, V, A = space.Q, space.V, ca.SX.sym("A", space.V.numel())
        Q_dot = column(
            *(
                space.coordinate_rates(name, Q[own, 0], V[space.rates[name], 0])
                for name, own in space.coordinates.items()
            )
        )
        q, v, near = space.to_tree(equations.kinematics)
        s_dot = Reactions(equations).own_rates()
        expressions = [equations.balance, rows.g_dot, equations.g_ddot, s_dot]
        balance, *others = ca.substitute(
            expressions if law is None else ca.substitute(expressions, [equations.u], [equations.u + law]),
            [equations.q, equations.v, equations.v_dot, equations.kinematics.near],
            [q, v, ca.densify(ca.jtimes(v, column(Q, V), column(Q_dot, A))) if v.numel() else v, near],
        )
        self._expressions = [ca.densify(ca.jacobian(v, V).T @ balance), *others]
        self._symbols = [model.t, Q, V, equations.s, equations.u, model.p, A, equations.lam]
        self._values = Numeric.of(self._symbols, self._expressions)
        self.units, self.live = space.chart.scales(model.size)[1], rows.live
        own = np.ones(s_dot.numel())
        self._factors = [self.units, 1 / rows.scales, 1 / rows.scales, own]
        self._variables = {
            "xi": (Q, ca.jacobian(Q_dot, V), self.units),
            "V": (V, None, self.units),
            "s": (equations.s, None, own),
            "u": (equations.u, None, np.ones(equations.u.numel())),
            "A": (A, None, self.units),
            "lam": (equations.lam, None, 1 / rows.scales),
        }
        self._jacobians: dict[tuple[int, str], Jacobian] = {}

    def expand(self, point: Operating, A: Array, lam: Array) -> Expansion:
        """At given accelerations and multipliers, which are scaled as the expansion is."""
        arguments = (*point, A * self.units, lam / self.equations.rows.scales)

        def derive(index: int, variable: str) -> Array:
            by, spread, units = self._variables[variable]
            if (jacobian := self._jacobians.get((index, variable))) is None:
                jacobian = self._jacobians[index, variable] = Jacobian(
                    self._symbols, self._expressions[index], by, spread
                )
            return self._factors[index][:, None] * jacobian(*arguments) * units

        values = enumerate(self._values(*arguments))
        return Expansion(*(Slopes(self._factors[k] * value, partial(derive, k)) for k, value in values))

    def solve(self, point: Operating, *, at_rest: bool = False) -> Solution:
        """Finds A and the least λ. With `at_rest`, A is zero, and the balance keeps what λ cannot bear."""
        A = np.zeros(len(self.units))
        balance, g_dot, g_ddot, _ = self.expand(point, A, np.zeros(len(self.equations.rows)))
        left, sizes, right = np.linalg.svd(g_dot.V[self.live])
        rank = int(np.count_nonzero(sizes > self.tolerance))
        free, inverse = right[rank:].T, np.zeros(g_dot.V.T.shape)
        inverse[:, self.live] = right[:rank].T / sizes[:rank] @ left[:, :rank].T
        if not at_rest:
            A = accelerations(balance.A, free, inverse, balance.value, g_ddot.value)
        lam = -inverse.T @ (balance.value if at_rest else balance.value + balance.A @ A)
        return Solution(self.expand(point, A, lam), A, free, inverse, float(abs(balance.value).max(initial=0)))


def accelerations(M: Array, free: Array, inverse: Array, balance: Array, bias: Array) -> Array:
    """The A with G A + bias = 0 and Zᵀ(M A + balance) = 0, for one column or several."""
    forced = -inverse @ bias
    return forced - free @ np.linalg.solve(free.T @ M @ free, free.T @ (balance + M @ forced))
