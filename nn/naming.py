"""What a network's parts are called: groups and labels in pictures, and keys in a state dict."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from autograd import ops
from autograd.support.floats import real
from autograd.support.grouping import Entry, Part, call_in
from autograd.support.wording import subscript
from autograd.value import Operand, Value
from nn.columns import in_order
from nn.module import Module


class Letters(NamedTuple):
    """A layer's letters. The neuron's number goes after each, or in the {} of `net`."""

    input: str = "x"
    weight: str = "w"
    bias: str = "b"
    net: str = "net{}"
    output: str = "y"


def name_layers(layers: Sequence["NamedLayer"]) -> None:
    """Two layers get the textbook's letters, and more are told apart by a superscript."""
    if len(layers) == 2:
        layers[0].name_parts(Letters("z", "v", "a", "net(y{})", "y"))
        layers[1].name_parts(Letters("y", "w", "b", "net(o{})", "o"))
    elif len(layers) > 2:
        for depth, layer in enumerate(layers, 1):
            up = f"({depth})".translate(str.maketrans("(0123456789)", "⁽⁰¹²³⁴⁵⁶⁷⁸⁹⁾"))
            layer.name_parts(Letters("z", "w" + up, "b" + up, "net" + up + "{}", "y" + up))


class NeuronPart(Part):
    """A neuron, with the labels of its weighted sum and its output."""

    def __init__(self, layer: Part, index: int, net: str, output: str) -> None:
        super().__init__(output, "neuron", layer, index)
        self.net = net


class NamedNeuron(Module):
    """Each call is a group, whose weighted sum and output have labels."""

    weights: list[Value]
    bias: Value | None

    def __init__(self) -> None:
        self.name_parts(Letters(), Part("layer", "layer"), 1, "")

    def __call__(self, x: Iterable[Operand]) -> Value:
        if self.column_names:
            x = in_order(x, self.column_names, "x")
        part = self._part
        output: Value = call_in(part, self.forward, tuple(x))  # a generator must run outside it
        if isinstance(output, Value) and output.group and output.group.part is part:
            _weighted_sum(output).label = part.net
            output.label = part.name
        return output

    def name_parts(self, letters: Letters, layer: Part, index: int, j: str) -> None:
        """Label this as neuron `index` of `layer`, with the subscript `j`."""
        self._part = NeuronPart(layer, index, letters.net.format(j), letters.output + j)
        home = Entry(self._part, Entry(layer))
        row = letters.weight + j + ("," if j and (len(j) > 1 or len(self.weights) > 9) else "")
        for i, weight in enumerate(self.weights, 1):
            weight.label, weight.group = row + subscript(i), home
        if self.bias is not None:
            self.bias.label, self.bias.group = letters.bias + j, home

    def _parts(self) -> dict[str, object]:
        return {"weight" if name == "weights" else name: v for name, v in vars(self).items()}


class NamedLayer(Module):
    """Each call is a group, whose inputs have labels. Its keys are those of PyTorch's `Linear`."""

    neurons: Sequence[NamedNeuron]

    def __init__(self) -> None:
        self.name_parts(Letters())

    def __call__(self, x: Iterable[Operand]) -> list[Value]:
        if self.column_names:
            x = in_order(x, self.column_names, "x")
        if type(self).forward.__module__ != "nn.layers":  # a subclass may take other rows
            return call_in(self._part, self.forward, x)  # type: ignore[no-any-return]
        row = self._row(x)
        outputs: list[Value] = call_in(self._part, self.forward, row)
        if float in map(type, row):  # a Value keeps its own label
            self._label_numbers(outputs)
        return outputs

    def _label_numbers(self, outputs: list[Value]) -> None:
        for output in outputs:
            if isinstance(output, Value) and (net := _weighted_sum(output)).operation is ops.dot:
                for copy, label in zip(ops.split_dot(net.inputs)[1], self._labels):
                    if isinstance(copy, Value) and copy.inputs and type(copy.inputs[0]) is float:
                        copy.label = label
                return

    def _row(self, x: Iterable[Operand]) -> list[Operand]:
        try:
            row = [number if isinstance(number, Value) else real(number) for number in x]
        except TypeError as error:
            raise type(error)(
                f"expected one row of numbers, such as [x] (predict takes many rows): {error}"
            ) from None
        if len(row) != len(self._labels):
            raise ValueError(f"expected a row of {len(self._labels)} inputs, got {len(row)}")
        return row

    def name_parts(self, letters: Letters) -> None:
        """Label the inputs, and each neuron's nodes."""
        self._part = Part("layer", "layer")
        count = len(self.neurons[0].weights)
        self._labels = tuple(letters.input + subscript(i + 1) for i in range(count))
        for j, neuron in enumerate(self.neurons, 1):
            neuron.name_parts(letters, self._part, j, subscript(j))

    def _parts(self) -> dict[str, object]:
        own = {name: v for name, v in vars(self).items() if name not in ("neurons", "_labels")}
        if any(type(neuron).__module__ != "nn.layers" for neuron in self.neurons):
            return {"neurons": self.neurons, **own}
        rest = [dict(vars(neuron)) for neuron in self.neurons]  # an activation may learn too
        weight, bias = ([parts.pop(name) for parts in rest] for name in ("weights", "bias"))
        return {"weight": weight, "bias": bias, "neurons": rest, **own}


def _weighted_sum(node: Value) -> Value:
    """Go back from a neuron's output, through its activation, to its `dot`."""
    while node.operation is not ops.dot:
        for x in node.inputs:
            if isinstance(x, Value) and x.group is node.group:
                node = x
                break
        else:
            break
    return node
