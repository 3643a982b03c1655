"""Checks a problem and times it on each side in turn."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from math import prod

from .check import compare, seeded
from .constants import BIAS, DIFF, DST, SRC, WEIGHTS
from .library import Library
from .log import Entry
from .problem import NotReplayed, Operand, Problem, channels_last, row_major
from .replay import Array, Replay
from .timing import time_in_rounds

BYTES_PER_ELEMENT = 24  # Each side's copy, and those of the check.


@dataclass(frozen=True)
class Side:
    name: str
    library: Library
    layout: str = ""  # Of data and weights: "nchw", "nhwc" or "any", if not as logged.


@dataclass
class Result:
    """Its lists follow the sides, of which the first is under test and the last is the peer."""

    entry: Entry
    seconds: list[float] = field(default_factory=list)
    implementations: list[str] = field(default_factory=list)
    error: float | None = None
    disagreement: str = ""
    remark: str = ""  # On a difference that is no fault of ours.
    steady: bool = True
    alone: bool = False  # The peer refuses its types, so the last time is our own in f32.
    reason: str = ""  # Why it has no times.

    @property
    def status(self) -> str:
        causes = {
            "skipped": self.reason,
            "differs": self.disagreement,
            "alone": self.alone,
            "unsteady": not self.steady,
        }
        return next((status for status, cause in causes.items() if cause), "ok")

    def ratio(self, side: int = -1) -> float:
        return self.seconds[side] / self.seconds[0]


def with_layout(problem: Problem, layout: str) -> Problem:
    def change(operand: Operand) -> Operand:
        if not layout or operand.argument & ~DIFF not in (SRC, WEIGHTS, BIAS, DST):
            return operand
        rank = len(operand.dims)
        tag = {"nchw": row_major(rank), "nhwc": channels_last(rank)}.get(layout, "any")
        if layout == "nhwc" and rank > len(problem.operands[0].dims):  # Weights with groups.
            tag = "ab" + row_major(rank)[3:] + "c"
        return replace(operand, tag=tag, strides=())

    arguments = tuple(change(a) if isinstance(a, Operand) else a for a in problem.create.arguments)
    operands = tuple(map(change, problem.operands))
    return replace(problem, create=replace(problem.create, arguments=arguments), operands=operands)


def _require_memory(problem: Problem) -> None:
    needed = BYTES_PER_ELEMENT * sum(
        prod(max(size, 1) for size in operand.dims) for operand in problem.operands
    )
    if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise NotReplayed(
            f"comparing it takes {needed / 2**30:.3g} GiB, more than this machine has"
        )


def _fill(replays: Sequence[Replay], known: dict[int, Array]) -> None:
    """Outputs too: a pass may add to them, and must not leave them as they were."""
    for operands in zip(*(replay.problem.operands for replay in replays), strict=True):
        values = known.get(operands[0].argument)
        if values is None:
            values = seeded(replays[0].problem, operands[0])
        for replay, operand in zip(replays, operands, strict=True):
            replay.write(operand, values)


def _run_forward(backwards: Sequence[Replay]) -> dict[int, Array]:
    """Each side gets its own forward pass's workspace. Its other outputs come from the peer."""
    problems = [side.problem.forward for side in backwards if side.problem.forward]
    if not problems:
        return {}
    taken = {operand.argument for operand in backwards[0].problem.operands}
    outputs = [output for output in problems[-1].outputs if output.argument in taken]
    if not outputs and not any(backward.workspace.size for backward in backwards):
        return {}
    with ExitStack() as owner:
        forwards = [
            Replay(owner, side.library, side.peer, problem)
            for side, problem in zip(backwards, problems, strict=True)
        ]
        _fill(forwards, {})
        for forward, backward in zip(forwards, backwards, strict=True):
            forward.run()
            if backward.workspace.size not in (0, forward.workspace.size):
                raise NotReplayed(f"{backward.library.name}'s two passes differ in their workspace")
            backward.workspace[:] = forward.workspace[: backward.workspace.size]
        return {output.argument: forwards[-1].read(output) for output in outputs}


def _replays(
    result: Result, problem: Problem, sides: Sequence[Side], owner: ExitStack
) -> list[Replay]:
    """One for each side. If the peer refuses the types, ours in f32 and then the peer's end it."""
    peer = sides[-1].library

    def on(side: Side, problem: Problem) -> Replay:
        return Replay(owner, side.library, peer, with_layout(problem, side.layout))

    ours = [on(side, problem) for side in sides[:-1]]
    try:
        return [*ours, on(sides[-1], problem)]
    except NotReplayed:
        if not result.entry.in_f32:
            raise
    result.alone = True
    return ours + [on(side, result.entry.in_f32) for side in sides[-2:]]


def _execute(
    result: Result, problem: Problem, sides: Sequence[Side], seconds: float, owner: ExitStack
) -> None:
    _require_memory(problem)
    if any(0 in operand.dims for operand in problem.operands):
        raise NotReplayed("an operand is empty, and oneDNN then writes no answer to check against")
    replays = _replays(result, problem, sides, owner)
    _fill(replays, _run_forward(replays))
    estimates = [replay.run() for replay in replays]
    verdicts = []
    for outputs in zip(*(replay.problem.outputs for replay in replays), strict=True):
        *answers, expected = map(Replay.read, replays, outputs)
        verdicts += [compare(problem, outputs[0], answer, expected) for answer in answers]
    result.error = max(verdict.error for verdict in verdicts)
    result.disagreement = "; ".join(v.note for v in verdicts if not v.agrees)
    result.remark = max(verdicts, key=lambda verdict: (bool(verdict.note), verdict.error)).note
    timed = replays[: len(sides)]
    result.implementations = [replay.implementation for replay in timed]
    result.seconds, result.steady = time_in_rounds(timed, estimates[: len(sides)], seconds)


def time_execution(entry: Entry, sides: Sequence[Side], seconds: float) -> Result:
    result = Result(entry, reason=entry.reason)
    if entry.problem:
        try:
            with ExitStack() as owner:
                _execute(result, entry.problem, sides, seconds, owner)
        except NotReplayed as reason:
            result.reason = str(reason)
    return result
