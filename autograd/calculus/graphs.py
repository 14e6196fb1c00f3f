"""Derivatives as graphs, which can be differentiated again or compiled."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Sequence

from autograd.backward import backpropagate, topological_order
from autograd.calculus.discarding import shield
from autograd.ops import Op
from autograd.support.listening import current_listener
from autograd.support.nodes import dependents
from autograd.value import Operand, Value, serials


def gradient_graphs(root: Value, wrt: Sequence[Value], since: int) -> list[Operand]:
    """d root / d x for each x of `wrt`, as graphs. It looks behind no Value older than `since`."""
    [root], wrt = shield([root], wrt, since)
    if listener := current_listener():
        return listener.hear("gradient_graphs", _reverse, root, wrt, since)
    return _reverse(root, wrt, since)


def _reverse(root: Value, wrt: Sequence[Value], since: int) -> list[Operand]:
    order = topological_order([root], since)
    moving = dependents(wrt, order)
    if root.serial not in moving:
        return [0.0] * len(wrt)
    start = next(serials)
    grads = backpropagate([Symbolic(node, moving) for node in order if node.serial in moving])
    return _separate([Term.of(grads.get(x.serial, 0.0)) for x in wrt], start)


def _separate(slopes: list[Operand], start: int) -> list[Operand]:
    """1 × w is w itself, but a result needs a `.grad` of its own. So one in use gets a copy."""
    values = [slope for slope in slopes if isinstance(slope, Value)]
    if len(values) == 1 and values[0].serial > start:
        return slopes
    nodes = topological_order(values, start)
    operands = [x for node in nodes if node.serial > start for x in node.inputs]
    uses = Counter(x.serial for x in values + operands if isinstance(x, Value))
    return [
        +x if isinstance(x, Value) and (x.serial < start or uses[x.serial] > 1) else x
        for x in slopes
    ]


class Symbolic:
    """A node as the reverse pass is shown it. Its rule runs on Values, and so builds a graph."""

    def __init__(self, node: Value, moving: set[int]) -> None:
        self.serial, self.point = node.serial, (node,)
        self.operation = node.operation and ON_TERMS
        # What does not move is shown as a constant, to save the pass its work.
        self.inputs = [
            x if isinstance(x, Value) and x.serial in moving else 0.0 for x in node.inputs
        ]


def _slopes(node: Value) -> list[Term]:
    assert node.operation
    return [*map(Term, node.operation.partials(node, *node.inputs))]


ON_TERMS = Op("slopes", float, _slopes)  # type: ignore[arg-type]


class Term:
    """A Value or a float, whose arithmetic records no `× 1` and no `+ 0`."""

    __slots__ = ("operand",)

    def __init__(self, operand: Operand) -> None:
        self.operand = operand

    @staticmethod
    def of(x: Term | float) -> Operand:
        return x.operand if isinstance(x, Term) else x

    def __add__(self, other: Term | float) -> Term:
        return _combine(operator.add, 0.0, self.operand, Term.of(other))

    def __mul__(self, other: Term | float) -> Term:
        return _combine(operator.mul, 1.0, self.operand, Term.of(other))

    __radd__, __rmul__ = __add__, __mul__


def _combine(combine: Callable[..., Operand], neutral: float, a: Operand, b: Operand) -> Term:
    for x, y in (a, b), (b, a):
        if type(x) is float and x == neutral and isinstance(y, (Value, float)):
            return Term(y)
    return Term(combine(a, b))  # which also raises the error of a primitive's failed rule
