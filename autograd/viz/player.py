"""The player: one web page that steps through both passes, over a layout that stands still."""

import json
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple

from autograd.viz.notation import digits, number
from autograd.viz.scene import Scene, Wire, sum_line


class Step(NamedTuple):
    """`focus` is pointed at. `shows` gives each line that changes its text, or None for its last.

    The lines are "n3" for a box's value, "n3_grad_0" on for its gradients, and "e2" for a wire's.
    """

    phase: str
    caption: str
    focus: list[str]
    shows: dict[str, str | None]


class Player:
    """A page that needs no network, as `.html`. It shows itself in a notebook."""

    def __init__(self, scene: Scene, svg: str) -> None:
        start = Step("Start", "Step with the buttons, the slider or the arrow keys.", [], {})
        backward = {"computed": _backward, "stored": _stored}.get(scene.grads or "")
        steps = [start, *_forward(scene), *(backward(scene) if backward else ())]
        script = json.dumps([step._asdict() for step in steps]).replace("<", r"\u003c")
        page = Template(files("autograd.viz").joinpath("player.html").read_text("utf-8"))
        self.html = page.substitute(svg=svg, steps=script)

    def _repr_html_(self) -> str:
        """A frame keeps each player's ids and keys to itself."""
        look = "width: 100%; height: 480px; border: 0"
        return f'<iframe title="Player" style="{look}" srcdoc="{escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return "<Player: show it in a notebook, or save the drawing as .html>"


def _forward(scene: Scene) -> Iterator[Step]:
    if given := [f"n{i}" for i, box in enumerate(scene.boxes) if not box.title]:
        yield Step("Forward", "These values are given.", given, dict.fromkeys(given))
    for i, box in enumerate(scene.boxes):
        if box.title:
            caption = " gives ".join(filter(None, [", ".join(box.title), box.value]))
            yield Step("Forward", caption, [f"n{i}"], {f"n{i}": None})


def _backward(scene: Scene) -> Iterator[Step]:
    """One step a wire. A box hands its gradient on only when all of its own has arrived."""
    root = len(scene.boxes) - 1
    caption = f"The gradient of {scene.root} with respect to itself is 1."
    yield Step("Backward", caption, [f"n{root}"], _gradients(root))
    waiting = sorted(enumerate(scene.wires), key=lambda item: item[1].target)
    while waiting:
        i, wire = waiting.pop()
        box = scene.boxes[wire.source]
        pending = {e for _, other in waiting if other.source == wire.source for e in other.edges}
        caption = f"Back to {box.name}: {_product(wire)}."
        shows = {} if pending else _gradients(wire.source)
        if box.terms:
            terms = [None if edge in pending else edge.grad for edge in box.terms]
            total = sum(term for term in terms if term is not None)
            caption += f" The sum {'so far ' * bool(pending)}is {digits(total)}."
            if pending:
                shows[f"n{wire.source}_grad_0"] = sum_line(terms, total, scene.detail == "neuron")
        yield Step("Backward", caption, [f"e{i}", f"n{wire.source}"], {f"e{i}": None} | shows)


def _stored(scene: Scene) -> Iterator[Step]:
    for i, box in reversed([*enumerate(scene.boxes)]):
        if held := ", ".join(f"{word} {amount}" for word, amount in box.grads.items()):
            yield Step("Backward", f"Stored at {box.name}: {held}.", [f"n{i}"], _gradients(i))


def _gradients(box: int) -> dict[str, str | None]:
    return dict.fromkeys([f"n{box}_grad_0", f"n{box}_grad_1"])


def _product(wire: Wire) -> str:
    edge, *others = wire.edges
    if others:
        return f"upstream gradient × local derivative on {len(wire.edges):,} edges: {wire.flow}"
    upstream, local = (number(x).text for x in (edge.target.grad, edge.partial))
    return f"upstream gradient {upstream} × local derivative {local} = {wire.flow}"
