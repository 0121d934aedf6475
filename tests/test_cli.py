"""The command line, as a user meets it."""

import os
import signal
import subprocess
import sys
import time

import casadi as ca
import numpy as np
import pytest
from mechanisms import ROOT, X, Z, problem
from PIL import Image

import holonom as hn
from holonom.cli import main

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs signals, terminals and limits")
URDF = """<robot name="arm"><link name="base"/>
<link name="rod"><inertial><origin xyz="0.5 0 0"/><mass value="1"/>
<inertia ixx="0.01" iyy="0.25" izz="0.25" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="hinge" type="continuous"><parent link="base"/><child link="rod"/><axis xyz="0 1 0"/></joint></robot>"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A scratch folder with a cart: a mass on a slide, with a motor."""
    monkeypatch.chdir(tmp_path)
    cart = hn.Mechanism("cart", parameters={"mass": 1.0})
    cart.add("cart", hn.Body("mass"))
    cart.add("slide", hn.Prismatic("ground", "cart", axis=X))
    cart.add("push", hn.Motor("slide"))
    cart.save("cart.toml")
    return tmp_path


def holonom(line):
    try:
        return main(line.split())
    except SystemExit as stop:
        return stop.code


def started(line, *flags, **options):
    command = [sys.executable, *flags, "-m", "holonom", *line.split()]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, **options)


def read(path):
    return np.genfromtxt(path, delimiter=",", names=True, deletechars="")


def test_an_example_runs_by_name_and_matches_its_reference(capsys):
    reference = problem("bricard").reference
    assert holonom(f"simulate bricard --until 10 --step {reference['t'][1]} --output run.csv --max-drift 1e-6") == 0
    table = read("run.csv")
    assert table["t"] == pytest.approx(reference["t"])
    path = np.column_stack([table[f"P3.{axis}"] for axis in "xyz"])
    assert path == pytest.approx(np.array(reference["points"]["P3"]), abs=1e-4)
    summary = " ".join(capsys.readouterr().out.split())
    assert all(words in summary for words in ("freedoms 1", "redundancy 1", "drift", "energy balance", "time"))


def test_parameters_inputs_and_the_start_are_set(capsys):
    line = "simulate cart.toml --set mass=4 --set push=2 --start slide=1 --rate slide=-3 --until 2 --step 0.75"
    assert holonom(f"{line} --result slide --integrator erk -o -") == 0
    table = read(capsys.readouterr().out.splitlines())
    t = np.array([0, 0.75, 1.5, 2])
    assert table.dtype.names == ("t", "slide.coordinate")
    assert table["slide.coordinate"] == pytest.approx(1 - 3 * t + t**2 / 4, abs=1e-6)


def test_inputs_come_from_a_file(folder):
    (folder / "push.csv").write_text("t;push\n0;0\n1;9.000\n")
    assert holonom("simulate cart.toml --inputs push.csv --interpolate --decimal . -o run.npz") == 0
    with np.load("run.npz") as table:
        assert table["slide.coordinate"][-1] == pytest.approx(1.5, abs=1e-6)


def test_pictures_are_written(folder):
    assert holonom("simulate four_bar_spring --step 0.25 --plot run.png --animate run.gif") == 0
    assert holonom("check four_bar_spring --plot graph.svg") == 0
    with Image.open("run.png") as plot, Image.open("run.gif") as film:
        assert (plot.format, film.n_frames) == ("PNG", 5)
    assert "cut joint" in (folder / "graph.svg").read_text(encoding="utf-8")


def test_too_much_drift_fails_but_keeps_the_results(capsys):
    assert holonom("simulate bricard --tolerance 1e-4 --max-drift 1e-13 -q -o run.csv") == 1
    assert "drift" in capsys.readouterr().err
    assert read("run.csv")["t"][-1] == 1


def test_check_reports_the_mobility(capsys):
    assert holonom("check bricard") == 0
    assert str(hn.System(problem("bricard").mechanism)) in capsys.readouterr().out


def test_a_converted_robot_falls_as_it_should(folder):
    (folder / "arm.urdf").write_text(URDF)
    assert holonom("convert arm.urdf arm.toml") == 0
    assert hn.System(hn.load("arm.toml")).assemble().acceleration("hinge") == pytest.approx(9.81)


def test_a_robot_gets_motors_on_request(folder):
    (folder / "arm.urdf").write_text(URDF)
    assert holonom("simulate arm.urdf --motors --set hinge=-4.905 --until 0.1 -o run.csv") == 0
    assert read("run.csv")["hinge.coordinate"] == pytest.approx(0, abs=1e-9)


