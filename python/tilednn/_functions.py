"""The operations as functions on arrays, under PyTorch's argument names."""

from collections.abc import Sequence
from typing import Literal

from tilednn import _native
from tilednn._kinds import Activation, Array, PerAxis, heed_autograd

Algorithm = Literal["auto", "direct"]
Padding = PerAxis | Literal["same", "valid"]


def is_direct(algorithm: Algorithm) -> bool:
    if algorithm not in ("auto", "direct"):
        raise ValueError(f"`algorithm` must be 'auto' or 'direct', not {algorithm!r}")
    return algorithm == "direct"


def conv(
    input: Array,
    weight: object,
    bias: object | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    *,
    scale: object | None = None,
    activation: Activation | None = None,
    algorithm: Algorithm = "auto",
    out: Array | None = None,
) -> Array:
    """`activation(convolution * scale + bias)` in 1, 2 or 3 dimensions, as PyTorch's `conv2d`.

    `input` is (batch, in_channels, ...), or has no batch axis. `weight` is (out_channels,
    in_channels / groups, ...). `bias` and `scale` have one value for each output channel.
    `algorithm="direct"` rules out Winograd, which is faster and rounds more. The result is
    channels-last in memory if the input is.
    """
    heed_autograd(input, out, weight, bias, scale)
    options = stride, padding, dilation, False, 0, groups
    return _native.convolution(
        input, weight, bias, scale, options, activation, is_direct(algorithm), False, None, out
    )


def conv_transpose(
    input: Array,
    weight: object,
    bias: object | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    *,
    scale: object | None = None,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """The transpose of `conv`, as PyTorch's `conv_transpose2d`.

    `weight` is (in_channels, out_channels / groups, ...).
    """
    heed_autograd(input, out, weight, bias, scale)
    options = stride, padding, dilation, True, output_padding, groups
    return _native.convolution(
        input, weight, bias, scale, options, activation, True, False, None, out
    )


def matmul(
    input: Array,
    other: object,
    bias: object | None = None,
    *,
    scale: object | None = None,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """`activation(input @ other * scale + bias)`, with the shapes and broadcasting of `@`.

    `bias` broadcasts to the result, and `scale` has one value for each column. Either factor may
    be int8 or uint8. If both are, the result is exact in int32, or is float32 where there is a
    scale, a float bias or an activation.
    """
    heed_autograd(input, out, other, bias, scale)
    return _native.matmul(input, other, bias, scale, activation, False, False, out)


def pool(
    input: Array,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    *,
    mode: Literal["max", "avg"] = "max",
    count_include_pad: bool = True,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """The maximum or mean of each window, as PyTorch's `max_pool2d` and `avg_pool2d`.

    `input` is (batch, channels, ...) with 1, 2 or 3 spatial axes. It may lack the batch axis if
    `kernel_size` has a value for each of those. `stride` defaults to `kernel_size`.
    """
    if mode not in ("max", "avg"):
        raise ValueError(f"`mode` must be 'max' or 'avg', not {mode!r}")
    heed_autograd(input, out)
    options = kernel_size, stride, padding, dilation, bool(ceil_mode)
    return _native.pool(input, options, mode == "max", bool(count_include_pad), activation, out)


def softmax(input: Array, dim: int = -1, *, log: bool = False, out: Array | None = None) -> Array:
    """`exp(input)` over its sum along the axis `dim`, or with `log` the logarithm of that."""
    heed_autograd(input, out)
    return _native.softmax(input, dim, bool(log), out)


def batch_norm(
    input: Array,
    running_mean: object | None,
    running_var: object | None,
    weight: object | None = None,
    bias: object | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Normalize each channel of (batch, channels, ...) by the running statistics.

    With `training`, it uses the batch's own, and moves the running ones toward them in place, by
    `momentum`. They may then be None.
    """
    heed_autograd(input, out, weight, bias)
    statistics = running_mean, running_var
    return _native.batch_norm(
        input, *statistics, weight, bias, bool(training), momentum, eps, activation, out
    )


def layer_norm(
    input: Array,
    normalized_shape: int | Sequence[int],
    weight: object | None = None,
    bias: object | None = None,
    eps: float = 1e-5,
    *,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Normalize over the last axes, whose sizes `normalized_shape`, `weight` and `bias` have."""
    heed_autograd(input, out, weight, bias)
    return _native.layer_norm(input, normalized_shape, weight, bias, eps, False, activation, out)


def rms_norm(
    input: Array,
    normalized_shape: int | Sequence[int],
    weight: object | None = None,
    eps: float | None = None,
    *,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Divide by the root mean square over the last axes, whose sizes `normalized_shape` gives.

    `eps` defaults to the machine epsilon of float32, or of float64 for such an input.
    """
    heed_autograd(input, out, weight)
    return _native.layer_norm(input, normalized_shape, weight, None, eps, True, activation, out)


def group_norm(
    input: Array,
    num_groups: int,
    weight: object | None = None,
    bias: object | None = None,
    eps: float = 1e-5,
    *,
    activation: Activation | None = None,
    out: Array | None = None,
) -> Array:
    """Normalize each group of channels of each sample of (batch, channels, ...).

    `weight` and `bias` have one value for each channel.
    """
    heed_autograd(input, out, weight, bias)
    return _native.group_norm(input, num_groups, weight, bias, eps, activation, out)


def attention(
    query: Array,
    key: object,
    value: object,
    attn_mask: object | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    out: Array | None = None,
) -> Array:
    """`softmax(scale * query @ key.mT + mask) @ value`, as `scaled_dot_product_attention`.

    The arrays are (..., heads, length, features), and their leading axes broadcast. `attn_mask`
    broadcasts to the scores: floats are added, and bools say which take part. With `is_causal`,
    query i sees keys 0 to i alone. A query that sees no key gives zeros. `scale` defaults to
    `features ** -0.5`. With `enable_gqa`, each head of keys and values serves a group of queries.
    """
    heed_autograd(query, out, key, value, attn_mask)
    return _native.attention(
        query, key, value, attn_mask, bool(is_causal), scale, bool(enable_gqa), out
    )
