"""Results as a chart. It is drawn from the CSV, so a saved run and a new one look the same."""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass
from math import inf
from pathlib import Path
from statistics import geometric_mean
from textwrap import shorten
from typing import Any

from .library import OURS, PEER
from .problem import BenchError

FORMATS = (".svg", ".png", ".pdf")
COLUMNS = ("source", "problem", "status", "ratio")
STATUSES = ("ok", "unsteady", "alone", "differs", "skipped")
MOST_PROBLEMS, LONGEST_LABEL = 40, 90
GAIN, LOSS, RANGE = "#2a78b8", "#d9622b", "#8a8a8a"
STYLE: dict[Any, object] = {
    "axes.spines.top": False,
    "font.size": 9,
    "svg.fonttype": "none",  # Text stays text, which keeps the file small.
    "svg.hashsalt": OURS,  # The same results give the same file.
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Point:
    source: str
    problem: str
    status: str
    ratio: float
    peer: str


def check_chart(path: Path) -> None:
    """Before a run, so that its time is not spent in vain."""
    if path.suffix.lower() not in FORMATS:
        raise BenchError(f"the name of a chart ends in one of {', '.join(FORMATS)}, unlike {path}.")
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise BenchError("--chart needs matplotlib: pip install matplotlib") from None


def read_points(text: str, name: str) -> list[Point]:
    """The rows of a CSV. One that has no ratio to the peer gets 0."""
    reader = csv.DictReader(io.StringIO(text, newline=""), restval="")
    points = []
    try:
        if missing := [column for column in COLUMNS if column not in (reader.fieldnames or ())]:
            raise ValueError(f"there is no column '{missing[0]}'; give the file as --csv wrote it")
        for row in filter(lambda row: any(row.values()), reader):
            source, problem, status, ratio = (row[column] for column in COLUMNS)
            if status not in STATUSES:
                raise ValueError(f"unknown status '{status}'")
            compared = status in ("ok", "unsteady")
            if compared and not 0 < float(ratio) < inf:
                raise ValueError(f"'{ratio}' is not a ratio of times")
            peer = row.get("against") or PEER
            points.append(Point(source, problem, status, float(ratio) if compared else 0, peer))
    except (ValueError, csv.Error) as error:
        raise BenchError(f"{name}:{max(reader.line_num, 1)}: {error}.") from None
    return points


def _bars(points: list[Point]) -> tuple[list[tuple[str, list[float]]], str]:
    """Each bar's label and ratios, worst first, and what a bar is."""
    by_source = defaultdict(list)
    has_one_peer = len({point.peer for point in points}) == 1
    for point in points:
        label = point.source if has_one_peer else f"{point.source}, against {point.peer}"
        by_source[label].append(point.ratio)
    if len(by_source) > 1:
        bars = [(f"{source} ({len(ratios)})", ratios) for source, ratios in by_source.items()]
        bars.sort(key=lambda bar: geometric_mean(bar[1]))
        return bars, "Bars are geometric means; lines run from the worst problem towards the best."
    bars = sorted(((point.problem, [point.ratio]) for point in points), key=lambda bar: bar[1])
    caption = f"{points[0].source}: "
    if len(bars) > MOST_PROBLEMS:
        caption += f"the {MOST_PROBLEMS // 2} worst and best of "
        del bars[MOST_PROBLEMS // 2 : -MOST_PROBLEMS // 2]
    mean = geometric_mean(point.ratio for point in points)
    return bars, f"{caption}{len(points)} problems, whose geometric mean is {mean:.2f}."


def draw_chart(points: list[Point], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullLocator

    compared = [point for point in points if point.ratio]
    if not compared:
        raise BenchError(f"there is nothing to draw: no problem was compared with {PEER}.")
    bars, caption = _bars(compared)
    peers = {point.peer for point in compared}
    peer = peers.pop() if len(peers) == 1 else "each peer"
    if unsteady := sum(point.status == "unsteady" for point in points):
        caption += f" {unsteady} unsteady."
    if left_out := len(points) - len(compared):
        caption += f" {left_out} not compared."

    with rc_context(STYLE):
        figure = Figure(figsize=(6, 0.25 * len(bars) + 0.5))
        axes = figure.add_axes((0, 0, 1, 1))
        rows = range(len(bars))
        means = [geometric_mean(ratios) for _, ratios in bars]
        colours = [GAIN if mean >= 1 else LOSS for mean in means]
        axes.barh(rows, [mean - 1 for mean in means], 0.6, left=1, color=colours)
        ranges = [min(ratios) for _, ratios in bars], [max(ratios) for _, ratios in bars]
        axes.hlines(rows, *ranges, color=RANGE, linewidth=1)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.set_xlim(min(0.5, *ranges[0]) / 1.1, max(2, *means) * 1.25)
        axes.xaxis.set_major_locator(LogLocator(2, numticks=15))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_yticks(rows, [shorten(label, LONGEST_LABEL) for label, _ in bars])
        axes.set_ylim(len(bars) - 0.4, -0.6)
        values = axes.secondary_yaxis("right")
        values.set_yticks(rows, [f"{mean:.2f}" for mean in means], fontweight="bold")
        for side in axes, values:
            side.tick_params("y", length=0)
            side.spines[["left", "right"]].set_visible(False)
        axes.set_title(f"{OURS}'s speed over {peer}'s: above 1 is a gain", fontweight="bold")
        axes.set_xlabel(caption)
        undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix.lower())
        figure.savefig(path, dpi=150, bbox_inches="tight", metadata=undated)
