"""v̇ and λ as explicit expressions: the index-1 equations, solved in linear time."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import casadi as ca
import numpy as np

from topology import Array, Slot, column

from .elimination import Factorisation, Form
from .equations import Efforts, Equations, total

type Soften = Callable[[int, ca.SX], ca.SX]


class Dynamics:
    """Factorises M and the chosen `rows` of G once, for any number of solves.

    `soften(k, d)` stands for 1/d, where d is the positive pivot of the k-th chosen row. Where `free` is 0
    rather than 1, that entry of the solution is held at zero.
    """

    def __init__(
        self, equations: Equations, rows: list[int], soften: Soften | None = None, free: ca.SX | None = None
    ) -> None:
        self.equations, self.rows = equations, rows
        links, blocks = equations.kinematics.links, equations.rows.blocks
        sizes = {Slot("link", index): 6 for index in range(len(links))}
        sizes |= {Slot("rate", index): link.v.numel() for index, link in enumerate(links)}
        forms: list[Form] = list(equations.mass_blocks)
        ready: dict[int, list[Slot]] = defaultdict(list)
        place = {row: k for k, row in enumerate(rows)}
        self._places: dict[Slot, list[int]] = {}
        self._penalties: dict[Slot, dict[Slot, ca.SX]] = {}
        self._stiffened: dict[int, float] = {}
        for number, (block, own) in enumerate(zip(blocks, equations.rows.ranges, strict=True)):
            if not (chosen := [row for row in own if row in place]):
                continue
            slot, jacobians = Slot("rows", number), block.by_slot([row - own.start for row in chosen])
            sizes[slot], self._places[slot] = len(chosen), [place[row] for row in chosen]
            ready[min(block.carriers, default=0)].append(slot)
            for other, K in jacobians.items():
                forms.append(
                    ([slot, other], ca.blockcat(ca.SX(len(chosen), len(chosen)), K, K.T, ca.SX(*[K.size2()] * 2)))
                )
            if jacobians and (weight := self._penalty(block.carriers)):
                self._stiffened |= {index: max(weight, self._stiffened.get(index, 0.0)) for index in block.carriers}
                weights = ca.diag(ca.DM(weight / equations.rows.scales[chosen] ** 2))
                self._penalties[slot] = {other: K.T @ weights for other, K in jacobians.items()}
                whole = ca.horzcat(*jacobians.values())
                forms.append((list(jacobians), whole.T @ (weights @ whole)))
        row_pivots: dict[int, ca.SX] = {}
        joint_pivots: dict[tuple[int, int], ca.SX] = {}

        first = np.cumsum([0, *(link.v.numel() for link in links)]).tolist()

        def invert(slot: Slot, index: int, pivot: ca.SX) -> ca.SX:
            if slot.kind == "rate":
                joint_pivots[slot.number, index] = pivot
                return (1 if free is None else free[first[slot.number] + index]) / pivot
            k = self._places[slot][index]
            row_pivots[k] = -pivot
            return 1 / pivot if soften is None else -soften(k, -pivot)

        self._factors = Factorisation(links, forms, sizes, ready, invert, in_rates=free is not None)
        self.row_pivots = column(*(row_pivots[k] for k in range(len(rows))))
        self.joint_pivots = column(*(joint_pivots[key] for key in sorted(joint_pivots)))

    def _penalty(self, carriers: set[int]) -> float:
        """The ρ of M + ρGᵀG, which changes no solution but lets a loop hold bodies that have no inertia."""
        heaviest = max((self._own_inertia[index][0] for index in carriers), default=0.0)
        light = any(
            self._own_inertia[index][0] < 1e-5 * heaviest or not self._own_inertia[index][1] for index in carriers
        )
        if not light:
            return 0.0
        model = self.equations.model
        return heaviest or model.mass * model.size**2

    @cached_property
    def least_inertias(self) -> Array:
        """Per velocity, the pivot [kg m²] below which there is only rounding."""
        model, links = self.equations.model, self.equations.kinematics.links
        rounding = 1e-15 * sum(model.masses.values()) * model.size**2
        return np.array(
            [
                0.0 if self._own_inertia[index][1] else max(rounding, 1e-13 * self._stiffened.get(index, 0.0))
                for index, link in enumerate(links)
                for _ in range(link.v.numel())
            ]
        )

    @cached_property
    def _own_inertia(self) -> dict[int, tuple[float, bool]]:
        """Per link: how heavy its joint's outboard body is [kg m²], and whether it alone resists every joint motion."""
        equations, kinematics, model = self.equations, self.equations.kinematics, self.equations.model
        seated = total((Slot("link", kinematics.seats[body].link), I) for body, I in equations.inertias.items())
        units = np.array([1, 1, 1, *[model.size] * 3])
        found = {}
        for index, link in enumerate(kinematics.links):
            if link.branch is None:
                continue
            last = kinematics.seats[link.branch.outboard].link
            inertia = model.value(seated.get(Slot("link", last), ca.SX.zeros(6, 6)))
            S, mass = link.step.subspace, inertia[5, 5]
            if last == index and S.is_constant():
                axes = model.value(S).reshape(6, -1)
                resisted = np.linalg.eigvalsh(axes.T @ inertia @ axes)[0]
                firm = resisted > 1e-6 * (np.trace(inertia[:3, :3]) if axes[:3].any() else mass)
            else:
                moment = inertia[:3, 3:]
                central = np.linalg.eigvalsh(inertia[:3, :3] - moment @ moment.T / (mass or 1.0))
                firm = mass > 0 and central[0] > 1e-6 * np.trace(inertia[:3, :3])
            found[index] = float(inertia.diagonal() @ units**2), bool(firm)
        return found

    def solve(self, efforts: Efforts, target: ca.SX, heed: ca.SX | None = None) -> tuple[ca.SX, ca.SX]:
        """The a and λ with M a + Gᵀλ = efforts and G a = target, for the chosen rows. λ has all rows.

        Each pivot may `heed` only a share of the target, while it still bears the efforts in full.
        """
        pairs = []
        for slot, places in self._places.items():
            pairs.append((slot, own := target[places]))
            pairs += [(other, weighted @ own) for other, weighted in self._penalties.get(slot, {}).items()]
        if heed is None:
            found = self._factors.solve(total([*efforts.items(), *pairs]))
        else:
            aimed = self._factors.forward(total(pairs), {slot: heed[places] for slot, places in self._places.items()})
            found = self._factors.backward(total([*self._factors.forward(efforts).items(), *aimed.items()]))
        lam = ca.SX.zeros(len(self.equations.rows), 1)
        for slot, places in self._places.items():
            lam[[self.rows[k] for k in places]] = found[slot]
        return column(*(found[Slot("rate", index)] for index in range(1, len(self.equations.kinematics.links)))), lam

    def accelerations(
        self, pole: ca.SX | float = 0.0, damping: ca.SX | float = 1.0, heed: ca.SX | None = None
    ) -> tuple[ca.SX, ca.SX]:
        """v̇ and λ under Baumgarte's law, g̈ + 2·damping·pole·ġ + pole²·g = 0."""
        rows = self.equations.rows
        target = -(rows.bias + (2 * damping * pole) * rows.g_dot + pole**2 * rows.g)
        return self.solve(self.equations.free_efforts, target[self.rows, 0], heed)
