"""Run a function once on Values, and copy out the graph that it records."""

from collections.abc import Callable, Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np

from autograd import ops
from autograd.backward import topological_order
from autograd.compiler.simplify import Rules, Simplifier, operations
from autograd.compiler.tracer import MAX_NODES, Tracer, check_size
from autograd.support.floats import real
from autograd.value import Value

# In machine code, fan-out is only a second read.
COPIES: Rules = dict.fromkeys([ops.repeat, ops.branch, ops.positive], lambda x: x)
detach = ops.Op("detach", ops.positive.value, lambda y, x: (0.0,))


class Trace(NamedTuple):
    """A graph whose leaves are its variables: the inputs, and Values from outside."""

    inputs: list[Value]
    outputs: list[Any]  # Values, or floats where they are constant
    stand_ins: dict[Value, Value]  # a leaf for each outside Value that is not one itself

    def fingerprint(self) -> list[Any]:
        """Equal for two traces that compute the same from the same outside Values."""
        order = operations(self.outputs)
        places = {node: i for i, node in enumerate(self.inputs + order)}

        def name(x: Any) -> Any:
            return str(x) if type(x) is float else places.get(x, id(self.stand_ins.get(x, x)))

        return [(node.operation, *map(name, node.inputs)) for node in order] + [
            *map(name, self.outputs)
        ]


def trace(function: Callable[[list[Value]], list[Any]], numbers: Sequence[float]) -> Trace:
    """The graph of `function`, from a list of inputs to a list of outputs.

    It runs on `numbers`, but cannot look at them.
    """
    check_size(len(numbers), "nodes", MAX_NODES)
    tracer = Tracer()
    # An input is not a leaf, so a module that keeps one gains no parameter.
    inputs = [Value.apply(ops.positive, [number]) for number in numbers]
    with np.errstate(all="ignore"):
        outputs = [y if isinstance(y, Value) else real(y) for y in tracer.run(function, [*inputs])]

    roots = [y for y in outputs if isinstance(y, Value)]
    copies: dict[int, Any] = {x.serial: Value(nan) for x in inputs}
    stand_ins, build = {}, Simplifier(COPIES).build

    def copy(x: Any) -> Any:
        return x if type(x) is float else copies[x.serial]

    for node in topological_order([*roots, *tracer.detached.values()], tracer.since):
        if node.serial in copies:
            continue
        if node.serial < tracer.since:
            copies[node.serial] = Value(nan) if node.operation else node
            if node.operation:
                stand_ins[copy(node)] = node
        elif node.serial in tracer.detached:
            copies[node.serial] = build(detach, (copy(tracer.detached[node.serial]),))
        elif node.operation:
            copies[node.serial] = build(node.operation, tuple(map(copy, node.inputs)))
        else:
            copies[node.serial] = node.raw_data  # a leaf that the function made is a constant
    return Trace([*map(copy, inputs)], [*map(copy, outputs)], stand_ins)
