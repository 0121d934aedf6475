"""How each formulation is integrated: its program, its restarts, and its checks."""

from functools import cached_property
from typing import ClassVar, NamedTuple, override

import numpy as np

from constraints import RANK_TOLERANCE
from topology import Array, JointSpace, Numeric, column

from ..formulations import state_rates
from ..gains import Tuning, gain_values
from ..stabilised import Stabilised
from .integration import Integration
from .program import SMALL, Form, Program


class Settings(NamedTuple):
    """The user's choices for a run. Without a `pole` [1/s], Baumgarte's gains follow the motion."""

    tolerance: float
    integrator: str
    formulation: str
    pole: float | None = None
    damping: float = 1.0


class Restart(NamedTuple):
    """How the integrator goes on from a state."""

    x: Array
    z: Array
    gains: Array


class Scheme:
    """Baumgarte's formulation, as an ODE. The others change what they must."""

    # Whether it needs independent rows or coordinates. They are chosen at each restart, which its risk alarm asks for.
    chooses: ClassVar[bool] = False
    strictness: ClassVar[float] = 1.0  # the share of the tolerance that one step may use

    def __init__(self, stabilised: Stabilised, space: JointSpace, compile: bool | None) -> None:
        self.stabilised, self.equations = stabilised, stabilised.equations
        self.program = Program(self.equations, space, self.form())
        self.integration = Integration(self.program, compile)

    def form(self) -> Form:
        """The equations."""
        own = self.stabilised
        rates = state_rates(self.equations, own.v_dot, own.lam, own.pole)
        return Form(own.gains, rates, own.lam, own.risk, faint=own.faint, milder=own.milder)

    def stiff(self, settings: Settings) -> bool:
        """Whether the formulation itself needs the whole Jacobian."""
        return settings.pole is not None or (settings.integrator == "idas" and self.program.nx <= SMALL)

    def restart(self, t: float, x: Array, u: Array, p: Array, tuning: Tuning, settings: Settings) -> Restart | None:
        """For a scheme that chooses. None if it cannot go on from this state."""
        raise NotImplementedError

    def reported(self, t: Array, x: Array, p: Array, gains: Array) -> Array:
        """The states that the integrator's own stand for."""
        return x

    def held(self, t: Array, states: Array, p: Array, tuning: Tuning, tolerance: float) -> int:
        """How many states hold the rows that were left out as redundant about as well as they hold the rest."""
        g, g_dot = self.stabilised.violations.over(len(t), t[:, None], states[:, : self.program.nx], p)
        violation = np.maximum(abs(g), abs(g_dot) / tuning.pace)
        left_out, held = ((violation * mask).max(axis=1) for mask in (1 - tuning.active, tuning.active))
        begun = np.minimum(10 * left_out[0], left_out[0] + 1e-3)
        broken = left_out > 30 * np.maximum.accumulate(held) + begun + max(tolerance, 1e-11)
        return int(broken.argmax()) if broken.any() else len(t)

    @cached_property
    def _energies(self) -> Numeric:
        equations = self.equations
        total = equations.kinetic_energy + equations.potential_energy
        symbols = [equations.t, equations.x, equations.kinematics.near, equations.p]
        return Numeric.of(symbols, [column(total, equations.kinetic_energy)])

    def balanced(self, t: Array, states: Array, p: Array, tuning: Tuning, share: float) -> int:
        """How many states keep the energy to a `share` of the kinetic. A bad passage of a singular pose is a blow."""
        nx, works = self.program.nx, self.program.works
        allowed = share * max(1.0, tuning.pace * (t[-1] - t[0]) / 30)
        least = 1e-3 * self.equations.model.mass * (tuning.size * tuning.pace) ** 2
        for stride in (1 + len(t) // 16, 1):  # a few samples clear a good run
            rows = slice(None) if stride == 1 else [*range(0, len(t) - 1, stride), -1]
            own = states[rows]
            near = own[:, nx : own.shape[1] - works]
            total, kinetic = self._energies.over(len(own), t[rows, None], own[:, :nx], near, p)[0].T
            total -= own[:, -1] * works
            broken = abs(total - total[0]) > allowed * max(kinetic.max(), least) + 1e-14 * abs(total[0])
            if not broken.any():
                return len(t)
        return int(broken.argmax())

    def opened(self, t: float, x: Array, p: Array) -> str | None:
        """What to say if a loop is open by far more than any tolerance explains."""
        gaps = abs(self.stabilised.violations(t, x, p)[0])
        if gaps.max(initial=0) < 1e-5:
            return None
        where = self.equations.rows.describe(self.stabilised.live[int(gaps.argmax())])
        if self.stabilised.surroundings.closure.tolerance == RANK_TOLERANCE:
            return self.singular(where)
        return f"An error in the drawing opens {where} as it moves. Give its points and axes to more digits."

    def diagnose(self, t: float, x: Array, u: Array, p: Array, tuning: Tuning, integrator: str) -> str:
        """The likely cause of a failure just after this state, and the remedy."""
        equations, own = self.equations, self.stabilised
        if own.live and (weakest := own.weakest(t, x, p, tuning))[0] < 0.05:
            return self.singular(equations.rows.describe(weakest[1]))
        sizes = [column(*(effort for _, effort in one.efforts)) for one in equations.loadings.values()]
        efforts = Numeric.of([equations.t, equations.x, equations.u, equations.p], sizes)(t, x, u, p)
        largest = {
            name: np.nan_to_num(abs(e).max(initial=0), nan=np.inf)
            for name, e in zip(equations.loadings, efforts, strict=True)
        }
        if largest:
            name = max(largest, key=lambda name: largest[name])
            return (
                f"A force may be growing without bound, jumping or losing its value: the largest is {name!r}, at "
                f"{largest[name]:.3g}. Check its law there. If it is merely stiff, use 'idas' or 'rosenbrock'."
            )
        return (
            f"The integrator {integrator!r} could not meet the tolerance, or ran out of steps. "
            "Check that no freedom loses its inertia there, loosen the tolerance, or ask for more output times."
        )

    def singular(self, where: str) -> str:
        """What to say about a failure at a singular pose."""
        return (
            f"The mechanism locks, or meets a singular pose that it cannot pass, in {where}. "
            "If a joint is driven, keep it within its reach; else check the lengths."
        )


class Choosing(Scheme):
    """A formulation that needs independent rows, and so stops short of any singular pose."""

    chooses = True
    WEAKENED = 0.03  # the share of a pivot's value at the restart below which the choice is made again

    def chosen(self, t: float, x: Array, u: Array, p: Array, tuning: Tuning) -> tuple[Tuning, list[Array]] | None:
        """The best rows here, with the stabilised equations' values for them; None at a singular pose."""
        own = self.stabilised
        if not tuning.active.all():
            tuning = own.with_rows(tuning, own.independent(t, x, p, int(tuning.active.sum())), p)
        values = own.evaluate(t, x, u, p, gain_values(tuning, 0.0, 0.0))
        if not (values[2] > 1e-6 * tuning.nominal)[tuning.active > 0].all():
            return None
        return tuning, values

    @override
    def diagnose(self, t: float, x: Array, u: Array, p: Array, tuning: Tuning, integrator: str) -> str:
        cause = super().diagnose(t, x, u, p, tuning, integrator)
        if "'baumgarte'" in cause or not self.stabilised.live:
            return cause
        return f"{cause} Or a singular pose lies just ahead, which only the formulation 'baumgarte' passes."

    @override
    def singular(self, where: str) -> str:
        return (
            f"The mechanism meets a singular pose in {where}, where this formulation cannot keep its branch. "
            "Use the formulation 'baumgarte'. If a joint is driven, keep it within its reach."
        )
