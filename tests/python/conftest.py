import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def plain_cpu(monkeypatch):
    """Makes `tilednn.torch` serve what it leaves to PyTorch on CPUs with AMX or the like."""
    from tilednn.torch import _types

    monkeypatch.setattr(_types, "CPU_FEATURES", set())


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter, for whatever depends on a process's history."""

    def run(script):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def fresh_compiler():
    import torch

    import tilednn.torch

    torch.compiler.reset()
    torch.manual_seed(0)
    tilednn.torch.reset_counters()


@pytest.fixture
def left_to_pytorch(monkeypatch):
    """The names of the operators, views aside, that have run outside partitions."""
    from tilednn.torch._compiler import program

    names, run_call = [], program.run_call

    def recording(call, environment, is_folded=False):
        if not (call.is_view or is_folded):
            names.append(call.operator.overloadpacket.__name__)
        run_call(call, environment, is_folded)

    monkeypatch.setattr(program, "run_call", recording)
    return names


@pytest.fixture
def packings(monkeypatch):
    """Grows by one whenever a partition is compiled with constant weights."""
    from tilednn.torch._compiler import partition

    graphs, build = [], partition._build
    monkeypatch.setattr(partition, "_build", lambda *parts: graphs.append(parts) or build(*parts))
    return graphs
