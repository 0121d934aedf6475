"""The part of a trajectory that draws and saves it."""


class Presenting:
    """The part of a trajectory that draws and saves it."""
