"""Run a plan over tables of rows: the memory that its programs share, and the native calls."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from autograd.compiler import machine
from autograd.compiler.lowering import VECTOR
from autograd.compiler.plan import Plan
from autograd.compiler.program import Program, aligned
from autograd.compiler.simplify import simplify
from autograd.compiler.trace import trace
from autograd.value import Value

assemble = lru_cache(maxsize=32)(machine.assemble)  # the same shapes give the same IR
Assignments = list[tuple[Value | None, Any]]


class Runner:
    """Programs over one plan, by name, each given as (rows, assignments).

    `sources` are flat runs of doubles, one for each of the plan's inputs. `state` maps the leaves
    that the programs assign to their sizes. `runner[leaf]` is a leaf's array.
    """

    def __init__(
        self,
        plan: Plan,
        sources: Sequence[Any],
        state: dict[Value, int],
        programs: dict[Any, tuple[int, Assignments]],
    ) -> None:
        widths = {leaf: len(plan.members[leaf]) for leaf in plan.inputs}
        sizes = state | {leaf: len(plan.members[leaf]) for leaf in plan.stored}
        sizes |= {leaf: plan.rows * width for leaf, width in widths.items()}
        *offsets, end = starts = [0, *accumulate(map(aligned, sizes.values()))]
        self.plan, self.leaves = plan, dict(zip(sizes, zip(offsets, sizes.values())))
        self.programs, room = {}, end
        for name, (rows, assignments) in programs.items():
            assert 0 < rows <= plan.rows
            blocks = simplify([block for _, block in assignments], VECTOR)
            changes = [(leaf, x) for (leaf, _), x in zip(assignments, blocks) if x is not leaf]
            program = Program(changes, widths, self.leaves, end, rows, machine.host())
            tables = np.concatenate([*program.tables, [0]], dtype=np.int64)
            function = assemble(program.ir, program.target, True)
            self.programs[name] = function, tables, tables.ctypes.data, rows
            room = max(room, program.end)

        padded = np.zeros(room + 8)
        self.memory = padded[-padded.ctypes.data % 64 // 8 :]
        self.state = self.memory[: starts[len(state)]]
        self.sources = [np.frombuffer(source) for source in sources]
        self.height = min(len(source) // n for source, n in zip(self.sources, widths.values()))
        self.order = np.arange(self.height + plan.rows, dtype=np.int64) % self.height
        self.addresses = [x.ctypes.data for x in (self.memory, self.order, *self.sources)]

    def __getitem__(self, leaf: Value) -> Any:
        offset, size = self.leaves[leaf]
        return self.memory[offset : offset + size]

    def cells(self, leaves: Iterable[Value]) -> Any:
        """The places in memory of these leaves' cells."""
        return np.concatenate(
            [start + np.arange(n) for start, n in map(self.leaves.__getitem__, leaves)]
        )

    def load(self, leaves: Iterable[Value], stand_ins: dict[Value, Value]) -> None:
        """Fill stored blocks with the numbers that their Values have now."""
        for leaf in leaves:
            nodes = self.plan.members[leaf]
            self[leaf][:] = [x._data for x in map(stand_ins.get, nodes, nodes)]

    def shuffle(self, keys: bytes) -> None:
        """Sort the rows by random 64-bit keys. A key's low bits give way to its row's number."""
        bits = np.uint64((1 << self.height.bit_length()) - 1)
        keyed = np.frombuffer(keys, np.uint64) & ~bits | np.arange(self.height, dtype=np.uint64)
        keyed.sort()
        np.bitwise_and(keyed, bits, out=self.order[: self.height].view(np.uint64))

    def run(self, name: Any, start: int, repeats: int = 1) -> None:
        """Run a program `repeats` times, on consecutive rows of the order from `start`."""
        function, _, tables, rows = self.programs[name]
        memory, order, *sources = self.addresses
        if not 0 <= start < start + repeats * rows <= len(self.order):
            raise IndexError(f"{repeats} × {rows} rows from row {start} run past the data")
        function(memory, tables, *sources, order + 8 * start, repeats)


def map_rows(
    function: Callable[[list[Value]], list[Any]], cells: Any, width: int
) -> list[list[float]]:
    """`function` of each row of a table, with any Values that it closes over as they are now."""
    inputs, outputs, stand_ins = trace(function, width)
    plan, result = Plan([inputs], outputs, (), 48), Value(0.0)
    programs = {"map": (plan.rows, [(result, plan.output)])}
    runner = Runner(plan, [cells], {result: plan.rows * len(outputs)}, programs)
    runner.load(plan.stored, stand_ins)
    rows = runner[result].reshape(plan.rows, -1)
    table: list[list[float]] = []
    for start in range(0, runner.height, plan.rows):
        runner.run("map", start)  # the last rows are padded with the first
        table += rows[: runner.height - start].tolist()
    return table
