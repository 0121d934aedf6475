"""The settings of the stabilised equations: their symbols, and the values that suit a motion."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from topology import Array, column


class Tuning(NamedTuple):
    """What a start says about the mechanism: its `size` [m], its `pace` [1/s], and which live rows are needed."""

    size: float
    pace: float
    active: Array  # 1 or 0
    nominal: Array  # each row's pivot at ordinary poses
    rank: int | None = None  # if given, all rows are active, but only so many are used: those with strong pivots
    cutoff: float = 0.0  # the share of its nominal value that a pivot then needs

    @property
    def redundant(self) -> bool:
        """Whether some live rows follow from the others."""
        return self.rank is not None or not self.active.all()


class Gains(NamedTuple):
    """Baumgarte's pole² is `floor` + `growth`·(mean rate²) + `keen`/(weakest pivot). The last three are per row."""

    floor: ca.SX
    growth: ca.SX
    keen: ca.SX
    damping: ca.SX
    wary: ca.SX  # the share of its nominal value below which a pivot sets off the alarm
    rank: ca.SX
    cutoff: ca.SX  # the pivot below which the row is left out
    softness: ca.SX
    nominal: ca.SX

    @classmethod
    def symbols(cls, rows: int) -> Gains:
        """For so many live rows."""
        return cls(*(ca.SX.sym(name, 1 if k < 6 else rows) for k, name in enumerate(cls._fields)))

    def milder(self) -> ca.SX:
        """For Newton's matrix. One taken at a singular pose is huge, and IDAS would keep it and seem to converge."""
        least = (self.wary == 0) * 1e-2 * self.nominal  # a wary run never gets there
        return column(*self._replace(softness=ca.fmax(self.softness, least)))


class Care(NamedTuple):
    """How to meet a singular pose. The poles are over the pace: everywhere, and times the weakest pivot's root."""

    pole: float
    keen: float = 0.0
    tighter: float = 1.0  # than the tolerance that was asked for
    softness: float = 0.0  # the least ε, as a share of a row's nominal pivot
    imbalance: float = 0.0  # the share of the kinetic energy that the run may gain or lose, whatever its tolerance


# In the order of trying. The three soft levels pass a change point that rounding in the drawing has spoilt.
CARE = (
    Care(0.6),
    Care(6.0),
    Care(9.0, 1.0, 30.0),
    *(Care(9.0, 0.0, 30.0, softness, imbalance) for softness, imbalance in ((1e-5, 5e-5), (1e-4, 3e-4), (1e-3, 2e-3))),
    Care(13.0, 2.0, 900.0, 0.0, 1e-4),
    Care(20.0, 4.0, 27000.0, 0.0, 1e-3),
)
_CHANGING_POLE = 3.0  # each change of rows amplifies the drift


def gain_values(
    tuning: Tuning, tolerance: float, pole: float | None = None, damping: float = 1.0, care: int = 0
) -> Array:
    """Without `care` they suit regular motion, and the alarm goes off near any singular pose.

    Passing one takes a quicker pole, since each passage amplifies what drift is left from the last. It also takes an ε
    well above the drift that the tolerance allows, though ε is itself an error.
    """
    share = max(0.01 * tolerance**0.5, 1e-9, CARE[care].softness) if care else 1e-12
    softness = np.where(tuning.active, share, 1.0) * tuning.nominal
    wary = 0.0 if care else min(max(tolerance**0.5, 3e-3), 0.03)  # long steps could jump a narrow window
    quick, keen = CARE[care][:2]
    if tuning.rank is None:
        rank, cutoff = int(tuning.active.sum()), np.where(tuning.active, -np.inf, np.inf)
    else:
        rank, cutoff, quick = tuning.rank, tuning.cutoff * tuning.nominal, _CHANGING_POLE
        wary = tuning.cutoff / 2
    poles = [quick * tuning.pace, quick, keen * tuning.pace] if pole is None else [pole, 0.0, 0.0]
    return np.concatenate([np.square(poles), [damping, wary, rank], cutoff, softness, tuning.nominal])
