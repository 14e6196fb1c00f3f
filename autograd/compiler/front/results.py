"""Turn a compiled call's outputs into what the function returns: numbers, arrays and Values."""

from collections.abc import Callable
from contextvars import Context
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from autograd import ops
from autograd.backward import topological_order
from autograd.calculus.comparisons import Truth
from autograd.compiler.front.arguments import is_opaque
from autograd.compiler.front.effects import Effects
from autograd.compiler.front.transfer import Outputs
from autograd.support import tree
from autograd.support.floats import real
from autograd.support.listening import Listener, TraceError, refuse
from autograd.value import Operand, Value, blank, record

Array = np.ndarray[tuple[int, ...], np.dtype[np.generic]]
Unpack = Callable[[Outputs, "Replay | None"], object]


class Unpacker:
    """Adds the numbers in a traced `result` to `outputs`. `.unpack` makes a result like it."""

    def __init__(self, result: object, effects: Effects, outputs: list[Operand]) -> None:
        self.effects, self.outputs, self.count = effects, outputs, 0
        nodes = [x for x in tree.leaves(result) if isinstance(x, Value)]
        self.linked = _linked(nodes, effects)
        self.has_values = any(x.serial in self.linked for x in nodes)
        effects.prepare_gradients([x for x in nodes if x.serial in self.linked])
        self.unpack = self._part(result)

    def _part(self, part: object) -> Unpack:
        if isinstance(part, np.ndarray) and part.ndim:
            return self._array(part)
        if is_opaque(part):
            return self._leaf(part.item() if tree.is_array(part) else part)
        parts = {key: self._part(item) for key, item in tree.items(part) or ()}
        if isinstance(part, dict):
            kind = type(part)
            return lambda outputs, replay: kind(
                {key: get(outputs, replay) for key, get in parts.items()}
            )
        if type(part) is tuple and len(parts) == 2:  # as from value_and_grad, worth a short cut
            first, second = parts.values()
            return lambda outputs, replay: (first(outputs, replay), second(outputs, replay))
        make: Callable[[list[object]], object] = getattr(part, "_make", type(part))
        return lambda outputs, replay: make([get(outputs, replay) for get in parts.values()])

    def _array(self, array: Array) -> Unpack:
        shape, cells, offset = array.shape, tree.leaves(array), 8 * len(self.outputs)
        if array.dtype != object:  # it depends on no input
            self.count += array.size
            constant = array.copy()
            return lambda outputs, replay: constant.copy()
        if any(self._is_linked(x) or x is None or isinstance(x, str) for x in cells):
            getters = [*map(self._leaf, cells)]
            return lambda outputs, replay: tree.array_of(
                [get(outputs, replay) for get in getters], shape
            )
        self.count += array.size
        self.outputs += [
            self.effects.current(x) if isinstance(x, Value) else real(x) for x in cells
        ]

        def floats(outputs: Outputs, replay: Replay | None) -> Array:
            return np.ndarray(shape, float, outputs, offset)  # type: ignore[arg-type]

        if cells and all(map(_is_truth, cells)):
            return lambda outputs, replay: floats(outputs, replay).astype(bool)
        return floats

    def _leaf(self, leaf: object) -> Unpack:
        place, position = len(self.outputs), self.count
        self.count += 1
        if not isinstance(leaf, Value):
            if not (leaf is None or isinstance(leaf, (str, int, float, np.generic))):
                refuse(
                    f"returning a {type(leaf).__name__}",
                    "return numbers, Values or arrays, in plain lists, tuples or dicts",
                )
            if isinstance(leaf, str) and "Value(data=" in leaf:
                refuse("returning a number as text", "return the number, and format it outside")
            return lambda outputs, replay: leaf
        if leaf.serial < self.effects.tracer.since:
            return lambda outputs, replay: leaf
        self.outputs.append(self.effects.current(leaf))
        if _is_truth(leaf):
            return lambda outputs, replay: outputs[place] != 0
        if leaf.serial not in self.linked:
            return lambda outputs, replay: outputs[place]
        self.outputs.append(self.effects.gradient(leaf))
        label = leaf.label

        def value(outputs: Outputs, replay: Replay | None) -> Value:
            node = result_of(outputs[place], replay, position)
            node.raw_grad, node.label = outputs[place + 1], label
            return node

        return value

    def _is_linked(self, x: object) -> bool:
        return isinstance(x, Value) and x.serial in self.linked


