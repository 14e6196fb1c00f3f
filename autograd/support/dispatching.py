"""The two methods by which NumPy hands its functions to another type."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType


class Dispatching:
    """A base of Values, and of the arrays that hold them."""

    __slots__ = ()

    def __array_ufunc__(
        self, ufunc: object, method: str, /, *operands: object, **options: object
    ) -> object:
        return _arrays().call_ufunc(ufunc, method, *operands, **options)

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object],
        kwargs: dict[str, object],
    ) -> object:
        return _arrays().call_function(function, args, kwargs)


@cache
def _arrays() -> ModuleType:
    """It imports NumPy, so it is loaded only once NumPy calls."""
    return import_module("autograd.calculus.arrays")
