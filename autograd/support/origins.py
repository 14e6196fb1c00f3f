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
        known.made.append(numbers)
        known.plain_listener = None


def note_held(number: object) -> None:
    """NumPy put this Value into an array. There it is NumPy's, but not under its old name."""
    if known := origins.get():
        known.held.append((number,))
        known.plain_listener = None


def is_from_numpy(number: object) -> bool:
    known = origins.get()
    return known is not None and known.made.leads_to(number)


class Origins:
    """What one call has seen."""

    # While NumPy has had no part, a listener that would only compare the floats, and so need not
    # be asked. That keeps `if x > 0` quick in scalar code.
    plain_listener: object = None

    def __init__(self) -> None:
        self.made, self.held = Sources(), Sources()


class Sources(list[Iterable[object]]):
    """Batches of numbers, which are read only once it is asked what is computed from them."""

    # By id, the numbers known to be so computed or not. Holding them keeps their ids taken.
    tables: tuple[dict[int, object], dict[int, object]] | None = None

    def leads_to(self, number: object) -> bool:
        inside, outside = self.tables = self.tables or ({}, {})
        while self:
            inside.update({id(x): x for x in self.pop()})
        if not inside:
            return False
        found, waiting = {id(number): number}, [number]
        is_inside = id(number) in inside
        while waiting and not is_inside:
            for operand in getattr(waiting.pop(), "inputs", ()):
                if (key := id(operand)) in inside:
                    is_inside = True
                    break
                if key not in found and key not in outside:
                    found[key] = operand
                    if type(operand) is not float:
                        waiting.append(operand)
        if is_inside:
            inside[id(number)] = number
            return True
        outside |= found
        return False

    @property
    def is_empty(self) -> bool:
        return not (self or (self.tables and self.tables[0]))
