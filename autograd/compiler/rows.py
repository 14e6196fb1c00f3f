"""A trace of one row, as machine code that runs on each row of a table."""

import ctypes
import os
from _thread import start_new_thread
from collections.abc import Iterable

import numpy as np

from autograd.compiler.blocks import Doubles
from autograd.compiler.executable import Executable, address, allocate, cells_of, lay_out
from autograd.compiler.graph import Node
from autograd.compiler.trace import Trace
from autograd.compiler.vectorise import Plan

TILE_ROWS = 40
SHARE_WORK = 4_000_000  # operands read in one native call: under a tenth of a millisecond
SHARED_FROM = 16  # shares; for fewer, starting a second thread costs more than it saves


class RowMap:
    """Call it on a table of inputs. The outside Values' numbers are read at each call."""

    def __init__(self, row: Trace) -> None:
        plan, self.widths = Plan(row, has_rows=True), (len(row.inputs), len(row.outputs))
        self.tall = tall = plan.tile_rows(TILE_ROWS)
        inputs, outputs = (Node(size=tall * width) for width in self.widths)
        block = plan.blocks([inputs], tall)
        stored = lay_out(plan.stored, "captured", is_aligned=True)
        leaves = stored | lay_out([inputs], "inputs") | lay_out([outputs], "outputs")
        steps = {"captured": 0, "inputs": inputs.size, "outputs": outputs.size}
        self.executable = Executable([(outputs, block)], leaves, steps)
        self.share = tall * max(1, SHARE_WORK // (tall * plan.work()))  # in rows

        # Values are quickest to read in the order of their making, which is their order in memory.
        values = [value for leaf in stored for value in plan.values(leaf)]
        order = np.argsort([value.serial for value in values])
        self.captured, self.cells = [values[i] for i in order], cells_of(stored, stored)[order]
        self.last: tuple[list[float], ctypes.c_void_p] = [], address(allocate(0))

    def __call__(self, table: Doubles) -> Doubles:
        table, tall = np.ascontiguousarray(table, float).reshape(-1, self.widths[0]), self.tall
        if (height := len(table)) < tall:
            return self(np.resize(table, (tall, self.widths[0])))[:height]
        whole, code = height - height % tall, self.executable
        shares = [(row, min(self.share, whole - row)) for row in range(0, whole, self.share)]
        if height > whole:  # the last tile overlaps the one before it
            shares.append((height - tall, tall))
        results, captured, unfinished = np.empty((height, self.widths[1])), self._read(), {*shares}

        def work(waiting: Iterable[tuple[int, int]]) -> None:
            memory, inputs, outputs = code.borrow_memory(), table.ctypes.data, results.ctypes.data
            for row, count in filter(unfinished.__contains__, waiting):
                starts = inputs + 8 * row * self.widths[0], outputs + 8 * row * self.widths[1]
                code.run(memory, code.constants, captured, *starts, count // tall)
                unfinished.discard((row, count))
            code.spare.append(memory)

        # A helper works from the other end. Nothing waits for it, not even for it to start, so a
        # busy core does no harm: at worst both do one share, and write the same numbers.
        if len(shares) >= SHARED_FROM and (os.cpu_count() or 1) > 1:
            start_new_thread(work, (reversed(shares),))
        try:
            work(shares)
        finally:
            unfinished.clear()  # after Ctrl-C, the helper must stop too
        return results

    def _read(self) -> ctypes.c_void_p:
        """The buffer of the captured numbers. It is filled again only if one has changed."""
        numbers, (old, buffer) = [value.raw_data for value in self.captured], self.last
        if numbers != old:
            memory = allocate(int(self.cells.max()) + 1)
            memory[self.cells] = numbers
            self.last = numbers, (buffer := address(memory))
        return buffer
