"""The op table: each operation's name, value, partial derivatives and notation, declared once.

A partial is a function of `(result, *operands)`. It uses only the ops below and never branches,
so the same rule gives a number on floats, and on Values a graph to differentiate or compile.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from numbers import Number
from typing import Any, Self, TypeVar, overload

from autograd import ieee

Rule = Callable[..., Any]


class Node:
    """What the op table and the backward pass know of a `Value`."""

    __slots__ = ("_data", "_op", "_point", "inputs")
    _data: float
    _op: Op | None  # None for a leaf
    _point: tuple[float, ...]  # (result, *operands), as they were when the op ran
    inputs: tuple[Self | float, ...]

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Self:
        raise NotImplementedError


N = TypeVar("N", bound=Node)


def real(x: Any) -> float:
    """Any real number as a Python float."""
    if isinstance(x, (float, int)):
        return float(x)
    number: Any = x.item() if getattr(x, "shape", None) == () else x
    if isinstance(number, complex) or not isinstance(number, Number):
        advice = "use it as it is, or take its .data" if isinstance(x, Node) else "pass a float"
        raise TypeError(f"expected a real number, got {type(x).__name__} {x!r:.60}: {advice}")
    return float(number)  # type: ignore[arg-type]


class Op:
    """An operation. It returns a float given numbers, and a Value given any Value.

    Given NumPy arrays, it applies to each element.
    """

    def __init__(
        self,
        name: str,
        value: Callable[..., float],
        *partials: Rule,
        all_partials: Callable[[tuple[Any, ...]], Sequence[Any]] | None = None,
        written: str = "",
        doc: str = "",
    ) -> None:
        self.name = name
        self.value = value
        self.partials = partials  # one rule per operand, or, for any number of operands,
        self.all_partials = all_partials  # one rule from (result, *operands) to every partial
        self.written = written  # a template over the operands; by default name(a, b, ...)
        self.__doc__ = doc or self.__doc__

    @overload
    def __call__(self, *operands: float) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *operands: N | float) -> N: ...
    @overload
    def __call__(self, *operands: Any) -> Any: ...
    def __call__(self, *operands: Any) -> Any:
        try:
            for x in operands:
                if type(x) is not float:
                    return self._on_any(operands)
            return self.value(*operands)
        except TypeError:  # counting only now keeps the usual call quick
            if self.partials and len(operands) != len(self.partials):
                advice = "" if self in TABLE.values() else ": give primitive() a partial for each"
                counts = f"takes {len(self.partials)} operand(s), got {len(operands)}"
                raise TypeError(f"{self.name} {counts}{advice}") from None
            raise

    def _on_any(self, operands: tuple[Any, ...]) -> Any:
        node = None
        for x in operands:
            if isinstance(x, Node):
                node = x
            elif getattr(x, "ndim", 0):
                import numpy

                return numpy.array(numpy.frompyfunc(self, len(operands), 1)(*operands).tolist())
        return self.value(*map(real, operands)) if node is None else node._apply(self, operands)

    def partials_at(self, point: tuple[Any, ...], needed: Iterable[object]) -> Sequence[Any]:
        """Each operand's partial at `(result, *operands)`. One not needed may be left as 0."""
        if self.all_partials:
            return self.all_partials(point)
        return [rule(*point) if need else 0.0 for rule, need in zip(self.partials, needed)]

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce_ex__(self, protocol: Any) -> Any:
        """The table's ops are copied and pickled by name, as functions are."""
        names = [name for name, op in TABLE.items() if op is self]
        return names[0] if names else super().__reduce_ex__(protocol)


# fmt: off
add: Op = Op("+", operator.add, lambda y, a, b: 1.0, lambda y, a, b: 1.0, written="{} + {}")
subtract: Op = Op("-", operator.sub, lambda y, a, b: 1.0, lambda y, a, b: -1.0, written="{} − {}")
multiply: Op = Op("*", operator.mul, lambda y, a, b: b, lambda y, a, b: a, written="{} × {}")
divide: Op = Op("/", ieee.divide, lambda y, a, b: divide(1.0, b), lambda y, a, b: -divide(y, b),
                written="{} / {}")
power: Op = Op("**", ieee.power, lambda y, a, b: monomial(b, a, b - 1.0),
               lambda y, a, b: y * log_base(a), written="{}^{}")
negative: Op = Op("neg", operator.neg, lambda y, x: -1.0, written="−{}")
positive: Op = Op("pos", operator.pos, lambda y, x: 1.0, written="+{}")
absolute: Op = Op("abs", abs, lambda y, x: sign(x))

exp: Op = Op("exp", ieee.exp, lambda y, x: y, doc="e to the power x.")
log: Op = Op("log", ieee.log, lambda y, x: divide(1.0, x), doc="The natural logarithm.")
log1p: Op = Op("log1p", ieee.log1p, lambda y, x: divide(1.0, 1.0 + x),
               doc="log(1 + x), accurate for a tiny x.")
