"""`explain`: the chain rule written out, in symbols and then in numbers."""

import math
from collections.abc import Sequence
from typing import Generic, TypeVar, overload

from autograd.support.floats import at_least_one, real
from autograd.value import Value
from autograd.viz.derivation import page
from autograd.viz.derivation.idioms import use_idioms
from autograd.viz.derivation.layers import weights_of
from autograd.viz.derivation.matrices import Matrices
from autograd.viz.derivation.page import Equation, Row, remark
from autograd.viz.derivation.steps import Steps, update
from autograd.viz.derivation.terms import Terms
from autograd.viz.derivation.typesetting import derivative
from autograd.viz.graph import check_root
from autograd.viz.notation import MOST_DIGITS, name, number, symbol

Matrix = list[list[float]]
Grad = TypeVar("Grad", bound=float | Matrix, covariant=True)


class Explanation(Generic[Grad]):
    """A derivation that ends in `.grad`. It is text by `str()`, and typeset in a notebook."""

    def __init__(self, rows: Sequence[Row], grad: Grad) -> None:
        self.grad: Grad = grad
        self._rows = rows

    @property
    def latex(self) -> str:
        """An `align*` environment, to paste into a document that uses amsmath."""
        return page.as_latex(self._rows, "align*")

    def __repr__(self) -> str:
        return page.as_text(self._rows)

    def _repr_latex_(self) -> str:
        return f"$${page.as_latex(self._rows, 'aligned')}$$"


@overload
def explain(  # type: ignore[overload-overlap]
    root: Value, wrt: Value, *, digits: int = 4, lr: float | None = None
) -> Explanation[float]: ...
@overload
def explain(
    root: Value, wrt: object, *, digits: int = 4, lr: float | None = None
) -> Explanation[Matrix]: ...
def explain(
    root: Value, wrt: object, *, digits: int = 4, lr: float | None = None
) -> Explanation[float | Matrix]:
    """Derive d root / d wrt by the chain rule, in symbols and then in numbers.

    `wrt` is one Value. Or it is a layer, or the rows of a weight matrix, for the matrix form.
    Numbers get `digits` significant digits. With a learning rate `lr`, the update is added.
    """
    check_root(root, "explain")
    digits = min(at_least_one(digits, "digits"), MOST_DIGITS)
    lr = None if lr is None else real(lr)
    if isinstance(wrt, Value):
        return _explain_value(root, wrt, digits, lr)
    return _explain_matrix(root, weights_of(wrt), digits, lr)


def _explain_matrix(
    root: Value, weights: list[list[Value]], digits: int, lr: float | None
) -> Explanation[Matrix]:
    terms = Terms(root, [weight for row in weights for weight in row])
    use_idioms(terms)
    terms.join_sums()
    matrices = Matrices(terms, weights, digits)
    numbers = [grad for row in matrices.grad for grad in row]
    return Explanation([*matrices.rows(lr), *_warning(terms, numbers)], matrices.grad)


def _explain_value(root: Value, wrt: Value, digits: int, lr: float | None) -> Explanation[float]:
    terms = Terms(root, [wrt])
    use_idioms(terms)
    terms.skip_ones()
    terms.join_sums()
    steps, term = Steps(terms, digits), terms.by_serial.get(wrt.serial)
    if not term:
        top, bottom = steps.symbols.name(terms.root), symbol(wrt.label or "wrt")
        note = remark(top, " was not computed from ", bottom, ", so")
        return Explanation([note, Equation(derivative(top, bottom), [[number(0.0)]])], 0.0)
    rows = steps.rows(term)
    if lr is not None:
        rows.append(update(steps.gradient(term), steps.symbols.name(term), term.grad, lr, digits))
    return Explanation([*rows, *_warning(terms, [term.grad])], term.grad)


def _warning(terms: Terms, grads: Sequence[float]) -> list[Row]:
    if all(map(math.isfinite, [terms.root.data, *grads])):
        return []
    return [remark("This is not finite, as ", name(terms.fault()), ".")]
