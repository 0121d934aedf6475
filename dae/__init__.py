"""Forces and Lagrange's equations; their formulations; integration; native code."""

from .analysis.actuation import Actuation, Efforts, Moving, motor_joints
from .analysis.corrector import Corrector
from .analysis.following import Following, Stage
from .analysis.linearisation import linearise
from .analysis.modes import Linearization
from .analysis.paths import Profile, paths
from .analysis.statics import equilibrium
from .analysis.tangent import Operating, Tangent
from .analysis.tracking import Tracker
from .equations import Equations, equations_of_motion
from .errors import SimulationError
from .forces.air import Drag, Lift
from .forces.body_forces import BodyForce, BodyTorque
from .forces.contact import SphereContact
from .forces.force_fields import ForceField, Gravitation, Potential
from .forces.joint_forces import Armature, JointFriction, JointStop
from .forces.kinds import Effort, Evolution, Force, JointSpring, Motor, Spring
from .forces.loading import kinetic_energy
from .forces.springs import Bushing, NonlinearDamper, NonlinearSpring
from .formulations import INTEGRABLE
from .lagrange import lagrangian
from .named import Named
from .native.library import Library
from .native.rental import Rental, expecting
from .optimising.assembling import Assembled, assembly
from .optimising.boundary import Boundary, Condition, combined, turn_between
from .optimising.choosing import tour
from .optimising.entries import Names, Scales
from .optimising.export import EXPORTABLE, Export
from .optimising.flows import Checker, unsteerable
from .optimising.guessing import Guess, along
from .optimising.intervals import METHODS
from .optimising.nonlinear import SOLVERS, Bound
from .optimising.sensitivity import may_jump, simulation, with_own_states
from .optimising.transcription import Outcome, Range, Task, Transcription
from .quantities import Quantities
from .redundancy import Redundancy
from .running.integration import INTEGRATORS, SUNDIALS
from .running.runs import Outputs, Progress
from .running.schemes import Settings
from .running.signals import Inputs, Samples, Signals, finite, require_increasing
from .running.simulation import Record, Simulator, Start
from .running.stepping import Stepping
from .surroundings import Surroundings
from .terms import SYMBOLS, Terms, open_terms

__all__ = [
    "EXPORTABLE",
    "INTEGRABLE",
    "INTEGRATORS",
    "METHODS",
    "SOLVERS",
    "SUNDIALS",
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
    "Surroundings",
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
