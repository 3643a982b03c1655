"""The reader of recurrent networks."""

from dataclasses import replace
from math import prod

from ..constants import BIAS, DIRECTIONS, DST, SRC, WEIGHTS
from ..problem import Argument, Operand, look_up
from ..record import Record, read_algorithm
from .reading import Reading, for_sums, gradient, passes

# The name in the C API, and the number of gates.
CELLS = {
    "vanilla_rnn": ("vanilla_rnn", 1),
    "vanilla_lstm": ("lstm", 4),
    "vanilla_gru": ("gru", 3),
    "lbr_gru": ("lbr_gru", 3),
    "vanilla_augru": ("augru", 3),
    "lbr_augru": ("lbr_augru", 3),
}
ATTENTION = SRC + 3
ALL_WEIGHTS = (WEIGHTS, WEIGHTS + 1, WEIGHTS + 3)  # Layer, iteration and projection.


def _tensors(record: Record, cell: str, gates: int, prefix: str = "") -> list[Operand | None]:
    """In the order of the C call."""
    steps, batch, hidden = record.size("t"), record.size("mb"), record.size("dhc")
    inputs, states, outputs = record.size("slc"), record.size("sic"), record.size("dic")
    direction = record.option("direction")
    stack = record.size("l"), 1 + direction.startswith("bi")

    def logged(name: str, argument: int, *dims: int, optional: bool = True) -> Operand | None:
        absent = optional and not record.described(prefix + name)
        return None if absent else record.operand(prefix + name, argument, dims)

    def weights(name: str, argument: int, *dims: int, optional: bool = False) -> Operand | None:
        operand = logged(name, argument, *stack, *dims, optional=optional)
        return operand and for_sums(operand, dims[0])

    def state(name: str, argument: int, size: int) -> list[Operand | None]:
        """A log leaves out an LSTM's cell state, which comes with its hidden state."""
        operand = logged(name, argument, *stack, batch, size)
        cell_state = operand and Operand(argument + 1, (*stack, batch, hidden), tag="abcd")
        return [operand, *[cell_state] * (cell == "lstm")]

    # With any other attention than 0, oneDNN's backward pass is not its forward's derivative.
    strength = 0 if record.is_backward else 0.5
    attention = Operand(ATTENTION, (steps, batch, 1), tag="abc", magnitude=strength, positive=True)
    peephole = logged("wei_peephole", WEIGHTS + 2, *stack, 3, hidden)
    projection = weights("wei_proj", WEIGHTS + 3, hidden, outputs, optional=True)
    width = outputs * (1 + direction.endswith("concat"))
    return [
        logged("src_layer", SRC, steps, batch, inputs, optional=False),
        *state("src_iter", SRC + 1, states),
        *[attention] * cell.endswith("augru"),
        weights("wei_layer", WEIGHTS, inputs, gates, hidden),
        weights("wei_iter", WEIGHTS + 1, states, gates, hidden),
        *[peephole, projection] * (cell == "lstm"),
        logged("bias", BIAS, *stack, gates + cell.startswith("lbr"), hidden),
        logged("dst_layer", DST, steps, batch, width, optional=False),
        *state("dst_iter", DST + 1, outputs),
    ]


def _gradient(tensor: Operand) -> Operand:
    """oneDNN's gradient of the attention is wrong, and nothing to check against."""
    return replace(gradient(tensor), is_output=False if tensor.argument == ATTENTION else None)


def rnn(record: Record) -> Reading:
    cell, gates = look_up(CELLS, record.option("alg"), "cell")
    head: tuple[Argument, ...] = (look_up(DIRECTIONS, record.option("direction"), "direction"),)
    tail: tuple[float, ...] = ()
    if cell == "vanilla_rnn":  # A log holds no alpha or beta.
        head, tail = (read_algorithm(record.option("activation")), *head), (0.0, 0.0)
    tensors = forward = _tensors(record, cell, gates)
    gradients = []
    if record.is_backward:
        gradients = [t and _gradient(t) for t in _tensors(record, cell, gates, "diff_")]
        # The forward pass may need its weights in another layout.
        forward = [
            replace(t, tag="any", strides=()) if t and t.argument in ALL_WEIGHTS else t
            for t in tensors
        ]
    overwrites = "O" in record.option("flags", "")
    backward = record.propagation_kind, *head, *tensors, *gradients, overwrites, *tail
    reading = passes(record, (*head, *forward, 0, *tail), backward, cell)
    weights = sum(prod(t.dims) for t in tensors if t and t.argument in ALL_WEIGHTS)
    products = record.size("t") * record.size("mb") * weights * (1 + record.is_backward)
    return replace(reading, flops=2 * products)
