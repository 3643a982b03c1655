"""The kernels that stand in for PyTorch's. Each serves a call or hands it to the original."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._counters import count_declined, count_served

# Measured: below this many multiply-adds, a product is sooner done by declining it. Convolutions
# have no such size, because some of the smallest are the ones that PyTorch is slowest at.
SMALLEST_PRODUCT = 16_384


def _may_serve(tensor: Tensor, family: Literal["conv", "matmul"]) -> bool:
    # Whoever allows bf16 arithmetic wants PyTorch's, which is faster than any in f32.
    return (
        tensor.dtype is torch.float32
        and torch._C._get_fp32_precision_getter("mkldnn", family) != "bf16"
    )


def _result_is_channels_last(source: Tensor, weight: Tensor, options: tuple[Any, ...]) -> bool:
    """Ask PyTorch, whose answer depends on the backend that it would pick."""
    backend = torch._C._select_conv_backend(source, weight, *options)
    if source.dim() == 3:
        # PyTorch makes a 1-D source contiguous, then convolves in 2-D.
        weight = weight.unsqueeze(2)
        source = source.unsqueeze(2) if source.is_contiguous() else weight
    memory_format = torch._C._conv_determine_backend_memory_format(source, weight, backend)
    return memory_format != torch.contiguous_format


def _convolution(direct: bool, source: Tensor, weight: Tensor, *options: Any) -> Tensor | None:
    if not (_may_serve(source, "conv") and source.numel() and weight.numel()):
        return None
    channels_last = _result_is_channels_last(source, weight, options)
    bias, stride, padding, dilation, transposed, output_padding, groups = options
    return _native.convolution(
        source, weight, bias, stride, padding, dilation, transposed, output_padding, groups,
        direct, channels_last, source.new_empty_strided,
    )  # fmt: skip


def _product(
    rank: int,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    activation: Literal["", "relu", "gelu"] = "",
) -> Tensor | None:
    if a.numel() * b.shape[-1] < SMALLEST_PRODUCT or a.dim() != rank or not _may_serve(a, "matmul"):
        return None
    return _native.matmul(a, b, bias, activation, a.new_empty_strided)


def _addmm(bias: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor | None:
    return _product(2, a, b, bias) if beta == alpha == 1 else None


def _addmm_activation(
    bias: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1, use_gelu: bool = False
) -> Tensor | None:
    return _product(2, a, b, bias, "gelu" if use_gelu else "relu") if beta == alpha == 1 else None


def _convolution_work(result: Tensor, arguments: tuple[Any, ...]) -> int:
    source, weight, transposed = arguments[0], arguments[1], arguments[6]
    elements: int = (source if transposed else result).numel()
    return elements and elements * weight.numel() // weight.shape[0]


def _product_work(result: Tensor, arguments: tuple[Any, ...]) -> int:
    depth: int = arguments[-1].shape[-2]
    return result.numel() * depth


def _override(
    name: str,
    serve: Callable[..., Tensor | None],
    multiply_adds: Callable[[Tensor, tuple[Any, ...]], int],
) -> Callable[..., Tensor]:
    """Make a kernel of `serve`, which declines a call by returning None or by raising."""
    original = torch.library.get_kernel(f"aten::{name}", "CPU").call_boxed

    def kernel(keys: torch.DispatchKeySet, *arguments: Any, **options: Any) -> Tensor:
        # PyTorch gives its thread count to OpenMP when a thread first asks for it.
        torch.get_num_threads()
        try:
            result = serve(*arguments, **options)
        except (ValueError, IndexError, RuntimeError):
            result = None  # If the call is bad, PyTorch says so in its own words.
        if result is None:
            result = original(keys, *arguments, **options)
            count_declined(multiply_adds(result, arguments))
        else:
            count_served(multiply_adds(result, arguments))
        return result

    return kernel


def kernels(*, direct: bool) -> dict[str, Callable[..., Tensor]]:
    """By ATen operator. Call it while PyTorch's own kernels are in place: it keeps them."""
    operators: list[tuple[str, Callable[..., Tensor | None], Callable[..., int]]] = [
        ("convolution", partial(_convolution, direct), _convolution_work),
        ("mm", partial(_product, 2), _product_work),
        ("bmm", partial(_product, 3), _product_work),
        ("addmm", _addmm, _product_work),
        ("_addmm_activation", _addmm_activation, _product_work),
    ]
    return {name: _override(name, serve, work) for name, serve, work in operators}
