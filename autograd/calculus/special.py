"""The error function, the gamma function, and their derivatives. They join the op table."""

import functools
import math

from autograd import ops
from autograd.calculus.further import join_table, rint
from autograd.ops import Op, cos, divide, exp, log, sin, where
from autograd.support import floats

PEAK = 2 / math.sqrt(math.pi)  # the slope of erf at 0

erf: Op = Op("erf", math.erf, lambda y, x: (PEAK * exp(-x * x),), "The error function.")
erfc: Op = Op(
    "erfc", math.erfc, lambda y, x: (-PEAK * exp(-x * x),), "1 - erf(x), accurate for a large x."
)
lgamma: Op = Op("lgamma", floats.lgamma, lambda y, x: (digamma(x),), "log |Γ(x)|.")
gamma: Op = Op("gamma", floats.gamma, lambda y, x: (y * digamma(x),))


@functools.cache
def polygamma(order: int) -> Op:
    """The derivative of that order of ψ, which is itself the slope of lgamma."""
    name = "ψ" + ("", "′", "″", "‴")[order] if order < 4 else f"ψ{order}"
    value = functools.partial(_polygamma, order)
    return Op(name, value, lambda y, x: (polygamma(order + 1)(x),))


# The value is written with ops and no branch, so that the one formula can be compiled too.

SHIFT = 12
BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798]


def _polygamma(order: int, x: float) -> float:
    """Below 0 it uses the reflection ψ(x) = ψ(1 − x) − π cot πx, differentiated `order` times."""
    direct = _above_zero(order, where(-x, 1.0 - x, x))
    angle = math.pi * (x - rint(x))
    slope = _cotangent_slope(order, divide(cos(angle), sin(angle)))
    reflected = (-1.0) ** order * direct - math.pi ** (order + 1) * slope
    return where(-x, where(abs(angle), reflected, math.inf if order % 2 else math.nan), direct)


def _above_zero(order: int, x: float) -> float:
    """Step up by ψ(x) = ψ(x + 1) − 1/x to where Stirling's series has all its digits."""
    inverse = 1.0 / (x + SHIFT)
    series = 0.0
    for k, bernoulli in reversed([*enumerate(BERNOULLI, 1)]):
        weight = bernoulli * math.factorial(2 * k + order - 1) / math.factorial(2 * k)
        series = (series + weight) * inverse * inverse
    series = (series + 0.5 * math.factorial(order) * inverse) * inverse**order
    total = series + (math.factorial(order - 1) * inverse**order if order else -log(x + SHIFT))
    for step in reversed(range(SHIFT)):
        reciprocal = divide(1.0, x + step if step else x)  # adding 0 would lose the sign of −0
        total = total + math.factorial(order) * ops.power(reciprocal, order + 1.0)
    return total if order % 2 else -total


def _cotangent_slope(order: int, cotangent: float) -> float:
    """A derivative of cot. As cot′ = −(1 + cot²), each is a polynomial in cot itself."""
    weights = [0.0, 1.0]
    for _ in range(order):
        slope = [power * weight for power, weight in enumerate(weights)][1:]
        weights = [-(a + b) for a, b in zip([*slope, 0.0, 0.0], [0.0, 0.0, *slope])]
    return functools.reduce(lambda total, weight: total * cotangent + weight, reversed(weights))


digamma: Op = polygamma(0)
trigamma, tetragamma, pentagamma = map(polygamma, (1, 2, 3))
join_table(globals())
