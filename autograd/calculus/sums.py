"""`dot` and `add_n`: a whole sum as one node."""

from collections.abc import Iterable
from typing import overload

from autograd import ops
from autograd.support.floats import real
from autograd.value import Operand, Value

Numbers = Iterable[float]
Operands = Iterable[Operand]


@overload
def dot(ws: Numbers, xs: Numbers, bias: float | None = None) -> float: ...  # type: ignore[overload-overlap]
@overload
def dot(ws: Operands, xs: Operands, bias: Operand | None = None) -> Value: ...
def dot(ws: Operands, xs: Operands, bias: Operand | None = None) -> Operand:
    """The sum of `ws[i] * xs[i]`, plus `bias`, as one node."""
    ws, xs = tuple(ws), tuple(xs)
    if len(ws) != len(xs):
        raise ValueError(f"dot needs two sequences of one length, got {len(ws)} and {len(xs)}")
    operands = ws + xs if bias is None else ws + xs + (bias,)
    if ws and isinstance(ws[0], Value):  # as in every neuron
        return Value.apply(ops.dot, operands)
    return _sum(ops.dot, operands)


@overload
def add_n(xs: Numbers) -> float: ...  # type: ignore[overload-overlap]
@overload
def add_n(xs: Operands) -> Value: ...
def add_n(xs: Operands) -> Operand:
    """The sum of `xs`, as one node."""
    return _sum(ops.add_n, tuple(xs))


def _sum(op: ops.Op, operands: tuple[Operand, ...]) -> Operand:
    """The first Value settles it, where a call of the op would look at every operand."""
    for x in operands:
        if isinstance(x, Value):
            return Value.apply(op, operands)
    return op.value(*map(real, operands))
