"""The function that `jit` returns: pack the arguments, run the machine code, unpack the result."""

import functools
import struct
from collections.abc import Callable
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np

from autograd.compiler.native import Native
from autograd.compiler.trace import trace
from autograd.support import tree
from autograd.support.floats import real
from autograd.support.listening import listeners, refuse_tracing
from autograd.value import Value

MAX_VERSIONS = 64
FLOAT = np.dtype(float)
pack = struct.Struct("d").pack


class GivenValue(Exception):
    """An argument holds a Value, so the call must be recorded rather than compiled."""


def wrap(f: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(f):
        raise TypeError(f"expected a function, as in jit(f)(x), got {f!r:.80}")
    versions = Versions(f)
    return functools.wraps(f, updated=())(lambda *args, **kwargs: versions.call(args, kwargs))


class Versions:
    """A function and its machine code, by argument structure. A copy compiles afresh."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self.f = f
        self.compiled: dict[Any, Compiled] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Versions, (self.f,)

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        numbers: list[bytes] = []
        try:
            key = [_flatten(x, numbers) for x in args]
            key.append(_flatten(kwargs, numbers) if kwargs else None)
        except GivenValue:
            key = []
        if not key or any(listeners()):
            return self.f(*args, **kwargs)
        if (compiled := self.compiled.get(tuple(key))) is None:
            compiled = Compiled(self.f, (args, kwargs), memoryview(b"".join(numbers)).cast("d"))
            self.compiled = dict([*self.compiled.items(), (tuple(key), compiled)][-MAX_VERSIONS:])
        if compiled.captured:
            numbers.append(struct.pack(compiled.layout, *[x.raw_data for x in compiled.captured]))
        return compiled.unpack(compiled.native(b"".join(numbers)))


class Compiled:
    """The machine code for one structure of arguments."""

    def __init__(self, f: Callable[..., Any], arguments: Any, numbers: Any) -> None:
        results = []

        def flat(inputs: list[Value]) -> list[Any]:
            supply = iter(inputs)
            given = [next(supply) if _is_number(x) else x for x in tree.leaves(_floats(arguments))]
            args, kwargs = tree.refill(arguments, given)
            try:
                results.append(f(*args, **kwargs))
            except IndexError as error:
                if "used as indices" in str(error):  # NumPy's words for an array of Values
                    refuse_tracing("indexing by an argument")
                raise
            return tree.leaves(results[0])

        self.native = Native(trace(flat, numbers))
        self.captured = self.native.captured
        self.layout = f"{len(self.captured)}d"
        self.unpack = _unpacker(results[0], 0)


def _flatten(x: Any, numbers: list[bytes]) -> Any:
    """Append the numbers in `x` as doubles, and return all else about it, as a key."""
    kind = type(x)
    if kind is float:
        return numbers.append(pack(x))
    if kind is np.ndarray or kind is np.memmap:
        if x.dtype is not FLOAT and x.dtype == bool:
            return "mask", x.shape, x.tobytes()
        numbers.append((x if x.dtype is FLOAT else _floats(x)).tobytes())
        return x.shape
    if isinstance(x, (tuple, list)):
        return kind, *[_flatten(item, numbers) for item in x]
    if isinstance(x, dict):
        return dict, *[(key, _flatten(item, numbers)) for key, item in x.items()]
    if isinstance(x, Value):
        raise GivenValue
    if _is_number(x):
        return numbers.append(pack(real(x)))
    if kind.__hash__ is None or (hasattr(x, "__array__") and not isinstance(x, np.generic)):
        raise TypeError(
            f"jit cannot take a {kind.__name__}: pass numbers, plain NumPy arrays, or lists, "
            "tuples and dicts of them"
        )
    return "fixed", kind, x  # text, a flag, a function: each one gets its own trace


def _is_number(x: Any) -> bool:
    return isinstance(x, Number) and not isinstance(x, (bool, Enum))


def _floats(x: Any) -> Any:
    """`x`, with each array of numbers in it as an array of floats."""
    if isinstance(x, (tuple, list, dict)):
        return [*map(_floats, x.values() if isinstance(x, dict) else x)]
    if not isinstance(x, np.ndarray) or x.dtype == bool:
        return x
    if x.dtype.kind in "iuf":
        return x.astype(float)
    if x.dtype == object and any(isinstance(item, Value) for item in x.flat):
        raise GivenValue
    if x.dtype != object:
        raise TypeError(f"jit takes arrays of real numbers, got dtype {x.dtype}")
    return np.array([*map(real, x.flat)]).reshape(x.shape)


def _unpacker(result: Any, start: int) -> Callable[[Any], Any]:
    """A function from the output buffer to a result like this one, which begins at `start`."""
    if isinstance(result, np.ndarray) and result.ndim:
        shape = result.shape
        return lambda buffer: np.ndarray(shape, FLOAT, buffer, 8 * start)
    if not isinstance(result, (tuple, list, dict)):
        return lambda buffer: buffer[start]
    parts, keys = [], [*result] if isinstance(result, dict) else None
    for item in result.values() if isinstance(result, dict) else result:
        parts.append(_unpacker(item, start))
        start += len(tree.leaves(item))
    if keys is not None:
        return lambda buffer: {key: part(buffer) for key, part in zip(keys, parts)}
    if type(result) is tuple and len(parts) == 2:  # as from value_and_grad, worth a short cut
        first, second = parts
        return lambda buffer: (first(buffer), second(buffer))
    make = getattr(result, "_make", type(result))
    return lambda buffer: make([part(buffer) for part in parts])
