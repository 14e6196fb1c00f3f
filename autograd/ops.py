"""The op table: each operation's value and its partial derivatives, declared once.

An op's `partials` takes the result `y` and the operands, and gives one derivative per operand.
It is written with arithmetic and the ops below, and never branches. So the same rule gives
numbers when it is handed floats, and a graph that can be differentiated again when handed Values.

Where Python would raise, as for 1 / 0 or log(-1), the functions of `floats` give an infinity or
NaN. That is why a rule says `divide(1.0, x)`, and not `1 / x`, if x can be 0.
"""

import math
import operator
from typing import TypeVar

from autograd.support import floats
from autograd.support.calling import Function, Partials, Rule

T = TypeVar("T")


class Op(Function):
    """An operation. Called on numbers it returns its `value`, and on a Value a new Value."""

    def __init__(self, name: str, value: Rule, partials: Partials, doc: str = "") -> None:
        self.name = name
        self.value = value
        self.partials = partials
        self.__doc__ = doc or self.__doc__


add: Op = Op("+", operator.add, lambda y, a, b: (1.0, 1.0))
subtract: Op = Op("-", operator.sub, lambda y, a, b: (1.0, -1.0))
multiply: Op = Op("*", operator.mul, lambda y, a, b: (b, a))
# The textbook's −a / b² is written −y / b, as b² overflows long before the answer does.
divide: Op = Op("/", floats.divide, lambda y, a, b: (divide(1.0, b), -divide(y, b)))
negative: Op = Op("neg", operator.neg, lambda y, x: (-1.0,))
positive: Op = Op("pos", operator.pos, lambda y, x: (1.0,))

exp: Op = Op("exp", floats.exp, lambda y, x: (y,), "e to the power x.")
log: Op = Op("log", floats.log, lambda y, x: (divide(1.0, x),), "The natural logarithm.")
log1p: Op = Op("log1p", floats.log1p, lambda y, x: (divide(1.0, 1.0 + x),), "log(1 + x).")
sqrt: Op = Op("sqrt", floats.sqrt, lambda y, x: (divide(0.5, y),), "The square root.")
sin: Op = Op("sin", floats.sin, lambda y, x: (cos(x),), "The sine of x radians.")
cos: Op = Op("cos", floats.cos, lambda y, x: (-sin(x),), "The cosine of x radians.")
tan: Op = Op("tan", floats.tan, lambda y, x: (1.0 + y * y,), "The tangent of x radians.")
atan: Op = Op("atan", math.atan, lambda y, x: (1.0 / (1.0 + x * x),), "The inverse tangent.")
softplus: Op = Op("softplus", floats.softplus, lambda y, x: (sigmoid(x),), "log(1 + exp(x)).")

# REPEAT copies x, and each branch copies the REPEAT, so both have a slope of 1. The sum
# dL/dx = dL/dx₁ + … + dL/dxₙ needs no rule of its own: it is the += in `backpropagate`.
repeat: Op = Op("repeat", operator.pos, lambda y, x: (1.0,))
branch: Op = Op("branch", operator.pos, lambda y, x: (1.0,))

# The textbook's σ′ = y(1 − y) and tanh′ = 1 − y² become 0 as soon as y rounds to 1. These slopes
# are the same functions worked out from x, and keep their digits.
sigmoid: Op = Op("sigmoid", floats.sigmoid, lambda y, x: (sigmoid_slope(x),), "1 / (1 + exp(-x)).")
tanh: Op = Op("tanh", math.tanh, lambda y, x: (tanh_slope(x),), "The hyperbolic tangent.")
sigmoid_slope: Op = Op("σ′", floats.sigmoid_slope, lambda y, x: (-y * tanh(0.5 * x),))
tanh_slope: Op = Op("tanh′", floats.tanh_slope, lambda y, x: (-2.0 * y * tanh(x),))

# The textbook's b·aᵇ⁻¹ and aᵇ·ln a are 0·∞ at a = 0. So monomial(c, a, b) is c·aᵇ but 0 if c is,
# and log_base(a) is ln a but 0 if a is. Then a polynomial has all its derivatives at 0.
power: Op = Op("**", floats.power, lambda y, a, b: (monomial(b, a, b - 1.0), y * log_base(a)))
monomial: Op = Op(
    "monomial",
    floats.monomial,
    lambda y, c, a, b: (power(a, b), monomial(c * b, a, b - 1.0), y * log_base(a)),
)
log_base: Op = Op("log₀", floats.log_base, lambda y, a: (divide(1.0, a),))

# Kinks. At 0, abs and relu have a slope of 0. step(0) is ½, so a tie splits the gradient evenly.
absolute: Op = Op("abs", abs, lambda y, x: (sign(x),))
relu: Op = Op("relu", floats.relu, lambda y, x: (sign(y),), "max(x, 0).")
maximum: Op = Op("maximum", floats.maximum, lambda y, a, b: (step(a - b), step(b - a)), "max(a, b)")
minimum: Op = Op("minimum", floats.minimum, lambda y, a, b: (step(b - a), step(a - b)), "min(a, b)")
sign: Op = Op("sign", floats.sign, lambda y, x: (0.0,), "-1, 0 or 1, by the sign of x.")
step: Op = Op("step", floats.step, lambda y, x: (0.0,))
where: Op = Op(
    "where",
    floats.where,
    lambda y, c, a, b: (0.0, where(c, 1.0, 0.0), where(c, 0.0, 1.0)),
    "where(c, a, b) is a if c > 0, else b.",
)


def split_dot(operands: tuple[T, ...]) -> tuple[tuple[T, ...], tuple[T, ...], tuple[T, ...]]:
    """A dot's operands are n weights, n inputs, and then one bias or none."""
    n = len(operands) // 2
    return operands[:n], operands[n : 2 * n], operands[2 * n :]


def _dot_value(*operands: float) -> float:
    ws, xs, bias = split_dot(operands)
    return sum(map(operator.mul, ws, xs), bias[0] if bias else 0.0)


def _dot_partials(y: float, *operands: float) -> tuple[float, ...]:
    ws, xs, bias = split_dot(operands)
    return xs + ws + (1.0,) * len(bias)  # each w has its x, each x has its w, and a bias has 1


# These two take any number of operands, so that a whole sum is one node.
dot: Op = Op("dot", _dot_value, _dot_partials)
add_n: Op = Op("add_n", lambda *xs: sum(xs, 0.0), lambda y, *xs: [1.0] * len(xs))

TABLE = {name: op for name, op in globals().items() if isinstance(op, Op)}
