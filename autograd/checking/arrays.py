"""Read and remake the arrays of NumPy, PyTorch and JAX, without importing any of the three.

Whoever holds such an array has imported its library, so that is found in `sys.modules`.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

from autograd.checking.precision import DOUBLE, SINGLE, Precision
from autograd.support import tree

KINDS = [("numpy", "ndarray"), ("numpy", "generic"), ("torch", "Tensor"), ("jax", "Array")]
FOREIGN = {"torch", "jax"}

Maker = Callable[[Sequence[float]], object]


def library(x: object) -> str | None:
    """The name of the library whose array or scalar this is, if any."""
    if type(x) is float:
        return None
    for name, kind in KINDS:
        if isinstance(x, getattr(sys.modules.get(name), kind, ())):
            return name
    return None


def libraries(nested: object) -> set[str | None]:
    return {*map(library, tree.parts(nested))}


def readable(nested: object) -> object:
    """The same containers and numbers, with NumPy's arrays for those of the other libraries."""
    return tree.map_parts(_as_numpy, nested)


def _as_numpy(x: object) -> object:
    name = library(x)
    if name not in FOREIGN:
        return x
    _dtype(x)  # refuses one that NumPy lacks
    if name == "torch":
        return sys.modules["torch"].Tensor.numpy(x, force=True)
    return sys.modules["numpy"].asarray(x)


def precision_of(nested: object) -> Precision:
    """That of the coarsest floats in these containers."""
    return SINGLE if "float32" in map(_dtype, tree.parts(nested)) else DOUBLE


def _dtype(x: object) -> str:
    """The kind of float that x has. An integer has to become a float64 to be nudged."""
    name = str(getattr(x, "dtype", "")).removeprefix("torch.")
    if name.startswith(("float16", "bfloat16", "float8")):
        raise TypeError(f"{name} has too few digits to check a gradient in: convert to float32")
    return "float32" if name == "float32" else "float64"


def maker(given: Sequence[object]) -> Callable[[Sequence[float]], list[object]]:
    """A function that puts new numbers into fresh containers and arrays like those `given`."""
    makers, start = [], 0
    for x in tree.parts(given):
        size = len(tree.leaves(_as_numpy(x)))
        makers.append((_part_maker(x), slice(start, start + size)))
        start += size

    def make(numbers: Sequence[float]) -> list[object]:
        made = (make_part(numbers[span]) for make_part, span in makers)
        return [tree.map_parts(partial(next, made), argument) for argument in given]

    return make


def _part_maker(x: object) -> Maker:
    name = library(x)
    if not name:
        return lambda numbers: numbers[0]
    numpy, module = sys.modules["numpy"], sys.modules[name]
    dtype, shape = _dtype(x), numpy.shape(x)

    def array(numbers: Sequence[float]) -> object:
        return numpy.array(numbers, dtype).reshape(shape)

    if name == "torch":
        options = {option: getattr(x, option) for option in ("device", "requires_grad")}
        return lambda numbers: module.tensor(array(numbers), **options)
    if name == "jax":
        return lambda numbers: module.device_put(array(numbers))
    return array if tree.is_array(x) else lambda numbers: numpy.dtype(dtype).type(numbers[0])
