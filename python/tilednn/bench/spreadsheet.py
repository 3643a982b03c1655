"""Results as CSV."""

import csv
import io
from collections.abc import Sequence

from .measure import Result
from .report import Report, Source, gflops, printable, worst_first


def _cell(value: str | float | None) -> str | float | None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
    return f"{value:.6g}" if isinstance(value, float) else value


def as_csv(report: Report, runs: Sequence[tuple[Source, list[Result]]]) -> str:
    names = [side.lower() for side in report.sides]
    ratios = [*(f"ratio_to_{name}" for name in names[1:-1]), "ratio"]
    per_side = [f"{name}_{what}" for what in ("us", "gflops", "implementation") for name in names]
    columns = [
        "source",
        "line",
        "calls",
        "problem",
        "status",
        *ratios,
        *per_side,
        "error",
        "note",
        "record",
    ]
    file = io.StringIO()
    writer = csv.DictWriter(file, columns)
    writer.writeheader()
    for source, results in runs:
        for result in worst_first(results) + [result for result in results if result.reason]:
            entry = result.entry
            row: dict[str, str | float | None] = {
                "source": source.name,
                "line": entry.line,
                "calls": entry.calls,
                "problem": entry.label,
                "status": result.status,
                "error": result.error,
                "note": result.reason or result.disagreement or result.remark,
                "record": entry.text,
            }
            if not result.reason:
                row |= {column: result.ratio(side) for side, column in enumerate(ratios, 1)}
                for side, name in enumerate(names):
                    row[f"{name}_us"] = result.seconds[side] * 1e6
                    row[f"{name}_gflops"] = gflops(result, side) if report.rated else None
                    row[f"{name}_implementation"] = result.implementations[side]
            writer.writerow({column: _cell(value) for column, value in row.items()})
    return file.getvalue()
