"""`Guard`: the places that a function can read, and a quick check that none has changed.

`reach` finds the places. The check goes by identity, so it may fail though all is equal, as when
a list is rebuilt. The `.fingerprint` goes by contents, and decides whether a trace still holds.
"""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from contextvars import Context
from functools import partial
from itertools import chain
from operator import eq, is_
from typing import NamedTuple, TypeVar

import numpy as np

from autograd.compiler.front.contents import Facts, digest
from autograd.support.listening import Listener, listening

T = TypeVar("T")
Namespace = Mapping[str, object]


class Guard:
    """Each `watch_` method remembers one kind of place, and what is there now."""

    def __init__(self) -> None:
        self.fingerprint: list[object] = []
        self.variables: list[str] = []  # what the user calls each part of the fingerprint
        self.alive: list[object] = []  # the objects whose id is in the fingerprint
        self.identities: set[int] | None = None  # the ids of all it reaches, if it uses `is`
        self.entries: list[tuple[Namespace, str, object]] = []
        self.attributes: list[tuple[object, str, object]] = []
        self.namespaces: dict[int, tuple[Namespace, tuple[str, ...], object]] = {}
        self.sizes: list[tuple[Collection[object], int]] = []
        self.containers: list[Collection[object]] = []
        self.lengths: list[int] = []
        self.items: list[object] = []
        self.rows: list[list[object]] = []
        self.row_copies: list[list[object]] = []
        self.arrays: list[ArrayCopy] = []
        self.probes: list[tuple[Callable[[], Facts], Facts]] = []

    def holds(self) -> bool:
        """Whether every place still has the very object that it had."""
        try:
            for namespace, name, old in self.entries:
                if namespace[name] is not old:
                    return False
            for owner, name, old in self.attributes:
                if getattr(owner, name) is not old:
                    return False
            for sized, size in self.sizes:
                if len(sized) != size:
                    return False
            for copy in self.arrays:
                if not copy.matches():
                    return False
            for probe, facts in self.probes:
                if probe() != facts:
                    return False
        except (KeyError, AttributeError, ValueError):  # a name or a cell has been deleted
            return False
        if self.containers and (
            [*map(len, self.containers)] != self.lengths
            or not all(map(is_, chain.from_iterable(self.containers), self.items))
        ):
            return False
        return not self.rows or _BY_IDENTITY.copy().run(eq, self.row_copies, self.rows)

    def note(self, variable: str, *facts: object) -> None:
        self.fingerprint.append(facts)
        self.variables.append(variable)

    def note_identity(self, variable: str, thing: object) -> None:
        self.alive.append(thing)
        self.note(variable, "is", id(thing))

    def first_change(self, newer: "Guard") -> str | None:
        """The first variable that differs in `newer`, if any does."""
        for i, (old, new) in enumerate(zip(self.fingerprint, newer.fingerprint)):
            if old != new:
                return min(self.variables[i], newer.variables[i], key=len)
        rest = self.variables[len(newer.variables) :] or newer.variables[len(self.variables) :]
        return rest[0] if rest else None

    def watch_entry(self, namespace: Namespace, name: str) -> object:
        self.entries.append((namespace, name, namespace[name]))
        return namespace[name]

    def watch_attribute(self, owner: object, name: str) -> object:
        found = getattr(owner, name)
        self.attributes.append((owner, name, found))
        return found

    def watch_names(self, namespace: Namespace, owner: object = None) -> None:
        """Notice a new name, which may hide a built-in or an attribute of the class."""
        if id(namespace) not in self.namespaces:
            self.namespaces[id(namespace)] = namespace, tuple(namespace), owner
            self.sizes.append((namespace, len(namespace)))

    def watch_items(self, container: Collection[object]) -> None:
        self.containers.append(container)
        self.lengths.append(len(container))
        self.items += container

    def watch_row(self, values: list[object]) -> None:
        """A list of nothing but Values, which `==` checks five times as fast as `watch_items`."""
        self.rows.append(values)
        self.row_copies.append(values.copy())

    def watch_array(self, variable: str, array: np.ndarray) -> tuple[object, ...]:
        """Returns the objects in it, whose bytes are only their addresses."""
        plain = np.asarray(array)  # without a subclass's ways, such as a mask
        objects = tuple(plain.flat) if plain.dtype.hasobject else ()
        self.arrays.append(ArrayCopy(array, plain.shape, plain.dtype, plain.tobytes(), objects))
        self.note(variable, plain.shape, str(plain.dtype))
        if not objects:
            self.note(variable, *digest([self.arrays[-1].memory]))
        return objects

    def watch_result(self, variable: str, probe: Callable[[T], Facts], owner: T) -> None:
        facts = probe(owner)
        self.probes.append((partial(probe, owner), facts))
        self.note(variable, *digest(facts))

    def restore(self) -> None:
        """Put back the names, attributes and items that were here, after a trace is refused."""
        for namespace, names, owner in self.namespaces.values():
            for name in namespace.keys() - names:
                if isinstance(namespace, dict):
                    del namespace[name]
                else:  # a class's is read-only
                    delattr(owner, name)
        for namespace, name, old in self.entries:
            if isinstance(namespace, dict):
                namespace[name] = old
            elif namespace.get(name) is not old:
                setattr(self.namespaces[id(namespace)][2], name, old)
        for owner, name, old in self.attributes:
            with suppress(AttributeError, TypeError):  # one that cannot be set has not changed
                setattr(owner, name, old)
        for row, old in zip(self.rows, self.row_copies):
            row[:] = old
        for copy in self.arrays:
            copy.restore()
        start = 0
        for container, length in zip(self.containers, self.lengths):
            end = start + length
            _refill(container, self.items[start:end], self.items[end : end + length])
            start = end


class ArrayCopy(NamedTuple):
    """An array, and how it was."""

    array: np.ndarray
    shape: tuple[int, ...]
    dtype: np.dtype
    memory: bytes
    objects: tuple[object, ...]  # kept alive, so that no other gets the address of one

    def matches(self) -> bool:
        array = self.array
        if array.shape != self.shape or array.dtype != self.dtype:
            return False
        if len(self.memory) > 10_000 and array.flags.c_contiguous and array.dtype.kind in "biuf":
            return self.memory.startswith(array.data)  # which compares without copying
        return np.ndarray.tobytes(array) == self.memory

    def restore(self) -> None:
        if self.array.shape == self.shape and not self.matches():
            cells = np.asarray(self.array).flat
            cells[:] = (
                np.fromiter(self.objects, object)
                if self.objects
                else np.frombuffer(self.memory, self.dtype)
            )


def _refill(container: Collection[object], old: list[object], following: list[object]) -> None:
    """A dict is watched by its keys and then by its values, so those are `following`."""
    if isinstance(container, (list, deque)):
        container.clear()
        container.extend(old)
    elif isinstance(container, set):
        container.clear()
        container.update(old)
    elif isinstance(container, dict):
        container.clear()
        for key, item in zip(old, following):
            container[key] = item


class ByIdentity(Listener):
    """Lists ask for `==` only between items that are not identical, so the answer is no."""

    is_open = True

    def on_compare(self, *question: object) -> bool:
        return False


_BY_IDENTITY = Context()
_BY_IDENTITY.run(listening.set, ByIdentity())
