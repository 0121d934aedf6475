"""What restricts the motion: loop closures and constraints; their rank; assembly."""

from .aims import Aim, Aims
from .assembly import Assembly, Given
from .couplings import Coupling, Driver, Gear, Rack
from .custom import Holonomic, Nonholonomic
from .guides import KnifeEdge, PointOnCurve, PointOnLine, PointOnPlane
from .kinds import Constraint, Distance, Rolling
from .linear import RANK_TOLERANCE, Nearest, Sparse, independent_rows, null_space
from .manifold import Closure, Local, Manifold
from .mobility import Mobility, mobility
from .rows import Rows
from .spins import Spin, Spins

__all__ = [
    "RANK_TOLERANCE",
    "Aim",
    "Aims",
    "Assembly",
    "Closure",
    "Constraint",
    "Coupling",
    "Distance",
    "Driver",
    "Gear",
    "Given",
    "Holonomic",
    "KnifeEdge",
    "Local",
    "Manifold",
    "Mobility",
    "Nearest",
    "Nonholonomic",
    "PointOnCurve",
    "PointOnLine",
    "PointOnPlane",
    "Rack",
    "Rolling",
    "Rows",
    "Sparse",
    "Spin",
    "Spins",
    "independent_rows",
    "mobility",
    "null_space",
]
