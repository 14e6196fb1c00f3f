"""Run a ufunc on arrays that hold Values: element by element, or as a reduction or a product."""

import itertools
import math
import sys
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from autograd.calculus.arrays.container import (
    Rule,
    ValueArray,
    array_of,
    as_operand,
    bare,
    each,
    given_back,
    holds_bools,
)
from autograd.calculus.arrays.elementwise import NUMBERS, ON_BOOLS, TESTS
from autograd.calculus.arrays.products import matrix_product
from autograd.calculus.arrays.special import SPECIAL
from autograd.calculus.comparisons import choose, truth_of
from autograd.calculus.refusals import caller, left_out, package_of, refusal
from autograd.calculus.sums import add_n
from autograd.support.folding import fold
from autograd.value import Operand, Value

RULES = NUMBERS | TESTS | SPECIAL
ARITHMETIC = {"add", "subtract", "multiply", "divide"}
SCALARS = {Value, float, int, np.float64}
ORDINARY = {*SCALARS, ValueArray, np.ndarray}
Axes = int | tuple[int, ...] | None


def call_ufunc(
    ufunc: np.ufunc, method: str, operands: tuple[object, ...], options: dict[str, object]
) -> object:
    """The body of `__array_ufunc__`."""
    if method == "__call__" and not options:  # the usual calls, quickly
        name, kinds = ufunc.__name__, set(map(type, operands))
        if name in RULES and kinds <= SCALARS:
            return given_back(RULES[name](*map(as_operand, operands)))
        if (name in RULES or name == "matmul") and kinds <= ORDINARY:
            result = _apply(name, operands)
            return result if result.ndim else given_back(result)
    tables = [x for x in operands if hasattr(x, "axes")]  # pandas' series and frames
    if not tables or "out" in options:
        return _with_options(ufunc, method, *operands, **options)
    if tables[1:] or method != "__call__" or ufunc.signature:
        return NotImplemented  # pandas lines up the labels, and then comes back with arrays
    labelled: Callable[..., object] = type(tables[0])
    return labelled(_with_options(ufunc, method, *operands, **options), *tables[0].axes)


def _with_options(ufunc: np.ufunc, method: str, *operands: object, **options: object) -> object:
    name = ufunc.__name__
    dtype = options.pop("dtype", None)
    if np.dtype(getattr(dtype, "type", dtype)) not in (float, object, bool):  # type: ignore[call-overload]
        raise refusal(f"numpy.{name} on Values computes in float64: leave out dtype=")
    for ignored in ("casting", "order", "subok"):
        options.pop(ignored, None)
    outputs = options.pop("out", ())
    assert isinstance(outputs, tuple)
    if name.endswith("(vectorized)"):  # the user's own function, from np.vectorize or frompyfunc
        return given_back(getattr(ufunc, method)(*map(bare, operands), **options))
    if name == "divmod":
        return np.floor_divide(*operands), np.remainder(*operands)  # type: ignore[call-overload]
    if not ((name in RULES and method in METHODS) or (name == "matmul" and not options)):
        function = f"numpy.{name}" if getattr(np, name, None) is ufunc else f"the ufunc {name}"
        raise left_out(function if method == "__call__" else f"{function}.{method}")
    if method == "__call__" and "where" in options:
        options["unchanged"] = outputs[0] if outputs else math.nan
    result = METHODS[method](ufunc, *operands, **options)
    return store(result, outputs[0]) if outputs else given_back(result)


def _call(
    ufunc: np.ufunc, *operands: object, where: object = None, unchanged: object = None
) -> np.ndarray:
    result = _apply(ufunc.__name__, operands)
    return result if where is None else each(choose, where, result, unchanged)


def _apply(name: str, operands: tuple[object, ...]) -> np.ndarray:
    if name == "matmul":
        return matrix_product(*map(bare, operands))
    rule = RULES[name]
    if name in ON_BOOLS and holds_bools(operands[0]) and holds_bools(operands[1]):
        rule = ON_BOOLS[name]
    if name in ARITHMETIC and "pandas" in sys.modules and package_of(caller()) == "pandas":
        rule = partial(_keeping_gaps, rule)
    result = each(rule, *operands)
    return np.zeros(result.shape, bool) if name in TESTS and not result.size else result


