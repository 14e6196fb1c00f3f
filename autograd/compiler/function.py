"""The function that `jit` returns: pack the arguments, run the machine code, unpack the result."""

import ctypes
import functools
import struct
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

from autograd import tree
from autograd.compiler import machine, straight
from autograd.compiler.lowering import SCALAR
from autograd.compiler.simplify import operations
from autograd.compiler.trace import check_size, trace
from autograd.functional import differentiating
from autograd.ops import real
from autograd.recording import tracing
from autograd.value import Value

FLOAT = np.dtype(float)
pack = struct.Struct("d").pack


class GivenValue(Exception):
    """An argument holds a Value, so the call must be recorded rather than compiled."""


def wrap(f: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(f):
        raise TypeError(f"expected a function, as in jit(f)(x), got {f!r:.80}")
    versions: dict[Any, Compiled] = {}

    @functools.wraps(f, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        numbers: list[bytes] = []
        try:
            key = (
                tuple([_flatten(x, numbers) for x in args]),
                _flatten(kwargs, numbers) if kwargs else None,
            )
        except GivenValue:
            key = None
        if key is None or tracing.get():
            return f(*args, **kwargs)
        if (compiled := versions.get(key)) is None:
            compiled = versions[key] = Compiled(f, (args, kwargs), sum(map(len, numbers)) // 8)
        if compiled.captured:
            if differentiating.get():  # the caller may want a gradient through those Values
                return f(*args, **kwargs)
            numbers.append(struct.pack(compiled.layout, *[x._data for x in compiled.captured]))
        outputs = compiled.outputs()  # buffers of its own make a call safe from any thread
        compiled.run(b"".join(numbers), outputs, compiled.scratch())
        return compiled.unpack(outputs)

    return call


class Compiled:
    """The machine code for one structure of arguments."""

    def __init__(self, f: Callable[..., Any], arguments: Any, count: int) -> None:
        results = []

        def flat(inputs: list[Value]) -> list[Any]:
            supply = iter(inputs)
            given = [next(supply) if _is_number(x) else x for x in tree.leaves(_floats(arguments))]
            args, kwargs = tree.refill(arguments, given)
            results.append(f(*args, **kwargs))
            return tree.leaves(results[0])

        inputs, outputs, stand_ins = trace(flat, count, SCALAR)
        order = operations(outputs)
        check_size(len(order), "operations")
        read, given = [x for node in order for x in node.inputs] + outputs, set(inputs)
        outside = [*{x: 0 for x in read if type(x) is not float and not x._op and x not in given}]
        self.captured = [stand_ins.get(x, x) for x in outside]
        self.layout = f"{len(outside)}d"
        ir, scratch = straight.emit(inputs + outside, order, outputs)
        self.run = machine.assemble(ir, machine.host(), optimize=False)
        self.outputs, self.scratch = ctypes.c_double * len(outputs), ctypes.c_double * scratch
        self.unpack = _unpacker(results[0], 0)


def _flatten(x: Any, numbers: list[bytes]) -> Any:
    """Append the numbers in `x` as doubles, and return all else about it, as a key."""
    kind = type(x)
    if kind is float:
        return numbers.append(pack(x))
    if kind is np.ndarray or kind is np.memmap:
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
    return isinstance(x, Number) and not isinstance(x, bool)


def _floats(x: Any) -> Any:
    """`x`, with each array in it as an array of floats."""
    if isinstance(x, (tuple, list, dict)):
        return [*map(_floats, x.values() if isinstance(x, dict) else x)]
    if not isinstance(x, np.ndarray):
        return x
    if x.dtype.kind in "biuf":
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
