"""The compiled path of `fit`: trace one row's loss and the optimiser's rule, then run epochs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.backward import topological_order
from autograd.compiler.batches import Assignments, Runner
from autograd.compiler.linear import ROWS, Product
from autograd.compiler.plan import Plan
from autograd.compiler.trace import Trace, new_node, operations, trace
from autograd.functional import dependents
from autograd.recording import TraceError
from autograd.value import Value
from nn.data import Table
from nn.optimizers import Optimizer

TILE_ROWS = 128  # a larger batch is summed tile by tile, which bounds the memory
CALL_WORK = 50_000_000  # operands read in one native call, which Ctrl-C must wait for


class CompiledTrainer:
    """Epochs in machine code. The parameters and the optimiser see the result at `store()`."""

    def __init__(
        self,
        row_loss: Callable[..., Value],
        inputs: Table,
        targets: Table,
        optimizer: Optimizer,
        batch: int,
    ) -> None:
        if getattr(optimizer.step, "__func__", None) is not Optimizer.step:
            raise TraceError("an optimiser's own step() cannot be compiled: define its rule()")
        self.optimizer, self.batch, self.inputs, self.targets = optimizer, batch, inputs, targets
        n = inputs.width
        self.row = trace(lambda row: [row_loss(row[:n], row[n:])], n + targets.width)
        if not topological_order(self.row.stand_ins.values()).keys().isdisjoint(optimizer.params):
            raise TraceError(
                "the loss uses a Value that was computed from the parameters before fit began, "
                "so it would not follow them: compute it inside forward"
            )
        self.lr, self.step, self.loss = Value(0.0), Value(0.0), Value(0.0)
        self.built_for: Any = None
        self.is_ahead = False  # whether the native memory is newer than the Values

    def epoch(self, keys: bytes | None, advance: Callable[[int], object]) -> float:
        """Visit the rows, in the order of their random keys if any, and return the total loss."""
        if not self.is_ahead:
            self._load()
        runner = self.runner
        if keys:
            runner.shuffle(keys)
        self.total[0] = 0.0
        self.last_good[:] = runner.state
        self.is_ahead = True
        for name, start, repeats in self.calls:
            runner.run(name, start, repeats)
            advance(repeats * name[0])
        if not np.isfinite(runner.state).all():
            raise FloatingPointError("the loss or a weight is no longer finite")
        return float(self.total[0])

    def store(self) -> None:
        """Bring the parameters up to date, or back to the start of an epoch that diverged."""
        if not self.is_ahead:
            return
        runner, optimizer = self.runner, self.optimizer
        if not np.isfinite(runner.state).all():
            runner.state[:] = self.last_good
        for parameter, number in zip(optimizer.params, runner.state[self.weights].tolist()):
            parameter._data = number
        for slot, cells in self.memory.items():
            optimizer.memory[slot] = runner.state[cells].tolist()
        optimizer.steps = int(runner[self.step][0])
        self.is_ahead = False

    def _load(self) -> None:
        """Read everything that `on_epoch` may have changed."""
        optimizer = self.optimizer
        rule = trace(lambda x: [*optimizer.rule(x[0], x[1])(*x[2:])], 4 + optimizer.slots)
        settings = [
            (n._op, *(x for x in n.inputs if type(x) is float)) for n in operations(rule.outputs)
        ]
        if self.built_for != (settings, optimizer.params):
            self._build(rule)
            self.built_for = settings, [*optimizer.params]
        runner = self.runner
        runner.load(self.fixed, self.row.stand_ins)
        runner.state[self.weights] = [parameter._data for parameter in optimizer.params]
        for slot, cells in self.memory.items():
            runner.state[cells] = optimizer.memory[slot]
        runner[self.lr][0], runner[self.step][0] = optimizer.lr, optimizer.steps

    def _build(self, rule: Trace) -> None:
        cells, n, params = self.row.inputs, self.inputs.width, self.optimizer.params
        plan = Plan([cells[:n], cells[n:]], self.row.outputs, params, min(self.batch, TILE_ROWS))
        total = new_node(Product(1, 1, ROWS), 1.0, plan.output)  # the sum over the rows
        grads = plan.gradients(total)
        slots = _slots_in_use(rule)
        memory = {w: {slot: Value(0.0) for slot in slots} for w in grads}
        sums = {w: Value(0.0) for w in grads if self.batch > TILE_ROWS}

        def program(batch: int) -> Assignments:
            """One tile: the last of a batch of this size, or with 0 one that only adds up."""
            changes: Assignments = [(self.loss, self.loss + total)]
            if not batch:
                return changes + [(sums[w], sums[w] + grad) for w, grad in grads.items()]
            settings = {rule.inputs[0]: self.lr, rule.inputs[1]: (step := self.step + 1.0)}
            order = operations(rule.outputs)
            varying = dependents(rule.inputs[2:], order)
            settings = _substitute([node for node in order if node not in varying], settings)
            changes += [(None, x) for x in settings.values()] + [(self.step, step)]
            for w, grad in grads.items():
                grad = (sums[w] + grad if sums else grad) * (1 / batch)
                before = [w, *map(memory[w].get, range(self.optimizer.slots))]
                given = settings | dict(zip(rule.inputs[2:], [w, grad, *before[1:]]))
                after = map(_substitute(order, given).get, rule.outputs, rule.outputs)
                changes += [(None, grad), *[(x, y) for x, y in zip(before, after) if x is not None]]
                changes += [(sums[w], 0.0)] if sums else []
            return changes

        work = sum(len(node.inputs) + 10 for node in operations(self.row.outputs)) + len(params)
        self.calls = _calls(self.inputs.height, self.batch, max(1, CALL_WORK // (work * plan.rows)))
        programs = {name: (name[0], program(name[1])) for name in {call[0] for call in self.calls}}
        state = {self.loss: 1, self.lr: 1, self.step: 1}
        for w in grads:
            state |= dict.fromkeys([w, *memory[w].values(), sums.get(w, w)], len(plan.members[w]))
        runner = self.runner = Runner(
            plan, [self.inputs.cells, self.targets.cells], state, programs
        )
        self.total, self.last_good = runner[self.loss], runner.state.copy()
        self.fixed = [leaf for leaf in plan.stored if leaf not in grads]

        # Where each of the optimiser's parameters, and each thing that it remembers, is kept.
        rank = dict(zip(params, range(len(params))))
        laid_out = np.argsort([rank[p] for w in grads for p in plan.members[w]])
        self.weights = runner.cells(grads)[laid_out]
        self.memory = {s: runner.cells([memory[w][s] for w in grads])[laid_out] for s in slots}


def _slots_in_use(rule: Trace) -> list[int]:
    """The slots of the optimiser's memory that its rule reads or changes."""
    order = operations(rule.outputs)
    read = {x for node in order for x in node.inputs if type(x) is not float}
    if read.difference(order, rule.inputs):
        raise TraceError("an optimiser's rule cannot be compiled with a Value from outside it")
    pairs = enumerate(zip(rule.inputs[4:], rule.outputs[1:]))
    return [
        i for i, (x, y) in pairs if x in read or y is not x or sum(z is x for z in rule.outputs) > 1
    ]


def _substitute(order: list[Value], given: dict[Any, Any]) -> dict[Any, Any]:
    """`given`, and each node of `order` redone on it."""
    made = dict(given)
    for node in order:
        if node._op and node not in made:
            made[node] = new_node(node._op, *map(made.get, node.inputs, node.inputs))
    return made


def _calls(height: int, batch: int, most: int) -> list[tuple[tuple[int, int], int, int]]:
    """An epoch as (program, first row, repeats). A program is (its rows, the batch that it ends)."""
    calls = []
    stretch = batch if batch > TILE_ROWS else batch * most
    start = 0
    while start < height:
        size = min(batch, height - start)
        tiles, last = divmod(size - 1, TILE_ROWS)
        for done in range(0, tiles, most):
            calls.append(((TILE_ROWS, 0), start + done * TILE_ROWS, min(most, tiles - done)))
        repeats = min(stretch, height - start) // size
        calls.append(((last + 1, size), start + tiles * TILE_ROWS, repeats))
        start += repeats * size
    return calls
