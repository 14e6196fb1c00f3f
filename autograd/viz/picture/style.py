"""How a scene looks, in DOT: one meaning for each shape, colour and width."""

from collections.abc import Mapping
from math import log10
from textwrap import wrap
from typing import NamedTuple

import graphviz

from autograd.viz.picture.geometry import (
    ARROW,
    LINE_HEIGHT,
    MARGIN,
    WIRE_ROOM,
    Layout,
    Path,
    Sizes,
    line_height,
)
from autograd.viz.picture.legend import Legend
from autograd.viz.picture.parts import FAULT, PLAIN, Box, Line, Lines, Wire
from autograd.viz.picture.rendering import FONT, POINTS, markup, table
from autograd.viz.picture.scene import Scene
from autograd.viz.picture.steps import ALWAYS, steps

PAPER, BORDER, FOCUS, FAINT = "#ffffff", "#555555", "#e0a000", "#c4c4c4"
GREEN, VIOLET, GREY, YELLOW, BLUE = "#dff2e1", "#ece6f7", "#f1f1f1", "#fff3bf", "#e2eefa"
FILLS = {
    "input": GREEN,
    "result": GREEN,
    "weights": VIOLET,
    "neuron": VIOLET,
    "layer": VIOLET,
    "op": GREY,
    "group": BLUE,
    "repeat": YELLOW,
    "hidden": PAPER,
}
CAPTION_WIDTH, CAPTION_SIZE = 640, 17
THINNEST, USUAL, WIDEST = 0.8, 1.4, (4.0, 6.0)  # the last is by layer, where wires are few


class Moment(NamedTuple):
    """A picture part of the way through: the lines `shown` so far, and what is pointed at."""

    shown: Mapping[str, Line | None]  # None for a line as it ends up, and for a wire's own colour
    focus: list[str]
    caption: list[Line]


class Picture(NamedTuple):
    """A scene with its sizes, and with its layout unless that is left to Graphviz."""

    scene: Scene
    sizes: Sizes
    layout: Layout | None
    legend: Legend | None = None

    def write(self, dot: graphviz.Digraph, moment: Moment | None = None) -> None:
        """Boxes have the ids n0, n1, … and wires e0, e1, …. A line's id adds its role: n3_value."""
        for attributes in (dot.graph_attr, dot.node_attr, dot.edge_attr):
            attributes["fontname"] = FONT
        dot.graph_attr |= {"bgcolor": PAPER, "pad": f"{MARGIN / POINTS:.4f}", "notranslate": "true"}
        dot.node_attr |= {"color": BORDER, "margin": "0"}
        if not self.layout:  # curving so many long wires around the boxes would take seconds
            dot.graph_attr |= {"nslimit": "1", "splines": "line", "outputorder": "edgesfirst"}
        for box in self.scene.boxes:
            dot.node(box.id, **self._box(box, moment))
        for wire, width in zip(self.scene.wires, _widths(self.scene)):
            dot.edge(wire.source.id, wire.target.id, **self._wire(wire, width, moment))
        self._frame(dot, moment)

    def moments(self) -> list[Moment]:
        """One for each step. Their captions all take as many lines as the longest."""
        found, shown = steps(self.scene), dict[str, Line | None]()
        width = max(self.layout.size.real if self.layout else 0, CAPTION_WIDTH)
        captions = [wrap(step.caption, int(width / (0.6 * CAPTION_SIZE))) for step in found]
        most, moments = max(map(len, captions)), []
        for step, texts in zip(found, captions):
            shown = shown | step.shows
            lines = [Line(text, size=CAPTION_SIZE) for text in texts + [""] * (most - len(texts))]
            moments.append(Moment(shown, step.focus, lines))
        return moments

    def _box(self, box: Box, moment: Moment | None) -> dict[str, str]:
        shape = self.sizes.shapes[box]
        is_rounded = box.kind in ("op", "group", "neuron", "layer")
        look = {
            "id": box.id,
            "label": _table(box.id, box.lines if self.layout else box.all_lines, moment),
            "shape": shape.outline,
            "style": "dashed" if box.kind == "hidden" else "filled" + ",rounded" * is_rounded,
            "fillcolor": FILLS[box.kind],
            "width": f"{shape.width / POINTS:.4f}",
            "height": f"{shape.height / POINTS:.4f}",
        }
        if moment and box.id in moment.focus:
            look |= {"color": FOCUS, "penwidth": "3"}
        if "fault" in box.notes and (not moment or f"{box.id}_fault" in moment.shown):
            look |= {"color": FAULT, "penwidth": "3"}
        if self.layout:
            centre = self.layout.centres[box]
            look |= {"pos": _point(centre), "fixedsize": "shape"}
            if box.notes:
                look["xlabel"] = _table(box.id, box.notes, moment)
                look["xlp"] = _point(centre + (shape.height + shape.notes_height + 2) / 2 * 1j)
        return look

    def _wire(self, wire: Wire, width: float, moment: Moment | None) -> dict[str, str]:
        look = {"id": wire.id, "color": wire.flow.colour if wire.flow else PLAIN}
        if wire.flow and moment and wire.id not in moment.shown:
            look["color"], width = FAINT, USUAL
        elif wire.flow and not wire.flow.is_sized:
            look["style"] = "dashed"
        if moment and wire.id in moment.focus:
            look["color"], width = FOCUS, max(width, 3)
        look["penwidth"] = f"{width:.2f}"
        look["arrowsize"] = f"{0.75 - 0.06 * width:.2f}"  # the pen adds to it
        has_arrow = not (self.scene.options.brief and wire.weight)
        if not has_arrow:
            look["arrowhead"] = "none"
        if wire.lines:
            is_covered = self.layout and wire in self.layout.covered
            look["label"] = self._patch(wire, moment) if is_covered else _astride(wire, moment)
        if self.layout:
            look["pos"] = _spline(self.layout.paths[wire], has_arrow)
            look |= {"lp": _point(self.layout.labels[wire])} if wire.lines else {}
        return look

    def _patch(self, wire: Wire, moment: Moment | None) -> str:
        """A wire's numbers on one patch of paper, which hides the wire once there are any."""
        is_bare = moment and not any(f"{wire.id}_{role}" in moment.shown for role in wire.lines)
        rows = "".join(_row(f"{wire.id}_{role}", line, moment) for role, line in wire.lines.items())
        rows = rows.replace("<td ", f'<td width="{self.sizes.width(wire.lines) + 6:.0f}" ')
        paper = "" if is_bare else f' bgcolor="{PAPER}"'
        return f"<{table(rows, paper)}>"

    def _frame(self, dot: graphviz.Digraph, moment: Moment | None) -> None:
        """The key and a step's caption, and two corners that keep every step the same size."""
        size = self.layout.size if self.layout else 0j
        middle, width, top, bottom = size.real / 2, size.real, 0.0, size.imag
        texts = {}
        if self.legend:
            key, top_of_key = self.legend.size, bottom + 8
            texts["key"] = self.legend.table, top_of_key + key.imag / 2
            width, bottom = max(width, key.real), top_of_key + key.imag
        if moment:
            lines = {str(i): line for i, line in enumerate(moment.caption)}
            top = -sum(map(line_height, moment.caption)) - 10
            texts["caption"] = _table("caption", lines, None), (top - 10) / 2
            width = max(width, CAPTION_WIDTH)
        for called, (label, y) in texts.items():
            where = {"pos": _point(complex(middle, y))} if self.layout else {}
            with dot.subgraph(graph_attr={"rank": "sink"}) as last:  # if Graphviz lays it out
                last.node(called, label, id=called, shape="plain", **where)
        left, right = middle - width / 2, middle + width / 2
        corners = {"top_left": complex(left, top), "bottom_right": complex(right, bottom)}
        for called, corner in corners.items() if self.layout else ():
            dot.node(called, shape="point", width="0", style="invis", pos=_point(corner))


