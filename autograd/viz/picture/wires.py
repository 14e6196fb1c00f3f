"""The numbers on a wire: a value and a gradient, or on the way into a neuron those of a weight."""

from autograd import ops
from autograd.viz.graph import Node
from autograd.viz.picture import signs
from autograd.viz.picture.neurons import slopes
from autograd.viz.picture.parts import Amount, Line, Options, Wire, fans_out, is_one_op, label

LONGEST_NAMES = 11  # characters, for the two names in ∂c/∂a


def write_wire(wire: Wire, options: Options, root_name: str) -> None:
    """Fill in `wire.lines` and `wire.flow`. The boxes at its ends have their text already."""
    if wire.weight:
        _weight(wire, wire.weight, options)
    elif not options.model:
        _value(wire, options)
        # A plain number takes no gradient, but its REPEAT does.
        if not any(edge.source.is_constant and not edge.target.is_repeat for edge in wire.edges):
            if options.grads == "local":
                _local(wire, options, root_name)
            elif options.grads:
                _gradient(wire, options)


def _weight(wire: Wire, weight: Node, options: Options) -> None:
    if options.grads != "blank":
        wire.flow = options.gradient([weight]) if options.has_gradients else Amount(weight.data)
    if not options.brief:
        wire.lines["value"] = options.value(label(weight), [weight])
        if options.has_gradients:
            wire.lines["grad"] = options.coloured(options.gradient([weight])).after("∇")


def _value(wire: Wire, options: Options) -> None:
    source, carried = wire.source, wire.carried
    called = label(carried[0]) if wire.edges and len(carried) == 1 else ""
    words = []
    if wire.edges and is_one_op(wire.target) and (marks := signs.marks(wire.target.steps[0])):
        edges = [edge for edge in wire.edges if edge.target is wire.target.steps[0]]
        words = [marks[edge.index] for edge in edges if marks.get(edge.index) in [*signs.MARKS]]
    if source.kind == "repeat" or "value" in source.lines:  # the number is in sight already
        words += [called] if called and carried[0].rule is ops.branch else []
    else:
        is_named = source.kind in ("input", "weights") and called == source.lines["title"].text
        words.append(options.value("" if is_named else called, carried).text)
    if words:
        wire.lines["value"] = Line(" ".join(words))


def _gradient(wire: Wire, options: Options) -> None:
    amount = wire.gradient
    if options.grads == "stored":
        if any(map(fans_out, wire.carried)):
            return  # only a Value stores a gradient, and this branch is not one
        amount = options.gradient(
            [n.outputs[0].target if n.is_constant else n for n in wire.carried]
        )
    if options.grads != "blank":
        wire.flow = amount
    if "sum" not in wire.target.notes or options.detail in ("op", "group"):  # networks are crowded
        wire.lines["grad"] = options.coloured(amount)


def _local(wire: Wire, options: Options, root_name: str) -> None:
    """The derivative of what leaves the box by what enters it, if each is one number."""
    box, carried = wire.target, wire.carried
    if len(carried) > 1 or len(box.results) > 1 or box.kind in ("repeat", "result"):
        return
    [result] = box.results
    inner = slopes(box.nodes, result)
    wire.flow = Amount(sum(inner[edge.target] * edge.partial for edge in wire.edges))
    above, below = label(result) if result.outputs else root_name, label(carried[0])
    is_named = above and below and len(above + below) <= LONGEST_NAMES
    wire.lines["grad"] = options.coloured(wire.flow, f"∂{above}/∂{below}" if is_named else "∂")
