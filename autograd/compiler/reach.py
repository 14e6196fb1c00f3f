"""Walk from a function to all the Python state that it can reach, and set a guard on that.

The walk follows closure cells, the globals that the code names, containers, and the attributes
that any code found on the way names. A Value's numbers are inputs of the trace, and not state.
"""

import gc
import random
import sys
import weakref
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextvars import ContextVar
from enum import Enum
from types import FunctionType, MemberDescriptorType, ModuleType

import numpy as np

from autograd import ops
from autograd.compiler import contents
from autograd.compiler.contents import SCALARS
from autograd.compiler.guard import Guard, Namespace
from autograd.compiler.names import Author, author_of, names_in
from autograd.support.buffer import Buffer
from autograd.support.listening import refuse
from autograd.value import Value

# Code with one of these names can get at attributes that it does not name.
SEARCHERS = {"vars", "getattr", "hasattr", "setattr", "__dict__", "__getattribute__"}
SEARCHERS |= {"attrgetter", "methodcaller", "asdict", "astuple", "deepcopy", "dumps"}
# Python calls these only for code that names them, or has the syntax in `names.IMPLIED`.
CONSTRUCTORS = {"__new__", "__init__", "__post_init__"}
ON_REQUEST = CONSTRUCTORS | {"__eq__", "__ne__", "__repr__", "__str__", "__format__", "__copy__"}
# Classes, by name so that none need be imported.
OUTLETS = {"_IOBase", "Logger", "LoggerAdapter", "tqdm"}  # they only print, so they are not entered
WORKERS = {"Thread", "Executor", "ThreadPoolExecutor", "Pool", "ThreadPool", "Parallel"}
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
NEUTRAL_BASES = {"builtins", "abc", "typing"}


class Holder:
    """An object, class or module. Its attributes are followed as code that names them is found."""

    def __init__(self, variable: str, owner: object, namespace: Namespace, author: Author) -> None:
        self.variable, self.owner, self.namespace, self.author = variable, owner, namespace, author
        self.pending = [*namespace]
        self.is_whole = False  # installed code may read any of its attributes


