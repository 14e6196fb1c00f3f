"""Probe a function of plain numbers or arrays, whose slopes come from another function."""

from array import array
from collections.abc import Iterator, Sequence
from math import isfinite

from autograd.calculus.derivatives import Function
from autograd.calculus.run import operand
from autograd.checking import arrays
from autograd.checking.arguments import Arguments, number_of
from autograd.checking.causes import find_causes
from autograd.checking.differences import WRONG, Sample
from autograd.checking.layouts import BACKWARD_PASS, Layout
from autograd.checking.precision import SINGLE, total
from autograd.checking.probe import Explanation, Probe, Quiet
from autograd.checking.report import Check
from autograd.support import tree


class HandProbe(Probe):
    """Both functions get fresh arguments at each call, of the kind and precision that was given."""

    refusals = (Exception,)  # each library has its own way to refuse a point, and `assert` is one

    def __init__(self, f: Function, arguments: Arguments, gradient: Function) -> None:
        super().__init__()
        self.f, self.gradient, self.arguments = f, gradient, arguments
        self.point, self.inputs = array("d", arguments.numbers), arguments.names
        self._make = arrays.maker(arguments.chosen)
        result = arguments.first_call(lambda args: f(*args), self._make(self.point))
        values = _numbers(result)
        self.result, self.outputs = result, tree.paths(arrays.readable(result), "f")
        if not (self.inputs and values):
            raise ValueError("nothing to check: f needs arguments, and some output")
        claimed = gradient(*self._moved(0, 0.0))
        self.precision = arrays.precision_of([arguments.chosen, result, claimed])
        self.layout = Layout(arguments, result, claimed)
        rows = self.layout.rows(claimed)
        # Rounding inside f is unseen, so it is taken to be as if each input had been rounded.
        ulps = [*map(self.precision.ulp, self.point)]
        self._input_noise = [total(*(s * ulp for s, ulp in zip(row, ulps))) for row in rows]
        self.centres = [[*self._centres(j, *pair)] for j, pair in enumerate(zip(values, rows))]
        self._require_same_slopes(rows)

    def _centres(self, j: int, y: float, slopes: Sequence[float]) -> Iterator[Sample]:
        noise = 2 * total(self.precision.ulp(y), self._input_noise[j])
        for span in self.arguments.spans:
            # In float32, the small slopes of an array have no digits of their own to confirm.
            sizes = (abs(slopes[i]) for i in span if isfinite(slopes[i]))
            scale = max(sizes, default=0.0) if self.precision is SINGLE else 0.0
            yield from (Sample(y, slopes[i], noise, scale=scale) for i in span)

    def _require_same_slopes(self, rows: list[list[float]]) -> None:
        self._require_repeatable(0, times=1)
        for row, again in zip(rows, self.rows_of(self.gradient)):
            slack = self.precision.agreement * total(*row)
            for name, first, second in zip(self.inputs, row, again):
                if abs(first - second) > slack:
                    raise ValueError(
                        f"gradient is not repeatable: at the same point, its slope by {name} was "
                        f"{first!r} and then {second!r}. Seed any random numbers inside it, and "
                        "start each sum of gradients from 0"
                    )

    def rows_of(self, gradient: Function) -> list[list[float]]:
        """The slopes that this function claims at the point itself."""
        return self.layout.rows(gradient(*self._moved(0, 0.0)))

    def values(self, i: int, h: float) -> list[float]:
        values = _numbers(self.f(*self._moved(i, h)))
        if len(values) != len(self.outputs):
            raise ValueError(f"f gave {len(self.outputs)} outputs, and then {len(values)}")
        return values

    def samples(self, i: int, h: float, chosen: Sequence[int]) -> list[Sample]:
        values = Quiet().run(self.values, i, h)
        rows = self.layout.rows(Quiet().run(self.gradient, *self._moved(i, h)))
        ulp, samples = self.precision.ulp, []
        for j in chosen:
            y, slope = values[j], rows[j][i]
            others = max(self._input_noise[j], abs(slope) * ulp(self.point[i] + h))
            samples.append(Sample(y, slope, 2 * total(ulp(y), others)))
        return samples

    def explain(self, checks: list[Check]) -> Explanation:
        for k, check in enumerate(checks if self.layout.is_elementwise else ()):
            i, j = divmod(k, len(self.outputs))
            if check.verdict == WRONG and i != j:
                return [], [
                    f"The gradient has one slope for each element, but {check.output} depends on "
                    f"{check.input} too: return the whole Jacobian. {BACKWARD_PASS}."
                ]
        return [], find_causes(checks)

    def _moved(self, i: int, h: float) -> list[object]:
        numbers = array("d", self.point)
        numbers[i] += h
        return self.arguments.replaced(self._make(numbers))


def _numbers(result: object) -> list[float]:
    return [number_of(operand(y)) for y in tree.leaves(arrays.readable(result))]
