"""One layer and direction of an LSTM, for inference."""

from typing import Any

import torch
from torch import Tensor

from tilednn import _native
from tilednn.torch._operator import Operator, computes_in_f32

GATES = 4  # PyTorch and the library order them alike.
LSTM_MODE = 2


def _as_library_weights(weights: Tensor) -> Tensor:
    """[gates * hidden, inputs] viewed as [layers, directions, inputs, gates, hidden]."""
    return weights.view(1, 1, GATES, -1, weights.shape[1]).permute(0, 1, 4, 2, 3)


def _layer(
    source: Tensor,
    input_weights: Tensor,
    hidden_weights: Tensor,
    input_bias: Tensor,
    hidden_bias: Tensor,
    hidden: Tensor,
    cell: Tensor,
    reverse: bool,
    batch_sizes: list[int],
    mode: int,
    hidden_size: int,
    layers: int,
    has_biases: bool,
    *unused: bool,
) -> tuple[Tensor, Tensor, Tensor, None] | None:
    # With gradients on, the fourth result is a workspace in PyTorch's private format.
    if torch.is_grad_enabled() or batch_sizes or mode != LSTM_MODE:
        return None
    if not (computes_in_f32(source, "rnn") and source.numel()):
        return None
    steps, batch, _ = source.shape
    bias = (input_bias + hidden_bias).view(1, 1, GATES, hidden_size) if has_biases else None
    state = (1, 1, batch, hidden_size)
    output = source.new_empty((steps, batch, hidden_size))
    last_hidden, last_cell = hidden.new_empty(hidden.shape), cell.new_empty(cell.shape)
    _native.lstm(
        (source, hidden.view(state), cell.view(state)),
        _as_library_weights(input_weights),
        _as_library_weights(hidden_weights),
        bias,
        reverse,
        (output, last_hidden.view(state), last_cell.view(state)),
    )
    return output, last_hidden, last_cell, None


def _work(result: Any, arguments: tuple[Any, ...]) -> int:
    source, input_weights, hidden_weights = arguments[:3]
    work: int = source.shape[:2].numel() * (input_weights.numel() + hidden_weights.numel())
    return work


OPERATORS = [Operator("mkldnn_rnn_layer", _layer, _work)]
