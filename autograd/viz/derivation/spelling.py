"""What each op is in a textbook's terms: relu's slope is [x > 0], and hypot is √(a² + b²)."""

import math

from autograd import ops
from autograd.calculus import comparisons, discarding, further, special
from autograd.ops import Op
from autograd.viz.derivation.algebra import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Expression,
    addends,
    complement,
    negated,
    only_written,
    plain,
    product,
    total,
)

PI = only_written("π", lambda: math.pi)
GREATER = only_written("[>]", lambda a, b: float(a > b))
AT_MOST = only_written("[≤]", lambda a, b: float(not a > b))


def apply(op: Op, *operands: Expression) -> Expression:
    """`op` on `operands`."""
    match op, operands:
        case ((ops.positive | ops.repeat | ops.branch), [x]):
            return x
        case ((ops.add | ops.add_n), _):
            return total(operands)
        case ((ops.subtract | further.gap), [a, b]):
            return total([a, negated(b)])
        case ops.negative, [x]:
            return negated(x)
        case ops.multiply, _:
            return product(operands)
        case ops.divide, [a, b]:
            return product([a], [b])
        case ops.power, [a, b] if b.is_number:
            return product([plain(op, a, b)])

        # These exist to keep digits, or to be defined at 0.
        case ops.monomial, [c, a, b]:
            return ZERO if c == ZERO else product([c, apply(ops.power, a, b)])
        case ops.log_base, [x]:
            return plain(ops.log, x) if x.value else ZERO
        case ops.log1p, [x]:
            return plain(ops.log, total([ONE, x]))
        case further.expm1, [x]:
            return total([plain(ops.exp, x), negated(ONE)])
        case further.logaddexp, [a, b]:
            return plain(ops.log, total([plain(ops.exp, a), plain(ops.exp, b)]))
        case further.one_minus_square, [x]:
            return complement(apply(ops.power, x, TWO))
        case further.hypot, _:
            return plain(ops.sqrt, total(apply(ops.power, x, TWO) for x in operands))
        case special.lgamma, [x]:
            return plain(ops.log, plain(ops.absolute, plain(special.gamma, x)))

        # A condition in square brackets is 1 if it holds, and 0 if not.
        case comparisons.less, [a, b]:
            return plain(GREATER, b, a)
        case comparisons.less_equal, [a, b]:
            return plain(AT_MOST, a, b)
        case ops.sign, [Expression(op=ops.relu, operands=[x])]:
            return plain(GREATER, x, ZERO)
        case ops.step, [x]:  # a tie counts as ½, which is worth writing only where there is one
            tie = [] if x.value else [product([HALF, plain(comparisons.equal, *sides_of(x))])]
            return total([plain(GREATER, *sides_of(x)), *tie])
        case ((ops.where | discarding.select), [c, a, b]):
            if not any(c.symbols()):
                return a if c.value > 0 else b
            if (a, b) == (ZERO, ONE) and c.op is ops.absolute:  # as in the slopes of `take`
                return plain(comparisons.equal, *sides_of(c.operands[0]))
            if {a, b} == {ZERO, ONE}:
                return plain(GREATER if a == ONE else AT_MOST, *sides_of(c))
            return plain(ops.where, c, a, b)
    return plain(op, *operands)


def sides_of(x: Expression) -> tuple[Expression, Expression]:
    """x > 0 as a comparison of two sides: a − b > 0 is a > b."""
    left = total(term for term in addends(x) if not term.is_minus)
    return left, total(negated(term) for term in addends(x) if term.is_minus)


def constant(x: float) -> Expression:
    """A plain number, by its name if it has one."""
    if abs(x) in NAMED:
        return NAMED[x] if x > 0 else negated(NAMED[-x])
    return Expression(x)


_PI, _LN_2, _LN_10 = plain(PI), plain(ops.log, TWO), plain(ops.log, Expression(10.0))
NAMED = {
    x.value: x
    for x in (
        _PI,
        product([TWO, _PI]),
        product([_PI], [TWO]),
        product([TWO], [plain(ops.sqrt, _PI)]),
        plain(ops.sqrt, TWO),
        plain(ops.sqrt, product([TWO, _PI])),
        _LN_2,
        _LN_10,
        product([ONE], [_LN_2]),
        product([ONE], [_LN_10]),
    )
}
