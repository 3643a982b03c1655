"""The charts of tilednn-bench, drawn from saved results and read back from their SVG."""

import sys
from xml.etree import ElementTree

import pytest

from tilednn.bench.cli import main

HEADER = "source,problem,status,ratio\n"
SUITES = HEADER + "a,p,ok,2\na,q,unsteady,8\nb,r,ok,0.5\nb,s,skipped,\nb,t,differs,9\nb,u,alone,9\n"


@pytest.fixture
def draw(tmp_path):
    def run(content, name="chart.svg", status=0):
        saved, chart = tmp_path / "saved.csv", tmp_path / name
        saved.write_bytes(content.encode() if isinstance(content, str) else content)
        assert main(["--from-csv", str(saved), "--chart", str(chart)]) == status
        assert chart.exists() == (status == 0)
        return chart

    return run


def texts(chart):
    return [text.text for text in ElementTree.parse(chart).iterfind(".//{*}text")]


def test_suites_get_their_geometric_means_worst_first(draw):
    shown = texts(draw(SUITES))
    assert [text for text in shown if text in ("a (2)", "b (1)")] == ["b (1)", "a (2)"]
    assert [text for text in shown if text in ("4.00", "0.50")] == ["0.50", "4.00"]
    assert any(text.endswith("1 unsteady. 3 not compared.") for text in shown)


def test_several_files_and_peers_share_a_chart(tmp_path):
    files = [tmp_path / "suites.csv", tmp_path / "models.csv"]
    files[0].write_text(SUITES)
    files[1].write_text("source,problem,status,ratio,against\nm,p,ok,3,PyTorch\n")
    assert main(["--from-csv", *map(str, files), "--chart", str(tmp_path / "chart.svg")]) == 0
    assert {"a, against oneDNN (2)", "m, against PyTorch (1)"} <= set(texts(tmp_path / "chart.svg"))


def test_a_long_log_gets_its_worst_and_best_problems(draw):
    shown = texts(draw(HEADER + "".join(f"$a$,$p_{n}$,ok,{n}\n" for n in range(100, 0, -1))))
    expected = [f"$p_{n}$" for n in (*range(1, 21), *range(81, 101))]
    assert [text for text in shown if text.startswith("$p")] == expected
    assert "$a$: the 20 worst and best of 100 problems, whose geometric mean is 37.99." in shown


@pytest.mark.parametrize(("name", "magic"), [("chart.PNG", b"\x89PNG"), ("chart.pdf", b"%PDF")])
def test_the_name_gives_the_format(draw, name, magic):
    assert draw(SUITES, name).read_bytes().startswith(magic)


def test_a_spreadsheet_may_have_saved_the_results(draw):
    saved = (SUITES + ",,,\n").replace("\n", "\r\n").encode("utf-8-sig")
    assert draw(saved).read_bytes() == draw(SUITES, "plain.svg").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "saved.csv:1: there is no column 'source'"),
        (SUITES.replace(",", ";"), "saved.csv:1: there is no column 'source'"),
        (
            HEADER + 'a,p,ok,2\na,q,ok,"1,5"\n',
            "saved.csv:3: could not convert string to float: '1,5'",
        ),
        (HEADER + "a,p,ok,nan\n", "saved.csv:2: 'nan' is not a ratio"),
        (HEADER + "a,p,ok,2\na,q,o", "saved.csv:3: unknown status 'o'"),
        (HEADER + "a,p,skipped,\n", "nothing to draw"),
    ],
)
def test_bad_results_get_the_line_and_the_cause(draw, capsys, content, message):
    draw(content, status=2)
    assert message in capsys.readouterr().err


def test_a_missing_matplotlib_is_named(draw, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    draw(SUITES, status=2)
    assert "pip install matplotlib" in capsys.readouterr().err
