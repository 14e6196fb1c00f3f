"""NumPy's functions that are not ufuncs.

Most only move elements about or call ufuncs, so NumPy's own code serves. Those written here are
the ones whose code asks for floats, or looks at the numbers in a way that a trace cannot follow.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from inspect import signature

import numpy as np

from autograd import ops
from autograd.calculus import refusals
from autograd.calculus.arrays.container import ValueArray, as_operand, bare, each, given_back
from autograd.calculus.arrays.products import matrix_product
from autograd.calculus.arrays.ufuncs import Axes
from autograd.calculus.comparisons import choose, is_boolean
from autograd.support.listening import TraceError
from autograd.value import Operand, Value, unary

Function = Callable[..., object]
Array = np.ndarray
LARGEST = float(np.finfo(float).max)
NOTHING = np.empty(0)


def call_function(function: Function, args: Sequence[object], kwargs: dict[str, object]) -> object:
    """The body of `__array_function__`."""
    name = f"{function.__module__}.{function.__name__}"
    args = tuple(map(_dispatching, args))
    kwargs = {key: _dispatching(x) for key, x in kwargs.items()}
    if ours := OURS.get(name.removeprefix("numpy.")):
        result = ours(*args, **kwargs) if _accepts(ours, len(args), *kwargs) else NotImplemented
        if result is not NotImplemented:
            return given_back(result)
    try:
        return given_back(NOTHING.__array_function__(function, (Array,), args, kwargs))
    except (TypeError, ValueError, AttributeError) as error:
        if refusals.clearer(error) or refusals.OWN_WORDS.search(str(error)):
            raise refusals.left_out(name) from error
        if isinstance(error, TraceError):
            raise refusals.refusal(f"in {name}, {error}") from error
        raise


def _dispatching(x: object) -> object:
    """An argument in the form that keeps NumPy's own code coming back to us."""
    if type(x) is ValueArray:
        return x
    if isinstance(x, Value) or (isinstance(x, Array) and bare(x).dtype == object):
        return np.asarray(x).view(ValueArray)
    if type(x) in (list, tuple):
        assert isinstance(x, (list, tuple))
        for item in x:
            if isinstance(item, Array):
                bare(item)  # which refuses a masked array
    return x


@cache
def _accepts(function: Function, count: int, *keywords: str) -> bool:
    """Whether our version has the options that were given. If not, NumPy's own is tried."""
    try:
        signature(function).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


def _array(x: object) -> Array:
    """An array that dispatches, whatever `x` holds and even if it has no axes."""
    return bare(x).astype(object).view(ValueArray)


def where(condition: object, x: object, y: object, /) -> Array:
    def pick(keep: Operand, a: Operand, b: Operand) -> Operand:
        if is_boolean(a) and is_boolean(b):
            return choose(keep, a, b)
        return choose(keep, as_operand(a), as_operand(b))

    result = each(pick, condition, x, y)
    is_one_float = not result.ndim and isinstance(result.item(), float)
    if is_one_float and any(isinstance(bare(branch).item(), Value) for branch in (x, y)):
        result[()] = unary(ops.positive, result.item())  # a loss stays a Value, whichever is picked
    return result


def select(condlist: Sequence[object], choicelist: Sequence[object], default: object = 0) -> object:
    for condition, choice in reversed([*zip(condlist, choicelist, strict=True)]):
        default = where(condition, choice, default)
    return default


def dot(a: Array, b: Array) -> object:
    if np.ndim(a) > 0 and 0 < np.ndim(b) <= 2:
        return matrix_product(bare(a), bare(b))
    return NotImplemented


def _skipping_nan(reduction: Function, neutral: float) -> Function:
    def reduce(a: Array, axis: Axes = None, **options: object) -> object:
        return reduction(where(np.isnan(a), neutral, a), axis, **options)

    return reduce


def nanmean(a: Array, axis: Axes = None, *, keepdims: bool = False) -> object:
    missing = np.isnan(a)
    total = np.sum(where(missing, 0.0, a), axis, keepdims=keepdims)
    return np.divide(total, np.sum(~missing, axis, keepdims=keepdims))


