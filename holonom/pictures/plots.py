"""Results against time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from topology import ModelError

from ..columns import Column, columns
from .figures import legend, literal, new_figure

if TYPE_CHECKING:
    from ..results import Trajectory

_DASHES = ("-", "--", ":", "-.")
_LARGEST = 1e100  # a run that blew up ends in numbers that overflow matplotlib's own sums
_ALONE = {"energy.balance": "energy balance"}  # too small to be seen beside the energies


def plot(run: Trajectory, names: Sequence[str], target: Axes | Sequence[Axes] | Figure | None) -> Axes | list[Axes]:
    """See `Trajectory.plot`."""
    panels: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for column in columns(run, names or _usual(run)):
        shown = np.where(abs(column.values) < _LARGEST, column.values, np.nan)
        panels[_ALONE.get(column.name, column.quantity), column.unit].append(column._replace(values=shown))
    if target is None or isinstance(target, Figure):
        figure = target or new_figure()
        figure.set_size_inches(8, 1.6 + 1.6 * len(panels))
        all_axes = list(figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0])
    else:
        all_axes = [target] if isinstance(target, Axes) else list(np.ravel(np.array(target, object)))
    if len(all_axes) not in (1, len(panels)):
        raise ModelError(f"These results need one axes, or {len(panels)}, but {len(all_axes)} were given.")
    shares = [panels] if len(all_axes) == 1 else [{key: panel} for key, panel in panels.items()]
    for ax, share in zip(all_axes, shares, strict=True):
        _fill(ax, run, share)
    all_axes[-1].set_xlabel("time [s]")
    return all_axes[0] if len(all_axes) == 1 else all_axes


def overview(run: Trajectory, names: Sequence[str], figure: Figure) -> None:
    """`plot` on a whole figure, under the mechanism's name."""
    plot(run, names, figure)
    figure.suptitle(literal(run.engine.model.mechanism.name))


def _usual(run: Trajectory) -> list[str]:
    joints = [f"{name}.coordinate" for name, joint in run.engine.model.joints.items() if joint.units]
    return [*joints, "energy", *(["drift.position"] if len(run.engine.equations.rows) else [])]


def _fill(ax: Axes, run: Trajectory, panels: dict[tuple[str, str], list[Column]]) -> None:
    drawn = [column for panel in panels.values() for column in panel]
    mixed = len({unit for _, unit in panels}) > 1
    for column in drawn:
        label = _with_unit(column.name, column.unit if mixed else "")
        ax.plot(run.t, column.values, _DASHES[len(ax.lines) // 10 % 4], label=literal(label), linewidth=1.3)
    ax.set_ylabel(", ".join(_with_unit(*key) for key in panels))
    values = np.concatenate([column.values for column in drawn])
    if all(quantity == "drift" for quantity, _ in panels) and (values := values[values > 0]).size:
        ax.set_yscale("log", nonpositive="mask")
        ax.set_ylim(max(values.min(), 1e-6 * values.max()) / 2, 2 * values.max())
    ax.grid(alpha=0.3)
    ax.margins(x=0)
    legend(ax)


def _with_unit(text: str, unit: str) -> str:
    return f"{text} [{unit}]" if unit else text
