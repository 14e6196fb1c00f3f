"""The gradient of one Value: a step of the chain rule for each named term on the way back."""

import math
from collections.abc import Iterator, Sequence

from autograd import ops
from autograd.support.wording import count
from autograd.viz.derivation import algebra
from autograd.viz.derivation.algebra import (
    ONE,
    Expression,
    collected,
    joined,
    negated,
    plain,
    product,
    total,
)
from autograd.viz.derivation.page import Equation, Heading, Row, remark
from autograd.viz.derivation.symbols import MOST_TERMS, Branch, Symbols
from autograd.viz.derivation.terms import Term, Terms
from autograd.viz.derivation.typesetting import Typesetter, derivative, in_numbers
from autograd.viz.notation import Formula, in_rows, name, number

MOST_STEPS = MOST_DEFINITIONS = 30  # past these, the rest is cut
STEPS_AT_EACH_END = 12
WHOLE_FORWARD = 12  # formulas. With more, only those that the steps mention are shown.
SHORT = 50  # characters


class Steps:
    """Writes the backward steps, and then what the names in them stand for."""

    def __init__(self, terms: Terms, digits: int) -> None:
        self.terms, self.digits, self.root = terms, digits, terms.root
        self.symbols, self.typeset = Symbols(terms), Typesetter(digits)
        self.mentioned: dict[Term, None] = {}  # an ordered set
        self.derived: dict[Term, Expression] = {}  # the formula of each gradient so far

    def rows(self, wrt: Term) -> list[Row]:
        self.mentioned = dict.fromkeys([wrt, self.root])
        stops = self._stops(wrt)
        cut = len(stops) - 2 * STEPS_AT_EACH_END if len(stops) > MOST_STEPS else 0
        backward: list[Row] = []
        for i, term in enumerate(stops):
            if not STEPS_AT_EACH_END <= i < STEPS_AT_EACH_END + cut:
                backward += self._step(term)
            elif i == STEPS_AT_EACH_END:
                backward.append(remark(f"... {count(cut, 'step')} left out ..."))
        if not stops:
            backward = [Equation(self.gradient(wrt), [[number(1.0)]])]
        return [Heading("Forward"), *self._forward(), Heading("Backward"), *backward]

    def gradient(self, term: Term) -> Formula:
        return self.typeset(self.symbols.gradient(term))

    def _stops(self, wrt: Term) -> list[Term]:
        """The named terms between the root and `wrt`, layer by layer."""
        reached, order = {wrt}, []
        for term in self.terms:
            if term is wrt or not reached.isdisjoint(term.operands):
                reached.add(term)
                order.append(term)
        depth = dict.fromkeys(order, 0)
        for term in reversed(order):
            below = depth[term] + self.symbols.is_named(term)
            for x in term.operands:
                if depth.get(x, below) < below:
                    depth[x] = below
        return sorted(filter(self.symbols.is_named, order[:-1]), key=depth.__getitem__)

    def _step(self, term: Term) -> list[Row]:
        """The gradient of `term`: over its branches, the sum of the gradient above × the slope."""
        symbols, uses = self.symbols, term.uses
        shown = uses if len(uses) <= MOST_TERMS else uses[: MOST_TERMS - 1]
        branches = [symbols.branch(*use) for use in shown]
        spelled = [Branch(above, symbols.by_outputs(slope, above)) for above, slope in branches]
        flows = [self._flow(branch).value for branch in branches]
        rest = _rest(term.grad, flows, len(uses) - len(shown))
        first = joined(ops.add_n, [*map(self._flow, branches), *rest])
        second = joined(ops.add_n, [*map(self._flow, spelled), *rest])
        self.derived[term] = first
        for x in (term, *symbols.mentioned(first), *symbols.mentioned(second)):
            self.mentioned[x] = None

        own = symbols.name(term)
        opening, formulas = [derivative(symbols.name(self.root), own)], [first, second]
        parts = joined(ops.add_n, [*map(_as_number, [*flows, *(x.value for x in rest)])])
        if len(uses) > 1:
            if len(algebra.addends(tidy := collected(second))) < len(second.operands):
                formulas.append(tidy)
        elif (above := branches[0].above) is not self.root:
            local = Expression(math.nan, name=derivative(symbols.name(above), own))
            opening.append(self.typeset(plain(algebra.PRODUCT, symbols.gradient(above), local)))
            slope = branches[0].slope
            parts = self._flow(Branch(above, _as_number(slope.value) if slope.op else slope))
            if term.is_net and self._is_short(above):  # δ = −(t − o) × σ′(net)
                formulas = [_times(self.derived[above], x.slope) for x in (*branches, *spelled)]
        if not rest:
            formulas += self._cancelled(spelled, second)
        if not math.isfinite(term.grad):  # tidying may have lost a 0 × ∞
            formulas = [x for x in formulas if not math.isfinite(x.value)]

        numbers = self._numbers(term.grad, [second, first], parts)
        equation = Equation(self.gradient(term), [opening, [*map(self.typeset, formulas)], numbers])
        note = remark(own, f" is repeated, so its {len(uses):,} branches add up:")
        return [note, equation] if len(uses) > 1 else [equation]

    def _cancelled(self, branches: Sequence[Branch], whole: Expression) -> list[Expression]:
        """The sum with the gradients above filled in, if much then cancels, as in p × 1 / p."""
        if not all(above in self.derived for above, _ in branches):
            return []
        filled = collected(total(product([self.derived[above], x]) for above, x in branches))
        size, before = (len([*x.symbols()]) for x in (filled, whole))
        return [filled] if 0 < size <= before / 2 else []

    def _numbers(self, grad: float, formulas: list[Expression], parts: Expression) -> list[Formula]:
        """One of the formulas with numbers put in, then its parts worked out, then the result."""
        filled = [side for x in formulas for side in in_numbers(x, grad, self.digits)]
        worked = in_numbers(parts, grad, self.digits) if parts.operands[1:] else []
        return [*filled[:1], *worked, number(grad, self.digits)]

    def _flow(self, branch: Branch) -> Expression:
        if branch.above is self.root:
            return branch.slope
        return _times(self.symbols.gradient(branch.above), branch.slope)

    def _is_short(self, term: Term) -> bool:
        """Whether the formula of this term's gradient can stand in for its symbol."""
        return term in self.derived and len(self.typeset(self.derived[term]).text) <= SHORT

    def _forward(self) -> list[Row]:
        """The given numbers, and then the formula of each name."""
        is_small = sum(bool(term.op) for term in self.symbols.named) <= WHOLE_FORWARD
        wanted = [*self.mentioned]
        formulas: dict[Term, Expression] = {}
        for term in wanted:  # which grows, as a formula may bring in more names
            if term.operands and term not in formulas and len(formulas) < MOST_DEFINITIONS:
                formulas[term] = self.symbols.formula(term)
                more = self.symbols.mentioned(formulas[term])
                wanted += [x for x in more if is_small or not x.label]
        place = {term: i for i, term in enumerate(self.terms)}

        def position(term: Term) -> float:
            """A term that is only written, such as p, comes right after its operands."""
            if term in place:
                return place[term]
            return max((place.get(x, -1) for x in term.operands), default=len(place)) + 0.5

        terms = sorted(dict.fromkeys(wanted), key=lambda term: (position(term), term.letter))
        given = [term for term in terms if not term.operands]
        rows: list[Row] = [*self._given(given)]
        if cut := len(terms) - len(given) - len(formulas):
            rows.append(remark(f"... {count(cut, 'definition')} left out ..."))
        return rows + [self._definition(term, formulas[term]) for term in terms if term in formulas]

    def _given(self, terms: Sequence[Term]) -> Iterator[Equation]:
        """x = 1, y = 2 and so on, several to a line."""
        given = [(self.symbols.name(term), number(term.data, self.digits)) for term in terms]

        def right_side(row: list[tuple[Formula, Formula]]) -> Formula:
            (_, first), *more = row
            return Formula(
                first.text + "".join(f", {a.text} = {b.text}" for a, b in more),
                first.latex + "".join(rf", \quad {a.latex} = {b.latex}" for a, b in more),
            )

        for row in in_rows(given, lambda row: len(right_side(row).text), SHORT):
            yield Equation(row[0][0], [[right_side(row)]])

    def _definition(self, term: Term, formula: Expression) -> Equation:
        sides, tidy = [self.typeset(formula)], collected(formula)
        is_cut = math.isnan(formula.value)  # dots stand for some of it
        if len(algebra.addends(tidy)) < len(algebra.addends(formula)) and not is_cut:
            sides.append(self.typeset(tidy))
        return Equation(self.symbols.name(term), [[*sides, number(term.data, self.digits)]])


