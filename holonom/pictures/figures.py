"""What all matplotlib pictures share: axes, labels, legends and files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from topology import replacing

INK = "#334155"
COLORS = ("#2f6db5", "#e8833a", "#2a9d8f", "#c8475a", "#8465b5", "#b8a028", "#4aa8d8", "#a0674b")
_MOST_IN_LEGEND = 12


def literal(text: str) -> str:
    """Text that matplotlib shows as it is: dollars would begin mathematics, and legends hide a leading underscore."""
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")


def new_figure(**options: Any) -> Figure:
    """A figure that `pyplot.show` and notebooks will show."""
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained", **options)


def axes(target: Axes | Figure | None, projection: str | None = None) -> Axes:
    """The given axes, or new ones."""
    return target if isinstance(target, Axes) else (target or new_figure()).add_subplot(projection=projection)


def legend(ax: Axes, handles: Sequence[Artist] | None = None) -> None:
    """Beside the axes, where it hides nothing. A long one is cut short."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    if handles:
        ax.legend(
            handles=handles[:_MOST_IN_LEGEND],
            title=f"{_MOST_IN_LEGEND} of {len(handles)}" if len(handles) > _MOST_IN_LEGEND else None,
            loc="upper left",
            bbox_to_anchor=(1.0, 1.0),
            frameon=False,
            fontsize="small",
            title_fontsize="small",
            labelspacing=0.2,
        )


@contextmanager
def saved_figure(path: str | os.PathLike[str]) -> Iterator[Figure]:
    """A figure that needs no screen, and is saved whole or not at all when the block ends."""
    figure = Figure(layout="constrained")
    yield figure
    with replacing(path) as scratch:
        figure.savefig(scratch, format=os.fspath(path).rpartition(".")[2].lower(), dpi=130, bbox_inches="tight")
