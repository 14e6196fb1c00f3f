"""Schedule a graph of blocks into loops, give each result its memory, and emit the program."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from autograd import ops
from autograd.compiler import kernels
from autograd.compiler.ir import Code, Operand
from autograd.compiler.linear import ROWS, Move, Product
from autograd.compiler.machine import Target
from autograd.compiler.simplify import new_node, operations
from autograd.value import Value

Assignments = list[tuple[Value | None, Any]]
INLINED_CELLS = 200  # in a program so small, what one loop writes can stay in registers


@dataclass
class Loop:
    """One pass over `size` cells. The first node may be linear, and the others are elementwise."""

    size: int
    nodes: list[Any]
    has_room: bool


class Program:
    """`.ir` copies `rows` rows from each source to its input block, then does `assignments`.

    An assignment (leaf, block) sees the leaves as they were before any; (None, block) only says
    to compute that block next. `leaves` has each leaf's (offset, size) in a memory of which they
    use `start` doubles. With its temporaries, the program uses `.end`.
    """

    def __init__(
        self,
        assignments: Assignments,
        inputs: dict[Value, int],
        leaves: dict[Value, tuple[int, int]],
        start: int,
        rows: int,
        target: Target,
    ) -> None:
        self.rows, self.target, self.end, self.code = rows, target, start, Code()
        self.tables: list[Any] = []
        self.offset = {leaf: offset for leaf, (offset, _) in leaves.items()}
        self.size: dict[Any, int] = {leaf: size for leaf, (_, size) in leaves.items()}
        self.size |= {leaf: rows * width for leaf, width in inputs.items()}
        roots = [x if leaf is None else new_node(ops.positive, x) for leaf, x in assignments]
        writes = {x: leaf for x, (leaf, _) in zip(roots, assignments) if leaf is not None}
        self.size |= {x: self.size[leaf] for x, leaf in writes.items()}
        loops = self._schedule(operations(roots))
        self._allocate(loops, writes)

        is_small = sum(loop.size for loop in loops) <= INLINED_CELLS
        calls = [self._emit(loop, "alwaysinline" if is_small else "noinline") for loop in loops]
        for repeat in self.code.loop("%repeats"):
            self._copy_rows(inputs, self.code.at("%order", repeat, rows))
            for name, offsets in calls:
                blocks = "".join(f", ptr {self.code.at('%memory', at)}" for at in offsets)
                self.code.lines.append(f"call void @{name}(ptr %tables{blocks})")
        sources = "".join(f"ptr %source{i}, " for i in range(len(inputs)))
        parameters = f"ptr noalias %memory, ptr %tables, {sources}ptr %order, i64 %repeats"
        self.code.finish(parameters, name="run")
        self.ir = str(self.code)

    def _schedule(self, order: list[Any]) -> list[Loop]:
        """An elementwise node joins the loop before it if it can, and so stays out of memory."""
        loops = [Loop(0, [], False)]
        for node in order:
            op = node.operation
            if isinstance(op, (Product, Move)):
                size = self.size[node] = (op.height or self.rows) * op.width
                # A weight's update rides on its gradient's tiles. Over many rows, a flat loop wins.
                single = op.height != ROWS or self.rows == 1
                loops.append(
                    Loop(size, [node], single and isinstance(op, Product) and op.flip != "b")
                )
                continue
            size = self.size.setdefault(node, max(self.size.get(x, 1) for x in node.inputs))
            if not (loops[-1].has_room and loops[-1].size == size):
                loops.append(Loop(size, [], True))
            loops[-1].nodes.append(node)
        return loops[1:]

    def _allocate(self, loops: list[Loop], writes: dict[Value, Value]) -> None:
        """Write a leaf in place if nothing reads it later, and reuse the memory of dead blocks."""
        last_read: dict[Any, float] = {}
        for i, loop in enumerate(loops):
            for node in loop.nodes[::-1]:  # a linear op goes on reading after its loop has written
                late = isinstance(node.operation, (Product, Move)) / 2
                last_read |= dict.fromkeys(node.inputs, i + late)
        free, dying = defaultdict[int, list[int]](list), defaultdict(list)
        for i, loop in enumerate([*loops]):
            for node in loop.nodes:
                if node in writes and last_read.get(writes[node], 0) <= i:
                    self.offset[node] = self.offset[writes[node]]
                elif node in writes or last_read.get(node, 0) > i:
                    if not free[loop.size]:
                        free[loop.size].append(self.end)
                        self.end += aligned(loop.size)
                    self.offset[node] = free[loop.size].pop()
                    if node in writes:
                        loops.append(Loop(loop.size, [copy := new_node(ops.positive, node)], True))
                        self.offset[copy] = self.offset[writes[node]]
                    else:
                        dying[int(last_read[node])].append(node)
            for node in dying[i]:
                free[self.size[node]].append(self.offset[node])

    def _address(self, x: Any) -> Any:
        """A block, as a parameter of the function being written."""
        if type(x) is float:
            return x
        return self.parameters.setdefault(self.offset[x], f"%block{len(self.parameters)}")

    def _emit(self, loop: Loop, inlining: str) -> tuple[str, list[int]]:
        """A loop's function, which all loops like it share, and the offsets to call it on."""
        self.parameters: dict[int, str] = {}
        head = loop.nodes[0]
        if isinstance(head.operation, Move):
            source, result = self._address(head.inputs[0]), self._address(head)
            kernels.move(self.code, head.operation, source, result, self.rows, self.tables)
        elif isinstance(head.operation, Product):
            operands, finish = [*map(self._address, head.inputs)], partial(self._cells, loop)
            kernels.multiply(self.code, head.operation, operands, self.rows, self.target, finish)
        else:
            for i, lanes in self.code.spans(loop.size, self.target.lanes):
                self._cells(loop, [(i, 1)], lanes, None)
        blocks = "".join(f", ptr noalias {name}" for name in self.parameters.values())
        return self.code.finish(f"ptr noalias %tables{blocks}", inlining), [*self.parameters]

    def _cells(self, loop: Loop, place: list[Any], lanes: int, head: Operand | None) -> None:
        """Compute a loop's nodes at one place, given the value there of a product at its head."""
        code = self.code

        def cell(x: Value) -> Any:
            return reduce(lambda address, term: code.at(address, *term), place, self._address(x))

        values = {} if head is None else {loop.nodes[0]: head}
        for node in loop.nodes[len(values) :]:
            for x in node.inputs:
                if type(x) is not float and x not in values:
                    wide = self.size[x] == loop.size  # or else it is one number for all cells
                    values[x] = code.load(cell(x) if wide else self._address(x), lanes, stride=wide)
            values[node] = code.apply(
                node.operation, [values.get(x, x) for x in node.inputs], lanes
            )
        for node in loop.nodes:
            if node in self.offset:
                code.store(values[node], cell(node), lanes)

    def _copy_rows(self, inputs: dict[Value, int], order: str) -> None:
        code = self.code
        for row, _ in code.spans(self.rows, 1):
            index = code.index(order, row)
            for i, (leaf, width) in enumerate(inputs.items()):
                source = code.at(f"%source{i}", index, width)
                result = code.at(code.at("%memory", self.offset[leaf]), row, width)
                for k, lanes in code.spans(width, self.target.lanes):
                    code.store(code.load(code.at(source, k), lanes), code.at(result, k), lanes)


def aligned(size: int) -> int:
    """Doubles, rounded up to whole cache lines."""
    return size + -size % 8
