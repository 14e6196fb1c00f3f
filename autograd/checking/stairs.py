"""Tell a wrong slope from one that rounding hides, by looking for the stairs that rounding makes.

At −3, `max(x, 0)` and `(x + 1e17) - 1e17` are both flat as far as the ladder reaches. Further out,
the first leaves by a kink, so it really is flat. The second leaves by a jump and is flat again:
it is a staircase, and its formula may well have the slope that is claimed.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from math import isfinite
from typing import NamedTuple

from autograd.checking.differences import RATIO, Curve, Sample, Verdict, exact, ladder
from autograd.checking.precision import Precision

WIDENINGS = 18  # each is by a greater factor than the last, and they end near 1e92
SEARCHES = 3  # for a jump, on each side

Span = tuple[float, float]  # two steps, the one nearer to x first


class Suspect(NamedTuple):
    """A slope that the ladder has found wrong, and the means to look further."""

    x: float
    centre: Sample
    verdict: Verdict
    value: Curve
    claim: Curve
    precision: Precision

    def excuse(self) -> str | None:
        """Where rounding would explain the gap as well as a fault would, if anywhere."""
        if all(map(self._outruns_floats, (-1, 1))) or self._value_has_stairs():
            return "f"
        return "the gradient" if self._claim_has_stairs() else None

    def _outruns_floats(self, side: int) -> bool:
        """Whether the slope changes from one float to the next, as that of tan does at 1e17."""
        near, far = (self.claim(side * k * self._spacing(0.0)) for k in (1, 2))
        return not abs(far - near) < 10 * self.precision.tolerance * abs(self._gap)

    def _value_has_stairs(self) -> bool:
        flat, gap = not self.verdict.slope, self._gap
        # Rounding can hide a bounded function everywhere, but not one that climbs for ever.
        if flat and any(map(self._claim_persists, (-1, 1))):
            return False

        def leaves_tangent(h: float) -> bool:
            """Whether f has moved at all, if it was flat; or else halfway towards the claim."""
            rise = self._rise(0.0, h)
            return isfinite(rise) and (rise != 0 if flat else rise / h / gap > 0.5)

        enough, moved = abs(gap) * self.verdict.step / self.precision.margin, False
        steps = self._steps() + (self._wide_steps() if flat else [])
        for span in self._spans(leaves_tangent, steps):
            moved = True
            jump = self._find_jump(self._rise, span, enough)
            if jump and self._goes_on_as_before(*jump):
                return True
        return flat and not moved

    def _claim_has_stairs(self) -> bool:
        """As 1 − σ(x) has for a large x: it moves in jumps, each the last digit of its largest."""

        def rise(a: float, b: float) -> float:
            return self.claim(b) - self.claim(a)

        enough, steps = abs(self._gap) / 2, self._steps()
        for span in self._spans(lambda h: abs(rise(0.0, h)) > enough, steps):
            if first := self._find_jump(rise, span, enough, nearest=True):
                # A rule that takes the wrong branch jumps too, but only once.
                second = self._find_jump(rise, (first[1], 8 * span[1]), enough, nearest=True)
                far = [side * h for h in steps + self._wide_steps()[:3] for side in (-1, 1)]
                sizes = filter(isfinite, (abs(self.claim(h)) for h in far))
                if second and abs(rise(*first)) <= 8 * self.precision.ulp(max(sizes, default=0.0)):
                    return True
        return False

    @property
    def _gap(self) -> float:
        return self.centre.slope - self.verdict.slope

    def _rise(self, a: float, b: float) -> float:
        """How much more f rises from step a to step b than its measured tangent does."""
        return self.value(b) - self.value(a) - self.verdict.slope * (b - a)

    def _steps(self) -> list[float]:
        """Outward from the step that found the fault."""
        return [h for h in reversed(ladder(self.x, self.precision)) if h >= self.verdict.step]

    def _wide_steps(self) -> list[float]:
        scale = max(abs(self.x), 1.0)
        steps = [scale * RATIO ** (k * k / 2) for k in range(1, WIDENINGS + 1)]
        return exact(self.x, steps, self.precision)

    def _spans(self, test: Callable[[float], bool], steps: list[float]) -> Iterator[Span]:
        """On each side, the first few spans between steps whose far end passes the test."""
        for side in (-1, 1):
            spans = ((side * near, side * far) for near, far in zip([0.0, *steps], steps))
            yield from islice((span for span in spans if test(span[1])), SEARCHES)

    def _spacing(self, h: float) -> float:
        return self.precision.ulp(abs(self.x) + abs(h))

    def _find_jump(
        self,
        rise: Callable[[float, float], float],
        span: Span,
        enough: float,
        nearest: bool = False,
    ) -> Span | None:
        """Halve the span down to two floats. A smooth rise shrinks with it, and a jump does not."""
        a, b = span
        while abs(rise(a, b)) > enough:
            if abs(b - a) <= self._spacing(b):
                return a, b
            middle = (a + b) / 2
            rival = enough if nearest else abs(rise(middle, b))
            a, b = (a, middle) if abs(rise(a, middle)) >= rival else (middle, b)
        return None

    def _goes_on_as_before(self, a: float, b: float) -> bool:
        """Whether f has one slope on both sides of a jump, as it has not at a pole or a gate."""
        noise = 4 * self.centre.noise
        tread = max(self.verdict.step / 1000, 2 * noise / abs(self._gap), 4 * self._spacing(b))
        tread = tread if b > a else -tread
        before, after = self._rise(a - 2 * tread, a - tread), self._rise(b + tread, b + 2 * tread)
        if not self.verdict.slope and abs(after) > abs(self._rise(a, b)) / 4:
            return True  # another jump already
        slope, gap = abs(self.verdict.slope * tread), abs(self._gap * tread)
        return abs(after) < noise + (slope + gap) / 4 and abs(after - before) < noise + gap / 10

    def _claim_persists(self, side: int) -> bool:
        """Whether, on one side, f never moves and the claimed slope never fades."""
        steps = self._wide_steps()
        return len(steps) > 5 and all(
            self.value(side * h) == self.centre.value
            and self.claim(side * h) / self.centre.slope > 0.5
            for h in steps
        )
