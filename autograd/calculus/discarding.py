"""In a trace, make what `np.where` discards add exactly 0 to a gradient.

Eagerly `np.where(x > 0, sqrt(x), 0)` picks, and the root of −1 never joins the graph. A trace keeps
both branches. The gradient of the discarded one is 0, but 0 times a slope of NaN is still NaN. So
before a graph is differentiated, each op that serves only one branch is given harmless operands
for whenever that branch is discarded: `sqrt(x)` becomes `sqrt(where(x > 0, x, 0.5))`.

An op that serves several choices stays as it is, and so does a `dot`, so that a matrix product is
still one. Should such an op give NaN, `jit` hands that call to the eager function.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

from autograd import ops
from autograd.backward import topological_order
from autograd.calculus.further import acosh, join_table
from autograd.ops import Op
from autograd.support.listening import overheard
from autograd.value import Operand, Value

select: Op = Op("select", ops.where.value, ops.where.partials)  # a `where` that discards
join_table(globals())

# The slopes of these are finite, whatever their operands.
STEADY = {ops.add, ops.subtract, ops.negative, ops.positive, ops.repeat, ops.branch, ops.where}
newest_choice = -1  # its serial number, which spares most graphs the search


def record_choice(condition: Value, a: Operand, b: Operand) -> Value:
    global newest_choice
    choice = Value.apply(select, (condition, a, b))
    newest_choice = choice.serial
    return choice


@overheard
def spelled_out(roots: list[Value], since: int) -> list[Value]:
    """An equal graph of ordinary ops, where a compiler has put off working out a derivative."""
    return roots


def shield(
    roots: list[Value], wrt: Sequence[Value], since: int
) -> tuple[list[Value], Sequence[Value]]:
    """The roots of an equal graph that is safe to differentiate, and its own nodes for `wrt`."""
    if newest_choice < since or not any(x.operation is select for x in _order(roots, since)):
        return roots, wrt
    both = spelled_out([*roots, *wrt], since)
    roots, wrt = both[: len(roots)], both[len(roots) :]
    order = _order(roots, since)
    branches = _branches(roots, order)
    copies: dict[int, Value] = {}
    for node in order:
        if node.operation is None:
            continue
        op = ops.where if node.operation is select else node.operation
        operands = [copies.get(x.serial, x) if isinstance(x, Value) else x for x in node.inputs]
        if (branch := branches[node.serial]) and _may_spoil(op, operands):
            operands = [_harmless(op, x, branch.is_kept) for x in operands]
        if op is not node.operation or any(x is not y for x, y in zip(operands, node.inputs)):
            copies[node.serial] = Value.apply(op, operands)
    return [copies.get(y.serial, y) for y in roots], [copies.get(x.serial, x) for x in wrt]


def _order(roots: list[Value], since: int) -> list[Value]:
    return [node for node in topological_order(roots, since) if node.serial >= since]


class Branch(NamedTuple):
    """One side of a choice, which may itself lie inside a branch."""

    is_kept: Value
    parent: Branch | None
    depth: int


def _branches(roots: Sequence[Value], order: list[Value]) -> dict[int, Branch | None]:
    """For each node, the innermost branch that holds all of its uses."""
    branches: dict[int, Branch | None] = {root.serial: None for root in roots}
    known: dict[tuple[int, int, int], Branch] = {}
    for node in reversed(order):
        outer = branches[node.serial]
        for position, operand in enumerate(node.inputs):
            if not isinstance(operand, Value):
                continue
            branch = outer
            if node.operation is select and position and isinstance(node.inputs[0], Value):
                key = id(outer), node.inputs[0].serial, position
                if key not in known:
                    known[key] = _enter(outer, node.inputs[0], position == 1)
                branch = known[key]
            branches[operand.serial] = _around(branch, branches.get(operand.serial, branch))
    return branches


def _enter(outer: Branch | None, condition: Value, if_true: bool) -> Branch:
    is_kept = condition if if_true else 1.0 - condition
    if outer is None:
        return Branch(is_kept, None, 1)
    return Branch(is_kept * outer.is_kept, outer, outer.depth + 1)


def _around(a: Branch | None, b: Branch | None) -> Branch | None:
    """The innermost branch that holds both."""
    while a and b and a is not b:
        a, b = (a.parent, b) if a.depth > b.depth else (a, b.parent)
    return a if a is b else None


def _may_spoil(op: Op, operands: list[Operand]) -> bool:
    if op is ops.multiply:
        return not any(isinstance(x, float) and isfinite(x) for x in operands)
    return op not in STEADY and op.arity is not None


def _harmless(op: Op, x: Operand, is_kept: Value) -> Operand:
    if isinstance(x, float) and isfinite(x):
        return x
    return ops.where(is_kept, x, 2.0 if op is acosh else 0.5)
