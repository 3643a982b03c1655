"""Seeded inputs, and how far two answers may differ."""

import os
import re

import numpy as np

from .constants import DST
from .problem import Operand, Problem
from .replay import Array

# Each is a fraction of the largest output.
WINOGRAD_TOLERANCE = 1e-5
SUM_TOLERANCE = 4e-6
ELEMENT_TOLERANCE = 1e-6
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


def _tolerance(problem: Problem) -> float:
    direct_as_auto = (
        problem.kind == "convolution" and os.environ.get("TILEDNN_CONV_ALGORITHM") == "auto"
    )
    if direct_as_auto or any(name.endswith(("_auto", "_winograd")) for name in problem.algorithms):
        return WINOGRAD_TOLERANCE
    if (
        problem.kind == "reorder"
        and not problem.attributes.post_ops
        and not problem.attributes.operands
    ):
        return 0
    return SUM_TOLERANCE if problem.flops or problem.kind == "pooling" else ELEMENT_TOLERANCE


def compare(problem: Problem, answer: Array, expected: Array) -> tuple[float, str]:
    """The worst difference as a fraction of the largest output, and a note if it is too large."""
    if not answer.size:
        return 0, ""
    with np.errstate(invalid="ignore"):
        difference = np.abs(answer - expected)
    largest = float(np.abs(expected).max())
    if not np.isfinite(difference.max()):
        difference[np.isnan(difference)] = np.inf
        difference[(answer == expected) | np.isnan(answer) & np.isnan(expected)] = 0
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    dst = destination(problem)
    allowed = (_tolerance(problem) + ROUNDING.get(dst.type, 0)) * largest + _is_integer(dst)
    worst = tuple(map(int, np.unravel_index(difference.argmax(), difference.shape)))
    error = float(difference[worst]) / (largest or 1)
    if difference[worst] <= allowed:
        return error, ""
    wrong = np.count_nonzero(difference > allowed)
    return error, (
        f"{wrong} of {answer.size} outputs differ; "
        f"the worst is {answer[worst]:.7g} for {expected[worst]:.7g} at {worst}"
    )
