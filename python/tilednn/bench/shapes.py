"""Writes problems as log lines, and draws seeded random ones for each suite."""

from collections.abc import Callable, Iterator
from math import exp, log, prod
from random import Random

from .log import read_log
from .problem import Dims, Problem, channels_last, row_major

MAX_FLOPS = 2e9
MAX_ELEMENTS = 8e6


def _line(
    kind: str, tags: list[tuple[str, str]], shape: str, auxiliary: str = "", post_ops: str = ""
) -> str:
    descriptors = " ".join(
        f"{name}:f32:a:any:any::f0" if tag == "any" else f"{name}:f32::blocked:{tag}::f0"
        for name, tag in tags
    )
    propagation = "undef" if kind in ("matmul", "reorder", "binary") else "forward_inference"
    attributes = f"attr-post-ops:{post_ops}" if post_ops else ""
    fields = kind, "", propagation, descriptors, attributes, auxiliary, shape
    return f"onednn_verbose,v1,primitive,exec,cpu,{','.join(fields)},0"


def _dims(*shapes: Dims) -> str:
    return ":".join("x".join(map(str, dims)) for dims in shapes)


def _window(
    image: Dims,
    kernel: int | Dims,
    stride: int,
    dilation: int,
    padding: int | None,
    up: bool = False,
) -> str:
    """The padding defaults to half the window."""
    text = ""
    kernels = (kernel,) * len(image) if isinstance(kernel, int) else kernel
    for axis, i, k in zip("dhw"[-len(image) :], image, kernels, strict=True):
        span = (k - 1) * dilation + 1
        p = (span - 1) // 2 if padding is None else padding
        o = (i - 1) * stride + span - 2 * p if up else (i + 2 * p - span) // stride + 1
        text += f"_i{axis}{i}o{axis}{o}k{axis}{k}s{axis}{stride}d{axis}{dilation - 1}p{axis}{p}"
    return text


def _layer(bias: bool) -> list[tuple[str, str]]:
    return [(name, "any") for name in ("src", "wei", "bia", "dst") if bias or name != "bia"]


def convolution(
    batch: int,
    inputs: int,
    outputs: int,
    image: Dims,
    kernel: int | Dims,
    stride: int = 1,
    *,
    groups: int = 1,
    dilation: int = 1,
    padding: int | None = None,
    algorithm: str = "convolution_direct",
    bias: bool = False,
    post_ops: str = "",
) -> str:
    kind = algorithm.partition("_")[0]
    window = _window(image, kernel, stride, dilation, padding, up=kind == "deconvolution")
    shape = f"g{groups}" * (groups > 1) + f"mb{batch}_ic{inputs}oc{outputs}{window}"
    return _line(kind, _layer(bias), shape, f"alg:{algorithm}", post_ops)


def inner_product(
    batch: int, inputs: int, outputs: int, *, bias: bool = False, post_ops: str = ""
) -> str:
    return _line(
        "inner_product", _layer(bias), f"mb{batch}ic{inputs}oc{outputs}", post_ops=post_ops
    )


def matmul(
    a: Dims, b: Dims, src: str = "", weights: str = "", *, bias: bool = False, post_ops: str = ""
) -> str:
    plain = row_major(len(a))
    tags = [
        ("src", src or plain),
        ("wei", weights or plain),
        *[("bia", plain)] * bias,
        ("dst", plain),
    ]
    line = _line("matmul", tags, _dims(a, b), post_ops=post_ops)
    return line.replace("f0 dst", f"f0_mask{1 << len(a) - 1} dst") if bias else line


def eltwise(name: str, dims: Dims, tag: str = "", alpha: float = 0, beta: float = 0) -> str:
    auxiliary = f"alg:eltwise_{name} alpha:{alpha:g} beta:{beta:g}"
    return _line("eltwise", [("data", tag or row_major(len(dims)))], _dims(dims), auxiliary)


def binary(name: str, a: Dims, b: Dims, tag: str = "", post_ops: str = "") -> str:
    tags = [(operand, tag or row_major(len(a))) for operand in ("src", "src", "dst")]
    return _line("binary", tags, _dims(a, b), f"alg:binary_{name}", post_ops)


def reorder(dims: Dims, src: str, dst: str) -> str:
    return _line("reorder", [("src", src), ("dst", dst)], _dims(dims))


def pooling(name: str, dims: Dims, kernel: int, stride: int, padding: int, tag: str) -> str:
    shape = f"mb{dims[0]}ic{dims[1]}{_window(dims[2:], kernel, stride, 1, padding)}"
    return _line("pooling", [("src", tag), ("dst", tag)], shape, f"alg:pooling_{name}")


