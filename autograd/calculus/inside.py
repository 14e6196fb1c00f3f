"""Inside `f`, an argument and whatever is computed stand for numbers, and behave as numbers do.

Values from before the call, and leaves that `f` makes, still compare and hash by identity.
"""

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from math import isnan
from types import FrameType
from typing import TypeVar

from autograd.calculus import callers, refusals
from autograd.calculus.comparisons import Test, compare
from autograd.support import tree
from autograd.support.listening import Listener, is_tracing
from autograd.support.origins import Origins, is_from_numpy, origins
from autograd.support.workers import NOT_A_KEY, running
from autograd.value import Value, serials

R = TypeVar("R")


class AsNumbers(Listener):
    """Runs a function of `inputs`: fresh Values, which stand for the leaves of `given`."""

    refusal: TypeError | None = None  # kept until `f` ends, as NumPy and pandas swallow some errors

    def __init__(self, inputs: Sequence[Value], given: object = ()) -> None:
        self.inputs, self.given = inputs, given
        self.after_inputs = next(serials)
        self.raised: list[TypeError] = []  # refusals that a library may swallow, but not the user

    def run(self, function: Callable[..., R], *arguments: object) -> R:
        try:
            running[self] = inputs = self.inputs
            result: R = Listener.run(self, call_on_values, inputs, self.given, function, *arguments)
        finally:
            running.pop(self, None)
        if self.refusal:
            raise self.refusal
        for error in self.raised:  # or `except Exception: return 1e10` would change the value
            if refusals.is_caught_by_user(error):
                raise error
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
        if self.outer and is_tracing():
            return compare(node, test, other)
        a, b = _plain(node), _plain(other) if isinstance(other, Value) else other
        if (a != a or (isinstance(b, float) and b != b)) and test not in (operator.eq, operator.ne):
            self.refusal = self.refusal or callers.lost_nan(test)
            if self.refusal:
                raise self.refusal
        answer = test(a, b)
        if type(answer) is bool and (known := origins.get()):
            if known.held.leads_to(node) or known.held.leads_to(other):
                return callers.doubtful_bool(answer)
            if not self.outer and known.made.is_empty and known.held.is_empty:
                known.plain_listener = self
        return answer

    def on_bool(self, proceed: Callable[[Value], bool], node: Value) -> bool:
        if self.stands_for_number(node) and not is_tracing():
            callers.refuse_lost_truth()
        return proceed(node)

    def on_float(self, proceed: Callable[[Value], float], node: Value) -> float:
        try:
            return proceed(node)
        except TypeError as error:
            self.raised.append(error)
            raise

    def on_refusal(self, proceed: Callable[[TypeError], object], error: TypeError) -> None:
        self.raised.append(error)
        proceed(error)

    def on_hash(self, proceed: Callable[[Value], int], node: Value) -> int:
        """By its number, a cache would hand one variable the result, and gradient, of another."""
        if self.stands_for_number(node):
            raise refusals.refusal(NOT_A_KEY)
        return proceed(node)

    def on_rounded(
        self, proceed: Callable[..., object], node: Value, rounding: Test, *digits: int
    ) -> object:
        """Rounding has no slope, so its result may be a plain number, and serve as an index."""
        if self.stands_for_number(node) and not is_tracing():
            return rounding(_plain(node), *digits)
        return proceed(node, rounding, *digits)

    def on_pandas(self, proceed: Callable[[object], None], handed: object) -> None:
        """pandas skips a NaN only if it is a plain float, so it must not be handed another."""
        if any(isinstance(x, Value) and isnan(x.raw_data) for x in tree.leaves(handed)):
            self.refusal = refusals.unseen_nan()
        proceed(handed)

    def made(self, node: Value) -> None:
        """Nor may pandas make one."""
        if isnan(node.raw_data) and node.operation and _is_in_pandas():
            self.refusal = refusals.unseen_nan()
        if self.outer:
            self.outer.made(node)


def _plain(node: Value) -> float:
    """The number, of the kind that `f` would have had."""
    return sys.modules["numpy"].float64(node.raw_data) if is_from_numpy(node) else node.raw_data


def call_on_values(
    inputs: Sequence[Value], given: object, function: Callable[..., R], *arguments: object
) -> R:
    """Call a user's function from a listener's `run`, and make its NumPy errors clear."""
    if (known := origins.get()) is None:
        origins.set(known := Origins())
    if type(given) is not float:
        known.made.append(_from_numpy(inputs, given))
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
