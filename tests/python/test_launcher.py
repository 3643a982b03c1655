"""`python -m tilednn` runs a script as Python would, but on tileDNN."""

import os
import re
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder whose `work/script.py` holds `source`."""

    def run(*arguments, source="", **environment):
        (tmp_path / "work").mkdir(exist_ok=True)
        (tmp_path / "work" / "script.py").write_text(textwrap.dedent(source))
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            input="typed",
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run


LOOKS_AROUND = """
    import sys, threading
    print(sys.argv, sys.path, sys.flags, __name__, __spec__ and __spec__.name, sorted(globals()))
    print(sys.modules["__main__"].__dict__ is globals(), input(), threading.active_count())
    print("torch" in sys.modules, "numpy" in sys.modules)
"""
ENDINGS = ["", "sys.exit(3)", "sys.exit('gave up')", "1 / 0", "raise KeyboardInterrupt", "def ("]


def outcome(done):
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("program", [["work/script.py"], ["-m", "work.script"]])
def test_a_script_sees_no_difference(python, program, ending):
    source = f"{LOOKS_AROUND}    {ending}"
    program = [*program, "--report", "--", "-m", "two words"]
    stock = python(*program, source=source)
    assert outcome(python("-m", "tilednn", *program, source=source)) == outcome(stock)


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_report_follows_any_ending(python, ending):
    source = f"{LOOKS_AROUND}    {ending}"
    stock = python("work/script.py", source=source)
    ours = python("-m", "tilednn", "--report", "work/script.py", source=source)
    assert (ours.returncode, ours.stdout) == (stock.returncode, stock.stdout)
    assert ours.stderr.startswith(stock.stderr)
    assert ours.stderr.count("tileDNN report") == 1


@pytest.mark.parametrize("start", [["-O", "-m", "tilednn"], ["-Om", "tilednn"], ["-Omtilednn"]])
def test_pythons_options_carry_over(python, start):
    assert python(*start, "-c", "print(__debug__)").stdout == "False\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--report"], "name a script"),
        (["--fast", "work/script.py"], "unrecognized arguments: --fast"),
        (["missing.py"], "can't open file"),
    ],
)
def test_a_bad_command_is_told_why(python, arguments, message):
    done = python("-m", "tilednn", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_another_sitecustomize_still_runs(python, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.is_customized = True")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = python("-m", "tilednn", "-c", "import sys; print(sys.is_customized)", PYTHONPATH=path)
    assert outcome(done) == (0, "True\n", "")


def test_a_script_may_import_tilednn_itself(python):
    source = """
        import tilednn.torch
        print(tilednn.torch._switch.algorithm)
    """
    done = python("-m", "tilednn", "--direct", "work/script.py", source=source)
    assert outcome(done) == (0, "direct\n", "")


TRAINS = """
    import importlib.util, os, sys
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    assert importlib.util.find_spec("torch")
    import torch.nn as nn, torch

    class Images(torch.utils.data.Dataset):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            image = torch.conv2d(torch.ones(3, 10, 10), torch.ones(4, 3, 3, 3))
            return image, sys.modules["tilednn.torch"].counters().served_calls

    if __name__ == "__main__":
        assert torch.get_num_threads() == 1
        layer = nn.Conv2d(4, 100, 3)
        for method in ("fork", "spawn"):
            loader = torch.utils.data.DataLoader(
                Images(), 2, num_workers=1, multiprocessing_context=method
            )
            for images, served_in_worker in loader:
                assert served_in_worker.tolist() == [1, 2]
                layer(images).sum().backward()
        nn.LSTM(4, 4)(torch.ones(3, 1, 4))[0].sum().backward()
        torch.ones(0, 2) @ torch.ones(2, 2)
        torch.ones(64, 64).double() @ torch.ones(64, 64).double()
        raise RuntimeError("the end")
"""


def test_training_with_workers_is_served_and_reported(python):
    done = python("-m", "tilednn", "--report", "work/script.py", source=TRAINS, COLUMNS="120")
    assert done.returncode == 1
    error, report = done.stderr.split("tileDNN report")
    assert error.rstrip().endswith("RuntimeError: the end")
    served, fallen, rest = re.split("fell back to PyTorch|other operators", report)
    assert re.search(r"convolution +2 +0\.001 ", served)
    assert re.search(r"convolution_backward +2 ", served)
    assert re.search(r"mkldnn_rnn_layer_backward +1 ", served)
    assert re.search(r"mm +1 .*\n +a tensor is empty", fallen)
    assert re.search(r"mm +1 .*\n +the type is torch.float64", fallen)
    assert "imports" in rest


def test_compiled_graphs_are_reported(python):
    source = """
        import torch
        product = torch.compile(lambda x: (x @ x).relu(), backend="tilednn")
        for _ in range(3):
            product(torch.ones(100, 100))
    """
    done = python("-m", "tilednn", "--report", "work/script.py", source=source, COLUMNS="120")
    assert done.returncode == 0
    assert re.search(r"compiled graph +3 +0\.003 ", done.stderr.split("fell back")[0])
