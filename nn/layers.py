"""`Neuron`, `Layer` and `MLP`. There is no calculus here: the gradients come out of the graph.

The base classes in `naming.py` only label the nodes for pictures and the weights for files.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from autograd import Value, dot, ops
from autograd.support.floats import at_least_one, real
from autograd.value import Operand, unary
from nn.module import Module
from nn.naming import NamedLayer, NamedNeuron, name_layers
from nn.options import layer_sizes, seeded

Activation = str | Callable[[Value], Operand]
Row = Iterable[Operand]
ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "sigmoid": Value.sigmoid,
    "tanh": Value.tanh,
    "relu": Value.relu,
    "linear": lambda net: net,
}


class Neuron(NamedNeuron):
    """y = f(w · x + b), as one Value."""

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
        spread = ((2 if activation == "relu" else 1) / at_least_one(n_in, "n_in")) ** 0.5
        gauss = seeded(seed).gauss
        self.weights = [Value(gauss(0.0, spread)) for _ in range(n_in)]
        self.bias = Value(0.0) if bias else None
        self.activation = activation
        super().__init__()

    def forward(self, x: Row) -> Value:
        """The output for one row of inputs."""
        f = ACTIVATIONS[self.activation] if isinstance(self.activation, str) else self.activation
        y = f(dot(self.weights, x, self.bias))
        return y if isinstance(y, Value) else Value(y)  # f may be `lambda x: x if x > 0 else 0`

    def __repr__(self) -> str:
        return f"Neuron({len(self.weights)}, activation={self.activation!r})"


class Layer(NamedLayer):
    """y = f(W x + b): `n_out` neurons on the same inputs."""

    neurons: list[Neuron]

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
            for _ in range(at_least_one(n_out, "n_out"))
        ]
        super().__init__()

    def forward(self, x: Row) -> list[Value]:
        """One output per neuron. Every neuron uses each input, so each input gets a REPEAT."""
        copies = tuple([fan_out(number) for number in x])
        return [neuron(copies) for neuron in self.neurons]

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.weights)}, {len(self.neurons)}, activation={first.activation!r})"


def fan_out(x: Operand) -> Value:
    """A REPEAT node over `x`. Each use of it is a branch."""
    return unary(ops.repeat, x if isinstance(x, Value) else real(x))


class MLP(Module):
    """A multilayer perceptron. `sizes` counts the inputs, then each layer's neurons.

    `output` is the last layer's activation; None means the same as `activation`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        *misplaced: None,
        activation: Activation = "sigmoid",
        output: Activation | None = None,
        bias: bool = True,
        seed: int | None = None,
    ) -> None:
        sizes = layer_sizes(sizes, *misplaced)
        activations = [activation] * (len(sizes) - 2) + [activation if output is None else output]
        random = seeded(seed)
        self.layers = [
            Layer(n_in, n_out, activation=f, bias=bias, seed=random.getrandbits(64))
            for (n_in, n_out), f in zip(pairwise(sizes), activations)
        ]
        name_layers(self.layers)

    def forward(self, x: Row) -> list[Value]:
        """The last layer's outputs for one row of inputs."""
        for layer in self.layers:
            x = layer(x)
        return [*x]  # type: ignore[list-item]

    def __repr__(self) -> str:
        return f"MLP({', '.join(map(repr, self.layers))})"
