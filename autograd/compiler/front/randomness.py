"""Notice a random draw during a trace, which compiled code would repeat at every call."""

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType

import numpy as np

from autograd.compiler.front.reach import Walk
from autograd.compiler.trace import Trace
from autograd.support.listening import refuse

NOISE = "draw the noise outside and pass it in as an argument"
# Code that uses no other package can neither make a generator nor read a clock.
PURE = {"builtins", "math", "cmath", "operator", "_operator", "functools", "itertools", "abc"}
PURE |= {"collections", "dataclasses", "typing", "enum", "types", "numbers", "contextlib"}
PURE |= {"numpy", "scipy.special", "scipy.linalg", "reprlib", "_thread"}


def without_draws(record: Callable[[], Trace], walk: Walk) -> Trace:
    """Call `record`, and refuse it if it moves a global generator or one that it reaches."""
    with _moved_on() if "seed" in walk.naming.by_user else nullcontext():
        states = _generator_states(walk)
        graph = record()
        for key, state in _generator_states(walk).items():
            if state != states[key]:
                refuse(f"drawing a random number from {key[0]}", NOISE)
    return graph


def may_hide_noise(walk: Walk) -> bool:
    """Whether it uses a package that could make a generator of its own, or read a clock."""
    return not all(map(_is_pure, walk.packages))


@contextmanager
def _moved_on() -> Iterator[None]:
    """Code that seeds a global generator may leave it just where it was, unless we move it."""
    python_state, numpy_state = random.getstate(), np.random.get_state(legacy=False)
    random.random()
    np.random.random()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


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


def without_entropy(record: Callable[[], Trace]) -> Trace:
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
