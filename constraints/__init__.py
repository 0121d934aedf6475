"""What restricts the motion: loop closures and constraints; their rank; assembly."""

from .assembly import Assembled, Assembly, Given
from .kinds import Constraint, Distance, Rolling
from .linear import RANK_TOLERANCE, Nearest, Sparse, independent_rows
from .manifold import Closure, Local, Manifold
from .rows import Block, Rows
