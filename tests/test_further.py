"""The further functions and their derivatives, against mpmath and NumPy, eager and compiled."""

import itertools
import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import autograd as ag
from autograd import Value, grad, jit, ops

TINY = 1e-30

# Each function, what it is exactly, and points that include its tails.
CASES = {
    "asin": (ag.asin, mp.asin, [-0.6, TINY, 1 - 1e-12, -1 + 1e-15]),
    "acos": (ag.acos, mp.acos, [0.3, TINY, 1 - 1e-12, -1 + 1e-15]),
    "atan2": (ag.atan2, mp.atan2, [(0.7, -1.9), (-2.0, 0.3), (1e60, 3e60), (3e-60, -1e-60)]),
    "hypot": (ag.hypot, mp.hypot, [(0.7, -1.9), (1e60, 3e60), (3e-60, -1e-60)]),
    "sinh": (ag.sinh, mp.sinh, [-1.2, TINY, 700, -700]),
    "cosh": (ag.cosh, mp.cosh, [-1.2, TINY, 700, -700]),
    "asinh": (ag.asinh, mp.asinh, [-1.2, TINY, 1e60, -1e60]),
    "acosh": (ag.acosh, mp.acosh, [1.7, 1 + 1e-12, 1e60]),
    "atanh": (ag.atanh, mp.atanh, [-0.6, TINY, 1 - 1e-12, -1 + 1e-15]),
    "expm1": (ag.expm1, mp.expm1, [0.7, TINY, -700, 700]),
    "log2": (ag.log2, lambda x: mp.log(x, 2), [0.7, 1 + 1e-12, 1e-60, 1e40]),
    "log10": (ag.log10, mp.log10, [0.7, 1 + 1e-12, 1e-60, 1e40]),
    "logaddexp": (
        ag.logaddexp,
        lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
        [(0.7, -1.9), (2.0, 2.0), (0.0, -80.0), (900.0, 901.0), (-900.0, -1000.0)],
    ),
    "logsumexp": (
        lambda *xs: ag.logsumexp(xs),
        lambda *xs: mp.log(sum(map(mp.exp, xs))),
        [(0.7, -1.9, 0.2), (0.0, -80.0, -90.0), (900.0, 901.0, 899.5)],
    ),
    "erf": (ag.erf, mp.erf, [-0.4, TINY, 6, -25]),
    "erfc": (ag.erfc, mp.erfc, [-0.4, TINY, -6, 25]),
    "lgamma": (ag.lgamma, lambda x: mp.log(abs(mp.gamma(x))), [0.3, 4.5, -2.3, -40.7, TINY, 1e15]),
    "floor": (ag.floor, mp.floor, [-1.5, 2.7, -TINY]),
    "ceil": (ag.ceil, mp.ceil, [-1.5, 2.7, TINY]),
    "sign": (ag.sign, mp.sign, [-1.5, TINY]),
    "%": (lambda a, b: a % b, lambda a, b: a - b * mp.floor(a / b), [(1.0, 0.1), (-1e9, 0.7)]),
    "//": (lambda a, b: a // b, lambda a, b: mp.floor(a / b), [(1.0, 0.1), (7.3, -2.0)]),
    "np.cbrt": (np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), [-2.0, 1e-60, 1e60]),
    "np.sinc": (np.sinc, mp.sincpi, [TINY, 1e-5, 0.15, 0.17, 30.3]),
    "gamma": (special.gamma, mp.gamma, [0.3, -2.3, 150.0]),
    "logit": (special.logit, lambda p: mp.log(p / (1 - p)), [0.3, TINY, 1 - 1e-12]),
    "ndtr": (special.ndtr, mp.ncdf, [0.4, -30, 30]),
    "log_ndtr": (special.log_ndtr, lambda x: mp.log(mp.ncdf(x)), [0.4, -3, -21, -1e4, 20]),
}
NEW = """asin acos atan2 hypot sinh cosh asinh acosh atanh expm1 log2 log10 logaddexp erf erfc
lgamma floor ceil sign"""


