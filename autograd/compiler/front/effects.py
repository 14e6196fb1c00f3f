"""Follow what a traced function does to `.data`, `.grad` and buffers, without doing it.

A number that it reads from outside becomes an input of the trace, and one that it writes becomes
an output. So `p.data -= 0.1 * p.grad` is a graph from the old data and gradient to the new data.
"""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from autograd.backward import topological_order
from autograd.calculus.graphs import gradient_graphs
from autograd.calculus.inside import AsNumbers
from autograd.calculus.refusals import package_of
from autograd.compiler.front.transfer import StandIns, Writes
from autograd.compiler.tracer import Tracer
from autograd.support.buffer import Buffer
from autograd.support.floats import real
from autograd.support.listening import Listener, TraceError, listeners, refuse_tracing
from autograd.value import Operand, Value, serials

T = TypeVar("T")


class Effects(Listener):
    """Answers for `.data`, `.grad`, `backward()` and buffers. Its tables are by serial number."""

    def __init__(self, tracer: Tracer, stand_ins: StandIns) -> None:
        self.tracer, self.stand_ins = tracer, stand_ins
        self.data: dict[int, Operand] = {}  # the numbers that were written
        self.grads: dict[int, Operand] = {}
        self.changed: dict[int, Value] = {}
        self.rewritten: dict[int, Value] = {}  # what ops get in place of a Value with new data
        self.numbers: dict[int, Value] = {}  # what reading a node's number gave
        self.passes: list[Pass] = []
        self.counted: dict[int, int] = {}  # how many of the passes a node's gradient includes
        self.buffers: dict[int, tuple[Buffer, dict[int, Operand]]] = {}  # by id, and then by cell
        self.own: set[int] = set()  # the leaves that the function itself made, with Value(...)
        self.is_paused = False

    def on_read(self, proceed: object, node: Value, slot: str) -> Operand:
        if slot == "raw_grad":
            return self._number(self.gradient(node))
        return self._number(self.data.get(node.serial, node))

    def on_write(self, proceed: object, node: Value, slot: str, number: Operand) -> None:
        number = number if isinstance(number, Value) else real(number)
        self.changed[node.serial] = node
        if slot == "raw_grad":
            self.grads[node.serial], self.counted[node.serial] = number, len(self.passes)
            return
        if type(node.raw_data) is not float:  # Value(number) is being made
            node.raw_data = 0.0
            if not isinstance(number, Value):
                node.raw_data = number
                return
        elif is_inside_grad():
            refuse_tracing("setting .data inside a function that is being differentiated")
        self.data[node.serial] = number
        self.rewritten.pop(node.serial, None)

    def on_backward(self, proceed: object, root: Value) -> None:
        self.passes.append(Pass(root, self.tracer.since))

    def on_detach(self, proceed: Callable[[Operand], Value], node: Value) -> Value:
        return proceed(node if self.is_paused else self.current(node))

    def on_is_update(self, proceed: object, leaf: Value, amount: object) -> bool:
        """Whether `leaf -= amount` looks like a step, and so deserves its warning."""
        is_number = not isinstance(amount, Value) or self.tracer.stands_for_number(amount)
        return is_number and any(leaf.serial in backward.nodes for backward in self.passes)

    def on_read_buffer(self, proceed: object, buffer: Buffer, key: int | slice) -> object:
        _, written = self.buffers.get(id(buffer), (buffer, {}))

        def read(cell: int) -> Operand:
            return self._number(
                written[cell] if cell in written else self.stand_ins.of(buffer, cell)
            )

        cells = range(len(buffer))[key]
        return read(cells) if isinstance(cells, int) else [*map(read, cells)]

    def on_write_buffer(
        self, proceed: object, buffer: Buffer, key: int | slice, new: Operand | Sequence[Operand]
    ) -> None:
        _, written = self.buffers.setdefault(id(buffer), (buffer, {}))
        cells = range(len(buffer))[key]
        given = new if isinstance(new, Sequence) else [new]
        for cell, number in zip([cells] if isinstance(cells, int) else cells, given, strict=True):
            written[cell] = number if isinstance(number, Value) else real(number)

    def made(self, node: Value) -> None:
        """An op that runs after a write gets the new number, and earlier ones keep the old."""
        if not node.operation and _is_made_by_user() and not is_inside_grad():
            self.own.add(node.serial)
        if self.data and not self.is_paused:
            for operand in node.inputs:
                if isinstance(operand, Value) and operand.serial in self.data:
                    node.inputs = tuple(map(self.current, node.inputs))
                    node.serial = next(serials)  # it must stay younger than its operands
                    break
        if self.outer:
            self.outer.made(node)

    def current(self, node: Operand) -> Operand:
        """A node with the number that `node` has now, whose gradient flows on to `node`."""
        if not isinstance(node, Value) or node.serial not in self.data:
            return node
        if node.serial not in self.rewritten:
            number = self._number(self.data[node.serial])
            self.rewritten[node.serial] = self._paused(lambda: number + (node - node.detach()))
        return self.rewritten[node.serial]

    def gradient(self, node: Value) -> Operand:
        """What `node.grad` is now. As in `Value.backward`, only a leaf adds to its old one."""
        for later in self.passes[self.counted.get(node.serial, 0) :]:
            if node.serial in later.nodes:
                self.grads[node.serial] = self._paused(self._after, later, node)
        self.counted[node.serial] = len(self.passes)
        return self._so_far(node)

    def prepare_gradients(self, nodes: Sequence[Value]) -> None:
        """Build at once the gradients that are about to be asked for."""
        for backward in self.passes:
            self._paused(backward.build, nodes)

    def writes(self) -> Writes:
        """What the call leaves behind in the Values and buffers from before it."""
        checks: list[Operand] = [*self.tracer.checks.values()]
        for backward in self.passes:  # `backward()` raises if one of these is not finite
            for node in backward.outside:
                self.gradient(node)
                self.changed[node.serial] = node
            for node in backward.nodes.values():
                if not node.operation and node.serial in self.data:  # such as Value(argument)
                    self.gradient(node)
            checks += [backward.root, *backward.gradients.values()]
        outside = [node for node in self.changed.values() if node.serial < self.tracer.since]
        return Writes(
            [(node, self.data[node.serial]) for node in outside if node.serial in self.data],
            [(node, self.grads[node.serial]) for node in outside if node.serial in self.grads],
            [
                (buffer, [written.get(i, self.stand_ins.of(buffer, i)) for i in range(len(buffer))])
                for buffer, written in self.buffers.values()
                if not all(self._is_unchanged(buffer, *pair) for pair in written.items())
            ],
            [x for x in checks if isinstance(x, Value)],
        )

    def _is_unchanged(self, buffer: Buffer, cell: int, number: Operand) -> bool:
        return number is self.numbers.get(self.stand_ins.of(buffer, cell).serial)

    def _so_far(self, node: Value) -> Operand:
        if node.serial in self.grads:
            return self.grads[node.serial]
        return self.stand_ins.of(node) if node.serial < self.tracer.since else 0.0

    def _after(self, backward: "Pass", node: Value) -> Operand:
        new = backward.gradient(node)
        return new if node.operation else self._so_far(node) + new

    def _number(self, node: Operand) -> Operand:
        """The node's number, as what would be a float without `jit`: it has no gradient."""
        if not isinstance(node, Value) or node.serial in self.tracer.read:
            return node
        if (number := self.numbers.get(node.serial)) is None:
            number = self.numbers[node.serial] = self._paused(node.detach)
            self.tracer.read.add(number.serial)
        return number

    def _paused(self, build: Callable[..., T], *arguments: object) -> T:
        """Build on nodes as they were made, whatever has been written to them since."""
        was_paused, self.is_paused = self.is_paused, True
        try:
            return build(*arguments)
        finally:
            self.is_paused = was_paused


