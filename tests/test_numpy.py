"""`grad` changes no value: inside `f`, comparisons, NaN and NumPy behave as they do on numbers."""

import functools
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import autograd as ag
import nn
from autograd import TraceError, Value, grad, jit, value_and_grad
from autograd.backward import topological_order
from autograd.support.listening import is_tracing

GAPS = np.array([1, math.nan, 3])


def machine_code(f):
    """`jit(f)`, but it fails where `jit` would leave a NaN to the eager function."""

    def traced(*args):
        assert is_tracing()
        return f(*args)

    return jit(traced)


@pytest.fixture(params=[lambda f: f, machine_code], ids=["eager", "compiled"])
def path(request):
    return request.param


def assert_gives(function, x, value, gradient):
    found = function(np.array(x, float) if isinstance(x, list) else x)
    assert_allclose(found[0], value, rtol=1e-14)
    assert_allclose(found[1], gradient, rtol=1e-14)


def test_equality_follows_the_number(path):
    f = value_and_grad(lambda x: np.sum(x[:, None] == x) * x[0])
    assert_gives(path(f), [1, 1, 2], 5, [5, 0, 0])
    g = path(value_and_grad(lambda xs: xs[0] * (xs[0] == xs[1]) + 10 * (xs[0] != 2 * xs[1])))
    assert (g([3.0, 3.0]), g([6.0, 3.0])) == ((13, [1, 0]), (0, [0, 0]))


def test_values_from_outside_and_new_leaves_still_compare_by_identity():
    w, twin = Value(1.0), Value(1.0)

    def f(x):
        assert w != twin and w in {w} and Value(1.0) != Value(1.0)
        assert x == w and x * 1 == x and x in [0.0, 1.0] and x != "1"
        return x

    assert grad(f)(1.0) == 1
    assert (np.stack([w, twin]) == w).tolist() == [True, False]


def test_a_lookup_by_a_number_is_refused(path):
    with pytest.raises(TypeError, match="dict"):
        path(value_and_grad(lambda x: x * {1.0: 10.0}.get(x, 0.0)))(1.0)
    square = functools.cache(lambda x: x * x)
    with pytest.raises(TypeError, match="cache"):
        grad(lambda xs: square(xs[0]) + 3 * square(xs[1]))([1.0, 1.0])
    with pytest.raises(TraceError, match="dict or set"):
        jit(lambda x, k: x if k + 1 in {2, 4} else -x)(1.0, 1)


@pytest.mark.parametrize("x", [1.0, np.float64(1.0)], ids=["Python", "NumPy"])
@pytest.mark.parametrize(
    "number",
    [
        lambda x: x,
        lambda x: 2 * x,
        lambda x: x * np.float64(2),
        lambda x: np.exp(x) + 1,
        lambda x: (x * np.ones(2))[0],
    ],
)
def test_a_comparison_is_the_kind_of_bool_that_it_would_be_on_numbers(x, number):
    def f(x):
        return x * ((number(x) > 0) + (number(x) > -1)), type(number(x) > 0)

    assert value_and_grad(f, has_aux=True)(x)[0] == f(x)


