"""A trace as machine code that maps one buffer of doubles to another."""

import ctypes

from autograd.compiler.blocks import total
from autograd.compiler.executable import Executable, lay_out
from autograd.compiler.graph import Node
from autograd.compiler.trace import Trace
from autograd.compiler.vectorise import Plan


class Native:
    """Call it on the bytes of the trace's inputs and then of the `.captured` Values' numbers.

    After the outputs comes one more cell, which is 0 if they are all finite and otherwise NaN.
    """

    def __init__(self, trace: Trace) -> None:
        plan, count = Plan(trace), len(trace.outputs)
        inputs, outputs, check = Node(size=len(trace.inputs)), Node(size=count), Node()
        assignments = []
        if count:
            block = plan.blocks([inputs])
            assignments = [(outputs, block), (check, total(block * 0.0, count))]
        self.captured = [value for block in plan.stored for value in plan.values(block)]
        leaves = lay_out([inputs, *plan.stored], "inputs") | lay_out([outputs, check], "outputs")
        self.executable = Executable(assignments, leaves, {"inputs": 0, "outputs": 0})
        self.outputs = ctypes.c_double * (count + 1)
        self.length = 8 * (inputs.size + len(self.captured))

    def __call__(self, numbers: bytes) -> "ctypes.Array[ctypes.c_double]":
        if len(numbers) != self.length:
            raise ValueError(f"the compiled code takes {self.length} bytes, got {len(numbers)}")
        executable, outputs = self.executable, self.outputs()
        memory = executable.borrow_memory()
        executable.run(memory, executable.constants, numbers, outputs)
        executable.spare.append(memory)
        return outputs
