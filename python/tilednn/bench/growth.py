"""How much memory a library keeps after it has seen many shapes."""

import mmap
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

from .library import Library
from .lines import convolution
from .log import read_log
from .replay import Replay

SHAPES = 1280


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def _grow(path: Path, name: str, threads: int | None) -> int:
    """As in a server that takes any image: four layers, on 320 sizes after a first one."""
    library = Library(path, name)
    library.use_threads(threads)
    images = [(15, 15), *((height, width) for height in range(16, 36) for width in range(16, 32))]
    layers = ((3, 32, 3, 2, 1), (32, 32, 3, 1, 32), (32, 64, 1, 1, 1), (64, 64, 3, 1, 1))
    lines = [
        convolution(1, i, o, image, k, s, groups=g) for image in images for i, o, k, s, g in layers
    ]
    problems = [entry.problem for entry in read_log(map(str.encode, lines)) if entry.problem]
    before = 0
    for index, problem in enumerate(problems):
        if index == len(problems) - SHAPES:
            before = _resident_bytes()
        with ExitStack() as owner:
            Replay(owner, library, library, problem).run()
    return _resident_bytes() - before


def memory_growth(path: Path, name: str, threads: int | None) -> int:
    """Resident bytes that a fresh process gains as it creates, runs and destroys convolutions."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_grow, path, name, threads).result()
