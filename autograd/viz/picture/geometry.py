"""Sizes and curves. Lengths are in points; a point of the plane is x + yj, and y grows downward."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import hypot, sqrt
from typing import NamedTuple

from autograd.viz.picture.parts import SMALLEST, Box, Line, Lines, Wire
from autograd.viz.picture.rendering import text_widths
from autograd.viz.picture.scene import Scene

SCREEN = 1280 + 720j  # a slide
MARGIN = 10
FRAME = complex(2 * MARGIN, 2 * MARGIN + 46)  # what the margins and two rows of the key take
LEADING = 4  # a line is this much higher than its letters
LINE_HEIGHT = SMALLEST + LEADING  # of a line of numbers
WIRE_ROOM = 6  # between the number above a wire and the one below it
ARROW = 9
SMALLEST_CIRCLE = 36

Path = list[complex]  # a start, and then three points for each cubic Bézier curve


class Shape(NamedTuple):
    """A box's outline, and the room that the box takes with the notes under it."""

    outline: str  # "circle", "octagon" or "box"
    width: float
    height: float
    full_width: float
    notes_height: float


@dataclass
class Layout:
    """The centre of each box and of each wire's numbers, and the path of each wire to its tip."""

    centres: dict[Box, complex] = field(default_factory=dict)
    labels: dict[Wire, complex] = field(default_factory=dict)
    paths: dict[Wire, Path] = field(default_factory=dict)
    covered: set[Wire] = field(default_factory=set)  # wires that pass behind their numbers
    size: complex = 0j

    @property
    def scale(self) -> float:
        """How much it can be enlarged on a slide. Below 1 its numbers are too small to read."""
        return scale_on_slide(self.size)


class Sizes:
    """How much room the boxes and the wires' numbers of a scene need."""

    def __init__(self, scene: Scene, round_neurons: bool) -> None:
        texts = [wire.lines for wire in scene.wires]
        texts += [lines for box in scene.boxes for lines in (box.lines, box.notes)]
        self._widths = text_widths(line for lines in texts for line in lines.values())
        self.shapes = {box: self._shape(box, round_neurons) for box in scene.boxes}
        for kind in ("neuron", "input") if scene.options.detail == "neuron" else ():
            alike = [box for box in scene.boxes if box.kind == kind and "fault" not in box.notes]
            if alike:
                _, *numbers = zip(*(self.shapes[box] for box in alike))
                largest = Shape(self.shapes[alike[0]].outline, *map(max, numbers))
                self.shapes |= dict.fromkeys(alike, largest)

    def width(self, lines: Lines) -> float:
        # A browser may set the same text a little wider.
        return max((self._widths[line] * 1.03 for line in lines.values()), default=0)

    def label(self, wire: Wire) -> complex:
        """The size of a wire's numbers, which leave room for two lines even if there is one."""
        if not wire.lines:
            return 0j
        return complex(max(self.width(wire.lines) + 10, 30), 2 * LINE_HEIGHT + WIRE_ROOM)

    def _shape(self, box: Box, round_neurons: bool) -> Shape:
        width, height = self.width(box.lines), height_of(box.lines)
        is_sign = box.kind == "op" and len(box.lines) == 1 and width < 40
        is_neuron = box.kind == "neuron"
        least = self.width(box.notes) + 4 if is_neuron and "fault" not in box.notes else 0
        if box.kind == "repeat":
            outline, width, height = "octagon", width + 20, height + 16
        elif is_sign or (is_neuron and round_neurons):
            crowd = min(5 * len(box.inputs), 60) if is_sign else 0  # room for the arrowheads
            outline = "circle"
            width = height = max(self._diameter(box.lines), SMALLEST_CIRCLE, crowd, least)
        else:
            crowd = 0 if is_neuron else min(12 * len(box.inputs), 72)
            outline = "box"
            width, height = max(width * 1.04 + 12, 34, least), max(height + 10, 30, crowd)
        notes = height_of(box.notes) + 2 * bool(box.notes)
        return Shape(outline, width, height, max(width, self.width(box.notes) + 4), notes)

    def _diameter(self, lines: Lines) -> float:
        """Of the circle around the corners of every line."""
        top, radius = -height_of(lines) / 2, 0.0
        for line in lines.values():
            bottom = top + line_height(line)
            radius = max(radius, hypot(self._widths[line] / 2 + 2, max(-top, bottom) - 1))
            top = bottom
        return 2 * radius + 4


def line_height(line: Line) -> int:
    return line.size + LEADING


def height_of(lines: Lines) -> float:
    return sum(map(line_height, lines.values()))


def scale_on_slide(size: complex) -> float:
    whole = size + FRAME
    return min(SCREEN.real / whole.real, SCREEN.imag / whole.imag)


def ports(shape: Shape, offsets: Sequence[float], share: float = 0.7) -> list[complex]:
    """Where wires that come from these heights meet the left of a shape, seen from its centre."""
    reach = shape.height / 2 * (0.3 if shape.outline == "octagon" else share)
    if len(offsets) == 1:
        return [complex(-shape.width / 2, 0)]
    squeeze = min(1, reach / max([*map(abs, offsets), 1]))
    ys = [offset * squeeze for offset in offsets]
    if shape.outline == "circle":
        return [complex(-sqrt((shape.width / 2) ** 2 - y * y), y) for y in ys]
    return [complex(-shape.width / 2, y) for y in ys]


def line_to(path: Path, end: complex) -> None:
    start = path[-1]
    if abs(end - start) > 0.01:
        path += [start + (end - start) / 3, end - (end - start) / 3, end]


def curve_to(path: Path, end: complex, heading: complex = 1) -> None:
    """Leave to the right, and arrive in the direction `heading`."""
    start = path[-1]
    pull = (end - start).real / 2
    # How far it is from the end, against the heading, to the level of the start.
    back = (end - start).imag / heading.imag if abs(heading.imag) > 0.01 else 0
    if 0 < back * heading.real < 2 * pull:
        path += [start + (end - back * heading - start) * 0.7, end - back * heading * 0.7, end]
    else:
        path += [start + pull, end - min(pull, abs(back) or pull) * heading, end]


def round_corners(path: Path, corners: Sequence[complex], radius: float = 9) -> None:
    """Go by way of all the corners but the last, and stop at that one."""
    for corner, after in pairwise(corners):
        inward, outward = corner - path[-1], after - corner
        line_to(path, corner - inward / abs(inward) * min(radius, abs(inward)))
        path += [corner, corner, corner + outward / abs(outward) * min(radius, abs(outward) / 2)]
    line_to(path, corners[-1])
