import math
import re

import pytest
from derivations import equations, evaluate, follow, latex_equations
from hypothesis import given
from strategies import kinked_programs, points, programs

import autograd as ag
import nn
from autograd import Value, explain, grad, ops
from autograd.viz.derivation import steps


def sides(root, wrt, **options):
    """The sides of each equation, by its left side."""
    return {left: rest for left, *rest in equations(explain(root, wrt, **options))}


def slope(f, at=0.5):
    """The sides of the last step for f(x)."""
    x = Value(at, "x")
    return equations(explain(f(x), x))[-1][1:]


def mazur():
    model = nn.MLP([2, 2, 2])
    numbers = [0.15, 0.2, 0.35, 0.25, 0.3, 0.35, 0.4, 0.45, 0.6, 0.5, 0.55, 0.6]
    neurons = [neuron for layer in model.layers for neuron in layer.neurons]
    for p, x in zip([p for n in neurons for p in (*n.weights, n.bias)], numbers):
        p.data = x
    return model, nn.half_squared_error(model([0.05, 0.1]), [0.01, 0.99])


@pytest.fixture
def uncut(monkeypatch):
    for limit in ("MOST_STEPS", "MOST_DEFINITIONS", "WHOLE_FORWARD"):
        monkeypatch.setattr(steps, limit, 1000)


def assert_true(f, point, elsewhere=None):
    """Every side of every line is right at `point`, and the formulas hold `elsewhere` too."""
    leaves = [Value(x, name) for x, name in zip(point, "xyz")]
    root = f(*leaves)
    root.backward()
    for i, leaf in enumerate(leaves):
        explanation = explain(root, leaf, digits=17)
        assert explanation.grad == leaf.grad
        if re.search("⋯|more branches|not computed", str(explanation)):
            continue
        for rows in (equations(explanation), latex_equations(explanation)):
            known, left = follow(rows), f"∂L/∂{leaf.label}"
            assert known["L"] == pytest.approx(root.data, abs=1e-9)
            assert known[left] == pytest.approx(leaf.grad, abs=1e-9)
            if elsewhere:
                moved = [[x + h * (k == i) for k, x in enumerate(elsewhere)] for h in (1e-6, -1e-6)]
                high, low = (f(*map(Value, xs)).data for xs in moved)
                found = follow(rows, dict(zip("xyz", elsewhere)))[left]
                assert found == pytest.approx((high - low) / 2e-6, rel=1e-4, abs=1e-5)


@given(programs, points, points)
def test_the_formulas_of_a_random_graph_hold_at_other_points_too(uncut, program, point, elsewhere):
    assert_true(program, point, elsewhere)


@given(kinked_programs, points)
def test_every_line_is_true_of_a_graph_with_kinks(uncut, program, point):
    assert_true(program, point)


@given(programs.filter(lambda program: len(program.steps) < 5), points, points)
def test_every_line_is_true_of_a_second_derivative(uncut, program, point, elsewhere):
    assert_true(grad(program), point, elsewhere)


@pytest.mark.parametrize(
    "loss",
    [
        lambda *z: nn.cross_entropy(z, 2),
        lambda *z: nn.cross_entropy(z, [0.2, 0.3, 0.5]),
        lambda *z: nn.cross_entropy(z, [0.33, 0.33, 0.33]),
        lambda x, y, z: nn.cross_entropy([x, x, y * z], 0),
        lambda x, y, z: nn.cross_entropy([x, y], nn.softmax([z, 2 * x])),
        lambda x, y, z: nn.cross_entropy([x, y], 0) + nn.cross_entropy([y, z], 1),
        lambda *z: ag.logsumexp(z) - z[1],
        lambda *z: -ag.log(nn.softmax(z)[1]),
        lambda *z: ag.dot([1, 2, 3], nn.softmax(z)),
        lambda *z: nn.binary_cross_entropy([*map(ag.sigmoid, z)], [0, 1, 0.3]),
        lambda *z: nn.binary_cross_entropy([x * x for x in z], [0, 1, 0.3]),
        lambda *z: nn.half_squared_error(z, [0, 1, -2]),
        lambda *z: nn.mean_squared_error(z, [0, 1, -2]),
        lambda x, y, z: nn.half_squared_error([x, y], [z, 1]),
    ],
)
def test_the_textbook_form_of_each_loss_is_true(uncut, loss):
    assert_true(loss, (0.3, -0.8, 0.6), (-0.5, 0.4, 0.9))


