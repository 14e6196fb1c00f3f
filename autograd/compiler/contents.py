"""What an array, a data frame or a list of numbers holds, in a form that can be compared."""

import marshal
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import numpy as np

from autograd.support import tree
from autograd.value import Value

SCALARS = {type(None), bool, int, float, complex, str, bytes}


def of_scalars(items: Iterable[object]) -> bytes:
    """Unlike `==`, this tells 1 from 1.0 and 0 from −0, and finds NaN equal to itself."""
    return sha256(marshal.dumps([*items], 2)).digest()


def of_array(array: Any) -> tuple[object, ...]:
    """For an array of objects, the bytes are their addresses."""
    return array.shape, array.dtype, np.ndarray.tobytes(array)


def of_memory(buffer: Any) -> tuple[object, ...]:
    return (bytes(memoryview(buffer)),)


def of_table(table: Any) -> tuple[object, ...]:
    """A data frame's or tensor's cells, with its row and column labels."""
    cells = table.detach().cpu() if hasattr(type(table), "detach") else table
    parts = map(np.asarray, [cells, *getattr(table, "axes", ())])
    return tuple(fact for part in parts for fact in _of_part(part))


def _of_part(array: Any) -> tuple[object, ...]:
    if not array.dtype.hasobject:
        return of_array(array)
    # A frame makes these objects afresh each time, so their addresses say nothing.
    return array.shape, *[x.serial if isinstance(x, Value) else repr(x) for x in array.flat]


def digest(facts: Any) -> tuple[object, ...]:
    """The same facts, but short enough to keep many of."""
    return tuple(sha256(x).digest() if isinstance(x, bytes) else x for x in facts)


def may_hold_parameters(thing: object, depth: int = 0) -> bool:
    """False for data, such as an array of floats or a list of past losses."""
    if isinstance(thing, Value):
        return not thing.operation
    if tree.is_array(thing):
        return bool(getattr(thing, "dtype").hasobject)  # noqa: B009
    if (pairs := tree.items(thing)) is not None and thing and depth < 8:
        return any(may_hold_parameters(item, depth + 1) for _, item in pairs if item is not None)
    return thing is None or not (type(thing) in SCALARS or hasattr(type(thing), "__array__"))
