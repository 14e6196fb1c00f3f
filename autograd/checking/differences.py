"""Finite differences that estimate their own error, and the verdict on one derivative.

No one step suits every function: a long one meets curvature and kinks, and a short one drowns in
rounding. So a derivative that is in any doubt is measured on a whole ladder of steps.
"""

from collections.abc import Callable, Iterator, Sequence
from math import inf, isfinite, nan, ulp
from typing import NamedTuple

RIGHT, WRONG, INCONCLUSIVE = "right", "wrong", "inconclusive"
AGREEMENT = 1e-6  # a smaller relative gap is never wrong
PRECISION = 1e-5  # a right derivative is confirmed to this relative error
MARGIN = 50.0  # a wrong one is off by this many times the error
RATIO = 3.7  # between steps; a round number would resonate with rounding and with periods
LONGEST = 0.93  # times max(|x|, 1); just short of it, as 0 is often a pole

Verdict = tuple[str, float, float]  # the word, the measured slope, and its error


class Sample(NamedTuple):
    """One output at one point: its value, the slope claimed, and the rounding error in each."""

    value: float
    slope: float
    noise: float
    slope_noise: float


Rung = tuple[float, Sample, Sample]  # h, and the samples at x − h and x + h


class Estimate(NamedTuple):
    """The slope that three neighbouring steps measure."""

    slope: float
    error: float
    rounding: float  # the part of the error that no curvature or kink explains
    bend: float  # how far from straight the claimed slope is over these steps
    secant: float  # the gentler of the two one-sided slopes
    flat: bool  # whether the value did not move at all


def first_steps(x: float) -> list[float]:
    """The few steps that settle most derivatives, shortest first."""
    scale = max(abs(x), 1.0)
    return _exact(x, [7e-6 * abs(x), 7e-6 * scale, 7e-4 * scale, LONGEST * scale])


def ladder(x: float) -> list[float]:
    """Steps from max(|x|, 1) down to a few ulps of x, skipping from 1e-21 to a tinier x."""
    steps = [LONGEST * max(abs(x), 1.0)]
    while steps[-1] > (16 * ulp(x) if x else 1e-20):
        steps.append(steps[-1] / RATIO)
    return _exact(x, [h for h in steps if not abs(x) < h < 1e-21])


def _exact(x: float, steps: list[float]) -> list[float]:
    """Steps rounded so that x ± h is a float, without any that vanish, overflow or repeat."""
    rounded = dict.fromkeys((abs(x) + h) - abs(x) for h in steps)
    return [h for h in rounded if 0 < h < inf]


def confirm(centre: Sample, steps: list[float], value: Callable[[float], float]) -> Verdict | None:
    """Right, if the `first_steps` leave no doubt. `value(h)` is the output at x + h."""
    size = abs(centre.slope)
    if not (steps and isfinite(centre.value + size)):
        return None
    if not size:
        flat = all(value(-h) == centre.value == value(h) for h in steps[-2:])
        return (RIGHT, 0.0, centre.noise / steps[-1]) if flat else None
    for h in steps[:-1]:
        left, right = (centre.value - value(-h)) / h, (value(h) - centre.value) / h
        slope, noise = (left + right) / 2, centre.noise / h
        gap = abs(slope - centre.slope)
        if gap < AGREEMENT * size and noise < PRECISION * size and abs(right - left) < size / 50:
            return RIGHT, slope, gap + noise
        if not gap < MARGIN * noise:  # not rounding, and a longer step might pass over the cause
            break
    return None


def on_plateau(centre: Sample, rungs: Sequence[Rung]) -> bool:
    """Whether a slope of 0 is flat on the shortest rung, so that shorter ones would add nothing."""
    return len(rungs) > 2 and not centre.slope and {s.value for s in rungs[0][1:]} == {centre.value}


