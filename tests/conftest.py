import os
import shutil
import sys
from contextlib import ExitStack
from unittest import mock

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, which starves the other test workers


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads or fills the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOLONOM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def needs_compiler():
    from dae.native.library import compiler

    if compiler() is None:
        pytest.skip("there is no C compiler")


@pytest.fixture
def scratch(tmp_path, monkeypatch, pytestconfig):
    """An empty current folder but for a copy of examples/mechanisms. Kinds of part defined in it are forgotten."""
    from topology.parts import KINDS

    shutil.copytree(pytestconfig.rootpath / "examples" / "mechanisms", tmp_path / "examples" / "mechanisms")
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        for kinds in KINDS.values():
            stack.enter_context(mock.patch.dict(kinds))
        yield tmp_path
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
