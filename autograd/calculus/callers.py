"""On an ordinary array of objects, NumPy works through each element's own `<` and `bool`.

That can differ from what it does on floats. Only the calling code tells such a use apart from the
user's own `if x > 0`, so these functions look at it.
"""

import dis
import operator
import re
import sys
from functools import lru_cache
from types import CodeType, FrameType

from autograd.calculus.comparisons import Test
from autograd.calculus.refusals import BARE_ARRAY, LIBRARIES, caller, package_of, refusal

SORTING = re.compile("argmax|argmin|sort|partition")


def lost_nan(test: Test) -> TypeError | None:
    """NumPy orders objects by comparing them, and so loses a NaN that it would keep."""
    frame = caller()
    sorts = SORTING.search(" ".join(frame.f_code.co_names))
    by_numpy = test in (operator.ge, operator.le) or sorts  # Python's max uses only < and >
    if package_of(frame) in LIBRARIES or (by_numpy and _is_calling(frame)):
        return refusal(
            "NumPy is ordering Values by comparing them, and would misplace a NaN among them. "
            f"Choose what stands for the NaN with np.where(x == x, x, 0). {BARE_ARRAY}"
        )
    return None


def refuse_lost_truth() -> None:
    """On objects, np.logical_and is Python's `and`, which gives an operand and not a bool."""
    frame = caller()
    if {"logical_and", "logical_or"} & {*frame.f_code.co_names} and _is_calling(frame):
        raise refusal(
            "np.logical_and and np.logical_or would give a number here, and not a bool. "
            f"Write x != 0 for the truth of x. {BARE_ARRAY}"
        )


def doubtful_bool(answer: bool) -> object:
    """A comparison of a Python float that is also in an array, where it would be NumPy's.

    Which of the two is meant cannot be seen. But `~` makes sense only on NumPy's bool.
    """
    frame = caller()
    inverts, summands = _operators(frame.f_code)
    if frame.f_lasti in summands:
        raise refusal(
            "Python counts two comparisons that are added, NumPy takes + for |, and these numbers "
            "could be either's: write a | b, or count with 1 * a + b"
        )
    return sys.modules["numpy"].bool_(answer) if inverts else answer


@lru_cache
def _operators(code: CodeType) -> tuple[bool, set[int]]:
    """Whether the code has a `~`, and the offsets of the comparisons in each (a < b) + (c < d)."""
    steps, summands = [*dis.get_instructions(code)], set()
    for i, step in enumerate(steps):
        if step.opname == "COMPARE_OP" and steps[i + 1].argrepr == "+":
            left, pushed = i, 0
            while pushed < 1 and left > 0:  # back over the steps that made the right operand
                pushed += dis.stack_effect(steps[left].opcode, steps[left].arg)
                left -= 1
            if steps[left].opname == "COMPARE_OP":
                summands |= {steps[left].offset, step.offset}
    return any(step.opname == "UNARY_INVERT" for step in steps), summands


def _is_calling(frame: FrameType) -> bool:
    """Whether the frame is in a call, rather than in an operator or an `if` of its own."""
    step = dis.opname[frame.f_code.co_code[frame.f_lasti]]
    return not (step in ("COMPARE_OP", "UNARY_NOT", "TO_BOOL") or "JUMP" in step)
