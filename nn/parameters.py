"""Find the parameters that a module holds, and the key of each in a state dict."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import TypeAlias

from autograd.support import tree
from autograd.value import Value

Block: TypeAlias = "Value | list[Block]"  # one parameter, or nested lists of nothing else
NOT_HOLDERS = {*sys.stdlib_module_names, "autograd", "nn", "numpy", "pandas", "torch"}


class Holder:
    """The base class of `Module`."""

    def _parts(self) -> dict[str, object]:
        """The attributes, under the names that they have in a state dict."""
        return attributes(self)


def attributes(owner: object) -> dict[str, object]:
    """What is in an object's `__dict__` and slots."""
    found = dict(getattr(owner, "__dict__", {}))
    for kind in type(owner).__mro__:
        slots = vars(kind).get("__slots__", ())
        for name in [slots] if isinstance(slots, str) else slots:
            if not name.startswith("__"):
                found[name] = getattr(owner, name, None)
    return found


def entries(module: Holder) -> dict[str, Block]:
    """The parameters by key.

    Those in modules, lists, tuples, dicts and arrays come first. Another object, such as a
    dataclass, adds only those not yet found, so that a mere reference to them makes no second key.
    """
    others: list[tuple[str, object]] = []
    found = dict(_search("", module, (), others))
    opened: dict[int, object] = {}
    known: set[int] = set()
    for key, other in others:  # which grows as they are opened
        if id(other) in opened:
            continue
        opened[id(other)] = other
        for name, block in _search(key, _contents(other), (), others):
            known = known or {p.serial for p in tree.leaves(found)}
            if new := {p.serial for p in tree.leaves(block)} - known:
                while name in found:  # an attribute of the instance hides one of its class
                    name += "'"
                found[name] = block
                known |= new
    return found


def _search(
    key: str, part: object, inside: tuple[int, ...], others: list[tuple[str, object]]
) -> Iterator[tuple[str, Block]]:
    """The blocks in `part`, with their keys. Objects of other kinds are added to `others`."""
    if part is None or isinstance(part, (str, int, float)) or id(part) in inside:
        return
    if tree.is_array(part) and part.dtype == object:
        part = part.tolist()
    if (block := _block(part)) is not None:
        yield key, block
        return
    if isinstance(part, Holder):
        others.append((key, type(part)))
        items: Iterable[tuple[object, object]] = part._parts().items()
    elif isinstance(part, (list, tuple, dict)):
        items = tree.items(part) or ()
    else:
        others.append((key, part))
        return
    for name, item in items:
        path = f"{key}.{name}" if key else str(name)
        yield from _search(path, item, (*inside, id(part)), others)


def _block(part: object) -> "Block | None":
    if isinstance(part, Value):
        return None if part.operation else part
    if not (isinstance(part, (list, tuple)) and part):
        return None
    block: list[Block] = []
    for item in part:
        inner = item if type(item) is Value and not item.operation else _block(item)
        if inner is None:
            return None
        block.append(inner)
    return block


def _contents(other: object) -> object:
    """What an object or a class of the user's holds, as a list or a dict."""
    if isinstance(other, deque):
        return [*other]
    if isinstance(other, (set, frozenset)):  # in the order of making, which is the same in each run
        return sorted((x for x in other if isinstance(x, Value)), key=lambda x: x.serial)
    if isinstance(other, type):
        kinds = filter(_may_hold, reversed(other.__mro__))
        return {k: v for kind in kinds for k, v in vars(kind).items() if not k.startswith("__")}
    if isinstance(other, Mapping) and type(other).__module__ in ("collections", "builtins"):
        return dict(other)
    if isinstance(other, SimpleNamespace):
        return vars(other)
    if _may_hold(type(other)) or hasattr(other, "__dataclass_fields__"):
        return _contents(type(other)) | attributes(other)  # type: ignore[operator]
    return None


def _may_hold(kind: type) -> bool:
    """Whether a class is the user's, and not that of a file, a logger, an optimiser or the like."""
    return kind.__module__.partition(".")[0] not in NOT_HOLDERS
