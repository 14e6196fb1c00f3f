"""The loops that copy cells: along a route, from a table of data, or by an index."""

from collections.abc import Iterator
from math import nan

from autograd import ops
from autograd.compiler.blocks import Lookup, Rows
from autograd.compiler.llvm.arithmetic import apply
from autograd.compiler.llvm.code import Address, Code, Index, Operand, double, literal
from autograd.compiler.routes import Pattern, Stride

UNROLLED = 8  # runs; more of them are listed in a table


def follow(
    code: Code,
    pattern: Pattern,
    source: Address,
    target: Address,
    table: Address,
    adds: bool,
    lanes: int,
) -> None:
    """Copy cells, or add them to those there. `table` has the starts if there are many."""
    if pattern.loops:
        (times, source_step, target_step), *inner = pattern.loops
        for i in code.each(times):
            further = code.at(source, i, source_step), code.at(target, i, target_step)
            follow(code, pattern._replace(loops=inner), *further, table, adds, lanes)
        return
    for i, j in _starts(code, pattern, table):
        _run(code, pattern.run, code.at(source, i), code.at(target, j), adds, lanes)


def fill(code: Code, target: Address, size: int, lanes: int) -> None:
    _run(code, Stride(size, 0, 1), 0.0, target, False, lanes)


def copy_rows(
    code: Code, op: Rows, table: Address, order: Address, target: Address, lanes: int
) -> None:
    for row in code.each(op.height):
        source = code.at(table, code.index(order, row), op.width)
        _run(code, Stride(op.width, 1, 1), source, code.at(target, row, op.width), False, lanes)


def look_up(
    code: Code, op: Lookup, indices: Address, source: Address, target: Address, lanes: int
) -> None:
    table, rows = (target, source) if op.backward else (source, target)
    if op.backward:
        fill(code, target, op.size, lanes)
    for which in code.each(op.count):
        for i in code.each(op.height):
            index = code.load(code.at(code.at(indices, which, op.height), i))
            position, fault = _checked(code, index, op.depth)
            picked = code.at(code.at(table, which, op.depth * op.width), position, op.width)
            row = code.at(code.at(rows, which, op.height * op.width), i, op.width)
            start, end = (row, picked) if op.backward else (picked, row)
            for k, n in code.spans(op.width, lanes):
                cells = [code.load(code.at(start, k), n), code.spread(fault, n)]
                _put(code, apply(code, ops.add, cells, n), code.at(end, k), op.backward, n)


def _checked(code: Code, index: Operand, depth: int) -> tuple[str, str]:
    """A position that is inside the table whatever the index, and NaN unless that is the index."""
    x, zero = literal(index, 1), literal(0.0, 1)
    low = code.select(code.emit(f"fcmp ogt double {x}, {zero}"), x, zero)
    inside = code.select(code.emit(f"fcmp olt double {low}, {literal(depth, 1)}"), low, zero)
    position = code.emit(f"fptosi double {inside} to i64")
    is_right = code.emit(f"fcmp oeq double {code.emit(f'sitofp i64 {position} to double')}, {x}")
    return position, code.select(is_right, literal(-0.0, 1), literal(nan, 1))


def _starts(code: Code, pattern: Pattern, table: Address) -> Iterator[tuple[Index, Index]]:
    if len(pattern.starts) <= UNROLLED:
        yield from pattern.starts.tolist()
        return
    for k in code.each(len(pattern.starts)):
        pair = code.at(table, k, 2)
        yield code.index(pair, 0), code.index(pair, 1)


def _run(code: Code, run: Stride, source: Address, target: Address, adds: bool, lanes: int) -> None:
    if not run.target:
        return _put(code, _sum(code, source, run.times, lanes), target, adds, 1)
    for k, n in code.spans(run.times, lanes):
        cells = code.load(code.at(source, k, run.source), n, run.source)
        _put(code, cells, code.at(target, k), adds, n)


def _sum(code: Code, source: Address, length: int, lanes: int) -> Operand:
    lanes *= 4 if length >= 16 * lanes else 1  # several running sums need not wait for each other
    total: Operand = -0.0
    if whole := length - length % lanes:
        running = code.variable(double(lanes), literal(-0.0, lanes))
        for k, _ in code.spans(whole, lanes):
            terms = code.load(code.at(source, k), lanes)
            running.set(apply(code, ops.add, [running.get(), terms], lanes))
        total = code.sum_lanes(running.get(), lanes)
    if rest := length - whole:
        tail = code.sum_lanes(code.load(code.at(source, whole), rest), rest)
        total = apply(code, ops.add, [total, tail])
    return total


def _put(code: Code, cells: Operand, address: Address, adds: bool, lanes: int) -> None:
    if adds:
        cells = apply(code, ops.add, [code.load(address, lanes), cells], lanes)
    code.store(cells, address, lanes)
