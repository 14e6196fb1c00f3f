"""Move numbers in bulk between Values or buffers and the memory of a compiled call."""

import ctypes
import struct
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from autograd.support.buffer import Buffer
from autograd.value import Operand, Value

Outputs: TypeAlias = "ctypes.Array[ctypes.c_double]"
_earlier_serials = count(-1, -1)


class StandIns:
    """A leaf for each old gradient or buffer cell. To a trace, it is a Value from outside."""

    def __init__(self) -> None:
        self.leaves: dict[tuple[int, int], Value] = {}
        self.homes: dict[int, tuple[Value | Buffer, int]] = {}  # by the leaf's serial number

    def of(self, owner: Value | Buffer, cell: int = 0) -> Value:
        if (leaf := self.leaves.get((id(owner), cell))) is None:
            leaf = self.leaves[id(owner), cell] = Value(0.0)
            leaf.serial = next(_earlier_serials)
            self.homes[leaf.serial] = owner, cell
        return leaf


class Reader:
    """Call it for the bytes of the numbers that the `captured` Values have or stand in for.

    It also tells whether it found that all the gradients that the call reads or steps by are 0.
    """

    def __init__(self, captured: Sequence[Value], stand_ins: StandIns, writer: "Writer") -> None:
        homes = [stand_ins.homes.get(x.serial, (x, 0)) for x in captured]
        self.data = [x for x in captured if x.serial not in stand_ins.homes]
        owners = [stand_ins.homes[x.serial][0] for x in captured if x.serial in stand_ins.homes]
        self.grads = [owner for owner in owners if isinstance(owner, Value)]
        self.buffers = [*{id(x): x for x in owners if isinstance(x, Buffer)}.values()]
        self.data_covers_grads = {x.serial for x in self.data} >= {
            x.serial for x in self.grads + writer.stepped
        }
        self.pack_data = struct.Struct(f"{len(self.data)}d").pack
        self.pack_grads = struct.Struct(f"{len(self.grads)}d").pack

        # They are read in that order, and then put in the order of `captured`.
        next_data, next_grad = count(), count(len(self.data))
        starts, end = {}, len(self.data) + len(self.grads)
        for buffer in self.buffers:
            starts[id(buffer)], end = end, end + len(buffer)
        places = [
            starts[id(owner)] + cell
            if isinstance(owner, Buffer)
            else next(next_data if owner is x else next_grad)
            for x, (owner, cell) in zip(captured, homes)
        ]
        self.places = np.array(places) if owners else None

    def __call__(self) -> tuple[bytes, bool]:
        if self.places is None:
            return self.pack_data(*[x.raw_data for x in self.data]), False
        # A step usually finds all gradients at 0, and then one visit to each Value is enough.
        data = [x.raw_data for x in self.data if x.raw_grad == 0.0]
        if is_clear := len(data) == len(self.data) and self.data_covers_grads:
            grads = bytes(8 * len(self.grads))
        else:
            data = [x.raw_data for x in self.data]
            grads = self.pack_grads(*[x.raw_grad for x in self.grads])
        joined = b"".join([self.pack_data(*data), grads, *[buffer.raw for buffer in self.buffers]])
        return np.frombuffer(joined).take(self.places).tobytes(), is_clear


class Writes(NamedTuple):
    """The new numbers that a call leaves behind, and others that must be finite for it to count."""

    data: list[tuple[Value, Operand]]
    grads: list[tuple[Value, Operand]]
    buffers: list[tuple[Buffer, list[Operand]]]
    checks: list[Operand]


class Writer:
    """Adds `writes` to a trace's `outputs`. Call it on a call's outputs to carry them out."""

    def __init__(self, writes: Writes, outputs: list[Operand]) -> None:
        def place(numbers: Sequence[Operand]) -> slice:
            outputs.extend(numbers)
            return slice(len(outputs) - len(numbers), len(outputs))

        # Most steps end by setting the gradients to 0, which needs no output.
        cleared = {node.serial: node for node, number in writes.grads if _is_zero(number)}
        stepped = [(node, number) for node, number in writes.data if node.serial in cleared]
        data = [(node, number) for node, number in writes.data if node.serial not in cleared]
        self.stepped = [cleared.pop(node.serial) for node, _ in stepped]
        self.stepped_place = place([number for _, number in stepped])
        self.data = [node for node, _ in data]
        self.data_place = place([number for _, number in data])
        self.cleared = [*cleared.values()]
        self.grads = [node for node, number in writes.grads if not _is_zero(number)]
        self.grads_place = place([number for _, number in writes.grads if not _is_zero(number)])
        self.buffers = [(buffer, place(numbers)) for buffer, numbers in writes.buffers]
        place(writes.checks)
        self.has_work = bool(writes.data or writes.grads or writes.buffers)

    def __call__(self, cells: Outputs, is_clear: bool) -> None:
        """`is_clear` says that the stepped Values' gradients are 0 already."""
        outputs = memoryview(cells).cast("B").cast("d")
        for node, number in zip(self.stepped, outputs[self.stepped_place]):
            node.raw_data = number
        for node, number in zip(self.data, outputs[self.data_place]):
            node.raw_data = number
        for node, number in zip(self.grads, outputs[self.grads_place]):
            node.raw_grad = number
        for node in self.cleared if is_clear else self.stepped + self.cleared:
            node.raw_grad = 0.0
        for buffer, place in self.buffers:
            memoryview(buffer.raw)[:] = outputs[place]


def _is_zero(number: Operand) -> bool:
    return type(number) is float and repr(number) == "0.0"
