"""The text in and under each kind of box."""

from collections.abc import Sequence
from math import isfinite, isnan

from autograd import ops
from autograd.support.wording import count
from autograd.viz.graph import Node
from autograd.viz.picture import signs
from autograd.viz.picture.neurons import activation, bias_of, parameters, slopes
from autograd.viz.picture.parts import (
    FAULT,
    MOST_TERMS,
    PLAIN,
    Amount,
    Box,
    Line,
    Options,
    label,
    shortened,
)

TITLE, SIGN = 16, 20  # sizes of text
SHORT_SUM = 14  # characters on one line
UNITS = {"Σ": "linear unit", "σ": "sigmoid unit", "f": "unit"}  # by their activation


def write_box(box: Box, options: Options, root_name: str, fault: Node | None) -> None:
    """Fill in `box.lines` and `box.notes`."""
    WRITERS[box.kind](box, options)
    if options.model:
        return
    root = [node for node in box.results if not node.outputs]
    if root and not box.outputs and box.kind not in ("result", "neuron"):
        box.lines["value"] = options.value(root_name, root)
    if any(wire.weight for wire in box.outputs) and box.kind not in ("neuron", "repeat"):
        # Its wire has the weight's numbers, so its own stand under it.
        if "value" not in box.lines:
            box.notes["value"] = options.value("" if box.results[1:] else box.name, box.results)
        if options.has_gradients and not box.results[0].is_constant:
            box.notes["grad"] = options.coloured(options.gradient(box.results))
    if fault and fault in box.nodes:
        box.notes["fault"] = Line(_fault(fault, options), FAULT, bold=True)


def _input(box: Box, options: Options) -> None:
    leaves = [node for node in box.nodes if not node.rule]
    box.name = (label(leaves[0]) or label(box.results[0])) if len(leaves) == 1 else ""
    if leaves[0].is_constant and not box.name and len(leaves) == 1:
        box.name = label(leaves[0].outputs[0].target) * leaves[0].outputs[0].target.is_repeat
    is_stand_in = options.model and leaves[0].entry  # of the row of zeros, and not a parameter
    if len(leaves) > 1:
        names = {label(leaf) or label(leaf.outputs[0].target) for leaf in leaves}
        is_column = options.detail == "neuron" and len(names) == 1 and all(names)
        box.name = (
            f"{min(names)}, {len(leaves):,} rows" if is_column else count(len(leaves), "input")
        )
        box.lines["title"] = Line(box.name)
    elif is_stand_in or (box.name and options.detail != "neuron" and not options.model):
        box.lines["title"] = Line(box.name, size=TITLE)
    else:
        box.lines["value"] = options.value(box.name, leaves)
    if all(leaf.group for leaf in leaves):
        box.kind = "weights"


def _weights(box: Box, options: Options) -> None:
    box.name = f"the weights of {box.title}"
    box.lines = {"title": Line("weights", size=TITLE), "kind": Line(f"of {box.title}")}


def _op(box: Box, options: Options) -> None:
    title = signs.summary(box) if box.steps[1:] else signs.with_operands(box.steps[0])
    box.lines["title"] = Line(title, size=SIGN if len(title) == 1 else TITLE)


def _group(box: Box, options: Options) -> None:
    title = box.title = shortened(box.title)
    box.lines["title"] = Line(title, size=TITLE)
    if title == "softmax + cross-entropy":  # on one line, it would crowd a network off its slide
        box.lines["title"] = Line("softmax +", size=TITLE)
        box.lines["name"] = Line("cross-entropy", size=TITLE)
    box.name = box.name if len(box.results) == 1 and box.name else title
    targets = _targets(box)
    if 0 < len(targets) <= MOST_TERMS and len(targets) == len(box.inputs):
        box.lines["kind"] = Line(f"t = {', '.join(options.text(t.data) for t in targets)}")
    elif title == "binary cross-entropy" and any(node.rule is ops.softplus for node in box.steps):
        box.lines["kind"] = Line("of σ(net)")  # it goes round the sigmoid, to keep its digits


def _targets(box: Box) -> list[Node]:
    """The t of a loss that has one in its name, or of a cross-entropy."""
    if "(t − o)" in box.title:
        return [node.inputs[0].source for node in box.steps if node.rule is ops.subtract]
    if not box.title.endswith("cross-entropy"):
        return []
    dots = [node for node in box.steps if node.rule is ops.dot]
    return [edge.source for node in dots for edge in node.inputs if edge.source.is_constant]


