"""Run a function once on Values, and copy out the graph that it records."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from autograd import ops
from autograd.backward import topological_order
from autograd.compiler.deferring import Deferring, derivative
from autograd.compiler.graph import Node, Term, ancestors
from autograd.compiler.tracer import MAX_NODES, Tracer, check_size
from autograd.support.floats import real
from autograd.value import Operand, Value

COPIES = {ops.repeat, ops.branch, ops.positive}  # in machine code, fan-out is only a second read
detach = ops.Op("detach", ops.positive.value, lambda y, x: (0.0,))
# A copy of x that something is differentiated by. Its second operand is a leaf that nothing else
# has, so that no rewriting can fold it into a constant or merge it with an equal number.
variable = ops.Op("variable", lambda x, mark: x, lambda y, x, mark: (1.0, 0.0))


class Trace(NamedTuple):
    """A graph whose leaves are its inputs, and stand-ins for the Values from outside it."""

    inputs: list[Node]
    outputs: list[Term]
    outside: dict[Node, Value]

    def fingerprint(self) -> list[object]:
        """Equal for two traces that compute the same from the same outside Values."""
        order = [node for node in ancestors(self.outputs) if node.operation]
        names: dict[Node, object] = {node: i for i, node in enumerate(self.inputs + order)}
        names |= {node: ("outside", id(value)) for node, value in self.outside.items()}

        def name(x: Term) -> object:
            return names.get(x) if isinstance(x, Node) else x.hex()

        return [*[(n.operation, *map(name, n.inputs)) for n in order], *map(name, self.outputs)]


def trace(function: Callable[[list[Value]], Iterable[object]], numbers: Sequence[float]) -> Trace:
    """The graph of `function`, from a list of inputs to a list of outputs.

    It runs on `numbers`, but cannot look at them.
    """
    check_size(len(numbers), "nodes", MAX_NODES)
    tracer = Tracer()
    tracer.known.add(derivative)
    # An input is not a leaf, so a module that keeps one gains no parameter.
    inputs = [Value.apply(ops.positive, [number]) for number in numbers]
    with np.errstate(all="ignore"):
        results = tracer.run(Deferring().run, function, [*inputs])
    return _copy_out(inputs, [y if isinstance(y, Value) else real(y) for y in results], tracer)


def _copy_out(inputs: list[Value], outputs: list[Operand], tracer: Tracer) -> Trace:
    since, detached = tracer.since, tracer.detached
    roots = [y for y in outputs if isinstance(y, Value)]
    order = topological_order([*roots, *detached.values()], since)
    asked = (node.inputs[1] for node in order if node.operation is derivative)
    variables = {x.serial for x in asked if isinstance(x, Value)}
    leaves, outside = [Node() for _ in inputs], {}
    copies: dict[int, Term] = {x.serial: leaf for x, leaf in zip(inputs, leaves)}

    def copy(operands: Sequence[Operand]) -> tuple[Term, ...]:
        return tuple([copies[x.serial] if isinstance(x, Value) else x for x in operands])

    for node in order:
        serial, op = node.serial, node.operation
        if serial < since:
            leaf = copies[serial] = Node()
            outside[leaf] = node
            continue
        if serial in copies:
            pass
        elif serial in detached:
            copies[serial] = Node(detach, copy([detached[serial]]))
        elif op in COPIES:
            [copies[serial]] = copy(node.inputs)
        elif op:
            copies[serial] = Node(op, copy(node.inputs))
        else:
            copies[serial] = node.raw_data  # a leaf that the function made is a constant
        if serial in variables:
            copies[serial] = Node(variable, (copies[serial], Node()))
    return Trace(leaves, [*copy(outputs)], outside)
