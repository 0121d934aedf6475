"""Constrained multibody dynamics: describe a mechanism as a graph, then simulate, analyse or export it."""

from constraints import Constraint, Coupling, Distance, Driver, Gear, Rack, Rolling
from dae import Effort, Evolution, Force, JointSpring, Motor, Samples, SimulationError, Spring
from topology import (
    Body,
    Cylindrical,
    Fixed,
    Floating,
    Free,
    Helical,
    Joint,
    Mechanism,
    ModelError,
    Motion,
    Planar,
    Point,
    Pose,
    Prismatic,
    Revolute,
    Shape,
    Spherical,
    Universal,
)

from .files import load, load_samples
from .results import State, Trajectory
from .system import System

__all__ = [
    "Body",
    "Constraint",
    "Coupling",
    "Cylindrical",
    "Distance",
    "Driver",
    "Effort",
    "Evolution",
    "Fixed",
    "Floating",
    "Force",
    "Free",
    "Gear",
    "Helical",
    "Joint",
    "JointSpring",
    "Mechanism",
    "ModelError",
    "Motion",
    "Motor",
    "Planar",
    "Point",
    "Pose",
    "Prismatic",
    "Rack",
    "Revolute",
    "Rolling",
    "Samples",
    "Shape",
    "SimulationError",
    "Spherical",
    "Spring",
    "State",
    "System",
    "Trajectory",
    "Universal",
    "load",
    "load_samples",
]
