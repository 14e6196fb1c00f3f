"""The op table, against finite differences, mpmath and NumPy."""

import itertools
import math
import sys

import mpmath as mp
import numpy as np
import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st
from strategies import kinked_programs, numbers, points, programs

import autograd as ag
from autograd import GradcheckError, Value, ops
from autograd.testing import check_gradients

operands = st.floats(0.1, 3) | st.floats(-3, -0.1)


def arity(op):
    return op.arity or 5


NAMES = [
    name for name in ops.TABLE if name in vars(ops)
]  # the others are tested in their own files
RULES = [(name, i) for name in NAMES for i in range(arity(ops.TABLE[name]))]


def check(op, **settings):
    check_gradients(op, *[operands] * arity(op), **settings)


@pytest.mark.parametrize("name", NAMES)
def test_every_op_agrees_with_finite_differences(name):
    check(ops.TABLE[name])


@pytest.mark.parametrize(("name", "index"), RULES)
def test_breaking_any_rule_by_a_hundredth_of_a_percent_fails_that_check(name, index, monkeypatch):
    op = ops.TABLE[name]
    samples = itertools.product([-1.3, 0.4, 2.1], repeat=arity(op))
    always_zero = not any(op.partials(op(*xs), *xs)[index] for xs in samples)

    def spoil(slope):
        return 1e-4 if always_zero else 1.0001 * slope

    def spoiled(y, *xs):
        return [spoil(p) if i == index else p for i, p in enumerate(original(y, *xs))]

    original, count = op.partials, arity(op)
    monkeypatch.setattr(op, "partials", spoiled)
    with pytest.raises(GradcheckError) as caught:
        check_gradients(op, *[operands] * count, phases=[Phase.generate])
    assert {c.input for c in caught.value.report.checks if c.verdict == "wrong"} == {
        f"args[{index}]"
    }


@pytest.mark.filterwarnings("ignore:some derivatives")
@pytest.mark.parametrize("graphs", [programs, kinked_programs], ids=["smooth", "kinked"])
@pytest.mark.parametrize("order", [1, 2])
def test_random_graphs_agree_with_finite_differences(graphs, order):
    verdicts = []

    @given(graphs, points)
    def run(program, point):
        f = program if order == 1 else ag.grad(program, (0, 1, 2))
        verdicts.extend(c.verdict for c in ag.gradcheck(f, *point).checks)

    run()
    assert verdicts.count("right") > 0.8 * len(verdicts)


def logistic(x):
    return 1 / (1 + mp.exp(-x))


EXACT = {
    **{name: getattr(mp, name) for name in ops.TABLE if hasattr(mp, name)},
    **dict.fromkeys(["positive", "repeat", "branch"], lambda x: x),
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "power": mp.power,
    "negative": lambda x: -x,
    "absolute": abs,
    "sigmoid": logistic,
    "relu": lambda x: max(x, 0),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "maximum": max,
    "minimum": min,
    "where": lambda c, a, b: a if c > 0 else b,
    "sigmoid_slope": lambda x: logistic(x) * logistic(-x),
    "tanh_slope": lambda x: mp.sech(x) ** 2,
    "monomial": lambda c, a, b: c * a**b,
    "log_base": mp.log,
    "step": lambda x: (1 + mp.sign(x)) / 2,
    "dot": lambda w1, w2, x1, x2, bias: w1 * x1 + w2 * x2 + bias,
    "add_n": lambda *xs: sum(xs),
}


def assert_exact_to_third_order(name, point, digits, floor):
    """Every mixed partial, by differences at so many digits that they are exact."""
    for order in range(4):
        for positions in itertools.combinations_with_replacement(range(len(point)), order):
            f = ops.TABLE[name]
            for position in positions:
                f = ag.grad(f, position)
            with mp.workdps(digits):
                counts = [positions.count(i) for i in range(len(point))]
                exact = float(mp.diff(EXACT[name], [*map(mp.mpf, point)], counts))
            assert f(*point) == pytest.approx(exact, rel=1e-12, abs=floor), (point, positions)


@pytest.mark.parametrize("name", NAMES)
def test_every_op_agrees_with_mpmath_up_to_third_order(name):
    op = ops.TABLE[name]
    candidates = [(0.7, 1.9, 2.6, 0.3, 1.1), (2.3, 0.4, -1.2, 0.9, -2.0), (-0.6, 1.4, 0.8, -1.7, 3)]
    inside = [p[: arity(op)] for p in candidates if math.isfinite(op(*p[: arity(op)]))]
    assert len(inside) >= 2
    for point in inside:
        assert_exact_to_third_order(name, point, digits=30, floor=1e-25)


