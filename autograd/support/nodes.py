"""What the reverse pass needs of a node. A Value is one, and so is anything with these fields."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, Protocol, TypeVar

from autograd.support.calling import Function


class Node(Protocol):
    """A node's fields, as `Value` explains them."""

    @property
    def serial(self) -> int: ...
    @property
    def operation(self) -> Function | None: ...
    @property
    def inputs(self) -> Sequence[Any]: ...  # nodes like this one, and floats
    @property
    def point(self) -> Sequence[object]: ...


N = TypeVar("N", bound=Node)
by_serial = attrgetter("serial")


def dependents(sources: Iterable[Node], order: Iterable[Node]) -> set[int]:
    """The serial numbers of `sources`, and of the nodes in `order` that are computed from them."""
    found = {source.serial for source in sources}
    for node in order:
        for operand in node.inputs:
            if type(operand) is not float and operand.serial in found:
                found.add(node.serial)
                break
    return found
