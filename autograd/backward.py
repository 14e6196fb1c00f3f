"""The reverse pass: put the nodes in order, then hand each one's gradient back to its operands.

It knows no op and keeps its state in local variables, so an interrupted pass harms nothing.
"""

from collections.abc import Callable, Container, Iterable
from math import isfinite
from typing import Any

from autograd.ops import N, Node


def topological_order(
    roots: Iterable[N], operands_of: Callable[[N], Iterable[N | float]] | None = None
) -> dict[N, Any]:
    """The roots and their ancestors, each after its operands and with a gradient of 0 so far.

    `operands_of` can steer the walk, or stop it short.
    """
    order = {}
    opened = set()
    stack: list[Any] = [*roots]
    while stack:
        node = stack[-1]
        if node in opened:  # back at it, so its operands are done
            order[stack.pop()] = 0.0
        else:
            opened.add(node)
            for operand in operands_of(node) if operands_of else node.inputs:
                if type(operand) is not float and operand not in opened:
                    stack.append(operand)
    return order


def backpropagate(grads: dict[N, Any], symbolic_in: Container[Any] | None = None) -> dict[N, Any]:
    """Fill a `topological_order` with d root / d node, where the root is its last node.

    Going backward, every use of a node comes before the node itself, so its gradient is a
    finished sum by the time it is handed on. Given `symbolic_in`, the gradients of those nodes
    are built as graphs, by running the same rules on the nodes instead of their numbers.
    """
    grads[next(reversed(grads))] = 1.0
    for node, grad in reversed(grads.items()):
        op = node._op
        if op is None:
            continue
        operands: Any = node.inputs
        point: Any = node._point
        if symbolic_in is not None:
            point = (node, *operands)
            operands = [x if x in symbolic_in else 0.0 for x in operands]
        if op.all_partials:
            for operand, partial in zip(operands, op.all_partials(point)):
                if type(operand) is not float:
                    grads[operand] += grad * partial  # the chain rule
        else:
            index = 0  # counted by hand: zip or enumerate would add a fifth to the pass
            for operand in operands:
                if type(operand) is not float:  # a constant's rule is never run
                    grads[operand] += grad * op.partials[index](*point)
                index += 1
    return grads


def find_fault(root: N, grads: dict[N, float]) -> tuple[N, str] | None:
    """The first node that made the result or a gradient infinite or NaN, and what went wrong."""
    node = root
    if isfinite(root._point[0] if root._op else root._data):
        if all(map(isfinite, grads.values())):
            return None
        spoiled = next(n for n in reversed(grads) if not isfinite(grads[n]))
        uses = [n for n in reversed(grads) if any(x is spoiled for x in n.inputs)]
        node = next((n for n in uses if not isfinite(grads[n] * _partial(n, spoiled))), uses[-1])
    while True:  # follow bad numbers back to the op that first made one
        bad = [x for x, number in zip(node.inputs, node._point[1:]) if not isfinite(number)]
        if not (bad and isinstance(bad[0], Node) and bad[0]._op):
            break
        node = bad[0]
    if not node._op:
        return node, f"{node!r} is not finite"
    result, *operands = node._point
    call = f"{node._op.name}({', '.join(map(str, operands[:8]))}{', ...' * (len(operands) > 8)})"
    return node, f"{call} has no finite gradient" if isfinite(result) else f"{call} is {result}"


def _partial(node: Node, operand: Node) -> float:
    """The partial derivative of `node` with respect to one of its operands."""
    assert node._op
    used = [x is operand for x in node.inputs]
    return float(sum(p for p, use in zip(node._op.partials_at(node._point, used), used) if use))
