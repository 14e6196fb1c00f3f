"""`take`: an entry of a table, by an index that compiled code may get as an input."""

from collections.abc import Sequence
from math import nan
from typing import TypeVar, cast

from autograd import ops
from autograd.support import tree
from autograd.support.floats import real
from autograd.support.listening import TraceError, is_tracing
from autograd.value import Operand, Value

Entry = TypeVar("Entry")


def take(table: Sequence[Entry], index: Operand) -> Entry:
    """`table[index]`, for numbers, Values or rows of them. Under `jit` the index may be an input.

    >>> take([[1, 2], [3, 4]], 1.0)
    [3, 4]
    """
    if isinstance(table, (dict, str)) or not hasattr(table, "__len__"):
        raise TypeError(f"take needs a sequence and then an index, got {table!r:.60} first")
    if isinstance(index, Value) and is_tracing() and len(table):
        return _any_entry(table, index)
    number = index.raw_data if isinstance(index, Value) else real(index)
    if not (number.is_integer() and -len(table) <= number < len(table)):
        raise IndexError(f"take needs a whole index into {len(table)} entries, got {number:g}")
    return table[int(number)]


def _any_entry(table: Sequence[Entry], index: Value) -> Entry:
    """One node for each column of the table, so that the graph holds for every index."""
    first = table[0]
    try:
        rows = [tree.leaves_like(first, table[i]) for i in range(len(table))]
    except ValueError as error:
        raise TraceError(
            f"take needs rows of one shape to be compiled ({error}): pad them, or run without jit"
        ) from None
    index = +index  # a float from here on, even if the argument is one of NumPy's small ints
    position = ops.where(-index, index + len(table), index)  # -1 is the last entry
    return cast(Entry, tree.refill(first, [entry(position, *column) for column in zip(*rows)]))


def _entry_value(index: float, *table: float) -> float:
    """Compiled code cannot raise, so an index that picks no entry gives NaN."""
    return table[int(index)] if index.is_integer() and 0 <= index < len(table) else nan


def _entry_partials(y: float, *operands: float) -> Sequence[float]:
    """The entry that was picked has a slope of 1. The others, and the index, have 0."""
    index, *table = operands
    return (0.0, *[ops.where(abs(index - k), 0.0, 1.0) for k in range(len(table))])


entry = ops.TABLE["take"] = ops.Op("take", _entry_value, _entry_partials)
