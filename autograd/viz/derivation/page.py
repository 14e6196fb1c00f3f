"""The lines of a derivation, and how they are laid out as text and as LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from autograd.viz.notation import Formula, in_rows

TEXT_WIDTH, LONGEST_LINE = 76, 88  # characters, of several sides and of one
LATEX_WIDTH = 54  # digits, beside the left sides, on the page of a plain article
UNBREAKABLE = 100
DEPTHS = {"(": 1, "[": 1, ")": -1, "]": -1}
DEPTHS |= dict.fromkeys(["{", r"\left", r"\begin"], UNBREAKABLE)
DEPTHS |= dict.fromkeys(["}", r"\right", r"\end"], -UNBREAKABLE)


class Heading(NamedTuple):
    title: str


class Equation(NamedTuple):
    """left = a = b = ... Each list of sides starts a line of its own, unless all of it is short."""

    left: Formula
    lines: Sequence[Sequence[Formula]]


Row = Heading | Equation | Formula  # a bare Formula is a remark


def remark(*parts: str | Formula) -> Formula:
    """A sentence from the library's own words, and formulas."""
    text = "".join(part if isinstance(part, str) else part.text for part in parts)
    latex = "".join(rf"\text{{{part}}}" if isinstance(part, str) else part.latex for part in parts)
    return Formula(text, latex)


def as_text(rows: Sequence[Row]) -> str:
    lines: list[str] = []
    for row in rows:
        if isinstance(row, Equation):
            left = row.left.text
            for sides in _packed(row, _text_width, TEXT_WIDTH - len(left)):
                blocks = [part for side in sides for part in (" = ", side.text)]
                line, left = beside("  " + left, *blocks), " " * len(left)
                first, *more = [line] if "\n" in line else _broken(line, len, LONGEST_LINE)
                lines += [first, *(f"  {left}    {rest}" for rest in more)]
        else:
            lines.append(row.title if isinstance(row, Heading) else row.text)
    return re.sub(" +$", "", "\n".join(lines), flags=re.MULTILINE)


def as_latex(rows: Sequence[Row], environment: str) -> str:
    lines: list[str] = []
    for row in rows:
        if isinstance(row, Equation):
            left = row.left.latex + " "
            for sides in _packed(row, _latex_width, LATEX_WIDTH):
                line = " = ".join(side.latex for side in sides)
                first, *more = (
                    [line] if "bmatrix" in line else _broken(line, _printed_width, LATEX_WIDTH)
                )
                lines += [f"{left}&= {first}", *(rf"&\qquad {{}}{rest}" for rest in more)]
                left = "  "
        elif isinstance(row, Heading):
            lines.append(rf"&\textbf{{{row.title}}}")
        else:
            lines.append("&" + row.latex)
    body = " \\\\\n".join(lines)
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def beside(*blocks: str) -> str:
    """Blocks of text side by side, each centred on the tallest."""
    columns = [block.split("\n") for block in blocks]
    height = max(map(len, columns))
    lines = [""] * height
    for column in columns:
        above, width = (height - 1) // 2 - (len(column) - 1) // 2, max(map(len, column))
        padded = [""] * above + column + [""] * height
        lines = [line + part.ljust(width) for line, part in zip(lines, padded)]
    return "\n".join(lines)


def _packed(
    equation: Equation, width_of: Callable[[Formula], int], room: int
) -> Iterator[list[Formula]]:
    """The sides of each line. Each is said once, though the last must be the result."""
    sides = [side for line in equation.lines for side in line]
    is_short = sum(map(width_of, sides)) < room // 2
    said = [equation.left.text]
    for line in [sides] if is_short else equation.lines:
        new = []
        for side in line:
            if side.text not in (said[-1:] if side is sides[-1] else said):
                said.append(side.text)
                new.append(side)
        yield from in_rows(new, lambda row: sum(width_of(side) + 3 for side in row), room)


def _text_width(formula: Formula) -> int:
    return max(map(len, formula.text.split("\n")))


def _latex_width(formula: Formula) -> int:
    return _text_width(formula) if "\n" in formula.text else _printed_width(formula.latex)


def _printed_width(latex: str) -> int:
    """Roughly how many digits wide this is in print."""
    latex = re.sub(r"\\(text|operatorname){(\w+)}", r"\2", latex)
    latex = re.sub(r"\\(left|right)", "", re.sub(r"(\^{[^{}]*})?[_^]{([^{}]*)}", r"\2", latex))
    latex = re.sub(r"\\(exp|sin|cos|tanh?|max|min|ln)", r"\1", latex)
    latex = re.sub(r"\\(?!t?frac)[a-zA-Z]+", "x", latex)
    latex = re.sub(r"\\t?frac{([^{}]*)}{([^{}]*)}", lambda m: max(m.groups(), key=len), latex)
    return len(re.sub(r"\\t?frac|\\,|[{} ]", "", latex)) + len(re.findall("[-+=]", latex))


def _broken(line: str, width_of: Callable[[str], int], room: int) -> list[str]:
    """A line of text or LaTeX. One that is too long is cut before the outermost + and − signs."""
    pieces = re.split("(?= [-−+] )", line)
    depths = [0, *accumulate(map(_opened, pieces[:-1]))]
    outermost = min(depths[1:], default=0)
    if outermost > UNBREAKABLE // 2:
        return [line]
    terms: list[str] = []
    for piece, depth in zip(pieces, depths):
        if terms and depth > outermost:
            terms[-1] += piece
        else:
            terms.append(piece)
    return ["".join(row) for row in in_rows(terms, lambda row: width_of("".join(row)), room)]


def _opened(piece: str) -> int:
    """How much deeper this piece ends than it starts. TeX cannot break inside braces or \\left."""
    tokens = re.findall(r"\\[a-zA-Z]+|\\.|.", piece)
    return sum(DEPTHS.get(token, 0) for token in tokens)
