"""Functions of functions: `grad`, `value_and_grad`, `jacobian`, `hessian` and `jvp`.

Results are numbers, unless they may depend on a Value from outside the call. Then they are
Values, so these functions nest. None of them changes a `.grad`.
"""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import isfinite
from operator import index
from typing import Any, NamedTuple, TypeVar

from autograd import ops
from autograd.backward import backpropagate, topological_order
from autograd.support import tree
from autograd.support.faults import find_fault
from autograd.support.floats import real
from autograd.support.listening import Listener, is_tracing, overheard
from autograd.support.nodes import dependents
from autograd.value import Operand, Value, serials

T = TypeVar("T")
Function = Callable[..., Any]
Argnums = int | Sequence[int]


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of a scalar function, in the structure of the argument(s) `argnums`."""
    return _derived(f, argnums, Run.gradient)


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the function returns `(f's value, gradient)`."""
    return _derived(f, argnums, Run.value_and_gradient)


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Every output's derivative by every input, shaped as the output and then the argument."""
    return _derived(f, argnums, Run.jacobian)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives: the Jacobian of the Jacobian."""
    return jacobian(jacobian(f, argnums), argnums)


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """`f(*primals)`, and its rate of change as the arguments move along `tangents`."""
    if not (isinstance(primals, (tuple, list)) and isinstance(tangents, (tuple, list))):
        raise TypeError("jvp takes tuples, one entry per argument: jvp(f, (x,), (dx,))")
    try:
        directions = [operand(t) for t in tree.leaves_like(primals, tangents)]
    except ValueError as error:
        raise ValueError(f"give jvp tangents shaped like the primals; {error}") from None
    run = Run(f, primals, {}, tuple(range(len(primals))))
    run.symbolic |= any(isinstance(t, Value) for t in directions)
    pairs = zip(run.inputs, directions)
    moving = {x.serial: {0: t} for x, t in pairs if isinstance(t, Value) or t}
    slopes = [run.export(slope.get(0, 0.0)) for slope in run.forward(moving)]
    values = [run.export(operand(y)) for y in tree.leaves(run.result)]
    return run.finish((tree.refill(run.result, values), tree.refill(run.result, slopes)))


class Run(Listener):
    """One call of `f` on fresh input nodes, and the part of its graph that depends on them."""

    def __init__(self, f: Function, args: Sequence[Any], kwargs: dict[str, Any], argnums: Argnums):
        self.single = isinstance(argnums, int)
        self.arguments = _choose(args, argnums)
        self.since = next(serials)  # what f makes has a higher serial number than this
        # A Value argument gets a node of its own too, or nested calls would mix up their variables.
        self.inputs = [
            +x if isinstance(x, Value) else Value(x) for x in tree.leaves(self.arguments)
        ]
        args, fresh = [*args], tree.refill(self.arguments, self.inputs)
        if isinstance(argnums, int):
            args[argnums] = fresh
        else:
            for position, argument in zip(argnums, fresh):
                args[position] = argument
        self.result = self.run(functools.partial(f, *args, **kwargs))
        self.symbolic = is_tracing()  # and `order` may find another reason
        self.spoiled: list[Any] = []  # the outputs whose value or slope is not finite

    def order(self, roots: list[Value]) -> list[Value]:
        """The roots' ancestors, back to the Values from before the call and no further."""
        order = topological_order(roots, self.since)
        if order and order[0].serial < self.since:  # an argument, or something that f closes over
            self.symbolic = True
        return order

    def gradient(self) -> Any:
        """The slopes of the one output, in the containers of the arguments."""
        output = self.result
        if type(output) is not Value:
            if isinstance(output, (list, tuple, dict)) or getattr(output, "shape", None):
                raise TypeError(
                    f"grad needs f to return one number, got a {type(output).__name__} of "
                    f"{len(tree.leaves(output))}: sum it, pick one element, or use jacobian"
                )
            output = self.result = operand(*tree.leaves(output))
        return tree.refill(self.arguments, self.reverse(output))

    def value_and_gradient(self) -> tuple[Any, Any]:
        gradient = self.gradient()
        return self.export(self.result), gradient

    def jacobian(self) -> Any:
        """By rows if there are fewer outputs than inputs, else by one sweep over all columns."""
        outputs = [*map(operand, tree.leaves(self.result))]
        if len(outputs) < len(self.inputs):
            rows = [*map(self.reverse, outputs)]
            rows = [[*map(self.export, row)] for row in rows] if self.symbolic else rows
        else:
            slopes = self.forward({x.serial: {i: 1.0} for i, x in enumerate(self.inputs)})
            rows = [[self.export(0.0)] * len(self.inputs) for _ in slopes]
            for row, slope in zip(rows, slopes):
                for i, derivative in slope.items():
                    row[i] = self.export(derivative)
        return _arrange(self.result, self.arguments, self.single, iter(rows))

    def export(self, x: Any) -> Any:
        """A result as the caller gets it: always a Value, or always a float."""
        if isinstance(x, Value):
            return x if self.symbolic else x.raw_data
        return Value(x) if self.symbolic else x

    def reverse(self, output: Any) -> list[Any]:
        """Reverse mode: one output's derivative by each input."""
        slopes: Sequence[Operand] = [0.0] * len(self.inputs)
        if isinstance(output, Value):
            order = [] if self.symbolic else self.order([output])
            if self.symbolic:
                slopes = gradient_graphs(output, self.inputs, self.since)
            else:
                grads = backpropagate(order)
                slopes = [grads.get(x.serial, 0.0) for x in self.inputs]
        self._watch(output, slopes)
        return [*map(self.export, slopes)] if self.symbolic else [*slopes]

    def forward(self, tangents: dict[int, dict[int, Any]]) -> list[dict[int, Any]]:
        """Forward mode: carry rates of change along numbered directions to the outputs."""
        outputs = [*map(operand, tree.leaves(self.result))]
        for node in self.order([y for y in outputs if isinstance(y, Value)]):
            moving = [isinstance(x, Value) and tangents.get(x.serial) for x in node.inputs]
            if node.operation and any(moving):
                point = (node, *node.inputs) if self.symbolic else node.point
                tangent = tangents[node.serial] = {}
                for rates, partial in zip(moving, node.operation.partials(*point)):
                    for i, rate in rates.items() if rates else ():
                        tangent[i] = tangent[i] + partial * rate if i in tangent else partial * rate
        slopes = [tangents.get(y.serial, {}) if isinstance(y, Value) else {} for y in outputs]
        for output, slope in zip(outputs, slopes):
            self._watch(output, slope.values())
        return slopes

    def finish(self, result: T) -> T:
        """Hand `result` to the caller, with a warning if some part of it is not finite."""
        if self.spoiled and not is_tracing():
            output, fault = self.spoiled[0], None
            if isinstance(output, Value):
                order = topological_order([output])
                fault = find_fault(order, backpropagate(order))
            cause = fault[1] if fault else "a constant or a tangent is not, or a product overflows"
            warnings.warn(f"the result is not finite: {cause}", RuntimeWarning, stacklevel=3)
        return result

    def _watch(self, output: Any, slopes: Iterable[Any]) -> None:
        for x in (output, *slopes):
            if not isfinite(x.raw_data if isinstance(x, Value) else x):
                return self.spoiled.append(output)


