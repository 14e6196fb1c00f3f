"""Lay out any scene from left to right, in as many rows as suit a slide.

Columns of boxes take turns with columns of numbers. A wire is level inside a column, where the text
is, and bends only in the gutters between columns. So no wire can cross any text.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import hypot

from autograd.viz.picture.geometry import (
    ARROW,
    Layout,
    Path,
    Sizes,
    curve_to,
    line_to,
    ports,
    round_corners,
    scale_on_slide,
)
from autograd.viz.picture.parts import Box, Wire
from autograd.viz.picture.rendering import lay_out, table
from autograd.viz.picture.scene import Scene

MOST_PASSED = 700  # columns that wires pass on their way; the time grows steeply with them
MOST_ROWS, MOST_TURNING = 8, 8  # and the most wires that go on to the next row
LANE, ROW_GAP = 10, 18  # between wires that turn, and between those and a row


@dataclass(eq=False)
class Slot:
    """Room in a column, for a box or a passing wire. It reaches `up` and `down` from `y`."""

    column: int
    width: float
    up: float
    down: float
    y: float = 0

    def statement(self, called: str) -> str:
        """The slot in DOT, lying on its side, with the port p where wires meet it."""
        up, down = (f'<td width="{reach:.0f}"></td>' for reach in (self.up, self.down))
        row = f'<tr>{up}<td port="p"></td>{down}</tr>'
        return f"{called} [label=<{table(row)}>]"


def flow_layout(scene: Scene, sizes: Sizes) -> Layout | None:
    """None if the wires are too many and too long."""
    spans = [wire.target.column - wire.source.column for wire in scene.wires]
    if sum(spans) * 2 > MOST_PASSED + len(spans) * 2 or min(spans, default=1) < 1:
        return None
    return Flow(scene, sizes).layout


class Flow:
    def __init__(self, scene: Scene, sizes: Sizes) -> None:
        self.sizes = sizes
        self.slots = {box: self._box_slot(box) for box in scene.boxes}
        self.routes = {wire: self._route(wire) for wire in scene.wires}
        passing = [slot for route in self.routes.values() for slot in route[1:-1]]
        self.columns: list[list[Slot]] = [[] for _ in range(2 * scene.boxes[-1].column + 1)]
        for slot in [*self.slots.values(), *passing]:
            self.columns[slot.column].append(slot)
        self._find_heights()

        self.crossing: dict[int, list[tuple[Slot, Slot]]] = defaultdict(list)  # before a column
        for route in self.routes.values():
            for before, after in pairwise(route):
                self.crossing[after.column].append((before, after))
        self.widths = [max((slot.width for slot in slots), default=0) for slots in self.columns]
        self.gutters = [self._gutter(column) for column in range(len(self.columns))]
        self.layout = Layout()
        self._choose_rows()
        for box, slot in self.slots.items():
            self.layout.centres[box] = self._left(slot) + self._indent(box) + slot.width / 2
        for box in scene.boxes:
            offsets = [self._offset(wire) for wire in box.inputs]
            for wire, port in zip(box.inputs, ports(sizes.shapes[box], offsets)):
                self._draw(wire, port)

    def _box_slot(self, box: Box) -> Slot:
        shape = self.sizes.shapes[box]
        half = shape.height / 2 + 3
        return Slot(2 * box.column, shape.full_width, half, half + shape.notes_height)

    def _route(self, wire: Wire) -> list[Slot]:
        source, target = self.slots[wire.source], self.slots[wire.target]
        passing = [Slot(column, 0, 4, 4) for column in range(source.column + 1, target.column)]
        label = self.sizes.label(wire)
        passing[0].width = label.real
        passing[0].up = label.imag / 2 + 2 if "value" in wire.lines else 4
        passing[0].down = label.imag / 2 + 2 if "grad" in wire.lines else 4
        return [source, *passing, target]

    def _find_heights(self) -> None:
        """Graphviz orders each column so that few wires cross, and keeps the wires level."""
        slots = [slot for column in self.columns for slot in column]
        names = {slot: f"s{i}" for i, slot in enumerate(slots)}
        edges = []
        for wire, route in self.routes.items():
            for before, after in pairwise(route):
                bends = after is route[-1] and len(wire.target.inputs) > 1
                bends |= before is route[0] and len(wire.source.outputs) > 1
                bends &= not wire.source.kind == wire.target.kind == "layer"
                edges.append(f"{names[after]}:p -> {names[before]}:p [weight={1 if bends else 8}]")
        siblings: dict[object, list[str]] = defaultdict(list)
        for box, slot in self.slots.items():
            siblings[box.column, frozenset(wire.target for wire in box.outputs)].append(names[slot])
        for row in siblings.values():  # boxes that feed the same boxes keep their order
            edges += [f"{{ rank=same {' -> '.join(row)} [weight=1] }}"] * (len(row) > 1)
        # Graphviz starts from the root, so that left operands come out on top.
        found = lay_out(["nodesep=0.11", *(slot.statement(names[slot]) for slot in slots), *edges])
        for slot, called in names.items():
            slot.y = found[called][0] + (round(slot.up) - round(slot.down)) / 2
        for route in self.routes.values():  # Graphviz rounds to whole points
            for before, after in pairwise(route):
                if abs(after.y - before.y) < 2.5:
                    after.y = before.y

    def _gutter(self, column: int) -> float:
        """The room before a column: for the steepest bend, and for arrowheads."""
        rise = max((abs(after.y - before.y) for before, after in self.crossing[column]), default=0)
        bend = min(18 + rise * 0.4, 90) if rise > 1 else 2
        return bend + ARROW * (column % 2 == 0) if column else 0

    def _choose_rows(self) -> None:
        """As few rows as make the text legible, or else as many as make it largest."""
        ends = [*accumulate(map(sum, zip(self.widths, self.gutters)))]
        cuts = [c for c in range(2, len(ends) - 1, 2) if len(self.crossing[c]) <= MOST_TURNING]
        best, best_scale = [0], 0.0
        for rows in range(1, MOST_ROWS + 1):
            starts = {0}
            for row in range(1, rows):
                even = ends[-1] * row / rows
                near = [c for c in cuts if abs(ends[c - 1] - even) < 0.35 * ends[-1] / rows]
                costs = {c: abs(ends[c - 1] - even) + 300 * len(self.crossing[c]) for c in near}
                starts.add(min(costs, key=costs.__getitem__, default=0))
            scale = scale_on_slide(self._place_rows(sorted(starts)))
            if scale > best_scale * 1.05 or scale >= 1:
                best, best_scale = sorted(starts), scale
            if scale >= 1:
                break
        self.layout.size = self._place_rows(best)

    def _place_rows(self, starts: list[int]) -> complex:
        """Set each column's `origin`, and where wires `turn` into each row. Return the size."""
        self.origins: list[complex] = []
        self.turns: dict[int, complex] = {}
        width = bottom = x = 0.0
        for start, stop in pairwise([*starts, len(self.columns)]):
            lanes = len(self.crossing[start]) * LANE
            if start:
                self.turns[start] = complex(x + LANE, bottom + ROW_GAP)
                width, bottom = max(width, x + lanes + 2), bottom + lanes + 2 * ROW_GAP - LANE
            slots = [slot for column in self.columns[start:stop] for slot in column]
            slots += [Slot(start, 0, 4, 4, before.y) for before, _ in self.crossing[start]]
            shift = bottom - min(slot.y - slot.up for slot in slots)
            x = lanes + 4 if start else 0
            for column in range(start, stop):
                x += self.gutters[column]
                self.origins.append(complex(x, shift))
                x += self.widths[column]
            bottom = shift + max(slot.y + slot.down for slot in slots)
        return complex(max(width, x), bottom)

    def _left(self, slot: Slot) -> complex:
        return self.origins[slot.column] + slot.y * 1j

    def _indent(self, box: Box) -> float:
        """A box stands next to the wires that enter it, or else next to the one that leaves it."""
        slot = self.slots[box]
        return 0 if box.inputs else self.widths[slot.column] - slot.width

    def _offset(self, wire: Wire) -> float:
        """How far off centre a wire would meet its box. It aims at the centre of a circle."""
        before, slot = self.routes[wire][-2:]
        rise, shape = before.y - slot.y, self.sizes.shapes[wire.target]
        if shape.outline != "circle":
            return rise
        radius = shape.width / 2
        return rise * radius / hypot(rise, radius + 0.7 * self.gutters[slot.column])

    def _draw(self, wire: Wire, port: complex) -> None:
        source, *passing, target = route = self.routes[wire]
        path = [self.layout.centres[wire.source] + self.sizes.shapes[wire.source].width / 2]
        line_to(path, self._left(source) + self.widths[source.column])
        for before, slot in pairwise(route):
            if slot.column in self.turns:
                self._turn(path, before, slot)
            if slot is not target:
                curve_to(path, self._left(slot))
                line_to(path, self._left(slot) + self.widths[slot.column])
        tip = self.layout.centres[wire.target] + port
        is_round = self.sizes.shapes[wire.target].outline == "circle" and not wire.target.notes
        heading = -port / abs(port) if is_round else 1
        level = complex(self._left(target).real - ARROW, tip.imag)  # clear of any notes
        curve_to(path, tip - ARROW * heading if is_round else level, heading)
        line_to(path, tip - ARROW * heading)
        line_to(path, tip)
        self.layout.paths[wire] = path
        self.layout.labels[wire] = self._left(passing[0]) + self.widths[passing[0].column] / 2

    def _turn(self, path: Path, before: Slot, after: Slot) -> None:
        """Go round to the start of the next row. The top wire takes the outer lane."""
        turning = sorted((slot for slot, _ in self.crossing[after.column]), key=lambda s: s.y)
        from_top = turning.index(before)
        outward = (len(turning) - 1 - from_top) * LANE
        corner = self.turns[after.column] + complex(outward, outward)
        start = self.origins[after.column] - self.gutters[after.column] + before.y * 1j
        left = outward + 2
        corners = [
            complex(corner.real, path[-1].imag),
            corner,
            complex(left, corner.imag),
            complex(left, start.imag),
            start,
        ]
        round_corners(path, corners)
