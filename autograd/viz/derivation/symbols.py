"""Which terms get a name, and each term's formula and slopes in those names.

A slope is found by running the op's own rule on stand-ins, so no derivative is written twice.
"""

import math
from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import NamedTuple, cast
from unicodedata import normalize

from autograd import ops
from autograd.backward import topological_order
from autograd.support.wording import subscript
from autograd.value import Value
from autograd.viz.derivation import algebra
from autograd.viz.derivation.algebra import ONE, Expression, collected, complement, product, total
from autograd.viz.derivation.spelling import apply, constant
from autograd.viz.derivation.terms import Term, Terms
from autograd.viz.derivation.typesetting import derivative
from autograd.viz.notation import Formula, name, symbol

MOST_TERMS = 5  # of one sum
MOST_NESTED = 4  # symbols of a nameless operand, if slopes repeat it, as they do the x of exp(x)
MOST_INLINE = 20  # symbols of any other nameless operand
MOST_IN_RULE = 30  # ops of a primitive's slope
ARITHMETIC = (ops.add_n, ops.subtract, ops.multiply, ops.divide, ops.power, ops.dot)


class Branch(NamedTuple):
    """One way up from a term: the next named term, and the slope of that along this way."""

    above: Term
    slope: Expression


class Symbols:
    """Named terms get a line of their own. The others are written out wherever they are used."""

    def __init__(self, terms: Terms) -> None:
        self.root = terms.root
        self.named = _worth_naming(terms)
        self.term_called: dict[Formula, Term] = {}
        self._names: dict[Term, Formula] = {}
        self._labels = _labels(terms, self.named)
        self._taken = {label for label, _ in self._labels.values()}

    def name(self, term: Term) -> Formula:
        """Its own name. Each row of a batch has a y₁, so the second of them is y₁[2]."""
        if term not in self._names:
            label, suffix = self._labels[term]
            text, latex, _ = symbol(label)
            self._names[term] = Formula(text + suffix, latex + suffix)
            self.term_called[self._names[term]] = term
        return self._names[term]

    def is_named(self, term: Term) -> bool:
        return term in self.named or bool(term.letter)

    def show(self, term: Term) -> Expression:
        """A term's name, or if it has none, its formula."""
        if self.is_named(term):
            return Expression(term.data, name=self.name(term))
        return self.formula(term)

    def formula(self, term: Term) -> Expression:
        if term.form:
            return term.form.formula(self.show)
        if not term.op:
            return constant(term.data)
        if term.op not in (ops.dot, ops.add_n):
            return apply(term.op, *map(self.show, term.operands))
        parts = summands(term)
        return long_sum(len(parts), lambda i: product(map(self.show, parts[i])))

    def gradient(self, term: Term) -> Expression:
        """The symbol ∂L/∂term, which for a neuron's weighted sum is δ."""
        own = self.name(term)
        if not term.is_net or f"net({term.label})" in self._taken:  # that one is δ(label)
            return Expression(term.grad, name=derivative(self.name(self.root), own))
        inner = own.text.removeprefix("net")
        if inner == own.text:
            delta = Formula(f"δ({own.text})", rf"\delta_{{{own.latex}}}")
        elif inner.startswith("("):
            inside, _, suffix = inner[1:].rpartition(")")
            delta = Formula("δ" + inner, rf"\delta_{{{name(inside).latex}}}{suffix}")
        else:
            delta = name("δ" + inner)
        return Expression(term.grad, name=delta)

    def branch(self, user: Term, index: int) -> Branch:
        """Multiply the slopes from one use of a term up to the next term that has a name."""
        slopes = [self.slope(user, index)]
        while not self.is_named(user):
            [(user, index)] = user.uses
            slopes.append(self.slope(user, index))
        return Branch(user, collected(product(reversed(slopes))))

    def slope(self, term: Term, index: int) -> Expression:
        """The derivative of `term` by one of its operands."""
        if term.form:
            return term.form.slope(self.show, index)
        if term.op is ops.add_n:
            return ONE
        assert term.op
        point = [term, *term.operands]
        stand_ins = [Value(x.data) for x in point]
        slope: object = term.op.partials(*cast(list[float], stand_ins))[index]
        if isinstance(slope, float):
            return constant(slope)
        order = topological_order([slope], stand_ins[0].serial) if isinstance(slope, Value) else []
        if not 0 < len(order) <= MOST_IN_RULE:  # a primitive whose rule takes only floats
            return self._slope_by_name(term, index)
        real = {stand_in.serial: x for stand_in, x in zip(stand_ins, point)}
        found: dict[int, Expression] = {}
        for node in order:
            if x := real.get(node.serial):  # the result is written out: exp(x), and not y
                found[node.serial] = self.formula(x) if x is term else self.show(x)
            elif node.operation and node.serial > stand_ins[0].serial:
                inputs = [
                    found[x.serial] if isinstance(x, Value) else constant(x) for x in node.inputs
                ]
                found[node.serial] = apply(node.operation, *inputs)
                if node.operation is ops.multiply:  # exp(−x²), and not exp(−x × x)
                    found[node.serial] = collected(found[node.serial])
                if node.operation is ops.subtract and not node.raw_data:  # a tie stays exact
                    found[node.serial] = found[node.serial]._replace(value=0.0)
            else:
                found[node.serial] = Expression(node.raw_data)
        return found[order[-1].serial]

    def _slope_by_name(self, term: Term, index: int) -> Expression:
        """s′(x), or with several operands ∂₁s(a, b)."""
        op = term.op
        assert op

        def value(*operands: float) -> float:
            return 1.0 * op.partials(op.value(*operands), *operands)[index]

        called = f"∂{subscript(index + 1)}{op.name}" if term.operands[1:] else op.name + "′"
        return algebra.plain(ops.Op(called, value, op.partials), *map(self.show, term.operands))

    def by_outputs(self, x: Expression, above: Term) -> Expression:
        """`x` with σ′ as y(1 − y) and tanh′ as 1 − y². The y is `above`, if that is the output."""

        def rule(part: Expression) -> Expression:
            if part.op not in (ops.sigmoid_slope, ops.tanh_slope):
                return part
            y = apply(ops.sigmoid if part.op is ops.sigmoid_slope else ops.tanh, *part.operands)
            if y == self.formula(above) and (above.label or above is not self.root):
                y = self.show(above)
            if part.op is ops.sigmoid_slope:
                return product([y, complement(y)])
            return complement(apply(ops.power, y, algebra.TWO))

        return x.rewritten(rule)

    def mentioned(self, x: Expression) -> list[Term]:
        names = [leaf.name for leaf in x.symbols()]
        return [self.term_called[called] for called in names if called in self.term_called]


