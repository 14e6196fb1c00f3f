"""Each op's value in terms of the few that `ir` has instructions for. No derivative is here."""

import math
from functools import partial, reduce
from typing import Any

from autograd import ops
from autograd.calculus import lookup
from autograd.compiler import further
from autograd.compiler.simplify import Rules
from autograd.compiler.trace import COPIES, detach
from autograd.ops import Op, exp, log1p, maximum, minimum, where
from autograd.support import floats
from autograd.value import Value


def _lowered(name: str, value: Any) -> Op:
    """An op that appears only after differentiating, and so needs no partials."""
    return Op(name, value, lambda y, *operands: ())


multiply_add = _lowered("multiply_add", lambda a, b, c: a * b + c)  # in one rounding, if it can
two_to = _lowered("two_to", lambda n: ops.power(2.0, n))  # for a whole n from -1022 to 1023
copysign = _lowered("copysign", math.copysign)
if_zero = _lowered("if_zero", lambda c, a, b: b if c else a)


def _monomial(c: Any, a: Any, b: Any) -> Any:
    product = c * ops.power(a, b)
    return (product if c else 0.0) if type(c) is float else if_zero(c, 0.0, product)


def _dot(*operands: Any) -> Any:
    ws, xs, bias = ops.split_dot(operands)
    return ops.add_n(*bias, *map(ops.multiply, ws, xs))


def _take(index: Value, *table: Value) -> object:
    picked: Value | float = math.nan
    for k, entry in enumerate(table):
        picked = if_zero(index - k, entry, picked)
    return picked


def _is(x: Any, number: float) -> bool:
    return type(x) is float and x == number


def _power(a: Any, b: Any) -> Any:
    if type(b) is not float or b not in (-1, 0, 1, 2, 3, 4):
        return None
    return 1.0 / a if b < 0 else a ** (b - 1) * a if b else 1.0


# One number at a time, exp and tanh come from the C library, as they do in eager code.
SCALAR: dict[Op, Any] = {
    **COPIES,
    **further.RULES,
    detach: lambda x: x,
    ops.add: lambda a, b: b if _is(a, 0) else a if _is(b, 0) else None,
    # 0 * x stays, since it is NaN for an infinite x.
    ops.multiply: lambda a, b: b if _is(a, 1) else a if _is(b, 1) else None,
    ops.power: _power,
    ops.absolute: lambda x: abs(x.inputs[0]) if x.operation is ops.negative else None,
    ops.dot: _dot,
    lookup.entry: _take,
    ops.add_n: lambda *xs: reduce(ops.add, xs),
    ops.sigmoid: partial(floats.sigmoid, exp=exp, where=where),
    ops.sigmoid_slope: partial(floats.sigmoid_slope, exp=exp),
    ops.tanh_slope: partial(floats.tanh_slope, exp=exp),
    ops.softplus: partial(floats.softplus, exp=exp, log1p=log1p, relu=ops.relu),
    ops.relu: lambda x: maximum(0.0, x),
    ops.sign: lambda x: where(abs(x), copysign(1.0, x), x),
    ops.step: partial(floats.step, sign=ops.sign),
    ops.log_base: lambda a: if_zero(a, 0.0, ops.log(a)),
    ops.monomial: _monomial,
}

ROUNDER = 1.5 * 2.0**52  # adding this leaves no bits for a fraction
LN2_HEAD = math.floor(math.log(2) * 2**32) / 2**32  # short enough that n times it is exact
LN2_TAIL = 1.9082149292705877e-10  # ln 2 − LN2_HEAD


def _exp_parts(x: Any) -> tuple[Any, Any]:
    """n and p such that exp(x) = 2ⁿ(1 + p), with p accurate even when it is tiny."""
    x = minimum(710.0, maximum(-746.0, x))  # beyond these, exp is infinite or 0
    n = multiply_add(x, 1 / math.log(2), ROUNDER) - ROUNDER
    r = multiply_add(n, -LN2_TAIL, multiply_add(n, -LN2_HEAD, x))
    terms, power = [1 / math.factorial(k) for k in range(2, 14)], r
    while terms[1:]:  # Taylor's series by Estrin's scheme, whose steps need not wait for each other
        pairs = [multiply_add(b, power, a) for a, b in zip(terms[::2], terms[1::2])]
        terms, power = pairs + terms[2 * len(pairs) :], power * power
    return n, multiply_add(terms[0], r * r, r)


def _exp(x: Any) -> Any:
    n, p = _exp_parts(x)
    half = multiply_add(n, 0.5, ROUNDER) - ROUNDER  # 2ⁿ itself may be out of range
    return multiply_add(p, two_to(half), two_to(half)) * two_to(n - half)


def _tanh(x: Any) -> Any:
    n, p = _exp_parts(-abs(2.0 * x))
    scale = two_to(maximum(-1000.0, n))
    below_one = multiply_add(p, scale, scale - 1.0)  # exp(−2|x|) − 1, without cancellation
    return copysign(below_one / (2.0 + below_one), x)


# A call to the C library would take vectors apart, so these are spelled out.
VECTOR: Rules = {**SCALAR, ops.exp: _exp, ops.tanh: _tanh}
