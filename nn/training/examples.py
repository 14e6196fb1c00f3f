"""Read the inputs and targets of a run, and refuse those that the model could never match."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

from autograd.value import Operand, Value
from nn.columns import Names
from nn.data import NUMBER_THE_CLASSES, Table, one_hot, read_table
from nn.losses import STOCK_LOSSES, SUM_SLACK, binary_cross_entropy, cross_entropy
from nn.memo import current_plans
from nn.module import Module

Loss = Callable[[Any, Any], object]  # (outputs, targets), which users annotate in many ways
RANGES = {"sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0), "relu": (0.0, inf)}


class Examples(NamedTuple):
    """Rows of inputs and of targets, and outputs like those that the model gives for a row."""

    inputs: Table
    targets: Table
    outputs: list[Operand]


def read_examples(
    model: Module, X: object, y: object, loss: Loss, training: Examples | None = None
) -> Examples:
    """Class indices become rows of 0 and 1. With `training`, these are its validation rows."""
    prefix = "validation " if training else ""
    input_names: Names | None = model.column_names or (training.inputs.names if training else None)
    inputs = read_table(X, prefix + "X", input_names)
    targets = read_table(y, prefix + "y", training.targets.names if training else None)
    if inputs.height != targets.height:
        raise ValueError(f"{prefix}X has {inputs.height} rows but y has {targets.height}")
    if training and inputs.width != training.inputs.width:
        raise ValueError(
            f"validation X has {inputs.width} columns but X has {training.inputs.width}"
        )
    outputs = training.outputs if training else _first_outputs(model, inputs)
    if targets.was_flat and len(outputs) > 1:
        targets = one_hot(targets, len(outputs), prefix + "y")
    elif loss in STOCK_LOSSES:
        _check_targets(targets, outputs, loss, prefix + "y")
    if training and targets.width != training.targets.width:
        raise ValueError(
            f"validation y has {targets.width} columns but y has {training.targets.width}"
        )
    return Examples(inputs, targets, outputs)


def _first_outputs(model: Module, inputs: Table) -> list[Operand]:
    """One eager row can cost more than a compiled epoch, so a compiled model keeps its outputs."""
    if not (plans := current_plans(model, "loss")):
        return model._first_outputs(inputs)
    return plans.recall(
        "outputs", lambda: [*map(_without_graph, model._first_outputs(inputs))], inputs.width
    )


def _without_graph(output: Operand) -> Operand:
    """The same op on the same numbers, as leaves."""
    if not (isinstance(output, Value) and output.operation):
        return output
    return Value.apply(output.operation, [*map(Value, output.point[1:])])


def _check_targets(targets: Table, outputs: Sequence[Operand], loss: Loss, name: str) -> None:
    """Refuse targets that the outputs cannot reach or the loss does not take."""
    if targets.width != len(outputs):
        raise ValueError(
            f"the model has {len(outputs)} outputs but the rows of {name} have {targets.width}: "
            "give one target per output, or a flat y of class indices, such as np.ravel(y)"
        )
    least, most = targets.extremes
    takes_probabilities = loss in (binary_cross_entropy, cross_entropy)
    for k, output in enumerate(outputs):
        kind = "sigmoid" if takes_probabilities else getattr(output, "op", "")
        (low, high), column = RANGES.get(kind, (-inf, inf)), targets.cells[k :: targets.width]
        if (least < low or most > high) and (min(column) < low or max(column) > high):
            row = next(i for i, t in enumerate(column) if not low <= t <= high)
            advice = 'scale y, or use a squared error on a model built with output="linear"'
            if targets.width == 1 and len({*column}) == 2:
                advice += f". If these are two classes, write {NUMBER_THE_CLASSES}"
            elif targets.width == 1 and not any(t % 1 for t in column):
                advice += ". If these are classes, the model needs an output for each"
            raise ValueError(
                f"row {row} of {name} has {column[row]:g}, outside [{low:g}, {high:g}]: {advice}"
            )
    if loss is cross_entropy and targets.width > 1:
        for row, total in enumerate(map(sum, zip(*[iter(targets.cells)] * targets.width))):
            if abs(total - 1) > SUM_SLACK:
                raise ValueError(f"row {row} of {name} must sum to 1 for cross_entropy")
