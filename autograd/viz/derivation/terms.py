"""A graph as a person would write it down: no nameless copies, and each long sum in one piece."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import Any, NamedTuple

from autograd import ops
from autograd.backward import backpropagate, topological_order
from autograd.ops import Op
from autograd.support.faults import find_fault
from autograd.support.grouping import neuron_of
from autograd.support.wording import subscript
from autograd.value import Value
from autograd.viz.derivation.algebra import Expression

COPIES = (ops.repeat, ops.branch, ops.positive)
NEUTRAL = {ops.add: 0.0, ops.multiply: 1.0}

# A long graph's time goes to making lists and collecting them, so all constants share this one.
NOTHING: list[Any] = []

Show = Callable[["Term"], Expression]


class Form(NamedTuple):
    """How to write several ops as one: their formula, and its slope by the operand at an index."""

    formula: Callable[[Show], Expression]
    slope: Callable[[Show, int], Expression]


@dataclass(eq=False, slots=True, repr=False)
class Term:
    """One number of a derivation. `data` and `grad` come from the graph."""

    op: Op | None
    operands: list[Term]
    data: float
    grad: float = 0.0
    value: Value | None = None  # None for a constant, and for what is only written, such as p
    label: str = ""
    letter: str = ""  # what the textbook calls it, such as t₁
    is_wanted: bool = False  # asked about, and so never merged into another term
    form: Form | None = None
    uses: list[tuple[Term, int]] = field(default_factory=list)  # a user, and which operand this is

    @property
    def is_constant(self) -> bool:
        return not (self.operands or self.value is not None)

    @property
    def is_nameless(self) -> bool:
        return not (self.label or self.letter or self.is_wanted)

    @property
    def is_link(self) -> bool:
        """Whether this is only a part of a longer run of its op, as a + b is of a + b + c."""
        if len(self.uses) != 1:
            return False
        user, _ = self.uses[0]
        return user.op is self.op and self.is_nameless and not (self.form or user.form)

    @property
    def is_net(self) -> bool:
        """Whether this is a neuron's weighted sum, whose gradient is called δ."""
        return self.op is ops.dot and self.value is not None and bool(neuron_of(self.value))


class Terms:
    """The terms of `root` in forward order. Each of `wanted` that it was computed from has one."""

    def __init__(self, root: Value, wanted: Iterable[Value]) -> None:
        self.values = topological_order([root])
        self.grads = backpropagate(self.values)
        self.by_serial: dict[int, Term] = {}
        self.order: list[Term] = []
        self.lettered: list[Term] = []
        kept = {root.serial, *(value.serial for value in wanted)}
        for value in self.values:
            self.by_serial[value.serial] = self._read(value, value.serial in kept)
        self.root = self.by_serial[root.serial]

    def __iter__(self) -> Iterator[Term]:
        return iter(self.order)

    def _read(self, value: Value, is_wanted: bool) -> Term:
        op = value.operation
        operands = [*map(self._operand, value.inputs, value.point[1:])]
        if op in COPIES and not (value.label or is_wanted or _is_changed(operands[0])):
            return operands[0]
        data = value.point[0] if op else value.raw_data
        if op in COPIES and operands[0].is_constant:  # as good as a leaf
            op, operands = None, []
        term = Term(op, operands, data, self.grads[value.serial], value, str(value.label))
        term.is_wanted = is_wanted
        self._add(term)
        return term

    def _operand(self, operand: Value | float, seen: float) -> Term:
        """An operand with the number that the op saw, though a leaf's `.data` may have changed."""
        if not isinstance(operand, Value):
            return Term(None, NOTHING, seen, uses=NOTHING)
        term = self.by_serial[operand.serial]
        if term.data == seen or (isnan(seen) and isnan(term.data)):
            return term
        if not term.op and not term.uses:
            term.data = seen
            return term
        changed = Term(Op("changed", lambda x: seen, ops.positive.partials), [term], seen)
        self._add(changed)
        return changed

    def _add(self, term: Term) -> None:
        self.order.append(term)
        for index, operand in enumerate(term.operands):
            if not operand.is_constant:
                operand.uses.append((term, index))

    def call(self, row: Sequence[Term], letter: str) -> None:
        """Give a row of terms the textbook's letter: t₁, t₂ and so on."""
        for k, term in enumerate(row, 1):
            if not term.letter:
                term.letter = letter + (subscript(k) if len(row) > 1 else "")
                self.lettered.append(term)

    def skip_ones(self) -> None:
        """Read a nameless 0 + 1 × x that fans out as x. The graph of a derivative has many."""
        same: dict[Term, Term] = {}
        for term in self.order:
            if term.op in NEUTRAL and term.is_nameless and not term.form:
                others = [
                    x for x in term.operands if x.data != NEUTRAL[term.op] or not x.is_constant
                ]
                if len(others) == 1 and not _is_changed(others[0]):
                    same[term] = same.get(others[0], others[0])
        if skipped := [term for term in same if term.uses[1:]]:
            for term in skipped:
                for user, index in term.uses:
                    user.operands[index] = same[term]
            self._drop_unused()

    def join_sums(self) -> None:
        """Make ((0 + a) + b) + c, as `sum` leaves it, one sum."""
        sums = [x for x in self.order if x.op in (ops.add, ops.add_n) and not x.form]
        for term in sums:
            term.op = ops.add_n
        for term in sums:
            if not term.is_link:
                addends = flattened(term, lambda x: x.is_link)
                term.operands[:] = [x for x in addends if x.data or not x.is_constant]
        self._drop_unused()

    def _drop_unused(self) -> None:
        """Note each term's uses anew, from the root down, and keep the terms that have any."""
        for term in self.order:
            term.uses.clear()
        used = {self.root}
        for term in reversed(self.order):
            if term in used:
                used.update(term.operands)
        order, self.order = self.order, []
        for term in order:
            if term in used:
                self._add(term)

    def fault(self) -> str:
        """What first made a number infinite or NaN, if anything did."""
        found = find_fault(self.values, self.grads)
        return found[1] if found else ""


def flattened(whole: Term, is_inside: Callable[[Term], bool]) -> list[Term]:
    """The operands of `whole` from left to right, with those that are inside it opened in turn."""
    found, waiting = [], whole.operands[::-1]
    while waiting:
        term = waiting.pop()
        if is_inside(term):
            waiting += term.operands[::-1]
        else:
            found.append(term)
    return found


def _is_changed(term: Term) -> bool:
    """Whether this stands for a leaf's later number. It has no gradient, so it must not fan out."""
    return bool(term.op) and term.value is None