def _keeping_gaps(rule: Rule, a: Operand, b: Operand) -> Operand:
    """Missing data stays a plain NaN, which is the only kind that pandas skips."""
    is_missing = any(isinstance(x, float) and math.isnan(x) for x in (a, b))
    return math.nan if is_missing else rule(a, b)


def _reduce(
    ufunc: np.ufunc,
    array: object,
    axis: Axes = 0,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: object = True,
) -> np.ndarray:
    name = ufunc.__name__
    start = [initial] if isinstance(initial, (Value, int, float, np.number)) else []
    neutral = start or ([] if ufunc.identity is None else [ufunc.identity])
    if where is not True:
        if not neutral:
            raise ValueError(f"numpy.{name}.reduce with where= needs initial= too")
        array = each(choose, where, array, neutral[0])

    def combine(lane: list[Operand]) -> Operand:
        lane = start + lane or neutral
        if not lane:
            raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
        if name == "add":
            return add_n(lane)
        if name in TESTS:
            lane = [*map(truth_of, lane)]
        is_associative = ufunc.identity is not None or name in ("maximum", "minimum")
        return fold(RULES[name], lane) if is_associative else reduce(RULES[name], lane)

    lanes, kept = _lanes(bare(array), axis)
    result = array_of([*map(combine, lanes)], kept)
    return result if keepdims else bare(result).squeeze(axis if kept else None)


def _lanes(array: np.ndarray, axis: Axes) -> tuple[list[list[Operand]], tuple[int, ...]]:
    """The elements that go into each result, and the results' shape with all axes kept."""
    if axis is None or not array.ndim:
        return [array.ravel().tolist()], (1,) * array.ndim
    axes = np.ravel(axis).tolist()
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    axes = [i % array.ndim for i in axes]
    kept = tuple(1 if i in axes else size for i, size in enumerate(array.shape))
    length = math.prod(array.shape[i] for i in axes)
    return moved.reshape(math.prod(kept), length).tolist(), kept


def _accumulate(ufunc: np.ufunc, array: object, axis: int = 0) -> np.ndarray:
    moved = np.moveaxis(bare(array), axis, -1)
    lanes, _ = _lanes(moved, -1)
    rule = RULES[ufunc.__name__]
    first = truth_of if ufunc.__name__ in TESTS else as_operand
    running = [x for lane in lanes for x in itertools.accumulate(map(first, lane), rule)]
    return np.moveaxis(bare(array_of(running, moved.shape)), -1, axis)


def _outer(ufunc: np.ufunc, a: object, b: object) -> np.ndarray:
    a, b = bare(a), bare(b)
    return _call(ufunc, a.reshape(a.shape + (1,) * b.ndim), b)


def _at(ufunc: np.ufunc, target: np.ndarray, index: object, *operands: object) -> None:
    _require_room(target)
    np.frompyfunc(RULES[ufunc.__name__], ufunc.nin, 1).at(bare(target), index, *map(bare, operands))  # type: ignore[arg-type]


METHODS: dict[str, Callable[..., np.ndarray | None]] = {
    "__call__": _call,
    "reduce": _reduce,
    "accumulate": _accumulate,
    "outer": _outer,
    "at": _at,
}


def store(result: np.ndarray | None, target: np.ndarray) -> np.ndarray:
    """Write into the array of `out=`, or into the left side of `+=`."""
    assert result is not None
    if result.dtype == object:
        _require_room(target)
    bare(target)[...] = bare(result)
    if target.dtype == object and type(target) is not ValueArray:
        return target.view(ValueArray)
    return target


def _require_room(target: np.ndarray) -> None:
    if target.dtype != object:
        raise refusal(
            f"an array of {target.dtype} cannot hold Values, so += or out= would drop their "
            "gradients: write total = total + x, or make the array with np.zeros_like(x)"
        )
