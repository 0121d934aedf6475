"""The part of a system that hands its equations to optimisers."""

from .simulating import Simulating


class Exporting(Simulating):
    """The part of a system that hands its equations to optimisers."""
