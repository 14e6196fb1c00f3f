"""Plain numbers, and functions of floats that give an infinity or NaN where Python raises.

There is no calculus here: the op table in `ops.py` pairs these values with their derivatives.
"""

import math
from collections.abc import Callable
from math import inf, nan
from numbers import Number
from operator import index
from typing import SupportsIndex

from autograd.support.origins import note_numpy


class ManyNumbers(TypeError):
    """An array was given where one number was expected."""


def real(x: object) -> float:
    """Any real number as a Python float."""
    if type(x) is float:
        return x
    if type(x) is int:
        return float(x)
    number = float(x) if isinstance(x, float) else _unusual(x)
    if hasattr(x, "dtype"):
        note_numpy((number,))
    return number


def _unusual(x: object) -> float:
    if getattr(x, "ndim", 0):
        advice = "pass its .to_numpy()" if hasattr(x, "to_numpy") else "pass a float"
        raise ManyNumbers(f"expected a real number, got a whole {type(x).__name__}: {advice}")
    number = x.item() if hasattr(x, "item") and getattr(x, "shape", None) == () else x
    is_value = hasattr(number, "raw_data")
    if is_value and number is not x:  # an array with no axes, which does its own arithmetic
        raise ManyNumbers("expected a real number, got an array that holds a Value: take its [()]")
    if is_value or isinstance(number, complex) or not isinstance(number, Number):
        advice = "use it as it is, or take its .data" if is_value else "pass a float"
        raise TypeError(f"expected a real number, got {type(x).__name__} {x!r:.60}: {advice}")
    return float(number)  # type: ignore[arg-type]


def at_least_one(count: object, name: str) -> int:
    """A count that the user gave, as an int."""
    if not isinstance(count, SupportsIndex):
        raise TypeError(f"{name} must be a whole number, got {count!r:.60}")
    if index(count) < 1:
        raise ValueError(f"{name} must be at least 1, got {count}")
    return index(count)


def _total(function: Callable[[float], float], pole: float = nan) -> Callable[[float], float]:
    """Extend a `math` function to all floats: -inf at a logarithm's pole, NaN off its domain."""

    def extended(x: float) -> float:
        try:
            return function(x)
        except OverflowError:
            return inf
        except ValueError:
            return -inf if x == pole else nan

    return extended


exp, sqrt, sin, cos, tan = map(_total, [math.exp, math.sqrt, math.sin, math.cos, math.tan])
log, log1p = _total(math.log, pole=0.0), _total(math.log1p, pole=-1.0)
expm1, cosh, asin, acos = map(_total, [math.expm1, math.cosh, math.asin, math.acos])
log2, log10, acosh = _total(math.log2, pole=0.0), _total(math.log10, pole=0.0), _total(math.acosh)


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    """Extend a rounding to all floats. The result is a float with the sign of x."""
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


floor, ceil, trunc, rint = _whole(math.floor), _whole(math.ceil), _whole(math.trunc), _whole(round)


def sinh(x: float) -> float:
    try:
        return math.sinh(x)
    except OverflowError:
        return x * inf


def atanh(x: float) -> float:
    return math.atanh(x) if abs(x) < 1 else x * inf if abs(x) == 1 else nan


def lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (OverflowError, ValueError):
        return inf


def gamma(x: float) -> float:
    try:
        return math.gamma(x)
    except (OverflowError, ValueError):
        return nan if x <= -1 else math.copysign(inf, x)


def fmod(a: float, b: float) -> float:
    return math.fmod(a, b) if b and math.isfinite(a) else nan


def remainder(a: float, b: float) -> float:
    return a % b if b else nan


def floor_divide(a: float, b: float) -> float:
    return a // b if b else divide(a, b)


def gap(a: float, b: float) -> float:
    return 0.0 if a == b else a - b


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(inf, b)


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1:
            return nan
        return math.copysign(inf, a) if b % 2 == 1 else inf


def monomial(c: float, a: float, b: float) -> float:
    return c * power(a, b) if c else 0.0


def log_base(a: float) -> float:
    return math.log(a) if a > 0 else nan if a else 0.0


def maximum(a: float, b: float) -> float:
    return a if a > b or math.isnan(a) else b


def minimum(a: float, b: float) -> float:
    return a if a < b or math.isnan(a) else b


def relu(x: float) -> float:
    return 0.0 if x <= 0.0 else x


def sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else x


def where(c: float, a: float, b: float) -> float:
    return a if c > 0 else b


# Handed ops in place of their default functions, the formulas below can be compiled.
# They take exp(-|x|), which neither overflows nor rounds a tail away.

Formula = Callable[..., float]


def sigmoid(x: float, *, exp: Formula = math.exp, where: Formula = where) -> float:
    small = exp(-abs(x))
    return where(x, 1.0, small) / (1.0 + small)


def sigmoid_slope(x: float, *, exp: Formula = math.exp) -> float:
    small = exp(-abs(x))
    return small / ((1.0 + small) * (1.0 + small))


def tanh_slope(x: float, *, exp: Formula = math.exp) -> float:
    return 4.0 * sigmoid_slope(2.0 * x, exp=exp)


def softplus(
    x: float, *, exp: Formula = math.exp, log1p: Formula = math.log1p, relu: Formula = relu
) -> float:
    return relu(x) + log1p(exp(-abs(x)))


def step(x: float, *, sign: Formula = sign) -> float:
    return 0.5 + 0.5 * sign(x)


def one_minus_square(x: float) -> float:
    return (1.0 - x) * (1.0 + x)


def logaddexp(
    a: float,
    b: float,
    *,
    maximum: Formula = maximum,
    softplus: Formula = softplus,
    gap: Formula = gap,
) -> float:
    return maximum(a, b) + softplus(-abs(gap(a, b)))
