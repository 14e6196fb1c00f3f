"""The commonest functions from arithmetic alone, so that they can work on whole vectors.

Each is within 3 units in the last place.
"""

import math
from math import inf, nan

from autograd import ops
from autograd.calculus.further import copysign
from autograd.compiler.graph import Node, Term
from autograd.ops import Op, maximum, minimum, where
from autograd.support.calling import Rule


def _instruction(name: str, value: Rule) -> Op:
    """An op that appears only after differentiating, and so needs no partials."""
    return Op(name, value, lambda y, *operands: ())


multiply_add = _instruction("multiply_add", lambda a, b, c: a * b + c)  # in one rounding, if it can
two_to = _instruction("two_to", lambda n: ops.power(2.0, n))  # for a whole n from -1022 to 1023
exponent = _instruction("exponent", lambda x: math.frexp(x)[1] - 1.0)  # ⌊log₂ x⌋ of a normal x > 0
if_zero = _instruction("if_zero", lambda c, a, b: b if c else a)

# Each is its second operand, unless its first is beyond FAR. Then the C library works it out.
far_sin = _instruction("far_sin", lambda x, near: ops.sin(x) if abs(x) > FAR else near)
far_cos = _instruction("far_cos", lambda x, near: ops.cos(x) if abs(x) > FAR else near)

FAR = 1e6
# They add up to π/2. The first three are short enough that n times each is exact, up to FAR.
HALF_PI = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32]
ROUNDER = 1.5 * 2.0**52  # adding this leaves no bits for a fraction
LN2_HEAD = math.floor(math.log(2) * 2**32) / 2**32  # short enough that n times it is exact
LN2_TAIL = 1.9082149292705877e-10  # ln 2 − LN2_HEAD


def exp(x: Node) -> Node:
    n, p = _exp_parts(x)
    half = multiply_add(n, 0.5, ROUNDER) - ROUNDER  # 2ⁿ itself may be out of range
    return multiply_add(p, two_to(half), two_to(half)) * two_to(n - half)


def tanh(x: Node) -> Node:
    n, p = _exp_parts(-abs(2.0 * x))
    scale = two_to(maximum(-1000.0, n))
    below_one = multiply_add(p, scale, scale - 1.0)  # exp(−2|x|) − 1, without cancellation
    return copysign(below_one / (2.0 + below_one), x)


def log(x: Node) -> Node:
    """With x = 2ⁿ(1 + f) and s = f / (2 + f), it is n ln 2 + 2(s + s³/3 + s⁵/5 + …)."""
    shift = where(1.0 - x, 60.0, -60.0)  # away from both ends of the range of floats
    scaled = x * two_to(shift)
    n = exponent(scaled * math.sqrt(2))
    f, n = scaled * two_to(-n) - 1.0, n - shift
    s = f / (2.0 + f)
    tail = s * s * _polynomial([2 / k for k in range(3, 23, 2)], s * s)
    small = multiply_add(n, LN2_TAIL, s * (tail - f))  # as 2s = f − sf
    return where(x, where(inf - x, multiply_add(n, LN2_HEAD, f + small), x), if_zero(x, -inf, nan))


def log1p(x: Node) -> Node:
    rounded = 1.0 + x
    lost = (x - (rounded - 1.0)) / rounded
    return ops.log(rounded) + where(abs(lost), lost, 0.0)  # at -1 and ∞, `lost` is NaN


def sin(x: Node) -> Node:
    return far_sin(x, _wave(x, 0.0))


def cos(x: Node) -> Node:
    return far_cos(x, _wave(x, 1.0))


def _wave(x: Node, shift: float) -> Node:
    """sin(x + shift × π/2). With x = nπ/2 + r, that is ±sin r or ±cos r."""
    n, r = _nearest(x * (2 / math.pi)), x
    for part in HALF_PI:
        r = multiply_add(n, -part, r)
    series = [(-1) ** (k // 2) / math.factorial(k) for k in range(18)]
    sine = multiply_add(r * (r * r), _polynomial(series[3::2], r * r), r)
    cosine = multiply_add(r * r, _polynomial(series[2::2], r * r), 1.0)
    quarter = n + shift - 4.0 * _nearest((n + shift - 1.5) * 0.25)  # 0, 1, 2 or 3
    size = if_zero(abs(quarter - 2.0) - 1.0, cosine, sine)
    return where(quarter - 1.5, -size, size)


def _nearest(x: Node) -> Node:
    return x + ROUNDER - ROUNDER


def _exp_parts(x: Node) -> tuple[Node, Node]:
    """n and p such that exp(x) = 2ⁿ(1 + p), with p accurate even when it is tiny."""
    x = minimum(710.0, maximum(-746.0, x))  # beyond these, exp is infinite or 0
    n = multiply_add(x, 1 / math.log(2), ROUNDER) - ROUNDER
    r = multiply_add(n, -LN2_TAIL, multiply_add(n, -LN2_HEAD, x))
    return n, multiply_add(_polynomial([1 / math.factorial(k) for k in range(2, 14)], r), r * r, r)


def _polynomial(coefficients: list[float], x: Node) -> Term:
    """By Estrin's scheme, whose steps need not wait for each other."""
    terms: list[Term] = [*coefficients]
    while terms[1:]:
        pairs = [multiply_add(b, x, a) for a, b in zip(terms[::2], terms[1::2])]
        terms, x = [*pairs, *terms[2 * len(pairs) :]], x * x
    return terms[0]
