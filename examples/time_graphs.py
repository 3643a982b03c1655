"""Time layers and blocks through the graph API beside oneDNN's, and print a Markdown table."""

import argparse
import random
import statistics
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor

from graph_abi import Setting
from graph_client import Graph
from tilednn.bench.library import OURS, PEER, Library
from tilednn.bench.problem import NotReplayed
from two_libraries import Side, add_library_options, both_libraries, measure

# Images, the side of one, and channels. A row of a matrix is a pixel.
SIZES = {
    "tiny": (1, (4, 6), (1, 2)),
    "usual": (1, (24, 40), (4, 12)),
    "large": (10, (24, 40), (4, 12)),
}
TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


class Layers:
    """Adds layers on channels-last images. Every instance draws the same values."""

    def __init__(self, graph: Graph, shape: Sequence[int], dtype: torch.dtype) -> None:
        torch.manual_seed(0)
        self.graph, self.dtype, self.channels = graph, dtype, shape[-1]
        self.x, self.y = (torch.randn(*shape).to(dtype) for _ in range(2))

    def op(
        self,
        kind: str,
        *inputs: Tensor,
        shape: Sequence[int] = (),
        dtype: torch.dtype | None = None,
        vectors: int = 0,
        **settings: Setting,
    ) -> Tensor:
        result = torch.empty(shape or inputs[0].shape, dtype=dtype or self.dtype, device="meta")
        more = [torch.empty(self.channels, device="meta") for _ in range(vectors)]
        return self.graph.add(kind, inputs, result, *more, **settings)

    def constant(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        values = torch.randn(shape) / torch.Size(shape[1:]).numel() ** 0.5
        return torch.nn.Parameter(values.to(dtype or self.dtype), requires_grad=False)

    def vectors(self, count: int) -> list[Tensor]:
        return [torch.rand(self.channels) + 0.5 for _ in range(count)]

    def quantized(self, x: Tensor) -> Tensor:
        codes = self.op("quantize", x, dtype=torch.uint8, scales=0.05, zps=64)
        return self.op("dequantize", codes, scales=0.05, zps=64)

    def weights(self, *shape: int, in_int8: bool = False) -> Tensor:
        values = self.constant(*shape)
        if not in_int8:
            return values
        scale = float(values.abs().max()) / 60
        codes = torch.nn.Parameter((values / scale).to(torch.int8), requires_grad=False)
        return self.op("dequantize", codes, scales=scale, zps=0)

    def convolution(
        self, x: Tensor, outputs: int, kernel: int, groups: int = 1, in_int8: bool = False
    ) -> Tensor:
        weights = self.weights(outputs, x.shape[-1] // groups, kernel, kernel, in_int8=in_int8)
        inputs = x, weights, self.constant(outputs)
        shape = (*x.shape[:-1], outputs)
        return self.op("convolution", *inputs, shape=shape, groups=groups, **filters(kernel))

    def linear(self, x: Tensor, outputs: int, in_int8: bool = False) -> Tensor:
        inputs = x, self.weights(outputs, x.shape[-1], in_int8=in_int8), self.constant(outputs)
        return self.op("matmul", *inputs, shape=(*x.shape[:-1], outputs), transpose_b=True)


def window(kernel: int, stride: int = 1) -> dict[str, Any]:
    pads = [kernel // 2] * 2
    return {"strides": [stride] * 2, "pads_begin": pads, "pads_end": pads}


def filters(kernel: int) -> dict[str, Any]:
    return {**window(kernel), "dilations": [1, 1], "weights_format": "OIX"}


def bottleneck(on: Layers, in_int8: bool = False) -> Tensor:
    rounded = on.quantized if in_int8 else lambda x: x
    x = inner = rounded(on.x)
    for kernel in (1, 3):
        inner = rounded(on.op("relu", on.convolution(inner, on.channels // 2, kernel, 1, in_int8)))
    result = on.op("relu", on.op("add", on.convolution(inner, on.channels, 1, 1, in_int8), x))
    return rounded(result)


def inverted_residual(on: Layers) -> Tensor:
    x, wide = on.x, 4 * on.channels
    for kernel, groups in ((1, 1), (5, wide)):  # With 3x3, oneDNN 3.13 aborts.
        x = on.op("hard_swish", on.convolution(x, wide, kernel, groups))
    return on.op("add", on.convolution(x, on.channels, 1), on.x)


def perceptron(on: Layers, in_int8: bool = False) -> Tensor:
    rounded = on.quantized if in_int8 else lambda x: x
    hidden = rounded(on.op("gelu", on.linear(rounded(on.x), 4 * on.channels, in_int8)))
    return on.op("add", on.linear(hidden, on.channels, in_int8), on.x)


def pooling(on: Layers, kind: str, **settings: Any) -> Tensor:
    images, side, _, channels = on.x.shape
    shape = images, (side + 1) // 2, (side + 1) // 2, channels
    return on.op(kind, on.x, shape=shape, kernel=[3, 3], **window(3, 2), **settings)


def resized(x: Tensor, *factors: float) -> list[int]:
    return [max(1, int(size * factor)) for size, factor in zip(x.shape, factors, strict=True)]


PROBLEMS: dict[str, Callable[[Layers], Tensor]] = {
    "conv 1x1": lambda on: on.op("relu", on.convolution(on.x, on.channels, 1)),
    "conv 3x3": lambda on: on.op("relu", on.convolution(on.x, on.channels, 3)),
    "depthwise 5x5": lambda on: on.convolution(on.x, on.channels, 5, on.channels),
    "conv, data gradient": lambda on: on.op(
        "convolution_backward_data",
        on.x,
        torch.randn(on.channels, on.channels, 3, 3).to(on.dtype),
        dst_shape=on.x.shape,
        **filters(3),
    ),
    "conv, weights gradient": lambda on: on.op(
        "convolution_backward_weights",
        on.x,
        on.y,
        shape=(on.channels, on.channels, 3, 3),
        weights_shape=(on.channels, on.channels, 3, 3),
        **filters(3),
    ),
    "linear": lambda on: on.linear(on.x, on.channels),
    "bottleneck": bottleneck,
    "bottleneck, int8": partial(bottleneck, in_int8=True),
    "inverted residual": inverted_residual,
    "perceptron": perceptron,
    "perceptron, int8": partial(perceptron, in_int8=True),
    "max pool": partial(pooling, kind="max_pool"),
    "average pool": partial(pooling, kind="avg_pool", exclude_pad=True),
    "resize": lambda on: on.op(
        "interpolate", on.x, shape=resized(on.x, 1, 2, 2, 1), mode="linear", scales=[2, 2]
    ),
    "gelu": lambda on: on.op("gelu", on.x),
    "relu gradient": lambda on: on.op("relu_backward", on.x, on.y),
    "add, relu": lambda on: on.op("relu", on.op("add", on.x, on.y)),
    "softmax": lambda on: on.op("softmax", on.x, axis=-1),
    "layer norm": lambda on: on.op("layer_norm", on.x, *on.vectors(2), keep_stats=False),
    "group norm": lambda on: on.op("group_norm", on.x, *on.vectors(2), groups=8, keep_stats=False),
    "batch norm": lambda on: on.op("batch_norm_inference", on.x, *on.vectors(4), epsilon=1e-5),
    "batch norm gradient": lambda on: on.op(
        "batch_norm_backward", on.x, on.y, *on.vectors(3), vectors=2, epsilon=1e-5
    ),
    "mean": lambda on: on.op(
        "reduce_mean", on.x, shape=resized(on.x, 1, 0, 0, 1), axes=[1, 2], keep_dims=True
    ),
    "concat": lambda on: on.op("concat", on.x, on.y, shape=resized(on.x, 1, 1, 1, 2), axis=3),
}


def run_all(calls: Sequence[Callable[[], None]]) -> None:
    for call in calls:
        call()


def speedup(
    libraries: Sequence[Library], name: str, shape: Sequence[int], dtype: torch.dtype
) -> float:
    with ExitStack() as owner:
        sides, results = [], []
        for library in libraries:
            graph = Graph(library, owner)
            result = PROBLEMS[name](Layers(graph, shape, dtype))
            calls = [*map(graph.compile, graph.partitions())]
            sides.append(Side(library.name, partial(run_all, calls)))
            run_all(calls)
            results.append(graph.memory(id(result)).float())
        # One step of int8, or a few of bf16.
        share = 3e-2 if dtype == torch.bfloat16 or "int8" in name else 1e-4
        tolerance = share * float(results[0].abs().max())
        torch.testing.assert_close(*results, atol=tolerance, rtol=0, msg=f"{name} differs")
        seconds = measure(sides, rounds=3)
    return seconds[PEER] / seconds[OURS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes")
    add_library_options(parser)
    arguments = parser.parse_args()
    libraries = both_libraries(arguments)
    for library in libraries:
        library.call("graph_set_constant_tensor_cache", 1)

    columns = [(size, type_name) for type_name in TYPES for size in arguments.sizes]
    print("| problem |", " | ".join(f"{type_name}, {size}" for size, type_name in columns), "|")
    print("| --- " * (1 + len(columns)) + "|")
    ratios: list[list[float]] = [[] for _ in columns]
    for name in arguments.problems:
        cells = []
        for (size, type_name), column in zip(columns, ratios, strict=True):
            draw, (images, sides, blocks) = (
                random.Random(f"{arguments.seed}{name}{size}"),
                SIZES[size],
            )
            shape = images, *[draw.randint(*sides)] * 2, 16 * draw.randint(*blocks)
            try:
                column.append(speedup(libraries, name, shape, TYPES[type_name]))
                cells.append(f"{column[-1]:.2f}")
            except NotReplayed as refusal:
                cells.append(f"{str(refusal).split()[0]} refuses")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    means = (f"{statistics.geometric_mean(column):.2f}" if column else "" for column in ratios)
    print("| geometric mean |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