class Symbolic(NamedTuple):
    """A node whose point holds Values in place of numbers, so that its rule builds a graph."""

    serial: int
    operation: ops.Op | None
    inputs: list[Operand]
    point: tuple[Operand, ...]


@overheard
def gradient_graphs(root: Value, wrt: Sequence[Value], since: int) -> list[Operand]:
    """d root / d x for each x of `wrt`, as graphs. It looks behind no Value older than `since`."""
    order = topological_order([root], since)
    moving = dependents(wrt, order)
    if root.serial not in moving:
        return [0.0] * len(wrt)

    def symbolic(node: Value) -> Symbolic:
        """What does not move with `wrt` is shown to the pass as a constant, to save its work."""
        inputs = [x if isinstance(x, Value) and x.serial in moving else 0.0 for x in node.inputs]
        return Symbolic(node.serial, node.operation, inputs, (node, *node.inputs))

    grads = backpropagate([symbolic(node) for node in order if node.serial in moving])
    return [grads.get(x.serial, 0.0) for x in wrt]


def operand(x: Any) -> Any:
    """An output or a tangent, as a Value or a float."""
    if x is None:
        raise TypeError("expected a number, got None: does f lack a return?")
    return x if isinstance(x, Value) else real(x)


def _derived(f: Function, argnums: Any, read: Callable[[Run], Any]) -> Function:
    """A function with the signature of `f`, which runs it and returns `read(run)`."""
    if not callable(f):
        raise TypeError(
            f"expected a function, as in grad(f)(x), got {f!r}: a Value has .backward()"
        )
    try:
        argnums = tuple(map(index, argnums)) if isinstance(argnums, Iterable) else index(argnums)
    except TypeError:
        raise TypeError(f"argnums must be an int or a tuple of ints, got {argnums!r}") from None

    @functools.wraps(f, updated=())
    def derivative(*args: Any, **kwargs: Any) -> Any:
        run = Run(f, args, kwargs, argnums)
        return run.finish(read(run))

    return derivative


def _choose(args: Sequence[Any], argnums: Argnums) -> Any:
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


def _arrange(result: Any, arguments: Any, single: bool, rows: Iterator[list[Any]]) -> Any:
    """Nest one row per output as JAX does: the result's tuples and dicts, then the arguments."""
    if isinstance(result, dict):
        return {key: _arrange(item, arguments, single, rows) for key, item in result.items()}
    if isinstance(result, tuple):
        return tuple(_arrange(item, arguments, single, rows) for item in result)
    slopes = [tree.refill(arguments, next(rows)) for _ in tree.leaves(result)]

    def block(argument: Any, parts: list[Any]) -> Any:
        if isinstance(argument, dict):
            return {key: block(item, [p[key] for p in parts]) for key, item in argument.items()}
        if not (tree.is_array(result) or tree.is_array(argument)):
            return tree.refill(result, parts)
        import numpy

        return numpy.array(parts).reshape(numpy.shape(result) + numpy.shape(argument))

    if single:
        return block(arguments, slopes)
    return tuple(block(item, [p[i] for p in slopes]) for i, item in enumerate(arguments))
