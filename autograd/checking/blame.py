"""Find the op whose rule is wrong, by checking each op alone at the operands that it was given."""

from collections.abc import Sequence
from math import isfinite, ulp

from autograd.backward import backpropagate, topological_order
from autograd.calculus import further
from autograd.checking.arguments import Arguments
from autograd.checking.by_hand import HandProbe
from autograd.checking.causes import common_factor, describe_factor
from autograd.checking.differences import RIGHT, WRONG
from autograd.checking.probe import Explanation
from autograd.checking.report import Check
from autograd.ops import Op
from autograd.support.faults import SHOWN, find_fault
from autograd.support.floats import real
from autograd.support.nodes import dependents
from autograd.value import Value

EXAMPLES = 5  # of one op's fault; enough to see whether it is by a constant factor
ROUNDINGS = {further.floor, further.ceil, further.trunc, further.rint}
DIVISIONS = {further.floor_divide, further.remainder, further.fmod}


def blame(roots: Sequence[Value], leaves: Sequence[Value]) -> Explanation:
    """The names of the faulty ops between these leaves and roots, and sentences on the cause."""
    order = topological_order(roots)
    moving = dependents(leaves, order)
    faults: dict[Op, list[tuple[Value, Check]]] = {}
    all_sound = True
    for node in order:
        op = node.operation
        if op and node.serial in moving and len(faults.get(op, ())) < EXAMPLES:
            for check in _check_rule(op, node, moving):
                all_sound &= check.verdict == RIGHT
                # NaN where the op is flat may be sound: (−1) ** b has no slope by b.
                is_undefined = not check.numeric and not isfinite(check.analytic)
                if check.verdict == WRONG and not (is_undefined or is_too_fine(node)):
                    faults.setdefault(op, []).append((node, check))
    if faults:
        return [op.name for op in faults], [_describe(*item) for item in faults.items()]
    for root in roots:
        order = topological_order([root])
        if fault := find_fault(order, backpropagate(order)):
            return [], [f"The gradient is not finite, because {fault[1]}."]
    if not all_sound:
        return [], []
    return [], [
        "No op's rule is wrong, so a number goes around the graph: look in f for .data or detach()."
    ]


def is_too_fine(node: Value) -> bool:
    """Whether this op jumps closer than any step can show, as `floor` does at 1e17 and 1e-17."""
    if node.operation not in ROUNDINGS and node.operation not in DIVISIONS:
        return False
    size = abs(node.point[1])
    period = abs(node.point[2]) if node.operation in DIVISIONS else 1.0
    finest = 1e5 * ulp(max(size, 1.0))
    return period < finest or 0 < size < finest


def _check_rule(op: Op, node: Value, moving: set[int]) -> list[Check]:
    """A check of the slope by each operand that moves. Its `input` is that operand's position."""
    point = node.point[1:]
    positions = [
        k for k, x in enumerate(node.inputs) if isinstance(x, Value) and x.serial in moving
    ]

    def operands(numbers: list[float]) -> list[float]:
        changed = [*point]
        for k, number in zip(positions, numbers):
            changed[k] = number
        return changed

    def value(numbers: list[float]) -> float:
        return op.value(*operands(numbers))

    def rule(numbers: list[float]) -> list[float]:
        partials = op.partials(value(numbers), *operands(numbers))
        return [real(partials[k]) for k in positions]

    checks = HandProbe(value, Arguments(value, [[point[k] for k in positions]], 0), rule).checks()
    return [check._replace(input=str(k + 1)) for k, check in zip(positions, checks)]


def _describe(op: Op, faults: list[tuple[Value, Check]]) -> str:
    node, check = faults[0]
    operands = node.point[1:]
    shown = ", ".join(f"{x:.6g}" for x in operands[:SHOWN]) + (", ..." if operands[SHOWN:] else "")
    which = f" by operand {check.input}" if operands[1:] else ""
    factor = common_factor([other for _, other in faults if other.input == check.input])
    return (
        f"The rule of the op {op.name!r} is wrong. At {op.name}({shown}) it gives a slope{which} "
        f"of {check.analytic:.8g}, where {check.numeric:.8g} is measured"
        + ("." if factor is None else f": it is {describe_factor(factor)}.")
    )
