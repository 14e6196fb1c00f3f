"""The ops that mix a block's cells: a move, a matrix product and a lookup.

Each is linear in the operands that take a gradient, and all that the reverse pass needs of a
linear map is its transpose, which is again one of these ops. So they have all higher derivatives.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.graph import Node, Term
from autograd.compiler.routes import Route, Stride
from autograd.support.calling import Function

Doubles = NDArray[np.float64]
CELL = np.arange(1)


class BlockOp(Function):
    """An op whose result has `size` cells, whatever its operands have."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    def of(self, *operands: Term) -> Term:
        """The result, in its simplest form."""
        return Node(self, operands, self.size)

    def transposes(self, *operands: Term) -> Sequence[Transpose | None]:
        """For each operand, a function from the result's gradient to that operand's share."""
        return ()


@dataclass(eq=False, repr=False)
class Constant(BlockOp):
    numbers: Doubles
    name = "constant"

    @property
    def size(self) -> int:
        return len(self.numbers)

    def of(self, *operands: Term) -> Term:
        bits = self.numbers.view(np.int64)  # which keep 0 and -0 apart
        return float(self.numbers[0]) if (bits == bits[0]).all() else super().of()


@dataclass(frozen=True, repr=False)
class Rows(BlockOp):
    """The next `height` rows of a table of data, taken in the order of the buffer "order"."""

    table: str
    height: int
    width: int
    name = "rows"

    @property
    def size(self) -> int:
        return self.height * self.width


@dataclass(eq=False, repr=False)
class Move(BlockOp):
    """Start from zeros, and add each operand's cells along its route.

    That picks, repeats, reorders, joins or sums cells. Its transpose is the same routes, backward.
    """

    length: int
    routes: Sequence[Route]
    name = "move"

    @property
    def size(self) -> int:
        return self.length

    @cached_property
    def window(self) -> tuple[int, int] | None:
        """(first, step) if this only shows a stretch of its operand, or with step 0 one cell."""
        if len(self.routes) != 1 or len(self.routes[0]) != self.size:
            return None
        _, starts, run = pattern = self.routes[0].pattern
        return (int(starts[0, 0]), run.source) if pattern.is_one_run and run.target else None

    def of(self, *operands: Term) -> Term:
        first = operands[0]
        if isinstance(first, Node):
            if first.size == self.size and self.window == (0, 1):
                return first
        elif len(operands) == 1:
            counts = np.bincount(self.routes[0].all_targets(), minlength=self.size)
            if (counts == counts[0]).all():
                return first * int(counts[0])
        return super().of(*operands)

    def transposes(self, *operands: Term) -> Sequence[Transpose | None]:
        return [
            partial(Shares, x.size, route.backward()) if isinstance(x, Node) else None
            for x, route in zip(operands, self.routes)
        ]


class Shares:
    """A gradient that is still being added up. All that is moved into it becomes a single move.

    Otherwise a wide block whose cells are read one at a time would cost its whole width for each.
    """

    def __init__(self, size: int, route: Route, grad: Term) -> None:
        self.size, self.routes, self.grads = size, [route], [grad]
        self.whole: Term = 0.0  # the shares that needed no move

    def __add__(self, other: Term | Shares) -> Shares:
        if isinstance(other, Shares):
            self.routes += other.routes
            self.grads += other.grads
        else:
            self.whole = self.whole + other
        return self

    __radd__ = __add__

    @cached_property
    def block(self) -> Term:
        return self.whole + Move(self.size, self.routes).of(*self.grads)


Transpose = Callable[[Term], Term | Shares]


@dataclass(frozen=True, repr=False)
class Product(BlockOp):
    """`count` products a @ b, of height × depth by depth × width, plus any bias for each column.

    A flipped operand is stored transposed.
    """

    count: int
    height: int
    width: int
    depth: int
    flip_a: bool = False
    flip_b: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        a = f"({self.depth}×{self.height})ᵀ" if self.flip_a else f"{self.height}×{self.depth}"
        b = f"({self.width}×{self.depth})ᵀ" if self.flip_b else f"{self.depth}×{self.width}"
        return f"product<{f'{self.count} of ' * (self.count > 1)}{a} @ {b}>"

    @property
    def size(self) -> int:
        return self.count * self.height * self.width

    def of(self, *operands: Term) -> Term:
        a, b, *bias = operands
        if isinstance(a, float) and isinstance(b, float) and not bias:
            return self.depth * a * b
        if self.flip_b and 1 in (self.width, self.depth):  # a vector is its own transpose
            return replace(self, flip_b=False).of(*operands)
        if self.flip_b and (self.height >= self.depth or (self.flip_a and self.height > 1)):
            turned = _turn(self.count, self.width, self.depth).of(b)  # the copy will pay off
            return replace(self, flip_b=False).of(a, turned, *bias)
        return super().of(*operands)

    def transposes(self, *operands: Term) -> Sequence[Transpose | None]:
        count, height, width, depth = self.count, self.height, self.width, self.depth
        a, b = operands[:2]

        def by_a(grad: Term) -> Term:  # grad @ bᵀ
            if self.flip_a:
                return Product(count, depth, height, width, self.flip_b, True).of(b, grad)
            return Product(count, height, depth, width, False, not self.flip_b).of(grad, b)

        def by_b(grad: Term) -> Term:  # aᵀ @ grad
            if self.flip_b:
                return Product(count, width, depth, height, True, self.flip_a).of(grad, a)
            return Product(count, depth, width, height, not self.flip_a).of(a, grad)

        def by_bias(grad: Term) -> Term:  # the sum of each column
            return grad if height == 1 else Product(1, 1, width, height).of(1.0, grad)

        return [by_a, by_b, by_bias][: len(operands)]


def total(block: Term, size: int) -> Term:
    """The sum of a block's cells."""
    return Move(1, [Route(CELL, CELL, Stride(size, 1, 0))]).of(block)


def spread(cell: Term, size: int) -> Term:
    """A block that is full of one cell."""
    return Move(size, [Route(CELL, CELL, Stride(size, 0, 1))]).of(cell)


@lru_cache(maxsize=16)  # so that two transposes of one block are seen to be the same
def _turn(count: int, height: int, width: int) -> Move:
    size, cells = height * width, np.arange(height * width)
    route = Route(cells.reshape(height, width).T.ravel(), cells, Stride(count, size, size))
    return Move(count * size, [route])


@dataclass(frozen=True, repr=False)
class Lookup(BlockOp):
    """In each of `count` tables of depth × width, the rows that `height` indices pick.

    Its transpose is `backward`: it adds each row of its operand to the row that the index picks.
    An index that picks no row gives NaN.
    """

    count: int
    height: int
    width: int
    depth: int
    backward: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return "put" if self.backward else "take"

    @property
    def size(self) -> int:
        return self.count * self.width * (self.depth if self.backward else self.height)

    def transposes(self, *operands: Term) -> Sequence[Transpose | None]:
        return [None, partial(replace(self, backward=not self.backward).of, operands[0])]
