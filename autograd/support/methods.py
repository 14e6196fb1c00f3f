"""A Value's further methods: this library's functions, and what NumPy expects of a number."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NoReturn, Self, TypeVar

from autograd import ops
from autograd.support.dispatching import Dispatching
from autograd.support.origins import note_held

M = TypeVar("M")


class OpMethod:
    """A method that applies the op of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, node: M, kind: type) -> Callable[..., M]:
        return self if node is None else partial(self, node)  # type: ignore[return-value]

    def __call__(self, *operands: object) -> object:
        return ops.TABLE[self.name](*operands)  # type: ignore[call-overload]


class NumpyMethod(OpMethod):
    """A method that calls NumPy's function of the same name."""

    def __call__(self, *operands: object) -> object:
        return getattr(import_module("numpy"), self.name)(*operands)


class Methods(Dispatching):
    __slots__ = ()

    asin, acos, atan2, hypot = OpMethod(), OpMethod(), OpMethod(), OpMethod()
    sinh, cosh, asinh, acosh, atanh = OpMethod(), OpMethod(), OpMethod(), OpMethod(), OpMethod()
    expm1, log2, log10, logaddexp = OpMethod(), OpMethod(), OpMethod(), OpMethod()
    erf, erfc, lgamma = OpMethod(), OpMethod(), OpMethod()
    floor, ceil, sign = OpMethod(), OpMethod(), OpMethod()

    # On an ordinary array of objects, np.arcsin calls each element's arcsin(), and so on.
    arcsin, arccos, arctan, arctan2 = NumpyMethod(), NumpyMethod(), NumpyMethod(), NumpyMethod()
    arcsinh, arccosh, arctanh = NumpyMethod(), NumpyMethod(), NumpyMethod()
    deg2rad, rad2deg, radians, degrees = NumpyMethod(), NumpyMethod(), NumpyMethod(), NumpyMethod()
    exp2, cbrt, fabs, fmod = NumpyMethod(), NumpyMethod(), NumpyMethod(), NumpyMethod()
    rint = NumpyMethod()

    # Code for arrays is often handed one number, and NumPy's own numbers allow that.
    sum, mean, max, min = NumpyMethod(), NumpyMethod(), NumpyMethod(), NumpyMethod()
    prod, any, all, clip = NumpyMethod(), NumpyMethod(), NumpyMethod(), NumpyMethod()
    round, ravel, squeeze = NumpyMethod(), NumpyMethod(), NumpyMethod()
    shape, ndim, size, imag = (), 0, 1, 0.0

    @property
    def real(self) -> Self:
        return self

    @property
    def __array_struct__(self) -> NoReturn:
        """NumPy asks this of whatever it puts into an array, as in np.array([a, b])."""
        note_held(self)
        raise AttributeError("__array_struct__")

    def astype(self, dtype: object) -> Self:
        converted: Self = import_module("numpy").ravel(self).astype(dtype)[0]
        return converted

    def conjugate(self) -> Self:
        return self
