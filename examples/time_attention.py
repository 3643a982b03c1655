"""Time attention through the graph API and in eager PyTorch, and print a Markdown table."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

import tilednn
import tilednn.torch
from graph_client import Graph
from tilednn.bench.library import OURS, PEER, Library
from two_libraries import Side, add_library_options, both_libraries, measure


class Problem(NamedTuple):
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    depth: int
    mask: Literal["none", "padding", "causal"] = "none"


PROBLEMS = {
    "bert-128": Problem(1, 12, 12, 128, 128, 64, "padding"),
    "bert-8x384": Problem(8, 12, 12, 384, 384, 64, "padding"),
    "vit-50": Problem(1, 12, 12, 50, 50, 64),
    "vit-197": Problem(1, 12, 12, 197, 197, 64),
    "gpt2-prefill": Problem(1, 12, 12, 1024, 1024, 64, "causal"),
    "gpt2-decoding": Problem(1, 12, 12, 1, 100, 64),
    "whisper": Problem(1, 6, 6, 1500, 1500, 64),
    "diffusion-40": Problem(1, 8, 8, 4096, 4096, 40),
    "diffusion-80": Problem(1, 8, 8, 4096, 4096, 80),
    "llama-prefill": Problem(1, 32, 8, 512, 512, 128, "causal"),
    "llama-decoding": Problem(1, 32, 8, 1, 4096, 128),
}
TYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}


class Inputs:
    """Heads lie side by side, as projections leave them; a decoder's cache is dense."""

    def __init__(self, problem: Problem, dtype: torch.dtype) -> None:
        def heads(count: int, rows: int) -> Tensor:
            values = (
                torch.randn(problem.batch, rows, count, problem.depth).to(dtype).transpose(1, 2)
            )
            return values.contiguous() if problem.queries == 1 else values

        self.query = heads(problem.heads, problem.queries)
        self.key, self.value = (heads(problem.key_heads, problem.keys) for _ in range(2))
        self.is_causal, self.mask = problem.mask == "causal", None
        if problem.mask == "padding":
            self.mask = torch.zeros(problem.batch, 1, 1, problem.keys, dtype=dtype)
            self.mask[..., -problem.keys // 8 :] = torch.finfo(dtype).min

    def attend(self) -> Tensor:
        tensors = self.query, self.key, self.value, self.mask
        return scaled_dot_product_attention(*tensors, is_causal=self.is_causal, enable_gqa=True)


def as_graph(
    library: Library, owner: ExitStack, given: Inputs, stores_mask: bool
) -> Iterator[Side]:
    """oneDNN's documented pattern. A causal mask is stored, or made of indices."""
    query, key, value, mask = given.query, given.key, given.value, given.mask
    result = destination = torch.empty(query.shape, dtype=query.dtype)
    if query.shape[1] != key.shape[1]:
        query, destination = (
            torch.unflatten(each, 1, (key.shape[1], -1)) for each in (query, result)
        )
        key, value = key.unsqueeze(2), value.unsqueeze(2)
    graph, shape = Graph(library, owner), (*query.shape[:-1], key.shape[-2])
    inner = partial(torch.empty, shape, device="meta")
    scores = graph.add("matmul", [query, key], inner(), transpose_b=True)
    scale = torch.tensor([query.shape[-1] ** -0.5])
    scores = graph.add("multiply", [scores, scale], inner())
    if given.is_causal and stores_mask:
        mask = torch.full(shape[-2:], -torch.inf, dtype=query.dtype).triu(1)
    elif given.is_causal:
        indices = [
            graph.add("gen_index", [scores], inner(dtype=torch.int32), axis=axis)
            for axis in (-2, -1)
        ]
        is_seen = graph.add("greater_equal", indices, inner(dtype=torch.bool))
        scores = graph.add("select", [is_seen, scores, torch.tensor([-torch.inf])], inner())
    if mask is not None:
        scores = graph.add("add", [scores, mask[(None,) * (len(shape) - mask.dim())]], inner())
    weights = graph.add("softmax", [scores], inner(dtype=query.dtype), axis=-1)
    graph.add("matmul", [weights, value], destination)
    if len(partitions := graph.partitions()) == 1:
        yield Side(library.name, graph.compile(partitions[0]), result)


def check(sides: list[Side], given: Inputs) -> None:
    right = given.attend()
    tolerance = 1e-4 if right.dtype == torch.float32 else 3e-2
    for side in sides:
        with side.switch():
            answer = side.call()
        got = answer if side.result is None else side.result
        torch.testing.assert_close(got, right, atol=tolerance, rtol=0, msg=f"{side.name} differs")


def compare(libraries: list[Library], given: Inputs, rounds: int) -> str:
    with ExitStack() as owner:
        sides = [
            Side("PyTorch", given.attend),
            Side("eager", given.attend, None, tilednn.torch.enable),
        ]
        for library in libraries:
            for stores_mask in {False, given.is_causal}:
                sides += as_graph(library, owner, given, stores_mask)
        check(sides, given)
        seconds = measure(sides, rounds)

    def columns(peer: str, ours: str) -> str:
        if peer not in seconds or ours not in seconds:
            return "| | | not fused"
        ratio = seconds[peer] / seconds[ours]
        return f"| {seconds[peer] * 1e3:.3f} | {seconds[ours] * 1e3:.3f} | {ratio:.2f}x"

    return f"{columns(PEER, OURS)} {columns('PyTorch', 'eager')} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--types", nargs="+", choices=TYPES, default=["f32", "bf16"])
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side is timed for")
    add_library_options(parser)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    libraries, threads = both_libraries(arguments), torch.get_num_threads()
    torch.manual_seed(0)
    print(f"oneDNN {libraries[0].version}, PyTorch {torch.__version__}, {threads} threads, in ms\n")
    print("| problem | type | oneDNN's graph | ours | speed-up | PyTorch | with ours | speed-up |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    for name in arguments.problems:
        for type_name in arguments.types:
            given = Inputs(PROBLEMS[name], TYPES[type_name])
            print(
                f"| {name} | {type_name} {compare(libraries, given, arguments.rounds)}", flush=True
            )


if __name__ == "__main__":
    main()
