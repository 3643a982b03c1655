"""A run of calls that the library takes as one graph, compiled for each shape that it meets."""

import warnings
from collections import OrderedDict
from collections.abc import Container
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import sympy
import torch
from torch import Tensor

from tilednn import _native, _report
from tilednn.torch._compiler.eager import run_call
from tilednn.torch._compiler.ops import Op, Operand
from tilednn.torch._compiler.values import Call, Environment, Value, address_of, resolve, symbols_in
from tilednn.torch._counters import count_served

# Each packed shape holds a copy of the weights, so only shapes that come back get one.
MOST_PACKED_SHAPES = 4
CALLS_BEFORE_PACKING = 2
MOST_SHAPES = 64

_TYPES = {
    torch.float32: "f32",
    torch.bfloat16: "bf16",
    torch.float16: "f16",
    torch.int32: "s32",
    torch.bool: "boolean",
}


def _build(
    inputs: tuple[Any, ...], numbers: tuple[str, ...], *rest: Any
) -> tuple[_native.Graph, Tensor]:
    """A graph, and its last inputs. `float.hex` tells zeros apart and makes NaN equal to itself."""
    literals = torch.tensor(list(map(float.fromhex, numbers)), dtype=torch.float32, device="cpu")
    return _native.Graph(inputs + (("f32", (), (), True),) * len(numbers), *rest), literals


# Without packed weights a graph is its description alone, so a model's layers share it.
_build_shared = lru_cache(maxsize=256)(_build)


@dataclass
class _Compiled:
    graph: _native.Graph | None  # None if the library refused these shapes.
    literals: Tensor | None
    constants: list[int]  # The addresses of the weights and the literals.
    results: list[tuple[tuple[int, ...], tuple[int, ...], torch.dtype]]
    multiply_adds: int
    calls: int = 0


@dataclass
class Shapes:
    """What a partition has compiled for one set of weights, the longest unused first."""

    packs_at_once: bool  # If its shapes are fixed.
    packed: OrderedDict[Any, _Compiled] = field(default_factory=OrderedDict)
    unpacked: OrderedDict[Any, _Compiled] = field(default_factory=OrderedDict)
    patience: int = CALLS_BEFORE_PACKING


def _hashable(attribute: Any) -> Any:
    if isinstance(attribute, list | tuple):
        return tuple(map(_hashable, attribute))
    return int(attribute) if isinstance(attribute, sympy.Integer) else attribute


