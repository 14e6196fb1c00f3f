"""The short sign that stands for an op in a picture, such as "×", "+ 1" or "( )²"."""

from autograd import ops
from autograd.viz.graph import Node
from autograd.viz.notation import ATOM, CONSTANT_DIGITS, Formula, name, number, symbol, written
from autograd.viz.picture.parts import Box, label, listed, shortened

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
MOST_OPERANDS = 13  # with the constants, as in a dot of six products and a bias
HOLE = name("( )")
LONGEST_NAME, LONGEST_FORMULA = 7, 26


def sign(node: Node) -> str:
    """The op alone."""
    assert node.rule
    return SIGNS.get(node.rule) or shortened(node.rule.name)


def has_room_for_constants(node: Node) -> bool:
    """Whether an op's constants are written into its sign, as the 1 of "+ 1" is."""
    if node.op in UNORDERED:
        return len(node.inputs) <= 2
    wired = sum(not edge.source.is_constant for edge in node.inputs)
    return not node.is_repeat and len(node.inputs) <= MOST_OPERANDS and wired <= len(MARKS)


def marks(node: Node) -> dict[int, str]:
    """What tells each operand's wire from the others: its name, or else a mark. Often nothing."""
    if node.op in UNORDERED or not has_room_for_constants(node):
        return {}
    wired = [edge for edge in node.inputs if not edge.source.is_constant]
    names = [label(edge.source) for edge in wired]
    if len(wired) < 2 or (node.rule is ops.dot and wired == node.inputs and all(names)):
        return {}
    return {
        edge.index: text if 0 < len(text) <= LONGEST_NAME and names.count(text) == 1 else mark
        for edge, text, mark in zip(wired, names, MARKS)
    }


def with_operands(node: Node) -> str:
    """The op with its constants written in, and with its operands' marks if their order matters."""
    assert node.rule
    operands = [HOLE] * len(node.inputs)
    for index, mark in marks(node).items():
        operands[index] = symbol(mark)
    constants = [edge for edge in node.inputs if edge.source.is_constant]
    if has_room_for_constants(node):
        for edge in constants:
            operands[edge.index] = number(edge.source.data, CONSTANT_DIGITS)
    if len(operands) == 1 or set(operands) <= {HOLE}:
        return sign(node)
    if node.op in INFIX and constants and (constants[0].index == 1 or node.op in UNORDERED):
        return f"{sign(node)} {operands[constants[0].index].at_least(ATOM).text}"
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
    return listed([*dict.fromkeys(map(sign, steps))])


def _operand(node: Node) -> Formula:
    if node.is_constant or not (node.rule or node.label):
        return number(node.data, CONSTANT_DIGITS)
    return name(label(node)) if label(node) else HOLE
