"""Native code and its cache: the same answers, compiled once, and safe when the cache or the compiler is faulty."""

import os
import pickle
import shlex
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import casadi as ca
import numpy as np
import pytest
from mechanisms import INTEGRATORS, ROOT, pendulum, problem, slider_crank

import holonom as hn
from dae.native import cache, library

pytestmark = pytest.mark.usefixtures("needs_compiler")
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs a shell and permission bits")
T = np.linspace(0, 1, 11)
SPIN = """
import holonom as hn
from mechanisms import pendulum
run = hn.System(pendulum(gravity=0), compile=True).simulate([0, 1], inputs={"motor": 2.0}, integrator="erk")
print(run.position("tip")[-1, 0])
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache, at a path that is awkward for a shell."""
    monkeypatch.setenv("HOLONOM_CACHE", str(path := tmp_path / "my café's cache"))
    return path


@pytest.fixture
def commands(monkeypatch):
    """The programs that are run."""
    seen, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda command, **options: seen.append(command) or run(command, **options))
    return seen


def spins(compile, **options):
    run = hn.System(pendulum(gravity=0), compile=compile).simulate(T, inputs={"motor": 2.0}, **options)
    return run.position("tip")[:, 0] == pytest.approx(np.sin(T**2), abs=1e-6)


def spin_in_new_processes(count=1):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "tests")))}
    command = [sys.executable, "-c", SPIN]
    with ThreadPoolExecutor(count) as pool:
        outputs = pool.map(lambda _: subprocess.check_output(command, env=environment, timeout=120), range(count))
    assert [float(output) for output in outputs] == pytest.approx([np.sin(1)] * count, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "integrator"),
    [*(("double_four_bar", integrator) for integrator in INTEGRATORS), ("whipple_bicycle", "erk")],
)
def test_native_code_follows_the_reference(name, integrator):
    case = problem(name)
    run = hn.System(case.mechanism, compile=True).simulate(case.t, tolerance=1e-10, integrator=integrator)
    assert case.error(run) < 1e-4


@pytest.mark.parametrize("integrator", ["idas", "erk"])
def test_new_values_never_recompile(integrator, folder, commands):
    system = hn.System(slider_crank(), compile=True)
    system.simulate(T, integrator=integrator).position("slider")
    assert commands
    commands.clear()
    for options in (
        {"start": {"shaft": 0.4}},
        {"inputs": {"motor": 3.0}},
        {"inputs": {"motor": hn.Samples([0, 0.33, 0.8], [1, -1, 2])}},
        {"inputs": {"motor": np.cos(T)}},
        {"inputs": {"motor": lambda t: ca.sin(2 * t)}},
        {"parameters": {"length": 1.7}},
        {"tolerance": 1e-5},
        {"times": 3 * T},
    ):
        system.simulate(**{"times": T, "integrator": integrator} | options).position("slider")
        assert not commands, options
    hn.System(slider_crank(), compile=True).simulate(T, integrator=integrator).position("slider")
    assert not commands


def test_native_sines_and_cosines_are_right_to_rounding():
    angles = np.random.default_rng(0).uniform(-1, 1, 3000) * np.repeat([1e-9, 7, 1e6], 1000)
    x = ca.SX.sym("x")
    compiled = library.Library(ca.Function("f", [x], [ca.sin(x), ca.fmax(ca.cos(x), -2) * 3])).function
    sines, cosines = (values.full()[0] for values in compiled.map(len(angles))(angles[None]))
    assert sines == pytest.approx(np.sin(angles), abs=2e-15)
    assert sines[:1000] == pytest.approx(angles[:1000], rel=1e-15, abs=0)
    assert cosines == pytest.approx(3 * np.cos(angles), abs=6e-15)


def test_a_new_grid_does_not_recompile_the_equations(folder, commands):
    system = hn.System(pendulum(1.0), compile=True)
    system.simulate(T)
    commands.clear()
    system.simulate(T**2)
    system.simulate(T[:5], integrator="cvodes")
    assert not commands


def test_another_mechanism_gets_other_code(folder):
    assert spins(compile=True)
    heavier = pendulum(gravity=0)
    heavier.bodies["rod"] = hn.Body(0.0, inertia=[4, 4, 4]).cleaned()
    run = hn.System(heavier, compile=True).simulate(T, inputs={"motor": 2.0})
    assert run.coordinate("pivot") == pytest.approx(T**2 / 4, abs=1e-6)


@pytest.mark.parametrize("compile", [False, None])
def test_a_short_run_compiles_nothing(compile, folder, commands):
    assert spins(compile)
    assert not commands


