"""A layer's gradients in matrix form: δ, ∂L/∂W = δ xᵀ and ∂L/∂x = Wᵀ δ.

A layer that is used several times, as on a batch or over time, has a column of x for each use.
"""

import math
from collections.abc import Callable, Sequence

from autograd.value import Value
from autograd.viz.derivation.algebra import PRODUCT, Expression, plain, total
from autograd.viz.derivation.grids import MISSING, Grid, grid, in_a_row, multiplied, transposed
from autograd.viz.derivation.layers import Cell, Column, columns_of
from autograd.viz.derivation.page import Equation, Heading, Row, remark
from autograd.viz.derivation.symbols import Symbols
from autograd.viz.derivation.terms import Term, Terms
from autograd.viz.derivation.typesetting import Typesetter, derivative
from autograd.viz.notation import Formula, Template, chain, name, number

W, X, B, DELTA, REST = map(name, "Wxbδr")
TRANSPOSED, PRODUCT_OF = Template("@ᵀ", r"@^{\top}"), Template("@ @", r"@ \, @")
LETTERS = {*"Wxybcrtpδ", "net"}  # which the root must not share
MEANINGS = {"t": "the targets", "p": "the probabilities"}


class Matrices:
    """Writes the forward and the backward equations of the layer that has these weights."""

    def __init__(self, terms: Terms, weights: Sequence[Sequence[Value]], digits: int) -> None:
        self.digits, self.typeset = digits, Typesetter(digits, times="⊙")
        self.columns: list[Column] = columns_of(terms, weights)
        self.cells = [cell for column in self.columns for cell in column.cells if cell]
        self.has_gaps = not all(all(column.cells) for column in self.columns)
        self.symbols = Symbols(terms)
        own = self.symbols.name(terms.root)
        self.root = name("L") if own.text in LETTERS else own
        found = [[(terms.by_serial.get(w.serial), w) for w in row] for row in weights]
        self.weights = [[term.data if term else w.raw_data for term, w in row] for row in found]
        self.grad = [[term.grad if term else 0.0 for term, _ in row] for row in found]
        self.x = transposed([[x.data for x in column.inputs] for column in self.columns])
        self.delta = self._each(lambda cell: cell.delta, 0.0)

        self.net = name("net")
        self.activation: Expression | None = None
        self.activation = self._shared(self._activation)
        is_net = any(cell.term and cell.term.label.startswith("net") for cell in self.cells)
        if not (self.activation or is_net):
            self.net = name("y")

    def rows(self, lr: float | None) -> list[Row]:
        backward = [*self._delta(), *self._by_weights(), *self._by_bias(), *self._by_inputs()]
        if lr is not None:
            step = [[-lr * grad for grad in row] for row in self.grad]
            symbols = Template("−η × @", r"-\eta \cdot @").fill(derivative(self.root, W))
            numbers = in_a_row(number(-lr, self.digits), "×", self._grid(self.grad))
            backward.append(Equation(name("ΔW"), [[symbols, numbers, self._grid(step)]]))
        return [Heading("Forward"), *self._forward(), Heading("Backward"), *backward]

    def _forward(self) -> list[Row]:
        rows: list[Row] = []
        if self.root != self.symbols.name(self.symbols.root):
            rows.append(remark(self.root, " is the root."))
        if len(self.columns) > 1:
            rows.append(remark(W, f" is used {len(self.columns):,} times, with a column for each."))
        if self.has_gaps:
            rows.append(remark("A dot marks a row that ", self.root, " was not computed from."))
        symbols, numbers = PRODUCT_OF.fill(W, X), in_a_row(*map(self._grid, (self.weights, self.x)))
        if any(cell.rest for cell in self.cells):
            rest = self._each(lambda cell: sum(x.data for x in cell.rest))
            symbols = chain("+", [symbols, B if self._biases() else name("c")])
            numbers = in_a_row(numbers, "+", self._grid(rest))
            if not self._biases():
                rows.append(remark(name("c"), " holds the other terms of each sum."))
        result = self._grid(self._each(lambda cell: cell.data))
        rows.append(Equation(self.net, [[symbols], [numbers, result]]))
        if self.activation:
            outputs = self._grid(self._each(lambda cell: _output(cell).data))
            rows.append(Equation(name("y"), [[self.typeset(self.activation), outputs]]))
        return rows

    def _delta(self) -> list[Row]:
        opening, result = derivative(self.root, self.net), self._grid(self.delta)
        if not self.activation:
            known, formula = self._from_loss(lambda cell: cell.term)
            return [*known, Equation(DELTA, [[opening, *formula, result]])]
        by_output = derivative(self.root, name("y"))
        above = self._grid(self._each(lambda cell: _output(cell).grad, 0.0))
        known, formula = self._from_loss(_output)
        slopes = [
            self._shared(self._slope),
            self._shared(lambda cell: self.symbols.by_outputs(self._slope(cell), _output(cell))),
        ]
        formulas = [
            self.typeset(plain(PRODUCT, Expression(0.0, name=by_output), slope))
            for slope in slopes
            if slope
        ]
        local = self._grid(self._each(lambda cell: self._slope(cell).value))
        return [
            *known,
            Equation(by_output, [[*formula, above]]),
            Equation(DELTA, [[opening, *formulas], [in_a_row(above, "⊙", local), result]]),
        ]

    def _activation(self, cell: Cell) -> Expression | None:
        """The output's formula, if all of the sum's gradient comes through that output."""
        if not (cell.term and cell.output):
            return None
        ends = {self.symbols.branch(*use).above for use in cell.term.uses}
        return self.symbols.formula(cell.output) if ends == {cell.output} else None

    def _slope(self, cell: Cell) -> Expression:
        """The activation's derivative."""
        assert cell.term
        return total(self.symbols.branch(*use).slope for use in cell.term.uses)

    def _from_loss(self, pick: Callable[[Cell], Term | None]) -> tuple[list[Row], list[Formula]]:
        """The gradient's formula, such as p − t, if the loss comes next, and what p and t are."""
        letters: dict[str, dict[Cell, float]] = {}

        def formula(cell: Cell) -> Expression | None:
            term = pick(cell)
            if not term or len(term.uses) != 1:
                return None
            above, slope = self.symbols.branch(*term.uses[0])
            for x in self.symbols.mentioned(slope):
                if x.letter[:1] in MEANINGS and x not in (cell.term, cell.output):
                    letters.setdefault(x.letter[0], {})[cell] = x.data
            return slope if above is self.symbols.root else None

        shared = self._shared(formula)
        if not shared or self.has_gaps:
            return [], []
        rows: list[Row] = []
        for letter, numbers in letters.items():
            sides = [remark(MEANINGS[letter]), self._grid(self._each(numbers.__getitem__))]
            rows.append(Equation(name(letter), [sides]))
        return rows, [self.typeset(shared)]

    def _by_weights(self) -> list[Row]:
        symbols = PRODUCT_OF.fill(DELTA, TRANSPOSED.fill(X))
        return self._product(W, symbols, [self.delta, transposed(self.x)], self.grad)

    def _by_bias(self) -> list[Row]:
        if not (biases := self._biases()):
            return []
        grads = [[b.grad if b else 0.0] for b in biases]
        if len(self.columns) == 1:
            return self._product(B, DELTA, [self.delta], grads)
        symbols = PRODUCT_OF.fill(DELTA, Formula("𝟏", r"\mathbf{1}"))
        return self._product(B, symbols, [self.delta, [[1.0]] * len(self.columns)], grads)

    def _by_inputs(self) -> list[Row]:
        factors = [transposed(self.weights), self.delta]
        grads = [[*row] for row in multiplied(*factors)]  # for constants, which have no .grad
        for k, column in enumerate(self.columns):
            for row, x in zip(grads, column.inputs):
                row[k] = row[k] if x.is_constant else x.grad
        return self._product(X, PRODUCT_OF.fill(TRANSPOSED.fill(W), DELTA), factors, grads)

    def _product(
        self, wrt: Formula, symbols: Formula, factors: list[Grid], grads: Grid
    ) -> list[Row]:
        """∂L/∂wrt = symbols, and the rest, if the graph's `grads` hold more than that."""
        own = multiplied(*factors) if factors[1:] else factors[0]
        scale = max(abs(x) for row in own for x in row)
        rest = [
            [0.0 if abs(a - b) <= 1e-11 * scale or a == b else a - b for a, b in zip(*rows)]
            for rows in zip(grads, own)
        ]
        numbers = in_a_row(*map(self._grid, factors))
        rows: list[Row] = []
        if any(x and math.isfinite(x) for row in rest for x in row):
            rows.append(remark(wrt, " has other uses too, whose gradients add up to ", REST, ":"))
            symbols = chain("+", [symbols, REST])
            numbers = in_a_row(numbers, "+", self._grid(rest))
        sides = [symbols, numbers, self._grid(grads)]
        return [*rows, Equation(derivative(self.root, wrt), [sides])]

    def _biases(self) -> list[Term | None]:
        """Each row's bias, if all that is added to W x is one leaf a row."""
        biases: list[Term | None] = []
        for cells in zip(*(column.cells for column in self.columns)):
            rests = {tuple(cell.rest) for cell in cells if cell}
            match [*rests]:
                case []:
                    biases.append(None)
                case [[b]] if not (b.op or b.is_constant):
                    biases.append(b)
                case _:
                    return []
        return biases

    def _shared(self, formula: Callable[[Cell], Expression | None]) -> Expression | None:
        """The formula for whole vectors, if every row has the same one in its own symbols."""
        found: dict[Formula, Expression] = {}
        for cell in self.cells:
            own = formula(cell)
            if not own or not (shared := self._for_vectors(own, cell)):
                return None
            found[self.typeset(shared)] = shared
        return shared if len(found) == 1 else None

    def _for_vectors(self, formula: Expression, cell: Cell) -> Expression | None:
        letters: dict[Formula | None, Formula] = {}
        for term in self.symbols.mentioned(formula):
            if term is cell.term:
                letter = self.net
            elif term is cell.output and self.activation:
                letter = name("y")
            elif term.letter[:1] in MEANINGS:
                letter = name(term.letter[0])
            else:
                return None
            letters[self.symbols.name(term)] = letter
        if len(set(letters.values())) < len(letters) or any(
            x.name not in letters for x in formula.symbols()
        ):
            return None
        return formula.rewritten(lambda x: x._replace(name=letters[x.name]) if x.name else x)

    def _each(self, pick: Callable[[Cell], float], missing: float = MISSING) -> Grid:
        """A number for each row of W and each use."""
        return transposed(
            [[pick(c) if c else missing for c in column.cells] for column in self.columns]
        )

    def _grid(self, numbers: Grid) -> Formula:
        return grid(numbers, self.digits)


def _output(cell: Cell) -> Term:
    assert cell.output
    return cell.output
