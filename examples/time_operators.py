"""Time each operator that tileDNN serves against stock PyTorch, as a Markdown table."""

import argparse
import math
import random
import statistics
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_leaves

import tilednn.torch

# The ranges of a case's batch, its channels in eights, and its image's side.
SIZES = {
    "tiny": ((1, 2), (1, 1), (4, 6)),
    "small": ((1, 2), (2, 4), (12, 20)),
    "usual": ((1, 4), (8, 16), (24, 40)),
    "large": ((6, 8), (12, 20), (44, 60)),
}
TYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}
ROUNDS = 3

Call = Callable[[], object]


@dataclass
class Case:
    name: str
    function: Callable[..., Any]
    inputs: list[Tensor]


def cases(batch: int, channels: int, side: int, dtype: torch.dtype, last: bool) -> Iterator[Case]:
    """`last` makes the images channels-last."""

    def case(name: str, function: Callable[..., Any], *shapes: tuple[int, ...]) -> Case:
        inputs = [torch.rand(shape, dtype=dtype).sub_(0.5) for shape in shapes]
        if last and shapes[0] == images:
            inputs[0] = inputs[0].contiguous(memory_format=torch.channels_last)
        return Case(name, function, inputs)

    def batch_norm(training: bool) -> Callable[..., Tensor]:
        mean, variance = torch.zeros(each, dtype=dtype), torch.ones(each, dtype=dtype)
        return lambda x, a, b: functional.batch_norm(x, mean, variance, a, b, training)

    def lstm(x: Tensor, *weights: Tensor) -> Any:
        states = [x.new_zeros(1, batch, channels)] * 2
        return torch.lstm(x, states, weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)

    images, each, pair = (batch, channels, side, side), (channels,), (channels, channels)
    width, gates = 4 * channels, 4 * channels
    rows, heads = (batch * side * 2, width), (batch, channels // 8, side * 2, min(channels, 64))
    yield case("conv 1x1", functional.conv2d, images, (*pair, 1, 1), each)
    yield case("conv 3x3", partial(functional.conv2d, padding=1), images, (*pair, 3, 3), each)
    depthwise = partial(functional.conv2d, padding=2, groups=channels)
    yield case("depthwise 5x5", depthwise, images, (channels, 1, 5, 5), each)
    yield case("conv1d", functional.conv1d, (batch, channels, side * 8), (*pair, 3), each)
    volumes = batch, channels, 4, side // 2 + 1, side // 2 + 1
    yield case("conv3d", functional.conv3d, volumes, (*pair, 3, 3, 3), each)
    upsample = partial(functional.conv_transpose2d, stride=2)
    yield case("conv_transpose", upsample, images, (*pair, 2, 2), each)
    yield case("mm", torch.mm, rows, (width, width))
    yield case("linear", functional.linear, rows, (width, width), (width,))
    yield case("bmm", torch.matmul, heads, (*heads[:2], heads[3], heads[2]))
    yield case("attention", functional.scaled_dot_product_attention, heads, heads, heads)
    matrices = [(gates, channels)] * 2
    yield case("lstm", lstm, (side, batch, channels), *matrices, (gates,), (gates,))
    for name in ("gelu", "silu", "mish", "tanh"):
        yield case(name, getattr(functional, name), images)
    for name in ("softmax", "log_softmax"):
        yield case(name, partial(getattr(torch, name), dim=-1), rows)
    for name in ("avg_pool2d", "max_pool2d"):
        yield case(name, partial(getattr(functional, name), kernel_size=3, stride=2), images)
    yield case("batch_norm", batch_norm(training=False), images, each, each)
    yield case("batch_norm, training", batch_norm(training=True), images, each, each)
    layer_norm = partial(functional.layer_norm, normalized_shape=(width,))
    yield case("layer_norm", lambda x, a, b: layer_norm(x, weight=a, bias=b), rows, *[(width,)] * 2)
    yield case("group_norm", lambda x, *ab: functional.group_norm(x, 4, *ab), images, each, each)


def call_of(function: Callable[..., Any], inputs: list[Tensor]) -> Call:
    """With the backward pass, if gradients are enabled."""
    if not torch.is_grad_enabled():
        return partial(function, *inputs)
    leaves = [x.detach().requires_grad_() for x in inputs]
    gradient = torch.rand_like(tree_leaves(function(*leaves))[0])
    return lambda: torch.autograd.grad(tree_leaves(function(*leaves))[0], leaves, gradient)


def sides_of(case: Case, compiles: bool) -> dict[str, Call]:
    sides = dict.fromkeys(["stock", "eager"], call_of(case.function, case.inputs))
    if compiles:
        torch.compiler.reset()
        fused = torch.compile(lambda *inputs: case.function(*inputs), backend="tilednn")
        sides["compiled"] = call_of(fused, case.inputs)
        sides["compiled"]()
    return sides


def best_seconds(sides: dict[str, Call], seconds: float) -> dict[str, float]:
    """The sides take turns, so that a busy spell on the machine slows them all."""
    best = dict.fromkeys(sides, math.inf)
    for _ in range(ROUNDS):
        for name, call in sides.items():
            with tilednn.torch.enable() if name == "eager" else tilednn.torch.disable():
                once = min(best[name], timeit.timeit(call, number=1))
                count = 1 + int(seconds / ROUNDS**2 / once)
                best[name] = min(
                    once, min(timeit.repeat(call, number=count, repeat=ROUNDS)) / count
                )
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operators", nargs="+", help="the names in the table; all by default")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--type", choices=TYPES, default="f32")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--no-compile", action="store_true", help="time eager mode alone")
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes")
    parser.add_argument("--seconds", type=float, default=0.01, help="for each figure")
    arguments = parser.parse_args()
    torch._dynamo.config.allow_rnn = True

    sides = ["stock, us", "eager", *["compiled"] * (not arguments.no_compile)]
    titles = [side + suffix for suffix in ("", ", with backward") for side in sides]
    print(f"Speed-ups over eager stock PyTorch {torch.__version__}, in {arguments.type}\n")
    print("| operator | input |", " | ".join(titles), "|\n" + "| --- " * (2 + len(titles)) + "|")
    draws = random.Random(arguments.seed)
    for size in arguments.sizes:
        batch, eights, side = (draws.randint(*limits) for limits in SIZES[size])
        ratios: dict[int, list[float]] = defaultdict(list)
        for case in cases(batch, 8 * eights, side, TYPES[arguments.type], arguments.channels_last):
            if arguments.operators and case.name not in arguments.operators:
                continue
            cells: list[str] = []
            for mode in (torch.no_grad, torch.enable_grad):
                with mode():
                    best = best_seconds(sides_of(case, not arguments.no_compile), arguments.seconds)
                stock = best.pop("stock")
                cells.append(f"{stock * 1e6:,.1f}")
                for ours in best.values():
                    ratios[len(cells)].append(stock / ours)
                    cells.append(f"{stock / ours:.2f}")
            shape = "x".join(map(str, case.inputs[0].shape))
            print(f"| {case.name} | {shape} |", " | ".join(cells), "|", flush=True)
        means = {at: f"{statistics.geometric_mean(each):.2f}" for at, each in ratios.items()}
        print(
            "| geometric mean |",
            size,
            "|",
            *(f"{means.get(at, '')} |" for at in range(len(titles))),
        )


if __name__ == "__main__":
    main()