def _widths(scene: Scene) -> list[float]:
    """On a log scale that spans one to six decades, so that a fading gradient stays in sight."""
    logs = [log10(abs(w.flow.size)) if w.flow and w.flow.is_sized else None for w in scene.wires]
    known = [x for x in logs if x is not None] or [0.0]
    top, decades = max(known), min(max(max(known) - min(known), 1), 6)
    widest = USUAL + 1 if top == min(known) else WIDEST[scene.options.detail == "layer"]
    return [
        USUAL if x is None else THINNEST * (widest / THINNEST) ** max(1 + (x - top) / decades, 0)
        for x in logs
    ]


def _row(called: str, line: Line, moment: Moment | None) -> str:
    """The player finds a line by its id, which Graphviz keeps only if there is a title too."""
    if moment and not called.endswith(ALWAYS):
        line = (moment.shown[called] or line) if called in moment.shown else line._replace(text="")
    return f'<tr><td id="{called}" title=" " height="{line_height(line)}">{markup(line)}</td></tr>'


def _table(owner: str, lines: Lines, moment: Moment | None) -> str:
    rows = "".join(_row(f"{owner}_{role}", line, moment) for role, line in lines.items())
    return f"<{table(rows)}>"


def _astride(wire: Wire, moment: Moment | None) -> str:
    """The value above a wire, and the gradient below it."""
    rows = {role: _row(f"{wire.id}_{role}", line, moment) for role, line in wire.lines.items()}
    empty = f'<tr><td height="{LINE_HEIGHT}"></td></tr>'
    between = f'<tr><td height="{WIRE_ROOM}"></td></tr>'
    return f"<{table(rows.get('value', empty) + between + rows.get('grad', empty))}>"


def _point(point: complex) -> str:
    return f"{point.real:.1f},{-point.imag + 0.0:.1f}"


def _spline(path: Path, has_arrow: bool) -> str:
    """A path ends in a straight piece. Graphviz wants that cut short by the arrowhead."""
    if not has_arrow:
        return " ".join(map(_point, path))
    start, tip = path[-4], path[-1]
    end = tip - (tip - start) / abs(tip - start) * min(ARROW, abs(tip - start))
    return " ".join([f"e,{_point(tip)}", *map(_point, [*path[:-3], start, end, end])])
