"""What Python and NumPy ask of a Value besides arithmetic: comparing, showing and copying it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from numbers import Number
from typing import TYPE_CHECKING, NoReturn, Self

from autograd import ops
from autograd.support import copying
from autograd.support.calling import Symbol
from autograd.support.listening import current_listener, overheard
from autograd.support.methods import Methods
from autograd.support.origins import origins
from autograd.support.updates import is_update, warn_if_update
from autograd.support.workers import NOT_A_KEY, is_variable

if TYPE_CHECKING:
    from autograd.support.grouping import Entry


class Protocols(Symbol, Methods):
    """The base class of `Value`, which has the slots."""

    __slots__ = ()
    operation: ops.Op | None
    raw_data: float
    raw_grad: float
    serial: int
    label: str
    group: Entry | None

    @property
    def op(self) -> str | None:
        """The name of the operation that made this Value from `.inputs`, or None for a leaf."""
        return self.operation.name if self.operation else None

    def _compare(self, test: Callable[..., bool], other: object) -> bool:
        if (listener := current_listener()) is None:
            return self._compare_here(test, other)
        number, known = self.raw_data, origins.get()
        is_plain = known and known.plain_listener is listener and type(other) in (float, int)
        if is_plain and number == number and other == other:  # neither is NaN
            return test(number, other)
        return listener.hear("compare", Protocols._compare_here, self, test, other)

    def _compare_here(self, test: Callable[..., bool], other: object) -> bool:
        if not isinstance(other, Protocols):
            return test(self.raw_data, other)
        if test in (operator.eq, operator.ne) and not (is_variable(self) or is_variable(other)):
            return test(self.serial, other.serial)  # so `p in frozen` means that very parameter
        return test(self.raw_data, other.raw_data)

    def __lt__(self, other: Self | float) -> bool:
        return self._compare(operator.lt, other)

    def __le__(self, other: Self | float) -> bool:
        return self._compare(operator.le, other)

    def __gt__(self, other: Self | float) -> bool:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Self | float) -> bool:
        return self._compare(operator.ge, other)

    def __eq__(self, other: object) -> bool:
        return self._compare(operator.eq, other)

    def __ne__(self, other: object) -> bool:
        return self._compare(operator.ne, other)

    @overheard
    def __hash__(self) -> int:
        if is_variable(self):
            raise TypeError(NOT_A_KEY)
        return id(self) >> 4  # not the serial number: a copy may be hashed before it is filled in

    @overheard
    def __bool__(self) -> bool:
        return bool(self.raw_data)

    def __iadd__(self, other: Self | float) -> Self:
        if not self.operation and is_update(self, other):
            warn_if_update("+", other)
        return NotImplemented  # so Python goes on to `self + other`

    def __isub__(self, other: Self | float) -> Self:
        if not self.operation and is_update(self, other):
            warn_if_update("-", other)
        return NotImplemented

    @overheard
    def __float__(self) -> NoReturn:
        raise TypeError(
            "turning a Value into a plain number would drop its gradient: write x.exp() or "
            "np.exp(x) for math.exp(x), leave out dtype=float, give an array that is to hold "
            "Values dtype=object, or take x.data if you mean to"
        )

    __index__ = __float__

    @overheard
    def _rounded(self, rounding: Callable[..., float], *digits: int) -> Self:
        """A step of a staircase. Inside `grad` it is the int that Python would give."""
        if rounding is int or digits:
            self.__float__()
        return ops.TABLE["rint" if rounding is round else rounding.__name__](self)

    def __floor__(self) -> Self:
        return self._rounded(math.floor)

    def __ceil__(self) -> Self:
        return self._rounded(math.ceil)

    def __trunc__(self) -> Self:
        return self._rounded(math.trunc)

    def __round__(self, digits: int | None = None) -> Self:
        return self._rounded(round) if digits is None else self._rounded(round, digits)

    def __int__(self) -> int:
        return self._rounded(int)  # type: ignore[return-value]

    def __mod__(self, other: Self | float) -> Self:
        return ops.TABLE["remainder"](self, other)

    def __rmod__(self, other: Self | float) -> Self:
        return ops.TABLE["remainder"](other, self)

    def __floordiv__(self, other: Self | float) -> Self:
        return ops.TABLE["floor_divide"](self, other)

    def __rfloordiv__(self, other: Self | float) -> Self:
        return ops.TABLE["floor_divide"](other, self)

    def __divmod__(self, other: Self | float) -> tuple[Self, Self]:
        return self // other, self % other

    def __rdivmod__(self, other: Self | float) -> tuple[Self, Self]:
        return other // self, other % self

    @overheard
    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self.raw_data}, grad={self.raw_grad}{label})"

    @overheard
    def __reduce__(self) -> tuple[object, ...]:
        return copying.reduce_value(self)


Number.register(Protocols)  # so that np.isscalar says yes
