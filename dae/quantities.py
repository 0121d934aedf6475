"""Every named result as a CasADi expression of the equations' symbols."""

from collections.abc import Callable
from functools import cached_property

import casadi as ca

from topology import GROUND, ModelError, Motion, Wrench, column, look_up, subspace

from .equations import Equations, total
from .reactions import Reactions


class Quantities:
    """Expressions in `symbols`: t, x, near, u, p, and for what involves forces v̇ and λ. SI units, world axes."""

    def __init__(self, equations: Equations) -> None:
        self.equations, self.model, self.kinematics = equations, equations.model, equations.kinematics
        self.symbols = [equations.t, equations.x, self.kinematics.near, equations.u, equations.p]
        self.symbols += [equations.v_dot, equations.lam]
        self.reactions = Reactions(equations)

    def of(self, function: Callable[[Motion], object]) -> ca.SX:
        """Anything that can be written in terms of the motion."""
        motion = Motion(self.kinematics)
        value = function(motion)
        return motion.resolve(value if isinstance(value, ca.SX) else column(value))[0]

    def rate_of(self, expression: ca.SX) -> ca.SX:
        """The time derivative of an expression of t, q and v."""
        equations = self.equations
        state = column(equations.t, equations.q, equations.v)
        return ca.densify(ca.jtimes(expression, state, column(1, self.kinematics.q_dot, equations.v_dot)))

    def position(self, point: str) -> ca.SX:
        """Of a point, or of a body's centre of mass."""
        return self.of(lambda motion: motion.position(point))

    def velocity(self, point: str) -> ca.SX:
        """Of a point, or of a body's centre of mass."""
        return self.of(lambda motion: motion.velocity(point))

    def point_acceleration(self, point: str) -> ca.SX:
        """Of a point, or of a body's centre of mass."""
        return self.rate_of(self.velocity(point))

    def orientation(self, body: str) -> ca.SX:
        """The 3x3 rotation from the body as drawn."""
        return self.of(lambda motion: motion.orientation(body))

    def angular_velocity(self, body: str) -> ca.SX:
        """Of a body."""
        return self.of(lambda motion: motion.angular_velocity(body))

    def angular_acceleration(self, body: str) -> ca.SX:
        """Of a body."""
        return self.rate_of(self.angular_velocity(body))

    def coordinate(self, joint: str) -> ca.SX:
        """Of a joint."""
        return self.of(lambda motion: motion.coordinate(joint))

    def rate(self, joint: str) -> ca.SX:
        """Of a joint."""
        return self.of(lambda motion: motion.rate(joint))

    def acceleration(self, name: str) -> ca.SX:
        """Of a joint's rates or, if no joint has that name, of a point."""
        look_up(self.model.bodies | self.model.points | self.model.joints, name, "joint, point or body")
        return self.rate_of(self.rate(name)) if name in self.model.joints else self.point_acceleration(name)

    def wrench(self, name: str, section: str | None = None) -> Wrench:
        """The reaction in a joint or, if no joint has that name, in a constraint. Redundant rows carry what λ says."""
        look_up(self.model.constraints | self.model.joints, name, "joint or constraint")
        if name in self.model.joints and section != "constraints":
            return self.reactions.joint(name)
        if (wrench := self.reactions.constraint(name)) is None:
            raise ModelError(f"The constraint {name!r} acts only in joints. Ask for its effort or its multiplier.")
        return wrench

    def reaction(self, name: str) -> ca.SX:
        """`wrench` as six numbers: the force, then the torque."""
        return column(self.wrench(name))

    def rows_of(self, constraint: str) -> range:
        """A constraint's rows."""
        return look_up(self._constraint_rows, constraint, "constraint")[1]

    @cached_property
    def _constraint_rows(self) -> dict[str, tuple[int, range]]:
        pairs = enumerate(zip(self.equations.rows.blocks, self.equations.rows.ranges, strict=True))
        return {block.name: (k, rows) for k, (block, rows) in pairs if block.section == "constraints"}

    def multiplier(self, constraint: str) -> ca.SX:
        """A constraint's λ. It loads the mechanism with −λ times the gradient of its residual."""
        return self.equations.lam[list(self.rows_of(constraint))]

    def effort(self, name: str, joint: str | None = None) -> ca.SX:
        """What a force or constraint puts along the rates of a joint: by default, of the first one that it names."""
        part = look_up(self.model.constraints | self.model.forces, name, "force or constraint")
        if joint is None and (joint := next(iter(part.named("joints")), None)) is None:
            raise ModelError(f"{name!r} names no joint. Give the joint too, or ask for its force.")
        look_up(self.model.joints, joint, "joint")
        if name in self.model.forces:
            efforts = self.equations.loadings[name].efforts
        else:
            efforts = self.equations.constraint_efforts(self.equations.lam)[self._constraint_rows[name][0]]
        if joint in self.kinematics.joint_links:
            generalised = self.equations.generalised(total((port.slot, effort) for port, effort in efforts))
            return self._along_rates(joint, generalised)
        motion = Motion(self.kinematics, relative=True)
        S, wrench = (
            subspace(self.model.moves[joint], motion.own_coordinates(joint)),
            self.reactions.across(joint, efforts),
        )
        own = motion.resolve(S)[0].T @ wrench
        if not self.model.joints[joint].world_rates:
            return own
        return ca.vec(self.of(lambda motion: motion.joint_frame(joint, 0).R) @ ca.reshape(own, 3, -1))

    def _along_rates(self, joint: str, generalised: ca.SX) -> ca.SX:
        """The map from a joint's velocities to its rates is a rotation, so it carries efforts too."""
        own = column(*(self.kinematics.links[index].v for index in self.kinematics.joint_links[joint]))
        (effort,) = ca.substitute([own], [self.equations.v], [generalised])
        return ca.jacobian(self.rate(joint), own) @ effort

    def force(self, name: str) -> ca.SX:
        """What a constraint or a force puts on the last body that it names."""
        look_up(self.model.forces | self.model.constraints, name, "constraint or force")
        if name in self.model.constraints:
            return self.wrench(name, "constraints").force
        return self.reactions.applied(self.equations.loadings[name]).force

    def input(self, name: str) -> ca.SX:
        """The value of an input."""
        return look_up(self.model.inputs, name, "input")

    def kinetic(self) -> ca.SX:
        """Energy [J]."""
        return self.equations.kinetic_energy

    def potential(self) -> ca.SX:
        """Energy [J]."""
        return self.equations.potential_energy

    def driven(self) -> ca.SX:
        """The energy less Jacobi's integral, 2T − v·∂T/∂v [J]: what a drive that is written into T has put in."""
        T, v = sum((one.kinetic for one in self.equations.loadings.values()), ca.SX(0)), self.equations.v
        return 2 * T - ca.jtimes(T, v, v)

    def _summed(self, term: Callable[[Motion, str], ca.SX]) -> ca.SX:
        bodies = (name for name in self.model.bodies if name != GROUND)
        return sum((self.of(lambda motion, name=name: term(motion, name)) for name in bodies), ca.SX.zeros(3, 1))  # type: ignore[misc]

    def center_of_mass(self) -> ca.SX:
        """Of all bodies."""
        bodies = self.model.bodies
        moment = self._summed(lambda motion, name: bodies[name].mass * motion.position(name, bodies[name].center))
        return moment / sum(body.mass for body in bodies.values())

    def linear_momentum(self) -> ca.SX:
        """Of all bodies."""
        bodies = self.model.bodies
        return self._summed(lambda motion, name: bodies[name].mass * motion.velocity(name, bodies[name].center))

    def angular_momentum(self) -> ca.SX:
        """Of all bodies, about the world's origin."""

        def term(motion: Motion, name: str) -> ca.SX:
            (mass, center, inertia), R = self.model.bodies[name], motion.orientation(name)
            spin = R @ (inertia @ (R.T @ motion.angular_velocity(name)))
            return spin + mass * ca.cross(motion.position(name, center), motion.velocity(name, center))

        return self._summed(term)

    def position_violations(self) -> ca.SX:
        """g for every row."""
        return self.equations.rows.g

    def velocity_violations(self) -> ca.SX:
        """ġ for every row."""
        return self.equations.rows.g_dot

    def acceleration_violations(self) -> ca.SX:
        """g̈ for every row."""
        return self.equations.g_ddot

    def balance(self) -> ca.SX:
        """M v̇ + c + Gᵀλ − Q."""
        return self.equations.balance
