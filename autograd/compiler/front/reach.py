"""Walk from a function to all the Python state that it can reach, and set a guard on that.

The walk follows closure cells, the globals that the code names, containers, and the attributes
that any code found on the way names. A Value's numbers are inputs of the trace, and not state.
This file follows code: functions, classes and modules. `objects` has the rest.
"""

import sys
import threading
from collections import deque
from collections.abc import Mapping
from functools import partial
from types import FunctionType, MemberDescriptorType, ModuleType

import numpy as np

from autograd.compiler.front import contents, objects
from autograd.compiler.front.attributes import (
    SEARCHERS,
    Holder,
    Naming,
)
from autograd.compiler.front.contents import SCALARS
from autograd.compiler.front.guard import Guard
from autograd.compiler.front.names import COMPARES_IDENTITY, modules_for, names_in
from autograd.support.authors import Author, author_of, author_of_class, author_of_code
from autograd.support.listening import refuse
from autograd.value import Value

WORKERS = {"concurrent", "multiprocessing", "joblib"}  # packages that run code elsewhere


class Walk:
    """Sets `.guard` on what `roots` reach, and notes what `repeatable` must look out for."""

    def __init__(self, roots: Mapping[str, object]) -> None:
        self.roots, self.guard, self.naming = roots, Guard(), Naming()
        self.generators: list[tuple[str, object]] = []
        self.packages: set[str] = set()  # the installed modules that were met
        self.values: list[Value] = []
        self.holders: list[Holder] = []
        self.seen: dict[int, tuple[int, object]] = {}
        self.waiting = deque(roots.items())
        while self.waiting:  # new code may name more attributes, which may lead to new code
            while self.waiting:
                self.visit(*self.waiting.popleft())
            for holder in self.holders:
                self.follow_attributes(holder)
        if "label" in self.naming.by_user:
            self.guard.watch_result("a Value's label", contents.of_labels, self.values)
        if COMPARES_IDENTITY in self.naming.by_user:
            self.guard.identities = set(self.seen)

    @property
    def uses_workers(self) -> bool:
        """Whether it may run code in another thread or process, which a trace would not hear."""
        packages = {module.partition(".")[0] for module in self.packages}
        return id(threading.Thread) in self.seen or not WORKERS.isdisjoint(packages)

    def visit(self, variable: str, thing: object, is_called: bool = True) -> None:
        if type(thing) in SCALARS:
            return self.guard.note(variable, contents.of_scalars([thing]))
        if isinstance(thing, np.generic):
            return self.guard.note(variable, str(thing.dtype), thing.tobytes())
        if isinstance(thing, type) and is_called:
            self.naming.constructed.update(map(id, thing.__mro__))
        if id(thing) in self.seen:
            return self.guard.note(variable, "again", self.seen[id(thing)][0])
        self.seen[id(thing)] = len(self.seen), thing
        if isinstance(thing, FunctionType):
            self.visit_function(variable, thing)
        elif isinstance(thing, type):
            self.visit_class(variable, thing)
        elif isinstance(thing, ModuleType):
            self.visit_module(variable, thing)
        elif isinstance(thing, objects.CONTAINERS) and type(thing) in objects.CONTAINERS:
            objects.visit_items(self, variable, thing)
        else:
            objects.visit_object(self, variable, thing)

    def visit_function(self, variable: str, function: FunctionType) -> None:
        code, scope = function.__code__, function.__globals__
        author = author_of_code(scope)
        self.guard.note_identity(variable, code)
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            if name != "__class__":
                self.follow(name if author is Author.USER else variable, cell, "cell_contents")
        if author is Author.USER or "__wrapped__" in vars(function):  # as in `step.calls += 1`
            self.hold(Holder(function.__name__, function, vars(function), author))
        if author is Author.PACKAGE:
            self.packages.add(scope["__name__"])
        elif author is Author.NETWORKS:
            names = names_in(code)
            self.naming.by_networks |= names.attributes | (names.globals.keys() & SEARCHERS)
            self.waiting += [(x, scope[x]) for x in names.globals if callable(scope.get(x))]
        elif author is Author.USER:
            self.visit_users_function(function)

    def visit_users_function(self, function: FunctionType) -> None:
        guard, scope, names = self.guard, function.__globals__, names_in(function.__code__)
        if unseen := {"eval", "exec", "globals"} & names.globals.keys() - scope.keys():
            refuse(f"{min(unseen)}() in {function.__name__}", "name the variable itself")
        self.naming.by_user |= names.attributes | (names.globals.keys() & SEARCHERS)
        for name in names.imports:
            modules = modules_for(name, scope)
            guard.watch_result(name, lambda modules: [x in sys.modules for x in modules], modules)
            self.waiting += [(name, sys.modules[x]) for x in modules if x in sys.modules]
        for name in names.globals:
            if name in scope:
                self.waiting.append((name, guard.watch_entry(scope, name)))
            else:
                guard.watch_names(scope)
                guard.note(name, "not a global")
        guard.watch_attribute(function, "__code__")
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self.follow(f"{function.__name__}.{name}", function, name)

    def visit_class(self, variable: str, kind: type) -> None:
        self.guard.note_identity(variable, kind)
        for base in kind.__bases__:
            self.visit(base.__name__, base, is_called=False)
        if (author := author_of_class(kind)) is Author.PACKAGE:
            self.packages.add(str(kind.__module__))
        elif author is not Author.ENGINE:
            self.hold(Holder(kind.__name__, kind, vars(kind), author))

    def visit_module(self, variable: str, module: ModuleType) -> None:
        self.guard.note_identity(variable, module)
        holder = Holder(module.__name__, module, vars(module), author_of(module.__name__))
        if holder.author is Author.USER:
            return self.hold(holder)
        self.holders.append(holder)
        if holder.author is Author.PACKAGE:
            self.packages.add(module.__name__)

    def hold(self, holder: Holder) -> None:
        self.holders.append(holder)
        self.guard.watch_names(holder.namespace, holder.owner)

    def follow_attributes(self, holder: Holder) -> None:
        is_package = isinstance(holder.owner, ModuleType) and holder.author is not Author.USER
        for name in self.naming.take_wanted(holder):
            variable, found = f"{holder.variable}.{name}", holder.namespace[name]
            self.guard.note(variable, name)
            if isinstance(found, MemberDescriptorType) and not isinstance(holder.owner, type):
                self.follow(variable, holder.owner, name)
                continue
            if not (is_package and (callable(found) or isinstance(found, ModuleType))):
                self.guard.watch_entry(holder.namespace, name)
            self.waiting.append((variable, found))

    def follow(self, variable: str, owner: object, name: str) -> None:
        """Follow a slot or a closure's cell, which may be empty."""
        if contents.of_presence(name, owner) == [True]:
            self.waiting.append((variable, self.guard.watch_attribute(owner, name)))
        else:
            self.guard.watch_result(variable, partial(contents.of_presence, name), owner)
