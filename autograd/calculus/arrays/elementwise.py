"""What each of NumPy's ufuncs does to one element, by the ufunc's name."""

import math
import operator
from functools import partial

from autograd import ops
from autograd.calculus import further
from autograd.calculus.arrays.container import Rule, as_operand
from autograd.calculus.comparisons import (
    Test,
    both,
    choose,
    differ,
    either,
    holds,
    is_boolean,
    negation,
    number_of,
)
from autograd.ops import Op
from autograd.support.floats import real
from autograd.support.listening import is_tracing
from autograd.value import Operand, Value, binary, unary


def direct(op: Op) -> Rule:
    """What calling the op does, without the search for arrays among its operands."""

    def of_one(x: Operand) -> Operand:
        return unary(op, x) if isinstance(x, Value) else op.value(real(x))

    def of_two(a: Operand, b: Operand) -> Operand:
        if isinstance(a, Value) or isinstance(b, Value):
            return binary(op, a, b)
        return op.value(real(a), real(b))

    return of_one if op.arity == 1 else of_two


def extreme(op: Op, a: Operand, b: Operand) -> Operand:
    """The maximum or minimum. The loser joins it as a constant, in case its slope is infinite.

    That is what lets `np.maximum(np.linalg.norm(v), 1e-8)` have a gradient at v = 0.
    """
    if not (isinstance(a, Value) or isinstance(b, Value)) or is_tracing():
        return op(a, b)
    winner = op(number_of(a), number_of(b))
    if math.isnan(winner):
        return op(a, b)
    return Value.apply(op, [_constant(x) if number_of(x) != winner else x for x in (a, b)])


def _constant(x: Operand) -> Operand:
    return x.raw_data if isinstance(x, Value) and x.operation else x


def _equality(test: Test, a: Operand, b: Operand) -> Operand:
    """Two Values are asked themselves, since outside `f` they compare by identity."""
    if isinstance(a, Value) and isinstance(b, Value):
        return both(test(a, b), True)  # type: ignore[arg-type]
    return holds(test, a, b)


def is_nan(x: Operand) -> Operand:
    return holds(operator.ne, x, x)


def _logaddexp(a: Operand, b: Operand) -> Operand:
    if type(a) in (int, float) and a == 0:
        return softplus(b)
    return softplus(a) if type(b) in (int, float) and b == 0 else further.logaddexp(a, b)


def _skipping_nan(test: Test, a: Operand, b: Operand) -> Operand:
    return choose(either(holds(test, a, b), is_nan(b)), as_operand(a), as_operand(b))


def _heaviside(x: Operand, at_zero: Operand) -> Operand:
    return choose(holds(operator.eq, x, 0.0), as_operand(at_zero), ops.step(x))


def _bitwise(logic: Rule, *operands: Operand) -> Operand:
    if not all(map(is_boolean, operands)):
        raise TypeError("&, |, ^ and ~ are for comparisons, and one of these operands is a float")
    return logic(*operands)


maximum, minimum = partial(extreme, ops.maximum), partial(extreme, ops.minimum)
multiply, power, softplus = direct(ops.multiply), direct(ops.power), direct(ops.softplus)

SAME_NAME = """
    add subtract multiply divide power negative positive absolute sign sqrt cbrt hypot copysign
    exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh
    floor ceil trunc rint floor_divide remainder fmod
"""
INVERSES = ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"]

NUMBERS: dict[str, Rule] = {
    **{name: direct(ops.TABLE[name]) for name in SAME_NAME.split()},
    **{"arc" + name: direct(ops.TABLE["a" + name]) for name in INVERSES},
    **dict.fromkeys(["deg2rad", "radians"], partial(multiply, math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], partial(multiply, 180 / math.pi)),
    **dict.fromkeys(["conjugate", "real"], lambda x: x),
    "imag": lambda x: 0.0,
    "fabs": direct(ops.absolute),
    "float_power": power,
    "square": lambda x: power(x, 2.0),
    "reciprocal": partial(direct(ops.divide), 1.0),
    "exp2": partial(power, 2.0),
    "logaddexp": _logaddexp,
    "logaddexp2": lambda a, b: further.logaddexp(a * math.log(2), b * math.log(2)) / math.log(2),
    "maximum": maximum,
    "minimum": minimum,
    "clip": lambda x, low, high: minimum(maximum(x, low), high),
    "fmax": partial(_skipping_nan, operator.ge),
    "fmin": partial(_skipping_nan, operator.le),
    "heaviside": _heaviside,
}

TESTS: dict[str, Rule] = {
    "less": partial(holds, operator.lt),
    "less_equal": partial(holds, operator.le),
    "greater": partial(holds, operator.gt),
    "greater_equal": partial(holds, operator.ge),
    "equal": partial(_equality, operator.eq),
    "not_equal": partial(_equality, operator.ne),
    "isnan": is_nan,
    "isinf": lambda x: holds(operator.eq, abs(x), math.inf),
    "isfinite": lambda x: holds(operator.lt, abs(x), math.inf),
    "signbit": lambda x: holds(operator.lt, further.copysign(1.0, x), 0.0),
    "logical_and": both,
    "logical_or": either,
    "logical_xor": differ,
    "logical_not": negation,
    "bitwise_and": partial(_bitwise, both),
    "bitwise_or": partial(_bitwise, either),
    "bitwise_xor": partial(_bitwise, differ),
    "invert": partial(_bitwise, negation),
}

# On bools alone, NumPy's arithmetic is logic. Only np.diff subtracts them.
ON_BOOLS: dict[str, Rule] = {
    "add": either,
    "multiply": both,
    "maximum": either,
    "minimum": both,
    "subtract": differ,
}
