"""What restricts the motion: loop closures and constraints; their rank; assembly."""

from .assembly import Assembly, Given
from .couplings import Coupling, Driver, Gear, Rack
from .kinds import Constraint, Distance, Rolling
from .linear import RANK_TOLERANCE, Nearest, Sparse, independent_rows
from .manifold import Closure, Local, Manifold
from .rows import Block, Rows

__all__ = [
    "RANK_TOLERANCE",
    "Assembly",
    "Block",
    "Closure",
    "Constraint",
    "Coupling",
    "Distance",
    "Driver",
    "Gear",
    "Given",
    "Local",
    "Manifold",
    "Nearest",
    "Rack",
    "Rolling",
    "Rows",
    "Sparse",
    "independent_rows",
]
