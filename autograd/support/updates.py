"""Warn of `p -= lr * p.grad`, which makes a new Value and leaves the parameter as it was."""

import sys
import warnings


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
