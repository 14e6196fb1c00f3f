"""The compiler's own graph, and the one way to rewrite it.

A node stands for a block of `size` numbers, called its cells. In a trace each block has one cell.
An op of the op table acts on blocks cell by cell, and a float stands for a block full of it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count

from autograd import ops
from autograd.backward import topological_order
from autograd.support.calling import Function, Symbol

serials = count()
NEUTRAL: dict[Function, float] = {ops.add: 0.0, ops.multiply: 1.0}


def _operator(op: Function, reflected: bool = False) -> Callable[[Node, Term], Node]:
    def method(node: Node, other: Term) -> Node:
        if not isinstance(other, (Node, float, int)):
            return NotImplemented
        other = other if isinstance(other, Node) else float(other)
        if other == NEUTRAL.get(op):
            return node
        return Node(op, (other, node) if reflected else (node, other), node.size)

    return method


class Node(Symbol):
    """An op and its operands, or with no op a leaf. Unlike a Value it holds no number."""

    __slots__ = ("inputs", "operation", "serial", "size")

    def __init__(
        self, operation: Function | None = None, inputs: tuple[Term, ...] = (), size: int = 1
    ) -> None:
        self.operation, self.inputs, self.size = operation, inputs, size
        self.serial = next(serials)

    @staticmethod
    def apply(op: Function, operands: Sequence[Term]) -> Node:
        [size] = {x.size for x in operands if isinstance(x, Node)}
        return Node(op, tuple([x if isinstance(x, Node) else float(x) for x in operands]), size)

    @property
    def point(self) -> tuple[Term, ...]:
        return (self, *self.inputs)

    __add__, __radd__ = _operator(ops.add), _operator(ops.add, reflected=True)
    __sub__, __rsub__ = _operator(ops.subtract), _operator(ops.subtract, reflected=True)
    __mul__, __rmul__ = _operator(ops.multiply), _operator(ops.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(ops.divide), _operator(ops.divide, reflected=True)
    __pow__, __rpow__ = _operator(ops.power), _operator(ops.power, reflected=True)

    def __neg__(self) -> Node:
        return Node(ops.negative, (self,), self.size)

    def __abs__(self) -> Node:
        return Node(ops.absolute, (self,), self.size)

    def __repr__(self) -> str:
        return f"<{self.operation.name if self.operation else 'leaf'} of {self.size} cell(s)>"


Term = Node | float


def ancestors(roots: Iterable[Term], since: int = 0) -> list[Node]:
    """The roots and the nodes that they need, each after its operands."""
    return topological_order([x for x in roots if isinstance(x, Node)], since)


class Rewriter:
    """Builds a graph anew, with its constants folded and whatever is repeated computed once.

    `given` says what to put in place of some nodes. A subclass may override `visit` to look at the
    old graph, or `build` to look at an op's new operands.
    """

    def __init__(self, given: Mapping[Node, Term] | None = None) -> None:
        self.new: dict[Term, Term] = dict((given or {}).items())
        self.made: defaultdict[Function, dict[tuple[object, ...], Node]] = defaultdict(dict)
        self.old = Node()  # the node being visited, which is kept if nothing about it changes

    def __call__(self, roots: Sequence[Term], order: Iterable[Node] | None = None) -> list[Term]:
        """The roots of the new graph. `order` is their ancestors, if the caller has them."""
        new = self.new
        for node in ancestors(roots) if order is None else order:
            if node.operation and node not in new:
                self.old = node
                new[node] = self.visit(node, node.operation)
        return [*self.renew(roots)]

    def renew(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        return tuple(map(self.new.get, terms, terms))

    def visit(self, node: Node, op: Function) -> Term:
        return self.build(op, self.renew(node.inputs))

    def build(self, op: Function, operands: tuple[Term, ...]) -> Term:
        made, old = self.made[op], self.old
        is_as_before = old.operation is op and old.inputs == operands
        key: tuple[object, ...] = old.inputs if is_as_before else operands
        if 0.0 in operands:  # 0.0 equals -0.0, but not as text
            key = tuple([x.hex() if isinstance(x, float) else x for x in operands])
        if (node := made.get(key)) is not None:
            return node
        for x in operands:
            if isinstance(x, Node):
                node = made[key] = old if is_as_before else Node(op, operands, x.size)
                return node
        return op.value(*operands)


def listing(roots: Sequence[Term]) -> str:
    """A graph as text, with one line for each node."""
    order = ancestors(roots)
    names = name_nodes(order)
    return "\n".join(show(node, names) for node in order if node.operation)


def name_nodes(nodes: Sequence[Node]) -> dict[Node, str]:
    """Leaves are called x0, x1, and so on, and the other nodes v0, v1."""
    leaves = (node for node in nodes if not node.operation)
    computed = (node for node in nodes if node.operation)
    names = {node: f"x{i}" for i, node in enumerate(leaves)}
    return names | {node: f"v{i}" for i, node in enumerate(computed)}


def show(node: Node, names: Mapping[Node, str]) -> str:
    operands = ", ".join(names[x] if isinstance(x, Node) else f"{x:g}" for x in node.inputs)
    size = f"[{node.size}]" if node.size > 1 else ""
    return f"{names[node]}{size} = {node.operation.name if node.operation else ''}({operands})"
