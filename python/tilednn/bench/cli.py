"""What tilednn-bench does with its options."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import track

from .chart import check_chart, draw_chart, read_points
from .creation import time_creation
from .growth import SHAPES, memory_growth
from .library import OURS, PEER, Library
from .log import read_log
from .measure import Result, Side, time_execution
from .options import HERE, make_parser
from .problem import BenchError, NotReplayed
from .report import Report, Source, print_entries
from .shapes import FAMILIES, random_lines
from .spreadsheet import as_csv

DISAGREED, FAILED, INTERRUPTED = 1, 2, 130


def _outputs(options: argparse.Namespace) -> dict[str, Path]:
    paths = {"--csv": options.csv, "--chart": options.chart}
    return {option: path for option, path in paths.items() if path}


def _check_outputs(options: argparse.Namespace) -> None:
    for option, path in _outputs(options).items():
        if options.list or options.mode == "growth":
            raise BenchError(f"{option} holds times, and --list and --mode growth measure none.")
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise BenchError(f"cannot write {path}.")
    if options.chart:
        check_chart(options.chart)


def _check_not_overwritten(source: Path, options: argparse.Namespace) -> None:
    for option, path in _outputs(options).items():
        if path.exists() and path.samefile(source):
            raise BenchError(f"{option} would overwrite {source}.")


def _read(name: str, options: argparse.Namespace) -> Source:
    if name in FAMILIES and options.random:
        lines = random_lines(name, options.random, options.seed, options.scale)
        return Source(f"{name} (seed {options.seed})", read_log(lines), is_suite=True)
    if options.scale > 1 and not options.random:
        raise BenchError("--scale needs --random.")
    if options.random:
        raise BenchError(
            f"--random draws problems for suites, and {name} is not one of {', '.join(FAMILIES)}."
        )
    path = HERE / "suites" / f"{name}.log" if name in FAMILIES else Path(name)
    if name != "-":
        _check_not_overwritten(path, options)
    with sys.stdin.buffer if name == "-" else path.open("rb") as file:
        entries = read_log(file)
    if not entries:
        raise BenchError(
            f"{name} has no 'onednn_verbose,' exec or create line. "
            "Save it with ONEDNN_VERBOSE=1 set."
            + " To draw saved results, use --from-csv."
            * name.endswith(".csv")
        )
    return Source(name, entries, is_suite=name in FAMILIES)


def _sources(options: argparse.Namespace) -> list[Source]:
    names = [
        suite
        for name in options.logs or ["all"]
        for suite in (FAMILIES if name == "all" else [name])
    ]
    sources = [_read(name, options) for name in dict.fromkeys(names)]
    try:
        pattern = re.compile(options.filter or "")
    except re.error as error:
        raise BenchError(f"--filter is not a regular expression: {error}.") from None
    for source in sources:
        source.entries = [
            entry
            for entry in source.entries
            if (options.filter and options.filter in entry.label)
            or any(map(pattern.search, (entry.label, entry.text)))
            if options.mode not in ("nchw", "nhwc")
            or not entry.problem
            or entry.problem.kind.endswith("convolution")
        ]
    if not any(source.entries for source in sources):
        raise BenchError("no problem matches the filter and the mode.")
    return [source for source in sources if source.entries]


def _set_environment(options: argparse.Namespace) -> None:
    """Before the libraries load. Whoever has just made a log may still have logging on."""
    os.environ["ONEDNN_VERBOSE"] = "0"
    if options.isa:
        os.environ["ONEDNN_MAX_CPU_ISA"] = options.isa
    if options.auto:
        os.environ["TILEDNN_CONV_ALGORITHM"] = "auto"


def _sides(options: argparse.Namespace, console: Console) -> list[Side]:
    # The peer loads first, to bring the C++ runtime that it was built for.
    peer, ours = Library(options.peer, PEER), Library(options.library, OURS)
    peer.use_threads(options.threads)
    settings = [
        f"{name}={os.environ[name]}"
        for name in ("ONEDNN_MAX_CPU_ISA", "TILEDNN_CONV_ALGORITHM", "OMP_WAIT_POLICY")
        if name in os.environ
    ]
    console.print(
        f"{OURS} against {PEER} {peer.version}",
        f"threads={ours.use_threads(options.threads)}",
        *settings,
        sep=", ",
    )
    if options.mode in ("nchw", "nhwc"):
        return [
            Side(options.mode, ours, options.mode),
            Side(OURS, ours, "any"),
            Side(PEER, peer, "any"),
        ]
    return [Side(OURS, ours), Side(PEER, peer)]


def _measure(source: Source, sides: list[Side], options: argparse.Namespace) -> list[Result]:
    if options.mode == "create":
        return time_creation(source.entries, sides)
    bar = Console(stderr=True)
    # No refresh thread: it would take a core from the code being timed.
    entries = track(
        source.entries,
        "Timing",
        console=bar,
        transient=True,
        auto_refresh=False,
        disable=not bar.is_terminal,
    )
    return [time_execution(entry, sides, options.time) for entry in entries]


def _compare(options: argparse.Namespace, console: Console) -> int:
    sources = _sources(options)
    sides = _sides(options, console)
    report = Report([side.name for side in sides], rated=options.mode != "create")
    runs = []
    for source in sources:
        runs.append((source, _measure(source, sides, options)))
        report.print(console, *runs[-1])
    table = as_csv(report, runs)
    if options.csv:
        options.csv.write_text(table, encoding="utf-8", newline="")
    results = [result for _, source_results in runs for result in source_results]
    if all(result.reason for result in results):
        raise BenchError("no problem could be compared.")
    if options.chart:
        draw_chart(read_points(table, "the results"), options.chart)
    return DISAGREED if any(result.disagreement for result in results) else 0


def _redraw(options: argparse.Namespace) -> None:
    if not options.chart or options.logs or options.csv or options.filter:
        raise BenchError("--from-csv takes --chart FILE, and no log, --filter or --csv.")
    points = []
    for path in options.from_csv:
        _check_not_overwritten(path, options)
        points += read_points(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
    draw_chart(points, options.chart)


def _run(options: argparse.Namespace) -> int:
    _set_environment(options)
    console = Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 1000
    )
    _check_outputs(options)
    if options.from_csv:
        _redraw(options)
    elif options.list:
        for source in _sources(options):
            print_entries(console, source)
    elif options.mode == "growth":
        for path, name in ((options.library, OURS), (options.peer, PEER)):
            grown = memory_growth(path, name, options.threads)
            console.print(f"{name}: {grown / 2**20:+.1f} MiB after {SHAPES} convolution shapes")
    else:
        return _compare(options, console)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    options = make_parser().parse_intermixed_args(arguments)
    try:
        return _run(options)
    except (BenchError, NotReplayed, OSError) as error:
        print(f"tilednn-bench: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
