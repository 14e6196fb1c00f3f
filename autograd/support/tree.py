"""Nested containers of numbers: lists, tuples, dicts and NumPy arrays, in any mix."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeGuard

from autograd.support.dispatching import Dispatching, arrays

if TYPE_CHECKING:
    from numpy import ndarray

_SEQUENCES = (list, tuple)
_CONTAINERS = (list, tuple, dict)


def is_array(x: object) -> TypeGuard[ndarray]:
    """Whether `x` is a NumPy array, without importing NumPy."""
    # While another thread imports NumPy, the module is there before its classes are.
    return isinstance(x, getattr(sys.modules.get("numpy"), "ndarray", ()))


def items(tree: object) -> Iterable[tuple[object, object]] | None:
    """A container's (key or index, item) pairs, or None for anything else."""
    if isinstance(tree, dict):
        return tree.items()
    return enumerate(tree) if isinstance(tree, _SEQUENCES) else None


def leaves(tree: object) -> list[Any]:
    """Whatever the containers hold, in order."""
    if not isinstance(tree, _CONTAINERS):
        return _elements(tree) if type(tree) is not float and is_array(tree) else [tree]
    found = []
    for item in tree.values() if isinstance(tree, dict) else tree:
        if hasattr(item, "__len__"):  # most items are numbers, and need no call
            found += leaves(item)
        else:
            found.append(item)
    return found


def _elements(array: ndarray) -> list[object]:
    if hasattr(array, "mask") or hasattr(array, "getA"):
        raise TypeError(
            f"expected a plain array, got a {type(array).__name__}, whose arithmetic differs: "
            "convert it with np.asarray, or fill what is masked with .filled(0)"
        )
    elements: list[object] = array.ravel().tolist()
    return elements


def as_tree(items: object) -> Any:
    """Any iterable but a dict, such as a generator of parameters, as a list."""
    return [*items] if isinstance(items, Iterable) and not isinstance(items, dict) else items


def refill(tree: object, new_leaves: Iterable[object]) -> Any:
    """Containers like those of `tree`, holding `new_leaves`."""
    supply = iter(new_leaves)
    if type(tree) is float:
        return next(supply)
    if isinstance(tree, _SEQUENCES):
        items = []
        for item in tree:
            items.append(refill(item, supply) if hasattr(item, "__len__") else next(supply))
        return items if type(tree) is list else getattr(tree, "_make", type(tree))(items)
    if isinstance(tree, dict):
        return dict(zip(tree, refill([*tree.values()], supply)))
    if is_array(tree) and tree.ndim:
        return array_of([*islice(supply, tree.size)], tree.shape)
    return next(supply)


def array_of(elements: Sequence[object], shape: tuple[int, ...]) -> object:
    """An array of that shape. If it holds a Value, NumPy's functions on it reach our ops."""
    if not shape:
        return elements[0]
    for kind in set(map(type, elements)):
        if issubclass(kind, Dispatching):
            return arrays().array_of(elements, shape)
    array = sys.modules["numpy"].array(elements)
    return array if array.shape == shape else array.reshape(shape)


def map_parts(
    function: Callable[[object], object],
    tree: object,
    is_part: Callable[[object], bool] = lambda x: False,
) -> object:
    """The same lists, tuples and dicts, with `function` of each array or other thing in them."""
    if not isinstance(tree, _CONTAINERS) or is_part(tree):
        return function(tree)
    if isinstance(tree, dict):
        return {key: map_parts(function, item, is_part) for key, item in tree.items()}
    return getattr(tree, "_make", type(tree))([map_parts(function, x, is_part) for x in tree])


def parts(tree: object) -> list[object]:
    """Like `leaves`, but an array stays whole."""
    found: list[object] = []
    map_parts(found.append, tree)
    return found


def paths(tree: object, name: str) -> list[str]:
    """How to write each leaf, such as `name['w'][0]`, in the order of `leaves`."""
    tree = tree.tolist() if is_array(tree) else tree
    if (pairs := items(tree)) is None:
        return [name]
    return [path for key, item in pairs for path in paths(item, f"{name}[{key!r}]")]


def leaves_like(tree: object, other: object) -> list[object]:
    """The leaves of `other`, in the order of those of `tree`, whose shape it must have."""
    tree, other = (x.tolist() if is_array(x) else x for x in (tree, other))
    if isinstance(tree, dict) and isinstance(other, dict) and tree.keys() == other.keys():
        return [leaf for key in tree for leaf in leaves_like(tree[key], other[key])]
    if isinstance(tree, _SEQUENCES) and isinstance(other, _SEQUENCES) and len(tree) == len(other):
        return [leaf for pair in zip(tree, other) for leaf in leaves_like(*pair)]
    if isinstance(tree, _CONTAINERS) or isinstance(other, _CONTAINERS):
        raise ValueError(f"wrong shape: expected {_outline(tree)}, got {_outline(other)}")
    return [other]


def _outline(tree: object) -> str:
    if isinstance(tree, dict):
        return f"keys {[*tree]}"
    return f"a sequence of {len(tree)}" if isinstance(tree, _SEQUENCES) else "one number"
