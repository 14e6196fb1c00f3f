"""Redo a trace on blocks, one for each group of like nodes, and work out its gradients there."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from autograd import ops
from autograd.calculus.lookup import entry
from autograd.compiler import grids
from autograd.compiler.deferring import derivative
from autograd.compiler.graph import Node, Term, ancestors
from autograd.compiler.groups import Group, find_groups
from autograd.compiler.reverse import differentiate
from autograd.compiler.sheets import Sheet, Sheets
from autograd.compiler.sums import find_sums
from autograd.compiler.trace import Trace, variable
from autograd.support.calling import Function
from autograd.value import Value

# A group with fewer nodes than this, and few operands, is not worth a loop: it stays as scalars.
NARROW, FEW_OPERANDS = 8, 64
TILE_CELLS, FEWEST_ROWS = 250_000, 8  # more cells than this would no longer stay in the cache


class Plan:
    """A trace's groups, and the layout of its outside Values, which `.stored` has by block.

    If it `has_rows`, the trace is that of one row of data, and `blocks` does many rows at once.
    `trained` are the Values by which the caller will differentiate the outputs.
    """

    def __init__(self, trace: Trace, has_rows: bool = False, trained: Sequence[Value] = ()) -> None:
        self.inputs, self.has_rows, self.outside = trace.inputs, has_rows, dict(trace.outside)
        leaves = {value.serial: leaf for leaf, value in trace.outside.items()}
        self.trained = {leaves.get(value.serial) or Node(): value for value in trained}
        self.outside |= self.trained
        self.stored: dict[Node, list[Node]] = {}

        self.outputs = find_sums(trace.outputs)
        order = ancestors(self.outputs)
        kinds = dict.fromkeys(self.outside, Group(by_row=False))
        kinds |= dict.fromkeys(self.trained, Group(by_row=False))
        kinds |= dict.fromkeys(self.inputs, Group(by_row=has_rows))
        self.groups = find_groups(order, kinds, self.outputs if trained else (), has_rows)
        self.variables: dict[Term, list[Term]] = {}  # what each root is differentiated by
        for root, x in (node.inputs for node in order if node.operation is derivative):
            self.variables.setdefault(root, []).append(x)

    def blocks(self, inputs: Sequence[Node], rows: int = 1) -> Term:
        """The block of the outputs, from blocks that hold the inputs in turn. Each has `rows`."""
        sheets, start = Sheets(rows, self.stored, self.trained), 0
        for block in inputs:
            width = block.size // rows
            sheets.add(block, self.inputs[start : start + width], self.has_rows)
            start += width
        gradients: dict[Term, dict[Term, Sheet]] = {}
        for group in self.groups:
            op = group.nodes[0].operation
            assert op
            if op is derivative:
                self._place_derivatives(sheets, group, gradients)
            elif op not in (entry, variable) and _is_narrow(sheets, group):
                for node in group.nodes:
                    sheets.add(_scalar(sheets, op, node), [node], group.by_row)
            else:
                _PLACERS.get(op, _place_cells)(sheets, group.nodes, group.by_row)
        output = sheets.gather(self.outputs, self.has_rows)
        sheets.store(self.trained)  # an optimiser may move even a parameter that nothing uses
        return output

    def tile_rows(self, most: int) -> int:
        """How many rows to do at once: fewer if a row has very many nodes."""
        cells = sum(len(group.nodes) for group in self.groups if group.by_row)
        while most > FEWEST_ROWS and most * cells > TILE_CELLS:
            most //= 2
        return most

    def work(self) -> int:
        """About how long one row takes, in the time of reading one operand of a product."""
        nodes = (node for group in self.groups for node in group.nodes)
        return 1 + len(self.trained) + sum(len(node.inputs) + 10 for node in nodes)

    def values(self, block: Node) -> list[Value]:
        """The Values whose numbers belong in a stored block."""
        return [self.outside[leaf] for leaf in self.stored[block]]

    def _place_derivatives(
        self, sheets: Sheets, group: Group, gradients: dict[Term, dict[Term, Sheet]]
    ) -> None:
        """A derivative lies in the gradient of its variable's block, in the variable's column."""
        roots = dict.fromkeys(node.inputs[0] for node in group.nodes)
        for batch in self._passes([root for root in roots if root not in gradients]):
            homes = {sheets.sheet.get(x): None for root in batch for x in self.variables[root]}
            wrt = {home.block: home for home in homes if home and isinstance(home.block, Node)}
            grads = differentiate(sheets.gather(batch, self.has_rows), [*wrt])
            found = {home.block: replace(home, block=grads[x]) for x, home in wrt.items()}
            gradients |= dict.fromkeys(batch, found)
        for node in group.nodes:
            root, x = node.inputs
            if (home := sheets.sheet.get(x)) and home.block in gradients[root]:
                sheets.sheet[node] = gradients[root][home.block]
                sheets.column[node] = sheets.column[x]
            else:
                sheets.add(0.0, [node], by_row=False)

    def _passes(self, roots: list[Term]) -> Iterable[list[Term]]:
        """Roots that share no variable, such as a slope at each of many points, share one pass."""
        seen: Counter[Term] = Counter()
        batches: dict[int, list[Term]] = {}
        for root in roots:
            seen[first := self.variables[root][0]] += 1
            batches.setdefault(seen[first], []).append(root)
        for batch in batches.values():
            yield from [batch] if batch[1:] and self._are_apart(batch) else [[x] for x in batch]

    def _are_apart(self, roots: list[Term]) -> bool:
        """Whether none of these roots depends on a variable of another."""
        pairs = [(x, root) for root in roots for x in self.variables[root]]
        owners = dict(pairs)
        if len(owners) < len(pairs):
            return False
        for node in ancestors(roots, min(x.serial for x in owners if isinstance(x, Node))):
            for owner in set(map(owners.get, node.inputs)):
                if owner is not None and owners.setdefault(node, owner) is not owner:
                    return False
        return all(owners.get(root, root) is root for root in roots)


def _is_narrow(sheets: Sheets, group: Group) -> bool:
    if len(group.nodes) >= NARROW or (group.by_row and sheets.rows > 1):
        return False
    last = group.nodes[0].inputs[-grids.SHORT_SUM - 1 :]
    if len(last) > grids.SHORT_SUM and sheets.is_run(last):
        return False  # a sum over a block
    return sum([len(node.inputs) for node in group.nodes]) <= FEW_OPERANDS


def _scalar(sheets: Sheets, op: Function, node: Node) -> Term:
    operands = tuple(map(sheets.one, node.inputs))
    if op is ops.dot:
        ws, xs, bias = ops.split_dot(operands)
        operands = (*bias, *map(ops.multiply, ws, xs))
    return sum(operands[1:], operands[0]) if op in (ops.dot, ops.add_n) else op(*operands)


def _place_cells(sheets: Sheets, nodes: list[Node], by_row: bool) -> None:
    """The op acts cell by cell. The cells take the order of an operand's, which saves its move."""
    op = nodes[0].operation
    assert op
    for column in zip(*[node.inputs for node in nodes]):
        is_distinct = len({*column}) == len(nodes)
        if is_distinct and all(isinstance(x, Node) and x.operation for x in column):
            homes = [*map(sheets.sheet.__getitem__, column)]
            ranks = {home: i for i, home in enumerate(dict.fromkeys(homes))}
            order = np.lexsort([[sheets.column[x] for x in column], [ranks[x] for x in homes]])
            nodes = [nodes[i] for i in order.tolist()]
            break
    columns = zip(*[node.inputs for node in nodes])
    sheets.add(op(*[sheets.gather(column, by_row) for column in columns]), nodes, by_row)


def _place_variables(sheets: Sheets, nodes: list[Node], by_row: bool) -> None:
    """They get a block of their own, which can be differentiated by."""
    block = sheets.gather([node.inputs[0] for node in nodes], by_row)
    size = len(nodes) * (sheets.rows if by_row else 1)
    sheets.add(Node(ops.positive, (block,), size), nodes, by_row)


_PLACERS: dict[Function, Callable[[Sheets, list[Node], bool], None]] = {
    ops.dot: grids.place_dots,
    ops.add_n: grids.place_sums,
    entry: grids.place_takes,
    variable: _place_variables,
}