def in_a_worker(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_a_thread_that_f_starts_compares_numbers_and_refuses_lookups():
    w = Value(2.0)

    def f(x):
        assert in_a_worker(lambda: w * 1 != w * 1 and w in {w})  # which have nothing to do with x
        return in_a_worker(lambda: 3 * x if x == x * 1 else -x)

    assert value_and_grad(f)(2.0) == (6, 3)
    with pytest.raises(TypeError, match="dict"):
        grad(lambda x: x * in_a_worker(lambda: len({x, x * 1})))(2.0)


@pytest.mark.parametrize(
    "number", [lambda p: np.asarray(p)[0], lambda p: np.exp(np.array(p))[1] - 1, np.sum]
)
@pytest.mark.parametrize("point", [[1.0, 2.0], [-1.0, -2.0]])
def test_not_on_a_comparison_is_numpys_once_the_number_has_been_in_an_array(number, point):
    def f(p):
        is_positive = number(p) > 0
        return p[0] * ~is_positive

    assert value_and_grad(f)(point)[0] == f(point)


def test_adding_comparisons_that_could_be_of_either_kind_is_refused():
    def either(p):
        x = np.array(p)
        return p[0] * ((x[0] > 0) + (np.exp(x[1]) > 0))

    def counted(p):
        a, b = p
        return np.array(p).sum() * (1 * (a > 0) + (b > 0) + ((a > 0) - (a < 0)))

    with pytest.raises(TypeError, match=r"a \| b"):
        grad(either)([1.0, 2.0])
    assert value_and_grad(counted)([1.0, 2.0]) == (9, [3, 3])


def test_logic_on_the_numbers_of_an_ordinary_array_is_refused():
    def on_comparisons(x):
        x = np.asarray(x)
        return np.sum(x * np.logical_and(x > 0, x < 3)) if x[0] and x[1] else 0.0

    assert_gives(value_and_grad(on_comparisons), [2, 4], 2, [1, 0])
    with pytest.raises(TypeError, match="x != 0"):
        grad(lambda x: np.sum(x * np.logical_or(np.asarray(x), 0)))(np.array([2.0, 4.0]))


def test_the_warning_says_why_nan_to_num_left_a_nan():
    with pytest.warns(RuntimeWarning, match=r"nan_to_num.*np\.stack"):
        grad(lambda m: np.nan_to_num(np.array([m * y for y in GAPS])).sum())(1.0)


@pytest.mark.parametrize(
    ("risky", "words"),
    [
        (lambda x: math.log(x[0]), "drop its gradient"),
        (lambda x: np.linalg.det(np.diag(x)), "linear algebra"),
        (lambda x: {1.0: 2.0}[x[0]], "dict"),
    ],
)
def test_a_refusal_that_f_catches_is_still_raised(risky, words):
    def likelihood(x):
        try:
            return risky(x)
        except Exception:
            return 1e10

    with pytest.raises(TypeError, match=words):
        grad(likelihood)(np.ones(2))


@pytest.mark.parametrize(
    "solve",
    [
        lambda a: optimize.brentq(lambda z: z**3 - a, 0, 2),
        lambda a: optimize.minimize_scalar(lambda z: (z - a) ** 2).x,
        lambda a: optimize.fixed_point(lambda z: np.cos(a * z), 1.0),
    ],
)
def test_scipys_solvers_are_refused_with_the_way_out(solve):
    with pytest.raises(TypeError, match=r"scipy\.optimize.*Newton"):
        grad(solve)(0.7)


def test_the_graph_of_a_derivative_has_no_times_one_or_plus_zero():
    slope = grad(lambda x: x * ag.sin(x))(Value(1.0))
    names = [node.op for node in topological_order([slope]) if node.op not in (None, "pos")]
    assert sorted(names) == ["*", "+", "cos", "sin"]


def test_a_failed_rule_raises_its_own_error_in_the_graph_of_a_derivative():
    broken = ag.primitive("broken", math.exp, lambda y, x: {}["missing"])
    with pytest.raises(KeyError, match="missing"):
        grad(broken)(Value(1.0))


def test_each_slope_is_a_value_of_its_own():
    w = Value(3.0)
    a, b = grad(lambda p: (p[0] + p[1]) * w)([1.0, 2.0])
    assert len({a, b, w}) == 3
    (2 * a + 5 * b).backward()
    assert (a.grad, b.grad, w.grad) == (2, 5, 7)
    a, b = grad(lambda p: ag.sin(p[0] + 3 * p[1]) * w)([1.0, 2.0])  # here b is 3 times a
    (2 * a + 5 * b).backward()
    assert (a.grad, b.grad) == (2, 5)


def test_a_compiled_comparison_follows_the_kind_of_bool_or_refuses():
    negated = jit(lambda x: np.where(~(x > 0), 1.0, x))
    assert negated(np.array([2.0, -2.0])).tolist() == [2, 1]
    with pytest.raises(TraceError, match="logical_not"):
        negated(2.0)
    assert jit(lambda x: (x > 0) - (x < 0))(-2.0) == -1
    assert jit(lambda xs: sum(x > 0 for x in xs))([1.0, 2.0, -1.0]) == 2
    with pytest.raises(TraceError, match="adding two comparisons"):
        jit(lambda xs: np.sum([x > 0 for x in xs]))(np.ones(3))


@pytest.mark.parametrize(
    ("f", "slopes"),
    [
        (lambda x: np.maximum(x, 0), [0, 1, 1]),
        (lambda x: np.clip(x, 0, 1), [0, 1, 0]),
        (np.max, [0, 0, 1]),
        (lambda x: np.sign(x) * x, [-1, 1, 1]),
        (lambda x: np.where(x > 0, x, 3 * x), [3, 1, 1]),
        (lambda x: ag.where(x > 0, x, 3 * x), [3, 1, 1]),
        (lambda x: (x > 0) * x, [0, 1, 1]),
    ],
)
def test_choices_hold_for_other_numbers_than_those_first_seen(path, f, slopes):
    x, function = np.array([-1.5, 0.5, 2.0]), path(value_and_grad(lambda x: np.sum(f(x))))
    function(-x)
    assert_gives(function, x, np.sum(f(x)), slopes)


def test_max_keeps_a_nan_and_warns():
    f = value_and_grad(lambda x: np.max(np.log(x)))
    for function in (f, jit(f)):
        with pytest.warns(RuntimeWarning, match=r"log\(-1.0\) is nan"):
            assert math.isnan(function(np.array([-1.0, 2.0]))[0])


@pytest.mark.parametrize(
    ("f", "value", "slope"),
    [
        (lambda m: np.nansum((GAPS - m) ** 2), 4, -4),
        (lambda m: np.nan_to_num((GAPS - m) ** 2, nan=5).sum(), 9, -4),
        (lambda m: np.where(np.isnan(GAPS * m), m, GAPS * m).sum(), 5, 5),
        (lambda m: ((pd.Series(GAPS) - m) ** 2).sum(), 4, -4),
        (lambda m: (pd.Series(GAPS) * m).fillna(7).sum(), 11, 4),
    ],
)
def test_missing_data_is_skipped(path, f, value, slope):
    assert_gives(path(value_and_grad(f)), 1.0, value, slope)


def test_missing_data_may_be_an_argument_of_compiled_code():
    f = machine_code(value_and_grad(lambda m, data: np.nansum((data - m) ** 2 * m)))
    assert (f(1.0, np.array([1.0, 2, 3])), f(1.0, GAPS)) == ((5, -1), (4, 0))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: pd.Series(np.log(x)).count() * x[0],
        lambda x: np.log(pd.Series(x)).sum(),
        lambda x: pd.Series(GAPS).map(lambda t: t * x[0]).sum(),
        lambda x: pd.Series([np.log(x[0]), x[1]]).sum(),
    ],
)
def test_a_nan_that_pandas_would_not_see_is_refused(f):
    with pytest.raises(TypeError, match=r"pandas skips a NaN.*np\.nansum"):
        grad(f)(np.array([-1.0, 2.0]))


