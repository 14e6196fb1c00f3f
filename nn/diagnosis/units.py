"""Find a model's units and layers in its graph, however its `forward` is written.

A unit is a sum of terms `parameter * something`, whether made by `dot` or by `*` and `+`. Its
activation is whatever is then computed from that sum alone. Its layer is one more than the deepest
layer that feeds it.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from autograd import ops
from autograd.backward import backpropagate, topological_order
from autograd.support.listening import Listener
from autograd.value import Operand, Value
from nn.losses import RowLoss

SUMS = (ops.add, ops.subtract, ops.add_n)
CURVES = {"sigmoid", "tanh", "exp", "softplus", "atan", "erf"}  # they level off, with no kink
UNKNOWN = -inf  # the layer of a sum of plain zeros, which `max(0, net)` may have left in any layer


class Reading(NamedTuple):
    """What a unit did on one row."""

    net: float  # the weighted sum
    slope: float  # |d output / d net|
    delta: float  # d loss / d net
    pull: float  # |d loss / d output|


class Unit:
    """A weighted sum with its activation, over all the rows that were read."""

    layer = UNKNOWN
    is_curved = is_output = False

    def __init__(self, weights: list[Value], biases: list[Value]) -> None:
        self.weights, self.biases = weights, biases
        self.readings: list[Reading] = []


class Sum:
    """One weighted sum in the graph of one row."""

    is_open = True  # more terms may still be added
    is_curved = is_output = False

    def __init__(
        self, node: Value, weights: list[Value], inputs: list[float], layer: float
    ) -> None:
        self.node, self.weights, self.inputs, self.layer = node, weights, inputs, layer
        self.biases: list[Value] = []
        self.exits: dict[int, float] = {}  # slopes, by the serial number of each output


class Survey:
    """The units of a model, and the inputs that its first layer sees, gathered row by row."""

    def __init__(self, row_loss: RowLoss, parameters: Sequence[Value]) -> None:
        self.row_loss = row_loss
        self.parameters = {parameter.serial for parameter in parameters}
        self.unused = set(self.parameters)  # those that no row's loss was computed from
        self.units: dict[int, Unit] = {}  # by the serial number of the first weight
        self.inputs: list[list[float]] = []
        self.has_shortcuts = False  # as in x + layer(x)

    def read(self, x: list[float], t: list[float]) -> None:
        """Run one row forward and backward, and note what each unit did."""
        reader = Reader(self.parameters)
        outputs = reader.run(self.row_loss.model._outputs, x)
        reader.finish(outputs)
        self.has_shortcuts |= reader.has_shortcuts
        grads = backpropagate(topological_order([self.row_loss.of_outputs(outputs, t)]))
        self.unused = {serial for serial in self.unused if serial not in grads}
        layers: dict[int, float] = {}
        for found in reader.sums.values():
            key = found.weights[0].serial
            unit = self.units.setdefault(key, Unit(found.weights, found.biases))
            unit.layer = max(unit.layer, layers.setdefault(key, found.layer))  # at its first use
            unit.is_curved |= found.is_curved
            unit.is_output |= found.is_output
            slope = max(map(abs, found.exits.values()), default=0.0)
            pull = sum(abs(grads.get(serial, 0.0)) for serial in found.exits)
            delta = grads.get(found.node.serial, 0.0)
            unit.readings.append(Reading(found.node.raw_data, slope, delta, pull))
        if first := [found.inputs for found in reader.sums.values() if found.layer == 1]:
            self.inputs.append(max(first, key=len))

    def layers(self) -> dict[int, list[Unit]]:
        """The units of each layer, the first layer first."""
        found: dict[float, list[Unit]] = {}
        for unit in sorted(self.units.values(), key=lambda unit: unit.layer):
            if unit.layer != UNKNOWN:
                found.setdefault(unit.layer, []).append(unit)
        return dict(enumerate(found.values(), 1))  # a recurrent layer counts once


class Reader(Listener):
    """Hears each node as it is made, so it also knows of sums that an `if` then throws away."""

    def __init__(self, parameters: set[int]) -> None:
        self.parameters = parameters
        self.has_shortcuts = False
        self.sums: dict[int, Sum] = {}  # this and the next two are by a node's serial number
        self.depth: dict[int, float] = {}  # the deepest layer that a node is computed from
        self.owner: dict[int, tuple[Sum, float]] = {}  # its only source, and d node / d that sum

    def made(self, node: Value) -> None:
        super().made(node)
        if node.operation and not (self._starts_sum(node) or self._extends_sum(node)):
            self._follow(node)

    def finish(self, outputs: Sequence[Operand]) -> None:
        for found in self._leave(outputs):
            found.is_output = True

    def _starts_sum(self, node: Value) -> bool:
        if node.operation not in (ops.dot, ops.multiply):
            return False
        weights, inputs, bias = ops.split_dot(node.inputs)
        if not self._is_parameter(weights[0]):
            weights, inputs = inputs, weights
        if not self._is_parameter(weights[0]):
            return False
        numbers = [x if isinstance(x, float) else x.raw_data for x in inputs]
        self._leave(inputs)
        layer = 1 + self._deepest(inputs, 0 if any(numbers) else UNKNOWN)
        self._begin(Sum(node, self._only_parameters(weights), numbers, layer), bias)
        return True

    def _extends_sum(self, node: Value) -> bool:
        if node.operation not in SUMS or not (parts := self._open_sums(node.inputs)):
            return False
        computed = {x.serial for x in node.inputs if isinstance(x, Value) and x.operation}
        self.has_shortcuts |= len(computed) > len(parts)
        whole = self.sums.pop(parts[0].node.serial)
        del self.owner[whole.node.serial]
        whole.node = node
        self._begin(whole, node.inputs)
        return True

    def _begin(self, whole: Sum, terms: Sequence[Operand]) -> None:
        """Record a sum, which takes in the sums and the parameters among `terms`."""
        for part in self._open_sums(terms):
            del self.sums[part.node.serial], self.owner[part.node.serial]
            whole.weights += part.weights
            whole.inputs += part.inputs
            whole.biases += part.biases
            whole.layer = max(whole.layer, part.layer)
        whole.biases += self._only_parameters(terms)
        self._leave(terms)
        serial = whole.node.serial
        self.sums[serial], self.owner[serial] = whole, (whole, 1.0)
        self.depth[serial] = max(whole.layer, self._deepest(terms, UNKNOWN))

    def _follow(self, node: Value) -> None:
        """Carry the slope on through an activation, by the chain rule."""
        assert node.operation
        fed = {
            index: x
            for index, x in enumerate(node.inputs)
            if isinstance(x, Value) and x.serial in self.depth
        }
        if not fed:
            return
        self.depth[node.serial] = max(self.depth[x.serial] for x in fed.values())
        sources = {
            self.owner[x.serial][0] if x.serial in self.owner else None for x in fed.values()
        }
        if (source := sources.pop()) is None or sources:
            self._leave(node.inputs)
            return
        partials = node.operation.partials(*node.point)
        slope = sum(partials[index] * self.owner[x.serial][1] for index, x in fed.items())
        self.owner[node.serial] = source, slope
        source.is_open = False
        source.is_curved |= node.operation.name in CURVES

    def _leave(self, operands: Sequence[Operand]) -> list[Sum]:
        """These operands are used outside their units, and so are those units' outputs."""
        left = []
        for x in operands:
            if isinstance(x, Value) and x.serial in self.owner:
                source, source.exits[x.serial] = self.owner[x.serial]
                source.is_open = False
                left.append(source)
        return left

    def _open_sums(self, operands: Sequence[Operand]) -> list[Sum]:
        serials = dict.fromkeys(x.serial for x in operands if isinstance(x, Value))
        return [self.sums[s] for s in serials if s in self.sums and self.sums[s].is_open]

    def _deepest(self, operands: Sequence[Operand], default: float) -> float:
        depth = self.depth
        known = [depth[x.serial] for x in operands if isinstance(x, Value) and x.serial in depth]
        return max(known, default=default)

    def _is_parameter(self, x: Operand) -> bool:
        return isinstance(x, Value) and x.serial in self.parameters

    def _only_parameters(self, operands: Sequence[Operand]) -> list[Value]:
        return [x for x in operands if isinstance(x, Value) and x.serial in self.parameters]
