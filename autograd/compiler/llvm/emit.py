"""Write a schedule as a module of IR.

A wide loop is a small function, which all loops like it share. The calls of those, and the loops
over one cell, are straight-line code, cut into functions of modest length.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np

from autograd.compiler.blocks import Constant, Lookup, Move, Product, Rows
from autograd.compiler.graph import Node, Term
from autograd.compiler.llvm import moves, products
from autograd.compiler.llvm.arithmetic import apply
from autograd.compiler.llvm.code import Address, Code, Module, Operand
from autograd.compiler.llvm.machine import Target
from autograd.compiler.schedule import Loop, Place, Schedule

FUNCTION_LENGTH = 1000  # lines
INLINED_CELLS = 200  # in a program so small, what one loop writes can stay in registers
OPTIMISED_LINES = 3000  # of straight-line code; the rest is not worth LLVM's time


def emit(schedule: Schedule, buffers: Mapping[str, int], target: Target) -> Module:
    """The function `run` takes the addresses of "memory", "constants" and `buffers`.

    If one of those has a step, `run` also takes a count, and moves on by the steps at each repeat.
    """
    names = ["memory", "constants", *buffers]
    parameters = [f"double* noalias %{name}" for name in names]
    writer, parts, length = _Writer(schedule, target), [], 0
    for loop in schedule.loops:
        writer.write(loop)
        if len(writer.code.lines) >= FUNCTION_LENGTH or loop is schedule.loops[-1]:
            length += len(writer.code.lines)
            attributes = "noinline optnone" if length > OPTIMISED_LINES else writer.inlining
            parts.append(writer.code.finish(parameters, attributes))
            writer.code = Code(writer.module)

    code, repeats = writer.code, any(buffers.values())
    for repeat in code.loop("%repeats") if repeats else [0]:
        pointers = [str(code.at(f"%{name}", repeat, buffers.get(name, 0))) for name in names]
        for part in parts:
            code.run(part, pointers)
    code.finish([*parameters, *["i64 %repeats"] * repeats], name="run")
    return writer.module


class _Writer:
    def __init__(self, schedule: Schedule, target: Target) -> None:
        self.schedule, self.target, self.module = schedule, target, Module()
        self.code = Code(self.module)
        self.parameters: dict[Place, str] | None = None  # of the small function being written
        is_small = sum(loop.size for loop in schedule.loops) <= INLINED_CELLS
        self.inlining = "alwaysinline" if is_small else "noinline"

    def write(self, loop: Loop) -> None:
        head, lanes = loop.nodes[0], self.target.lanes
        op = head.operation
        if isinstance(op, Move):
            return self._move(head, op)
        with self._function(is_wanted=loop.size > 1 or isinstance(op, Product)) as code:
            if isinstance(op, Product):
                operands = [*map(self._address, head.inputs)]
                products.multiply(code, op, operands, self.target, partial(self._cells, loop))
            elif isinstance(op, Lookup):
                indices, source, result = map(self._address, [*head.inputs, head])
                moves.look_up(code, op, indices, source, result, lanes)
            elif isinstance(op, Rows):
                table, order = self._pointer(Place(op.table, 0)), self._pointer(Place("order", 0))
                moves.copy_rows(code, op, table, order, self._address(head), lanes)
            else:
                for i, n in code.spans(loop.size, lanes):
                    self._cells(loop, [(i, 1)], n, None)

    def _cells(self, loop: Loop, at: products.Position, lanes: int, head: Operand | None) -> None:
        """Compute a loop's nodes at one position, given the value there of a leading product."""
        code, schedule = self.code, self.schedule

        def cell(x: Node, step: int = 1) -> Address:
            address = self._address(x)
            for index, stride in at:
                address = code.at(address, index, stride * step)
            return address

        values: dict[Term, Operand] = {}
        for node in loop.nodes:
            if head is not None and not values:
                values[node] = head
            elif node.operation:
                for x in node.inputs:
                    if isinstance(x, Node) and x not in values:
                        step = schedule.view(x).step
                        values[x] = code.load(cell(x, step), lanes, step)
                operands = [values[x] if isinstance(x, Node) else x for x in node.inputs]
                values[node] = apply(code, node.operation, operands, lanes)
            if node in schedule.places and node not in schedule.writes:
                code.store(values[node], cell(node), lanes)
        for node in loop.nodes:
            if node in schedule.writes:  # last, as the loop may read the old numbers until then
                code.store(values[node], cell(node), lanes)

    def _move(self, node: Node, op: Move) -> None:
        """A route may store, rather than add, if nothing has reached its cells before."""
        reached, stored, adding = np.zeros(op.size, bool), 0, []
        for route in op.routes:
            targets = route.all_targets()
            adding.append(adds := bool(reached[targets].any()) or not route.visits_once())
            reached[targets], run = True, route.pattern.run
            stored += 0 if adds else len(route) // (1 if run.target else run.times)
        if stored < op.size:
            with self._function(is_wanted=op.size > 1) as code:
                moves.fill(code, self._address(node), op.size, self.target.lanes)
        for x, route, adds in zip(node.inputs, op.routes, adding):
            with self._function(is_wanted=len(route) > 2) as code:
                # Counted from their first cells, routes of one shape get the same function.
                first = route.pattern.starts[0]
                pattern = route.pattern._replace(starts=route.pattern.starts - first)
                ends = self._address(x, int(first[0])), self._address(node, int(first[1]))
                table: Address = 0.0
                if len(pattern.starts) > moves.UNROLLED:
                    table = self._pointer(Place("constants", self.module.keep(pattern.starts)))
                moves.follow(code, pattern, *ends, table, adds, self.target.lanes)

    @contextmanager
    def _function(self, is_wanted: bool) -> Iterator[Code]:
        """What is written inside becomes a function, and a call of it, or else stays in line."""
        if not is_wanted:
            yield self.code
            return
        caller, self.code, self.parameters = self.code, Code(self.module), {}
        yield self.code
        places, parameters = [*self.parameters], self.parameters.values()
        name = self.code.finish([f"double* noalias {x}" for x in parameters], self.inlining)
        self.code, self.parameters = caller, None
        caller.run(name, [*map(self._pointer, places)])

    def _address(self, x: Term, first: int = 0) -> Address:
        if not isinstance(x, Node):
            return x
        block, start, _ = self.schedule.view(x)
        if isinstance(block.operation, Constant) and block not in self.schedule.places:
            offset = self.module.keep(block.operation.numbers)
            self.schedule.places[block] = Place("constants", offset)
        buffer, offset = self.schedule.places[block]
        return self._pointer(Place(buffer, offset + start + first))

    def _pointer(self, place: Place) -> str:
        if self.parameters is None:
            return str(self.code.at(f"%{place.buffer}", place.offset))
        return self.parameters.setdefault(place, f"%block{len(self.parameters)}")
