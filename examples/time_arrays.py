"""Time tileDNN's functions on NumPy arrays, beside its C API and PyTorch, in a Markdown table."""

import argparse
import timeit
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import tilednn
from tilednn.bench import lines
from tilednn.bench.library import OURS, Library
from tilednn.bench.log import read_log
from tilednn.bench.measure import with_layout
from tilednn.bench.replay import Replay

Timer = Callable[[int], float]  # Makes that many calls, and returns the seconds for one.
Shape = tuple[int, ...]


@dataclass
class Case:
    label: str
    ours: Callable[..., Any]
    stock: Callable[..., Any]
    arguments: list[Any]  # Arrays, or what both sides take as it is.
    line: str = ""  # The same problem for the C API, with no layouts.
    layout: str = "nchw"
    # A layer takes the first argument, and has the others already.
    is_layer: bool = False


def normal(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def name_of(shape: Shape) -> str:
    return "x".join(map(str, shape))


def image_cases(batch: int, channels: int, side: int) -> Iterator[Case]:
    shape = batch, channels, side, side
    name, x, vector = name_of(shape), normal(*shape), abs(normal(channels))
    layer = partial(lines.convolution, batch, channels, channels, (side, side), bias=True)
    weight, line = normal(channels, channels, 3, 3), layer(3, algorithm="convolution_auto")
    yield Case(f"conv 3x3, {name}", tilednn.conv, torch.conv2d, [x, weight, vector, 1, 1], line)
    last = [np.moveaxis(np.moveaxis(array, 1, 3).copy(), 3, 1) for array in (x, weight)]
    conv, label = tilednn.Conv(weight, vector, 1, 1), f"Conv 3x3, {name}, channels-last"
    yield Case(label, conv, torch.conv2d, [*last, vector, 1, 1], line, "", is_layer=True)
    line = layer(2, 2, padding=0, algorithm="deconvolution_direct")
    arguments = [x, normal(channels, channels, 2, 2), vector, 2]
    label = f"conv_transpose 2x2, {name}"
    yield Case(label, tilednn.conv_transpose, torch.conv_transpose2d, arguments, line)
    line = lines.pooling("max", shape, 2, 2, 0, "abcd")
    yield Case(f"pool 2x2, {name}", tilednn.pool, torch.max_pool2d, [x, 2], line)
    line, arguments = lines.batch_normalization(shape, "abcd", "GCH"), [x, *[vector] * 4]
    yield Case(f"batch_norm, {name}", tilednn.batch_norm, functional.batch_norm, arguments, line)
    line, arguments = lines.group_normalization(shape, 4, "abcd"), [x, 4, vector, vector]
    yield Case(f"group_norm, {name}", tilednn.group_norm, functional.group_norm, arguments, line)


def sequence_cases(rows: int, width: int) -> Iterator[Case]:
    shape = rows, width
    name, x, weight, vector = name_of(shape), normal(*shape), normal(width, width), normal(width)
    line = lines.matmul(shape, weight.shape)
    yield Case(f"matmul, {name}x{width}", tilednn.matmul, torch.matmul, [x, weight], line)
    line, layer = lines.inner_product(rows, width, width, bias=True), tilednn.Linear(weight, vector)
    label, arguments = f"Linear, {name}x{width}", [x, weight, vector]
    yield Case(label, layer, functional.linear, arguments, line, "", is_layer=True)
    yield Case(f"softmax, {name}", tilednn.softmax, torch.softmax, [x, 1], lines.softmax(shape, 1))
    line, arguments = lines.layer_normalization(shape), [x, (width,), vector, vector]
    yield Case(f"layer_norm, {name}", tilednn.layer_norm, torch.layer_norm, arguments, line)
    line = lines.layer_normalization(shape, "CM")
    yield Case(f"rms_norm, {name}", tilednn.rms_norm, torch.rms_norm, arguments[:3], line)


def attention_case(*shape: int) -> Case:
    stock = functional.scaled_dot_product_attention
    return Case(f"attention, {name_of(shape)}", tilednn.attention, stock, [normal(*shape)] * 3)


def in_python(call: Callable[[], object]) -> Timer:
    return lambda count: timeit.timeit(call, number=count) / count


def in_c(case: Case, library: Library, owner: ExitStack) -> Timer:
    """Executes a primitive that is made already, in a native loop."""
    (entry,) = read_log([case.line.encode()])
    assert entry.problem, entry.reason
    replay = Replay(owner, library, library, with_layout(entry.problem, case.layout))
    for operand in replay.problem.operands:
        replay.write(operand, abs(normal(*operand.dims)))
    return replay.run


def microseconds(case: Case, library: Library, seconds: float) -> list[str]:
    """The best of several rounds, in which the sides take turns."""
    tensors = [torch.from_numpy(a) if isinstance(a, np.ndarray) else a for a in case.arguments]
    ours = partial(case.ours, *case.arguments[: 1 if case.is_layer else None])
    stock, out, rounds = partial(case.stock, *tensors), ours(), 10
    np.testing.assert_allclose(out, stock(), atol=1e-4 * abs(out).max())
    with ExitStack() as owner:
        timers = [in_python(ours), in_python(partial(ours, out=out)), in_python(stock)]
        if case.line:
            timers.append(in_c(case, library, owner))
        best = [timer(1) for timer in timers]
        for _ in range(rounds):
            for side, timer in enumerate(timers):
                count = max(1, int(seconds / rounds / len(timers) / best[side]))
                timer(2)  # The side before has just had the caches and the heap to itself.
                best[side] = min(best[side], timer(count))
    new, into, theirs, *native = (f"{time * 1e6:,.{2 if time < 1e-4 else 0}f}" for time in best)
    return [new, into, "".join(native), theirs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each row")
    parser.add_argument("--small", action="store_true", help="leave out the large calls")
    arguments = parser.parse_args()

    library = Library(Path(str(resources.files("tilednn")), "lib", "libdnnl.so.3"), OURS)
    print(f"Microseconds a call, f32, {torch.get_num_threads()} threads\n")
    print(f"| call | NumPy | NumPy, `out=` | C API | PyTorch {torch.__version__} |")
    print("| --- | --- | --- | --- | --- |")
    cases = [*image_cases(1, 4, 4), *sequence_cases(4, 16), attention_case(1, 2, 4, 16)]
    if not arguments.small:
        cases += [
            *image_cases(8, 64, 56),
            *sequence_cases(512, 1024),
            attention_case(1, 12, 512, 64),
        ]
    for case in cases:
        cells = microseconds(case, library, arguments.seconds)
        print(f"| {case.label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
