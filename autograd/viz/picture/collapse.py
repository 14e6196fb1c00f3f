"""Which nodes share a box: those of a group, a neuron or a layer, or those far from the root."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from autograd import ops
from autograd.support.grouping import Entry
from autograd.viz.graph import Graph, Node
from autograd.viz.picture.neurons import parameters
from autograd.viz.picture.parts import fans_out, is_weighted_sum, only_copies
from autograd.viz.picture.signs import has_room_for_constants

NEAR_NODES, NEAR_DEPTH, NEAR_OPERANDS = 14, 6, 5  # how much of a big graph is shown


class Place(NamedTuple):
    """Nodes with equal places are drawn as one box."""

    kind: str  # "input", "weights", "op", "repeat", "group", "neuron", "layer" or "hidden"
    key: object = None
    title: str = ""


Places = dict[Node, Place]  # a node with no place is written into its user, as most constants are


def is_copy(node: Node) -> bool:
    """A copy that does not fan out, such as a branch, is just a piece of wire."""
    return only_copies(node) and not fans_out(node)


def is_written_in(node: Node) -> bool:
    return node.is_constant and has_room_for_constants(node.outputs[0].target)


def around(entry: Entry | None) -> Iterator[Entry]:
    """An entry and those that it lies in, innermost first."""
    while entry:
        yield entry
        entry = entry.parent


def groups_with_neurons(graph: Graph) -> set[Entry]:
    calls = {node.entry for node in graph.nodes if node.rule and node.group}
    return {entry for call in calls for entry in around(call) if entry.part.kind == "group"}


def by_op(graph: Graph) -> Places:
    """Each op in a box of its own."""
    places: Places = {}
    for node in graph.nodes:
        if is_copy(node):
            places[node] = places[node.inputs[-1].source]
        elif not is_written_in(node):
            places[node] = _alone(node)
    return places


def near_root(graph: Graph) -> Places:
    """The nodes nearest the root, and one box for all the rest.

    A node is shown only once all of its uses are, so every sum in sight is whole.
    """
    places = dict.fromkeys((n for n in graph.nodes if not n.is_constant), Place("hidden"))
    uses_shown: Counter[Node] = Counter()
    queue, shown = deque([(graph.nodes[-1], 1)]), list[Node]()
    while queue and len(shown) < NEAR_NODES:
        node, depth = queue.popleft()
        shown.append(node)
        for source in [e.source for e in node.inputs if e.source in places][:NEAR_OPERANDS]:
            uses_shown[source] += 1
            if uses_shown[source] == len(source.outputs) and depth < NEAR_DEPTH:
                queue.append((source, depth + 1))
    for node in reversed(shown):
        if not is_copy(node):
            places[node] = _alone(node)
        elif node.inputs[-1].source in places:
            places[node] = places[node.inputs[-1].source]
    return places


def _alone(node: Node) -> Place:
    return Place("repeat" if node.is_repeat else "op" if node.rule else "input", node)


class Collapse:
    """`.places` has a box for each "group", "neuron" or "layer", as `detail` says.

    Calls of one neuron or layer share a box if they stand at the same stage, as the rows of a batch
    do. The ops between boxes are drawn one by one, unless they are to `merge`.
    """

    def __init__(self, graph: Graph, detail: str, merge: bool) -> None:
        self.detail, self.merge = detail, merge
        self.opened = set() if detail == "group" else groups_with_neurons(graph)
        call_of = cache(self._call)
        made = sorted((node for node in graph.nodes if node.rule), key=lambda node: node.serial)
        self.calls = {node: None if only_copies(node) else call_of(node.entry) for node in made}
        self.before = self._count_calls(made, forward=True)
        self.after = self._count_calls(made[::-1], forward=False)
        calls = {call for call in self.calls.values() if call and call.part.kind != "group"}
        self.is_batch = len(calls) > len({(call.part, self._stage(call)) for call in calls})
        self.layer_of_weight = {
            weight: net.group.layer
            for net in made
            if net.group and is_weighted_sum(net)
            for weight in parameters([net])
        }

        self.places: Places = {}
        self.ends: dict[Node, set[Place]] = {}  # the boxes that each copy leads to
        for node in reversed(graph.nodes):
            if place := self._place(node):
                self.places[node] = place
        for node in graph.nodes:
            if only_copies(node):
                self._place_copy(node)
        if detail == "neuron" and not self.is_batch:
            self._split_ops(graph)

    def _call(self, entry: Entry | None) -> Entry | None:
        """The outermost call around `entry` that is drawn closed."""
        kinds = ("group", "neuron") if self.detail == "neuron" else ("group", "neuron", "layer")
        closed = [e for e in around(entry) if e.part.kind in kinds and e not in self.opened]
        return closed[-1] if closed else None

    def _count_calls(self, nodes: list[Node], forward: bool) -> dict[object, int]:
        """The most calls on a path to each call or loose op. A call's nodes were made in a row."""
        counts: dict[object, int] = {}
        for node in nodes:
            call = self.calls[node]
            most = counts.get(call or node, bool(call))
            for edge in node.inputs if forward else node.outputs:
                other = edge.source if forward else edge.target
                if other.rule and (unit := self.calls[other] or other) is not call:
                    most = max(most, counts.get(unit, 0) + bool(call))
            counts[call or node] = most
        return counts

    def _stage(self, unit: object) -> tuple[int, int]:
        return self.before[unit], self.after[unit]

    def _place(self, node: Node) -> Place | None:
        """Where a node goes, given where its users went. A copy may have to wait for its source."""
        if node.rule and not only_copies(node):
            return self._place_op(node)
        ends: set[Place] = set()
        for edge in node.outputs:
            user = edge.target
            ends |= self.ends[user] if only_copies(user) else {self.places[user]}
        if node.rule:
            self.ends[node] = ends
            return None
        return self._place_leaf(node, ends)

    def _place_op(self, node: Node) -> Place:
        call = self.calls[node]
        if not call:
            return Place("op", self._stage(node) if self.merge else node)
        part, stage = call.part, self._stage(call)
        if part.kind == "group":
            is_shared = self.is_batch or (self.merge and self.detail == "group")
            return Place("group", stage if is_shared else call, part.name)
        if self.detail == "neuron":
            return Place("neuron", (part, stage))
        return Place("layer", (part.layer or part, stage))

    def _place_leaf(self, node: Node, ends: set[Place]) -> Place | None:
        if not ends:  # it is the root
            return _alone(node)
        edge = node.outputs[0]
        while only_copies(edge.target) and edge.target.outputs:
            edge = edge.target.outputs[0]
        first = self.places.get(edge.target, _alone(node))
        is_closed = first.kind != "op" or self.merge
        if node.is_constant and not node.outputs[0].target.is_repeat:
            is_input = first.kind == "neuron" and edge.target.rule is ops.dot
            if not is_input and (is_closed or is_written_in(node)):
                return None
        if layer := self.layer_of_weight.get(node):
            if self.detail == "neuron":  # it is written on its neuron's wire
                return None
            return first if len(ends) == 1 else Place("weights", title=f"layer {layer}")
        is_local = bool(node.entry) and self._call(node.entry) is self.calls.get(edge.target)
        is_target = first.kind in ("op", "group") and not node.label and self.detail != "group"
        if len(ends) == 1 and is_closed and (is_target or (is_local and first.kind != "op")):
            return first
        if self.detail == "neuron":
            column = edge.index if first.kind == "neuron" else None
            return Place("input", (frozenset(ends), column)) if self.is_batch else _alone(node)
        is_bundled = self.merge or first.kind == "layer" or node.is_constant
        return Place("input", frozenset(ends)) if is_bundled and is_closed else _alone(node)

    def _place_copy(self, node: Node) -> None:
        source, ends = self.places.get(node.inputs[-1].source), self.ends[node]
        if not source:
            return
        if is_copy(node) or source in ends:
            self.places[node] = source
        elif len(ends) == 1 and not isinstance((end := min(ends)).key, Node):
            self.places[node] = end  # it fans out inside that box
        elif self.is_batch or source.kind == "weights" or (self.merge and self.detail != "neuron"):
            self.places[node] = Place("repeat", (source, frozenset(ends)))
        else:
            self.places[node] = _alone(node)

    def _split_ops(self, graph: Graph) -> None:
        """Ops that stand side by side, as the sums of a residual layer do, get a box each."""
        merged = {node: place for node, place in self.places.items() if place.kind == "op"}
        for start in reversed(graph.nodes):
            waiting, place = [start], merged.get(start)
            while place and waiting:
                node = waiting.pop()
                if merged.get(node) == place:
                    del merged[node]
                    self.places[node] = Place("op", start)
                    waiting += [e.source for e in node.inputs] + [e.target for e in node.outputs]
