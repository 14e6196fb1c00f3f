"""Derivatives as graphs, which can be differentiated again or compiled."""

from collections.abc import Sequence
from typing import NamedTuple

from autograd import ops
from autograd.backward import backpropagate, topological_order
from autograd.calculus.discarding import shield
from autograd.support.listening import current_listener
from autograd.support.nodes import dependents
from autograd.value import Operand, Value


def gradient_graphs(root: Value, wrt: Sequence[Value], since: int) -> list[Operand]:
    """d root / d x for each x of `wrt`, as graphs. It looks behind no Value older than `since`."""
    [root], wrt = shield([root], wrt, since)
    if listener := current_listener():
        return listener.hear("gradient_graphs", _reverse, root, wrt, since)
    return _reverse(root, wrt, since)


class Symbolic(NamedTuple):
    """A node whose point holds Values in place of numbers, so that its rule builds a graph."""

    serial: int
    operation: ops.Op | None
    inputs: list[Operand]
    point: tuple[Operand, ...]


def _reverse(root: Value, wrt: Sequence[Value], since: int) -> list[Operand]:
    order = topological_order([root], since)
    moving = dependents(wrt, order)
    if root.serial not in moving:
        return [0.0] * len(wrt)

    def symbolic(node: Value) -> Symbolic:
        """What does not move with `wrt` is shown to the pass as a constant, to save its work."""
        inputs = [x if isinstance(x, Value) and x.serial in moving else 0.0 for x in node.inputs]
        return Symbolic(node.serial, node.operation, inputs, (node, *node.inputs))

    grads = backpropagate([symbolic(node) for node in order if node.serial in moving])
    return [grads.get(x.serial, 0.0) for x in wrt]
