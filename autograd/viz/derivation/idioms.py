"""Spot softmax and the usual losses in a graph, and write them as a textbook does.

Their graphs are shaped to avoid overflow, and op by op they would hide that the gradient is p − t.
Only the symbols change here. Each gradient's number still comes from the graph.
"""

from math import exp, fsum, isclose

from autograd import ops
from autograd.calculus import further
from autograd.viz.derivation.algebra import (
    ONE,
    Expression,
    complement,
    negated,
    plain,
    product,
    total,
)
from autograd.viz.derivation.spelling import apply
from autograd.viz.derivation.symbols import long_sum
from autograd.viz.derivation.terms import Form, Show, Term, Terms, flattened

MOST_LOGITS = 100  # of a softmax, in which every output has a slope by every logit


def use_idioms(terms: Terms) -> None:
    rows: dict[tuple[object, str], list[Term]] = {}  # by the call of a loss, and the letter
    for term in terms:
        call = term.value.group if term.value is not None else None
        match term.op:
            case ops.power if call and "(t − o)²" in call.part.name:
                rows.setdefault((call, "t"), []).extend(_plain_target(term))
            case ops.add | ops.subtract:
                for letter, x in _binary_cross_entropy(term).items():
                    rows.setdefault((call, letter), []).append(x)
            case ops.dot:
                _cross_entropy(term, terms)
            case ops.add_n:
                _softmax(term, terms)
            case further.logaddexp:
                _logsumexp(term, terms)
    for (_, letter), row in rows.items():
        terms.call(row, letter)


def _plain_target(square: Term) -> list[Term]:
    """The target in (t − o)², if that is a plain number."""
    error = square.operands[0]
    return error.operands[:1] if error.op is ops.subtract and error.operands[0].is_constant else []


def _binary_cross_entropy(term: Term) -> dict[str, Term]:
    """Write one output's −(t ln p + (1 − t) ln(1 − p)), and return the terms that need letters."""
    match term:
        case Term(
            ops.add,
            [
                Term(ops.multiply, [t, Term(ops.softplus, [Term(ops.negative, [x])])]),
                Term(ops.multiply, [rest, Term(ops.softplus, [same])]),
            ],
        ):
            p = Term(ops.sigmoid, [x], ops.sigmoid(x.data))
        case Term(
            ops.subtract,
            [
                Term(ops.multiply, [minus, Term(ops.log, [Term(ops.where, [first, x, _])])]),
                Term(ops.multiply, [rest, Term(ops.log1p, [Term(ops.where, [second, less, _])])]),
            ],
        ) if minus.is_constant and less.op is ops.negative:
            if not (0 < x.data < 1 and first.data > 0 and second.data > 0):
                return {}  # a guard against 0 ln 0 is at work
            p, t, [same] = x, Term(None, [], -minus.data), less.operands
        case _:
            return {}
    is_match = x is same and t.is_constant and rest.is_constant and rest.data == 1 - t.data
    if not (is_match and _is_sealed([term], [x])):
        return {}

    def formula(show: Show) -> Expression:
        yes = product([show(t), apply(ops.log, show(p))])
        no = product([complement(show(t)), apply(ops.log, complement(show(p)))])
        return negated(total([yes, no]))

    def slope(show: Show, index: int) -> Expression:
        error = apply(ops.subtract, show(p), show(t))
        return product([error], [show(p), complement(show(p))] if p is x else [])

    term.operands, term.form = [x], Form(formula, slope)
    return {"t": t} if p is x else {"t": t, "p": p}


