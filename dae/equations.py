"""Lagrange's equations with multipliers, M(q) v̇ + c(q, v) + Gᵀλ = Q and g(q, t) = 0, in recursive form."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

import casadi as ca
import numpy as np

from constraints import Rows
from topology import Array, Kinematics, Model, Node, Phantom, Port, Slot, column, spanning_tree, split

from .forces.loading import Loading, inertial_joints, loading
from .idle import idle_inertias

type Efforts = dict[Slot, ca.SX]


def equations_of_motion(model: Model, keep: Collection[str] = (), *, absolute: bool = False) -> Equations:
    """The equations on a tree in which every joint whose coordinates they use has them, as have those in `keep`."""
    keep = set(keep) | inertial_joints(model)
    if not absolute:
        parts = (*model.constraints.values(), *model.forces.values())
        keep |= {name for part in parts for name in part.named("joints")}
    equations = Equations(Kinematics(model, spanning_tree(model, keep, absolute=absolute)))
    while needed := equations.measured_joints() - keep:
        keep |= needed
        equations = Equations(Kinematics(model, spanning_tree(model, keep, absolute=absolute)))
    return equations


class Equations:
    """The state is x = (q, v, s), where s are the forces' own states. `v_dot` and `lam` are symbols for v̇ and λ."""

    def __init__(self, kinematics: Kinematics) -> None:
        self.kinematics, self.model = kinematics, kinematics.model
        self.rows = Rows(kinematics)
        self.loadings = {name: loading(kinematics, name, force) for name, force in self.model.forces.items()}
        states = {f"{name}.{key}": state for name, one in self.loadings.items() for key, state in one.states.items()}
        self.evolutions = {name: evolution for name, (_, evolution) in states.items()}
        self.t, self.u, self.p = self.model.t, self.model.u, self.model.p
        self.q, self.v, self.s = kinematics.q, kinematics.v, column(*(symbol for symbol, _ in states.values()))
        self.x = column(self.q, self.v, self.s)
        self.v_dot, self.lam = ca.SX.sym("a", self.v.numel()), ca.SX.sym("lam", len(self.rows))

    def measured_joints(self) -> set[str]:
        """The cut joints whose coordinates some force or constraint reads."""
        if not self.kinematics.nears or not (self.loadings or self.model.constraints):
            return set()
        used = [block.g_dot for block in self.rows.blocks] + [block.g for block in self.rows.blocks]
        for one in self.loadings.values():
            used += [one.potential, one.kinetic, one.gaps, *(effort for _, effort in one.efforts)]
        used += [entry for evolution in self.evolutions.values() for entry in evolution]
        symbols = {symbol.element_hash() for symbol in ca.symvar(column(*used))}
        nears = self.kinematics.nears.items()
        return {name for name, near in nears if any(entry.element_hash() in symbols for entry in ca.vertsplit(near))}

    def scales(self, size: float, pace: float, p: Array) -> Array:
        """Typical magnitudes of x, for a mechanism of that size [m] moving at that pace [1/s]."""
        q, v = self.kinematics.chart.scales(size)
        own = self.model.value(column(*(evolution.scale for evolution in self.evolutions.values())), p)
        return np.concatenate([q, pace * v, np.where(own > 0, own, 1.0)])

    @cached_property
    def v_units(self) -> Array:
        """The unit of each velocity that makes it a rate [1/s]."""
        return self.kinematics.chart.scales(self.model.size)[1]

    @cached_property
    def inertias(self) -> dict[str, ca.SX]:
        """Each body's 6x6 inertia on its link, with a stand-in about any axis where it spins idly without one."""
        return idle_inertias(self.kinematics, self.rows, self.loadings.values())

    @cached_property
    def mass_blocks(self) -> list[tuple[list[Slot], ca.SX]]:
        """M as a sum of quadratic forms in a few slots each."""
        seats = self.kinematics.seats
        blocks = [([Slot("link", seats[body].link)], I) for body, I in self.inertias.items() if seats[body].link]
        return blocks + [one.inertia for one in self.loadings.values() if one.inertia[0]]

    @cached_property
    def body_biases(self) -> dict[str, ca.SX]:
        """The wrench that each body needs while v̇ = 0: its share of c, and of gravity."""
        kinematics, wrenches = self.kinematics, {}
        for body, real in kinematics.inertias.items():
            index = kinematics.seats[body].link
            omega, bias = kinematics.links[index].omega, kinematics.biases[index]
            moment = column(real[2, 4], real[0, 5], real[1, 3])  # mass times centre
            torque = self.inertias[body][:3, :3] @ bias.alpha + ca.cross(omega, real[:3, :3] @ omega)
            force = real[3, 3] * bias.origin + bias.gradient @ moment
            wrenches[body] = ca.vertcat(torque + ca.cross(moment, bias.origin), force)
        return wrenches

    def applied(self, loadings: Iterable[Loading] | None = None) -> list[tuple[Port, ca.SX]]:
        """The efforts of some forces, or of all."""
        return [pair for one in (self.loadings.values() if loadings is None else loadings) for pair in one.efforts]

    def constraint_efforts(self, lam: ca.SX) -> list[list[tuple[Port, ca.SX]]]:
        """−Gᵀλ, for each block of rows."""
        pieces = split(lam, [len(rows) for rows in self.rows.ranges])
        blocks = zip(self.rows.blocks, pieces, strict=True)
        return [[(port, -(K.T @ own)) for port, K in block.jacobians] for block, own in blocks]

    @cached_property
    def free_efforts(self) -> Efforts:
        """Q − c by slot."""
        seats = self.kinematics.seats
        pairs = [(Slot("link", seats[body].link), -wrench) for body, wrench in self.body_biases.items()]
        pairs += [(port.slot, -effort) for one in self.loadings.values() for port, effort in one.inertial]
        return total(pairs + [(port.slot, effort) for port, effort in self.applied()])

    def generalised(self, efforts: Efforts) -> ca.SX:
        """Wrenches on links and efforts in joints, as one effort for each velocity."""
        links, efforts, found = self.kinematics.links, dict(efforts), []
        for index in range(len(links) - 1, 0, -1):
            link = links[index]
            own = efforts.get(Slot("rate", index), ca.SX.zeros(link.v.numel(), 1))
            if (wrench := efforts.get(Slot("link", index))) is not None:
                own, parent = own + link.step.subspace.T @ wrench, Slot("link", link.parent)
                efforts[parent] = efforts.get(parent, 0) + link.inward(wrench)
            found.append(own)
        return column(*reversed(found))

    def slot_rates(self, v_dot: ca.SX) -> Efforts:
        """What v̇ adds to each link's acceleration, and v̇ itself, by slot."""
        links = self.kinematics.links
        found = {Slot("link", 0): ca.SX.zeros(6, 1)}
        for index, (link, own) in enumerate(zip(links, split(v_dot, [k.v.numel() for k in links]), strict=True)):
            if index:
                found[Slot("rate", index)] = own
                found[Slot("link", index)] = link.outward(found[Slot("link", link.parent)]) + link.step.subspace @ own
        return found

    def inertial_efforts(self, v_dot: ca.SX) -> Efforts:
        """M v̇ by slot."""
        rates, pairs = self.slot_rates(v_dot), list[tuple[Slot, ca.SX]]()
        for slots, matrix in self.mass_blocks:
            product = matrix @ column(*(rates[slot] for slot in slots))
            pairs += zip(slots, split(product, [rates[slot].numel() for slot in slots]), strict=True)
        return total(pairs)

    @cached_property
    def balance(self) -> ca.SX:
        """M v̇ + c + Gᵀλ − Q, which is zero along a motion."""
        pairs = [*self.inertial_efforts(self.v_dot).items(), *((slot, -f) for slot, f in self.free_efforts.items())]
        pairs += [(port.slot, -effort) for block in self.constraint_efforts(self.lam) for port, effort in block]
        return self.generalised(total(pairs))

    @cached_property
    def g_ddot(self) -> ca.SX:
        """g̈ = G v̇ + bias."""
        rates = self.slot_rates(self.v_dot)
        products = [
            sum((K @ rates[port.slot] for port, K in block.jacobians), ca.SX.zeros(len(block.holonomic), 1))
            for block in self.rows.blocks
        ]
        return column(*products) + self.rows.bias

    @cached_property
    def kinetic_energy(self) -> ca.SX:
        """[J]."""
        return self.kinematics.kinetic_energy + sum(one.kinetic for one in self.loadings.values())

    @cached_property
    def potential_energy(self) -> ca.SX:
        """Of gravity, measured from the world's origin, and of the forces [J]."""
        kinematics, energy = self.kinematics, ca.SX(0)
        for name, body in self.model.bodies.items():
            pose = kinematics.base @ kinematics.links[kinematics.seats[name].link].pose
            energy -= body.mass * ca.dot(self.model.gravity, pose.p + pose.R @ kinematics.locate(name, body.center))
        return energy + sum(one.potential for one in self.loadings.values())

    @cached_property
    def power(self) -> ca.SX:
        """The rate of change of the energy [W]: from forces with no potential, and from prescribed motions."""
        return ca.densify(sum((one.power for one in self.loadings.values()), ca.dot(self.lam, self.rows.g_t)))

    @cached_property
    def body_needs(self) -> dict[Node, ca.SX]:
        """The wrench that each body must get from its joints in the tree, in its link's frame."""
        rates, seats = self.slot_rates(self.v_dot), self.kinematics.seats
        needs: dict[Node, ca.SX] = {body: ca.SX.zeros(6, 1) for body in seats if isinstance(body, Phantom)}
        for body, bias in self.body_biases.items():
            needs[body] = bias + self.inertias[body] @ rates[Slot("link", seats[body].link)]
        for port, effort in self.applied() + [pair for block in self.constraint_efforts(self.lam) for pair in block]:
            if port.body is not None:
                needs[port.body] = needs[port.body] - effort
        return needs


def total(pairs: Iterable[tuple[Slot, ca.SX]]) -> Efforts:
    """Sums by slot."""
    sums: Efforts = defaultdict(lambda: ca.SX(0))
    for slot, value in pairs:
        sums[slot] = sums[slot] + value
    return dict(sums)