class Partition:
    def __init__(
        self,
        calls: list[Call],
        made: list[Value],
        spelling: dict[Value, Operand],
        constants: Container[Value],
    ) -> None:
        """`calls` are in order, and `made` are those of their results that are wanted."""
        self.made, self._calls = made, calls
        own = {x: spelling[x] for call in calls for x in call.made if x in spelling}
        ops, leaves = _operations(own, made)
        self._numbers = numbers = [leaf for leaf in leaves if type(leaf) is not Value]
        self.constants = [leaf for leaf in leaves if type(leaf) is Value and leaf in constants]
        self._variables = [x for x in leaves if type(x) is Value and x not in constants]
        inside = {x for call in calls for x in call.made}
        self.reads = [x for call in calls for x in call.reads if x not in inside] + self._variables
        self.reads += self.constants

        # The library numbers its inputs, and then each operation's result.
        ids: dict[Any, int] = {
            x: index for index, x in enumerate([*self._variables, *self.constants, *numbers, *ops])
        }
        self._ops = tuple(
            (
                each.kind,
                tuple(ids[x] for x in inputs),
                _TYPES[each.dtype or value.dtype],
                tuple((name, _hashable(given)) for name, given in each.attributes.items()),
            )
            for each, (value, inputs) in ops.items()
        )
        last = {value: each for each, (value, _) in ops.items()}
        self._results = tuple((ids[last[x]], x.shape, x.strides) for x in made)
        self._multiply_adds = sum(each.multiply_adds for each in ops)
        self._symbols = sorted(symbols_in((numbers, self._ops, self._results, self._multiply_adds)))
        self._varying_ops = {index for index, each in enumerate(self._ops) if symbols_in(each)}

    def _compile(self, environment: Environment, packs: bool) -> _Compiled:
        constants = [environment[x] for x in self.constants]
        variables = [environment[x] for x in self._variables]
        numbers = tuple(
            x if type(x) is str else float(resolve(x, environment)).hex() for x in self._numbers
        )
        inputs = tuple(
            (_TYPES[x.dtype], tuple(x.shape), x.stride(), is_constant)
            for tensors, is_constant in ((variables, False), (constants, packs))
            for x in tensors
        )
        ops = tuple(
            resolve(each, environment) if index in self._varying_ops else each
            for index, each in enumerate(self._ops)
        )
        results = resolve(self._results, environment)
        addresses = [address_of(x) for x in constants]
        graph = literals = None
        try:
            graph, literals = (_build if packs else _build_shared)(inputs, numbers, ops, results)
            first = address_of(literals)
            addresses += range(first, first + literals.nbytes, literals.itemsize)
        except ValueError as error:
            if all(0 not in each[1] for each in (*inputs, *results)):
                warnings.warn(f"tileDNN leaves part of a graph to PyTorch: {error}", stacklevel=1)
        return _Compiled(
            graph,
            literals,
            addresses,
            [(*each[1:], x.dtype) for each, x in zip(results, self.made, strict=True)],
            resolve(self._multiply_adds, environment),
        )

    def compiled_for(self, environment: Environment, shapes: Shapes) -> _Compiled:
        """The caller holds the lock that guards `shapes`."""
        tensors = [environment[x] for x in self._variables]
        key = *((x.shape, x.stride()) for x in tensors), *(environment[x] for x in self._symbols)
        if key in shapes.packed:
            shapes.packed.move_to_end(key)
            return shapes.packed[key]

        compiled = shapes.unpacked.pop(key, None)
        is_fixed = shapes.packs_at_once and not (self._symbols or shapes.packed)
        if self.constants and (is_fixed or (compiled and compiled.calls >= shapes.patience)):
            if len(shapes.packed) == MOST_PACKED_SHAPES:
                shapes.packed.popitem(last=False)
                shapes.patience *= 2  # Many shapes in turn must not repack at every call.
            shapes.packed[key] = self._compile(environment, packs=True)
            return shapes.packed[key]

        shapes.unpacked[key] = compiled = compiled or self._compile(environment, packs=False)
        if len(shapes.unpacked) > MOST_SHAPES:
            shapes.unpacked.popitem(last=False)
        compiled.calls += 1
        return compiled

    def run(self, environment: Environment, compiled: _Compiled) -> None:
        inputs = [address_of(environment[x]) for x in self._variables]
        if compiled.graph is None or 0 in inputs:  # Autograd's tensors of zeros have no memory.
            scratch = environment.copy()
            for call in self._calls:
                run_call(call, scratch)
            environment.update((x, scratch[x]) for x in self.made)
            return
        inputs += compiled.constants
        results = [
            torch.empty_strided(shape, strides, dtype=dtype, device="cpu")
            for shape, strides, dtype in compiled.results
        ]
        count_served(_run(compiled.graph, inputs, results, compiled.multiply_adds))
        environment.update(zip(self.made, results, strict=True))


def _execute(graph: _native.Graph, inputs: list[int], results: list[Tensor], work: int) -> int:
    graph.run(inputs, [x.data_ptr() for x in results])
    return work


_run, _ = _report.watch("compiled graph", _execute, _execute, lambda work, arguments: work)


def _operations(
    own: dict[Value, Operand], wanted: list[Value]
) -> tuple[dict[Op, tuple[Value, list[Any]]], list[Any]]:
    """The operations that `wanted` depend on, in order, and the leaves that those read.

    Each operation comes with the value that it helps to make, and its inputs: other operations,
    values from outside, expressions, or numbers in hexadecimal.
    """
    ops: dict[Op, tuple[Value, list[Any]]] = {}
    ends: dict[Value, Any] = {}

    def add(operand: Operand, value: Value) -> Any:
        if isinstance(operand, Op):
            if operand not in ops:
                ops[operand] = value, [add(x, value) for x in operand.inputs]
            return operand
        return operand.hex() if isinstance(operand, float) else ends.get(operand, operand)

    live: set[Any] = set()
    is_wanted = set(wanted)
    for value, spelt in own.items():
        if value in is_wanted and not isinstance(spelt, Op):
            spelt = Op("reorder", (spelt,), None, {})  # A result has memory of its own.
        ends[value] = add(spelt, value)
    live.update(ends[value] for value in wanted)
    for each, (_, inputs) in reversed(ops.items()):
        if each in live:
            live.update(inputs)
    ops = {each: given for each, given in ops.items() if each in live}
    read = dict.fromkeys(x for _, inputs in ops.values() for x in inputs)
    return ops, [x for x in read if x not in ops]
