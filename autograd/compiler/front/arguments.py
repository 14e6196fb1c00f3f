"""Split a call's arguments into numbers, which are the trace's inputs, and all that is fixed."""

import struct
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from enum import Enum
from numbers import Number
from typing import Any, TypeVar, cast

import numpy as np

from autograd.compiler.front.contents import SCALARS
from autograd.support import tree
from autograd.support.authors import Author, author_of_class
from autograd.support.floats import real
from autograd.support.listening import TraceError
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
        if x.dtype is FLOAT:
            numbers.append(x.tobytes())
            return x.shape
        if x.dtype == bool:
            return "mask", x.shape, x.tobytes()
        numbers.append(_as_floats(x).tobytes())
        return (x.shape, x.dtype) if x.dtype.kind in "iu" else x.shape
    if kind is list or kind is tuple:
        return kind, *[flatten(item, numbers, objects) for item in x]
    if _is_named_tuple(x):
        objects.append(kind)  # whose methods may read state
        return kind, *[flatten(item, numbers, objects) for item in x]
    if kind is dict or kind is OrderedDict:
        return dict, *[(_fixed(key, objects), flatten(x[key], numbers, objects)) for key in x]
    if isinstance(x, Value) or kind is int:
        raise NotFloats
    if _is_number(x):
        numbers.append(pack(real(x)))
        return kind if isinstance(x, np.generic) else None  # whose bools and ints are not Python's
    if isinstance(x, np.ndarray) and x.dtype.hasobject:
        _as_floats(x)
    if isinstance(x, set) or (hasattr(kind, "__array__") and not isinstance(x, np.generic)):
        raise TraceError(
            f"jit cannot take a {kind.__name__}: convert it to a plain array, as with .to_numpy() "
            "or np.asarray, or to a list, a tuple or a dict"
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
    """The user's own kind of number is not one, as it may have its own arithmetic."""
    if isinstance(x, np.generic):
        return isinstance(x, Number)
    is_number = isinstance(x, Number) and not isinstance(x, (bool, Enum))
    return is_number and author_of_class(type(x)) is not Author.USER


def _is_named_tuple(x: object) -> bool:
    return isinstance(x, tuple) and hasattr(x, "_make") and not getattr(x, "__dict__", None)


def _as_floats(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "iuf":
        return array.astype(float)
    if array.dtype != object:
        raise TypeError(f"jit takes arrays of real numbers, got dtype {array.dtype}")
    if any(isinstance(item, Value) for item in array.flat):
        raise NotFloats
    return np.array([*map(real, array.flat)]).reshape(array.shape)


def is_opaque(part: object) -> bool:
    """Whether this is not a plain container. A subclass may hold more than its items."""
    return type(part) not in (list, tuple, dict, OrderedDict) and not _is_named_tuple(part)


def numbers_in(arguments: object) -> list[object]:
    """The numbers, and arrays of them, that become inputs."""
    parts: list[object] = []
    tree.map_parts(parts.append, arguments, is_opaque)
    return [*filter(_is_input, parts)]


def with_inputs(arguments: T, inputs: Iterator[Value]) -> T:
    """A copy of `arguments`, with the next of `inputs` in place of each number."""

    def replace(part: object) -> object:
        return tree.refill(part, inputs) if _is_input(part) else _copy(part)

    return cast(T, tree.map_parts(replace, arguments, is_opaque))


def copy_of(arguments: T) -> T:
    return cast(T, tree.map_parts(_copy, arguments, is_opaque))


def is_shared(arguments: object, reached: set[int]) -> bool:
    """Whether a container or an array is passed twice, or is also among those `reached`.

    A trace gets a copy of each, so `is` would say no where it should say yes.
    """
    ids = [id(part) for part in _containers(arguments)]
    return len(set(ids)) < len(ids) or not reached.isdisjoint(ids)


def hands_back(result: object, arguments: object, reached: Iterable[object]) -> bool:
    """Whether `result` holds a list, dict or array that was there before, or a view of one.

    Machine code would give a copy, and a later change to the one would not show in the other.
    """
    old = [*_containers(arguments), *reached]
    ids, arrays = set(map(id, old)), [*filter(tree.is_array, old)]
    for part in _containers(result):
        if id(part) in ids and not isinstance(part, tuple):
            return True
        if tree.is_array(part) and any(np.may_share_memory(part, array) for array in arrays):
            return True
    return False


def _containers(part: object) -> Iterator[object]:
    if tree.is_array(part):
        yield part
    elif not is_opaque(part) and (part or type(part) is not tuple):  # there is only one empty tuple
        yield part
        for _, item in tree.items(part) or ():
            yield from _containers(item)


def _is_input(part: object) -> bool:
    return part.dtype != bool if tree.is_array(part) else _is_number(part)


def _copy(part: object) -> object:
    return part.copy() if tree.is_array(part) else part
