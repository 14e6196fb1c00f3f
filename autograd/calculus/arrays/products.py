"""`a @ b` on arrays that hold Values, with one `dot` node for each result."""

import math

import numpy as np

from autograd import ops
from autograd.calculus.arrays.container import array_of, as_operand, each, holds_bools
from autograd.calculus.comparisons import number_of, truth_of
from autograd.value import Operand, Value, blank, record

# A row or column, and its numbers. They are read once, though it meets many others.
Line = tuple[list[Operand], list[Operand]]


def matrix_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # NumPy checks the shapes, and works out the result's.
    shape = np.matmul(np.zeros(a.shape, bool), np.zeros(b.shape, bool)).shape
    rows, columns = a[None] if a.ndim == 1 else a, b[None] if b.ndim == 1 else b.swapaxes(-1, -2)
    stack = shape[: max(rows.ndim, columns.ndim) - 2]
    pairs = zip(_matrices(rows, stack), _matrices(columns, stack))
    product = array_of([_dot(row, column) for A, B in pairs for row in A for column in B], shape)
    return each(truth_of, product) if holds_bools(a) and holds_bools(b) else product


def _matrices(x: np.ndarray, stack: tuple[int, ...]) -> list[list[Line]]:
    if stack:
        x = np.broadcast_to(x, stack + x.shape[-2:])
    x = x.reshape(math.prod(stack), *x.shape[-2:])
    if x.dtype.kind in "biuf":
        return [[(line, line) for line in matrix] for matrix in x.astype(float).tolist()]
    return [[_line(elements) for elements in matrix] for matrix in x.tolist()]


def _line(elements: list[object]) -> Line:
    operands = [*map(as_operand, elements)]
    has_values = any(isinstance(x, Value) for x in operands)
    return operands, [*map(number_of, operands)] if has_values else operands


def _dot(row: Line, column: Line) -> Operand:
    (ws, w_numbers), (xs, x_numbers) = row, column
    y = ops.dot.value(*w_numbers, *x_numbers)
    if ws is w_numbers and xs is x_numbers:  # there is no Value in either
        return y
    point = (y, *w_numbers, *x_numbers)
    return record(blank(Value), y, ops.dot, (*ws, *xs), point)  # type: ignore[arg-type]
