"""tileDNN's operations on CPU arrays of any framework that speaks DLPack or the buffer protocol.

The functions of `tilednn` give these their names, defaults and manuals. A result is passed in, or
is of the first argument's kind, or is made by `allocate(shape, strides)`, with strides in elements.
ValueError and TypeError mean that a call was refused. Where `allow_bf16` is true, float32 factors
may be rounded to bfloat16.
"""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from tilednn._kinds import Activation as _Activation

_Array = TypeVar("_Array")
_Allocate = Callable[[tuple[int, ...], tuple[int, ...]], _Array]

class Copy:
    """An array that only a layer holds. A weight gains a packed form for each kernel."""

    @property
    def shape(self) -> tuple[int, ...]: ...

def copy_for_layer(array: object, role: Literal["weight", "bias", "scale"], /) -> Copy: ...
def check_convolution(
    weight: Copy,
    bias: Copy | None,
    scale: Copy | None,
    options: Sequence[object],
    activation: _Activation | None,
    /,
) -> None:
    """Raises whatever `convolution` would, whichever input it had."""

def check_linear(
    weight: Copy, bias: Copy | None, scale: Copy | None, activation: _Activation | None, /
) -> None: ...
def library() -> str:
    """The hash that `dnnl_version` reports, which names the library that answers."""

def convolution(
    src: _Array,
    weights: object,
    bias: object | None,
    scale: object | None,
    options: Sequence[object],
    activation: _Activation | None,
    direct: bool,
    allow_bf16: bool,
    channels_last: bool | None,
    out: _Array | None,
    /,
) -> _Array:
    """`options` are stride, padding, dilation, transposed, output padding and groups. `direct`
    rules out Winograd. `channels_last` picks the result's layout; None follows the source."""

def convolution_backward(
    gradient: object,
    src: _Array,
    weights: object,
    options: Sequence[object],
    wanted: Sequence[bool],
    direct: bool,
    allow_bf16: bool,
    channels_last: bool,
    /,
) -> tuple[_Array | None, _Array | None, _Array | None]:
    """Those that are `wanted` of the gradients of source, weights and bias."""

def matmul(
    a: _Array,
    b: object,
    bias: object | None,
    scale: object | None,
    activation: _Activation | None,
    allow_bf16: bool,
    is_linear: bool,
    out: _Array | None,
    /,
) -> _Array:
    """If `is_linear`, `b` is a matrix with a row for each column of the result."""

def activation(name: _Activation, src: _Array, out: _Array | None, /) -> _Array: ...
def activation_backward(
    name: _Activation, gradient: object, src: object, result: object, /
) -> None: ...
def pool(
    src: _Array,
    options: Sequence[object],
    is_max: bool,
    count_include_pad: bool,
    activation: _Activation | None,
    out: _Array | None,
    /,
) -> _Array:
    """`options` are kernel size, stride or None, padding, dilation and ceil mode."""

def max_pool2d(src: _Array, options: Sequence[object], /) -> tuple[_Array, _Array]:
    """Row-major maxima, and the first `row * width + column` that holds each, in int64. Refuses if
    a maximum is NaN or minus infinity."""

def softmax(src: _Array, dim: int, log: bool, out: _Array | None, /) -> _Array: ...
def batch_norm(
    src: _Array,
    running_mean: object | None,
    running_var: object | None,
    weight: object | None,
    bias: object | None,
    training: bool,
    momentum: float,
    epsilon: float,
    activation: _Activation | None,
    out: _Array | None,
    /,
) -> _Array: ...
def layer_norm(
    src: _Array,
    normalized_shape: int | Sequence[int],
    weight: object | None,
    bias: object | None,
    epsilon: float | None,
    is_rms: bool,
    activation: _Activation | None,
    out: _Array | None,
    /,
) -> _Array: ...
def group_norm(
    src: _Array,
    groups: int,
    weight: object | None,
    bias: object | None,
    epsilon: float,
    activation: _Activation | None,
    out: _Array | None,
    /,
) -> _Array: ...
def attention(
    query: _Array,
    key: object,
    value: object,
    mask: object | None,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
    out: _Array | None,
    /,
) -> _Array: ...
def normalize(
    over: Literal["batch", "layer", "group"],
    src: object,
    scale: object | None,
    shift: object | None,
    epsilon: float,
    results: Sequence[object],
    averages: tuple[object, object, float] | None,
    /,
) -> None:
    """Fill `results` with the normalized source, the means and the inverse deviations: [channels]
    over a batch, [..., 1] over a layer, or [batch, groups]. `averages` are a running mean and
    variance, to move, and their momentum. The vectors may have any floating type."""

def batch_norm_backward(
    gradient: object,
    src: object,
    scale: object,
    mean: object,
    spread: object,
    epsilon: float | None,
    results: Sequence[object],
    /,
) -> None:
    """Fill `results` with the gradients of source, scale and shift. `spread` is the running
    variance if there is an `epsilon`, and else the batch's inverse deviation."""

def attend_by_heads(tensors: Sequence[object], is_causal: bool, scale: float, /) -> None:
    """`tensors` are the query, the key and the value, each [batch, heads, rows, depth]; a mask or
    None; and, to fill, the result and each query's log of the sum of exp(scores)."""

def lstm(
    arrays: Sequence[object], reverse: bool, training: bool, allocate: _Allocate[_Array], /
) -> _Array | None:
    """One layer and direction. `arrays`, in oneDNN's shapes, are: the input sequence, hidden state
    and cell state; the input weights, hidden weights and bias or None; the three outputs, to fill.
    In training, returns the float32 workspace for `lstm_backward`."""

def lstm_backward(
    arrays: Sequence[object], gradients: Sequence[object], reverse: bool, workspace: object, /
) -> None:
    """`gradients` match `arrays`: the last three are read, and the others filled."""

_Sizes = Sequence[int]

class Graph:
    """One compiled partition of the graph API, whose names it uses without their prefixes."""

    def __init__(
        self,
        inputs: Sequence[tuple[str, _Sizes, _Sizes, bool]],
        operations: Sequence[tuple[str, Sequence[int], str, Sequence[tuple[str, object]]]],
        results: Sequence[tuple[int, _Sizes, _Sizes]],
        /,
    ) -> None:
        """Tensors are numbered: first the inputs, then each operation's one result. An input is
        its type, shape, strides, and whether it is constant; an operation is its kind, operands,
        result's type and attributes; a result is its number, shape and strides."""

    def run(self, inputs: Sequence[int], results: Sequence[int], /) -> None:
        """Takes addresses, and trusts them. Constants are read once for each set of addresses."""

def import_torch(library: int, /) -> None:
    """Comes before any `Kernel`. `library` is the handle of one that links PyTorch's."""

class Kernel:
    """Remembers, for each thread, what came of a call, and does the same for the next that differs
    only in its tensors' values. Those must be dense and on the CPU."""

    def __init__(
        self,
        decide: Callable[..., tuple[object, bool | None, int]],
        original: Callable[..., object],
        count_served: Callable[[int], None],
        count_declined: Callable[[int], None],
        settings: tuple[Callable[[], object], ...],
        /,
    ) -> None:
        """`decide` answers a call with its result; whether this module served it or `original`
        did, or None if the next may go otherwise; and its multiply-adds. It depends on no more
        than the call and `settings`. When it serves, it writes tensors only through this module."""

    def call(self, keys: object, /, *arguments: object, **options: object) -> object: ...

class Spans:
    def __init__(self, addresses_and_sizes: Sequence[tuple[int, int]], /) -> None: ...
    def hash(self) -> int:
        """Of the bytes there now."""
