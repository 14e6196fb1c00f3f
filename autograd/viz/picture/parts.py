"""What a picture is made of: boxes, wires, and lines of text with one meaning for each colour."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from math import hypot, isfinite
from typing import NamedTuple

from autograd import ops
from autograd.viz.graph import Edge, Node
from autograd.viz.notation import digits, name

POSITIVE, NEGATIVE = "#0b66b0", "#c04a00"  # blue and orange stay apart for colour-blind readers
NORM, PLAIN, INK, FAULT = "#6a4a9c", "#6b6b6b", "#1a1a1a", "#b0004f"
SMALLEST = 14  # the size of numbers, and the least that can be read on a slide
LONGEST_LABEL = 60
MOST_TERMS = 4  # that a sum, a list or a caption writes out
GAP = "______"  # where a worksheet leaves a gradient out


class Line(NamedTuple):
    """A line of text."""

    text: str
    colour: str = INK
    size: int = SMALLEST
    bold: bool = False

    def after(self, words: str) -> "Line":
        return self._replace(text=f"{words} {self.text}")


Lines = dict[str, Line]  # by role, such as "title", "value" or "grad"


class Amount(NamedTuple):
    """One number with its sign, or the Euclidean norm of several."""

    size: float
    is_norm: bool = False

    @classmethod
    def of(cls, numbers: Collection[float]) -> "Amount":
        return cls(hypot(*numbers), True) if len(numbers) > 1 else cls(sum(numbers))

    @property
    def is_sized(self) -> bool:
        return isfinite(self.size) and self.size != 0

    @property
    def colour(self) -> str:
        if not self.is_sized:
            return FAULT if self.size else PLAIN
        return NORM if self.is_norm else POSITIVE if self.size > 0 else NEGATIVE


class Options(NamedTuple):
    """What to write. A `brief` network has no numbers on its weights. A `model` has only those."""

    detail: str
    grads: str | None
    digits: int
    brief: bool = False
    model: bool = False

    def text(self, amount: Amount | float, called: str = "") -> str:
        """0.4 or δ = 0.4. For several numbers, ‖0.4‖ or ‖δ‖ = 0.4."""
        size, is_norm = amount if isinstance(amount, Amount) else (amount, False)
        return _equation(called, digits(size, self.digits), is_norm)

    def value(self, called: str, nodes: Collection[Node]) -> Line:
        return Line(self.text(Amount.of([node.data for node in nodes]), called))

    def gradient(self, nodes: Collection[Node]) -> Amount:
        return Amount.of([n.stored if self.grads == "stored" else n.grad for n in nodes])

    def coloured(self, amount: Amount, called: str = "") -> Line:
        """A derivative, in the colour of its sign."""
        if self.grads == "blank":
            return Line(_equation(called, GAP, amount.is_norm), PLAIN)
        return Line(self.text(amount, called), amount.colour)

    @property
    def has_gradients(self) -> bool:
        return self.grads in ("computed", "stored", "blank")


def _equation(called: str, number: str, is_norm: bool) -> str:
    bars = "‖" * is_norm
    return f"{bars}{called}{bars} = {number}" if called else f"{bars}{number}{bars}"


@dataclass(eq=False)
class Box:
    """A shape with `lines` inside and `notes` under it. Its `results` are what leaves it."""

    kind: str
    nodes: list[Node]
    results: list[Node]
    title: str = ""  # a group's name, or whose weights these are
    id: str = ""
    name: str = ""
    lines: Lines = field(default_factory=dict)
    notes: Lines = field(default_factory=dict)
    inputs: list["Wire"] = field(default_factory=list)
    outputs: list["Wire"] = field(default_factory=list)
    column: int = 0
    terms: bool = False  # whether it is a REPEAT that writes out its sum

    @property
    def all_lines(self) -> Lines:
        return self.lines | self.notes

    @cached_property
    def nets(self) -> list[Node]:
        return [*filter(is_weighted_sum, self.steps)]

    @cached_property
    def forks(self) -> list[Node]:
        return [node for node in self.nodes if fans_out(node)]

    @cached_property
    def steps(self) -> list[Node]:
        """Its ops, without those that only copy."""
        return [node for node in self.nodes if node.rule and not only_copies(node)]


@dataclass(eq=False)
class Wire:
    """`edges` from one box to another. `flow` gives its colour and its width."""

    source: Box
    target: Box
    edges: list[Edge]
    id: str = ""
    weight: Node | None = None  # if it leads into a neuron
    flow: Amount | None = None
    lines: Lines = field(default_factory=dict)  # "value" stands above it, and "grad" below

    @cached_property
    def carried(self) -> list[Node]:
        """A node for each number on it. Copies of one number count once."""
        found: dict[Node, Node] = {}
        for edge in self.edges:
            node, number = edge.source, origin(edge.source)
            if found.get(number, node) is not node:  # several branches go by their REPEAT's name
                while only_copies(node) and not fans_out(node):
                    node = node.inputs[-1].source
            found[number] = node
        return [*found.values()] or self.source.results

    @cached_property
    def gradient(self) -> Amount:
        """What flows back along it: the sum for each number that it carries."""
        sums = dict.fromkeys(map(origin, self.carried), 0.0 if self.edges else 1.0)
        for edge in self.edges:
            is_given = edge.source.is_constant and edge.target.is_repeat
            sums[origin(edge.source)] += edge.target.grad if is_given else edge.grad
        return Amount.of(sums.values())


def origin(node: Node) -> Node:
    """The node that this one is a copy of, or else itself."""
    while only_copies(node):
        node = node.inputs[-1].source
    return node


def fans_out(node: Node) -> bool:
    return len(node.outputs) > 1


def only_copies(node: Node) -> bool:
    """Whether a node just hands on its last operand."""
    if node.rule is ops.add:  # Python's `sum` starts with 0 + x
        first, last = (edge.source for edge in node.inputs)
        return first.is_constant and first.data == 0 and not last.is_constant
    if node.rule is ops.positive:  # of a constant, it is what `detach` gives
        return not node.inputs[-1].source.is_constant
    return node.rule is ops.repeat or node.rule is ops.branch


def is_weighted_sum(node: Node) -> bool:
    """Whether this is the `dot` that a neuron's call starts with."""
    if node.rule is not ops.dot or not node.entry or node.entry.part.kind != "neuron":
        return False
    return all(edge.source.entry is not node.entry for edge in node.inputs)


def is_one_op(box: Box) -> bool:
    return box.kind == "op" and len(box.steps) == 1


def label(node: Node) -> str:
    """A node's own label, or that of the node that it is a copy of."""
    while only_copies(node) and node.rule is not ops.branch and not node.label:
        node = node.inputs[-1].source
    return shortened(node.label)


def listed(texts: list[str]) -> str:
    return ", ".join(texts[:MOST_TERMS] + ["…"] * (len(texts) > MOST_TERMS))


def shortened(text: str) -> str:
    text = name(text[: LONGEST_LABEL + 1]).text
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
