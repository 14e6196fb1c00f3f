"""The steps of the two passes: what each says, what it points at, and which numbers it brings."""

from collections.abc import Iterator
from math import isclose
from typing import NamedTuple

from autograd import ops
from autograd.viz.graph import Node
from autograd.viz.notation import chain, number, written
from autograd.viz.picture import signs
from autograd.viz.picture.boxes import short_sum
from autograd.viz.picture.neurons import activation, bias_of, slopes
from autograd.viz.picture.parts import (
    MOST_TERMS,
    Amount,
    Box,
    Line,
    Wire,
    fans_out,
    is_one_op,
    label,
    listed,
)
from autograd.viz.picture.scene import Scene

ALWAYS = ("title", "kind", "name")  # the roles of lines that are there from the start
ALL_USES = ", added up over all its uses"

Shows = dict[str, Line | None]


class Step(NamedTuple):
    """`focus` has the ids of what is pointed at, and `shows` those of the lines that change.

    None stands for the line as it ends up. A wire gets its colour when `shows` has its id.
    """

    phase: str
    caption: str
    focus: list[str]
    shows: Shows


def steps(scene: Scene) -> list[Step]:
    """Every number in a caption by neuron is in sight at that step."""
    found = [_start(scene)]
    if not scene.options.model:
        found += [_forward(scene, box) for box in scene.boxes if _computes(box)]
    if scene.options.grads == "computed":
        found += Backward(scene).steps()
    elif scene.options.grads in ("stored", "local"):
        found += _without_a_pass(scene)
    return found


def _computes(box: Box) -> bool:
    return box.kind not in ("input", "weights", "result")


def _title(box: Box) -> str:
    return box.title or box.lines.get("title", Line(box.name)).text


def _show(owner: Box | Wire, *roles: str) -> Shows:
    lines = owner.all_lines if isinstance(owner, Box) else owner.lines
    return {f"{owner.id}_{role}": None for role in roles if role in lines}


def _show_wire(wire: Wire) -> Shows:
    return {wire.id: None} | _show(wire, "grad")


def _show_values(box: Box) -> Shows:
    shows = _show(box, "value", "fault")
    for wire in box.outputs:
        shows |= {} if wire.weight else _show(wire, "value")
    return shows


def _start(scene: Scene) -> Step:
    shows: Shows = {}
    for box in scene.boxes:
        shows |= _show(box, "bias") if _computes(box) else _show_values(box)
    for wire in scene.wires:
        shows |= _show(wire, "value") if wire.weight else {}
    if scene.options.model or scene.options.grads in ("blank", None):  # no later step brings these
        for box in scene.boxes:
            shows |= _show(box, *(r for r in box.all_lines if r not in ("value", "fault")))
        for wire in scene.wires:
            shows |= _show_wire(wire)
    given = "inputs and weights" if any(box.kind == "neuron" for box in scene.boxes) else "inputs"
    return Step("Start", f"The {given} are given.", [], shows)


def _forward(scene: Scene, box: Box) -> Step:
    options, nets = scene.options, box.nets
    result = options.text(Amount.of([node.data for node in box.results]))
    named = f"{box.name} = " if box.name else ""
    if box.kind == "repeat":
        caption = f"REPEAT copies {box.name or 'its input'} to each of its branches."
    elif is_one_op(box):
        caption = f"{named}{signs.with_numbers(box.steps[0], options.digits)} = {result}"
    elif box.kind == "neuron":
        total = "weighted sum"
        if len(nets) == 1 and not options.brief and len(box.inputs) <= MOST_TERMS:
            operands = [number(edge.source.data, options.digits) for edge in nets[0].inputs]
            total = written(ops.dot, operands).text
        f, shown = activation(box), box.lines["value"].text
        caption = f"{named}{total if f == 'Σ' else f'{f}({total})'}"
        caption += f" on each row, and {shown}" if nets[1:] else f" = {shown.split()[-1]}"
    else:
        texts = [box.lines.get("value")] + [w.lines.get("value") for w in box.outputs]
        gives = ", ".join(dict.fromkeys(line.text for line in texts if line)) or result
        caption = _title(box) + ("" if box.kind == "hidden" else f" gives {gives}")
    return Step("Forward", caption, [box.id], _show_values(box))


