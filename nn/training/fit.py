"""`fit`: check the data, then run epochs on the eager or the compiled path."""

import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from math import isnan
from operator import is_
from typing import TYPE_CHECKING, NoReturn

from autograd import compiler
from autograd.backward import topological_order
from autograd.support.floats import at_least_one
from autograd.support.listening import TraceError
from autograd.value import Value
from nn.data import Table
from nn.losses import STOCK_LOSSES, RowLoss, binary_cross_entropy, half_squared_error
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer
from nn.options import seeded
from nn.stock import is_stock
from nn.training.baseline import constant_loss, numbers_of
from nn.training.examples import Examples, Loss, read_examples
from nn.training.history import History, LastFit, name_of

if TYPE_CHECKING:
    from tqdm import tqdm

    from nn.training.compiled import CompiledTrainer


def fit(
    model: Module,
    X: object,
    y: object,
    optimizer: Optimizer,
    *,
    loss: Loss = half_squared_error,
    epochs: int = 1,
    batch_size: int | None = 1,
    shuffle: bool = True,
    seed: int | None = None,
    validation: tuple[object, object] | None = None,
    on_epoch: Callable[[History], object] | None = None,
    jit: bool | None = None,
    progress: bool = True,
) -> History:
    """Train `model` on the rows of `X` and `y`, one optimiser step per batch's mean loss.

    A flat `y` holds one target per row for one output, and class indices for several.
    `batch_size=None` is all rows. `validation=(X, y)` is scored after each epoch, and never trained
    on. `on_epoch(history)` sees the current weights, may change `optimizer.lr`, and stops the run
    by returning true. `jit=None` compiles when the `jit` extra is installed and the model, loss and
    optimiser are the library's own; True compiles yours too.
    """
    inputs, targets, outputs = training = read_examples(model, X, y, loss)
    held_out = None if validation is None else _read_validation(model, validation, loss, training)
    epochs = 0 if epochs == 0 else at_least_one(epochs, "epochs")
    batch = inputs.height if batch_size is None else at_least_one(batch_size, "batch_size")
    parameters = model.parameters()
    row_loss = RowLoss(model, loss)
    row_loss.of_outputs(outputs, targets.row(0))  # which refuses a loss of the wrong kind
    check_optimizer(optimizer, parameters, lambda: row_loss(inputs.row(0), targets.row(0)))
    trainer = choose_trainer(jit, row_loss, inputs, targets, optimizer, min(batch, inputs.height))
    kept = targets._replace(cells=memoryview(targets.cells.tobytes()).cast("d"))  # y may change
    find_baseline = partial(constant_loss, loss, kept, numbers_of(outputs))
    history = History(not isinstance(trainer, EagerTrainer), find_baseline, name_of(loss))
    vars(optimizer)["last_fit"] = LastFit(batch, name_of(loss))  # for `diagnose`
    random = seeded(seed)
    if inputs.names and not model.column_names:
        vars(model)["column_names"] = inputs.names  # which works on a frozen dataclass too
    bar = _progress_bar(epochs * inputs.height, progress)
    try:
        for epoch in range(1, epochs + 1):
            # A random key for each row: NumPy and plain Python sort these into the same order.
            keys = memoryview(random.randbytes(8 * inputs.height)).cast("Q") if shuffle else None
            try:
                total = trainer.epoch(keys, bar.update)
            except FloatingPointError as error:
                if history.compiled and not is_stock(model):
                    _run_a_bad_row(trainer, inputs, targets)
                advice = "lower lr, or scale the data. nn.diagnose can tell which"
                if loss is binary_cross_entropy and getattr(outputs[0], "op", None) != "sigmoid":
                    advice = 'this loss needs outputs in [0, 1], as output="sigmoid" gives'
                message = f"training diverged in epoch {epoch} ({error}): {advice}"
                raise FloatingPointError(message) from None
            history.loss.append(total / inputs.height)
            if held_out:
                total = trainer.total_loss(held_out.inputs, held_out.targets)
                history.validation_loss.append(total / held_out.inputs.height)
            bar.set_postfix_str(f"epoch {epoch}, loss {history.loss[-1]:.4g}", refresh=False)
            if on_epoch:
                trainer.store()
                if on_epoch(history):
                    break
    finally:
        trainer.store()
        bar.close()
        for parameter in [*parameters, *optimizer.params]:
            parameter.raw_grad = 0.0
    return history


