"""The mechanism as a graph of bodies and joints; its spanning tree; its kinematics."""

from . import fields, spatial, splines
from .axial_joints import AxialJoint, Cylindrical, Helical, Planar, Prismatic, Revolute, Universal
from .ball_joints import Floating, Free, Spherical
from .chart import Chart
from .errors import ModelError, listing, look_up, suggestion
from .fields import Array
from .joint_space import JointSpace
from .joints import Fixed, Joint
from .kinematics import Kinematics, Link
from .mechanism import Mechanism
from .model import Model
from .motion import Motion, Port, Slot, Wrench, split, subspace
from .moves import Ball, Move, Slide, Turn
from .numeric import Numeric
from .parts import GROUND, Body, Distribution, Part, Point, Shape, Solid, blame, title
from .rail import Rail
from .saving import replacing
from .solids import Box, Cylinder, PointMasses, Rod, Sphere
from .spatial import Pose, column
from .splines import Spline
from .tracing import arity, traced
from .tree import Node, Phantom, Tree, spanning_tree

__all__ = [
    "GROUND",
    "Array",
    "AxialJoint",
    "Ball",
    "Body",
    "Box",
    "Chart",
    "Cylinder",
    "Cylindrical",
    "Distribution",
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
    "Solid",
    "Sphere",
    "Spherical",
    "Spline",
    "Tree",
    "Turn",
    "Universal",
    "Wrench",
    "arity",
    "blame",
    "column",
    "fields",
    "listing",
    "look_up",
    "replacing",
    "spanning_tree",
    "spatial",
    "splines",
    "split",
    "subspace",
    "suggestion",
    "title",
    "traced",
]
