"""The loops of a matrix product. Sizes are constants, and no access overruns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from autograd import ops
from autograd.compiler.blocks import Product
from autograd.compiler.elementary import multiply_add
from autograd.compiler.llvm.arithmetic import apply
from autograd.compiler.llvm.code import Address, Code, Index, Operand, double, literal
from autograd.compiler.llvm.machine import Target

Position = list[tuple[Index, int]]  # of a cell in its block: a sum of index × stride
Finish = Callable[[Position, int, Operand], None]  # takes finished cells: where, how many, and them
Span = tuple[Index, int]
Factors = Iterable[tuple[Operand, Operand]]
CACHED = 4096  # doubles that fit in the first-level cache


class Matrix(NamedTuple):
    """Cell (i, j) is `i × down + j × across` doubles past `address`."""

    address: Address
    down: int
    across: int

    def turned(self) -> Matrix:
        return Matrix(self.address, self.across, self.down)

    def corner(self, code: Code, i: Index, j: Index) -> Matrix:
        return self._replace(address=code.at(code.at(self.address, i, self.down), j, self.across))

    def load(self, code: Code, i: Index, j: Index, lanes: int) -> Operand:
        return code.load(self.corner(code, i, j).address, lanes, self.across)


class Stretch(NamedTuple):
    """Cells of a tile that share a register."""

    row: int
    column: int
    lanes: int


def multiply(
    code: Code, op: Product, operands: Sequence[Address], target: Target, finish: Finish
) -> None:
    """Work out the product in tiles, each of whose running sums stays in a register."""
    for which in code.each(op.count):
        height, width, depth = op.height, op.width, op.depth
        left = code.at(operands[0], which, height * depth)
        right = code.at(operands[1], which, depth * width)
        a = Matrix(left, 1, height) if op.flip_a and height > 1 else Matrix(left, depth, 1)
        b = Matrix(right, 1, depth) if op.flip_b else Matrix(right, width, 1)
        bias = Matrix(operands[2] if operands[2:] else -0.0, 0, 1)
        if width == 1 and a.down == 1:  # a column is a row in memory, and a row fills a vector
            a, b, bias, height, width = b.turned(), a.turned(), bias.turned(), 1, height
        # A vector runs along the result's rows if b lies that way, and otherwise along the sums.
        lanes = target.lanes if b.across == 1 and width > 1 else 1
        across = _even(-(-width // lanes), max(8 // height, 4 if target.registers > 16 else 3))
        down = _even(height, max(1, min(8, (target.registers - 1 - across) // across)))

        for (i, tall), (j, wide) in _tiles(code, height, down, width, across * lanes, depth):
            columns = range(0, wide, lanes)
            tile = [Stretch(r, c, min(lanes, wide - c)) for r in range(tall) for c in columns]
            rows, start = a.corner(code, i, 0), bias.corner(code, i, j)
            totals = [start.load(code, *stretch) for stretch in tile]
            if lanes > 1:
                totals = _sum_rows(code, rows, b.corner(code, 0, j), tile, totals, depth)
            else:
                sides = rows, b.corner(code, 0, j).turned()
                totals = _sum_lanes(code, *sides, tile, totals, depth, target.lanes)
            for (r, c, n), total in zip(tile, totals):
                corner = [(which, height * width), (i, width), (j, 1)]
                finish([*corner, (r * width + c, 1)], n, total)


def _even(total: int, most: int) -> int:
    """The size of the fewest, most equal parts of at most `most`."""
    return -(-total // -(-total // most))


def _tiles(
    code: Code, height: int, down: int, width: int, across: int, depth: int
) -> Iterator[tuple[Span, Span]]:
    if depth * width <= CACHED:
        return ((i, j) for i in code.spans(height, down) for j in code.spans(width, across))
    # Otherwise the same columns of b serve all the rows, while they are in the cache.
    return ((i, j) for j in code.spans(width, across) for i in code.spans(height, down))


def _accumulate(
    code: Code, starts: Sequence[Operand], widths: list[int], steps: Iterable[Factors]
) -> list[Operand]:
    """Running sums, to which each step adds one product apiece."""
    sums = [code.variable(double(n), literal(start, n)) for start, n in zip(starts, widths)]
    for factors in steps:
        for pair, total, n in zip(factors, sums, widths):
            total.set(apply(code, multiply_add, [*pair, total.get()], n))
    return [total.get() for total in sums]


def _sum_rows(
    code: Code, a: Matrix, b: Matrix, tile: list[Stretch], totals: list[Operand], depth: int
) -> list[Operand]:
    """Add a[r, k] times a stretch of b's row k, for each k."""
    widths = [stretch.lanes for stretch in tile]

    def factors(k: Index) -> Factors:
        left, right = a.corner(code, 0, k)._replace(across=0), b.corner(code, k, 0)
        loaded = {c: right.load(code, 0, c, n) for r, c, n in tile if r == 0}
        for r, c, n in tile:
            if c == 0:
                factor = left.load(code, r, 0, widths[0])
            yield code.first_lanes(factor, widths[0], n), loaded[c]

    return _accumulate(code, totals, widths, map(factors, code.each(depth)))


def _sum_lanes(
    code: Code,
    a: Matrix,
    b: Matrix,
    tile: list[Stretch],
    totals: list[Operand],
    depth: int,
    lanes: int,
) -> list[Operand]:
    """Add the dot product of a's row r and b's row c, `lanes` terms at a time."""
    lanes = lanes if a.across == b.across == 1 else 1

    def factors(k: Index, done: int, n: int) -> Factors:
        left, right = (m.corner(code, 0, k).corner(code, 0, done) for m in (a, b))
        return ((left.load(code, r, 0, n), right.load(code, c, 0, n)) for r, c, _ in tile)

    whole = depth - depth % lanes
    for done, length, n in [(0, whole, lanes), (whole, depth - whole, depth - whole)]:
        if length:
            steps = (factors(k, done, n) for k, _ in code.spans(length, n))
            sums = _accumulate(code, [-0.0] * len(tile), [n] * len(tile), steps)
            totals = [apply(code, ops.add, [t, code.sum_lanes(s, n)]) for t, s in zip(totals, sums)]
    return totals
