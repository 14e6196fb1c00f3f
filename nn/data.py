"""Read users' lists, arrays and data frames into tables of finite floats, or say what is wrong."""

from array import array
from collections.abc import Iterable, Sequence
from math import isfinite, prod
from typing import Any, NamedTuple, TypeGuard

from autograd.support.floats import real
from nn.columns import Names, in_order, labels_of, positions

MOST_SPARSE_CELLS = 250_000_000  # 2 GB, once the zeros are written out
NUMBER_THE_CLASSES = "`classes, y = np.unique(y, return_inverse=True)`"


class Table(NamedTuple):
    """Rows of floats, stored flat, so that eager and compiled code share one copy."""

    cells: "memoryview[float]"
    width: int
    was_flat: bool  # given as one number per row
    extremes: tuple[float, float]
    names: Names | None = None  # of the columns, if it came from a data frame

    @property
    def height(self) -> int:
        return len(self.cells) // self.width

    def row(self, index: int) -> list[float]:
        return [*self.cells[index * self.width : (index + 1) * self.width]]

    def take(self, rows: Iterable[int]) -> "Table":
        """A table of these rows only."""
        pieces = (self.cells[row * self.width : (row + 1) * self.width] for row in rows)
        return self._replace(cells=memoryview(b"".join(pieces)).cast("d"))


def read_table(data: Any, name: str, columns: Sequence[str] | None = None) -> Table:
    """`data` holds rows of numbers, or one number per row. A frame's `columns` go by name."""
    if isinstance(data, Table):
        return data
    names = None
    if (labels := labels_of(data)) is not None:
        if columns and (order := positions(labels, columns, name)) is not None:
            labels = [labels[index] for index in order]
            data = data[labels]
        names = tuple(map(str, labels))
    if hasattr(data, "toarray"):
        data = _dense(data, name)
    if hasattr(data, "__array__"):
        import numpy

        data = numpy.asanyarray(data)
        is_plain = data.dtype.kind in "biuf" and not hasattr(data, "mask")
        if is_plain and data.ndim in (1, 2) and data.size:
            cells: Any = numpy.require(data, float, ["C", "ALIGNED", "ENSUREARRAY"]).ravel()
            if all(map(isfinite, extremes := (cells.min(), cells.max()))):
                return Table(cells.data, cells.size // len(data), data.ndim == 1, extremes, names)
        data = iter(data) if data.ndim else data.item()
    if not _is_sequence(data):
        raise TypeError(f"{name} must be a list, array or data frame of rows, got {data!r:.60}")
    if columns:
        data = (in_order(row, columns, name) for row in data)
    return _read_rows(data, name, names)


def _dense(sparse: Any, name: str) -> object:
    if prod(sparse.shape) > MOST_SPARSE_CELLS:
        raise ValueError(
            f"{name} is sparse, of shape {sparse.shape}, and would take "
            f"{8e-9 * prod(sparse.shape):,.0f} GB with its zeros: give it a part at a time, "
            f"such as {name}.tocsr()[:1000]"
        )
    return sparse.toarray()


def as_lists(data: object) -> object:
    """An array or a tensor as nested lists."""
    return data.tolist() if hasattr(data, "tolist") else data


def _is_sequence(data: object) -> TypeGuard[Iterable[object]]:
    return isinstance(data, Iterable) and not isinstance(data, (str, bytes, dict, set))


def _read_rows(rows: Iterable[object], name: str, names: Names | None) -> Table:
    cells, width, flat = array("d"), 0, False
    for index, given in enumerate(map(as_lists, rows)):
        row, flat = ([*given], False) if _is_sequence(given) else ([given], True)
        try:
            numbers = [x if type(x) is float else real(x) for x in row]
        except TypeError as error:
            problem = _text_in(row, name, names) or error
            raise ValueError(f"row {index} of {name}: {problem}") from None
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
    return Table(memoryview(cells), width, flat, (min(cells), max(cells)), names)


def _text_in(row: Sequence[object], name: str, names: Names | None) -> str | None:
    """If the row holds text, where it is and the line that turns it into numbers."""
    for column, cell in enumerate(row):
        if isinstance(cell, (str, bytes)):
            where = f" in column {names[column] if names else column!r:.60}" if row[1:] else ""
            if name.endswith("y"):
                advice = f"For class labels, write {NUMBER_THE_CLASSES}"
            else:
                advice = "For categories in a data frame, write `X = pd.get_dummies(X)`"
            return (
                f"expected a number, got {type(cell).__name__} {cell!r:.60}{where}. {advice}. "
                f"For numbers read as text, write `{name[-1]} = np.array({name[-1]}, dtype=float)`"
            )
    return None


def class_index(number: float, classes: int) -> int:
    if not (0 <= number < classes and number % 1 == 0):
        raise ValueError(f"class index {number:g} is not a whole number from 0 to {classes - 1}")
    return int(number)


def one_hot(indices: Table, classes: int, name: str = "y") -> Table:
    cells = array("d", [0.0]) * (indices.height * classes)
    for row, number in enumerate(indices.cells):
        try:
            cells[row * classes + class_index(number, classes)] = 1.0
        except ValueError as error:
            advice = _label_advice(indices, classes)
            raise ValueError(f"row {row} of {name}: {error}. {advice}") from None
    return Table(memoryview(cells), classes, False, (0.0, 1.0))


def _label_advice(indices: Table, classes: int) -> str:
    labels = {*indices.cells}
    if any(label % 1 for label in labels):
        return f"To predict one number, give the model 1 output and not {classes}"
    if len(labels) > classes:
        return f"There are {len(labels)} different labels, and the model needs an output for each"
    if min(labels) == 1 and max(labels) == classes:
        return "These labels count from 1, so write `y = np.array(y) - 1`"
    return f"To number the classes from 0, write {NUMBER_THE_CLASSES}"
