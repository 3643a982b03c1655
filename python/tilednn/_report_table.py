"""The table that `python -m tilednn --report` ends with."""

import sys
from collections.abc import Collection

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table

from tilednn._report import SERVED, Row, Summary


def show(summary: Summary) -> None:
    numbers = ("calls", "GMAC", "seconds", "time")
    table = Table(
        Column(overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in numbers),
        title=f"tileDNN report: {summary.seconds:.2f} s in all",
        caption="GMAC: billions of multiply-adds. The last part is sampled.",
        box=box.HORIZONTALS,
    )

    def add(label: str, rows: Collection[Row], style: str = "") -> None:
        calls, work = sum(row.calls for row in rows), sum(row.multiply_adds for row in rows)
        seconds = sum(row.seconds for row in rows)
        counts = f"{calls:,}" if calls else "", f"{work / 1e9:.3f}" if work else ""
        share = seconds / summary.seconds
        table.add_row(label, *counts, f"{seconds:.3f}", f"{share:.1%}", style=style)

    operators = sorted(summary.operators.items(), key=lambda item: -item[1].seconds)
    for title, served in (("ran on tileDNN", True), ("fell back to PyTorch", False)):
        part = {key: row for key, row in operators if (key[1] == SERVED) == served}
        add(title, part.values(), "bold")
        for (operator, reason), row in part.items():
            add(f"  {operator}", [row])
            if not served:
                table.add_row(Padding(reason, (0, 0, 0, 4)), style="dim")
        table.add_section()
    add("other operators, Python and waiting", [Row(seconds=summary.seconds_elsewhere)], "bold")
    for place, seconds in summary.places.items():
        add(f"  {place}", [Row(seconds=seconds)])
    Console(file=sys.__stderr__, markup=False, highlight=False).print(table)
