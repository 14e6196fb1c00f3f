"""The two ops that mix a block's cells: a matrix product, and a move between columns.

A block is a Value that stands for an array, so the one reverse pass differentiates blocks too.
Elementwise ops bring their rules from the op table. These two are linear maps, and all that the
pass needs of such a map is its transpose. A float stands for a block full of that number.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.simplify import new_node
from autograd.ops import Op

ROWS = 0  # as a size: however many rows a program is compiled for


class Jacobian:
    """A partial derivative that is a matrix: `grad * jacobian` applies its transpose."""

    ndim = 2  # so that a Value leaves the multiplication to this class

    def __init__(self, transpose: Callable[[Any], Any]) -> None:
        self.transpose = transpose

    def __rmul__(self, grad: Any) -> Any:
        return self.transpose(grad)


class Product(Op):
    """a @ b + bias, for a of height × depth, b of depth × width and one bias per column.

    `flip` names the operand, if any, that is stored transposed. `rows` is what ROWS usually is.
    """

    def __init__(self, height: int, width: int, depth: int, flip: str = "", rows: int = 1) -> None:
        super().__init__("product", self._constant, self._jacobians)
        self.height, self.width, self.depth, self.flip, self.rows = height, width, depth, flip, rows

    def _constant(self, a: float, b: float, bias: float = 0.0) -> Any:
        return None if self.depth == ROWS else self.depth * a * b + bias

    def _jacobians(self, *point: Any) -> list[Any]:
        height, width, depth, (_, a, b, *_) = self.height, self.width, self.depth, point

        def by_a(grad: Any) -> Any:  # grad @ bᵀ
            if self.rows < width or 1 in (width, depth):
                return new_node(Product(height, depth, width, flip="b"), grad, b)
            cells = np.arange(depth * width)  # with this many rows, a transposed copy pays off
            turn = Move(1, cells.reshape(depth, width).T.ravel(), cells, len(cells), len(cells))
            return new_node(Product(height, depth, width), grad, new_node(turn, b))

        return [
            Jacobian(by_a),
            Jacobian(lambda grad: new_node(Product(depth, width, height, flip="a"), a, grad)),
            Jacobian(lambda grad: new_node(Product(1, width, height), 1.0, grad)),
        ]


class Move(Op):
    """In each row, add column `sources[i]` to column `targets[i]` of a block that starts at 0.

    That picks, repeats, reorders or sums columns. Its transpose is the same move, backward.
    """

    def __init__(self, height: int, sources: Any, targets: Any, before: int, width: int) -> None:
        super().__init__("move", self._constant, self._jacobians)
        self.height, self.before, self.width = height, before, width  # `before` is the old width
        self.sources, self.targets = np.asarray(sources, np.int32), np.asarray(targets, np.int32)

    def _constant(self, x: float) -> Any:
        return x if self.fills_once else None

    @property
    def fills_once(self) -> bool:
        return bool((np.bincount(self.targets, minlength=self.width) == 1).all())

    def _jacobians(self, *point: Any) -> list[Any]:
        back = Move(self.height, self.targets, self.sources, self.width, self.before)
        return [Jacobian(lambda grad: new_node(back, grad))]
