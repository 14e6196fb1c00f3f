"""Read and remake the arrays of NumPy, PyTorch and JAX, without importing any of the three.

Whoever holds such an array has imported its library, so that is found in `sys.modules`.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from autograd.checking.precision import DOUBLE, SINGLE, Precision

Nested = Any  # numbers and arrays of any library, in lists, tuples and dicts


def library(x: object) -> str | None:
    """The name of the library whose array or scalar this is, if any."""
    if type(x) is float:
        return None
    for name, kind in (
        ("numpy", "ndarray"),
        ("numpy", "generic"),
        ("torch", "Tensor"),
        ("jax", "Array"),
    ):
        if isinstance(x, getattr(sys.modules.get(name), kind, ())):
            return name
    return None


def parts(nested: Nested) -> Iterator[Nested]:
    """The numbers and the whole arrays that the containers hold."""
    if isinstance(nested, (list, tuple, dict)):
        for item in nested.values() if isinstance(nested, dict) else nested:
            yield from parts(item)
    else:
        yield nested


def mapped(change: Callable[[Nested], object], nested: Nested) -> Nested:
    """The same containers, with `change` applied to each of their `parts`."""
    if isinstance(nested, dict):
        return {key: mapped(change, item) for key, item in nested.items()}
    if isinstance(nested, (list, tuple)):
        return getattr(nested, "_make", type(nested))([mapped(change, item) for item in nested])
    return change(nested)


def readable(nested: Nested) -> Nested:
    """The same containers and numbers, with NumPy's arrays for those of the other libraries."""

    def convert(x: Nested) -> object:
        if library(x) in (None, "numpy"):
            return x
        return sys.modules["numpy"].asarray(x.detach().cpu() if library(x) == "torch" else x)

    return mapped(convert, nested)


def precision_of(nested: Nested) -> Precision:
    """That of the coarsest floats in these containers."""
    kinds = {_kind(x) for x in parts(nested)}
    if coarse := [kind for kind in kinds if "float" in kind and kind.endswith("16")]:
        raise TypeError(f"{coarse[0]} has too few digits to check a gradient in: use float32")
    return SINGLE if "float32" in kinds else DOUBLE


def _kind(x: Nested) -> str:
    return str(x.dtype).removeprefix("torch.") if library(x) else "float64"


def maker(given: Nested) -> Callable[[Sequence[float]], Nested]:
    """A function that puts new numbers into fresh containers and arrays like those `given`."""
    makers, start = [], 0
    for x in parts(given):
        size = readable(x).size if library(x) else 1
        makers.append((_part_maker(x), slice(start, start + size)))
        start += size

    def make(numbers: Sequence[float]) -> Nested:
        made = (make_part(numbers[span]) for make_part, span in makers)
        return mapped(lambda _: next(made), given)

    return make


def _part_maker(x: Nested) -> Callable[[Sequence[float]], object]:
    """Integers become floats, since they are to be nudged. All else keeps its kind."""
    name = library(x)
    if not name:
        return lambda numbers: numbers[0]
    numpy, module = sys.modules["numpy"], sys.modules[name]
    kind = _kind(x) if "float" in _kind(x) else "float64"

    def plain(numbers: Sequence[float]) -> Nested:
        return numpy.array(numbers, kind).reshape(x.shape)

    if name == "torch":
        tensor = partial(module.tensor, device=x.device, requires_grad=x.requires_grad)
        return lambda numbers: tensor(plain(numbers))
    if name == "jax":
        return lambda numbers: module.device_put(plain(numbers))
    if isinstance(x, numpy.generic):
        return lambda numbers: plain(numbers)[()]
    return lambda numbers: plain(numbers).view(type(x))


def own_gradient(
    f: Callable[..., Nested], name: str, positions: Sequence[int]
) -> Callable[..., Nested]:
    """The slopes that PyTorch or JAX works out for `f`: a row for each output."""
    module = sys.modules[name]

    def by_jax(*args: Nested) -> Nested:
        jacobian = module.jacrev(lambda *xs: _flat(module.numpy, f(*xs)), tuple(positions))(*args)
        rows = range(len(next(parts(jacobian))))
        jacobian = readable(jacobian)
        # JAX sorts the keys of a dict, which does no harm: slopes are matched by key.
        return [mapped(lambda block, j=j: block[j], jacobian) for j in rows]  # type: ignore[misc]

    def by_torch(*args: Nested) -> Nested:
        chosen = tuple(args[position] for position in positions)
        inputs = [x.requires_grad_() for x in parts(chosen)]
        rows = []
        with module.enable_grad():
            # An output that does not depend on the inputs still needs a graph to be asked.
            for y in _flat(module, f(*args)) + inputs[0].reshape(-1)[:0].sum():
                slopes = module.autograd.grad(y, inputs, retain_graph=True, materialize_grads=True)
                rows.append(mapped(partial(next, iter(slopes)), chosen))
        return rows

    return by_torch if name == "torch" else by_jax


def _flat(module: Nested, result: Nested) -> Nested:
    return module.concatenate([module.ravel(y) for y in parts(result)])
