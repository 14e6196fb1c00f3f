"""Rewrite a graph by rules, fold its constants, and compute what is repeated only once."""

from collections.abc import Container, Iterable
from math import nan
from typing import Any

from autograd import ops
from autograd.value import Value, blank, record

# A rule takes an op's operands, floats or Values, and gives a replacement or None.
Rules = dict[ops.Op, Any]


class Simplifier:
    """Makes nodes in their simplest form. The leaves stay as they are."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.simplest: dict[Any, Any] = {}
        self.made: dict[tuple[Any, ...], Value] = {}

    def __call__(self, roots: list[Any]) -> list[Any]:
        """The roots of an equivalent graph."""
        known = self.simplest
        for node in operations(roots, known):
            known[node] = self.build(
                node.operation, tuple(map(known.get, node.inputs, node.inputs))
            )
        return [*map(known.get, roots, roots)]

    def build(self, op: ops.Op, operands: tuple[Any, ...]) -> Any:
        """`op` of operands that are simple already."""
        key = operands
        if float in map(type, operands):
            constants = [x for x in operands if type(x) is float]
            if len(constants) == len(operands) and (number := op.value(*constants)) is not None:
                return number
            if 0 in constants:  # 0.0 equals -0.0, but not as text
                key = tuple([str(x) if type(x) is float else x for x in key])
        if op in self.rules and (other := self.rules[op](*operands)) is not None:
            return other if other in self.simplest else self([other])[0]
        if (node := self.made.get((op, key))) is None:
            node = self.made[op, key] = new_node(op, *operands)
            self.simplest[node] = node
        return node


def new_node(op: ops.Op, *operands: Any) -> Value:
    """A node with no number: the compiler needs only the graph's shape."""
    return record(blank(Value), nan, op, operands, (nan,))


def operations(roots: Iterable[Any], known: Container[Any] = ()) -> list[Any]:
    """The op nodes that the roots need, short of `known` ones, operands first and left to right."""

    def pending(nodes: Any) -> list[Value]:
        return [x for x in nodes[::-1] if type(x) is not float and x.operation and x not in known]

    order: dict[int, Value] = {}
    opened, stack = set(), pending([*roots])
    while stack:
        node = stack[-1]
        if node.serial in opened:  # back at it, so its operands are done
            order.setdefault(node.serial, stack.pop())
        else:
            opened.add(node.serial)
            stack += [x for x in pending(node.inputs) if x.serial not in opened]
    return [*order.values()]
