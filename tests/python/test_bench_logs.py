"""How tilednn-bench reads logs. bench/stock.log is from oneDNN 3.13.4 with ONEDNN_VERBOSE=2."""

import re
from pathlib import Path
from random import Random

import pytest

from tilednn.bench.cli import main

STOCK = (Path(__file__).parent / "bench" / "stock.log").read_text()
LEAD = "onednn_verbose,v1,primitive,exec,cpu,"
PLAIN = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
MATMUL = f"{LEAD}matmul,gemm,undef,{PLAIN},,,2x3:3x4,0.01"
CONVOLUTION = next(line for line in STOCK.splitlines() if ",exec,cpu,convolution," in line)
KINDS = (Path(__file__).parent / "bench" / "kinds.log").read_text().splitlines()
SOFTMAX, NORM, RNN = (
    next(line for line in KINDS if f",cpu,{kind}," in line)
    for kind in ("softmax", "batch_normalization", "rnn")
)
SUITES = ["conv3x3", "dense", "depthwise", "matmul", "backward", "rnn", "tiny", "memory"]
SUITES += ["narrow", "narrow_matmul", "narrow_memory", "decoding"]


@pytest.fixture
def listed(capsys):
    def run(*arguments):
        assert main(["--list", *map(str, arguments)]) == 0
        return capsys.readouterr().out.splitlines()

    return run


@pytest.fixture
def read(listed, tmp_path):
    """The listing of a log with this content, each line starting at its line number."""

    def run(content, *arguments):
        path = tmp_path / "app.log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [line.removeprefix(f"{path}:") for line in listed(path, *arguments)]

    return run


def test_a_stock_log_gives_each_problem_once_with_its_calls(read):
    lines = read(STOCK)
    assert len(lines) == 24
    assert lines[0] == "9: 3 x convolution mb1_ic16oc32_2d_i14k3p1 bias sum:0.5+relu"
    assert "27: 2 x matmul 13x12:12x20 ab:ab:ab run-time bias" in lines
    assert sum(int(line.split()[1]) for line in lines) == STOCK.count(",exec,cpu,")
    assert [line.split("not replayed: ")[1] for line in lines if "not replayed" in line] == [
        "its sizes are set at run time, and this line does not give them",
    ]


def each_line(template):
    return "".join(template.format(line) for line in STOCK.splitlines())