def _run_a_bad_row(
    trainer: "EagerTrainer | CompiledTrainer", inputs: Table, targets: Table
) -> None:
    """Compiled code gives NaN where a row would raise, as for a bad index. Let that row raise."""
    rows = range(inputs.height)
    while half := rows[: len(rows) // 2]:
        is_bad = isnan(trainer.total_loss(inputs.take(half), targets.take(half)))
        rows = half if is_bad else rows[len(half) :]
    try:
        trainer.row_loss(inputs.row(rows[0]), targets.row(rows[0]))
    except IndexError as error:
        raise IndexError(f"row {rows[0]}: {error}") from None


def _read_validation(model: Module, pair: object, loss: Loss, training: Examples) -> Examples:
    if not (isinstance(pair, (tuple, list)) and len(pair) == 2):
        raise TypeError(f"validation must be a pair (X, y) of held-out rows, got {pair!r:.60}")
    return read_examples(model, pair[0], pair[1], loss, training)


def choose_trainer(
    jit: bool | None,
    row_loss: RowLoss,
    inputs: Table,
    targets: Table,
    optimizer: Optimizer,
    batch: int,
) -> "EagerTrainer | CompiledTrainer":
    job = row_loss, inputs, targets, optimizer, batch
    has_stock_parts = type(optimizer) in (SGD, Adam) and row_loss.loss in STOCK_LOSSES
    may_compile = jit is None and has_stock_parts and compiler.is_installed()
    if jit or (may_compile and is_stock(row_loss.model)):
        compiler.require_extra()
        from nn.training.compiled import CompiledTrainer

        with nullcontext() if jit else suppress(TraceError):  # such as a graph past the limits
            return CompiledTrainer(*job)
    return EagerTrainer(*job)


class EagerTrainer:
    """Epochs by `backward()` and `step()`. `CompiledTrainer` has the same three methods."""

    def __init__(
        self,
        row_loss: RowLoss,
        inputs: Table,
        targets: Table,
        optimizer: Optimizer,
        batch: int,
    ) -> None:
        self.loss_of: Callable[[int], Value] = lambda i: row_loss(inputs.row(i), targets.row(i))
        self.row_loss = row_loss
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

    def total_loss(self, inputs: Table, targets: Table) -> float:
        """The loss of other rows, with no step."""
        rows = range(inputs.height)
        return sum(self.row_loss(inputs.row(i), targets.row(i)).raw_data for i in rows)

    def store(self) -> None:
        """Bring the parameters up to date, which on this path they always are."""


def check_optimizer(
    optimizer: Optimizer, parameters: list[Value], loss: Callable[[], Value]
) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"expected an optimiser such as nn.SGD(model.parameters(), lr), got {optimizer!r}"
        )
    if len(parameters) == len(optimizer.params) and all(map(is_, parameters, optimizer.params)):
        return
    strangers = {p.serial for p in optimizer.params} - {p.serial for p in parameters}
    if strangers and strangers - {node.serial for node in topological_order([loss()])}:
        raise ValueError(
            "the optimiser holds parameters that are not this model's: "
            "make it from this model's parameters()"
        )


def _progress_bar(rows: int, wanted: bool) -> "tqdm[NoReturn]":
    from tqdm import tqdm

    visible = wanted and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))
    return tqdm(total=rows, unit="row", unit_scale=True, delay=0.5, disable=not visible)