def test_a_softmax_whose_parts_are_used_elsewhere_is_written_op_by_op(uncut):
    def f(*z):
        powers = [*map(ag.exp, z)]
        return powers[0] / ag.add_n(powers) + powers[1]

    assert_true(f, (0.3, -0.8, 0.6), (-0.5, 0.4, 0.9))


def test_the_reader_of_derivations_notices_a_false_side():
    follow([["x", "2"], ["L", "3 × x²", "12"]])
    with pytest.raises(AssertionError):
        follow([["x", "2"], ["L", "(3 × x)²", "12"]])


@pytest.mark.parametrize("op", [op for op in ops.TABLE.values() if op.arity], ids=repr)
def test_each_op_is_written_truly(op):
    point = (1.3 if op.name == "acosh" else 0.7, 0.3, 0.4)
    elsewhere = (point[0] + 0.1, 0.35, 0.2)
    assert_true(lambda *xs: op(*xs[: op.arity]), point, elsewhere)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (ag.relu, "[x > 0]"),
        (lambda x: 2**x, "2^x × ln 2"),
        (lambda x: x**3, "3 × x²"),
        (lambda x: 1 / x, "−1 / x²"),
        (lambda x: x / 3, "1 / 3"),
        (ag.sqrt, "1 / (2 × √x)"),
        (lambda x: ag.log(2 * x), "1 / x"),
        (lambda x: ag.exp(-(x**2) / 2), "−x × exp(−x² / 2)"),
        (lambda x: ag.sin(math.pi * x), "π × cos(π × x)"),
        (ag.tanh, "1 − tanh(x)²"),
        (lambda x: ag.maximum(x, 0.2), "[x > 0.2]"),
        (lambda x: ag.maximum(x, 0.5), "[x > 0.5] + 0.5 × [x = 0.5]"),
        (lambda x: (x + 1) * 0.99999, "0.99999"),
        (lambda x: ops.TABLE["take"](1.0, 5.0, x), "1"),
        (lambda x: ops.TABLE["take"](Value(1, "i"), 5.0, x), "[i = 1]"),
        (ag.asin, "1 / √(1 − x²)"),
        (lambda x: ag.atan2(x, 2), "2 / (x² + 4)"),
        (lambda x: ag.hypot(x, 2), "x / √(x² + 4)"),
        (ag.erf, "2 × exp(−x²) / √π"),
        (ag.lgamma, "ψ(x)"),
        (ag.log2, "1 / (x × ln 2)"),
        (lambda x: 7 % x, "−⌊7 / x⌋"),
        (lambda x: x ** (1 / 3), "1 / (3 × x^(2 / 3))"),
        (lambda x: x * x * x, "3 × x²"),
        (lambda x: x * x.detach(), "0.5"),
    ],
)
def test_a_slope_has_the_form_that_a_textbook_gives_it(f, expected):
    assert expected in slope(f)


def test_the_graph_of_a_derivative_is_tidied():
    x = Value(2, "x")
    found = sides(grad(lambda x: x**3)(x), x)
    assert "u₁" not in sides(grad(lambda x: x * x * x)(x), x)
    assert found["L"] == ["3 × x²", "12"] and found["∂L/∂x"] == ["6 × x", "6 × 2", "12"]


def test_a_sigmoid_is_also_written_by_its_output():
    x = Value(0, "x")
    y = ag.sigmoid(x)
    y.label = "y"
    assert sides(y, x)["∂y/∂x"] == ["σ′(x)", "y(1 − y)", "0.5 × (1 − 0.5)", "0.25"]


