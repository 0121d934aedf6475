"""An export of a system's equations, and how states and results go in and out of it."""

from collections.abc import Collection, Iterable, Mapping

import casadi as ca
import numpy as np

from constraints import Given
from dae import Export, Record, tour
from topology import Array, ModelError, look_up, require_names

from .. import starts
from ..engine import Engine
from ..results import State
from .expressions import Expressions, Translator

_POLE_PER_PACE = 3.0


class Exported(Expressions):
    """An `export` about a `start`, with the conversions between its vectors and the results of its `engine`."""

    def __init__(
        self,
        start: State,
        formulation: str = "baumgarte",
        keep: Collection[str] = (),
        pole: float | None = None,
        damping: float = 1.0,
        least_pace: float = 0.0,
    ) -> None:
        """`least_pace` [1/s] is that of the motion to come, where the start does not show it."""
        self.engine = engine = _keeping(start.engine, keep, absolute=start.engine.absolute and formulation != "minimal")
        self.start = start if engine is start.engine else self._adopted(start)
        record, stabilised = self.start.record, engine.simulator.stabilised
        t, x, p = float(record.t[0]), record.x[0], record.p
        tuning = stabilised.tune(t, x, record.u[0], p)
        tuning = tuning._replace(pace=max(tuning.pace, least_pace) or 1.0)
        pole = _POLE_PER_PACE * tuning.pace if pole is None else pole
        self.export = export = Export(stabilised, formulation, record, tuning, self._tour, pole, damping)
        if len(export.rows) < engine.rank(record):
            lost = next(row for row in stabilised.live if row not in export.rows)
            raise ModelError(
                f"The start is a singular pose of {engine.equations.rows.describe(lost)}, where no equations have "
                "full rank. Give a `start` at an ordinary pose."
            )
        self.translator = Translator(engine, export, record.near[0])
        super().__init__(self.translator)
        self.x0, self.u0, self.p0, self.t0 = export.x0, export.u0, export.p0, export.t0

    def _adopted(self, state: State) -> State:
        """The same state in this export's coordinates."""
        (Q, *_), (V, *_) = state._joint_space
        record, count = state.record, self.engine.equations.s.numel()
        begun = self.engine.start(state.t, Q, V, record.p, record.x[0, len(record.x[0]) - count :])
        adopted = starts.at(self.engine, begun, starts.inputs_of(state, self.engine))
        adopted._held = state._held
        return adopted

    def _tour(self) -> Array:
        record, engine = self.start.record, self.engine
        poses = tour(engine.manifold(record.p, self.start.t), self.start._joint_space[0][0])
        flat = poses.reshape(-1, poses.shape[-1])
        q = engine.to_tree.over(len(flat), flat, np.zeros(engine.space.V.numel()), record.p)[0]
        return np.pad(q, [(0, 0), (0, len(record.x[0]) - q.shape[1])]).reshape(*poses.shape[:2], -1)

    def whole(self, state: State | Given, t: float) -> Array:
        """A state, or the one assembled from coordinates, in the export's coordinates."""
        engine = self.engine
        if isinstance(state, Mapping):
            state = starts.assembled(engine, state, p=self.p0, t=t, guess=self._resting)
        if not isinstance(state, State):
            raise ModelError(
                f"Give one state such as run[-1], coordinates by joint, or AnyState, not {type(state).__name__}."
            )
        if state.engine is not engine or not np.array_equal(state.record.p, self.p0) or state.t != t:
            state = starts.at(engine, starts.resumed(engine, state, self.start.parameters, t))
        return state.record.x[0]  # type: ignore[no-any-return]

    @property
    def _resting(self) -> State:
        start, engine = self.start, self.engine
        Q, V = start._joint_space
        return starts.at(engine, engine.start(start.t, Q[0], 0 * V[0], start.record.p))

    def vector(self, states: Iterable[State]) -> Array:
        """x, with a row for each state."""
        return np.array([self.whole(state, state.t)[self.export.independent] for state in states])

    def record(self, t: Array, x: Array, u: Array, p: Array, work: Array | None = None) -> Record:
        """Whole states and inputs, with a row for each time, as results hold them."""
        near = np.tile(self.start.record.near, (len(t), 1))
        for k in range(len(t) if near.size else 0):  # whole turns of cut joints count from one time to the next
            near[k:] = self.engine.to_tree(*self.engine.from_tree(x[k], near[k], p), p)[2]
        return Record(t, x, near, np.zeros(len(t)) if work is None else work, u, p, self.start.record.gains)

    def expressed(self, expression: ca.SX) -> ca.SX:
        """An expression of the engine's symbols, in the export's."""
        return self.translator(expression, turns=True)

    def instant(self, values: Mapping[str, ca.SX]) -> Expressions:
        """The results in the export's own symbols, along with further named ones."""
        return Expressions(self.translator, values=values)


def _keeping(engine: Engine, joints: Collection[str], *, absolute: bool) -> Engine:
    """An engine in which these joints have coordinates."""
    joints = require_names(joints, "joints to `keep`")
    for name in joints:
        look_up(engine.model.joints, name, "joint")
    if absolute == engine.absolute and not set(joints) & set(engine.kinematics.nears):
        return engine
    return Engine(engine.model, absolute=absolute, compile=engine.compile, keep=joints)
