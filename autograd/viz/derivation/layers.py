"""Find where a graph multiplies a weight matrix by a vector, by `dot` or by products and sums."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograd import ops
from autograd.value import Value
from autograd.viz.derivation.symbols import summands
from autograd.viz.derivation.terms import Term, Terms, flattened


@dataclass(eq=False)
class Cell:
    """One row of W times one vector, plus the `rest`, such as a bias."""

    inputs: list[Term]
    rest: list[Term]
    data: float
    delta: float
    term: Term | None  # None if it is only a part of a longer sum
    output: Term | None = None  # what the activation makes of it


class Column(NamedTuple):
    """One use of W. A row that the root was not computed from has no cell."""

    inputs: list[Term]
    cells: list[Cell | None]


def weights_of(wrt: object) -> list[list[Value]]:
    """The rows of W, from a layer, a neuron, or those rows themselves."""
    if hasattr(wrt, "layers"):
        raise TypeError("explain takes one layer at a time: pass model.layers[0], for example")
    given = [wrt] if hasattr(wrt, "weights") else getattr(wrt, "neurons", wrt)
    given = [getattr(row, "weights", row) for row in given] if isinstance(given, Iterable) else []
    rows = [[*row] if isinstance(row, Iterable) else [] for row in given]
    is_matrix = rows and rows[0] and all(len(row) == len(rows[0]) for row in rows)
    if not (is_matrix and all(isinstance(w, Value) for row in rows for w in row)):
        raise TypeError(
            "wrt must be one Value, a layer, or a weight matrix as equal rows of Values, "
            f"got {wrt!r:.80}"
        )
    return rows


def columns_of(terms: Terms, weights: Sequence[Sequence[Value]]) -> list[Column]:
    """Each vector that W multiplies, in the order of making. This also names the cells' terms."""
    rows = [[terms.by_serial.get(w.serial) for w in row] for row in weights]
    own = {w for row in rows for w in row if w}
    columns: dict[tuple[object, ...], Column] = {}
    for j, row in enumerate(rows):
        seen = Counter[tuple[object, ...]]()
        for cell in _cells([w for w in row if w], own) if all(row) else ():
            key = tuple(x.data if x.is_constant else x for x in cell.inputs)
            seen[key] += 1
            empty = Column(cell.inputs, [None] * len(rows))
            columns.setdefault((*key, seen[key]), empty).cells[j] = cell
    # A penalty on the weights multiplies each row by something else, and is no use of the matrix.
    found = [c for c in columns.values() if all(c.cells) or any(map(_is_neuron, c.cells))]
    if not (found := found or [*columns.values()]):
        raise ValueError(
            "the root was not computed from these weights times a vector: pass the loss of the "
            "model that has this layer, or explain one weight"
        )
    for cell in (cell for column in found for cell in column.cells if cell):
        if cell.term:
            cell.output = _output(cell.term)
            for term in filter(None, [cell.term, cell.output]):
                term.is_wanted = True
    return found


def _is_neuron(cell: Cell | None) -> bool:
    return bool(cell and cell.term and cell.term.is_net)


def _cells(row: list[Term], own: set[Term]) -> Iterator[Cell]:
    """Each sum that has a product with every weight of `row`."""
    products: dict[Term, list[list[tuple[Term, Term]]]] = {}  # sum -> column -> (product, input)
    for i, weight in enumerate(row):
        for user, index in weight.uses:
            if (x := _other_factor(user, index)) and x not in own:
                whole = user if user.op is ops.dot else _sum_around(user)
                if whole not in products:
                    products[whole] = [[] for _ in row]
                products[whole][i].append((user, x))
    for whole, found in products.items():
        for pairs in zip(*found):
            yield _cell(whole, row, pairs, own)


def _cell(whole: Term, row: list[Term], pairs: Sequence[tuple[Term, Term]], own: set[Term]) -> Cell:
    inputs, taken = [x for _, x in pairs], {user for user, _ in pairs}
    data = sum(w.data * x.data for w, x in zip(row, inputs))
    if whole.op is ops.dot:
        parts = summands(whole)[len(row) :]
        if any(part[1:] for part in parts):  # a longer dot
            return Cell(inputs, [], data, whole.grad, None)
        rest = [b for [b] in parts]
        around = _sum_around(whole) if whole.is_nameless else whole
        more = [x for x in _addends(around, taken) if x is not whole]
        if more and not any(own.intersection(x.operands) for x in more):
            whole, rest = around, rest + more
    else:
        rest = [x for x in _addends(whole, taken) if x not in taken]
        if any(own.intersection(x.operands) for x in rest):  # other rows are in this sum too
            return Cell(inputs, [], data, whole.grad, None)
    return Cell(inputs, rest, whole.data, whole.grad, whole)


def _other_factor(user: Term, index: int) -> Term | None:
    if user.form or user.op not in (ops.multiply, ops.dot):
        return None
    n = len(user.operands) // 2
    return user.operands[(index + n) % (2 * n)] if index < 2 * n else None


def _sum_around(term: Term) -> Term:
    while len(term.uses) == 1 and term.uses[0][0].op is ops.add_n:
        term = term.uses[0][0]
    return term


def _addends(whole: Term, taken: set[Term]) -> list[Term]:
    if whole.op is not ops.add_n:
        return [whole]
    return flattened(whole, lambda x: x.op is ops.add_n and len(x.uses) == 1 and x not in taken)


def _output(net: Term) -> Term | None:
    """The end of the activation: a neuron's last term, or else one function of `net`."""
    if net.is_net and net.value is not None:
        entry, inside, waiting = net.value.group, set(), [net]
        while waiting:
            for user, _ in waiting.pop().uses:
                if user not in inside and user.value is not None and user.value.group is entry:
                    inside.add(user)
                    waiting.append(user)
        return next((term for term in inside if inside.isdisjoint(u for u, _ in term.uses)), None)
    match net.uses:
        case [(Term(operands=[_], form=None) as user, _)] if user.op is not ops.negative:
            return user
    return None