def is_inside_grad() -> bool:
    return any(isinstance(listener, AsNumbers) for listener in listeners())


def _is_made_by_user() -> bool:
    """Whether the `Value(...)` that is now running was called from outside the engine."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code is not Value.__init__.__code__:
        frame = frame.f_back
    return frame.f_back is not None and package_of(frame.f_back) != "autograd"


class Pass:
    """One call of `backward()`. Its gradients are built when they are first asked for."""

    def __init__(self, root: Value, since: int) -> None:
        self.root, self.since = root, since
        self.nodes = {node.serial: node for node in topological_order([root], since)}
        self.outside = [node for node in self.nodes.values() if node.serial < since]
        self.gradients: dict[int, Operand] = {root.serial: 1.0}
        for node in self.outside:
            if node.op == "jit" or any(isinstance(x, Value) for x in node.inputs):
                raise TraceError(
                    f"backward() would flow on through {node!r}, which was computed before the "
                    "call: compute it inside the function, detach it, or run without jit"
                )

    def build(self, wrt: Sequence[Value]) -> None:
        wrt = [x for x in wrt if x.serial in self.nodes and x.serial not in self.gradients]
        if wrt:
            built = gradient_graphs(self.root, wrt, self.since)
            self.gradients.update(zip([x.serial for x in wrt], built))

    def gradient(self, node: Value) -> Operand:
        """d root / d node. Whoever asks for one leaf's is about to ask for the others'."""
        if node.serial not in self.gradients:
            if node.serial < self.since:
                self.build(self.outside)
            elif node.operation:
                self.build([node])
            else:
                self.build([x for x in self.nodes.values() if not x.operation])
        return self.gradients[node.serial]
