"""Read users' lists, arrays and data frames into tables of finite floats, or say what is wrong."""

from array import array
from collections.abc import Iterable
from math import isfinite
from typing import Any, NamedTuple

from autograd.support.floats import real


class Table(NamedTuple):
    """Rows of floats, stored flat, so that eager and compiled code share one copy."""

    cells: Any  # a memoryview of doubles
    width: int
    was_flat: bool  # given as one number per row
    extremes: tuple[float, float]

    @property
    def height(self) -> int:
        return len(self.cells) // self.width

    def row(self, index: int) -> list[float]:
        return [*self.cells[index * self.width : (index + 1) * self.width]]


def read_table(data: Any, name: str) -> Table:
    """`data` holds rows of numbers, or one number per row."""
    if hasattr(data, "__array__"):
        import numpy

        data = numpy.asanyarray(data)
        if (
            data.dtype.kind in "biuf"
            and data.ndim in (1, 2)
            and data.size
            and not hasattr(data, "mask")
        ):
            cells = numpy.require(data, float, ["C", "ALIGNED", "ENSUREARRAY"]).ravel()
            if all(map(isfinite, extremes := (cells.min(), cells.max()))):
                return Table(cells.data, cells.size // len(data), data.ndim == 1, extremes)
        data = map(_as_list, data) if data.ndim else data.item()
    if isinstance(data, (str, bytes, dict, set)) or not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a list, array or data frame of rows, got {data!r:.60}")
    return _read_rows(data, name)


def _as_list(row: Any) -> Any:
    return row.tolist() if hasattr(row, "tolist") else row


def _read_rows(rows: Iterable[Any], name: str) -> Table:
    cells, width, flat = array("d"), 0, False
    for index, row in enumerate(map(_as_list, rows)):
        flat = isinstance(row, (str, bytes, dict, set)) or not isinstance(row, Iterable)
        try:
            numbers = [x if type(x) is float else real(x) for x in ([row] if flat else row)]
        except TypeError as error:
            raise ValueError(f"row {index} of {name}: {error}") from None
        width = width or len(numbers)
        if len(numbers) != width or not width:
            raise ValueError(
                f"row {index} of {name} has {len(numbers)} numbers, expected {width or 'some'}"
            )
        if not all(map(isfinite, numbers)):
            raise ValueError(f"row {index} of {name} has a NaN or infinity: drop it or fill it in")
        cells.fromlist(numbers)
    if not cells:
        raise ValueError(f"{name} has no rows")
    return Table(memoryview(cells), width, flat, (min(cells), max(cells)))


def class_index(number: float, classes: int) -> int:
    if not (0 <= number < classes and number % 1 == 0):
        raise ValueError(f"class index {number:g} is not a whole number from 0 to {classes - 1}")
    return int(number)


def one_hot(indices: Table, classes: int) -> Table:
    cells = array("d", [0.0]) * (indices.height * classes)
    for row, number in enumerate(indices.cells):
        try:
            cells[row * classes + class_index(number, classes)] = 1.0
        except ValueError as error:
            raise ValueError(f"row {row} of y: {error}") from None
    return Table(memoryview(cells), classes, False, (0.0, 1.0))
