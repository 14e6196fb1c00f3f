"""The two methods by which NumPy hands its functions to another type, and one sign of pandas."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType

from autograd.support.listening import overheard


class Dispatching:
    """A base of Values, and of the arrays that hold them."""

    __slots__ = ()

    def __array_ufunc__(
        self, ufunc: object, method: str, /, *operands: object, **options: object
    ) -> object:
        return arrays().call_ufunc(ufunc, method, operands, options)

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object],
        kwargs: dict[str, object],
    ) -> object:
        return arrays().call_function(function, args, kwargs)

    @property
    def _typ(self) -> None:
        """pandas asks this of whatever it is handed, to see if it is one of its own kinds."""
        pandas(self)


@overheard
def pandas(handed: object) -> None:
    """Tell the listeners that pandas has been handed a Value, or an array of them."""


@cache
def arrays() -> ModuleType:
    """The one way up from this folder: to the code for arrays, which imports NumPy on first use."""
    return import_module("autograd.calculus.arrays")
