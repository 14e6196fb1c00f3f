"""`ValueArray`: the array that `f` is given, and that NumPy's functions then give back."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from autograd.calculus import further
from autograd.calculus.comparisons import Truth, choose, is_boolean, number_of, truth_of
from autograd.calculus.refusals import left_out
from autograd.support.dispatching import Dispatching
from autograd.support.floats import real
from autograd.support.listening import is_tracing, refuse
from autograd.support.origins import note_numpy
from autograd.value import Operand, Value

Rule = Callable[..., Operand]  # what a function does to one element of each operand


def _on_numbers(name: str) -> Callable[..., np.ndarray]:
    """A method that gives indices. On floats, NumPy knows where a NaN belongs."""

    def method(self: np.ndarray, *args: object, **options: object) -> np.ndarray:
        if is_tracing():
            refuse(f"numpy.{name}, whose indices depend on the numbers,", "use np.max or np.where")
        numbers = np.reshape([*map(number_of, self.flat)], self.shape)
        indices: np.ndarray = getattr(numbers, name)(*args, **options)
        return indices

    return method


class ValueArray(Dispatching, np.ndarray):  # type: ignore[misc]
    """An array of Values and plain numbers, on which NumPy's functions reach this library's ops."""

    # NumPy offers these methods to no protocol.

    def dot(self, other: np.ndarray) -> object:  # type: ignore[override]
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
                return each(lambda x: +x if isinstance(x, Truth) else as_operand(x), self)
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


def each(rule: Rule, *operands: object) -> np.ndarray:
    """`rule` on the elements of the operands, which are broadcast together."""
    arrays = [*map(bare, operands)]
    shape = np.broadcast(*arrays).shape
    return array_of([*map(rule, *[_spread(x, shape) for x in arrays])], shape)


def _spread(array: np.ndarray, shape: tuple[int, ...]) -> list[object]:
    """Its elements, in order, once it is broadcast to `shape`."""
    if array.size != 1 and array.shape != shape:
        array = np.broadcast_to(array, shape)
    elements: list[object] = array.ravel().tolist()
    return elements if array.shape == shape else elements * math.prod(shape)


def array_of(elements: Sequence[object], shape: tuple[int, ...]) -> np.ndarray:
    """A mask if the elements are bools, and else a ValueArray, even if it has no Value yet."""
    if elements and type(elements[0]) is bool and all(type(x) is bool for x in elements):
        return np.array(elements).reshape(shape)
    note_numpy(elements)
    return np.fromiter(elements, object, len(elements)).reshape(shape).view(ValueArray)


def bare(x: object) -> np.ndarray:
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
    if type(result) in (np.ndarray, ValueArray):
        assert isinstance(result, np.ndarray)
        if result.dtype != object:
            return result.view(np.ndarray)
        if result.ndim or result.item() is None:  # np.empty_like has yet to be filled
            note_numpy(result.flat)
            return result if type(result) is ValueArray else result.view(ValueArray)
        return given_back(result.item())
    return np.array(result)[()] if type(result) in (float, bool) else result


def is_mask(x: object) -> bool:
    """Whether `x` is a comparison in a trace, or an array of them."""
    if isinstance(x, np.ndarray) and x.dtype == object:
        return any(isinstance(element, Truth) for element in x.flat)
    return isinstance(x, Truth)


def holds_bools(x: object) -> bool:
    if not isinstance(x, np.ndarray):
        return is_boolean(x)
    return x.dtype == bool or (x.size > 0 and all(map(is_boolean, x.flat)))


def as_operand(x: object) -> Operand:
    return x if isinstance(x, Value) else real(x)
