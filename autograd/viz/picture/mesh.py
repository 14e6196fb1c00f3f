"""Lay out a network as textbooks do: neurons in columns, and straight wires between them."""

from collections.abc import Sequence

from autograd.viz.picture.geometry import (
    ARROW,
    FRAME,
    SCREEN,
    Layout,
    Sizes,
    curve_to,
    line_to,
    ports,
)
from autograd.viz.picture.parts import Box, Wire
from autograd.viz.picture.scene import Scene

# The less room it takes, the larger its text. The third leaves some for a caption or the player.
SCREENS = SCREEN / 1.4, SCREEN / 1.15, SCREEN - 100j, SCREEN
SHORT_GAP, BARE_GAP, WIDE_GAP = 18, 70, 300
MOST_CROSSING = 12  # wires whose numbers may find room among them
SHARES = [i / 40 for i in range(4, 37)]  # where along a wire its numbers may stand
CLEAR, ROOMY = 4, 24  # the least room around them, and all that they need


def mesh_layout(scene: Scene, sizes: Sizes) -> Layout | None:
    """None unless this is a network whose wires all lead to the next column."""
    pairs = {(wire.source, wire.target) for wire in scene.wires}
    if len(pairs) < len(scene.wires) or not scene.has_weights:
        return None
    if any(target.column - source.column != 1 for source, target in pairs):
        return None
    for screen in SCREENS:
        if layout := Mesh(scene, sizes, screen, stubs=False).lay_out(must_fit=True):
            return layout
    return Mesh(scene, sizes, SCREEN, stubs=True).lay_out(must_fit=False)


