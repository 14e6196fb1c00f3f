"""Functions of floats that answer with an infinity or NaN, as IEEE 754 does, where Python raises.

There is no calculus here: the op table in `ops.py` pairs these values with their derivatives.
"""

import math
from collections.abc import Callable
from math import inf, nan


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


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(inf, b)


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1:
            return nan
        return math.copysign(inf, a) if b % 2 == 1 else inf


def maximum(a: float, b: float) -> float:
    return a if a > b or math.isnan(a) else b


def minimum(a: float, b: float) -> float:
    return a if a < b or math.isnan(a) else b


def sign(x: float) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else x


# These three take exp(-|x|), which neither overflows nor rounds a tail away.


def sigmoid(x: float) -> float:
    small = math.exp(-abs(x))
    return (1.0 if x > 0.0 else small) / (1.0 + small)


def sigmoid_slope(x: float) -> float:
    small = math.exp(-abs(x))
    return small / ((1.0 + small) * (1.0 + small))


def softplus(x: float) -> float:
    return maximum(x, 0.0) + math.log1p(math.exp(-abs(x)))
