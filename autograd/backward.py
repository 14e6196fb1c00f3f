"""The reverse pass: put the nodes in order, then hand each one's gradient back to its operands.

It knows no op, and it changes no node, so an interrupted pass harms nothing.
"""

from collections.abc import Iterable, Sequence

from autograd.support.nodes import N, Node, by_serial


def topological_order(roots: Iterable[N], since: int = 0) -> list[N]:
    """The roots (final results) and all that they were computed from, each after its operands.

    A node is made after its operands, so the order of making, by serial number, will do.
    The operands of a node older than `since` are left out; `backward()` leaves out nothing.
    """
    found = {root.serial: root for root in roots}
    waiting = [*found.values()]
    while waiting:
        node = waiting.pop()
        if node.serial >= since:
            for operand in node.inputs:
                if type(operand) is not float and operand.serial not in found:
                    found[operand.serial] = operand
                    waiting.append(operand)
    return sorted(found.values(), key=by_serial)


def backpropagate(order: Sequence[Node]) -> dict[int, float]:
    """d root / d node, by each node's serial number. The root is the last node of `order`.

    Going backward, every use of a node is met before the node itself. So by the time that its
    gradient is handed on, that is the finished sum over its uses: at a REPEAT, over its branches.
    """
    grads = {node.serial: 0.0 for node in order}
    grads[order[-1].serial] = 1.0
    for node in reversed(order):
        if node.operation:  # a leaf has no operands to hand its gradient to
            grad = grads[node.serial]
            partials = node.operation.partials(*node.point)  # the point is (y, *operands)
            i = 0  # counted by hand, as zip or enumerate would slow the pass by a third
            for operand in node.inputs:
                if type(operand) is not float:  # a constant takes no gradient
                    grads[operand.serial] += grad * partials[i]  # the chain rule
                i += 1
    return grads
