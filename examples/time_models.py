"""Time whole models on stock PyTorch and on tileDNN, eager and compiled, as a Markdown table."""

import argparse
import copy
import csv
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

import peers
import tilednn.torch
from models import MODELS
from timing import take_turns

Call = Callable[[], Any]

FORMATS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}
PEERS = ["Inductor", *peers.RUNTIMES]
# Idle OpenMP threads spin for 0.2 s, and the other runtimes have threads of their own.
SECONDS_TO_FALL_ASLEEP = 0.3


def build(name: str, batch: int, layout: str = "contiguous") -> tuple[nn.Module, Tensor]:
    torch.manual_seed(0)
    model = MODELS[name]
    network, inputs = model.build().train(model.trains), model.batch(batch)
    if layout != "contiguous":
        network.to(memory_format=FORMATS[layout])
        inputs = inputs.contiguous(memory_format=FORMATS[layout])
    return network, inputs


def call_of(network: nn.Module, inputs: Tensor, bf16: bool, backend: str | None = None) -> Call:
    """A forward pass, or a step of training. Either returns the network's first result."""
    torch._dynamo.config.allow_rnn = True  # Or no back end is shown an LSTM.
    network = copy.deepcopy(network) if network.training else network
    options: Any = {"freezing": True} if backend == "inductor" and not network.training else None
    model: Any = torch.compile(network, backend=backend, options=options) if backend else network
    forward = torch.autocast("cpu", torch.bfloat16, enabled=bf16)(model.__call__)
    if not network.training:
        return torch.no_grad()(lambda: tree_leaves(forward(inputs))[:1])

    optimizer = torch.optim.SGD(network.parameters(), lr=1e-3)
    labels = torch.arange(len(inputs))

    def step() -> list[Tensor]:
        optimizer.zero_grad()
        loss = forward(inputs, labels=labels).loss
        loss.backward()
        optimizer.step()
        return [loss.detach()]

    return step


def check(side: str, call: Call, expected: Tensor, bf16: bool) -> None:
    error = (torch.as_tensor(call()[0]) - expected).norm() / expected.norm()
    if not error < (0.2 if bf16 else 1e-3):
        sys.exit(f"{side} is off by {error:.1e}.")


def time_sides(
    name: str, batch: int, layout: str, arguments: Any
) -> tuple[dict[str, float], float]:
    """Each side's seconds, and the share of the multiply-adds that our back end served."""
    torch.compiler.reset()
    network, inputs = build(name, batch, layout)
    make = partial(call_of, network, inputs, arguments.bf16)
    sides = {"stock": make(), "eager": make(), "compiled": make("tilednn")}
    # The peers choose their own layouts, and only Inductor trains or follows autocast.
    has_peers = arguments.peers and layout == "contiguous"
    if has_peers:
        sides["Inductor"] = make("inductor")
    expected = sides["stock"]()[0]
    tilednn.torch.reset_counters()
    for side in sides.keys() - {"stock", "eager"}:
        check(side, sides[side], expected, arguments.bf16)
    served = tilednn.torch.counters().served_fraction
    seconds = take_turns(sides, arguments.rounds, enabled={"eager"})

    if has_peers and not (network.training or arguments.bf16):
        peers.export(network, inputs, path := arguments.exports / f"{name}-{batch}.onnx")
        for side, load in peers.RUNTIMES.items():
            check(side, call := load(path, inputs), expected, bf16=False)
            time.sleep(SECONDS_TO_FALL_ASLEEP)
            seconds |= take_turns({side: call}, arguments.rounds)
            del call
    return seconds, served


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def cases(arguments: Any) -> Iterable[tuple[str, int, str]]:
    for name in arguments.models:
        is_image = MODELS[name].batch(1).dim() == 4
        for batch in arguments.batches:
            yield from (
                (name, batch, f) for f in arguments.formats if is_image or f == "contiguous"
            )


def print_times(arguments: Any) -> None:
    sides = ["eager", "compiled", *(PEERS if arguments.peers else [])]
    print("Speed-ups over stock. `eager` is tilednn.torch.enable(), `compiled` its back end.\n")
    over = ["compiled over best peer"] if arguments.peers else []
    print_head("model", "batch", "format", "stock, ms", *sides, *over, "multiply-adds served")
    columns: dict[str, list[float]] = defaultdict(list)
    rows: list[tuple[object, ...]] = [("source", "problem", "status", "ratio", "against")]
    for case in cases(arguments):
        seconds, served = time_sides(*case, arguments)
        ratios = {side: seconds["stock"] / each for side, each in seconds.items()}
        if best := max(ratios.get(peer, 0) for peer in PEERS):
            ratios[over[0]] = ratios["compiled"] / best
        pairs = [("eager", "stock"), *(("compiled", peer) for peer in ("stock", *PEERS))]
        rows += (
            (
                f"models, {ours}",
                case,
                "ok",
                seconds[peer] / seconds[ours],
                peer.replace("stock", "PyTorch"),
            )
            for ours, peer in pairs
            if peer in seconds
        )
        for title, ratio in ratios.items():
            columns[title].append(ratio)
        cells = (f"{ratios[title]:.2f}" if title in ratios else "" for title in sides + over)
        print_row(*case, f"{seconds['stock'] * 1e3:.1f}", *cells, f"{served:.0%}")
    means = (columns[title] for title in sides + over)
    cells = (f"{statistics.geometric_mean(ratios):.2f}" if ratios else "" for ratios in means)
    print_row("geometric mean", "", "", "", *cells, "")
    if arguments.csv:
        with arguments.csv.open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def first_call_seconds(name: str, batch: int, bf16: bool, backend: str) -> float:
    """For a new process. Inductor's cache starts empty."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        network, inputs = build(name, batch)
        start = time.perf_counter()
        call_of(network, inputs, bf16, backend)()
        return time.perf_counter() - start


def print_first_calls(arguments: Any) -> None:
    backends = ["eager", "tilednn", "inductor"]
    print_head("model", "batch", "Dynamo alone, s", "tileDNN, s", "Inductor, s", "ratio")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name, batch in dict.fromkeys(case[:2] for case in cases(arguments)):
            seconds = list(
                pool.map(partial(first_call_seconds, name, batch, arguments.bf16), backends)
            )
            print_row(name, batch, *(f"{s:.1f}" for s in seconds), f"{seconds[2] / seconds[1]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side is timed for")
    parser.add_argument("--bf16", action="store_true", help="run every side under bf16 autocast")
    parser.add_argument("--peers", action="store_true", help=f"time {', '.join(PEERS)} too")
    parser.add_argument("--exports", type=Path, default="build/onnx", help="keeps the ONNX files")
    parser.add_argument("--csv", type=Path, help="saves the ratios, for tilednn-bench --from-csv")
    parser.add_argument("--first-call", action="store_true", help="time compiling instead")
    arguments = parser.parse_args()
    if min(arguments.rounds, *arguments.batches) < 1:
        parser.error("--rounds and --batches must be at least 1")

    threads, precision = torch.get_num_threads(), "bf16 autocast" if arguments.bf16 else "f32"
    print(f"PyTorch {torch.__version__}, {threads} threads, {precision}, seeded weights\n")
    (print_first_calls if arguments.first_call else print_times)(arguments)


if __name__ == "__main__":
    main()
