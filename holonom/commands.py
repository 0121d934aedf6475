"""What the commands do. Each takes the parsed arguments, and may return an exit status."""

import math
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import holonom as hn
from topology import Array, ModelError, look_up, suffix, suggestion

from . import columns
from .cli import FAILED, INTERRUPTED, describe, examples, tell
from .options import MOST_OUTPUTS
from .presenting import ANIMATIONS, TABLES

_PLOTS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")


def simulate(options: Namespace) -> int:
    """Runs a mechanism and saves as much of the motion as there is."""
    piped = options.output == "-"
    for path, known in (
        (None if piped else options.output, TABLES),
        (options.plot, _PLOTS),
        (options.animate, ANIMATIONS),
    ):
        _require_writable(path, known, options.model, options.inputs)
    times = _times(options.until, options.step)
    mechanism, constants = _mechanism(options, inputs=True)
    began = time.perf_counter()
    system = hn.System(mechanism, options.coordinates, options.compile)
    inputs = _inputs(system, constants, options)
    start = system.assemble(dict(options.start), dict(options.rate)) if options.start or options.rate else None
    if options.result:  # a mistyped name should not wait for the end of the run
        columns.table(system.simulate([0.0], start, inputs), options.result)
    built = time.perf_counter()
    settings = {key: getattr(options, key) for key in ("tolerance", "integrator", "formulation")}
    try:
        with _progress(options.until, shown=sys.stderr.isatty() and not options.quiet) as watching:
            run = system.simulate(times, start, inputs, **settings, **watching)
    except (hn.SimulationError, KeyboardInterrupt) as error:
        interrupted, partial = isinstance(error, KeyboardInterrupt), getattr(error, "partial", None)
        if partial is None or options.debug:
            raise
        saved = ", ".join(_save(partial, options)[0])
        kept = f" The motion up to t = {partial.t[-1]:g} s is in {saved}." if saved else ""
        tell("error", f"{'Interrupted.' if interrupted else error}{kept}")
        return INTERRUPTED if interrupted else FAILED
    seconds = built - began, time.perf_counter() - built
    saved_files, whole = _save(run, options)
    if not options.quiet:
        print(_summary(system, run, seconds, saved_files), file=sys.stderr if piped else sys.stdout)
    if options.max_drift is not None and not (drift := run.drift.position.max()) <= options.max_drift:
        tell("error", f"The drift, {drift:.2g}, is over {options.max_drift:g}. Try a tighter --tolerance.")
        return FAILED
    return 0 if whole else FAILED


def check(options: Namespace) -> None:
    """Builds and assembles a mechanism, and says how it can move."""
    _require_writable(options.plot, _PLOTS, options.model)
    mechanism, _ = _mechanism(options)
    system = hn.System(mechanism, options.coordinates)
    print(system)
    if options.plot:
        from .pictures import draw_graph, saved_figure

        with saved_figure(options.plot) as figure:
            draw_graph(system.engine, figure)


def convert(options: Namespace) -> None:
    """Writes any mechanism that can be read as TOML."""
    target = options.target or options.output
    _require_writable(target, (".toml",), options.model)
    _mechanism(options)[0].save(target)


def export(options: Namespace) -> None:
    """Writes the equations."""
    target = options.target or options.output
    _require_writable(target, (".c", ".casadi"), options.model)
    hn.System(_mechanism(options)[0], options.coordinates).dae(formulation=options.formulation).save(target)


def _require_writable(path: str | None, known: Sequence[str], *sources: str | None) -> None:
    """Refuses, before the work is done, a file that its results could not go to."""
    if path is None:
        return
    suffix(path, known)
    target = Path(path)
    if not target.parent.is_dir():
        raise ModelError(f"Cannot write {path!r}: there is no folder {str(target.parent)!r}. Create it first.")
    if target.is_dir() or not os.access(target if target.exists() else target.parent, os.W_OK):
        raise ModelError(f"Cannot write {path!r}: it is a folder, or is read-only. Choose another place.")
    if any(source and Path(source).resolve() == target.resolve() for source in sources):
        raise ModelError(f"Writing {path!r} would replace a file that this command reads. Choose another name.")


