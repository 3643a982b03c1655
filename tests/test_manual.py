"""Runs every fenced block of the manual. CONTRIBUTING.md has the rules."""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"(?:^ *<!-- setup\n(?P<setup>(?:(?!-->).)*)-->\s*?)?"
    r"^ *```(?P<language>[^\n]*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
SCRIPT = "import torch\nprint(torch.nn.Conv2d(16, 16, 3)(torch.ones(1, 16, 8, 8)).shape)\n"


@dataclass
class Program:
    blocks: list[str] = field(default_factory=list)
    output: list[str] = field(default_factory=list)  # Lines that it must print.


def programs(text):
    """{(language, number): program}. Number 0 is the blocks that do not stand alone."""
    found, last = defaultdict(Program), None
    for number, block in enumerate(BLOCK.finditer(text), 1):
        language, code = block["language"], dedent(block["setup"] or "") + dedent(block["code"])
        if language == "text output":
            last.output += code.splitlines()
        elif language not in ("text", "mermaid"):
            alone = language in ("cmake", "make") or "int main(" in code
            last = found[language, number * alone]
            last.blocks.append(code)
    return found


@pytest.fixture(scope="session")
def prefix():
    return Path(os.environ["TILEDNN_PREFIX"]).resolve()


@pytest.fixture(scope="session")
def client_of_onednn(tmp_path_factory):
    program = tmp_path_factory.mktemp("client") / "your-program"
    stock = [f"-I{sys.base_prefix}/include", f"-L{sys.base_prefix}/lib", "-ldnnl"]
    command = ["g++", ROOT / "examples/inference.cpp", *stock, "-Wl,--enable-new-dtags"]
    subprocess.run([*command, "-o", program], check=True)
    return program


@pytest.fixture
def run(tmp_path, prefix, client_of_onednn):
    """Runs a shell script in a scratch checkout, which also has the files that pages speak of."""
    left_out = shutil.ignore_patterns(
        ".env", ".git", ".tools", "build", "dist", "*_cache", "__pycache__"
    )
    shutil.copytree(ROOT, tmp_path, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    (tmp_path / ".env").symlink_to(sys.base_prefix)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/venv").symlink_to(sys.prefix)
    shutil.copy(client_of_onednn, tmp_path)
    shutil.copy(ROOT / "examples/inference.cpp", tmp_path / "app.cpp")
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"} | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "PREFIX": str(prefix),
        "TILEDNN_OPENCL_DEVICES": "all",
        "PET_LOCAL_ADDR": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
    }

    def run(script, files):
        for name, text in ({"script.py": SCRIPT} | files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        command = ["bash", "-c", f"source '{ROOT}/tests/manual.sh'\n{script}"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=1200
        )
        assert done.returncode == 0, f"{script}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
        return done.stdout

    return run


def with_main(blocks):
    """Each block is in a scope inside the one before, so that it may use a name anew."""
    body = "{\n".join(blocks)
    if "int main(" in body:
        return body
    directive = re.compile(r"^#(?:include|define) .*\n", re.MULTILINE)
    head = "".join(directive.findall(body))
    return f"{head}int main() {{\n{directive.sub('', body)}{'}' * len(blocks)}\n"


def compiled(compiler, source):
    return f"""
        {compiler} {source} -Wall -Werror -Wno-unused -I"$PREFIX/include" -o page \\
          -L"$PREFIX/lib" -Wl,-rpath,"$PREFIX/lib" -ldnnl -Wl,--as-needed -lOpenCL -lm
        ./page
    """


def recipe(language, blocks):
    """The shell script that runs these blocks, and the files that it needs."""
    code = "\n".join(blocks)
    match language:
        case "sh":
            # A failure before `&&` would not stop the shell.
            return "set -x\n" + code.replace(" && ", " || exit; "), {}
        case "python":
            return "python page.py", {"page.py": code}
        case "c":
            return compiled("gcc -std=c99", "page.c"), {"page.c": with_main(blocks)}
        case "cpp":
            return compiled("g++ -std=c++17", "page.cpp"), {"page.cpp": with_main(blocks)}
        case "make":
            return "command make -f page.mk", {"page.mk": code}
        case "cmake":
            project = f"cmake_minimum_required(VERSION 3.24)\nproject(app CXX)\n{code}"
            script = """
                cp app.cpp app
                cmake -S app -B out -DCMAKE_PREFIX_PATH="$PREFIX" \\
                  -DFETCHCONTENT_SOURCE_DIR_DNNL="$PWD"
                cmake --build out
                [ ! -e out/app ] || out/app
            """
            return script, {"app/CMakeLists.txt": project}
    pytest.fail(f"a block's language is '{language}': mark output and diagrams as 'text'")


@pytest.mark.parametrize(
    ("language", "program"),
    [
        pytest.param(language, program, id=f"{page.name}-{language}-{number}")
        for page in PAGES
        for (language, number), program in programs(page.read_text()).items()
    ],
)
def test_blocks_run(run, language, program):
    printed = run(*recipe(language, program.blocks)).splitlines()
    assert [line for line in program.output if line not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_is_missed(page):
    assert not re.search(r"^[ >]*(```|~~~)", BLOCK.sub("", page.read_text()), re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
