"""What a picture says: its boxes, the wires between them, and the numbers on the wires."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from autograd import ops
from autograd.viz import signs
from autograd.viz.boxes import is_weighted_sum, slopes, source_of, write_box
from autograd.viz.collapse import Place, Places
from autograd.viz.graph import Edge, Graph, Node
from autograd.viz.notation import root_label
from autograd.viz.parts import Amount, Box, Line, Options, Wire, is_one_op, label, shortened

MOST_APART = 4  # numbers that go from one box to another, each on a wire of its own


class Scene:
    """`.boxes` in forward order, each with its column, and `.wires`. `write` adds their text."""

    def __init__(self, graph: Graph, places: Places, options: Options) -> None:
        self.options, self.fault = options, graph.fault and source_of(graph.fault)
        self.root, self.root_name = graph.nodes[-1], shortened(root_label(graph.nodes))
        members: dict[Place, list[Node]] = defaultdict(list)
        for node in graph.nodes:
            if node in places:
                members[places[node]].append(node)
        boxes = {place: Box(place.kind, nodes, [], place.title) for place, nodes in members.items()}
        box_of = {node: boxes[place] for node, place in places.items()}
        self._is_batch = any(
            box.kind == "neuron" and sum(map(is_weighted_sum, box.nodes)) > 1
            for box in boxes.values()
        )
        between: dict[tuple[Box, Box], list[Edge]] = defaultdict(list)
        for edge in graph.edges:
            source, target = box_of.get(edge.source), box_of.get(edge.target)
            if source and target and source is not target:
                between[source, target].append(edge)
        self.wires = [
            Wire(source, target, edges)
            for (source, target), bundle in between.items()
            for edges in self._split(source, target, bundle)
        ]
        self.boxes = [*boxes.values()]
        for box in self.boxes:
            box.results = [
                node
                for node in box.nodes
                if not node.outputs or any(box_of.get(e.target) is not box for e in node.outputs)
            ]
        last = box_of.get(self.root)
        if last and (last.kind in ("input", "hidden", "repeat") or is_one_op(last)):
            self.boxes.append(Box("result", [], [self.root]))
            self.wires.append(Wire(last, self.boxes[-1], []))
        for wire in self.wires:
            wire.source.outputs.append(wire)
            wire.target.inputs.append(wire)
        self._arrange()
        neurons = [_neuron_number(box) for box in self.boxes if box.kind == "neuron"]
        self.repeats_a_neuron = len(set(neurons)) < len(neurons)

    def _split(self, source: Box, target: Box, edges: list[Edge]) -> list[list[Edge]]:
        """The edges between two boxes, as wires."""
        carried = {edge.source for edge in edges}
        is_op = is_one_op(target) and source.kind != "hidden"
        by_operand = target.kind == "neuron" or (is_op and self.options.detail != "layer")
        by_number = (
            len(carried) <= MOST_APART and self.options.detail != "layer" and not self._is_batch
        )
        if source.kind in ("input", "weights", "repeat", "layer") or target.kind == "layer":
            by_number = False
        wires: dict[object, list[Edge]] = defaultdict(list)
        for edge in edges:
            wires[edge.index if by_operand else edge.source if by_number else None].append(edge)
        return [*wires.values()]

    def _arrange(self) -> None:
        """Put each box in the column just before its first user, and number everything."""
        waiting = {box: len(box.outputs) for box in self.boxes}
        ready = [box for box in self.boxes if not box.outputs]
        for box in ready:
            for wire in box.inputs:
                wire.source.column = min(wire.source.column, box.column - 1)
                waiting[wire.source] -= 1
                if not waiting[wire.source]:
                    ready.append(wire.source)
        first = min(box.column for box in self.boxes)
        self.boxes.sort(key=lambda box: (box.column, _neuron_number(box)))
        position = {box: i for i, box in enumerate(self.boxes)}
        self.wires.sort(key=lambda wire: (position[wire.target], [e.index for e in wire.edges[:1]]))
        for i, box in enumerate(self.boxes):
            box.id, box.column = f"n{i}", box.column - first
            box.outputs.sort(key=lambda wire: position[wire.target])
        for i, wire in enumerate(self.wires):
            wire.id = f"e{i}"

    def write(self) -> "Scene":
        """Add the text, which is not needed to tell that a scene is too big."""
        for wire in self.wires:
            wire.weight = _weight(wire)
        layers = [box for box in self.boxes if box.kind == "layer"]
        numbers = {box: next((n.group.layer for n in box.nodes if n.group), 0) for box in layers}
        calls, seen = Counter(numbers.values()), Counter[int]()
        for box in self.boxes:
            box.name = self.name(box.results[-1]) if box.results else ""
            if box in numbers:
                seen[numbers[box]] += 1
                box.name = f"layer {numbers[box]}" if numbers[box] else "layer"
                box.name += f", step {seen[numbers[box]]}" * (calls[numbers[box]] > 1)
            write_box(box, self.options, self.root_name, self.fault)
        for wire in self.wires:
            if wire.weight:
                self._write_weight(wire, wire.weight)
            elif not self.options.model:
                self._write_value(wire)
                self._write_gradient(wire)
        return self

    def order_branches(self, spots: Mapping[Wire, complex]) -> bool:
        """Write each REPEAT's terms as its branches lie, top first. Return whether any moved."""
        moved = False
        for box in self.boxes:
            if box.terms:
                order = sorted(box.outputs, key=lambda wire: spots[wire].imag)
                moved, box.outputs = moved or order != box.outputs, order
                write_box(box, self.options, self.root_name, self.fault)
        return moved

    @property
    def has_weights(self) -> bool:
        return any(wire.weight for wire in self.wires)

    def name(self, node: Node) -> str:
        return self.root_name if node is self.root else label(node)

    def _write_weight(self, wire: Wire, weight: Node) -> None:
        options = self.options
        if options.grads != "blank":
            wire.flow = options.gradient([weight]) if options.has_gradients else Amount(weight.data)
        if not options.brief:
            wire.lines["value"] = options.value(label(weight), [weight])
            if options.has_gradients:
                wire.lines["grad"] = options.coloured(options.gradient([weight]), "∇ ")

    def _write_value(self, wire: Wire) -> None:
        source, carried = wire.source, wire.carried
        called = label(carried[0]) if wire.edges and len(carried) == 1 else ""
        is_branch = carried[0].rule is ops.branch
        words = []
        if wire.edges and is_one_op(wire.target):
            marks = signs.marks(wire.edges[0].target)
            words = [marks[edge.index] for edge in wire.edges if marks]
            words = [mark for mark in words if mark in set(signs.MARKS)][:1]
        if source.kind == "repeat" or "value" in source.lines:  # the number is in sight already
            words += [called] * bool(is_branch and called)
        else:
            is_named = source.kind in ("input", "weights") and called == source.lines["title"].text
            words.append(self.options.value("" if is_named else called, carried).text)
        if words:
            wire.lines["value"] = Line(" ".join(words))

    def _write_gradient(self, wire: Wire) -> None:
        options, carried = self.options, wire.carried
        if not options.grads or any(
            e.source.is_constant and not e.target.is_repeat for e in wire.edges
        ):
            return
        before, amount = "", wire.gradient
        if options.grads == "stored":
            if any(node.is_repeat and len(node.outputs) > 1 for node in carried):
                return  # only a Value stores a gradient, and this branch is not one
            amount = options.gradient(
                [n.outputs[0].target if n.is_constant else n for n in carried]
            )
        if options.grads == "local":
            if len(carried) > 1 or len(wire.target.results) > 1 or not wire.edges:
                return
            if wire.target.kind == "repeat" or carried[0].is_constant:
                return
            inner = slopes(wire.target.nodes, wire.target.results[0])
            amount = Amount(sum(inner[edge.target] * edge.partial for edge in wire.edges))
            above, below = self.name(wire.target.results[0]), label(carried[0])
            is_named = above and below and len(above + below) < 12
            before = f"∂{above}/∂{below} = " if is_named else "∂ = "
        if options.grads != "blank":
            wire.flow = amount
        if "sum" not in wire.target.notes or options.detail in ("op", "group"):
            wire.lines["grad"] = options.coloured(amount, before)


def _weight(wire: Wire) -> Node | None:
    """The weight that multiplies what this wire brings to a neuron."""
    if wire.target.kind != "neuron" or not is_weighted_sum(wire.edges[0].target):
        return None
    edge = wire.edges[0]
    weights, inputs, _ = ops.split_dot(tuple(edge.target.inputs))
    if not len(weights) <= edge.index < len(weights) + len(inputs):
        return None
    return source_of(weights[edge.index - len(weights)].source)


def _neuron_number(box: Box) -> tuple[int, int]:
    group = box.nodes[0].group if box.kind == "neuron" else None
    return group or (0, 0)