def test_cross_entropy_gives_p_minus_t():
    z = [Value(x, name) for x, name in zip([2, 1, 0.1], ["z₁", "z₂", "z₃"])]
    assert sides(nn.cross_entropy(z, 1), z[1])["∂L/∂z₂"] == ["p₂ − t₂", "0.2424 − 1", "−0.7576"]
    assert slope(lambda x: nn.binary_cross_entropy(ag.sigmoid(x), 1))[0] == "p − t"
    assert slope(lambda x: nn.cross_entropy([1000 + x, -1000], 1))[::2] == ["p₁ − t₁", "1"]


def test_the_logarithm_of_a_softmax_cancels_against_its_slope():
    z = [Value(x, name) for x, name in zip([2, 1, 0.1], "xyz")]
    loss = -ag.dot([0, 1, 0], [*map(ag.log, nn.softmax(z))])
    assert "p₁" in sides(loss, z[0])["∂L/∂x"] and "−(1 − p₂)" in sides(loss, z[1])["∂L/∂y"]


def test_mazurs_example_has_the_delta_rule_and_his_numbers():
    model, loss = mazur()
    found = sides(loss, model.layers[1].neurons[0].weights[0], digits=8, lr=0.5)
    assert found["∂L/∂o₁"][0] == "−(t₁ − o₁)"
    assert "−(t₁ − o₁) × σ′(net(o₁))" in found["δ(o₁)"] and found["δ(o₁)"][-1] == "0.13849856"
    assert "δ(o₁) × y₁" in found["∂L/∂w₁₁"] and found["∂L/∂w₁₁"][-1] == "0.082167041"
    assert found["Δw₁₁"][::2] == ["−η × ∂L/∂w₁₁", "−0.04108352"]

    explanation = explain(loss, model.layers[0].neurons[0].weights[0], digits=17)
    found = {left: rest for left, *rest in equations(explanation)}
    assert "(δ(o₁) × w₁₁ + δ(o₂) × w₂₁) × σ′(net(y₁))" in found["δ(y₁)"]
    assert "δ(y₁) × z₁" in found["∂L/∂v₁₁"]
    for rows in (equations(explanation), latex_equations(explanation)):
        assert follow(rows)["∂L/∂v₁₁"] == pytest.approx(0.000438568, abs=1e-9)


def test_a_repeat_is_written_as_a_sum_of_its_branches():
    a, b = Value(2, "a"), Value(1, "b")
    assert str(explain((a + b) * (b + 1), b)).splitlines() == [
        "Forward",
        "  a = 2, b = 1",
        "  L = (a + b) × (b + 1) = 6",
        "Backward",
        "b is repeated, so its 2 branches add up:",
        "  ∂L/∂b = (b + 1) + (a + b)",
        "        = (1 + 1) + (2 + 1) = 2 + 3 = 5",
    ]


def test_no_side_is_said_twice():
    assert slope(lambda x: x - x) == ["1 − 1", "0"]
    assert slope(lambda x: x + x) == ["1 + 1", "2"]


def test_a_primitive_is_written_by_its_own_rule_or_else_by_name():
    assert slope(ag.primitive("s", math.sin, lambda y, x: ag.cos(x)))[0] == "cos(x)"
    assert slope(ag.primitive("s", math.sin, lambda y, x: math.cos(x)))[0] == "s′(x)"
    g = ag.primitive("g", math.hypot, lambda y, a, b: 0.0, lambda y, a, b: math.fabs(b) / y)
    assert slope(lambda x: g(3, x), 4) == ["∂₂g(3, x)", "∂₂g(3, 4)", "0.8"]


def test_a_primitive_with_the_name_of_an_op_is_still_a_call():
    assert (
        slope(lambda x: ag.sin(ag.primitive("neg", abs, lambda y, x: 1.0)(x)))[0] == "cos(neg(x))"
    )


@pytest.mark.parametrize("at", [0.99999, 12, 40])
def test_numbers_that_nearly_cancel_get_enough_digits_or_are_left_out(at):
    x = Value(at, "x")
    y = ag.sigmoid(x) if at > 1 else x * 1
    y.label = "y"
    for _, *rest in equations(explain((y - 1) ** 2, x)):
        numbers = [evaluate(side, {}) for side in rest if not re.search("[xyL]", side)]
        assert numbers == pytest.approx([numbers[-1]] * len(numbers), rel=5e-3, abs=0)


