"""Expressions that tidy themselves as they are built: 0 + 1 × 3 × x² comes out as 3 × x².

Each also carries its number, so a rule that would be false at this point is not applied.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

from autograd import ops
from autograd.ops import Op
from autograd.viz.notation import Formula

MOST_DENOMINATOR = 100


class Expression(NamedTuple):
    """An op on operands, or else a symbol, which has a `name`, or else a number."""

    value: float
    op: Op | None = None
    operands: tuple[Expression, ...] = ()
    name: Formula | None = None

    @property
    def is_number(self) -> bool:
        return not self.op and not self.name

    @property
    def is_minus(self) -> bool:
        return self.op is ops.negative or (self.is_number and self.value < 0)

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


ZERO, HALF, ONE, TWO = map(Expression, (0.0, 0.5, 1.0, 2.0))


def only_written(name: str, value: Callable[..., float]) -> Op:
    """An op that is only ever written, and never differentiated."""
    return Op(name, value, lambda y, *operands: ())


PRODUCT = only_written("product", lambda *factors: math.prod(factors))


def plain(op: Op, *operands: Expression) -> Expression:
    """`op` on `operands`, just as it stands."""
    return Expression(op.value(*(operand.value for operand in operands)), op, operands)


def joined(op: Op, parts: Sequence[Expression]) -> Expression:
    """The sum or product of `parts`, just as it stands. One part stands alone."""
    return plain(op, *parts) if parts[1:] else parts[0]


def complement(x: Expression) -> Expression:
    return total([ONE, negated(x)])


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
    return joined(ops.add_n, [term for term in found if term != ZERO] or [ZERO])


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
            self.powers = [
                (base.operands[0], n / 2) if base.op is ops.sqrt and n % 2 == 0 else (base, n)
                for base, n in exponents.items()
                if n
            ]
            self.powers.sort(key=lambda power: _rank(power[0]))
        return self

    def written(self) -> Expression:
        above = [_raised(base, n) for base, n in self.powers if not n < 0]
        below = [_raised(base, -n) for base, n in self.powers if n < 0]
        top, bottom = as_fraction(abs(self.top))
        bottom *= abs(self.bottom)
        is_finite = all(math.isfinite(x.value) for x in above) and all(x.value for x in below)
        if top == 0 and bottom and is_finite:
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


def _rank(factor: Expression) -> int:
    """The usual order of factors: π × x × exp(x) × ln 2."""
    if not factor.op:
        return 1
    if not factor.operands:
        return 0
    return 2 if any(factor.symbols()) else 3


def _raised(base: Expression, exponent: float) -> Expression:
    return base if exponent == 1 else plain(ops.power, base, Expression(exponent))


def _times(coefficient: float, factors: list[Expression]) -> Expression:
    return joined(PRODUCT, [Expression(coefficient)] * (coefficient != 1 or not factors) + factors)


def as_fraction(x: float) -> tuple[float, float]:
    """1/3 as (1, 3). A number with a short decimal form, or with none, is (x, 1)."""
    if 1e-3 < abs(x) < 1e3 and x != round(x, 6):
        fraction = Fraction(x).limit_denominator(MOST_DENOMINATOR)
        if math.isclose(fraction, x, rel_tol=1e-15):
            return float(fraction.numerator), float(fraction.denominator)
    return x, 1.0
