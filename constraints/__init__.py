"""What restricts the motion: loop closures and constraints; their rank; assembly."""

from .assembly import Assembly, Given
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
    "Distance",
    "Given",
    "Local",
    "Manifold",
    "Nearest",
    "Rolling",
    "Rows",
    "Sparse",
    "independent_rows",
]
