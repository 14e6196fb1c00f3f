"""A tiny scalar autograd engine. Read `ops.py`, `backward.py` and `value.py`, in that order."""

from importlib import import_module
from os.path import dirname, exists, join
from typing import TYPE_CHECKING
from warnings import warn

from autograd.calculus.derivatives import grad, hessian, jacobian, jvp, value_and_grad
from autograd.calculus.further import (
    acos,
    acosh,
    asin,
    asinh,
    atan2,
    atanh,
    ceil,
    cosh,
    expm1,
    floor,
    hypot,
    log2,
    log10,
    logaddexp,
    logsumexp,
    sinh,
)
from autograd.calculus.lookup import take
from autograd.calculus.primitives import primitive
from autograd.calculus.special import erf, erfc, lgamma
from autograd.calculus.sums import add_n, dot
from autograd.ops import (
    atan,
    cos,
    exp,
    log,
    log1p,
    maximum,
    minimum,
    relu,
    sigmoid,
    sign,
    sin,
    softplus,
    sqrt,
    tan,
    tanh,
    where,
)  # fmt: skip
from autograd.support.grouping import group
from autograd.support.listening import TraceError
from autograd.value import Value

__all__ = [
    "GradcheckError",
    "Graph",
    "TraceError",
    "Value",
    "acos",
    "acosh",
    "add_n",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "ceil",
    "cos",
    "cosh",
    "dot",
    "draw",
    "erf",
    "erfc",
    "exp",
    "explain",
    "expm1",
    "floor",
    "grad",
    "gradcheck",
    "group",
    "hessian",
    "hypot",
    "jacobian",
    "jit",
    "jvp",
    "lgamma",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logsumexp",
    "maximum",
    "minimum",
    "primitive",
    "relu",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "softplus",
    "sqrt",
    "take",
    "tan",
    "tanh",
    "value_and_grad",
    "where",
]  # fmt: skip

if TYPE_CHECKING:
    from autograd.checking.gradcheck import GradcheckError, gradcheck
    from autograd.compiler import jit
    from autograd.viz import draw, explain
    from autograd.viz.graph import Graph
else:
    _HOMES = {
        "gradcheck": "checking.gradcheck",
        "GradcheckError": "checking.gradcheck",
        "jit": "compiler",
        "Graph": "viz.graph",
        "draw": "viz",
        "explain": "viz",
    }

    def __getattr__(name):
        """Load the upper parts on first use, so that importing the engine stays quick."""
        if name not in _HOMES:
            raise AttributeError(f"module 'autograd' has no attribute {name!r}")
        return getattr(import_module(f"autograd.{_HOMES[name]}"), name)

    def __dir__():
        return [*globals(), *_HOMES]


# pip installs two projects into one folder without a word, and this file is the other one's.
if exists(join(dirname(__file__), "differential_operators.py")):
    warn(
        "scalar-autograd was installed over the PyPI project 'autograd', which no longer works. "
        "Run `pip uninstall scalar-autograd autograd`, then install the one that you need; "
        "the README shows how to use both",
        stacklevel=2,
    )
