"""The options of tilednn-bench."""

import argparse
import sys
from pathlib import Path

from .chart import FORMATS
from .growth import SHAPES
from .shapes import FAMILIES

HERE = Path(__file__).parent
QUICK_SECONDS = 0.06
ISAS = (
    "SSE41",
    "AVX",
    "AVX2",
    "AVX2_VNNI",
    "AVX512_CORE",
    "AVX512_CORE_VNNI",
    "AVX512_CORE_BF16",
    "AVX512_CORE_AMX",
)


def count(text: str) -> int:
    if not 0 < int(text) < 2**16:
        raise ValueError
    return int(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise ValueError
    return float(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tilednn-bench",
        description="Replays ONEDNN_VERBOSE logs on tileDNN and stock oneDNN, checks that they "
        "agree, and times both. A ratio above 1 means that tileDNN is faster.",
        epilog="To make a log: ONEDNN_VERBOSE=1 ./your-program > app.log",
    )
    add = parser.add_argument
    add(
        "logs",
        nargs="*",
        metavar="LOG",
        help=f"a log, - for standard input, or a suite: {', '.join(FAMILIES)}, all",
    )
    add(
        "--random",
        type=count,
        metavar="N",
        help="draw N random problems for each suite, in place of its own",
    )
    add("--seed", type=int, default=0, help="of the random problems (default: 0)")
    add("--scale", type=count, default=1, metavar="N", help="make random problems N times as large")
    add("-f", "--filter", metavar="REGEX", help="only problems whose name or log line matches")
    add("--list", action="store_true", help="list the problems and run nothing")
    add(
        "--mode",
        choices=("run", "nchw", "nhwc", "create", "growth"),
        default="run",
        help="run: time execution (default); nchw, nhwc: time convolutions on that plain layout "
        "against each library's best; create: time creation; growth: measure the memory kept "
        f"after {SHAPES} convolution shapes",
    )
    add("-t", "--threads", type=count, metavar="N", help="on both sides (default: OpenMP's)")
    add(
        "--isa",
        type=str.upper,
        choices=ISAS,
        metavar="ISA",
        help=f"cap both sides at one of {', '.join(ISAS)}",
    )
    add(
        "--auto",
        action="store_true",
        help="let tileDNN treat convolution_direct as convolution_auto",
    )
    add(
        "--time",
        type=seconds,
        default=0.4,
        metavar="SECONDS",
        help="spent timing each problem (default: 0.4)",
    )
    add(
        "-q",
        "--quick",
        dest="time",
        action="store_const",
        const=QUICK_SECONDS,
        help=f"--time {QUICK_SECONDS}",
    )
    add("--csv", type=Path, metavar="FILE", help="also write every result to FILE")
    add("--chart", type=Path, metavar="FILE", help=f"also draw the results: {', '.join(FORMATS)}")
    add(
        "--from-csv",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="draw saved --csv files, and run nothing",
    )
    library = Path("lib", "libdnnl.so.3")
    add(
        "--peer",
        type=Path,
        default=sys.base_prefix / library,
        metavar="PATH",
        help="stock oneDNN (default: %(default)s)",
    )
    add(
        "--library",
        type=Path,
        default=HERE.parent / library,
        metavar="PATH",
        help="tileDNN (default: the package's)",
    )
    return parser
