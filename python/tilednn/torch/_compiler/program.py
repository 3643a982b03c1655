"""What a compiled graph does at each call."""

import threading
import weakref
from collections import OrderedDict, defaultdict
from collections.abc import Container
from functools import partial
from typing import Any

import sympy
import torch
from torch import Tensor

from tilednn.torch._compiler.eager import run_call
from tilednn.torch._compiler.partition import Partition, Shapes
from tilednn.torch._compiler.schedule import schedule
from tilednn.torch._compiler.trace import UntraceableError
from tilednn.torch._compiler.values import (
    Environment,
    Graph,
    Value,
    address_of,
    resolve,
    symbols_in,
    values_in,
)
from tilednn.torch._compiler.weights import Watch

# A weight whose data is swapped, or that is paired with many others, is in many sets of weights.
MOST_COPIES_OF_A_WEIGHT = 4


class _Prepared:
    """All that is derived from one set of weights. Models of one class share a program."""

    def __init__(self, weights: list[Tensor], packs_at_once: bool) -> None:
        self.watch, self.bytes = Watch(weights), {id(x): x.nbytes for x in weights}
        self.folded: Environment = {}
        self.shapes: dict[Partition, Shapes] = defaultdict(partial(Shapes, packs_at_once))
        self.deaths: list[weakref.ref[torch.UntypedStorage]] = []


def _is_too_much(sets: list[_Prepared]) -> bool:
    distinct = {weight: size for each in sets for weight, size in each.bytes.items()}
    copied = sum(sum(each.bytes.values()) for each in sets)
    return copied > MOST_COPIES_OF_A_WEIGHT * sum(distinct.values())


def _symbol_sources(graph: Graph) -> dict[str, tuple[Any, ...]]:
    """For each symbol: the argument that gives it, and where among its sizes and strides."""
    sources: dict[str, tuple[Any, ...]] = {}
    for index, given in enumerate(graph.inputs):
        sizes = enumerate(given.shape + given.strides) if type(given) is Value else [(None, given)]
        for place, size in sizes:
            if isinstance(size, sympy.Symbol) and (place is None or size.name not in sources):
                sources[size.name] = index, place
    if symbols_in(graph.outputs).union(*(call.symbols for call in graph.calls)) - sources.keys():
        raise UntraceableError  # Some size depends on data.
    return sources


class Program:
    def __init__(self, graph: Graph, weights: Container[int]) -> None:
        self._graph, self._symbols = graph, _symbol_sources(graph)
        self._inputs = [x if type(x) is Value else None for x in graph.inputs]
        plan = schedule(graph, weights)
        self._folded = plan.folded
        self._prepared: OrderedDict[tuple[int, ...], _Prepared] = OrderedDict()
        self._has_overflowed = False
        self._lock = threading.RLock()

        packed = [x for step in plan.steps if type(step) is Partition for x in step.constants]
        derived = [x for call in plan.folded if not call.is_view for x in call.reads]
        roots = {x.root for x in packed + derived}
        self._weights = [index for index, x in enumerate(self._inputs) if x in roots]

        # Weights outlive the call anyway.
        lasting = {*values_in(graph.outputs), *plan.constants}
        last_reader = {x: step for step in plan.steps for x in (*step.made, *step.reads)}
        dead: dict[Any, list[Value]] = defaultdict(list)
        for value, step in last_reader.items():
            if value not in lasting:
                dead[step].append(value)
        self._steps = [(step, dead[step]) for step in plan.steps]
        folded = (x for call in plan.folded for x in call.made if x.root.maker)
        self._kept = [x for x in folded if x in last_reader]

    def _prepare(self, weights: list[Tensor], environment: Environment) -> _Prepared:
        key = tuple(map(address_of, weights))
        prepared = self._prepared.get(key)
        everything = self._prepared
        if prepared and not prepared.watch.sees_change(weights):
            everything.move_to_end(key)
            return prepared
        everything.pop(key, None)
        # Many sets in turn must not repack at every call.
        prepared = _Prepared(weights, packs_at_once=not self._has_overflowed)
        while _is_too_much([*everything.values(), prepared]):
            everything.popitem(last=False)
            self._has_overflowed = True
        scratch = environment.copy()
        for call in self._folded:
            run_call(call, scratch, is_folded=True)
        prepared.folded = {x: scratch[x] for x in self._kept}
        everything[key] = prepared
        prepared.deaths = [
            weakref.ref(x.untyped_storage(), lambda _: everything.pop(key, None)) for x in weights
        ]
        return prepared

    def run(self, arguments: list[Any]) -> Any:
        """Empties `arguments`, so that each tensor is freed after its last use."""
        environment: Environment = dict(zip(self._inputs, arguments, strict=True))
        environment |= self._graph.held
        for name, (index, place) in self._symbols.items():
            given = arguments[index]
            environment[name] = given if place is None else (*given.shape, *given.stride())[place]
        weights = list(map(arguments.__getitem__, self._weights))
        arguments.clear()

        torch.get_num_threads()  # PyTorch gives its count to OpenMP when a thread first asks.
        with torch.no_grad(), torch._C._DisableAutocast():
            with self._lock:
                prepared = self._prepare(weights, environment)
            environment |= prepared.folded
            for step, dead in self._steps:
                if isinstance(step, Partition):
                    with self._lock:
                        compiled = step.compiled_for(environment, prepared.shapes[step])
                    step.run(environment, compiled)
                else:
                    run_call(step, environment)
                for value in dead:
                    del environment[value]
        return resolve(self._graph.outputs, environment)
