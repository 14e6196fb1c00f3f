"""Find where a plain number would not act as a float64 does, so that `f` must run itself.

Python's ints have all their digits, NumPy's wrap around, and dividing by zero raises. Each such
place gets a check: a node that is not finite in just those calls in which it matters.
"""

from collections.abc import Sequence
from math import nan

import numpy as np

from autograd import ops
from autograd.calculus import discarding, further, refusals
from autograd.calculus.comparisons import Truth
from autograd.calculus.sums import add_n
from autograd.compiler.front.arguments import EXACT
from autograd.compiler.front.effects import Effects, is_inside_grad
from autograd.support import tree
from autograd.support.authors import Author, author_of_code
from autograd.support.listening import Listener
from autograd.support.origins import is_from_numpy
from autograd.value import Operand, Value

Limits = tuple[float, float]
ALL_DIGITS = 1 - EXACT, EXACT - 1
NEED_ALL_DIGITS = {further.remainder, further.floor_divide, further.fmod}
GIVE_INTS = {ops.add, ops.subtract, ops.multiply, ops.negative, ops.power, ops.dot, ops.absolute}
GIVE_INTS |= {ops.maximum, ops.minimum, discarding.select, *NEED_ALL_DIGITS}
PYTHON_RAISES = {ops.divide, ops.power, further.remainder, further.floor_divide}
NUMPY_RAISES = {*PYTHON_RAISES, ops.exp, ops.log, ops.sqrt}  # if np.errstate tells it to


class Exactness(Listener):
    """Collects the checks. The `inputs` stand for the leaves of `numbers`."""

    def __init__(self, inputs: Sequence[Value], numbers: list[object], effects: Effects) -> None:
        self.effects = effects
        self.checks: list[Value] = []
        self.bounded: dict[int, tuple[Value, Limits]] = {}  # by serial number, as is .ints
        each = [_limits_of(part) for part in numbers for _ in tree.leaves(part)]
        self.ints = {x.serial: limits for x, limits in zip(inputs, each) if limits}

    def made(self, node: Value) -> None:
        super().made(node)
        if self.effects.is_paused:  # it is part of a gradient
            return
        if node.operation in NUMPY_RAISES and self._would_raise(node):
            self.checks.append(node)
        if node.operation in NEED_ALL_DIGITS and isinstance(dividend := node.inputs[0], Value):
            self.bounded.setdefault(dividend.serial, (dividend, ALL_DIGITS))
        if self.ints and node.operation in GIVE_INTS and (limits := self._limits(node)):
            self.ints[node.serial] = limits
            for x in (node, *node.inputs):
                if isinstance(x, Value) and x.serial in self.ints:
                    self.bounded[x.serial] = x, self.ints[x.serial]

    def total(self) -> Operand:
        """All the checks as one number. Ask for it once the function has returned."""
        bounded = self.bounded.values()
        outside = [ops.relu(x - high) + ops.relu(low - x) for x, (low, high) in bounded]
        return add_n([*self.checks, ops.where(add_n(outside), nan, 0.0)])

    def _limits(self, node: Value) -> Limits | None:
        """The narrowest limits among its operands, if they may all be ints or bools."""
        nodes = [x for x in node.inputs if isinstance(x, Value) and not isinstance(x, Truth)]
        found = [self.ints.get(x.serial) for x in nodes]
        constants = [x for x in node.inputs if not isinstance(x, Value)]
        # `nn` turns what it is given into floats, with `jit` or without.
        if all(found) and all(map(float.is_integer, constants)) and _caller() != Author.NETWORKS:
            return min(filter(None, found), key=lambda limits: limits[1], default=None)
        return None

    def _would_raise(self, node: Value) -> bool:
        """Whether the user's own code would get an exception, were the result not finite."""
        if is_inside_grad() or _caller() != Author.USER:  # `grad` always computes on Values
            return False
        if is_from_numpy(node):
            return "raise" in np.geterr().values()
        return node.operation in PYTHON_RAISES and self.effects.tracer.stands_for_number(node)


def _caller() -> Author:
    return author_of_code(refusals.caller().f_globals)


def _limits_of(part: object) -> Limits | None:
    """The range in which one of NumPy's ints, or an array of them, neither wraps nor rounds."""
    dtype = getattr(part, "dtype", None)
    if dtype is None or dtype.kind not in "iu":
        return None
    info = np.iinfo(dtype)
    return max(info.min, ALL_DIGITS[0]), min(info.max, ALL_DIGITS[1])
