"""What decides a model's graph, found from the attributes that each `forward` names."""

from autograd.support import tree


def ingredients(module: object) -> list[object] | None:
    """The objects that decide the graph of a model in which only this library's code runs.

    For any other model it is None: tracing that is safe only if the user says so.
    """
    kind, attributes = type(module), getattr(module, "__dict__", {})
    if kind.__module__ != "nn.layers" or "forward" in attributes:
        return None
    named = [name for name in kind.forward.__code__.co_names if name in attributes]  # type: ignore[attr-defined]
    items = tree.leaves([attributes[name] for name in named])
    found: list[object] = [kind, *items]
    for part in filter(callable, items):
        if (inside := ingredients(part)) is None:
            return None
        found += inside
    return found
