"""The compiled path of `fit` and `predict`: keep Values and native memory in step."""

from collections.abc import Callable, Sequence

import numpy as np

from autograd.compiler.blocks import Doubles
from autograd.compiler.executable import address, allocate
from autograd.compiler.rows import RowMap
from autograd.support.interrupts import complete
from autograd.support.listening import TraceError
from autograd.value import Value
from nn.data import Table
from nn.losses import RowLoss
from nn.memo import Plans
from nn.module import Module
from nn.optimizers import Optimizer
from nn.training.descent import Descent
from nn.training.tracing import trace_loss, trace_outputs, trace_rule


def predict(model: Module, rows: Table, plans: Plans | None) -> list[list[float]]:
    """The outputs of a stock model, given the plans that it has for them."""
    if plans is None or "predict" not in plans.made:
        plans, row = trace_outputs(model, rows)
    outputs = plans.recall("predict", lambda: RowMap(row()))
    table: list[list[float]] = outputs(_array(rows)).tolist()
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
        self.is_ahead = False  # whether the native memory is newer than the Values
        self._load()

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
        losses = self.plans.recall("losses", lambda: RowMap(self.row()))
        table = np.hstack([_array(inputs), _array(targets)])
        return float(losses(table).sum())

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

    def _load(self) -> None:
        """Read everything that `on_epoch` may have changed, and plan again if the graph has."""
        optimizer, params = self.optimizer, self.optimizer.params
        self.plans, self.row = trace_loss(self.row_loss, self.inputs, self.targets)
        rule, width, height = trace_rule(optimizer), self.inputs.width, self.inputs.height
        descent = self.descent = self.plans.recall(
            "fit",
            lambda: Descent(self.row(), width, rule, params, height, self.batch),
            key=(rule.fingerprint(), height, self.batch),
            objects=params,
        )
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


def _array(table: Table) -> Doubles:
    return np.asarray(table.cells).reshape(-1, table.width)


def _numbers(values: Sequence[Value]) -> Doubles:
    return np.fromiter([value.raw_data for value in values], float, len(values))
