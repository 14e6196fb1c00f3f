"""What the ufuncs of `scipy.special` do to one element, by name. SciPy itself is not imported."""

import math
import operator

from autograd import ops
from autograd.calculus import further, special
from autograd.calculus.arrays.container import Rule
from autograd.calculus.arrays.elementwise import direct, is_nan
from autograd.calculus.comparisons import both, choose, either, holds, negation
from autograd.calculus.special import erfc, lgamma
from autograd.ops import absolute, divide, log, log1p
from autograd.value import Operand


def _ndtr(x: Operand) -> Operand:
    return 0.5 * erfc(x * -math.sqrt(0.5))


def _log_ndtr(x: Operand) -> Operand:
    """Far to the left Φ(x) underflows, and is φ(x) / −x · (1 − 1/x² + 3/x⁴ − 15/x⁶ + ...)."""
    step, series = divide(-1.0, x * x), 0.0
    for k in range(19, 0, -2):
        series = k * step * (1.0 + series)  # type: ignore[assignment]
    tail = -0.5 * x * x - log(-x) - 0.5 * math.log(2 * math.pi) + log1p(series)
    left = choose(holds(operator.lt, x, -20.0), tail, log(_ndtr(x)))
    return choose(holds(operator.gt, x, 0.0), log1p(-_ndtr(-x)), left)


def _logit(p: Operand) -> Operand:
    """Near ½ the ratio is near 1, and its logarithm would lose digits."""
    is_central = holds(operator.lt, absolute(p - 0.5), 0.25)
    return choose(is_central, 2.0 * further.atanh(2.0 * p - 1.0), log(divide(p, 1.0 - p)))


def _times(x: Operand, logarithm: Operand, y: Operand) -> Operand:
    """x times a logarithm of y, where 0 times one that is not finite is 0, unless y is NaN."""
    is_finite = holds(operator.lt, absolute(logarithm), math.inf)
    vanishes = both(holds(operator.eq, x, 0.0), negation(either(is_finite, is_nan(y))))
    return choose(vanishes, 0.0, x * logarithm)


def _entr(x: Operand) -> Operand:
    inside = choose(holds(operator.eq, x, 0.0), 0.0, -x * log(x))
    return choose(holds(operator.lt, x, 0.0), -math.inf, inside)


def _rel_entr(x: Operand, y: Operand) -> Operand:
    outside = either(holds(operator.lt, x, 0.0), holds(operator.lt, y, 0.0))
    inside = choose(holds(operator.eq, x, 0.0), 0.0, x * log(divide(x, absolute(y))))
    return choose(either(is_nan(x), is_nan(y)), x + y, choose(outside, math.inf, inside))


def _huber(delta: Operand, r: Operand) -> Operand:
    loss = choose(
        holds(operator.le, absolute(r), delta), 0.5 * r * r, delta * (absolute(r) - 0.5 * delta)
    )
    return choose(holds(operator.lt, delta, 0.0), math.inf, loss)


SPECIAL: dict[str, Rule] = {
    "expit": direct(ops.sigmoid),
    "log_expit": lambda x: -ops.softplus(-x),
    "logit": _logit,
    "erf": direct(special.erf),
    "erfc": direct(erfc),
    "ndtr": _ndtr,
    "log_ndtr": _log_ndtr,
    "gamma": direct(special.gamma),
    "gammaln": direct(lgamma),
    "loggamma": lambda x: choose(holds(operator.lt, x, 0.0), math.nan, lgamma(x)),
    "psi": direct(special.digamma),
    "betaln": lambda a, b: lgamma(a) + lgamma(b) - lgamma(a + b),
    "exp10": lambda x: ops.power(10.0, x),
    "xlogy": lambda x, y: _times(x, log(y), y),
    "xlog1py": lambda x, y: _times(x, log1p(y), y),
    "entr": _entr,
    "rel_entr": _rel_entr,
    "huber": _huber,
}
