"""How numbers, names and operations are written, as plain text and as LaTeX at once."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar
from unicodedata import category

from autograd import ops
from autograd.support.wording import count
from autograd.viz.latex import SUPERSCRIPTS, as_latex

LOOSE, SIGNED, SUM, PRODUCT, POWER, ATOM = range(6)  # how tightly a formula holds together
MOST_DIGITS = 17  # a float has no more
CONSTANT_DIGITS = 6  # a constant is part of a formula, so 0.99999 must not read as 1
T = TypeVar("T")


class Formula(NamedTuple):
    text: str
    latex: str
    binding: int = ATOM

    def at_least(self, binding: int) -> "Formula":
        """This formula, in brackets if it holds together less tightly than `binding`."""
        return self if self.binding >= binding else self.bracketed()

    def bracketed(self) -> "Formula":
        is_tall = r"\frac" in self.latex or r"\begin" in self.latex
        latex = rf"\left({self.latex}\right)" if is_tall else f"({self.latex})"
        return Formula(f"({self.text})", latex)


class Template(NamedTuple):
    """An op's notation. Each @ takes an operand, in brackets if it is looser than `needs`."""

    text: str
    latex: str
    binding: int = ATOM
    needs: Sequence[int] = ()

    def fill(self, *operands: Formula) -> Formula:
        parts = [*map(Formula.at_least, operands, self.needs or [SIGNED] * len(operands))]
        text = self.text.replace("@", "%s") % tuple(part.text for part in parts)
        latex = self.latex.replace("@", "%s") % tuple(part.latex for part in parts)
        return Formula(text, latex, self.binding)


TEMPLATES = {
    ops.add: Template("@ + @", "@ + @", SUM, (SIGNED, SUM)),
    ops.subtract: Template("@ − @", "@ - @", SUM, (SIGNED, PRODUCT)),
    ops.negative: Template("−@", "-@", SIGNED, (PRODUCT,)),
    ops.positive: Template("+@", "+@", SIGNED, (PRODUCT,)),
}
CALLED = {ops.sigmoid: "σ", ops.log_base: "log"}  # any other op is a call by its own name
COMMANDS = r"(exp|ln|log|max|min|(arc)?(sin|cos|tan)|sinh|cosh|tanh)"  # that LaTeX has
RAISED = str.maketrans("0123456789−", SUPERSCRIPTS[:11])


def written(op: ops.Op, operands: Sequence[Formula], total: int = 0) -> Formula:
    """`op` in its usual notation, or in short if `total` has more."""
    if not operands or total > len(operands):
        return name(f"{op.name} of {count(total, 'operand')}")
    match op:
        case ops.dot:
            ws, xs, bias = ops.split_dot(tuple(operands))
            return chain("+", [*(chain("×", pair) for pair in zip(ws, xs)), *bias])
        case ops.add_n:
            return chain("+", operands)
        case ops.multiply:
            return chain("×", operands)
        case ops.divide:
            return _fraction(*operands)
        case ops.power:
            return _power(*operands)
        case ops.monomial:
            factor, base, exponent = operands
            return chain("×", [factor, base if exponent.text == "1" else _power(base, exponent)])
    if op in TEMPLATES:
        return TEMPLATES[op].fill(*operands)
    return call(CALLED.get(op, op.name), operands)


def call(function: str, operands: Sequence[Formula]) -> Formula:
    """function(a, b, ...)."""
    head = name(function)
    latex = re.sub(rf"^\\text{{{COMMANDS}}}", r"\\\1", head.latex)
    latex = re.sub(r"^(\\[a-z]+){}'", r"\1'", latex)
    latex = re.sub(r"^\\text({[a-zA-Z0-9]+})", r"\\operatorname\1", latex)
    tail = chain(",", operands).bracketed()
    return Formula(head.text + tail.text, latex + tail.latex)


def chain(sign: str, parts: Sequence[Formula]) -> Formula:
    """`parts` joined by "+", "×", "⊙" or ",". One part stands alone."""
    if len(parts) == 1:
        return parts[0]
    binding = {"+": SUM, "×": PRODUCT, "⊙": PRODUCT, ",": LOOSE}[sign]
    first = parts[0].at_least(SIGNED if sign == "+" else binding)
    parts = [first, *(part.at_least(binding) for part in parts[1:])]
    text = {",": ", "}.get(sign, f" {sign} ")
    latex = {"×": r" \cdot ", "⊙": r" \odot "}.get(sign, text)
    return Formula(
        text.join(part.text for part in parts),
        latex.join(part.latex for part in parts),
        min(binding, first.binding),
    )


def _fraction(top: Formula, bottom: Formula) -> Formula:
    text = f"{top.at_least(PRODUCT).text} / {bottom.at_least(POWER).text}"
    return Formula(text, rf"\frac{{{top.latex}}}{{{bottom.latex}}}", PRODUCT)


def _power(base: Formula, exponent: Formula) -> Formula:
    has_superscript = re.search(r"(\^{[^{}]*}|')(_{[^{}]*})?$", base.latex)
    base = base.bracketed() if has_superscript else base.at_least(ATOM)
    if re.fullmatch("−?[0-9]+", exponent.text):
        raised = exponent.text.translate(RAISED)
    else:
        raised = "^" + exponent.at_least(ATOM).text
    return Formula(base.text + raised, f"{base.latex}^{{{exponent.latex}}}", POWER)


def digits(x: float, places: int = 4) -> str:
    """Significant digits, so that a tiny gradient never reads as zero."""
    text = f"{x:.0f}" if 10 ** (places - 1) <= abs(x) < 1e7 else f"{x + 0.0:.{places}g}"
    text = re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)
    return text.replace("-", "−").replace("inf", "∞").replace("nan", "NaN")


def number(x: float, places: int = 4) -> Formula:
    text = digits(x, places)
    latex = re.sub("e(.*)", r" \\times 10^{\1}", text).replace("−", "-")
    latex = latex.replace("∞", r"\infty").replace("NaN", r"\text{NaN}")
    return Formula(text, latex, SIGNED if x < 0 else PRODUCT if "e" in text else ATOM)


def name(label: str) -> Formula:
    """Anyone's text, as text. A character that cannot be shown is written as its escape."""
    text = "".join(c if c.isprintable() or category(c) == "Zs" else repr(c)[1:-1] for c in label)
    return Formula(text, as_latex(text))


def symbol(label: str) -> Formula:
    """A label that reads as one thing in a formula: `a + b` gets brackets, and `2` quotes."""
    if re.fullmatch(r"[-+−]?\d*\.?\d+", label):
        return name(f'"{label}"')
    is_word = re.fullmatch(r"[^\W\d][\w′'⁽⁾,]*(\([\w,]*\))?(\[[\d, ]+\])*", label)
    return name(label) if is_word else name(label).bracketed()


def in_rows(items: Iterable[T], width_of: Callable[[list[T]], float], room: float) -> list[list[T]]:
    """Fill each row with as many items as it has room for, and at least one."""
    rows: list[list[T]] = []
    for item in items:
        if not rows or width_of([*rows[-1], item]) > room:
            rows.append([])
        rows[-1].append(item)
    return rows
