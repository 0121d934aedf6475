"""A run as a moving picture."""

import html
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from topology import replacing, suffix

from ..options import number
from ..presenting import ANIMATIONS
from . import page
from .drawing import expose, frame, stage, trace
from .figures import INK
from .scene import Scene, paths

if TYPE_CHECKING:
    from ..results import Trajectory

_FRAME_RATE = 25
_SHORTEST, _LONGEST = 4.0, 20.0  # seconds of playing, unless a speed is given
_MOST_FRAMES = 1500
_MOST_CORNERS = 3_000_000  # over all frames, which keeps a page under about 60 MB


class Animation:
    """A run as a moving picture. It shows itself in a notebook, and `save` writes it to a file."""

    def __init__(self, run: Trajectory, speed: float | None, points: Sequence[str] | None, view: str | None) -> None:
        corners = sum(item.places.shape[1] for item in Scene(run, 1).items)
        duration = float(run.t[-1] - run.t[0])
        playing = min(max(duration, _SHORTEST), _LONGEST) if speed is None else duration / number(speed, "speed", 1e-12)
        count = min(round(playing * _FRAME_RATE) + 1, len(run), _MOST_FRAMES, _MOST_CORNERS // max(corners, 1))
        self._scene, self._paths, self._named_view = Scene(run, max(count, min(len(run), 2))), paths(run, points), view
        self._view = self._scene.view(view)
        self._pause = 1000 * playing / max(len(self._scene.t) - 1, 1)  # ms

    @property
    def figure(self) -> Any:
        """As a plotly figure."""
        return page.figure(self._scene, self._view, self._paths, self._pause)

    def to_html(self) -> str:
        """One page that holds all it needs, so it works offline."""
        return page.document(self._scene.name, self.figure)

    def save(self, path: str | os.PathLike[str], *, width: int = 560) -> None:
        """Writes an HTML page or a GIF, by the ending of the name. A GIF is at most `width` pixels each way."""
        gif = suffix(path, ANIMATIONS) == ".gif"
        with replacing(path) as scratch:
            if gif:
                first, *rest = self._images(int(number(width, "width", 50, 4000)))
                pause = min(max(round(self._pause, -1), 20), 60_000)  # browsers slow down anything quicker
                first.save(scratch, "GIF", save_all=True, append_images=rest, duration=pause, loop=0, optimize=True)
            else:
                scratch.write_text(self.to_html(), encoding="utf-8")

    def _images(self, width: int) -> list[Image.Image]:
        scene, figure = self._scene, Figure(figsize=(5, 5), dpi=width / 5)
        canvas = FigureCanvasAgg(figure)
        ax, view = stage(scene, figure, self._named_view)
        trace(ax, view, self._paths)
        frame(ax, bounds := scene.bounds(view, self._paths))
        ax.set_position((0, 0, 1, 1))
        if view.flat:
            ax.set_axis_off()
            figure.set_size_inches(5 * (bounds[1] - bounds[0]) / (bounds[1] - bounds[0]).max())
        canvas.draw()  # type: ignore[no-untyped-call]
        background = canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]
        clock = ax.annotate("", (6, 6), xycoords="figure points", color=INK, size=8, family="monospace")
        images: list[Image.Image] = []
        for index, time in enumerate(page.times(scene)):
            canvas.restore_region(background)  # type: ignore[no-untyped-call]
            clock.set_text(f"t = {time} s")
            for artist in sorted(expose(ax, view, scene, index), key=lambda artist: artist.zorder):
                if not view.flat:
                    artist.do_3d_projection()  # type: ignore[attr-defined]
                ax.draw_artist(artist)
                artist.remove()
            ax.draw_artist(clock)
            image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
            # With one palette for all frames, nothing flickers and only what moves is stored.
            palette = images[0] if images else image.quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=3)
            images.append(image.quantize(palette=palette, dither=Image.Dither.NONE))
        return images

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{html.escape(self.to_html())}" style="width:100%;height:560px;border:0"></iframe>'

    def __repr__(self) -> str:
        return f"<Animation of {self._scene.name!r}: {len(self._scene.t)} frames>"
