"""Matrices of numbers, as blocks of text and as LaTeX."""

from collections.abc import Sequence
from operator import mul

from autograd.viz.derivation.page import beside
from autograd.viz.notation import Formula, number

Grid = Sequence[Sequence[float]]
MISSING = float("nan")  # this very object is written as a dot
MOST_ROWS, MOST_COLUMNS = 8, 4  # past these, the middle is left out
SIGNS = {"+": "+", "×": r"\cdot", "⊙": r"\odot"}
DOTS = {  # by whether a row, and whether a column, is left out
    (True, False): Formula("⋮", r"\vdots"),
    (False, True): Formula("⋯", r"\cdots"),
    (True, True): Formula("⋱", r"\ddots"),
}


def grid(numbers: Grid, digits: int) -> Formula:
    def cell(i: int | None, j: int | None) -> Formula:
        if i is None or j is None:
            return DOTS[i is None, j is None]
        x = numbers[i][j]
        return Formula("·", r"\cdot") if x is MISSING else number(x, digits)

    columns = _shown(len(numbers[0]), MOST_COLUMNS)
    cells = [[cell(i, j) for j in columns] for i in _shown(len(numbers), MOST_ROWS)]
    widths = [max(len(x.text) for x in column) for column in zip(*cells)]
    lines = ["  ".join(x.text.rjust(width) for x, width in zip(row, widths)) for row in cells]
    brackets = ["⎡⎤", *["⎢⎥"] * (len(lines) - 2), "⎣⎦"] if lines[1:] else ["[]"]
    text = "\n".join(pair[0] + line + pair[1] for line, pair in zip(lines, brackets))
    latex = r" \\ ".join(" & ".join(x.latex for x in row) for row in cells)
    return Formula(text, rf"\begin{{bmatrix}} {latex} \end{{bmatrix}}")


def _shown(length: int, most: int) -> list[int | None]:
    """The indices to show, with None for those left out."""
    return [*range(length)] if length <= most else [*range(most // 2), None, length - 1]


def in_a_row(*parts: Formula | str) -> Formula:
    """Matrices, and the signs between them, side by side."""
    formulas = [Formula(part, SIGNS[part]) if isinstance(part, str) else part for part in parts]
    blocks = [block for formula in formulas for block in (" ", formula.text)]
    return Formula(beside(*blocks[1:]), " ".join(formula.latex for formula in formulas))


def transposed(numbers: Grid) -> Grid:
    return [*zip(*numbers)]


def multiplied(left: Grid, right: Grid) -> Grid:
    columns = transposed(right)
    return [[sum(map(mul, row, column)) for column in columns] for row in left]