class Backward:
    """A box hands its gradient on only when all of its own has arrived."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.text = scene, scene.options.text
        self.arrived: set[Wire] = set()

    def steps(self) -> Iterator[Step]:
        root, last = self.scene.root_name, self.scene.boxes[-1]
        seeds = last.inputs if last.kind == "result" else []
        shows = _show_wire(seeds[0]) if seeds else {}
        yield self._step(f"The gradient of {root} with respect to itself is 1.", [last], shows)
        for box in sorted(self.scene.boxes, key=lambda box: -box.column):
            if box.kind == "neuron" and box.nets:
                yield from self._neuron(box)
            elif box.kind == "repeat":
                yield self._repeat(box)
            elif box.kind == "layer":
                held = [box.lines[role].text for role in ("delta", "weights") if role in box.lines]
                caption = f"Inside {box.name}: {', '.join(held)}"
                yield self._step(caption, [box], _show(box, "delta", "weights"))
            if "grad" in box.notes:
                caption = f"{self._by(box.name)} = {box.notes['grad'].text}"
                yield self._step(caption, [box], _show(box, "grad"))
            for wire in box.inputs:
                is_shown = box.kind == "repeat" and not wire.source.terms
                if wire.flow and wire.edges and not wire.weight and not is_shown:
                    yield self._wire(wire)

    def _step(self, caption: str, focus: list[Box | Wire], shows: Shows) -> Step:
        return Step("Backward", caption, [part.id for part in focus], shows)

    def _by(self, called: str) -> str:
        is_short = 0 < len(called) < 10 and " " not in called
        if is_short:
            return f"∂{self.scene.root_name}/∂{called}"
        return f"Gradient at {called}" if called else "Gradient"

    def _product(self, *factors: float) -> str:
        return chain("×", [number(x, self.scene.options.digits) for x in factors]).text

    def _wire(self, wire: Wire) -> Step:
        edge, result = wire.edges[0], self.text(wire.gradient)
        carried = label(edge.source) if len(wire.carried) == 1 else ""
        is_branch = fans_out(edge.source)
        called = f"{self._by(carried)} = " if carried and not is_branch else ""
        if is_one_op(wire.target) and len(wire.edges) == 1:
            product = self._product(edge.target.grad, edge.partial)
            result = f"upstream gradient × local derivative = {product} = {result}"
        to = f" to a branch of {carried or 'the REPEAT'}" * is_branch
        caption = f"Back through {_title(wire.target)}{to}: {called}{result}"
        return self._arrive(wire, caption, _show_wire(wire))

    def _arrive(self, wire: Wire, caption: str, shows: Shows) -> Step:
        """A gradient has come back along `wire`. If that is a branch, the sum grows."""
        self.arrived.add(wire)
        fork, options = wire.source, self.scene.options
        if fork.kind != "repeat" or not fork.terms:
            return self._step(caption, [wire], shows)
        terms = [w.gradient.size if w in self.arrived else None for w in fork.outputs]
        so_far = Amount(sum(term for term in terms if term is not None))
        if "term0" in fork.notes:
            shows |= _show(fork, f"term{fork.outputs.index(wire)}")
            running = options.coloured(so_far)._replace(text=f"{self.text(so_far)} …")
        else:
            running = Line(short_sum(terms, options), so_far.colour)
        if None in terms:
            shows[f"{fork.id}_sum"] = running
            caption += f". The sum so far is {self.text(so_far)}."
        elif "term0" in fork.notes:
            shows[f"{fork.id}_sum"] = Line("= ?")
        else:
            shows[f"{fork.id}_sum"] = Line(short_sum(terms, options).rpartition(" ")[0] + " ?")
        return self._step(caption, [fork, wire], shows)

    def _repeat(self, box: Box) -> Step:
        total = self.text(self.scene.options.gradient(box.forks))
        if box.terms:
            terms = [wire.gradient.size for wire in box.outputs]
            total = short_sum(terms, self.scene.options)
        each = " (each is δ × weight)" * (not box.terms and all(w.weight for w in box.outputs))
        shows = _show(box, "sum")
        for wire in box.inputs:
            shows |= {} if wire.source.terms else _show_wire(wire)  # or it is a term of that sum
        caption = f"REPEAT adds up its branches{each}. {self._by(box.name)} = {total}"
        return self._step(caption, [box], shows)

    def _neuron(self, box: Box) -> Iterator[Step]:
        yield self._step(self._delta(box), [box], _show(box, "slope", "delta"))
        net, weights = box.nets[0], {wire: wire.weight for wire in box.inputs if wire.weight}
        if self.scene.options.brief:
            rule = f"Each weight of {box.name} gets δ × its input, which its wire’s colour shows."
            yield self._step(rule, [box], {wire.id: None for wire in weights})
            return
        for wire, weight in weights.items():
            x = wire.edges[0].source
            rule = f"δ × {label(x) or 'input'}"
            if _agrees(weight.grad, net.grad * x.data) and len(box.nets) == 1:
                rule += f" = {self._product(net.grad, x.data)}"
            else:
                rule += ALL_USES
            yield self._step(self._parameter(weight, rule), [box, wire], _show_wire(wire))
        if bias := bias_of(net):
            rule = "δ" if _agrees(bias.grad, net.grad) else "δ" + ALL_USES
            yield self._step(self._parameter(bias, rule), [box], _show(box, "bias_grad"))
        for wire, weight in weights.items():
            if wire.source.terms:
                product = self._product(net.grad, weight.data)
                caption = f"Branch of {wire.source.name or 'the input'}: δ × {label(weight)}"
                yield self._arrive(wire, f"{caption} = {product} = {self.text(wire.gradient)}", {})

    def _parameter(self, node: Node, rule: str) -> str:
        return f"{self._by(label(node))} = {rule} = {self.text(node.grad)}"

    def _delta(self, box: Box) -> str:
        """The step through the activation's slope."""
        called, delta = f"δ of {box.name}", self.text(self.scene.options.gradient(box.nets))
        net, output, times_slope = box.nets[0], box.steps[-1], f"× {activation(box)}′"
        slope = slopes(box.nodes, output)[net]
        if "slope" not in box.lines or not _agrees(net.grad, output.grad * slope):
            return f"{called}, the gradient at its weighted sum, is {delta}"
        upstream, factors = self._by(box.name), [output.grad]
        if len(box.outputs) == 1 and (weight := box.outputs[0].weight):  # so it has no REPEAT
            after = box.outputs[0]
            if self.scene.options.brief:
                return f"{called} = δ of {after.target.name} × weight {times_slope} = {delta}"
            upstream = f"δ of {after.target.name} × {label(weight)}"
            factors = [after.edges[0].target.grad, weight.data]
        product = self._product(*factors, slope)
        return f"{called} = {upstream} {times_slope} = {product} = {delta}"


def _without_a_pass(scene: Scene) -> Iterator[Step]:
    """Stored gradients and local derivatives are only uncovered, a box at a time."""
    kind = "Stored" if scene.options.grads == "stored" else "Local derivatives"
    for box in reversed(scene.boxes):
        lines = box.all_lines
        roles = [role for role in lines if role not in (*ALWAYS, "value", "bias", "fault")]
        shows, texts = _show(box, *roles), [lines[role].text for role in roles]
        for wire in box.inputs:
            shows |= _show_wire(wire) if wire.flow else {}
            texts += [wire.lines["grad"].text] if "grad" in wire.lines else []
        if shows:
            called = box.name or _title(box) or "this box"
            caption = f"{kind} at {called}: {listed(texts) or 'see the wires'}"
            yield Step("Backward", caption, [box.id], shows)


def _agrees(a: float, b: float) -> bool:
    return isclose(a, b, rel_tol=1e-9)
