"""Split a call's arguments into numbers, which are the trace's inputs, and all that is fixed."""

import struct
from collections.abc import Iterator
from enum import Enum
from numbers import Number
from typing import Any, TypeVar, cast

import numpy as np

from autograd.compiler.front.contents import SCALARS
from autograd.support import tree
from autograd.support.floats import real
from autograd.value import Value

T = TypeVar("T")
EXACT = 2**53  # a float holds every whole number up to this
FLOAT = np.dtype(float)
pack = struct.Struct("d").pack


class NotFloats(Exception):
    """An argument holds a Value, or an int too large for a float, so `f` itself must run."""


def flatten(x: Any, numbers: list[bytes], objects: list[object]) -> object:
    """Append the numbers in `x` as doubles, and its other objects. Return all else, as a key.

    This runs at every call, so it walks the containers itself, in the order of `tree.leaves`.
    """
    kind = type(x)
    if kind is float or (kind is int and abs(x) <= EXACT):
        numbers.append(pack(x))
        return None
    if kind is np.ndarray or kind is np.memmap:
        if x.dtype is not FLOAT and x.dtype == bool:
            return "mask", x.shape, x.tobytes()
        numbers.append((x if x.dtype is FLOAT else _as_floats(x)).tobytes())
        return x.shape
    if isinstance(x, (tuple, list)):
        return kind, *[flatten(item, numbers, objects) for item in x]
    if isinstance(x, dict):
        return dict, *[(_fixed(key, objects), flatten(x[key], numbers, objects)) for key in x]
    if isinstance(x, Value) or kind is int:
        raise NotFloats
    if _is_number(x):
        numbers.append(pack(real(x)))
        return isinstance(x, np.generic) or None  # its comparisons give NumPy's bools
    if isinstance(x, np.ndarray) and x.dtype.hasobject:
        _as_floats(x)
    if isinstance(x, set) or (hasattr(x, "__array__") and not isinstance(x, np.generic)):
        raise TypeError(
            f"jit cannot take a {kind.__name__}: pass numbers, plain NumPy arrays, or lists, "
            "tuples and dicts of them"
        )
    return _fixed(x, objects)


def _fixed(x: object, objects: list[object]) -> object:
    """Text and flags go into the key. An object is followed as a global is."""
    if type(x) is str or type(x) is bool or x is None:
        return "fixed", x
    if type(x) in SCALARS:
        return "key", repr(x)
    objects.append(x)
    return "object"


def _is_number(x: object) -> bool:
    return isinstance(x, Number) and not isinstance(x, (bool, Enum))


def _as_floats(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "iuf":
        return array.astype(float)
    if array.dtype != object:
        raise TypeError(f"jit takes arrays of real numbers, got dtype {array.dtype}")
    if any(isinstance(item, Value) for item in array.flat):
        raise NotFloats
    return np.array([*map(real, array.flat)]).reshape(array.shape)


def is_input(part: object) -> bool:
    """Whether this part of the arguments is a number, or an array of them."""
    return part.dtype != bool if isinstance(part, np.ndarray) else _is_number(part)


def with_inputs(arguments: T, inputs: Iterator[Value]) -> T:
    """A copy of `arguments`, with the next of `inputs` in place of each number."""

    def replace(part: object) -> object:
        return tree.refill(part, inputs if is_input(part) else tree.leaves(part))

    return cast(T, tree.map_parts(replace, arguments))


def copy_of(arguments: T) -> T:
    return cast(T, tree.map_parts(lambda x: x.copy() if tree.is_array(x) else x, arguments))
