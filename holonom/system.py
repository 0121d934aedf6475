"""The front door to a mechanism's equations."""

from .analysing import Analysing
from .exporting import Exporting
from .inspecting import Inspecting


class System(Analysing, Exporting, Inspecting):
    """A snapshot of a mechanism with its equations, built once. It is safe in threads, and pickles.

    `coordinates` are "joint", on a spanning tree, or "absolute", where every body is free. `compile=True` insists on
    native code, `False` forbids it, and `None` uses it when it is cached or will pay.
    """
