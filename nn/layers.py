"""`Neuron`, `Layer` and `MLP`. There is no calculus here: the gradients come out of the graph."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from itertools import pairwise
from operator import iadd, index
from random import Random
from typing import Any

from autograd.backward import topological_order
from autograd.recording import clock
from autograd.value import Tag, Value, dot, fan_out
from nn.module import Module

Activation = str | Callable[[Value], Value]
Row = Iterable[Value | float]
ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "sigmoid": Value.sigmoid,
    "tanh": Value.tanh,
    "relu": Value.relu,
    "linear": lambda net: net,
}
_OWN = {"weights", "bias", "_net_tag", "_output_tag"}  # the attributes of a plain Neuron


class Neuron(Module):
    """`activation(dot(weights, x) + bias)`, as one Value."""

    def __init__(
        self,
        n_in: int,
        *,
        activation: Activation = "sigmoid",
        bias: bool = True,
        seed: int | None = None,
    ) -> None:
        if not (callable(activation) or activation in ACTIVATIONS):
            raise ValueError(
                f"activation is one of {[*ACTIVATIONS]} or a function, got {activation!r}"
            )
        # This spread keeps the variance of the signal steady from layer to layer.
        spread = ((2 if activation == "relu" else 1) / positive_int(n_in, "n_in")) ** 0.5
        gauss = seeded(seed).gauss
        self.weights = [Value(gauss(0.0, spread)) for _ in range(n_in)]
        self.bias = Value(0.0) if bias else None
        self.activation = activation
        self._name("w", "b", "net", "y", "", (object(), 1))

    def forward(self, x: Row) -> Value:
        """The output for one row of inputs."""
        net = dot(self.weights, x, self.bias)
        net._tag = self._net_tag
        if isinstance(self.activation, str):
            output = ACTIVATIONS[self.activation](net)
        else:
            era = clock.new_era()
            output = self.activation(net)
            if not isinstance(output, Value):  # as in `lambda x: x if x > 0 else 0`
                output = Value(output)
            for node in topological_order([output], lambda n: n.inputs if n._era >= era else ()):
                if node._era >= era:
                    node._tag = Tag(node.label, net._tag.group)
        output._tag = self._output_tag
        return output

    def _name(self, w: str, b: str, net: str, y: str, j: str, group: tuple[object, int]) -> None:
        """Label the nodes, with subscript `j`, and tag them as one neuron for drawings."""
        row = w + j + ("," if j and (len(j) > 1 or len(self.weights) > 9) else "")
        for i, weight in enumerate(self.weights, 1):
            weight._tag = Tag(row + _subscript(i), group)
        if self.bias is not None:
            self.bias._tag = Tag(b + j, group)
        self._net_tag, self._output_tag = Tag(net.format(j), group), Tag(y + j, group)

    def _parts(self) -> dict[str, Any]:
        return {"weight" if name == "weights" else name: v for name, v in vars(self).items()}

    def _is_stock(self) -> bool:
        return _unchanged(self, Neuron) and isinstance(self.activation, str)

    def _blueprint(self) -> list[Any]:
        return [self.activation, self.bias, *self.weights]

    def __repr__(self) -> str:
        return f"Neuron({len(self.weights)}, activation={self.activation!r})"


class Layer(Module):
    """`n_out` neurons on the same inputs: one REPEAT node per input, one `dot` node per neuron."""

    def __init__(
        self,
        n_in: int,
        n_out: int,
        *,
        activation: Activation = "sigmoid",
        bias: bool = True,
        seed: int | None = None,
    ) -> None:
        random = seeded(seed)
        self.neurons = [
            Neuron(n_in, activation=activation, bias=bias, seed=random.getrandbits(64))
            for _ in range(positive_int(n_out, "n_out"))
        ]
        self._name("x", "w", "b", "net{}", "y")

    def forward(self, x: Row) -> list[Value]:
        """One output per neuron, for one row of inputs."""
        try:
            copies = tuple(map(fan_out, x))
        except TypeError as error:
            raise type(error)(
                f"expected one row of numbers, such as [x] (predict takes many rows): {error}"
            ) from None
        if len(copies) != len(self._input_tags):
            raise ValueError(f"expected a row of {len(self._input_tags)} inputs, got {len(copies)}")
        for copy, tag in zip(copies, self._input_tags):
            if type(copy.inputs[0]) is float:  # a Value keeps its own label
                copy._tag = tag
        return [neuron.forward(copies) for neuron in self.neurons]

    def _name(self, x: str, w: str, b: str, net: str, y: str) -> None:
        self._input_tags = [Tag(x + _subscript(i + 1)) for i in range(len(self.neurons[0].weights))]
        layer = object()
        for j, neuron in enumerate(self.neurons, 1):
            neuron._name(w, b, net, y, _subscript(j), (layer, j))

    def _parts(self) -> dict[str, Any]:
        own = {name: v for name, v in vars(self).items() if name not in ("neurons", "_input_tags")}
        if any(type(neuron) is not Neuron for neuron in self.neurons):
            return {"neurons": self.neurons, **own}
        weight, bias = [n.weights for n in self.neurons], [n.bias for n in self.neurons]
        rest = [{k: v for k, v in vars(n).items() if k not in _OWN} for n in self.neurons]
        return {"weight": weight, "bias": bias, "neurons": rest, **own}  # an activation may learn

    def _is_stock(self) -> bool:
        return _unchanged(self, Layer) and all(neuron._is_stock() for neuron in self.neurons)

    def _blueprint(self) -> list[Any]:
        return reduce(iadd, [neuron._blueprint() for neuron in self.neurons], [Layer])

    def __repr__(self) -> str:
        sizes = f"{len(self._input_tags)}, {len(self.neurons)}"
        return f"Layer({sizes}, activation={self.neurons[0].activation!r})"


class MLP(Module):
    """A multilayer perceptron. `sizes` counts the inputs, then each layer's neurons.

    `output` is the last layer's activation; None means the same as `activation`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        *_: None,
        activation: Activation = "sigmoid",
        output: Activation | None = None,
        bias: bool = True,
        seed: int | None = None,
    ) -> None:
        if _ or not isinstance(sizes, Iterable):
            flat = [
                n for part in (sizes, *_) for n in (part if isinstance(part, Iterable) else [part])
            ]
            example = flat if all(isinstance(n, int) for n in flat) and flat[1:] else [2, 4, 1]
            raise TypeError(f"give MLP its sizes as one list, and options by name: MLP({example})")
        sizes = [positive_int(n, "each size") for n in sizes]
        if len(sizes) < 2:
            raise ValueError(f"sizes needs the inputs and at least one layer, got {sizes}")
        activations = [activation] * (len(sizes) - 2) + [activation if output is None else output]
        random = seeded(seed)
        self.layers = [
            Layer(n_in, n_out, activation=f, bias=bias, seed=random.getrandbits(64))
            for (n_in, n_out), f in zip(pairwise(sizes), activations)
        ]
        if len(self.layers) == 2:
            self.layers[0]._name("z", "v", "a", "net(y{})", "y")
            self.layers[1]._name("y", "w", "b", "net(o{})", "o")
        elif len(self.layers) > 2:
            for depth, layer in enumerate(self.layers, 1):
                up = f"({depth})".translate(str.maketrans("(0123456789)", "⁽⁰¹²³⁴⁵⁶⁷⁸⁹⁾"))
                layer._name("z", "w" + up, "b" + up, "net" + up + "{}", "y" + up)

    def forward(self, x: Row) -> list[Value]:
        """The last layer's outputs for one row of inputs."""
        outputs: Any = x
        for layer in self.layers:
            outputs = layer(outputs)
        return [*outputs]

    def _is_stock(self) -> bool:
        return _unchanged(self, MLP) and all(
            isinstance(layer, Module) and layer._is_stock() for layer in self.layers
        )

    def _blueprint(self) -> list[Any]:
        return reduce(iadd, [layer._blueprint() for layer in self.layers], [])

    def __repr__(self) -> str:
        return f"MLP({', '.join(map(repr, self.layers))})"


def positive_int(number: Any, name: str) -> int:
    if not hasattr(type(number), "__index__"):
        raise TypeError(f"{name} must be a whole number, got {number!r}")
    if number < 1:
        raise ValueError(f"{name} must be at least 1, got {number}")
    return index(number)


def seeded(seed: int | None) -> Random:
    return Random(None if seed is None else index(seed))


def _unchanged(module: Module, kind: type) -> bool:
    return type(module) is kind and "forward" not in vars(module)


@cache
def _subscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