def _is_truth(x: object) -> bool:
    return isinstance(x, (bool, np.bool_, Truth))


def _linked(roots: list[Value], effects: Effects) -> set[int]:
    """The nodes that would be Values without `jit` too: a `.data` or `.grad` is a plain number."""
    tracer = effects.tracer
    sources = {key: node for key, node in tracer.detached.items() if key not in tracer.read}
    order = topological_order([*roots, *sources.values()], tracer.since)
    linked = {node.serial for node in order if node.serial < tracer.since} | effects.own
    for node in order if linked else ():
        operands = [sources[node.serial]] if node.serial in sources else node.inputs
        if not _is_truth(node) and any(
            isinstance(x, Value) and x.serial in linked for x in operands
        ):
            linked.add(node.serial)
    return linked


def _no_gradient(y: float, x: float) -> NoReturn:
    raise TraceError(
        "no gradient can flow through this result of jit, as its function changes Values, or what "
        "it read has changed since. Call backward() inside the function, or right after the call, "
        "or use the result's .data"
    )


dead_end = ops.Op("jit", ops.positive.value, _no_gradient)


def result_of(number: float, replay: "Replay | None", position: int) -> Value:
    """A Value whose gradient flows if there is a `replay`, and raises if there is none."""
    if replay is None:
        return record(blank(Value), number, dead_end, (number,), (number, number))
    node = blank(Result)
    record(node, number, ops.positive, (), (number, number))
    del node.inputs
    node.replay, node.position = replay, position
    replay.serial = replay.serial or node.serial
    return node


class Result(Value):
    """A Value from compiled code. Its graph is recorded only when something asks for `.inputs`."""

    __slots__ = ("position", "replay")
    position: int
    replay: "Replay"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "inputs":
                raise AttributeError(f"'Value' object has no attribute {name!r}")
            if (leaves := self.replay.leaves()) is None:
                self.operation, self.inputs = dead_end, (self.point[0],)
            else:
                self.inputs = (leaves[self.position],)
            return self.inputs

        # One result may have gone into another, and only the graph of the replay shows that.
        @property
        def grad(self):
            return Value.grad.__get__(self._in_replay(), Value)

        @grad.setter
        def grad(self, number):
            Value.grad.__set__(self._in_replay(), number)

    def _in_replay(self) -> Value:
        found = self.replay.found
        node = found[self.position] if found else self
        return node if isinstance(node, Value) else self

    def __reduce__(self) -> tuple[object, ...]:
        self.inputs  # noqa: B018, as this settles its operation too
        return super().__reduce__()


class Replay(Listener):
    """Runs one call again without `jit`, provided that all it reads is still as it was."""

    serial = 0  # of the call's first result

    def __init__(self, call: Callable[[], object], is_unchanged: Callable[[], bool]) -> None:
        self.call, self.is_unchanged = call, is_unchanged
        self.nodes: list[Value] = []
        self.found: list[Operand] | None = None

    def leaves(self) -> list[Operand] | None:
        if self.found is None and self.is_unchanged():
            self.nodes.clear()
            found = tree.leaves(Context().run(self.run, self.call))
            # A node must be younger than its operands, so these go in just before the results.
            for i, node in enumerate(self.nodes, 1):
                node.serial = self.serial - 1 + i / (len(self.nodes) + 1)  # type: ignore[assignment]
            self.found = [float(x) if isinstance(x, (int, np.number)) else x for x in found]
        return self.found

    def made(self, node: Value) -> None:
        self.nodes.append(node)
