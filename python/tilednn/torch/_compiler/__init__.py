"""The back end of `torch.compile(model, backend="tilednn")`.

`trace` records a graph's ATen calls, `rules` spells them in the library's graph API, `schedule`
gathers them into partitions, and `program` runs those among the calls that stay with PyTorch.
Fusion is the library's work.
"""

from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx import GraphModule, Interpreter, Node

from tilednn.torch._compiler.eager import EagerInterpreter
from tilednn.torch._compiler.program import Program
from tilednn.torch._compiler.rules import keeps_whole
from tilednn.torch._compiler.trace import UntraceableError, trace
from tilednn.torch._compiler.weights import is_worth_watching
from tilednn.torch._heap import keep_freed_memory


def _needs_autograd(node: Node) -> bool:
    if node.op == "placeholder":
        return False
    module = getattr(node.target, "__module__", None) or ""
    results = torch.utils._pytree.tree_leaves(node.meta.get("example_value"))
    return any(name in module for name in ("functorch", "forward_ad")) or any(
        x.grad_fn or (x.requires_grad and torch.is_grad_enabled())
        for x in results
        if isinstance(x, Tensor)
    )


def _is_weight(node: Node, example: Any) -> bool:
    """Dynamo marks the parameters and buffers of modules."""
    is_static = "_dynamo_static_input_type" in node.meta.get("tensor_dict", ())
    return is_static and is_worth_watching(example)


def _program(graph: GraphModule, examples: str, weights: Container[int]) -> Program:
    inputs = [node.meta.get(examples) for node in graph.graph.find_nodes(op="placeholder")]
    return Program(trace(graph, inputs, keeps_whole), weights)


def _compile_aten(graph: GraphModule, inputs: Sequence[Any], packs: bool = False) -> Any:
    """For the graphs of AOTAutograd, which takes a function of one list."""
    weights = torch._guards.TracingContext.get().fw_metadata.static_input_indices if packs else ()  # type: ignore[union-attr]
    try:
        run = partial(_program(graph, "val", set(weights)).run)
    except UntraceableError:
        run = partial(lambda arguments: EagerInterpreter(graph).boxed_run(arguments))
    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def _compile_backward(graph: GraphModule, inputs: Sequence[Any]) -> Any:
    """No guard has seen the gradients that it will be given."""
    fused = _compile_aten(graph, inputs)
    nodes = graph.graph.find_nodes(op="placeholder")
    gradients = [index for index, node in enumerate(nodes) if node.name.startswith("tangents")]

    def run(arguments: list[Any]) -> Any:
        given = [index for index in gradients if isinstance(arguments[index], Tensor)]
        is_batched = not all(torch._C._has_storage(arguments[index]) for index in given)
        if is_batched or forward_ad._current_level >= 0:
            return Interpreter(graph).boxed_run(arguments)
        for index in given:
            arguments[index] = arguments[index].resolve_neg()
        return fused(arguments)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def _compile(graph: GraphModule, inputs: Sequence[Any], packs: bool) -> Callable[..., Any]:
    # Inference needs none of AOTAutograd's work, which would add a quarter to the first call.
    if not any(map(_needs_autograd, graph.graph.nodes)):
        given = zip(graph.graph.find_nodes(op="placeholder"), inputs, strict=True)
        weights = {index for index, pair in enumerate(given) if packs and _is_weight(*pair)}
        try:
            program = _program(graph, "example_value", weights)
        except UntraceableError:
            pass  # AOTAutograd takes apart subclasses, higher-order operators and the like.
        else:
            return lambda *arguments: program.run(list(arguments))
    from torch._dynamo.backends.common import aot_autograd  # It takes a third of a second.

    return aot_autograd(
        fw_compiler=_compile_aten,
        bw_compiler=_compile_backward,
        inference_compiler=partial(_compile_aten, packs=packs),
        keep_inference_input_mutations=True,
    )(graph, inputs)


def backend(
    graph: GraphModule,
    inputs: Sequence[Any],
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """With the option `pack_weights` false, each call reads the weights where they lie.

    `mode` tunes Inductor, and means nothing here.
    """
    options = {"pack_weights": True, **(options or {})}
    packs = options.pop("pack_weights")
    if options:
        raise ValueError(f"tileDNN's only option is 'pack_weights', not {next(iter(options))!r}")
    keep_freed_memory(True)
    fused = _compile(graph, inputs, packs)
    # Inside a dual level any tensor may have a tangent, which only PyTorch's operators carry on.
    # Dynamo looks for tangents when it traces, but not at later calls.
    return lambda *arguments: (graph if forward_ad._current_level >= 0 else fused)(*arguments)
