"""An expression as text and LaTeX: in symbols, or with each symbol's number in its place."""

import math
import re
from collections.abc import Sequence

from autograd import ops
from autograd.calculus import comparisons, further, special
from autograd.viz import notation
from autograd.viz.derivation import algebra, spelling
from autograd.viz.derivation.algebra import ONE, Expression, negated
from autograd.viz.notation import ATOM, LOOSE, POWER, PRODUCT, SIGNED, SUM, Formula, Template

TEMPLATES = {
    spelling.PI: Template("π", r"\pi"),
    spelling.GREATER: Template("[@ > @]", "[@ > @]"),
    spelling.AT_MOST: Template("[@ ≤ @]", r"[@ \le @]"),
    comparisons.equal: Template("[@ = @]", "[@ = @]"),
    further.floor: Template("⌊@⌋", r"\lfloor @ \rfloor"),
    further.ceil: Template("⌈@⌉", r"\lceil @ \rceil"),
    further.floor_divide: Template("⌊@ / @⌋", r"\lfloor @ / @ \rfloor", ATOM, (PRODUCT, POWER)),
    further.remainder: Template("@ mod @", r"@ \bmod @", LOOSE, (POWER, POWER)),
}
ROOTS = {ops.sqrt: ("√", r"\sqrt"), further.cbrt: ("∛", r"\sqrt[3]")}
CALLED = {
    ops.log: "ln",
    ops.maximum: "max",
    ops.minimum: "min",
    ops.atan: "arctan",
    further.asin: "arcsin",
    further.acos: "arccos",
    further.log2: "log₂",
    further.log10: "log₁₀",
    further.rint: "round",
    special.gamma: "Γ",
}
CASES = r"\begin{cases} %s & \text{if } %s \\ %s & \text{otherwise} \end{cases}"


class Typesetter:
    """Writes symbols, or with `numbers` their values. Between vectors, `times` is "⊙"."""

    def __init__(self, digits: int, *, numbers: bool = False, times: str = "×") -> None:
        self.digits, self.numbers, self.times = digits, numbers, times

    def __call__(self, x: Expression) -> Formula:
        if x.name:
            return notation.number(x.value, self.digits) if self.numbers else x.name
        if not x.op:
            return self._constant(x.value)
        if x.op is ops.add_n:
            return self._sum(x.operands)
        if x.op is algebra.PRODUCT:
            return self._product(x.operands)
        if x.op is ops.where:
            return self._cases(*x.operands)
        return _written(x.op, [*map(self, x.operands)])

    def _constant(self, x: float) -> Formula:
        top, bottom = algebra.as_fraction(abs(x))
        if bottom == 1:
            return notation.number(x, max(self.digits, notation.CONSTANT_DIGITS))
        fraction = notation.written(ops.divide, [notation.number(top, 6), notation.number(bottom)])
        return notation.written(ops.negative, [fraction]) if x < 0 else fraction

    def _sum(self, terms: Sequence[Expression]) -> Formula:
        def part(term: Expression) -> Formula:
            """A sum inside a sum is one branch, and its brackets say so."""
            return self(term).bracketed() if term.op is ops.add_n else self(term)

        result = part(terms[0])
        for term in terms[1:]:
            if term.is_minus:
                result = notation.written(ops.subtract, [result, self(negated(term))])
            else:
                result = notation.written(ops.add, [result, part(term)])
        return result._replace(binding=SIGNED if result.text.startswith("−") else SUM)

    def _product(self, factors: Sequence[Expression]) -> Formula:
        before, result = factors[0], self(factors[0])
        if before == algebra.HALF and not self.numbers:
            result = result._replace(latex=r"\tfrac{1}{2}")
        leads_with_minus = before.op is ops.negative and not self.numbers
        result = result if leads_with_minus else result.at_least(PRODUCT)
        last = result
        for factor in factors[1:]:
            part = self(factor).at_least(PRODUCT)
            text, latex = self._sign(before, factor, last.latex, part.latex)
            result = Formula(result.text + text + part.text, result.latex + latex + part.latex)
            before, last = factor, part
        return result._replace(binding=SIGNED if leads_with_minus else PRODUCT)

    def _sign(self, a: Expression, b: Expression, left: str, right: str) -> tuple[str, str]:
        """What goes between two factors. LaTeX has nothing there, unless that could be misread."""
        if self.times == "⊙" and not a.is_number:
            return " ⊙ ", r" \odot "
        if self.numbers:
            return " × ", r" \cdot "
        if b.op is ops.add_n and b.operands == (ONE, negated(a)):  # y(1 − y)
            return "", " "
        starts_unclear = re.match(r"\d|\\text|\\frac|(\\left)?\(-", right)
        if starts_unclear or re.match(r"\\text|\\frac|\\ln |\\sigma$", left) or left == right:
            return " × ", r" \cdot "
        return " × ", r" \, " if left.endswith((")", "]")) or left == r"\delta" else " "

    def _cases(self, condition: Expression, a: Expression, b: Expression) -> Formula:
        test = Template("@ > @", "@ > @").fill(*map(self, spelling.sides_of(condition)))
        first, second = self(a).at_least(SIGNED), self(b).at_least(SIGNED)
        text = f"{first.text} if {test.text} else {second.text}"
        return Formula(text, CASES % (first.latex, test.latex, second.latex), LOOSE)


def _written(op: ops.Op, operands: Sequence[Formula]) -> Formula:
    """`op` as mathematics, where a picture would give its name in code."""
    if op in TEMPLATES:
        return TEMPLATES[op].fill(*operands)
    x = operands[0]
    if op in ROOTS:
        sign, command = ROOTS[op]
        return Formula(sign + x.at_least(ATOM).text, f"{command}{{{x.latex}}}", POWER)
    if op is ops.absolute:
        x = x.bracketed() if x.text.startswith("|") else x  # ||x|| would be a norm
        return Formula(f"|{x.text}|", rf"\left|{x.latex}\right|")
    if op is ops.log and re.fullmatch("[0-9.]+", x.text):
        return Formula("ln " + x.text, r"\ln " + x.latex, POWER)
    return notation.call(CALLED[op], operands) if op in CALLED else notation.written(op, operands)


def in_numbers(x: Expression, result: float, digits: int) -> list[Formula]:
    """`x` with numbers for its symbols, in enough digits that it can be seen to give `result`.

    The list is empty if a few more digits are not enough, as for 1 − y where y rounds to 1.
    """
    for places in (digits, digits + 2, digits + 4):
        shown = _rounded(x, places)
        if math.isclose(shown, result, rel_tol=5 * 10.0 ** (1 - digits)) or not (
            math.isfinite(shown) or math.isfinite(result)
        ):
            return [Typesetter(places, numbers=True)(x)]
    return []


def _rounded(x: Expression, places: int) -> float:
    """What a reader would get from the numbers as they are printed."""
    if not x.op:
        places = places if x.name else max(places, notation.CONSTANT_DIGITS)
        return float(f"{x.value:.{places}g}")
    operands = [_rounded(operand, places) for operand in x.operands]
    try:
        return x.op.value(*operands)
    except (ArithmeticError, ValueError):  # rounding took a primitive off its domain
        return math.nan


def derivative(top: Formula, bottom: Formula) -> Formula:
    template = Template("∂@/∂@", r"\frac{\partial @}{\partial @}", ATOM, (ATOM, ATOM))
    return template.fill(top, bottom)
