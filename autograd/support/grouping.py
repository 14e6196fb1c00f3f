"""`group`: mark the nodes that belong together, so that a picture can draw them as one box."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, TypeVar

from autograd.support.listening import Listener, P, R, current_listener, listeners, listening

if TYPE_CHECKING:
    from autograd.value import Value

T = TypeVar("T")


class Part:
    """Something that may be entered many times, such as a loss, a layer or one of its neurons.

    `kind` is "group", "layer" or "neuron". A neuron is number `index`, from 1, of its `layer`.
    """

    def __init__(
        self, name: str, kind: str = "group", layer: Part | None = None, index: int = 0
    ) -> None:
        self.name, self.kind, self.layer, self.index = name, kind, layer, index


class Entry:
    """One entry into a part, inside its `parent`. A node's `.group` is the innermost of these."""

    __slots__ = ("parent", "part")

    def __init__(self, part: Part, parent: Entry | None = None) -> None:
        self.part, self.parent = part, parent


class Grouping(Listener):
    """Puts each node that is made while it listens into `.entry`."""

    __slots__ = ("entry", "is_open", "outer")  # every node of a network reads these

    def __init__(self) -> None:
        self.outer, self.is_open = None, False
        self.entry: Entry | None = None
        if current_listener():
            around = (x.entry for x in listeners() if isinstance(x, Grouping))
            self.entry = next(around, None)

    def made(self, node: Value) -> None:
        if node.group is None and self.is_open:
            node.group = self.entry
        if self.outer:
            self.outer.made(node)


def call_in(part: Part, function: Callable[[T], R], argument: T) -> R:
    """Call `function` in a new entry of `part`."""
    listener = current_listener()
    if type(listener) is not Grouping or not listener.is_open:
        result: R = Grouping().run(call_in, part, function, argument)
        return result
    around = listener.entry  # a group right inside another can borrow its listener
    try:
        listener.entry = Entry(part, around)
        return function(argument)
    finally:
        listener.entry = around


class group:
    """`with group("name"):` makes what is computed inside one named box in drawings."""

    def __init__(self, name: str) -> None:
        self.part = Part(str(name))
        self.open: list[Grouping] = []

    def __enter__(self) -> None:
        listener = Grouping()
        listener.entry = Entry(self.part, listener.entry)
        listener.outer, listener.is_open = current_listener(), True
        self.open.append(listener)
        listening.set(listener)

    def __exit__(self, *error: object) -> None:
        listener = self.open.pop()
        listener.is_open = False
        listening.set(listener.outer)

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        """As a decorator, it makes a box of each call."""
        return grouped(self.part.name)(function)


def grouped(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A decorator that makes each call of a function one entry of a group."""
    part = Part(name)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return call_in(part, lambda args: function(*args, **kwargs), args)

        return call

    return decorate


def neuron_of(node: Value) -> Part | None:
    """The innermost neuron that made this node, or that it is a weight of."""
    entry = node.group
    while entry and entry.part.kind != "neuron":
        entry = entry.parent
    return entry.part if entry else None
