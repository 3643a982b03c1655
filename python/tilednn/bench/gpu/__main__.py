"""Checks the GPU engine against a peer, times both, and prints a report in Markdown."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from math import prod
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

import numpy as np

from ..cli import DISAGREED, FAILED
from ..library import GPU_ENGINE, OURS, Library
from ..options import HERE, count, seconds
from ..problem import BenchError, NotReplayed, Problem
from .clblast import on_clblast
from .engine import DeviceTensors, Runner, inputs_of, on_engine
from .problems import FAMILIES, TARGETS, drawn

ROUNDS = 5
# Of the largest output. cuDNN may pick Winograd or an FFT; a wrong index is off by far more.
TOLERANCE = 2e-4


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tilednn.bench.gpu", description=__doc__)
    add = parser.add_argument
    add("--peer", choices=("clblast", "pytorch"), default="clblast")
    add("-f", "--filter", type=re.compile, default="", help="on the family and the problem's name")
    add("--scale", type=count, default=1, help="multiplies the batches; 16 fills a large GPU")
    add("--random", type=count, metavar="N", help="draw N matmuls and N convolutions instead")
    add("--seed", type=int, default=0)
    add("--time", type=seconds, default=0.3, help="spent timing each problem (default: 0.3)")
    add("--library", type=Path, default=HERE.parent / "lib" / "libdnnl.so.3")
    return parser.parse_args()


def _batch(runner: Runner, launches: int) -> float:
    """Seconds for each."""
    start = perf_counter()
    for _ in range(launches):
        runner.launch()
    runner.wait()
    return (perf_counter() - start) / launches


def _launches_in(turn: float, runner: Runner) -> int:
    """One launch would tell too little: most of its time may be the wait for a sleeping device."""
    launches = 1
    while min(_batch(runner, launches) for _ in range(2)) * launches < turn / 2:
        launches *= 2
    return launches


def _time(runners: Sequence[Runner], budget: float) -> list[float]:
    """The sides take turns, so that a change in the machine's speed meets them alike."""
    turn = budget / ROUNDS / len(runners)
    batches = [(runner, _launches_in(turn, runner)) for runner in runners]
    rounds = [[_batch(*batch) for batch in batches] for _ in range(ROUNDS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def _bytes(problem: Problem) -> int:
    return 4 * sum(prod(operand.dims) for operand in problem.operands)


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.library = Library(options.library, OURS, GPU_ENGINE)
        self.peer_name = "CLBlast"
        self.agrees = True
        self.copy_bandwidth = 0.0
        if options.peer == "pytorch":
            from . import pytorch  # Slow to load, and CLBlast's users may lack it.

            self.peer_name, self._on_pytorch = pytorch.NAME, pytorch.on_pytorch
            copy = pytorch.copy_of(options.scale << 24)
            _batch(copy, 1)
            self.copy_bandwidth = 2 * (options.scale << 24) / _time([copy], options.time)[0]

    def measure(self, problem: Problem) -> tuple[list[float], float]:
        """Each side's seconds, and their difference as a fraction of the largest output."""
        inputs = inputs_of(problem)
        with ExitStack() as owner:
            tensors = partial(DeviceTensors, owner, self.library, problem, inputs)
            is_pytorch = self.options.peer == "pytorch"
            peer = self._on_pytorch(problem, inputs) if is_pytorch else on_clblast(tensors())
            runners = on_engine(tensors()), peer
            for runner in runners:
                _batch(runner, 1)
            ours, theirs = (runner.result().ravel() for runner in runners)
            error = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
            return _time(runners, self.options.time), error

    def rows(self, family: str, problems: Sequence[Problem]) -> Iterator[str]:
        by_copy = family == "memory"
        yield f"\n### {family}\n"
        yield "| problem | µs | peer's µs | ratio | GFLOP/s | GB/s | difference |"
        yield "| --- | ---: | ---: | ---: | ---: | ---: | ---: |"
        scores = []
        for problem in problems:
            try:
                (ours, theirs), error = self.measure(problem)
            except NotReplayed as reason:
                if str(reason).startswith(OURS):
                    self.agrees = False
                    yield f"| {problem.label} | FAILED: {reason} |"
                continue
            bandwidth, agrees = _bytes(problem) / ours, error <= TOLERANCE
            self.agrees &= agrees
            scores.append(bandwidth / self.copy_bandwidth if by_copy else theirs / ours)
            yield (
                f"| {problem.label} | {ours * 1e6:.1f} | {theirs * 1e6:.1f} | {theirs / ours:.2f} "
                f"| {problem.flops / ours / 1e9:.1f} | {bandwidth / 1e9:.1f} "
                f"| {error:.0e}{'' if agrees else ' WRONG'} |"
            )
        if scores:
            against = f"a copy's {self.copy_bandwidth / 1e9:.0f} GB/s" if by_copy else "the peer"
            target = TARGETS[family] if self.options.peer == "pytorch" else 1
            yield (
                f"\n{family}: {geometric_mean(scores):.2f} times {against} in the geometric mean, "
                f"{min(scores):.2f} at worst. The target is {target}."
            )


def main() -> int:
    options = _options()
    try:
        bench = Bench(options)
        print(f"## {OURS} beside {bench.peer_name}\n\nA ratio above 1 means that {OURS} is faster.")
        for family in FAMILIES if options.peer == "pytorch" else ("matmul", "convolution"):
            problems = (
                drawn(family, options.random, options.seed, options.scale)
                if options.random
                else FAMILIES[family](options.scale)
            )
            if chosen := [p for p in problems if options.filter.search(f"{family} {p.label}")]:
                for row in bench.rows(family, chosen):
                    print(row, flush=True)
    except (BenchError, NotReplayed) as error:
        print(f"tilednn.bench.gpu: {error}", file=sys.stderr)
        return FAILED
    return 0 if bench.agrees else DISAGREED


sys.exit(main())
