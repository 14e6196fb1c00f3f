"""One call of `f` on fresh input nodes, and the passes over the graph that it records."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from math import isfinite
from types import FunctionType
from typing import TypeVar

from autograd.backward import backpropagate, topological_order
from autograd.calculus.comparisons import number_of
from autograd.calculus.discarding import shield, spelled_out
from autograd.calculus.graphs import gradient_graphs
from autograd.calculus.inside import AsNumbers
from autograd.calculus.refusals import BARE_ARRAY, package_of
from autograd.support import tree
from autograd.support.faults import find_fault
from autograd.support.floats import real
from autograd.support.listening import is_tracing, listeners, overheard
from autograd.value import Operand, Value, serials

T = TypeVar("T")
Argnums = int | Sequence[int]
Rates = dict[int, Operand]  # how fast a node moves, along each numbered direction


class Run(AsNumbers):
    """Making one calls `f`. What `f` makes has a serial number above `.since`."""

    def __init__(
        self,
        f: Callable[..., object],
        args: Sequence[object],
        kwargs: dict[str, object],
        argnums: Argnums,
        has_aux: bool = False,
    ) -> None:
        self.f, self.args, self.kwargs = f, args, kwargs
        self.argnums, self.is_single, self.has_aux = argnums, isinstance(argnums, int), has_aux
        self.arguments = chosen(args, argnums)
        self.leaves = tree.leaves(self.arguments)
        self.since = next(serials)
        # A Value argument gets a node of its own too, or nested calls would mix up their variables.
        inputs = [+x if isinstance(x, Value) else Value(x) for x in self.leaves]
        AsNumbers.__init__(self, inputs, self.arguments)
        self.result, self.aux = self.run(self._call, inputs), None
        if has_aux:
            self.result, self.aux = _split_aux(self.result)
        if type(self.result) is Value:
            self.outputs: list[Operand] = [self.result]
        else:
            if hasattr(self.result, "to_numpy"):  # from pandas
                self.result = self.result.to_numpy()
            self.outputs = [*map(operand, tree.leaves(self.result))]
        self.is_traced = self.outer is not None and is_tracing()
        self.symbolic = self.is_traced  # and `order` may find another reason
        self.spoiled: list[Operand] = []  # the outputs whose value or slope is not finite

    def _call(self, inputs: Sequence[Operand]) -> object:
        args, fresh = [*self.args], tree.refill(self.arguments, inputs)
        if isinstance(self.argnums, int):
            args[self.argnums] = fresh
        else:
            for position, argument in zip(self.argnums, fresh):
                args[position] = argument
        return self.f(*args, **self.kwargs)

    def order(self, roots: Iterable[Operand]) -> list[Value]:
        """The roots' ancestors, back to the Values from before the call and no further."""
        order = topological_order([y for y in roots if isinstance(y, Value)], self.since)
        if order and order[0].serial < self.since:  # an argument, or something that f closes over
            self.symbolic = True
        return order

    def export(self, x: Operand) -> Operand:
        """A result as the caller gets it: always a Value, or always a float."""
        if isinstance(x, Value):
            return x if self.symbolic else x.raw_data
        return Value(x) if self.symbolic else x

    def with_aux(self, result: object) -> object:
        """With `has_aux`, the pair of `result` and the aux, whose Values are exported too."""
        if not self.has_aux:
            return result
        values = [x for x in tree.leaves(self.aux) if isinstance(x, Value)]
        order = topological_order(values, self.since)
        if self.is_traced or not order or order[0].serial < self.since:
            return result, self.aux
        return result, tree.map_parts(_without_values, self.aux)

    def gradient(self) -> object:
        """The slopes of the one output, in the containers of the arguments."""
        result = self.result
        if type(result) is not Value and (
            getattr(result, "shape", None) or isinstance(result, (list, tuple, dict))
        ):
            kind = "an array" if tree.is_array(result) else f"a {type(result).__name__}"
            raise TypeError(
                f"grad needs f to return one number, got {kind} of {len(self.outputs)}: "
                "sum it, pick one element, pass has_aux=True, or use jacobian"
            )
        slopes = self._reverse(self.outputs[0])
        return tree.refill(self.arguments, map(self.export, slopes) if self.symbolic else slopes)

    def rows(self) -> list[list[Operand]]:
        """Each output's slope by each input: row by row, or by one sweep over all columns."""
        # A compiler can vectorise reverse passes, so a trace prefers them.
        if len(self.outputs) < len(self.inputs) + self.is_traced:
            rows = [*map(self._reverse, self.outputs)]
            return [[*map(self.export, row)] for row in rows] if self.symbolic else rows
        slopes = self._forward([{i: 1.0} for i in range(len(self.inputs))])
        rows = [[self.export(0.0)] * len(self.inputs) for _ in slopes]
        for row, slope in zip(rows, slopes):
            for i, derivative in slope.items():
                row[i] = self.export(derivative)
        return rows

    def along(self, directions: Sequence[Operand]) -> list[Operand]:
        """Each output's rate of change as the inputs move at these rates."""
        self.symbolic |= any(isinstance(t, Value) for t in directions)
        slopes = self._forward([{0: t} if isinstance(t, Value) or t else {} for t in directions])
        return [self.export(slope.get(0, 0.0)) for slope in slopes]

    def _reverse(self, output: Operand) -> list[Operand]:
        """Reverse mode: one output's derivative by each input."""
        slopes: list[Operand]
        order = [] if self.symbolic else self.order([output])
        if not isinstance(output, Value):
            slopes = [0.0] * len(self.inputs)
        elif self.symbolic:
            slopes = gradient_graphs(output, self.inputs, self.since)
        else:
            grads = backpropagate(order)
            slopes = [grads.get(x.serial, 0.0) for x in self.inputs]
        self._watch(output, slopes)
        return slopes

    def _forward(self, rates: list[Rates]) -> list[Rates]:
        """Forward mode: carry the inputs' rates of change to the outputs."""
        roots = spelled_out([y for y in self.outputs if isinstance(y, Value)], self.since)
        roots, _ = shield(roots, [], self.since)
        tangents = {x.serial: rate for x, rate in zip(self.inputs, rates)}
        for node in self.order(roots):
            moving = [tangents.get(x.serial) if isinstance(x, Value) else None for x in node.inputs]
            if node.operation and any(moving):
                point = (node, *node.inputs) if self.symbolic else node.point
                tangent = tangents[node.serial] = {}
                for speeds, slope in zip(moving, node.operation.partials(*point)):
                    for i, rate in speeds.items() if speeds else ():
                        tangent[i] = tangent[i] + slope * rate if i in tangent else slope * rate
        found = (tangents.get(y.serial, {}) for y in roots)
        slopes = [next(found) if isinstance(y, Value) else {} for y in self.outputs]
        for output, speeds in zip(self.outputs, slopes):
            self._watch(output, speeds.values())
        return slopes

    def _watch(self, output: Operand, slopes: Iterable[Operand]) -> None:
        for x in (output, *slopes):
            if not isfinite(x.raw_data if isinstance(x, Value) else x):
                return self.spoiled.append(output)

    def finish(self, result: T) -> T:
        """Hand `result` over, with a warning if it is not finite, or cannot be what was meant."""
        if self.symbolic:
            self._warn_of_bypass()
        if self.spoiled and not self.is_traced:
            output, fault = self.spoiled[0], None
            if isinstance(output, Value):
                order = topological_order([output])
                fault = find_fault(order, backpropagate(order))
            cause = fault[1] if fault else "a constant or a tangent is not, or a product overflows"
            if isinstance(self.f, FunctionType) and "nan_to_num" in self.f.__code__.co_names:
                cause += f". If np.nan_to_num was to replace it: {BARE_ARRAY}"
            warn_not_finite(cause)
        return result

    def _warn_of_bypass(self) -> None:
        """`grad(lambda ps: loss(model))(model.parameters())` would be all zeros in silence."""
        around = [x for x in listeners() if isinstance(x, AsNumbers)]
        parameters = {
            x.serial
            for x in self.leaves
            if isinstance(x, Value)
            and not x.operation
            and not any(call.stands_for_number(x) for call in around)
        }
        if not parameters:
            return
        uses = [node for node in self.order(self.outputs) if node.serial > self.after_inputs]
        used = [*self.outputs, *[x for node in uses for x in node.inputs]]
        if any(isinstance(x, Value) and x.serial in parameters for x in used):
            _warn(
                "f used the Values that were passed to it directly, and not through its argument, "
                "so those uses add nothing to this derivative. Compute from the argument, or for "
                "a model's parameters call backward() and read their .grad",
                UserWarning,
            )


