"""Keep compiled plans for as long as the graph that they were made from stays the same.

The graph of one of the library's own models follows from its ingredients. Any other is traced
under a guard on the state that it can reach. Only the last plan for each use is kept.
"""

from collections.abc import Callable, Sequence
from operator import is_
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from autograd.calculus.discarding import shield
from autograd.compiler.guard import Guard
from autograd.compiler.repeatable import repeatable_trace
from autograd.compiler.rows import RowMap
from autograd.compiler.trace import Trace, trace
from autograd.value import Operand, Value
from nn.data import Table
from nn.ingredients import ingredients
from nn.losses import STOCK_LOSSES, RowLoss
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer
from nn.training.descent import Descent

T = TypeVar("T")


class Memo:
    """The last plan for each use, and for a user's own model its last trace."""

    def __init__(self) -> None:
        self.made: dict[str, tuple[object, Sequence[object], object]] = {}
        self.traced: tuple[object, Trace, Guard, RowLoss] | None = None

    def __reduce__(self) -> tuple[type[object], tuple[()]]:
        return object, ()  # a copy or a pickle holds no machine code

    def recall(self, use: str, objects: Sequence[object], key: object, make: Callable[[], T]) -> T:
        """What `make` gave last time, if that was for these very objects and an equal key."""
        old = self.made.get(use)
        if not (old and old[0] == (len(objects), key) and all(map(is_, old[1], objects))):
            old = self.made[use] = (len(objects), key), objects, make()
        return cast(T, old[2])


_by_model: WeakKeyDictionary[object, Memo] = WeakKeyDictionary()


def outputs_of(model: Module, stock: list[object], rows: Table) -> RowMap:
    def make() -> RowMap:
        model._first_outputs(rows)
        return RowMap(trace(model._outputs, rows.row(0)))

    return _by_model.setdefault(model, Memo()).recall("predict", stock, rows.width, make)


class Plans:
    """The plans for training a model as it is now."""

    def __init__(
        self, row_loss: RowLoss, inputs: Table, targets: Table, optimizer: Optimizer
    ) -> None:
        self.row_loss, self.inputs, self.optimizer = row_loss, inputs, optimizer
        self.first_row, self.widths = inputs.row(0) + targets.row(0), (inputs.width, targets.width)
        model, loss = row_loss
        self.own_row: Trace | None = None
        if loss in STOCK_LOSSES and (stock := ingredients(model)):
            self.memo, self.objects = _by_model.setdefault(model, Memo()), [*stock, loss]
        else:
            # A guard refers to its model, which as a key of `_by_model` would then live for ever.
            if not isinstance(vars(optimizer).get("_plans"), Memo):
                vars(optimizer)["_plans"] = Memo()
            self.memo = vars(optimizer)["_plans"]
            self.own_row = self._guarded_row()
            self.objects = [self.own_row]

    def descent(self, batch: int) -> Descent:
        rule, params, height = self._rule(), self.optimizer.params, self.inputs.height
        key = self.widths, rule.fingerprint(), height, batch

        def make() -> Descent:
            return Descent(self._row(), self.inputs.width, rule, params, height, batch)

        return self.memo.recall("fit", [*self.objects, *params], key, make)

    def losses(self) -> RowMap:
        """The loss of each row, from its inputs and then its targets."""
        return self.memo.recall("loss", self.objects, self.widths, lambda: RowMap(self._row()))

    def _row(self) -> Trace:
        return self.own_row or trace(self._loss, self.first_row)

    def _guarded_row(self) -> Trace:
        """The same object as last time, unless the graph has changed."""
        (model, loss), old = self.row_loss, self.memo.traced
        key = id(model), loss, self.widths
        if old and old[0] == key and old[2].holds():
            return old[1]
        row, guard = repeatable_trace(self._loss, self.first_row, {"model": model, "loss": loss})
        if old and old[1].fingerprint() == row.fingerprint():
            row = old[1]
        self.memo.traced = key, row, guard, self.row_loss  # which keeps the model's id its own
        return row

    def _loss(self, cells: list[Value]) -> list[Value]:
        root = self.row_loss(cells[: self.inputs.width], cells[self.inputs.width :])
        return shield([root], [], cells[0].serial)[0]  # as it will be differentiated

    def _rule(self) -> Trace:
        def update(cells: list[Value]) -> Sequence[Operand]:
            lr, step, *rest = cells
            return optimizer.rule(lr, step)(*rest)

        optimizer = self.optimizer
        numbers = [1.0] * (4 + optimizer.slots)
        if type(optimizer) in (SGD, Adam):
            return trace(update, numbers)
        return repeatable_trace(update, numbers, {"optimizer.rule": optimizer.rule})[0]
