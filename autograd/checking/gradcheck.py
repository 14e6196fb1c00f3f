"""`gradcheck`: nudge each input of a function, and report on each derivative."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from math import hypot, isfinite, nan, ulp
from typing import Any, NamedTuple

from autograd.backward import backpropagate, topological_order
from autograd.calculus.derivatives import Function, operand
from autograd.checking.differences import (
    INCONCLUSIVE,
    RIGHT,
    WRONG,
    Rung,
    Sample,
    Verdict,
    confirm,
    first_steps,
    judge,
    ladder,
    on_plateau,
)
from autograd.support import tree
from autograd.value import Value, serials

EPSILON = ulp(1.0)
SHOWN = 20  # rows of a table


def gradcheck(
    f: Function, *args: Any, wrt: Iterable[Value] | Value = (), gradient: Function | None = None
) -> "Report":
    """Check the derivative of every output of `f(*args)` by every input against differences.

    The inputs are the numbers in `args`, and the existing leaves in `wrt`, such as a model's
    parameters. Given `gradient`, it checks that function instead, calling both on plain numbers.

    Raises GradcheckError if any derivative is wrong. If any is inconclusive, as at a kink, it
    warns and the report is falsy.
    """
    report = Probe(f, args, wrt, gradient).check()
    if not report:
        warnings.warn(f"some derivatives could not be checked: {report}", stacklevel=2)
    return report


class Check(NamedTuple):
    """One derivative: d output / d input, where the input is `at`."""

    output: str
    input: str
    at: float
    analytic: float
    verdict: str
    numeric: float
    error: float  # how far `numeric` may be from the truth


class Report:
    """The `.checks` of one `gradcheck`. It is true if all are right, and prints as a table."""

    def __init__(self, checks: list[Check]) -> None:
        self.checks = checks

    def __bool__(self) -> bool:
        return all(check.verdict == RIGHT for check in self.checks)

    def __repr__(self) -> str:
        worst_first = WRONG, INCONCLUSIVE, RIGHT
        groups = {v: [c for c in self.checks if c.verdict == v] for v in worst_first}
        rows = [["output", "input", "at", "analytic", "numeric", "±", "verdict"]]
        for c in [*chain(*groups.values())][:SHOWN]:
            numbers = f"{c.at:.6g} {c.analytic:.10g} {c.numeric:.10g} {c.error:.0e}"
            rows.append([c.output, c.input, *numbers.split(), c.verdict])
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = [", ".join(f"{len(group)} {verdict}" for verdict, group in groups.items() if group)]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if len(self.checks) > SHOWN:
            lines.append(f"... and {len(self.checks) - SHOWN} more in .checks")
        if groups[INCONCLUSIVE]:
            lines.append("Inconclusive: a kink, a domain's edge or rounding. Try another point.")
        return "\n".join(lines)


class GradcheckError(AssertionError):
    """A derivative is wrong. The message is the table of `.report`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