SAVED = {
    "crlf": each_line("{}\r\n"),
    "bom": STOCK.encode("utf-8-sig"),
    "powershell": each_line("{}\r\n").encode("utf-16"),
    "utf-16-be": STOCK.encode("utf-16-be"),
    "latin-1 output": STOCK.replace("Loading", "Modèle chargé").encode("latin-1"),
    "prefixes": each_line("2025-03-01T10:00:00,123Z [rank0] web_1  | {}\n"),
    "colours": each_line("\x1b[32m{}\x1b[0m\n"),
    "grep --color": re.sub("onednn_verbose|exec|f32", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", STOCK),
    "docker json": each_line('{{"log":"{}\\n","stream":"stdout"}}\n'),
    "progress bar": each_line("\r 10%|██   | 1/10 [00:01<00:09, 1it/s]{}\n"),
    "timestamps": STOCK.replace(",v1,", ",v1,1798859395719.376953,"),
    "no final newline": STOCK.removesuffix("\nDone\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(read, form):
    assert read(SAVED[form]) == read(STOCK)


@pytest.mark.parametrize(
    ("lead", "descriptor"),
    [
        ("onednn_verbose,primitive,exec", "{}_f32::blocked:ab::f0"),
        ("onednn_verbose,1700000000000.5,exec", "{}_f32::blocked:ab::f0"),
        ("onednn_verbose,exec", "{}_f32::blocked:ab:f0"),
    ],
)
def test_earlier_formats_name_the_same_problem(read, lead, descriptor):
    descriptors = " ".join(map(descriptor.format, ("src", "wei", "dst")))
    old = f"{lead},cpu,matmul,gemm:jit,undef,{descriptors},,,2x3:3x4:2x4,0.01"
    assert read(f"{MATMUL}\n{old}\n") == ["1: 2 x matmul 2x3:3x4 ab:ab:ab"]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (
            "gemm_api,,undef,src_f32::blocked:ab:f0 wei_f32::blocked:ba:f0 dst_f32::blocked:ab:f0,"
            "lda:7 attr-oscale:common:2 attr-post-ops:sum:0.5 ,,3x5:5x4",
            "gemm_api 3x5:5x4 ab:ba:ab lda:7 scales:src:common:2 sum:0.5",
        ),
        (
            "rnn,ref,forward_inference,src_layer_f32::blocked:abc:f0 "
            "wei_layer_f32::blocked:abcde:f0 wei_iter_f32::blocked:abcde:f0 "
            "wei_peephole_f32::blocked:abcd:f0 dst_layer_f32::blocked:abc:f0,,alg:vanilla_lstm "
            "direction:unidirectional_left2right activation:undef,l1t3mb2sic5slc4dhc5dic5",
            "vanilla_lstm l1t3mb2sic5slc4dhc5dic5 peephole abcde",
        ),
    ],
    ids=["alpha", "peephole"],
)
def test_the_words_of_onednn_3_0_are_understood(read, line, problem):
    assert read(f"onednn_verbose,exec,cpu,{line},0.5\n") == [f"1: 1 x {problem}"]


def test_two_threads_may_share_a_line(read):
    assert read(f"{MATMUL}{MATMUL}\n\n") == ["1: 2 x matmul 2x3:3x4 ab:ab:ab"]


def test_diagnostics_are_not_problems(read):
    noise = (
        "onednn_verbose,v1,primitive,create:dispatch,matmul,cpu,matmul,jit,undef,,,,2x3:3x4,isa\n"
        "onednn_verbose,v1,primitive,exec:check,primitive,bad number of inputs,file.cpp:1\n"
        "onednn_verbose,v1,common,error,runtime,out of memory\n"
        "onednn_verbose,v1,graph,exec,cpu,100002,conv_post_ops,conv;relu,data:NCX,in0_f32,,,dnnl,1\n"
    )
    assert read(noise + MATMUL) == ["5: 1 x matmul 2x3:3x4 ab:ab:ab"]


def test_a_line_cut_anywhere_is_reported_and_never_misread(read):
    for end in range(len("onednn_verbose,"), CONVOLUTION.rindex(",") + 2, 3):
        first, second = read(f"{MATMUL}\n{CONVOLUTION[:end]}")
        assert first == "1: 1 x matmul 2x3:3x4 ab:ab:ab"
        assert re.match("2: .*cut off", second)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (MATMUL.replace("3x4", "5x4"), "'2x3:5x4' cannot be multiplied"),
        (MATMUL.replace("3x4", "3xfour"), "cannot read the sizes '3xfour'"),
        (MATMUL.replace("2x3:3x4", "2x3"), "expected 2 shapes"),
        (MATMUL.replace("wei:f32", "wei:f99"), "unknown data type 'f99'"),
        (MATMUL.replace("ab::f0 dst", "abc::f0 dst"), "'abc' does not fit 2 dimensions"),
        (
            MATMUL.replace("blocked:ab::f0 dst", "opaque:::f0 dst"),
            "'wei' has a layout that is private",
        ),
        (MATMUL.replace(" dst:f32::blocked:ab::f0", ""), "'dst' is missing"),
        (MATMUL.replace(",,,", ",attr-dropout:any,,"), "attribute 'attr-dropout'"),
        (MATMUL.replace(",,,", ",attr-post-ops:sum:x,,"), "cannot read the scale 'x'"),
        (MATMUL.replace(",cpu,", ",gpu:0,"), "engine 'gpu:0'"),
        (SOFTMAX.replace("axis:1", "axis:4"), "no axis 4 in 4 dimensions"),
        (NORM.replace("flags:", "flags:Z"), "unknown flag 'Z'"),
        (NORM.replace("forward_training", "backward"), "'diff_src' is missing"),
        (NORM.replace("forward_training", "sideways"), "unknown propagation kind"),
        (RNN.replace("vanilla_rnn", "mamba"), "unknown cell 'mamba'"),
        (RNN.replace("wei_iter", "wei"), "'wei_iter' is missing"),
        (CONVOLUTION.replace("sh1", "sh0"), "'sh' is below 1"),
        (CONVOLUTION.replace("_iw14ow14kw3sw1dw0pw1", ""), "'kw' is missing"),
        (CONVOLUTION.replace("_direct", "_fft"), "unknown algorithm 'convolution_fft'"),
    ],
    ids=lambda text: "" if text.startswith("onednn") else text,
)
def test_a_bad_line_is_reported_with_its_number_and_cause(read, line, cause):
    good, bad = read(f"{MATMUL}\nother output\n{line}\n")
    assert "not replayed" not in good
    assert bad.startswith("3: ")
    assert cause in bad


def test_a_line_with_a_piece_missing_is_read_or_reported(read):
    draw = Random(1)
    lines = []
    for line in (line for line in KINDS * 10 if ",cpu," in line and ",info," not in line):
        start = draw.randrange(line.index(",cpu,"), len(line))
        lines.append(line[:start] + line[start + draw.randint(1, 6) :])
    assert {"not replayed" in line for line in read("\n".join(lines))} == {False, True}


def test_a_line_with_odd_words_is_read_or_reported(read):
    draw = Random(2)
    odd = [*"0*x:+_,. ²Az", "", "-1", "1e999", "nan", "any", "f32", "s4", "aa", "9" * 5000]

    def spoil(word):
        if draw.random() < 0.5:
            return draw.choice(odd)
        return "".join(
            draw.choices([*"abcdABCD", "16", "0", "4"], k=len(word) + draw.randint(0, 3))
        )

    lines = []
    for line in (line for line in KINDS * 30 if ",cpu," in line and ",info," not in line):
        lead, cpu, rest = line.partition(",cpu,")
        words = re.split(r"([a-zA-Z]+|\d+)", rest)
        at = draw.randrange(len(words))
        words[at] = spoil(words[at])
        lines.append(lead + cpu + "".join(words))
    assert {"not replayed" in line for line in read("\n".join(lines))} == {False, True}


def test_a_filter_is_a_substring_or_an_expression(read):
    assert len(read(STOCK, "--filter", "sum:0.5+relu")) == 1
    assert len(read(STOCK, "--filter", "^(pooling|reorder)")) == 5


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_is_distinct_readable_problems(listed, suite):
    lines = listed(suite)
    assert 20 <= len(lines) <= 80
    assert all(": 1 x " in line and "not replayed" not in line for line in lines)


def test_random_problems_follow_their_seed(listed):
    def drawn(seed):
        return [line.split(": ", 1)[1] for line in listed("--random", 10, "--seed", seed)]

    assert drawn(1) == drawn(1) != drawn(2)
    assert len(drawn(1)) == 10 * len(SUITES)
