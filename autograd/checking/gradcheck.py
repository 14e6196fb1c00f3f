"""`gradcheck`: choose how to probe a function, and report on its derivatives."""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial

from autograd.calculus.derivatives import Function
from autograd.calculus.run import Argnums
from autograd.checking import arrays
from autograd.checking.arguments import Arguments
from autograd.checking.blame import blame
from autograd.checking.by_hand import HandProbe
from autograd.checking.causes import find_causes
from autograd.checking.differences import WRONG
from autograd.checking.graphs import GraphProbe
from autograd.checking.probe import Probe
from autograd.checking.report import Check, GradcheckError, Report
from autograd.support import tree
from autograd.value import Value

__all__ = ["GradcheckError", "check", "gradcheck"]


def gradcheck(
    f: Function,
    *args: object,
    wrt: Iterable[Value] | Value = (),
    gradient: Function | None = None,
    argnums: Argnums | None = None,
) -> Report:
    """Check the derivative of every output of `f(*args)` by every input against differences.

    The inputs are the numbers in `args`, or in those that `argnums` names, and the existing leaves
    in `wrt`, such as a model's parameters. Given `gradient`, it checks that function instead, and
    calls both on what it was given: floats, or arrays of NumPy, PyTorch or JAX, in their precision.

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
    gradient: Function | None = None,
    argnums: Argnums | None = None,
) -> Report:
    """`gradcheck`, without the warning."""
    if not callable(f) or not (gradient is None or callable(gradient)):
        raise TypeError("gradcheck takes functions, as in gradcheck(f, x, gradient=df)")
    probe = _probe(f, Arguments(f, args, argnums), wrt, gradient)
    checks = probe.checks()
    readings = [_both_readings(*pair) for pair in probe.ambiguous[:1]]
    if any(check.verdict == WRONG for check in checks):
        ops, causes = _explain(probe, checks)
        raise GradcheckError(Report(checks, causes + readings, ops, probe.precision.name))
    if isinstance(probe, GraphProbe):
        probe.require_use()
    return Report(checks, readings, precision=probe.precision.name)


def _probe(
    f: Function, arguments: Arguments, wrt: Iterable[Value] | Value, gradient: Function | None
) -> Probe:
    libraries = arrays.libraries(arguments.chosen)
    if gradient is None and not libraries & arrays.FOREIGN:
        return GraphProbe(f, arguments, wrt)
    if tree.leaves(tree.as_tree(wrt)):
        raise TypeError("gradient= and tensors are for the arguments of f, so leave out wrt=")
    if gradient is None:
        name = "torch" if "torch" in libraries else "jax"
        if arguments.whole or (name == "torch" and len(libraries) > 1):
            raise arguments.not_variable(f"an argument is not one of {name}'s float arrays")
        own = arrays.torch_gradient if name == "torch" else arrays.jax_gradient
        gradient = partial(own, f, arguments.positions)
    return HandProbe(f, arguments, gradient)


def _explain(probe: Probe, checks: list[Check]) -> tuple[list[str], list[str]]:
    """The ops at fault, and sentences on the cause."""
    if isinstance(probe, GraphProbe):
        wrong = [divmod(k, len(probe.outputs)) for k, c in enumerate(checks) if c.verdict == WRONG]
        roots = [probe.roots[j] for j in {j for _, j in wrong}]
        leaves = [probe.leaves[i] for i, _ in wrong]
        ops, causes = blame([y for y in roots if isinstance(y, Value)], leaves)
        return ops, causes if ops else causes + find_causes(checks)
    if isinstance(probe, HandProbe) and probe.layout.is_elementwise:
        side = len(probe.outputs)
        for k, c in enumerate(checks):
            if c.verdict == WRONG and k // side != k % side:
                return [], [
                    f"The gradient has one slope for each element, but {c.output} depends on "
                    f"{c.input} too: return the whole Jacobian."
                ]
    return [], find_causes(checks)


def _both_readings(check: Check, place: str) -> str:
    return (
        f"At {check.input} = {check.at:.6g}, the slope of {check.output} is claimed as "
        f"{check.analytic:.6g} and measured as {check.numeric:.6g}. Either the claim is wrong, or "
        f"its formula is right and rounding inside {place} makes the gap."
    )
