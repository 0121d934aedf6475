"""A simulation as a CasADi function of its start, its inputs and the parameters."""

import casadi as ca
import numpy as np

from topology import Array, column

from .export import Export
from .flows import integrator
from .reactions import Reactions
from .runs import SAME_TIME
from .signals import Signals
from .switches import Switches


def simulation(
    export: Export, times: Array, signals: Signals, law: ca.SX, result: ca.SX, tolerance: float
) -> ca.Function:
    """(x, p, added) → (the `result` at each time, the last x). Inputs are the `signals`, the `law` and what is `added`.

    That has a column for each interval between the times. The last time has the inputs of the last interval.
    """
    x, _, u, p, t = export.symbols
    ramp, since = ca.SX.sym("ramp", u.numel()), ca.SX.sym("since")
    ode = export.explicit_ode.call([x, u + ramp * (t - since) + law, p, t])[0]
    close = SAME_TIME * (times[-1] - times[0])
    breaks = np.append(signals.breaks, Switches(ode, t, p).between(times[0], times[-1], export.p0))
    breaks = np.unique(breaks[(breaks > times[0]) & (breaks < times[-1])])
    after = np.searchsorted(times, breaks)
    apart = np.minimum(times[after] - breaks, breaks - times[after - 1]) > close
    grid = np.union1d(times, breaks[apart & (np.diff(breaks, prepend=-np.inf) > close)])
    stiff = any(one.force.stiff for one in export.equations.loadings.values())
    problem = {"x": x, "u": column(u, ramp, since), "p": p, "t": t, "ode": ode}
    flow = integrator(export, problem, grid, tolerance, stiff=stiff)

    start, given, added = (
        ca.MX.sym("x", x.numel()),
        ca.MX.sym("p", p.numel()),
        ca.MX.sym("added", u.numel(), len(times) - 1),
    )
    (values, slopes), scales = signals.pieces(grid, close), ca.DM(export.scales.x)
    inputs = ca.DM(values.T) + added[:, (np.searchsorted(times[:-1], grid, side="right") - 1).tolist()]
    controls = ca.vertcat(inputs, ca.DM(slopes.T), ca.DM(grid).T)[:, :-1]
    states = ca.horzcat(start, ca.diag(scales) @ flow(x0=start / scales, u=controls, p=given)["xf"])
    shown = np.searchsorted(grid, times).tolist()
    read = ca.Function("read", [x, u, p, t], [ca.substitute(result, u, u + law)], {"cse": True}).map(len(times))
    results = read(states[:, shown], inputs[:, shown], given, ca.DM(times).T)
    return ca.Function("simulation", [start, given, added], [results, states[:, -1]])


def with_own_states(export: Export, law: ca.SX) -> ca.Function:
    """(x, u, p) → x with the forces' own states at their start values, which may depend on the loads that they cause."""
    equations, (x, _, u, p, t) = export.equations, export.symbols
    starts = Reactions(equations).with_loads(column(*(one.start for one in equations.evolutions.values())))
    starts = export.explicit(ca.substitute(starts, equations.lam, export.form.lam))[0]
    (starts,) = ca.substitute([ca.substitute(starts, u, u + law)], [t], [ca.SX(export.t0)])
    known, count = column(equations.q, equations.v, u, p), equations.s.numel()
    solve = ca.rootfinder("own", "newton", {"x": equations.s, "p": known, "g": equations.s - starts})
    return ca.Function("own", [x, u, p], [column(equations.q, equations.v, solve(export.x0[-count:], known))])
