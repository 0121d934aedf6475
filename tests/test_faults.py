"""Runs that cannot finish end in a clear error with the trajectory so far, and nothing leaks."""

import errno
import gc
import os
import signal
import threading
import time
import tracemalloc
import weakref
from dataclasses import dataclass

import casadi as ca
import numpy as np
import pytest
from mechanisms import INTEGRATORS, X, Z, pendulum, problem, rod
from scipy.integrate import quad
from scipy.optimize import brentq

import holonom as hn

every_integrator = pytest.mark.parametrize("integrator", INTEGRATORS)


def driven_four_bar():
    """Ground 3, crank 2, coupler 1, rocker 1.5. The crank turns at 1 rad/s from 30°, and locks at 55.771134°."""
    B, D = 2 * np.array([np.cos(np.pi / 6), np.sin(np.pi / 6), 0]), np.array([3.0, 0, 0])

    def corner(angle):
        return B + np.array([np.cos(angle), np.sin(angle), 0])

    corners = [np.zeros(3), B, corner(brentq(lambda angle: np.linalg.norm(corner(angle) - D) - 1.5, -0.6, 2)), D]
    mechanism, bodies = hn.Mechanism(), ["ground", "crank", "coupler", "rocker", "ground"]
    for index, name in enumerate(bodies[1:4]):
        mechanism.add(name, rod(corners[index], corners[index + 1]))
    for index, name in enumerate("ABCD"):
        mechanism.add(name, hn.Revolute(bodies[index], bodies[index + 1], at=corners[index], axis=Z))
    mechanism.add("drive", hn.Driver("A", speed=1.0))
    return mechanism


@every_integrator
def test_driven_into_lock_up(integrator, capfd):
    t, limit = np.linspace(0, np.pi / 6, 31), np.radians(55.771134 - 30)
    with pytest.raises(hn.SimulationError, match=r"lock.*'(A|drive)'|'(A|drive)'.*lock") as caught:
        hn.System(driven_four_bar(), compile=False).simulate(t, integrator=integrator)
    assert caught.value.time == pytest.approx(limit, abs=2e-3)
    assert "The driven joint 'A' stops at 0.449" in str(caught.value)
    assert caught.value.partial.coordinate("A") == pytest.approx(t[t < limit], abs=1e-5)
    assert capfd.readouterr() == ("", "")


@dataclass(frozen=True)
class Runaway(hn.Force):
    """On a unit mass, v̇ = 1 + v², so v = tan t."""

    def loads(self, motion):
        return [(motion.rate("slide"), 1 + motion.rate("slide") ** 2)]


@dataclass(frozen=True)
class RootOfNegative(hn.Force):
    """Has no value after π/2 seconds."""

    def loads(self, motion):
        return [(motion.rate("slide"), ca.sqrt(np.pi / 2 - motion.time))]


def slider(force):
    mechanism = hn.Mechanism()
    mechanism.add("block", hn.Body(1.0))
    mechanism.add("slide", hn.Prismatic("ground", "block", axis=X))
    mechanism.add("culprit", force)
    return mechanism


@every_integrator
@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("force", [Runaway, RootOfNegative])
def test_a_force_that_goes_infinite_or_loses_its_value(force, integrator, compile, capfd, request):
    if compile:
        request.getfixturevalue("needs_compiler")
    t = np.linspace(0, 2, 21)
    with pytest.raises(hn.SimulationError, match=r"t = 1\.57.*'culprit'") as caught:
        hn.System(slider(force()), compile=compile).simulate(t, integrator=integrator)
    t = t[t < np.pi / 2]
    speed = np.tan(t) if force is Runaway else 2 / 3 * ((np.pi / 2) ** 1.5 - (np.pi / 2 - t) ** 1.5)
    assert caught.value.partial.rate("slide") == pytest.approx(speed, rel=1e-4)
    assert capfd.readouterr() == ("", "")


@every_integrator
def test_an_input_that_is_infinite_from_the_start(integrator):
    with pytest.raises((hn.SimulationError, hn.ModelError), match="'motor'"):
        hn.System(pendulum()).simulate(1.0, inputs={"motor": lambda t: 1 / t}, integrator=integrator)


@pytest.mark.skipif(os.name != "posix", reason="needs an interval timer")
@every_integrator
@pytest.mark.parametrize("compile", [False, True])
def test_ctrl_c_stops_a_long_run_and_leaves_the_system_usable(integrator, compile, capfd, request):
    if compile:
        request.getfixturevalue("needs_compiler")
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach only the main thread")
    case = problem("heavy_top")
    system = hn.System(case.mechanism, compile=compile)
    system.simulate(case.t, integrator=integrator)
    before, began = signal.signal(signal.SIGALRM, signal.default_int_handler), time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            system.simulate(1000 * case.t, integrator=integrator)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert time.process_time() - began < 0.5
    assert case.error(system.simulate(case.t, integrator=integrator)) < 1e-3
    assert capfd.readouterr() == ("", "")


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def disk_full(path, text, **_):
        path.write_bytes(text[:20].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    pendulum().save(path := tmp_path / "pendulum.toml")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(type(path), "write_text", disk_full)
        pendulum(1.0).save(path)
    assert hn.load(path) == pendulum()
    assert list(tmp_path.iterdir()) == [path]


def test_runs_with_ever_new_values_do_not_grow_in_memory():
    system = hn.System(pendulum(), compile=False)

    def held_after(indices):
        for index in indices:
            small = 1e-6 * index
            system.simulate([0, 0.01 + small, 0.1], {"pivot": small}, {"motor": small}).position("tip")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        settled = held_after(range(128))
        assert held_after(range(128, 384)) - settled < 100_000
    finally:
        tracemalloc.stop()


def test_a_system_that_is_dropped_is_freed():
    system = hn.System(problem("four_bar_spring").mechanism)
    system.simulate(0.1).reaction("B")
    parts = [weakref.ref(part) for part in (system, system.engine, system.engine.equations, system.engine.model)]
    del system
    gc.collect()
    assert [part() for part in parts] == [None] * 4


@pytest.mark.parametrize("integrator", ["idas", "erk"])
def test_a_coin_that_falls_flat(integrator):
    lean, radius = 0.3, 0.1
    up, axle = np.array([0, np.sin(lean), np.cos(lean)]), np.array([0, np.cos(lean), -np.sin(lean)])
    coin = hn.Mechanism(gravity=[0, 0, -9.81])
    coin.add("coin", hn.Body(1.0, center=radius * up, inertia=radius**2 / 4 * (np.eye(3) + np.outer(axle, axle))))
    coin.add("loose", hn.Floating("ground", "coin"))
    coin.add("rim", hn.Rolling("coin", center=radius * up, axis=axle, radius=radius, normal=Z))
    with pytest.raises(hn.SimulationError, match="'rim' has fallen flat") as caught:
        hn.System(coin).simulate(2.0, integrator=integrator)
    fall = quad(lambda a: (1.6 * 9.81 / radius * (np.cos(lean) - np.cos(a))) ** -0.5, lean, np.pi / 2)[0]
    assert caught.value.time == pytest.approx(fall, abs=2e-3)


def test_a_duration_in_the_wrong_unit():
    with pytest.raises(hn.SimulationError, match="units of the times"):
        hn.System(pendulum(1.0), compile=False).simulate(1e9)
    with pytest.raises(hn.ModelError, match="must be numbers"):
        hn.System(pendulum(1.0)).simulate(np.array([0, 2], "timedelta64[ms]"))
