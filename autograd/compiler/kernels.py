"""Emit the loops of a matrix product and of a move. Sizes are constants, and no access overruns."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from autograd import ops
from autograd.compiler.ir import Code, Operand, double
from autograd.compiler.linear import Move, Product
from autograd.compiler.lowering import multiply_add
from autograd.compiler.machine import Target

Index = int | str
# Takes finished cells: their place in the block as (index, stride) terms, lanes, and the value.
Finish = Callable[[list[tuple[Index, int]], int, Operand], None]
CACHED = 4096  # doubles that fit in the first-level cache
UNROLLED_MOVE = 64


class Matrix(NamedTuple):
    """Cell (i, j) is `i × down + j × across` doubles past `address`."""

    address: Any
    down: int
    across: int

    def turned(self) -> "Matrix":
        return Matrix(self.address, self.across, self.down)

    def corner(self, code: Code, i: Index, j: Index) -> "Matrix":
        return self._replace(address=code.at(code.at(self.address, i, self.down), j, self.across))

    def load(self, code: Code, i: Index, j: Index, lanes: int) -> Operand:
        return code.load(self.corner(code, i, j).address, lanes, self.across)


def multiply(
    code: Code, op: Product, operands: list[Any], rows: int, target: Target, finish: Finish
) -> None:
    """Work out the product in tiles, each of whose running sums stays in a register."""
    height, width, depth = (size or rows for size in (op.height, op.width, op.depth))
    a = Matrix(operands[0], 1, height) if op.flip == "a" else Matrix(operands[0], depth, 1)
    b = Matrix(operands[1], 1, depth) if op.flip == "b" else Matrix(operands[1], width, 1)
    bias = Matrix(operands[2] if operands[2:] else -0.0, 0, 1)
    if width == 1 and a.down == 1:  # a column is a row in memory, and a row fills a vector
        a, b, bias, height, width = b.turned(), a.turned(), bias.turned(), 1, height
    # A vector runs along the result's rows if b lies that way, and otherwise along the sums.
    lanes = target.lanes if b.across == 1 and width > 1 else 1
    vectors = -(-width // lanes)
    across = _even(vectors, max(8 // height, 4 if target.registers > 16 else 3))
    down = _even(height, max(1, min(8, (target.registers - 1 - across) // across)))

    for (i, tall), (j, wide) in _tiles(
        code, (height, down), (width, across * lanes), depth * width
    ):
        cells = [*product(range(tall), [(c, min(lanes, wide - c)) for c in range(0, wide, lanes)])]
        left, right, start = a.corner(code, i, 0), b.corner(code, 0, j), bias.corner(code, i, j)
        totals = [start.load(code, r, c, n) for r, (c, n) in cells]
        if lanes > 1:
            totals = _sum_rows(code, left, right, cells, totals, depth)
        else:
            totals = _sum_lanes(code, left, right.turned(), cells, totals, depth, target.lanes)
        for (r, (c, n)), total in zip(cells, totals):
            finish([(i, width), (j, 1), (r * width + c, 1)], n, total)


def _even(total: int, most: int) -> int:
    """The size of the fewest, most equal parts of at most `most`."""
    return -(-total // -(-total // most))


def _tiles(
    code: Code, down: tuple[int, int], across: tuple[int, int], b_size: int
) -> Iterator[Any]:
    if b_size <= CACHED:
        return ((i, j) for i in code.spans(*down) for j in code.spans(*across))
    return ((i, j) for j in code.spans(*across) for i in code.spans(*down))  # reuse b's columns


def _accumulate(
    code: Code, starts: list[Any], widths: list[int], steps: Iterator[Any]
) -> list[Any]:
    """Running sums, to which each step adds one product apiece."""
    sums = [code.variable(double(n)) for n in widths]
    for start, total, n in zip(starts, sums, widths):
        code.store(start, total, n)
    for factors in steps:
        for pair, total, n in zip(factors, sums, widths):
            code.store(code.apply(multiply_add, [*pair, code.load(total, n)], n), total, n)
    return [code.load(total, n) for total, n in zip(sums, widths)]


def _sum_rows(
    code: Code, a: Matrix, b: Matrix, cells: list[Any], totals: list[Any], depth: int
) -> list[Any]:
    """Add a[r, k] times a stretch of b's row k, for each k."""
    widths = [n for _, (_, n) in cells]

    def factors(k: Index) -> Iterator[Any]:
        left, right = a.corner(code, 0, k)._replace(across=0), b.corner(code, k, 0)
        stretch = {c: right.load(code, 0, c, n) for r, (c, n) in cells if r == 0}
        for r, (c, n) in cells:
            if c == 0:
                factor = left.load(code, r, 0, widths[0])
            yield code.first_lanes(factor, widths[0], n), stretch[c]

    return _accumulate(code, totals, widths, (factors(k) for k, _ in code.spans(depth, 1)))


def _sum_lanes(
    code: Code, a: Matrix, b: Matrix, cells: list[Any], totals: list[Any], depth: int, lanes: int
) -> list[Any]:
    """Add the dot product of a's row r and b's row c, `lanes` terms at a time."""
    lanes = lanes if a.across == b.across == 1 else 1

    def factors(k: Index, done: int, n: int) -> Iterator[Any]:
        left, right = (m.corner(code, 0, k).corner(code, 0, done) for m in (a, b))
        return ((left.load(code, r, 0, n), right.load(code, c, 0, n)) for r, (c, _) in cells)

    whole = depth - depth % lanes
    for done, length, n in [(0, whole, lanes), (whole, depth - whole, depth - whole)]:
        if length:
            steps = (factors(k, done, n) for k, _ in code.spans(length, n))
            sums = _accumulate(code, [-0.0] * len(cells), [n] * len(cells), steps)
            totals = [code.apply(ops.add, [t, code.sum_lanes(s, n)]) for t, s in zip(totals, sums)]
    return totals


def move(code: Code, op: Move, source: Any, result: str, rows: int, tables: list[Any]) -> None:
    """A short move is spelled out. A long one reads its columns from a table, added to `tables`."""
    for row, _ in code.spans(op.height or rows, 1):
        before, after = code.at(source, row, op.before), code.at(result, row, op.width)
        if max(len(op.sources), op.width) <= UNROLLED_MOVE:
            sums: list[Operand] = [-0.0] * op.width
            for i, j in zip(op.sources, op.targets):
                sums[j] = code.apply(ops.add, [sums[j], code.load(code.at(before, i))])
            for j, total in enumerate(sums):
                code.store(total, code.at(after, j))
        elif op.fills_once:
            table = _table(code, op.sources[np.argsort(op.targets)], tables)
            for k, _ in code.spans(op.width, 1):
                code.store(code.load(code.at(before, code.index(table, k))), code.at(after, k))
        else:
            sources, targets = _table(code, op.sources, tables), _table(code, op.targets, tables)
            for k, n in code.spans(op.width, 4):
                code.store(-0.0, code.at(after, k), n)
            for k, _ in code.spans(len(op.sources), 1):
                term = code.load(code.at(before, code.index(sources, k)))
                cell = code.at(after, code.index(targets, k))
                code.store(code.apply(ops.add, [code.load(cell), term]), cell)


def _table(code: Code, columns: Any, tables: list[Any]) -> str:
    address: str = code.at("%tables", sum(map(len, tables)))
    tables.append(columns)
    return address