class Probe:
    """A function, with its inputs held in leaves that can be nudged."""

    def __init__(
        self, f: Function, args: Sequence[Any], wrt: Any = (), gradient: Function | None = None
    ) -> None:
        if not callable(f) or not (gradient is None or callable(gradient)):
            raise TypeError("gradcheck takes functions, as in gradcheck(f, x, gradient=df)")
        wrt = tree.as_tree(wrt)
        parameters = tree.leaves(wrt)
        if not all(isinstance(p, Value) and not p.op for p in parameters):
            raise TypeError("wrt takes leaf Values, such as model.parameters()")
        if gradient and parameters:
            raise TypeError("gradient= checks the arguments of f, so leave out wrt=")
        self.f, self.args, self.gradient = f, args, gradient
        self.outputs: list[str] = []  # their names, once f has run
        self.leaves = [Value(_number(x)) for x in tree.leaves(args)] + parameters
        self.names = [*chain(*map(tree.paths, args, _names(f, len(args))))]
        self.names += [p.label or path for p, path in zip(parameters, tree.paths(wrt, "wrt"))]

    def check(self) -> Report:
        """The report, or a GradcheckError."""
        since = next(serials)
        result = self.f(*self._arguments())
        outputs = [*map(operand, tree.leaves(result))]
        if not (self.leaves and outputs):
            raise ValueError("nothing to check: f needs arguments or wrt=, and some output")
        if all(isinstance(y, Value) and y.op and y.serial < since for y in outputs):
            raise ValueError("f returned a Value made earlier: compute it afresh inside f")
        self.outputs = tree.paths(result, "f")
        centres = self._samples(outputs, self.leaves)
        checks = []
        for leaf, name, column in zip(self.leaves, self.names, zip(*centres)):
            verdicts = self._verdicts(leaf, column)
            for j, output in enumerate(self.outputs):
                checks.append(Check(output, name, leaf.data, column[j].slope, *verdicts[j]))
        if any(check.verdict == WRONG for check in checks):
            raise GradcheckError(Report(checks))
        return Report(checks)

    def _verdicts(self, leaf: Value, centres: Sequence[Sample]) -> dict[int, Verdict]:
        """Each output's verdict for one input: from a few values if they do, else the ladder."""

        @cache
        def values(h: float) -> list[float]:
            return self._nudged(leaf, h, lambda ys: [*map(_number, ys)]) or [nan] * len(centres)

        def value(j: int, h: float) -> float:
            return values(h)[j]

        steps = first_steps(leaf.data)
        quick = [confirm(centre, steps, partial(value, j)) for j, centre in enumerate(centres)]
        verdicts = {j: verdict for j, verdict in enumerate(quick) if verdict}
        doubtful = [j for j in range(len(centres)) if j not in verdicts]

        def samples(h: float) -> list[Sample]:
            rows = self._nudged(leaf, h, lambda ys: self._samples(ys, [leaf], doubtful))
            return [row[0] for row in rows or ()]

        rungs: dict[int, list[Rung]] = {j: [] for j in doubtful}
        for h in ladder(leaf.data) if doubtful else ():
            for j, below, above in zip(doubtful, samples(-h), samples(h)):
                rungs[j].insert(0, (h, below, above))
            if all(on_plateau(centres[j], rungs[j]) for j in doubtful):
                break
        verdicts |= {j: judge(centres[j], rungs[j]) for j in doubtful}
        return verdicts

    def _nudged(self, leaf: Value, h: float, read: Callable[[list[Any]], Any]) -> Any:
        """`read(outputs)` with one input moved by h, or None if that leaves the domain of f."""
        x = leaf.data
        try:
            leaf.data = x + h
            with warnings.catch_warnings(action="ignore"):
                outputs = tree.leaves(self.f(*self._arguments()))
                valid = len(outputs) == len(self.outputs) and complex not in map(type, outputs)
                return read(outputs) if valid else None
        except (ArithmeticError, ValueError):
            return None
        finally:
            leaf.data = x

    def _arguments(self) -> Any:
        inputs = [x.data for x in self.leaves] if self.gradient else self.leaves
        return tree.refill(self.args, inputs)

    def _samples(
        self, outputs: list[Any], leaves: list[Value], chosen: Iterable[int] = ()
    ) -> list[list[Sample]]:
        """A row for each chosen output (all by default), with a sample for each of `leaves`."""
        chosen = chosen or range(len(outputs))
        if not self.gradient:
            return [_through_graph(outputs[j], leaves) for j in chosen]
        shape = self.args[0] if len(self.args) == 1 else self.args
        shape = shape if self.outputs == ["f"] else [shape] * len(self.outputs)
        claimed = self.gradient(*self._arguments())
        try:
            flat = tree.leaves_like(shape, claimed)
        except ValueError as error:
            raise ValueError(
                f"gradient must return, for each output, slopes shaped like the arguments; {error}"
            ) from None
        rows, n = [], len(self.leaves)
        for j in chosen:
            y, row = _number(outputs[j]), flat[j * n : (j + 1) * n]
            slopes = dict(zip(self.leaves, map(_number, row)))
            noise = 2 * _total(ulp(y), *(slope * ulp(x.data) for x, slope in slopes.items()))
            rows.append([Sample(y, slopes[x], noise, 0.0) for x in leaves])
        return rows


def _through_graph(output: Any, leaves: list[Value]) -> list[Sample]:
    """Samples whose noise counts each op's rounding, weighted by its effect on the output."""
    order = topological_order([output]) if isinstance(output, Value) else []
    grads = backpropagate(order) if order else {}
    errors = [ulp(_number(output))]
    uncancelled = dict.fromkeys(grads, 0.0)  # each gradient, were no sign negative
    uncancelled |= {root.serial: 1.0 for root in order[-1:]}
    for node in reversed(order):
        if node.operation:
            grad, partials = grads[node.serial], node.operation.partials(*node.point)
            errors.append(grad * ulp(node.point[0]))
            for x, number, slope in zip(node.inputs, node.point[1:], partials):
                if isinstance(x, Value):
                    errors.append(grad * slope * ulp(number))
                    uncancelled[x.serial] += uncancelled[node.serial] * abs(slope)
                elif node.operation.arity is None and isinstance(slope, float):
                    errors.append(grad * slope * ulp(number))  # a sum rounds at each term
    y, noise = _number(output), _total(*errors)
    return [
        Sample(y, grads.get(x.serial, 0.0), noise, 8 * EPSILON * uncancelled.get(x.serial, 0))
        for x in leaves
    ]


def _total(*errors: float) -> float:
    """The size of a sum of independent errors."""
    return hypot(*filter(isfinite, errors))


def _number(x: Any) -> float:
    return x.data if isinstance(x, Value) else float(operand(x))


def _names(f: Function, count: int) -> Iterator[str]:
    """What `f` calls its first arguments."""
    try:
        parameters = inspect.signature(f).parameters.values()
        names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    except ValueError:  # a builtin may have no signature
        names = []
    return (names[i] if i < len(names) else f"args[{i}]" for i in range(count))
