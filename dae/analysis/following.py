"""The motion that follows prescribed joints, points and bodies, on one branch, through singular poses.

Knots are placed along the motion at a spacing that its own curvature sets, each from the quintic through the last two.
The quintics between them then give every sample a guess so close that one pass of the corrector is enough, and that
carries the motion straight through a dead centre.
"""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from constraints import Assembly, Local, Manifold, Nearest, Sparse
from topology import Array, ModelError, Numeric

from .corrector import Corrected, Corrector
from .jets import Jets, between, rates_between, smoothed
from .spare import Spare

_ERROR = 0.04  # of a knot's guess, in the corrector's tolerances. Between knots the guesses are 500 times closer.
_ASTRAY = 1e-4  # a sample this far from its guess shows that the knots have stepped over something
_FIRM = 1e-2  # a least singular value above this, or less in a large mechanism, is not at a singular pose


class Knot(NamedTuple):
    """The motion at one time."""

    t: float
    at: Corrected


class Stage:
    """All that is built once for a set of aims. `to_tree` and `from_tree` convert to and from joint space."""

    def __init__(self, corrector: Corrector, assembly: Assembly, to_tree: Numeric, from_tree: Numeric) -> None:
        self.corrector, self.assembly, self.to_tree, self.from_tree = corrector, assembly, to_tree, from_tree

    @cached_property
    def spare(self) -> Spare:
        """Only a motion that leaves freedoms open needs it."""
        return Spare(self.corrector)


