"""Times several sides in alternating rounds, and says whether the times were steady."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median
from time import perf_counter

from .replay import Replay

ROUNDS = 5
ATTEMPTS = 3
MOST_SPREAD = 0.1  # Of a side's median round over its best.
MOST_WAITING = 0.25  # Of the time that the rounds take.
BATCH_SECONDS = 50e-6  # Long enough to hide the clock.
SLOW_SECONDS = 0.1  # A side whose calls take longer gets no rounds.


def _turn(replay: Replay, estimate: float, seconds: float) -> float:
    """The best batch of a turn: the first ones also pay for the other side's use of the caches."""
    batch, end = max(1, int(BATCH_SECONDS / estimate)), perf_counter() + seconds
    best = replay.run(batch)
    while perf_counter() + best * batch < end:
        best = min(best, replay.run(batch))
    return best


def _seconds_kept_waiting() -> float:
    """For a core, summed over this process's threads."""
    files = Path("/proc/self/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[1]) for file in files) / 1e9


def time_in_rounds(
    replays: Sequence[Replay], estimates: list[float], seconds: float
) -> tuple[list[float], bool]:
    """A neighbour that takes a core slows OpenMP code evenly, so waiting is unsteady too."""
    turn = seconds / ROUNDS / len(replays)
    attempts = []
    estimates = [
        min(e, r.run()) if e > SLOW_SECONDS else e for r, e in zip(replays, estimates, strict=True)
    ]
    slow = [estimate > max(SLOW_SECONDS, seconds) for estimate in estimates]
    for _ in range(ATTEMPTS):
        rounds: list[list[float]] = [[] for _ in replays]
        waited, start = _seconds_kept_waiting(), perf_counter()
        for _ in range(ROUNDS):
            for side, replay in enumerate(replays):
                if not slow[side]:
                    estimates[side] = _turn(replay, estimates[side], turn)
                rounds[side].append(estimates[side])
        waiting = (_seconds_kept_waiting() - waited) / (perf_counter() - start)
        spread = max(median(times) / min(times) - 1 for times in rounds)
        noise = max(spread / MOST_SPREAD, waiting / MOST_WAITING)
        attempts.append((noise, [median(times) for times in rounds]))
        if noise <= 1:
            break
    noise, medians = min(attempts)
    return medians, noise <= 1
