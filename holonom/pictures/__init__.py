"""Plots, drawings and animations. Only this package imports the libraries that draw."""

from .animation import Animation
from .drawing import plot_paths, strobe
from .figures import saved_figure
from .graph import draw_graph
from .plots import overview, plot

__all__ = ["Animation", "draw_graph", "overview", "plot", "plot_paths", "saved_figure", "strobe"]
