"""`Graph`: a read-only picture of a computation, with every fan-out and every edge's gradient."""

from __future__ import annotations

from collections import Counter
from math import isfinite
from typing import NamedTuple

from autograd import ops
from autograd.backward import backpropagate, topological_order
from autograd.support.faults import find_fault
from autograd.support.grouping import Entry, neuron_of
from autograd.support.listening import refuse_tracing
from autograd.value import Value


class Group(NamedTuple):
    """Where a node sits in a network. Both count from 1, the layers in forward order."""

    layer: int
    neuron: int


class Node:
    """One number in a `Graph`. `op` is None for a leaf. A "constant" takes no gradient."""

    label = ""
    group: Group | None = None
    entry: Entry | None = None  # the call of a group, a layer or a neuron that made it
    serial = -1  # its Value's, which tells the order of making

    def __init__(self, rule: ops.Op | None, data: float, grad: float, stored: float = 0.0) -> None:
        self.rule = rule
        self.op = rule.name if rule else None
        self.data = data  # as it was in the forward pass
        self.grad = grad  # d root / d node
        self.stored = stored  # the Value's own .grad
        self.inputs: list[Edge] = []
        self.outputs: list[Edge] = []

    @property
    def is_constant(self) -> bool:
        """Whether this is a plain number, and not a Value."""
        return self.rule is None and self.op == "constant"

    @property
    def is_repeat(self) -> bool:
        """Whether this node fans out, and so sums the gradients of its outgoing edges."""
        return self.rule is ops.repeat

    def __repr__(self) -> str:
        return f"Node(op={self.op!r}, label={self.label!r}, data={self.data}, grad={self.grad})"


class Edge(NamedTuple):
    """`source` is operand `index` of `target`, and `grad` flows back from `target` to it."""

    source: Node
    target: Node
    index: int  # type: ignore[assignment]
    partial: float
    grad: float


class Graph:
    """The ancestors of `root` as `.nodes`, in forward order, and the `.edges` between them.

    It has its own gradients, needs no `backward()` and changes nothing. Only a "repeat" node has
    several outgoing edges: one is put in wherever any other node is used more than once.
    `.fault` is the first node whose number, or else whose derivative, is infinite or NaN, if any.
    """

    def __init__(self, root: Value) -> None:
        check_root(root, "Graph")
        made = topological_order([root])
        grads, order = backpropagate(made), _left_to_right(root)
        uses = Counter(x.serial for value in order for x in value.inputs if isinstance(x, Value))
        # A leaf's .data may have changed since; the ops that used it remember what it was.
        seen_as = {id(x): n for value in order for x, n in zip(value.inputs, value.point[1:])}
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self._nodes: dict[int, Node] = {}
        outlet: dict[int, Node] = {}  # where a Value's users connect: its node, or its REPEAT
        layers: dict[object, int] = {}
        for value in order:  # by their ops: a late layer's weights may come before an early layer
            if value.operation and (neuron := neuron_of(value)):
                layers.setdefault(neuron.layer, len(layers) + 1)

        for value in order:
            op = value.operation
            data = value.point[0] if op else seen_as.get(id(value), value.raw_data)
            node = Node(op, data, grads[value.serial], value.raw_grad)
            self._nodes[value.serial] = outlet[value.serial] = node
            node.label, node.entry, node.serial = str(value.label), value.group, value.serial
            if neuron := neuron_of(value):
                node.group = Group(layers.setdefault(neuron.layer, len(layers) + 1), neuron.index)
            if op:
                for x, partial in zip(value.inputs, op.partials(*value.point)):
                    if isinstance(x, Value):
                        self._connect(outlet[x.serial], node, partial, node.grad * partial)
                    else:
                        self.nodes.append(Node(None, x, 0.0))
                        self.nodes[-1].op = "constant"
                        self._connect(self.nodes[-1], node, 0.0, 0.0)
            self.nodes.append(node)
            if uses[value.serial] > 1 and op is not ops.repeat:
                fork = outlet[value.serial] = Node(ops.repeat, data, node.grad, node.stored)
                fork.group, fork.serial = node.group, node.serial
                self._connect(node, fork, 1.0, node.grad)
                self.nodes.append(fork)

        self.fault = next((n for n in self._nodes.values() if not isfinite(n.data)), None)
        if not self.fault and (fault := find_fault(made, grads)):
            self.fault = self._nodes[fault[0].serial]

    def _connect(self, source: Node, target: Node, partial: float, grad: float) -> None:
        edge = Edge(source, target, len(target.inputs), partial, grad)
        source.outputs.append(edge)
        target.inputs.append(edge)
        self.edges.append(edge)

    def __getitem__(self, value: Value) -> Node:
        """The node of a Value."""
        if value not in self:
            raise KeyError(f"{value!r} is not in this graph: the root was not computed from it")
        return self._nodes[value.serial]

    def __contains__(self, value: object) -> bool:
        return isinstance(value, Value) and value.serial in self._nodes

    def __repr__(self) -> str:
        return f"<Graph of {len(self.nodes)} nodes and {len(self.edges)} edges>"


def check_root(root: object, caller: str) -> None:
    if not isinstance(root, Value):
        raise TypeError(f"expected one Value, such as a loss or outputs[0], got {root!r:.80}")
    refuse_tracing(caller)


def _left_to_right(root: Value) -> list[Value]:
    """A topological order that follows the formula: each operand's subgraph whole, left first."""
    order: dict[int, Value] = {}
    opened: set[int] = set()
    stack = [root]
    while stack:
        node = stack[-1]
        if node.serial in opened:  # back at it, so its operands are done
            order.setdefault(node.serial, stack.pop())
        else:
            opened.add(node.serial)
            stack += [
                x for x in node.inputs[::-1] if isinstance(x, Value) and x.serial not in opened
            ]
    return [*order.values()]
