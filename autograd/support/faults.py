"""Find the op that first made a result or a gradient infinite or NaN."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograd.value import Value

SHOWN = 8  # operands in a message


def require_finite(order: Sequence[Value], grads: dict[int, float]) -> None:
    """Raise FloatingPointError, naming the op at fault, unless a pass gave finite numbers."""
    root = order[-1]
    if root.operation and isfinite(sum(grads.values(), root.point[0])):  # the usual case, quickly
        return
    if fault := find_fault(order, grads):
        raise FloatingPointError(f"cannot differentiate: {fault[1]}")


def find_fault(order: Sequence[Value], grads: dict[int, float]) -> tuple[Value, str] | None:
    """The node that spoiled the root or a gradient of this pass, if any, and what went wrong."""
    node = order[-1]
    if isfinite(node.point[0] if node.operation else node.raw_data):
        if all(map(isfinite, grads.values())):
            return None
        node = _spoiler(order, grads)
    while True:  # follow bad numbers back to the op that first made one
        bad = [x for x, number in zip(node.inputs, node.point[1:]) if not isfinite(number)]
        if not bad or isinstance(bad[0], float) or not bad[0].operation:
            break
        node = bad[0]
    if not node.operation:
        return node, f"{node!r} is not finite"
    result, *operands = node.point
    shown = ", ".join(map(str, operands[:SHOWN])) + (", ..." if operands[SHOWN:] else "")
    problem = "has no finite gradient" if isfinite(result) else f"is {result}"
    return node, f"{node.operation.name}({shown}) {problem}"


def _spoiler(order: Sequence[Value], grads: dict[int, float]) -> Value:
    """The node that handed back the first gradient that is not finite."""
    spoiled = next(node for node in reversed(order) if not isfinite(grads[node.serial]))
    uses = [node for node in reversed(order) if any(x is spoiled for x in node.inputs)]
    for use in uses:
        assert use.operation
        partials = zip(use.inputs, use.operation.partials(*use.point))
        if not isfinite(sum(grads[use.serial] * p for x, p in partials if x is spoiled)):
            return use
    return uses[-1]  # each share is finite, and their sum overflows
