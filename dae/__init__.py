"""Forces and Lagrange's equations; their formulations; integration; native code."""

from .actuation import Actuation, Efforts, Moving, motor_joints
from .air import Drag, Lift
from .assembling import Assembled, assembly
from .body_forces import BodyForce, BodyTorque
from .boundary import Boundary, Condition, combined, turn_between
from .choosing import tour
from .contact import SphereContact
from .corrector import Corrector
from .dynamics import Dynamics
from .entries import Names, Scales
from .equations import Equations, equations_of_motion
from .errors import SimulationError
from .export import EXPORTABLE, Export
from .flows import Checker, unsteerable
from .following import Following, Stage
from .force_fields import ForceField, Gravitation, Potential
from .forces import Effort, Evolution, Force, JointSpring, Motor, Spring
from .formulations import INTEGRABLE
from .gains import gain_values
from .guessing import Guess, along
from .integration import INTEGRATORS
from .intervals import METHODS
from .joint_forces import Armature, JointFriction, JointStop
from .lagrange import lagrangian
from .linearisation import Linearization, linearise
from .loading import kinetic_energy
from .named import Named
from .native import Library
from .paths import Profile, paths
from .programs import SOLVERS, Bound
from .quantities import Quantities
from .redundancy import Redundancy
from .rental import Rental, expecting
from .runs import Outputs, Progress
from .schemes import Settings
from .sensitivity import may_jump, simulation, with_own_states
from .signals import Inputs, Samples, Signals, finite, require_increasing
from .simulation import Record, Simulator, Start
from .springs import Bushing, NonlinearDamper, NonlinearSpring
from .statics import equilibrium
from .stepping import Stepping
from .tangent import Operating, Tangent
from .terms import SYMBOLS, Terms, open_terms
from .tracking import Tracker
from .transcription import Outcome, Range, Task, Transcription

__all__ = [
    "EXPORTABLE",
    "INTEGRABLE",
    "INTEGRATORS",
    "METHODS",
    "SOLVERS",
    "SYMBOLS",
    "Actuation",
    "Armature",
    "Assembled",
    "BodyForce",
    "BodyTorque",
    "Bound",
    "Boundary",
    "Bushing",
    "Checker",
    "Condition",
    "Corrector",
    "Drag",
    "Dynamics",
    "Effort",
    "Efforts",
    "Equations",
    "Evolution",
    "Export",
    "Following",
    "Force",
    "ForceField",
    "Gravitation",
    "Guess",
    "Inputs",
    "JointFriction",
    "JointSpring",
    "JointStop",
    "Library",
    "Lift",
    "Linearization",
    "Motor",
    "Moving",
    "Named",
    "Names",
    "NonlinearDamper",
    "NonlinearSpring",
    "Operating",
    "Outcome",
    "Outputs",
    "Potential",
    "Profile",
    "Progress",
    "Quantities",
    "Range",
    "Record",
    "Redundancy",
    "Rental",
    "Samples",
    "Scales",
    "Settings",
    "Signals",
    "SimulationError",
    "Simulator",
    "SphereContact",
    "Spring",
    "Stage",
    "Start",
    "Stepping",
    "Tangent",
    "Task",
    "Terms",
    "Tracker",
    "Transcription",
    "along",
    "assembly",
    "combined",
    "equations_of_motion",
    "equilibrium",
    "expecting",
    "finite",
    "gain_values",
    "kinetic_energy",
    "lagrangian",
    "linearise",
    "may_jump",
    "motor_joints",
    "open_terms",
    "paths",
    "require_increasing",
    "simulation",
    "tour",
    "turn_between",
    "unsteerable",
    "with_own_states",
]
