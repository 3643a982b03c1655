"""tilednn-bench against stock oneDNN, through its command line. Nothing here asserts a time."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import pytest

import tilednn

FIXTURES = Path(__file__).parent / "bench"
STOCK_LOG = FIXTURES / "stock.log"
KINDS_LOG = FIXTURES / "kinds.log"  # Stock's, of C calls that create each other kind and pass.
TRAINING_LOG = FIXTURES / "training.log"  # PyTorch's, of a step of a convolutional LSTM network.
OURS = Path(tilednn.__file__).parent / "lib" / "libdnnl.so.3"
PEER = Path(sys.base_prefix, "lib", "libdnnl.so.3")

# Runs each problem of a log twice on one library.
APPLICATION = """
import sys
from contextlib import ExitStack
from pathlib import Path
from tilednn.bench.library import Library
from tilednn.bench.log import read_log
from tilednn.bench.replay import Replay

peer_path, path, name = sys.argv[1:]
peer, library = Library(Path(peer_path), "oneDNN"), Library(Path(path), name)
for entry in read_log(sys.stdin.buffer):
    if entry.problem and "u8" not in entry.label:
        with ExitStack() as owner:
            Replay(owner, library, peer, entry.problem).run(2)
"""


@pytest.fixture
def bench(tmp_path):
    def run(*arguments, status=0, stdin="", **environment):
        done = subprocess.run(
            [sys.executable, "-m", "tilednn.bench", "--time", "0", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=os.environ | environment,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def results(bench, tmp_path):
    """What a run prints, and the rows of its CSV."""

    def run(*arguments, **options):
        output = bench("--csv", "out.csv", *arguments, **options)
        with (tmp_path / "out.csv").open(newline="") as file:
            return output, list(csv.DictReader(file))

    return run


def written_by(path, name, log):
    """What this library logs as it runs the problems of `log`."""
    command = [sys.executable, "-c", APPLICATION, PEER, path, name]
    environment = os.environ | {"ONEDNN_VERBOSE": "2"}
    return subprocess.check_output(command, input=log, env=environment, text=True)


def compared(rows):
    return [row for row in rows if row["status"] in ("ok", "unsteady", "alone")]


def test_a_stock_log_is_compared_worst_first(results):
    output, rows = results(STOCK_LOG, ONEDNN_VERBOSE="1")
    assert "onednn_verbose" not in output
    timed = compared(rows)
    assert len(timed) >= 21
    ratios = [float(row["ratio"]) for row in timed]
    assert ratios == sorted(ratios)
    for row, ratio in zip(timed, ratios, strict=True):
        assert ratio == pytest.approx(float(row["onednn_us"]) / float(row["tilednn_us"]), rel=1e-4)
        assert row["problem"] in output
        assert row["tilednn_implementation"]
        assert row["onednn_implementation"]

    def total(side):
        return sum(int(row["calls"]) * float(row[f"{side}_us"]) for row in timed)

    mean, weighted = re.findall(r"mean .*: ([\d.]+)x .*\nTotal .*: ([\d.]+)x", output)[-1]
    assert float(mean) == pytest.approx(geometric_mean(ratios), abs=0.006, rel=1e-4)
    assert float(weighted) == pytest.approx(total("onednn") / total("tilednn"), abs=0.006, rel=1e-4)
    assert len(rows) == 24
    assert all(row["note"] in output for row in rows if row["status"] == "skipped")


@pytest.mark.parametrize(
    ("path", "name"), [(PEER, "oneDNN"), (OURS, "tileDNN")], ids=["stock", "ours"]
)
def test_a_library_logs_the_problems_that_were_replayed_on_it(bench, results, path, name):
    written = written_by(path, name, STOCK_LOG.read_text())
    assert ("tileDNN" in written) == (name == "tileDNN")

    def problems(listing):
        """By kind and shape: where a layout can be named in two ways, the libraries may differ."""
        lines = [line for line in listing.splitlines() if not re.search("not replayed|u8", line)]
        return [line.split(" x ")[1].replace("_winograd", "").split()[:2] for line in lines]

    assert problems(bench("--list", "-", stdin=written)) == problems(bench("--list", STOCK_LOG))
    _, rows = results("-", stdin=written)
    assert [row["calls"] for row in compared(rows)] == ["2"] * 21


def records(log):
    """Without implementations, layouts that a library chose, and two passes replayed in others."""
    lines = (re.sub(r":ap?:blocked:[^ ,]+", ":any", line).split(",") for line in log.splitlines())
    found = {(f[5], *f[7:12]) for f in lines if f[3].startswith("create:")}
    return {f for f in found if f[:2] not in (("shuffle", "backward_data"), ("prelu", "backward"))}


def test_every_kind_and_pass_is_replayed_as_stock_logged_it():
    log = KINDS_LOG.read_text()
    assert len(records(log)) > 55
    assert records(log) - records(written_by(PEER, "oneDNN", log)) == set()


def test_our_log_of_every_kind_and_pass_can_be_read(bench):
    def problems(*arguments, **options):
        listing = bench("--list", *arguments, **options)
        assert "not replayed" not in listing
        pattern = r" x (\S+ \S+)( backward\w*)?( training)?( \w+:[\dA-Z]+\b)*"
        return {found for found in re.findall(pattern, listing) if "reorder" not in found[0]}

    written = written_by(OURS, "tileDNN", KINDS_LOG.read_text())
    assert problems("-", stdin=written) >= problems(KINDS_LOG)


def test_every_kind_and_a_whole_training_step_agree(results):
    output, rows = results(KINDS_LOG, TRAINING_LOG)
    assert compared(rows) == rows
    assert "100.0% of the logged time" in output


def test_blocked_layouts_are_replayed_as_logged():
    layouts = [
        ("aBcd16b", "2x19x3x5"),
        ("Ba32b", "70x130"),
        ("aCb32c", "2x5x70"),
        ("BCda8b8c", "2x17x9x3"),
    ]
    line = next(line for line in STOCK_LOG.read_text().splitlines() if ",exec,cpu,reorder" in line)
    log = "".join(
        line.replace("aBcd16b", tag)
        .replace("2x19x3x5", dims)
        .replace("abcd", "abcd"[: dims.count("x") + 1])
        + "\n"
        for tag, dims in layouts
    )
    written = written_by(PEER, "oneDNN", log)
    assert re.findall(r",exec,.* dst:f32:p:blocked:(\w+):.*,([\dx]+),", written)[::2] == layouts


def test_a_refusal_is_listed_with_its_reason(results):
    lines = STOCK_LOG.read_text().splitlines()
    good = next(line for line in lines if ",exec,cpu,binary" in line)
    output, rows = results("-", stdin=f"{good}\n{good.replace(':1x6x1', ':1x4x1')}\n")
    assert [row["line"] for row in compared(rows)] == ["1"]
    assert re.fullmatch(r"tileDNN refuses it: \w+\W.+", rows[1]["note"])
    assert f"{rows[1]['note']}\n  -:2: binary_div" in output


def test_a_problem_too_large_for_the_machine_is_not_started(bench):
    line = next(line for line in STOCK_LOG.read_text().splitlines() if "2x33," in line)
    output = bench("-", stdin=line.replace("2x33", "2000000x33000000"), status=2)
    assert "more than this machine has" in output


@pytest.mark.parametrize("options", [[], ["--isa", "avx2", "--threads", "1", "--auto"]], ids=str)
def test_random_problems_of_every_suite_agree(results, options):
    output, rows = results("--random", 2, "--seed", 5, *options)
    assert len(compared(rows)) == len(rows) == 24
    assert len({row["source"] for row in rows}) == 12
    assert output.count("Geometric mean of 2 of 2") >= 8
    if options:
        assert "threads=1" in output
        stocks = [row["onednn_implementation"] for row in rows if row["status"] != "alone"]
        assert not any("avx512" in name for name in stocks)


def test_scale_multiplies_the_batch(bench):
    listed = bench("conv3x3", "--random", 5, "--scale", 10, "--list")
    batches = re.findall(r" mb(\d+)_", listed)
    assert len(batches) == 5
    assert all(int(batch) % 10 == 0 for batch in batches)


def test_types_that_stock_refuses_are_checked_and_timed_beside_f32(results):
    output, rows = results("narrow", "--isa", "avx2", "--filter", "mb1_ic64oc64")
    assert {row["problem"].split()[2]: row["status"] == "alone" for row in compared(rows)} == {
        "bf16:bf16:bf16": True,
        "u8:s8:u8": False,
    }
    assert "oneDNN refuses the types of the 1 marked 'alone'" in output
    assert "Geometric mean of 1 of 2" in output


def test_long_sums_and_single_outputs_raise_no_false_alarm(results):
    line = next(line for line in STOCK_LOG.read_text().splitlines() if "3x0:0x5" in line)
    shapes = ["8x200000:200000x16", *(f"1x{terms}:{terms}x1" for terms in range(500, 540))]
    _, rows = results("-", stdin="\n".join(line.replace("3x0:0x5", shape) for shape in shapes))
    assert len(compared(rows)) == len(shapes)


def test_a_long_sum_that_stock_rounds_badly_is_remarked_on(results):
    line = next(line for line in KINDS_LOG.read_text().splitlines() if "norm_lp_sum" in line)
    output, (row,) = results("-", stdin=line.replace("2x6x4x5:2x1x4x1", "400x1x9x400:1x1x9x1"))
    assert compared([row])
    assert re.fullmatch(r"dst differs by .* a sum of 160000 terms", row["note"])
    assert row["note"] in output


def test_auto_lets_a_direct_convolution_use_winograd(results):
    def implementation(*options):
        _, (row,) = results("dense", "--filter", "mb1_ic64oc64_2d_i56k3", *options)
        return row["tilednn_implementation"]

    assert "winograd" not in implementation()
    assert "winograd" in implementation("--auto")


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_a_plain_layout_is_timed_against_both_best_ones(results, layout):
    _, rows = results(STOCK_LOG, "--mode", layout)
    assert len(compared(rows)) == 4
    for row in compared(rows):
        expected = float(row["tilednn_us"]) / float(row[f"{layout}_us"])
        assert float(row["ratio_to_tilednn"]) == pytest.approx(expected, rel=1e-4)


def test_creation_is_timed_for_every_primitive(results):
    _, rows = results("tiny", "--mode", "create")
    assert rows == compared(rows) != []
    assert not any(row["tilednn_gflops"] for row in rows)


def test_memory_growth_is_reported_for_both(bench):
    output = bench("--mode", "growth", "--threads", 1)
    assert re.findall(r"(\w+): [-+][\d.]+ MiB after 1280", output) == ["tileDNN", "oneDNN"]


@pytest.fixture(scope="module")
def impostor(tmp_path_factory):
    path = tmp_path_factory.mktemp("impostor") / "libimpostor.so"
    compiler = os.environ.get("CC", "cc")
    command = [compiler, "-shared", "-fPIC", FIXTURES / "impostor.c", "-Wl,--no-as-needed", PEER]
    subprocess.run([*command, "-o", path], check=True)
    return path


@pytest.mark.parametrize(("error", "status"), [("0", 0), ("1e-3", 1), ("nan", 1), ("inf", 1)])
def test_one_wrong_output_is_shown_and_fails_the_run(results, impostor, error, status):
    arguments = STOCK_LOG, "--filter", "gemm_api", "--library", impostor
    output, rows = results(*arguments, status=status, SGEMM_ERROR=error)
    assert [row["status"] == "differs" for row in rows] == [bool(status)] * 2
    assert bool(re.search(r"Disagreement: .* 1 of 12 outputs .* at \(2, 3\)", output)) == bool(
        status
    )
    assert ("Geometric mean" in output) != bool(status)


def test_every_output_is_checked(results, impostor):
    outputs = {
        18: "dst_iter",
        19: "dst_iter_c",
        49: "mean",
        50: "variance",
        129: "diff_src",
        131: "diff_src_iter_c",
        161: "diff_weights",
        163: "diff_peephole",
        164: "diff_projection",
        169: "diff_bias",
        255: "diff_scale",
        256: "diff_shift",
    }
    wrong = "".join(f"<{argument}>" for argument in outputs)
    output, rows = results(KINDS_LOG, "--library", impostor, status=1, WRONG_ARGUMENTS=wrong)
    assert set(re.findall(r" outputs in (\w+) differ", output)) >= set(outputs.values())
    assert all(row["status"] == "differs" for row in rows if "backward" in row["problem"])


def test_text_from_a_log_stays_text(results, tmp_path):
    hostile = "onednn_verbose,v1,primitive,exec,cpu,=1+1[/red]\x1b[2J,,,,,,,0\n"
    (tmp_path / "@app.log").write_text(STOCK_LOG.read_text() + hostile)
    output, rows = results("@app.log", "--filter", "red|2x33")
    assert "'=1+1[/red]?[2J'" in output
    assert rows[-1]["source"] == "'@app.log"
    assert rows[-1]["problem"].startswith("'=1+1")
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tiny", "--peer", "absent.so"], "cannot load oneDNN"),
        (["tiny", "--peer", OURS], "is tileDNN, not oneDNN"),
        (["tiny", "--library", PEER], "is oneDNN, not tileDNN"),
        (["--mode", "growth", "--library", PEER], "is oneDNN, not tileDNN"),
        (["absent.log"], "absent.log"),
        (["notes.txt"], "ONEDNN_VERBOSE=1"),
        (["tiny", "--filter", "("], "not a regular expression"),
        (["tiny", "--filter", "absent"], "no problem matches"),
        (["notes.txt", "--random", "2"], "notes.txt is not one of"),
        (["tiny", "--scale", "10"], "--scale needs --random"),
        (["tiny", "--threads", "0"], "--threads"),
        (["tiny", "--csv", "absent/out.csv"], "cannot write"),
        (["notes.txt", "--csv", "./notes.txt"], "would overwrite"),
        (["tiny", "--chart", "absent/out.svg"], "cannot write"),
        (["tiny", "--chart", "out.txt"], "ends in one of .svg"),
        (["tiny", "--chart", "out.svg", "--list"], "measure none"),
        (["--from-csv", "notes.txt"], "takes --chart"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_a_message_and_writes_nothing(bench, tmp_path, arguments, message):
    (tmp_path / "notes.txt").write_text("nothing here\n")
    assert message in bench(*arguments, status=2)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "notes.txt": "nothing here\n"
    }


def test_a_run_and_its_csv_give_the_same_chart(bench, tmp_path):
    bench("tiny", "--filter", "matmul", "--csv", "out.csv", "--chart", "run.svg")
    bench("--from-csv", "out.csv", "--chart", "saved.svg", "--peer", "absent.so")
    assert "matmul" in (tmp_path / "run.svg").read_text()
    assert (tmp_path / "run.svg").read_bytes() == (tmp_path / "saved.svg").read_bytes()


def test_pytorch_is_not_imported():
    code = "import sys, tilednn.bench.cli; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
