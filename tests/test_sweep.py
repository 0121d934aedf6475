"""Many runs in one call: on threads, on processes and on a cluster."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import casadi as ca
import numpy as np
import pytest
from mechanisms import ROOT, pendulum, slider_crank

import holonom as hn
from holonom import sharing

T = np.linspace(0, 1, 6)


def spun(count, **options):
    """Torques on a unit inertia, as numbers and as functions. Returns the sweep and the true angles."""
    torques = np.linspace(-2, 3, count)
    inputs = [{"motor": (lambda t, a=a: a + 0 * t) if k % 7 == 3 else a} for k, a in enumerate(torques)]
    return hn.System(pendulum(gravity=0)).sweep(T, inputs=inputs, **options), np.outer(torques, T**2 / 2)


def test_results_are_stacked_by_case():
    sweep, angles = spun(5)
    assert sweep.t == pytest.approx(T)
    assert sweep.coordinate("pivot") == pytest.approx(angles, abs=1e-6)
    assert sweep.position("tip").shape == sweep.reaction("pivot").force.shape == (5, 6, 3)
    assert sweep.energy.kinetic[:, -1] == pytest.approx(2 * angles[:, -1] ** 2, abs=1e-6)
    assert sweep[-1].coordinate("pivot") == pytest.approx(angles[-1], abs=1e-6)
    assert [len(run) for run in sweep] == [6] * 5


def test_geometry_and_starts_vary_together():
    lengths, system = np.linspace(1.5, 3, 4), hn.System(slider_crank())
    angles = np.array([0.1, -0.2, 0.3, 0.0])
    sweep = system.sweep(T, [{"shaft": angle} for angle in angles], parameters={"length": lengths})
    crank = np.pi / 2 + angles - system.assemble().coordinate("shaft")
    reach = np.cos(crank) + np.sqrt(lengths**2 - np.sin(crank) ** 2)
    assert sweep.position("slider")[:, -1, 0] == pytest.approx(reach, abs=1e-7)


def test_a_case_that_fails_loses_no_other():
    inputs = [{"motor": 2.0}, {"motor": lambda t: ca.sqrt(0.5 - t)}, {"moter": 1.0}, {"motor": 4.0}]
    with pytest.warns(UserWarning, match="2 of 4 cases failed"):
        sweep = hn.System(pendulum(gravity=0)).sweep(T, inputs=inputs)
    assert sweep.ok.tolist() == [True, False, False, True]
    assert sweep.coordinate("pivot")[:, -1] == pytest.approx([1, np.nan, np.nan, 2], abs=1e-6, nan_ok=True)
    assert sweep.failures[1].partial.t == pytest.approx(T[:3])
    with pytest.raises(hn.ModelError, match="'motor'"):
        sweep[2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "needs cases"),
        ({"inputs": []}, "needs cases"),
        ({"inputs": [{}, {}], "start": [None]}, "'start' has 1"),
        ({"parameters": {"k": [1, 2]}}, "no parameter 'k'"),
        ({"inputs": [{}], "executor": 2}, "Executor"),
    ],
)
def test_bad_sweeps_are_refused(options, words):
    with pytest.raises(hn.ModelError, match=words):
        hn.System(pendulum()).sweep(T, **options)


def test_the_progress_bar_counts_the_cases(capsys):
    spun(5, progress=True)
    assert "5/5" in capsys.readouterr().err
    spun(5)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("threads", [False, True])
def test_every_core_works_and_each_job_is_done_once(threads, monkeypatch):
    def job(number):
        import threading
        import time

        time.sleep(0.02)
        return 1 / number, os.getpid(), threading.get_ident()

    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    for _ in range(20):  # until the other process has started
        done = sorted(
            sharing.on_cores(job, list(enumerate(range(40))), 0.02, threads=threads), key=lambda pair: pair[0]
        )
        assert isinstance(done[0][1], ZeroDivisionError)
        assert [outcome[0] for _, outcome in done[1:]] == [1 / number for number in range(1, 40)]
        if len({outcome[1:] for _, outcome in done[1:]}) == 2:
            return
    pytest.fail("only the caller worked")


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import holonom as hn, mechanisms, holonom.sharing as sharing\n"
        "sharing._STARTING = 0\n"
        "print('begun')\n"
        "system = hn.System(mechanisms.pendulum(gravity=0), compile=False)\n"
        "sweep = system.sweep([0, 1], [{'pivot': k} for k in range(600)])\n"
        "print(round(sweep.coordinate('pivot')[:, -1].sum()))\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "tests")))}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, check=True)
    assert (done.stdout.split(), done.stderr) == (["begun", str(600 * 599 // 2)], "")


def test_any_executor_will_do():
    with ThreadPoolExecutor(3) as pool:
        sweep, angles = spun(30, executor=pool)
    assert sweep.coordinate("pivot") == pytest.approx(angles, abs=1e-6)


@pytest.mark.usefixtures("needs_compiler")
def test_a_dask_cluster_with_a_cache_of_its_own(tmp_path):
    distributed = pytest.importorskip("distributed")
    system, torques = hn.System(pendulum(gravity=0), compile=True), [1.0, 2.0, "much", 4.0]
    start = system.assemble({"pivot": 0.5})
    system.simulate(T, start)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=2, env={"HOLONOM_CACHE": str(tmp_path / "theirs")}, **options) as cluster,
        distributed.Client(cluster) as client,
        pytest.warns(UserWarning, match="Case 2"),
    ):
        sweep = system.sweep(T, start, [{"motor": torque} for torque in torques], executor=client.get_executor())
    assert sweep.coordinate("pivot")[sweep.ok, -1] == pytest.approx([1, 1.5, 2.5], abs=1e-6)
    assert any((tmp_path / "theirs").glob("holonom-*"))


def test_systems_runs_and_errors_pickle_into_another_process(tmp_path):
    system = hn.System(pendulum(gravity=0))
    run = system.simulate(T, inputs={"motor": 2.0})
    run.reaction("pivot")
    error = hn.SimulationError("stopped", 0.4, run[:3])
    (tmp_path / "sent").write_bytes(pickle.dumps((system, run[-1], error)))
    code = (
        "import pickle; system, state, error = pickle.load(open('sent', 'rb'))\n"
        "print(system.simulate(1.0, state).coordinate('pivot')[-1], error.partial.rate('pivot')[-1], error.time)"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert [float(word) for word in said.split()] == pytest.approx([3, 0.8, 0.4], abs=1e-6)
