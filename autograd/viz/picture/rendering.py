"""The calls to Graphviz, which comes inside pygraphviz, so that no program need be installed."""

import os
import threading
from collections.abc import Iterable
from functools import cache
from html import escape

import pygraphviz

from autograd.viz.picture.parts import Line

FONT = "Arial,Helvetica,sans-serif"
POINTS = 72  # in an inch, which is Graphviz's unit for the size of a node
_lock = threading.Lock()  # Graphviz keeps its state in globals


def render(source: str, file_format: str, **defaults: str) -> bytes:
    """Draw DOT where it says. If a node has no position, or a `rankdir` is set, lay it out anew."""
    with _lock:
        _load_fonts()
        graph = pygraphviz.AGraph(string=source)
        graph.graph_attr.update({k: v for k, v in defaults.items() if not graph.graph_attr.get(k)})
        is_placed = all(node.attr.get("pos") for node in graph.nodes_iter())
        if is_placed and not graph.graph_attr.get("rankdir"):
            return bytes(graph.draw(format=file_format, prog="nop2"))
        graph.graph_attr["rankdir"] = graph.graph_attr.get("rankdir") or "LR"
        return bytes(graph.draw(format=file_format, prog="dot"))


def lay_out(statements: Iterable[str]) -> dict[str, tuple[float, float]]:
    """Each node's x and its width, in points, when Graphviz lays the graph out downward."""
    source = (
        f'digraph {{ splines=none node [shape=plain fontname="{FONT}"] {" ".join(statements)} }}'
    )
    with _lock:
        _load_fonts()
        plain = pygraphviz.AGraph(string=source).draw(format="plain", prog="dot").decode()
    rows = [row.split(maxsplit=5) for row in plain.split("\n") if row.startswith("node ")]
    return {row[1]: (float(row[2]) * POINTS, float(row[4]) * POINTS) for row in rows}


def text_widths(lines: Iterable[Line]) -> dict[Line, float]:
    """How wide each line is, in the fonts of this machine."""
    distinct = [*dict.fromkeys(lines)]
    found = lay_out(f"t{i} [label=<{markup(line)}>]" for i, line in enumerate(distinct))
    return {line: found[f"t{i}"][1] for i, line in enumerate(distinct)}


def markup(line: Line) -> str:
    """A line in Graphviz's HTML, where anyone's text stays text."""
    text = escape(line.text if line.text.strip() else "\N{NO-BREAK SPACE}")
    text = text.replace("\\", "\\\\")  # Graphviz reads \N as the node's name
    text = f"<b>{text}</b>" if line.bold else text
    return f'<font color="{line.colour}" point-size="{line.size}">{text}</font>'


def table(rows: str, extra: str = "") -> str:
    return f'<table border="0" cellspacing="0" cellpadding="0"{extra}>{rows}</table>'


@cache
def _load_fonts() -> None:
    """Graphviz's own Fontconfig complains once, from C, of settings that are newer than it is."""
    errors = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            pygraphviz.AGraph(string="digraph { a }").draw(format="plain", prog="dot")
    finally:
        os.dup2(errors, 2)
        os.close(errors)
