"""float64 and float32: how each rounds, and how closely a derivative can be checked in it."""

import math
from array import array
from typing import NamedTuple


class Precision(NamedTuple):
    """A kind of float, and the standard that a derivative is held to in it."""

    name: str
    code: str  # its letter in the `array` module
    coarseness: float  # its spacing, in spacings of float64
    smallest: float  # what is smaller may be flushed to 0
    step: float  # about the cube root of its epsilon, where rounding and curvature balance
    agreement: float  # a smaller relative gap is never wrong
    tolerance: float  # a right derivative is confirmed to this relative error
    margin: float  # a wrong one is off by this many times the error

    def ulp(self, x: float) -> float:
        """The distance from x to the next float of this kind."""
        return max(math.ulp(x) * self.coarseness, self.smallest)

    def round(self, x: float) -> float:
        return array(self.code, [x])[0]


DOUBLE = Precision("float64", "d", 1.0, 5e-324, 7e-6, agreement=1e-6, tolerance=1e-5, margin=50.0)
SINGLE = Precision(
    "float32", "f", 2.0**29, 2.0**-126, 4e-3, agreement=1e-4, tolerance=1e-3, margin=10.0
)


def total(*errors: float) -> float:
    """The size of a sum of independent errors."""
    return math.hypot(*filter(math.isfinite, errors))
