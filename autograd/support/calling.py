"""What calling an op does with each kind of operand: floats, other numbers, Values and arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from autograd.support import tree
from autograd.support.dispatching import arrays
from autograd.support.floats import real

if TYPE_CHECKING:
    from numpy import ndarray

# Their types are those on floats. Handed Values, they give Values.
Rule = Callable[..., float]
Partials = Callable[..., Sequence[float]]


class Symbol:
    """Something that stands for a number, as a Value does, and records the ops called on it."""

    __slots__ = ()

    @staticmethod
    def apply(op: Any, operands: Sequence[Any]) -> Symbol:
        raise NotImplementedError


S = TypeVar("S", bound=Symbol)
T = TypeVar("T")


class Function:
    """The calling side of an `Op`."""

    __slots__ = ("__dict__", "name", "partials", "value")  # slots are quicker to call through
    name: str
    value: Rule
    partials: Partials

    @overload
    def __call__(self, *operands: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *operands: S | float) -> S: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *operands: ndarray | Symbol | float) -> ndarray: ...
    def __call__(self, *operands: object) -> object:
        try:
            if len(operands) == 1 and type(x := operands[0]) is float:  # as in most rules
                return self.value(x)
            for x in operands:
                if type(x) is not float:
                    return self._on_any(operands)
            return self.value(*operands)
        except TypeError:  # counting only now keeps the usual call quick
            if self.arity not in (None, len(operands)):
                raise TypeError(
                    f"{self.name} takes {self.arity} operand(s), got {len(operands)}"
                ) from None
            raise

    def _on_any(self, operands: tuple[Any, ...]) -> object:
        symbol = None
        for x in operands:
            if isinstance(x, Symbol):
                symbol = x
            elif getattr(x, "ndim", 0):
                return self._on_arrays(operands)
        if symbol is None:
            return self.value(*map(real, operands))
        return symbol.apply(self, operands)

    def _on_arrays(self, operands: tuple[object, ...]) -> object:
        results = arrays().each(self, *operands)
        return tree.refill(results, tree.leaves(results))

    @property
    def arity(self) -> int | None:
        """How many operands it takes, or None for any number."""
        return self.partials.__code__.co_argcount - 1 or None

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self