def _cross_entropy(term: Term, terms: Terms) -> None:
    """Write Σ t (ln Σ exp(z) − z) as −Σ t ln p."""
    targets, gaps, bias = ops.split_dot(tuple(term.operands))
    match gaps:
        case [Term(ops.subtract, [Term(ops.log, [powers]) as log_total, _]), *_] if not bias:
            exponents = _exponents(powers)
        case _:
            return
    if [(x.op, x.operands) for x in gaps] != [(ops.subtract, [log_total, z]) for z in exponents]:
        return
    logits = _unshifted(exponents)
    if not _is_sealed([term], [*logits, *targets]):
        return
    ps, weight = _probabilities(logits, {}), fsum(t.data for t in targets)
    terms.call(targets, "t")
    terms.call(ps, "p")

    def formula(show: Show) -> Expression:
        chosen = [p for p, t in zip(ps, targets) if t.data or not t.is_constant]
        if len(chosen) == 1 and weight == 1 and all(t.is_constant for t in targets):
            return negated(apply(ops.log, show(chosen[0])))
        whole = long_sum(
            len(ps), lambda k: product([show(targets[k]), apply(ops.log, show(ps[k]))])
        )
        return negated(whole)

    def slope(show: Show, index: int) -> Expression:
        if index >= len(ps):
            return negated(apply(ops.log, show(ps[index - len(ps)])))
        scale = ONE if isclose(weight, 1.0) else Expression(weight)  # targets may be 0.33 each
        return apply(ops.subtract, product([scale, show(ps[index])]), show(targets[index]))

    term.operands, term.form = [*logits, *targets], Form(formula, slope)


def _softmax(term: Term, terms: Terms) -> None:
    """If `term` is the Σ exp(z) of a softmax, write each exp(z) / Σ exp(z) as a function of z."""
    exponents = _exponents(term)
    if not 2 <= len(exponents) <= MOST_LOGITS:
        return
    outputs = {}
    for user, _ in term.uses:
        if user.op is ops.divide and user.operands[0] in term.operands:
            outputs[term.operands.index(user.operands[0])] = user
    logits = _unshifted(exponents)
    if len(outputs) == len(term.uses) > 0 and _is_sealed([*outputs.values()], logits):
        terms.call(_probabilities(logits, outputs), "p")


def _logsumexp(term: Term, terms: Terms) -> None:
    """Write a tree of logaddexp as one ln Σ exp(z), whose slopes are the softmax."""
    if term.is_link or not any(x.is_link for x in term.operands):
        return
    logits = flattened(term, lambda x: x.is_link)
    logits.sort(key=lambda x: -1 if x.value is None else x.value.serial)
    ps = _probabilities(logits, {})
    terms.call(ps, "p")
    term.operands = logits
    term.form = Form(
        lambda show: apply(ops.log, _powers(logits, show)), lambda show, i: show(ps[i])
    )


def _powers(logits: list[Term], show: Show) -> Expression:
    return long_sum(len(logits), lambda i: apply(ops.exp, show(logits[i])))


def _probabilities(logits: list[Term], outputs: dict[int, Term]) -> list[Term]:
    """The softmax of `logits`: the graph's `outputs`, by position, and new terms for the rest."""
    largest = max(z.data for z in logits)
    powers = [exp(z.data - largest) for z in logits]
    whole = sum(powers)
    ps = [outputs.get(k) or Term(None, [], power / whole) for k, power in enumerate(powers)]

    def form(k: int) -> Form:
        def formula(show: Show) -> Expression:
            return plain(ops.divide, apply(ops.exp, show(logits[k])), _powers(logits, show))

        def slope(show: Show, i: int) -> Expression:
            p = show(ps[k])
            return product([p, complement(p) if i == k else negated(show(ps[i]))])

        return Form(formula, slope)

    for k, p in enumerate(ps):
        p.operands, p.form = logits, form(k)
    return ps


def _exponents(term: Term) -> list[Term]:
    """Each z of Σ exp(z), or none if `term` is something else."""
    is_match = term.op is ops.add_n and all(x.op is ops.exp for x in term.operands)
    return [x.operands[0] for x in term.operands] if is_match else []


def _unshifted(exponents: list[Term]) -> list[Term]:
    """The logits, if one constant was taken from them all. That changes no probability."""
    if not all(x.op is ops.subtract and x.operands[1].is_constant for x in exponents):
        return exponents
    is_shift = len({x.operands[1].data for x in exponents}) == 1
    return [x.operands[0] for x in exponents] if is_shift else exponents


def _is_sealed(results: list[Term], operands: list[Term]) -> bool:
    """Whether what lies between `operands` and `results` has no name and no other use."""
    outside, inside, waiting = set(operands), set(results), [*results]
    while waiting:
        for x in waiting.pop().operands:
            if not (x in outside or x in inside or x.is_constant):
                inside.add(x)
                waiting.append(x)
    between = inside.difference(results)
    return all(x.op and x.is_nameless and all(u in inside for u, _ in x.uses) for x in between)