sqrt: Op = Op("sqrt", ieee.sqrt, lambda y, x: divide(0.5, y), doc="The square root.")
sin: Op = Op("sin", ieee.sin, lambda y, x: cos(x), doc="The sine of x radians.")
cos: Op = Op("cos", ieee.cos, lambda y, x: -sin(x), doc="The cosine of x radians.")
tan: Op = Op("tan", ieee.tan, lambda y, x: 1.0 + y * y, doc="The tangent of x radians.")
atan: Op = Op("atan", math.atan, lambda y, x: 1.0 / (1.0 + x * x), doc="The inverse tangent.")
tanh: Op = Op("tanh", math.tanh, lambda y, x: tanh_slope(x), doc="The hyperbolic tangent.")
sigmoid: Op = Op("sigmoid", ieee.sigmoid, lambda y, x: sigmoid_slope(x), written="σ({})",
                 doc="The logistic function, 1 / (1 + exp(-x)).")
relu: Op = Op("relu", lambda x: 0.0 if x <= 0.0 else x, lambda y, x: sign(y),
              doc="max(x, 0). Its slope at 0 is 0.")
softplus: Op = Op("softplus", ieee.softplus, lambda y, x: sigmoid(x),
                  doc="log(1 + exp(x)), a smooth relu.")

maximum: Op = Op("maximum", ieee.maximum, lambda y, a, b: step(a - b), lambda y, a, b: step(b - a),
                 doc="The larger of a and b. A tie splits the gradient evenly.")
minimum: Op = Op("minimum", ieee.minimum, lambda y, a, b: step(b - a), lambda y, a, b: step(a - b),
                 doc="The smaller of a and b. A tie splits the gradient evenly.")
where: Op = Op("where", lambda c, a, b: a if c > 0 else b, lambda y, c, a, b: 0.0,
               lambda y, c, a, b: where(c, 1.0, 0.0), lambda y, c, a, b: where(c, 0.0, 1.0),
               doc="where(c, a, b) is a if c > 0, else b.")

# Fan-out copies forward. Backward, the pass adds up whatever flows into a node: no rule is needed.
repeat: Op = Op("repeat", operator.pos, lambda y, x: 1.0)
branch: Op = Op("branch", operator.pos, lambda y, x: 1.0)

# The rest serve the rules above. Written as y(1 - y) and 1 - y², the slopes would round to 0 in
# the tails. monomial is c·aᵇ, but 0 whenever c is, so that x**0 has every derivative at 0.
sigmoid_slope: Op = Op("σ′", ieee.sigmoid_slope, lambda y, x: -y * tanh(0.5 * x))
tanh_slope: Op = Op("tanh′", lambda x: 4.0 * ieee.sigmoid_slope(2.0 * x),
                    lambda y, x: -2.0 * y * tanh(x))
monomial: Op = Op("monomial", lambda c, a, b: c * ieee.power(a, b) if c else 0.0,
                  lambda y, c, a, b: power(a, b), lambda y, c, a, b: monomial(c * b, a, b - 1.0),
                  lambda y, c, a, b: y * log_base(a), written="{} × {}^{}")
log_base: Op = Op("log₀", lambda a: ieee.log(a) if a else 0.0,  # 0ᵇ does not change with b
                  lambda y, a: divide(1.0, a), written="log({})")
sign: Op = Op("sign", ieee.sign, lambda y, x: 0.0)
step: Op = Op("step", lambda x: 0.5 + 0.5 * ieee.sign(x), lambda y, x: 0.0)
# fmt: on


def _dot_value(*operands: float) -> float:
    n = len(operands) // 2
    products = map(operator.mul, operands[:n], operands[n:])
    return sum(products, operands[-1] if len(operands) % 2 else 0.0)


def _dot_partials(point: tuple[Any, ...]) -> Sequence[Any]:
    """For (y, *ws, *xs, bias): each w has its x, each x has its w, and the optional bias has 1."""
    n = (len(point) - 1) // 2
    return point[n + 1 : 2 * n + 1] + point[1 : n + 1] + (() if len(point) % 2 else (1.0,))


dot: Op = Op("dot", _dot_value, all_partials=_dot_partials)
add_n: Op = Op("add_n", lambda *xs: sum(xs, 0.0), all_partials=lambda p: [1.0] * (len(p) - 1))

TABLE = {name: op for name, op in globals().items() if isinstance(op, Op)}


def primitive(name: str, value: Callable[..., float], *partials: Rule) -> Op:
    """Make an op from its value on floats and one partial derivative per operand.

    Each partial takes `(result, *operands)`. Write it with this library's functions, and it
    works at higher orders too:

        erf = primitive("erf", math.erf, lambda y, x: 2 / math.sqrt(math.pi) * exp(-x * x))
    """
    if not (isinstance(name, str) and partials and all(map(callable, (value, *partials)))):
        raise TypeError(
            "expected primitive(name, value function, one partial function per operand)"
        )

    def checked_value(*operands: float) -> float:
        if len(operands) != len(partials):
            raise TypeError  # the op words the message
        return real(value(*operands))

    def checked(partial: Rule) -> Rule:
        def rule(*point: Any) -> Any:
            try:
                slope = partial(*point)
            except (ZeroDivisionError, OverflowError):
                return math.nan  # so that the pass can name the op at fault
            return slope if isinstance(slope, Node) else real(slope)

        return rule

    return Op(name, checked_value, *map(checked, partials))
