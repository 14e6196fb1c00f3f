"""Comparisons and choices, which work on numbers and in a trace.

Where the numbers are known, a comparison is a bool and a choice picks. A trace must hold for any
numbers, so there a comparison is a `Truth`, which is a Value of 1 or 0, and a choice is recorded.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

from autograd import ops
from autograd.calculus import discarding
from autograd.calculus.further import join_table
from autograd.ops import Op
from autograd.support.floats import real
from autograd.support.listening import is_tracing, refuse
from autograd.support.origins import is_from_numpy
from autograd.value import Operand, Value, blank, record

less: Op = Op("<", lambda a, b: float(a < b), lambda y, a, b: (0.0, 0.0))
less_equal: Op = Op("≤", lambda a, b: float(a <= b), lambda y, a, b: (0.0, 0.0))
equal: Op = Op("=", lambda a, b: float(a == b), lambda y, a, b: (0.0, 0.0))
join_table(globals())

Test = Callable[..., object]  # such as operator.lt


def compare(node: Value, test: Test, other: object) -> object:
    """What a trace answers to `node < other` and the like."""
    if getattr(other, "ndim", 0):
        return NotImplemented  # Python then asks the array
    if getattr(other, "shape", None) == () and not isinstance(other, Value):
        other = other[()]  # type: ignore[index]
    try:
        number = other if isinstance(other, Value) else real(other)
    except TypeError:
        return test(0.0, other)  # such as None, which no number equals
    answer = holds(test, node, number)
    if isinstance(answer, Truth):
        answer.is_numpy = is_from_numpy(node) or is_from_numpy(number)
    return answer


def holds(test: Test, a: Operand, b: Operand) -> Truth | bool:
    """`test(a, b)` on the numbers, as NumPy would answer it."""
    if not ((isinstance(a, Value) or isinstance(b, Value)) and is_tracing()):
        return bool(test(number_of(a), number_of(b)))
    if test is operator.ne:
        return negation(holds(operator.eq, a, b))
    if test in (operator.gt, operator.ge):
        a, b = b, a
    op = (
        equal if test is operator.eq else less if test in (operator.lt, operator.gt) else less_equal
    )
    # No gradient passes a comparison, and a slope of 0 would not stop one that is infinite.
    return _truth(op, *[x.detach() if isinstance(x, Value) else x for x in (a, b)])


def choose(condition: Operand, a: Operand, b: Operand) -> Operand:
    """`a if condition else b`. The other adds exactly 0 to a gradient, even if it is not finite."""
    condition = truth_of(condition)
    if not isinstance(condition, Truth):
        return a if condition else b
    if is_boolean(a) and is_boolean(b):
        return _truth(ops.where, condition, a, b)
    return discarding.record_choice(condition, a, b)


class Truth(Value):
    """A comparison in a trace. It has the operators of a bool, but `if` cannot ask it."""

    __slots__ = ("is_numpy",)
    is_numpy: bool  # whether it is sure to be NumPy's bool without the trace, and not Python's

    def __and__(self, other: object) -> Operand:
        return self._combine(both, other)

    def __or__(self, other: object) -> Operand:
        return self._combine(either, other)

    def __xor__(self, other: object) -> Operand:
        return self._combine(differ, other)

    def __invert__(self) -> Operand:
        if not self.is_numpy:
            refuse("~ on a Python bool, which gives -1 or -2,", "write np.logical_not(c)")
        return negation(self)

    def __add__(self, other: Operand) -> Value:
        """NumPy's + is "or", and yet its sum counts. On an array of objects both come here."""
        if is_boolean(other):
            refuse("adding two comparisons", "write a | b, or count with sum([a, b])")
        return super().__add__(other)

    def __sub__(self, other: Operand) -> Value:
        if is_boolean(other) and (self.is_numpy or _is_numpy(other)):
            refuse("subtracting two of NumPy's bools", "write a ^ b, or 1.0 * a - b")
        return super().__sub__(other)

    def __mul__(self, other: Operand) -> Value:
        product = self._combine(both, other)
        return product if isinstance(product, Truth) else super().__mul__(other)

    __rand__, __ror__, __rxor__, __radd__, __rmul__ = __and__, __or__, __xor__, __add__, __mul__

    def _combine(self, logic: Callable[..., Operand], other: object) -> Operand:
        if not is_boolean(other):
            return NotImplemented  # type: ignore[no-any-return]
        result = logic(self, other)
        assert isinstance(result, Truth)
        result.is_numpy = self.is_numpy or _is_numpy(other)
        return result


def both(a: Operand, b: Operand) -> Truth | bool:
    return _logic(ops.minimum, a, b)


def either(a: Operand, b: Operand) -> Truth | bool:
    return _logic(ops.maximum, a, b)


def differ(a: Operand, b: Operand) -> Truth | bool:
    return both(either(a, b), negation(both(a, b)))


def negation(a: Operand) -> Truth | bool:
    return _logic(ops.subtract, True, a)


def truth_of(x: Operand) -> Truth | bool:
    """What `bool(x)` would be."""
    if not isinstance(x, Value):
        return bool(x)
    return x if isinstance(x, Truth) else holds(operator.ne, x, 0.0)


def is_boolean(x: object) -> bool:
    if isinstance(x, (Value, float, int)):
        return isinstance(x, (Truth, bool))
    return _is_numpy(x) and getattr(x, "shape", None) == ()


def number_of(x: Operand) -> float:
    return x.raw_data if isinstance(x, Value) else x


def _is_numpy(x: object) -> bool:
    """Whether `x` is one of NumPy's bools, or stands for one."""
    return x.is_numpy if isinstance(x, Truth) else getattr(x, "dtype", None) == "bool"


def _logic(op: Op, a: Operand, b: Operand) -> Truth | bool:
    a, b = truth_of(a), truth_of(b)
    return _truth(op, a, b) if isinstance(a, Truth) or isinstance(b, Truth) else bool(op(a, b))


def _truth(op: Op, *operands: Operand) -> Truth:
    inputs = tuple([x if isinstance(x, Value) else real(x) for x in operands])
    numbers = [*map(number_of, inputs)]
    node, y = blank(Truth), op.value(*numbers)
    node.is_numpy = True
    record(node, y, op, inputs, (y, *numbers))
    return node
