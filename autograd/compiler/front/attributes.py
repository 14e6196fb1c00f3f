"""Decide which attributes a function may read: those that some code that it reaches names."""

from types import FunctionType, ModuleType, SimpleNamespace

from autograd.compiler.front.contents import SCALARS
from autograd.compiler.front.guard import Namespace
from autograd.support import tree
from autograd.support.authors import Author, author_of_class
from autograd.value import Value

# Code with one of these names can get at attributes that it does not name.
SEARCHERS = {"vars", "getattr", "hasattr", "setattr", "__dict__", "__getattribute__"}
SEARCHERS |= {"attrgetter", "methodcaller", "asdict", "astuple", "deepcopy", "dumps"}
# A special method may be called unnamed, unless it is one of these. See also `names.IMPLIED`.
CONSTRUCTORS = {"__new__", "__init__", "__post_init__"}
ON_REQUEST = CONSTRUCTORS | {"__eq__", "__ne__", "__repr__", "__str__", "__format__", "__copy__"}
PLANS = "_memo"  # where a model keeps its compiled code, which is no part of its state
NEUTRAL_BASES = {"builtins", "abc", "typing"}


class Holder:
    """An object, class or module, and those of its attributes that have not been followed yet."""

    def __init__(self, variable: str, owner: object, namespace: Namespace, author: Author) -> None:
        self.variable, self.owner, self.namespace, self.author = variable, owner, namespace, author
        self.pending = [name for name in namespace if name != PLANS]
        kind = owner if isinstance(owner, type) else type(owner)
        # Installed code is not read, so it may use any attribute.
        self.is_whole = has_installed_code(kind) and not isinstance(owner, FunctionType)


class Naming:
    """The names in the code that has been found so far."""

    def __init__(self) -> None:
        self.by_user: set[str] = set()
        self.by_networks: set[str] = set()
        self.constructed: set[int] = set()  # the ids of the classes that may be called

    def take_wanted(self, holder: Holder) -> list[str]:
        """Remove the holder's pending names that this code may use, and return them."""
        wanted = {name: None for name in holder.pending if self._is_wanted(holder, name)}
        holder.pending = [name for name in holder.pending if name not in wanted]
        return [*wanted]

    def _is_wanted(self, holder: Holder, name: str) -> bool:
        owner, is_class = holder.owner, isinstance(holder.owner, type)
        if name in self.by_user:
            return True
        if str(name).startswith("__") and name.endswith("__"):
            if not (is_class and isinstance(holder.namespace[name], FunctionType)):
                return False
            is_built = name in CONSTRUCTORS and id(owner) in self.constructed
            return is_built or name not in ON_REQUEST
        is_searched = not SEARCHERS.isdisjoint(self.by_user)
        if isinstance(owner, ModuleType):
            return is_searched and holder.author is Author.USER
        if is_record(type(owner)):  # its own == and repr read all that it has
            is_searched = is_searched or not self.by_user.isdisjoint({"__eq__", "__repr__"})
        elif holder.is_whole:
            return True
        if name in self.by_networks:
            return True
        if is_searched:
            return holder.author is not Author.NETWORKS or not is_class
        # `parameters()` looks through all attributes, but only for Values.
        return "vars" in self.by_networks and _may_hold_parameters(holder.namespace[name])


def is_record(kind: type) -> bool:
    """Whether this is one of the standard library's classes that only hold attributes."""
    return kind is SimpleNamespace or (kind.__module__, kind.__name__) == ("argparse", "Namespace")


def has_installed_code(kind: type) -> bool:
    bases = (base for base in kind.__mro__ if base.__module__ not in NEUTRAL_BASES)
    return any(author_of_class(base) is Author.PACKAGE for base in bases)


def _may_hold_parameters(thing: object, depth: int = 0) -> bool:
    """False for methods and for data, such as an array of floats or a list of past losses."""
    kind = type(thing)
    if isinstance(thing, Value):
        return not thing.operation
    if tree.is_array(thing):
        return thing.dtype.hasobject
    if (pairs := tree.items(thing)) is not None:
        inside = (item for _, item in pairs if type(item) not in SCALARS)
        return not thing or depth > 8 or any(_may_hold_parameters(x, depth + 1) for x in inside)
    if thing is None or is_record(kind) or kind.__name__ in ("deque", "set"):
        return True
    return author_of_class(kind) in (Author.USER, Author.NETWORKS) and not hasattr(kind, "__next__")
