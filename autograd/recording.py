"""What `Value` must know about its surroundings: the era, a running trace, a running copy.

None of this is needed to understand backpropagation.
"""

import threading
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, ClassVar, NamedTuple

from autograd.backward import topological_order
from autograd.ops import Node


class Clock:
    """Each Value notes the era it was made in, which tells what `f` made from what it found."""

    __slots__ = ("era",)

    def __init__(self) -> None:
        self.era = 0

    def new_era(self) -> int:
        """Values made from now on have at least the era returned."""
        self.era += 1
        return self.era


clock = Clock()


class TraceError(TypeError):
    """A function did something that cannot be compiled."""


class Tracing(NamedTuple):
    era: int
    detached: dict[Any, Any]  # each detach() result's source, which compiled code must still read
    made: Iterator[int]  # counts the nodes


tracing: ContextVar[Tracing | None] = ContextVar("tracing", default=None)


def refuse_tracing(action: str) -> None:
    """The compiler's hook: a trace must not depend on the numbers that it happened to see."""
    if tracing.get():
        raise TraceError(
            f"{action} cannot be compiled, as the trace must hold for any numbers. Choose with "
            "where(c, a, b), maximum or minimum, close over counts and indices, use x.detach() for "
            "x.data and grad(f) for backward(), or run without jit"
        )


class Copied(set[Any]):
    """The nodes that a running pickle or deepcopy already has. Its memo keeps this set alive."""

    running: ClassVar[weakref.WeakValueDictionary[int, "Copied"]] = weakref.WeakValueDictionary()

    @classmethod
    def add_ancestors(cls, node: Node) -> tuple["Copied", list[Node]]:
        copied = cls.running.setdefault(threading.get_ident(), cls())
        order = topological_order([node], lambda n: [x for x in n.inputs if x not in copied])
        copied.update(order)
        return copied, [*order][:-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()
