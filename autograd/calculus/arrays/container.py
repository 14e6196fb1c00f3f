"""`ValueArray`: the array that `f` is given, and that NumPy's functions then give back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

import numpy as np
from numpy import ndarray
from numpy.typing import DTypeLike

from autograd import ops
from autograd.calculus import further
from autograd.calculus.comparisons import Truth, choose, is_boolean, number_of, truth_of
from autograd.calculus.refusals import left_out
from autograd.calculus.sums import add_n
from autograd.support.dispatching import Dispatching
from autograd.support.floats import real
from autograd.support.listening import is_tracing, refuse
from autograd.support.origins import note_numpy
from autograd.value import Operand, Value, binary

Rule = Callable[..., Operand]  # what a function does to one element of each operand
LONE, ONLY_VALUES = {Value, float, int}, {Value}


def _on_numbers(name: str) -> Callable[..., ndarray]:
    """A method that gives indices. On floats, NumPy knows where a NaN belongs."""

    def method(self: ndarray, *args: object, **options: object) -> ndarray:
        if is_tracing():
            refuse(f"numpy.{name}, whose indices depend on the numbers,", "use np.max or np.where")
        numbers = np.reshape([*map(number_of, self.flat)], self.shape)
        indices: ndarray = getattr(numbers, name)(*args, **options)
        return indices

    return method


def _operator(name: str, op: ops.Op, is_reflected: bool = False) -> Callable[..., ndarray]:
    """A shortcut past NumPy's dispatch, which on a short vector costs more than the arithmetic."""
    general = getattr(ndarray, name)

    def method(self: ndarray, other: object) -> ndarray:
        if self.ndim == 1 and set(map(type, left := self.tolist())) == ONLY_VALUES:
            right = None
            if type(other) in LONE:
                right = [other] * len(left)
            elif type(other) is ValueArray and other.shape == self.shape:
                right = other.tolist()
            if right:
                pairs = (right, left) if is_reflected else (left, right)
                return array_of(list(map(binary, repeat(op), *pairs)), self.shape)
        return general(self, other)  # type: ignore[no-any-return]

    return method


class ValueArray(Dispatching, ndarray):  # type: ignore[misc]
    """An array of Values and plain numbers, on which NumPy's functions reach this library's ops."""

    __add__ = _operator("__add__", ops.add)
    __radd__ = _operator("__radd__", ops.add, is_reflected=True)
    __sub__ = _operator("__sub__", ops.subtract)  # type: ignore[assignment]
    __rsub__ = _operator("__rsub__", ops.subtract, is_reflected=True)  # type: ignore[assignment]
    __mul__ = _operator("__mul__", ops.multiply)
    __rmul__ = _operator("__rmul__", ops.multiply, is_reflected=True)
    __truediv__ = _operator("__truediv__", ops.divide)  # type: ignore[assignment]
    __pow__ = _operator("__pow__", ops.power)

    def sum(self, axis: object = None, *args: object, **options: object) -> object:  # type: ignore[override]
        """Most losses end in a sum of everything, which is spared the work of a reduction."""
        if axis is None and not args and all(x is None for x in options.values()):
            return given_back(add_n(self.ravel().tolist()))
        return super().sum(axis, *args, **options)  # type: ignore[call-overload]

    # NumPy offers these methods to no protocol.

    def dot(self, other: ndarray) -> object:  # type: ignore[override]
        return np.dot(self, other)

    def round(self, decimals: int = 0, out: None = None) -> object:  # type: ignore[override]
        return np.round(self, decimals, out)

    argmax, argmin = _on_numbers("argmax"), _on_numbers("argmin")  # type: ignore[assignment]
    argsort, argpartition = _on_numbers("argsort"), _on_numbers("argpartition")

    def sort(self, axis: int = -1, *args: object, **options: object) -> None:  # type: ignore[override]
        self[...] = np.take_along_axis(self, self.argsort(axis, kind="stable"), axis)

    def astype(self, dtype: DTypeLike, *args: object, **options: object) -> object:  # type: ignore[override]
        """The Values are floats already, and stay Values."""
        if self.dtype == object:
            if np.dtype(dtype) == float:
                # A trace learns from the + that a bool or an int has become a float.
                return each(lambda x: +as_operand(x) if is_tracing() else as_operand(x), self)
            if np.dtype(dtype) == bool:
                return each(truth_of, self)
            if np.dtype(dtype) == int and is_tracing():
                return each(further.trunc, self)
        return super().astype(dtype, *args, **options)  # type: ignore[call-overload]

    def __setitem__(self, index: object, new: object) -> None:
        """In a trace, `x[x < 0] = 0` is a choice for each element."""
        if is_mask(index) and bare(new).ndim == 0:
            mask = bare(index)
            if mask.shape != self.shape[: mask.ndim]:
                raise IndexError(
                    f"a mask of shape {mask.shape} does not fit the shape {self.shape}"
                )
            mask = mask.reshape(mask.shape + (1,) * (self.ndim - mask.ndim))
            index, new = ..., each(choose, mask, new, self)
        super().__setitem__(index, new)  # type: ignore[call-overload]


