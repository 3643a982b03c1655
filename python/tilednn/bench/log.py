"""Finds the problems in a ONEDNN_VERBOSE log, among whatever else was saved with it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from .kinds import read_problem
from .problem import NotReplayed, Problem
from .record import Record

MARKER = re.compile(r"(?:onednn|dnnl)_verbose,")
COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")  # grep puts these inside a line.
# The format's version, the timestamp and the component are each absent from some logs.
LEAD = r"(?:v\d+,)?(?:[\d.]+,)?"
OPERATION = re.compile(LEAD + r"(?:primitive,)?(exec|create(?::\w*(?:hit|miss|blob))?),")
# Headers, diagnostics such as create:dispatch, and partitions, whose primitives have lines too.
NO_PROBLEM = re.compile(LEAD + r"(\w+,)?(graph|ukernel|common|info|error|warn|debuginfo|\w+:\w+),")
NARROW_FLOAT = re.compile(r"(?<=[:_])(?<!fpmath:)(b?f16|f[48]_e\dm\d)\b")
MILLISECONDS = re.compile(r"\d+(\.\d+)?(e[-+]\d+)?")


@dataclass
class Entry:
    """A problem and all the lines that repeat it, or else the reason why there is none."""

    line: int
    text: str
    problem: Problem | None = None
    in_f32: Problem | None = None  # With f32 for its narrow floats, if it has any.
    reason: str = ""
    calls: int = 0
    logged_seconds: float = 0

    @property
    def label(self) -> str:
        return self.problem.label if self.problem else self.text


def _records(lines: Iterable[bytes]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        # A record is ASCII, so this reads it from UTF-8 and UTF-16 alike.
        text = COLOUR.sub("", line.translate(None, b"\0").decode("ascii", "ignore"))
        text = text.replace("attr-oscale:common:", "attr-scales:src:common:")  # sgemm's old alpha.
        for record in MARKER.split(text)[1:]:
            yield number, record.strip()


def _entry(number: int, record: Record) -> Entry:
    wide = replace(
        record,
        descriptors=NARROW_FLOAT.sub("f32", record.descriptors),
        attributes=NARROW_FLOAT.sub("f32", record.attributes),
    )
    try:
        problem = read_problem(record)
        return Entry(number, str(record), problem, read_problem(wide) if wide != record else None)
    except NotReplayed as reason:
        return Entry(number, str(record), reason=str(reason))


def read_log(lines: Iterable[bytes]) -> list[Entry]:
    """Entries in the order of their first line. Only exec lines count as calls."""
    entries: dict[Problem | Record | int, Entry] = {}
    seen: dict[Record, Entry] = {}
    for number, text in _records(lines):
        if not (operation := OPERATION.match(text)):
            if not NO_PROBLEM.match(text):
                entries[number] = Entry(
                    number, text, reason="the line is cut off, or its operation is unknown"
                )
            continue
        fields = [field.strip() for field in text[operation.end() :].split(",")]
        time = MILLISECONDS.match(fields[8]) if len(fields) > 8 else None
        if not time:
            entries[number] = Entry(number, text, reason="the line is cut off before its time")
            continue
        record = Record(*fields[:2], *fields[3:8])
        if record not in seen:
            entry = _entry(number, record)
            seen[record] = entries.setdefault(entry.problem or record, entry)
        if operation[1] == "exec":
            seen[record].calls += 1
            seen[record].logged_seconds += float(time[0]) / 1000
    return list(entries.values())
