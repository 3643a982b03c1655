"""tileDNN's operations on float32 CPU arrays of any framework that speaks DLPack.

Arguments are read in place, whatever their strides. A result is made by the caller's
`allocate(shape, strides)`, with strides in elements. ValueError means that a call was refused.
"""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

_Array = TypeVar("_Array")

def library() -> str:
    """The hash that `dnnl_version` reports, which names the library that answers."""

def convolution(
    src: object,
    weights: object,
    bias: object | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
    direct: bool,
    channels_last: bool,
    allocate: Callable[[tuple[int, ...], tuple[int, ...]], _Array],
) -> _Array:
    """Convolve [batch, in, ...] with [out, in / groups, ...], or with [in, out / groups, ...] if
    transposed. `direct` rules out Winograd; `channels_last` picks the result's layout."""

def matmul(
    a: object,
    b: object,
    bias: object | None,
    activation: Literal["", "relu", "gelu"],
    allocate: Callable[[tuple[int, ...], tuple[int, ...]], _Array],
) -> _Array:
    """`activation(a @ b + bias)`, row-major. The bias broadcasts; the batch axes do not."""
