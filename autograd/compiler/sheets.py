"""Where each scalar node lies in the graph of blocks, and how to gather any list of them."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np

from autograd.compiler.blocks import Constant, Move
from autograd.compiler.graph import Node, Term
from autograd.compiler.routes import Indices, Route, Stride


@dataclass(eq=False, slots=True)
class Sheet:
    """A block with a column for each of `width` nodes. It has one row, unless it is `by_row`."""

    block: Term
    width: int
    by_row: bool


class Sheets:
    """The sheets of a graph that works on `rows` rows of data at once.

    A leaf that has no place yet is laid out when it is first read, so that this read needs no move.
    `stored` gains a block for it, which holds `trained` leaves only or none.
    """

    def __init__(self, rows: int, stored: dict[Node, list[Node]], trained: Container[Node]) -> None:
        self.rows, self.stored, self.trained = rows, stored, trained
        self.sheet: dict[Term, Sheet] = {}
        self.column: dict[Term, int] = {}
        self.gathered: dict[tuple[Term, ...], Term] = {}
        for block, leaves in stored.items():
            self.add(block, leaves, by_row=False)

    def add(self, block: Term, nodes: Sequence[Node], by_row: bool) -> None:
        """`block` holds `nodes`, in this order."""
        self.sheet.update(dict.fromkeys(nodes, Sheet(block, len(nodes), by_row)))
        self.column.update(zip(nodes, range(len(nodes))))

    def store(self, terms: Iterable[Term]) -> None:
        placeless = dict.fromkeys(filterfalse(self.sheet.__contains__, terms))
        new = [x for x in placeless if isinstance(x, Node)]
        for select in (filter, filterfalse):
            if leaves := [*select(self.trained.__contains__, new)]:
                self.stored[block := Node(size=len(leaves))] = leaves
                self.add(block, leaves, by_row=False)

    def one(self, term: Term) -> Term:
        """The block of a single cell, where there is a single row."""
        if not isinstance(term, Node):
            return term
        sheet = self.sheet.get(term)
        return sheet.block if sheet and sheet.width == 1 else self.gather([term], by_row=False)

    def gather(self, terms: Sequence[Term], by_row: bool) -> Term:
        """A block with these as its columns."""
        if not isinstance(terms[0], Node) or 0.0 in terms:  # as a key, 0.0 would equal -0.0
            return self.add_up(terms, np.arange(len(terms)), by_row)
        key = (float(by_row), *terms)
        if key not in self.gathered:
            self.gathered[key] = self.add_up(terms, np.arange(len(terms)), by_row)
        return self.gathered[key]

    def add_up(self, terms: Sequence[Term], targets: Indices, by_row: bool) -> Term:
        """A block in which column j is the sum of the terms whose target is j."""
        self.store(terms)
        homes = [*map(self.sheet.get, terms)]
        numbers = {sheet: i for i, sheet in enumerate(dict.fromkeys(homes))}
        which = np.fromiter(map(numbers.__getitem__, homes), np.int64, len(homes))
        columns = np.fromiter(map(self.column.get, terms, which), np.int64, len(homes))
        places = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
        parts = []
        for sheet, where in zip(numbers, places):
            if sheet is None:
                constants = np.array([terms[i] for i in where.tolist()])
                sheet = Sheet(Constant(constants).of(), len(where), by_row=False)
                columns[where] = np.arange(len(where))
            parts.append((sheet, Route(columns[where], targets[where])))
        return self.move(parts, int(targets.max()) + 1, by_row)

    def move(self, parts: Sequence[tuple[Sheet, Route]], width: int, by_row: bool) -> Term:
        """Follow routes between columns, in each row. A sheet of one row serves all rows."""
        rows = self.rows if by_row else 1
        routes = [
            replace(route, rows=Stride(rows, sheet.width if sheet.by_row else 0, width))
            for sheet, route in parts
        ]
        return Move(rows * width, routes).of(*[sheet.block for sheet, _ in parts])

    def is_run(self, terms: Sequence[Term]) -> bool:
        """Whether these lie side by side already, in this order."""
        if len(set(map(self.sheet.get, terms))) > 1 or terms[0] not in self.sheet:
            return False
        first = self.column[terms[0]]
        return [*map(self.column.get, terms)] == [*range(first, first + len(terms))]

    def is_stored(self, node: Node) -> bool:
        """Whether this is a leaf that is stored already, or will be."""
        return node not in self.sheet or self.sheet[node].block in self.stored

    def any_by_row(self, terms: Iterable[Term]) -> bool:
        return any(sheet and sheet.by_row for sheet in set(map(self.sheet.get, terms)))
