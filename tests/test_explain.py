import math
import re

import pytest
from hypothesis import given
from strategies import kinked_programs, points
from test_drawing import LABELS

import autograd as ag
import nn
from autograd import Graph, Value, explain, ops

NUMBERS = r"[-+*() .e\d]+"


def steps(explanation):
    """The sides of each equation in the backward part."""
    text = re.sub(r"\n += ", " = ", str(explanation).split("Backward\n")[1])
    return [line.strip().split(" = ") for line in text.splitlines() if line.startswith(" ")]


def python(side):
    return side.replace("−", "-").replace("×", "*").replace("^", "**").replace("²", "**2")


def test_a_repeat_is_written_as_a_sum():
    x, y, z = Value(2, "x"), Value(3, "y"), Value(5, "z")
    assert str(explain((x * y) * (x * z), x)).splitlines() == [
        "Forward",
        "  x = 2",
        "  L = x × y × x × z = 60",
        "Backward",
        "x is repeated, so its 2 branches add up:",
        "  ∂L/∂x = x × z × y + x × y × z",
        "        = 10 × 3 + 6 × 5 = 30 + 30 = 60",
    ]


def test_a_weight_of_a_sigmoid_network_reads_as_the_delta_rule():
    model = nn.MLP([2, 2, 2], bias=False, seed=0)
    loss = nn.half_squared_error(model([0.05, 0.1]), [0.01, 0.99])
    sides = {step[0]: step for step in steps(explain(loss, model.layers[0].neurons[0].weights[1]))}
    assert "0.5 × 2 × (0.01 − o₁) × (−1)" in sides["∂L/∂o₁"]
    assert "∂L/∂o₁ × σ′(net(o₁))" in sides["δ(o₁)"]
    assert "δ(o₁) × w₁₁ + δ(o₂) × w₂₁" in sides["∂L/∂y₁"]
    assert "∂L/∂y₁ × σ′(net(y₁))" in sides["δ(y₁)"]
    assert "δ(y₁) × z₂" in sides["∂L/∂v₁₂"] and [*sides][-1] == "∂L/∂v₁₂"


@given(kinked_programs, points)
def test_every_line_of_numbers_adds_up_and_the_last_is_the_gradient(program, point):
    leaves = [Value(x, name) for x, name in zip(point, "xyz")]
    root = program(*leaves)
    root.backward()
    graph = Graph(root)
    for leaf in filter(graph.__contains__, leaves):
        explanation = explain(root, leaf)
        assert explanation.grad == leaf.grad == graph[leaf].grad
        for step in steps(explanation):
            result = float(python(step[-1]))
            assert any(result == pytest.approx(n.grad, rel=6e-4, abs=0) for n in graph.nodes)
            for side in filter(re.compile(NUMBERS).fullmatch, map(python, step)):
                rounding = 5e-3 * eval(re.sub("(?<!e)-", "+", side))
                assert eval(side) == pytest.approx(result, abs=rounding + 1e-300)
        assert step[0].endswith(f"/∂{leaf.label}") and result == pytest.approx(leaf.grad, rel=6e-4)


@pytest.mark.parametrize(
    "op", [op for name, op in ops.TABLE.items() if op.arity and name in vars(ops)], ids=repr
)
def test_each_written_derivative_evaluates_to_the_finite_difference(op):
    point = dict(zip("abc", [0.7, 1.3, 0.4][: op.arity]))
    operands = [Value(x, name) for name, x in point.items()]
    names = {each.name.replace("′", "_"): each for each in ops.TABLE.values()}
    names |= point | {"σ": ops.sigmoid, "L": op(*point.values())}
    for wrt in operands:
        high, low = (op(*(point | {wrt.label: wrt.data + h}).values()) for h in (1e-6, -1e-6))
        symbols = python(steps(explain(op(*operands), wrt))[-1][1]).replace("′", "_")
        assert eval(symbols, names) == pytest.approx((high - low) / 2e-6, abs=1e-6)


def test_a_primitive_is_written_by_its_own_rule_or_else_by_name():
    x = Value(0.5, "x")
    erf = ag.primitive("erf", math.erf, lambda y, x: 1.128 * ag.exp(-x * x))
    opaque = ag.primitive("erf", math.erf, lambda y, x: 1.128 * math.exp(-x * x))
    assert steps(explain(erf(x), x))[0][1:] == ["1.128 × exp((−x) × x)", "0.8785"]
    assert steps(explain(2 * opaque(x), x))[0][1:] == ["2 × ∂erf(x)/∂x", "2 × 0.8785", "1.757"]


def test_length_grows_with_the_nodes_and_is_cut_with_a_notice():
    y = x = Value(1, "x")
    for doublings in range(1, 61):
        y = y + y
        if doublings == 20:
            assert len(steps(explain(y, x))) == 20
    text = str(explain(y, x))
    assert "36 steps left out" in text and text.endswith("= 1.153e18")
    for _ in range(5000):
        y = y * 1.0001
    assert len(str(explain(y, x))) < 6000


def test_a_wide_sum_is_cut_and_still_adds_up():
    x = Value(1, "x")
    [step] = steps(explain(ag.dot(range(1, 101), [x] * 100), x))
    assert "(96 more branches)" in step[1] and step[-2:] == ["1 + 2 + 3 + 4 + 5040", "5050"]


def test_only_a_factor_of_exactly_one_is_left_out():
    x = Value(1, "x")
    assert steps(explain((x + 1) * 0.99999 * 3, x)) == [["∂L/∂x", "3 × 0.99999", "3"]]


def test_two_nodes_never_share_a_name():
    a, b, unnamed = Value(2, "u₁"), Value(3, "u₁"), Value(5)
    assert steps(explain(a * b * unnamed, unnamed)) == [["∂L/∂u₂", "u₁ × u₁[2]", "6"]]


@pytest.mark.parametrize("label", LABELS)
def test_a_label_stays_that_very_text(label):
    x = Value(2, label)
    explanation = explain(x * x, x)
    assert f"∂L/∂{label} = {label} + {label}" in str(explanation)
    latex = explanation._repr_latex_()[2:-2]
    assert not re.search(r"[\\$%&#_^~<>{]", "".join(re.findall(r"\\text{(.*?)}", latex)))
    bare = re.sub(r"\\.", "", latex)
    assert bare.count("{") == bare.count("}") and not re.search("[$%#<>~]", bare)
    assert all(line.count("&") == 1 for line in bare.splitlines()[1:-1])


def test_a_notebook_gets_typeset_maths():
    x = Value(1e-7, "x₁")
    latex = explain(x.sigmoid() ** 12, x)._repr_latex_()
    for piece in (r"\dfrac{\partial L}{\partial x{}^{}_{1}}", r"\sigma ", "^{12}", "10^{-7}"):
        assert piece in latex


def test_the_root_itself_and_a_stranger_have_gradients_one_and_zero():
    x = Value(2, "x")
    assert str(explain(x, x)).endswith("∂x/∂x = 1")
    assert str(explain(x * 2, Value(1, "w"))) == "L was not computed from w, so\n  ∂L/∂w = 0"
    with pytest.raises(TypeError, match="wrt must be one Value"):
        explain(x, [x])
