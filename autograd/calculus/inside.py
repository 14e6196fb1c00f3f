"""Inside `f`, an argument and whatever is computed stand for numbers, and behave as numbers do.

Values from before the call, and leaves that `f` makes, still compare and hash by identity.
"""

import dis
import math
import operator
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import TypeVar

from autograd.calculus import refusals
from autograd.calculus.comparisons import Test, compare, number_of
from autograd.support import tree
from autograd.support.listening import Listener, current_listener, is_tracing
from autograd.support.origins import Origins, is_from_numpy, origins
from autograd.value import Value, serials

R = TypeVar("R")
SORTING = re.compile("argmax|argmin|sort|partition")


class AsNumbers(Listener):
    """Runs a function of `inputs`: fresh Values, which stand for the leaves of `given`."""

    refusal: TypeError | None = None  # kept until `f` ends, as NumPy and pandas swallow some errors

    def __init__(self, inputs: Sequence[Value], given: object = ()) -> None:
        self.inputs, self.given = inputs, given
        self.after_inputs = next(serials)

    def run(self, function: Callable[..., R], *arguments: object) -> R:
        if not (current_listener() or "pandas" in sys.modules):
            # Then no new node matters, and a built-in ignores them faster than a method can.
            self.made = id  # type: ignore[method-assign, assignment]
        result: R = Listener.run(
            self, call_on_values, self.inputs, self.given, function, *arguments
        )
        if self.refusal:
            raise self.refusal
        return result

    def stands_for_number(self, x: object) -> bool:
        if not isinstance(x, Value):
            return False
        if x.serial > self.after_inputs:
            return x.operation is not None
        return bool(self.inputs) and self.inputs[0].serial <= x.serial <= self.inputs[-1].serial

    def on_compare(
        self, proceed: Callable[..., object], node: Value, test: Test, other: Value | float
    ) -> object:
        if not (self.stands_for_number(node) or self.stands_for_number(other)):
            return proceed(node, test, other)
        if is_tracing():
            return compare(node, test, other)
        a, b = self._plain(node), self._plain(other) if isinstance(other, Value) else other
        if test not in (operator.eq, operator.ne) and (a != a or (isinstance(b, float) and b != b)):
            self.refusal = self.refusal or _lost_nan(test)
            if self.refusal:
                raise self.refusal
        if not self.outer and (known := origins.get()) and not (known.numpy or known.unread):
            known.plain_listener = self
        return test(a, b)

    def on_hash(self, proceed: Callable[[Value], int], node: Value) -> int:
        """By its number, a cache would hand one variable the result, and gradient, of another."""
        if self.stands_for_number(node):
            raise refusals.refusal(
                "a number that is being differentiated cannot be looked up in a dict, a set or a "
                "cache: compare it with ==, or look up x.data if no gradient need pass"
            )
        return proceed(node)

    def on_rounded(
        self, proceed: Callable[..., object], node: Value, rounding: Test, *digits: int
    ) -> object:
        """Rounding has no slope, so its result may be a plain number, and serve as an index."""
        if self.stands_for_number(node) and not is_tracing():
            return rounding(self._plain(node), *digits)
        return proceed(node, rounding, *digits)

    def on_pandas(self, proceed: Callable[[object], None], handed: object) -> None:
        """pandas skips a NaN only if it is a plain float, so it must not be handed another."""
        if any(isinstance(x, Value) and math.isnan(x.raw_data) for x in tree.leaves(handed)):
            self.refusal = refusals.unseen_nan()
        proceed(handed)

    def made(self, node: Value) -> None:
        """Nor may pandas make one."""
        if node.operation and math.isnan(node.raw_data) and _is_in_pandas():
            self.refusal = refusals.unseen_nan()
        if self.outer:
            self.outer.made(node)

    @staticmethod
    def _plain(node: Value) -> float:
        """The number, of the kind that `f` would have had."""
        if is_from_numpy(node):
            number: float = sys.modules["numpy"].float64(node.raw_data)
            return number
        return number_of(node)


def call_on_values(
    inputs: Sequence[Value], given: object, function: Callable[..., R], *arguments: object
) -> R:
    """Call a user's function from a listener's `run`, and make its NumPy errors clear."""
    if (known := origins.get()) is None:
        origins.set(known := Origins())
    if type(given) is not float:
        known.unread.append(_from_numpy(inputs, given))
    try:
        return function(*arguments)
    except Exception as error:
        if clear := refusals.clearer(error):
            raise clear from error
        raise


def _from_numpy(inputs: Sequence[Value], given: object) -> Iterator[Value]:
    supply = iter(inputs)
    for part in tree.parts(given):
        values = [x for _, x in zip(tree.leaves(part), supply)]
        if hasattr(part, "dtype"):
            yield from values


def _is_in_pandas() -> bool:
    """Whether `f` has called pandas, and that call has yet to return."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not call_on_values.__code__:
        if refusals.package_of(frame) == "pandas":
            return True
        frame = frame.f_back
    return False


def _lost_nan(test: Test) -> TypeError | None:
    """NumPy orders an array of objects by comparing them, and so loses a NaN that it would keep.

    Only the caller tells that apart from the user's own `if x > 0`, or from Python's `max`.
    """
    caller = refusals.caller()
    code = caller.f_code
    is_call = dis.opname[code.co_code[caller.f_lasti]] != "COMPARE_OP"
    sorts = SORTING.search(" ".join(code.co_names))
    by_numpy = test in (operator.ge, operator.le) or sorts  # Python's own use only < and >
    if refusals.package_of(caller) in refusals.LIBRARIES or (is_call and by_numpy):
        return refusals.refusal(
            "NumPy is ordering Values by comparing them, and would misplace a NaN among them. "
            f"Choose what stands for the NaN with np.where(x == x, x, 0). {refusals.BARE_ARRAY}"
        )
    return None
