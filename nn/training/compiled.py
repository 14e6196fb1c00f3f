"""The compiled path of `fit` and `predict`: keep Values and native memory in step."""

from collections.abc import Callable
from operator import is_
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from autograd.compiler.batches import RowMap, Runner
from autograd.compiler.descent import Descent
from autograd.compiler.trace import Trace, trace
from autograd.support.listening import TraceError
from nn.data import Table
from nn.ingredients import ingredients
from nn.losses import STOCK_LOSSES, RowLoss
from nn.optimizers import Optimizer

T = TypeVar("T")
# A stock model's graph follows from its ingredients, so its last plans hold until those change.
_plans: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


def _recall(
    memo: dict[str, Any], use: str, objects: list[Any], key: Any, make: Callable[[], T]
) -> T:
    """What `make` gave last time, if that was for these very objects and an equal key."""
    old = memo.get(use)
    if not (old and old[0] == (len(objects), key) and all(map(is_, old[1], objects))):
        old = memo[use] = (len(objects), key), objects, make()
    result: T = old[2]
    return result


def predict(model: Any, stock: list[object], rows: Table) -> list[list[float]]:
    """The outputs of a stock model."""

    def make() -> RowMap:
        model._first_outputs(rows)
        return RowMap(trace(model._outputs, rows.row(0)))

    memo = _plans.setdefault(model, {})
    return _recall(memo, "predict", stock, rows.width, make)(rows.cells)


class CompiledTrainer:
    """Epochs in machine code. The parameters and the optimiser see the result at `store()`."""

    def __init__(
        self, row_loss: RowLoss, inputs: Table, targets: Table, optimizer: Optimizer, batch: int
    ) -> None:
        if getattr(optimizer.step, "__func__", None) is not Optimizer.step:
            raise TraceError("an optimiser's own step() cannot be compiled: define its rule()")
        self.row_loss, self.inputs, self.targets = row_loss, inputs, targets
        self.optimizer, self.batch = optimizer, batch
        self.memo: dict[str, Any] = {}
        self.is_ahead = False  # whether the native memory is newer than the Values
        self._load()
        if not self._ingredients() and self._trace().fingerprint() != self._trace().fingerprint():
            raise TraceError(
                "forward or the loss records a different graph each time, as with random dropout "
                "or state kept between rows, so it cannot be compiled: run without jit"
            )

    def epoch(self, keys: memoryview | None, advance: Callable[[int], object]) -> float:
        """Visit the rows, in the order of their random keys if any, and return the total loss."""
        if not self.is_loaded:
            self._load()
        runner, total = self.runner, self.runner[self.descent.loss]
        if keys:
            runner.shuffle(keys)
        total[0] = 0.0
        self.last_good[:] = runner.state
        self.is_ahead = True
        for tile, start, repeats in self.descent.calls:
            runner.run(tile, start, repeats)
            advance(repeats * tile.rows)
        if not np.isfinite(runner.state).all():
            raise FloatingPointError("the loss or a weight is no longer finite")
        return float(total[0])

    def total_loss(self, inputs: Table, targets: Table) -> float:
        """The loss of other rows, with no step."""
        self.store()
        n, first = inputs.width, inputs.row(0) + targets.row(0)
        row = trace(lambda cells: [self.row_loss(cells[:n], cells[n:])], first)
        losses = _recall(self.memo, "loss", [], row.fingerprint(), lambda: RowMap(row))
        cells = np.hstack([np.reshape(x.cells, (-1, x.width)) for x in (inputs, targets)])
        return sum(loss for [loss] in losses(cells.ravel().data))

    def store(self) -> None:
        """Bring the parameters up to date, or back to the start of an epoch that diverged."""
        self.is_loaded = False
        if not self.is_ahead:
            return
        state, descent, optimizer = self.runner.state, self.descent, self.optimizer
        if not np.isfinite(state).all():
            state[:] = self.last_good
        for parameter, number in zip(optimizer.params, state[descent.weights].tolist()):
            parameter.raw_data = number
        for slot, cells in descent.memory.items():
            optimizer.memory[slot][:] = state[cells].tolist()
        optimizer.steps = int(self.runner[descent.step][0])
        self.is_ahead = False

    def _ingredients(self) -> list[object] | None:
        return ingredients(self.row_loss.model) if self.row_loss.loss in STOCK_LOSSES else None

    def _trace(self) -> Trace:
        n, first = self.inputs.width, self.inputs.row(0) + self.targets.row(0)
        return trace(lambda cells: [self.row_loss(cells[:n], cells[n:])], first)

    def _load(self) -> None:
        """Read everything that `on_epoch` may have changed, and plan again if the graph has."""
        (model, loss), optimizer, params = self.row_loss, self.optimizer, self.optimizer.params
        rule = trace(lambda x: [*optimizer.rule(x[0], x[1])(*x[2:])], [1.0] * (4 + optimizer.slots))
        n, height = self.inputs.width, self.inputs.height
        key = [rule.fingerprint(), n, self.targets.width, height, self.batch]
        if stock := self._ingredients():
            row, memo, objects = None, _plans.setdefault(model, {}), stock
        else:
            row, memo, objects = self._trace(), self.memo, []
            key.append(row.fingerprint())

        def make() -> Descent:
            return Descent(row or self._trace(), n, rule, params, height, self.batch)

        descent = self.descent = _recall(memo, "fit", [*objects, loss, *params], key, make)
        runner = self.runner = Runner(descent.executable, [self.inputs.cells, self.targets.cells])
        runner.state[descent.weights] = np.fromiter(
            [p.raw_data for p in params], float, len(params)
        )
        for slot, cells in descent.memory.items():
            runner.state[cells] = optimizer.memory[slot].raw
        runner[descent.lr][0], runner[descent.step][0] = optimizer.lr, optimizer.steps
        self.last_good, self.is_loaded = runner.state.copy(), True
