"""Time to a given error, beside Exudyn, MuJoCo and Pinocchio, in one run on one thread. Needs the extra `benchmark`.

We are timed through `simulate` and `position`, on native code, at the loosest tolerance that meets the error. Each peer
runs at its saved best settings. A ratio above 1 is in our favour.
"""

import argparse
import importlib
import json
import math
import platform
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from dae import INTEGRATORS

from .measuring import best, empty_cache, once, print_table
from .problems import ALL, CLASSIC, Problem
from .search import Search, Timing

SETTINGS = json.loads((Path(__file__).parent / "adapters" / "settings.json").read_text(encoding="utf-8"))
ERRORS = ("1e-3", "1e-6", "1e-8")
HEADLINE = "1e-6"


class Contest(NamedTuple):
    """One problem at one error. `interpreted` is our time from a description to a trajectory with no compiler."""

    peers: list[Timing]
    ours: dict[str, Timing]
    interpreted: float

    @property
    def peer(self) -> Timing:
        return min(self.peers, key=lambda timing: timing.seconds)

    @property
    def winner(self) -> Timing:
        return min(self.ours.values(), key=lambda timing: timing.seconds)

    def ratio(self, integrator: str | None = None) -> float:
        """NaN where we did not reach the error."""
        timing = self.ours.get(integrator) if integrator or not self.ours else self.winner
        return self.peer.seconds / timing.seconds if timing else math.nan

    def cold_ratio(self, *, native: bool) -> float:
        if not self.ours:
            return math.nan
        ours = self.winner.setup + self.winner.seconds if native else self.interpreted
        return min(peer.setup + peer.seconds for peer in self.peers) / ours

    @property
    def break_even(self) -> int | str:
        """The number of runs from which we are ahead, compiling included."""
        gain = self.peer.seconds - self.winner.seconds
        return max(1, math.ceil((self.winner.setup - self.peer.setup) / gain)) if gain > 0 else "never"


def time_peer(problem: Problem, peer: str, knob: float, options: dict) -> Timing:
    module = importlib.import_module(f".adapters.{peer}_peer", __package__)
    setup, simulation = best(lambda: module.Simulation(problem.spec, **options))
    seconds, paths = best(lambda: simulation.run(problem.times, knob))
    return Timing(peer, knob, seconds, problem.error(paths), setup)


def contest(search: Search, error: str, *, all_peers: bool) -> Contest:
    problem = search.problem
    peers = [time_peer(problem, **saved) for saved in SETTINGS[problem.name][error][: None if all_peers else 1]]
    ours = search.fastest(float(error), 20 * peers[0].seconds, always=("idas",) if error == HEADLINE else ())
    found = Contest(peers, ours, math.nan)
    if error != HEADLINE or not ours:
        return found
    options = {"integrator": found.winner.method, "tolerance": found.winner.knob}
    return found._replace(interpreted=once(lambda: problem.paths(problem.system(compile=False), **options))[0])


def means(contests: dict[str, Contest], *ratios: Callable[[Contest], float]) -> Iterator[list[object]]:
    """Geometric means. A problem where the error was not reached is counted in the open, never dropped quietly."""
    classic = [name for name in contests if name in CLASSIC]
    groups = {f"all {len(contests)}": list(contests)}
    if 0 < len(classic) < len(contests):
        groups[f"the {len(classic)} classic problems"] = classic
    for label, names in groups.items():
        row: list[object] = [f"**Geometric mean, {label}**"]
        for ratio in ratios:
            reached = [value for name in names if not math.isnan(value := ratio(contests[name]))]
            missed = f" ({len(names) - len(reached)} not reached)" if len(reached) < len(names) else ""
            row.append(f"**{statistics.geometric_mean(reached) if reached else math.nan:.3g}**{missed}")
        yield row


