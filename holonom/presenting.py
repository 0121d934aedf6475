"""The part of a trajectory that draws and saves it. Libraries for that are imported when they are first used."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from topology import replacing, suffix

from . import columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .pictures import Animation
    from .results import Trajectory

type File = str | os.PathLike[str]
type View = Literal["xy", "xz", "yz", "3d"] | None

TABLES = (".csv", ".npz")
ANIMATIONS = (".html", ".htm", ".gif")


class Presenting:
    """The part of a trajectory that draws and saves it.

    Results are named PART.METHOD, such as "pivot.rate" or "tip.velocity"; by one column, such as "tip.x"; or are
    "energy" or "drift". A joint's name alone means its coordinate, and a point's its position.
    """

    @property
    def _run(self) -> Trajectory:
        return cast("Trajectory", self)

    def to_csv(self, path: File, *names: str) -> None:
        """Writes `t` and the named results: by default points, coordinates, rates, inputs, energy and drift."""
        table = columns.table(self._run, names)
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
            columns.write_csv(table, stream)

    def to_npz(self, path: File, *names: str) -> None:
        """Writes the columns of `to_csv` as arrays for `numpy.load`."""
        table = columns.table(self._run, names)
        with replacing(path) as scratch, scratch.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **table)

    def to_pandas(self, *names: str) -> Any:
        """The columns of `to_csv` as a DataFrame."""
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("`to_pandas` needs pandas. Install it with `pip install pandas`.") from error
        return pd.DataFrame(columns.table(self._run, names))

    def save(self, path: File, *names: str) -> None:
        """`to_csv` or `to_npz`, by the ending of the file's name."""
        (self.to_npz if suffix(path, TABLES) == ".npz" else self.to_csv)(path, *names)

    def plot(self, *names: str, ax: Axes | Sequence[Axes] | None = None) -> Any:
        """Plots results against time: by default the coordinates, energy and drift.

        Each quantity and unit gets its own axes, unless `ax` is a single one. Returns the axes, as a list if several.
        """
        from .pictures import plot

        return plot(self._run, names, ax)

    def plot_paths(self, *points: str, ax: Axes | None = None, view: View = None) -> Axes:
        """Plots the paths of points or of bodies' centres: by default, of the few named points that move furthest.

        A flat mechanism is seen in its own plane and any other in 3-D, unless a `view` is given.
        """
        from .pictures import plot_paths

        return plot_paths(self._run, points, ax, view)

    def strobe(
        self, count: int = 8, *, paths: Sequence[str] | None = None, ax: Axes | None = None, view: View = None
    ) -> Axes:
        """Draws the mechanism at `count` even times, the earlier ones fainter, with the `paths` of points."""
        from .pictures import strobe

        return strobe(self._run, count, paths, ax, view)

    def animate(
        self,
        path: File | None = None,
        *,
        speed: float | None = None,
        paths: Sequence[str] | None = None,
        view: View = None,
    ) -> Animation:
        """An animation, which shows itself in a notebook. With a `path`, it is saved as an HTML page or a GIF.

        `speed` is the ratio to real time. Without it, playing takes from 4 to 20 s, in real time where that fits.
        """
        from .pictures import Animation

        animation = Animation(self._run, speed, paths, view)
        if path is not None:
            animation.save(path)
        return animation
