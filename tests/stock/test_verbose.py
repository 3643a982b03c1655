"""The log: its lines against stock oneDNN's, and the settings that choose them."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from c_api import OURS, STOCK

PREFIX = "onednn_verbose,v1,"
CALLS = 16


def log(library=OURS, level=None, **settings):
    """The lines that `logged_calls.py` logs, as lists of fields."""
    script = Path(__file__).with_name("logged_calls.py")
    command = [sys.executable, script, library, *([] if level is None else [level])]
    environment = {name: value for name, value in os.environ.items() if "DNN" not in name}
    environment["TILEDNN_PREFIX"] = str(OURS.parents[1])
    done = subprocess.run(command, env=environment | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    return [line.removeprefix(PREFIX).split(",") for line in lines if line.startswith(PREFIX)]


def events(lines):
    return {line[1] for line in lines if line[0] == "primitive" and line[1] != "info"}


def only(event, lines):
    return [line for line in lines if line[:2] == ["primitive", event]]


def test_lines_are_stocks_but_for_the_implementation_and_the_time():
    ours, stock = (log(library, ONEDNN_VERBOSE="2") for library in (OURS, STOCK))
    assert len(only("exec", ours)) == CALLS
    for event in "exec", "create:cache_miss":
        for mine, theirs in zip(only(event, ours), only(event, stock), strict=True):
            assert mine[:4] + mine[5:-1] == theirs[:4] + theirs[5:-1]
            assert "ref" not in mine[4]
            assert float(mine[-1]) >= 0
    assert only("info", ours) == only("info", stock)
    assert ours[0][1].startswith("oneDNN v3.13.4 (commit tileDNN")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, set()),
        ({"ONEDNN_VERBOSE": "1"}, {"exec"}),
        ({"DNNL_VERBOSE": "profile_create"}, {"create:cache_miss"}),
        ({"ONEDNN_VERBOSE": "none", "DNNL_VERBOSE": "all"}, set()),
        ({"ONEDNN_VERBOSE": "check,dispatch"}, {"create:check", "create:dispatch"}),
        ({"ONEDNN_VERBOSE": "all", "level": "1"}, {"exec"}),
    ],
)
def test_settings_choose_the_lines(settings, expected):
    assert events(log(**settings)) == expected


def test_refusals_and_mistakes_give_their_reasons():
    lines = log(ONEDNN_VERBOSE="all")
    [mistake] = only("create:check", lines)
    assert mistake[2] == "matmul"
    assert "DNNL_ARG_WEIGHTS (4x5)" in mistake[3]
    refusals = [line for line in only("create:dispatch", lines) if line[-1] == "winograd"]
    assert refusals
    assert all(len(line[3].split()) > 1 for line in refusals)


def test_a_filter_keeps_the_primitives_that_it_matches():
    lines = only("exec", log(ONEDNN_VERBOSE="1,filter=^conv|pool"))
    assert {line[3] for line in lines} == {"convolution", "pooling"}


@pytest.mark.parametrize("pattern", ["prim", "gemm", "graph", "deconv,filter=pool"])
def test_filters_keep_what_stocks_do(pattern):
    logs = (log(library, ONEDNN_VERBOSE="1,filter=" + pattern) for library in (OURS, STOCK))
    ours, stock = ([line[3] for line in only("exec", lines)] for lines in logs)
    assert ours == stock


def test_unused_settings_come_back_from_the_environment():
    script = f"""
from ctypes import *
c = CDLL("{OURS}")
c.dnnl_get_primitive_cache_capacity(byref(capacity := c_int()))
print(capacity.value, c.dnnl_get_cpu_isa_hints())
"""
    settings = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "7", "DNNL_CPU_ISA_HINTS": "PREFER_YMM"}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
    assert output.split() == [b"7", b"1"]


def test_timestamps_are_milliseconds_since_the_epoch():
    start = time.time() * 1000
    lines = log(ONEDNN_VERBOSE="1", ONEDNN_VERBOSE_TIMESTAMP="1")
    stamps = [float(line[0]) for line in lines if line[1:3] == ["primitive", "exec"]]
    assert len(stamps) == CALLS
    assert all(start <= stamp <= time.time() * 1000 for stamp in stamps)
    assert only("info", lines)[0][2] == "template:timestamp"