class Following:
    """One prescribed motion, which begins on the branch of the joints' coordinates Q and rates V."""

    def __init__(self, stage: Stage, targets: Jets, times: Array, p: Array) -> None:
        self.stage, self.targets, self.times, self.p = stage, targets, times, p
        self.corrector = corrector = stage.corrector
        self._span = float(times[-1] - times[0])
        self._pace = 1 / self._span if self._span else 1e-100
        self._units = corrector.equations.kinematics.chart.scales(corrector.equations.model.size)[0]
        self._rank, self._open = 0, False
        self._weakness = 1.0  # a high gear ratio makes all poses look singular, so the corrector must be less soft

    def samples(self, Q: Array, V: Array) -> Corrected:
        """At all times."""
        times, first, corrector = self.times, self._first(Q, V), self.corrector
        if len(times) == 1 and first.at.fits[0]:
            return first.at
        targets, stops = self.targets(times), np.zeros(0)
        if corrector.linear and not self._open:
            found = self._filled([first], targets)[0]
            if found.fits.all():
                return found
        if not self._integrated and (guide := smoothed(times, targets[:, 0], corrector.aims.units)):
            with suppress(ModelError):  # knots that followed the noise would outnumber the samples
                rough = Following(self.stage, guide, times, self.p)
                found, strays = self._filled(rough._knots(rough._first(Q, V), stops), targets)
                if found.fits.all() and strays.max() < 0.1:
                    return found
        for _ in range(8):
            knots = self._knots(first, stops)
            found, strays = self._filled(knots, targets)
            if not len(wrong := np.flatnonzero(~found.fits | (strays > _ASTRAY))):
                return found
            before, firsts = np.unique(np.searchsorted([k.t for k in knots[1:]], times[wrong]), return_index=True)
            stops = np.union1d(stops, times[wrong[firsts]])
        raise self._stalled(knots[before[0]], times[-1])

    @property
    def _integrated(self) -> bool:
        """Whether the equations leave the pose open, as rolling does, so that it is the integral of the rates."""
        return self._open or self.corrector.nonholonomic

    def _knots(self, first: Knot, stops: Array) -> list[Knot]:
        before, after = (self._refined(self._march(first, end, stops)) for end in (self.times[0], self.times[-1]))
        return before[:0:-1] + after

    def _refined(self, knots: list[Knot]) -> list[Knot]:
        """A last knot at a singular pose is no better than its guess, so it is approached in shorter steps."""
        (t, at), finer = knots[-1], knots[: max(len(knots) - 2, 1)]
        J = self.corrector.jacobian(t, at.jets[0, 0], at.near[0], self._target(t), self.p)
        if len(knots) < 2 or self._open or _firm(J):
            return knots
        for later in np.linspace(finer[-1].t, t, 7)[1:]:
            finer.append(self._stepped(finer, later)[0])
        return finer if all(knot.at.fits[0] for knot in finer) else knots

    def _filled(self, knots: list[Knot], targets: Array) -> tuple[Corrected, Array]:
        """All samples, and how far each is from its guess."""
        times, nodes = self.times, np.array([knot.t for knot in knots])
        jets, near = np.concatenate([k.at.jets for k in knots]), np.concatenate([k.at.near for k in knots])
        guesses, near = between(nodes, jets, times), near[np.searchsorted(nodes[1:], times)]
        if self._integrated:
            guesses[:, 1:] = rates_between(nodes, jets, times)
        found = self.corrector(times, guesses, near, targets, self.p, self._pace, self._weakness)
        return found, abs((found.jets[:, 0] - guesses[:, 0]) / self._units).max(axis=1, initial=0)

    def _first(self, Q: Array, V: Array) -> Knot:
        """A knot at the first time or, if the pose is singular there, a little later."""
        t = float(self.times[0])
        local = self._reached(t, Q)
        firmness, usual = self._survey(t, local, Q)
        if firmness < 0.02 * usual and self._span:
            if V.any():  # the rates choose the branch
                manifold = self._manifold(t)
                rates = V / manifold.units
                Q = manifold.close(manifold.moved(Q, 0.05 * rates / abs(rates).max())).Q
            for later in t + self._span * np.geomspace(1e-4, 0.7, 12):
                if self._firmness(later, trial := self._reached(later, Q)) > 0.3 * usual:
                    t, local = later, trial
                    break
        q, _, near = self.stage.to_tree(local.Q, V, self.p)
        return self._knot(t, np.stack([q, 0 * q, 0 * q])[None], near[None])

    def _survey(self, t: float, local: Local, begun: Array) -> tuple[float, float]:
        """Finds the rank at ordinary poses. Returns the last singular value of that rank, here and at those poses."""
        count = len(self.corrector.equations.v_units)
        if _firm(self._jacobian(t, local)):
            self._rank = count
            return 1.0, 1.0
        manifold = self._manifold(t)
        others = manifold.at(begun), manifold.ordinary(local)[0], *manifold.neighbours(local, 0.1, 2)
        spectra = [self._spectrum(t, pose) for pose in (local, *others)]
        usual = np.max(spectra, axis=0)
        self._rank = int(np.count_nonzero(usual > (0.3 if manifold.exact else 10) * manifold.tolerance))
        self._open = self._rank < count
        self._weakness = min(1.0, usual[self._rank - 1] / _FIRM) ** 2 if self._rank else 1.0
        return (spectra[0][self._rank - 1], usual[self._rank - 1]) if self._rank else (1.0, 1.0)

    def _jacobian(self, t: float, local: Local) -> Array:
        q, _, near = self.stage.to_tree(local.Q, np.zeros(local.G.shape[1]), self.p)
        return self.corrector.jacobian(t, q, near, self._target(t), self.p)

    def _spectrum(self, t: float, local: Local) -> Array:
        sizes = np.linalg.svd(J := self._jacobian(t, local), compute_uv=False)
        return np.pad(sizes, (0, J.shape[1] - len(sizes)))

    def _firmness(self, t: float, local: Local) -> float:
        return float(self._spectrum(t, local)[self._rank - 1])

    def _manifold(self, t: float) -> Manifold:
        return Manifold(self.stage.assembly.closure, self.p, t)

    def _target(self, t: float) -> Array:
        return self.targets(np.array([t]))[0, 0]  # type: ignore[no-any-return]

    def _reached(self, t: float, Q: Array) -> Local:
        try:
            return self.stage.assembly.reach(self._manifold(t), self.corrector.aims, self._target(t), Q)
        except ModelError as error:
            raise ModelError(f"The motion cannot be followed to t = {t:.6g} s. {error}") from None

    def _knot(self, t: float, guess: Array, near: Array, last: Knot | None = None) -> Knot:
        corrector, times = self.corrector, np.array([t])
        targets = self.targets(times)

        def corrected(guess: Array) -> Corrected:
            found = corrector(times, guess, near, targets, self.p, self._pace, self._weakness)
            if self._open and found.fits[0]:
                return self.stage.spare(times, found, targets, self.p, self._rank, self._pace)
            return found

        found = corrected(guess)
        if last and found.fits[0] and self._integrated:
            (q, rate, bend), jets, h = last.at.jets[0], found.jets.copy(), t - last.t
            jets[0, 0] = q + h / 2 * (rate + jets[0, 1]) + h * h / 12 * (bend - jets[0, 2])
            found = corrected(jets)
        return Knot(t, found)

    def _stepped(self, knots: list[Knot], t: float) -> tuple[Knot, float]:
        """The knot after these, and the error of its guess as a share of what is allowed."""
        recent = sorted(knots[-2:], key=lambda knot: knot.t)
        guess = between(np.array([k.t for k in recent]), np.concatenate([k.at.jets for k in recent]), np.array([t]))
        knot = self._knot(t, guess, knots[-1].at.near, knots[-1])
        error = float(abs((knot.at.jets[0, 0] - guess[0, 0]) / self._units).max(initial=0))
        return knot, error / (_ERROR * self.corrector.tolerance)

    def _march(self, first: Knot, end: float, stops: Array) -> list[Knot]:
        """Knots from the first to the time `end`, among them one at each of the `stops` on the way."""
        knots, sign = [first], 1.0 if end >= first.t else -1.0
        goals = sorted({end, *(stop for stop in stops if sign * (stop - first.t) > 0)}, key=lambda t: -sign * t)
        step = 5e-3 / float(first.at.pace[0])
        if not first.at.fits[0]:
            raise self._stalled(first, end)
        while knots[-1].t != end:
            last = knots[-1]
            if (left := abs(goals[-1] - last.t)) == 0:
                goals.pop()
                continue
            step = min(step, self._span / 16, left if left <= step else left / 2)
            t = goals[-1] if step == left else last.t + sign * step
            knot, error = self._stepped(knots, t)
            if knot.at.fits[0] and error < 3:
                knots.append(knot)
                step *= min(2.0, max(error, 1e-9) ** (-1 / 8))
                if not self._straight(last, knot):
                    step = min(step, 0.3 / float(knot.at.pace[0]))
            else:
                step *= 0.37
            crawling = len(knots) > 200 and abs(last.t - knots[-200].t) < 1e-6 * self._span
            if crawling or step < 1e-12 * self._span + 4 * np.spacing(t):
                raise self._stalled(last, end)
        return knots

    def _straight(self, first: Knot, second: Knot) -> bool:
        """Whether all rates keep their ratios, as in gears and screws, so that no pose is special."""
        a, b = (knot.at.jets[0, 1] / self._units for knot in (first, second))
        return bool(
            a @ b > 0 and np.allclose(a * np.linalg.norm(b), b * np.linalg.norm(a), rtol=1e-4, atol=1e-14 * a @ b)
        )

    def _stalled(self, last: Knot, toward: float) -> ModelError:
        """Why the motion goes no further than a knot."""
        at, aims = last.at, self.corrector.aims.aims
        x = np.concatenate([at.jets[0, 0], 0 * at.v[0], np.zeros(self.corrector.equations.s.numel())])
        ahead = self.times[np.sign(toward - last.t) * (self.times - last.t) > 0]
        if np.isfinite(x).all():
            Q = self.stage.from_tree(x, at.near[0], self.p)[0]
            for t in ahead[np.argsort(abs(ahead - last.t))[:2]]:
                self._reached(t, Q)
        return ModelError(
            f"The motion cannot be followed past t = {last.t:.6g} s: no finite rates fit "
            f"{', '.join(map(str, aims[:12])) or 'the drivers'} there. Prescribe a path without jumps, for no more "
            "freedoms than the mechanism has, that comes to rest wherever it touches a dead centre."
        )


def _firm(J: Array) -> bool:
    """Whether the least singular value, by inverse iteration on a sparse factorisation, rules out a singular pose."""
    softness = 1e-10
    vector = np.array(np.random.default_rng(0).standard_normal(J.shape[1]))
    shrunk = Nearest(Sparse.of(J), softness=softness)
    for _ in range(3):
        vector = shrunk(vector / (np.linalg.norm(vector) or 1.0), passes=1)
    return bool(np.linalg.norm(vector) < softness / min(_FIRM, 5 * _FIRM / max(len(vector), 1)) ** 2)
