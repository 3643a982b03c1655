import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter, for whatever depends on a process's history."""

    def run(script):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done

    return run
