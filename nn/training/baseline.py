"""The loss to beat: that of a model which ignores its inputs and always gives the same answer."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from math import inf, log
from random import Random

from autograd.backward import topological_order
from autograd.value import Operand, Value
from nn.data import Table
from nn.losses import RowLoss
from nn.training.examples import Loss

MOST_ROWS, FEWEST_ROWS = 2_000, 50
WORK = 400_000  # operands for each answer: a loss may be costly, as with a penalty on every weight
TINY = 1e-12  # stands for a probability of 0


def constant_loss(loss: Loss, targets: Table, outputs: Sequence[Operand]) -> float:
    """The least mean loss among a few constant answers, of which `outputs` is one.

    The mean target is the best answer under a squared error, and for probabilities. Its logarithm
    is the best for logits, and its log-odds for a single logit.
    """
    rows = Random(0).sample(range(targets.height), min(targets.height, MOST_ROWS))
    counts = Counter(tuple(targets.row(row)) for row in rows)
    score = RowLoss(None, loss).of_outputs
    with suppress(ValueError):
        affordable = WORK // work_of(score([*map(Value, numbers_of(outputs))], targets.row(0)))
        if len(counts) > (affordable := max(affordable, FEWEST_ROWS)):
            counts = Counter(tuple(targets.row(row)) for row in rows[:affordable])
    answers = [numbers_of(outputs)]
    if targets.width == len(outputs):
        mean = [
            sum(targets.cells[k :: targets.width]) / targets.height for k in range(len(outputs))
        ]
        answers.append(mean)
        if targets.extremes[0] >= 0 and targets.extremes[1] <= 1:
            answers.append([log(max(p, TINY)) for p in mean])
            answers.append([log(max(p, TINY) / max(1 - p, TINY)) for p in mean])
    least = inf
    for answer in answers:
        with suppress(ValueError):  # such as a logarithm given where a probability is wanted
            values = [*map(Value, answer)]
            total = sum(count * score(values, [*t]).raw_data for t, count in counts.items())
            least = min(least, total / counts.total())
    return least


def work_of(root: Value) -> int:
    """How many nodes and operands it takes to compute `root`."""
    return 1 + sum(1 + len(node.inputs) for node in topological_order([root]) if node.operation)


def numbers_of(outputs: Sequence[Operand]) -> list[float]:
    return [output.raw_data if isinstance(output, Value) else output for output in outputs]
