"""The package as installed, and how it lives in a process."""

import ctypes
import subprocess
from importlib import resources

import pytest

from tilednn import _native


def test_import_leaves_torch_alone(run_python):
    run_python("""
        import sys, tilednn, tilednn._native
        assert "torch" not in sys.modules
        assert not tilednn.torch.is_enabled()
    """)


def test_the_extension_holds_tilednn_and_hides_it():
    assert "tileDNN" in _native.library()
    symbols = subprocess.check_output(["nm", "--dynamic", _native.__file__], text=True)
    assert "PyInit__native" in symbols
    assert "dnnl_" not in symbols


def test_the_shared_library_is_shipped():
    library = ctypes.CDLL(str(resources.files("tilednn") / "lib" / "libdnnl.so.3"))
    assert hasattr(library, "dnnl_tilednn_last_error")


@pytest.mark.parametrize("imports", ["tilednn._native, torch", "torch, tilednn._native"])
def test_one_openmp_runtime_and_no_warning(run_python, imports):
    done = run_python(rf"""
        import {imports}
        import re
        with tilednn.torch.enable():
            torch.ones(300, 300) @ torch.ones(300, 300)
        assert tilednn.torch.counters().served_calls == 1
        runtimes = set(re.findall(r"/.*/lib[gi]?omp.*", open("/proc/self/maps").read()))
        assert len(runtimes) == 1, runtimes
    """)
    assert done.stderr == ""


def test_stock_onednn_may_be_loaded_first(run_python, monkeypatch):
    monkeypatch.setenv("ONEDNN_VERBOSE", "1")
    done = run_python("""
        import ctypes, sys
        from ctypes import byref, c_float, c_int64

        stock = ctypes.CDLL(f"{sys.base_prefix}/lib/libdnnl.so.3", ctypes.RTLD_GLOBAL)
        import numpy as np, tilednn

        assert tilednn.matmul(np.full((1, 1), 2, "f"), np.full((1, 1), 3, "f")) == 6
        one, a, b, c = c_int64(1), c_float(2), c_float(4), c_float()
        factors = c_float(1), byref(a), one, byref(b), one, c_float(0)
        assert stock.dnnl_sgemm(ord("N"), ord("N"), one, one, one, *factors, byref(c), one) == 0
        assert c.value == 8
    """)
    ours, stock = (line for line in done.stdout.splitlines() if ",info,oneDNN" in line)
    assert "tileDNN" in ours
    assert "tileDNN" not in stock


def test_set_num_threads_holds_in_a_new_thread(run_python):
    run_python("""
        import os, torch, tilednn.torch
        from concurrent.futures import ThreadPoolExecutor

        def threads_started():
            before = set(os.listdir("/proc/self/task"))
            matrix @ matrix
            return len(set(os.listdir("/proc/self/task")) - before)

        torch.set_num_threads(1)
        matrix = torch.ones(600, 600)
        tilednn.torch.enable()
        for threads in (1, 5):
            torch.set_num_threads(threads)
            with ThreadPoolExecutor(1) as pool:
                assert pool.submit(threads_started).result() == threads - 1
        assert tilednn.torch.counters().served_calls == 2
    """)


def test_freed_blocks_are_not_faulted_in_again(run_python):
    run_python("""
        import resource, tilednn.torch

        def faults_in_a_pass():
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            activations = [bytearray(40 << 20) for _ in range(3)]
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

        tilednn.torch.enable()
        faults = sorted(faults_in_a_pass() for _ in range(21))
        assert faults[10] < 100, faults
    """)


def test_blocks_stay_on_the_heap_of_an_older_glibc(run_python):
    run_python("""
        import ctypes, types, tilednn.torch

        mallopt = ctypes.CDLL(None).mallopt
        older = lambda name, size: 0 if name == -3 and size > 32 << 20 else mallopt(name, size)
        ctypes.CDLL = lambda _: types.SimpleNamespace(mallopt=older)
        mallopt(-3, 128 << 10)  # Where the threshold starts.
        tilednn.torch.enable()
        block = bytearray(24 << 20)
        start = ctypes.addressof(ctypes.c_char.from_buffer(block))
        heaps = [line.split()[0].split("-") for line in open("/proc/self/maps") if "[heap]" in line]
        assert any(int(low, 16) <= start < int(high, 16) for low, high in heaps)
    """)
