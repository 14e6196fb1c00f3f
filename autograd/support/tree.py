"""Nested containers of numbers: lists, tuples, dicts and NumPy arrays, in any mix."""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

_CONTAINERS = (list, tuple, dict)


def is_array(x: object) -> bool:
    """Whether `x` is a NumPy array, without importing NumPy."""
    # While another thread imports NumPy, the module is there before its classes are.
    return isinstance(x, getattr(sys.modules.get("numpy"), "ndarray", ()))


def items(tree: object) -> Iterable[tuple[object, object]] | None:
    """A container's (key or index, item) pairs, or None for anything else."""
    if isinstance(tree, dict):
        return tree.items()
    return enumerate(tree) if isinstance(tree, (list, tuple)) else None


def leaves(tree: Any) -> list[Any]:
    """Whatever the containers hold, in order."""
    if not isinstance(tree, _CONTAINERS):
        return tree.ravel().tolist() if is_array(tree) else [tree]
    found = []
    for item in tree.values() if isinstance(tree, dict) else tree:
        if hasattr(item, "__len__"):  # most items are numbers, and need no call
            found += leaves(item)
        else:
            found.append(item)
    return found


def as_tree(items: Any) -> Any:
    """Any iterable but a dict, such as a generator of parameters, as a list."""
    return [*items] if isinstance(items, Iterable) and not isinstance(items, dict) else items


def refill(tree: Any, new_leaves: Iterable[Any]) -> Any:
    """Containers like those of `tree`, holding `new_leaves`."""
    supply = iter(new_leaves)
    if isinstance(tree, (list, tuple)):
        items = []
        for item in tree:
            items.append(refill(item, supply) if hasattr(item, "__len__") else next(supply))
        return items if type(tree) is list else getattr(tree, "_make", type(tree))(items)
    if isinstance(tree, dict):
        return dict(zip(tree, refill([*tree.values()], supply)))
    if is_array(tree) and tree.ndim:
        return sys.modules["numpy"].array([*islice(supply, tree.size)]).reshape(tree.shape)
    return next(supply)


def paths(tree: Any, name: str) -> list[str]:
    """How to write each leaf, such as `name['w'][0]`, in the order of `leaves`."""
    tree = tree.tolist() if is_array(tree) else tree
    if (pairs := items(tree)) is None:
        return [name]
    return [path for key, item in pairs for path in paths(item, f"{name}[{key!r}]")]


def leaves_like(tree: Any, other: Any) -> list[Any]:
    """The leaves of `other`, in the order of those of `tree`, whose shape it must have."""
    tree, other = (x.tolist() if is_array(x) else x for x in (tree, other))
    sequence = (list, tuple)
    if isinstance(tree, dict) and isinstance(other, dict) and tree.keys() == other.keys():
        return [leaf for key in tree for leaf in leaves_like(tree[key], other[key])]
    if isinstance(tree, sequence) and isinstance(other, sequence) and len(tree) == len(other):
        return [leaf for pair in zip(tree, other) for leaf in leaves_like(*pair)]
    if isinstance(tree, _CONTAINERS) or isinstance(other, _CONTAINERS):
        raise ValueError(f"wrong shape: expected {_outline(tree)}, got {_outline(other)}")
    return [other]


def _outline(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"keys {[*tree]}"
    return f"a sequence of {len(tree)}" if isinstance(tree, (list, tuple)) else "one number"
