"""`group`: mark the nodes that belong together, so that a picture can draw them as one box."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING

from autograd.support.listening import Listener, P, R, listening

if TYPE_CHECKING:
    from autograd.value import Value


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
    """Puts each node that is made while it listens into a new entry of `part`."""

    def __init__(self, part: Part) -> None:
        around = listening.get()
        while around and not (isinstance(around, Grouping) and around.is_open):
            around = around.outer
        self.entry: Entry = Entry(part, around.entry if isinstance(around, Grouping) else None)

    def made(self, node: Value) -> None:
        if node.group is None and self.is_open:
            node.group = self.entry
        if self.outer:
            self.outer.made(node)


class group:
    """`with group("name"):` makes what is computed inside one named box in drawings."""

    def __init__(self, name: str) -> None:
        self.part = Part(str(name))
        self.open: list[Grouping] = []

    def __enter__(self) -> None:
        listener = Grouping(self.part)
        listener.outer, listener.is_open = listening.get(), True
        self.open.append(listener)
        listening.set(listener)

    def __exit__(self, *error: object) -> None:
        listener = self.open.pop()
        listener.is_open = False
        listening.set(listener.outer)


def grouped(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A decorator that makes each call of a function one entry of a group."""
    part = Part(name)

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return Grouping(part).run(partial(function, *args, **kwargs))

        return call

    return decorate


def neuron_of(node: Value) -> Part | None:
    """The innermost neuron that made this node, or that it is a weight of."""
    entry = node.group
    while entry and entry.part.kind != "neuron":
        entry = entry.parent
    return entry.part if entry else None
