"""A trace of one row, as machine code that runs on each row of a table."""

import numpy as np

from autograd.compiler.blocks import Doubles
from autograd.compiler.executable import Executable, address, allocate, lay_out
from autograd.compiler.graph import Node
from autograd.compiler.trace import Trace
from autograd.compiler.vectorise import Plan

TILE_ROWS = 48


class RowMap:
    """Call it on a table of inputs, and on the numbers of its `.captured` Values."""

    def __init__(self, row: Trace) -> None:
        plan, self.widths = Plan(row, has_rows=True), (len(row.inputs), len(row.outputs))
        inputs, outputs = (Node(size=TILE_ROWS * width) for width in self.widths)
        block = plan.blocks([inputs], TILE_ROWS)
        stored = lay_out(plan.stored)
        self.captured = [value for leaf in stored for value in plan.values(leaf)]
        self.spans = [(place.offset, leaf.size) for leaf, place in stored.items()]
        leaves = stored | lay_out([inputs], "inputs") | lay_out([outputs], "outputs")
        steps = {"inputs": inputs.size, "outputs": outputs.size}
        self.executable = Executable([(outputs, block)], leaves, steps)

    def __call__(self, table: Doubles, captured: Doubles) -> Doubles:
        table = np.ascontiguousarray(table, float).reshape(-1, self.widths[0])
        executable, memory, done = self.executable, allocate(self.executable.size), 0
        for start, size in self.spans:
            memory[start : start + size] = captured[done : (done := done + size)]
        tiles, rest = divmod(len(table), TILE_ROWS)
        results = np.empty(((tiles + 1) * TILE_ROWS, self.widths[1]))
        fixed = address(memory), executable.constants
        if tiles:
            executable.run(*fixed, address(table), address(results), tiles)
        if rest:
            last = np.zeros((TILE_ROWS, self.widths[0]))
            last[:rest] = table[-rest:]
            executable.run(*fixed, address(last), address(results[-TILE_ROWS:]), 1)
        return results[: len(table)]
