"""Judge a learning rate by experiment: short runs from fresh weights, with it and with others."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy, deepcopy
from math import ceil, inf
from random import Random
from typing import TypeVar

from autograd import compiler
from autograd.support.interrupts import complete
from autograd.support.listening import TraceError
from autograd.value import Value
from nn.diagnosis.report import Finding
from nn.diagnosis.units import Unit
from nn.losses import RowLoss
from nn.optimizers import Optimizer
from nn.training.examples import Examples
from nn.training.fit import fit

T = TypeVar("T")
RATES = 1e-4, 1e-3, 0.01, 0.1, 1.0, 3.0, 10.0
FEWEST_STEPS, STEPS, ROWS = 30, 400, 2_000  # a run has at least these steps and rows, if it can
LARGEST_BATCH = 32
CLEARLY_LOWER = 0.8  # one loss as a share of another
POOR, GOOD, NEAR_BEST = 0.5, 0.75, 0.9  # a rate's gain on the baseline, as a share of the best gain
FAR_APART = 30  # one rate as a multiple of another


class Trials:
    """Runs on the same rows, each from the same fresh weights and with a fresh optimiser."""

    def __init__(
        self,
        row_loss: RowLoss,
        examples: Examples,
        optimizer: Optimizer,
        units: Iterable[Unit],
        batch: int,
    ) -> None:
        self.row_loss, self.examples, self.optimizer = row_loss, examples, optimizer
        self.batch = min(batch, examples.inputs.height, LARGEST_BATCH)
        self.steps = max(STEPS, ROWS // self.batch)
        self.losses: dict[float, float] = {}  # by rate
        self.fresh: dict[int, float] = {}  # by a parameter's serial number
        gauss = Random(0).gauss
        for unit in units:
            self.fresh |= {w.serial: gauss(0.0, len(unit.weights) ** -0.5) for w in unit.weights}
            self.fresh |= {bias.serial: 0.0 for bias in unit.biases}

    def run(self, parameters: list[Value], eager_rows: int) -> None:
        """Fill in `losses`, unless that is too slow. The parameters are always put back."""
        moved = parameters + self.optimizer.params
        before = [(p.raw_data, p.raw_grad) for p in moved]

        def put_back() -> None:
            for parameter, (data, grad) in zip(moved, before):
                parameter.raw_data, parameter.raw_grad = data, grad

        start = [self.fresh.get(p.serial, p.raw_data) for p in self.optimizer.params]
        rates = sorted({self.optimizer.lr, *RATES})
        try:
            if compiler.is_installed():
                with suppress(TraceError):
                    self.losses = {lr: self._loss(start, lr, jit=True) for lr in rates}
                    return
            self.steps = min(self.steps, eager_rows // self.batch)
            if self.steps >= FEWEST_STEPS:
                self.losses = {lr: self._loss(start, lr, jit=False) for lr in rates}
        finally:
            complete(put_back)

    def _loss(self, start: list[float], lr: float, jit: bool) -> float:
        (model, loss), (inputs, targets, _) = self.row_loss, self.examples
        optimizer = stand_in(self.optimizer, self.optimizer.params)
        optimizer.lr, optimizer.steps = lr, 0
        for slot in optimizer.memory:
            slot[:] = [0.0] * len(start)
        for parameter, number in zip(optimizer.params, start):
            parameter.raw_data = number
        rows = range(min(inputs.height, self.steps * self.batch // 2))  # two epochs at least
        epochs = ceil(self.steps / ceil(len(rows) / self.batch))
        if len(rows) < inputs.height:
            inputs, targets = inputs.take(rows), targets.take(rows)
        try:
            return fit(
                model, inputs, targets, optimizer, loss=loss, epochs=epochs,
                batch_size=self.batch, seed=0, jit=jit, progress=False,
            ).loss[-1]  # fmt: skip
        except (FloatingPointError, ValueError):  # the second if the outputs leave a loss's range
            return inf

    def verdict(self, now: float, baseline: float) -> Iterator[Finding]:
        """A finding, if another rate clearly beats both the optimiser's and the loss `now`."""
        lr, losses = self.optimizer.lr, self.losses
        own, least = losses[lr], min(losses.values())
        if not least < CLEARLY_LOWER * min(own, now, baseline) or least >= baseline:
            return
        gain = {rate: (baseline - loss) / (baseline - least) for rate, loss in losses.items()}
        if gain[lr] > POOR:
            return
        good = [rate for rate in losses if gain[rate] >= GOOD]
        better = min(rate for rate in good if gain[rate] >= NEAR_BEST)  # the safest of the best
        numbers = {"lr": lr, "loss": own, "better_lr": better, "better_loss": losses[better]}
        ended = "diverged" if own == inf else f"ended at a loss of {own:.3g}"
        evidence = (
            f"In about {self.steps:,} batches of {self.batch} from fresh weights, "
            f"lr={lr:g} {ended}, and lr={better:g} reached {losses[better]:.3g}."
        )
        if lr > max(good):
            evidence, advice = "the steps are too long. " + evidence, "Start again with"
            yield Finding("overshooting", None, numbers, evidence, f"{advice} lr={better:g}.")
        elif FAR_APART * lr <= min(good):
            evidence = "the steps are too short. " + evidence
            yield Finding("crawling", None, numbers, evidence, f"Try lr={better:g}.")


def stand_in(original: T, parameters: Iterable[Value]) -> T:
    """A copy on the same parameters, so that the original's counters and the like stay put."""
    try:
        return deepcopy(original, {id(parameter): parameter for parameter in parameters})
    except TypeError:  # it holds something such as an open file
        return copy(original)
