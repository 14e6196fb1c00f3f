"""Make sure that one trace can stand for every call: it draws nothing, and changes no state."""

import pickle
import random
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FrameType

import numpy as np

from autograd.calculus.inside import call_on_values
from autograd.calculus.sums import add_n
from autograd.compiler.front.effects import Effects
from autograd.compiler.front.guard import Guard
from autograd.compiler.front.reach import Walk
from autograd.compiler.front.transfer import StandIns
from autograd.compiler.trace import Trace, trace
from autograd.compiler.tracer import current_tracer
from autograd.support.listening import TraceError, refuse
from autograd.value import Operand, Value

KEEP = "return the new value and store it outside, or keep it in a Value's .data"
NOISE = "draw the noise outside and pass it in as an argument"
# Code that uses no other package can neither make a generator nor read a clock.
PURE = {"builtins", "math", "cmath", "operator", "_operator", "functools", "itertools", "abc"}
PURE |= {"collections", "dataclasses", "typing", "enum", "types", "numbers", "contextlib"}
PURE |= {"numpy", "scipy.special", "scipy.linalg", "reprlib", "_thread"}


def repeatable_trace(
    function: Callable[[list[Value]], Iterable[Operand]],
    numbers: Sequence[float],
    roots: Mapping[str, object],
) -> tuple[Trace, Guard]:
    """`trace(function, numbers)`, or TraceError if it draws random numbers or changes any state.

    `roots` are the user's functions and objects that it works with, by name. The trace is right
    for as long as the guard holds. Its first output is NaN for a bad index to `take`.
    """

    def row(inputs: list[Value]) -> list[Operand]:
        effects = Effects(current_tracer(), StandIns())
        outputs: Iterable[Operand] = effects.run(call_on_values, (), (), function, inputs)
        first, *rest = map(effects.current, outputs)
        writes = effects.writes()
        if writes.data or writes.grads or effects.buffers:
            refuse("changing a Value or an optimiser in fit", "write your own step, under @jit")
        if effects.stand_ins.leaves:
            refuse(
                "reading .grad, or an optimiser's .lr, .steps or .memory, in fit",
                "a rule has these as arguments, and your own step under @jit can read them",
            )
        checks = effects.tracer.checks.values()
        return [add_n([first, *checks]) if checks else first, *rest]

    return repeatable(lambda: trace(row, numbers), Walk(roots))


def repeatable(
    record: Callable[[], Trace],
    before: Walk,
    describe: Callable[[Trace], object] = Trace.fingerprint,
) -> tuple[Trace, Guard]:
    """Call `record`, and compare what it can reach with how that was `before`.

    If in doubt, it is called again, and `describe` must find the two traces equal.
    """
    states = _generator_states(before)
    try:
        graph = record()
        for key, state in _generator_states(before).items():
            if state != states[key]:
                refuse(f"drawing a random number from {key[0]}", NOISE)
        after, changed = _look_again(before)
        if after.uses_workers:
            refuse("work in other threads or processes", "do it in this thread")
        if changed or not all(map(_is_pure, after.packages)):
            is_same = describe(graph) == describe(_without_entropy(record))
            after, changed_again = _look_again(after)
            # Filling a cache is a change that does no harm: a second run leaves all as it is.
            if changed_again or (changed and not is_same):
                refuse(f"changing `{changed_again or changed}`", KEEP)
            if not is_same:
                refuse("a function that computes something else each time, as with noise,", NOISE)
    except (TraceError, KeyboardInterrupt):
        if not before.guard.holds():
            before.guard.restore()  # or the user's lists would keep nodes of the trace
        raise
    return graph, after.guard


def _look_again(old: Walk) -> tuple[Walk, str | None]:
    """The state as it is now, and the first variable that has changed, if any has."""
    if old.guard.holds():
        return old, None
    new = Walk(old.roots)
    return new, old.guard.first_change(new.guard)


def _generator_states(walk: Walk) -> dict[tuple[str, int], object]:
    states: dict[tuple[str, int], object] = {
        ("the module random", 0): random.getstate(),
        ("np.random", 0): pickle.dumps(np.random.get_state(legacy=False)),
    }
    if any(package.startswith("torch") for package in walk.packages):
        states["torch", 0] = sys.modules["torch"].get_rng_state().tolist()
    for name, generator in walk.generators:
        if isinstance(generator, random.SystemRandom):
            refuse(f"drawing a random number from `{name}`", NOISE)
        getstate = getattr(generator, "getstate", None)
        states[f"`{name}`", id(generator)] = getstate() if getstate else pickle.dumps(generator)
    return states


def _is_pure(module: str) -> bool:
    is_listed = any(f"{module}.".startswith(f"{package}.") for package in PURE)
    return (is_listed and "random" not in module) or module == "scipy"


def _without_entropy(record: Callable[[], Trace]) -> Trace:
    """Call `record`, and refuse it if it makes a generator with no seed.

    Two runs would not always show that: a dropout often drops the same units twice.
    """
    unseeded = []

    def notice(frame: FrameType, event: str, called: object) -> None:
        if event == "c_call" and frame.f_globals is vars(random):
            name = getattr(called, "__name__", "")
            if name == "urandom" or (name == "seed" and frame.f_locals.get("a") is None):
                unseeded.append(name)

    if sys.getprofile():  # the user's profiler cannot be put back, so it is left alone
        return record()
    try:
        sys.setprofile(notice)
        recorded = record()
    finally:
        sys.setprofile(None)
    if unseeded:
        refuse("making a random generator with no seed", NOISE)
    return recorded