def report(error: str, contests: dict[str, Contest]) -> None:
    ratios = [Contest.ratio, *([lambda one: one.ratio("idas")] if error == HEADLINE else [])]
    rows = []
    for name, one in contests.items():
        peers = ", ".join(
            f"{1e3 * peer.seconds:.3g} {peer.method}" + (" (misses the error)" if peer.error > float(error) else "")
            for peer in sorted(one.peers, key=lambda peer: peer.seconds)
        )
        ours = [1e3 * one.ours[integrator].seconds if integrator in one.ours else "" for integrator in INTEGRATORS]
        setting = f"{one.winner.method}, {one.winner.knob:.0e}" if one.ours else "not reached"
        rows.append([name, *(ratio(one) for ratio in ratios), peers, *ours, setting])
    header = ["Problem", *["Ratio", "Ratio, IDAS"][: len(ratios)], "Peer", *INTEGRATORS, "Our best, tolerance"]
    title = f"Milliseconds to error {error} (blank: far slower than our best, or not reached)"
    print_table(title, header, [*rows, *means(contests, *ratios)])


def report_cold(contests: dict[str, Contest]) -> None:
    ratios = [lambda one: one.cold_ratio(native=True), lambda one: one.cold_ratio(native=False)]
    rows = [
        [name, *(ratio(one) for ratio in ratios), one.peer.setup, one.winner.setup, one.interpreted, one.break_even]
        for name, one in contests.items()
        if one.ours
    ]
    header = ["Problem", "Ratio, compiling", "Ratio, no compiler", "Peer's set-up [s]", "Our set-up and compiling [s]"]
    header += ["Our set-up and run, no compiler [s]", "Ahead from run"]
    print_table(f"From cold, at error {HEADLINE}", header, [*rows, *means(contests, *ratios)])


def plot(timings: dict[str, list[Timing]], path: Path) -> None:
    """Work against error: a line for each of our integrators, and a mark for each peer's run."""
    from matplotlib import ticker
    from matplotlib.figure import Figure

    columns = min(3, len(timings))
    rows = math.ceil(len(timings) / columns)
    figure = Figure(figsize=(max(3.3 * columns, 7), 2.1 * rows + 0.7), layout="constrained")
    styles = {name: {"color": f"C{index}", "marker": "."} for index, name in enumerate(INTEGRATORS)}
    for peer, marker in (("exudyn", "s"), ("mujoco", "^"), ("pinocchio", "x")):
        styles[peer] = {"color": "black", "marker": marker, "linestyle": "", "fillstyle": "none"}
    lines = {}
    for index, (name, own) in enumerate(timings.items()):
        axes = figure.add_subplot(rows, columns, index + 1, xscale="log", yscale="log", xlim=(1e-1, 1e-10))
        axes.set_title(name, fontsize="medium")
        axes.yaxis.set(major_locator=ticker.LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter="")
        for method, style in styles.items():
            if shown := sorted(one for one in own if one.method == method and one.error < 1):
                work = [1e3 * one.seconds for one in shown]
                (lines[method],) = axes.plot([one.error for one in shown], work, linewidth=1, **style)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines), frameon=False)
    figure.supxlabel("error")
    figure.supylabel("time for a run [ms]")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=ALL, choices=ALL, metavar="NAME")
    parser.add_argument("--errors", nargs="+", default=ERRORS, choices=ERRORS)
    parser.add_argument("--all-peers", action="store_true", help="not just the fastest on each problem")
    parser.add_argument("--plot", type=Path, default=Path("work_against_error.png"))
    arguments = parser.parse_args()

    contests: dict[str, dict[str, Contest]] = {error: {} for error in sorted(arguments.errors, key=float, reverse=True)}
    timings = {}
    for name in arguments.problems:
        with empty_cache():
            search = Search(Problem.load(name))
            for error, own in contests.items():
                own[name] = contest(search, error, all_peers=arguments.all_peers)
        timings[name] = [trial for trials in search.trials.values() for trial in trials.values()]
        timings[name] += [peer for own in contests.values() for peer in own[name].peers]
        print(name, *(f"{own[name].ratio():.3g}" for own in contests.values()), file=sys.stderr)

    print(f"{platform.system()} on {platform.machine()}, Python {platform.python_version()}, one thread.")
    for error, own in contests.items():
        report(error, own)
    if HEADLINE in contests:
        report_cold(contests[HEADLINE])
    plot(timings, arguments.plot)


if __name__ == "__main__":
    main()
