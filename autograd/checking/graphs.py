"""Probe a function of Values, whose slopes and rounding errors are read off its graph."""

from collections.abc import Iterable, Sequence
from math import ulp

from autograd.backward import backpropagate, topological_order
from autograd.calculus.derivatives import Function
from autograd.calculus.inside import AsNumbers
from autograd.calculus.run import operand
from autograd.checking.arguments import Arguments, number_of
from autograd.checking.blame import blame, is_too_fine
from autograd.checking.causes import find_causes
from autograd.checking.differences import WRONG, Curve, Sample, Verdict
from autograd.checking.precision import total
from autograd.checking.probe import Explanation, Probe, Quiet
from autograd.checking.report import Check
from autograd.support import tree
from autograd.support.listening import Listener
from autograd.value import Operand, Value, serials

EPSILON = ulp(1.0)


class GraphProbe(Probe):
    """The inputs are held in leaves: new ones for the arguments, and then those of `wrt`."""

    def __init__(self, f: Function, arguments: Arguments, wrt: Iterable[Value] | Value) -> None:
        super().__init__()
        wrt = tree.as_tree(wrt)
        self.parameters: list[Value] = tree.leaves(wrt)
        if not all(isinstance(p, Value) and not p.op for p in self.parameters):
            raise TypeError("wrt takes leaf Values, such as model.parameters()")
        self.f, self.arguments = f, arguments
        self.leaves = [*map(Value, arguments.numbers), *self.parameters]
        self.point = [leaf.data for leaf in self.leaves]
        labels = [p.label or path for p, path in zip(self.parameters, tree.paths(wrt, "wrt"))]
        self.inputs = arguments.names + labels

        since, uses = next(serials), _Uses()
        result = arguments.first_call(lambda args: uses.run(self._call, args), self._variables())
        self.roots: list[Operand] = [*map(operand, tree.leaves(result))]
        if not (self.leaves and self.roots):
            raise ValueError("nothing to check: f needs arguments or wrt=, and some output")
        if all(isinstance(y, Value) and y.op and y.serial < since for y in self.roots):
            raise ValueError("f returned a Value made earlier: compute it afresh inside f")
        self.result, self.outputs = result, tree.paths(result, "f")
        self.centres = [_through_graph(root, self.leaves) for root in self.roots]
        graph = topological_order(y for y in self.roots if isinstance(y, Value))
        self._used = uses.serials | {node.serial for node in graph}

    def require_use(self) -> None:
        """Slopes of 0 by leaves that f never touches are right, and prove nothing."""
        if self.parameters and not self._uses_any(self.parameters):
            raise ValueError(
                "f does not use any of the leaves in wrt, so there is nothing to check: "
                "pass the parameters of the model that f calls"
            )
        given = [x for x in tree.leaves(self.arguments.chosen) if isinstance(x, Value)]
        if self._uses_any(given) and not self._uses_any(self.leaves):
            raise ValueError(
                "f does not use its arguments, but the Values that they were copied from: "
                "to check existing leaves, write gradcheck(lambda: ..., wrt=leaves)"
            )

    def _uses_any(self, leaves: list[Value]) -> bool:
        return any(leaf.serial in self._used for leaf in leaves)

    def values(self, i: int, h: float) -> list[float]:
        return [*map(number_of, self._outputs(i, h))]

    def samples(self, i: int, h: float, chosen: Sequence[int]) -> list[Sample]:
        outputs = self._outputs(i, h)
        return [_through_graph(outputs[j], [self.leaves[i]])[0] for j in chosen]

    def explain(self, checks: list[Check]) -> Explanation:
        wrong = [divmod(k, len(self.outputs)) for k, c in enumerate(checks) if c.verdict == WRONG]
        roots = [self.roots[j] for j in {j for _, j in wrong}]
        leaves = [self.leaves[i] for i, _ in wrong]
        ops, causes = blame([y for y in roots if isinstance(y, Value)], leaves)
        return ops, causes if ops else causes + find_causes(checks)

    def _excuse(self, i: int, j: int, verdict: Verdict, value: Curve) -> str | None:
        root = self.roots[j]
        if isinstance(root, Value) and any(map(is_too_fine, topological_order([root]))):
            return "f"
        return super()._excuse(i, j, verdict, value)

    def _outputs(self, i: int, h: float) -> list[Operand]:
        leaf = self.leaves[i]
        try:
            leaf.data = self.point[i] + h
            outputs = tree.leaves(
                Quiet().run(self._call, self.arguments.replaced(self._variables()))
            )
            if len(outputs) != len(self.outputs) or complex in map(type, outputs):
                raise ValueError(f"f no longer gives {len(self.outputs)} real outputs")
            # An output that is the leaf itself must keep the number that the leaf has now.
            return [+y if y is leaf else operand(y) for y in outputs]
        finally:
            leaf.data = self.point[i]

    def _variables(self) -> list[object]:
        variables: list[object] = tree.refill(self.arguments.chosen, self.leaves)
        return variables

    def _call(self, args: list[object]) -> object:
        inputs = self.leaves[: len(self.arguments.numbers)]
        return AsNumbers(inputs, self.arguments.chosen).run(self.f, *args)


class _Uses(Listener):
    """Notes every Value that an op is applied to, whether or not the result is kept."""

    def __init__(self) -> None:
        self.serials: set[int] = set()

    def made(self, node: Value) -> None:
        self.serials.update(x.serial for x in node.inputs if isinstance(x, Value))
        super().made(node)


def _through_graph(output: Operand, leaves: list[Value]) -> list[Sample]:
    """Samples whose noise counts each op's rounding, weighted by its effect on the output."""
    order = topological_order([output]) if isinstance(output, Value) else []
    grads = backpropagate(order) if order else {}
    errors = [ulp(number_of(output))]
    uncancelled = dict.fromkeys(grads, 0.0)  # each gradient, were no sign negative
    uncancelled |= {root.serial: 1.0 for root in order[-1:]}
    for node in reversed(order):
        if node.operation:
            grad, partials = grads[node.serial], node.operation.partials(*node.point)
            errors.append(grad * ulp(node.point[0]))
            for x, number, slope in zip(node.inputs, node.point[1:], partials):
                if isinstance(x, Value):
                    errors.append(grad * slope * ulp(number))
                    uncancelled[x.serial] += uncancelled[node.serial] * abs(slope)
                elif node.operation.arity is None and isinstance(slope, float):
                    errors.append(grad * slope * ulp(number))  # a sum rounds at each term
    y, noise = number_of(output), total(*errors)
    return [
        Sample(y, grads.get(x.serial, 0.0), noise, 8 * EPSILON * uncancelled.get(x.serial, 0))
        for x in leaves
    ]