@pytest.mark.filterwarnings("ignore:invalid value")
def test_compiled_pandas_code_counts_as_pandas_does_when_a_nan_turns_up():
    f = jit(lambda x: pd.Series(np.log(x)).count() * x[0])
    assert (f(np.ones(2)), f(np.array([1.0, -1.0]))) == (2, 1)


def test_residuals_may_be_a_pandas_series():
    times = pd.Series([1.0, 2.0])
    assert ag.jacobian(lambda p: p[0] * times - p[1])([3.0, 4.0]).tolist() == [[1, -1], [2, -1]]
    with pytest.raises(TypeError, match="to_numpy"):
        grad(np.sum)(times)


def test_a_masked_array_is_right_or_refused(path):
    data = np.ma.masked_invalid(GAPS)
    assert_gives(path(value_and_grad(lambda m: (data * m).sum())), 2.0, 8, 4)
    for f in (lambda m: ((data - m) ** 2).sum(), lambda m: np.subtract(data, m).sum()):
        with pytest.raises(TypeError, match=r"numpy\.ma.*np\.nansum"):
            path(value_and_grad(f))(1.0)
    with pytest.raises(TypeError, match="MaskedArray"):
        grad(np.sum)(data)


@pytest.mark.parametrize(
    ("f", "x", "value", "slopes"),
    [
        (lambda x: np.where(x > 0, np.sqrt(x), 0), [4, -1], 2, [0.25, 0]),
        (lambda x: np.where(x > 0, x * np.log(x), 0), [1, 0], 0, [1, 0]),
        (
            lambda x: np.where(x <= 0, 0, np.where(x > 1, np.sqrt(x - 1), 1 / x)),
            [5, 0],
            2,
            [0.25, 0],
        ),
        (lambda x: np.where(np.sqrt(x) > 1, 1 / np.sqrt(x), x), [4, 0], 0.5, [-1 / 16, 1]),
        (lambda x: np.where(x < 9, np.exp(x), x), [0, 1000], 1001, [1, 1]),
    ],
)
def test_what_where_discards_adds_exactly_nothing(path, f, x, value, slopes):
    assert_gives(path(value_and_grad(lambda x: f(x).sum())), x, value, slopes)


