"""NumPy's dispatch protocols, by which its functions reach our ops. It loads on first use.

`elementwise` and `special` say what each ufunc does to one element, `ufuncs` spreads that over
arrays, and `functions` has the few other functions that NumPy's own code gets wrong on objects.
"""

from autograd.calculus.arrays.container import ValueArray, array_of, each
from autograd.calculus.arrays.functions import call_function
from autograd.calculus.arrays.ufuncs import call_ufunc

__all__ = ["ValueArray", "array_of", "call_function", "call_ufunc", "each"]
