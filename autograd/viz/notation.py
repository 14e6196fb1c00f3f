"""How numbers, names and operations are written, as plain text and as LaTeX at once."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from autograd import ops
from autograd.viz.graph import Node

SIGNED, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a formula holds together
# What an infix op makes, then what each operand must be to go without brackets.
BINDING = {
    ops.add: (SUM, SUM, SUM),
    ops.subtract: (SUM, SUM, PRODUCT),
    ops.multiply: (PRODUCT, PRODUCT, PRODUCT),
    ops.divide: (PRODUCT, PRODUCT, POWER),
    ops.power: (POWER, ATOM, ATOM),
    ops.negative: (SIGNED, PRODUCT),
    ops.positive: (SIGNED, PRODUCT),
}
WRITTEN = {
    ops.add: "{} + {}",
    ops.subtract: "{} − {}",
    ops.multiply: "{} × {}",
    ops.divide: "{} / {}",
    ops.power: "{}^{}",
    ops.negative: "−{}",
    ops.positive: "+{}",
    ops.sigmoid: "σ({})",
    ops.log_base: "log({})",
}
SYMBOLS = str.maketrans(
    {"×": r"\times ", "−": "-", "σ": r"\sigma ", "δ": r"\delta ", "′": "'", "∞": r"\infty "}
)
# MathJax and KaTeX disagree on escapes inside \text{}, so these are always set outside it.
SPECIALS = {c: "\\" + c for c in "{}$%&#_"} | {"σ": r"\sigma ", "δ": r"\delta ", "′": "{}'"}
SPECIALS |= {"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"{\sim}", "<": r"{\lt}", ">": r"{\gt}"}
SPECIALS |= {"(": "(", ")": ")"}
_ABOVE, _BELOW, _SPECIAL = "⁽⁰¹²³⁴⁵⁶⁷⁸⁹⁾", "₀-₉", re.escape("".join(SPECIALS))
_PIECE = re.compile(
    f"([{_SPECIAL}])|([^{_SPECIAL}{_ABOVE}{_BELOW}]+)|(?=.)([{_ABOVE}]*)((?:,?[{_BELOW}])*)"
)


class Formula(NamedTuple):
    text: str
    latex: str
    binding: int = ATOM

    def at_least(self, binding: int) -> "Formula":
        """This formula, in brackets if it holds together less tightly than `binding`."""
        return self if self.binding >= binding else fill("({})", self)


def fill(template: str, *parts: Formula, binding: int = ATOM) -> Formula:
    """Put `parts` in the {} of one of the library's own templates."""
    latex = template.translate(SYMBOLS).format(*(f"{{{part.latex}}}" for part in parts))
    return Formula(template.format(*(part.text for part in parts)), latex, binding)


def digits(x: float, places: int = 4) -> str:
    """Significant digits, so that a tiny gradient never reads as zero."""
    text = f"{x:.0f}" if 10 ** (places - 1) <= abs(x) < 1e7 else f"{x + 0.0:.{places}g}"
    text = re.sub(r"e\+?(-?)0*", r"e\1", text)
    return text.replace("-", "−").replace("inf", "∞").replace("nan", "NaN")


def number(x: float, places: int = 4) -> Formula:
    text = digits(x, places)
    latex = re.sub("e(.*)", r"{\\cdot}10^{\1}", text).replace("NaN", r"\text{NaN}")
    return Formula(
        text, latex.translate(SYMBOLS), SIGNED if x < 0 else PRODUCT if "e" in text else ATOM
    )


def name(label: str) -> Formula:
    """Anyone's text, as text. A character that cannot be shown is written as its escape."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in label)

    def typeset(piece: re.Match[str]) -> str:
        special, word, above, below = piece.groups()
        if special or word:
            return SPECIALS.get(special) or re.sub(
                r"^\\text{([a-zA-Z])}$", r"\1", rf"\text{{{word}}}"
            )
        return normalize("NFKC", f"{{}}^{{{above}}}_{{{below}}}")

    return Formula(text, _PIECE.sub(typeset, text))


def chain(sign: str, parts: Sequence[Formula]) -> Formula:
    """`parts` joined by "+", "×" or ",". One part stands alone."""
    if len(parts) == 1:
        return parts[0]
    binding = {"+": SUM, "×": PRODUCT, ",": SIGNED}[sign]
    template = f" {sign} ".replace(" ,", ",").join(["{}"] * len(parts))
    first = parts[0] if sign == "+" else parts[0].at_least(binding)
    rest = [part.at_least(binding) for part in parts[1:]]
    return fill(template, first, *rest, binding=min(binding, first.binding))


def written(op: ops.Op, operands: Sequence[Formula], total: int = 0) -> Formula:
    """`op` in its usual notation, or in short if `total` has more."""
    if not operands or total > len(operands):
        return name(f"{op.name} of {count(total, 'operand')}")
    if op is ops.dot:
        ws, xs, bias = ops.split_dot(tuple(operands))
        return chain("+", [*(chain("×", pair) for pair in zip(ws, xs)), *bias])
    if op is ops.add_n:
        return chain("+", operands)
    if op is ops.monomial:
        factor, base, exponent = operands
        power = base if exponent.text == "1" else written(ops.power, [base, exponent])
        return chain("×", [factor, power])
    if op not in WRITTEN:
        return fill("{}({})", name(op.name), chain(",", operands))
    binding, *needs = BINDING.get(op, (ATOM, SIGNED))
    formula = fill(WRITTEN[op], *map(Formula.at_least, operands, needs), binding=binding)
    if op is ops.power and (exponent := operands[1]).text in {*"23456789"}:
        return formula._replace(text=formula.text[:-2] + _ABOVE[int(exponent.text) + 1])
    return formula


def original(node: Node) -> Node:
    """The node that an unlabelled REPEAT is a copy of. Any other node is its own original."""
    while node.is_repeat and not node.label:
        node = node.inputs[0].source
    return node


def root_label(nodes: Sequence[Node]) -> str:
    """The root's own label, or else L, unless some other node is called that."""
    return nodes[-1].label or ("result" if any(node.label == "L" for node in nodes) else "L")


def count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
