"""Each kind of graph operation has stock oneDNN's attributes, shapes and values.

Where stock refuses a case or is wrong, a formula stands in for it.
"""

import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from c_api import OURS, STOCK, Library, Refused
from graph_cases import DRAWERS, Draw
from graphs import BF16, F16, F32, S64, U8, Case, Input, build, run
from test_dropout import SHAPE, dropped

from graph_abi import HOST_SCALAR, KINDS

SEEDS = range(26)
library = cache(Library)


def _run_on_stock(kind, case, shapes):
    try:
        return run(library(STOCK), kind, case, shapes)
    except Refused:
        return None


class Stock:
    """It aborts on some valid graphs, so it has a process of its own."""

    def __init__(self):
        self.restart()

    def restart(self):
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def run(self, kind, case, shapes=None):
        try:
            return self.pool.submit(_run_on_stock, kind, case, shapes).result()
        except BrokenExecutor:
            self.restart()
            return None


@pytest.fixture(scope="module")
def stock():
    process = Stock()
    yield process
    process.pool.shutdown()


def cases(kind, only_f32=False):
    draws = [draw for draw in map(Draw, SEEDS) if draw.type == F32 or not only_f32]
    return [DRAWERS[kind](draw, kind) for draw in draws]


def assert_close(results, expected, case):
    tolerance = 3e-2 if case.inputs[0].type in {BF16, F16} else 1e-4
    assert [result.shape for result in results] == [other.shape for other in expected], case
    for result, other in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, other, tolerance, tolerance, err_msg=str(case))


def channel_sums(case):
    values = case.inputs[0].values
    axis = 1 if case.attributes.get("data_format") == "NCX" else -1
    return np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1).sum(1)


# Stock leaves these in unsupported partitions.
FORMULAS = {
    "pow": lambda case: case.inputs[0].values ** case.attributes["beta"],
    "reciprocal": lambda case: 1 / case.inputs[0].values,
    "bias_add_backward": channel_sums,
}
# Some of stock's values are not the gradients of its own ConvTranspose.
WRONG_IN_STOCK = {"conv_transpose_backward_data", "conv_transpose_backward_weights"}


def test_every_kind_is_drawn():
    assert set(KINDS) - set(DRAWERS) == {"end", "wildcard", "last_symbol"}


@pytest.mark.parametrize("kind", sorted(set(DRAWERS) - {*FORMULAS, *WRONG_IN_STOCK, "dropout"}))
def test_shapes_and_values_are_stocks(stock, kind):
    compared = 0
    for case in cases(kind):
        results = run(library(OURS), kind, case)
        if "quantize" in kind and case.attributes.get("axis", 0) < 0:
            # Stock scales along the wrong axis if it is counted from the end.
            case.attributes["axis"] += case.inputs[0].values.ndim
        # It does not infer the shapes of a batch normalization's gradients.
        shapes = [result.shape for result in results] if kind == "batch_norm_backward" else None
        if expected := stock.run(kind, case, shapes):
            assert_close(results, expected, case)
            compared += 1
    assert compared >= 5


@pytest.fixture
def constant_cache():
    library(OURS).call("graph_set_constant_tensor_cache", 1)
    yield
    library(OURS).call("graph_set_constant_tensor_cache", 0)


@pytest.mark.usefixtures("constant_cache")
@pytest.mark.parametrize("kind", DRAWERS)
def test_layouts_and_constants_change_nothing(kind):
    for seed, case in enumerate(cases(kind)):
        expected = run(library(OURS), kind, case)
        shapes = [result.shape for result in expected]
        assert_close(run(library(OURS), kind, case, shapes, Draw(seed)), expected, case)


@pytest.mark.parametrize("kind", FORMULAS)
def test_values_are_the_formulas(kind):
    for case in cases(kind, only_f32=True):
        assert_close(run(library(OURS), kind, case), [FORMULAS[kind](case)], case)


def forward_of(kind, case, gradient):
    """The forward case, with `gradient` as the operand that it is of, and the result's gradient."""
    attributes = {name: value for name, value in case.attributes.items() if "shape" not in name}
    first, *rest = case.inputs
    if kind.endswith("weights"):
        return Case([first, gradient], attributes), rest[0]
    return Case([gradient, *rest], attributes), first


@pytest.mark.parametrize("kind", [*sorted(WRONG_IN_STOCK), "convolution_backward_data"])
def test_gradients_are_the_transposes_of_stocks_forward_passes(stock, kind):
    """<f(x), y> = <x, f'(y)>. This also covers the cases that stock refuses."""
    for case in cases(kind, only_f32=True):
        (gradient,) = run(library(OURS), kind, case)
        direction = Draw(0).tensor(gradient.shape)
        forward, of_result = forward_of(kind, case, direction)
        (result,) = stock.run(kind.partition("_backward")[0], forward)
        assert result.shape == of_result.values.shape
        expected = np.vdot(result, of_result.values)
        assert np.vdot(direction.values, gradient) == pytest.approx(expected, 1e-4, 1e-3), case


def test_a_batch_normalizations_gradient_is_the_same_alone():
    """Stock's is not: it then ignores the scale, and takes the statistics as constants."""
    for case in cases("batch_norm_backward"):
        expected = run(library(OURS), "batch_norm_backward", case)[:1]
        alone = replace(case, types=case.types[:1])
        assert_close(run(library(OURS), "batch_norm_backward", alone), expected, case)


def test_dropout_keeps_what_stocks_primitive_keeps():
    numbers = [(12345, S64), (7, S64), (0.3, F32)]
    scalars = [Input(np.array(value), data_type, HOST_SCALAR) for value, data_type in numbers]
    case = Case([Input(np.ones(SHAPE)), *scalars], {}, [F32, U8])
    mask = dropped(STOCK, "eltwise_forward", 0.3, 7)[1]
    assert_close(run(library(OURS), "dropout", case), [mask / 0.7, mask], case)


def spoiled(case):
    yield replace(case, inputs=[], types=[F32])
    yield replace(case, types=[F32] * 6)
    yield replace(case, attributes=case.attributes | {"min": 0, "order": [0]})
    for name, value in case.attributes.items():
        if name not in {"sizes", "scales", "group_shape"}:
            yield replace(case, attributes={k: v for k, v in case.attributes.items() if k != name})
        # Stock lets these be any word.
        if isinstance(value, str) and name not in {"qtype", "rounding_type"}:
            yield replace(case, attributes=case.attributes | {name: "other"})


@pytest.mark.parametrize("kind", DRAWERS)
def test_the_same_operations_are_invalid(kind):
    def status(path, case):
        try:
            build(library(path), kind, case)
        except Refused as refusal:
            return refusal.args[0]
        return 0

    for valid in cases(kind)[:4]:
        for case in [valid, *spoiled(valid)]:
            assert status(OURS, case) == status(STOCK, case), case