TAILS = {
    "sigmoid": [-700, -40, -1e-9, 1e-9, 40, 700],
    "tanh": [-300, -20, 1e-9, 20, 300],
    "softplus": [-700, -40, 1e-9, 40, 700],
    "exp": [-700, 1e-20, 700],
    "log": [1e-90, 1 + 1e-12, 1e90],
    "log1p": [-1 + 1e-12, -1e-30, 1e-30, 1e90],
    "sqrt": [1e-100, 1e100],
    "sin": [1e-30, math.pi, 1e22],
    "cos": [1e-30, math.pi / 2, 1e22],
    "tan": [1e-30, math.pi / 2, 1e22],
    "atan": [-1e40, 1e-30, 1e8, 1e40],
    "divide": [(1e-60, 1e-60), (1e60, 1e60), (1.0, -1e-60)],
    "power": [(1e-30, 2.5), (1e30, -1.5), (1 + 1e-9, 1e9), (2.0, -900.0)],
}


@pytest.mark.parametrize(("name", "point"), [(name, p) for name in TAILS for p in TAILS[name]])
def test_values_and_derivatives_keep_their_digits_in_the_tails(name, point):
    point = point if isinstance(point, tuple) else (float(point),)
    assert_exact_to_third_order(name, point, digits=400, floor=1e-320)


@pytest.mark.parametrize("exponent", range(5))
def test_whole_powers_have_every_derivative_at_zero(exponent):
    def f(x):
        return x**exponent

    for order in range(6):
        assert f(0.0) == (math.factorial(order) if order == exponent else 0)
        f = ag.grad(f)


SPECIAL = [0.0, 1.0, 0.5, 2.0, 3.0, 1e-310, 800.0, sys.float_info.max, math.inf]
SPECIAL += [-x for x in SPECIAL] + [math.nan]
NUMPY = {name: getattr(np, name) for name in ops.TABLE if isinstance(vars(np).get(name), np.ufunc)}
NUMPY |= {"atan": np.arctan, "power": np.float_power, "softplus": lambda x: np.logaddexp(0, x)}
NUMPY |= {"relu": lambda x: np.maximum(x, 0), "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x))}


@pytest.mark.parametrize("name", NUMPY)
def test_special_numbers_give_what_numpy_gives_and_no_rule_raises(name):
    op = ops.TABLE[name]
    for point in itertools.product(SPECIAL, repeat=arity(op)):
        with np.errstate(all="ignore"):
            expected = float(NUMPY[name](*point))
        assert op(*point) == pytest.approx(expected, rel=1e-14, abs=0, nan_ok=True), point
        assert all(type(p) is float for p in op.partials(op(*point), *point))


def test_kinks_give_zero_and_ties_split_evenly():
    assert ag.grad(ag.relu)(0.0) == ag.grad(abs)(0.0) == 0
    assert ag.grad(ag.maximum, (0, 1))(2.0, 2.0) == (0.5, 0.5)
    assert ag.grad(ag.minimum, (0, 1))(2.0, 2.0) == (0.5, 0.5)


def test_an_op_applies_to_each_element_of_an_array():
    np.testing.assert_allclose(ag.exp(np.array([[0, 1], [2, 3]])), np.exp([[0, 1], [2, 3]]))
    assert [y.data for y in ag.maximum(Value(1.0), np.array([0.0, 2.0]))] == [1, 2]


@pytest.mark.parametrize("x", [8.0, 8, Value(8.0), np.ones(2)])
def test_a_wrong_number_of_operands_is_named(x):
    with pytest.raises(TypeError, match=r"log takes 1 operand\(s\), got 2$"):
        ag.log(x, 2.0)
    with pytest.raises(TypeError, match=r"maximum takes 2 operand\(s\), got 1$"):
        ag.maximum(x)


def test_a_primitive_works_in_backward_at_higher_orders_and_in_the_checker():
    erf = ag.primitive("erf", math.erf, lambda y, x: 2 / math.sqrt(math.pi) * ag.exp(-x * x))
    x = Value(0.4)
    erf(x).backward()
    assert x.grad == pytest.approx(float(mp.diff(mp.erf, 0.4)))
    assert ag.grad(ag.grad(ag.grad(erf)))(0.4) == pytest.approx(float(mp.diff(mp.erf, 0.4, 3)))
    check_gradients(erf, numbers)


def test_a_primitive_with_too_few_partials_says_what_to_add():
    hypot = ag.primitive("hypot", math.hypot, lambda y, a, b: a / y)
    with pytest.raises(TypeError, match=r"hypot takes 1 .* got 2: give primitive\(\) a partial"):
        hypot(Value(3.0), Value(4.0))
    with pytest.raises(TypeError, match="one partial function per operand"):
        ag.primitive("hypot", math.hypot)
