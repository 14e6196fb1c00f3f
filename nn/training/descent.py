"""Join one row's loss and an optimiser's rule into the machine code of a training epoch."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from autograd.backward import topological_order
from autograd.compiler.blocks import Rows, spread, total
from autograd.compiler.executable import Executable, cells_of, lay_out
from autograd.compiler.graph import Node, Rewriter, Term, ancestors
from autograd.compiler.reverse import differentiate
from autograd.compiler.schedule import Assignments
from autograd.compiler.trace import Trace
from autograd.compiler.vectorise import Plan
from autograd.support.listening import TraceError
from autograd.support.nodes import dependents
from autograd.value import Value

TILE_ROWS = 128  # a larger batch is summed tile by tile, which bounds the memory
CALL_WORK = 50_000_000  # operands read in one native call, which Ctrl-C must wait for


class Tile(NamedTuple):
    """A step that takes `rows` rows, and ends a `batch` of that size or with 0 none."""

    rows: int
    batch: int


class Call(NamedTuple):
    tile: Tile
    first_row: int
    repeats: int


class Descent:
    """An epoch over `height` rows, as `.calls` of `.executables` that share `.size` doubles.

    `row` maps `width` inputs and then the targets to a loss, and `rule` maps (lr, step, weight,
    grad, *memory) to (weight, *memory). Only the first `.state_size` doubles outlast a call.
    `.weights` and `.memory[slot]` say where each of `params` is among them, and `.loss`, `.lr` and
    `.step` are one place each. The numbers of the other Values, `.fixed`, go to `.fixed_cells`.
    """

    def __init__(
        self, row: Trace, width: int, rule: Trace, params: list[Value], height: int, batch: int
    ) -> None:
        _check(row, rule, params)
        plan = Plan(row, has_rows=True, trained=params)
        tall = plan.tile_rows(TILE_ROWS)
        self.calls = _calls(
            height, batch, tall, max(1, CALL_WORK // (plan.work() * min(batch, tall)))
        )
        tiles = dict.fromkeys(call.tile for call in self.calls)
        widths = {"inputs": width, "targets": len(row.inputs) - width}
        losses = {
            rows: plan.blocks(
                [Node(Rows(name, rows, n), (), rows * n) for name, n in widths.items()], rows
            )
            for rows in dict.fromkeys(tile.rows for tile in tiles)
        }
        trained = [block for block, leaves in plan.stored.items() if leaves[0] in plan.trained]
        fixed = [block for block, leaves in plan.stored.items() if leaves[0] not in plan.trained]
        state = _State(rule, trained, keeps_sums=batch > tall)
        places = lay_out([*state.leaves(), *fixed], "memory", is_aligned=True)
        self.executables = {
            tile: Executable(
                state.assignments(losses[tile.rows], tile),
                places,
                {"inputs": 0, "targets": 0, "order": tile.rows},
            )
            for tile in tiles
        }

        cells = partial(cells_of, places=places)
        rank = {p.serial: i for i, p in enumerate(params)}
        by_rank = np.argsort([rank[p.serial] for w in trained for p in plan.values(w)])
        self.weights = cells(trained)[by_rank]
        self.memory = {slot: cells(kept.values())[by_rank] for slot, kept in state.memory.items()}
        self.loss, self.lr, self.step = cells([state.loss, state.lr, state.step]).tolist()
        self.fixed, self.fixed_cells = [x for b in fixed for x in plan.values(b)], cells(fixed)
        self.state_size = int(cells(state.leaves())[-1]) + 1
        self.size = max(executable.size for executable in self.executables.values())


class _State:
    """The leaves that training changes, and how one tile changes them."""

    def __init__(self, rule: Trace, weights: list[Node], keeps_sums: bool) -> None:
        self.rule, self.weights = rule, weights
        self.loss, self.lr, self.step = Node(), Node(), Node()
        self.memory = {i: {w: Node(size=w.size) for w in weights} for i in _slots_in_use(rule)}
        self.sums = {w: Node(size=w.size) for w in weights if keeps_sums}  # of earlier tiles

    def leaves(self) -> list[Node]:
        kept = [leaf for slot in (*self.memory.values(), self.sums) for leaf in slot.values()]
        return [self.loss, self.lr, self.step, *self.weights, *kept]

    def assignments(self, losses: Term, tile: Tile) -> Assignments:
        grads, sums = differentiate(losses, self.weights), self.sums
        changes: list[tuple[Node | None, Term]] = [
            (self.loss, self.loss + total(losses, tile.rows))
        ]
        if not tile.batch:
            return changes + [(sums[w], sums[w] + grad) for w, grad in grads.items()]
        step = self.step + 1.0
        shared = self._shared(step)
        changes += [*[(None, x) for x in shared.values()], (self.step, step)]
        for w, grad in grads.items():
            mean = (sums[w] + grad if sums else grad) * (1 / tile.batch)
            changes += [(None, mean), *self._update(w, mean, shared)]
            changes += [(sums[w], 0.0)] if sums else []
        return changes

    def _shared(self, step: Node) -> dict[Node, Term]:
        """The part of the rule that is the same for every weight, and so is worked out once."""
        order, given = ancestors(self.rule.outputs), self.rule.inputs
        varying = dependents(given[2:], order)
        once = [node for node in order if node.serial not in varying]
        return dict(zip(once, Rewriter(dict(zip(given, [self.lr, step])))(once)))

    def _update(self, w: Node, grad: Term, shared: Mapping[Node, Term]) -> Assignments:
        given = {node: spread(x, w.size) for node, x in shared.items()}
        given |= dict(zip(self.rule.inputs[2:], [w, grad]))
        given |= {self.rule.inputs[4 + slot]: kept[w] for slot, kept in self.memory.items()}
        weight, *memory = Rewriter(given)(self.rule.outputs)
        return [(w, weight), *[(kept[w], memory[slot]) for slot, kept in self.memory.items()]]


def _check(row: Trace, rule: Trace, params: Sequence[Value]) -> None:
    computed = [value for value in row.outside.values() if value.operation]
    if {x.serial for x in topological_order(computed)} & {p.serial for p in params}:
        raise TraceError(
            "the loss uses a Value that was computed from the parameters before fit began, "
            "so it would not follow them: compute it inside forward"
        )
    if rule.outside:
        raise TraceError("an optimiser's rule cannot be compiled with a Value from outside it")


def _slots_in_use(rule: Trace) -> list[int]:
    """The slots of the optimiser's memory that its rule reads or changes."""
    pairs = [*zip(rule.inputs[4:], rule.outputs[1:], strict=True)]
    read = {*ancestors([rule.outputs[0], *[new for old, new in pairs if new is not old]])}
    return [slot for slot, (old, new) in enumerate(pairs) if old in read or new is not old]


def _calls(height: int, batch: int, tall: int, most: int) -> list[Call]:
    """Cut an epoch into calls of at most `most` tiles, each of at most `tall` rows."""
    calls, start = [], 0
    while start < height:
        size = min(batch, height - start)
        full, rest = divmod(size - 1, tall)
        for done in range(0, full, most):
            calls.append(Call(Tile(tall, 0), start + done * tall, min(most, full - done)))
        repeats = 1 if full else min(most, (height - start) // size)
        calls.append(Call(Tile(rest + 1, size), start + full * tall, repeats))
        start += repeats * size
    return calls