def judge(centre: Sample, rungs: Sequence[Rung]) -> Verdict:
    """The verdict on `centre.slope`, from rungs in order of rising h."""
    claim, estimates = centre.slope, [*_estimates(centre, rungs)]
    if not estimates:
        return INCONCLUSIVE, nan, inf
    best = min(estimates, key=lambda e: e.error)
    if not isfinite(claim):
        sure = best.flat or best.error < PRECISION * abs(best.slope)
        return WRONG if sure else INCONCLUSIVE, best.slope, best.error

    def gap(e: Estimate) -> float:
        return abs(e.slope - claim)

    def doubt(e: Estimate) -> float:
        return gap(e) + e.error

    # A difference is the mean slope over its step, so it can refute the claim only where the
    # claimed slope is nearly straight.
    against = [
        e for e in estimates if gap(e) > max(MARGIN * e.error + 2 * e.bend, AGREEMENT * abs(claim))
    ]
    if all({s.value for s in side} != {centre.value} for side in [*zip(*rungs)][1:]):
        against = [e for e in against if not e.flat]  # it may be one stair of a rounded slope
    if against:
        alike = [e for e in against if abs(e.slope - against[0].slope) <= 2 * against[0].error]
        witness = min(alike, key=lambda e: e.error)
        # Another step may take the claim's side. A long step that finds about 0 does not count:
        # it would for any bounded function.
        disputed = any(
            doubt(e) < gap(witness) / 2 and (e.flat or doubt(e) < abs(claim)) for e in estimates
        )
        return INCONCLUSIVE if disputed else WRONG, witness.slope, witness.error

    closest = min(estimates, key=doubt)
    sure = doubt(closest) < PRECISION * abs(claim)
    # A slope near 0 has no digits to compare, so the slopes around it set the scale.
    sure |= gap(best) <= best.error < PRECISION * best.secant
    if abs(claim) <= centre.slope_noise and all(abs(e.slope) <= 5 * e.error for e in estimates):
        steepest = max(e.secant for e in estimates)
        sure |= best.error <= max(10 * best.rounding, PRECISION * steepest)
    return RIGHT if sure else INCONCLUSIVE, closest.slope, closest.error


def _estimates(centre: Sample, rungs: Sequence[Rung]) -> Iterator[Estimate]:
    rungs = [(h, a, b) for h, a, b in rungs if isfinite(b.value - a.value - centre.value)]
    steps = [h for h, _, _ in rungs]
    lefts = [(centre.value - a.value) / h for h, a, _ in rungs]
    rights = [(b.value - centre.value) / h for h, _, b in rungs]
    centrals = [(left + right) / 2 for left, right in zip(lefts, rights)]
    jumps = [right - left for left, right in zip(lefts, rights)]
    # A value that does not move may hide a cancellation, as 1 − cos(x) does near 0.
    hidden = ulp(max([1.0, *(abs(s.value) for _, *pair in rungs for s in pair)]))

    def limit(series: list[float], i: int, order: int) -> float:
        """Richardson's extrapolation to a step of 0, for an error that goes as h**order."""
        shrink = (steps[i] / steps[i + 1]) ** order
        return (series[i] - shrink * series[i + 1]) / (1 - shrink)

    roughness = bend = 0.0  # whatever a short step meets, every longer one spans too
    for i, (h, below, above) in enumerate(rungs[:-2]):
        slope = limit(centrals, i, 2)
        truncation, kink = abs(limit(centrals, i + 1, 2) - slope), abs(limit(jumps, i, 1))
        roughness = max(roughness, (truncation + kink) * h)
        bend = max(bend, abs(below.slope + above.slope - 2 * centre.slope))
        flat = lefts[i] == rights[i] == 0.0
        noise = max(centre.noise, below.noise, above.noise, hidden if flat else 0.0)
        error = noise / h if flat else (noise + roughness) / h + ulp(slope)
        if isfinite(truncation + kink + error):
            secant = min(abs(lefts[i]), abs(rights[i]))
            yield Estimate(0.0 if flat else slope, error, noise / h, bend, secant, flat)
