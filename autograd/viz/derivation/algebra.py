"""Expressions that tidy themselves as they are built: 0 + 1 × 3 × x² comes out as 3 × x².

Each also carries its number, so a rule that would be false at this point is not applied.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from autograd import ops
from autograd.ops import Op
from autograd.viz.notation import Formula


class Expression(NamedTuple):
    """An op on operands, or else a symbol, which has a `name`, or else a number."""

    value: float
    op: Op | None = None
    operands: tuple[Expression, ...] = ()
    name: Formula | None = None

    @property
    def is_number(self) -> bool:
        return not self.op and not self.name

    def symbols(self) -> Iterator[Expression]:
        if self.name:
            yield self
        for operand in self.operands:
            yield from operand.symbols()

    def rewritten(self, rule: Callable[[Expression], Expression]) -> Expression:
        """This with `rule` applied to each part, from the inside out."""
        if not self.op:
            return rule(self)
        return rule(plain(self.op, *(operand.rewritten(rule) for operand in self.operands)))


ZERO, HALF, ONE = Expression(0.0), Expression(0.5), Expression(1.0)


def _notation(name: str, value: Callable[..., float]) -> Op:
    """An op that is only ever written, and never differentiated."""
    return Op(name, value, lambda y, *operands: ())


PRODUCT = _notation("product", lambda *factors: math.prod(factors))
GREATER = _notation("[>]", lambda a, b: float(a > b))
AT_MOST = _notation("[≤]", lambda a, b: float(not a > b))
EQUAL = _notation("[=]", lambda a, b: float(a == b))


def plain(op: Op, *operands: Expression) -> Expression:
    """`op` on `operands`, just as it stands."""
    return Expression(op.value(*(operand.value for operand in operands)), op, operands)


def apply(op: Op, *operands: Expression) -> Expression:
    """`op` on `operands`, as a textbook would write it."""
    match op, operands:
        case ((ops.positive | ops.repeat | ops.branch), [x]):
            return x
        case ((ops.add | ops.add_n), _):
            return total(operands)
        case ops.subtract, [a, b]:
            return total([a, negated(b)])
        case ops.negative, [x]:
            return negated(x)
        case ops.multiply, _:
            return product(operands)
        case ops.divide, [a, b]:
            return product([a], [b])
        case ops.power, [a, b] if b.is_number:
            return product([plain(op, a, b)])
        case ops.monomial, [c, a, b]:
            return ZERO if c == ZERO else product([c, apply(ops.power, a, b)])
        case ops.log1p, [x]:
            return plain(ops.log, total([ONE, x]))
        case ops.log_base, [x]:
            return plain(ops.log, x) if x.value else ZERO
        case ops.sign, [Expression(op=ops.relu, operands=[x])]:
            return plain(GREATER, x, ZERO)
        case ops.step, [x]:
            return _step(x)
        case ops.where, [c, a, b] if c.is_number:
            return a if c.value > 0 else b
        case ops.where, [c, a, b] if {a, b} == {ZERO, ONE}:
            return plain(GREATER if a == ONE else AT_MOST, *sides_of(c))
    return plain(op, *operands)


def negated(x: Expression) -> Expression:
    if x.is_number:
        return Expression(-x.value)
    return x.operands[0] if x.op is ops.negative else plain(ops.negative, x)


def total(terms: Iterable[Expression]) -> Expression:
    """The sum, with inner sums opened and the plain numbers added up."""
    found: list[Expression] = []
    for term in chain.from_iterable(map(addends, terms)):
        earlier = [i for i, other in enumerate(found) if other.is_number]
        if term.is_number and earlier:
            found[earlier[0]] = Expression(found[earlier[0]].value + term.value)
        else:
            found.append(term)
    found = [term for term in found if term != ZERO] or [ZERO]
    return plain(ops.add_n, *found) if found[1:] else found[0]


def addends(x: Expression) -> tuple[Expression, ...]:
    return x.operands if x.op is ops.add_n else (x,)


def product(factors: Iterable[Expression], divisors: Iterable[Expression] = ()) -> Expression:
    """The product as one fraction, with its sign and its numbers in front."""
    return Factors(factors, divisors).written()


def collected(x: Expression) -> Expression:
    """`x` with like factors and like terms merged: x × x + x × x gives 2 × x²."""
    if x.op is not ops.add_n:
        return Factors([x]).merged().written()
    alike: dict[frozenset[tuple[Expression, float]], Factors] = {}
    for term in x.operands:
        factors = Factors([term]).merged()
        first = alike.setdefault(frozenset(factors.powers), factors)
        if first is not factors:
            first.top = first.top * factors.bottom + factors.top * first.bottom
            first.bottom *= factors.bottom
    return total(factors.written() for factors in alike.values())


class Factors:
    """A product taken apart: top / bottom × each base to its exponent."""

    def __init__(self, factors: Iterable[Expression], divisors: Iterable[Expression] = ()) -> None:
        self.top = self.bottom = 1.0
        self.powers: list[tuple[Expression, float]] = []
        for factor in factors:
            self._take(factor, 1.0)
        for divisor in divisors:
            self._take(divisor, -1.0)

    def _take(self, x: Expression, side: float) -> None:
        if x.is_number and side > 0:
            self.top *= x.value
        elif x.is_number:
            self.bottom *= x.value
        elif x.op is ops.negative:
            self.top = -self.top
            self._take(x.operands[0], side)
        elif x.op is PRODUCT:
            for factor in x.operands:
                self._take(factor, side)
        elif x.op is ops.divide:
            self._take(x.operands[0], side)
            self._take(x.operands[1], -side)
        elif x.op is ops.power and x.operands[1].is_number:
            base, exponent = x.operands
            if exponent == ONE or base.is_number:
                self._take(Expression(x.value) if base.is_number else base, side)
            elif exponent != ZERO:
                self.powers.append((base, side * exponent.value))
        else:
            self.powers.append((x, side))

    def merged(self) -> Factors:
        """Add the exponents of equal bases, unless that would hide a 0 / 0 or a NaN."""
        if math.isfinite(self.written().value):
            exponents: dict[Expression, float] = {}
            for base, exponent in self.powers:
                exponents[base] = exponents.get(base, 0.0) + exponent
            self.powers = [(base, n) for base, n in exponents.items() if n]
            self.powers.sort(key=lambda power: power[0].op is not None)  # x × exp(x), in that order
        return self

    def written(self) -> Expression:
        above = [_raised(base, n) for base, n in self.powers if not n < 0]
        below = [_raised(base, -n) for base, n in self.powers if n < 0]
        top, bottom = abs(self.top), abs(self.bottom)
        if top == 0 and bottom and all(math.isfinite(x.value) for x in above) and not below:
            return ZERO
        if top == 0.5 and (below or bottom != 1):
            top, bottom = 1.0, 2 * bottom
        if top.is_integer() and bottom.is_integer() and bottom:
            common = math.gcd(int(top), int(bottom))
            top, bottom = top / common, bottom / common
        result = _times(top, above)
        if below or bottom != 1:
            result = plain(ops.divide, result, _times(bottom, below))
        return negated(result) if (self.top < 0) != (self.bottom < 0) else result


def _raised(base: Expression, exponent: float) -> Expression:
    return base if exponent == 1 else plain(ops.power, base, Expression(exponent))


def _times(coefficient: float, factors: list[Expression]) -> Expression:
    factors = [Expression(coefficient)] * (coefficient != 1 or not factors) + factors
    return plain(PRODUCT, *factors) if factors[1:] else factors[0]


def sides_of(x: Expression) -> tuple[Expression, Expression]:
    """x > 0 as a comparison of two sides: a − b > 0 is a > b."""
    terms = addends(x)
    is_minus = [t.op is ops.negative or (t.is_number and t.value < 0) for t in terms]
    left = total(t for t, minus in zip(terms, is_minus) if not minus)
    return left, total(negated(t) for t, minus in zip(terms, is_minus) if minus)


def _step(x: Expression) -> Expression:
    """A tie counts as ½, which is worth writing only where there is one."""
    tie = [] if x.value else [product([HALF, plain(EQUAL, *sides_of(x))])]
    return total([plain(GREATER, *sides_of(x)), *tie])
