"""A formulation as the integrators see it: dimensionless, on the time interval 0 to 1, with everything else an input.

Each state is divided by its typical size times the tolerance, and the integrator's absolute tolerance is 1. So the
same compiled code serves every start, duration, tolerance and system of units.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from topology import Array, JointSpace, Motion, Numeric, column

from ..equations import Equations
from ..gains import Tuning
from ..native.library import Library

_ARGUMENTS, _RESULTS = ["t", "x", "z", "p", "u"], ["ode", "alg", "quad"]
SMALL = 30  # states, for which a dense Jacobian costs little
_ALARM_RATE = 1e-9  # too small for the error control to notice


class Form(NamedTuple):
    """ẋ = ode and 0 = alg, in the equations' symbols, `z` and `gains`. `risk` is 1 where the branch may be lost."""

    gains: ca.SX
    ode: ca.SX
    lam: ca.SX
    risk: ca.SX
    z: ca.SX = ca.SX(0, 1)
    alg: ca.SX = ca.SX(0, 1)
    faint: ca.SX = ca.SX(0, 1)  # gains that couple all states, but only off the constraints
    milder: ca.SX | None = None  # the gains for Newton's matrix


class Program:
    """The integrator's state is x, the cut joints' rough coordinates, the work done, the gap watchers and the alarms.

    Its parameters are the segment's start, length and inner bounds, the inputs' values and slopes, p, the gains,
    the scales of the state, their inverses, and the tolerance.
    """

    def __init__(self, equations: Equations, space: JointSpace, form: Form) -> None:
        self.equations, self.form = equations, form
        kinematics = equations.kinematics
        power = ca.substitute(equations.power, equations.lam, form.lam)
        self._gaps = column(*(one.gaps for one in equations.loadings.values()))
        followers = [self._near_rate(space, name) for name in kinematics.nears]
        followers += [] if power.is_zero() else [power]
        self.works, self.nx = not power.is_zero(), equations.x.numel()
        self.recorded = self.nx + column(*followers).numel()
        # A watcher follows asinh(gap), whose steep middle makes the error control approach a contact in short steps.
        watchers = ca.jtimes(ca.asinh(self._gaps), column(equations.t, equations.x), column(1, form.ode))
        limits = list(self._limits())
        self.breaches = [message for message, _ in limits]
        # These are loud enough for the error control to find their moment.
        loud = ((1e6 / _ALARM_RATE) * outside for _, outside in limits)
        alarms = column(*([] if form.risk.is_zero() else [form.risk]), *loud)
        rates = column(form.ode, *followers, watchers if self._gaps.numel() else [])
        self.smooth, self.size = rates.numel(), rates.numel() + alarms.numel()

        self.tau, self.y, nu = ca.SX.sym("tau"), ca.SX.sym("y", self.size), equations.u.numel()
        start, length, earliest, latest = (ca.SX.sym(name) for name in ("start", "length", "earliest", "latest"))
        value, slope = ca.SX.sym("value", nu), ca.SX.sym("slope", nu)
        scale, inverse = ca.SX.sym("scale", self.smooth), ca.SX.sym("inverse", self.smooth)
        self.P = column(start, length, earliest, latest, value, slope, equations.p, form.gains, scale, inverse)
        self.P = column(self.P, ca.SX.sym("tolerance"))
        state = self.y[: self.smooth, 0] * scale
        self._symbols = [equations.t, equations.x, kinematics.near, equations.u]
        self._values = [
            ca.fmin(ca.fmax(start + length * self.tau, earliest), latest),  # so a jump at either end stays outside
            state[: self.nx, 0],
            state[self.nx : self.nx + kinematics.near.numel(), 0],
            value + slope * (length * self.tau),
        ]
        # Once at risk the motion freezes. That ends a hopeless run at once, and if only a trial stage strayed, it
        # makes the integrator take the step again, shorter.
        self._factors = (length if form.risk.is_zero() else length * (self.y[self.smooth] == 0)) * inverse
        ode, alg = self.scaled(ca.vertcat(rates * self._factors, _ALARM_RATE * alarms), form.alg)
        self._inputs = [self.tau, self.y, form.z, self.P, ca.SX(0, 1)]
        self.function = ca.Function("rhsF", self._inputs, [ode, alg, ca.SX(0, 1)], _ARGUMENTS, _RESULTS, {"cse": True})
        self.library = Library(self.function)

    def scaled(self, *expressions: ca.SX) -> list[ca.SX]:
        """Expressions of t, x, near and u in the integrator's own terms."""
        return ca.substitute([ca.densify(one) for one in expressions], self._symbols, self._values)

    def _near_rate(self, space: JointSpace, name: str) -> ca.SX:
        motion, near = Motion(self.equations.kinematics, relative=True), self.equations.kinematics.nears[name]
        return motion.resolve(space.coordinate_rates(name, near, motion.own_rates(name, near)))[0]

    def _limits(self) -> Iterator[tuple[str, ca.SX]]:
        """What to say, and when, as a joint or a constraint leaves the range in which it means anything."""
        model, kinematics = self.equations.model, self.equations.kinematics
        for name, joint in model.joints.items():
            if joint.bounds:
                motion, (low, high) = Motion(kinematics), joint.bounds
                (q,) = motion.resolve(motion.coordinate(name))
                outside = ca.mmax(ca.fmax(low - q, q - high)) > 1e-7 * (high - low)
                remedy = "Make it longer, or add a joint stop a little before."
                yield f"The joint {name!r} has reached the end of its range. {remedy}", outside
        for name, constraint in model.constraints.items():
            if breakdown := constraint.breakdown(motion := Motion(kinematics, name)):
                yield f"The constraint {name!r} {breakdown[0]}", motion.resolve(breakdown[1])[0]

    def scales(self, tuning: Tuning, p: Array, tolerance: float) -> Array:
        """The error allowed in each state but the alarms."""
        equations, kinematics = self.equations, self.equations.kinematics
        near = np.full(kinematics.near.numel(), max(tolerance, 1e-6))
        if self._near_slides.any():
            near[self._near_slides] *= tuning.size
        work = [tolerance * equations.model.mass * (tuning.size * tuning.pace) ** 2] * self.works
        own = tolerance * equations.scales(tuning.size, tuning.pace, p)
        return np.concatenate([own, near, work, np.full(self._gaps.numel(), 1e-5)])

    @cached_property
    def _near_slides(self) -> np.typing.NDArray[np.bool_]:
        model = self.equations.model
        moves = [move for name in self.equations.kinematics.nears for move in model.moves[name]]
        return np.array([all(move.slides) for move in moves for _ in range(move.nq)], bool)

    def controlled(self, function: ca.Function, law: ca.SX) -> ca.Function:
        """`function` with a law of t and the state added to the inputs. The equations themselves stay as compiled."""
        control = ca.Function("law", [self.tau, self.y, self.P], self.scaled(law))
        tau, y, z, P, u = (ca.MX.sym(name, *function.size_in(name)) for name in _ARGUMENTS)
        head, value, tail = ca.vertsplit(P, [0, 4, 4 + law.numel(), P.numel()])
        results = function.call([tau, y, z, ca.vertcat(head, value + control(tau, y, P), tail), u])
        return ca.Function("rhsF", [tau, y, z, P, u], results, _ARGUMENTS, _RESULTS)

    @staticmethod
    def flushed(function: ca.Function) -> ca.Function:
        """`function` with tiny rates made zero. A Gaussian's far tail makes an implicit method's norms underflow."""
        arguments = [ca.MX.sym(name, *function.size_in(name)) for name in _ARGUMENTS]
        ode, *rest = function.call(arguments)
        return ca.Function("rhsF", arguments, [ode * (ca.fabs(ode) > 1e-60), *rest], _ARGUMENTS, _RESULTS)

    @staticmethod
    def for_sundials(function: ca.Function) -> ca.Function:
        """`function` under the name, and with the outputs, that IDAS and CVODES look for."""
        arguments = [ca.MX.sym(name, *function.size_in(name)) for name in _ARGUMENTS]
        results = function.call(arguments, False, True)[:2]
        # Or CasADi works out a dense sparsity pattern, in cubic time, that it never uses for an ODE.
        options = {"is_diff_in": [bool(function.numel_in("z"))] * len(arguments)}
        return ca.Function("daeF", arguments, results, _ARGUMENTS, _RESULTS[:2], options)

    @cached_property
    def kinematic_jacobian(self) -> ca.Function:
        """∂q̇/∂x alone, which is all that Newton's method needs while nothing is stiff."""
        equations = self.equations
        rates = ca.vertcat(equations.kinematics.q_dot, ca.SX(self.smooth - equations.q.numel(), 1))
        (rates,) = self.scaled(rates * self._factors)
        return self._jacobian(rates, ca.SX(0, 1), with_time=False)

    def exact_jacobian(self, *, with_time: bool) -> ca.Function:
        """By differentiation, whose cost grows with the square of the mechanism's size."""
        ode, alg, _ = self.function.call(self._inputs)
        return self._jacobian(ode[: self.smooth, 0], alg, with_time=with_time)

    def _jacobian(self, rates: ca.SX, alg: ca.SX, *, with_time: bool) -> ca.Function:
        """The alarms get neither rows nor columns, so that no rounding from the linear solver can set one off."""
        alarms = self.size - self.smooth
        unknowns = column(
            self.y[: self.smooth, 0], ca.SX.sym("none", alarms), self.form.z, self.tau if with_time else []
        )
        whole = ca.jacobian(ca.vertcat(rates, ca.SX(alarms, 1), alg), unknowns)
        whole = ca.SX(whole.sparsity(), ca.cse(whole.nz[:]))  # on the matrix itself, cse needs room for its zeros too
        return ca.Function("jacF", self._inputs, self._blocks(whole, with_time=with_time))

    def differenced_jacobian(self, function: ca.Function, *, with_time: bool) -> ca.Function:
        """By differences of an ODE's `function`, which need nothing more built or compiled.

        With time they are central, because a Rosenbrock method's order rests on them.
        """
        arguments = [ca.MX.sym(name, *function.size_in(name)) for name in _ARGUMENTS]
        tau, y, z, P, u = arguments
        if self.form.milder is not None and not with_time:
            P = ca.Function("milder", [self.P], [ca.substitute(self.P, self.form.gains, self.form.milder)])(P)
        steps = (1e-6 if with_time else 1e-8) * (ca.fabs(y[: self.nx]) + 1 / P[-1])
        pattern, colours = self._pattern if not with_time or self.smooth == self.nx else self._dense
        count, groups = colours.size2(), ca.DM.ones(colours)
        shifts = ca.vertcat(ca.diag(steps) @ groups, ca.MX(self.size - self.nx, count))
        mapped = function.map(count, [True, False, True, True, True], [False] * 3)

        def rates(sign: int) -> ca.MX:
            return mapped.call([tau, ca.repmat(y, 1, count) + sign * shifts, z, P, u])[0]

        behind = rates(-1) if with_time else ca.repmat(function.call([tau, y, z, P, u])[0], 1, count)
        changes = (rates(1) - behind)[: self.smooth, :]
        slopes = ca.mac(changes, groups.T @ ca.diag(1 / ((1 + with_time) * steps)), ca.MX.zeros(pattern))
        whole = ca.horzcat(slopes, ca.MX(self.smooth, self.size - self.nx))
        if with_time:
            later, earlier = (function.call([tau + shift, y, z, P, u])[0] for shift in (1e-8, -1e-8))
            whole = ca.horzcat(whole, (later - earlier)[: self.smooth] / 2e-8)
        whole = ca.vertcat(whole, ca.MX(self.size - self.smooth, whole.size2()))
        return ca.Function("jacF", arguments, self._blocks(whole, with_time=with_time))

    @cached_property
    def _pattern(self) -> tuple[ca.Sparsity, ca.Sparsity]:
        """Which rates depend on which of x, and groups of x that can be varied at once, as no rate has two of them."""
        if self.nx <= SMALL:
            return self._dense
        ode = ca.substitute(self.form.ode, self.form.faint, ca.SX.zeros(self.form.faint.numel(), 1))
        own = ca.jacobian_sparsity(ode, self.equations.x)
        if own.nnz() > own.numel() / 2:
            return self._dense
        # The states after x feed nothing back, so Newton's method does without their rows.
        return ca.vertcat(own, ca.Sparsity(self.smooth - self.nx, self.nx)), own.uni_coloring()

    @property
    def _dense(self) -> tuple[ca.Sparsity, ca.Sparsity]:
        return ca.Sparsity.dense(self.smooth, self.nx), ca.Sparsity.diag(self.nx)

    def quickest(self, y: Array, P: Array) -> float:
        """About how many steps an explicit method needs for the quickest mode at y, by the power method."""
        nx, rates = self.nx, self._numeric
        size, here = 1e-7 / P[-1], rates(0.0, y, y[:0], P)[0][: self.nx]
        direction, growths = np.random.default_rng(0).standard_normal(nx), []
        for _ in range(10):
            moved = y.copy()
            moved[:nx] += size * direction / np.linalg.norm(direction)
            direction = (rates(0.0, moved, y[:0], P)[0][:nx] - here) / size
            growths.append(float(np.linalg.norm(direction)))
            if not 0 < growths[-1] < np.inf:
                return growths[-1]
        return math.sqrt(math.sqrt(math.prod(growths[-4:])))

    @cached_property
    def _numeric(self) -> Numeric:
        return Numeric(self.function)

    def _blocks[T: (ca.SX, ca.MX)](self, whole: T, *, with_time: bool) -> list[T]:
        """The outputs that CasADi expects: by x, z and perhaps t, of ode, alg and perhaps quad."""
        n, m = self.size, self.size + self.form.z.numel()
        rows = [(0, n), (n, m), (m, m)][: 2 + with_time]
        columns = [(0, n), (n, m), (m, m + 1)][: 2 + with_time]
        return [whole[a:b, c:d] for c, d in columns for a, b in rows]

    def parameters(self, p: Array, gains: Array, scales: Array, tolerance: float) -> Array:
        """P, with the segment and the inputs left for `set_segment`."""
        return np.concatenate([np.zeros(4 + 2 * self.equations.u.numel()), p, gains, scales, 1 / scales, [tolerance]])

    def set_segment(self, P: Array, start: Any, end: Any, value: Array, slope: Array | float) -> None:
        """Fills in the head of P or, for many segments, of each of its columns."""
        inside, nu = 1e-13 * (abs(start) + abs(end)), len(value)
        P[:4] = start, end - start, start + inside, end - inside
        if nu:
            P[4 : 4 + nu], P[4 + nu : 4 + 2 * nu] = value, slope
