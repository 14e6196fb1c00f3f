"""Losses for one row. Each takes `(outputs, targets)`, as Values or floats."""

from collections.abc import Callable, Iterable, Sequence
from math import nan
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, cast, overload

from autograd import ops
from autograd.calculus.sums import add_n, dot
from autograd.ops import exp, log, log1p, maximum, power, softplus, where
from autograd.support import tree
from autograd.support.floats import real
from autograd.support.grouping import grouped
from autograd.support.listening import is_tracing
from autograd.value import Operand, Value
from nn.data import class_index

Row = Iterable[Operand] | Operand
Numbers = Iterable[float] | float
SUM_SLACK = 0.02  # probabilities may have been rounded, as in 0.33, 0.33, 0.33


class Loss(Protocol):
    """A loss gives a float for plain numbers, and otherwise a Value."""

    @overload
    def __call__(self, outputs: Numbers, targets: Numbers) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, outputs: Row, targets: Row) -> Value: ...


def _loss(name: str) -> Callable[[Callable[[Row, Row], Operand]], Loss]:
    """Make each call one box in a drawing, under this name."""
    return lambda function: cast(Loss, grouped(name)(function))


@_loss("½ Σ (t − o)²")
def half_squared_error(outputs: Row, targets: Row) -> Operand:
    """½ Σ (t − o)², whose gradient by each output is simply o − t."""
    return 0.5 * _total([power(t - o, 2.0) for o, t in _pairs(outputs, targets)])


@_loss("mean (t − o)²")
def mean_squared_error(outputs: Row, targets: Row) -> Operand:
    """The mean of (t − o)² over the outputs."""
    squares = [power(t - o, 2.0) for o, t in _pairs(outputs, targets)]
    return _total(squares) / len(squares)


@_loss("binary cross-entropy")
def binary_cross_entropy(outputs: Row, targets: Row) -> Operand:
    """−Σ [t log p + (1 − t) log(1 − p)] over probabilities p. Exact for a saturated sigmoid."""
    terms = []
    for p, t in _pairs(outputs, targets):
        if isinstance(p, Value) and p.operation is ops.sigmoid:
            [z] = p.inputs  # p may have rounded to 0 or 1, but −log p is softplus(−z) exactly
            term = t * softplus(-z) + (1 - t) * softplus(z)
        else:  # where() makes 0 log 0 count as 0
            term = -t * log(where(t + p, p, 1)) - (1 - t) * log1p(where(2 - t - p, -p, 0))
        terms.append(_checked(term, [p, t], "binary_cross_entropy's outputs and targets"))
    return _total(terms)


@_loss("softmax + cross-entropy")
def cross_entropy(outputs: Row, targets: Row) -> Operand:
    """−Σ t log softmax(outputs), for logits and either a class index or probabilities."""
    logits, wanted = _row(outputs), _row(targets)
    if len(logits) < 2:
        raise ValueError(
            "cross_entropy needs one output per class: for one, use binary_cross_entropy"
        )
    if all(isinstance(z, Value) and z.operation is ops.sigmoid for z in logits):
        raise ValueError('cross_entropy takes logits, not sigmoids: build with output="linear"')
    if len(wanted) == 1:
        [index], classes = wanted, range(len(logits))
        if isinstance(index, Value) and is_tracing():  # a bad one picks none, and `_checked` sees
            wanted = [where(abs(index - k), 0.0, 1.0) for k in classes]
        else:
            chosen = class_index(real(index), len(logits))
            wanted = [float(k == chosen) for k in classes]
    _pairs(logits, wanted)
    shifted = _shift(logits)
    log_total = log(add_n(map(exp, shifted)))
    loss = dot(wanted, [log_total - z for z in shifted])
    return _checked(loss, wanted, "cross_entropy's targets", total=True)


@grouped("softmax")
def softmax(logits: Row) -> list[Any]:
    """Probabilities in proportion to exp(logit)."""
    powers = [exp(z) for z in _shift(_row(logits))]
    total = add_n(powers)
    return [power / total for power in powers]


STOCK_LOSSES = (half_squared_error, mean_squared_error, binary_cross_entropy, cross_entropy)


class RowLoss(NamedTuple):
    """A model's loss as a function of one row's inputs and targets."""

    model: Any
    loss: Callable[..., object]

    def __call__(self, x: Sequence[Operand], t: object) -> Value:
        return self.of_outputs(self.model._outputs(x), t)

    def of_outputs(self, outputs: object, t: object) -> Value:
        result = self.loss(outputs, t)
        only, *more = tree.leaves(result) or [None]
        if more or not isinstance(only, Value):
            raise TypeError(f"the loss must be one Value made from the outputs, got {result!r:.80}")
        return only


def _shift(logits: list[Operand]) -> list[Operand]:
    """Subtract the largest logit, which changes no probability and keeps exp from overflowing."""
    best = logits
    while half := len(best) // 2:  # a knockout, whose rounds compile to one loop each
        best = [*map(maximum, best[:half], best[half:]), *best[2 * half :]]
    largest = best[0].detach() if isinstance(best[0], Value) else best[0]
    return [z - largest for z in logits]


def _total(terms: Sequence[Operand]) -> Operand:
    return add_n(terms) if terms[1:] else terms[0]


def _row(row: Row) -> list[Operand]:
    is_one = isinstance(row, str) or getattr(row, "ndim", None) == 0
    cells = tree.leaves([*row]) if isinstance(row, Iterable) and not is_one else [row]
    if not cells:
        raise ValueError("expected at least one output and target, got an empty row")
    return [x if isinstance(x, Value) else real(x) for x in cells]


def _pairs(outputs: Row, targets: Row) -> list[tuple[Operand, Operand]]:
    outputs, targets = _row(outputs), _row(targets)
    if len(outputs) != len(targets):
        raise ValueError(f"got {len(outputs)} outputs but {len(targets)} targets")
    return [*zip(outputs, targets)]


def _checked(loss: Operand, row: Sequence[Operand], what: str, total: bool = False) -> Operand:
    """`loss`, if `row` holds probabilities. If not, compiled code, which cannot raise, gets NaN."""
    read = Value.detach if is_tracing() else attrgetter("data")
    xs = cast(list[float], [read(x) if isinstance(x, Value) else x for x in row])
    excess: Operand = add_n([(abs(x) - x) + (abs(x - 1) + (x - 1)) for x in xs])  # 0 from 0 to 1
    if total:
        excess += ops.relu(abs(add_n(xs) - 1) - SUM_SLACK)
    if isinstance(excess, Value):
        return loss * where(excess, nan, 1.0)
    if excess > 0:
        raise ValueError(f"{what} must be in [0, 1]{' and sum to 1' * total}, got {xs}")
    return loss
