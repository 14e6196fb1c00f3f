"""How the further ops get their values in compiled code. No derivative is here."""

from collections.abc import Callable
from functools import partial

from autograd import ops
from autograd.calculus import comparisons, discarding, further, special
from autograd.ops import Op, where
from autograd.support import floats

SAME_NAME = """
    asin acos atan2 hypot sinh cosh asinh acosh atanh expm1 log2 log10 cbrt
    floor ceil trunc rint fmod copysign erf erfc lgamma
"""
# Functions of the C library.
C_LIBRARY = {ops.TABLE[name]: name for name in SAME_NAME.split()} | {special.gamma: "tgamma"}


def _ordered(a: float, b: float) -> float:
    """1 if neither is NaN, and else 0."""
    return where(abs(a) + abs(b) + 1.0, 1.0, 0.0)


def _is_short(a: float, b: float) -> float:
    """Positive where fmod's remainder has the wrong sign for Python, whose own has that of b."""
    return further.fmod(a, b) * ops.sign(b) * -1.0


def _remainder(a: float, b: float) -> float:
    rest = further.fmod(a, b)
    return further.copysign(where(_is_short(a, b), rest + b, rest), b)


def _floor_divide(a: float, b: float) -> float:
    """It starts from the exact remainder, since a / b may round up to a whole number."""
    exact = ops.divide(a - further.fmod(a, b), b) - where(_is_short(a, b), 1.0, 0.0)
    nearest = further.ceil(exact - 0.5)
    quotient = ops.divide(a, b)
    return where(abs(b), further.copysign(nearest, quotient), quotient)


# Values in terms of other ops.
RULES: dict[Op, Callable[..., float]] = {
    further.one_minus_square: floats.one_minus_square,
    further.gap: lambda a, b: where(comparisons.equal(a, b), 0.0, a - b),
    further.logaddexp: partial(
        floats.logaddexp, maximum=ops.maximum, softplus=ops.softplus, gap=further.gap
    ),
    further.remainder: _remainder,
    further.floor_divide: _floor_divide,
    discarding.select: where,
    comparisons.less: lambda a, b: where(b - a, 1.0, 0.0),
    comparisons.less_equal: lambda a, b: where(a - b, 0.0, _ordered(a, b)),
    comparisons.equal: lambda a, b: where(abs(a - b), 0.0, _ordered(a, b)),
    **{op: op.value for op in map(special.polygamma, range(4))},
}
