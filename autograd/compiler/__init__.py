"""Compile graphs of Values to machine code, through llvmlite.

`jit`, `fit` and `predict` share one pipeline: `trace`, `sums`, `groups`, `vectorise`, `reverse`,
`lowering`, `schedule` and `llvm`. docs/compiler-stages.md follows one function through them.
"""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any


def jit(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f` as machine code, traced once per argument structure. It returns numbers or arrays.

    Values that `f` closes over are read at every call, and other Python state only once. Whatever
    would tie the trace to one call's numbers, such as `if x > 0`, raises TraceError.
    """
    require_extra()
    from autograd.compiler.function import wrap

    return wrap(f)


@cache
def is_installed() -> bool:
    return all(map(find_spec, ("numpy", "llvmlite")))


def require_extra() -> None:
    if not is_installed():
        raise ImportError(
            "compiling needs NumPy and llvmlite, the jit extra: run `pip install numpy llvmlite`, "
            'or `pip install ".[jit]"` in a clone of scalar-autograd'
        )
