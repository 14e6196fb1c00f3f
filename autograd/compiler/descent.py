"""Join one row's loss and an optimiser's rule into the programs of a training epoch."""

from typing import Any, NamedTuple

import numpy as np

from autograd.backward import topological_order
from autograd.compiler.batches import Executable
from autograd.compiler.linear import ROWS, Product
from autograd.compiler.plan import Plan, dependents
from autograd.compiler.program import Assignments
from autograd.compiler.simplify import new_node, operations
from autograd.compiler.trace import Trace
from autograd.support.listening import TraceError
from autograd.value import Value

TILE_ROWS = 128  # a larger batch is summed tile by tile, which bounds the memory
CALL_WORK = 50_000_000  # operands read in one native call, which Ctrl-C must wait for


class Tile(NamedTuple):
    """A program's name. It takes `rows` rows and ends a `batch` of that size, or with 0 none."""

    rows: int
    batch: int


class Descent:
    """An epoch over `height` rows, as `.calls` of `.executable`: (tile, first row, repeats).

    `row` maps `width` inputs and then the targets to a loss, and `rule` maps (lr, step, weight,
    grad, *memory) to (weight, *memory). `.weights` and `.memory[slot]` say where each of `params`
    is in the state, and the leaves `.loss`, `.lr` and `.step` hold one number each.
    """

    def __init__(
        self, row: Trace, width: int, rule: Trace, params: list[Value], height: int, batch: int
    ) -> None:
        if not set(topological_order(row.stand_ins.values())).isdisjoint(params):
            raise TraceError(
                "the loss uses a Value that was computed from the parameters before fit began, "
                "so it would not follow them: compute it inside forward"
            )
        inputs = [row.inputs[:width], row.inputs[width:]]
        plan = Plan(inputs, row.outputs, params, min(batch, TILE_ROWS))
        total = new_node(Product(1, 1, ROWS), 1.0, plan.output)  # the sum over the rows
        grads, slots = plan.gradients(total), _slots_in_use(rule)
        self.loss, self.lr, self.step = Value(0.0), Value(0.0), Value(0.0)
        memory = {w: {slot: Value(0.0) for slot in slots} for w in grads}
        sums = {w: Value(0.0) for w in grads if batch > TILE_ROWS}

        step, order = self.step + 1.0, operations(rule.outputs)
        varying = dependents(rule.inputs[2:], order)
        once = [node for node in order if node not in varying]  # the same for every weight
        shared = _substitute(once, dict(zip(rule.inputs, [self.lr, step])))

        def program(batch: int) -> Assignments:
            changes: Assignments = [(self.loss, self.loss + total)]
            if not batch:
                return changes + [(sums[w], sums[w] + grad) for w, grad in grads.items()]
            changes += [*[(None, x) for x in shared.values()], (self.step, step)]
            for w, grad in grads.items():
                mean = (sums[w] + grad if sums else grad) * (1 / batch)
                kept = [*map(memory[w].get, range(len(rule.inputs) - 4))]
                made = _substitute(order, shared | dict(zip(rule.inputs[2:], [w, mean, *kept])))
                updates = zip([w, *kept], map(made.get, rule.outputs, rule.outputs), strict=True)
                changes += [(None, mean), *[(x, y) for x, y in updates if x is not None]]
                changes += [(sums[w], 0.0)] if sums else []
            return changes

        work = len(params) + sum(len(node.inputs) + 10 for node in operations(row.outputs))
        self.calls = _calls(height, batch, max(1, CALL_WORK // (work * plan.rows)))
        tiles = dict.fromkeys(tile for tile, _, _ in self.calls)
        state = {self.loss: 1, self.lr: 1, self.step: 1}
        for w in grads:
            state |= dict.fromkeys([w, *memory[w].values(), sums.get(w, w)], len(plan.members[w]))
        programs = {tile: (tile.rows, program(tile.batch)) for tile in tiles}
        code = self.executable = Executable(plan, row.stand_ins, state, programs)

        rank = dict(zip(params, range(len(params))))
        by_rank = np.argsort([rank[p] for w in grads for p in plan.members[w]])
        self.weights = code.cells(grads)[by_rank]
        self.memory = {i: code.cells(memory[w][i] for w in grads)[by_rank] for i in slots}


def _slots_in_use(rule: Trace) -> list[int]:
    """The slots of the optimiser's memory that its rule reads or changes."""
    order = operations(rule.outputs)
    changed = [y for x, y in zip(rule.inputs[4:], rule.outputs[1:]) if x is not y]
    read = {x for node in order for x in node.inputs} | {rule.outputs[0], *changed}
    if any(isinstance(x, Value) for x in read.difference(order, rule.inputs)):
        raise TraceError("an optimiser's rule cannot be compiled with a Value from outside it")
    pairs = enumerate(zip(rule.inputs[4:], rule.outputs[1:]))
    return [slot for slot, (x, y) in pairs if x in read or x is not y]


def _substitute(order: list[Value], given: dict[Any, Any]) -> dict[Any, Any]:
    """`given`, and each other node of `order` redone on it."""
    made = dict(given)
    for node in order:
        if node.operation and node not in made:
            made[node] = new_node(node.operation, *map(made.get, node.inputs, node.inputs))
    return made


def _calls(height: int, batch: int, most: int) -> list[tuple[Tile, int, int]]:
    """Cut an epoch into calls of at most `most` tiles each."""
    calls, start = [], 0
    while start < height:
        size = min(batch, height - start)
        full, rest = divmod(size - 1, TILE_ROWS)
        for done in range(0, full, most):
            calls.append((Tile(TILE_ROWS, 0), start + done * TILE_ROWS, min(most, full - done)))
        repeats = 1 if full else min(most, (height - start) // size)
        calls.append((Tile(rest + 1, size), start + full * TILE_ROWS, repeats))
        start += repeats * size
    return calls
