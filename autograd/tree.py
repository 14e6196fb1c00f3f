"""Nested containers of numbers: lists, tuples, dicts and NumPy arrays, in any mix."""

import sys
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any


def is_array(x: object) -> bool:
    """Whether `x` is a NumPy array, without importing NumPy."""
    return "numpy" in sys.modules and isinstance(x, sys.modules["numpy"].ndarray)


def leaves(tree: Any) -> list[Any]:
    """Whatever the containers hold, in order."""
    if is_array(tree):
        return [*tree.ravel().tolist()]
    if isinstance(tree, (list, tuple, dict)):
        items = tree.values() if isinstance(tree, dict) else tree
        if not any(hasattr(kind, "__len__") for kind in set(map(type, items))):
            return [*items]  # a flat run of numbers needs no call each
        return [leaf for item in items for leaf in leaves(item)]
    return [tree]


def refill(tree: Any, new_leaves: Iterable[Any]) -> Any:
    """Containers like those of `tree`, holding `new_leaves`."""
    supply = iter(new_leaves)

    def build(part: Any) -> Any:
        if is_array(part) and part.ndim:
            items = [*islice(supply, part.size)]
            return sys.modules["numpy"].array(items).reshape(part.shape)
        if isinstance(part, dict):
            return {key: build(item) for key, item in part.items()}
        if isinstance(part, (list, tuple)):
            return getattr(part, "_make", type(part))([build(item) for item in part])
        return next(supply)

    return build(tree)


def structure(tree: Any, describe: Callable[[Any], Any] = lambda leaf: None) -> Any:
    """A hashable outline of the containers, with `describe(leaf)` for what they hold."""
    if is_array(tree):
        return "array", tree.shape
    if isinstance(tree, dict):
        return dict, *[(key, structure(item, describe)) for key, item in tree.items()]
    if isinstance(tree, (list, tuple)):
        return type(tree), *[structure(item, describe) for item in tree]
    return describe(tree)


def leaves_like(tree: Any, other: Any) -> list[Any]:
    """The leaves of `other`, in the order of those of `tree`, whose shape it must have."""
    tree, other = (x.tolist() if is_array(x) else x for x in (tree, other))
    sequence = (list, tuple)
    if isinstance(tree, dict) and isinstance(other, dict) and tree.keys() == other.keys():
        return [leaf for key in tree for leaf in leaves_like(tree[key], other[key])]
    if isinstance(tree, sequence) and isinstance(other, sequence) and len(tree) == len(other):
        return [leaf for pair in zip(tree, other) for leaf in leaves_like(*pair)]
    if isinstance(tree, (*sequence, dict)) or isinstance(other, (*sequence, dict)):
        raise ValueError(f"wrong shape: expected {_outline(tree)}, got {_outline(other)}")
    return [other]


def _outline(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"keys {[*tree]}"
    return f"a sequence of {len(tree)}" if isinstance(tree, (list, tuple)) else "one number"
