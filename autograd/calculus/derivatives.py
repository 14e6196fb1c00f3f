"""Functions of functions: `grad`, `value_and_grad`, `jacobian`, `hessian` and `jvp`.

Results are numbers, unless they may depend on a Value from outside the call. Then they are
Values, so these functions nest. None of them changes a `.grad`.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from operator import index
from types import FunctionType
from typing import Any

from autograd.calculus import blocks
from autograd.calculus.run import Argnums, Run, operand
from autograd.support import tree

Function = Callable[..., Any]
Reading = Callable[[Run], object]


def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of a scalar function, in the structure of the argument(s) `argnums`.

    With `has_aux`, `f` returns `(number, aux)`, and the function returns `(gradient, aux)`.
    """
    return _derived(f, argnums, has_aux, _gradient)


def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Like `grad`, but it returns `(value, gradient)`, or `((value, aux), gradient)`."""
    return _derived(f, argnums, has_aux, _value_and_gradient)


def jacobian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Every output's derivative by every input, nested as the result and then the argument."""
    return _derived(f, argnums, has_aux, _jacobian)


def hessian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The second derivatives: the Jacobian of the Jacobian."""
    inner = _derived(f, argnums, has_aux, functools.partial(_jacobian, is_inner=True))
    return jacobian(inner, argnums, has_aux)


def jvp(f: Function, primals: Sequence[object], tangents: Sequence[object]) -> tuple[Any, Any]:
    """`f(*primals)`, and its rate of change as the arguments move along `tangents`."""
    if not (isinstance(primals, (tuple, list)) and isinstance(tangents, (tuple, list))):
        raise TypeError("jvp takes tuples, one entry per argument: jvp(f, (x,), (dx,))")
    try:
        directions = [operand(t) for t in tree.leaves_like(primals, tangents)]
    except ValueError as error:
        raise ValueError(f"give jvp tangents shaped like the primals; {error}") from None
    run = Run(f, primals, {}, tuple(range(len(primals))))
    slopes = run.along(directions)
    values = map(run.export, run.outputs)
    return run.finish((tree.refill(run.result, values), tree.refill(run.result, slopes)))


def _gradient(run: Run) -> object:
    return run.with_aux(run.gradient())


def _value_and_gradient(run: Run) -> object:
    gradient = run.gradient()
    return run.with_aux(run.export(run.outputs[0])), gradient


def _jacobian(run: Run, is_inner: bool = False) -> object:
    rows = run.rows()
    return run.with_aux(blocks.arrange(run.result, run.arguments, run.is_single, rows, is_inner))


def _derived(f: Function, argnums: Argnums, has_aux: bool, read: Reading) -> Function:
    """A function with the signature of `f`, which runs it and returns `read(run)`."""
    if not callable(f):
        raise TypeError(
            f"expected a function, as in grad(f)(x), got {f!r}: a Value has .backward()"
        )
    argnums = checked_argnums(argnums)

    def derivative(*args: object, **kwargs: object) -> object:
        run = Run(f, args, kwargs, argnums, has_aux)
        return run.finish(read(run))

    if isinstance(f, FunctionType):
        return functools.update_wrapper(derivative, f, updated=())
    # A deep copy goes into a partial, so the copy of a method's derivative uses the copied object.
    copyable = functools.partial(_call, f, argnums, has_aux, read)
    return functools.update_wrapper(copyable, f, updated=())


def _call(
    f: Function, argnums: Argnums, has_aux: bool, read: Reading, /, *args: object, **kwargs: object
) -> object:
    run = Run(f, args, kwargs, argnums, has_aux)
    return run.finish(read(run))


def checked_argnums(argnums: Argnums) -> Argnums:
    """What the user gave for `argnums`, as an int or a tuple of ints."""
    try:
        return tuple(map(index, argnums)) if isinstance(argnums, Iterable) else index(argnums)
    except TypeError:
        raise TypeError(f"argnums must be an int or a tuple of ints, got {argnums!r}") from None
