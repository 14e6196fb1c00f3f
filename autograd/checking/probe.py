"""Nudge each input of a function in turn, and reach a verdict on each of its derivatives.

A subclass says how to call the function, where the claimed slopes come from, and what can be said
about a fault in them.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache, partial
from math import isfinite, isnan, nan
from typing import TypeVar

from autograd.checking.arguments import Arguments
from autograd.checking.differences import (
    INCONCLUSIVE,
    RATIO,
    WRONG,
    Curve,
    Rung,
    Sample,
    Verdict,
    confirm,
    exact,
    extrapolate,
    first_steps,
    judge,
    ladder,
    on_plateau,
)
from autograd.checking.precision import DOUBLE
from autograd.checking.report import Check
from autograd.checking.smoothing import judge_with_fits
from autograd.checking.stairs import Suspect
from autograd.support.listening import Listener

T = TypeVar("T")
Outputs = Callable[[float], list[float]]  # h -> all the outputs, with one input moved by h
Explanation = tuple[list[str], list[str]]  # the ops at fault, and sentences on the cause
REPEATS = 30  # dropout of 0.1 on 4 units repeats itself this often in 3 of a million tries
PLENTY = 20  # wrong slopes; a gradient with thousands of them does not need full care for each


class Probe(ABC):
    """A function at a point. Inputs are numbered by i, outputs by j, and h is a step."""

    # What f may raise when a step leaves its domain. A warning is raised if a filter says so.
    refusals: tuple[type[Exception], ...] = (ArithmeticError, ValueError, Warning)
    precision = DOUBLE
    arguments: Arguments
    point: Sequence[float]
    result: object  # of f there
    inputs: list[str]  # their names
    outputs: list[str]
    centres: list[list[Sample]]  # by output, then by input

    def __init__(self) -> None:
        self.ambiguous: list[tuple[Check, str]] = []  # each with where rounding would explain it
        self._wrong_at: list[float] = []  # the steps that showed faults, over max(|x|, 1)
        self._wrong_where_flat = 0
        self._has_repeated = False

    @abstractmethod
    def values(self, i: int, h: float) -> list[float]:
        """The outputs, with input i moved by h."""

    @abstractmethod
    def samples(self, i: int, h: float, chosen: Sequence[int]) -> list[Sample]:
        """The chosen outputs and their claimed slopes by input i, with that input moved by h."""

    @abstractmethod
    def explain(self, checks: list[Check]) -> Explanation:
        """Why some of these checks are wrong."""

    def checks(self) -> list[Check]:
        """One for each input and output."""
        numpy = sys.modules.get("numpy")
        with numpy.errstate(all="ignore") if numpy else nullcontext():
            self._require_repeatable(0, times=1)
            return [check for i in range(len(self.inputs)) for check in self._check_input(i)]

    def _check_input(self, i: int) -> Iterator[Check]:
        """From a few values if they do, and else from the ladder."""
        x, centres = self.point[i], [row[i] for row in self.centres]
        values = cache(lambda h: self._nudged(partial(self.values, i, h), [nan] * len(centres)))

        def curve(j: int) -> Curve:
            return lambda h: values(h)[j]

        steps = first_steps(x, self.precision)
        quick = [confirm(c, steps, curve(j), self.precision) for j, c in enumerate(centres)]
        careful = {}
        if doubtful := [j for j, verdict in enumerate(quick) if not verdict]:
            if not self._has_repeated:
                self._has_repeated = True
                self._require_repeatable(i, REPEATS)
            if i in self.arguments.whole and all(map(isfinite, values(0.0))):
                self._require_variable(i, values(-steps[0]) + values(steps[0]))
            careful = self._measure(i, doubtful, values)
        for j, (output, centre) in enumerate(zip(self.outputs, centres)):
            verdict = quick[j] or careful[j]
            check = Check(output, self.inputs[i], x, centre.slope, *verdict[:3])
            if verdict.word == WRONG and (excuse := self._excuse(i, j, verdict, curve(j))):
                check = check._replace(verdict=INCONCLUSIVE)
                self.ambiguous.append((check, excuse))
            elif verdict.word == WRONG:
                self._wrong_at.append(verdict.step / max(abs(x), 1.0))
                self._wrong_where_flat += not verdict.slope
            yield check

    def _excuse(self, i: int, j: int, verdict: Verdict, value: Curve) -> str | None:
        centre = self.centres[j][i]
        like_it = len(self._wrong_at) if verdict.slope else self._wrong_where_flat
        if not isfinite(centre.slope) or like_it >= PLENTY:
            return None
        claim = cache(lambda h: self._sample(i, j, h).slope)
        return Suspect(self.point[i], centre, verdict, value, claim, self.precision).excuse()

    def _measure(self, i: int, chosen: list[int], values: Outputs) -> dict[int, Verdict]:
        """The whole ladder. After plenty of faults, a small part of it is tried first."""
        if self._has_plenty:
            usual = sorted(self._wrong_at[-PLENTY:])[PLENTY // 4]
            for length in usual, self.precision.step / 30:  # the second stops short of most kinks
                verdicts = {j: self._glance(i, j, length, values) for j in chosen}
                if all(verdict.word != INCONCLUSIVE for verdict in verdicts.values()):
                    return verdicts
        return self._climb(i, chosen)

    def _glance(self, i: int, j: int, length: float, values: Outputs) -> Verdict:
        """From one estimate, which needs the claimed slopes only on the shortest of its rungs."""
        x = self.point[i]
        steps = exact(x, [length * max(abs(x), 1.0) * RATIO**k for k in range(3)], self.precision)
        rungs = [(h, self._sample(i, j, -h), self._sample(i, j, h)) for h in steps[:1]]
        for h in steps[1:]:
            rungs.append((h, Sample(values(-h)[j], nan, nan), Sample(values(h)[j], nan, nan)))
        return self._judge(i, j, rungs)

    def _climb(self, i: int, chosen: list[int]) -> dict[int, Verdict]:
        rungs: dict[int, list[Rung]] = {j: [] for j in chosen}
        outside: list[Sample] = []
        for h in ladder(self.point[i], self.precision):
            sides = [self._nudged(partial(self.samples, i, s, chosen), outside) for s in (-h, h)]
            for j, below, above in zip(chosen, *sides):
                rungs[j].insert(0, (h, below, above))
            if all(on_plateau(self.centres[j][i], rungs[j]) for j in chosen):
                break
        return {j: self._judge(i, j, rungs[j]) for j in chosen}

    def _judge(self, i: int, j: int, rungs: list[Rung]) -> Verdict:
        centre = self.centres[j][i]
        estimates = [*extrapolate(centre, rungs, self.precision)]
        if self.precision is DOUBLE or not estimates or self._has_plenty:
            return judge(centre, estimates, self.precision)
        return judge_with_fits(self.point[i], centre, rungs, estimates, partial(self._sample, i, j))

    @property
    def _has_plenty(self) -> bool:
        return len(self._wrong_at) >= PLENTY

    def _sample(self, i: int, j: int, h: float) -> Sample:
        return self._nudged(lambda: self.samples(i, h, [j])[0], Sample(nan, nan, nan))

    def _nudged(self, measure: Callable[[], T], outside: T) -> T:
        try:
            return measure()
        except self.refusals:
            return outside

    def _require_variable(self, i: int, nearby: list[float]) -> None:
        if all(map(isnan, nearby)):
            raise self.arguments.not_variable(f"f takes only whole numbers for {self.inputs[i]}")

    def _require_repeatable(self, i: int, times: int) -> None:
        """Differences of a function that draws random numbers would measure only the draws."""
        for _ in range(times):
            for name, row, again in zip(self.outputs, self.centres, self.values(i, 0.0)):
                first = row[i]  # threads may add in any order, so the last digits are let off
                if abs(again - first.value) > self.precision.margin * first.noise:
                    raise ValueError(
                        f"f is not repeatable: at the same point, {name} was {first.value!r} and "
                        f"then {again!r}. Switch off dropout, seed any random numbers inside f, "
                        "and keep f from changing what it reads"
                    )


class Quiet(Listener):
    """A step may leave the domain of f, and that is no news to the user."""

    def on_warn_not_finite(self, *ignored: object) -> None:
        pass
