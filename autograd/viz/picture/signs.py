"""The short sign that stands for an op in a picture, such as "×", "+ 1" or "( )²"."""

from autograd import ops
from autograd.viz.graph import Node
from autograd.viz.notation import ATOM, Formula, name, number, written
from autograd.viz.picture.parts import Box, label, shortened

SIGNS = {
    ops.add: "+",
    ops.add_n: "+",
    ops.subtract: "−",
    ops.multiply: "×",
    ops.divide: "/",
    ops.power: "^",
    ops.negative: "−( )",
    ops.positive: "constant",
    ops.sigmoid: "σ",
    ops.maximum: "max",
    ops.minimum: "min",
}
UNORDERED = ("+", "*", "add_n", "maximum", "minimum", "hypot", "logaddexp")
INFIX = ("+", "-", "*", "/", "%", "//")
MARKS = "①②③④⑤⑥"  # for operands whose order matters; an op with more is not spelled out
HOLE = name("( )")._replace(binding=ATOM)
CONSTANT_DIGITS = 6  # so that 0.99999 does not read as 1
LONGEST_FORMULA, MOST_SIGNS = 26, 4


def sign(node: Node) -> str:
    """The op alone."""
    assert node.rule
    return SIGNS.get(node.rule) or shortened(node.rule.name)


def marks(node: Node) -> list[str]:
    """What tells each operand's wire from the others: its name, or else a mark. Often nothing."""
    wired = sum(not edge.source.is_constant for edge in node.inputs)
    if node.op in UNORDERED or not 2 <= len(node.inputs) <= len(MARKS):
        return []
    if wired < 2 and len(node.inputs) == 2 and node.rule is not ops.dot:
        return []
    names = [label(edge.source) for edge in node.inputs]
    if node.rule is ops.dot and all(names):
        return []
    is_clear = [0 < len(text) < 8 and names.count(text) == 1 for text in names]
    return [text if clear else mark for text, clear, mark in zip(names, is_clear, MARKS)]


def with_operands(node: Node) -> str:
    """The op with its constant written in, or with its operands' marks if their order matters."""
    assert node.rule
    sources = [edge.source for edge in node.inputs]
    if node.rule is ops.dot and not marks(node):
        return "dot"
    if shown := marks(node):
        return written(node.rule, [name(text) for text in shown]).text
    constants = [source for source in sources if source.is_constant]
    if not constants or len(sources) != 2:
        return sign(node)
    is_last = sources[-1].is_constant or node.op in UNORDERED
    if node.op in INFIX and is_last:
        return f"{sign(node)} {number(constants[0].data, CONSTANT_DIGITS).at_least(ATOM).text}"
    operands = [number(x.data, CONSTANT_DIGITS) if x.is_constant else HOLE for x in sources]
    return written(node.rule, operands).text.replace("(( ))", "( )")


def with_numbers(node: Node, digits: int) -> str:
    """The op on its operands' numbers, as in "3 × 3"."""
    assert node.rule
    numbers = [
        number(x.data, max(digits, CONSTANT_DIGITS) if x.is_constant else digits)
        for x in (edge.source for edge in node.inputs[:9])
    ]
    return written(node.rule, numbers, len(node.inputs)).text


def summary(box: Box) -> str:
    """Several ops in one box: their formula if it is short, or else their signs."""
    nodes, steps, results = box.nodes, box.steps, box.results
    if len(results) == 1 and len(steps) <= LONGEST_FORMULA // 2:
        formulas: dict[Node, Formula] = {}
        for node in nodes:
            operands = [formulas.get(e.source) or _operand(e.source) for e in node.inputs]
            if node.rule:
                formulas[node] = written(node.rule, operands) if node in steps else operands[-1]
        text = formulas.get(results[0], HOLE).text
        if len(text) <= LONGEST_FORMULA and HOLE.text not in text:
            return text
    signs = [*dict.fromkeys(map(sign, steps))]
    return ", ".join(signs[:MOST_SIGNS] + ["…"] * (len(signs) > MOST_SIGNS))


def _operand(node: Node) -> Formula:
    if node.is_constant or not (node.rule or node.label):
        return number(node.data, CONSTANT_DIGITS)
    return name(label(node)) if label(node) else HOLE