def derivatives(f, count):
    """`f`, and all its mixed partials up to the second order, or for one operand the third."""
    for order in range(4 if count == 1 else 3):
        for positions in itertools.combinations_with_replacement(range(count), order):
            derivative = f
            for position in positions:
                derivative = grad(derivative, position)
            yield [positions.count(i) for i in range(count)], derivative


@pytest.mark.parametrize("name", CASES)
def test_a_function_and_its_derivatives_agree_with_mpmath_into_the_tails(name):
    f, exact, points = CASES[name]
    points = [np.atleast_1d(point).astype(float).tolist() for point in points]
    orders, functions = zip(*derivatives(f, len(points[0])))
    compiled = jit(lambda *xs: [function(*xs) for function in functions])
    for point in points:
        with mp.workdps(60 if "gamma" in name else 200):
            expected = [float(mp.diff(exact, [*map(mp.mpf, point)], order)) for order in orders]
        # Differences leave a trace of rounding where the answer is 0.
        close = pytest.approx(expected, rel=1e-11, abs=1e-300 if all(expected) else 1e-190)
        assert [function(*point) for function in functions] == close, point
        assert compiled(*point) == close, point


def test_lgamma_has_derivatives_of_any_order():
    f = ag.lgamma
    for order in range(7):
        f = grad(f)
        for x in (0.4, -1.3):
            assert f(x) == pytest.approx(float(mp.polygamma(order, x)), rel=1e-12)


EDGES = [0.0, 1.0, 0.5, 2.0, 3.0, 1e-310, 800.0, 1e308, math.inf]
EDGES += [-x for x in EDGES] + [math.nan]
UFUNCS = [np.arcsin, np.arccos, np.arctan2, np.hypot, np.sinh, np.cosh, np.arcsinh, np.arccosh]
UFUNCS += [np.arctanh, np.expm1, np.log2, np.log10, np.logaddexp, np.floor, np.ceil, np.rint]
UFUNCS += [np.trunc, np.remainder, np.floor_divide, np.fmod, np.cbrt, np.fmax, np.heaviside]
UFUNCS += [special.erf, special.erfc, special.logit, special.log_ndtr, special.xlogy, special.entr]


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_edge_numbers_give_what_numpy_gives_and_no_rule_raises(ufunc):
    for point in itertools.product(EDGES, repeat=ufunc.nin):
        with np.errstate(all="ignore"):
            expected = ufunc(*point)
        y = ufunc(*map(Value, point))
        number = y.data if isinstance(y, Value) else y
        assert number == pytest.approx(expected, rel=1e-14, abs=1e-305, nan_ok=True), point
        if isinstance(y, Value) and y.operation:
            assert all(type(slope) is float for slope in y.operation.partials(*y.point))


@pytest.mark.parametrize("name", NEW.split())
def test_a_function_is_a_method_pickles_and_can_be_drawn_and_explained(name):
    op = getattr(ag, name)
    x, *others = Value(1.5 if name == "acosh" else 0.5, "x"), *[2.0] * (op.arity - 1)
    y = getattr(x, name)(*others)
    assert y.operation is op is ops.TABLE[name] and y.data == op(x.data, *others)
    assert pickle.loads(pickle.dumps(y)).operation is op
    assert name in ag.draw(y).digraph.source
    assert "∂x" in str(ag.explain(y, x))


def test_scores_masked_with_minus_infinity_take_no_share_of_logsumexp():
    mask = np.array([-math.inf, -math.inf, 0.0, 0.0])
    value, slopes = ag.value_and_grad(lambda x: ag.logsumexp(x + mask))(np.ones(4))
    assert value == pytest.approx(1 + math.log(2)) and slopes.tolist() == [0, 0, 0.5, 0.5]


def test_logsumexp_takes_in_all_of_a_matrix_as_scipys_does():
    assert ag.logsumexp(np.eye(2)) == pytest.approx(special.logsumexp(np.eye(2)))
    assert ag.logsumexp([]) == -math.inf
