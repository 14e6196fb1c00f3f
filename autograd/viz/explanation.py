"""`explain`: the chain rule written out, one step for each named node on the way back."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby

from autograd import ops
from autograd.value import Value
from autograd.viz.graph import Edge, Graph, Node
from autograd.viz.notation import (
    ATOM,
    Formula,
    chain,
    count,
    fill,
    name,
    number,
    original,
    root_label,
    written,
)

MOST_STEPS, MOST_TERMS, MOST_OPERANDS = 24, 5, 9  # past these, the rest is cut
MOST_NESTED = 5  # a formula with more ops than this gets a name
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
Row = tuple[Formula | None, Formula]  # the two sides of an equation; no left side carries one on


class Explanation:
    """A derivation that ends in `.grad`. It is text by `str()`, and typeset in a notebook."""

    def __init__(self, rows: list[Row | str], grad: float) -> None:
        self.grad = grad
        self._rows = rows

    def __repr__(self) -> str:
        lines, width = [], 0
        for row in self._rows:
            if isinstance(row, str):
                lines.append(row)
            else:
                width = len(row[0].text) if row[0] else width
                lines.append(f"  {row[0].text if row[0] else '':{width}} = {row[1].text}")
        return "\n".join(lines)

    def _repr_latex_(self) -> str:
        lines = [
            f"& {name(row).latex}"
            if isinstance(row, str)
            else f"{row[0].latex if row[0] else ''} &= {row[1].latex}"
            for row in self._rows
        ]
        return "$$\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}$$"


def explain(root: Value, wrt: Value) -> Explanation:
    """Derive d root / d wrt by the chain rule, in symbols and then in numbers."""
    graph = Graph(root)
    if not isinstance(wrt, Value):
        raise TypeError(f"wrt must be one Value, such as a weight or an input, got {wrt!r:.80}")
    if wrt not in graph:
        top, bottom = name(root_label(graph.nodes)), name(wrt.label or "wrt")
        note = f"{top.text} was not computed from {bottom.text}, so"
        return Explanation([note, (_derivative(top, bottom), number(0.0))], 0.0)
    return Explanation(_Writer(graph, graph[wrt]).rows(), graph[wrt].grad)


class _Writer:
    """Named nodes get a line of their own. The others are written out wherever they are used."""

    def __init__(self, graph: Graph, wrt: Node) -> None:
        self.graph, self.root, self.wrt = graph, graph.nodes[-1], wrt
        self.names: dict[Node, str] = {}
        self.mentioned: dict[Node, None] = {}  # an ordered set
        labels = {self.root: root_label(graph.nodes)}
        taken, seen, nested = {n.label for n in graph.nodes}, Counter[str](), Counter[Node]()
        spare = (f"u{i}".translate(SUBSCRIPTS) for i in range(1, 2 * len(graph.nodes) + 1))
        for node in graph.nodes:
            size = 1 + sum(nested[edge.source] for edge in node.inputs)
            label = labels.get(node, node.label)
            if node.is_constant or (_is_copy(node) and node is not wrt and node is not self.root):
                continue
            is_long = size > MOST_NESTED or len(node.inputs) > MOST_OPERANDS
            if label or node is wrt or not node.rule or is_long or _fans_out(node):
                label = label or next(text for text in spare if text not in taken)
                seen[label] += 1  # each row of a batch has its own y₁
                self.names[node] = label + f"[{seen[label]}]" * (seen[label] > 1)
            else:
                nested[node] = size

    def rows(self) -> list[Row | str]:
        reached = {self.wrt}
        for edge in self.graph.edges:
            if edge.source in reached:
                reached.add(edge.target)
        *stops, _root = [node for node in self.names if node in reached]
        stops.reverse()
        cut, half = len(stops) - MOST_STEPS, MOST_STEPS // 2
        backward: list[Row | str] = [] if stops else [(self.gradient(self.root), number(1.0))]
        for i, node in enumerate(stops):
            if i < half or i >= half + cut:
                backward += self.step(node)
            elif i == half:
                backward.append(f"... {count(cut, 'step')} left out ...")
        return ["Forward", *self.forward(), "Backward", *backward]

    def forward(self) -> list[Row | str]:
        """What each name in the steps stands for. A labelled leaf needs no introduction."""
        wanted = [n for n in self.mentioned if n.rule or not n.label or n is self.wrt]
        rows: dict[Node, Row] = {}
        for node in wanted:  # which grows, as a formula may bring in more made-up names
            if len(rows) < MOST_STEPS and node not in rows:
                self.mentioned = {}
                sides = [self.formula(node, self.value)] if node.rule else []
                rows[node] = name(self.names[node]), _equal(*sides, number(node.data))
                wanted += [n for n in self.mentioned if not n.label]
        cut = len(set(wanted)) - len(rows)
        shown: list[Row | str] = [rows[node] for node in self.names if node in rows]
        return [f"... {count(cut, 'definition')} left out ..."] * bool(cut) + shown

    def step(self, node: Node) -> list[Row | str]:
        """The gradient of `node`: for each branch, upstream gradient × local derivatives."""
        branches = node.outputs
        while len(branches) == 1 and _is_copy(to := branches[0].target) and to not in self.names:
            branches = to.outputs
        shown = branches if len(branches) <= MOST_TERMS else branches[: MOST_TERMS - 1]
        symbols, numbers, flows = [], [], [number(edge.grad) for edge in shown]
        for edge in shown:
            path = [edge]
            while path[0].target not in self.names:
                path.insert(0, path[0].target.outputs[0])
            above = path[0].target
            factors = [(self.gradient(above), above.grad)] * (above is not self.root)
            factors += [(self.local(e), e.partial) for e in path]
            factors = [factor for factor in factors if factor != (number(1.0), 1.0)] or factors[:1]
            symbols.append(chain("×", [symbol for symbol, _ in factors]))
            numbers.append(chain("×", [s if s == number(x, 6) else number(x) for s, x in factors]))
        if rest := branches[len(shown) :]:
            symbols.append(name(f"({len(rest):,} more branches)"))
            flows.append(number(sum(edge.grad for edge in rest)))
            numbers.append(flows[-1])
        left, sides = self.gradient(node), [chain("+", symbols), chain("+", numbers)]
        if len(branches) == 1 and above is not self.root:
            rule = [self.gradient(above), _derivative(self.value(above), self.value(node))]
            sides.insert(0, chain("×", rule))
        if left != (plain := _derivative(self.value(self.root), self.value(node))):
            sides[0] = _equal(plain, sides[0])
        sides[-1] = _equal(sides[-1], chain("+", flows), number(node.grad))
        if len(sides) == 2 and sides[1].text.split(" = ")[0] == sides[0].text:
            del sides[0]  # the symbols were numbers already
        note = f"{self.names[node]} is repeated, so its {len(branches):,} branches add up:"
        rows: list[Row | str] = [(None if i else left, side) for i, side in enumerate(sides)]
        return [name(note).text] * (len(branches) > 1) + rows

    def gradient(self, node: Node) -> Formula:
        """∂L/∂node, which for a neuron's weighted sum is called δ."""
        if node.group and node.rule is ops.dot:
            self.mentioned[node] = None
            label = self.names[node].removeprefix("net")
            return name("δ" + label if label != self.names[node] else f"δ({label})")
        return _derivative(self.value(self.root), self.value(node))

    def value(self, node: Node) -> Formula:
        """A node's name, or if it has none, its formula."""
        while node not in self.names and node.rule in (ops.repeat, ops.branch):
            node = node.inputs[0].source
        if node in self.names:
            self.mentioned[node] = None
            return name(self.names[node])
        return self.formula(node, self.value)

    def formula(self, node: Node, operand: Callable[[Node], Formula]) -> Formula:
        if not node.rule or (node.is_repeat and node.inputs[0].source.is_constant):
            return number(node.data, 6 if node.is_constant else 4)
        shown = node.inputs if len(node.inputs) <= MOST_OPERANDS else []
        return written(node.rule, [operand(edge.source) for edge in shown], len(node.inputs))

    def local(self, edge: Edge) -> Formula:
        """An edge's partial derivative, found by running the op's own rule on stand-ins."""
        op, nodes = edge.target.rule, [edge.target, *(e.source for e in edge.target.inputs)]
        point = [n.data if n.is_constant else Value(n.data, str(i)) for i, n in enumerate(nodes)]
        assert op
        try:
            partial = op.partials(*point)[edge.index]
            partial = partial if isinstance(partial, Value) else 1.0 * partial
        except TypeError:  # a primitive whose rule takes only floats
            return _derivative(self.value(edge.target), self.value(edge.source))

        def write(node: Node) -> Formula:
            node = original(node)
            is_stand_in = node.label in stand_ins and not node.rule
            return self.value(stand_ins[node.label]) if is_stand_in else self.formula(node, write)

        stand_ins = {str(i): node for i, node in enumerate(nodes)}
        return write(Graph(partial).nodes[-1]) if isinstance(partial, Value) else number(partial, 6)


def _is_copy(node: Node) -> bool:
    """Whether this is a REPEAT that takes all of its source's gradient, and so needs no name."""
    if not node.is_repeat or node.label:
        return False
    source = node.inputs[0].source
    return len(source.outputs) == 1 and not (source.is_constant and len(node.outputs) > 1)


def _fans_out(node: Node) -> bool:
    return len(node.outputs) > 1 or any(_is_copy(edge.target) for edge in node.outputs)


def _derivative(top: Formula, bottom: Formula) -> Formula:
    top, bottom = top.at_least(ATOM), bottom.at_least(ATOM)
    latex = rf"\dfrac{{\partial {top.latex}}}{{\partial {bottom.latex}}}"
    return Formula(f"∂{top.text}/∂{bottom.text}", latex)


def _equal(*sides: Formula) -> Formula:
    """a = b = c, without a side that only repeats the one before."""
    distinct = [side for side, _ in groupby(sides)]
    return fill(" = ".join(["{}"] * len(distinct)), *distinct)
