"""`diagnose` names planted causes, in the library's layers and in users' own."""

import pickle
import random
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import nn
from autograd import Value, compiler
from nn.diagnosis.rates import Trials
from nn.diagnosis.units import Survey
from nn.losses import RowLoss

IRIS, LABELS = (part[::5] for part in load_iris(return_X_y=True))
IRIS = (IRIS - IRIS.mean(0)) / IRIS.std(0)
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
SPELLINGS = {
    "sigmoid": [Value.sigmoid, lambda v: 1 / (1 + (-v).exp())],
    "tanh": [Value.tanh, lambda v: 1 - 2 / ((2 * v).exp() + 1)],
    "relu": [Value.relu, lambda v: max(v, 0), lambda v: v if v > 0 else Value(0)],
}


class ByHand(nn.Module):
    """An MLP's weights, in a network written with `sum(w * x)` whose last layer is linear."""

    def __init__(self, mlp, activation):
        self.layers = [[(n.weights, n.bias) for n in layer.neurons] for layer in mlp.layers]
        self.activation, self.calls = activation, []

    def forward(self, x):
        self.calls.append(x)
        for depth, layer in enumerate(self.layers):
            x = map(self.activation, x) if depth else x
            x = [*x]
            x = [sum(xi * w for w, xi in zip(weights, x)) + bias for weights, bias in layer]
        return x


class WithNumPy(nn.Module):
    def __init__(self, mlp):
        self.W = [np.array([n.weights for n in layer.neurons]) for layer in mlp.layers]
        self.b = [np.array([n.bias for n in layer.neurons]) for layer in mlp.layers]

    def forward(self, x):
        for W, b in zip(self.W[:-1], self.b):
            x = np.tanh(W @ np.array(x) + b)
        return self.W[-1] @ x + self.b[-1]


def network(activation, change=lambda key, entry: entry, sizes=(4, 6, 6, 3)):
    model = nn.MLP(sizes, activation=activation, output="linear", seed=0)
    model.load_state_dict({k: change(k, np.array(v)) for k, v in model.state_dict().items()})
    return model


def in_every_spelling(mlp):
    activation = mlp.layers[0].neurons[0].activation
    models = [mlp, *(ByHand(mlp, f) for f in SPELLINGS[activation])]
    return [*models, WithNumPy(mlp)] if activation == "tanh" else models


def kinds(model, X=IRIS, y=LABELS, **options):
    return [(found.kind, found.layer) for found in nn.diagnose(model, X, y, **options).findings]


def at(place, change):
    return lambda key, entry: change(entry) if place in key else entry


@pytest.mark.parametrize(
    ("mlp", "expected"),
    [
        *((network(activation), []) for activation in SPELLINGS),
        (network("sigmoid", at("0.weight", lambda w: 40 * w)), [("saturated", 1)]),
        (network("tanh", at("1.bias", lambda b: b + 9)), [("saturated", 2)]),
        (network("relu", at("0.bias", lambda b: b - 20), (4, 6, 3)), [("dead", 1)]),
        (network("relu", at("1.bias", lambda b: b - 20)), [("dead", 2)]),
        (network("tanh", at("", lambda w: 0 * w + 0.1)), [("symmetric", 1), ("symmetric", 2)]),
        (network("tanh", at("0.weight", lambda w: 0 * w + 0.1)), []),  # their δs will part them
        (network("sigmoid", sizes=(4, 3, 3, 3, 3, 3, 3)), [("vanishing", 1)]),
    ],
)
def test_a_cause_is_found_in_its_layer_however_the_network_is_written(mlp, expected):
    for model in in_every_spelling(mlp):
        assert kinds(model) == expected


def test_weights_so_small_that_a_bias_decides_everything_are_named_before_the_dead_layer():
    model = network("relu", lambda key, entry: 1e-6 * entry - (key == "layers.1.bias"))
    assert kinds(model) == [("vanishing", 1), ("dead", 2)]


def test_a_faint_layer_that_the_gradient_can_go_around_is_no_fault():
    class Residual(nn.Module):
        def __init__(self):
            self.faint = network("tanh", lambda key, entry: entry / 1000, (4, 4, 4))
            self.last = nn.Layer(4, 3, activation="linear", seed=0)

        def forward(self, x):
            return self.last([Value(a).tanh() + b for a, b in zip(x, self.faint(x))])

    assert kinds(Residual()) == []


