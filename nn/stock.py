"""Tell the library's own models, which are safe to trace unasked, from all others."""

from autograd.support import tree
from autograd.value import Value


def is_stock(module: object) -> bool:
    """Whether only this library's code runs, by the attributes that each `forward` names."""
    kind, attributes = type(module), getattr(module, "__dict__", {})
    if kind.__module__ != "nn.layers" or "forward" in attributes:
        return False
    names = vars(kind)["forward"].__code__.co_names
    parts = [attributes[name] for name in names if name in attributes]
    others = [x for x in parts if type(x) is not list or set(map(type, x)) != {Value}]  # for speed
    return all(map(is_stock, filter(callable, tree.leaves(others))))
