"""The gradient checker: what it accepts, what it refutes, and how it reports."""

import math
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import strategies as st

import autograd as ag
import nn
from autograd import GradcheckError, Value, gradcheck
from autograd.testing import check_gradients


def verdict(f, *args, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            return "right" if gradcheck(f, *args, **options) else "inconclusive"
        except GradcheckError:
            return "wrong"


def both_verdicts(f, x):
    """Through the graph, and with the same slopes given as if written by hand."""
    return {verdict(f, x), verdict(f, x, gradient=ag.grad(f))}


def scale_slope(factor):
    return ag.primitive("scaled", lambda x: x, lambda y, x: factor)


MEASURABLE = {
    "3x at 1e12": (lambda x: 3 * x, 1e12),
    "log at 1e-7": (ag.log, 1e-7),
    "log at 1e-200": (ag.log, 1e-200),
    "1/x at 1e-5": (lambda x: 1 / x, 1e-5),
    "sin(1000x) at 1": (lambda x: ag.sin(1000 * x), 1.0),
    "sin at 1e6": (ag.sin, 1e6),
    "exp at 1e-300": (ag.exp, 1e-300),
    "exp at 700": (ag.exp, 700.0),
    "sigmoid at 15": (ag.sigmoid, 15.0),
    "sigmoid at -40": (ag.sigmoid, -40.0),
    "a narrow sigmoid": (lambda x: ag.sigmoid(1e9 * x), 1e-9),
    "relu at 1e-7": (ag.relu, 1e-7),
    "sqrt near its edge": (lambda x: ag.sqrt(x - 1), 1 + 1e-5),
}
STATIONARY = {
    "x² at 0": (lambda x: x * x, 0.0),
    "x⁴ at 0": (lambda x: x**4, 0.0),
    "sin at its peak": (ag.sin, math.pi / 2),
    "a constant": (lambda x: 3.0, 1.0),
    "a dead relu": (ag.relu, -0.01),
    "sin² + cos²": (lambda x: ag.sin(x) ** 2 + ag.cos(x) ** 2, 0.7),
}
TREACHEROUS = {
    "relu at 0": (ag.relu, 0.0),
    "x + 1e12": (lambda x: x + 1e12, 1.0),
    "(x + 1e12) − 1e12": (lambda x: (x + 1e12) - 1e12, 1.0),
    "1 − cos at 1e-5": (lambda x: 1 - ag.cos(x), 1e-5),
    "sin(1e10x)": (lambda x: ag.sin(1e10 * x), 1.0),
    "sin(1e17x)": (lambda x: ag.sin(1e17 * x), 1.0),
    "a saturated sigmoid, less 1": (lambda x: 1e9 * (ag.sigmoid(x) - 1), 50.0),
    "a dead zone under rounding": (lambda x: ag.relu(x - 1e-9) - ag.relu(-x - 1e-9) + 1e9, 0.0),
    "a jump": (lambda x: ag.where(x, x + 1, x), 0.0),
    "x/x at 1e-9": (lambda x: (3 * x) / x, 1e-9),
    "the largest float": (lambda x: x / 2, 1.7976931348623157e308),
    "the smallest float": (lambda x: x / 3, 5e-324),
}


@pytest.mark.parametrize("case", MEASURABLE | STATIONARY)
def test_a_correct_derivative_is_right_at_any_scale(case):
    assert both_verdicts(*(MEASURABLE | STATIONARY)[case]) == {"right"}


@pytest.mark.parametrize("case", TREACHEROUS)
def test_kinks_and_rounding_never_make_a_correct_derivative_wrong(case):
    assert "wrong" not in both_verdicts(*TREACHEROUS[case])


@pytest.mark.parametrize("case", MEASURABLE)
@pytest.mark.parametrize("factor", [1.0001, 0.9999, 0.0, -1.0, math.nan])
@pytest.mark.filterwarnings("ignore:the result is not finite")
def test_a_faulty_derivative_is_wrong_at_any_scale(case, factor):
    f, x = MEASURABLE[case]
    assert both_verdicts(lambda x: scale_slope(factor)(f(x)), x) == {"wrong"}


@pytest.mark.parametrize("case", STATIONARY)
def test_a_slope_where_there_is_none_is_wrong(case):
    f, x = STATIONARY[case]
    assert verdict(f, x, gradient=lambda x: 1e-4) == "wrong"


def test_a_missing_term_is_not_passed_over_by_a_long_step():
    assert verdict(lambda x: x + 1e-12 * math.sin(1e12 * x), 1e-12, gradient=lambda x: 1) != "right"


def test_a_sigmoid_whose_rule_returns_zero_is_wrong_at_15():
    assert verdict(ag.primitive("sigmoid", ag.sigmoid, lambda y, x: 0.0), 15.0) == "wrong"


@pytest.mark.parametrize(
    ("f", "args"),
    [
        (ag.relu, [0.0]),
        (abs, [0.0]),
        (lambda x: abs(x) + 1, [0.0]),
        (ag.maximum, [1.0, 1.0]),
        (ag.sqrt, [0.0]),
        (ag.log, [-1.0]),
        (ag.exp, [math.inf]),
        (ag.exp, [math.nan]),
        (ag.sigmoid, [40.0]),
        (lambda x: (x + 1e20) - 1e20, [1.0]),
    ],
)
def test_what_cannot_be_measured_warns_and_is_falsy(f, args):
    with pytest.warns(UserWarning, match="inconclusive") as caught:
        assert not gradcheck(f, *args)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_long_recurrence_is_checked_as_closely_as_a_short_one():
    def pendulum(angle, speed=0.0):
        for _ in range(300):
            speed = speed - 0.3 * ag.sin(angle)
            angle = angle + 0.3 * speed
        return angle

    assert verdict(pendulum, 0.5) == "right"
    assert verdict(lambda x: pendulum(scale_slope(1.0001)(x)), 0.5) == "wrong"


def test_every_output_is_checked_against_every_input_by_name():
    def f(x, p):
        return {"sum": x.sum() + p["a"], "parts": [x[0, 1] * p["a"], 2.0]}

    checks = gradcheck(f, np.array([[1, 2]]), {"a": 3.0}).checks
    assert len(checks) == 9
    assert {(c.output, c.input): c.analytic for c in checks if c.analytic} == {
        ("f['sum']", "x[0][0]"): 1,
        ("f['sum']", "x[0][1]"): 1,
        ("f['sum']", "p['a']"): 1,
        ("f['parts'][0]", "x[0][1]"): 3,
        ("f['parts'][0]", "p['a']"): 2,
    }


def test_checking_a_gradient_checks_second_derivatives():
    square = ag.primitive("square", lambda x: x * x, lambda y, x: 2 * scale_slope(0.0)(x))
    assert (verdict(square, 1.5), verdict(ag.grad(square), 1.5)) == ("right", "wrong")
    assert gradcheck(ag.grad(ag.grad(ag.tanh)), 0.3)


def test_the_table_starts_with_the_wrong_input_both_numbers_and_the_error():
    with pytest.raises(GradcheckError) as caught:
        gradcheck(lambda xs, rate: sum(xs) + 3 * scale_slope(2.0)(rate), [1.0] * 30, 0.25)
    _, summary, header, first, *rest = str(pickle.loads(pickle.dumps(caught.value))).splitlines()
    assert isinstance(caught.value, AssertionError) and summary == "1 wrong, 30 right"
    cells = dict(zip(header.split(), first.split()))
    assert 0 < float(cells.pop("±")) < 1e-9
    assert [*cells.values()] == ["f", "rate", "0.25", "6", "3", "wrong"]
    assert rest[-1] == "... and 11 more in .checks"


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_parameters_are_checked_in_place_and_left_as_they_were(activation):
    model = nn.MLP([2, 3, 2], activation=activation, output="linear", seed=1)
    before = [(p.data, p.grad) for p in model.parameters()]
    report = gradcheck(lambda: nn.cross_entropy(model([0.5, -1.0]), 1), wrt=model.parameters())
    assert report and len(report.checks) == 17
    assert [(p.data, p.grad) for p in model.parameters()] == before


def test_arguments_and_parameters_are_checked_together():
    w, b = Value(2.0, label="w"), Value(1.0)
    checks = gradcheck(lambda x: w * x + b, Value(5.0), wrt=iter([w, b])).checks
    assert [(c.input, c.analytic) for c in checks] == [("x", 2), ("w", 5), ("wrt[1]", 1)]


@pytest.mark.parametrize("kind", [RuntimeError, KeyboardInterrupt])
def test_an_f_that_raises_leaves_the_parameters_as_they_were(kind):
    w = Value(0.1)

    def f():
        if w.data != 0.1:
            raise kind
        return w * w

    with pytest.raises(kind):
        gradcheck(f, wrt=w)
    assert w.data == 0.1


def test_a_hand_written_gradient_is_called_on_plain_numbers():
    def f(x, scale):
        assert x.dtype == float and type(scale) is float
        return scale * np.sinh(x).sum()

    x = np.array([0.5, -2.0])
    assert gradcheck(f, x, 3, gradient=lambda x, scale: (scale * np.cosh(x), np.sinh(x).sum()))
    assert gradcheck(np.sinh, x, gradient=lambda x: np.diag(np.cosh(x)))
    assert gradcheck(np.sinh, x[:1], gradient=lambda x: np.diag(np.cosh(x)))
    assert verdict(np.cumsum, x, gradient=lambda x: [[1, 1], [0, 1]]) == "wrong"


@pytest.mark.parametrize("root", [math.sqrt, np.sqrt, lambda x: x**0.5])
def test_a_step_may_leave_the_domain(root):
    assert verdict(root, 1e-3, gradient=lambda x: 0.5 / root(x)) == "right"
    assert verdict(root, 1e-3, gradient=lambda x: 0.501 / root(x)) == "wrong"


def test_single_precision_is_not_mistaken_for_a_fault():
    for x in np.linspace(-3, 3, 40):
        assert verdict(lambda x: np.sin(np.float32(x)), x, gradient=math.cos) != "wrong"


W = Value(2.0)
STALE = W * W


@pytest.mark.parametrize(
    ("mistake", "kind", "advice"),
    [
        (lambda: gradcheck(STALE, wrt=[W]), TypeError, "takes functions"),
        (lambda: gradcheck(abs, 1.0, gradient=1.0), TypeError, "takes functions"),
        (lambda: gradcheck(lambda: STALE, wrt=[W]), ValueError, "compute it afresh"),
        (lambda: gradcheck(lambda: W * W), ValueError, "nothing to check"),
        (lambda: gradcheck(lambda x: None, 1.0), TypeError, "lack a return"),
        (lambda: gradcheck(lambda: W, wrt=[STALE]), TypeError, "leaf Values"),
        (lambda: gradcheck(lambda: W, wrt=nn.MLP([1, 1])), TypeError, r"model.parameters\(\)"),
        (lambda: gradcheck(abs, 1.0, wrt=[W], gradient=abs), TypeError, "leave out wrt"),
        (lambda: gradcheck(sum, [1, 2], gradient=lambda x: [1]), ValueError, "shaped like"),
        (lambda: check_gradients(abs, 1.0), TypeError, "one hypothesis strategy per argument"),
    ],
)
def test_mistakes_get_errors_that_say_what_to_do(mistake, kind, advice):
    with pytest.raises(kind, match=advice):
        mistake()


def test_check_gradients_takes_containers_of_any_length():
    check_gradients(lambda xs, y: ag.add_n(xs) * y, st.lists(st.floats(-3, 3)), st.floats(-3, 3))
    check_gradients(ag.add_n, st.lists(st.floats(-3, 3), max_size=3))


def test_check_gradients_shrinks_a_planted_fault():
    cube = ag.primitive("cube", lambda x: x**3, lambda y, x: 3 * x * ag.minimum(x, 10.0))
    with pytest.raises(GradcheckError) as caught:
        check_gradients(lambda xs: sum(map(cube, xs)), st.lists(st.floats(-1e3, 1e3), max_size=6))
    assert [(c.input, c.at) for c in caught.value.report.checks] == [("xs[0]", 11.0)]


def test_check_gradients_fails_if_it_could_measure_almost_nothing():
    with pytest.raises(AssertionError, match="only 0 of 10 examples were conclusive"):
        check_gradients(ag.log, st.floats(-3, -1), max_examples=10)


NUMPY_STYLE = {
    "== on an array": (lambda x: np.sum(x[:, None] == x) * x[2], [1.0, 3.0, 2.0]),
    "a constant picked": (lambda x: np.log1p(np.maximum(x, 0)).sum(), [0.5, -1.5, 2.0]),
    "a discarded NaN": (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [4.0, -1.0]),
    "a missing datum": (lambda x: np.nansum((np.array([1, np.nan, 3]) - x[0]) ** 2), [1.0]),
    "ufuncs": (lambda x: np.arctan2(1.0, x) @ np.logaddexp(x, 0), [0.5, -2.0]),
    "a matrix": (lambda x: np.linalg.norm(np.tanh(np.eye(2) @ x)), [0.5, -2.0]),
}


@pytest.mark.parametrize("case", NUMPY_STYLE)
def test_numpy_code_is_checked_as_it_runs_on_plain_numbers(case):
    f, x = NUMPY_STYLE[case]
    report = gradcheck(f, np.array(x))
    with np.errstate(all="ignore"):
        steps = 1e-6 * np.eye(len(x))
        plain = [(f(x + h) - f(x - h)) / 2e-6 for h in steps]
    assert report and [c.analytic for c in report.checks] == pytest.approx(plain, abs=1e-6)


def test_inside_f_an_argument_stands_for_its_number():
    (check,) = gradcheck(lambda x: x * (5 if x + 0 == +x else 1), 1.0).checks
    assert check.analytic == 5
    with pytest.raises(TypeError, match="cannot be looked up"):
        gradcheck(lambda x: x * {1.0: 10.0}.get(x, 0.0), 1.0)
