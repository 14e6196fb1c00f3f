"""Run a function once on Values, and copy out the graph that it records."""

import sys
from collections.abc import Callable, Sequence
from itertools import count
from math import nan
from typing import Any, NamedTuple

import numpy as np

from autograd import ops
from autograd.backward import topological_order
from autograd.compiler.simplify import Rules, Simplifier, operations
from autograd.recording import Clock, TraceError, Tracing, clock, refuse_tracing, tracing
from autograd.value import Value

MAX_NODES = 2_000_000
# In machine code, fan-out is only a second read.
COPIES: Rules = dict.fromkeys([ops.repeat, ops.branch, ops.positive], lambda x: x)
detach = ops.Op("detach", ops.positive.value, lambda y, x: 0.0)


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

        return [(node._op, *map(name, node.inputs)) for node in order] + [*map(name, self.outputs)]


class Input(Value):
    """An argument in a trace. It is not a leaf, so a module that keeps it gains no parameter."""

    __slots__ = ()

    def __init__(self, number: float) -> None:
        super().__init__(number)
        self._op, self.inputs, self._point = ops.positive, (number,), (number, number)

    def __hash__(self) -> int:
        """Values hash by identity, so a user's `k in {2, 4}` would be false for every k."""
        if sys._getframe(1).f_globals.get("__name__", "").split(".")[0] not in ("autograd", "nn"):
            refuse_tracing("looking a number up in a dict or set")
        return object.__hash__(self)


class CountingClock(Clock):
    """Every new node reads the era, so this stops a runaway trace at no cost to eager code."""

    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        if (state := tracing.get()) and (made := next(state.made)) > MAX_NODES:
            check_size(made, "nodes", MAX_NODES)
        return object.__getattribute__(self, name)


def trace(
    function: Callable[[list[Value]], list[Any]], numbers: Sequence[float], rules: Rules = COPIES
) -> Trace:
    """The graph of `function`, from a list of inputs to a list of outputs, after `rules`.

    It runs on `numbers`, but cannot look at them.
    """
    check_size(len(numbers), "nodes", MAX_NODES)
    era, detached, _ = state = Tracing(clock.new_era(), {}, count(len(numbers) + 1))
    inputs: list[Value] = [*map(Input, numbers)]
    token = tracing.set(state)
    try:
        clock.__class__ = CountingClock
        with np.errstate(all="ignore"):
            outputs = [y if isinstance(y, Value) else ops.real(y) for y in function([*inputs])]
    finally:
        tracing.reset(token)
        clock.__class__ = CountingClock if tracing.get() else Clock

    def operands_of(node: Value) -> list[Any]:
        given: Any = (
            (detached[node],) if node in detached else node.inputs if node._era >= era else ()
        )
        return [x for x in given if type(x) is not float and (x._op or x._era >= era)]

    copies: dict[Any, Any] = {x: Value(nan) for x in inputs}
    stand_ins, build = {}, Simplifier(rules).build
    order = topological_order([y for y in outputs if isinstance(y, Value)], operands_of)
    check_size(len(order), "nodes", MAX_NODES)  # another thread may have put the clock back
    for node in order:
        if node in copies:
            continue
        if node._era < era:
            if node._op:
                stand_ins[copies.setdefault(node, Value(nan))] = node
        elif node in detached:
            copies[node] = build(detach, (copies.get(detached[node], detached[node]),))
        elif node._op:
            copies[node] = build(node._op, tuple(map(copies.get, node.inputs, node.inputs)))
        else:
            copies[node] = node._data  # a leaf that the function made is a constant
    return Trace([copies[x] for x in inputs], [*map(copies.get, outputs, outputs)], stand_ins)


def check_size(size: int, what: str, limit: int) -> None:
    if size > limit:
        raise TraceError(
            f"too large to compile: the limit is {limit:,} {what}. "
            "Compile one step and call it in a loop, or run without jit"
        )
