"""Times a PyTorch call with and without tileDNN."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import tilednn.torch


@dataclass(frozen=True)
class Comparison:
    """Median seconds for one call."""

    stock: float
    ours: float

    @property
    def speedup(self) -> float:
        return self.stock / self.ours


def _seconds(call: Callable[[], object]) -> float:
    call()  # The other side has just had the caches and the heap to itself.
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def compare(call: Callable[[], object], rounds: int) -> Comparison:
    """The two sides take turns, so that a busy spell on the machine slows both."""
    stock, ours = [], []
    for _ in range(rounds):
        with tilednn.torch.disable():
            stock.append(_seconds(call))
        with tilednn.torch.enable():
            ours.append(_seconds(call))
    return Comparison(statistics.median(stock), statistics.median(ours))
