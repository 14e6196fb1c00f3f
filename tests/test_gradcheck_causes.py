"""A report leads with the cause of a fault, and with no cause that is not so."""

import math
import random

import numpy as np
import pytest
from strategies import SMOOTH, Program
from test_gradcheck_by_hand import KINDS, classifier

import autograd as ag
import nn
from autograd import GradcheckError, Value, gradcheck, ops
from autograd.checking.gradcheck import check


def report_of(f, *args, **options):
    with pytest.raises(GradcheckError) as caught:
        gradcheck(f, *args, **options)
    report = caught.value.report
    assert str(caught.value).startswith("\n".join(report.causes))
    return report


def test_a_wrong_primitive_in_a_network_is_named_with_its_operands():
    swish = ag.primitive("swish", lambda x: x * ag.sigmoid(x), lambda y, x: ag.sigmoid(x))
    first, second = nn.MLP([2, 3], output="linear", seed=0), nn.MLP([3, 1], seed=1)
    report = report_of(
        lambda: nn.half_squared_error(second([*map(swish, first([0.5, -1.0]))]), [1.0]),
        wrt=[*first.parameters(), *second.parameters()],
    )
    x = first([0.5, -1.0])[0].data
    assert report.ops == ["swish"]
    assert f"At swish({x:.6g}) it gives a slope of {ag.sigmoid(x):.8g}" in report.causes[0]


def test_each_wrong_rule_is_named_with_the_operand_at_fault():
    ratio = ag.primitive("ratio", lambda a, b: a / b, lambda y, a, b: 1 / b, lambda y, a, b: y / b)
    square = ag.primitive("square", lambda x: x * x, lambda y, x: x)
    report = report_of(lambda a, b: ag.sin(ratio(a, b)) + square(a), 3.0, 2.0)
    assert report.ops == ["ratio", "square"]
    assert "ratio(3, 2) it gives a slope by operand 2 of 0.75" in report.causes[0]
    assert report.causes[0].endswith("negated.") and report.causes[1].endswith("halved.")


@pytest.mark.parametrize("name", ["sin", "tanh", "multiply", "add", "exp", "dot"])
def test_a_broken_rule_in_a_random_graph_is_named_and_no_other(name, monkeypatch):
    op, numbers, named = ops.TABLE[name], random.Random(name), []
    rules = op.partials
    monkeypatch.setattr(op, "partials", lambda *at: [1.001 * slope for slope in rules(*at)])
    while len(named) < 10:
        steps = [(numbers.choice([*SMOOTH]), *numbers.choices(range(4), k=3)) for _ in range(12)]
        try:
            check(Program(steps), [numbers.uniform(-2, 2) for _ in "xyz"])
        except GradcheckError as error:
            named.append(error.report.ops)
    assert named == [[op.name]] * 10


def test_a_kink_on_the_way_is_not_blamed():
    double = ag.primitive("double", lambda x: 2 * x, lambda y, x: 1.0)
    assert report_of(lambda x: double(x) + 0 * ag.relu(x - 1), 1.0).ops == ["double"]


@pytest.mark.parametrize("f", [lambda x: ag.floor(1e17 * x), lambda x: x % 1e-19])
def test_an_op_that_jumps_between_neighbouring_floats_is_not_called_wrong(f):
    assert [c.verdict for c in check(f, [0.7]).checks] == ["inconclusive"]


def test_a_slope_that_does_not_exist_blames_no_rule():
    report = report_of(lambda b: (-1.0) ** b, 1e20)
    assert not report.ops and "has no finite gradient" in report.causes[0]


@pytest.mark.parametrize("f", [lambda x: x * x.detach(), lambda x: math.sin(x.data)])
def test_a_number_that_goes_around_the_graph_blames_no_op(f):
    report = report_of(f, 0.7)
    assert not report.ops and ".data or detach()" in report.causes[0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda g: {key: -g[key] for key in g}, "p is negated"),
        (lambda g: {key: 2 * g[key] for key in g}, "p is doubled"),
        (lambda g: {key: 12 * g[key] for key in g}, "p is too large by a constant factor of 12"),
        (lambda g: g | {"b1": g["b1"] / 12}, "p['b1'] is too small by a constant factor of 12"),
        (lambda g: g | {"b2": g["b2"] * 0.7}, "p['b2'] is off by a constant factor of 0.7"),
        (lambda g: g | {"b2": g["b2"] * 0}, "p['b2'] is 0 where f has a slope"),
        (lambda g: g | {"W1": g["W1"].T.reshape(4, 5)}, "p['W1'] is transposed"),
        (lambda g: g | {"b2": g["b2"] + 0.1}, "p['b2'] is wrong in 3 of 3 places"),
    ],
)
def test_the_pattern_of_a_hand_written_fault_comes_first(spoil, cause, kind):
    loss, gradient, args = classifier(kind)
    report = report_of(loss, *args, gradient=lambda *a: spoil(gradient(*a)), argnums=0)
    assert report.causes == [f"The gradient by {cause}."]