def update(gradient: Formula, weight: Formula, grad: float, lr: float, digits: int) -> Equation:
    """One step of gradient descent: Δw = −η ∂L/∂w."""
    step = plain(
        algebra.PRODUCT, negated(Expression(lr, name=name("η"))), Expression(grad, name=gradient)
    )
    sides = [
        Typesetter(digits)(step),
        *in_numbers(step, step.value, digits),
        number(step.value, digits),
    ]
    return Equation(Formula("Δ" + weight.text, r"\Delta " + weight.latex), [sides])


def _times(gradient: Expression, slope: Expression) -> Expression:
    """The gradient above × a slope, with the two kept apart so that the chain rule shows."""
    if slope in (ONE, negated(ONE)):
        return gradient if slope == ONE else negated(gradient)
    return plain(algebra.PRODUCT, gradient, slope)


def _rest(grad: float, flows: Sequence[float], hidden: int) -> list[Expression]:
    """One symbol for the branches that are not shown, if there are any."""
    rest = grad - sum(flows)
    rest = 0.0 if abs(rest) < 1e-13 * sum(map(abs, flows)) else rest  # only rounding
    return [Expression(rest, name=remark(f"({hidden:,} more branches)"))] if hidden else []


def _as_number(x: float) -> Expression:
    """A result, which is rounded as a symbol's number is, and not as a constant."""
    size = Expression(abs(x), name=name("result"))
    return negated(size) if x < 0 else size