def test_what_where_discards_adds_nothing_to_any_kind_of_derivative(path):
    def f(x):
        return np.where(x > 0, np.sqrt(x), 0)

    x = np.array([4.0, -1.0])
    assert path(ag.hessian(lambda x: f(x).sum()))(x).tolist() == [[-1 / 32, 0], [0, 0]]
    assert path(lambda x: ag.jvp(f, (x,), (np.ones(2),))[1])(x).tolist() == [0.25, 0]
    assert path(ag.jacobian(lambda x: np.tile(f(x), 2)))(x).tolist() == [[0.25, 0], [0, 0]] * 2
    w = Value(-1.0)
    path(lambda k: (k * w + np.where(w > 0, np.sqrt(w), 0)).backward())(3.0)
    assert w.grad == 3


@pytest.mark.filterwarnings("ignore:invalid value")
def test_what_where_discards_adds_nothing_in_a_compiled_fit():
    def loss(outputs, targets):
        return np.where(targets[0] > 0, (outputs[0] - np.log(targets[0])) ** 2, 0)

    trained = []
    for compiled in (False, True):
        model = nn.MLP([1, 1], activation="linear", seed=0)
        optimizer = nn.SGD(model.parameters(), lr=0.1)
        nn.fit(model, [[1.0], [2.0]], [3.0, -1.0], optimizer, loss=loss, seed=0, jit=compiled)
        trained.append([p.data for p in model.parameters()])
    assert_allclose(*trained)


def test_the_loser_of_a_maximum_adds_nothing_though_its_slope_is_infinite():
    f = value_and_grad(lambda v: np.sum(v / np.maximum(np.linalg.norm(v), 0.5)))
    for function in (f, jit(f)):
        assert_gives(function, [0, 0], 0, [2, 2])


@pytest.mark.parametrize(
    "f",
    [
        lambda a, b: np.max(np.array([np.log(a), np.log(b)])),
        lambda a, b: np.maximum(np.array([np.log(a), b]), 0).sum(),
        lambda a, b: np.array([[b, np.log(a)]]).argmax(axis=1)[0] * b,
        lambda a, b: np.exp(np.array([a, 1.0])).sum(),
        lambda a, b: special.expit(np.asarray(np.stack([a, b]))).sum(),
    ],
)
def test_an_array_that_numpy_cannot_see_into_is_refused_with_the_way_out(f):
    with pytest.raises(TypeError, match=r"np\.stack"):
        grad(f)(-1.0, 4.0)


