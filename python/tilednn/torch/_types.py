"""Which element types are served on this CPU, and in what arithmetic."""

from typing import Literal

import torch
from torch import Tensor

FLOATS = (torch.float32, torch.bfloat16, torch.float16)
AMX = {torch.bfloat16: "amx_bf16", torch.float16: "amx_fp16", torch.int8: "amx_int8"}
AMX_IS_FASTER = "PyTorch multiplies this type with AMX"
CPU_FEATURES = {name for name, value in torch.cpu.get_capabilities().items() if value is True}


def cpu_has(feature: str) -> bool:
    return feature in CPU_FEATURES


def multiplies(dtype: torch.dtype) -> bool:
    """PyTorch is faster in a type for which it has AMX."""
    return AMX.get(dtype) not in CPU_FEATURES


def allows_bf16(
    family: Literal["conv", "matmul", "rnn"], first: Tensor, *others: Tensor | None
) -> bool:
    """Whether `fp32_precision` lets these operands of a product be rounded to bf16.

    Declines the call unless they have one floating type, in whose arithmetic we multiply.
    """
    dtype = first.dtype
    for tensor in others:
        if tensor is not None and tensor.dtype is not dtype:
            raise ValueError("the operands have different types")
    allowed = (
        dtype is torch.float32 and torch._C._get_fp32_precision_getter("mkldnn", family) == "bf16"
    )
    if dtype not in FLOATS:
        raise ValueError(f"the type is {dtype}")
    if not multiplies(torch.bfloat16 if allowed else dtype):
        raise ValueError(AMX_IS_FASTER)
    return allowed
