"""Forces and Lagrange's equations; their formulations; integration; native code."""

from .dynamics import Dynamics
from .equations import Equations, equations_of_motion
from .errors import SimulationError
from .forces import Effort, Evolution, Force, JointSpring, Motor, Spring
from .formulations import INTEGRABLE
from .integration import INTEGRATORS, Rental
from .loading import kinetic_energy
from .native import Library
from .quantities import Quantities
from .redundancy import LeastNorm, Redundancy
from .signals import Inputs, Samples, Signals, finite, require_increasing
from .runs import Outputs
from .schemes import Settings
from .simulation import Record, Simulator, Start

__all__ = [
    "INTEGRABLE",
    "INTEGRATORS",
    "Dynamics",
    "Effort",
    "Equations",
    "Evolution",
    "Force",
    "Inputs",
    "JointSpring",
    "LeastNorm",
    "Library",
    "Motor",
    "Outputs",
    "Quantities",
    "Record",
    "Redundancy",
    "Rental",
    "Samples",
    "Settings",
    "Signals",
    "SimulationError",
    "Simulator",
    "Spring",
    "Start",
    "equations_of_motion",
    "finite",
    "kinetic_energy",
    "require_increasing",
]
