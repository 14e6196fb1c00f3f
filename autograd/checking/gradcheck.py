"""`gradcheck`: choose how to probe a function, and report on its derivatives."""

import warnings
from collections.abc import Iterable, Sequence

from autograd.calculus.derivatives import Function
from autograd.calculus.run import Argnums
from autograd.checking import arrays
from autograd.checking.arguments import Arguments
from autograd.checking.by_hand import HandProbe
from autograd.checking.differences import WRONG
from autograd.checking.frameworks import FrameworkProbe
from autograd.checking.graphs import GraphProbe
from autograd.checking.layouts import Layout, looks_like_pair
from autograd.checking.precision import total
from autograd.checking.probe import Probe
from autograd.checking.report import Check, GradcheckError, Report
from autograd.support import tree
from autograd.value import Value

__all__ = ["GradcheckError", "check", "gradcheck"]


def gradcheck(
    f: Function,
    *args: object,
    wrt: Iterable[Value] | Value = (),
    gradient: Function | bool | None = None,
    argnums: Argnums | None = None,
) -> Report:
    """Check the derivative of every output of `f(*args)` by every input against differences.

    The inputs are the numbers in `args`, or in those that `argnums` names, and the existing leaves
    in `wrt`, such as a model's parameters. Given `gradient`, it checks that function instead, and
    calls both on what it was given: floats, or arrays of NumPy, PyTorch or JAX, in their precision.
    `gradient=True` says that `f` itself returns a pair, (value, gradient).

    Raises GradcheckError if any derivative is wrong. If any is inconclusive, as at a kink, it
    warns and the report is falsy.
    """
    report = check(f, args, wrt, gradient, argnums)
    if not report:
        warnings.warn(f"some derivatives could not be checked: {report}", stacklevel=2)
    return report


def check(
    f: Function,
    args: Sequence[object],
    wrt: Iterable[Value] | Value = (),
    gradient: Function | bool | None = None,
    argnums: Argnums | None = None,
) -> Report:
    """`gradcheck`, without the warning."""
    if not callable(f) or not (gradient is None or gradient is True or callable(gradient)):
        raise TypeError("gradcheck takes functions, as in gradcheck(f, x, gradient=df)")
    arguments = Arguments(f, args, argnums)
    if isinstance(gradient, bool):
        f, gradient = _half(f, 0), _half(f, 1)
    probe = _probe(f, arguments, wrt, gradient)
    if gradient is None:
        _refuse_unchecked_gradient(f, probe)
    checks = probe.checks()
    readings = [_both_readings(*pair) for pair in probe.ambiguous[:1]]
    if any(check.verdict == WRONG for check in checks):
        ops, causes = probe.explain(checks)
        raise GradcheckError(Report(checks, causes + readings, ops, probe.precision.name))
    if isinstance(probe, GraphProbe):
        probe.require_use()
    return Report(checks, readings, precision=probe.precision.name)


def _probe(
    f: Function, arguments: Arguments, wrt: Iterable[Value] | Value, gradient: Function | None
) -> Probe:
    if gradient is None and not arrays.libraries(arguments.chosen) & arrays.FOREIGN:
        return GraphProbe(f, arguments, wrt)
    if tree.leaves(tree.as_tree(wrt)):
        raise TypeError("gradient= and tensors are for the arguments of f, so leave out wrt=")
    return FrameworkProbe(f, arguments) if gradient is None else HandProbe(f, arguments, gradient)


def _half(f: Function, index: int) -> Function:
    def half(*args: object) -> object:
        pair = f(*args)
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise TypeError(f"gradient=True needs f to return (value, gradient), got {pair!r:.60}")
        return pair[index]

    return half


def _refuse_unchecked_gradient(f: Function, probe: Probe) -> None:
    """As mere outputs, (loss, gradient) would pass however wrong that gradient is."""
    arguments, pair = probe.arguments, probe.result
    if not (looks_like_pair(pair) and any(arrays.libraries(arguments.chosen))):
        return
    slopes = [centre.slope for centre in probe.centres[0]]
    slack = probe.precision.agreement * total(*slopes)
    for argnums in tuple(arguments.positions), arguments.positions[0]:
        try:
            layout = Layout(Arguments(f, arguments.given, argnums), pair[0], pair[1])
        except ValueError:  # it is not shaped like a gradient
            continue
        if any(abs(a - b) > slack for a, b in zip(layout.rows(pair[1])[0], slopes)):
            raise ValueError(
                "f seems to return (loss, gradient), and that is not the loss's gradient. To see "
                "where, pass gradient=True. If both are just outputs, return them in a list"
            )


def _both_readings(check: Check, place: str) -> str:
    return (
        f"At {check.input} = {check.at:.6g}, the slope of {check.output} is claimed as "
        f"{check.analytic:.6g} and measured as {check.numeric:.6g}. Either the claim is wrong, or "
        f"its formula is right and rounding inside {place} makes the gap."
    )
