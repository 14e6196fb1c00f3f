"""`Value`: a number that remembers the op and the operands that made it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn, overload

from autograd import ops
from autograd.backward import backpropagate, find_fault, topological_order
from autograd.ops import Node, Op, real
from autograd.recording import Copied, TraceError, clock, refuse_tracing, tracing


class Tag(NamedTuple):
    """What drawings call a node, and the (layer, neuron) that it belongs to."""

    label: str = ""
    group: tuple[object, int] | None = None


_UNTAGGED = Tag()
_new = object.__new__


def _unary(op: Op) -> Callable[[Value], Value]:
    def method(self: Value) -> Value:
        x = self._data
        return record(op, (self,), (op.value(x), x))

    method.__doc__ = op.__doc__
    return method


def _binary(op: Op, reflected: bool = False) -> Callable[[Value, Value | float], Value]:
    value = op.value

    def method(self: Value, other: Any) -> Any:
        if type(other) is float:
            b = other
        elif isinstance(other, Value):
            b = other._data
        elif type(other) is int:
            other = b = float(other)
        elif getattr(other, "ndim", 0):
            return NotImplemented  # an array applies the op to each element
        else:
            other = b = real(other)
        a = self._data
        if reflected:
            return record(op, (other, self), (value(b, a), b, a))
        node = _new(Value)  # `record`, spelled out: most nodes are made here, and a call costs 10%
        node._data = result = value(a, b)
        node._op, node.inputs, node._point = op, (self, other), (result, a, b)
        node._grad, node._era, node._tag = 0.0, clock.era, _UNTAGGED
        return node

    return method


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Value | float], bool]:
    return lambda self, other: compare(self.data, other.data if isinstance(other, Value) else other)


class Value(Node):
    """A scalar that records what is computed from it, so that `backward()` can differentiate it.

    >>> x = Value(3.0, label="x")
    >>> a, b = x.repeat(2)
    >>> (a * a + 2 * b).backward()
    >>> a.grad, b.grad, x.grad
    (6.0, 2.0, 8.0)
    """

    __slots__ = ("_era", "_grad", "_tag")

    def __init__(self, data: float, label: str = "") -> None:
        self._data = data if type(data) is float else real(data)
        self._op, self.inputs, self._point = None, (), ()
        self._grad, self._era, self._tag = 0.0, clock.era, Tag(str(label)) if label else _UNTAGGED

    @property
    def data(self) -> float:
        """The number."""
        refuse_tracing("reading a Value's number (.data, a comparison, if, max or min)")
        return self._data

    @data.setter
    def data(self, number: float) -> None:
        refuse_tracing("setting .data")
        self._data = real(number)

    @property
    def grad(self) -> float:
        """The derivative, with respect to this Value, of the root that `backward()` ran on."""
        refuse_tracing("reading .grad")
        return self._grad

    @grad.setter
    def grad(self, number: float) -> None:
        refuse_tracing("setting .grad")
        self._grad = real(number)

    @property
    def label(self) -> str:
        """The name in drawings and explanations."""
        return self._tag.label

    @label.setter
    def label(self, text: str) -> None:
        self._tag = Tag(str(text), self._tag.group)

    @property
    def op(self) -> str | None:
        """The name of the operation that made this Value from `.inputs`, or None for a leaf."""
        return self._op.name if self._op else None

    def backward(self) -> None:
        """Set `.grad` on every ancestor. Leaves add to theirs; other nodes get this pass's alone.

        Raises FloatingPointError, and changes nothing, if this Value or a gradient is not finite.
        """
        refuse_tracing("backward()")
        grads = backpropagate(topological_order([self]))
        if fault := find_fault(self, grads):
            raise FloatingPointError(f"cannot differentiate: {fault[1]}")
        for node, grad in grads.items():
            node._grad = grad if node._op else node._grad + grad

    def repeat(self, n: int) -> tuple[Value, ...]:
        """Fan out into `n` branches through one REPEAT node, which sums their gradients."""
        if not hasattr(type(n), "__index__"):
            raise TypeError(f"repeat takes a whole number of branches, got {n!r}")
        if operator.index(n) < 1:
            raise ValueError(f"repeat needs at least 1 branch, got {n}")
        fork = fan_out(self)
        return tuple(record(ops.branch, (fork,), fork._point) for _ in range(n))

    def detach(self) -> Value:
        """The same number as a constant: no gradient flows back through it."""
        constant = record(ops.positive, (self._data,), (self._data, self._data))
        if trace := tracing.get():
            trace.detached[constant] = self
        return constant

    __add__, __radd__ = _binary(ops.add), _binary(ops.add, reflected=True)
    __sub__, __rsub__ = _binary(ops.subtract), _binary(ops.subtract, reflected=True)
    __mul__, __rmul__ = _binary(ops.multiply), _binary(ops.multiply, reflected=True)
    __truediv__, __rtruediv__ = _binary(ops.divide), _binary(ops.divide, reflected=True)
    __pow__, __rpow__ = _binary(ops.power), _binary(ops.power, reflected=True)
    __neg__, __pos__, __abs__ = _unary(ops.negative), _unary(ops.positive), _unary(ops.absolute)
    exp, log, log1p, sqrt = _unary(ops.exp), _unary(ops.log), _unary(ops.log1p), _unary(ops.sqrt)
    sin, cos, tan, atan = _unary(ops.sin), _unary(ops.cos), _unary(ops.tan), _unary(ops.atan)
    tanh, sigmoid = _unary(ops.tanh), _unary(ops.sigmoid)
    relu, softplus = _unary(ops.relu), _unary(ops.softplus)
    arctan, conjugate = atan, __pos__  # what np.arctan and np.std call

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        """Identity between Values, so that `p in frozen` means that very parameter."""
        if not isinstance(other, Value):
            return self.data == other
        if (trace := tracing.get()) and max(self._era, other._era) >= trace.era:
            refuse_tracing("comparing with ==")
        return self is other

    def __bool__(self) -> bool:
        return bool(self.data)

    def __float__(self) -> NoReturn:
        refuse_tracing("using a Value as a plain number (float, int, range or math)")
        raise TypeError(
            "turning a Value into a plain number would drop its gradient: write x.exp() for "
            "math.exp(x), give NumPy arrays dtype=object, or take x.data if you mean to"
        )

    __index__ = __float__

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self._grad}{label})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy the ancestors first, oldest first, so that no depth means recursion."""
        earlier = Copied.add_ancestors(self) if self._op else None
        fields = self._data, self._op, self._point, self.inputs, self._grad, *self._tag
        return _rebuild, (type(self), earlier, *fields), getattr(self, "__dict__", None)

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Any:
        if tracing.get() and op not in ops.TABLE.values():
            raise TraceError(
                f"the primitive {op.name!r} is opaque Python and cannot be compiled: "
                "write it as a function of this library's ops, or run without jit"
            )
        return apply(op, operands)


