"""`Value`: a number that remembers the op and the operands that made it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from autograd import ops
from autograd.backward import backpropagate, topological_order
from autograd.ops import Op
from autograd.support.faults import require_finite
from autograd.support.floats import ManyNumbers, at_least_one, real
from autograd.support.listening import Overheard, current_listener, overheard
from autograd.support.protocols import Protocols

serials = count()


class Value(Protocols):  # which adds comparing, formatting and copying, but no calculus
    """A scalar that records what is computed from it, so that `backward()` can differentiate it.

    >>> x = Value(3.0, label="x")
    >>> a, b = x.repeat(2)
    >>> (a * a + 2 * b).backward()
    >>> a.grad, b.grad, x.grad
    (6.0, 2.0, 8.0)
    """

    __slots__ = ("group", "inputs", "label", "operation", "point", "raw_data", "raw_grad", "serial")
    operation: Op | None  # None for a leaf, which is a Value that no op made
    inputs: tuple[Operand, ...]  # the operands; a constant stays a plain float
    point: tuple[float, ...]  # the numbers (result, *operands), as they were when the op ran

    # Read `.data` and `.grad` as plain fields, and skip `@overheard` and `listener` below. They are
    # one hook, through which tools built on top can watch a computation. Normally none does.
    data = Overheard("raw_data", "The number.")
    grad = Overheard("raw_grad", "d root / d self, where the root is what `backward()` ran on.")

    def __init__(self, data: float, label: str = "") -> None:
        record(self, data, None, (), ())
        if label:
            self.label = str(label)
        if type(data) is not float:
            self.data = data  # which converts it, or refuses it

    @overheard
    def backward(self) -> None:
        """Set `.grad` on this Value and on all that it was computed from.

        A leaf's `.grad` adds up over calls, so zero it between steps; the others are overwritten.
        Raises FloatingPointError, and changes nothing, if this Value or a gradient is not finite.
        """
        order = topological_order([self])
        grads = backpropagate(order)
        require_finite(order, grads)
        for node in order:
            grad = grads[node.serial]
            node.raw_grad = grad if node.operation else node.raw_grad + grad

    def repeat(self, n: int) -> tuple[Value, ...]:
        """Fan out: one REPEAT node with `n` branches, whose gradients add up to its own.

        Using a Value twice gives the same sum, but a branch also shows its share in its `.grad`.
        """
        fork = unary(ops.repeat, self)
        return tuple(unary(ops.branch, fork) for _ in range(at_least_one(n, "repeat's n")))

    @overheard
    def detach(self) -> Value:
        """The same number as a constant: no gradient flows back through it."""
        return unary(ops.positive, self.raw_data)  # of a bare float, so the graph ends here

    @staticmethod
    def apply(op: Op, operands: Sequence[Operand]) -> Value:
        """Run `op` on the operands' numbers and record it. Calling an op on a Value ends here."""
        if len(operands) == 2:
            return binary(op, *operands)
        try:
            numbers = [x.raw_data for x in operands]  # type: ignore[union-attr]
        except AttributeError:  # some operands are constants
            operands = [x if isinstance(x, Value) else real(x) for x in operands]
            numbers = [x if isinstance(x, float) else x.raw_data for x in operands]
        y = op.value(*numbers)
        return record(blank(Value), y, op, tuple(operands), (y, *numbers))

    def __add__(self, other: Operand) -> Value:
        return binary(ops.add, self, other)

    def __radd__(self, other: Operand) -> Value:
        return binary(ops.add, other, self)

    def __sub__(self, other: Operand) -> Value:
        return binary(ops.subtract, self, other)

    def __rsub__(self, other: Operand) -> Value:
        return binary(ops.subtract, other, self)

    def __mul__(self, other: Operand) -> Value:
        return binary(ops.multiply, self, other)

    def __rmul__(self, other: Operand) -> Value:
        return binary(ops.multiply, other, self)

    def __truediv__(self, other: Operand) -> Value:
        return binary(ops.divide, self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return binary(ops.divide, other, self)

    def __pow__(self, other: Operand) -> Value:
        return binary(ops.power, self, other)

    def __rpow__(self, other: Operand) -> Value:
        return binary(ops.power, other, self)

    def __neg__(self) -> Value:
        return unary(ops.negative, self)

    def __pos__(self) -> Value:
        return unary(ops.positive, self)

    def __abs__(self) -> Value:
        return unary(ops.absolute, self)

    def exp(self) -> Value:
        return unary(ops.exp, self)

    def log(self) -> Value:
        return unary(ops.log, self)

    def log1p(self) -> Value:
        return unary(ops.log1p, self)

    def sqrt(self) -> Value:
        return unary(ops.sqrt, self)

    def sin(self) -> Value:
        return unary(ops.sin, self)

    def cos(self) -> Value:
        return unary(ops.cos, self)

    def tan(self) -> Value:
        return unary(ops.tan, self)

    def atan(self) -> Value:
        return unary(ops.atan, self)

    def tanh(self) -> Value:
        return unary(ops.tanh, self)

    def sigmoid(self) -> Value:
        return unary(ops.sigmoid, self)

    def relu(self) -> Value:
        return unary(ops.relu, self)

    def softplus(self) -> Value:
        return unary(ops.softplus, self)


Operand = Value | float
blank = object.__new__  # makes a Value whose slots are not yet filled


def record(
    node: Value, data: float, op: Op | None, inputs: tuple[Operand, ...], point: tuple[float, ...]
) -> Value:
    """Fill in a new node. Every Value starts here."""
    node.raw_data, node.raw_grad = data, 0.0
    node.operation, node.inputs, node.point = op, inputs, point
    node.label, node.group = "", None  # for drawings of the graph
    node.serial = next(serials)
    if listener := current_listener():
        listener.made(node)
    return node


# Shortcuts for `Value.apply`, as most nodes have one operand or two. `unary` takes a Value or a
# float, and `binary` is for operators: a named method would call `ops.maximum(self, other)`.


def unary(op: Op, operand: Operand) -> Value:
    x = operand.raw_data if isinstance(operand, Value) else operand
    y = op.value(x)
    return record(blank(Value), y, op, (operand,), (y, x))


def binary(op: Op, left: Operand, right: Operand) -> Value:
    try:
        a = left.raw_data if isinstance(left, Value) else (left := real(left))
        if type(right) is float:
            b = right
        else:
            b = right.raw_data if isinstance(right, Value) else (right := real(right))
    except ManyNumbers:  # an array: Python then lets it apply the operator to each element
        return NotImplemented  # type: ignore[no-any-return]
    y = op.value(a, b)
    return record(blank(Value), y, op, (left, right), (y, a, b))
