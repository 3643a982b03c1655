"""Records the ATen calls of an FX graph by running it on fake tensors."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import torch
from torch import Tag, Tensor
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import GraphModule
from torch.overrides import enable_reentrant_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tilednn.torch._compiler.decompositions import decomposition_of
from tilednn.torch._compiler.values import Call, Graph, Size, Value, values_in

aten = torch.ops.aten


class UntraceableError(Exception):
    """The graph does something that a list of calls cannot stand for."""


def _global_state() -> tuple[object, ...]:
    return (
        torch.is_grad_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_autocast_dtype("cpu"),
    )


def _written(operator: OpOverload, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if operator is aten.native_batch_norm.default and arguments[5]:
        return arguments[3:5]  # Its schema keeps quiet about the running statistics.
    return [
        arguments[index] if index < len(arguments) else options.get(declared.name)
        for index, declared in enumerate(operator._schema.arguments)
        if declared.is_write
    ]


def _interleaves(shape: tuple[Size, ...], strides: tuple[Size, ...]) -> bool:
    """Whether an axis steps inside another's span, as after `unfold`. The library refuses that."""
    axes = [axis for axis in zip(strides, shape, strict=True) if set(map(type, axis)) == {int}]
    axes = sorted((stride, size) for stride, size in axes if stride and size > 1)
    return any(stride * size > outer for (stride, size), (outer, _) in pairwise(axes))


def _autocast_within(operator: OpOverload) -> Any:
    """The parts of a composite operator follow autocast, unless the whole has a rule of its own."""
    key = torch._C.DispatchKey.AutocastCPU
    with enable_reentrant_dispatch():
        is_on = torch.is_autocast_enabled("cpu")
    is_composite = operator._can_decompose()
    if is_on and is_composite and not operator.has_kernel_for_dispatch_key(key):
        return torch._C._SetExcludeDispatchKeyGuard(key, False)
    return nullcontext()


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs: list[Any], keeps_whole: Callable[..., bool]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._keeps_whole = keeps_whole
        # Holding each tensor keeps its `id` from being used again.
        self._known: dict[int, tuple[Tensor, Value]] = {}
        named = [self._name(x) if isinstance(x, Tensor) else self.convert(x) for x in inputs]
        self.graph = Graph(named, {}, [], None)

    def _name(self, tensor: Tensor) -> Value:
        if tensor.layout is not torch.strided or not (
            type(tensor) is FakeTensor or type(tensor) is Tensor
        ):
            raise UntraceableError
        shape, strides = self.convert(tuple(tensor.shape)), self.convert(tensor.stride())
        is_plain = tensor.is_cpu and 0 not in shape and not tensor.is_neg()
        is_plain = is_plain and not _interleaves(shape, strides)
        value = Value(shape, strides, tensor.dtype, is_plain, id(tensor.untyped_storage()))
        self._known[id(tensor)] = tensor, value
        return value

    def convert(self, tree: Any) -> Any:
        """With values for its tensors, and expressions for its symbolic numbers."""
        if isinstance(tree, Tensor):
            if id(tree) not in self._known:
                if isinstance(tree, FakeTensor):
                    raise UntraceableError
                self.graph.held[self._name(tree)] = tree
            return self._known[id(tree)][1]
        if isinstance(tree, list | tuple):
            return (list if isinstance(tree, list) else tuple)(map(self.convert, tree))
        if isinstance(tree, dict):
            return {name: self.convert(branch) for name, branch in tree.items()}
        if isinstance(tree, torch.SymInt | torch.SymFloat | torch.SymBool):
            expression = tree.node.expr
            return expression if expression.free_symbols else tree.node.pytype(expression)
        return tree

    def _result(self, result: Any, call: Call, given: list[Any]) -> Any:
        if isinstance(result, list | tuple):
            return [self._result(each, call, given) for each in result]
        if not isinstance(result, Tensor):
            return None
        memory = result.untyped_storage()
        shared = (x for x in given if isinstance(x, Tensor) and x.untyped_storage() is memory)
        base = self.convert(next(shared, None))
        value = self._name(result)
        value.maker, value.base = call, base
        return value

    def __torch_dispatch__(
        self, operator: OpOverload, types: Any, arguments: tuple[Any, ...] = (), options: Any = None
    ) -> Any:
        options = options or {}
        if operator.namespace == "prim":
            return operator(*arguments, **options)
        if Tag.data_dependent_output in operator.tags:
            raise UntraceableError
        given = tree_leaves((arguments, options))
        if not self._keeps_whole(operator, given):
            with self, _autocast_within(operator):
                result = decomposition_of(operator)(*arguments, **options)
            if result is not NotImplemented:
                return result

        named = self.convert(arguments), self.convert(options)
        call = Call(operator, *named, values_in(_written(operator, *named)))
        if operator is aten.lift_fresh.default:
            call.operator = aten.clone.default
        elif Tag.inplace_view in operator.tags:
            # Only the tensor's own sizes and strides change, so it is a view under the old name.
            if call.arguments[0].maker is None or operator.overloadpacket in _REALLOCATING:
                raise UntraceableError
            packet = getattr(aten, operator.overloadpacket.__name__.removesuffix("_"))
            call.operator, call.writes = getattr(packet, operator._overloadname), []

        result = operator(*arguments, **options)
        call.results = self._result(result, call, given)
        if Tag.inplace_view in operator.tags:
            call.results.base = call.arguments[0]
        if call.made or result is None:  # The others ask about sizes.
            self.graph.calls.append(call)
        return result


_REALLOCATING = (aten.resize_, aten.resize_as_, aten.set_)


def trace(module: GraphModule, inputs: list[Any], keeps_whole: Callable[..., bool]) -> Graph:
    """Autocast is applied, and composite operators are taken apart unless `keeps_whole`."""
    fakes = (x.fake_mode for x in inputs if isinstance(x, FakeTensor))
    fake_mode = next(fakes, None) or detect_fake_mode()
    if fake_mode is None:
        raise UntraceableError
    shapes, before = fake_mode.shape_env, _global_state()
    try:
        with (
            fake_mode,
            patch.object(fake_mode, "allow_non_fake_inputs", True),
            shapes.ignore_fresh_unbacked_symbols() if shapes else nullcontext(),
            enable_python_dispatcher(),
            torch._dynamo.utils.preserve_rng_state(),
            torch.set_grad_enabled(torch.is_grad_enabled()),
            torch._C._AutoDispatchBelowAutograd(),
            _Recorder(inputs, keeps_whole) as recorder,
        ):
            recorder.graph.outputs = recorder.convert(module.forward(*inputs))
            if _global_state() != before:
                raise UntraceableError
    except Exception as error:
        raise UntraceableError from error
    graph: Graph = recorder.graph
    return graph
