"""How a function that serves some calls becomes a kernel that answers all of them."""

import ctypes
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from tilednn import _native, _report
from tilednn.torch._counters import count_declined, count_served

_native.import_torch(ctypes.CDLL(torch._C.__file__)._handle)


@dataclass(frozen=True)
class Operator:
    """An ATen operator that we take over."""

    name: str
    # Takes the operator's arguments. It declines by returning the reason or by raising, and must
    # have changed no argument by then. It runs once for each signature, whose later calls repeat
    # its calls of `_native`, so it must compute nothing with PyTorch's operators.
    serve: Callable[..., Any]
    # From the result and the positional arguments.
    multiply_adds: Callable[[Any, tuple[Any, ...]], int] = lambda result, arguments: 0
    # What else `serve` depends on.
    settings: tuple[Callable[[], object], ...] = ()

    def kernel(self) -> Callable[..., Any]:
        """Call it while PyTorch's own kernel is in place: it keeps that one for declined calls."""
        return self.in_front_of(torch.library.get_kernel(f"aten::{self.name}", "CPU").call_boxed)

    def in_front_of(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """Both `original` and the result take the dispatch keys, then the operator's arguments."""
        multiply_adds = self.multiply_adds
        serve, fall_back = _report.watch(self.name, self.serve, original, multiply_adds)
        is_watched = serve is not self.serve

        def decide(keys: object, *arguments: Any, **options: Any) -> tuple[Any, bool | None, int]:
            # The tracer would record our allocations and counting, and miss the kernel.
            if torch._C._is_tracing():
                return original(keys, *arguments, **options), None, 0
            try:
                result = serve(*arguments, **options)
            except (ValueError, TypeError, IndexError, RuntimeError):
                result = None  # If the call is bad, PyTorch says so in its own words.
            is_served = not (result is None or type(result) is str)
            # A refusal by `_native` may be due to the values.
            is_final = result is not None and not is_watched
            if not is_served:
                result = fall_back(keys, *arguments, **options)
            work = multiply_adds(result, arguments)
            (count_served if is_served else count_declined)(work)
            return result, is_served if is_final else None, work

        # PyTorch gives its thread count to OpenMP when a thread first asks for it.
        settings = torch.get_num_threads, torch._C._is_tracing, *self.settings
        return _native.Kernel(decide, original, count_served, count_declined, settings).call


def register(kernels: dict[str, Callable[..., Any]]) -> torch.library.Library:
    """Put kernels in the place of PyTorch's for the CPU, for as long as the result lives."""
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name, kernel in kernels.items():
            library.impl(name, kernel, "CPU", with_keyset=True)  # type: ignore[no-untyped-call]
    return library