def test_one_row_is_enough_to_tell_a_stuck_neuron_from_one_that_has_learned():
    neuron = nn.Neuron(1)
    neuron.load_state_dict({"weight": [2.0], "bias": 2.0})
    assert kinds(neuron, [1], [0]) == [("saturated", 1)] and kinds(neuron, [1], [1]) == []


@pytest.mark.parametrize("size", [1e3, 1e200])
def test_an_enormous_loss_is_put_down_to_the_weights(size):
    report = nn.diagnose(network("linear", lambda key, entry: size * entry, (4, 3)), IRIS, LABELS)
    assert "weights far too large" in report.notes[-1]


def test_what_is_read_off_the_graph_is_what_the_formulas_give():
    mlp = network("tanh", sizes=(4, 5, 3))
    (V, a, W, b), x, t = map(np.array, mlp.state_dict().values()), IRIS[0], np.eye(3)[0]
    net = V @ x + a
    error, slope = W @ np.tanh(net) + b - t, 1 - np.tanh(net) ** 2
    for model in in_every_spelling(mlp):
        survey = Survey(RowLoss(model, nn.half_squared_error), model.parameters())
        survey.read(x.tolist(), t.tolist())
        hidden, output = ([u.readings[0] for u in units] for units in survey.layers().values())
        expected = np.transpose([net, slope, W.T @ error * slope])
        np.testing.assert_allclose([reading[:3] for reading in hidden], expected)
        np.testing.assert_allclose([reading.delta for reading in output], error)


def test_a_flat_output_is_a_fault_only_where_it_stops_the_gradient():
    model = nn.MLP([2, 1])
    model.load_state_dict({"layers.0.weight": [[0.0, 0.1]], "layers.0.bias": [20]})
    assert kinds(model, *XOR) == [("saturated", 1)]
    assert kinds(model, *XOR, loss=nn.binary_cross_entropy) == []


def test_sizes_are_judged_as_the_first_layer_and_the_loss_see_them():
    class Scaling(nn.Module):
        def __init__(self):
            self.inner = network("relu")

        def forward(self, x):
            return self.inner([number / 500 for number in x])

    assert kinds(network("relu"), 500 * IRIS) == [("unscaled", 1)]
    assert kinds(network("relu"), IRIS / 500) == [("unscaled", 1)]
    assert kinds(Scaling(), 500 * IRIS) == []
    assert kinds(network("relu", sizes=(4, 6, 1)), y=500 * LABELS) == [("unscaled", None)]


@pytest.mark.parametrize(("lr", "kind"), [(500, "overshooting"), (1e-4, "crawling")])
@pytest.mark.parametrize("compiled", [True, False])
def test_a_bad_learning_rate_is_named_and_the_advised_one_learns(lr, kind, compiled, monkeypatch):
    X, y = XOR[0], [0, 0, 0, 1]

    def run(lr):
        model = nn.MLP([2, 2, 1], seed=0)
        optimizer = nn.SGD(model.parameters(), lr)
        history = nn.fit(model, X, y, optimizer, epochs=200, seed=0)
        with monkeypatch.context() as patch:
            patch.setattr(compiler, "is_installed", lambda: compiled)
            patch.setattr("nn.diagnosis.diagnose.WORK", 10_000)  # shorter eager runs
            return history, nn.diagnose(model, X, y, optimizer)

    history, report = run(lr)
    assert "nn.diagnose(model, X, y, optimizer)" in repr(history)
    first = report.findings[0]
    assert (first.kind, first.layer) == (kind, None) and "batches of 1 " in first.evidence
    assert f"lr={first.numbers['better_lr']:g}" in first.advice
    history, report = run(first.numbers["better_lr"])
    assert history.loss[-1] < 0.03 and "diagnose" not in repr(history) and not report.findings


def test_a_model_that_has_learned_is_not_blamed_for_a_rate_that_was_lowered():
    model, X, y = nn.MLP([1, 1], seed=0), [-1] * 8 + [1] * 8, [0] * 7 + [1, 0] + [1] * 7
    nn.fit(model, X, y, optimizer := nn.SGD(model.parameters(), 1), epochs=60, seed=0)
    optimizer.lr = 1e-6
    report = nn.diagnose(model, X, y, optimizer)
    assert report.findings == [] and report.loss > 0.3 * report.baseline


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("interrupted", [False, True])
def test_nothing_is_changed(by_hand, interrupted, monkeypatch):
    model = network("tanh", sizes=(2, 2, 1))
    model = ByHand(model, Value.tanh) if by_hand else model
    optimizer = nn.Adam(model.parameters(), 1e-6)
    nn.fit(model, *XOR, optimizer)
    model([1, 2])[0].backward()
    before = pickle.dumps((model, optimizer)), random.getstate()
    if interrupted:
        trial = Trials._loss
        monkeypatch.setattr(Trials, "_loss", lambda *a, **k: (trial(*a, **k), sys.exit()))
        with pytest.raises(SystemExit):
            nn.diagnose(model, *XOR, optimizer)
    else:
        frame = pd.DataFrame(XOR[0], columns=["a", "b"])
        assert kinds(model, frame, XOR[1], optimizer=optimizer) == [("crawling", None)]
    assert (pickle.dumps((model, optimizer)), random.getstate()) == before


