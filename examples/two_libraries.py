"""Loads stock oneDNN and tileDNN side by side, and times calls in short turns."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

import tilednn
from tilednn.bench.library import OURS, PEER, Library


def add_library_options(parser: argparse.ArgumentParser) -> None:
    ours = Path(tilednn.__file__).parent / "lib/libdnnl.so.3"
    parser.add_argument("--library", type=Path, default=ours, help="tileDNN (default: %(default)s)")
    peer = Path(sys.base_prefix, "lib/libdnnl.so.3")
    parser.add_argument("--peer", type=Path, default=peer, help="oneDNN (default: %(default)s)")


def both_libraries(arguments: argparse.Namespace) -> list[Library]:
    """The peer and then ours, each with as many threads as PyTorch."""
    libraries = [Library(arguments.peer, PEER), Library(arguments.library, OURS)]
    for library in libraries:
        library.use_threads(torch.get_num_threads())
    return libraries


@dataclass
class Side:
    name: str
    call: Callable[[], object]
    result: Tensor | None = None
    """Where `call` leaves its answer, if it returns none."""
    switch: Callable[[], AbstractContextManager[object]] = nullcontext


def measure(sides: Sequence[Side], rounds: int) -> dict[str, float]:
    """Median seconds, of the faster side where two share a name. Sides take turns of 10 ms."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, taken in zip(sides, times, strict=True):
            with side.switch():
                stop = time.perf_counter() + 0.01
                while (start := time.perf_counter()) < stop:
                    side.call()
                    taken.append(time.perf_counter() - start)
    medians = zip(map(statistics.median, times), (side.name for side in sides), strict=True)
    return {name: seconds for seconds, name in sorted(medians, reverse=True)}