def _rebuild(kind: type[Value], _earlier: object, *fields: Any) -> Value:
    node = _new(kind)
    node._data, node._op, node._point, node.inputs, node._grad, *tag = fields
    node._era, node._tag = clock.era, Tag(*tag) if any(tag) else _UNTAGGED
    return node


def record(op: Op, inputs: tuple[Value | float, ...], point: tuple[float, ...]) -> Value:
    """A new node: `op` ran on `inputs`, and `point` holds the numbers (result, *operands)."""
    node = _new(Value)
    node._data = point[0]
    node._op, node.inputs, node._point = op, inputs, point
    node._grad, node._era, node._tag = 0.0, clock.era, _UNTAGGED
    return node


def apply(op: Op, operands: tuple[Any, ...]) -> Any:
    """Run `op` on any mix of Values and numbers, and record it if there is a Value."""
    numbers = [x._data for x in operands if isinstance(x, Value)]
    if not numbers:
        return op.value(*map(real, operands))
    if len(numbers) < len(operands):
        operands = tuple([x if isinstance(x, Value) else real(x) for x in operands])
        numbers = [x._data if isinstance(x, Value) else x for x in operands]
    return record(op, operands, (op.value(*numbers), *numbers))


def fan_out(x: Value | float) -> Value:
    """A REPEAT node over `x`. Each use of it is a branch."""
    if isinstance(x, Value):
        return record(ops.repeat, (x,), (x._data, x._data))
    x = real(x)
    return record(ops.repeat, (x,), (x, x))


Numbers = Iterable[float]
Operands = Iterable[Value | float]


@overload
def dot(ws: Numbers, xs: Numbers, bias: float | None = None) -> float: ...  # type: ignore[overload-overlap]
@overload
def dot(ws: Operands, xs: Operands, bias: Value | float | None = None) -> Value: ...
def dot(ws: Operands, xs: Operands, bias: Value | float | None = None) -> Any:
    """The sum of `ws[i] * xs[i]`, plus `bias`, as one node."""
    ws, xs = tuple(ws), tuple(xs)
    if len(ws) != len(xs):
        raise ValueError(f"dot needs two sequences of one length, got {len(ws)} and {len(xs)}")
    return apply(ops.dot, ws + xs if bias is None else (*ws, *xs, bias))


@overload
def add_n(xs: Numbers) -> float: ...  # type: ignore[overload-overlap]
@overload
def add_n(xs: Operands) -> Value: ...
def add_n(xs: Operands) -> Any:
    """The sum of `xs`, as one node."""
    return apply(ops.add_n, tuple(xs))