class Walk:
    """Sets `.guard` on what `roots` reach, and lists the `.generators` and `.packages` it met."""

    def __init__(self, roots: Mapping[str, object]) -> None:
        self.roots, self.guard = roots, Guard()
        self.generators: dict[str, object] = {}
        self.packages: set[str] = set()
        self.threads = ""  # the name of a class that runs code in other threads, if one was met
        self.named: set[str] = set()  # the attributes that the user's code names
        self.named_by_networks: set[str] = set()
        self.values: list[Value] = []
        self.holders: list[Holder] = []
        self.constructed: set[int] = set()
        self.seen: dict[int, tuple[int, object]] = {}
        self.waiting = deque(roots.items())
        while self.waiting:
            while self.waiting:
                self.visit(*self.waiting.popleft())
            for holder in self.holders:
                self.follow_attributes(holder)
        if "label" in self.named:
            labels = self.guard.watch_result(lambda all: [x.label for x in all], self.values)
            self.guard.note("a Value's label", repr(labels))

    def visit(self, variable: str, thing: object, as_base: bool = False) -> None:
        guard, kind = self.guard, type(thing)
        if kind in SCALARS:
            return guard.note(variable, contents.of_scalars([thing]))
        if isinstance(thing, np.generic):
            return guard.note(variable, thing.dtype, thing.tobytes())
        if isinstance(thing, type) and not as_base:
            self.constructed.update(map(id, thing.__mro__))
        if id(thing) in self.seen:
            return guard.note(variable, "again", self.seen[id(thing)][0])
        self.seen[id(thing)] = len(self.seen), thing
        if isinstance(thing, FunctionType):
            self.visit_function(variable, thing)
        elif isinstance(thing, (type, ModuleType)):
            self.visit_class_or_module(variable, thing)
        elif kind in (list, tuple, dict, set, frozenset):
            guard.note(variable, kind)
            self.visit_items(variable, thing)  # type: ignore[arg-type]
        else:
            self.visit_object(variable, thing)

    def visit_function(self, variable: str, function: FunctionType) -> None:
        guard, code, scope = self.guard, function.__code__, function.__globals__
        author = author_of(scope.get("__name__", "__main__"))
        guard.note_identity(variable, code)
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            if name != "__class__":
                self.follow_slot(name if author is Author.USER else variable, cell, "cell_contents")
        if author is Author.PACKAGE:
            self.packages.add(scope["__name__"])
        if author in (Author.PACKAGE, Author.ENGINE):
            return
        names = names_in(code)
        used = names.attributes | names.globals.keys()
        self.waiting += [(name, sys.modules[name]) for name in names.imports if name in sys.modules]
        if author is Author.NETWORKS:
            self.named_by_networks |= names.attributes | (used & SEARCHERS)
            helpers = [name for name in names.globals if callable(scope.get(name))]
            self.waiting += [(name, scope[name]) for name in helpers]
            return
        self.named |= names.attributes | (used & SEARCHERS)
        if unseen := {"eval", "exec", "globals"} & names.globals.keys() - scope.keys():
            refuse(f"{function.__name__} calls {min(unseen)}()", "name the variable itself")
        self.threads = min(WORKERS & names.attributes, default=self.threads)
        guard.watch_attribute(function, "__code__")
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self.follow_slot(f"{function.__name__}.{name}", function, name)
        self.holders.append(Holder(function.__name__, function, vars(function), author))
        if names.attributes:
            guard.watch_names(vars(function))
        for name in names.globals:
            if name in scope:
                self.waiting.append((name, guard.watch_entry(scope, name)))
            else:
                guard.watch_names(scope)
                guard.note(name, "not a global")

    def visit_class_or_module(self, variable: str, thing: type | ModuleType) -> None:
        self.guard.note_identity(variable, thing)
        home = thing.__module__ if isinstance(thing, type) else thing.__name__
        author = author_of(home)
        if author is Author.PACKAGE:
            self.packages.add(home)
        if isinstance(thing, type):
            if author is Author.PACKAGE and thing.__name__ in WORKERS:
                self.threads = thing.__name__
            for base in thing.__bases__:
                self.visit(base.__name__, base, as_base=True)
            if author in (Author.PACKAGE, Author.ENGINE):
                return
        holder = Holder(thing.__name__, thing, vars(thing), author)
        self.holders.append(holder)
        if isinstance(thing, type):
            holder.is_whole = _has_installed_base(thing)
        if isinstance(thing, type) or author is Author.USER:
            self.guard.watch_names(holder.namespace)

    def visit_items(self, variable: str, container: Collection[object]) -> None:
        guard, kinds = self.guard, set(map(type, container))
        if kinds == {Value} and type(container) is list:
            guard.watch_row(container)
        elif not isinstance(container, (tuple, frozenset)):
            guard.watch_items(container)
        guard.note(variable, len(container))
        if kinds <= SCALARS:
            guard.note(variable, contents.of_scalars(container))
        elif kinds == {Value}:
            values = [x for x in container if isinstance(x, Value)]
            guard.note(variable, *[x.serial for x in values])
            self.values += values
        else:
            self.waiting += [(f"{variable}[{i}]", item) for i, item in enumerate(container)]
        if isinstance(container, dict):
            guard.watch_items(container.values())
            for key, item in container.items():
                shown = repr(key) if type(key) in SCALARS else "..."
                self.waiting.append((f"{variable}[{shown:.40}]", item))

    def visit_object(self, variable: str, thing: object) -> None:
        guard, kind = self.guard, type(thing)
        author = author_of(kind.__module__)
        if isinstance(thing, Value):
            self.values.append(thing)
            guard.note(variable, thing.serial)
            if kind.__base__ is not Value or author is not Author.USER:
                return
        elif isinstance(thing, Buffer) or any(x.__name__ in OUTLETS for x in kind.__mro__):
            return guard.note_identity(variable, thing)
        elif isinstance(thing, GENERATORS) or kind.__name__ == "Generator":
            self.generators[variable] = thing
            if author is not Author.USER:
                return guard.note_identity(variable, thing)
        elif isinstance(thing, Iterator):
            refuse(
                f"reading the iterator `{variable}`", "take its next item outside, and pass that"
            )
        elif isinstance(thing, np.ndarray):
            facts = guard.watch_result(contents.of_array, thing)
            guard.note(variable, *contents.digest(facts)[: 2 if thing.dtype.hasobject else 3])
            if thing.dtype.hasobject:
                self.waiting.append((variable, tuple(np.asarray(thing).flat)))
        elif author is Author.PACKAGE and hasattr(kind, "__array__"):
            return self.visit_table(variable, thing)
        elif author is Author.ENGINE:
            return self.visit_engine_object(variable, thing)
        elif isinstance(thing, (list, tuple, dict, set, frozenset, deque)):
            self.visit_items(variable, thing)
        elif author is Author.PACKAGE or isinstance(thing, Enum) or _has_installed_base(kind):
            self.visit_installed_object(variable, thing)
        self.visit(variable, kind, as_base=True)
        self.hold_attributes(variable, thing, author)

    def visit_table(self, variable: str, table: object) -> None:
        try:
            facts = self.guard.watch_result(contents.of_table, table)
        except (TypeError, ValueError, RuntimeError):
            refuse(f"reading the {type(table).__name__} `{variable}`", "make it a NumPy array")
        self.guard.note(variable, type(table), *contents.digest(facts))

    def visit_engine_object(self, variable: str, thing: object) -> None:
        """An op, a group or a compiled function matters only through the functions that it has."""
        self.guard.note_identity(variable, type(thing))
        if isinstance(thing, ops.Op) and thing in ops.TABLE.values():
            return self.guard.note_identity(variable, thing)
        self.waiting += [
            (variable, x) for x in getattr(thing, "__dict__", {}).values() if callable(x)
        ]

    def visit_installed_object(self, variable: str, thing: object) -> None:
        """It may keep more than its attributes show, as a method keeps its object."""
        own = getattr(thing, "__dict__", None)
        if not callable(thing) or (not hasattr(thing, "__func__") and not hasattr(thing, "func")):
            self.guard.note_identity(variable, thing)
        if type(thing).__name__ in SEARCHERS:
            self.named.add("getattr")
        if isinstance(thing, weakref.ref):
            self.waiting.append((variable, thing()))
        elif isinstance(thing, ContextVar):
            self.guard.watch_result(lambda setting: id(setting.get(None)), thing)
            self.waiting.append((variable, thing.get(None)))
        elif isinstance(thing, (bytearray, memoryview)) or hasattr(type(thing), "typecode"):
            facts = self.guard.watch_result(contents.of_memory, thing)
            self.guard.note(variable, *contents.digest(facts))
        elif not isinstance(thing, np.ufunc) and type(thing).__module__ != "numpy":
            parts = [x for x in gc.get_referents(thing) if x is not own and x is not type(thing)]
            self.waiting += [(variable, part) for part in parts]

    def hold_attributes(self, variable: str, thing: object, author: Author) -> None:
        kind = type(thing)
        is_whole = author is Author.PACKAGE or _has_installed_base(kind)
        slots = {
            name: slot
            for base in kind.__mro__
            if "__slots__" in vars(base) and author_of(base.__module__) is not Author.ENGINE
            for name, slot in vars(base).items()
            if isinstance(slot, MemberDescriptorType)
        }
        namespaces = [slots] if slots else []
        if isinstance(getattr(thing, "__dict__", None), dict) and kind.__module__ != "numpy":
            self.guard.watch_attribute(thing, "__dict__")
            self.guard.watch_names(vars(thing))
            namespaces.append(vars(thing))
        for namespace in namespaces:
            self.holders.append(Holder(variable, thing, namespace, author))
            self.holders[-1].is_whole = is_whole

    def follow_attributes(self, holder: Holder) -> None:
        wanted = [name for name in holder.pending if self.is_wanted(holder, name)]
        if wanted:
            holder.pending = [name for name in holder.pending if name not in wanted]
        for name in wanted:
            variable, found = f"{holder.variable}.{name}", holder.namespace[name]
            self.guard.note(variable, name)
            if isinstance(found, MemberDescriptorType) and not isinstance(holder.owner, type):
                self.follow_slot(variable, holder.owner, name)
            elif (
                not isinstance(holder.owner, ModuleType)
                or holder.author is Author.USER
                or type(found) in SCALARS
            ):
                self.waiting.append((variable, self.guard.watch_entry(holder.namespace, name)))
            elif callable(found) or isinstance(found, ModuleType):
                self.waiting.append((variable, found))

    def is_wanted(self, holder: Holder, name: str) -> bool:
        owner, is_users = holder.owner, holder.author is Author.USER
        if name in self.named:
            return True
        if not isinstance(name, str) or name[:2] == name[-2:] == "__":
            if not isinstance(owner, type) or not isinstance(holder.namespace[name], FunctionType):
                return False
            return name not in ON_REQUEST or (
                name in CONSTRUCTORS and id(owner) in self.constructed
            )
        if isinstance(owner, ModuleType):
            return is_users and not SEARCHERS.isdisjoint(self.named)
        if holder.is_whole or name in self.named_by_networks:
            return True
        if not SEARCHERS.isdisjoint(self.named):
            return is_users or not isinstance(owner, type)
        if "vars" not in self.named_by_networks:
            return False
        found = holder.namespace[name]  # `parameters()` looks through all attributes for Values
        is_method = isinstance(owner, type) and hasattr(found, "__get__")
        return not is_method and contents.may_hold_parameters(found)

    def follow_slot(self, variable: str, owner: object, name: str) -> None:
        try:
            self.waiting.append((variable, self.guard.watch_attribute(owner, name)))
        except (AttributeError, ValueError):
            self.guard.watch_result(lambda owner: _is_filled(owner, name), owner)
            self.guard.note(variable, "empty")


def _is_filled(owner: object, name: str) -> bool:
    try:
        getattr(owner, name)
    except (AttributeError, ValueError):
        return False
    return True


def _has_installed_base(kind: type) -> bool:
    homes = {base.__module__ for base in kind.__mro__} - NEUTRAL_BASES
    return any(author_of(home) is Author.PACKAGE for home in homes)
