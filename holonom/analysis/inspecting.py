"""The part of a system that opens its equations to be read."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import casadi as ca
import numpy as np

from dae import SYMBOLS, Named, Start, Terms, open_terms
from topology import ModelError, Numeric, column

from .. import starts
from ..engine import Engine
from ..results import Results
from ..simulating import Simulating

if TYPE_CHECKING:
    from .readable import Readable


class OpenEquations(Terms[ca.SX]):
    """The terms as CasADi expressions of the symbols `t`, `q`, `v`, `s`, `u` and `p`."""

    def __init__(self, engine: Engine) -> None:
        named = Named(engine.kinematics)
        super().__init__(**open_terms(engine.equations, named))
        vars(self).update(_engine=engine, _named=named)

    _engine: Engine
    _named: Named

    def at(self, state: Results) -> Terms[Any]:
        """The terms as arrays at a state, with its `v_dot` and `lam`. Along a run, their first axis is time."""
        if not isinstance(state, Results):
            raise ModelError(f"Give a state or a run, such as system.assemble(), not {type(state).__name__}.")
        state = state if state.engine is self._engine else self._adopted(state)
        count = len(state.record.t)
        values = {key: state._evaluated(result, loads=True) for key, result in self._symbols.items()}
        expressions = {key: value for key, value in self.entries().items() if key not in SYMBOLS}
        values |= dict(zip(expressions, self._evaluate.over(count, *(values[key] for key in "tqvsup")), strict=True))
        shapes = {
            key: value.shape if key in ("M", "G_c") else (value.numel(),) for key, value in self.entries().items()
        }
        shapes |= {"t": (), "kinetic": (), "potential": ()}  # type: ignore[dict-item]
        return Terms(self.names, **{key: state._shaped(values[key].reshape(count, *shapes[key])) for key in shapes})

    def _adopted(self, state: Results) -> Results:
        """The same states in this system's coordinates."""
        engine, record = self._engine, state.record
        if (other := state.engine.model.mechanism) != engine.model.mechanism:
            raise ModelError(f"That belongs to another mechanism, {other.name!r}. Use this system's `assemble`.")
        q, v, near = engine.to_tree.over(len(record.t), *state._joint_space, record.p)
        x = np.hstack([q, v, record.x[:, record.x.shape[1] - engine.equations.s.numel() :]])
        first = Start(float(record.t[0]), x[0], near[0], record.p, fresh=False)
        gains = starts.at(engine, first).record.gains
        return type(state)(engine, record._replace(x=x, near=near, gains=gains))

    def sympy(self) -> Terms[Any]:
        """The terms as simplified SymPy matrices, for a small system. This needs the extra `sympy`."""
        return self._readable.terms

    def latex(self) -> str:
        """The equations, one to a line, in an `aligned` environment. This needs the extra `sympy`."""
        return self._readable.latex()

    @cached_property
    def _readable(self) -> Readable:
        try:
            from .readable import Readable
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("This needs SymPy. Install it with: pip install 'holonom[sympy]'") from error
        return Readable(self, self._named.quaternions)

    @cached_property
    def _symbols(self) -> dict[str, Any]:
        engine, named = self._engine, self._named
        own = {key: getattr(engine.equations, key) for key in SYMBOLS}
        own |= {"q": named.q_of_tree, "v": named.v_of_tree, "v_dot": engine.quantities.rate_of(named.v_of_tree)}
        return {key: engine.compiled(column(value)) for key, value in own.items()}

    @cached_property
    def _evaluate(self) -> Numeric:
        entries = self.entries()
        return Numeric.of([entries[key] for key in "tqvsup"], [entries[key] for key in entries if key not in SYMBOLS])


class Inspecting(Simulating):
    """The part of a system that opens its equations to be read."""

    @overload
    def equations(self) -> OpenEquations: ...
    @overload
    def equations(self, state: Results) -> Terms[Any]: ...
    def equations(self, state: Results | None = None) -> Terms[Any]:
        """M v̇ = C + G + Q + E − G_cᵀλ and g = 0: as CasADi expressions or, given a state or a run, as arrays.

        `names.v` names the rows. In joint coordinates, a joint at which a loop is cut has rows in g instead.
        """
        return self._open if state is None else self._open.at(state)

    @cached_property
    def _open(self) -> OpenEquations:
        return OpenEquations(self.engine)
