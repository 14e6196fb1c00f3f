"""Run a plan over tables of rows: its programs, the memory that they share, and the calls."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from autograd.compiler import machine
from autograd.compiler.lowering import VECTOR
from autograd.compiler.plan import Plan
from autograd.compiler.program import Assignments, Program, aligned
from autograd.compiler.simplify import Simplifier
from autograd.compiler.trace import Trace
from autograd.value import Value

assemble = lru_cache(maxsize=32)(machine.assemble)  # the same shapes give the same IR


class Executable:
    """Machine code for named programs over one plan, each given as (rows, assignments).

    `state` maps the leaves that the programs assign to their sizes. They come first in memory.
    """

    def __init__(
        self,
        plan: Plan,
        stand_ins: dict[Value, Value],
        state: dict[Value, int],
        programs: dict[Any, tuple[int, Assignments]],
    ) -> None:
        self.rows, self.widths = plan.rows, {leaf: len(plan.members[leaf]) for leaf in plan.inputs}
        fixed = {leaf: plan.members[leaf] for leaf in plan.stored if leaf not in state}
        self.fixed = {leaf: [stand_ins.get(x, x) for x in nodes] for leaf, nodes in fixed.items()}
        sizes = state | {leaf: len(nodes) for leaf, nodes in fixed.items()}
        sizes |= {leaf: plan.rows * width for leaf, width in self.widths.items()}
        starts = [0, *accumulate(map(aligned, sizes.values()))]
        self.leaves = dict(zip(sizes, zip(starts, sizes.values())))
        self.programs, self.state_size, self.size = {}, starts[len(state)], starts[-1]
        for name, (rows, assignments) in programs.items():
            assert 0 < rows <= plan.rows
            blocks = Simplifier(VECTOR)([block for _, block in assignments])
            changes = [(leaf, x) for (leaf, _), x in zip(assignments, blocks) if x is not leaf]
            program = Program(changes, self.widths, self.leaves, starts[-1], rows, machine.host())
            tables = np.concatenate([*program.tables, [0]], dtype=np.int64)
            function = assemble(program.ir, program.target, True)
            self.programs[name] = function, rows, tables.ctypes.data, tables
            self.size = max(self.size, program.end)

    def cells(self, leaves: Iterable[Value]) -> Any:
        """The places in memory of these leaves' cells."""
        spans = map(self.leaves.__getitem__, leaves)
        return np.concatenate([start + np.arange(size) for start, size in spans])


class Runner:
    """An executable with its own memory, and a flat run of doubles for each of its inputs."""

    def __init__(self, executable: Executable, sources: Sequence[Any]) -> None:
        self.executable, self.sources = executable, [np.frombuffer(source) for source in sources]
        padded = np.zeros(executable.size + 8)
        self.memory = padded[-padded.ctypes.data % 64 // 8 :]  # from the start of a cache line
        self.state = self.memory[: executable.state_size]
        widths = zip(self.sources, executable.widths.values(), strict=True)
        self.height = min(len(source) // width for source, width in widths)
        self.order = np.arange(self.height + executable.rows, dtype=np.int64) % self.height
        self.addresses = [x.ctypes.data for x in (self.memory, self.order, *self.sources)]
        for leaf, values in executable.fixed.items():
            self[leaf][:] = [x.raw_data for x in values]

    def __getitem__(self, leaf: Value) -> Any:
        start, size = self.executable.leaves[leaf]
        return self.memory[start : start + size]

    def shuffle(self, keys: memoryview) -> None:
        """Sort the rows by their keys."""
        self.order[: self.height] = np.argsort(keys)

    def run(self, name: Any, start: int, repeats: int = 1) -> None:
        """Run a program `repeats` times, on consecutive rows of the order from `start`."""
        function, rows, tables, _ = self.executable.programs[name]
        memory, order, *sources = self.addresses
        if not 0 <= start < start + repeats * rows <= len(self.order):
            raise IndexError(f"{repeats} × {rows} rows from row {start} run past the data")
        function(memory, tables, *sources, order + 8 * start, repeats)


class RowMap:
    """A traced function of one row, compiled to run on each row of a table."""

    TILE_ROWS = 48

    def __init__(self, row: Trace) -> None:
        plan, self.result = Plan([row.inputs], row.outputs, (), self.TILE_ROWS), Value(0.0)
        state = {self.result: plan.rows * len(row.outputs)}
        program: Assignments = [(self.result, plan.output)]
        self.executable = Executable(plan, row.stand_ins, state, {"map": (plan.rows, program)})

    def __call__(self, cells: Any) -> list[list[float]]:
        runner = Runner(self.executable, [cells])
        tile = runner[self.result].reshape(self.TILE_ROWS, -1)
        table: list[list[float]] = []
        for start in range(0, runner.height, len(tile)):
            runner.run("map", start)  # the last tile is filled up with the first rows
            table += tile[: runner.height - start].tolist()
        return table
