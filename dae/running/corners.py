"""Where prescribed motions change abruptly: a run restarts at a sudden move, and refuses a jump or a sharp corner."""

import numpy as np

from topology import Array, ModelError, Numeric, column

from ..equations import Equations
from ..gains import Tuning
from .switches import Switches

_JUMP = 1e-6  # of a row's scale


class Corners:
    """Watches how the constraints depend on time."""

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

    def breaks(self, start: float, end: float, p: Array, cells: int) -> Array:
        """The times at which the constraints want a run to restart."""
        model = self._rows.kinematics.model
        found = self._switches.breaks(start, end, p, cells) if self._watched else np.zeros(0)
        return np.concatenate([found, *(one.breaks(model, p, start, end) for one in model.constraints.values())])

    def refuse(self, start: float, end: float, x: Array, p: Array, tuning: Tuning, cells: int) -> None:
        """Raises ModelError at the first jump in a position or speed, which no finite force could follow."""
        if not self._watched:
            return
        times = self._switches.between(start, end, p, cells)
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
