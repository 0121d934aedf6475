"""Finds when an expression jumps with time, so that an integrator can restart there and step over no pulse."""

import casadi as ca
import numpy as np

from topology import Array, Numeric, column

_JUMPS = {ca.OP_LT, ca.OP_LE, ca.OP_SIGN, ca.OP_FLOOR, ca.OP_CEIL}
_CELLS = 4096
_MOST = 100_000


class Switches:
    """The comparisons and roundings in an expression that depend on t, and on nothing else but p."""

    def __init__(self, expression: ca.SX, t: ca.SX, p: ca.SX) -> None:
        self.timed = bool(expression.numel()) and ca.depends_on(expression, t)
        indicators = _indicators(expression, t, p) if self.timed else []
        self._evaluate = Numeric.of([t, p], [column(*indicators)]) if indicators else None

    def between(self, start: float, end: float, p: Array) -> Array:
        """The times of the jumps."""
        if (evaluate := self._evaluate) is None:
            return np.zeros(0)

        def at(times: Array) -> Array:
            return evaluate.over(len(times), times[:, None], p)[0]

        edges = np.linspace(start, end, _CELLS + 1)
        low, high = edges[:-1], edges[1:]
        for _ in range(44):  # halve every cell whose ends differ, down to rounding
            differ = (at(low) != at(high)).any(axis=1)
            low, high = low[differ][:_MOST], high[differ][:_MOST]
            if not len(low):
                break
            middle = (low + high) / 2
            low, high = np.concatenate([low, middle]), np.concatenate([middle, high])
        return high


def _indicators(expression: ca.SX, t: ca.SX, p: ca.SX) -> list[ca.SX]:
    known = {symbol.element_hash() for symbol in ca.vertsplit(column(t, p))}
    others = column(*(symbol for symbol in ca.symvar(expression) if symbol.element_hash() not in known))
    function = ca.Function("f", [p, t, others], [expression])
    nodes, found = function.instructions_sx(), []
    source: dict[int, int] = {}  # per register, the last of the inputs p, t and others that it depends on
    for k in range(function.n_instructions()):
        operation, inputs = function.instruction_id(k), function.instruction_input(k)
        if operation == ca.OP_OUTPUT:
            continue
        level = inputs[0] if operation == ca.OP_INPUT else max((source[register] for register in inputs), default=0)
        source |= dict.fromkeys(function.instruction_output(k), level)
        if level == 1 and operation in _JUMPS:
            found.append(nodes[k])
        elif level == 1 and operation == ca.OP_FMOD:
            found.append(ca.floor(nodes[k].dep(0) / nodes[k].dep(1)))
    return found
