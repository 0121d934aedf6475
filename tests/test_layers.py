"""Imports run one way, and a package takes from another only through its `__init__`."""

import ast
import importlib
import subprocess
import sys

import pytest
from mechanisms import ROOT

LAYERS = ["topology", "constraints", "dae", "holonom"]


def breaches(source, package):
    """The imports in a module of `package` that break either rule."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            wanted = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            wanted = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in wanted:
            other, *inside = name.split(".")
            if other in LAYERS and other != package:
                exported = not inside or inside[0] in importlib.import_module(other).__all__
                if LAYERS.index(other) > LAYERS.index(package) or not exported:
                    yield name


@pytest.mark.parametrize("package", LAYERS)
def test_imports_keep_to_the_layers(package):
    paths = list((ROOT / package).rglob("*.py"))
    assert paths
    assert not [(path.name, name) for path in paths for name in breaches(path.read_bytes(), package)]


@pytest.mark.parametrize(
    "line",
    [
        "import holonom",
        "def late():\n    from dae import Force",
        "from topology.tree import Tree",
        "from topology import tree",
        "import topology.tree",
    ],
)
def test_the_check_sees_a_breach(line):
    assert list(breaches(line, "constraints"))


def test_importing_loads_no_heavy_library():
    code = "import sys, holonom; print(*{'scipy', 'matplotlib', 'sympy', 'pandas', 'mujoco'} & sys.modules.keys())"
    assert not subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split()
