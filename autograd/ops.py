"""The op table: each operation's value and its partial derivatives, declared once.

An op is `Op(name, lambda x: value, lambda y, x: (slope,))`. The last part, its rule, takes the
result y and the operands, and gives a tuple with one derivative per operand: note the comma.
A rule has no `if`, and uses only arithmetic and the ops below. So on floats it gives numbers, and
on Values a graph of the derivative, which is how second derivatives come about.

Python's / and ** can raise. `divide`, `power` and the functions in `floats` give an infinity or
NaN instead, so rules use those. To add an op, add a line here and a method in `value.py`.
"""

import math
import operator

from autograd.support import floats
from autograd.support.calling import Function, Partials, Rule, T


class Op(Function):
    """An operation. `Function` makes it callable: exp(2.0) is a float, and exp(x) a new Value."""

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

# REPEAT shows that x is used n times: x → repeat → branches x₁ … xₙ, all copies with a slope of 1.
# For a final result L, dL/dx = dL/dx₁ + … + dL/dxₙ. That sum is the += in `backpropagate`.
repeat: Op = Op("repeat", operator.pos, lambda y, x: (1.0,))
branch: Op = Op("branch", operator.pos, lambda y, x: (1.0,))

# The textbook's σ′ = y(1 − y) and tanh′ = 1 − y² become 0 as soon as y rounds to 1. These slopes
# are the same functions worked out from x, and stay accurate.
sigmoid: Op = Op("sigmoid", floats.sigmoid, lambda y, x: (sigmoid_slope(x),), "1 / (1 + exp(-x)).")
tanh: Op = Op("tanh", math.tanh, lambda y, x: (tanh_slope(x),), "The hyperbolic tangent.")
sigmoid_slope: Op = Op("σ′", floats.sigmoid_slope, lambda y, x: (-y * tanh(0.5 * x),))
tanh_slope: Op = Op("tanh′", floats.tanh_slope, lambda y, x: (-2.0 * y * tanh(x),))

# The textbook's b·aᵇ⁻¹ and aᵇ·ln a give 0·∞ at a = 0, which would spoil a plain polynomial. So
# monomial(c, a, b) is c·aᵇ, or 0 when c = 0, and log_base(a) is ln a, or 0 when a = 0.
power: Op = Op("**", floats.power, lambda y, a, b: (monomial(b, a, b - 1.0), y * log_base(a)))
monomial: Op = Op(
    "monomial",
    floats.monomial,
    lambda y, c, a, b: (power(a, b), monomial(c * b, a, b - 1.0), y * log_base(a)),
)
log_base: Op = Op("log₀", floats.log_base, lambda y, a: (divide(1.0, a),))

# Corners have no derivative, so we choose: 0 for abs and relu, and half each, step(0), for a tie.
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

TABLE = {name: op for name, op in globals().items() if isinstance(op, Op)}  # every op above
