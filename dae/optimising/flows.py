"""The exported ODE under an adaptive integrator whose derivatives are right in both modes, unlike those of IDAS."""

from typing import Any

import casadi as ca
import numpy as np

from topology import Array, Numeric, column

from .export import Export
from .transcription import Outcome


def integrator(
    problem: dict[str, ca.SX], scales: Array, times: Array, tolerance: float, *, stiff: bool = False
) -> ca.Function:
    """It takes and gives x over its `scales`."""
    sizes, scaled = ca.DM(scales), ca.SX.sym("x", len(scales))
    ode = ca.cse(ca.substitute(problem["ode"], problem["x"], scaled * sizes) / sizes)
    settings: dict[str, Any] = {"abstol": tolerance, "reltol": tolerance, "show_eval_warnings": False}
    settings["max_num_steps"] = 100_000
    plugin = "rosenbrock" if stiff else "erk"
    return ca.integrator("flow", plugin, problem | {"x": scaled, "ode": ode}, times[0], times[1:].tolist(), settings)


class Checker:
    """Measures a plan's error by integrating each of its intervals anew."""

    def __init__(self, export: Export, tolerance: float) -> None:
        x, _, u, p, t = export.symbols
        share, h = ca.SX.sym("share"), ca.SX.sym("h")
        ode = h * export.explicit_ode.call([x, u, p, t + share * h])[0]
        problem = {"x": x, "t": share, "p": column(u, p, t, h), "ode": ode}
        self._flow, self.export = integrator(problem, export.scales.x, np.arange(2.0), 1e-4 * tolerance), export
        self._drift = Numeric.of([x, p, t], [export.invariants])

    def errors(self, outcome: Outcome) -> tuple[float, float]:
        """The sum of the intervals' own errors or, if larger, ten times the drift; and the error of a whole replay.

        Each is in terms of the scale of x, or of its range.
        """
        t, x, u, p, scales = outcome.t, outcome.x, outcome.u, outcome.p, self.export.scales.x
        known = np.column_stack([u, np.tile(p, (len(u), 1)), t[:-1], np.diff(t)]).T
        sizes, replay = np.maximum(scales, np.ptp(x, axis=0)), x[0] / scales
        try:
            reached = self._flow(x0=(x[:-1] / scales).T, p=known)["xf"].full().T * scales
        except RuntimeError:
            return np.inf, np.inf
        drift = abs(self._drift.over(len(t), x, p, t[:, None])[0])
        drift = drift[:, : len(self.export.positions)] - 2 * drift[0].sum()  # a measured start is not the plan's fault
        own = float(np.append(abs(reached - x[1:]).sum(axis=0) / sizes, 10 * drift).max())
        for values, planned in zip(known.T, x[1:], strict=True):
            replay = self._flow(x0=replay, p=values)["xf"].full().ravel()
            if (apart := float(abs((replay * scales - planned) / sizes).max())) > 1e-2:
                break
        return own, apart


def unsteerable(export: Export, tangents: Array, x: Array, t: float) -> Array:
    """Rows, by the scaled state, that span what no input changes near x, such as a free body's momentum.

    The inputs are shaken for a while, because a car at rest can move sideways only after it has moved ahead.
    """
    own, _, u, p, time = export.symbols
    scales, nothing, count = export.scales, np.zeros((0, len(x))), tangents.shape[1]
    ode = export.explicit_ode.call([own, u, p, time])[0]
    effect = ca.jacobian(ode / ca.DM(scales.x), u) @ ca.diag(ca.DM(scales.u * scales.t))
    effects = Numeric.of([own, u, p, time], [effect])(x, export.u0, export.p0, t)[0].reshape(effect.shape)
    if not effects.any() or not np.isfinite(effects).all() or 2 * np.linalg.matrix_rank(effects, rtol=1e-6) >= count:
        return nothing
    strength = np.linalg.norm(effects, axis=0)
    kick = np.divide(scales.u, strength, out=scales.u.copy(), where=strength > 0)
    problem = {"x": own, "u": u, "p": p, "t": time, "ode": ode}
    flow = integrator(problem, export.scales.x, t + np.linspace(0, 2 * scales.t, count + 1), 1e-11)
    shaken = np.random.default_rng(0).standard_normal((len(kick), count))
    along, pushes, basis = ca.MX.sym("along", count), ca.MX.sym("pushes", *shaken.shape), tangents / scales.x[:, None]
    inputs = ca.repmat(ca.DM(export.u0), 1, count) + ca.diag(ca.DM(kick)) @ pushes
    end = flow(x0=ca.DM(x / scales.x) + ca.DM(basis) @ along, u=inputs, p=export.p0)["xf"][:, -1]
    slopes = ca.jacobian(end, ca.veccat(along, pushes), {"allow_reverse": False})
    try:
        carried, steered = np.hsplit(ca.Function("slopes", [along, pushes], [slopes])(0, shaken).full(), [count])
    except RuntimeError:
        return nothing
    left, sizes, _ = np.linalg.svd(np.linalg.lstsq(carried, steered)[0])
    return (basis @ left[:, sizes < 1e-8]).T  # type: ignore[no-any-return]
