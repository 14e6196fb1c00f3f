"""What a picture says: its boxes, the wires between them, and the text on each."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import hypot, isfinite, isnan
from typing import NamedTuple

from autograd import ops
from autograd.viz.collapse import Place, Places, bundles
from autograd.viz.graph import Edge, Graph, Node
from autograd.viz.notation import (
    POWER,
    chain,
    count,
    digits,
    name,
    number,
    original,
    root_label,
    written,
)

MARKS = "①②③④⑤⑥⑦"  # for operands whose order matters; an op with more is not spelled out
UNORDERED = (ops.add, ops.multiply, ops.add_n, ops.maximum, ops.minimum)
MOST_TERMS = 4  # that a REPEAT writes out
LONGEST_LABEL = 60
BLANK = name("•")._replace(binding=POWER)  # an operand with no name; squared, it is (•)²


class Amount(NamedTuple):
    """One number with its sign, or the Euclidean norm of several."""

    size: float
    is_norm: bool

    @classmethod
    def of(cls, numbers: Collection[float]) -> "Amount":
        return cls(hypot(*numbers), True) if len(numbers) > 1 else cls(sum(numbers), False)

    def __str__(self) -> str:
        return f"‖{digits(self.size)}‖" if self.is_norm else digits(self.size)


class Box(NamedTuple):
    """Its lines of text are `fault`, `title`, `value` and `grads`."""

    place: Place
    kind: str
    name: str
    fault: str
    title: list[str]
    value: str
    grads: dict[str, Amount]
    terms: list[Edge]  # the branches that a REPEAT sums


class Wire(NamedTuple):
    """`flow` goes back along `edges`, from box number `target` to box number `source`."""

    source: int
    target: int
    edges: list[Edge]
    flow: Amount | None
    mark: str


class Scene:
    """`.boxes` in forward order, and `.wires`. `grads` is "computed", "stored" or None.

    The boxes stand in `.columns` columns, and the wires pass `.crossed` of those on their way.
    """

    def __init__(self, graph: Graph, places: Places, detail: str, grads: str | None) -> None:
        self.detail, self.grads = detail, grads
        self._graph, self._root_label = graph, root_label(graph.nodes)
        self.root = self._name(graph.nodes[-1])
        members = defaultdict(list)
        for node in reversed(places):  # a box comes when its last node does
            members[places[node]].append(node)
        self.boxes = [self._box(place, members[place][::-1]) for place in reversed(members)]
        index = {box.place: i for i, box in enumerate(self.boxes)}
        self.wires = []
        for edges in bundles(graph, places):
            source, target = places[edges[0].source], places[edges[0].target]
            flows: dict[Node, float] = defaultdict(float)
            for edge in edges:
                flows[edge.source] += edge.grad
            flow = Amount.of(flows.values()) if grads == "computed" else None
            shown = self._operands(edges[0].target) if target.kind == "node" else []
            mark = "".join(MARKS[e.index] for e in edges if shown and shown[e.index] in {*MARKS})
            self.wires.append(Wire(index[source], index[target], edges, flow, mark))
        column = [0] * len(self.boxes)  # counted back from the root
        for wire in sorted(self.wires, key=lambda wire: -wire.target):
            column[wire.source] = max(column[wire.source], column[wire.target] + 1)
        self.columns = max(column) + 1
        self.crossed = sum(abs(column[w.source] - column[w.target] - 1) for w in self.wires)

    def _box(self, place: Place, nodes: list[Node]) -> Box:
        inside, last = set(nodes), nodes[-1]
        exits = [n for n in nodes if n is last or any(e.target not in inside for e in n.outputs)]
        results = [n for n in exits if n.rule or not n.group] or exits  # not the weights
        kind, called = place.kind, self._name(last)
        amount, grads, terms = Amount.of([n.data for n in results]), {"grad": results}, []
        is_named = called and (kind in ("neuron", "repeat") or not amount.is_norm)
        if amount.is_norm:
            value = f"{called if is_named else 'values'} {amount}"
        else:
            value = f"{called} = {amount}" if is_named else str(amount)
        if kind == "repeat" or (kind == "node" and last.is_repeat):
            is_input = place.layer < 0 or last.inputs[0].source.is_constant
            kind, title = "repeated input" if is_input else "repeat", ["REPEAT"]
            called = f"the REPEAT of {called}" if called else "the REPEAT"
            if self.grads == "computed" and len(results) == 1 < len(last.outputs):
                terms = last.outputs
        elif kind == "node":
            kind = "op" if last.rule else "parameter" if last.group else "input"
            title = [self._formula(last)] if last.rule else []
        elif kind in ("neuron", "layer"):
            steps = [n.rule.name for n in nodes if n.rule and not n.is_repeat] or ["weights"]
            title = [name("linear" if steps[-1] == "dot" else steps[-1]).text]
            grads = {"δ": [n for n in nodes if n.rule is ops.dot]}
            if kind == "layer":
                called, neurons = f"layer {place.layer}", len({n.group for n in nodes if n.group})
                title = [called, f"{neurons:,} × {title[0]}"]
                grads["∇w"] = [n for n in nodes if not n.rule and n.group]
        elif kind == "hidden":
            title, value, grads, called = [f"{count(len(nodes), 'node')} hidden"], "", {}, ""
        elif kind == "input":
            title = [count(len(results), "input")]
        else:
            title = [count(sum(not n.is_repeat for n in nodes if n.rule), "op")]
        amounts = {
            word: Amount.of([n.stored if self.grads == "stored" else n.grad for n in some])
            for word, some in grads.items()
            if some and self.grads
        }
        called = called if is_named or kind == "layer" or terms else " ".join(title) or value
        fault = _fault(bad) if (bad := self._graph.fault) and bad in inside else ""
        return Box(place, kind, called, fault, title, value, amounts, terms)

    def _name(self, node: Node) -> str:
        text = name(original(node).label if node.outputs else self._root_label).text
        return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"

    def _operands(self, node: Node) -> list[str]:
        """Each operand's name, or else a mark that its wire has too, or • if any order will do."""
        if len(node.inputs) > len(MARKS):
            return []
        names = [self._name(edge.source) for edge in node.inputs]
        if node.rule in UNORDERED or sum(not e.source.is_constant for e in node.inputs) < 2:
            return [text or BLANK.text for text in names]
        return [text if text and names.count(text) == 1 else m for text, m in zip(names, MARKS)]

    def _formula(self, node: Node) -> str:
        """The op on its operands, with its constants folded in."""
        assert node.rule
        if node.rule is ops.branch:
            return "branch"
        operands = [
            number(edge.source.data, 6)
            if edge.source.is_constant
            else BLANK
            if text == BLANK.text
            else name(text)
            for edge, text in zip(node.inputs, self._operands(node))
        ]
        return written(node.rule, operands, len(node.inputs)).text


def sum_line(terms: Sequence[float | None], total: float, short: bool = False) -> str:
    """A REPEAT's gradient. A term that has not yet arrived is None."""
    if short or len(terms) > MOST_TERMS:
        return f"sum of {len(terms) - terms.count(None)} = {digits(total)}"
    shown = chain("+", [name("?") if term is None else number(term) for term in terms]).text
    return shown if None in terms else f"{shown} = {digits(total)}"


def _fault(node: Node) -> str:
    what = "NaN" if isnan(node.data) else "bad gradient" if isfinite(node.data) else "infinity"
    if not node.rule:
        return f"first {what}"
    numbers = [number(edge.source.data) for edge in node.inputs[: len(MARKS)]]
    return f"first {what}: {written(node.rule, numbers, len(node.inputs)).text}"