def test_the_exported_function_is_newtons_law(folder):
    assert holonom("export cart.toml cart.casadi --set mass=4") == holonom("export cart.toml -o cart.c") == 0
    function = ca.Function.load("cart.casadi")  # of x, the acceleration z, the push u, the mass p, and t
    assert ca.vertcat(*function([0, 5], 0.5, 2, 4, 0)).full().ravel() == pytest.approx([5, 0.5, 0])
    assert abs(float(function([0, 5], 0.6, 2, 4, 0)[1])) > 0.01
    assert "casadi_real" in (folder / "cart.c").read_text()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("simulate bricart", "Did you mean 'bricard'"),
        ("simulate none/cart.toml", "no file"),
        ("simulate cart.toml --until nan", "above zero"),
        ("simulate cart.toml --set mas=2", "Did you mean 'mass'"),
        ("simulate cart.toml --set mass", "NAME=NUMBER"),
        ("simulate cart.toml --set mass=-1", "'cart'"),
        ("simulate cart.toml --set mass=1,2", "'mass'"),
        ("simulate cart.toml --set push=inf", "'push'"),
        ("simulate cart.toml --integrator ida", "Did you mean 'idas'"),
        ("simulate cart.toml --result slide.rat", "Did you mean 'slide.rate'"),
        ("simulate cart.toml --step 1e-300", "output times"),
        ("simulate cart.toml --inputs none.csv", "none.csv"),
        ("simulate cart.toml -o run.xls", ".csv"),
        ("simulate cart.toml -o none/run.csv", "no folder"),
        ("convert cart.toml cart.toml", "would replace"),
        ("check broken.toml", "broken.toml"),
        ("simulat", "simulate"),
    ],
)
def test_bad_input_gets_one_line(line, words, folder, capsys):
    (folder / "broken.toml").write_text("[bodies\n")
    assert holonom(line) == 2
    output = capsys.readouterr()
    assert words in output.err
    assert (output.err.count("\n"), output.out) == (1, "")


def test_a_failed_run_saves_the_motion_so_far(capsys):
    crank = hn.Mechanism("escape")
    crank.add("mass", hn.Body(1.0))
    crank.add("slide", hn.Prismatic("ground", "mass", axis=Z, coordinate=1.0))
    crank.add("spring", hn.JointSpring("slide", stiffness=-1e6))  # cosh(1000 t) overflows before t = 0.71
    crank.save("escape.toml")
    assert holonom("simulate escape.toml -o run.csv --plot run.png --animate run.html") == 1
    assert (error := capsys.readouterr().err).count("\n") == 1
    assert "run.csv, run.png, run.html" in error
    table = read("run.csv")
    assert table["t"][-1] < 0.72
    assert table["slide.coordinate"][:5] == pytest.approx(np.cosh(np.arange(5)), rel=1e-5)


@POSIX
def test_a_full_disk_leaves_the_old_file_whole(folder):
    import resource

    (folder / "run.csv").write_text("old")
    line = "simulate bricard --no-compile -q -o run.csv"
    process = started(line, "-B", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)))
    _, error = process.communicate(timeout=120)
    assert (process.returncode, error.count("\n")) == (1, 1)
    assert "run.csv" in error
    assert (folder / "run.csv").read_text() == "old"
    assert sorted(path.name for path in folder.iterdir()) == ["cart.toml", "run.csv"]


@POSIX
def test_a_terminal_shows_progress_and_ctrl_c_saves_the_motion_so_far():
    import pty
    import select
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    process = started("simulate bricard --until 20000 --step 0.5 --no-compile -o run.csv", stderr=terminal)
    shown, deadline = b"", time.monotonic() + 120
    try:
        while b"%|" not in shown and process.poll() is None and time.monotonic() < deadline:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
        shown += os.read(screen, 65536) if select.select([screen], [], [], 0.1)[0] else b""
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
    assert process.returncode == 130
    assert b"%|" in shown
    assert b"Traceback" not in shown
    assert 0 < read("run.csv")["t"][-1] < 20000


def test_help_imports_nothing_heavy():
    process = started("simulate --help", "-X", "importtime")
    text, imports = process.communicate(timeout=120)
    assert "--max-drift" in text
    assert not [name for name in ("numpy", "casadi", "networkx", "matplotlib") if name in imports]
