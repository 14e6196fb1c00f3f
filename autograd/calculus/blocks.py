"""Lay a Jacobian out as JAX does: the result's containers, then the argument's, then a block.

A block has the axes of one part of the result, and then those of one part of the argument. A part
is a number, an array or a vector. A vector is a flat list of numbers, or as an argument a flat
tuple, and gives an axis where JAX would give one more container.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import islice

from autograd.support import tree
from autograd.value import Operand


def arrange(
    result: object,
    arguments: object,
    is_single: bool,
    rows: list[list[Operand]],
    is_inner: bool = False,
) -> object:
    """`rows` has a row for each leaf of the result, and a column for each of the arguments.

    The inner Jacobian of a Hessian marks its vectors, so that they stay vectors in the outer one.
    """
    remaining = iter(rows)

    def blocks_of(output: object) -> object:
        own = [iter(row) for row in islice(remaining, len(tree.leaves(output)))]

        def block_of(argument: object) -> object:
            block = _block(output, argument, own)
            return Vector(block) if is_inner and isinstance(block, tuple) else block

        return _map_arguments(block_of, arguments, is_single)

    return tree.map_parts(blocks_of, result, _is_result_vector)


def _block(output: object, argument: object, rows: list[Iterator[Operand]]) -> object:
    """Take the argument's columns off the front of each row."""
    width = len(tree.leaves(argument))
    slopes = [[*islice(row, width)] for row in rows]
    if not (tree.is_array(output) or tree.is_array(argument)):
        return tree.refill(output, [tree.refill(argument, row) for row in slopes])
    shape = sys.modules["numpy"].shape
    return tree.array_of([x for row in slopes for x in row], shape(output) + shape(argument))


class Vector(tuple[object, ...]):
    """A tuple that is a vector even in a result. Copies of it are ordinary tuples."""

    @staticmethod
    def _make(items: list[object]) -> tuple[object, ...]:
        return tuple(items)


def _is_vector(x: object) -> bool:
    is_plain = type(x) in (list, tuple, Vector)
    return is_plain and not any(hasattr(item, "__len__") for item in x)  # type: ignore[attr-defined]


def _is_result_vector(x: object) -> bool:
    return type(x) is not tuple and _is_vector(x)


def _map_arguments(
    function: Callable[[object], object], arguments: object, is_single: bool
) -> object:
    """The tuple of several arguments is never a vector."""
    if is_single:
        return tree.map_parts(function, arguments, _is_vector)
    assert isinstance(arguments, tuple)
    return tuple(tree.map_parts(function, argument, _is_vector) for argument in arguments)
