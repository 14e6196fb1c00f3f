"""Read the sizes and seeds that users give."""

from collections.abc import Iterable
from operator import index
from random import Random

from autograd.support import tree
from autograd.support.floats import at_least_one


def seeded(seed: int | None) -> Random:
    return Random(None if seed is None else index(seed))


def layer_sizes(sizes: object, *misplaced: object) -> list[int]:
    """An MLP's sizes. Those who come from micrograd write `MLP(2, [4, 1])`, and are shown how."""
    if misplaced or not isinstance(sizes, Iterable):
        flat = tree.leaves([sizes, *misplaced])
        example = flat if all(isinstance(n, int) for n in flat) and flat[1:] else [2, 4, 1]
        raise TypeError(f"give MLP its sizes as one list, and options by name: MLP({example})")
    counts = [at_least_one(n, "each size") for n in sizes]
    if len(counts) < 2:
        raise ValueError(f"sizes needs the inputs and at least one layer, got {counts}")
    return counts
