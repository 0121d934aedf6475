"""Refuses a prescribed motion that jumps or turns a sharp corner. No finite force follows one, so a run would stray."""

import numpy as np

from topology import Array, ModelError, Numeric, column

from .equations import Equations
from .stabilised import Tuning
from .switches import Switches

_JUMP = 1e-6  # of a row's scale


class Corners:
    """Watches the constraints that depend on time in some way of the user's own."""

    def __init__(self, equations: Equations) -> None:
        rows, constraints = equations.rows, equations.model.constraints
        self._rows = rows
        self._watched = [
            row
            for block, own in zip(rows.blocks, rows.ranges, strict=True)
            if block.section == "constraints" and not constraints[block.name].smooth
            for row in own
        ]
        if self._watched:
            values = column(rows.g[self._watched], rows.g_t[self._watched])
            self._switches = Switches(values, equations.t, equations.p)
            self._evaluate = Numeric.of([equations.t, equations.x, equations.p], [values])

    def refuse(self, start: float, end: float, x: Array, p: Array, tuning: Tuning) -> None:
        """Raises ModelError at the first jump between two times, as seen from the state x."""
        times = self._switches.between(start, end, p) if self._watched else np.zeros(0)
        instant = 1e-12 * max(abs(start), abs(end))
        if not len(times := np.sort(times[times < end - instant])):
            return
        before, after = (self._evaluate.over(len(times), times[:, None] + h, x, p)[0] for h in (-instant, instant))
        scales = np.outer([1, tuning.pace], self._rows.scales[self._watched])
        jumps = np.argwhere(abs(after - before).reshape(len(times), *scales.shape) > _JUMP * scales)
        if len(jumps):
            time, order, row = jumps[0]
            raise ModelError(
                f"The {('position', 'speed')[order]} that {self._rows.describe(self._watched[row])} prescribes jumps "
                f"at t = {times[time]:.6g} s, which would take an infinite force. Round that corner off, or give "
                "samples, which are joined smoothly."
            )
