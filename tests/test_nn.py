"""Modules, losses and optimisers."""

import copy
import pickle

import numpy as np
import pytest
import scipy.special as special
from numpy.testing import assert_allclose

import nn
from autograd import Value


def test_every_layer_returns_a_list_and_a_neuron_one_value():
    for sizes in ([2, 3, 1, 2], (2, 2), np.array([2, 2])):
        assert [type(y) for y in nn.MLP(sizes)([0, 1])] == [Value, Value]
    assert isinstance(nn.Layer(2, 1)([0, 1]), list) and isinstance(nn.Neuron(2)([0, 1]), Value)


def test_a_seed_fixes_the_weights_which_scale_with_fan_in():
    state = nn.MLP([400, 25, 40], seed=3).state_dict()
    assert state == nn.MLP([400, 25, 40], seed=3).state_dict() != nn.MLP([400, 25, 40]).state_dict()
    assert [np.std(entry) for entry in state.values()] == pytest.approx([0.05, 0, 0.2, 0], rel=0.1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.MLP(2, [4, 1]), r"MLP\(\[2, 4, 1\]\)"),
        (lambda: nn.MLP([2]), "at least one layer"),
        (lambda: nn.MLP([2, 0]), "at least 1"),
        (lambda: nn.MLP([2, 1.5]), "whole number"),
        (lambda: nn.MLP([2, 1], activation="gelu"), "sigmoid.*gelu"),
        (lambda: nn.MLP([2, 1])([1, 2, 3]), "2 inputs, got 3"),
        (lambda: nn.MLP([2, 1])([[1, 2], [3, 4]]), "predict"),
        (lambda: nn.MLP([2, 1]).predict([1, 2]), r"one row is \[row\]"),
        (lambda: nn.SGD([], 0.1), "none"),
        (lambda: nn.SGD(nn.MLP([1, 1]), 0.1), r"parameters\(\)"),
        (lambda: nn.SGD([Value(1) * 2], 0.1), "leaf"),
        (lambda: nn.SGD([Value(1)], -1), "lr"),
        (lambda: nn.Adam([Value(1)], betas=(0.9, 1)), "beta"),
        (lambda: nn.half_squared_error([1, 2], [1]), "2 outputs but 1 targets"),
        (lambda: nn.binary_cross_entropy([1.5], [1]), r"\[0, 1\]"),
        (lambda: nn.cross_entropy([Value(1)], [0]), "binary_cross_entropy"),
        (lambda: nn.cross_entropy(nn.MLP([1, 2])([0]), 0), 'output="linear"'),
        (lambda: nn.cross_entropy([1, 2], [0.5, 0.9]), "sum to 1"),
        (lambda: nn.cross_entropy([1, 2], 2), "class index 2"),
        (lambda: nn.cross_entropy([1, 2], -1), "class index -1"),
        (lambda: nn.cross_entropy([1, 2], 0.5), "class index 0.5"),
    ],
)
def test_mistakes_get_an_error_that_names_the_cause(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()


@pytest.mark.parametrize("wrap", [float, Value])
def test_losses_equal_their_formulas(wrap):
    o, t = np.array([0.2, 0.7, 0.4, 0.9, 0.1]), np.array([0.1, 0.5, 0.0, 0.4, 0.0])
    for loss, expected in [
        (nn.half_squared_error, ((t - o) ** 2).sum() / 2),
        (nn.mean_squared_error, ((t - o) ** 2).mean()),
        (nn.binary_cross_entropy, -(t @ np.log(o) + (1 - t) @ np.log(1 - o))),
        (nn.cross_entropy, -t @ special.log_softmax(o)),
    ]:
        result = loss([*map(wrap, o)], t)
        assert type(result) is wrap and abs(result - expected) < 1e-14


@pytest.mark.parametrize("largest", range(7))
def test_softmax_does_not_overflow(largest):
    logits = np.arange(7.0) + 1000 * np.eye(7)[largest]
    assert_allclose(nn.softmax(logits), special.softmax(logits))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_model_and_optimiser_go_on_as_the_originals_do(clone):
    model = nn.MLP([1, 2, 1], seed=0)
    optimizer = nn.Adam(model.parameters(), 0.1)
    nn.fit(model, [[1]], [1], optimizer)
    twin, twin_optimizer = clone((model, optimizer))
    nn.fit(model, [[1]], [1], optimizer)
    assert twin.state_dict() != model.state_dict()
    nn.fit(twin, [[1]], [1], twin_optimizer)
    assert twin.state_dict() == model.state_dict()


@pytest.mark.parametrize("jit", [False, True])
def test_weights_in_any_container_are_found_once_and_train(jit):
    class Line(nn.Module):
        def __init__(self):
            self.parts = {"line": (Value(0), Value(0))}
            self.again, self.owner = np.array(self.parts["line"]), [self]

        def forward(self, x):
            slope, intercept = self.parts["line"]
            return [slope * x[0] + intercept]

    model = Line()
    nn.fit(
        model, [0, 1, 2], [1, 3, 5], nn.SGD(model.parameters(), 0.2), epochs=200, jit=jit, seed=0
    )
    assert [p.data for p in model.parameters()] == pytest.approx([2, 1])


def test_an_optimiser_takes_parameters_in_any_container():
    a, b = Value(1), Value(2)
    for params in ({"a": a, "b": [b]}, np.array([[a, b]]), iter([a, b])):
        assert nn.SGD(params, 0.1).params == [a, b]


def test_parameters_in_slots_and_in_an_activation_are_found():
    class Scale(nn.Module):
        __slots__ = ("factor",)

        def forward(self, x):
            return self.factor * x

    scale = Scale()
    scale.factor = Value(2)
    parameters = nn.MLP([1, 2, 1], activation=scale).parameters()
    assert len(parameters) == 8 and scale.factor in parameters


def test_zero_grad_clears_every_parameter():
    model = nn.MLP([2, 2, 1], seed=0)
    model([1, 2])[0].backward()
    assert all(p.grad for p in model.parameters())
    model.zero_grad()
    assert [p.grad for p in model.parameters()] == [0] * 9


def test_relu_weights_start_with_twice_the_variance():
    state = nn.MLP([200, 50, 50], activation="relu", output="tanh", seed=0).state_dict()
    variances = [np.var(state[f"layers.{depth}.weight"]) for depth in (0, 1)]
    assert variances == pytest.approx([2 / 200, 1 / 50], rel=0.1)


@pytest.mark.parametrize("in_subclass", [False, True])
@pytest.mark.parametrize("depth", range(3), ids=["model", "layer", "neuron"])
def test_a_replaced_forward_is_the_one_that_runs(depth, in_subclass, tmp_path):
    model, rows = nn.MLP([100, 1], seed=0), np.ones((1000, 100))
    model.predict(rows)  # enough work to be compiled and remembered
    part = [model, model.layers[0], model.layers[0].neurons[0]][depth]

    def forward(*arguments):
        first = arguments[-1][0]
        answer = parameters[0] * 0 + (7 if first > 0 else 9)  # which no trace could follow
        return answer if depth == 2 else [answer]

    parameters = part.parameters()
    if in_subclass:
        part.__class__ = type("Own", (type(part),), {"forward": forward})
    else:
        part.forward = forward
    assert model.predict(rows) == [[7]] * 1000
    history = nn.fit(model, rows[:2], [0, 0], nn.SGD(parameters, 1))
    assert history.loss == [24.5] and not history.compiled
    with pytest.raises(ValueError, match="state_dict"):
        nn.save(model, tmp_path / "m.json")