def nanvar(a: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    missing = np.isnan(a)
    count, known = np.sum(~missing, axis, keepdims=True), where(missing, 0.0, a)
    deviations = where(missing, 0.0, known - np.sum(known, axis, keepdims=True) / count)
    variance = np.sum(deviations**2, axis, keepdims=True) / np.maximum(count - ddof, 0)
    return _array(variance if keepdims else np.squeeze(variance, axis))


def nanstd(a: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> object:
    return np.sqrt(nanvar(a, axis, ddof=ddof, keepdims=keepdims))


def nan_to_num(
    x: Array,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    result = where(np.isnan(x), nan, x)
    result = where(x == math.inf, LARGEST if posinf is None else posinf, result)
    result = where(x == -math.inf, -LARGEST if neginf is None else neginf, result)
    if not copy:
        x[...] = result
    return result if copy else x


def round_(a: Array, decimals: int = 0, out: None = None) -> object:
    if out is not None:
        return NotImplemented
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


def isclose(
    a: Array, b: Array, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> object:
    a, b = _array(a), _array(b)
    is_near = np.less_equal(abs(a - b), atol + rtol * abs(b)) & np.isfinite(b)
    is_same = np.less_equal(a, b) & np.less_equal(b, a)
    return is_near | is_same | (np.isnan(a) & np.isnan(b) & equal_nan)


def sinc(x: Array) -> Array:
    """Near 0, the slope of sin(t) / t is a difference that cancels, so there it is a series."""
    angle, series = math.pi * x, 1.0
    for k in range(14, 0, -2):
        series = 1.0 - series * angle * angle / (k * (k + 1))
    return where(np.less(abs(angle), 0.5), series, np.sin(angle) / angle)


def linspace(start: Array, stop: Array, num: int = 50, endpoint: bool = True) -> object:
    span = np.subtract(stop, start)
    points = np.multiply.outer(np.arange(num), span / max(num - endpoint, 1)) + start
    if endpoint and num > 1:
        points[-1] = given_back(stop)
    return points


def average(
    a: Array, axis: int | None = None, weights: Array | None = None, *, keepdims: bool = False
) -> object:
    if weights is None or np.shape(weights) != np.shape(a):
        return NotImplemented
    total = np.sum(np.multiply(a, weights), axis, keepdims=keepdims)
    return total / np.sum(weights, axis, keepdims=keepdims)


def gradient(f: Array, spacing: float = 1.0, /, *, axis: int | None = None) -> object:
    """Central differences, and one-sided ones at the ends."""
    if np.ndim(spacing):
        return NotImplemented
    if axis is None and np.ndim(f) > 1:
        return tuple(gradient(f, spacing, axis=i) for i in range(np.ndim(f)))
    f = np.moveaxis(_array(f), axis or 0, 0)
    if len(f) < 2:
        raise ValueError("numpy.gradient needs at least 2 elements along an axis")
    steps = np.concatenate([f[1:2] - f[:1], (f[2:] - f[:-2]) / 2, f[-1:] - f[-2:-1]])
    return np.moveaxis(steps / spacing, 0, axis or 0)


def cov(
    m: Array,
    y: Array | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Array:
    parts = [_array(x) for x in (m, y) if x is not None]
    rows = np.vstack([x if rowvar else x.T for x in parts])
    centred = rows - rows.mean(axis=1, keepdims=True)
    freedom = rows.shape[1] - (int(not bias) if ddof is None else ddof)
    return _array(np.squeeze(centred @ centred.T / max(freedom, 0)))


def corrcoef(x: Array, y: Array | None = None, rowvar: bool = True) -> object:
    covariance = np.atleast_2d(cov(x, y, rowvar))
    spread = np.sqrt(np.diag(covariance))
    return np.squeeze(covariance / spread[:, None] / spread)


def norm(x: Array, ord: object = None, axis: Axes = None, keepdims: bool = False) -> object:
    """NumPy's own serves for the orders that compare no numbers."""
    if ord not in (math.inf, -math.inf) or not (isinstance(axis, int) or np.ndim(x) == 1):
        return NotImplemented
    return (np.max if ord == math.inf else np.min)(abs(x), axis, keepdims=keepdims)


def count_nonzero(a: Array, axis: Axes = None, *, keepdims: bool = False) -> object:
    return np.sum(np.not_equal(a, 0.0), axis, keepdims=keepdims)


def _at_one_level(function: Function) -> Function:
    """NumPy's quantiles work on objects only for a list of levels."""

    def quantile(a: Array, q: float, *args: object, **options: object) -> object:
        if np.ndim(q):
            return NotImplemented
        return bare(function(a, [q], *args, **options))[0]

    return quantile


OURS: dict[str, Function] = {
    "where": where,
    "select": select,
    "dot": dot,
    "nansum": _skipping_nan(np.sum, 0.0),
    "nanprod": _skipping_nan(np.prod, 1.0),
    "nancumsum": _skipping_nan(np.cumsum, 0.0),
    "nancumprod": _skipping_nan(np.cumprod, 1.0),
    "nanmax": lambda a, axis=None, **options: np.fmax.reduce(a, axis, **options),
    "nanmin": lambda a, axis=None, **options: np.fmin.reduce(a, axis, **options),
    "nanmean": nanmean,
    "nanvar": nanvar,
    "nanstd": nanstd,
    "nan_to_num": nan_to_num,
    "round": round_,
    "around": round_,
    "isclose": isclose,
    "sinc": sinc,
    "linspace": linspace,
    "average": average,
    "gradient": gradient,
    "cov": cov,
    "corrcoef": corrcoef,
    "linalg.norm": norm,
    "percentile": _at_one_level(np.percentile),
    "quantile": _at_one_level(np.quantile),
    "count_nonzero": count_nonzero,
}