class Mesh:
    """Numbers stand on the straight wires, or on level `stubs` where wires cross too densely."""

    def __init__(self, scene: Scene, sizes: Sizes, screen: complex, stubs: bool) -> None:
        self.sizes, self.stubs, self.brief = sizes, stubs, scene.options.brief
        self.room = screen - FRAME - (2 + 2j)  # Graphviz rounds up
        self.clear = CLEAR if screen.real == SCREEN.real else ROOMY / 2
        self.columns: list[list[Box]] = [[] for _ in range(scene.boxes[-1].column + 1)]
        for box in scene.boxes:
            self.columns[box.column].append(box)
        self.widths = [max(sizes.shapes[box].full_width for box in c) for c in self.columns]
        self.wires = [[wire for box in column for wire in box.inputs] for column in self.columns]
        self.layout = Layout()

    def lay_out(self, must_fit: bool) -> Layout | None:
        """None if the numbers find no room."""
        height = self._find_heights(self.room.imag)
        if must_fit and height > self.room.imag + 1:
            return None
        spare, gaps = self.room.real - sum(self.widths), [0.0]  # before each column
        for wires in self.wires[1:]:
            gap = self._least_gap(wires, spare if must_fit else SCREEN.real)
            if gap is None or (must_fit and gap > spare):
                return None
            gaps.append(gap)
            spare -= gap
        meshes = [i for i, wires in enumerate(self.wires) if any(wire.weight for wire in wires)]
        roomy, x = [*gaps], 0.0
        for _ in range(int(spare / 4)):  # what is left goes to the narrowest mesh
            narrowest = min(meshes, key=roomy.__getitem__)
            roomy[narrowest] += 4 * (roomy[narrowest] < WIDE_GAP)
        for column, wires, gap, wider, width in zip(
            self.columns, self.wires, gaps, roomy, self.widths
        ):
            if wires and not self._draw(wires, x, wider):
                self._draw(wires, x, wider := gap)
            x += wider
            for box in column:
                self.layout.centres[box] = complex(x + width / 2, self.ys[box])
            x += width
        self.layout.size = complex(x, height)
        return self.layout

    def _find_heights(self, room: float) -> float:
        """Spread each column about the middle. A box with one neighbour stays level with it."""
        shapes, self.ys = self.sizes.shapes, dict[Box, float]()
        bands: list[list[list[Box]]] = []  # runs of columns that are joined one to one
        for column, wires in zip(self.columns, self.wires):
            sources = {wire.source for wire in wires}
            is_paired = len(column) == len(wires) == len(sources) and all(b.inputs for b in column)
            if bands and is_paired and len(column) == len(bands[-1][-1]):
                column.sort(key=lambda box: bands[-1][-1].index(box.inputs[0].source))
                bands[-1].append(column)
            else:
                bands.append([column])
        above = {box: max(shapes[box].height, self._stubs_height(box)) / 2 for box in shapes}
        below = {
            box: max(up, shapes[box].height / 2 + shapes[box].notes_height)
            for box, up in above.items()
        }
        extents = [
            [max(reach[box] for column in band for box in column) for reach in (above, below)]
            for band in bands
        ]
        top, bottom = max(up for up, _ in extents), max(down for _, down in extents)
        for band, (up, down) in zip(bands, extents):
            rows, least = len(band[0]), up + down + 6
            roomy = 130 if self.brief else 260
            pitch = max(least, min(roomy, (room - top - bottom) / max(rows - 1, 1)))
            for column in band:
                self.ys |= {box: (i - (rows - 1) / 2) * pitch for i, box in enumerate(column)}
        first = min(y - above[box] for box, y in self.ys.items())
        self.ys = {box: y - first for box, y in self.ys.items()}
        return max(y + below[box] for box, y in self.ys.items())

    def _has_stubs(self, wires: Sequence[Wire]) -> bool:
        return self.stubs and any(wire.weight and wire.lines for wire in wires)

    def _stubs_height(self, box: Box) -> float:
        if not self._has_stubs(self.wires[box.column]):
            return 0
        return len(box.inputs) * max(22 * len(wire.lines) + 2 for wire in self.wires[box.column])

    def _least_gap(self, wires: Sequence[Wire], most: float) -> float | None:
        widest = max(self.sizes.label(wire).real for wire in wires)
        is_level = all(self.ys[wire.source] == self.ys[wire.target] for wire in wires)
        if not widest:
            return SHORT_GAP if is_level else BARE_GAP
        if self._has_stubs(wires):
            return widest + BARE_GAP + 40
        if len(wires) > MOST_CROSSING and wires[0].weight:
            return None
        least = widest + (ARROW + 6 if is_level else 50)
        gaps = range(int(least), int(min(most, 1.5 * WIDE_GAP)), 24)
        return next((gap for gap in gaps if self._draw(wires, 0, gap)), None)

    def _draw(self, wires: Sequence[Wire], left: float, gap: float) -> bool:
        """Draw the wires into one column. False if there is no room for their numbers."""
        shapes, right = self.sizes.shapes, left + gap
        column = wires[0].target.column
        has_stubs = self._has_stubs(wires)
        widest = max(self.sizes.label(wire).real for wire in wires)
        straight: dict[Wire, tuple[complex, complex]] = {}
        for box in self.columns[column]:
            inputs = sorted(box.inputs, key=lambda wire: self.ys[wire.source])
            ranks = [i - (len(inputs) - 1) / 2 for i in range(len(inputs))]
            offsets = [(self.ys[wire.source] - self.ys[box]) / 7 for wire in inputs]
            if has_stubs or (self.brief and box.kind == "neuron"):
                offsets = [rank * 22 * has_stubs for rank in ranks]
            centre = complex(right + self.widths[column] / 2, self.ys[box])
            for wire, rank, port in zip(inputs, ranks, ports(shapes[box], offsets, 0.55)):
                start, tip = complex(left, self.ys[wire.source]), centre + port
                path = [start - (self.widths[column - 1] - shapes[wire.source].width) / 2]
                line_to(path, start)
                is_flush = tip.real - right < 12
                end = tip if is_flush else complex(right, tip.imag)
                if has_stubs:
                    y = self.ys[box] + rank * self._stubs_height(box) / len(inputs)
                    stub = complex(right - 36 - widest, y)
                    line_to(path, stub)
                    line_to(path, stub + widest)
                    curve_to(path, complex(right - ARROW, tip.imag))
                    self.layout.labels[wire] = stub + widest / 2
                else:
                    straight[wire] = start, end
                    line_to(path, end)
                line_to(path, tip)
                self.layout.paths[wire] = path
        return self._place_numbers(straight, left, right - ARROW)

    def _place_numbers(
        self, straight: dict[Wire, tuple[complex, complex]], left: float, right: float
    ) -> bool:
        """Each wire's numbers go where they are clearest of all else, and near its middle."""
        halves = {wire: self.sizes.label(wire) / 2 for wire in straight if wire.lines}
        halves = {w: complex(h.real, h.imag * len(w.lines) / 2) for w, h in halves.items()}
        free: dict[Wire, dict[complex, float]] = {}
        for wire, half in halves.items():
            start, end = straight[wire]
            others = [ends for other, ends in straight.items() if other is not wire]
            spots = [start + (end - start) * share for share in SHARES]
            free[wire] = {
                spot: min([ROOMY, *(_distance(*ends, spot, half) for ends in others)])
                for spot in spots
                if left + half.real <= spot.real <= right - half.real
            }
            if max(free[wire].values(), default=0) < self.clear:
                return False
        waiting = sorted(
            free, key=lambda wire: -sum(room > self.clear for room in free[wire].values())
        )
        while waiting:  # the wire with the least choice goes first
            wire = waiting.pop()
            rooms, middle = free[wire], sum(straight[wire]) / 2
            if max(rooms.values(), default=0) < self.clear:
                return False
            clear = [spot for spot in rooms if rooms[spot] >= self.clear]
            best = max(clear, key=lambda spot: rooms[spot] - abs(spot - middle) / 50)
            self.layout.labels[wire] = best
            for other in waiting:
                reach = halves[wire] + halves[other]
                for spot, room in free[other].items():
                    apart = spot - best
                    gap = max(abs(apart.real) - reach.real, abs(apart.imag) - reach.imag)
                    free[other][spot] = min(room, gap + CLEAR)
            if abs((straight[wire][1] - straight[wire][0]).imag) > 1:
                self.layout.covered.add(wire)
        return True


def _distance(start: complex, end: complex, centre: complex, half: complex) -> float:
    """From a straight wire to a rectangle. It is negative if the wire passes through."""
    along = (end - start) / abs(end - start)
    across = abs(((centre - start) / along).imag)
    return across - abs(along.real) * half.imag - abs(along.imag) * half.real
