"""Turn groups of `dot`, `add_n` and `take` nodes into blocks.

A dot has two sides. Where every one of some left sides meets every one of some right sides, the
dots form a grid, which is a matrix product. It does not matter whether the sides are weights,
arguments, constants or activations. The two sides of a `take` are its index and its table.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np

from autograd import ops
from autograd.compiler.blocks import Lookup, Product
from autograd.compiler.graph import Node, Term
from autograd.compiler.routes import Route
from autograd.compiler.sheets import Sheet, Sheets

T = TypeVar("T")
Vector = Sequence[Term]
SMALL_GRID = 64  # multiplications; several grids below this are quicker as one long sum
SHORT_SUM = 4  # terms; so few are quicker cell by cell, where they fuse with the ops around them


class Grid(NamedTuple):
    """`nodes` has a row for each of `lefts` and a column for each of `rights`."""

    lefts: list[Vector]
    rights: list[Vector]
    nodes: list[Node]

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.lefts), len(self.rights), len(self.rights[0])


def find_grids(
    nodes: Sequence[Node], lefts: Sequence[Vector], rights: Sequence[Vector]
) -> list[Grid]:
    """Split the nodes into full grids: left sides that meet the same right sides make one."""
    numbers: dict[Vector, int] = {}
    met: dict[Vector, dict[int, Node]] = {}
    repeated = []
    for node, left, right in zip(nodes, lefts, rights):
        number = numbers.setdefault(right, len(numbers))
        if met.setdefault(left, {}).setdefault(number, node) is not node:  # with another bias
            repeated.append(Grid([left], [right], [node]))
    vectors = [*numbers]
    grids: dict[tuple[int, ...], Grid] = {}
    for left, row in met.items():
        if (columns := tuple(sorted(row))) not in grids:
            grids[columns] = Grid([], [vectors[i] for i in columns], [])
        grids[columns].lefts.append(left)
        grids[columns].nodes.extend(map(row.__getitem__, columns))
    return [*grids.values(), *repeated]


def place_dots(sheets: Sheets, nodes: list[Node], by_row: bool) -> None:
    def sides_by_row(node: Node) -> tuple[bool, ...]:
        return tuple(map(sheets.any_by_row, ops.split_dot(node.inputs)[:2])) if by_row else ()

    for alike in _split(nodes, sides_by_row):
        _place_like_dots(sheets, alike, by_row)


def _place_like_dots(sheets: Sheets, nodes: list[Node], by_row: bool) -> None:
    ws, xs, _ = zip(*[ops.split_dot(node.inputs) for node in nodes])
    lefts, rights = (ws, xs) if _leftness(sheets, ws) > _leftness(sheets, xs) else (xs, ws)
    grids = find_grids(nodes, lefts, rights)
    is_shared = not sheets.any_by_row(rights[0])
    rows = sheets.rows if by_row and is_shared else 1

    def pays(grid: Grid) -> bool:
        height, width, depth = grid.shape
        if min(height * rows, width) == 1 and depth <= SHORT_SUM:
            return False
        return len(grids) == 1 or (height * width > 1 and prod(grid.shape) >= SMALL_GRID)

    for batch in _batches([*filter(pays, grids)], by_row and is_shared):
        _place_product(sheets, batch, by_row, is_shared)
    if rest := {node for grid in grids if not pays(grid) for node in grid.nodes}:
        nodes = [node for node in nodes if node in rest]
        ws, xs, _ = zip(*[ops.split_dot(node.inputs) for node in nodes])
        total = _sum_of_products(sheets, [ws, xs], by_row)
        sheets.add(total + sheets.gather(_biases(nodes), by_row), nodes, by_row)


def place_sums(sheets: Sheets, nodes: list[Node], by_row: bool) -> None:
    sheets.add(_sum_of_products(sheets, [[node.inputs for node in nodes]], by_row), nodes, by_row)


def place_takes(sheets: Sheets, nodes: list[Node], by_row: bool) -> None:
    def kind_of_table(node: Node) -> tuple[type, bool]:
        return type(node.inputs[1]), sheets.any_by_row(node.inputs[1:])

    for alike in _split(nodes, kind_of_table):
        _place_like_takes(sheets, alike, by_row)


def _place_like_takes(sheets: Sheets, nodes: list[Node], by_row: bool) -> None:
    tables = [node.inputs[1:] for node in nodes]
    grids = find_grids(nodes, [node.inputs[:1] for node in nodes], tables)
    is_shared = not sheets.any_by_row(tables[0])
    for batch in _batches(grids, by_row and is_shared):
        indices = sheets.gather(_by_vector([grid.lefts for grid in batch]), by_row)
        table = sheets.gather(_by_position([grid.rights for grid in batch]), not is_shared)
        lookup = Lookup(*_dimensions(sheets, batch, by_row, is_shared))
        sheets.add(lookup.of(indices, table), [n for grid in batch for n in grid.nodes], by_row)


def _leftness(sheets: Sheets, side: Sequence[Vector]) -> tuple[bool, bool, int]:
    """The left side should be the data, or a lone vector, or else what was made last."""
    made = [x.serial for x in side[0] if isinstance(x, Node) and not sheets.is_stored(x)]
    is_lone = all(vector == side[0] for vector in side)
    return sheets.any_by_row(side[0]), is_lone, max(made, default=-1)


def _batches(grids: list[Grid], alone: bool) -> list[list[Grid]]:
    """Grids of one shape make one block, unless each must stand alone to take in all the rows."""
    return [[grid] for grid in grids] if alone else _split(grids, lambda grid: grid.shape)


def _split(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    parts: dict[object, list[T]] = {}
    for item in items:
        parts.setdefault(key(item), []).append(item)
    return [*parts.values()]


def _dimensions(
    sheets: Sheets, batch: list[Grid], by_row: bool, is_shared: bool
) -> tuple[int, int, int, int]:
    """Rows of data make a grid taller if they share its right side, and otherwise more grids."""
    (height, width, depth), rows = batch[0].shape, sheets.rows if by_row else 1
    if is_shared:
        return len(batch), rows * height, width, depth
    return rows * len(batch), height, width, depth


def _place_product(sheets: Sheets, batch: list[Grid], by_row: bool, is_shared: bool) -> None:
    lefts, rights = [grid.lefts for grid in batch], [grid.rights for grid in batch]
    a, turned_a = _by_vector(lefts), _by_position(lefts)
    b, turned_b = _by_position(rights), _by_vector(rights)
    flip_a = not (by_row and is_shared) and not sheets.is_run(a) and sheets.is_run(turned_a)
    flip_b = not sheets.is_run(b) and sheets.is_run(turned_b)
    product = Product(*_dimensions(sheets, batch, by_row, is_shared), flip_a, flip_b)
    left = sheets.gather(turned_a if flip_a else a, by_row)
    right = sheets.gather(turned_b if flip_b else b, not is_shared)

    nodes = [node for grid in batch for node in grid.nodes]
    biases = _biases(nodes)
    first = biases[: product.width]
    if product.count == 1 and biases == first * len(lefts[0]) and not sheets.any_by_row(first):
        bias = sheets.gather(first, by_row=False)
        block = product.of(left, right) if bias == 0.0 else product.of(left, right, bias)
    else:
        block = product.of(left, right) + sheets.gather(biases, by_row)
    sheets.add(block, nodes, by_row)


def _sum_of_products(sheets: Sheets, sides: list[Sequence[Vector]], by_row: bool) -> Term:
    """For each cell, multiply its vectors from the one or two sides, and add up the terms."""
    lengths = [len(vector) for vector in sides[0]]
    longest = lengths.index(max(lengths))
    is_along = all(sheets.is_run(side[longest]) for side in sides)
    if not is_along and min(lengths) == max(lengths) <= SHORT_SUM:
        columns = [[sheets.gather(column, by_row) for column in zip(*side)] for side in sides]
        return sum(map(prod, zip(*columns)))
    targets = np.repeat(np.arange(len(lengths)), lengths)
    flat = [_by_vector([side]) for side in sides]
    if len(sides) == 1:
        return sheets.add_up(flat[0], targets, by_row)
    cells = np.arange(len(targets))
    if not is_along:  # then neighbours in memory are more likely the same term of the next sum
        order = np.argsort(cells - np.searchsorted(targets, targets), kind="stable")
        flat, targets = [[terms[i] for i in order.tolist()] for terms in flat], targets[order]
    terms = sheets.gather(flat[0], by_row) * sheets.gather(flat[1], by_row)
    parts = [(Sheet(terms, len(cells), by_row), Route(cells, targets))]
    return sheets.move(parts, len(lengths), by_row)


def _biases(dots: list[Node]) -> list[Term]:
    return [(ops.split_dot(node.inputs)[2] or [0.0])[0] for node in dots]


def _by_vector(matrices: Sequence[Sequence[Vector]]) -> list[Term]:
    """The cells of each matrix, one vector after another."""
    return [*chain.from_iterable(chain.from_iterable(matrices))]


def _by_position(matrices: Sequence[Sequence[Vector]]) -> list[Term]:
    """The cells of each matrix: the first of every vector, then the second, and so on."""
    return _by_vector([[*zip(*vectors)] for vectors in matrices])
