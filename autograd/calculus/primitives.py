"""`primitive`: an op of the user's own."""

from collections.abc import Callable
from math import nan
from typing import NoReturn

from autograd.ops import Op
from autograd.support.floats import real
from autograd.value import Value


def primitive(name: str, value: Callable[..., float], *partials: Callable[..., object]) -> Op:
    """Make an op from its value on floats and one partial derivative per operand.

    Each partial takes `(result, *operands)`. Write it with this library's functions, and it
    works at higher orders too:

        cbrt = primitive("cbrt", math.cbrt, lambda y, x: 1 / (3 * y * y))
    """
    if not (isinstance(name, str) and partials and all(map(callable, (value, *partials)))):
        raise TypeError(
            "expected primitive(name, value function, one partial function per operand)"
        )

    def checked_value(*operands: float) -> float:
        if len(operands) != len(partials):
            raise TypeError(
                f"{name} takes {len(partials)} operand(s), got {len(operands)}: "
                "give primitive() a partial for each"
            )
        return real(value(*operands))

    return Op(name, checked_value, lambda y, *xs: [_slope(rule, y, *xs) for rule in partials])


class Failure:
    """A partial whose rule raised. That matters only if it is used, which a constant's never is."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __mul__(self, other: object) -> NoReturn:
        raise self.error

    __rmul__ = __mul__

    def item(self) -> NoReturn:
        raise self.error

    shape = ()  # so that `real` asks for the item, when a Value is multiplied by this


def _slope(rule: Callable[..., object], *point: object) -> Value | float | Failure:
    try:
        slope = rule(*point)
        return slope if isinstance(slope, Value) else real(slope)
    except (ZeroDivisionError, OverflowError):
        return nan  # so that the pass can name the op at fault
    except Exception as error:
        return Failure(error)
