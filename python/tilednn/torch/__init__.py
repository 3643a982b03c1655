"""Run PyTorch's eager CPU operators on tileDNN.

tilednn.torch.enable()  # until disable()

with tilednn.torch.enable():  # for one block
    model(batch)
"""

import threading
from typing import Literal, get_args

import torch

from tilednn.torch import _attention, _convolution, _lstm, _memory_bound, _normalization, _products
from tilednn.torch._counters import Counters, counters, reset_counters
from tilednn.torch._heap import keep_freed_memory
from tilednn.torch._operator import Operator, register

__all__ = ["Counters", "counters", "disable", "enable", "is_enabled", "reset_counters"]

Algorithm = Literal["auto", "direct"]


class _Switch:
    """The process's one registration with PyTorch's dispatcher."""

    def __init__(self) -> None:
        self.algorithm: Algorithm | None = None
        self._library: torch.library.Library | None = None
        self._lock = threading.Lock()

    def set(self, algorithm: Algorithm | None) -> Algorithm | None:
        """Serve with `algorithm`, or stop if it is None. Returns the setting that it replaces."""
        with self._lock:
            previous = self.algorithm
            if algorithm != previous:
                # Dropping a library brings back the kernels that it overrode.
                self._library = self.algorithm = None
                keep_freed_memory(algorithm is not None)
                if algorithm is not None:
                    self._library = _register(algorithm)
                    self.algorithm = algorithm
            return previous


def _operators(algorithm: Algorithm) -> list[Operator]:
    return [
        *_convolution.operators(direct=algorithm == "direct"),
        *_products.OPERATORS,
        *_attention.OPERATORS,
        *_lstm.OPERATORS,
        *_memory_bound.OPERATORS,
        *_normalization.OPERATORS,
    ]


def _register(algorithm: Algorithm) -> torch.library.Library:
    _lstm.register_backward()
    return register({operator.name: operator.kernel() for operator in _operators(algorithm)})


_switch = _Switch()


class _Restore:
    """On leaving a `with` block, puts back the setting that held before it."""

    def __init__(self, previous: Algorithm | None) -> None:
        self._previous = previous

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _switch.set(self._previous)


def enable(*, convolution: Algorithm = "auto") -> _Restore:
    """Send CPU convolutions, matrix products and more through tileDNN, in every thread.

    `convolution="direct"` rules out Winograd, which is faster and rounds a little differently.
    """
    if convolution not in get_args(Algorithm):
        raise ValueError(f"convolution must be 'auto' or 'direct', not {convolution!r}")
    return _Restore(_switch.set(convolution))


def disable() -> _Restore:
    """Give every operator back to PyTorch, however many times `enable` was called."""
    return _Restore(_switch.set(None))


def is_enabled() -> bool:
    """Whether calls now go through tileDNN."""
    return _switch.algorithm is not None
