"""A sparse LDLᵀ factorisation of [[M, Gᵀ], [G, 0]] that follows the tree, so that its cost is linear in the bodies.

The matrix is a sum of small quadratic forms in link accelerations, joint accelerations and multipliers. From the
leaves inwards, each link's acceleration is replaced by its parent's and its joint's, and the joint's is eliminated.
Without loops this is the articulated-body algorithm. A loop's multipliers go as soon as all its joints have.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import count
from typing import NamedTuple

import casadi as ca
import numpy as np

from topology import Link, Slot, column, spatial, split

type Form = tuple[list[Slot], ca.SX]
type Inverter = Callable[[Slot, int, ca.SX], ca.SX]


class _Front(NamedTuple):
    slot: Slot  # whose unknowns are eliminated
    others: list[Slot]
    change: ca.SX | None  # for a link: its acceleration and v̇ from the pivots and the parent's acceleration
    columns: list[ca.SX]  # of L, below each pivot
    inverses: list[ca.SX]  # of the pivots


class Factorisation:
    """Factorises the sum of `forms`. `ready` lists the multipliers that can go once each link has gone.

    `invert(slot, index, pivot)` gives each pivot's reciprocal, or a softened one. With `in_rates` a joint's pivots
    belong to its own v̇, which costs more but lets a zero reciprocal hold that v̇ at zero.
    """

    def __init__(
        self,
        links: list[Link],
        forms: list[Form],
        sizes: Mapping[Slot, int],
        ready: Mapping[int, list[Slot]],
        invert: Inverter,
        *,
        in_rates: bool = False,
    ) -> None:
        self._in_rates = in_rates
        self._links, self._sizes, self._invert = links, sizes, invert
        self._forms: dict[int, Form] = {}
        self._touching: dict[Slot, list[int]] = defaultdict(list)
        self._numbers = count()
        self._fronts: list[_Front] = []
        for slots, matrix in forms:
            self._add(slots, matrix)
        for index in range(len(links) - 1, -1, -1):
            if index:
                self._eliminate_link(index)
            for slot in ready.get(index, ()):
                others, matrix = self._gather([slot])
                self._add(others, self._pivot(slot, others, None, matrix))

    def _add(self, slots: list[Slot], matrix: ca.SX) -> None:
        if slots:
            self._forms[number := next(self._numbers)] = slots, matrix
            for slot in slots:
                self._touching[slot].append(number)

    def _gather(self, leading: list[Slot]) -> Form:
        """Takes out the forms in the leading slots. Returns their other slots, and their sum with those first."""
        numbers = dict.fromkeys(number for slot in leading for number in self._touching.pop(slot, ()))
        forms = [self._forms.pop(number) for number in numbers if number in self._forms]
        slots = list(dict.fromkeys([*leading, *(slot for own, _ in forms for slot in own)]))
        ends = np.cumsum([self._sizes[slot] for slot in slots]).tolist()
        places = {slot: range(end - self._sizes[slot], end) for slot, end in zip(slots, ends, strict=True)}
        front = ca.SX.zeros(ends[-1], ends[-1])
        for own, matrix in forms:
            rows = [row for slot in own for row in places[slot]]
            spread = ca.SX.ones(ca.Sparsity.triplet(ends[-1], len(rows), rows, list(range(len(rows)))))
            front = front + spread @ matrix @ spread.T
        return slots[len(leading) :], front

    def _pivot(self, slot: Slot, others: list[Slot], change: ca.SX | None, matrix: ca.SX) -> ca.SX:
        """Eliminates the slot's unknowns, which lead the matrix, and returns what is left."""
        columns, inverses = [], []
        for index in range(self._sizes[slot]):
            (pivot, _), (below, rest) = ca.blocksplit(matrix, *[[0, 1, matrix.size1()]] * 2)
            inverses.append(self._invert(slot, index, pivot))
            columns.append(below * inverses[-1])
            matrix = rest - columns[-1] @ below.T
        self._fronts.append(_Front(slot, others, change, columns, inverses))
        return spatial.symmetric(matrix)

    def _eliminate_link(self, index: int) -> None:
        link, rate = self._links[index], Slot("rate", index)
        others, matrix = self._gather([Slot("link", index), rate])
        change = _change(link.step.subspace, in_rates=self._in_rates)
        rest = ca.SX.eye(matrix.size1() - change.size1())
        whole = ca.diagcat(change, rest)
        matrix = self._pivot(rate, others, change, spatial.symmetric(ca.densify(whole.T @ matrix @ whole)))
        if not link.parent:
            self._add(others, matrix[6:, 6:])
            return
        for X in reversed(link.transforms):
            whole = ca.diagcat(X, rest)
            matrix = spatial.symmetric(ca.densify(whole.T @ matrix @ whole))
        self._add([Slot("link", link.parent), *others], matrix)

    def solve(self, right: Mapping[Slot, ca.SX]) -> dict[Slot, ca.SX]:
        """The unknowns of every slot."""
        return self.backward(self.forward(right))

    def forward(self, right: Mapping[Slot, ca.SX], shares: Mapping[Slot, ca.SX] | None = None) -> dict[Slot, ca.SX]:
        """D⁻¹L⁻¹ times the right-hand side, without its zero slots. A pivot takes just its share of what reaches it."""
        right, scaled = dict(right), {}

        def take(slot: Slot) -> ca.SX:
            return right.pop(slot) if slot in right else ca.SX.zeros(self._sizes[slot], 1)

        for slot, others, change, columns, inverses in self._fronts:
            if slot not in right and (change is None or Slot("link", slot.number) not in right):
                continue
            b = take(slot) if change is None else change.T @ ca.vertcat(take(Slot("link", slot.number)), take(slot))
            b, own = column(b, *(take(other) for other in others)), []
            for index, (below, inverse) in enumerate(zip(columns, inverses, strict=True)):
                first, b = ca.vertsplit(b, [0, 1, b.numel()])
                first = first * shares[slot][index] if shares and slot in shares else first
                own.append(first * inverse)
                b = b - below * first
            scaled[slot] = column(*own)
            parts = split(b, [0 if change is None else 6, *(self._sizes[other] for other in others)])
            right.update(zip(others, parts[1:], strict=True))
            if change is not None and (link := self._links[slot.number]).parent:
                right[Slot("link", link.parent)] = take(Slot("link", link.parent)) + link.inward(parts[0])
        return scaled

    def backward(self, scaled: Mapping[Slot, ca.SX]) -> dict[Slot, ca.SX]:
        """L⁻ᵀ times what `forward` gives."""
        found = {Slot("link", 0): ca.SX.zeros(6, 1)}
        for slot, others, change, columns, _ in reversed(self._fronts):
            own = ca.vertsplit(scaled[slot] if slot in scaled else ca.SX.zeros(len(columns), 1))
            known = column(*(found[other] for other in others))
            if change is not None:
                link = self._links[slot.number]
                known = column(link.outward(found[Slot("link", link.parent)]), known)
            for below, value in zip(reversed(columns), reversed(own), strict=True):
                known = ca.vertcat(value - ca.dot(below, known), known)
            if change is None:
                found[slot] = known[: len(own)]
            else:
                both = ca.densify(change @ known[: change.size2()])
                found[Slot("link", slot.number)], found[slot] = split(both, [6, len(own)])
        return found


def _change(S: ca.SX, *, in_rates: bool) -> ca.SX:
    """(link acceleration, v̇) in terms of (pivots, parent's acceleration in the link's frame).

    Where S just picks axes, the pivots are the link's own accelerations along them. The parent then feels no inertia
    along those axes, and that comes out as exact zeros.
    """
    n = S.size2()
    picks = not in_rates and S.is_constant() and S.is_integer() and (S.T @ S - ca.SX.eye(n)).is_zero()
    P = S.T if picks else ca.SX(n, 6)
    return ca.sparsify(ca.blockcat(S, ca.SX.eye(6) - S @ P, ca.SX.eye(n), -P))
