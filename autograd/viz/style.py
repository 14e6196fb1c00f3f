"""How a scene looks: one meaning for each shape, colour and width, and a key that gives them."""

from collections import defaultdict
from html import escape
from itertools import pairwise
from math import isfinite, log10

import graphviz

from autograd.viz.scene import Amount, Box, Scene, sum_line

POSITIVE, NEGATIVE = "#0b66b0", "#c85200"  # blue and orange stay apart for colour-blind readers
NORM, PLAIN, INK, FAULT = "#5b4a8a", "#707070", "#1a1a1a", "#a3004f"
LOOKS = {  # kind: shape, style, fill, and its name in the key
    "input": ("box", "filled", "#dff2e1", "input"),
    "repeated input": ("octagon", "filled", "#dff2e1", "input"),
    "parameter": ("note", "filled", "#ece6f7", "parameter"),
    "neuron": ("box", "filled,rounded", "#ece6f7", "neuron"),
    "layer": ("box3d", "filled", "#ece6f7", ""),
    "op": ("box", "filled,rounded", "#f2f2f2", "operation"),
    "repeat": ("octagon", "filled", "#fff3bf", "REPEAT: copies forward, sums backward"),
    "hidden": ("box", "dashed", "white", ""),
}
MOST_COLUMNS = 14  # a longer graph runs down the page, which scrolls
MOST_CROSSED = 250  # past this, curving the long wires around the boxes would take seconds
LONGEST_SUM = 24  # characters on one line


def digraph(scene: Scene) -> graphviz.Digraph:
    """The scene in DOT. Box i has the id "n<i>", and wire i the id "e<i>"."""
    targets = defaultdict(set)
    for wire in scene.wires:
        targets[wire.source].add(wire.target)
    # Numbers would be lost among the crossing wires of neurons, so each sits where its wire starts.
    is_mesh = scene.detail == "neuron"
    direction, arrows = ("LR", "→←") if is_mesh or scene.columns <= MOST_COLUMNS else ("TB", "↓↑")
    font = {"fontname": "Arial,sans-serif"}
    dot = graphviz.Digraph("gradients", graph_attr=font, node_attr=font, edge_attr=font)
    dot.attr(rankdir=direction, bgcolor="white", pad="0.2", label=_key(scene, arrows))
    dot.attr(ranksep="0.2" if scene.grads == "computed" else "0.45", nodesep="0.18")
    if scene.crossed > MOST_CROSSED:
        dot.attr(nslimit="1", splines="line", outputorder="edgesfirst")
    if is_mesh:
        tallest = max(map(len, targets.values()), default=0)
        dot.attr(splines="line", ranksep=f"{0.5 + 0.22 * tallest:.1f}", nodesep="0.1")
    # A layer's neurons, or the weights or the inputs that feed the same ops, stand in order.
    columns: dict[object, list[int]] = defaultdict(list)
    for i, box in sorted(enumerate(scene.boxes), key=lambda item: item[1].place):
        if is_mesh or len(targets[i]) > 1 or not box.title:
            columns[box.place[:2] if is_mesh else frozenset(targets[i])].append(i)
    listed: dict[int, list[str]] = defaultdict(list)
    for i, (wire, width) in enumerate(zip(scene.wires, _widths(scene))):
        look = {"id": f"e{i}", "color": _colour(wire.flow), "penwidth": f"{width or 1:.2f}"}
        look["arrowsize"] = f"{0.7 * (width or 1) ** -0.35:.2f}"  # it also grows with the pen
        cells = [_cell(wire.mark, size=15)] if wire.mark else []
        if wire.flow:
            cells.append(_cell(f"{arrows[1]} {wire.flow}", look["color"], 12, reveal=f"e{i}"))
            look["style"] = "solid" if width else "dashed"
        if is_mesh:
            listed[wire.source] += cells
            look |= {"tailport": f"e{i}:e" if cells else "e", "headport": "w"}
            look["weight"] = "20" if scene.boxes[wire.target].kind == "repeat" else "1"
        else:
            fan = frozenset(targets[wire.source])
            if len(fan) > 1 and len(fan) * len(columns[fan]) > 4:
                look["minlen"] = "2"  # room to cross, while each weight stands by its neuron
            look["label"] = f"<{_table([cells], padding=5)}>" if cells else ""
        dot.edge(f"n{wire.source}", f"n{wire.target}", **look)
    for i, box in enumerate(scene.boxes):
        _add_box(dot, f"n{i}", box, listed[i])
    for members in columns.values():
        if len(members) > 1:
            with dot.subgraph(graph_attr={"rank": "same"}) as column:
                for above, below in pairwise(members):
                    column.edge(f"n{above}", f"n{below}", style="invis")
    return dot


