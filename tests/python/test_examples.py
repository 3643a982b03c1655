import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(*command, **environment):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=600, env=os.environ | environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def losses(output):
    return [float(loss) for loss in re.findall(r"loss (\S+)", output)]


def test_inference(examples):
    library, *lines = output_of(examples / "inference").splitlines()
    assert library.startswith("tileDNN")
    values = {place: float(value) for place, value in map(str.split, lines)}
    assert values == pytest.approx({"corner": 0, "edge": 1 / 6, "inside": 1 / 2}, abs=1e-5)


def test_graph(examples):
    values = dict(map(str.split, output_of(examples / "graph").splitlines()))
    assert values == {"convolution": "5", "attention": "3"}


def test_training(examples):
    first, *_, last = losses(output_of(examples / "training"))
    assert last < first / 10


def test_gpu_round_trip(examples, tmp_path):
    settings = {"TILEDNN_OPENCL_DEVICES": "all", "POCL_CACHE_DIR": str(tmp_path)}
    assert output_of(examples / "gpu_round_trip", **settings).splitlines() == [
        "before: 32 negative",
        "after: 0 negative, starting 0 0 1",
    ]


def test_time_arrays():
    table = output_of(sys.executable, EXAMPLES / "time_arrays.py", "--seconds=0", "--small")
    assert re.search(r"\| matmul, 4x16x16( \| [\d.,]+){4} \|", table)


def test_time_operators():
    options = "--seconds=0", "--sizes", "tiny", "--operators", "mm", "lstm"
    rows = output_of(sys.executable, EXAMPLES / "time_operators.py", *options).splitlines()[-3:]
    assert [len(re.findall(r" \d+\.\d\d ", row)) for row in rows] == [4, 4, 4]


def test_time_attention_checks_and_times_both_peers():
    problems = ["--problems", "bert-128", "gpt2-decoding", "--types", "f32", "--rounds", "1"]
    rows = output_of(sys.executable, EXAMPLES / "time_attention.py", *problems).splitlines()[-2:]
    assert [len(re.findall(r"\d\.\d\dx", row)) for row in rows] == [2, 2]


def test_time_graphs_checks_and_times_every_problem():
    rows = output_of(sys.executable, EXAMPLES / "time_graphs.py", "--sizes", "tiny").splitlines()
    in_f32 = [float(row.split("|")[2]) for row in rows[2:]]
    assert len(in_f32) > 20
    assert min(in_f32) > 0


def test_two_processes_train_to_the_losses_of_stock_pytorch():
    def train(*arguments):
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        on_loopback = ["--standalone", "--local-addr=127.0.0.1"]
        script = EXAMPLES / "train_distributed.py"
        return output_of(*torchrun, *on_loopback, script, *arguments, GLOO_SOCKET_IFNAME="lo")

    stock, ours = train("--stock"), train()
    assert "served 100%" in ours
    assert losses(ours) == pytest.approx(losses(stock), rel=1e-3, abs=1e-5)
    assert losses(ours)[-1] < losses(ours)[0] / 2
