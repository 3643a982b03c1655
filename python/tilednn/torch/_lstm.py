"""One layer and direction of an LSTM."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from tilednn import _native, _report
from tilednn.torch._counters import count_served
from tilednn.torch._operator import Operator, register
from tilednn.torch._types import allows_bf16, cpu_has, objection_to_product, precision_of

GATES = 4  # PyTorch and the library order them alike.
LSTM_MODE = 2


def _in_library_shapes(
    inputs: Sequence[Tensor],
    weights: Sequence[Tensor],
    bias: Tensor | None,
    outputs: Sequence[Tensor],
) -> list[Tensor | None]:
    """Views with an axis each for layers and directions; weights are [inputs, gates, hidden]."""

    def sequence_and_states(tensors: Sequence[Tensor]) -> list[Tensor]:
        return [tensors[0], *(state.view(1, 1, *state.shape[-2:]) for state in tensors[1:])]

    return [
        *sequence_and_states(inputs),
        *(
            matrix.view(1, 1, GATES, -1, matrix.shape[1]).permute(0, 1, 4, 2, 3)
            for matrix in weights
        ),
        None if bias is None else bias.view(1, 1, GATES, -1),
        *sequence_and_states(outputs),
    ]


def _forward(*arguments: Any) -> tuple[Tensor | None, ...] | str:
    source, weights, biases, states = arguments[0], arguments[1:3], arguments[3:5], arguments[5:7]
    reverse, batch_sizes, mode, hidden_size, _, has_biases = arguments[7:13]
    if batch_sizes or mode != LSTM_MODE:
        return "the sequences are packed, or the cell is not an LSTM"
    if reason := objection_to_product("rnn", source, *weights, *biases, *states):
        return reason
    relaxed = allows_bf16("rnn", source)
    training = torch.is_grad_enabled()
    if (relaxed or (training and source.dtype is torch.bfloat16)) and cpu_has("avx512_bf16"):
        return "PyTorch's recurrence multiplies in bfloat16, and ours in float32"
    shapes = [(*source.shape[:2], hidden_size), *(state.shape for state in states)]
    outputs = [source.new_empty(shape) for shape in shapes]
    bias = biases[0] + biases[1] if has_biases else None
    arrays = _in_library_shapes((source, *states), weights, bias, outputs)
    allocate = partial(source.new_empty_strided, dtype=torch.float32)
    return *outputs, _native.lstm(arrays, reverse, training, allocate)


def _backward(*arguments: Any) -> tuple[Tensor | None, ...] | str:
    if arguments[-1].dtype is not torch.float32:  # PyTorch's workspace is made of bytes.
        return "PyTorch ran the forward pass"
    inputs, weights, biases = (arguments[0], *arguments[5:7]), arguments[1:3], arguments[3:5]
    outputs, given = arguments[7:10], arguments[10:13]
    reverse, has_biases, workspace = arguments[13], arguments[17], arguments[-1]
    bias = biases[0] + biases[1] if has_biases else None
    d_outputs = [
        torch.zeros_like(output) if gradient is None else gradient
        for output, gradient in zip(outputs, given, strict=True)
    ]
    d_inputs = [tensor.new_empty(tensor.shape) for tensor in inputs]
    d_weights = [tensor.new_empty(tensor.shape) for tensor in weights]
    d_bias = None if bias is None else torch.empty_like(bias)
    _native.lstm_backward(
        _in_library_shapes(inputs, weights, bias, outputs),
        _in_library_shapes(d_inputs, d_weights, d_bias, d_outputs),
        reverse,
        workspace,
    )
    count_served(_backward_work(None, arguments))
    return (
        d_inputs[0],
        *d_weights,
        d_bias,
        None if d_bias is None else d_bias.clone(),
        *d_inputs[1:],
    )


def _work(result: Any, arguments: tuple[Any, ...]) -> int:
    source, input_weights, hidden_weights = arguments[:3]
    work: int = source.shape[:2].numel() * (input_weights.numel() + hidden_weights.numel())
    return work


def _backward_work(result: Any, arguments: tuple[Any, ...]) -> int:
    return 2 * _work(result, arguments)


@cache
def register_backward() -> torch.library.Library:
    """Once and for good: only the side that wrote a workspace can read it, even after `disable`."""
    name = "mkldnn_rnn_layer_backward"
    original = torch.library.get_kernel(f"aten::{name}", "CPU").call_boxed
    serve, fall_back = _report.watch(name, _backward, original, _backward_work)

    def kernel(keys: torch.DispatchKeySet, *arguments: Any) -> Any:
        torch.get_num_threads()  # As in `Operator.kernel`.
        result = serve(*arguments)
        return fall_back(keys, *arguments) if isinstance(result, str) else result

    return register({name: kernel})


OPERATORS = [
    Operator("mkldnn_rnn_layer", _forward, _work, (precision_of("rnn"), torch.is_grad_enabled))
]
