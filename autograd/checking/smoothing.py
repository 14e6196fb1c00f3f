"""A slope from a polynomial fitted to many points, for when two points have too few digits.

In float32 a difference is good to about four digits at best. A fit spans a far longer step and
averages the rounding, which gains two more. It is a Chebyshev series: for a smooth function the
coefficients fall quickly until they meet the rounding, so the last ones measure the error.
"""

from collections.abc import Callable, Iterator, Sequence
from math import acos, cos, hypot, isfinite, pi, sin, sqrt
from operator import mul

from autograd.checking.differences import (
    RIGHT,
    WRONG,
    Estimate,
    Rung,
    Sample,
    Verdict,
    judge,
)
from autograd.checking.precision import SINGLE

POINTS = 32
TERMS = range(3, 17)  # how many to keep
CHEBYSHEV = [[cos(k * pi * (n + 0.5) / POINTS) for n in range(POINTS)] for k in range(POINTS)]
REACHES = 8, 24, 72  # to both sides, in lengths of the ladder's best step
LEANINGS = 0.003, 0.01, 0.03, 0.1  # to one side, times max(|x|, 1)

Sampler = Callable[[float], Sample]  # h -> the sample at x + h
Window = tuple[float, float]  # the steps at its two ends


def judge_with_fits(
    x: float, centre: Sample, rungs: Sequence[Rung], estimates: list[Estimate], sample: Sampler
) -> Verdict:
    """The ladder's verdict, to which fits over ever wider windows add while there is doubt."""
    verdict = judge(centre, estimates, SINGLE)
    best = min(estimates, key=lambda e: e.error)
    centred = [(-reach * best.step, reach * best.step) for reach in REACHES]
    for windows in centred, _beside_a_kink(x, centre, rungs):
        error = best.error
        for window in windows:
            agrees = abs(verdict.slope - centre.slope) <= verdict.error
            if verdict.word == WRONG or (verdict.word == RIGHT and agrees):
                return verdict
            fitted = _fit(x, centre, window, sample)
            if not fitted or abs(fitted.slope - best.slope) > 2 * best.error + fitted.error:
                break  # it has passed over something that the shorter steps saw
            estimates = [*estimates, fitted]
            verdict = judge(centre, estimates, SINGLE)
            if fitted.error > 3 * error:
                break
            error = fitted.error
    return verdict


def _beside_a_kink(x: float, centre: Sample, rungs: Sequence[Rung]) -> Iterator[Window]:
    """Windows that lean away from the first break in the claimed slope, such as a relu makes."""
    room = SINGLE.tolerance * max(abs(centre.slope), centre.scale)
    near = 0.0
    for h, below, above in rungs:
        if not abs(below.slope + above.slope - 2 * centre.slope) < room:
            is_below = abs(below.slope - centre.slope) > abs(above.slope - centre.slope)
            for leaning in LEANINGS if near else ():  # a kink at x itself has no side to lean from
                if (far := leaning * max(abs(x), 1.0)) > near:
                    yield (-near, far) if is_below else (-far, near)
            return
        near = h


def _fit(x: float, centre: Sample, window: Window, sample: Sampler) -> Estimate | None:
    """The slope at x from samples across the window, or None if they are unfit for it."""
    middle, reach = (window[0] + window[1]) / 2, (window[1] - window[0]) / 2
    values, claims, distinct = [], [], set()
    for node in CHEBYSHEV[1]:
        wanted = middle + reach * node
        h = SINGLE.round(x + wanted) - x
        value, claim, *_ = sample(h)
        values.append(value - centre.value + claim * (wanted - h))  # as if h were not rounded
        claims.append(claim - centre.slope)
        distinct.add(value)
    # Rounding does not average out over a few broad stairs.
    if len(distinct) < POINTS / 4 or not all(map(isfinite, values + claims)):
        return None
    series, claim_series = _series(values), _series(claims)
    # At x, polynomial k has the value cos(k·angle), and these slopes. At an end they are 0 / 0.
    angle = min(max(acos(-middle / reach), 1e-6), pi - 1e-6)
    slopes = [k * sin(k * angle) / sin(angle) / reach for k in range(POINTS)]
    floor = centre.noise / 7 * sqrt(2 / POINTS)  # rounding's deviation is a seventh of `noise`

    def error(terms: int) -> float:
        """Twice the slope's deviation, if each kept coefficient is as unsure as the next ones."""
        unsure = max(_typical(series[terms : terms + 3]), _typical(series[terms:]), floor)
        return 2 * unsure * hypot(*slopes[: terms + 1])

    terms = min(TERMS, key=error)
    slope = sum(map(mul, series[:terms], slopes))
    smoothed = sum(claim_series[k] * cos(k * angle) for k in range(terms))
    bend = abs(smoothed) + hypot(*claim_series[terms:])
    return Estimate(slope, error(terms), reach / 4, centre.noise / reach, bend, abs(slope), False)


def _series(numbers: Sequence[float]) -> list[float]:
    first, *rest = (2 / POINTS * sum(map(mul, row, numbers)) for row in CHEBYSHEV)
    return [first / 2, *rest]


def _typical(numbers: Sequence[float]) -> float:
    return hypot(*numbers) / sqrt(len(numbers))
