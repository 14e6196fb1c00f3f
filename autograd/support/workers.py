"""A thread that `f` starts has no listener, and yet its Values stand for numbers as in `f`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd.backward import topological_order

if TYPE_CHECKING:
    from autograd.value import Value

running: dict[object, Sequence[Value]] = {}  # the inputs of each call of an `f`, in any thread
NOT_A_KEY = (
    "a number that is being differentiated cannot be looked up in a dict, a set or a cache: "
    "compare it with ==, or look up x.data if no gradient need pass"
)


def is_variable(node: object) -> bool:
    """Whether it is computed from the inputs of a call that is still running."""
    if not (running and hasattr(node, "serial")):  # a copy may be hashed before it is filled in
        return False
    serials = {x.serial for inputs in running.copy().values() for x in inputs}
    ancestors = topological_order([node], min(serials)) if serials else []  # type: ignore[type-var]
    return any(x.serial in serials for x in ancestors)
