"""A trace as machine code that maps one buffer of doubles to another."""

import ctypes

from autograd.compiler import machine, straight
from autograd.compiler.lowering import SCALAR
from autograd.compiler.simplify import Simplifier, operations
from autograd.compiler.trace import Trace
from autograd.value import Value


class Native:
    """Call it on the bytes of the trace's inputs and then of the `.captured` Values' numbers."""

    def __init__(self, trace: Trace) -> None:
        outputs = Simplifier(SCALAR)(trace.outputs)
        order = operations(outputs)
        read, given = [x for node in order for x in node.inputs] + outputs, set(trace.inputs)
        leaves = (x for x in read if type(x) is not float and not x.operation)
        outside = [x for x in dict.fromkeys(leaves) if x not in given]
        self.captured: list[Value] = [trace.stand_ins.get(x, x) for x in outside]
        ir, scratch = straight.emit(trace.inputs + outside, order, outputs)
        self.run = machine.assemble(ir, machine.host(), optimize=False)
        self.outputs, self.scratch = ctypes.c_double * len(outputs), ctypes.c_double * scratch

    def __call__(self, numbers: bytes) -> "ctypes.Array[ctypes.c_double]":
        outputs = self.outputs()  # buffers of its own make a call safe from any thread
        self.run(numbers, outputs, self.scratch())
        return outputs
