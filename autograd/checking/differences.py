"""Finite differences that estimate their own error, and the verdict on one derivative.

No one step suits every function: a long one meets curvature and kinks, and a short one drowns in
rounding. So a derivative that is in any doubt is measured on a whole ladder of steps.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf, isfinite, nan
from typing import NamedTuple

from autograd.checking.precision import Precision

RIGHT, WRONG, INCONCLUSIVE = "right", "wrong", "inconclusive"
RATIO = 3.7  # between steps; a round number would resonate with rounding and with periods
LONGEST = 0.93  # times max(|x|, 1); just short of it, as 0 is often a pole

Curve = Callable[[float], float]  # h -> a number at x + h, or NaN outside the domain


class Sample(NamedTuple):
    """One output at one point: its value, the slope claimed, and the rounding error in each."""

    value: float
    slope: float
    noise: float
    slope_noise: float = 0.0
    scale: float = 0.0  # a slope smaller than this need only be confirmed as closely as this one


Rung = tuple[float, Sample, Sample]  # h, and the samples at x − h and x + h


class Verdict(NamedTuple):
    """The word on a claimed slope, and the measurement that it rests on."""

    word: str
    slope: float
    error: float
    step: float


class Estimate(NamedTuple):
    """The slope that three neighbouring steps measure."""

    slope: float
    error: float
    step: float  # the shortest of the three
    rounding: float  # the part of the error that no curvature or kink explains
    bend: float  # how far from straight the claimed slope is over these steps
    secant: float  # the gentler of the two one-sided slopes
    flat: bool  # whether the value did not move at all

    def says(self, word: str) -> Verdict:
        return Verdict(word, self.slope, self.error, self.step)


def first_steps(x: float, precision: Precision) -> list[float]:
    """The few steps that settle most derivatives, shortest first."""
    scale, short = max(abs(x), 1.0), precision.step
    steps = [short * abs(x), short * scale, min(100 * short, 0.02) * scale, LONGEST * scale]
    return exact(x, steps, precision)


def ladder(x: float, precision: Precision) -> list[float]:
    """Steps from max(|x|, 1) down to a few ulps of x, skipping from 1e-21 to a tinier x."""
    steps = [LONGEST * max(abs(x), 1.0)]
    while steps[-1] > (16 * precision.ulp(x) if x else 1e-20):
        steps.append(steps[-1] / RATIO)
    return exact(x, [h for h in steps if not abs(x) < h < 1e-21], precision)


def exact(x: float, steps: Iterable[float], precision: Precision) -> list[float]:
    """Steps rounded so that x ± h is a float, without any that vanish, overflow or repeat."""
    start = precision.round(abs(x))
    rounded = dict.fromkeys(precision.round(start + h) - start for h in steps)
    return [h for h in rounded if 0 < h < inf]


def confirm(
    centre: Sample, steps: list[float], value: Curve, precision: Precision
) -> Verdict | None:
    """Right, if the `first_steps` leave no doubt."""
    if not (steps and isfinite(centre.value + centre.slope)):
        return None
    if not centre.slope:
        flat = all(value(-h) == centre.value == value(h) for h in steps[-2:])
        return Verdict(RIGHT, 0.0, centre.noise / steps[-1], steps[-1]) if flat else None
    size = max(abs(centre.slope), centre.scale)
    for h in steps[:-1]:
        left, right = (centre.value - value(-h)) / h, (value(h) - centre.value) / h
        slope, noise = (left + right) / 2, centre.noise / h
        gap = abs(slope - centre.slope)
        agrees = gap < precision.agreement * abs(centre.slope) or (centre.scale and gap < noise)
        if agrees and noise < precision.tolerance * size and abs(right - left) < size / 50:
            return Verdict(RIGHT, slope, gap + noise, h)
        if not gap < precision.margin * noise:
            break  # it is not rounding, and a longer step might pass over the cause
    return None


def on_plateau(centre: Sample, rungs: Sequence[Rung]) -> bool:
    """Whether a slope of 0 is flat on the shortest rung, so that shorter ones would add nothing."""
    return len(rungs) > 2 and not centre.slope and {s.value for s in rungs[0][1:]} == {centre.value}


def judge(centre: Sample, estimates: Sequence[Estimate], precision: Precision) -> Verdict:
    """The verdict on `centre.slope`, from estimates in order of rising step."""
    claim, tolerance = centre.slope, precision.tolerance
    if not estimates:
        return Verdict(INCONCLUSIVE, nan, inf, nan)
    best = min(estimates, key=lambda e: e.error)
    if not isfinite(claim):
        sure = best.flat or best.error < tolerance * abs(best.slope)
        return best.says(WRONG if sure else INCONCLUSIVE)

    def gap(e: Estimate) -> float:
        return abs(e.slope - claim)

    def doubt(e: Estimate) -> float:
        return gap(e) + e.error

    # A difference is the mean slope over its step, so it can refute the claim only where the
    # claimed slope is nearly straight.
    slack = precision.agreement * abs(claim)
    against = [e for e in estimates if gap(e) > max(precision.margin * e.error + 2 * e.bend, slack)]
    if against:
        alike = [e for e in against if abs(e.slope - against[0].slope) <= 2 * against[0].error]
        witness = min(alike, key=lambda e: e.error)
        # Another step may take the claim's side. A long step that finds about 0 does not count:
        # it would for any bounded function.
        disputed = any(
            doubt(e) < gap(witness) / 2 and (e.flat or doubt(e) < abs(claim)) for e in estimates
        )
        return witness.says(INCONCLUSIVE if disputed else WRONG)

    closest = min(estimates, key=doubt)
    sure = doubt(closest) < tolerance * abs(claim)
    # A slope near 0 has no digits to compare, so the slopes around it set the scale.
    sure |= gap(best) <= best.error < tolerance * max(best.secant, centre.scale)
    if abs(claim) <= centre.slope_noise and all(abs(e.slope) <= 5 * e.error for e in estimates):
        steepest = max(e.secant for e in estimates)
        sure |= best.error <= max(10 * best.rounding, tolerance * steepest)
    return closest.says(RIGHT if sure else INCONCLUSIVE)


def extrapolate(centre: Sample, rungs: Sequence[Rung], precision: Precision) -> Iterator[Estimate]:
    """An estimate from each three neighbours among the rungs, which are in order of rising h."""
    rungs = [(h, a, b) for h, a, b in rungs if isfinite(b.value - a.value - centre.value)]
    steps = [h for h, _, _ in rungs]
    lefts = [(centre.value - a.value) / h for h, a, _ in rungs]
    rights = [(b.value - centre.value) / h for h, _, b in rungs]
    centrals = [(left + right) / 2 for left, right in zip(lefts, rights)]
    jumps = [right - left for left, right in zip(lefts, rights)]
    # A value that does not move may hide a cancellation, as 1 − cos(x) does near 0.
    hidden = precision.ulp(max([1.0, *(abs(s.value) for _, *pair in rungs for s in pair)]))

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
        error = noise / h if flat else (noise + roughness) / h + precision.ulp(slope)
        if isfinite(truncation + kink + error):
            secant = min(abs(lefts[i]), abs(rights[i]))
            yield Estimate(0.0 if flat else slope, error, h, noise / h, bend, secant, flat)