def each(rule: Rule, *operands: object) -> ndarray:
    """`rule` on the elements of the operands, which are broadcast together."""
    shape = None
    columns: list[Iterable[object]] = []
    for x in operands:  # most are lone numbers or arrays of one shape, which are quick to line up
        if type(x) in LONE:
            columns.append(repeat(x))
        elif (type(x) is ValueArray or type(x) is ndarray) and (shape is None or shape == x.shape):
            shape = x.shape
            columns.append(x.tolist() if len(shape) == 1 else x.ravel().tolist())
        else:
            shape = None
            break
    if shape is None:
        return each(rule, *np.broadcast_arrays(*map(bare, operands)))
    return array_of(list(map(rule, *columns)), shape)


def array_of(elements: Sequence[object], shape: tuple[int, ...]) -> ndarray:
    """A mask if the elements are bools, and else a ValueArray, even if it has no Value yet."""
    if elements and type(elements[0]) is bool and all(type(x) is bool for x in elements):
        return np.array(elements).reshape(shape)
    note_numpy(elements)
    flat = np.fromiter(elements, object, len(elements))
    return (flat if len(shape) == 1 else flat.reshape(shape)).view(ValueArray)


def bare(x: object) -> ndarray:
    """An ordinary array of the same elements, on which NumPy does not dispatch."""
    if isinstance(x, np.matrix):
        raise left_out("numpy.matrix")
    if hasattr(x, "filled"):
        raise left_out("numpy.ma.MaskedArray")
    return np.asarray(x)


def given_back(result: object) -> object:
    """What NumPy made, as the user gets it: a ValueArray, or one number for no axes."""
    if isinstance(result, Value):
        note_numpy((result,))
        return result
    if isinstance(result, (list, tuple)):
        return getattr(result, "_make", type(result))([*map(given_back, result)])
    if type(result) in (ndarray, ValueArray):
        assert isinstance(result, ndarray)
        if result.dtype != object:
            return result.view(ndarray)
        if result.ndim or result.item() is None:  # np.empty_like has yet to be filled
            note_numpy(result.flat)
            return result if type(result) is ValueArray else result.view(ValueArray)
        return given_back(result.item())
    return np.array(result)[()] if type(result) in (float, bool) else result


def is_mask(x: object) -> bool:
    """Whether `x` is a comparison in a trace, or an array of them."""
    if isinstance(x, ndarray) and x.dtype == object:
        return any(isinstance(element, Truth) for element in x.flat)
    return isinstance(x, Truth)


def holds_bools(x: object) -> bool:
    if not isinstance(x, ndarray):
        return is_boolean(x)
    if x.size and type(x.item(0)) in LONE:  # which settles it for most arrays
        return False
    return x.dtype.kind == "b" or (x.size > 0 and all(map(is_boolean, x.flat)))


def as_operand(x: object) -> Operand:
    return x if isinstance(x, Value) else real(x)
