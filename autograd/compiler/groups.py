"""Group the nodes that can be computed side by side.

Nodes are alike if they have one op and their operands are alike. By that rule alone, one odd node
would set apart all that follows from it, so two more steps merge groups. None can make a cycle.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter

from autograd import ops
from autograd.calculus.lookup import entry
from autograd.compiler.deferring import derivative
from autograd.compiler.graph import Node, Term
from autograd.compiler.lowering import SMALL_POWERS
from autograd.compiler.trace import detach, variable

EDGE = 6  # a group joins one that has at least so many times its nodes


@dataclass(eq=False, slots=True)
class Group:
    """Nodes with one op. They are `by_row` if they differ from one row of data to the next."""

    by_row: bool
    signature: tuple[object, ...] = ()
    nodes: list[Node] = field(default_factory=list)
    reads: set[tuple["Group", int]] = field(default_factory=set)  # with the operand's position
    depth: int = 0

    @property
    def may_merge(self) -> bool:
        """Derivatives of unlike roots would seldom be able to share a pass."""
        return self.signature[0] is not derivative

    def is_edge_of(self, host: "Group") -> bool:
        if self.signature[0] in (ops.dot, entry) and not self.reads >= host.reads:
            return False  # x · x would spoil the grid of W x
        return self.may_merge and len(host.nodes) >= EDGE * len(self.nodes)

    def absorb(self, other: "Group") -> "Group":
        if other is not self:
            self.nodes += other.nodes
            self.reads |= other.reads
        return self

    def __repr__(self) -> str:
        op = self.nodes[0].operation if self.nodes else None
        return f"<{len(self.nodes)} × {op.name}>" if op else "<leaves>"


def find_groups(
    order: list[Node], leaves: Mapping[Node, Group], losses: Iterable[Term], has_rows: bool
) -> list[Group]:
    """The groups of the ops in `order`, each after those that it reads.

    `leaves` gives each leaf's kind, and `losses` are nodes that the caller will differentiate.
    """
    groups = _by_operands(order, leaves, _reached(order, losses), has_rows)
    groups = _merge_by_role(_merge_edges(groups))
    for group in groups:
        group.nodes.sort(key=attrgetter("serial"))
    return groups


def _merge_edges(groups: list[Group]) -> list[Group]:
    """A few nodes join many of the same depth that share an operand, as at a stencil's edge."""
    levels: dict[int, list[Group]] = {}
    for group in groups:
        group.depth = 1 + max([operand.depth for operand, _ in group.reads], default=0)
        levels.setdefault(group.depth, []).append(group)
    merged: dict[Group, Group] = {}
    for level in levels.values():
        alike: dict[object, Group] = {}
        for group in level:
            group.reads = {(merged.get(x, x), position) for x, position in group.reads}
            whole = alike.setdefault((group.signature, frozenset(group.reads)), group)
            merged[group] = whole.absorb(group)
        hosts: dict[object, Group] = {}
        for group in sorted(alike.values(), key=lambda group: -len(group.nodes)):
            last = [(x, position) for x, position in group.reads if x.depth == group.depth - 1]
            found = [hosts.setdefault((group.signature, group.by_row, x), group) for x in last]
            host = max([group, *[merged[x] for x in found]], key=lambda x: len(x.nodes))
            if group.is_edge_of(host):
                merged[group] = host.absorb(group)
        merged |= {group: merged[merged[group]] for group in level}
    return [group for level in levels.values() for group in level if merged[group] is group]


def _merge_by_role(groups: list[Group]) -> list[Group]:
    """Groups merge if they are read in the same ways, as after the ragged sums of attention."""
    roles: dict[Group, set[tuple[Group, int]]] = {}
    merged: dict[object, Group] = {}
    for group in reversed(groups):
        role = roles.pop(group, ())
        key = (group.signature, group.by_row, frozenset(role))
        whole = merged.setdefault(key if role and group.may_merge else group, group).absorb(group)
        for operand, position in group.reads:
            roles.setdefault(operand, set()).add((whole, position))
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
            reads = {
                (operand, position)
                for position, slot in enumerate(slots)
                for operand in (slot if isinstance(slot, frozenset) else [slot])
                if operand
            }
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
        if node.operation is not detach and node in reached:
            reached.update(node.inputs)
    return reached
