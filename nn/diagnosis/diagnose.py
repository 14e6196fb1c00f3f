"""`diagnose`: look at a sample of the rows, and gather the findings."""

from random import Random
from typing import get_args

from autograd.support.listening import refuse_tracing
from autograd.value import Value
from nn.diagnosis import signs
from nn.diagnosis.notes import gaps, hints
from nn.diagnosis.rates import Trials, stand_in
from nn.diagnosis.report import Diagnosis, Kind
from nn.diagnosis.units import Survey
from nn.losses import RowLoss, half_squared_error
from nn.module import Module
from nn.optimizers import SGD, Optimizer
from nn.stock import is_stock
from nn.training.baseline import constant_loss, work_of
from nn.training.examples import Examples, Loss, read_examples
from nn.training.fit import EagerTrainer, check_optimizer, choose_trainer
from nn.training.history import LastFit, name_of

COIN_TOSS = 0.125  # the loss of answering ½ for 0 or 1: the baseline, if all targets are the same
WORK = 800_000  # operands that one eager pass over a sample may visit
FEWEST_ROWS, MOST_ROWS = 16, 128  # whose graphs are read
SAMPLE_ROWS = 1_000  # for the loss, and for trying learning rates


def diagnose(
    model: Module,
    X: object,
    y: object,
    optimizer: Optimizer | None = None,
    loss: Loss = half_squared_error,
) -> Diagnosis:
    """Say why `model` does not learn `y` from `X`, before or after training. It changes nothing.

    With `optimizer`, it also tries the learning rate against others, in short runs.
    """
    refuse_tracing("diagnose")
    if not isinstance(model, Module):
        raise TypeError(f"expected a model that subclasses nn.Module, got {model!r:.60}")
    if not (parameters := model.parameters()):
        raise ValueError("the model has no parameters to learn: keep leaf Values in its attributes")
    if not is_stock(model):  # its `forward` may count its calls or keep a running mean
        model = stand_in(model, parameters)
    examples, row_loss = read_examples(model, X, y, loss), RowLoss(model, loss)
    first = row_loss(examples.inputs.row(0), examples.targets.row(0))
    last_fit = LastFit(batch=10, loss=name_of(loss))
    if optimizer is not None:
        check_optimizer(optimizer, parameters, lambda: first)
        last_fit = vars(optimizer).get("last_fit", last_fit)
    sample = _sample(examples, SAMPLE_ROWS)
    affordable = max(WORK // work_of(first), FEWEST_ROWS)

    survey = Survey(row_loss, parameters)
    for row in range(min(affordable, MOST_ROWS, sample.inputs.height)):
        survey.read(sample.inputs.row(row), sample.targets.row(row))
    rows, now, baseline = _losses(row_loss, parameters, sample, 2 * affordable)
    to_beat = baseline if abs(baseline) > 1e-9 else COIN_TOSS
    ratio = 1 + (now - to_beat) / abs(to_beat)  # now / to_beat, unless losses are negative
    if last_fit.loss != name_of(loss):
        # By a loss that it was not trained on, a model that has learned would look faulty.
        note = f"This is by {name_of(loss)}, but fit used {last_fit.loss}: give it as loss=."
        return Diagnosis([], now, baseline, rows, [note, *gaps(model, survey, optimizer)])
    findings = [*signs.find(survey, examples.targets, ratio)]
    notes: list[str] = []
    if not ratio < signs.LEARNED:
        notes += gaps(model, survey, optimizer)
        is_scaled = all(finding.kind != "unscaled" for finding in findings)  # or no rate will suit
        if optimizer is not None and is_scaled:
            trials = Trials(row_loss, sample, optimizer, survey.units.values(), last_fit.batch)
            trials.run(parameters, 2 * affordable)
            if trials.losses:
                findings += trials.verdict(now, to_beat)
            else:
                notes.append(
                    "The learning rate was not tried: without compiling, that is too slow."
                )
    if not findings:
        notes += hints(model, survey, ratio)
    findings.sort(key=lambda finding: get_args(Kind).index(finding.kind))
    return Diagnosis(findings, now, baseline, rows, notes)


def _sample(examples: Examples, most: int) -> Examples:
    """Rows in a random order, so that the first few are a fair sample too."""
    inputs, targets, outputs = examples
    rows = Random(0).sample(range(inputs.height), min(most, inputs.height))
    unnamed = inputs.take(rows)._replace(names=None)  # or `fit` would give the model the names
    return Examples(unnamed, targets.take(rows), outputs)


def _losses(
    row_loss: RowLoss, parameters: list[Value], sample: Examples, eager_rows: int
) -> tuple[int, float, float]:
    """How many rows were scored, their mean loss, and what it would be if inputs were ignored."""
    inputs, targets, outputs = sample
    trainer = choose_trainer(None, row_loss, inputs, targets, SGD(parameters, 0), 1)
    if isinstance(trainer, EagerTrainer):
        inputs, targets, _ = _sample(sample, eager_rows)
    now = trainer.total_loss(inputs, targets) / inputs.height
    return inputs.height, now, constant_loss(row_loss.loss, targets, outputs)
