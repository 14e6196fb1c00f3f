"""Find sums of products. However a user wrote one, it becomes a single `dot` or `add_n` node."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from autograd import ops
from autograd.compiler.graph import Node, Rewriter, Term, ancestors
from autograd.support.calling import Function

LONG_SUM = 4  # terms; a shorter chain of + stays as it was written


def find_sums(roots: Sequence[Term]) -> list[Term]:
    """An equal graph, in which a chain of + is one node and repeated work is done once."""
    order = ancestors(roots)
    return _Sums(roots, order)(roots, order)


class _Sums(Rewriter):
    def __init__(self, roots: Sequence[Term], order: list[Node]) -> None:
        super().__init__()
        self.uses = Counter(chain(roots, chain.from_iterable([node.inputs for node in order])))
        # A link is a partial sum that only the next + reads. One that is used again ends a chain.
        pairs = (node.inputs for node in order if node.operation is ops.add)
        self.links = {a for a, b in pairs if self.uses[a] == 1 and _continues(a, b)}

    def visit(self, node: Node, op: Function) -> Term:
        if op is ops.add_n:
            return self._sum(node.inputs)
        if op is not ops.add:
            return self.build(op, self.renew(node.inputs))
        if node in self.links:
            return node  # the end of its chain will walk back through it
        first, terms = node.inputs[0], [node.inputs[1]]
        while first in self.links and isinstance(first, Node):
            first, term = first.inputs
            terms.append(term)
        terms.reverse()
        if first == 0.0:  # as Python's sum() starts
            return self._sum(terms)
        return self._sum([first, *terms], is_chain=True)

    def _sum(self, old: Sequence[Term], is_chain: bool = False) -> Term:
        terms = self.renew(old)
        products = [x.inputs for x in terms if isinstance(x, Node) and x.operation is ops.multiply]
        is_of_nodes = products and float not in map(type, products[0])
        if len(products) > 1 or (is_of_nodes and self._is_neuron(old)):
            rest = tuple([x for x in terms if not _is(x, ops.multiply)])
            bias = (self.build(ops.add_n, rest),) if len(rest) > 1 else rest
            ws, xs = zip(*products)
            return self.build(ops.dot, ws + xs + bias)
        if len(terms) == 2:
            for was, term, other in zip(old, terms, terms[::-1]):
                if isinstance(term, Node) and term.operation is ops.dot and self.uses[was] == 1:
                    ws, xs, has_bias = ops.split_dot(term.inputs)
                    if not has_bias:
                        return self.build(ops.dot, (*ws, *xs, other))
        if not is_chain or len(terms) >= LONG_SUM:
            return self.build(ops.add_n, terms)
        total = terms[0]
        for term in terms[1:]:
            total = self.build(ops.add, (total, term))
        return total

    def _is_neuron(self, old: Sequence[Term]) -> bool:
        """Whether a sum with one product may be w * x + b, where other neurons read x too."""
        return any(
            isinstance(term, Node)
            and term.operation is ops.multiply
            and self.uses[term] == 1
            and any(self.uses[x] > 1 for x in term.inputs)
            for term in old
        )


def _is(x: Term, op: Function) -> bool:
    return isinstance(x, Node) and x.operation is op


def _continues(a: Term, b: Term) -> bool:
    """Whether a + b adds a term to the sum a. In (p + q) + (r + s), a is itself the first term."""
    if not (isinstance(a, Node) and a.operation is ops.add):
        return False
    return not _is(b, ops.add) or _is(a.inputs[1], ops.add)
