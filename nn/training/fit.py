"""`fit`: check the data, then run epochs on the eager or the compiled path."""

import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

from autograd import compiler
from autograd.backward import topological_order
from autograd.support.floats import at_least_one
from autograd.support.listening import TraceError
from autograd.value import Value
from nn.data import Table, one_hot, read_table
from nn.ingredients import ingredients
from nn.losses import (
    STOCK_LOSSES,
    SUM_SLACK,
    RowLoss,
    binary_cross_entropy,
    cross_entropy,
    half_squared_error,
)
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer
from nn.options import seeded

RANGES = {"sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0), "relu": (0.0, float("inf"))}


class History:
    """`.loss` holds the mean row loss seen in each epoch; `.compiled` says which path ran."""

    def __init__(self, compiled: bool) -> None:
        self.loss: list[float] = []
        self.compiled = compiled

    def __repr__(self) -> str:
        last = f", last loss {self.loss[-1]:.4g}" if self.loss else ""
        return (
            f"<History of {len(self.loss)} {'compiled' if self.compiled else 'eager'} epochs{last}>"
        )


def fit(
    model: Module,
    X: Any,
    y: Any,
    optimizer: Optimizer,
    *,
    loss: Callable[[Any, Any], Any] = half_squared_error,
    epochs: int = 1,
    batch_size: int | None = 1,
    shuffle: bool = True,
    seed: int | None = None,
    on_epoch: Callable[[History], object] | None = None,
    jit: bool | None = None,
    progress: bool = True,
) -> History:
    """Train `model` on the rows of `X` and `y`, one optimiser step per batch's mean loss.

    A flat `y` holds one target per row for one output, and class indices for several.
    `batch_size=None` is all rows. `on_epoch(history)` sees the current weights, may change
    `optimizer.lr`, and stops the run by returning true. `jit=None` compiles when the `jit` extra
    is installed and the model, loss and optimiser are the library's own; True compiles yours too.
    """
    inputs, targets = read_table(X, "X"), read_table(y, "y")
    if inputs.height != targets.height:
        raise ValueError(f"X has {inputs.height} rows but y has {targets.height}")
    epochs = 0 if epochs == 0 else at_least_one(epochs, "epochs")
    batch = inputs.height if batch_size is None else at_least_one(batch_size, "batch_size")
    outputs = model._first_outputs(inputs)
    if targets.was_flat and len(outputs) > 1:
        targets = one_hot(targets, len(outputs))
    elif loss in STOCK_LOSSES:
        _check_targets(targets, outputs, loss)
    parameters = model.parameters()
    row_loss = RowLoss(model, loss)
    _check_optimizer(optimizer, parameters, row_loss.of_outputs(outputs, targets.row(0)))
    trainer = _trainer(jit, row_loss, inputs, targets, optimizer, min(batch, inputs.height))
    history, random = History(not isinstance(trainer, EagerTrainer)), seeded(seed)
    bar = _progress_bar(epochs * inputs.height, progress)
    try:
        optimizer.zero_grad()
        for epoch in range(1, epochs + 1):
            # A random key for each row: NumPy and plain Python sort these into the same order.
            keys = memoryview(random.randbytes(8 * inputs.height)).cast("Q") if shuffle else None
            try:
                total = trainer.epoch(keys, bar.update)
            except FloatingPointError as error:
                advice = "lower lr, or scale the data"
                if loss is binary_cross_entropy and getattr(outputs[0], "op", None) != "sigmoid":
                    advice = 'this loss needs outputs in [0, 1], as output="sigmoid" gives'
                message = f"training diverged in epoch {epoch} ({error}): {advice}"
                raise FloatingPointError(message) from None
            history.loss.append(total / inputs.height)
            bar.set_postfix_str(f"epoch {epoch}, loss {history.loss[-1]:.4g}", refresh=False)
            if on_epoch:
                trainer.store()
                if on_epoch(history):
                    break
    finally:
        trainer.store()
        bar.close()
        optimizer.zero_grad()
        for parameter in parameters:
            parameter.raw_grad = 0.0
    return history


def _trainer(
    jit: bool | None,
    row_loss: RowLoss,
    inputs: Table,
    targets: Table,
    optimizer: Optimizer,
    batch: int,
) -> Any:
    job = row_loss, inputs, targets, optimizer, batch
    is_stock = type(optimizer) in (SGD, Adam) and row_loss.loss in STOCK_LOSSES
    if jit is None and is_stock and compiler.is_installed():
        is_stock = ingredients(row_loss.model) is not None
    else:
        is_stock = False
    if jit or is_stock:
        compiler.require_extra()
        from nn.training.compiled import CompiledTrainer

        with nullcontext() if jit else suppress(TraceError):  # such as a graph past the limits
            return CompiledTrainer(*job)
    return EagerTrainer(*job)


class EagerTrainer:
    """Epochs by `backward()` and `step()`. `CompiledTrainer` has the same two methods."""

    def __init__(
        self,
        row_loss: RowLoss,
        inputs: Table,
        targets: Table,
        optimizer: Optimizer,
        batch: int,
    ) -> None:
        self.loss_of: Callable[[int], Value] = lambda i: row_loss(inputs.row(i), targets.row(i))
        self.rows, self.optimizer, self.batch = inputs.height, optimizer, batch

    def epoch(self, keys: memoryview | None, advance: Callable[[int], object]) -> float:
        """Visit the rows, in the order of their random keys if any, and return the total loss."""
        order = [*range(self.rows)]
        if keys:
            order.sort(key=keys.__getitem__)
        self.optimizer.zero_grad()
        total = 0.0
        for start in range(0, self.rows, self.batch):
            rows = order[start : start + self.batch]
            for row in rows:  # one graph at a time, as leaves accumulate
                loss = self.loss_of(row)
                (loss / len(rows)).backward()
                total += loss.data
                advance(1)
            self.optimizer.step()
        return total

    def store(self) -> None:
        """Bring the parameters up to date, which on this path they always are."""


def _check_targets(targets: Table, outputs: list[Any], loss: Callable[[Any, Any], Any]) -> None:
    """Refuse targets that the outputs cannot reach or the loss does not take."""
    if targets.width != len(outputs):
        raise ValueError(
            f"the model has {len(outputs)} outputs but the rows of y have {targets.width}: "
            "give one target per output, or a flat y of class indices"
        )
    least, most = targets.extremes
    for k, output in enumerate(outputs):
        kind = (
            "sigmoid"
            if loss in (binary_cross_entropy, cross_entropy)
            else getattr(output, "op", None)
        )
        if kind in RANGES:
            (low, high), column = RANGES[kind], targets.cells[k :: targets.width]
            if (least < low or most > high) and (min(column) < low or max(column) > high):
                row = next(i for i, t in enumerate(column) if not low <= t <= high)
                raise ValueError(
                    f"row {row} of y has {column[row]:g}, outside [{low:g}, {high:g}]: scale y, or "
                    'use a squared error on a model built with output="linear"'
                )
    if loss is cross_entropy and targets.width > 1:
        for row, total in enumerate(map(sum, zip(*[iter(targets.cells)] * targets.width))):
            if abs(total - 1) > SUM_SLACK:
                raise ValueError(f"row {row} of y must sum to 1 for cross_entropy")


def _check_optimizer(optimizer: Optimizer, parameters: list[Value], loss: Value) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"expected an optimiser such as nn.SGD(model.parameters(), lr), got {optimizer!r}"
        )
    strangers = set(optimizer.params).difference(parameters)
    if strangers and strangers.difference(topological_order([loss])):
        raise ValueError(
            "the optimiser holds parameters that are not this model's: "
            "make it from this model's parameters()"
        )


def _progress_bar(rows: int, wanted: bool) -> Any:
    from tqdm import tqdm

    visible = wanted and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))
    return tqdm(total=rows, unit="row", unit_scale=True, delay=0.5, disable=not visible)
