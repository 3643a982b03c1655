"""How a function that serves some calls becomes a kernel that answers all of them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from tilednn import _report
from tilednn.torch._counters import count_declined, count_served


@dataclass(frozen=True)
class Operator:
    """An ATen operator that we take over."""

    name: str
    # Takes the operator's arguments. It declines by returning the reason or by raising, and must
    # have changed no argument by then.
    serve: Callable[..., Any]
    # From the result and the positional arguments.
    multiply_adds: Callable[[Any, tuple[Any, ...]], int] = lambda result, arguments: 0

    def kernel(self) -> Callable[..., Any]:
        """Call it while PyTorch's own kernel is in place: it keeps that one for declined calls."""
        return self.in_front_of(torch.library.get_kernel(f"aten::{self.name}", "CPU").call_boxed)

    def in_front_of(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """Both `original` and the result take the dispatch keys, then the operator's arguments."""
        multiply_adds = self.multiply_adds
        serve, fall_back = _report.watch(self.name, self.serve, original, multiply_adds)

        def kernel(keys: torch.DispatchKeySet, *arguments: Any, **options: Any) -> Any:
            # The tracer would record our allocations and counting, and miss the kernel.
            if torch._C._is_tracing():
                return original(keys, *arguments, **options)
            # PyTorch gives its thread count to OpenMP when a thread first asks for it.
            torch.get_num_threads()
            try:
                result = serve(*arguments, **options)
            except (ValueError, TypeError, IndexError, RuntimeError):
                result = None  # If the call is bad, PyTorch says so in its own words.
            if result is None or type(result) is str:
                result = fall_back(keys, *arguments, **options)
                count_declined(multiply_adds(result, arguments))
            else:
                count_served(multiply_adds(result, arguments))
            return result

        return kernel


def register(kernels: dict[str, Callable[..., Any]]) -> torch.library.Library:
    """Put kernels in the place of PyTorch's for the CPU, for as long as the result lives."""
    library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name, kernel in kernels.items():
            library.impl(name, kernel, "CPU", with_keyset=True)  # type: ignore[no-untyped-call]
    return library
