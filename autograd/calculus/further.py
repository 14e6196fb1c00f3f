"""Further elementary functions. They join the op table, and are declared as in `ops.py`."""

import math
from collections.abc import Iterable
from typing import TypeVar, cast

from autograd import ops
from autograd.ops import Op, divide, exp, sigmoid, sign, sqrt
from autograd.support import floats, tree
from autograd.support.folding import fold
from autograd.value import Value

N = TypeVar("N", float, Value)

# As (1 − x)(1 + x), this keeps its digits near ±1. As one op, its slope keeps them near 0.
one_minus_square: Op = Op("1−x²", floats.one_minus_square, lambda y, x: (-2.0 * x,))

asin: Op = Op(
    "asin", floats.asin, lambda y, x: (divide(1.0, sqrt(one_minus_square(x))),), "The inverse sine."
)
acos: Op = Op(
    "acos",
    floats.acos,
    lambda y, x: (divide(-1.0, sqrt(one_minus_square(x))),),
    "The inverse cosine.",
)


def _angle_slopes(y: float, a: float, b: float) -> tuple[float, float]:
    """b / r² and −a / r². Dividing by r twice cannot overflow, as r² can."""
    radius = hypot(a, b)
    return divide(divide(b, radius), radius), divide(divide(-a, radius), radius)


atan2: Op = Op("atan2", math.atan2, _angle_slopes, "atan2(y, x) is the angle of the point (x, y).")
hypot: Op = Op(
    "hypot", math.hypot, lambda y, a, b: (divide(a, y), divide(b, y)), "The length √(a² + b²)."
)

sinh: Op = Op("sinh", floats.sinh, lambda y, x: (cosh(x),), "The hyperbolic sine.")
cosh: Op = Op("cosh", floats.cosh, lambda y, x: (sinh(x),), "The hyperbolic cosine.")
asinh: Op = Op("asinh", math.asinh, lambda y, x: (1.0 / hypot(1.0, x),), "The inverse of sinh.")
acosh: Op = Op(
    "acosh",
    floats.acosh,
    lambda y, x: (divide(1.0, sqrt(x - 1.0) * sqrt(x + 1.0)),),
    "The inverse of cosh.",
)
atanh: Op = Op(
    "atanh", floats.atanh, lambda y, x: (divide(1.0, one_minus_square(x)),), "The inverse of tanh."
)

expm1: Op = Op("expm1", floats.expm1, lambda y, x: (exp(x),), "exp(x) - 1, accurate near 0.")
log2: Op = Op(
    "log2", floats.log2, lambda y, x: (divide(1 / math.log(2), x),), "The logarithm to base 2."
)
log10: Op = Op(
    "log10", floats.log10, lambda y, x: (divide(1 / math.log(10), x),), "The logarithm to base 10."
)
cbrt: Op = Op("cbrt", math.cbrt, lambda y, x: (divide(1 / 3, y * y),))

# gap(a, b) is a − b, but 0 for two equal infinities. So scores that are masked with −∞ do no harm.
gap: Op = Op("gap", floats.gap, lambda y, a, b: (1.0, -1.0))
logaddexp: Op = Op(
    "logaddexp",
    floats.logaddexp,
    lambda y, a, b: (sigmoid(gap(a, b)), sigmoid(gap(b, a))),
    "log(exp(a) + exp(b)), with no overflow.",
)

# Staircases are flat between their steps, and count as flat on them too.
floor: Op = Op("floor", floats.floor, lambda y, x: (0.0,), "The whole number at or below x.")
ceil: Op = Op("ceil", floats.ceil, lambda y, x: (0.0,), "The whole number at or above x.")
trunc: Op = Op("trunc", floats.trunc, lambda y, x: (0.0,))
rint: Op = Op("rint", floats.rint, lambda y, x: (0.0,))
floor_divide: Op = Op("//", floats.floor_divide, lambda y, a, b: (0.0, 0.0))

# A remainder is a − n·b for a whole n. That of % has the sign of b, and that of fmod the sign of a.
remainder: Op = Op("%", floats.remainder, lambda y, a, b: (1.0, -floor_divide(a, b)))
fmod: Op = Op("fmod", floats.fmod, lambda y, a, b: (1.0, rint(divide(y - a, b))))
copysign: Op = Op("copysign", math.copysign, lambda y, a, b: (sign(a) * sign(y), 0.0))


def logsumexp(xs: Iterable[N]) -> N:
    """log(Σ exp(x)), with no overflow. Its gradient is the softmax of `xs`."""
    return cast(N, fold(logaddexp, tree.leaves([*xs]) or [-math.inf]))


def join_table(names: dict[str, object]) -> None:
    """Add a module's ops to the op table."""
    ops.TABLE.update({name: op for name, op in names.items() if isinstance(op, Op)})


join_table(globals())
