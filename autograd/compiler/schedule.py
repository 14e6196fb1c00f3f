"""Put a lowered graph's nodes into loops, and give each result that must be kept a place."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograd import ops
from autograd.compiler.blocks import BlockOp, Constant, Move, Product
from autograd.compiler.graph import Node, Term, name_nodes, show

# (leaf, block) gives the leaf new numbers, and (None, block) only says to compute that block next.
Assignments = Sequence[tuple[Node | None, Term]]
# LLVM's time grows faster than a function's length, so short loops keep it linear.
LOOP_LENGTH = 400
TILE_LENGTH = 40  # ops after a product, each of which is written out for every cell of a tile


class Place(NamedTuple):
    """`offset` doubles into a named buffer."""

    buffer: str
    offset: int


class View(NamedTuple):
    """The cells of `block` from `first` on, or with a `step` of 0 that one cell again and again."""

    block: Node
    first: int = 0
    step: int = 1


@dataclass(eq=False)
class Loop:
    """One pass over `size` cells. Its first node may mix cells, and the rest go cell by cell.

    Sequential code is a loop over one cell.
    """

    size: int
    nodes: list[Node]
    room: int  # for more nodes


class Schedule:
    """`.loops` do the assignments, each of which sees the leaves as they were before any.

    `leaves` has their places. Other blocks lie in the buffer "memory", from `start` up to `.end`.
    """

    def __init__(self, assignments: Assignments, leaves: Mapping[Node, Place], start: int) -> None:
        self.places, self.end = dict(leaves), start
        self.writes: dict[Node, Node] = {}  # the leaf that a node's numbers go to
        roots = [self._root(leaf, block) for leaf, block in assignments if block is not leaf]
        order = [*_depth_first([root for root in roots if isinstance(root, Node)])]
        self.views = _find_views(order)
        self.loops: list[Loop] = []
        self.loop_of: dict[Node, Loop] = {}
        for node in order:
            if node not in self.views and not isinstance(node.operation, Constant):
                self._add(node)
        self._allocate()

    def view(self, node: Node) -> View:
        return self.views.get(node) or View(node)

    def __str__(self) -> str:
        computed = [node for loop in self.loops for node in loop.nodes]
        read = (self.view(x).block for n in computed for x in n.inputs if isinstance(x, Node))
        names = name_nodes([*dict.fromkeys([*computed, *read])])
        for node, (block, first, step) in self.views.items():
            if block in names:
                end = f":{first + node.size}" if step and node.size > 1 else ""
                names[node] = f"{names[block]}[{first}{end}]"
        lines = []
        for loop in self.loops:
            lines.append(f"loop over {loop.size}")
            lines += [f"  {show(x, names)}{', stored' * (x in self.places)}" for x in loop.nodes]
        return "\n".join(lines)

    def _root(self, leaf: Node | None, block: Term) -> Term:
        if leaf is None:
            return block
        op = block.operation if isinstance(block, Node) else None
        if not (isinstance(block, Node) and isinstance(op, Move) and not op.window):
            block = Node(ops.positive, (block,), leaf.size)
        elif block in self.writes:
            block = Node(op, block.inputs, block.size)
        self.writes[block] = leaf
        return block

    def _add(self, node: Node) -> None:
        """A node joins the last loop if it can, and so may stay out of memory."""
        op, loops, position = node.operation, self.loops, len(self.loops)
        if loops and loops[-1].room and not isinstance(op, Product):
            last, operands = loops[-1], [x for x in node.inputs if isinstance(x, Node)]
            waits = [x for x in operands if self.loop_of.get(self.view(x).block) is last]
            if _fits(node, last) and not any(x in self.views for x in waits):
                return self._join(node, last)
            if not waits and (isinstance(op, BlockOp) or node.size == 1):
                position -= 1  # go before the last loop, which can then take more
                if position and _fits(node, loops[position - 1]):
                    return self._join(node, loops[position - 1])
        loops.insert(position, Loop(node.size, [], 1 + _room_after(node)))
        self._join(node, loops[position])

    def _join(self, node: Node, loop: Loop) -> None:
        loop.nodes.append(node)
        loop.room -= 1
        self.loop_of[node] = loop

    def _allocate(self) -> None:
        """Write a leaf in place if nothing reads it later, and reuse the memory of dead blocks."""
        last_read: dict[Term, float] = {}
        for i, loop in enumerate(self.loops):
            for node in loop.nodes:
                mixes = isinstance(node.operation, BlockOp)
                for x in node.inputs:
                    # Whatever reads other cells than its own goes on after its loop has written.
                    if mixes or x in self.views:
                        last_read[self.view(x).block if isinstance(x, Node) else x] = i + 0.5
                    elif last_read.get(x, -1) < i:
                        last_read[x] = i
        free, dying = defaultdict[int, list[Place]](list), defaultdict[int, list[Node]](list)
        for i, loop in enumerate([*self.loops]):
            for node in loop.nodes:
                leaf = self.writes.get(node)
                if leaf and last_read.get(leaf, 0) <= i:
                    self.places[node] = self.places[leaf]
                elif leaf:
                    self.places[node] = self._reserve(node.size)
                    self.loops.append(Loop(node.size, [Node(ops.positive, (node,), node.size)], 0))
                    self.places[self.loops[-1].nodes[0]] = self.places[leaf]
                elif last_read.get(node, 0) > i or not loop.nodes[1:]:
                    spare = free[node.size]
                    self.places[node] = spare.pop() if spare else self._reserve(node.size)
                    dying[int(last_read.get(node, i))].append(node)
            for node in dying.pop(i, ()):
                free[node.size].append(self.places[node])

    def _reserve(self, size: int) -> Place:
        start = aligned(self.end) if size > 1 else self.end
        self.end = start + size
        return Place("memory", start)


def aligned(size: int) -> int:
    """Doubles, rounded up to whole cache lines."""
    return size + -size % 8


def _fits(node: Node, loop: Loop) -> bool:
    return loop.room > 0 and loop.size == node.size and not isinstance(node.operation, BlockOp)


def _room_after(node: Node) -> int:
    op = node.operation
    if isinstance(op, Product):
        # A weight's update is done as each tile of its gradient is finished, while that is still
        # in registers. For a product over many rows of data, a flat loop afterwards is quicker.
        return TILE_LENGTH if (op.flip_a or op.height == 1) and not op.flip_b else 0
    return 0 if isinstance(op, BlockOp) else LOOP_LENGTH


def _depth_first(roots: list[Node]) -> Iterator[Node]:
    """The ops that the roots need, each as late as it can be: just before its first reader."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            yield node
        elif node.operation and node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += [(x, False) for x in node.inputs[::-1] if isinstance(x, Node)]


def _find_views(order: list[Node]) -> dict[Node, View]:
    """The moves that need no copy. One that repeats a cell serves only ops that go cell by cell."""
    mixed = {x for node in order if isinstance(node.operation, BlockOp) for x in node.inputs}
    views: dict[Node, View] = {}
    for node in order:
        if isinstance(node.operation, Move) and node.operation.window:
            (first, step), [source] = node.operation.window, node.inputs
            if isinstance(source, Node) and (step or node not in mixed):
                block, start, _ = views.get(source) or View(source)
                views[node] = View(block, start + first, step)
    return views
