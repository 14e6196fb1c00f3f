"""Compile graphs of Values to machine code, through llvmlite.

`jit`, `fit` and `predict` share one pipeline: `trace`, `sums`, `groups`, `vectorise`, `reverse`,
`lowering`, `schedule` and `llvm`. docs/compiler-stages.md follows one function through them.
`front` leads from a call of a Python function to that pipeline, and back.
"""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])


def jit(f: Function) -> Function:
    """`f` as machine code. It gives the numbers that `f` gives, or raises TraceError.

    It follows the variables that `f` reads, and carries out `backward()`, an optimiser's `step()`
    and writes to `.data` and `.grad`. It refuses `if x > 0`, random draws and other writes.
    """
    require_extra()
    from autograd.compiler.front.function import wrap

    return cast(Function, wrap(f))


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("numpy", "llvmlite")))


def require_extra() -> None:
    if not is_installed():
        raise ImportError(
            "compiling needs NumPy and llvmlite, the jit extra: run `pip install numpy llvmlite`, "
            'or `pip install ".[jit]"` in a clone of scalar-autograd'
        )