def _add_box(dot: graphviz.Digraph, node: str, box: Box, wires: list[str]) -> None:
    """`wires` are the numbers of its outgoing wires, if they are to be listed inside."""
    rows = [[_cell(box.fault, FAULT, bold=True)]] if box.fault else []
    rows += [[_cell(text, bold=not i)] for i, text in enumerate(box.title)]
    rows += [[_cell(box.value, bold=not box.title, reveal=node)]] if box.value else []
    lines = [(f"{word} {amount}", amount) for word, amount in box.grads.items()]
    if box.terms:
        total = box.grads["grad"]
        text = sum_line([edge.grad for edge in box.terms], total.size, short=bool(wires))
        left, right = text.split(" = ")
        is_long = len(text) > LONGEST_SUM and not wires
        lines = [(left, total), (f"= {right}", total)] if is_long else [(text, total)]
    rows += [[cell] for cell in wires]
    for i, (text, amount) in enumerate(lines):
        rows.append([_cell(text, _colour(amount), 12, bool(box.terms), f"{node}_grad_{i}")])
    shape, style, fill, _ = LOOKS[box.kind]
    margin = "0" if shape == "octagon" else "0.1,0.06"
    if wires:  # the list fills the box, so that each wire starts at its edge
        margin, width = "0,0.03", 136 if shape == "octagon" else 96
        rows.append([f'<td width="{width}" height="1"></td>'])
        if shape == "octagon":  # a true one around a list would be huge
            shape, style = "box", "filled,diagonals"
    look = {"shape": shape, "style": style, "fillcolor": fill, "margin": margin}
    look |= {"color": FAULT, "penwidth": "3.5"} if box.fault else {"color": "#555555"}
    dot.node(node, f"<{_table(rows, padding=0 if wires else 1)}>", id=node, **look)


def _is_sized(amount: Amount) -> bool:
    return isfinite(amount.size) and amount.size != 0


def _widths(scene: Scene) -> list[float | None]:
    """On a log scale that spans one to eight decades, so that a fading gradient stays in sight."""
    logs = [log10(abs(w.flow.size)) if w.flow and _is_sized(w.flow) else None for w in scene.wires]
    known = [x for x in logs if x is not None] or [0.0]
    top, decades = max(known), min(max(max(known) - min(known), 1), 8)
    widest = 6.5 if scene.detail == "layer" else 4.0
    return [
        None if x is None else 0.6 * (widest / 0.6) ** max(1 + (x - top) / decades, 0) for x in logs
    ]


def _colour(amount: Amount | None) -> str:
    if not (amount and _is_sized(amount)):
        return FAULT if amount and amount.size else PLAIN
    return NORM if amount.is_norm else POSITIVE if amount.size > 0 else NEGATIVE


def _cell(
    text: str,
    colour: str = INK,
    size: int = 13,
    bold: bool = False,
    reveal: str = "",
    fill: str = "",
) -> str:
    """A line of text. The player finds it by `reveal`, and a wire can start at it by that name."""
    text = escape(text if text.strip() else "\N{NO-BREAK SPACE}")
    text = text.replace("\\", "\\\\")  # Graphviz reads \N as the node's name
    extra = f' id="{reveal}" port="{reveal}" title=" "' if reveal else ""
    extra += f' bgcolor="{fill}" border="1" color="#999999" cellpadding="3"' if fill else ""
    text = f"<b>{text}</b>" if bold else text
    return f'<td{extra}><font color="{colour}" point-size="{size}">{text}</font></td>'


def _table(rows: list[list[str]], padding: int = 1, spacing: int = 0) -> str:
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<table border="0" cellspacing="{spacing}" cellpadding="{padding}">{body}</table>'


def _key(scene: Scene, arrows: str) -> str:
    """The lines under the picture that say what its numbers and boxes mean."""
    amounts = [a for box in scene.boxes for a in box.grads.values()] + [w.flow for w in scene.wires]
    signs = {POSITIVE: "positive", NEGATIVE: "negative", NORM: "‖norm of several‖"}
    terms = {"δ": "δ: gradient at the weighted sum", "∇w": "∇w: gradient of the weights and biases"}
    words = {word for box in scene.boxes for word in box.grads}
    flow = f"{arrows[1]} gradients of {scene.root} (wider is larger):"
    numbers = [_cell(f"values {arrows[0]}   ")]
    numbers += [_cell(flow if scene.grads == "computed" else "stored .grad:")] * bool(scene.grads)
    numbers += [_cell(signs[c], c, bold=True) for c in signs if c in map(_colour, amounts)]
    kinds = {box.kind for box in scene.boxes} if scene.detail != "layer" else set()
    fills = {look[2]: look[3] for kind, look in LOOKS.items() if kind in kinds and look[3]}
    boxes = [_cell(word, size=12, fill=fill) for fill, word in fills.items() if len(fills) > 1]
    boxes += [_cell(terms[word], size=12) for word in terms if word in words]
    rows = [[f"<td>{_table([row], spacing=4)}</td>"] for row in (numbers, boxes) if row]
    return f"<{_table([[_cell('', size=6)], *rows], padding=0)}>"
