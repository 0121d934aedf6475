"""Building a system from a mechanism's own file, in each set of coordinates."""

import runpy
import tempfile
from pathlib import Path

import pytest
from mechanisms import ROOT

import holonom as hn

both_coordinates = pytest.mark.parametrize("coordinates", ["joint", "absolute"])


def reloaded(mechanism):
    with tempfile.TemporaryDirectory() as folder:
        mechanism.save(path := Path(folder, "saved.toml"))
        loaded = hn.load(path)
    assert loaded == mechanism
    return loaded


def from_file(mechanism, coordinates="joint"):
    return hn.System(reloaded(mechanism), coordinates, compile=False)


def example(name):
    """The names that an example defines."""
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
