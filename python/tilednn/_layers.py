"""Layers, which pack their weights once for many calls."""

import copy

from tilednn import _native
from tilednn._functions import Algorithm, Padding, is_direct
from tilednn._kinds import Activation, Array, PerAxis, heed_autograd


class _Layer:
    def __init__(
        self, weight: object, bias: object, scale: object, activation: Activation | None
    ) -> None:
        self._weight = _native.copy_for_layer(weight, "weight")
        self._bias = None if bias is None else _native.copy_for_layer(bias, "bias")
        self._scale = None if scale is None else _native.copy_for_layer(scale, "scale")
        self._activation = activation

    def __repr__(self) -> str:
        return f"<tilednn.{type(self).__name__} with weights of shape {self._weight.shape}>"


class _Convolution(_Layer):
    _direct = True

    def _set_options(self, *options: object) -> None:
        _native.check_convolution(self._weight, self._bias, self._scale, options, self._activation)
        self._options = copy.deepcopy(options)  # The caller's lists may change.

    def __call__(self, input: Array, *, out: Array | None = None) -> Array:
        """Apply the layer to an input of any batch and size."""
        heed_autograd(input, out)
        return _native.convolution(
            input,
            self._weight,
            self._bias,
            self._scale,
            self._options,
            self._activation,
            self._direct,
            False,
            None,
            out,
        )


class Conv(_Convolution):
    """`conv` with fixed weights, which it copies, and keeps packed or in Winograd's form.

    Any number of threads may call it at once.
    """

    def __init__(
        self,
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
    ) -> None:
        super().__init__(weight, bias, scale, activation)
        self._set_options(stride, padding, dilation, False, 0, groups)
        self._direct = is_direct(algorithm)


class ConvTranspose(_Convolution):
    """`conv_transpose` with fixed weights, which it copies and keeps packed.

    Any number of threads may call it at once.
    """

    def __init__(
        self,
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
    ) -> None:
        super().__init__(weight, bias, scale, activation)
        self._set_options(stride, padding, dilation, True, output_padding, groups)


class Linear(_Layer):
    """`activation(input @ weight.T * scale + bias)`. It copies the weights and keeps them packed.

    `weight` is (out_features, in_features), as in PyTorch, and the types are those of `matmul`.
    Any number of threads may call it at once.
    """

    def __init__(
        self,
        weight: object,
        bias: object | None = None,
        *,
        scale: object | None = None,
        activation: Activation | None = None,
    ) -> None:
        super().__init__(weight, bias, scale, activation)
        _native.check_linear(self._weight, self._bias, self._scale, activation)

    def __call__(self, input: Array, *, out: Array | None = None) -> Array:
        """Apply the layer to (..., in_features)."""
        heed_autograd(input, out)
        return _native.matmul(
            input, self._weight, self._bias, self._scale, self._activation, False, True, out
        )
