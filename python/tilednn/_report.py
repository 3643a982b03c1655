"""What `python -m tilednn --report` measures."""

import _thread
import atexit
import os
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

Function = Callable[..., Any]

SERVED = ""  # In the place of a reason.
SAMPLING_SECONDS = 0.005
MOST_PLACES = 8


@dataclass(slots=True)
class Row:
    calls: int = 0
    multiply_adds: int = 0
    seconds: float = 0.0


@dataclass
class Summary:
    seconds: float
    operators: dict[tuple[str, str], Row]  # By name and reason.
    seconds_elsewhere: float  # Of the main thread.
    places: dict[str, float]  # Where those went.


class _Thread(threading.local):
    reason = ""  # Why the latest call was declined.
    booked_seconds = 0.0

    def clock(self) -> float:
        """It stands still for what is booked, so an operator's time leaves out those it calls."""
        return time.perf_counter() - self.booked_seconds


def _place_of(frame: FrameType) -> str | None:
    """Where a thread is, or None inside an operator, whose time is measured."""
    modules = {outer.f_globals.get("__name__") for outer, _ in traceback.walk_stack(frame)}
    if __name__ in modules:
        return None
    if modules & {"importlib._bootstrap", "_frozen_importlib"}:
        return "imports"
    module, code = frame.f_globals.get("__name__"), frame.f_code
    if module == "__main__":
        return f"{Path(code.co_filename).name}:{frame.f_lineno}"
    return f"{str(module).partition('.')[0]}: {code.co_qualname}"


class _Report:
    def __init__(self) -> None:
        self._thread = _Thread()
        self._start = time.perf_counter()
        self._process = os.getpid()
        self._rows: defaultdict[tuple[str, str], Row] = defaultdict(Row)
        self._samples: defaultdict[str, float] = defaultdict(float)
        self._finished = threading.Event()
        # Unknown to `threading`, so a script that joins all its threads does not wait for it.
        _thread.start_new_thread(self._sample, (threading.get_ident(),))

    def _sample(self, thread: int) -> None:
        before = time.perf_counter()
        while not self._finished.wait(SAMPLING_SECONDS):
            frame, now = sys._current_frames().get(thread), time.perf_counter()
            if place := frame and _place_of(frame):
                self._samples[place] += now - before
            before, frame = now, None  # A frame keeps the script's tensors alive.

    def _book(self, operator: str, reason: str, start: float, multiply_adds: int) -> None:
        seconds = self._thread.clock() - start
        self._thread.booked_seconds += seconds
        row = self._rows[operator, reason]
        row.calls += 1
        row.multiply_adds += multiply_adds
        row.seconds += seconds

    def watch(
        self, name: str, serve: Function, original: Function, multiply_adds: Function
    ) -> tuple[Function, Function]:
        thread = self._thread

        def watched_serve(*arguments: Any, **options: Any) -> Any:
            start = thread.clock()
            try:
                result = serve(*arguments, **options)
            except Exception as error:
                thread.reason = str(error).partition("\n")[0] or type(error).__name__
                raise
            if result is None or type(result) is str:
                thread.reason = result or "not served at this size, type or layout"
            else:
                self._book(name, SERVED, start, multiply_adds(result, arguments))
            return result

        def watched_original(keys: object, *arguments: Any, **options: Any) -> Any:
            reason, start = thread.reason, thread.clock()
            result = original(keys, *arguments, **options)
            self._book(name, reason, start, multiply_adds(result, arguments))
            return result

        return watched_serve, watched_original

    def _places(self, seconds: float) -> dict[str, float]:
        """Shares `seconds` out as the samples fell."""
        samples = sorted(self._samples.copy().items(), key=lambda item: -item[1])
        total = sum(weight for _, weight in samples)
        places = {place: seconds * weight / total for place, weight in samples[:MOST_PLACES]}
        if len(samples) > MOST_PLACES:
            places["other places"] = seconds - sum(places.values())
        return places

    def finish(self, show: Callable[[Summary], None]) -> None:
        if os.getpid() != self._process:
            return
        self._finished.set()
        wall, elsewhere = time.perf_counter() - self._start, self._thread.clock() - self._start
        show(Summary(wall, self._rows.copy(), elsewhere, self._places(elsewhere)))


_report: _Report | None = None


def start(show: Callable[[Summary], None]) -> None:
    """Watch the operators that are registered from now on, and call `show` at exit."""
    global _report
    _report = _Report()
    atexit.register(_report.finish, show)


def watch(
    name: str, serve: Function, original: Function, multiply_adds: Function
) -> tuple[Function, Function]:
    """An operator's two sides, as they are if no report is wanted, and else measured."""
    return _report.watch(name, serve, original, multiply_adds) if _report else (serve, original)
