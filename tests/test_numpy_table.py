"""Every expression of the table is right, by plain NumPy and finite differences, or is refused."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpy_expressions import BOTH, DEPENDENT, EAGER_ONLY, LEFT_OUT, NEITHER, function_of

from autograd import TraceError, jacobian, jit
from autograd.support.listening import is_tracing

# Signs and order differ between the two, so code compiled at the first is tested at the second.
FIRST = np.array([0.83, -1.27, 0.41, 1.92, -0.56, 1.13])
SECOND = np.array([-0.37, 1.58, 1.23, -1.74, 0.62, 0.88])


def skip_if_numpy_is_too_old(expression):
    """NumPy 1 has no `trapezoid`, and with it pandas' `mean` and `std` are refused."""
    needs_numpy_2 = re.search(r"np\.trapezoid|frame.*\.(mean|std)\(", expression)
    if needs_numpy_2 and np.__version__.startswith("1."):
        pytest.skip("this expression needs NumPy 2")


def assert_right(f, x, slopes, value):
    with np.errstate(all="ignore"):
        expected = f(x.copy())
        columns = [(f(x + step) - f(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]
    assert np.shape(value) == np.shape(expected)
    assert_allclose(np.array(value, float), expected, rtol=1e-12, atol=1e-14)
    assert_allclose(slopes, np.stack(columns, axis=-1), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("expression", [*BOTH, *EAGER_ONLY, *DEPENDENT])
def test_an_expression_has_numpys_value_and_its_derivative(expression):
    skip_if_numpy_is_too_old(expression)
    f = function_of(expression)
    for x in (FIRST, SECOND):
        assert_right(f, x, *jacobian(lambda x: (f(x), f(x)), has_aux=True)(x))


@pytest.mark.parametrize("expression", BOTH)
def test_an_expression_compiles_and_holds_for_other_numbers(expression):
    skip_if_numpy_is_too_old(expression)
    f = function_of(expression)

    @jit
    def compiled(x):
        assert is_tracing(), "the machine code gave NaN, so jit called f itself"
        return jacobian(f)(x), 1.0 * f(x)  # a mere view of x would not be compiled

    for x in (FIRST, SECOND):
        assert_right(f, x, *compiled(x))


@pytest.mark.parametrize("expression", [*EAGER_ONLY, *DEPENDENT])
def test_what_must_look_at_the_numbers_is_not_compiled(expression):
    with pytest.raises(TraceError, match=EAGER_ONLY.get(expression)):
        jit(jacobian(function_of(expression)))(FIRST)


@pytest.mark.parametrize(("expression", "advice"), (NEITHER | LEFT_OUT).items())
def test_what_is_left_out_is_refused_with_the_way_out(expression, advice):
    f = function_of(expression)
    f(FIRST)
    with pytest.raises(TypeError, match=advice):
        jacobian(f)(FIRST)
    with pytest.raises(TraceError, match=advice):
        jit(f)(FIRST)


def test_nineteen_in_twenty_expressions_of_a_fixed_shape_work_on_both_paths():
    assert len(set(BOTH)) >= max(150, 19 * (len(EAGER_ONLY) + len(NEITHER)))
