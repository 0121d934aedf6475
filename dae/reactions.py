"""The wrenches in joints and constraints, as expressions of the state, v̇ and λ."""

from functools import cached_property

import casadi as ca

from constraints import Closure, Manifold
from topology import JointSpace, ModelError, Motion, Node, Port, Wrench, column, look_up, spatial, subspace

from .equations import Equations
from .forces.loading import Loading
from .stresses import relief


class Reactions:
    """Each reaction is what the joint's own constraint carries. Efforts along its freedoms are not part of it."""

    def __init__(self, equations: Equations) -> None:
        self.equations, self.kinematics, self.model = equations, equations.kinematics, equations.model

    @cached_property
    def _efforts(self) -> dict[tuple[str, str], list[tuple[Port, ca.SX]]]:
        keys = [(block.section, block.name) for block in self.equations.rows.blocks]
        return dict(zip(keys, self.equations.constraint_efforts(self.equations.lam), strict=True))

    def _in_base(self, body: Node, wrench: ca.SX) -> ca.SX:
        """A wrench from the frame of a body's link to the base frame."""
        R, p = self.kinematics.links[self.kinematics.seats[body].link].pose
        force = R @ wrench[3:]
        return ca.vertcat(R @ wrench[:3] + ca.cross(p, force), force)

    @cached_property
    def _carried(self) -> dict[str, ca.SX]:
        """What each joint passes from parent to child, in the base frame."""
        needs = {body: self._in_base(body, wrench) for body, wrench in self.equations.body_needs.items()}
        carried = {}
        for branch in reversed(self.kinematics.tree.branches):
            needs[branch.inboard] = needs[branch.inboard] + needs[branch.outboard]
            if branch.joint is not None:
                carried[branch.joint] = branch.sign * needs[branch.outboard]
        for name in self.kinematics.tree.cuts:
            carried[name] = self._on(self.model.joints[name].child, self._efforts["joints", name])
        return carried

    def _on(self, body: Node, efforts: list[tuple[Port, ca.SX]]) -> ca.SX:
        own = [effort for port, effort in efforts if port.body == body]
        return self._in_base(body, sum(own, ca.SX.zeros(6, 1)))

    def _at_joint(self, name: str, wrench: ca.SX) -> ca.SX:
        """A wrench from the base frame to F's axes and M's origin."""
        motion = Motion(self.kinematics, relative=True)
        R, p = motion.resolve(motion.joint_frame(name, 0).R, motion.joint_frame(name, 1).p)
        torque, force = ca.vertsplit(wrench, 3)
        return ca.vertcat(R.T @ (torque - ca.cross(p, force)), R.T @ force)

    def across(self, name: str, efforts: list[tuple[Port, ca.SX]]) -> ca.SX:
        """The wrench that some efforts put on a joint's child, in F's axes and about M's origin."""
        return self._at_joint(name, self._on(self.model.joints[name].child, efforts))

    def joint(self, name: str) -> Wrench:
        """Parent on child, in world axes, about the joint's place on the child."""
        moves, motion = look_up(self.model.moves, name, "joint"), Motion(self.kinematics, relative=True)
        R, q = motion.resolve(motion.joint_frame(name, 0).R, motion.own_coordinates(name))
        wrench = self._at_joint(name, self._carried[name])
        if moves and name in self.kinematics.joint_links:
            S = subspace(moves, q)
            # A motor on a screw gives a torque and no thrust, so an effort acts where its coordinate's unit says.
            turning = self.model.joints[name].units == ("rad",) and not S[:3, :].is_zero()
            along = ca.vertcat(S[:3, :], spatial.ZERO) if turning else S
            wrench = wrench - along @ spatial.solve_positive(S.T @ along, S.T @ wrench)
        R = self.kinematics.base.R @ R
        return Wrench(R @ wrench[3:], R @ wrench[:3])

    def constraint(self, name: str) -> Wrench | None:
        """What a constraint puts on the body at its site, in world axes; None if it acts only in joints."""
        constraint = look_up(self.model.constraints, name, "constraint")
        efforts, motion = self._efforts["constraints", name], Motion(self.kinematics, name)
        if (site := constraint.site(motion)) is not None:
            return self._about(self._on(site[0], efforts), motion.resolve(site[1])[0])
        block = next(b for b in self.equations.rows.blocks if (b.section, b.name) == ("constraints", name))
        return self._on_last(block.motion, efforts)

    def applied(self, loading: Loading) -> Wrench:
        """What a force puts on the last body that it asked about."""
        if (wrench := self._on_last(loading.motion, loading.efforts)) is None:
            raise ModelError(f"The force {loading.name!r} acts only in joints. Ask for its effort.")
        return wrench

    def _on_last(self, motion: Motion, efforts: list[tuple[Port, ca.SX]]) -> Wrench | None:
        """About the last point that a motion was asked for or, failing that, the last body's centre."""
        ports = [port for port in motion.ports.values() if port.body is not None]
        if not ports:
            return None
        last = next((port for port in reversed(ports) if port.place.numel() == 3), ports[-1])
        body, base = str(last.body), self.kinematics.base
        if last.place.numel() == 3:
            point = base.p + base.R @ last.place_value if motion.relative else last.place_value
        else:
            own = Motion(self.kinematics)
            (point,) = own.resolve(own.position(body, self.model.bodies[body].center))
        return self._about(self._on(body, efforts), point)

    def _about(self, wrench: ca.SX, point: ca.SX) -> Wrench:
        """A wrench from the base frame to world axes and a world point."""
        base = self.kinematics.base
        force = base.R @ wrench[3:]
        return Wrench(force, base.R @ wrench[:3] + ca.cross(base.p - point, force))

    @cached_property
    def loads(self) -> ca.SX:
        """All reactions [N], with torques over the mechanism's size."""
        rows, size = self.equations.rows, self.model.size
        loads = [column(force, torque / size) for force, torque in map(self.joint, self.model.joints)]
        for block, own in zip(rows.blocks, rows.ranges, strict=True):
            if block.section == "constraints":
                units = [1.0 if block.units[0] == "m" else rows.scales[row] / size for row in own]
                loads.append(self.equations.lam[list(own)] * ca.DM(units))
        return column(*loads)

    def shared(self, *, dependent: bool) -> ca.SX:
        """The λ that makes the `loads` least, as an expression of any other."""
        return self.equations.lam + relief(self.equations, self.loads, self.loads, dependent=dependent)

    @property
    def _dependent(self) -> bool:
        """Whether some live rows follow from the others, at ordinary poses near the drawing."""
        rows, space = self.equations.rows, JointSpace(self.model, self.kinematics)
        manifold = Manifold(Closure(space, rows), self.model.defaults, 0.0)
        if not (local := manifold.close(manifold.at(space.chart.drawn))).gap < manifold.tolerance:
            return True
        return self.equations.v.numel() - len(rows.live) < len(manifold.units) - manifold.generic_rank(local)

    def own_rates(self) -> ca.SX:
        """Of the forces' own states."""
        return self._with_loads(column(*(one.rate for one in self.equations.evolutions.values())))

    def own_starts(self) -> ca.SX:
        """Of the forces' own states."""
        return self._with_loads(column(*(one.start for one in self.equations.evolutions.values())))

    def _with_loads(self, expression: ca.SX) -> ca.SX:
        """An expression from a force's `evolve`, with the joint loads that it asked for put in."""
        asked = [pair for one in self.equations.loadings.values() for pair in one.motion.loads.items()]
        if not asked:
            return expression
        loads, lam = column(*(self.joint(name) for name, _ in asked)), self.equations.lam
        if ca.depends_on(loads, lam):  # as in the results, whichever joints were cut
            loads = ca.substitute(loads, lam, self.shared(dependent=self._dependent))
        return ca.substitute(expression, column(*(symbol for _, symbol in asked)), loads)
