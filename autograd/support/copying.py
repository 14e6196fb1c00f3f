"""Pickle and deep-copy Values and ops. A graph of any depth is copied without recursion."""

from __future__ import annotations

import copyreg
import threading
import weakref
from typing import TYPE_CHECKING, Any, ClassVar

from autograd.ops import TABLE, Op

if TYPE_CHECKING:
    from autograd.value import Value

FIELDS = "raw_data", "operation", "inputs", "point", "raw_grad", "label", "group"


class Copied(set[int]):
    """The serial numbers of the nodes that a running copy has. Its memo keeps this set alive."""

    running: ClassVar[weakref.WeakValueDictionary[int, Copied]] = weakref.WeakValueDictionary()

    def new_ancestors(self, node: Value) -> list[Value]:
        """Those of the node's ancestors that the copy does not have yet, oldest first."""
        found = [node]
        for user in found:
            for operand in user.inputs:
                if not isinstance(operand, float) and operand.serial not in self:
                    self.add(operand.serial)
                    found.append(operand)
        return sorted(found[1:], key=lambda ancestor: ancestor.serial)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tuple, ()


def reduce_value(node: Any) -> tuple[object, ...]:
    """A Value's `__reduce__`. Its ancestors go first, so that its operands are copied already."""
    earlier = None
    if node.operation:
        copied = Copied.running.setdefault(threading.get_ident(), Copied())
        earlier = copied, copied.new_ancestors(node)
    fields = [getattr(node, name) for name in FIELDS]
    return _rebuild, (type(node), earlier, *fields), getattr(node, "__dict__", None)


def _rebuild(kind: type[Value], _earlier: object, *fields: Any) -> Value:
    from autograd.value import record  # which imports this file

    node = record(object.__new__(kind), *fields[:4])
    node.raw_grad, node.label, node.group = fields[4:]
    return node


def _reduce_op(op: Op) -> tuple[Any, ...]:
    """The table's ops are pickled by name, as functions are."""
    for name, known in TABLE.items():
        if known is op:
            return _look_up, (name,)
    return Op, (op.name, op.value, op.partials)


def _look_up(name: str) -> Op:
    return TABLE[name]


copyreg.pickle(Op, _reduce_op)
