"""The compiled path of `fit` and `predict`: keep Values and native memory in step."""

from collections.abc import Callable, Sequence
from operator import is_
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from autograd.calculus.discarding import shield
from autograd.compiler.blocks import Doubles
from autograd.compiler.executable import address, allocate
from autograd.compiler.rows import RowMap
from autograd.compiler.trace import Trace, trace
from autograd.support.interrupts import complete
from autograd.support.listening import TraceError
from autograd.value import Value
from nn.data import Table
from nn.ingredients import ingredients
from nn.losses import STOCK_LOSSES, RowLoss
from nn.module import Module
from nn.optimizers import Optimizer
from nn.training.descent import Descent

T = TypeVar("T")
Memo = dict[str, tuple[object, Sequence[object], object]]
# A stock model's graph follows from its ingredients, so its last plans hold until those change.
_plans: WeakKeyDictionary[object, Memo] = WeakKeyDictionary()


def predict(model: Module, stock: list[object], rows: Table) -> list[list[float]]:
    """The outputs of a stock model."""

    def make() -> RowMap:
        model._first_outputs(rows)
        return RowMap(trace(model._outputs, rows.row(0)))

    outputs = _recall(_plans.setdefault(model, {}), "predict", stock, rows.width, make)
    table: list[list[float]] = outputs(_array(rows), _numbers(outputs.captured)).tolist()
    return table


class CompiledTrainer:
    """Epochs in machine code. The parameters and the optimiser see the result at `store()`."""

    def __init__(
        self, row_loss: RowLoss, inputs: Table, targets: Table, optimizer: Optimizer, batch: int
    ) -> None:
        if getattr(optimizer.step, "__func__", None) is not Optimizer.step:
            raise TraceError("an optimiser's own step() cannot be compiled: define its rule()")
        self.row_loss, self.inputs, self.targets = row_loss, inputs, targets
        self.optimizer, self.batch = optimizer, batch
        self.order = np.arange(inputs.height, dtype=np.int64)
        self.own_plans: Memo = {}
        self.is_ahead = False  # whether the native memory is newer than the Values
        self._load()
        if self.row and self._trace().fingerprint() != self.row.fingerprint():
            raise TraceError(
                "forward or the loss records a different graph each time, as with random dropout "
                "or state kept between rows, so it cannot be compiled: run without jit"
            )

    def epoch(self, keys: memoryview | None, advance: Callable[[int], object]) -> float:
        """Visit the rows, in the order of their random keys if any, and return the total loss."""
        if not self.is_loaded:
            self._load()
        if keys:
            self._shuffle(keys)
        state, descent = self.state, self.descent
        memory, inputs, targets, order = self.addresses
        state[descent.loss] = 0.0
        self.last_good[:] = state
        self.is_ahead = True
        for tile, first_row, repeats in descent.calls:
            code = descent.executables[tile]
            code.run(memory, code.constants, inputs, targets, order + 8 * first_row, repeats)
            advance(repeats * tile.rows)
        if not np.isfinite(state).all():
            raise FloatingPointError("the loss or a weight is no longer finite")
        return float(state[descent.loss])

    def total_loss(self, inputs: Table, targets: Table) -> float:
        """The loss of other rows, with no step."""
        if not self.is_loaded:
            self._load()
        self._write_back()
        losses = self._recall("loss", None, lambda: RowMap(self.row or self._trace()))
        table = np.hstack([_array(inputs), _array(targets)])
        return float(losses(table, _numbers(losses.captured)).sum())

    def store(self) -> None:
        """Bring the parameters up to date, or back to the start of an epoch that diverged."""
        self.is_loaded = False
        self._write_back()

    def _write_back(self) -> None:
        if not self.is_ahead:
            return
        state, descent, optimizer = self.state, self.descent, self.optimizer
        if not np.isfinite(state).all():
            state[:] = self.last_good

        def write() -> None:
            for parameter, number in zip(optimizer.params, state[descent.weights].tolist()):
                parameter.raw_data = number
            for slot, cells in descent.memory.items():
                np.frombuffer(optimizer.memory[slot].raw)[:] = state[cells]
            optimizer.steps = int(state[descent.step])
            self.is_ahead = False

        complete(write)

    def _shuffle(self, keys: memoryview) -> None:
        """Sort the rows by random 64-bit keys. A key's low bits give way to its row's number."""
        height = len(self.order)
        bits = np.uint64((1 << height.bit_length()) - 1)
        keyed = np.frombuffer(keys, np.uint64) & ~bits | np.arange(height, dtype=np.uint64)
        keyed.sort()
        self.order[:] = keyed & bits

    def _trace(self) -> Trace:
        def loss(cells: list[Value]) -> list[Value]:
            root = self.row_loss(cells[: self.inputs.width], cells[self.inputs.width :])
            return shield([root], [], cells[0].serial)[0]  # as it will be differentiated

        return trace(loss, self.inputs.row(0) + self.targets.row(0))

    def _recall(self, use: str, key: object, make: Callable[[], T]) -> T:
        return _recall(self.plans, use, self.objects, (self.graph, key), make)

    def _load(self) -> None:
        """Read everything that `on_epoch` may have changed, and plan again if the graph has."""
        (model, loss), optimizer, params = self.row_loss, self.optimizer, self.optimizer.params
        width, height = self.inputs.width, self.inputs.height
        stock = ingredients(model) if loss in STOCK_LOSSES else None
        self.row = None if stock else self._trace()
        self.plans = _plans.setdefault(model, {}) if stock else self.own_plans
        self.objects = [*(stock or ()), loss, *params]
        self.graph = width, self.targets.width, self.row and self.row.fingerprint()
        rule = trace(lambda x: optimizer.rule(x[0], x[1])(*x[2:]), [1.0] * (4 + optimizer.slots))

        def make() -> Descent:
            return Descent(self.row or self._trace(), width, rule, params, height, self.batch)

        descent = self.descent = self._recall("fit", (rule.fingerprint(), height, self.batch), make)
        memory = allocate(descent.size)
        memory[descent.weights] = _numbers(params)
        memory[descent.fixed_cells] = _numbers(descent.fixed)
        for slot, cells in descent.memory.items():
            memory[cells] = optimizer.memory[slot].raw
        memory[descent.lr], memory[descent.step] = optimizer.lr, optimizer.steps
        self.state = memory[: descent.state_size]
        buffers = memory, _array(self.inputs), _array(self.targets), self.order
        self.addresses = [address(buffer).value or 0 for buffer in buffers]
        self.last_good, self.is_loaded = self.state.copy(), True


def _recall(
    memo: Memo, use: str, objects: Sequence[object], key: object, make: Callable[[], T]
) -> T:
    """What `make` gave last time, if that was for these very objects and an equal key."""
    old = memo.get(use)
    if not (old and old[0] == (len(objects), key) and all(map(is_, old[1], objects))):
        old = memo[use] = (len(objects), key), objects, make()
    return cast(T, old[2])


def _array(table: Table) -> Doubles:
    return np.asarray(table.cells).reshape(-1, table.width)


def _numbers(values: Sequence[Value]) -> Doubles:
    return np.fromiter([value.raw_data for value in values], float, len(values))
