"""Group the nodes that can be computed side by side.

Going forward, nodes are alike if they have one op and their operands are alike. That keeps apart
whatever follows sums of different lengths, as in attention. So, going backward, groups merge if
they have one op and are read in the same ways. Neither step can make a cycle.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from autograd import ops
from autograd.calculus.lookup import entry
from autograd.compiler.deferring import derivative
from autograd.compiler.graph import Node, Term
from autograd.compiler.lowering import SMALL_POWERS
from autograd.compiler.reverse import has_no_slope
from autograd.compiler.trace import variable
from autograd.support.calling import Function


@dataclass(eq=False, slots=True)
class Group:
    """Nodes with one op. They are `by_row` if they differ from one row of data to the next."""

    by_row: bool
    signature: tuple[object, ...] = ()
    nodes: list[Node] = field(default_factory=list)
    reads: list[tuple["Group", int]] = field(default_factory=list)  # with the operand's position

    def __repr__(self) -> str:
        return f"<group of {len(self.nodes)} × {self.signature[0] if self.signature else 'leaf'}>"


def find_groups(
    order: list[Node], leaves: Mapping[Node, Group], losses: Iterable[Term], has_rows: bool
) -> list[Group]:
    """The groups of the ops in `order`, each after those that it reads.

    `leaves` gives each leaf's kind, and `losses` are nodes that the caller will differentiate.
    """
    groups = _by_operands(order, leaves, _reached(order, losses), has_rows)
    roles: dict[Group, set[tuple[Group, int]]] = {}
    merged: dict[object, Group] = {}
    for group in reversed(groups):
        role = roles.pop(group, ())
        may_merge = role and group.signature[0] is not derivative
        key = (group.signature, group.by_row, frozenset(role)) if may_merge else group
        if (whole := merged.setdefault(key, group)) is not group:
            whole.nodes += group.nodes
        for operand, position in group.reads:
            roles.setdefault(operand, set()).add((whole, position))
    for group in merged.values():
        group.nodes.sort(key=lambda node: node.serial)
    return [*reversed(merged.values())]


def _by_operands(
    order: list[Node], leaves: Mapping[Node, Group], reached: set[Term], has_rows: bool
) -> list[Group]:
    kinds: dict[Term, Group] = dict(leaves.items())
    kind = kinds.get
    groups: dict[object, Group] = {}
    for node in order:
        op, inputs = node.operation, node.inputs
        if op is None:
            continue
        signature: tuple[object, ...] = (op, node in reached)
        slots: tuple[Group | frozenset[Group | None] | None, ...]
        if op is ops.dot:
            slots = tuple([frozenset(map(kind, part)) for part in ops.split_dot(inputs)])
        elif op is ops.add_n:
            slots = (frozenset(map(kind, inputs)),)
        elif op is entry:
            slots = (kind(inputs[0]), frozenset(map(kind, inputs[1:])))
        else:
            slots = tuple(map(kind, inputs))
            if op is ops.power and inputs[1] in SMALL_POWERS:
                signature += (inputs[1],)
        if (group := groups.get((signature, slots))) is None:
            reads = [
                (operand, position)
                for position, slot in enumerate(slots)
                for operand in (slot if isinstance(slot, frozenset) else [slot])
                if operand
            ]
            # Each row has a gradient of its own, even by a variable that all rows share.
            by_row = has_rows and (op is variable or any(x.by_row for x, _ in reads))
            group = groups[signature, slots] = Group(by_row, signature, [], reads)
        group.nodes.append(node)
        kinds[node] = group
    return [*groups.values()]


def _reached(order: list[Node], losses: Iterable[Term]) -> set[Term]:
    """The nodes that get a gradient. In a block with them, another's 0 × ∞ could spoil it."""
    reached = {*losses, *[node.inputs[0] for node in order if node.operation is derivative]}
    for node in reversed(order):
        if node.operation and node in reached:
            if flat := _flat_operands(node.operation):
                reached.update([x for i, x in enumerate(node.inputs) if i not in flat])
            else:
                reached.update(node.inputs)
    return reached


@cache
def _flat_operands(op: Function) -> set[int]:
    """The positions of the operands to which this op hands no gradient."""
    if op is entry:
        return {0}
    if op is derivative or op.arity is None:
        return set()
    partials = op.partials(*[Node() for _ in range(op.arity + 1)])
    return {i for i, partial in enumerate(partials) if has_no_slope(op, partial)}
