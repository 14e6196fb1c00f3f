"""`deltas`: the δ of backpropagation, read off the graph."""

from autograd import ops
from autograd.backward import backpropagate, topological_order
from autograd.support.grouping import neuron_of
from autograd.value import Value
from nn.losses import RowLoss, half_squared_error
from nn.module import Module
from nn.training.examples import Loss


def deltas(
    model: Module, x: object, t: object, loss: Loss = half_squared_error
) -> list[list[float]]:
    """d loss / d (weighted input) of every neuron, a list per layer. It changes no `.grad`.

    `x` is one row of inputs, and `t` its targets.
    """
    outputs = model._outputs(x)
    grads = backpropagate(topological_order([RowLoss(model, loss).of_outputs(outputs, t)]))
    layers: dict[object, dict[int, float]] = {}
    for node in topological_order(y for y in outputs if isinstance(y, Value)):
        if node.operation is ops.dot and (neuron := neuron_of(node)):
            layers.setdefault(neuron.layer, {}).setdefault(
                neuron.index, grads.get(node.serial, 0.0)
            )
    return [[found.get(j + 1, 0.0) for j in range(max(found))] for found in layers.values()]
