"""The key under a picture, which says what its numbers, colours and widths mean."""

from collections.abc import Iterator
from typing import NamedTuple

from autograd.viz.notation import in_rows
from autograd.viz.picture.geometry import FRAME, LINE_HEIGHT, SCREEN, Layout
from autograd.viz.picture.parts import NEGATIVE, NORM, PLAIN, POSITIVE, Amount, Line, Lines
from autograd.viz.picture.rendering import markup, table, text_widths
from autograd.viz.picture.scene import Scene

NARROWEST, SPACE = 520, 20  # a key may be wider than a small picture


class Legend(NamedTuple):
    table: str
    size: complex


def legend(scene: Scene, layout: Layout | None) -> Legend | None:
    """The key's phrases, in as many rows as it takes to stay on the picture's slide."""
    phrases = _phrases(scene)
    widths = {phrase: round(width) + SPACE for phrase, width in text_widths(phrases).items()}

    def width_of(row: list[Line]) -> int:
        return sum(widths[phrase] for phrase in row)

    size = layout.size if layout else 0j
    slide_width = (size + FRAME).imag * SCREEN.real / SCREEN.imag
    rows = in_rows(phrases, width_of, max(size.real, slide_width - FRAME.real, NARROWEST))
    body = ""
    for row in rows:
        cells = "".join(f'<td width="{widths[phrase]}">{markup(phrase)}</td>' for phrase in row)
        fixed = f' fixedsize="true" width="{width_of(row)}" height="{LINE_HEIGHT}"'
        body += f"<tr><td>{table(f'<tr>{cells}</tr>', fixed)}</td></tr>"
    if not rows:
        return None
    return Legend(f"<{table(body)}>", complex(max(map(width_of, rows)), LINE_HEIGHT * len(rows)))


def _phrases(scene: Scene) -> list[Line]:
    """Only what this picture uses."""
    options = scene.options
    owners = [wire.lines for wire in scene.wires] + [box.all_lines for box in scene.boxes]
    lines = [line for some in owners for line in some.values()]
    roles = {role: line for some in owners for role, line in some.items()}
    flows = [wire.flow for wire in scene.wires if wire.flow]
    colours = {part.colour for part in lines} | {flow.colour for flow in flows}
    gradient = f"gradient of {scene.root_name}"
    meanings = {"stored": "stored .grad", "local": "local derivative", None: "weight"}
    meaning = meanings.get(options.grads, gradient)

    phrases = []
    if options.grads and not scene.has_weights:
        phrases += [Line("above a wire: value"), Line(f"below: {meaning}")]
        meaning = ""
    elif options.grads == "blank":
        phrases.append(Line(f"gaps: {gradient}"))
    elif options.grads == "local" and flows:  # a wire into a neuron has its weight's colour
        meaning = "weight or local derivative"
    for colour, words in (POSITIVE, "blue: positive"), (NEGATIVE, "orange: negative"):
        if colour in colours:
            phrases.append(Line(f"{words} {meaning}".strip(), colour))
            meaning = ""
    if any("‖" in line.text for line in lines):
        colour = NORM if NORM in colours else PLAIN
        phrases.append(Line("‖ ‖: a vector’s length (lengths do not simply add)", colour))
    return phrases + [Line(text, PLAIN) for text in _remarks(scene, flows, roles)]


def _remarks(scene: Scene, flows: list[Amount], roles: Lines) -> Iterator[str]:
    options = scene.options
    if sizes := [abs(flow.size) for flow in flows if flow.is_sized]:
        yield f"widest wire: {options.text(max(sizes))}" if options.brief else "wider is larger"
    if any(flow.size == 0 for flow in flows):
        yield "dashed: gradient 0" if options.has_gradients else "dashed: 0"
    if "slope" in roles:
        yield f"{roles['slope'].text.partition(' = ')[0]}: slope of the activation"
    if "delta" in roles:
        yield "δ: gradient at the weighted sum"
    if scene.has_weights and options.has_gradients:
        if options.brief:
            yield "wire into a neuron: its weight’s gradient"
        else:
            yield "∇: gradient of a weight or bias"
    if "weights" in roles:
        yield f"{'w:' if options.model else '∇w: gradient of the'} weights and biases"
    if "sum" in roles and options.grads != "stored":
        each = ", each δ × the weight w" * scene.has_weights
        yield f"REPEAT: copies a value, and adds its branches’ gradients{each}"
