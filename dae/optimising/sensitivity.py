"""A simulation as a CasADi function of its start, its inputs and the parameters."""

import casadi as ca
import numpy as np

from topology import Numeric, column

from ..reactions import Reactions
from ..running.runs import SAME_TIME
from ..running.signals import Signals
from ..running.simulation import Record
from ..running.switches import Switches
from .export import Export
from .flows import integrator

_PROBE = 1e-2  # of the scales


def simulation(
    export: Export, run: Record, signals: Signals, law: ca.SX, result: ca.SX, tolerance: float
) -> ca.Function:
    """(x, p, added) → (the `result` at each time of a `run`, the last x).

    The inputs are the `signals`, the `law` and what is `added`. That has a column for each interval between the times,
    of which the last also holds at the end.
    """
    x, _, u, p, t = export.symbols
    times, ramp, since = run.t, ca.SX.sym("ramp", u.numel()), ca.SX.sym("since")
    ode = export.explicit_ode.call([x, u + ramp * (t - since) + law, p, t])[0]
    close = SAME_TIME * (times[-1] - times[0])
    breaks = np.append(signals.breaks, Switches(ode, t, p).between(times[0], times[-1], export.p0))
    breaks = np.unique(breaks[(breaks > times[0]) & (breaks < times[-1])])
    after = np.searchsorted(times, breaks)
    apart = np.minimum(times[after] - breaks, breaks - times[after - 1]) > close
    grid = np.union1d(times, breaks[apart & (np.diff(breaks, prepend=-np.inf) > close)])
    stiff = _stiff(
        Numeric.of([x, u, p, t], [ca.substitute(ode, column(ramp, since), column(0 * ramp, t))]), export, run
    )
    # Steps are chosen for the states alone, so near rest they would be too long for the derivatives. A small
    # disturbance that the inputs keep shaking is integrated alongside, to stand for those.
    random, scales = np.random.default_rng(0), export.scales
    probe, shake = ca.SX.sym("probe", x.numel()), ca.SX.sym("shake")
    probed = ca.jtimes(ode, column(x, u), column(probe, shake * ca.DM(scales.u * random.uniform(0.5, 1, u.numel()))))
    problem = {"x": column(x, probe), "u": column(u, ramp, since, shake), "p": p, "t": t, "ode": column(ode, probed)}
    flow = integrator(problem, np.tile(scales.x, 2), grid, tolerance, stiff=stiff)

    start, given = ca.MX.sym("x", x.numel()), ca.MX.sym("p", p.numel())
    added, (values, slopes) = ca.MX.sym("added", u.numel(), len(times) - 1), signals.pieces(grid, close)
    inputs = ca.DM(values.T) + added[:, (np.searchsorted(times[:-1], grid, side="right") - 1).tolist()]
    controls = ca.vertcat(inputs, ca.DM(np.vstack([slopes.T, grid, _PROBE * random.standard_normal(len(grid))])))
    first = ca.vertcat(start / ca.DM(scales.x), ca.DM(_PROBE * random.standard_normal(x.numel())))
    later = flow(x0=first, u=controls[:, :-1], p=given)["xf"][: x.numel(), :]
    states = ca.horzcat(start, ca.diag(ca.DM(scales.x)) @ later)
    shown = np.searchsorted(grid, times).tolist()
    read = ca.Function("read", [x, u, p, t], [ca.substitute(result, u, u + law)], {"cse": True}).map(len(times))
    results = read(states[:, shown], inputs[:, shown], given, ca.DM(times).T)
    return ca.Function("simulation", [start, given, added], [results, states[:, -1]])


def _stiff(ode: Numeric, export: Export, run: Record) -> bool:
    """Whether some motion dies out so quickly that it would cost an explicit method more than Jacobians do."""
    steps, decays = 1e-7 * np.diag(export.scales.x), []
    for k in range(0, len(run.t), max(1, len(run.t) // 10)):
        states = run.x[k] + np.vstack([0 * run.x[k], steps])
        (rates,) = ode.over(len(states), states, run.u[k], run.p, run.t[k : k + 1])
        decays.append(-np.linalg.eigvals(np.nan_to_num((rates[1:] - rates[0]) / steps.diagonal())).real.min())
    return bool(max(decays) * (run.t[-1] - run.t[0]) > 1000 * len(steps))


def may_jump(export: Export, law: ca.SX) -> bool:
    """Whether the equations compare or round anything."""
    x, _, u, p, t = export.symbols
    function = ca.Function("f", [x, u, p, t], [law, *export.explicit(export.ode)])
    jumps = {ca.OP_LT, ca.OP_LE, ca.OP_SIGN, ca.OP_COPYSIGN, ca.OP_FLOOR, ca.OP_CEIL, ca.OP_FMOD}
    return not jumps.isdisjoint(map(function.instruction_id, range(function.n_instructions())))


def with_own_states(export: Export, law: ca.SX) -> ca.Function:
    """(x, u, p) → x with the forces' own states at their start values, which may depend on their own loads."""
    equations, (x, _, u, p, t) = export.equations, export.symbols
    starts = Reactions(equations).own_starts()
    starts = export.explicit(ca.substitute(starts, equations.lam, export.form.lam))[0]
    (starts,) = ca.substitute([ca.substitute(starts, u, u + law)], [t], [ca.SX(export.t0)])
    known, count = column(equations.q, equations.v, u, p), equations.s.numel()
    solve = ca.rootfinder("own", "newton", {"x": equations.s, "p": known, "g": equations.s - starts})
    return ca.Function("own", [x, u, p], [column(equations.q, equations.v, solve(export.x0[-count:], known))])