def test_the_report_gives_its_losses_and_says_what_it_could_not_tell():
    class Cut(nn.Module):
        def __init__(self):
            self.first, self.last = nn.Layer(2, 2, seed=0), nn.Layer(2, 1, seed=0)

        def forward(self, x):
            return self.last([y.data for y in self.first(x)])

    model = Cut()
    report = nn.diagnose(model, *XOR)
    assert report.loss == pytest.approx(
        np.mean((np.ravel(model.predict(XOR[0])) - XOR[1]) ** 2) / 2
    )
    text = " ".join(str(report).split())
    assert "inputs gives 0.125" in text and "Give the optimiser" in text
    assert "never computed from first.weight, first.bias" in text

    model = nn.MLP([2, 2, 1], seed=0)
    optimizer = nn.SGD(model.layers[1].parameters(), 0.1)
    nn.fit(model, *XOR, optimizer, loss=nn.binary_cross_entropy)
    notes = " ".join(nn.diagnose(model, *XOR, optimizer).notes)
    assert "does not hold layers.0.weight" in notes and "used nn.binary_cross_entropy" in notes


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match=r"nn\.Module"):
        nn.diagnose(lambda x: x, *XOR)
    with pytest.raises(ValueError, match="no parameters"):
        nn.diagnose(nn.Module(), *XOR)
    with pytest.raises(ValueError, match="not this model's"):
        nn.diagnose(nn.MLP([2, 1]), *XOR, nn.SGD([Value(1)], 1))


class Recurrent(nn.Module):
    def __init__(self, size):
        numbers = np.random.default_rng(0)
        shapes = {"entry": 6, "loop": (6, 6), "exit": 6}
        for name, shape in shapes.items():
            start = numbers.normal(0, (size if name == "loop" else 1) * 6**-0.5, shape)
            setattr(self, name, np.vectorize(Value)(start))

    def forward(self, xs):
        state = np.zeros(6)
        for x in xs:
            state = np.tanh(self.entry * x + self.loop @ state)
        return [self.exit @ state]


def test_recurrent_weights_that_are_far_too_large_are_named():
    assert kinds(Recurrent(10), y=IRIS.mean(1)) == [("saturated", 1)]
    assert kinds(Recurrent(1), y=IRIS.mean(1)) == []


def test_a_recurrent_layer_counts_once():
    model = Recurrent(1)
    survey = Survey(RowLoss(model, nn.half_squared_error), model.parameters())
    survey.read(IRIS[0].tolist(), [0.0])
    assert [*survey.layers()] == [1, 2]


def test_tiny_targets_are_named_and_not_put_down_to_the_weights():
    model = network("tanh", sizes=(4, 6, 1))
    assert kinds(model, y=1e-4 * IRIS[:, 0]) == [("unscaled", None)]
    assert "far too large" not in str(nn.diagnose(model, IRIS, 0.02 * IRIS[:, 0]))


def test_huge_inputs_are_named_even_in_a_model_that_has_learned():
    model, y = nn.MLP([4, 1], output="linear"), IRIS[:, 0]
    model.load_state_dict({"layers.0.weight": [[1e-3, 0, 0, 0]], "layers.0.bias": [0]})
    assert kinds(model, 1000 * IRIS, y) == [("unscaled", 1)]


def test_a_model_is_not_judged_by_a_loss_that_it_was_not_trained_on():
    model = network("tanh")
    optimizer = nn.SGD(model.parameters(), 0.5)
    nn.fit(model, IRIS, LABELS, optimizer, loss=nn.cross_entropy, epochs=5, batch_size=10, seed=0)
    report = nn.diagnose(model, IRIS, LABELS, optimizer)
    assert not report.findings and len(report.notes) == 1 and "loss=" in report.notes[0]
