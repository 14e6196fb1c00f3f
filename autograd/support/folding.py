"""Combine many things two at a time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def fold(combine: Callable[..., T], items: Sequence[T]) -> T:
    """Combine neighbours, then their results, and so on. The graph is shallow, unlike a chain."""
    while len(items) > 1:
        pairs = [*map(combine, items[::2], items[1::2])]
        items = [*pairs, *items[2 * len(pairs) :]]
    return items[0]
