"""The last stages in one step: lower, schedule, emit and assemble a graph of blocks."""

import ctypes
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from autograd.compiler.blocks import Doubles
from autograd.compiler.graph import Node
from autograd.compiler.llvm import machine
from autograd.compiler.llvm.emit import emit
from autograd.compiler.lowering import lower
from autograd.compiler.routes import Indices
from autograd.compiler.schedule import Assignments, Place, Schedule, aligned

CACHED_LENGTH = 1_000_000  # characters of IR; a longer text is not kept as a key
assemble = lru_cache(maxsize=32)(machine.assemble)  # the same shapes give the same IR


class Executable:
    """Machine code that does `assignments` to `leaves`.

    Call `.run(memory, .constants, *buffers)` on addresses, with `.size` doubles of memory. If some
    of `buffers` have a step, also pass a number of repeats: each repeat moves on by the steps.
    """

    def __init__(
        self, assignments: Assignments, leaves: Mapping[Node, Place], buffers: Mapping[str, int]
    ) -> None:
        blocks = lower([block for _, block in assignments])
        ends = [at.offset + leaf.size for leaf, at in leaves.items() if at.buffer == "memory"]
        lowered = [(leaf, block) for (leaf, _), block in zip(assignments, blocks)]
        schedule = Schedule(lowered, leaves, max(ends, default=0))
        module = emit(schedule, buffers, target := machine.host())
        ir = str(module)
        self.run = (assemble if len(ir) <= CACHED_LENGTH else machine.assemble)(ir, target)
        self.size, self.numbers = schedule.end, allocate(module.end)
        self.numbers[:] = module.constant_numbers()
        self.constants = address(self.numbers)
        self.spare: list[ctypes.c_void_p] = []

    def borrow_memory(self) -> ctypes.c_void_p:
        """Memory that no other thread is using. Append it to `.spare` afterwards."""
        try:
            return self.spare.pop()
        except IndexError:
            return address(allocate(self.size))


def lay_out(leaves: Iterable[Node], buffer: str, is_aligned: bool = False) -> dict[Node, Place]:
    """Places for leaves, one after another. If aligned, each wide one starts a cache line."""
    places, end = {}, 0
    for leaf in leaves:
        start = aligned(end) if is_aligned and leaf.size > 1 else end
        places[leaf], end = Place(buffer, start), start + leaf.size
    return places


def cells_of(leaves: Iterable[Node], places: Mapping[Node, Place]) -> Indices:
    """The offsets of all the cells of these leaves."""
    spans = [places[leaf].offset + np.arange(leaf.size) for leaf in leaves]
    return np.concatenate([np.arange(0), *spans])


def allocate(size: int) -> Doubles:
    """Zeros, from the start of a cache line."""
    padded = np.zeros(size + 8)
    return padded[-padded.ctypes.data % 64 // 8 :][:size]


def address(array: np.ndarray[tuple[int, ...], np.dtype[np.generic]]) -> ctypes.c_void_p:
    """It keeps the array alive."""
    return array.ctypes.data_as(ctypes.c_void_p)
