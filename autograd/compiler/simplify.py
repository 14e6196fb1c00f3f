"""Rewrite a graph by rules, fold its constants, and compute what is repeated only once."""

from collections.abc import Iterable
from typing import Any

from autograd import ops
from autograd.compiler.trace import new_node, operations

# A rule takes an op's operands, floats or Values, and gives a replacement or None.
Rules = dict[ops.Op, ops.Rule]


def simplify(roots: Iterable[Any], rules: Rules) -> list[Any]:
    """The roots of an equivalent graph, over the same leaves."""
    simplest: dict[Any, Any] = {}
    made: dict[tuple[Any, ...], Any] = {}

    def visit(roots: list[Any]) -> list[Any]:
        for node in operations(roots, simplest):
            simplest[node] = build(node._op, tuple(map(simplest.get, node.inputs, node.inputs)))
        return [*map(simplest.get, roots, roots)]

    def build(op: ops.Op, operands: tuple[Any, ...]) -> Any:
        kinds = set(map(type, operands))
        if kinds == {float} and (number := op.value(*operands)) is not None:
            return number
        if op in rules and (other := rules[op](*operands)) is not None:
            return other if other in simplest else visit([other])[0]
        # As text, 0.0 and -0.0 are different constants.
        key = (
            op,
            *(
                [str(x) if type(x) is float else x for x in operands]
                if float in kinds
                else operands
            ),
        )
        if key not in made:
            node = made[key] = new_node(op, *operands)
            simplest[node] = node
        return made[key]

    return visit([*roots])


def _is(x: Any, number: float) -> bool:
    return type(x) is float and x == number


def _power(a: Any, b: Any) -> Any:
    if type(b) is not float or b not in (-1, 0, 1, 2, 3, 4):
        return None
    return 1.0 / a if b < 0 else a ** (b - 1) * a if b else 1.0


# 0 * x is not among these, since it is NaN for an infinite x.
IDENTITIES: Rules = {
    ops.add: lambda a, b: b if _is(a, 0) else a if _is(b, 0) else None,
    ops.multiply: lambda a, b: b if _is(a, 1) else a if _is(b, 1) else None,
    ops.power: _power,
    ops.absolute: lambda x: abs(x.inputs[0]) if x._op is ops.negative else None,
}