class Draw(Random):
    """One method per suite."""

    def size(self, low: int, high: int) -> int:
        """Every octave is as likely, and odd sizes as likely as even ones."""
        return round(exp(self.uniform(log(low), log(high))))

    def sizes(self, count: int, low: int, high: int) -> Dims:
        return tuple(self.size(low, high) for _ in range(count))

    def channels(self, low: int, high: int) -> int:
        size = self.size(low, high)
        return self.choice((size, -(-size // 16) * 16))

    def batch(self) -> int:
        return self.choice((1, self.size(2, 16)))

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
        return convolution(*shape, 3, algorithm="convolution_auto", bias=bias, post_ops=post_ops)

    def dense(self) -> str:
        bias, post_ops = self.fusion()
        inputs = self.choice((self.size(1, 4), *[self.channels(16, 1024)] * 5))
        kernel = self.choice((1, 1, 1, 3, 3, 5, 7))
        stride, dilation = self.choice(((1, 1), (1, 1), (2, 1), (1, 2 if kernel > 1 else 1)))
        shape = self.batch(), inputs, self.channels(16, 1024), self.image(), kernel, stride
        return convolution(*shape, dilation=dilation, bias=bias, post_ops=post_ops)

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
        return convolution(*shape, groups=groups, algorithm=algorithm, bias=bias, post_ops=post_ops)

    def matmul(self) -> str:
        bias, post_ops = self.fusion()
        m, k, n = self.size(16, 2048), self.channels(64, 3072), self.channels(64, 3072)
        match self.randrange(6):
            case 0:
                batch, (m, k, n) = self.size(8, 512), self.sizes(3, 8, 200)
                return matmul((batch, m, k), (batch, k, n), weights=self.choice(("abc", "acb")))
            case 1:
                n = self.size(1, 24)
            case 2:
                return inner_product(m, k, n, bias=bias, post_ops=post_ops)
        tags = self.choice((("ab", "any"), ("ab", "ab"), ("ab", "ba"), ("ba", "ab")))
        return matmul((m, k), (k, n), *tags, bias=bias, post_ops=post_ops)

    def tiny(self) -> str:
        m, k, n = self.sizes(3, 2, 24)
        match self.randrange(4):
            case 0:
                return convolution(1, k, n, self.sizes(2, 3, 6), self.choice((1, 3)))
            case 1:
                return matmul((m, k), (k, n))
            case 2:
                return inner_product(self.size(1, 4), 2 * k, 2 * n, bias=True)
        return self._map((1, k, *self.sizes(2, 3, 8)))

    def memory(self) -> str:
        return self._map((self.batch(), self.channels(16, 512), *self.sizes(2, 14, 112)))

    def _map(self, dims: Dims) -> str:
        tag, other = self.sample((row_major(4), channels_last(4)), 2)
        match self.randrange(4):
            case 0:
                name = self.choice(
                    ("relu", "gelu_erf", "gelu_tanh", "tanh", "logistic", "exp", "swish", "mish")
                )
                return eltwise(name, dims, tag, alpha=name == "swish")
            case 1:
                second = self.choice((dims, tuple(self.choice((1, size)) for size in dims)))
                return binary(self.choice(("add", "mul", "sub", "div", "max")), dims, second, tag)
            case 2:
                return reorder(dims, tag, self.choice((other, other, "abdc", "acbd", "aBcd16b")))
        name = self.choice(("max", "avg_include_padding", "avg_exclude_padding"))
        return pooling(name, dims, *self.choice(((2, 2, 0), (3, 2, 1), (3, 1, 1))), tag)


FAMILIES: dict[str, Callable[[Draw], str]] = {
    "conv3x3": Draw.conv3x3,
    "dense": Draw.dense,
    "depthwise": Draw.depthwise,
    "matmul": Draw.matmul,
    "tiny": Draw.tiny,
    "memory": Draw.memory,
}


def _is_quick(problem: Problem) -> bool:
    elements = sum(prod(operand.dims) for operand in problem.operands)
    return problem.flops <= MAX_FLOPS and elements <= MAX_ELEMENTS


def random_lines(family: str, count: int, seed: int) -> Iterator[bytes]:
    """`count` different problems that each take a few milliseconds at most."""
    draw = Draw(f"{family} {seed}")
    drawn: set[Problem] = set()
    while len(drawn) < count:
        line = FAMILIES[family](draw).encode()
        problem = read_log([line])[0].problem
        if problem and problem not in drawn and _is_quick(problem):
            drawn.add(problem)
            yield line
