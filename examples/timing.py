"""Times a PyTorch call with and without tileDNN."""

import resource
import statistics
import time
from collections.abc import Callable, Container, Mapping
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


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def _seconds(call: Callable[[], object]) -> float:
    # The other side has just had the caches and the heap to itself, and a heap takes a few calls
    # to settle.
    for _ in range(3):
        before = _page_faults()
        call()
        if _page_faults() - before < 100:
            break
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def take_turns(
    sides: Mapping[str, Callable[[], object]], rounds: int, enabled: Container[str] = ()
) -> dict[str, float]:
    """Median seconds. The sides take turns, so that a busy spell on the machine slows them all."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, call in sides.items():
            with tilednn.torch.enable() if name in enabled else tilednn.torch.disable():
                seconds[name].append(_seconds(call))
    return {name: statistics.median(times) for name, times in seconds.items()}


def compare(call: Callable[[], object], rounds: int) -> Comparison:
    return Comparison(**take_turns({"stock": call, "ours": call}, rounds, enabled={"ours"}))
