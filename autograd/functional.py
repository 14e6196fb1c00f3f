"""Functions of functions: `grad`, `value_and_grad`, `jacobian`, `hessian` and `jvp`.

Results are numbers, unless they may depend on a Value from outside the call. Then they are
Values, so these functions nest. None of them changes a `.grad`.
"""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from math import isfinite
from typing import Any

from autograd import ops, tree
from autograd.backward import backpropagate, find_fault, topological_order
from autograd.recording import clock, tracing
from autograd.value import Value

Function = Callable[..., Any]
Argnums = int | Sequence[int]
differentiating = ContextVar("differentiating", default=False)


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of a scalar function, in the structure of the argument(s) `argnums`."""
    both = value_and_grad(f, argnums)
    return _like(f, lambda *args, **kwargs: both(*args, **kwargs)[1])


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the function returns `(f's value, gradient)`."""

    def differentiate(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        run = Run(f, args, kwargs, argnums)
        if len(run.outputs) != 1 or not _is_scalar(run.result):
            raise TypeError(
                f"grad needs f to return one number, got a {type(run.result).__name__} of "
                f"{len(run.outputs)}: sum it, pick one element, or use jacobian"
            )
        [output] = run.outputs
        return run.export(output), tree.refill(run.arguments, run.reverse(output))

    return _like(f, differentiate)


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Every output's derivative by every input, shaped as the output and then the argument."""

    def differentiate(*args: Any, **kwargs: Any) -> Any:
        run = Run(f, args, kwargs, argnums)
        if len(run.outputs) < len(run.inputs):
            rows = [run.reverse(output) for output in run.outputs]
        else:
            slopes = run.forward({x: {i: 1.0} for i, x in enumerate(run.inputs)})
            rows = [[run.export(0.0)] * len(run.inputs) for _ in slopes]
            for row, slope in zip(rows, slopes):
                for i, derivative in slope.items():
                    row[i] = run.export(derivative)
        return _arrange(run.result, run.arguments, isinstance(argnums, int), iter(rows))

    return _like(f, differentiate)


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives: the Jacobian of the Jacobian."""
    return jacobian(jacobian(f, argnums), argnums)


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """`f(*primals)`, and its rate of change as the arguments move along `tangents`."""
    if not (isinstance(primals, (tuple, list)) and isinstance(tangents, (tuple, list))):
        raise TypeError("jvp takes tuples, one entry per argument: jvp(f, (x,), (dx,))")
    try:
        directions = [_operand(t) for t in tree.leaves_like(primals, tangents)]
    except ValueError as error:
        raise ValueError(f"give jvp tangents shaped like the primals; {error}") from None
    run = Run(f, primals, {}, range(len(primals)))
    run.symbolic |= any(isinstance(t, Value) for t in directions)
    moving = {x: {0: t} for x, t in zip(run.inputs, directions) if isinstance(t, Value) or t}
    slopes = [run.export(slope.get(0, 0.0)) for slope in run.forward(moving)]
    return tree.refill(run.result, map(run.export, run.outputs)), tree.refill(run.result, slopes)


class Run:
    """One call of `f` on fresh input nodes, and the part of its graph that depends on them."""

    def __init__(self, f: Function, args: Sequence[Any], kwargs: dict[str, Any], argnums: Argnums):
        positions = _positions(argnums, len(args))
        chosen = tuple(args[i] for i in positions)
        self.arguments = chosen[0] if isinstance(argnums, int) else chosen
        era = clock.new_era()
        # A Value argument gets a node of its own too, or nested calls would mix up their variables.
        self.inputs = [+x if isinstance(x, Value) else Value(x) for x in tree.leaves(chosen)]
        replaced = dict(zip(positions, tree.refill(chosen, self.inputs)))
        token = differentiating.set(True)
        try:
            self.result = f(*[replaced.get(i, arg) for i, arg in enumerate(args)], **kwargs)
        finally:
            differentiating.reset(token)
        self.outputs = [_operand(y) for y in tree.leaves(self.result)]

        # The walk stops at Values from before the call: arguments, or whatever f closes over.
        self.operands_of = lambda node: node.inputs if node._era >= era else ()
        roots = [y for y in self.outputs if isinstance(y, Value)]
        self.order = topological_order(roots, self.operands_of)
        self.symbolic = bool(tracing.get()) or any(node._era < era for node in self.order)

    def export(self, x: Any) -> Any:
        """A result as the caller gets it: always a Value, or always a float."""
        if isinstance(x, Value):
            return x if self.symbolic else x._data
        return Value(x) if self.symbolic else x

    def reverse(self, output: Any) -> list[Any]:
        """One output's derivative by each input."""
        grads = self._backpropagate(output, self.symbolic)
        slopes = [grads.get(x, 0.0) for x in self.inputs]
        self._warn_unless_finite(output, slopes)
        return [*map(self.export, slopes)] if self.symbolic else slopes

    def forward(self, tangents: dict[Any, dict[int, Any]]) -> list[dict[int, Any]]:
        """Forward mode: carry rates of change along numbered directions to the outputs."""
        for node in self.order:
            moving = [x in tangents for x in node.inputs]
            if node._op and any(moving):
                point = (node, *node.inputs) if self.symbolic else node._point
                tangent = tangents[node] = {}
                for x, partial in zip(node.inputs, node._op.partials_at(point, moving)):
                    for i, rate in tangents.get(x, {}).items():
                        tangent[i] = tangent[i] + partial * rate if i in tangent else partial * rate
        slopes = [tangents.get(output, {}) for output in self.outputs]
        for output, slope in zip(self.outputs, slopes):
            if self._warn_unless_finite(output, [*slope.values()]):
                break
        return slopes

    def _backpropagate(self, output: Any, symbolic: bool) -> dict[Value, Any]:
        if not isinstance(output, Value):
            return {}
        if len(self.outputs) == 1:
            order = dict(self.order)
        else:
            order = topological_order([output], self.operands_of)
        return backpropagate(order, dependents(self.inputs, order) if symbolic else None)

    def _warn_unless_finite(self, output: Any, slopes: list[Any]) -> bool:
        numbers = [x._data if isinstance(x, Value) else x for x in (output, *slopes)]
        if all(map(isfinite, numbers)) or tracing.get():
            return False
        fault = None
        if isinstance(output, Value):
            fault = find_fault(output, backpropagate(topological_order([output])))
        cause = fault[1] if fault else "a constant or a tangent is not, or a product overflows"
        warnings.warn(f"the result is not finite: {cause}", RuntimeWarning, stacklevel=4)
        return True


def dependents(sources: Iterable[Value], order: Iterable[Value]) -> set[Value]:
    """`sources`, and the nodes of a topological order that are computed from them."""
    found = set(sources)
    for node in order:
        if not found.isdisjoint(node.inputs):
            found.add(node)
    return found


def _like(f: Function, wrapper: Function) -> Function:
    if not callable(f):
        raise TypeError(
            f"expected a function, as in grad(f)(x), got {f!r}: a Value has .backward()"
        )
    return functools.update_wrapper(wrapper, f, updated=())


def _is_scalar(x: Any) -> bool:
    return not isinstance(x, (list, tuple, dict)) and not getattr(x, "ndim", 0)


def _operand(x: Any) -> Any:
    if x is None:
        raise TypeError("expected a number, got None: does f lack a return?")
    return x if isinstance(x, Value) else ops.real(x)


def _positions(argnums: Argnums, count: int) -> list[int]:
    wanted = [*argnums] if isinstance(argnums, Sequence) else [argnums]
    if not all(isinstance(i, int) for i in wanted):
        raise TypeError(f"argnums must be an int or a tuple of ints, got {argnums!r}")
    if not all(-count <= i < count for i in wanted) or len({i % count for i in wanted}) < len(
        wanted
    ):
        raise ValueError(
            f"argnums={argnums!r} must name distinct positional arguments, and the call has {count}"
        )
    return [i % count for i in wanted]


def _arrange(result: Any, arguments: Any, single: bool, rows: Iterator[list[Any]]) -> Any:
    """Nest one row per output as JAX does: the result's tuples and dicts, then the arguments."""
    if isinstance(result, dict):
        return {key: _arrange(item, arguments, single, rows) for key, item in result.items()}
    if isinstance(result, tuple):
        return tuple(_arrange(item, arguments, single, rows) for item in result)
    slopes = [tree.refill(arguments, next(rows)) for _ in tree.leaves(result)]

    def block(parts: list[Any]) -> Any:
        if not (tree.is_array(result) or any(map(tree.is_array, parts[:1]))):
            return tree.refill(result, parts)
        import numpy

        return numpy.array(parts).reshape(numpy.shape(result) + numpy.shape(parts)[1:])

    return block(slopes) if single else tuple(block([*parts]) for parts in zip(*slopes))
