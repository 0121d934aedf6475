"""A force, differentiated: what it puts on each body and joint, and its energy."""

from dataclasses import dataclass

import casadi as ca

from topology import Kinematics, Model, ModelError, Motion, Port, Slot, blame, column, require_number, title

from .kinds import Evolution, Force


@dataclass(frozen=True)
class Loading:
    """One force in terms of the tree's coordinates."""

    name: str
    force: Force
    motion: Motion
    potential: ca.SX
    power: ca.SX  # that changes the mechanism's energy
    efforts: list[tuple[Port, ca.SX]]  # as a column for each port's slot
    kinetic: ca.SX
    inertial: list[tuple[Port, ca.SX]]  # the kinetic energy's share of the velocity terms
    inertia: tuple[list[Slot], ca.SX]  # and of the mass matrix
    states: dict[str, tuple[ca.SX, Evolution]]
    gaps: ca.SX


def loading(kinematics: Kinematics, name: str, force: Force) -> Loading:
    """Applies the principle of virtual power to a force."""
    with blame(title("forces", name)):
        return _loading(name, force, Motion(kinematics, name, relative=force.relative))


def inertial_joints(model: Model) -> set[str]:
    """The joints that need coordinates of their own, because some force's kinetic energy may use them."""
    forces = (force for force in model.forces.values() if type(force).kinetic_energy is not Force.kinetic_energy)
    return {name for force in forces for name in force.named("joints")}


def kinetic_energy(kinematics: Kinematics) -> ca.SX:
    """Of the bodies and the forces together [J]."""
    energy = kinematics.kinetic_energy
    for name, force in kinematics.model.forces.items():
        motion = Motion(kinematics, name)
        energy = energy + motion.resolve(column(force.kinetic_energy(motion)))[0]
    return energy


def _loading(name: str, force: Force, motion: Motion) -> Loading:
    V, T = column(force.potential(motion)), column(force.kinetic_energy(motion))
    pairs = [(column(velocity), column(effort)) for velocity, effort in force.loads(motion)]
    if V.numel() != 1 or T.numel() != 1 or any(velocity.numel() != effort.numel() for velocity, effort in pairs):
        raise ModelError("an energy must be one number, and each effort must have the size of its velocity.")
    velocities, efforts = column(*(pair[0] for pair in pairs)), column(*(pair[1] for pair in pairs))
    evolutions = {key: [column(entry) for entry in evolution] for key, evolution in force.evolve(motion).items()}
    gaps, speeds, by_speeds = column(*force.gaps(motion)), motion.speeds, motion.by_speeds
    require_number(column(V, T, efforts), "its value")
    if missing := motion.states.keys() - evolutions.keys():
        raise ModelError(f"its `evolve` does not describe the state {min(missing)!r}. Add it.")
    if motion.loads and ca.depends_on(column(V, efforts), column(*motion.loads.values())):
        raise ModelError("only `evolve` may use a joint's load. Follow the load with a state, and use that.")
    if ca.depends_on(V, speeds):
        raise ModelError("a potential cannot depend on velocities. Give that part as a load.")

    pull = efforts.T @ by_speeds(velocities) - by_speeds(motion.derivative(V))
    power = (efforts.T @ by_speeds(velocities)) @ speeds + ca.jacobian(V - T, motion.time)
    momentum = ca.densify(by_speeds(T).T)
    # Lagrange's d/dt ∂T/∂v − ∂T/∂q, less the part in v̇.
    held = ca.SX.sym("held", speeds.numel())
    slope = ca.substitute(by_speeds(motion.derivative(ca.substitute(T, speeds, held))), held, speeds)
    inertial = motion.derivative(momentum).T - slope
    flat = [entry for evolution in evolutions.values() for entry in evolution]
    V, T, power, pull, inertial, hessian, gaps, *flat = motion.resolve(
        V, T, ca.densify(power), pull, inertial, by_speeds(momentum), gaps, *flat
    )
    states = {key: (motion.state(key), Evolution(*flat[3 * i : 3 * i + 3])) for i, key in enumerate(evolutions)}
    return Loading(
        name,
        force,
        motion,
        V,
        power,
        [(port, row.T) for port, row in motion.by_port(pull)],
        T,
        [(port, row.T) for port, row in motion.by_port(inertial)],
        _inertia(motion, hessian),
        states,
        gaps,
    )


def _inertia(motion: Motion, hessian: ca.SX) -> tuple[list[Slot], ca.SX]:
    if hessian.is_zero():
        return [], ca.SX(0, 0)
    if any(port.slot.kind != "rate" for port, _ in motion.by_port(hessian)):
        raise ModelError("its kinetic energy may use only the coordinates and rates of joints with plain coordinates.")
    slots = [port.slot for port in motion.ports.values() for _ in range(port.speed.numel())]
    rows = [index for index, slot in enumerate(slots) if slot.kind == "rate"]
    return list(dict.fromkeys(slots[row] for row in rows)), ca.densify(hessian[rows, rows])