def _repeat(box: Box, options: Options) -> None:
    box.lines["title"] = Line("REPEAT", bold=True)
    box.notes.clear()  # it is written again once its branches have their order
    box.name = label(box.forks[0]) if len(box.forks) == 1 else ""
    if not options.has_gradients:
        return
    total = options.gradient(box.forks)
    terms = [wire.gradient.size for wire in box.outputs]
    if options.grads == "stored":
        box.notes["sum"] = options.coloured(total)
    elif total.is_norm:
        box.notes["sum"] = options.coloured(total, "sum")
    elif options.grads == "blank" or options.brief or len(terms) > MOST_TERMS:
        box.notes["sum"] = options.coloured(total).after("sum")
    else:
        _write_terms(box, terms, total, options)


def _write_terms(box: Box, terms: Sequence[float], total: Amount, options: Options) -> None:
    box.terms = True
    if all(wire.weight for wire in box.outputs):  # these wires show other gradients, the weights'
        box.lines["kind"] = Line("Σ δ × w")
    if len(terms) == 2 and len(short := short_sum(terms, options)) <= SHORT_SUM:
        box.notes["sum"] = Line(short, total.colour)
        return
    for i, term in enumerate(terms):
        box.notes[f"term{i}"] = Line(_term(term, i, options), Amount(term).colour)
    box.notes["sum"] = options.coloured(total).after("=")._replace(bold=True)


def short_sum(terms: Sequence[float | None], options: Options) -> str:
    """A REPEAT's sum on one line. A term that has not yet arrived is None."""
    known = [term for term in terms if term is not None]
    text = " ".join(_term(term, i, options) for i, term in enumerate(terms))
    return f"{text} = {options.text(sum(known))}" if len(known) == len(terms) else text


def _term(term: float | None, position: int, options: Options) -> str:
    if term is None:
        return "+ ?" if position else "?"
    if not position:
        return options.text(term)
    return f"{'−' if term < 0 else '+'} {options.text(abs(term))}"


def _neuron(box: Box, options: Options) -> None:
    nets, f = box.nets, activation(box)
    outputs = box.steps[-1:] if len(nets) < 2 else box.results
    box.name = box.name or label(box.steps[-1])
    shows_slope = options.grads in ("computed", "local", "blank") and len(nets) == 1 and f != "Σ"
    if not (options.brief and shows_slope):
        box.lines["title"] = Line(f, size=TITLE)
    if options.model:
        box.lines["title"] = Line(f"{box.name}: {f}" if options.brief else f, size=TITLE)
        box.lines |= {} if options.brief else {"name": Line(box.name)}
    else:
        box.lines["value"] = options.value(box.name, outputs)
    if shows_slope:
        slope = Amount(slopes(box.nodes, outputs[0])[nets[0]])
        box.lines["slope"] = options.coloured(slope, f"{f}′")._replace(colour=PLAIN)
    if options.has_gradients and nets:
        box.lines["delta"] = options.coloured(options.gradient(nets), "δ")
    biases = [bias for bias in map(bias_of, nets[:1]) if bias]
    if biases and (options.model or not options.brief):
        place = box.lines if options.brief else box.notes
        place["bias"] = options.value(f"bias {label(biases[0])}", biases)
        if options.has_gradients:
            place["bias_grad"] = options.coloured(options.gradient(biases)).after("∇")
    elif options.grads == "stored" and nets:
        del box.lines["title"]
        box.lines["weights"] = options.coloured(options.gradient(parameters(nets)), "∇w")


def _layer(box: Box, options: Options) -> None:
    nets, f = box.nets, activation(box)
    neurons = len({node.group for node in box.steps if node.group})
    box.lines["title"] = Line(box.name, size=TITLE)
    box.lines["kind"] = Line(count(neurons, UNITS.get(f, f"{f} unit")), PLAIN)
    if options.model and nets:
        box.lines["weights"] = options.value("w", parameters(nets))
    if options.has_gradients and nets:
        box.lines["delta"] = options.coloured(options.gradient(nets), "δ")
        leaves = {node for node in box.nodes if not node.rule}
        if own := [node for node in parameters(nets) if node in leaves]:
            box.lines["weights"] = options.coloured(options.gradient(own), "∇w")


def _hidden(box: Box, options: Options) -> None:
    box.name = f"{count(len(box.nodes), 'node')} hidden"
    box.lines["title"] = Line(box.name, PLAIN)


def _result(box: Box, options: Options) -> None:
    box.lines["title"] = Line(box.name, size=TITLE)


WRITERS = {
    "input": _input,
    "weights": _weights,
    "op": _op,
    "group": _group,
    "repeat": _repeat,
    "neuron": _neuron,
    "layer": _layer,
    "hidden": _hidden,
    "result": _result,
}


def _fault(node: Node, options: Options) -> str:
    what = "NaN" if isnan(node.data) else "bad gradient" if isfinite(node.data) else "infinity"
    if not node.rule:
        return f"first {what}"
    return f"first {what}: {shortened(signs.with_numbers(node, options.digits))}"