def summands(term: Term) -> list[list[Term]]:
    """The factors of each part of a `dot` or an `add_n`."""
    if term.op is ops.add_n:
        return [[x] for x in term.operands]
    ws, xs, bias = ops.split_dot(tuple(term.operands))
    return [*([w, x] for w, x in zip(ws, xs)), *([b] for b in bias)]


def long_sum(length: int, part: Callable[[int], Expression]) -> Expression:
    """part(0) + part(1) + ..., with dots for the middle of a long one."""
    if length <= MOST_TERMS:
        return total(map(part, range(length)))
    dots = Expression(math.nan, name=name("⋯"))
    return algebra.plain(ops.add_n, part(0), dots, part(length - 2), part(length - 1))


def _worth_naming(terms: Terms) -> set[Term]:
    """Those with a label, leaves, those that fan out, and those too long to write in place."""
    named: set[Term] = set()
    sizes: dict[Term, float] = {}  # of the formulas that are written in place, in symbols
    for term in terms:
        parts = []
        for x in term.operands:
            size = sizes.pop(x, None) or (0.5 if x.is_constant else 1)
            if size > MOST_NESTED and (size > MOST_INLINE or not _is_linear_in(term, x)):
                size = 1
                inner = x.operands[0] if x.op is ops.negative else x
                named.add(inner)  # exp(−u) reads better than exp(u) with u = −(...)
            parts.append(size)
        if not (term.op and len(term.uses) == 1 and term.is_nameless) or term.is_net:
            named.add(term)
        else:
            if term.op is ops.add_n and len(parts) > MOST_TERMS:
                parts = [parts[0], 2, *parts[-2:]]  # as `long_sum` writes it
            is_call = len(parts) <= 1 or term.op not in ARITHMETIC
            sizes[term] = sum(parts or [1]) + is_call
    return named


def _labels(terms: Terms, named: set[Term]) -> dict[Term, tuple[str, str]]:
    """The label of each term that has a name, and the suffix that tells it from its namesakes."""
    labels = {term: term.label for term in terms if term.label}
    labels |= {term: term.letter for term in terms.lettered if not term.label}
    taken = set(map(_plainly, labels.values()))
    labels.setdefault(terms.root, "result" if "L" in taken else "L")
    spare = ("u" + subscript(i) for i in count(1) if f"u{i}" not in taken)
    labels |= {term: next(spare) for term in terms if term in named and term not in labels}
    seen, found = Counter[str](), {}
    for term, label in labels.items():
        key = _plainly(label)
        seen[key] += 1
        while seen[key] > 1 and f"{key}[{seen[key]}]" in taken:
            seen[key] += 1
        found[term] = label, f"[{seen[key]}]" * (seen[key] > 1)
    return found


def _is_linear_in(term: Term, operand: Term) -> bool:
    if term.form:
        return False
    if term.op in (ops.multiply, ops.divide):
        left, right = term.operands
        is_scaled = right.is_constant or (left.is_constant and term.op is ops.multiply)
        return is_scaled or term.op is operand.op is ops.multiply
    return term.op in (ops.add_n, ops.subtract, ops.negative)


def _plainly(label: str) -> str:
    """x1 and x₁ are typeset alike, so they count as one name."""
    return normalize("NFKC", label)