def test_a_gradient_that_is_not_finite_is_not_tidied_away_and_has_its_cause():
    x = Value(0, "x")
    text = str(explain(ag.sqrt(x) ** 2, x))
    assert "= √x / √x = √0 / √0 = NaN" in text and "sqrt(0.0) has no finite gradient" in text


def test_a_leaf_shows_the_number_that_the_graph_used():
    x = Value(2, "x")
    square = x**2
    x.data = 5
    assert sides(square, x)["x"] == ["2"]
    found = sides(square + x**3, x)
    assert found["L"] == ["x² + changed(x)³", "129"] and found["∂L/∂x"][-2:] == ["4 + 75", "79"]


def test_a_leaf_that_changed_and_then_fanned_out_still_adds_up():
    x = Value(2, "x")
    square = x**2
    x.data = 5
    a, b = x.repeat(2)
    assert sides(square + a * b, x)["∂L/∂x"][-2:] == ["4 + 10", "14"]


def test_explaining_changes_no_gradient():
    model, loss = mazur()
    explain(loss, model.layers[0]), explain(loss, model.parameters()[0])
    assert {p.grad for p in [loss, *model.parameters()]} == {0}


def test_length_grows_with_the_nodes_and_is_cut_with_a_notice():
    y = x = Value(1, "x")
    for doublings in range(1, 61):
        y = y + y
        if doublings == 20:
            assert str(explain(y, x)).count("is repeated") == 20
    text = str(explain(y, x))
    assert "36 steps left out" in text and text.endswith("= 1.153e18")
    for i in range(3000):
        y = [y * 1.0001, -y, 1 - y, y + 1][i // 750]
    assert len(str(explain(y, x))) < 8000


def test_a_wide_sum_is_cut_and_still_adds_up():
    x = Value(1, "x")
    found = sides(sum(k * x for k in range(1, 101)), x)
    assert found["L"] == ["x + ⋯ + 99 × x + 100 × x", "5050"]
    assert found["∂L/∂x"][0].endswith("+ (96 more branches)")
    assert found["∂L/∂x"][-2:] == ["1 + 2 + 3 + 4 + 5040", "5050"]


def test_two_nodes_never_share_a_name():
    a, b, unnamed = Value(2, "u₁"), Value(3, "u1"), Value(5)
    assert sides(a * b * unnamed, unnamed)["∂L/∂u₂"][0] == "u₁ × u1[2]"
    t = Value(2, "t")
    assert sides(nn.half_squared_error(t, 1), t)["∂L/∂t"][0] == "−(t[2] − t)"


@pytest.mark.parametrize(
    ("label", "written"),
    [
        ("x1*w1 + x2*w2", "(x1*w1 + x2*w2)"),
        ("-x", "(-x)"),
        ("2", '"2"'),
        ("a\u3000b", "(a\u3000b)"),
    ],
)
def test_a_label_that_could_be_misread_gets_brackets(label, written):
    x = Value(2, "x")
    assert sides(Value(3, label) * x**2, x)["∂L/∂x"][0] == f"2 × {written} × x"


def test_the_root_itself_and_a_stranger_have_gradients_one_and_zero():
    x = Value(2, "x")
    assert str(explain(x, x)).endswith("∂x/∂x = 1")
    assert str(explain(x * 2, Value(1, "w"))) == "L was not computed from w, so\n  ∂L/∂w = 0"


def test_bad_arguments_are_refused_with_the_way_out():
    x, (model, loss) = Value(2), mazur()
    for wrt in ([x], 2.0, "x", [[x], [x, x]], [[1.0]]):
        with pytest.raises(TypeError, match="wrt must be one Value, a layer"):
            explain(x, wrt)
    with pytest.raises(TypeError, match="expected one Value"):
        explain([x], x)
    with pytest.raises(TypeError, match=r"model.layers\[0\]"):
        explain(loss, model)
    with pytest.raises(ValueError, match="not computed from these weights"):
        explain(loss, nn.Layer(2, 2))
    with pytest.raises(ValueError, match="digits must be at least 1"):
        explain(x, x, digits=0)
