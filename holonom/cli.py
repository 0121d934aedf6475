"""The command line: its arguments, and errors as single lines. Nothing heavy is imported until they are parsed."""

import argparse
import io
import math
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, override

FAILED, REFUSED, INTERRUPTED = 1, 2, 130


def examples() -> dict[str, Path]:
    """The example mechanisms by name. A wheel holds them inside the package, and a checkout beside it."""
    package = Path(__file__).parent
    folders = (package.parent / "examples" / "mechanisms", package / "mechanisms")
    folder = folders[folders[1].is_dir()]
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def tell(kind: str, message: object) -> None:
    """Prints one line on stderr. Whatever a file put in the message cannot steer the terminal."""
    line = " ".join(filter(None, map(str.strip, str(message).splitlines())))
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line)
    print(f"holonom: {kind}: {shown}", file=sys.stderr)


def describe(error: OSError) -> str:
    """Why a file could not be used."""
    return f"{error.filename}: {error.strerror}." if error.filename and error.strerror else str(error)


class _Parser(argparse.ArgumentParser):
    @override
    def error(self, message: str) -> NoReturn:
        tell("error", f"{message}. See `{self.prog} --help`.")
        raise SystemExit(REFUSED)


def _positive(text: str) -> float:
    try:
        if 0 < (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number above zero, not {text!r}")


def _assignment(text: str) -> tuple[str, float | list[float]]:
    name, _, numbers = text.rpartition("=")
    try:
        values = [float(number) for number in numbers.strip("[] ").split(",")]
    except ValueError:
        values = []
    if not name or not values:
        raise argparse.ArgumentTypeError(f"write NAME=NUMBER or NAME=NUMBER,NUMBER,..., not {text!r}")
    return name.strip(), values[0] if len(values) == 1 else values


class _Version(argparse.Action):
    @override
    def __call__(self, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("holonom", version("holonom"))
        raise SystemExit(0)


def parser() -> argparse.ArgumentParser:
    """All commands. Choices are checked by the library, which suggests the nearest."""
    main = _Parser(
        prog="holonom",
        description="Simulate, check, convert and export mechanisms with closed loops.",
        epilog="Try: holonom simulate bricard --until 10 --animate bricard.html",
    )
    main.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = main.add_subparsers(dest="command", metavar="COMMAND")

    def assignments(to: argparse._ActionsContainer, flag: str, name: str, text: str) -> None:
        to.add_argument(flag, type=_assignment, action="append", default=[], metavar=f"{name}=VALUE", help=text)

    def command(name: str, text: str, settable: str = "a parameter") -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        sub.add_argument("model", metavar="MODEL", help="a TOML, URDF, MJCF or SDF file, or the name of an example")
        assignments(sub, "--set", "NAME", f"set {settable}; may be repeated")
        sub.add_argument("--debug", action="store_true", help="show the traceback of an error")
        robot = sub.add_argument_group("for a URDF, MJCF or SDF file")
        robot.add_argument("--floating", action=argparse.BooleanOptionalAction, help="free the base, or fix it")
        robot.add_argument("--no-limits", action="store_true", help="leave out the stops at the joints' limits")
        robot.add_argument("--motors", action="store_true", help="make every hinge and slide an input")
        return sub

    simulate = command("simulate", "run a mechanism and print a summary", "a parameter or a constant input")
    run = simulate.add_argument_group("the run")
    run.add_argument("--until", type=_positive, default=1.0, metavar="SECONDS", help="the end time (default: 1)")
    run.add_argument("--step", type=_positive, metavar="SECONDS", help="between outputs (default: 1001 outputs)")
    assignments(run, "--start", "JOINT", "a coordinate to start from, in rad or m")
    assignments(run, "--rate", "JOINT", "a rate to start with")
    run.add_argument("--inputs", metavar="FILE", help="a CSV file of input samples over time")
    run.add_argument("--interpolate", action="store_true", help="ramp between those samples, instead of holding each")
    run.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="their decimal mark, where it is in doubt")
    solver = simulate.add_argument_group("the solver")
    solver.add_argument("--tolerance", type=_positive, default=1e-8, help="of one step (default: 1e-8)")
    solver.add_argument("--integrator", default="idas", help="idas (default), erk, rosenbrock or cvodes")
    solver.add_argument("--formulation", default="baumgarte", help="baumgarte (default), index1, ggl or minimal")
    solver.add_argument("--compile", action=argparse.BooleanOptionalAction, help="insist on, or forbid, native code")
    results = simulate.add_argument_group("the results")
    results.add_argument("-o", "--output", metavar="FILE", help="a .csv or .npz table, or - for CSV on stdout")
    results.add_argument("--plot", metavar="FILE", help="a .png, .svg or .pdf plot")
    results.add_argument("--animate", metavar="FILE", help="an .html page or a .gif")
    results.add_argument(
        "--result",
        action="append",
        default=[],
        metavar="NAME",
        help="what the table and plot hold, such as tip.x or pivot.reaction; may be repeated",
    )
    results.add_argument("--max-drift", type=_positive, metavar="LIMIT", help="exit with 1 past this drift [m or rad]")
    results.add_argument("-q", "--quiet", action="store_true", help="print no summary and no progress")

    check = command("check", "assemble a mechanism and report its freedoms and redundancy")
    check.add_argument("--plot", metavar="FILE", help="draw its graph, with the tree and cuts")
    convert = command("convert", "write a mechanism as Holonom's TOML")
    export = command("export", "write the equations as C or as a CasADi file")
    export.add_argument("--formulation", default="baumgarte", help="as for simulate, or index2 or index3")
    for sub, text in ((convert, "the .toml file"), (export, "the .c or .casadi file")):
        target = sub.add_mutually_exclusive_group(required=True)
        target.add_argument("target", nargs="?", metavar="FILE", help=f"{text} to write")
        target.add_argument("-o", "--output", metavar="FILE", help="the same, as an option")
    for group in (solver, check, export):
        group.add_argument("--coordinates", default="joint", help="joint (default) or absolute")
    commands.add_parser("examples", help="list the example mechanisms")
    return main


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    options = argparse.Namespace(debug=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may have letters that the terminal lacks
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell("warning", message)
            status = _run(parser().parse_args(arguments, options))
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        tell("error", "Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has had enough; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        if options.debug:
            raise
        return _explain(error)


def _run(options: argparse.Namespace) -> int:
    if options.command is None:
        parser().print_help()
    elif options.command == "examples":
        print(*examples(), sep="\n")
    else:
        from . import commands

        return int(getattr(commands, options.command)(options) or 0)
    return 0


def _explain(error: Exception) -> int:
    from dae import SimulationError
    from topology import ModelError

    match error:
        case ModelError() | ImportError():
            tell("error", error)
            return REFUSED
        case OSError():
            tell("error", describe(error))
        case SimulationError():
            tell("error", error)
        case _:
            tell("error", f"Unexpected {type(error).__name__}: {error} (--debug shows where).")
    return FAILED
