"""What the walk of `reach` does with data: containers, arrays, tables and other objects."""

from __future__ import annotations

import gc
import random
import weakref
from array import array
from collections import deque
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from functools import partial
from types import MemberDescriptorType, MethodType
from typing import TYPE_CHECKING

import numpy as np

from autograd import ops
from autograd.compiler.front import contents
from autograd.compiler.front.attributes import SEARCHERS, Holder, has_installed_code, is_record
from autograd.compiler.front.contents import SCALARS
from autograd.support.authors import Author, author_of_class
from autograd.support.buffer import Buffer
from autograd.support.listening import refuse
from autograd.value import Value

if TYPE_CHECKING:
    from autograd.compiler.front.reach import Walk

CONTAINERS = (list, tuple, dict, set, frozenset, deque)
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
PRINTERS = {"_IOBase", "Logger", "LoggerAdapter", "tqdm"}  # by name, so none need be imported


def visit_object(walk: Walk, variable: str, thing: object) -> None:
    """First what only its kind of object has, and then its class and its attributes."""
    guard, kind = walk.guard, type(thing)
    author = author_of_class(kind)
    is_installed = author is Author.PACKAGE
    if isinstance(thing, Value):
        walk.values.append(thing)
        guard.note(variable, thing.serial)
    elif isinstance(thing, Buffer) or any(base.__name__ in PRINTERS for base in kind.__mro__):
        return guard.note_identity(variable, thing)
    elif isinstance(thing, GENERATORS) or (is_installed and kind.__name__ == "Generator"):
        walk.generators.append((variable, thing))
        return guard.note_identity(variable, thing)
    elif isinstance(thing, Iterator):
        refuse(f"the iterator `{variable}`", "take its next item outside and pass that in")
    elif isinstance(thing, np.ndarray):
        walk.waiting.append((variable, guard.watch_array(variable, thing)))
    elif is_installed and hasattr(kind, "__array__"):
        return _visit_table(walk, variable, thing)
    elif isinstance(thing, CONTAINERS):
        visit_items(walk, variable, thing)
    elif isinstance(thing, tuple(SCALARS)):  # of a subclass, whose attributes do not show it
        guard.note_identity(variable, thing)
    elif author is Author.ENGINE:
        _visit_engine_object(walk, variable, thing)
    elif (is_installed or has_installed_code(kind)) and not is_record(kind):
        _visit_installed_object(walk, variable, thing)
    if author is not Author.ENGINE:
        walk.visit(variable, kind, is_called=False)
        _hold_attributes(walk, variable, thing, author)


def visit_items(walk: Walk, variable: str, container: Collection[object]) -> None:
    guard, kinds = walk.guard, set(map(type, container))
    if kinds == {Value} and type(container) is list:
        guard.watch_row(container)
    elif not isinstance(container, (tuple, frozenset)):
        guard.watch_items(container)
    guard.note(variable, type(container), len(container))
    if kinds <= SCALARS:
        guard.note(variable, contents.of_scalars(container))
    elif kinds == {Value}:
        values = [x for x in container if isinstance(x, Value)]
        guard.note(variable, *[x.serial for x in values])
        walk.values += values
    else:
        walk.waiting += [(f"{variable}[{i}]", item) for i, item in enumerate(container)]
    if isinstance(container, dict):
        guard.watch_items(dict.values(container))
        for key, item in dict.items(container):
            shown = repr(key) if type(key) in SCALARS else "..."
            walk.waiting.append((f"{variable}[{shown:.40}]", item))


def _visit_table(walk: Walk, variable: str, table: object) -> None:
    walk.guard.note_identity(variable, type(table))
    try:
        walk.guard.watch_result(variable, contents.of_table, table)
    except (TypeError, ValueError, RuntimeError):
        refuse(f"reading the {type(table).__name__} `{variable}`", "make it a NumPy array")


def _visit_engine_object(walk: Walk, variable: str, thing: object) -> None:
    """An op, a group or a compiled function matters only through the functions that it has."""
    if isinstance(thing, ops.Op) and thing in ops.TABLE.values():
        return walk.guard.note_identity(variable, thing)
    walk.guard.note_identity(variable, type(thing))
    parts = [*getattr(thing, "__dict__", {}).values(), *gc.get_referents(thing)]
    walk.waiting += [(variable, part) for part in parts if callable(part)]


def _visit_installed_object(walk: Walk, variable: str, thing: object) -> None:
    """It may keep more than its attributes show, as a method keeps its object."""
    if not isinstance(thing, (MethodType, partial)):  # which are no more than their parts
        walk.guard.note_identity(variable, thing)
    walk.packages.add(getattr(thing, "__module__", None) or "builtins")
    walk.naming.by_user |= {type(thing).__name__} & SEARCHERS
    if isinstance(thing, weakref.ref):
        walk.waiting.append((variable, thing()))
    elif isinstance(thing, ContextVar):
        walk.guard.watch_result(variable, lambda setting: [id(setting.get(None))], thing)
        walk.guard.alive.append(thing.get(None))
        walk.waiting.append((variable, thing.get(None)))
    elif isinstance(thing, (bytearray, memoryview, array)):
        walk.guard.watch_result(variable, lambda memory: [bytes(memory)], thing)
    elif not _is_numpys_function(thing):
        shown = (type(thing), getattr(thing, "__dict__", None))
        hidden = [x for x in gc.get_referents(thing) if x is not shown[0] and x is not shown[1]]
        walk.waiting += [(variable, part) for part in hidden]


def _hold_attributes(walk: Walk, variable: str, thing: object, author: Author) -> None:
    slots = {
        name: slot
        for base in type(thing).__mro__
        if "__slots__" in vars(base) and author_of_class(base) is not Author.ENGINE
        for name, slot in vars(base).items()
        if isinstance(slot, MemberDescriptorType)
    }
    if slots:
        walk.holders.append(Holder(variable, thing, slots, author))
    if isinstance(getattr(thing, "__dict__", None), dict) and not _is_numpys_function(thing):
        walk.guard.watch_attribute(thing, "__class__")
        walk.guard.watch_attribute(thing, "__dict__")
        walk.hold(Holder(variable, thing, vars(thing), author))


def _is_numpys_function(thing: object) -> bool:
    return isinstance(thing, (np.ufunc, type(np.sum)))
