"""Finds when an expression jumps or bursts with time, so that an integrator restarts there and steps over no pulse."""

import casadi as ca
import numpy as np

from topology import Array, Numeric, column

_JUMPS = {ca.OP_LT, ca.OP_LE, ca.OP_SIGN, ca.OP_FLOOR, ca.OP_CEIL}
_FLATTENING = {ca.OP_LT, ca.OP_LE, ca.OP_SIGN, ca.OP_FMIN, ca.OP_FMAX, ca.OP_FABS, ca.OP_EXP, ca.OP_TANH, ca.OP_ERF}
CELLS = 4096  # a pulse is found if it is wider than one
STEP_CELLS = 64  # for one step of many
_MOST = 100_000


class Switches:
    """The parts of an expression that depend on t, and on nothing else but p.

    It is `local` if it may be flat where a body is now and not further on, as a detent is.
    """

    def __init__(self, expression: ca.SX, t: ca.SX, p: ca.SX) -> None:
        self.timed = bool(expression.numel()) and ca.depends_on(expression, t)
        indicators, signals, self.local = _parts(expression, t, p) if expression.numel() else ([], [], False)
        self._indicators, self._signals = (
            Numeric.of([t, p], [column(*parts)]) if parts else None for parts in (indicators, signals)
        )

    def breaks(self, start: float, end: float, p: Array, cells: int = CELLS) -> Array:
        """The times at which a run must restart."""
        return np.concatenate([self.between(start, end, p, cells), self._bursts(start, end, p, cells)])

    def between(self, start: float, end: float, p: Array, cells: int = CELLS) -> Array:
        """The times of the jumps in its comparisons and roundings."""
        if (evaluate := self._indicators) is None:
            return np.zeros(0)

        def at(times: Array) -> Array:
            return evaluate.over(len(times), times[:, None], p)[0]

        edges = np.linspace(start, end, cells + 1)
        low, high = edges[:-1], edges[1:]
        for _ in range(44):  # halve every cell whose ends differ, down to rounding
            differ = (at(low) != at(high)).any(axis=1)
            low, high = low[differ][:_MOST], high[differ][:_MOST]
            if not len(low):
                break
            middle = (low + high) / 2
            low, high = np.concatenate([low, middle]), np.concatenate([middle, high])
        return high

    def _bursts(self, start: float, end: float, p: Array, cells: int) -> Array:
        """The middle of each sharp bend that follows a longer calm, in which an integrator's steps have grown."""
        found = [np.zeros(0)]
        if self._signals is not None:
            times = np.linspace(start, end, cells + 1)
            values = np.nan_to_num(self._signals.over(len(times), times[:, None], p)[0], posinf=0, neginf=0)
            for signal in values.T:
                bends = abs(np.diff(signal, 2))
                busy = bends > max(1e-3 * bends.max(), 1e-12 * abs(signal).max())
                first, last = np.flatnonzero(np.diff(busy, prepend=False, append=False)).reshape(-1, 2).T
                calm = first - np.concatenate([[0], last[:-1]])
                found.append(times[(first + last + 1) // 2][calm > last - first])
        return np.concatenate(found)


def _parts(expression: ca.SX, t: ca.SX, p: ca.SX) -> tuple[list[ca.SX], list[ca.SX], bool]:
    """The timed parts that jump; the largest timed parts; and whether it may be flat in some states but not all."""
    known = {symbol.element_hash() for symbol in ca.vertsplit(column(t, p))}
    others = column(*(symbol for symbol in ca.symvar(expression) if symbol.element_hash() not in known))
    function = ca.Function("f", [p, t, others], [expression])
    nodes, jumping, largest = function.instructions_sx(), [], set[int]()
    local = False
    # Per register: the last of the inputs p, t and others that it depends on, and the instruction that wrote it.
    source: dict[int, tuple[int, int]] = {}
    for k in range(function.n_instructions()):
        operation, inputs = function.instruction_id(k), function.instruction_input(k)
        operands = [] if operation == ca.OP_INPUT else [source[register] for register in inputs]
        level = inputs[0] if operation == ca.OP_INPUT else max((own for own, _ in operands), default=0)
        if level == 2 or operation == ca.OP_OUTPUT:
            largest |= {writer for own, writer in operands if own == 1}
        if operation == ca.OP_OUTPUT:
            continue
        source |= dict.fromkeys(function.instruction_output(k), (level, k))
        local = local or (level == 2 and operation in _FLATTENING)
        if level == 1 and operation in _JUMPS:
            jumping.append(nodes[k])
        elif level == 1 and operation == ca.OP_FMOD:
            jumping.append(ca.floor(nodes[k].dep(0) / nodes[k].dep(1)))
    signals = [nodes[k] for k in sorted(largest) if function.instruction_id(k) not in (ca.OP_INPUT, ca.OP_CALL)]
    return jumping, signals, local