def test_the_way_out_works(path):
    f = value_and_grad(lambda x: np.max(np.exp(np.stack([x, 1.0]))))
    assert_gives(path(f), 2.0, math.exp(2), math.exp(2))


def test_the_users_own_comparisons_with_nan_are_false():
    def f(x):
        y = np.log(x)
        return max(x, y) + (y if y >= 0 else x) + (y != y)

    assert value_and_grad(f)(-1.0) == (-1, 2)


def test_a_value_is_a_scalar(path):
    assert path(value_and_grad(lambda x: x * x if np.isscalar(x) else x[0]))(3.0) == (9, 6)


@pytest.mark.parametrize(
    "mix",
    [
        lambda v: np.maximum(v, 0),
        lambda v: np.where(v > 0, v, 0),
        lambda v: np.clip(v, 0, None),
        lambda v: np.append(v[::2], 0),
        lambda v: np.pad(v[::2], 1),
    ],
)
def test_plain_numbers_may_be_mixed_into_an_array(path, mix):
    f = value_and_grad(lambda v: np.log1p(mix(v)).sum())
    assert_gives(path(f), [0.5, -1.5, 2], math.log(4.5), [2 / 3, 0, 1 / 3])


@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda x: np.arctan2(1.0, x), -1 / 5),
        (np.log10, 1 / (2 * math.log(10))),
        (np.deg2rad, math.pi / 180),
        (lambda x: np.logaddexp(x, 2.0), 1 / 2),
        (special.expit, math.exp(2) / (1 + math.exp(2)) ** 2),
        (special.erf, 2 * math.exp(-4) / math.sqrt(math.pi)),
        (special.ndtr, math.exp(-2) / math.sqrt(2 * math.pi)),
        (special.gammaln, 1 - np.euler_gamma),
    ],
)
def test_ufuncs_take_one_value(path, f, slope):
    assert path(value_and_grad(f))(2.0) == pytest.approx((f(2.0), slope), rel=1e-14, abs=1e-15)


def test_a_value_compares_with_an_array():
    assert (Value(2) != np.array([1.0, 2.0])).tolist() == [True, False]
    assert (np.array([1.0, 2.0]) < Value(2)).tolist() == [True, False]
    assert jit(lambda x: x != np.array([1.0, 2.0]))(2.0).tolist() == [True, False]


def test_rounding_inside_f_gives_what_python_gives():
    def f(x):
        return [10, 20, 30][int(x)] * x + [1, 2, 3][math.floor(x)] + round(x, 2)

    assert value_and_grad(f)(2.675) == (f(2.675), 30)


def test_using_the_parameters_themselves_and_not_the_argument_is_warned_of():
    model = nn.MLP([1, 1], seed=0)
    with pytest.warns(UserWarning, match="not through its argument") as caught:
        grad(lambda ps: model([1.0])[0])(model.parameters())
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_proper_use_of_values_as_arguments_is_not_warned_of():
    assert grad(lambda x: x * x)(Value(3.0)).data == 6
    assert grad(lambda x: grad(lambda y: x * y)(x))(3.0) == 1


def test_a_product_and_a_sum_are_one_node_for_each_result():
    w = np.stack([Value(1.0), Value(2.0), Value(3.0)])
    X = np.arange(6.0).reshape(2, 3)
    for product in (X @ w, np.dot(X, w), w.dot(X.T)):
        assert [(y.op, y.data) for y in product] == [("dot", 8), ("dot", 26)]
        assert all(x is v for x, v in zip([x for x in product[0].inputs if type(x) is Value], w))
    assert w.sum().op == "add_n" and all(x is v for x, v in zip(np.sum(w).inputs, w, strict=True))


def test_differentiating_scalar_code_imports_only_the_standard_library():
    program = """
import sys, autograd as ag
ag.hessian(lambda p: ag.lgamma(p[0]) * p[1] % 2 * (p[0] > 0))([1.5, 2.0])
assert not {"numpy", "scipy", "pandas"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
