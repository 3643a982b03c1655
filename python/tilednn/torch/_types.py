"""Which element types are served on this CPU, and in what arithmetic."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
from torch import Tensor

Family = Literal["conv", "matmul", "rnn"]

FLOATS = (torch.float32, torch.bfloat16, torch.float16)
AMX = {torch.bfloat16: "amx_bf16", torch.float16: "amx_fp16", torch.int8: "amx_int8"}
AMX_IS_FASTER = "PyTorch multiplies this type with AMX"
EMPTY = "a tensor is empty"
CPU_FEATURES = {name for name, value in torch.cpu.get_capabilities().items() if value is True}


def cpu_has(feature: str) -> bool:
    return feature in CPU_FEATURES


def multiplies(dtype: torch.dtype) -> bool:
    """PyTorch is faster in a type for which it has AMX."""
    return AMX.get(dtype) not in CPU_FEATURES


def precision_of(family: Family) -> Callable[[], str]:
    return partial(torch._C._get_fp32_precision_getter, "mkldnn", family)


def allows_bf16(family: Family, first: Tensor) -> bool:
    """Whether `fp32_precision` lets the operands of a product be rounded to bf16."""
    return first.dtype is torch.float32 and precision_of(family)() == "bf16"


def objection_to_product(family: Family, first: Tensor, *others: Tensor | None) -> str:
    """Empty if they have elements and one floating type, in whose arithmetic we multiply."""
    operands = [first, *(tensor for tensor in others if tensor is not None)]
    if not all(tensor.numel() for tensor in operands):
        return EMPTY
    if any(tensor.dtype is not first.dtype for tensor in operands):
        return "the operands have different types"
    if first.dtype not in FLOATS:
        return f"the type is {first.dtype}"
    is_relaxed = allows_bf16(family, first)
    return "" if multiplies(torch.bfloat16 if is_relaxed else first.dtype) else AMX_IS_FASTER