@overheard
def warn_not_finite(cause: str) -> None:
    _warn(f"the result is not finite: {cause}", RuntimeWarning)


def _warn(message: str, kind: type[Warning]) -> None:
    """A warning at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and package_of(frame) == "autograd":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)


def _split_aux(result: object) -> tuple[object, object]:
    if not (isinstance(result, (tuple, list)) and len(result) == 2):
        raise TypeError(f"with has_aux, f must return (result, aux), got {result!r:.60}")
    return result[0], result[1]


def _without_values(part: object) -> object:
    leaves = tree.leaves(part)
    if not any(isinstance(x, Value) for x in leaves):
        return part
    return tree.refill(part, map(number_of, leaves))


def operand(x: object) -> Operand:
    """An output or a tangent, as a Value or a float."""
    if x is None:
        raise TypeError("expected a number, got None: does f lack a return?")
    return x if isinstance(x, Value) else real(x)


def chosen(args: Sequence[object], argnums: Argnums) -> object:
    """The argument, or the tuple of arguments, that `argnums` names."""
    try:
        if isinstance(argnums, int):
            return args[argnums]
        if len({range(len(args))[i] for i in argnums}) == len(argnums):
            return tuple(args[i] for i in argnums)
    except IndexError:
        pass
    raise ValueError(
        f"argnums={argnums!r} must name distinct positional arguments, counting from 0, "
        f"and the call has {len(args)}"
    )