def test_a_square_matrix_or_a_jacobian_may_be_transposed():
    u, v = np.array([1.0, 2.0]), np.array([3.0, 5.0])
    matrix = report_of(lambda W: u @ W @ v, np.eye(2), gradient=lambda W: np.outer(v, u))
    assert matrix.causes == ["The gradient by W is transposed."]
    jacobian = report_of(np.cumsum, u, gradient=lambda x: [[1, 1], [0, 1]])
    assert jacobian.causes[0].startswith("The Jacobian is transposed")


def test_the_faulty_layer_in_a_list_is_named():
    def f(layers):
        return (layers[0] @ layers[1]).sum()

    def gradient(layers):
        first, second = ag.grad(f)(layers)
        return [first.T, second * np.nan]

    causes = report_of(f, [np.ones((2, 2)), np.arange(4.0).reshape(2, 2)], gradient=gradient).causes
    assert causes[0] == "The gradient by layers[0] is transposed."
    assert causes[1].startswith("The gradient by layers[1] is not finite")


def test_a_fault_in_every_argument_is_said_once():
    report = report_of(lambda a, b: a * b, 2.0, 3.0, gradient=lambda a, b: (-b, -a))
    assert report.causes == ["The gradient is negated."]


def test_no_pattern_is_claimed_where_there_is_none():
    x = np.array([0.3, 0.9, 1.4])
    assert not report_of(lambda x: np.sin(x).sum(), x, gradient=np.sin).causes
    assert not report_of(math.sin, 0.3, gradient=math.sin).causes
    half_negated = report_of(lambda x: x @ x, x, gradient=lambda x: 2 * x * [-1, -1, 1])
    assert not half_negated.causes


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda g: g | {"W1": g["W1"].T}, r"p\['W1'\] are transposed: expected shape \(4, 5\)"),
        (lambda g: g | {"b2": g["b2"][None]}, r"p\['b2'\] have the wrong shape.*\(3,\).*\(1, 3\)"),
        (lambda g: g | {"b1": None}, r"p\['b1'\] have the wrong shape.*got None"),
        (lambda g: {"W1": g["W1"]}, r"expected keys \['W1', 'b1', 'W2', 'b2'\]"),
    ],
)
def test_a_wrong_shape_names_its_key(spoil, message):
    loss, gradient, args = classifier(np.float64)
    with pytest.raises(ValueError, match=message):
        gradcheck(loss, *args, gradient=lambda *a: spoil(gradient(*a)), argnums=0)


def test_the_parameters_of_some_other_model_are_refused():
    model, other = nn.MLP([1, 2, 1], seed=0), nn.MLP([1, 2, 1], seed=0)
    with pytest.raises(ValueError, match="f does not use any of the leaves in wrt"):
        gradcheck(lambda: model([1.0])[0], wrt=other.parameters())
    with pytest.raises(ValueError, match="wrt=leaves"):
        gradcheck(lambda parameters: model([1.0])[0], model.parameters())


def test_a_parameter_that_is_used_and_then_discarded_has_a_slope_of_zero():
    w = Value(3.0)
    assert gradcheck(lambda: max(0.0, 1 - w), wrt=w)


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("ψ", [-1476677451466989.8]),
        ("ψ‴", [-4084153226299350.5]),
        ("lgamma", [-1221532364219445.8]),
        ("tan", [-2.3267890104403873e234]),
        ("//", [-4.172255930318684e-17, -2.8692409225589337e-06]),
    ],
)
def test_a_sound_op_that_changes_faster_than_any_step_can_show_is_inconclusive(name, point):
    (op,) = {op for op in ops.TABLE.values() if op.name == name}
    assert not check(op, point)
