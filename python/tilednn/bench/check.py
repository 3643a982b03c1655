"""Seeded inputs, and how far two answers may differ."""

import os
import re
from math import prod, sqrt

import numpy as np

from .constants import DST
from .library import OURS, PEER
from .problem import Operand, Problem
from .replay import Array

# Each is a fraction of the largest output.
WINOGRAD_TOLERANCE = 1e-5
TOLERANCE = 4e-6  # oneDNN's logarithm is off by half of this.
EPSILON = 2**-23
ROUNDING = {
    "f16": 2**-10,
    "bf16": 2**-7,
    "f8_e4m3": 2**-3,
    "f8_e5m2": 2**-2,
    "f4_e2m1": 2**-1,
    "f4_e3m0": 1,
}

# Functions that turn the last bit of a sum into a large difference.
TOUCHY = re.compile(r"eltwise_(round|log$|sqrt|pow)|binary_([gl][et]|eq|ne)$")


def _is_integer(operand: Operand) -> bool:
    return operand.type[0] in "su" or operand.type == "boolean"


def _needs_exact_sums(problem: Problem) -> bool:
    narrow = any(operand.type != "f32" for operand in problem.operands)
    narrow |= any("fpmath" in step.function for step in problem.attributes.settings)
    return narrow or any(
        TOUCHY.match(name) for name in problem.algorithms if problem.kind != "eltwise"
    )


def seeded(problem: Problem, operand: Operand) -> Array:
    """Uniform values, or quarters where rounding would be magnified: their sums are exact."""
    values = np.random.default_rng(operand.argument).random(operand.dims, np.float32)
    low, high = (0.5, 1.5) if operand.positive or operand.type[0] == "u" else (-1, 1)
    values *= high - low
    values += low
    if _is_integer(operand):
        return np.rint(values * 4)
    if _needs_exact_sums(problem):
        np.rint(values * 4, out=values)
        values /= 4
    values *= operand.magnitude
    return values


def destination(problem: Problem) -> Operand:
    return next(operand for operand in problem.operands if operand.argument == DST)


def _may_use_winograd(problem: Problem) -> bool:
    if problem.kind == "convolution" and os.environ.get("TILEDNN_CONV_ALGORITHM") == "auto":
        return True
    return any(name.endswith(("_auto", "_winograd")) for name in problem.algorithms)


def _allowed_difference(problem: Problem, largest: float) -> float:
    dst = destination(problem)
    tolerance = WINOGRAD_TOLERANCE if _may_use_winograd(problem) else TOLERANCE
    if problem.kind == "reorder" and not (
        problem.attributes.post_ops or problem.attributes.operands
    ):
        tolerance = 0
    elif problem.flops or problem.kind == "pooling":
        # Rounding in a sum grows with its length, and does not shrink when the terms cancel.
        terms = problem.flops / 2 / prod(dst.dims)
        tolerance, largest = max(tolerance, EPSILON * sqrt(terms)), max(largest, 1)
    return (tolerance + ROUNDING.get(dst.type, 0)) * largest + _is_integer(dst)


def compare(problem: Problem, answer: Array, expected: Array) -> tuple[float, str]:
    """The worst difference as a fraction of the largest output, and a note if it is too large."""
    with np.errstate(invalid="ignore"):
        difference = np.abs(answer - expected)
    largest = float(np.abs(expected).max())
    if not np.isfinite(difference.max()):
        difference[np.isnan(difference)] = np.inf
        difference[(answer == expected) | np.isnan(answer) & np.isnan(expected)] = 0
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    allowed = _allowed_difference(problem, largest)
    worst = tuple(map(int, np.unravel_index(difference.argmax(), difference.shape)))
    error = float(difference[worst]) / (largest or 1)
    if difference[worst] <= allowed:
        return error, ""
    return error, (
        f"{np.count_nonzero(difference > allowed)} of {answer.size} outputs differ, "
        f"most at {worst}: {OURS} gives {answer[worst]:.7g} and {PEER} {expected[worst]:.7g}"
    )
