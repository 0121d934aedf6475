"""The part of a system that opens its equations to be read."""

from .simulating import Simulating


class Inspecting(Simulating):
    """The part of a system that opens its equations to be read."""
