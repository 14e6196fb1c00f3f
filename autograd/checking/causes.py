"""Read a fault's cause from its numbers: negated, off by a factor, transposed, or in one place.

A cause is named only if it accounts for every measured slope of the part that it speaks of.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isfinite, isqrt

from autograd.checking.differences import INCONCLUSIVE, WRONG
from autograd.checking.report import Check

CLOSE = 1e-4  # relative; the slack in a pattern, on top of each measurement's own error
MOST = 4  # sentences


def find_causes(checks: Sequence[Check]) -> list[str]:
    """Sentences on the wrong ones among `checks`, which are by input and then by output."""
    parts = _parts(checks, "")
    if _is_transposed_jacobian(checks):
        return [
            "The Jacobian is transposed: it needs a row for each output, a column for each input."
        ]
    if len(parts) > 1 and (factor := common_factor(checks)) is not None:
        return [f"The gradient is {describe_factor(factor)}."]
    sentences = [s for name, part in parts.items() for s in _causes(name, part, len(parts) > 1)]
    return sentences[:MOST]


def _causes(name: str, checks: list[Check], has_siblings: bool) -> Iterator[str]:
    """The cause of the whole part, if it has one, and else those of the arrays in it."""
    wrong = [check for check in checks if check.verdict == WRONG]
    if not wrong:
        return
    parts = _parts(checks, name)
    if (factor := common_factor(checks)) is not None:
        yield f"The gradient by {name} is {describe_factor(factor)}."
    elif _is_transposed(name, checks):
        yield f"The gradient by {name} is transposed."
    elif _holds_arrays(name, parts):
        for inner, part in parts.items():
            yield from _causes(inner, part, has_siblings or len(parts) > 1)
    elif not any(isfinite(check.analytic) for check in wrong):
        yield f"The gradient by {name} is not finite, though f is smooth here."
    elif checks[1:] and not any(check.numeric for check in checks):
        yield (
            f"f does not change with any part of {name} here, yet the gradient is not 0. It is "
            "given copies, so it must compute from its argument. If it does, a mask may be missing."
        )
    elif all(not check.numeric for check in wrong):
        yield (
            f"{wrong[0].output} does not change with {wrong[0].input} here, yet the gradient is "
            "not 0. A mask may be missing, as for relu, max or clip."
        )
    elif len(wrong) == 1 and len(checks) > 1:
        yield f"Only one slope by {name} is wrong: that of {wrong[0].output} by {wrong[0].input}."
    elif has_siblings:
        least = "at least " * any(check.verdict == INCONCLUSIVE for check in checks)
        where = f" in {least}{len(wrong):,} of {len(checks):,} places" if checks[1:] else ""
        yield f"The gradient by {name} is wrong{where}."


def _parts(checks: Sequence[Check], name: str) -> dict[str, list[Check]]:
    """The checks by each item of the container `name`, or by each argument if the name is ""."""
    parts = defaultdict(list)
    for check in checks:
        start = len(name) or len("args") * check.input.startswith("args[")  # an unnamed argument
        end = check.input.find("[", start + 1)
        parts[check.input if end < 0 else check.input[:end]].append(check)
    return parts


def _holds_arrays(name: str, parts: dict[str, list[Check]]) -> bool:
    """Whether the items look like a network's layers, and not like the rows of a matrix."""
    has_keys = any(part != name and not part[len(name) + 1 : -1].isdigit() for part in parts)
    has_matrices = any(part[0].input.count("[", len(key)) > 1 for key, part in parts.items())
    return has_keys or has_matrices or len({len(part) for part in parts.values()}) > 1


def common_factor(checks: Sequence[Check]) -> float | None:
    """The one number that turns each measured slope into the claimed one, if there is such."""
    wrong = [check for check in checks if check.verdict == WRONG]
    if not wrong or not all(check.numeric and isfinite(check.analytic) for check in wrong):
        return None
    best = min(wrong, key=lambda check: check.error / abs(check.numeric))
    factor = best.analytic / best.numeric
    doubt = 3 * best.error / abs(best.numeric)
    slack = doubt + CLOSE * min(100 * abs(factor - 1), 1.0)  # or any slight fault would fit
    if not all(_matches(check.analytic, check, factor, slack) for check in checks):
        return None
    for simple in _simple_numbers(factor):
        if abs(factor - simple) <= (doubt + CLOSE / 100) * abs(factor) and simple != 1:
            return simple
    # Any two numbers have a ratio, so an odd one must be seen in different slopes.
    return factor if any(not _matches(best.numeric, check) for check in wrong) else None


def _simple_numbers(factor: float) -> list[float]:
    """The nearest small whole number, or the reciprocal of one."""
    if not factor:
        return [0.0]
    if not 1e-4 < abs(factor) < 1e4:
        return []
    return [round(factor)] if abs(factor) > 0.75 else [1 / round(1 / factor)]


def describe_factor(factor: float) -> str:
    words = {-1: "negated", 0: "0 where f has a slope", 2: "doubled", 0.5: "halved"}
    if factor in words:
        return words[factor]
    if factor > 2 and factor == round(factor):
        return f"too large by a constant factor of {round(factor)}"
    if 0 < factor < 0.5 and factor == 1 / round(1 / factor):
        return f"too small by a constant factor of {round(1 / factor)}"
    digits = 6 if abs(factor - 1) > 5e-5 else 9
    return f"off by a constant factor of {factor:.{digits}g}"


def _matches(claim: float, check: Check, factor: float = 1.0, slack: float = CLOSE) -> bool:
    """Whether `claim` could be `factor` times the slope that `check` measured."""
    room = abs(factor) * (5 * check.error + slack * abs(check.numeric))
    return check.verdict == INCONCLUSIVE or abs(claim - factor * check.numeric) <= room


def _is_transposed(name: str, checks: Sequence[Check]) -> bool:
    """Whether a matrix of slopes holds those of its transpose, reshaped if it is not square."""
    corner = re.fullmatch(r"\[(\d+)\]\[(\d+)\]", checks[-1].input.removeprefix(name))
    return bool(corner and _fits_transposed(checks, int(corner[1]) + 1, int(corner[2]) + 1))


def _is_transposed_jacobian(checks: Sequence[Check]) -> bool:
    side = isqrt(len(checks))
    return len({check.output for check in checks}) == side and _fits_transposed(checks, side, side)


def _fits_transposed(checks: Sequence[Check], rows: int, columns: int) -> bool:
    if rows * columns != len(checks) or min(rows, columns) < 2:
        return False
    if all(_matches(check.analytic, check) for check in checks):  # the fault is too slight to tell
        return False
    mirrored = [checks[r * columns + c] for c in range(columns) for r in range(rows)]
    return all(
        isfinite(check.analytic) and _matches(check.analytic, other)
        for check, other in zip(checks, mirrored)
    )
