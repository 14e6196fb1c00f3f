"""`draw`, and the `Drawing` that it gives: shown in a notebook, saved, or stepped through."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Literal, Protocol, get_args, runtime_checkable

import graphviz

from autograd import ops
from autograd.backward import topological_order
from autograd.support import tree
from autograd.support.files import write_whole
from autograd.support.grouping import group, neuron_of
from autograd.support.wording import subscript
from autograd.value import Value
from autograd.viz.graph import Graph
from autograd.viz.notation import MOST_DIGITS
from autograd.viz.picture.choosing import choose
from autograd.viz.picture.legend import legend as make_legend
from autograd.viz.picture.parts import Options
from autograd.viz.picture.rendering import render
from autograd.viz.picture.style import Moment, Picture
from autograd.viz.player import Player

Detail = Literal["auto", "op", "group", "neuron", "layer"]
Grads = Literal["computed", "stored", "local", "blank"]
NOTEBOOK_WIDTH = 900  # pixels, which an output area has on a laptop


@runtime_checkable
class Model(Protocol):
    """What `draw` needs of a network from `nn`."""

    def parameters(self) -> Iterable[Value]: ...
    def __call__(self, row: Sequence[Value | float], /) -> object: ...


class Digraph(graphviz.Digraph):  # type: ignore[misc]
    """Shows itself in a notebook with no `dot` program."""

    def _repr_mimebundle_(self, *_: object, **__: object) -> dict[str, str | bytes]:
        return {"image/svg+xml": _svg(self.source), "image/png": _preview(self.source)}


class Drawing:
    """A picture that shows itself in a notebook. Changes to `.digraph` are shown and saved."""

    def __init__(self, picture: Picture, moment: Moment | None = None) -> None:
        self.detail = picture.scene.options.detail
        self.digraph = Digraph("gradients")
        picture.write(self.digraph, moment)
        self._picture, self._own_lines = picture, len(self.digraph.body)
        self._is_step = moment is not None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .svg, .png, .pdf or .dot file, or the player as .html."""
        writers: dict[str, Callable[[], bytes]] = {
            ".svg": lambda: render(self.digraph.source, "svg"),
            # Sharp on a slide, but bounded.
            ".png": lambda: render(self.digraph.source, "png", dpi="192", size="40,40"),
            ".pdf": lambda: render(self.digraph.source, "pdf"),
            ".dot": lambda: str(self.digraph.source).encode(),
            ".html": lambda: self.player().html.encode(),
        }
        writer = writers.get(Path(path).suffix.lower())
        if not writer:
            raise ValueError(f"cannot save {path}: end the name in one of {', '.join(writers)}")
        write_whole(path, writer())

    def player(self) -> Player:
        """The picture with controls that step through both passes, for a notebook."""
        whole = self._redrawn(None) if self._is_step else self
        return Player(self._picture.scene, whole._repr_svg_(), whole._repr_png_)

    def steps(self) -> list[Drawing]:
        """The player's steps, as pictures with one layout and a caption each."""
        return [self._redrawn(moment) for moment in self._picture.moments()]

    def _redrawn(self, moment: Moment | None) -> Drawing:
        """The picture at another moment, with what was added to this one's digraph."""
        other = Drawing(self._picture, moment)
        other.digraph.body += self.digraph.body[self._own_lines :]
        for defaults in ("graph_attr", "node_attr", "edge_attr"):
            getattr(other.digraph, defaults).update(getattr(self.digraph, defaults))
        return other

    def _repr_svg_(self) -> str:
        return _svg(self.digraph.source)

    def _repr_png_(self) -> bytes:
        """A notebook that is not yet trusted shows no SVG."""
        return _preview(self.digraph.source)

    def __repr__(self) -> str:
        return f"<Drawing by {self.detail}: show it in a notebook, or .save('graph.svg')>"


def draw(
    root: Value | Model,
    detail: Detail = "auto",
    grads: Grads | None = "computed",
    *,
    digits: int = 3,
    legend: bool = True,
) -> Drawing:
    """Draw the graph of `root`, with each value above its wire and each gradient below it.

    `detail="auto"` takes the finest of group, neuron and layer that can be read on a slide.
    `grads` may also be "stored" (each `.grad` as it stands), "local" (each edge's own derivative),
    "blank" (a worksheet) or None (the forward pass alone). `digits` are significant ones.
    Given a network from `nn` in place of a Value, it draws the weights.
    """
    options = ("detail", detail, get_args(Detail)), ("grads", grads, (*get_args(Grads), None))
    for option, given, choices in options:
        if given not in choices:
            raise ValueError(f"{option} is one of {choices}, got {given!r}")
    is_whole = isinstance(digits, Integral) and not isinstance(digits, bool)
    if not (is_whole and 1 <= digits <= MOST_DIGITS):
        raise ValueError(f"digits is a whole number from 1 to {MOST_DIGITS}, got {digits!r}")
    if isinstance(root, Model):
        if detail in ("op", "group") or grads not in ("computed", None):
            raise ValueError(
                "a model alone has only weights, by neuron or by layer: for ops and gradients, "
                "draw a loss, such as nn.half_squared_error(model(x), t)"
            )
        picture = choose(Graph(_outputs(root)), Options(detail, None, int(digits), model=True))
    else:
        picture = choose(Graph(root), Options(detail, grads, int(digits)))
    if legend:
        picture = picture._replace(legend=make_legend(picture.scene, picture.layout))
    return Drawing(picture)


def _outputs(model: Model) -> Value:
    """Run a model on zeros to see how it is wired, and gather its outputs in one Value."""
    sizes = Counter(neuron for p in model.parameters() if (neuron := neuron_of(p)))
    problem = "has no neurons from nn"
    # A neuron has a weight for each input, and may have a bias.
    for inputs in dict.fromkeys(n for size in sizes.values() for n in (size - 1, size)):
        try:
            outputs = tree.leaves(model(_row(model, inputs)))
        except (TypeError, ValueError, IndexError):
            problem = "does not run on one row of numbers"
        else:
            with group("outputs"):
                return Value.apply(ops.add_n, outputs)
    raise ValueError(
        f"this {type(model).__name__} {problem}, so its wiring is unknown. Draw a Value that it "
        "computes instead, as in draw(model(x)[0], grads=None)"
    )


def _row(model: Model, inputs: int) -> list[Value]:
    """Zeros that leave a wire wherever they are used, named as the model names plain numbers."""
    outputs = [y for y in tree.leaves(model([0.0] * inputs)) if isinstance(y, Value)]
    names = [
        node.label
        for node in topological_order(outputs)
        if node.operation is ops.repeat and type(node.inputs[0]) is float
    ]
    if len(names) != inputs:
        names = ["x" + subscript(i + 1) for i in range(inputs)]
    with group("inputs"):
        return [Value(0.0, name) for name in names]


def _svg(source: str) -> str:
    """Sized to be whole in a notebook, unless it is so wide that it must scroll to be read."""
    svg = render(source, "svg").decode()
    svg = svg[svg.index("<svg") :]
    size = re.match(r'<svg width="(\d+)pt" height="(\d+)pt"', svg)
    assert size
    width, height = map(int, size.groups())
    scale = min(1.2, max(NOTEBOOK_WIDTH / width, 0.45))
    return f'<svg width="{width * scale:.0f}" height="{height * scale:.0f}"{svg[size.end() :]}'


def _preview(source: str) -> bytes:
    dpi = 86
    return render(source, "png", dpi=str(dpi), size=f"{NOTEBOOK_WIDTH / dpi:.2f},40")
