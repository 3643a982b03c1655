"""A traced graph: tensors, the ATen calls between them, and sizes that vary from run to run."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from types import CodeType
from typing import Any

import sympy
import torch
from torch._ops import OpOverload
from torch.utils._sympy.printers import PythonPrinter

# An integer, or a SymPy expression. Comparing two adds no guard: unlike forms are just unequal.
Size = Any
# What a run knows so far: a tensor for each `Value`, and a number for each symbol's name.
Environment = dict[Any, Any]


# `data_ptr` asks to write, which would clear the marks that `weights` relies on.
address_of: Callable[[torch.Tensor], int] = torch.Tensor.const_data_ptr  # type: ignore[attr-defined]


@dataclass(eq=False)
class Value:
    """A tensor, as one call left it."""

    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    dtype: torch.dtype
    is_plain: bool  # On the CPU, not empty, and its memory holds its very values, in tidy rows.
    memory: int  # The same for all that shared a storage in the trace.
    maker: "Call | None" = None
    base: "Value | None" = None  # The maker's argument whose memory it shares.
    is_changed: bool = False  # Of a root: whether some call writes to its memory.

    @property
    def is_written(self) -> bool:
        return self.root.is_changed

    @property
    def root(self) -> "Value":
        return self.base.root if self.base else self

    @property
    def elements(self) -> Size:
        return math.prod(self.shape)


@dataclass(eq=False)
class Call:
    operator: OpOverload
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    writes: list[Value]  # The arguments that it changes.
    results: Any = None  # A value or None, or a sequence of those.
    copies_first: bool = False  # An in-place operator that is to leave its argument alone.
    reads: list[Value] = field(init=False)

    def __post_init__(self) -> None:
        self.reads = values_in((self.arguments, self.options))

    @property
    def made(self) -> list[Value]:
        return values_in(self.results)

    @property
    def is_view(self) -> bool:
        return not self.writes and any(value.base for value in self.made)

    @property
    def symbols(self) -> set[str]:
        return symbols_in((self.arguments, self.options, self.results))

    def all_arguments(self) -> list[Any]:
        """In the schema's order, with its defaults."""
        rest = self.operator._schema.arguments[len(self.arguments) :]
        return [*self.arguments, *(self.options.get(a.name, a.default_value) for a in rest)]


@dataclass
class Graph:
    inputs: list[Any]  # Values and sizes, one for each argument.
    held: dict[Value, torch.Tensor]  # The tensors that the graph brings along.
    calls: list[Call]
    outputs: Any


def _leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, list | tuple | dict):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(branch)
    else:
        yield tree


def values_in(tree: Any) -> list[Value]:
    return [leaf for leaf in _leaves(tree) if type(leaf) is Value]


def symbols_in(tree: Any) -> set[str]:
    names: set[str] = set()
    for leaf in _leaves(tree):
        for size in (*leaf.shape, *leaf.strides) if type(leaf) is Value else (leaf,):
            if isinstance(size, sympy.Basic):
                names.update(symbol.name for symbol in size.free_symbols)
    return names


@cache
def _code_of(expression: sympy.Basic) -> CodeType:
    return compile(PythonPrinter().doprint(expression), "<size>", "eval")


_MODULES = {"math": math, "torch": torch}


def resolve(tree: Any, environment: Environment) -> Any:
    """The tree with this run's tensors for its values, and numbers for its expressions."""
    kind = type(tree)
    if kind is Value:
        return environment[tree]
    if kind is tuple or kind is list:
        return kind([resolve(branch, environment) for branch in tree])
    if kind is dict:
        return {name: resolve(branch, environment) for name, branch in tree.items()}
    return eval(_code_of(tree), _MODULES, environment) if isinstance(tree, sympy.Basic) else tree
