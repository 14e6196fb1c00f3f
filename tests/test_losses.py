"""The losses at their edges, against formulas written with `math`."""

import math

import numpy as np
import pandas as pd
import pytest

import nn
from autograd import Graph, Value, draw, grad, jit


def log_softmax(logits):
    return [z - math.log(sum(map(math.exp, logits))) for z in logits]


@pytest.mark.parametrize("n", [1, 2, 3])
def test_squared_errors_take_any_number_of_outputs(n):
    outputs, targets = [0.5, -2.0, 4.0][:n], [3.0, 1.5, 4.25][:n]
    total = sum((t - o) ** 2 for o, t in zip(outputs, targets))
    assert nn.half_squared_error(outputs, targets) == total / 2
    assert nn.mean_squared_error(outputs, targets) == total / n
    assert nn.half_squared_error(outputs[0], targets[0]) == 3.125


@pytest.mark.parametrize("t", [0, 0.3, 1])
@pytest.mark.parametrize("z", [-5, -0.8, 1.7, 5])
def test_binary_cross_entropy_is_the_same_for_a_sigmoid_and_for_its_number(z, t):
    p = 1 / (1 + math.exp(-z))
    expected = pytest.approx(-t * math.log(p) - (1 - t) * math.log(1 - p))
    assert nn.binary_cross_entropy([p], [t]) == expected
    assert nn.binary_cross_entropy([Value(z).sigmoid()], [t]).data == expected
    assert nn.binary_cross_entropy([Value(math.log(p)).exp()], [t]).data == expected


@pytest.mark.parametrize(
    ("p", "t", "loss"),
    [
        (0, 0, 0),
        (1, 1, 0),
        (0, 1, math.inf),
        (1, 0, math.inf),
        (0, 0.5, math.inf),
        (1, 0.5, math.inf),
    ],
)
def test_a_certain_answer_costs_nothing_if_right_and_without_limit_if_wrong(p, t, loss):
    assert nn.binary_cross_entropy([p], [t]) == loss


@pytest.mark.parametrize(("p", "slope"), [(0.0, 1), (1.0, -1)])
def test_a_certain_and_right_answer_still_has_a_slope(p, slope):
    assert grad(lambda x: nn.binary_cross_entropy([x], [p]))(p) == slope


@pytest.mark.parametrize("bad", [-1e-9, 1 + 1e-9, -3, 3])
def test_a_probability_just_out_of_range_is_refused(bad):
    for p, t in [(bad, 0.5), (0.5, bad), (Value(bad), 0.5)]:
        with pytest.raises(ValueError, match=r"must be in \[0, 1\], got"):
            nn.binary_cross_entropy([p], [t])


@pytest.mark.parametrize("n", [2, 3, 5])
def test_cross_entropy_of_a_class_is_minus_its_log_probability(n):
    logits = [0.3, -1.2, 2.5, 0.9, -0.4][:n]
    for index, log_p in enumerate(log_softmax(logits)):
        assert nn.cross_entropy(logits, index) == pytest.approx(-log_p)
        slopes = [math.exp(x) - (k == index) for k, x in enumerate(log_softmax(logits))]
        assert grad(nn.cross_entropy)(logits, [index]) == pytest.approx(slopes)


def test_logits_may_be_made_by_any_op_so_long_as_not_all_are_sigmoids():
    logits = [Value(0).sigmoid(), Value(0).exp()]
    assert nn.cross_entropy(logits, 0).data == pytest.approx(-log_softmax([0.5, 1])[0])
    with pytest.raises(ValueError, match="logits, not sigmoids"):
        nn.cross_entropy(logits[:1] * 2, 0)


@pytest.mark.parametrize("total", [0.97, 0.99, 1.01, 1.03])
def test_target_probabilities_must_sum_to_one_up_to_rounding(total):
    targets = [total / 3] * 3
    if abs(total - 1) < 0.02:
        assert nn.cross_entropy([0, 0, 0], targets) == pytest.approx(total * math.log(3))
    else:
        with pytest.raises(ValueError, match=r"\[0, 1\] and sum to 1, got"):
            nn.cross_entropy([0, 0, 0], targets)


@pytest.mark.parametrize("n", range(1, 8))
def test_softmax_finds_the_largest_logit_wherever_it_is(n):
    for largest in range(n):
        certain = [float(k == largest) for k in range(n)]
        assert nn.softmax([2000 * p + 1000 for p in certain]) == certain
    logits = [0.7 * k for k in range(n)]
    assert nn.softmax(logits) == pytest.approx([*map(math.exp, log_softmax(logits))])


@pytest.mark.parametrize(
    ("loss", "outputs", "targets", "message"),
    [
        (nn.half_squared_error, [1], [1, 2], "1 outputs but 2 targets"),
        (nn.mean_squared_error, [1, 2], [1], "2 outputs but 1 targets"),
        (nn.cross_entropy, [1, 2, 3], [0.5, 0.5], "3 outputs but 2 targets"),
        (nn.cross_entropy, [1], [0], "one output per class"),
        (nn.half_squared_error, [], [], "empty row"),
    ],
)
def test_rows_that_do_not_match_are_refused(loss, outputs, targets, message):
    with pytest.raises(ValueError, match=message):
        loss(outputs, targets)


def test_compiled_losses_give_and_refuse_what_eager_ones_do():
    classify, binary = jit(nn.cross_entropy), jit(nn.binary_cross_entropy)
    assert classify([0.3, -1.2, 2.5], 2) == pytest.approx(-log_softmax([0.3, -1.2, 2.5])[2])
    assert binary([0.25], [1.0]) == pytest.approx(math.log(4))
    with pytest.raises(ValueError, match="class index"):
        classify([0.3, -1.2, 2.5], 3)
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        binary([0.25], [1.5])


def test_a_class_index_is_an_input_of_the_machine_code(capsys):
    @jit
    def loss(logits, index):
        print("ran in Python")
        return nn.cross_entropy(logits, index)

    loss(logits := [0.3, -1.2, 2.5], 0)
    capsys.readouterr()
    assert [-loss(logits, k) for k in range(3)] == pytest.approx(log_softmax(logits))
    assert capsys.readouterr().out == ""


def test_a_row_may_be_an_array_with_or_without_an_axis_but_not_text():
    assert nn.half_squared_error(np.array(3.0), np.array([1.0])) == 2
    assert nn.half_squared_error(pd.Series([3.0, 1.0]), iter([1, 1])) == 2
    with pytest.raises(TypeError, match="got str '12'"):
        nn.half_squared_error("12", [1, 2])


@pytest.mark.parametrize("loss", [lambda o, t: [o[0], o[0]], lambda o, t: 0.5, lambda o, t: []])
def test_fit_refuses_a_loss_that_is_not_one_value(loss):
    model = nn.MLP([1, 1])
    with pytest.raises(TypeError, match="must be one Value"):
        nn.fit(model, [[0]], [0], nn.SGD(model.parameters(), 1), loss=loss)


def test_a_loss_is_one_group_and_adds_no_node_to_sum_one_term():
    output = Value(0.5)
    for loss in nn.half_squared_error, nn.mean_squared_error, nn.binary_cross_entropy:
        assert draw(loss([output], [1])).detail == "group"
        assert "add_n" not in [node.op for node in Graph(loss([output], [1])).nodes]
    assert draw(nn.softmax([output, 1])[0]).detail == "group"
    assert draw(nn.cross_entropy([output, 1], 0)).detail == "group"
