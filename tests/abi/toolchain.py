"""Builds and runs small programs against an installed tileDNN, or against stock oneDNN."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
TOOLS = Path(sys.base_prefix) / "bin"


def run(*command, stdin=None, **environment):
    """The command's output. It must succeed."""
    result = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"{command}\n{result.stdout[-2000:]}\n{result.stderr[:6000]}"
    return result.stdout


def binutil(name):
    return run(TOOLS / "g++", f"-print-prog-name={name}").strip()


def compiler(source):
    if source.suffix == ".c":
        return [TOOLS / "gcc", "-std=c99"]
    return [TOOLS / "g++", "-std=c++11"]


# The environment's compiler adds a path to stock's library. As a RUNPATH, it yields to
# LD_LIBRARY_PATH.
OVERRIDABLE_PATH = "-Wl,--enable-new-dtags"


@dataclass(frozen=True)
class Installation:
    name: str
    prefix: Path

    @property
    def include(self):
        return self.prefix / "include"

    @property
    def library(self):
        return self.prefix / "lib" / "libdnnl.so.3"

    def build(self, source, folder, *options):
        """Compiles with these headers and links with this library."""
        program = folder / f"{source.stem}-{self.name}"
        flags = [f"-I{self.include}", f"-I{PROGRAMS}", OVERRIDABLE_PATH, *options]
        run(*compiler(source), *flags, source, self.library, "-o", program)
        return program

    def run(self, program):
        """Runs on this library, whichever one the program was linked with."""
        # Both need the C++ runtime of the compiler that built them, which lies beside stock.
        return run(program, LD_LIBRARY_PATH=f"{self.library.parent}:{STOCK.library.parent}")


if "TILEDNN_PREFIX" not in os.environ:
    raise RuntimeError("set TILEDNN_PREFIX to an installed tileDNN, as `make test` does")

OURS = Installation("ours", Path(os.environ["TILEDNN_PREFIX"]).resolve())
STOCK = Installation("stock", Path(sys.base_prefix))


def facts(headers, statements, folder, prologue='#include "facts.hpp"'):
    """Runs statements that print `key<tab>value` lines, on stock's library. Returns the lines."""
    source = folder / "facts.cpp"
    source.write_text("\n".join([prologue, "int main() {", *statements, "}"]))
    lines = STOCK.run(headers.build(source, folder)).splitlines()
    return dict(line.split("\t", 1) for line in lines)


def differences(stock, ours):
    """{key: (stock's value, ours)}, with None for a key that one of them lacks."""
    pairs = {key: (stock.get(key), ours.get(key)) for key in stock | ours}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
