"""Runs a call that no partition holds: on an eager kernel of ours if that is faster."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import Interpreter
from torch.utils._pytree import tree_leaves

import tilednn.torch
from tilednn.torch._compiler.values import Call, Environment, resolve

aten = torch.ops.aten


def _functional_batch_norm(source: Tensor, weight: Any, bias: Any, *rest: Any) -> tuple[Any, ...]:
    """AOTAutograd's form of the operator returns the running statistics."""
    statistics, kernel = [x.clone() for x in rest[:2]], _kernel(aten.native_batch_norm.default)
    return *kernel(source, weight, bias, *statistics, *rest[2:]), *statistics


@cache
def _kernel(operator: OpOverload) -> Callable[..., Any]:
    if operator is aten._native_batch_norm_legit_functional.default:
        return _functional_batch_norm
    ours = {f"aten.{each.name}.default": each for each in tilednn.torch._operators("auto")}
    if str(operator) not in ours:
        return operator
    served = partial(ours[str(operator)].in_front_of(lambda _, *a, **k: operator(*a, **k)), None)
    return lambda *a, **k: (operator if tilednn.torch.is_enabled() else served)(*a, **k)


def has_eager_kernel(operator: OpOverload) -> bool:
    return _kernel(operator) is not operator


class EagerInterpreter(Interpreter):
    """Runs a whole graph of ATen calls so, if it cannot be traced."""

    def call_function(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = (x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor))
        if isinstance(target, OpOverload) and all(map(_is_ordinary, tensors)):
            target = _kernel(target)
        return target(*args, **kwargs)


def _is_ordinary(tensor: Tensor) -> bool:
    is_dense = type(tensor) in (Tensor, torch.nn.Parameter) and tensor.layout is torch.strided
    return is_dense and tensor.is_cpu and tensor.numel() > 0


def run_call(call: Call, environment: Environment, is_folded: bool = False) -> None:
    arguments = resolve(call.arguments, environment)
    if call.copies_first:
        arguments = arguments[0].clone(), *arguments[1:]
    is_plain = not is_folded and all(x.is_plain for x in call.reads)
    # Only the dispatcher tells autograd that a tensor of the caller's has changed.
    is_seen = any(not x.root.maker for x in call.writes) and call.operator._schema.is_mutable
    kernel = _kernel(call.operator) if is_plain and not is_seen else call.operator
    results = kernel(*arguments, **resolve(call.options, environment))
    if type(call.results) is list:
        environment.update(zip(call.results, results, strict=True))
    else:
        environment[call.results] = results
