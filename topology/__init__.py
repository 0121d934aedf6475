"""The mechanism as a graph of bodies and joints; its spanning tree; its kinematics."""

from . import fields, spatial, splines
from .axial_joints import Cylindrical, Helical, Planar, Prismatic, Revolute, Universal
from .ball_joints import Floating, Free, Spherical
from .chart import Chart, quaternions, unflipped
from .errors import ModelError, listing, look_up, require_names, require_table, suggestion
from .fields import Array
from .joint_space import JointSpace
from .joints import Fixed, Joint
from .kinematics import Kinematics, Link
from .mechanism import ROBOT_ENDINGS, Mechanism
from .model import Model
from .motion import Motion, Port, Slot, Wrench, split, subspace
from .moves import Ball, Move, Slide, Turn
from .numeric import Numeric
from .parts import GROUND, Body, Part, Point, Shape, blame, title
from .rail import Rail
from .saving import replacing, suffix
from .solids import Box, Cylinder, PointMasses, Rod, Sphere
from .spatial import Pose, column
from .splines import Spline
from .tracing import arity, require_number, require_residual, traced
from .tree import Node, Phantom, spanning_tree

__all__ = [
    "GROUND",
    "ROBOT_ENDINGS",
    "Array",
    "Ball",
    "Body",
    "Box",
    "Chart",
    "Cylinder",
    "Cylindrical",
    "Fixed",
    "Floating",
    "Free",
    "Helical",
    "Joint",
    "JointSpace",
    "Kinematics",
    "Link",
    "Mechanism",
    "Model",
    "ModelError",
    "Motion",
    "Move",
    "Node",
    "Numeric",
    "Part",
    "Phantom",
    "Planar",
    "Point",
    "PointMasses",
    "Port",
    "Pose",
    "Prismatic",
    "Rail",
    "Revolute",
    "Rod",
    "Shape",
    "Slide",
    "Slot",
    "Sphere",
    "Spherical",
    "Spline",
    "Turn",
    "Universal",
    "Wrench",
    "arity",
    "blame",
    "column",
    "fields",
    "listing",
    "look_up",
    "quaternions",
    "replacing",
    "require_names",
    "require_number",
    "require_residual",
    "require_table",
    "spanning_tree",
    "spatial",
    "splines",
    "split",
    "subspace",
    "suffix",
    "suggestion",
    "title",
    "traced",
    "unflipped",
]
