"""Each example runs as a script, and each example mechanism simulates."""

import runpy
import sys

import numpy as np
import pytest
from mechanisms import ROOT

import holonom as hn

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_the_script_runs_and_shows_something(script, scratch, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out or any(path.is_file() for path in scratch.iterdir())


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("mechanisms/*.toml")), ids=lambda path: path.name)
def test_the_mechanism_simulates(path):
    assert np.isfinite(hn.System(hn.load(path)).simulate([0, 0.01]).energy.total).all()
