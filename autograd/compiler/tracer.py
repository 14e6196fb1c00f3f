"""The listener of a trace. It refuses whatever would tie the graph to one call's numbers."""

import operator
from collections.abc import Callable

from autograd import ops
from autograd.calculus.comparisons import Test, compare
from autograd.support.listening import Listener, TraceError, refuse_tracing
from autograd.value import Value, serials

MAX_NODES = 2_000_000
READING = "reading a Value's number (.data, a comparison, if, max or min)"


class Tracer(Listener):
    """What the traced function makes has a serial number of at least `.since`."""

    hides_numbers = True

    def __init__(self) -> None:
        self.since, self.size = next(serials), 0
        self.detached: dict[int, Value] = {}  # what each detach() result stands for, by serial
        self.known = {None, *ops.TABLE.values()}

    def made(self, node: Value) -> None:
        self.size += 1
        if self.size > MAX_NODES and self.is_open:
            check_size(self.size, "nodes", MAX_NODES)
        if node.operation not in self.known and self.is_open:
            raise TraceError(
                f"the primitive {node.op!r} is opaque Python and cannot be compiled: "
                "write it as a function of this library's ops, or run without jit"
            )
        if self.outer:
            self.outer.made(node)

    def on_detach(self, proceed: Callable[[Value], Value], node: Value) -> Value:
        constant = proceed(node)
        self.detached[constant.serial] = node
        return constant

    def on_compare(
        self, proceed: Callable[..., bool], node: Value, test: Test, other: object
    ) -> object:
        if test not in (operator.eq, operator.ne) or not isinstance(other, Value):
            return compare(node, test, other)
        if max(node.serial, other.serial) >= self.since:
            refuse_tracing("comparing with ==")
        return proceed(node, test, other)

    def on_hash(self, proceed: Callable[[Value], int], node: Value) -> int:
        """Values hash by identity, so a user's `k in {2, 4}` would be false for every k."""
        if node.serial >= self.since and node.operation:
            refuse_tracing("looking a number up in a dict or set")
        return proceed(node)

    def on_read(self, proceed: object, node: Value, slot: str) -> None:
        refuse_tracing(READING if slot == "raw_data" else "reading .grad")

    def on_write(self, proceed: object, node: Value, slot: str, number: object) -> None:
        refuse_tracing(f"setting .{slot.removeprefix('raw_')}")

    def on_bool(self, proceed: object, node: Value) -> None:
        refuse_tracing(READING)

    def on_float(self, proceed: object, node: Value) -> None:
        refuse_tracing("using a Value as a plain number (float, int, range or math)")

    def on_backward(self, proceed: object, node: Value) -> None:
        refuse_tracing("backward()")

    def on_read_buffer(self, proceed: object, buffer: object, key: object) -> None:
        refuse_tracing(
            "reading an optimiser's .lr, .steps or .memory, rather than rule's arguments,"
        )

    def on_write_buffer(self, proceed: object, buffer: object, key: object, new: object) -> None:
        refuse_tracing("changing an optimiser")


def check_size(size: int, what: str, limit: int) -> None:
    if size > limit:
        raise TraceError(
            f"too large to compile: the limit is {limit:,} {what}. "
            "Compile one step and call it in a loop, or run without jit"
        )
