"""Find the arrays in one row's graph of scalars, and redo the graph on those arrays.

Nodes with the same op, whose operands come from the same blocks, form a block. `dot` nodes that
share one input vector form a matrix product. A block has a column per node, and either a row
per row of data or, if it does not depend on the data, a single row.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain, filterfalse
from typing import Any

from autograd import ops
from autograd.backward import backpropagate
from autograd.calculus.graphs import Symbolic
from autograd.compiler.linear import ROWS, Move, Product
from autograd.compiler.simplify import new_node, operations
from autograd.compiler.trace import detach
from autograd.compiler.tracer import check_size
from autograd.value import Value

MAX_BLOCKS = 2_000
SMALL_PRODUCT = 128  # weights; below this, one that is applied many times is not worth a block each


class Plan:
    """`.output` is the block of `outputs`, and `.inputs` has a block for each list of `inputs`.

    Every other leaf is in `.stored`. A stored block holds `trained` Values only, or none.
    """

    def __init__(
        self, inputs: list[list[Value]], outputs: list[Any], trained: Iterable[Value], rows: int
    ) -> None:
        self.rows, self.trained = rows, dict.fromkeys(trained, "trained")
        self.members: dict[Value, list[Any]] = {}  # each block's nodes, by column
        self.block_of: dict[Any, Value] = {}
        self.by_row: set[Value] = set()  # the blocks and nodes that depend on the data
        self.stored: list[Value] = []
        self._columns: dict[Value, dict[Any, int]] = {}
        self.inputs = [self._register(Value(0.0), row, by_row=True) for row in inputs]

        outputs = _tidy(outputs, [*chain(*inputs)])
        for nodes in self._groups(operations(outputs)):
            by_row = not self.by_row.isdisjoint(nodes[0].inputs)
            self._register(self._block(nodes, by_row), nodes, by_row)
        self.output = self._gather(outputs, by_row=True)
        self._store(self.trained)  # an optimiser may move even a parameter that nothing uses

    def gradients(self, total: Value) -> dict[Value, Any]:
        """The gradient of a block of one cell by each block of trained Values."""
        leaves = [block for block in self.stored if self.members[block][0] in self.trained]
        order = operations([total])
        moving = dependents(leaves, [node for node in order if node.operation is not detach])
        if total not in moving:
            return dict.fromkeys(leaves, 0.0)
        nodes = []
        for x in leaves + operations([total], known=set(order) - moving):
            inputs = [operand if operand in moving else 0.0 for operand in x.inputs]
            nodes.append(Symbolic(x.serial, x.operation, inputs, (x, *x.inputs)))
        grads = backpropagate(nodes)
        return {leaf: grads[leaf.serial] for leaf in leaves}

    def _groups(self, order: list[Any]) -> Iterable[list[Any]]:
        kind: dict[Any, Any] = self.trained | self.block_of
        groups: dict[Any, list[Any]] = {}
        for node in order:
            if node.operation is ops.dot:
                weights, xs, bias = _split(node)
                key = node.operation, xs, frozenset(map(kind.get, weights)), *map(kind.get, bias)
            elif node.operation is ops.add_n:
                key = node.operation, frozenset(map(kind.get, node.inputs))
            else:
                key = node.operation, *map(kind.get, node.inputs)
            group = groups.setdefault(key, [])
            group.append(node)
            kind[node] = id(group)
        check_size(len(groups), "steps that cannot be done side by side", MAX_BLOCKS)
        return groups.values()

    def _block(self, nodes: list[Any], by_row: bool) -> Value:
        op = nodes[0].operation
        if op is ops.dot:
            weights, (xs, *_), biases = zip(*map(_split, nodes))
            matrix = self._gather([*chain.from_iterable(zip(*weights))], by_row=False)
            bias = [self._gather(column, by_row=False) for column in zip(*biases)]
            product = Product(ROWS, len(nodes), len(xs), rows=self.rows)
            return new_node(product, self._gather(xs, by_row=True), matrix, *bias)
        if op is ops.add_n:
            terms = [x for node in nodes for x in node.inputs]
            targets = [j for j, node in enumerate(nodes) for _ in node.inputs]
            return new_node(ops.positive, self._gather(terms, by_row, targets))
        columns = zip(*[node.inputs for node in nodes])
        return new_node(op, *[self._gather(column, by_row) for column in columns])

    def _gather(self, nodes: Sequence[Any], by_row: bool, targets: Sequence[int] = ()) -> Any:
        """A block with these nodes as its columns, or summed into the columns `targets`."""
        nodes = [*nodes]
        if float in (kinds := set(map(type, nodes))):
            if kinds == {float} and len(set(map(str, nodes))) == 1 and not targets:
                return nodes[0]
            nodes = [Value(x) if type(x) is float else x for x in nodes]
        self._store(nodes)
        width = targets[-1] + 1 if targets else len(nodes)
        parts = [self.block_of[nodes[0]]]
        if targets or self.members[parts[0]] != nodes:
            moves = defaultdict(list)
            for node, target in zip(nodes, targets or range(width)):
                moves[self.block_of[node]].append((self._column(node), target))
            parts = [self._move(block, pairs, width) for block, pairs in moves.items()]
        spread = Product(ROWS, width, 1)  # a column of ones copies a single row into each row
        parts = [new_node(spread, 1.0, x) if by_row and x not in self.by_row else x for x in parts]
        return reduce(ops.add, parts)

    def _move(self, block: Value, pairs: list[tuple[int, int]], width: int) -> Value:
        height, (sources, targets) = ROWS if block in self.by_row else 1, zip(*pairs)
        moved = new_node(Move(height, sources, targets, len(self.members[block]), width), block)
        if height == ROWS:
            self.by_row.add(moved)
        return moved

    def _column(self, node: Value) -> int:
        block = self.block_of[node]
        if block not in self._columns:
            self._columns[block] = {x: i for i, x in enumerate(self.members[block])}
        return self._columns[block][node]

    def _store(self, nodes: Iterable[Value]) -> None:
        """Lay leaves out in the order of their first use, so that this use needs no move."""
        new = dict.fromkeys(filterfalse(self.block_of.__contains__, nodes))
        for select in (filter, filterfalse):
            if leaves := [*select(self.trained.__contains__, new)]:
                self.stored.append(self._register(Value(0.0), leaves, by_row=False))

    def _register(self, block: Value, nodes: list[Any], by_row: bool) -> Value:
        self.members[block] = nodes
        self.block_of.update(dict.fromkeys(nodes, block))
        if by_row:
            self.by_row.update([block, *nodes])
        return block


def _split(dot: Value) -> Any:
    return ops.split_dot(dot.inputs)


def dependents(sources: Iterable[Value], order: Iterable[Value]) -> set[Value]:
    """`sources`, and the nodes of a topological order that are computed from them."""
    found = set(sources)
    for node in order:
        if not found.isdisjoint(node.inputs):
            found.add(node)
    return found


def _tidy(outputs: list[Any], inputs: list[Value]) -> list[Any]:
    """Make each chain of + one sum, and each dot either weights · data or a sum of products."""
    order = operations(outputs)
    by_row, dots = dependents(inputs, order), {}
    for node in order:
        if node.operation is ops.dot:
            a, b, bias = _split(node)
            dots[node] = (a, b, bias) if by_row.isdisjoint(a) else (b, a, bias)
    applied = Counter(weights for weights, _, _ in dots.values())
    readers = Counter(xs for _, xs, _ in dots.values())
    sums = {node for node in order if node.operation is ops.add}
    reads = chain(outputs, *[node.inputs for node in order]) if sums else ()
    uses = Counter(filter(sums.__contains__, reads))
    inner = {node.inputs[0] for node in sums if uses[node.inputs[0]] == 1}
    new: dict[Any, Any] = {}

    def renew(nodes: Sequence[Any]) -> list[Any]:
        return [*map(new.get, nodes, nodes)]

    for node in order:
        if node in sums:  # a link inside a chain is only the list of its terms so far
            left, right = renew(node.inputs)
            terms = left if node.inputs[0] in inner else [left]
            terms.append(right)
            new[node] = (
                terms if node in inner else new_node(ops.add_n if terms[2:] else ops.add, *terms)
            )
        elif node in dots:
            weights, xs, bias = dots[node]
            small = applied[weights] > 1 and len(xs) * readers[xs] < SMALL_PRODUCT
            if small or by_row.isdisjoint(xs) or not by_row.isdisjoint(weights + bias):
                products = map(ops.multiply, renew(weights), renew(xs))
                new[node] = new_node(ops.add_n, *renew(bias), *products)
            else:
                new[node] = new_node(ops.dot, *renew(weights + xs + bias))
        else:
            new[node] = new_node(node.operation, *renew(node.inputs))
    return renew(outputs)
