"""The key under a picture, which says what its numbers, colours and widths mean."""

from typing import NamedTuple

from autograd.viz.picture.geometry import SCREEN, Layout, line_height
from autograd.viz.picture.parts import NEGATIVE, NORM, PLAIN, POSITIVE, Line
from autograd.viz.picture.rendering import markup, table, text_widths
from autograd.viz.picture.scene import Scene

NARROWEST, SPACE = 520, 20  # a key may be wider than a small picture


class Legend(NamedTuple):
    table: str
    size: complex


def legend(scene: Scene, layout: Layout | None) -> Legend | None:
    """The key's phrases, in as many rows as it takes to stay on the picture's slide."""
    phrases = _phrases(scene)
    widths = text_widths(phrases)
    size = layout.size if layout else 0j
    room = max(size.real, size.imag * SCREEN.real / SCREEN.imag, NARROWEST)
    rows: list[list[Line]] = []
    used = widest = 0.0
    for phrase in phrases:
        if not rows or used + widths[phrase] + SPACE > room:
            rows.append([])
            used = 0
        rows[-1].append(phrase)
        used += widths[phrase] + SPACE
        widest = max(widest, used)
    height = line_height(Line(""))
    body = ""
    for row in rows:
        sizes = [round(widths[phrase]) + SPACE for phrase in row]
        cells = "".join(f'<td width="{n}">{markup(phrase)}</td>' for n, phrase in zip(sizes, row))
        fixed = f' fixedsize="true" width="{sum(sizes)}" height="{height}"'
        body += f"<tr><td>{table(f'<tr>{cells}</tr>', fixed)}</td></tr>"
    return Legend(f"<{table(body)}>", complex(widest, height * len(rows))) if rows else None


def _phrases(scene: Scene) -> list[Line]:
    options, root = scene.options, scene.root_name
    flows = [wire.flow for wire in scene.wires if wire.flow]
    lines = [wire.lines for wire in scene.wires] + [box.lines | box.notes for box in scene.boxes]
    roles = {role for some in lines for role in some}
    has_weights = scene.has_weights
    coloured = {
        "computed": f"gradient of {root}",
        "stored": "stored .grad",
        "local": "local derivative",
    }.get(options.grads or "", "weight" * has_weights)

    phrases = [Line("black: value")] if options.grads else []
    if options.grads == "blank":
        phrases.append(Line(f"gaps: gradient of {root}", PLAIN))
    elif coloured:
        if flows and all(flow.is_norm for flow in flows):
            phrases.append(Line(f"violet: {coloured}", NORM))
        else:
            phrases.append(Line(f"blue: positive {coloured}", POSITIVE))
            phrases.append(Line("orange: negative", NEGATIVE))
    words = []
    if sizes := [abs(flow.size) for flow in flows if flow.is_sized]:
        words.append(
            f"widest wire: {options.text(max(sizes))}" if options.brief else "wider is larger"
        )
    if any(flow.size == 0 for flow in flows):
        words.append("dashed: 0")
    if any("‖" in line.text for some in lines for line in some.values()):
        words.append("‖ ‖: norm of several")
    if "delta" in roles:
        words.append("δ: gradient at the weighted sum")
    if has_weights and options.has_gradients:
        words.append(
            "wire into a neuron: its weight’s gradient"
            if options.brief
            else "∇: gradient of a weight or bias"
        )
    if "weights" in roles:
        words.append(f"{'w:' if options.model else '∇w: gradient of the'} weights and biases")
    if "sum" in roles and options.grads != "stored":
        each = ", each δ × weight" * has_weights
        words.append(f"REPEAT: copies a value, and adds its branches’ gradients{each}")
    return phrases + [Line(text, PLAIN) for text in words]