def _mechanism(options: Namespace, *, inputs: bool = False) -> tuple[hn.Mechanism, dict[str, Any]]:
    """The model with its parameters set, and the rest of --set, if that may name `inputs`."""
    path, known = Path(options.model), examples()
    if not path.is_file() and options.model.removesuffix(".toml") in known:
        path = known[options.model.removesuffix(".toml")]
    if not path.exists():
        hint = suggestion(path.stem, known) if str(path) == path.stem else "Check the path."
        raise ModelError(f"There is no file or example {options.model!r}. {hint}")
    mechanism, rest = hn.load(path, floating=options.floating, limits=not options.no_limits, motors=options.motors), {}
    for name, value in options.set:
        if inputs and name not in mechanism.parameters:
            rest[name] = value
        else:
            look_up(mechanism.parameters, name, "parameter")
            mechanism.parameters[name] = value
    mechanism = hn.Mechanism.from_dict(mechanism.to_dict()) if options.set else mechanism  # checks the new values
    return mechanism, rest


def _inputs(system: hn.System, constants: dict[str, Any], options: Namespace) -> dict[str, Any] | None:
    model, path = system.engine.model, options.inputs
    if path is not None and not Path(path).exists():
        raise ModelError(f"There is no file {path!r}. Check the path.")
    inputs: dict[str, Any] = {}
    if path is not None:
        inputs |= hn.load_samples(path, interpolate=options.interpolate, decimal=options.decimal)
    for given, value in constants.items():
        name = given if given in model.inputs else given.removesuffix(".input")
        look_up(model.parameters | model.inputs, name, "parameter or input")
        inputs[name] = value
    return inputs or None


def _times(until: float, step: float | None) -> Array | float:
    """Multiples of the step, and the end."""
    if step is None:
        return until
    if until / step >= MOST_OUTPUTS:
        raise ModelError(f"That --step gives more than {MOST_OUTPUTS} output times. Choose a longer one.")
    return np.append(np.arange(math.ceil(until / step * (1 - 1e-9))) * step, until)


@contextmanager
def _progress(until: float, *, shown: bool) -> Iterator[dict[str, Any]]:
    """The arguments that make a run show a bar, once it has taken long enough to need one."""
    if not shown:
        yield {}
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar}| t = {n:.3g} of {total:g} s, {remaining} left"
    with tqdm(total=until, bar_format=layout, delay=0.5, leave=False, miniters=0) as bar:
        yield {"progress": lambda fraction: bar.update(min(fraction, 1 - 1e-12) * until - bar.n)}


def _save(run: hn.Trajectory, options: Namespace) -> tuple[list[str], bool]:
    """The files that were written, and whether that is all of them. One failure does not stop the others."""

    def tabulate(path: str) -> None:
        if path == "-":
            columns.write_csv(columns.table(run, options.result), sys.stdout)
        else:
            run.save(path, *options.result)

    def plot(path: str) -> None:
        from . import pictures

        with pictures.saved_figure(path) as figure:
            pictures.overview(run, options.result, figure)

    writers: list[tuple[str | None, Callable[[str], object]]]
    writers = [(options.output, tabulate), (options.plot, plot), (options.animate, run.animate)]
    saved, whole = [], True
    for path, write in writers:
        try:
            if path is not None:
                with np.errstate(all="ignore"):  # a run that blew up is drawn as well as it can be
                    write(path)
                saved.append("stdout" if path == "-" else path)
        except BrokenPipeError:
            raise
        except OSError as error:
            tell("error", f"Cannot write {describe(error)}")
            whole = False
    return saved, whole


def _summary(system: hn.System, run: hn.Trajectory, seconds: tuple[float, float], saved: list[str]) -> str:
    energy, drift = run.energy, run.drift
    lines = {
        "freedoms": f"{system.dof}",
        "redundancy": f"{system.redundant} constraint equation{'s' * (system.redundant != 1)}",
        "drift": f"{drift.position.max():.2g} in position, {drift.velocity.max():.2g} in velocity",
        "energy balance": f"{abs(energy.balance).max():.2g} J (kinetic energy up to {energy.kinetic.max():.3g} J)",
        "time": f"{seconds[0]:.2g} s to build, {seconds[1]:.2g} s to run",
        "saved": ", ".join(saved),
    }
    heading = f"{system.engine.model.mechanism.name!r} from {run.t[0]:g} to {run.t[-1]:g} s, at {len(run)} times"
    return "\n".join([heading, *(f"  {key:<16}{text}" for key, text in lines.items() if text)])
