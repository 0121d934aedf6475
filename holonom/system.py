"""The front door to a mechanism's equations."""

from typing import TYPE_CHECKING

from .analysis.analysing import Analysing
from .analysis.inspecting import Inspecting
from .optimising.exporting import Exporting
from .sweeping import Sweeping

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class System(Analysing, Exporting, Inspecting, Sweeping):
    """A snapshot of a mechanism with its equations, built once. It is safe in threads, and pickles.

    `coordinates` are "joint", on a spanning tree, or "absolute", where every body is free. `compile=True` insists on
    native code, `False` forbids it, and `None` uses it when it is cached or will pay.
    """

    def draw_graph(self, ax: Axes | None = None) -> Axes:
        """Draws the bodies and joints as a graph, with the spanning tree, the cut joints and the constraints."""
        from .pictures import draw_graph

        return draw_graph(self.engine, ax)
