"""Trace a model, its loss and an optimiser's rule, unless their plans are there already."""

from collections.abc import Callable, Mapping, Sequence

from autograd.calculus.discarding import shield
from autograd.compiler.front.reach import Walk
from autograd.compiler.front.repeatable import repeatable_trace
from autograd.compiler.trace import Trace, trace
from autograd.value import Operand, Value
from nn.data import Table
from nn.losses import STOCK_LOSSES, RowLoss
from nn.memo import Plans, memo_of, plans_of
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer
from nn.stock import is_stock

Traced = tuple[Plans, Callable[[], Trace]]  # the plans so far, and how to get the trace for another


def trace_outputs(model: Module, rows: Table) -> Traced:
    model._first_outputs(rows)  # which explains a row that does not fit
    return _traced(model, "outputs", rows.width, model._outputs, rows.row(0), {})


def trace_loss(row_loss: RowLoss, inputs: Table, targets: Table) -> Traced:
    """Its inputs are those of a row, and then the row's targets."""

    def loss_of(cells: list[Value]) -> list[Value]:
        root = row_loss(cells[: inputs.width], cells[inputs.width :])
        return shield([root], [], cells[0].serial)[0]  # as it will be differentiated

    (model, loss), numbers = row_loss, inputs.row(0) + targets.row(0)
    key = loss, inputs.width, targets.width
    return _traced(model, "loss", key, loss_of, numbers, {"loss": loss})


def trace_rule(optimizer: Optimizer) -> Trace:
    """It maps (lr, step, weight, grad, *memory) to (weight, *memory)."""

    def update(cells: list[Value]) -> Sequence[Operand]:
        lr, step, *rest = cells
        return optimizer.rule(lr, step)(*rest)

    numbers = [1.0] * (4 + optimizer.slots)
    if type(optimizer) in (SGD, Adam):
        return trace(update, numbers)
    return repeatable_trace(update, numbers, {"optimizer.rule": optimizer.rule})[0]


def _traced(
    model: Module,
    graph: str,
    key: object,
    function: Callable[[list[Value]], Sequence[Operand]],
    numbers: list[float],
    others: Mapping[str, object],
) -> Traced:
    def record() -> tuple[Trace, Plans]:
        roots = {"model": model, **others}
        if is_stock(model) and all(loss in STOCK_LOSSES for loss in others.values()):
            # These draw nothing, so a draw in another thread must not be taken for theirs.
            return trace(function, numbers), Plans(key, Walk(roots).guard)
        row, guard = repeatable_trace(function, numbers, roots)
        return row, Plans(key, guard)

    memo = memo_of(model)  # first, as the guard would notice a new attribute
    if plans := plans_of(model, graph, key):
        return plans, lambda: record()[0]
    row, memo.graphs[graph] = record()
    return memo.graphs[graph], lambda: row
