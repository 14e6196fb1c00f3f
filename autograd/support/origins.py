"""Which Values inside `f` would be NumPy's numbers, were `f` run on plain ones.

It matters for comparisons. NumPy's give a bool whose `~` is "not" and whose `+` is "or", while
Python's bool treats both as arithmetic. A number is NumPy's if anything that went into it was.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextvars import ContextVar

origins: ContextVar[Origins | None] = ContextVar("origins", default=None)


def note_numpy(numbers: Iterable[object]) -> None:
    """NumPy made these Values or floats. They are looked at only if a comparison asks."""
    if known := origins.get():
        known.unread.append(numbers)
        known.plain_listener = None


def is_from_numpy(number: object) -> bool:
    known = origins.get()
    return known is not None and known.is_from_numpy(number)


class Origins:
    """What one call has seen. Its tables hold each number, so that no other can take its id."""

    # While NumPy has made nothing, a listener that would only compare the floats, and so need not
    # be asked. That keeps `if x > 0` quick in scalar code.
    plain_listener: object = None

    def __init__(self) -> None:
        self.unread: list[Iterable[object]] = []
        self.numpy: dict[int, object] = {}
        self.python: dict[int, object] = {}

    def is_from_numpy(self, number: object) -> bool:
        while self.unread:
            self.numpy.update({id(x): x for x in self.unread.pop()})
        if not self.numpy:
            return False
        found, waiting = {id(number): number}, [number]
        for x in waiting:
            if id(x) in self.numpy:
                self.numpy[id(number)] = number
                return True
            for operand in getattr(x, "inputs", ()):
                if id(operand) not in found and not self._is_python(operand):
                    found[id(operand)] = operand
                    waiting.append(operand)
        self.python |= found
        return False

    def _is_python(self, x: object) -> bool:
        return id(x) in self.python and id(x) not in self.numpy
