"""Results as a table, for the terminal."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .library import OURS, PEER
from .log import Entry
from .measure import Result

SHOWN_PER_REASON = 5
WIDE = 160  # The columns that it takes to put implementations beside their problem.
STYLES = {"differs": "bold red", "unsteady": "yellow"}


@dataclass
class Source:
    name: str
    entries: list[Entry]
    is_suite: bool


def printable(text: str) -> str:
    """A log's control characters must not reach the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _duration(seconds: float) -> str:
    scale, unit = next(
        (u for u in ((1, "s"), (1e3, "ms"), (1e6, "us")) if seconds * u[0] >= 1), (1e9, "ns")
    )
    return f"{seconds * scale:.4g} {unit}"


def gflops(result: Result, side: int) -> float | None:
    problem = result.entry.problem
    return problem.flops / result.seconds[side] / 1e9 if problem and problem.flops else None


def worst_first(results: Sequence[Result]) -> list[Result]:
    return sorted(
        (r for r in results if not r.reason), key=lambda r: (not r.disagreement, r.ratio(1))
    )


def _print_skipped(console: Console, source: Source, skipped: Sequence[tuple[Entry, str]]) -> None:
    by_reason = defaultdict(list)
    for entry, reason in skipped:
        by_reason[reason].append(entry)
    for reason, entries in by_reason.items():
        console.print(printable(f"Not compared: {reason}"), style="yellow")
        for entry in entries[:SHOWN_PER_REASON]:
            console.print(printable(f"  {source.name}:{entry.line}: {entry.label}"))
        if len(entries) > SHOWN_PER_REASON:
            console.print(f"  and {len(entries) - SHOWN_PER_REASON} more, all of which --csv lists")


def print_entries(console: Console, source: Source) -> None:
    for entry in source.entries:
        note = f": not replayed: {entry.reason}" if entry.reason else ""
        console.print(printable(f"{source.name}:{entry.line}: {entry.calls} x {entry.label}{note}"))


@dataclass
class Report:
    sides: Sequence[str]
    rated: bool  # Whether the times are those of the arithmetic, and so give GFLOP/s.

    def _table(self, source: Source, results: Sequence[Result], wide: bool) -> Table:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        titles = ["ratio"] if len(self.sides) == 2 else [f"to {side}" for side in self.sides[1:]]
        titles += [*self.sides, *["GFLOP/s"] * self.rated, *["calls"] * (not source.is_suite)]
        for title in titles:
            table.add_column(title, justify="right", no_wrap=True)
        for title in ("problem", "implementations") if wide else ("problem, implementations",):
            table.add_column(title, overflow="fold")
        for result in results:
            numbers = [f"{result.ratio(side):.2f}" for side in range(1, len(self.sides))]
            numbers += map(_duration, result.seconds)
            if self.rated:
                rates = filter(None, (gflops(result, side) for side in range(len(self.sides))))
                numbers.append(" / ".join(f"{rate:.{int(rate < 10)}f}" for rate in rates))
            if not source.is_suite:
                numbers.append(str(result.entry.calls))
            flag = "" if result.status == "ok" else f" ({result.status})"
            problem = Text(printable(result.entry.label) + flag)
            names = Text(" / ".join(result.implementations), "dim")
            words = (problem, names) if wide else (Text("\n").join((problem, names)),)
            table.add_row(*numbers, *words, style=STYLES.get(result.status))
        return table

    def _print_summary(
        self, console: Console, source: Source, counted: Sequence[Result], results: Sequence[Result]
    ) -> None:
        means = ", ".join(
            f"{geometric_mean(r.ratio(side) for r in counted):.2f}x {self.sides[side]}'s speed"
            for side in range(1, len(self.sides))
        )
        text = f"Geometric mean of {len(counted)} of {len(results)} problems: {means}"
        console.print(text, style="bold")
        totals = [
            sum(r.entry.calls * r.seconds[side] for r in counted) for side in range(len(self.sides))
        ]
        if source.is_suite or not self.rated or not totals[0]:
            return
        times = ", ".join(
            f"{name} {_duration(total)}" for name, total in zip(self.sides, totals, strict=True)
        )
        calls = sum(result.entry.calls for result in counted)
        text = f"Total for {calls} calls: {times}: {totals[-1] / totals[0]:.2f}x"
        if logged := sum(result.entry.logged_seconds for result in results):
            share = sum(result.entry.logged_seconds for result in counted) / logged
            text += f". These calls took {share:.1%} of the logged time."
        console.print(text, style="bold")

    def print(self, console: Console, source: Source, results: Sequence[Result]) -> None:
        timed = worst_first(results)
        console.print("\n" + printable(source.name), style="bold")
        if timed:
            console.print(self._table(source, timed, console.width >= WIDE))
        _print_skipped(
            console, source, [(result.entry, result.reason) for result in results if result.reason]
        )
        for result in timed:
            place = f"{source.name}:{result.entry.line}: {result.entry.label}"
            if result.disagreement:
                text = f"Disagreement: {place}: {result.disagreement}"
                console.print(printable(text), style=STYLES["differs"])
            elif result.remark:
                console.print(printable(f"Note: {place}: {result.remark}"), style="dim")
        agreed = [result for result in timed if result.status in ("ok", "unsteady")]
        steady = [result for result in agreed if result.steady]
        if steady:
            self._print_summary(console, source, steady, results)
        if len(steady) < len(agreed):
            text = f"With the {len(agreed) - len(steady)} unsteady, which may be far off:"
            console.print(text, style=STYLES["unsteady"])
            self._print_summary(console, source, agreed, results)
        if alone := [result.ratio() for result in timed if result.status == "alone"]:
            console.print(
                f"{PEER} refuses the types of the {len(alone)} marked 'alone'. They are checked "
                f"against its f32, and timed beside {OURS}'s own: {geometric_mean(alone):.2f}x"
            )
