"""Run a function once on Values, and copy out the graph that it records."""

from collections.abc import Callable, Container, Iterable
from math import nan
from typing import Any, NamedTuple

from autograd import ops
from autograd.backward import topological_order
from autograd.recording import TraceError, Tracing, clock, tracing
from autograd.value import Value, record

MAX_OPERATIONS = 1_000_000
COPIES = (ops.repeat, ops.branch, ops.positive)  # in machine code, fan-out is a second read
detach = ops.Op("detach", ops.positive.value, lambda y, x: 0.0)


class Trace(NamedTuple):
    """A graph whose leaves are its variables: the inputs, and Values from outside."""

    inputs: list[Value]
    outputs: list[Any]  # Values, or floats where they are constant
    stand_ins: dict[Value, Value]  # a leaf for each outside Value that is not one itself


def trace(function: Callable[[list[Value]], list[Any]], input_count: int) -> Trace:
    """The graph of `function`, from a flat list of inputs to a flat list of outputs."""
    check_size(input_count, "inputs")
    era, detached = state = Tracing(clock.new_era(), {})
    inputs = [Value(nan) for _ in range(input_count)]
    token = tracing.set(state)
    try:
        outputs = [y if isinstance(y, Value) else ops.real(y) for y in function([*inputs])]
    finally:
        tracing.reset(token)

    def operands_of(node: Value) -> list[Any]:
        given: Any = (
            (detached[node],) if node in detached else node.inputs if node._era >= era else ()
        )
        return [x for x in given if type(x) is not float and (x._op or x._era >= era)]

    copies: dict[Any, Any] = {x: x for x in inputs}
    stand_ins = {}
    order = topological_order([y for y in outputs if isinstance(y, Value)], operands_of)
    check_size(len(order), "operations", 3 * MAX_OPERATIONS)  # gradients simplify to about a third
    for node in order:
        operands = tuple(map(copies.get, node.inputs, node.inputs))
        if node._era < era:
            if node._op:
                stand_ins[copies.setdefault(node, Value(nan))] = node
        elif node in detached:
            copies[node] = _copy(detach, (copies.get(detached[node], detached[node]),))
        elif node._op:
            copies[node] = _copy(node._op, operands)
        else:
            copies.setdefault(node, node._data)  # a leaf that the function made is a constant
    return Trace(inputs, [*map(copies.get, outputs, outputs)], stand_ins)


def _copy(op: ops.Op, operands: tuple[Any, ...]) -> Any:
    if op in COPIES:
        return operands[0]
    return new_node(op, *operands) if any(type(x) is not float for x in operands) else op(*operands)


def new_node(op: ops.Op, *operands: Any) -> Value:
    """A node with no number: the compiler needs only the graph's shape."""
    return record(op, operands, (nan,))


def operations(roots: Iterable[Any], known: Container[Any] = ()) -> list[Any]:
    """The op nodes that the roots need, short of `known` ones, operands first and left to right."""

    def pending(nodes: Any) -> list[Value]:
        return [x for x in nodes[::-1] if type(x) is not float and x._op and x not in known]

    return [*topological_order(pending([*roots]), lambda node: pending(node.inputs))]


def check_size(count: int, what: str, limit: int = MAX_OPERATIONS) -> None:
    if count > limit:
        raise TraceError(
            f"too large to compile: {count:,} {what}, and the limit is {limit:,}. "
            "Compile one step and call it in a loop, or run without jit"
        )
