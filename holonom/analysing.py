"""The part of a system that answers questions of kinematics, statics and stability."""

from .simulating import Simulating


class Analysing(Simulating):
    """The part of a system that answers questions of kinematics, statics and stability."""
