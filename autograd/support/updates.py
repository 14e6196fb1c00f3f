"""Warn of `p -= lr * p.grad`, which makes a new Value and leaves the parameter as it was."""

import sys
import warnings
from numbers import Real
from typing import TYPE_CHECKING

from autograd.support.listening import overheard

if TYPE_CHECKING:
    from autograd.support.protocols import Protocols


@overheard
def is_update(leaf: "Protocols", amount: object) -> bool:
    """Whether the leaf holds a gradient, and `amount` is a plain number."""
    return bool(leaf.raw_grad) and isinstance(amount, Real)


def warn_if_update(sign: str, amount: object) -> None:
    """A leaf that holds a gradient has met `-=` or `+=` with a plain number, two calls up.

    That is an attempt at a step only where the code reads `.grad`, and `amount` is not a literal.
    """
    code = sys._getframe(2).f_code
    if "grad" in code.co_names and not any(amount is literal for literal in code.co_consts):
        warnings.warn(
            f"`p {sign}= ...` makes a new Value and leaves the parameter as it was, so nothing is "
            f"learned. To move the parameter, write `p.data {sign}= lr * p.grad`",
            stacklevel=3,
        )
