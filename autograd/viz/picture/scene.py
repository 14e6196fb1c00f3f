"""What a picture says: its boxes, the wires between them, and their text."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from autograd.viz.graph import Edge, Graph, Node
from autograd.viz.picture.boxes import write_box
from autograd.viz.picture.collapse import Place, Places
from autograd.viz.picture.neurons import weight_on
from autograd.viz.picture.parts import Box, Options, Wire, is_one_op, label, origin, shortened
from autograd.viz.picture.wires import write_wire

MOST_APART = 4  # numbers that go from one box to another, each on a wire of its own


class Scene:
    """`.boxes` in forward order, each with its column, and `.wires`. `write` adds their text."""

    def __init__(self, graph: Graph, places: Places, options: Options) -> None:
        self.options, self.fault = options, graph.fault and origin(graph.fault)
        self.root, has_l = graph.nodes[-1], any(node.label == "L" for node in graph.nodes)
        self.root_name = shortened(self.root.label or ("result" if has_l else "L"))
        members: dict[Place, list[Node]] = defaultdict(list)
        for node in graph.nodes:
            if node in places:
                members[places[node]].append(node)
        boxes = {place: Box(place.kind, nodes, [], place.title) for place, nodes in members.items()}
        box_of = {node: boxes[place] for node, place in places.items()}
        self._is_batch = any(box.kind == "neuron" and box.nets[1:] for box in boxes.values())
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
        is_coarse = self.options.detail == "layer" or "layer" in (source.kind, target.kind)
        is_op = is_one_op(target) and source.kind != "hidden" and not is_coarse
        is_few = len({origin(edge.source) for edge in edges}) <= MOST_APART and not self._is_batch
        wires: dict[object, list[Edge]] = defaultdict(list)
        for edge in edges:
            if target.kind == "neuron" or is_op:
                wires[edge.index].append(edge)
            elif is_few and not is_coarse and source.kind not in ("input", "weights", "repeat"):
                wires[origin(edge.source)].append(edge)
            else:
                wires[None].append(edge)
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
        self.boxes.sort(key=lambda box: (box.column, _neuron_number(box), _made(box)))
        position = {box: i for i, box in enumerate(self.boxes)}
        self.wires.sort(key=lambda wire: (position[wire.target], [e.index for e in wire.edges[:1]]))
        for i, box in enumerate(self.boxes):
            box.id, box.column = f"n{i}", box.column - first
            box.outputs.sort(key=lambda wire: position[wire.target])
        for i, wire in enumerate(self.wires):
            wire.id = f"e{i}"

    def write(self) -> None:
        """Add the text, which is not needed to tell that a scene is too big."""
        for wire in self.wires:
            wire.weight = weight_on(wire.edges[0]) if wire.target.kind == "neuron" else None
        layers = [box for box in self.boxes if box.kind == "layer"]
        numbers = {box: next((n.group.layer for n in box.nodes if n.group), 0) for box in layers}
        calls, seen = Counter(numbers.values()), Counter[int]()
        for box in self.boxes:
            box.name = self.root_name if self.root in box.results else label(box.results[-1])
            if box in numbers:
                seen[numbers[box]] += 1
                box.name = f"layer {numbers[box]}" if numbers[box] else "layer"
                box.name += f", step {seen[numbers[box]]}" * (calls[numbers[box]] > 1)
            write_box(box, self.options, self.root_name, self.fault)
        for wire in self.wires:
            write_wire(wire, self.options, self.root_name)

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


def _made(box: Box) -> int:
    """A group's inputs stand in the order of their making. An op's keep that of its operands."""
    feeds_a_group = box.outputs and all(wire.target.kind == "group" for wire in box.outputs)
    return box.nodes[0].serial if feeds_a_group else -1


def _neuron_number(box: Box) -> tuple[int, int]:
    group = box.nodes[0].group if box.kind == "neuron" else None
    return group or (0, 0)
