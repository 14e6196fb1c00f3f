"""Put off the gradients that a traced function asks for, until its graph is made of blocks.

A pass over a few blocks is quicker to make than a pass over every scalar, and quicker to run.
"""

from collections.abc import Callable, Sequence
from math import nan
from typing import NoReturn

from autograd import ops
from autograd.backward import topological_order
from autograd.support.listening import Listener, TraceError
from autograd.value import Operand, Value

Gradients = Callable[[Value, Sequence[Value], int], list[Operand]]


def _no_partials(y: float, root: float, x: float) -> NoReturn:
    raise TraceError(
        "a gradient inside compiled code can be differentiated only by grad and its kin"
    )


derivative = ops.Op("derivative", lambda root, x: nan, _no_partials)  # d root / d x


class Deferring(Listener):
    """Answers each request for a gradient with one `derivative` node per variable."""

    def on_gradient_graphs(
        self, proceed: Gradients, root: Value, wrt: Sequence[Value], since: int
    ) -> list[Operand]:
        self.differentiate = proceed
        return [Value.apply(derivative, [root, x]) for x in wrt]

    def on_spelled_out(self, proceed: object, roots: list[Value], since: int) -> list[Value]:
        """Equal roots, behind which the derivatives made after `since` are ordinary ops."""
        order = topological_order(roots, since)
        made = [node for node in order if node.serial >= since]
        asked: dict[int, list[Value]] = {}
        for node in made:
            if node.operation is derivative:
                asked.setdefault(_values(node.inputs)[0].serial, []).append(node)
        new: dict[int, Operand] = {}

        def renew(operands: Sequence[Operand]) -> list[Operand]:
            return [new.get(x.serial, x) if isinstance(x, Value) else x for x in operands]

        for node in made:
            if node.serial in new or not node.operation:
                continue
            if node.operation is derivative:
                nodes = asked[_values(node.inputs)[0].serial]  # all that have its root
                root, *wrt = _values(renew([node.inputs[0], *[n.inputs[1] for n in nodes]]))
                slopes = self.differentiate(root, wrt, min(x.serial for x in wrt))
                new |= {n.serial: slope for n, slope in zip(nodes, slopes)}
            elif any(isinstance(x, Value) and x.serial in new for x in node.inputs):
                new[node.serial] = Value.apply(node.operation, renew(node.inputs))
        return _values(renew(roots))


def _values(operands: Sequence[Operand]) -> list[Value]:
    return [x if isinstance(x, Value) else Value(x) for x in operands]
