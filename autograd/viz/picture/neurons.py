"""Find a neuron's parts in a graph: its weighted sum, its weights and bias, and its activation."""

from collections.abc import Iterable, Sequence

from autograd import ops
from autograd.viz.graph import Edge, Node
from autograd.viz.picture import signs
from autograd.viz.picture.parts import Box, is_weighted_sum, origin


def weight_on(edge: Edge) -> Node | None:
    """The weight that multiplies this input of a weighted sum."""
    weights, inputs, _ = ops.split_dot(tuple(edge.target.inputs))
    position = edge.index - len(weights)
    is_input = 0 <= position < len(inputs) and is_weighted_sum(edge.target)
    return origin(weights[position].source) if is_input else None


def bias_of(net: Node) -> Node | None:
    return origin(net.inputs[-1].source) if len(net.inputs) % 2 else None


def parameters(nets: Iterable[Node]) -> list[Node]:
    """The weights and biases of these weighted sums, each once."""
    found: dict[Node, None] = {}
    for net in nets:
        weights, _, bias = ops.split_dot(tuple(net.inputs))
        found |= dict.fromkeys(origin(edge.source) for edge in weights + bias)
    return [*found]


def activation(box: Box) -> str:
    """The sign of its neurons' activation: Σ if they have none, and f if it takes several ops."""
    last = next((node for node in reversed(box.steps) if node.group), box.steps[-1])
    if is_weighted_sum(last):
        return "Σ"
    is_single = len(last.inputs) == 1 and is_weighted_sum(origin(last.inputs[0].source))
    return signs.sign(last) if is_single else "f"


def slopes(nodes: Sequence[Node], result: Node) -> dict[Node, float]:
    """d result / d node in one box: the edges' derivatives, multiplied along each path."""
    found: dict[Node, float] = {}
    for node in reversed(nodes):
        inside = [edge for edge in node.outputs if edge.target in found]
        found[node] = 1.0 if node is result else sum(found[e.target] * e.partial for e in inside)
    return found
