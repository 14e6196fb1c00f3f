"""Differentiate a graph of blocks, with the library's one reverse pass."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from autograd import ops
from autograd.backward import backpropagate
from autograd.compiler.blocks import BlockOp, Shares, Transpose
from autograd.compiler.graph import Node, Term, ancestors
from autograd.compiler.trace import detach
from autograd.support.calling import Function
from autograd.support.nodes import dependents


def differentiate(root: Term, wrt: Sequence[Node]) -> dict[Node, Term]:
    """The gradient of the sum of `root`'s cells, by each block of `wrt`."""
    order = ancestors([root], min((x.serial for x in wrt), default=0))
    moving, steps = dependents(wrt, order), []
    reached = {root}
    for node in reversed(order):
        if node in reached and node.serial in moving:
            links = _links(node, moving)
            reached.update(operand for operand, _ in links)
            steps.append(_Step(node.serial, _GIVEN, *zip(*links)) if links else _Step(node.serial))
    grads = cast("dict[int, Term | Shares]", backpropagate(steps[::-1]) if steps else {})
    return {x: _finished(grads.get(x.serial, 0.0)) for x in wrt}


class _Slope(NamedTuple):
    """A partial derivative as the pass uses it: `grad * slope` is an operand's share."""

    transpose: Transpose

    def __rmul__(self, grad: Term | Shares) -> Term | Shares:  # type: ignore[override]
        return self.transpose(_finished(grad))


class _Step(NamedTuple):
    """A node as the pass sees it: only the operands that take a share, and their slopes."""

    serial: int
    operation: Function | None = None
    inputs: Sequence[Node] = ()
    point: Sequence[_Slope] = ()


_GIVEN = ops.Op("given", ops.positive.value, lambda *slopes: slopes)


def _links(node: Node, moving: set[int]) -> list[tuple[Node, _Slope]]:
    op = node.operation
    takers = [x if isinstance(x, Node) and x.serial in moving else None for x in node.inputs]
    if op is None or op is detach or not any(takers):
        return []
    if isinstance(op, BlockOp):
        transposes = op.transposes(*node.inputs)
    else:
        transposes = [*map(_times, op.partials(*node.point))]
    return [(x, _Slope(transpose)) for x, transpose in zip(takers, transposes) if x and transpose]


def _times(partial: Term) -> Transpose:
    return lambda grad: grad * partial


def _finished(grad: Term | Shares) -> Term:
    return grad.block if isinstance(grad, Shares) else grad