def test_many_runs_come_to_compile(folder):
    case = problem("bricard")
    system = hn.System(case.mechanism)
    assert any(system.simulate(case.t, tolerance=1e-12) and any(folder.glob("*")) for _ in range(200))


def test_without_a_compiler(folder, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setitem(sys.modules, "ziglang", None)
    assert spins(compile=None, integrator="erk")
    with pytest.raises(hn.SimulationError, match=r"no C compiler.*holonom\[compiler\]"):
        spins(compile=True)


BROKEN_COMPILERS = {
    "fails": "echo 'out of order' >&2; exit 1",
    "writes nothing": "exit 0",
    "writes rubbish": 'while [ "$1" != -o ]; do shift; done; echo rubbish > "$2"',
}


@on_posix
@pytest.mark.parametrize("fault", [*BROKEN_COMPILERS, "is missing"])
def test_a_broken_compiler(fault, folder, tmp_path, monkeypatch):
    if fault in BROKEN_COMPILERS:
        (tmp_path / "cc").write_text(f"#!/bin/sh\n{BROKEN_COMPILERS[fault]}\n")
        (tmp_path / "cc").chmod(0o700)
    with monkeypatch.context() as patch:
        patch.setenv("CC", shlex.quote(str(tmp_path / "cc")))
        with pytest.raises(hn.SimulationError, match="Cannot make native code"):
            spins(compile=True)
        patch.setattr(library.Library, "seconds", 0.0)  # so that compiling seems to pay
        assert spins(compile=None)
    assert spins(compile=True), "a mended compiler must work at once"


@on_posix
def test_the_cache_is_private(folder):
    folder.mkdir()
    folder.chmod(0o777)
    assert spins(compile=True)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_the_cache_is_bounded(folder, monkeypatch):
    folder.mkdir()
    (folder / "notes.txt").write_text("not a library")
    assert spins(compile=True)
    monkeypatch.setattr(cache, "MOST_BYTES", most := sum(path.stat().st_size for path in folder.iterdir()))
    hn.System(pendulum(1.0), compile=True).simulate(T).position("tip")
    assert sum(path.stat().st_size for path in folder.glob("holonom*")) <= most
    assert (folder / "notes.txt").exists()


def test_a_cache_smaller_than_one_system_needs(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 1)
    assert spins(compile=True, integrator="erk")


def test_a_cache_that_is_cleared_while_in_use(folder):
    system = hn.System(pendulum(gravity=0), compile=True)
    system.simulate(T)
    shutil.rmtree(folder)
    run = system.simulate(T, inputs={"motor": 2.0}, integrator="erk")
    assert run.coordinate("pivot") == pytest.approx(T**2, abs=1e-6)


@pytest.mark.parametrize("fault", ["read-only", "a file"])
def test_a_cache_that_cannot_be_written(fault, folder, monkeypatch):
    if fault == "a file":
        folder.touch()
    else:
        folder.mkdir(mode=0o500)
        access = os.access  # permission bits do not bind the superuser
        monkeypatch.setattr(os, "access", lambda path, mode: path != folder and access(path, mode))
    assert spins(compile=True)
    assert not any(folder.glob("*"))


def test_a_cache_shared_by_two_processes_and_then_damaged(folder):
    spin_in_new_processes(2)
    libraries = sorted(folder.iterdir())
    assert libraries
    assert all(path.is_file() for path in libraries)
    for path in libraries:
        path.write_bytes(path.read_bytes()[:2000])
    spin_in_new_processes()


def test_names_never_reach_the_compiled_code(folder):
    name = 'odd "name" */ ; $x é'
    mechanism = hn.Mechanism(name, parameters={name: 1.0})
    mechanism.add(name, hn.Body(name))
    mechanism.add(name, hn.Prismatic("ground", name, axis=[1, 0, 0]))
    mechanism.add(name, hn.Point(name, at=[0, 0, 0]))
    mechanism.add(name, hn.Motor(name))
    run = hn.System(mechanism, compile=True).simulate(T, inputs={name: 2.0}, integrator="erk")
    assert run.position(name)[:, 0] == pytest.approx(T**2, abs=1e-6)
    assert not any(b"odd " in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize("integrator", ["idas", "erk"])
@pytest.mark.parametrize("compile", [False, True])
def test_one_system_serves_several_threads_and_pickles(integrator, compile):
    system = pickle.loads(pickle.dumps(hn.System(pendulum(gravity=0), compile=compile)))

    def angle(torque):
        return system.simulate(T, inputs={"motor": torque}, integrator=integrator).coordinate("pivot")

    with ThreadPoolExecutor(4) as pool:
        angles = list(pool.map(angle, range(60)))
    assert angles == pytest.approx(np.outer(range(60), T**2 / 2), abs=1e-4)
