"""Draws seeded random problems for each suite."""

import re
from collections.abc import Callable, Iterator
from math import exp, log, prod
from random import Random

from . import lines
from .constants import DIRECTIONS
from .kinds.recurrent import CELLS
from .log import read_log
from .problem import Dims, Problem, channels_last, row_major

MAX_FLOPS = 2e9
MAX_ELEMENTS = 8e6


class Draw(Random):
    """One method per suite."""

    scale = 1
    """Multiplies the images or the rows, and in decoding the columns."""

    def size(self, low: int, high: int) -> int:
        """Every octave is as likely, and odd sizes as likely as even ones."""
        return round(exp(self.uniform(log(low), log(high))))

    def sizes(self, count: int, low: int, high: int) -> Dims:
        return tuple(self.size(low, high) for _ in range(count))

    def channels(self, low: int, high: int) -> int:
        size = self.size(low, high)
        return self.choice((size, -(-size // 16) * 16))

    def batch(self) -> int:
        return self.scale * self.choice((1, self.size(2, 16)))

    def image(self) -> Dims:
        return self.choice(
            (self.sizes(1, 50, 2000), *[self.sizes(2, 7, 112)] * 4, self.sizes(3, 6, 28))
        )

    def fusion(self) -> tuple[bool, str]:
        return self.choice(
            ((False, ""), (True, ""), (True, "eltwise_relu"), (True, "sum+eltwise_relu"))
        )

    def conv3x3(self) -> str:
        bias, post_ops = self.fusion()
        shape = self.batch(), self.channels(16, 512), self.channels(16, 512), self.sizes(2, 7, 128)
        return lines.convolution(
            *shape, 3, algorithm="convolution_auto", bias=bias, post_ops=post_ops
        )

    def dense(self) -> str:
        bias, post_ops = self.fusion()
        inputs = self.choice((self.size(1, 4), *[self.channels(16, 1024)] * 5))
        kernel = self.choice((1, 1, 1, 3, 3, 5, 7))
        stride, dilation = self.choice(((1, 1), (1, 1), (2, 1), (1, 2 if kernel > 1 else 1)))
        shape = self.batch(), inputs, self.channels(16, 1024), self.image(), kernel, stride
        return lines.convolution(*shape, dilation=dilation, bias=bias, post_ops=post_ops)

    def depthwise(self) -> str:
        bias, post_ops = self.fusion()
        image, groups, kernel = self.image(), self.channels(16, 768), self.choice((3, 3, 5, 7))
        inputs, outputs, stride, algorithm = 1, 1, self.choice((1, 1, 2)), "convolution_direct"
        match self.randrange(7):
            case 0:
                image, kernel = self.sizes(1, 100, 1500), self.size(9, 65)
            case 1:
                outputs = self.size(2, 8)
            case 2:
                groups, inputs = self.size(4, 64), self.size(2, 16)
                outputs = inputs
            case 3:
                groups, inputs, outputs = 1, self.channels(16, 256), self.channels(8, 128)
                kernel, stride, algorithm = self.choice((2, 3, 4)), 2, "deconvolution_direct"
        shape = self.batch(), groups * inputs, groups * outputs, image, kernel, stride
        return lines.convolution(
            *shape, groups=groups, algorithm=algorithm, bias=bias, post_ops=post_ops
        )

    def matmul(self) -> str:
        bias, post_ops = self.fusion()
        m, k, n = self.scale * self.size(16, 2048), self.channels(64, 3072), self.channels(64, 3072)
        match self.randrange(6):
            case 0:
                batch, (m, k, n) = self.scale * self.size(8, 512), self.sizes(3, 8, 200)
                return lines.matmul(
                    (batch, m, k), (batch, k, n), weights=self.choice(("abc", "acb"))
                )
            case 1:
                n = self.size(1, 24)
            case 2:
                return lines.inner_product(m, k, n, bias=bias, post_ops=post_ops)
        tags = self.choice((("ab", "any"), ("ab", "ab"), ("ab", "ba"), ("ba", "ab")))
        return lines.matmul((m, k), (k, n), *tags, bias=bias, post_ops=post_ops)

    def _narrowed(self, line: str) -> str:
        types = self.choice(("u8:s8:u8", "u8:s8:u8", "s8:s8:s8", "u8:s8:f32", "s8:s8:f32"))
        integers = lines.quantized(line, types, zero_points=self.random() < 0.25)
        return self.choice((integers, lines.typed(line, "bf16:bf16:bf16")))

    def narrow(self) -> str:
        return self._narrowed(self.choice((self.dense, self.dense, self.depthwise))())

    def narrow_matmul(self) -> str:
        line = self.matmul()
        while not re.search(r",matmul,.*,\d+x\d+:", line):
            line = self.matmul()
        return self._narrowed(line)

    def decoding(self) -> str:
        m, k, n = self.size(1, 8), 128 * self.size(6, 32), 2 * self.channels(384, 4096)
        line = lines.matmul(
            (m, k), (k, self.scale * n), weights=self.choice(("ba", "ba", "ab", "any"))
        )
        source = self.choice(("f32", "bf16"))
        weights = self.choice((source, "s8", "u8", "s4", "u4", "u4"))
        types = f"{source}:{weights}:{source}"
        if weights == source:
            return lines.typed(line, types)
        group = self.choice((32, 64, 128, *[0] * 3 * (weights[1] == "8")))
        return lines.compressed(line, types, group, "u8" * (weights[0] == "u"))

    def tiny(self) -> str:
        m, k, n = self.sizes(3, 2, 24)
        match self.randrange(6):
            case 0:
                return lines.convolution(1, k, n, self.sizes(2, 3, 6), self.choice((1, 3)))
            case 1:
                return lines.matmul((m, k), (k, n))
            case 2:
                return lines.inner_product(self.size(1, 4), 2 * k, 2 * n, bias=True)
            case 3:
                return self._rows((self.size(1, 4), m * k))
        return self.choice((self._map, self._join))((1, k, *self.sizes(2, 3, 8)))

    def memory(self) -> str:
        if self.random() < 0.2:
            return self._rows((self.scale * self.size(8, 20000), self.size(4, 30000)))
        dims = self.batch(), self.channels(16, 512), *self.sizes(2, 14, 112)
        return self.choice((self._map, self._join, self._statistics, self._local))(dims)

    def narrow_memory(self) -> str:
        return re.sub(r"\b(data|diff|(diff_)?(src|dst)):f32", r"\1:bf16", self.memory())

    def backward(self) -> str:
        shape = self.scale * self.size(2, 32), self.channels(64, 3072), self.channels(64, 3072)
        layer = lines.inner_product(*shape, bias=True)
        if self.random() < 0.85:
            layer = self.choice((self.conv3x3, self.dense, self.dense, self.depthwise))()
        unfused = re.sub(r"attr-post-ops:[^,]*", "", layer)
        return lines.backward(unfused, self.choice(("backward_data", "backward_weights")))

    def rnn(self) -> str:
        cell = self.choice((*CELLS, "vanilla_lstm", "vanilla_lstm", "vanilla_gru"))
        hidden, layers = self.channels(32, 768), self.choice((1, 1, 2, 3))
        direction = self.choice((*DIRECTIONS, *["unidirectional_left2right"] * 3))
        if "augru" in cell:  # Stock has no other form of these.
            layers, direction = 1, "unidirectional_left2right"
        peephole, projects = (cell == "vanilla_lstm" and self.random() < 0.2 for _ in range(2))
        projection = self.size(16, hidden) if projects else 0
        inputs = (projection or hidden) if layers > 1 else self.channels(16, 768)
        steps, batch = self.size(1, 100), self.choice((1, self.size(2, 64)))
        shape = steps, self.scale * batch, inputs, hidden, layers
        line = lines.rnn(cell, *shape, direction, peephole=peephole, projection=projection)
        return self._any_pass(line)

    def _any_pass(self, line: str) -> str:
        return self.choice((line, lines.training(line), lines.backward(line)))

    def _tag(self) -> str:
        return self.choice((*[row_major(4), channels_last(4)] * 2, "aBcd16b"))

    def _reduction(self, dims: Dims, tag: str = "") -> str:
        reduced = self.sample(range(len(dims)), self.randint(1, len(dims)))
        result = tuple(1 if axis in reduced else size for axis, size in enumerate(dims))
        if result == dims:
            result = (1,) * len(dims)
        name = self.choice(("sum", "mean", "max", "min", "norm_lp_sum"))
        return lines.reduction(name, dims, result, tag)

    def _rows(self, dims: Dims) -> str:
        match self.randrange(3):
            case 0:
                name = self.choice(("accurate", "accurate", "log"))
                return self._any_pass(lines.softmax(dims, 1, name=name))
            case 1:
                flags = self.choice(("CH", "CH", "CM", ""))
                return self._any_pass(lines.layer_normalization(dims, flags))
        return self._reduction(dims)

    def _statistics(self, dims: Dims) -> str:
        tag = self._tag()
        match self.randrange(4):
            case 0:
                flags = self.choice(("CH", "CHR", "GCH"))
                return self._any_pass(lines.batch_normalization(dims, tag, flags))
            case 1:
                groups = self.choice([n for n in range(1, dims[1] + 1) if dims[1] % n == 0])
                return self._any_pass(lines.group_normalization(dims, groups, tag))
            case 2:
                return self._any_pass(lines.softmax(dims, 1, tag))
        return self._reduction(dims, tag)

    def _local(self, dims: Dims) -> str:
        match self.randrange(4):
            case 0:
                name = self.choice(("across_channels", "across_channels", "within_channel"))
                line = lines.lrn(name, dims, self.choice((3, 5)), self._tag())
            case 1:
                line = lines.prelu(dims, (1, self.choice((1, dims[1])), 1, 1), self._tag())
            case _:
                factor = self.choice((2, 2, self.uniform(0.4, 2.5)))
                result = tuple(round(size * factor) for size in dims[2:])
                name = self.choice(("nearest", "linear"))
                line = lines.resampling(name, dims, result, self._tag())
        return self._any_pass(line)

    def _join(self, dims: Dims) -> str:
        match self.randrange(3):
            case 0:
                axis = self.choice((1, 1, 1, 0, 2, 3))
                sizes = self.sizes(self.randint(2, 4), -(-dims[axis] // 8), dims[axis])
                return lines.concat(dims, axis, sizes, self._tag())
            case 1:
                return lines.sum_of(self.randint(2, 4), dims, self._tag())
        group = self.randint(2, 8)
        dims = dims[0], -(-dims[1] // group) * group, *dims[2:]
        return self._any_pass(lines.shuffle(dims, group, self._tag()))

    def _map(self, dims: Dims) -> str:
        tag, other = self.sample((row_major(4), channels_last(4)), 2)
        match self.randrange(4):
            case 0:
                name = self.choice(
                    ("relu", "gelu_erf", "gelu_tanh", "tanh", "logistic", "exp", "swish", "mish")
                )
                return self._any_pass(lines.eltwise(name, dims, tag, alpha=name == "swish"))
            case 1:
                second = self.choice((dims, tuple(self.choice((1, size)) for size in dims)))
                return lines.binary(
                    self.choice(("add", "mul", "sub", "div", "max")), dims, second, tag
                )
            case 2:
                return lines.reorder(
                    dims, tag, self.choice((other, other, "abdc", "acbd", "aBcd16b"))
                )
        name = self.choice(("max", "avg_include_padding", "avg_exclude_padding"))
        window = self.choice(((2, 2, 0), (3, 2, 1), (3, 1, 1)))
        return self._any_pass(lines.pooling(name, dims, *window, tag))


FAMILIES: dict[str, Callable[[Draw], str]] = {
    "conv3x3": Draw.conv3x3,
    "dense": Draw.dense,
    "depthwise": Draw.depthwise,
    "matmul": Draw.matmul,
    "narrow": Draw.narrow,
    "narrow_matmul": Draw.narrow_matmul,
    "decoding": Draw.decoding,
    "backward": Draw.backward,
    "rnn": Draw.rnn,
    "tiny": Draw.tiny,
    "memory": Draw.memory,
    "narrow_memory": Draw.narrow_memory,
}


def _is_quick(problem: Problem, scale: int) -> bool:
    elements = sum(prod(operand.dims) for operand in problem.operands)
    return problem.flops <= scale * MAX_FLOPS and elements <= scale * MAX_ELEMENTS


def random_lines(family: str, count: int, seed: int, scale: int = 1) -> Iterator[bytes]:
    """`count` different problems that each take a few milliseconds at most, times `scale`."""
    draw = Draw(f"{family} {seed}")
    draw.scale = scale
    drawn: set[Problem] = set()
    while len(drawn) < count:
        line = FAMILIES[family](draw).encode()
        problem = read_log([line])[0].problem
        if problem and problem not in drawn and _is_quick(problem, scale):
            drawn.add(problem)
            yield line
