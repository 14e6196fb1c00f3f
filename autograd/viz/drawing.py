"""`draw`: choose a detail that can be read, and show or save the picture."""

import os
from pathlib import Path
from typing import Literal

import pygraphviz

from autograd.support.files import write_whole
from autograd.value import Value
from autograd.viz import style
from autograd.viz.collapse import bundles, by_group, by_op, near_root
from autograd.viz.graph import Graph
from autograd.viz.player import Player
from autograd.viz.scene import Scene

DETAILS, GRADS = ("auto", "op", "neuron", "layer"), ("computed", "stored", None)
SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".html")
READABLE = (50, 80)  # the most boxes and wires that "auto" draws
DRAWABLE = (200, 400)  # and that any detail does: the time for a layout grows steeply


class Drawing:
    """A picture that shows itself in a notebook. Changes to `.digraph` are shown and saved."""

    def __init__(self, scene: Scene) -> None:
        self.detail = scene.detail
        self.digraph = style.digraph(scene)
        self._scene = scene

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .svg, .png, .pdf or .dot file, or the player as .html."""
        path = Path(path)
        suffix = path.suffix.lower()
        if suffix not in SUFFIXES:
            raise ValueError(f"cannot save {path}: end the name in one of {', '.join(SUFFIXES)}")
        if suffix in (".dot", ".html"):
            content = (self.digraph.source if suffix == ".dot" else self.player().html).encode()
        else:
            content = self._render(suffix[1:])
        write_whole(path, content)

    def player(self) -> Player:
        """The picture with controls that step through both passes, for a notebook."""
        return Player(self._scene, self._repr_svg_())

    def _render(self, file_format: str) -> bytes:
        """Use the Graphviz inside pygraphviz, so that no program need be installed."""
        graph = pygraphviz.AGraph(string=self.digraph.source)
        if file_format == "png" and not graph.graph_attr.get("dpi"):
            graph.graph_attr.update(dpi="192", size="40,40")  # sharp on a slide, but bounded
        return bytes(graph.draw(format=file_format, prog="dot"))

    def _repr_svg_(self) -> str:
        svg = self._render("svg").decode()
        return svg[svg.index("<svg") :]

    def __repr__(self) -> str:
        return f"<Drawing by {self.detail}: show it in a notebook, or .save('graph.svg')>"


def draw(
    root: Value,
    detail: Literal["auto", "op", "neuron", "layer"] = "auto",
    grads: Literal["computed", "stored"] | None = "computed",
) -> Drawing:
    """Draw the graph of `root`: values go forward, and each wire shows the gradient going back.

    `detail="auto"` takes the finest detail that stays readable, or else the part nearest the root.
    `grads="stored"` shows each `.grad` as it stands, and None the forward pass alone.
    """
    for option, given, choices in (("detail", detail, DETAILS), ("grads", grads, GRADS)):
        if given not in choices:
            raise ValueError(f"{option} is one of {choices}, got {given!r}")
    graph = Graph(root)
    has_layers = any(node.group for node in graph.nodes)
    if detail in ("neuron", "layer") and not has_layers:
        raise ValueError(f'this graph has no {detail}s from nn: use detail="op" or "auto"')
    most_boxes, most_wires = READABLE if detail == "auto" else DRAWABLE
    for choice in DETAILS[1 : 4 if has_layers else 2] if detail == "auto" else [detail]:
        places = by_op(graph) if choice == "op" else by_group(graph, choice)
        boxes = len(set(places.values()))
        if boxes <= most_boxes and len(bundles(graph, places)) <= most_wires:
            return Drawing(Scene(graph, places, choice, grads))
    if detail != "auto":
        coarser = 'detail="layer" or ' * (has_layers and detail != "layer")
        raise ValueError(
            f"this graph is too big to draw by {detail}: it needs {boxes:,} boxes and "
            f"{len(bundles(graph, places)):,} wires, and the limits are {most_boxes} and "
            f'{most_wires}. Use {coarser}detail="auto", or draw an earlier Value'
        )
    return Drawing(Scene(graph, near_root(graph), "op", grads))
